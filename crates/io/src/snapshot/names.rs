//! The names that the codes give to the same quantity, the usual one first.

pub const POSITIONS: &[&str] = &["Coordinates", "POS"];
pub const VELOCITIES: &[&str] = &["Velocities", "Velocity", "VEL"];
pub const IDS: &[&str] = &["ParticleIDs", "ID"];
pub const MASSES: &[&str] = &["Masses", "Mass", "DynamicalMasses"];
pub const DENSITIES: &[&str] = &["Density", "Densities", "RHO"];
pub const VOLUMES: &[&str] = &["Volume", "Volumes", "VOL"];
pub const SMOOTHING_LENGTHS: &[&str] = &[
    "SmoothingLength",
    "SmoothingLengths",
    "StellarSmoothingLength",
    "StellarHsml",
    "KernelMaxRadius",
    "HSML",
    "HSMS",
];
pub const FORMATION_TIMES: &[&str] = &["GFM_StellarFormationTime", "GAGE"];
pub const NEUTRINO_WEIGHTS: &[&str] = &["Weights"];

const SYNONYMS: &[&[&str]] = &[
    POSITIONS,
    VELOCITIES,
    IDS,
    MASSES,
    DENSITIES,
    VOLUMES,
    SMOOTHING_LENGTHS,
    &["InternalEnergy", "InternalEnergies", "U"],
    &["Temperature", "Temperatures", "TEMP"],
    &["Potential", "Potentials", "POT"],
];

/// All the names of the quantity that `name` stands for; none if it has no others.
pub fn synonyms(name: &str) -> &'static [&'static str] {
    let has_name = |names: &&[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    SYNONYMS.iter().copied().find(has_name).unwrap_or_default()
}
