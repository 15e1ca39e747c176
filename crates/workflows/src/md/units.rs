//! LAMMPS's unit styles, with its values of the constants.

use std::fmt;
use std::str::FromStr;

use corpuscle::md::Measurement;
use serde::{Deserialize, Serialize};

/// The units of a force field, as LAMMPS names them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Units {
    /// Any in which Boltzmann's constant is 1 and force is mass times acceleration.
    #[default]
    Lj,
    /// Å, kcal/mol, g/mol, fs, K and atm.
    Real,
    /// Å, eV, g/mol, ps, K and bar.
    Metal,
}

impl Units {
    /// The energy of one unit of temperature.
    pub(super) fn boltzmann(self) -> f64 {
        [1.0, 0.001_987_206_7, 8.617_343e-5][self as usize]
    }

    /// The energy of one unit of mass times velocity squared.
    pub(super) fn mass_factor(self) -> f64 {
        [1.0, 48.888_212_91 * 48.888_212_91, 1.036_426_9e-4][self as usize]
    }

    /// The pressure of one unit of energy per volume.
    pub(super) fn pressure_factor(self) -> f64 {
        [1.0, 68_568.415, 1.602_176_5e6][self as usize]
    }

    /// k of Coulomb's law, for charges in units of the proton's.
    pub(super) fn coulomb_constant(self) -> f64 {
        [1.0, 332.063_71, 14.399_645][self as usize]
    }

    /// The energy of one unit of a potential's file, which may name its `style`.
    pub(super) fn energy_of(self, style: Option<&str>) -> Result<f64, String> {
        const KCAL_PER_MOL_IN_EV: f64 = 23.060_549;
        match (style.map_or(Ok(self), str::parse), self) {
            (Ok(own), _) if own == self => Ok(1.0),
            (Ok(Self::Metal), Self::Real) => Ok(KCAL_PER_MOL_IN_EV),
            (Ok(Self::Real), Self::Metal) => Ok(KCAL_PER_MOL_IN_EV.recip()),
            _ => Err(format!(
                "the file is in {} units, but the settings are in {self}",
                style.unwrap_or_default()
            )),
        }
    }

    /// A simulation's measurement, which has no constants in it, in these units.
    pub fn convert(self, mut found: Measurement) -> Measurement {
        let in_units = |pressure: f64| pressure * self.pressure_factor();
        found.temperature /= self.boltzmann();
        found.momentum = found.momentum.map(|part| part / self.mass_factor());
        found.pressure = found.pressure.map(in_units);
        found.pressure_tensor = found
            .pressure_tensor
            .map(|rows| rows.map(|row| row.map(in_units)));
        found.tail_pressure = in_units(found.tail_pressure);
        found
    }

    /// The rms force at which a minimum is found well enough, and which `f32` reaches.
    pub fn default_force_tolerance(self) -> f64 {
        [1e-3, 1e-2, 1e-4][self as usize]
    }

    /// One unit of time in that of DCD files, which is 48.888 fs. Reduced times stay as they are.
    pub(super) fn dcd_time_factor(self) -> f64 {
        [1.0, 1.0 / 48.888_212_91, 1e3 / 48.888_212_91][self as usize]
    }

    pub(super) fn default_time_step(self) -> f64 {
        [0.005, 1.0, 0.001][self as usize]
    }

    /// Velocities are forgotten in 200 default steps.
    pub(super) fn default_friction(self) -> f64 {
        [1.0, 0.005, 5.0][self as usize]
    }
}

impl fmt::Display for Units {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(["lj", "real", "metal"][*self as usize])
    }
}

impl FromStr for Units {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut all = [Self::Lj, Self::Real, Self::Metal].into_iter();
        (all.find(|units| units.to_string().eq_ignore_ascii_case(text)))
            .ok_or_else(|| format!("md has the units lj, real and metal, not `{text}`"))
    }
}
