//! The expansion of a comoving run: from the file's header, the settings and the particles' mass.

use std::f64::consts::PI;

use corpuscle::Cosmology;
use corpuscle::cosmology::{self, HUBBLE_CONSTANT};
use corpuscle_io::snapshot::{self, Format, Header, Timeline, Units};

use crate::gravity::{Bodies, ForceLaw};
use crate::{Context, Result, units};

/// The mass in the box may differ from the cosmology's by this share, as by that of neutrinos.
const MAX_MASS_MISMATCH: f64 = 0.02;

/// What a comoving run takes in place of the file's header.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct UniverseSettings {
    /// The density of matter today, over the critical one.
    pub omega_matter: Option<f64>,
    /// The same for the cosmological constant; without it here or in the header, space is flat.
    pub omega_lambda: Option<f64>,
    /// h.
    pub hubble_parameter: Option<f64>,
    /// That of the input.
    pub redshift: Option<f64>,
    /// What the input's velocities are; by default what its code stores.
    pub velocities: Option<Velocities>,
}

/// A convention for the velocities of a cosmological file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Velocities {
    /// The peculiar velocity over √a, as in Gadget, AREPO and GIZMO.
    Gadget,
    /// The peculiar velocity, as in SWIFT and in tables.
    Peculiar,
}

impl Velocities {
    /// The simulation's a² dx/dt for a stored velocity of 1.
    pub(super) fn factor(self, a: f64) -> f64 {
        match self {
            Self::Gadget => a * a.sqrt(),
            Self::Peculiar => a,
        }
    }
}

pub struct Universe {
    pub cosmology: Cosmology,
    /// In the file's units.
    pub hubble_constant: f64,
    /// That of the input.
    pub scale_factor: f64,
    pub velocities: Velocities,
    hubble_parameter: Option<f64>,
    /// For the outputs, whose lengths and masses are over h.
    units: Option<Units>,
}

impl Universe {
    /// Says what it assumes, and refuses a box whose mass does not suit the cosmology.
    pub fn new(
        context: &Context,
        settings: &UniverseSettings,
        bodies: &Bodies,
        law: &ForceLaw,
    ) -> Result<Self> {
        let (header, own) = (&bodies.header, bodies.header.cosmology);
        let choose = |name: &str, asked: Option<f64>, own: Option<f64>| {
            if let Some((asked, own)) = asked
                .zip(own)
                .filter(|(asked, own)| (asked - own).abs() > 1e-6)
            {
                context.note(format!("--{name} {asked} overrules the file's {own}"));
            }
            asked.or(own)
        };
        let stored = own
            .map(|own| own.scale_factor)
            .or(header.time.filter(|&time| time > 0.0));
        choose("redshift", settings.redshift, stored.map(|a| 1.0 / a - 1.0));
        let Some(scale_factor) = settings.redshift.map(|z| 1.0 / (1.0 + z)).or(stored) else {
            refuse!("the file does not say at what redshift it is: give --redshift Z");
        };
        let Some(omega_matter) = choose(
            "omega-matter",
            settings.omega_matter,
            own.and_then(|own| own.omega_matter),
        ) else {
            refuse!("the file does not give its cosmology: give --omega-matter and --omega-lambda");
        };
        let omega_lambda = choose(
            "omega-lambda",
            settings.omega_lambda,
            own.and_then(|own| own.omega_lambda),
        );
        let omega_lambda = omega_lambda.unwrap_or_else(|| {
            context.note("space is taken to be flat; --omega-lambda curves it");
            1.0 - omega_matter
        });
        let cosmology = Cosmology {
            omega_matter,
            omega_lambda,
            ..Cosmology::default()
        };
        cosmology.check(scale_factor)?;

        let h = choose(
            "hubble-parameter",
            settings.hubble_parameter,
            own.and_then(|own| own.hubble_parameter),
        );
        let density = bodies.total_mass / bodies.space.volume();
        let by_mass = (8.0 * PI * law.gravity_constant * density / (3.0 * omega_matter)).sqrt();
        let suits = |constant: f64| ((by_mass / constant).powi(2) - 1.0).abs() <= MAX_MASS_MISMATCH;
        let (unit, is_swift) = (
            law.units.as_ref().map(units::hubble_unit),
            header.format == Format::Swift,
        );
        // SWIFT also starts from files with Gadget's factors of h.
        let is_over_h = !is_swift || unit.is_some_and(suits);
        let hubble_constant = match (unit, h) {
            (Some(unit), _) if is_over_h => unit,
            (Some(unit), Some(h)) => unit * h,
            (Some(unit), None) => by_mass.clamp(0.4 * unit, unit),
            (None, _) => by_mass,
        };
        ensure!(
            suits(hubble_constant),
            "the mass in the box makes Ωm {:.4e}, not {omega_matter}: check --box, --gravity-constant and the file's units",
            omega_matter * (by_mass / hubble_constant).powi(2)
        );
        let velocities = match settings.velocities {
            Some(asked) => asked,
            None if is_swift && is_over_h && h != Some(1.0) => refuse!(
                "this file of SWIFT's has Gadget's factors of h, and may have its velocities too: give \
                 --velocities gadget if SWIFT is told to `cleanup_velocity_factors`, or else --velocities peculiar"
            ),
            None if is_swift || !bodies.is_snapshot => Velocities::Peculiar,
            None => Velocities::Gadget,
        };
        context.info(format!(
            "comoving from redshift {:.3}, with Ωm = {omega_matter}, ΩΛ = {omega_lambda} and H₀ = {hubble_constant:.5e}; \
             the file's velocities are {}",
            1.0 / scale_factor - 1.0,
            if velocities == Velocities::Gadget { "peculiar ones over √a" } else { "peculiar ones" }
        ));

        if unit.is_none() {
            context.note(
                "the snapshots will have no units, and other readers may guess wrong ones; \
                 `--gravity-constant gadget` gives them kpc/h, 10¹⁰ M☉/h and km/s",
            );
        }

        let lacking = unit
            .filter(|_| !is_over_h)
            .map(|unit| h.unwrap_or(hubble_constant / unit));
        let over_h = |own: Units| {
            lacking.map_or(own, |h| {
                Units::new(own.length_cm * h, own.mass_g * h, own.velocity_cm_per_s)
            })
        };
        Ok(Self {
            cosmology,
            hubble_constant,
            scale_factor,
            velocities,
            hubble_parameter: h.or(lacking),
            units: law.units.map(over_h),
        })
    }

    /// That of a checkpoint, if its run is comoving.
    pub fn resumed(
        settings: &UniverseSettings,
        header: &Header,
        timeline: &Timeline,
    ) -> Result<Option<Self>> {
        let Some(hubble_constant) = timeline.hubble_constant else {
            return Ok(None);
        };
        let own = header.cosmology.unwrap_or_default();
        let [omega_matter, omega_lambda] =
            [own.omega_matter, own.omega_lambda].map(Option::unwrap_or_default);
        for (name, asked, own) in [
            ("--omega-matter", settings.omega_matter, own.omega_matter),
            ("--omega-lambda", settings.omega_lambda, own.omega_lambda),
            (
                "--hubble-parameter",
                settings.hubble_parameter,
                own.hubble_parameter,
            ),
        ] {
            ensure!(
                asked.is_none() || asked == own,
                "the checkpoint's run has {}: give the same, or leave out --resume to start a new run from its state",
                own.map_or(format!("no {name}"), |own| format!("{name} {own}"))
            );
        }
        Ok(Some(Self {
            cosmology: Cosmology {
                omega_matter,
                omega_lambda,
                ..Cosmology::default()
            },
            hubble_constant,
            scale_factor: timeline.now,
            velocities: Velocities::Gadget,
            hubble_parameter: own.hubble_parameter,
            units: header.units,
        }))
    }

    /// In ln a. Without units, velocities are taken to be in km/s.
    pub fn longest_step(&self, bodies: &Bodies, accuracy: f64) -> f64 {
        let spacing = (bodies.space.volume() / bodies.count as f64).cbrt();
        let in_km_per_s = crate::units::km_per_s(self.units);
        cosmology::longest_step(
            spacing * self.hubble_constant * in_km_per_s / HUBBLE_CONSTANT,
            accuracy,
        )
    }

    /// Enters the cosmology at the scale factor `a` into a snapshot's header.
    pub fn describe(&self, header: &mut Header, a: f64) {
        let mut epoch = snapshot::Cosmology::default();
        (epoch.scale_factor, epoch.redshift, epoch.hubble_parameter) =
            (a, 1.0 / a - 1.0, self.hubble_parameter);
        (epoch.omega_matter, epoch.omega_lambda) = (
            Some(self.cosmology.omega_matter),
            Some(self.cosmology.omega_lambda),
        );
        (header.cosmology, header.units) = (Some(epoch), self.units);
    }
}
