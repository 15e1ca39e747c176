//! A snapshot's units, and conversion to those that a user asks for.

mod unit;

use corpuscle::Cosmology;
use corpuscle::cosmology::HUBBLE_CONSTANT;
use corpuscle_io::map::Attribute;
use corpuscle_io::snapshot::{Format, Header, Units};
use unit::name_of;
pub use unit::{Length, Unit, parse_file_units};

use crate::Result;

const PARSEC_IN_CM: f64 = 3.085_677_581e18;

/// Takes a value that is `None` if the file has no units, and then says what to pass.
pub(crate) fn require<T>(known: Option<T>) -> Result<T> {
    match known {
        Some(known) => Ok(known),
        None => refuse!(
            "the file does not give its units: pass `--file-units gadget` for kpc, 10¹⁰ solar masses \
             and km/s, or others as in `--file-units Mpc,1e10Msun,km/s`"
        ),
    }
}

/// What a snapshot stores.
#[derive(Clone, Copy)]
pub(crate) enum Stored {
    Length,
    Mass,
    /// It becomes the peculiar one.
    Velocity,
    Density,
    InternalEnergy,
}

impl Stored {
    /// The powers of a and of h that make it physical: those that its dataset states, or else its code's.
    pub fn exponents(self, header: &Header) -> [f64; 2] {
        let (stated, is_swift) = (header.exponents, header.format == Format::Swift);
        let by_code = |swift: [f64; 2], others: [f64; 2]| if is_swift { swift } else { others };
        match self {
            _ if header.cosmology.is_none() => [0.0; 2],
            Self::Length => stated.length.unwrap_or(by_code([1.0, 0.0], [1.0, -1.0])),
            // Older releases of SWIFT state a power of a for masses, which they do not have.
            Self::Mass => [
                0.0,
                stated.mass.unwrap_or(Self::Length.exponents(header))[1],
            ],
            Self::Velocity => stated.velocity.unwrap_or(by_code([0.0; 2], [0.5, 0.0])),
            Self::Density => stated.density.unwrap_or_else(|| {
                let [mass, length] = [Self::Mass, Self::Length].map(|of| of.exponents(header));
                [0, 1].map(|part| mass[part] - 3.0 * length[part])
            }),
            // They also give this power, 3 − 3γ, the wrong sign.
            Self::InternalEnergy => match stated.internal_energy {
                Some([a, h]) => by_code([-a.abs(), h], [a, h]),
                None => by_code([-2.0, 0.0], [0.0; 2]),
            },
        }
    }

    /// Those powers, multiplied. It is NaN if that takes h, and the file does not give it.
    pub fn factor(self, header: &Header) -> f64 {
        let [of_a, of_h] = self.exponents(header);
        header.cosmology.map_or(1.0, |known| {
            known.scale_factor.powf(of_a) * known.hubble_parameter.unwrap_or(f64::NAN).powf(of_h)
        })
    }
}

/// Whether lengths are stored in units over h.
pub(crate) fn has_factors_of_h(header: &Header) -> bool {
    Stored::Length.exponents(header)[1] != 0.0
}

/// The unit of velocity in km/s, or 1 if it is not known.
pub(crate) fn km_per_s(units: Option<Units>) -> f64 {
    units.map_or(1.0, |units| units.velocity_cm_per_s / 1e5)
}

/// 100 km/s/Mpc in these units, which is H₀ if their lengths are over h.
pub(crate) fn hubble_unit(units: &Units) -> f64 {
    HUBBLE_CONSTANT * 1e5 / units.velocity_cm_per_s * units.length_cm / (1e6 * PARSEC_IN_CM)
}

/// Catches H₀ in km/s/Mpc.
pub(crate) fn check_hubble_parameter(h: f64) -> Result<()> {
    ensure_settings!(
        (0.1..=2.0).contains(&h),
        "--hubble-parameter is h, from 0.1 to 2, not {h}"
    );
    Ok(())
}

/// The scale factor and the cosmology, if the file gives h and both densities. The rest is Planck's.
pub(crate) fn cosmology(header: &Header) -> Option<(f64, Cosmology)> {
    let own = header.cosmology?;
    let cosmology = Cosmology {
        omega_matter: own.omega_matter?,
        omega_lambda: own.omega_lambda?,
        hubble_parameter: own.hubble_parameter?,
        ..Cosmology::default()
    };
    Some((own.scale_factor, cosmology))
}

/// The comoving density of matter that the header implies.
pub(crate) fn mean_density(header: &Header) -> Option<f64> {
    let (units, cosmology) = (header.units?, header.cosmology?);
    let h = if has_factors_of_h(header) {
        1.0
    } else {
        cosmology.hubble_parameter?
    };
    let constant = header.gravity_constant.unwrap_or(units.gravity_constant());
    Some(
        cosmology.omega_matter? * 3.0 * (h * hubble_unit(&units)).powi(2)
            / (8.0 * std::f64::consts::PI * constant),
    )
}

/// The names of the file's units of length and mass, if they are usual ones.
fn names(header: &Header) -> Option<(String, String)> {
    let units = header.units.as_ref()?;
    let length = name_of(units.length_cm, true)?;
    let of_galaxies = name_of(units.mass_g / 1e10, false).map(|name| format!("10¹⁰ {name}"));
    let mass = name_of(units.mass_g, false)
        .map(str::to_owned)
        .or(of_galaxies)?;
    let over = |stored: Stored| match stored.exponents(header)[1] {
        0.0 => Some(""),
        -1.0 => Some("/h"),
        _ => None,
    };
    let comoving = if Stored::Length.exponents(header)[0] == 0.0 {
        ""
    } else {
        "c"
    };
    Some((
        format!("{comoving}{length}{}", over(Stored::Length)?),
        format!("{mass}{}", over(Stored::Mass)?),
    ))
}

/// From one of the file's units to another unit.
pub(crate) struct Conversion {
    /// That of the other, if it has one.
    pub name: Option<String>,
    /// One of the file's units, in the other.
    pub factor: f64,
}

impl Conversion {
    /// To the unit that is `asked` for, or else to the file's `own`.
    pub fn new(header: &Header, own: Option<Unit>, asked: Option<&Unit>) -> Result<Self> {
        Ok(Self {
            name: asked.or(own.as_ref()).map(Unit::to_string),
            factor: match asked {
                Some(asked) => require(own)?.in_terms_of(asked, header)?,
                None => 1.0,
            },
        })
    }

    /// For these powers of mass and length. By default it is to solar masses and a physical length, if
    /// the file tells enough. That length suits a picture of `size`, in the file's units.
    pub fn for_figure(
        header: &Header,
        [mass, length]: [i32; 2],
        asked: Option<&Unit>,
        size: f64,
    ) -> Result<Self> {
        let own = || Unit::of_file(header, mass, length);
        let parsecs = Self::new(header, Unit::of_file(header, 0, 1), Some(&"pc".parse()?));
        let (None, Ok(parsecs)) = (asked, parsecs) else {
            return Self::new(header, own(), asked);
        };
        let usual = match (parsecs.factor * size, mass, length) {
            // Far below an astronomical unit, as in a code's test problem, the file's own units read best.
            (..1e-7, ..) => return Self::new(header, own(), None),
            (_, 1, 0) => "M☉",
            (_, 1, -2) => "M☉ / pc²",
            (_, 1, _) => "M☉ / pc³",
            (..0.05, ..) => "au",
            (..2e3, ..) => "pc",
            (..3e6, ..) => "kpc",
            _ => "Mpc",
        };
        Self::new(header, own(), Some(&usual.parse()?))
    }

    /// For the axes of a figure. For a file without units, the name that is `asked` for is only a label.
    ///
    /// Wavenumbers are `always_comoving`, by custom.
    pub fn for_axes(header: &Header, asked: Option<&str>, always_comoving: bool) -> Result<Self> {
        let own = Unit::of_file(header, 0, 1);
        let Some(asked) = asked.filter(|_| own.is_some()) else {
            let name = asked.map(str::to_owned).or_else(|| Some(names(header)?.0));
            return Ok(Self { name, factor: 1.0 });
        };
        let Ok(unit) = asked.parse::<Unit>() else {
            refuse!(
                "the file's lengths cannot be converted to `{asked}`: --length-unit takes cm, m, km, \
                 au, pc, kpc, Mpc, Gpc, or forms such as ckpc/h"
            );
        };
        let unit = if always_comoving {
            unit.comoving()
        } else {
            unit
        };
        Self::new(header, own, Some(&unit))
    }
}

/// All that it takes to convert the file's units to physical ones, as far as the file tells it.
pub(crate) fn attributes(header: &Header) -> impl Iterator<Item = (&'static str, Attribute)> {
    let (units, cosmology) = (header.units, header.cosmology);
    let numbers = [
        ("time", header.time),
        ("unit_length_in_cm", units.map(|units| units.length_cm)),
        ("unit_mass_in_g", units.map(|units| units.mass_g)),
        (
            "unit_velocity_in_cm_per_s",
            units.map(|units| units.velocity_cm_per_s),
        ),
        ("scale_factor", cosmology.map(|own| own.scale_factor)),
        (
            "hubble_parameter",
            cosmology.and_then(|own| own.hubble_parameter),
        ),
        (
            "h_exponent",
            cosmology.map(|_| Stored::Length.exponents(header)[1]),
        ),
        (
            "velocity_a_exponent",
            cosmology.map(|_| Stored::Velocity.exponents(header)[0]),
        ),
    ];
    (numbers.into_iter()).filter_map(|(name, number)| Some((name, Attribute::Number(number?))))
}

#[test]
fn lengths_convert_with_the_factors_of_their_code() -> Result<()> {
    use corpuscle_io::snapshot::Cosmology;

    let (mut header, mut cosmology) = (Header::default(), Cosmology::default());
    assert_eq!(
        Conversion::for_axes(&header, Some("furlong"), false)?.factor,
        1.0
    );
    (cosmology.scale_factor, cosmology.hubble_parameter) = (0.5, Some(0.7));
    (header.units, header.cosmology) = (Some(Units::GADGET), Some(cosmology));
    for (format, unit, always_comoving, expected) in [
        (Format::GadgetHdf5, "kpc", false, 0.5 / 0.7),
        (Format::GadgetHdf5, "ckpc/h", false, 1.0),
        (Format::GadgetHdf5, "cMpc", false, 1e-3 / 0.7),
        (Format::GadgetHdf5, "Mpc/h", true, 1e-3),
        (Format::Swift, "pkpc", false, 0.5),
        (Format::Swift, "ckpc / h", false, 0.7),
    ] {
        header.format = format;
        let factor = Conversion::for_axes(&header, Some(unit), always_comoving)?.factor;
        assert!((factor / expected - 1.0).abs() < 1e-6, "{unit}: {factor}");
    }
    assert!(Conversion::for_axes(&header, Some("furlong"), false).is_err());
    Ok(())
}

#[test]
fn stated_exponents_overrule_the_code() -> Result<()> {
    let (mut header, mut cosmology) = (
        Header::default(),
        corpuscle_io::snapshot::Cosmology::default(),
    );
    (cosmology.scale_factor, cosmology.hubble_parameter) = (0.25, Some(0.5));
    (header.units, header.cosmology) = (Some(Units::GADGET), Some(cosmology));
    let factors = |header: &Header| {
        [
            Stored::Length,
            Stored::Mass,
            Stored::Velocity,
            Stored::Density,
        ]
        .map(|of| of.factor(header))
    };
    assert_eq!(factors(&header), [0.5, 2.0, 0.5, 16.0]);
    (header.exponents.length, header.exponents.velocity) = (Some([1.0, 0.0]), Some([-1.0, 0.0]));
    assert_eq!(factors(&header), [0.25, 1.0, 4.0, 64.0]);
    assert!((Conversion::for_axes(&header, Some("kpc"), false)?.factor - 0.25).abs() < 1e-6);
    (header.format, header.exponents.internal_energy) = (Format::Swift, Some([2.0, 0.0]));
    assert_eq!(Stored::InternalEnergy.factor(&header), 16.0);
    Ok(())
}
