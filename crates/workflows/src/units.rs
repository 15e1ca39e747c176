//! A snapshot's units: their names, and conversion to the one that a figure asks for.

use corpuscle::cosmology::HUBBLE_CONSTANT;
use corpuscle_io::map::Attribute;
use corpuscle_io::snapshot::{Format, Header, Units};

use crate::Result;

const PARSEC_IN_CM: f64 = 3.085_677_581e18;
const LENGTHS_IN_CM: [(&str, f64); 8] = [
    ("cm", 1.0),
    ("m", 1e2),
    ("km", 1e5),
    ("au", 1.495_978_707e13),
    ("pc", PARSEC_IN_CM),
    ("kpc", 1e3 * PARSEC_IN_CM),
    ("Mpc", 1e6 * PARSEC_IN_CM),
    ("Gpc", 1e9 * PARSEC_IN_CM),
];
const MASSES_IN_G: [(&str, f64); 4] = [
    ("g", 1.0),
    ("kg", 1e3),
    ("M☉", 1.989e33),
    ("10¹⁰ M☉", 1.989e43),
];

/// Whether lengths and masses are stored in units over h. SWIFT alone stores no such factors.
pub fn has_factors_of_h(header: &Header) -> bool {
    header.cosmology.is_some() && header.format != Format::Swift
}

/// 100 km/s/Mpc in these units, which is H₀ if their lengths are over h.
pub fn hubble_unit(units: &Units) -> f64 {
    HUBBLE_CONSTANT * 1e5 / units.velocity_cm_per_s * units.length_cm / (1e6 * PARSEC_IN_CM)
}

/// Catches H₀ in km/s/Mpc.
pub fn check_hubble_parameter(h: f64) -> Result<()> {
    ensure_settings!(
        (0.1..=2.0).contains(&h),
        "--hubble-parameter is h, from 0.1 to 2, not {h}"
    );
    Ok(())
}

/// The comoving density of matter that the header implies.
pub fn mean_density(header: &Header) -> Option<f64> {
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
pub fn names(header: &Header) -> Option<(String, String)> {
    let units = header.units.as_ref()?;
    let name = |known: &[(&'static str, f64)], size: f64| {
        let is_close = |unit: &&(_, f64)| (size / unit.1 - 1.0).abs() < 2e-3;
        known.iter().find(is_close).map(|unit| unit.0)
    };
    let length = name(&LENGTHS_IN_CM, units.length_cm)?;
    let mass = name(&MASSES_IN_G, units.mass_g)?;
    let comoving = if header.cosmology.is_some() { "c" } else { "" };
    let over_h = if has_factors_of_h(header) { "/h" } else { "" };
    Some((
        format!("{comoving}{length}{over_h}"),
        format!("{mass}{over_h}"),
    ))
}

/// The unit of length on a figure's axes.
pub struct LengthUnit {
    pub name: Option<String>,
    /// One of the file's units, in this one.
    pub factor: f64,
}

impl LengthUnit {
    /// The file's own unit, or the one `asked` for: a name such as `kpc`, with a `c` before it for
    /// a comoving length and `/h` after it. For a file without units the name is only a label.
    ///
    /// Wavenumbers are `always_comoving`, by custom.
    pub fn new(header: &Header, asked: Option<&str>, always_comoving: bool) -> Result<Self> {
        let (Some(asked), Some(units)) = (asked, header.units) else {
            let name = asked.map(str::to_owned);
            let name = name.or_else(|| names(header).map(|names| names.0));
            return Ok(Self { name, factor: 1.0 });
        };
        let text = asked.replace(' ', "");
        let over_h = text.strip_suffix("/h");
        let base = over_h.unwrap_or(&text);
        let size = |name: &str| {
            let mut known = LENGTHS_IN_CM.iter();
            known
                .find(|unit| unit.0.eq_ignore_ascii_case(name))
                .map(|unit| unit.1)
        };
        let with_prefix = |prefix| base.strip_prefix(prefix).and_then(size);
        let (size, is_comoving) = match (size(base).or(with_prefix('p')), with_prefix('c')) {
            (Some(size), _) => (size, always_comoving),
            (None, Some(size)) => (size, true),
            (None, None) => refuse!(
                "the file's lengths cannot be converted to `{asked}`: --length-unit takes {}, or \
                 forms such as ckpc/h",
                LENGTHS_IN_CM.map(|unit| unit.0).join(", ")
            ),
        };
        let mut factor = units.length_cm / size;
        if let Some(cosmology) = header.cosmology.filter(|_| !is_comoving) {
            factor *= cosmology.scale_factor;
        }
        let power_of_h = i32::from(over_h.is_some()) - i32::from(has_factors_of_h(header));
        if power_of_h != 0 {
            let Some(h) = header.cosmology.and_then(|known| known.hubble_parameter) else {
                refuse!("converting to `{asked}` takes h, which the file does not give");
            };
            factor *= h.powi(power_of_h);
        }
        let name = Some(asked.to_owned());
        Ok(Self { name, factor })
    }
}

/// The time and the units, as far as the file has them.
pub fn attributes(header: &Header) -> impl Iterator<Item = (&'static str, Attribute)> {
    let numbers = [
        ("time", header.time),
        (
            "unit_length_in_cm",
            header.units.map(|units| units.length_cm),
        ),
        ("unit_mass_in_g", header.units.map(|units| units.mass_g)),
    ];
    (numbers.into_iter()).filter_map(|(name, number)| Some((name, Attribute::Number(number?))))
}

#[test]
fn lengths_convert_with_the_factors_of_their_code() -> Result<()> {
    use corpuscle_io::snapshot::Cosmology;

    let (mut header, mut cosmology) = (Header::default(), Cosmology::default());
    assert_eq!(
        LengthUnit::new(&header, Some("furlong"), false)?.factor,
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
        let factor = LengthUnit::new(&header, Some(unit), always_comoving)?.factor;
        assert!((factor / expected - 1.0).abs() < 1e-6, "{unit}: {factor}");
    }
    assert!(LengthUnit::new(&header, Some("furlong"), false).is_err());
    Ok(())
}
