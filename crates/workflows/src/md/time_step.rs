//! The default time step, which must suit a hot or a stiff start.

use super::force_field::{Form, PairTable};

/// In a step, no atom may travel more than this share of the length over which the repulsion that it
/// can run into grows by a factor of e.
const MAX_TRAVEL: f64 = 0.6;

/// Nor may a step be longer than this share of σ √(m/ε), the time of a vibration in the well.
const MAX_SHARE_OF_PERIOD: f64 = 0.01;

/// The fastest atoms of a thermostat have about this many kT.
const FASTEST_ENERGY: f64 = 12.0;

/// The extremes among the atoms of one type and mass.
#[derive(Clone, Copy)]
pub struct Extremes {
    /// The file's type.
    pub of: usize,
    pub mass: f64,
    pub speed: f64,
    pub force: f64,
}

/// `usual`, or else the largest of 1, 2 and 5 times a power of ten that is short enough.
pub fn suitable(
    usual: f64,
    form: Form,
    table: &PairTable,
    kinds: &[Extremes],
    bath_energy: f64,
) -> f64 {
    let mut limit = f64::INFINITY;
    for kind in kinds {
        let own = table.iter().filter(|(types, (values, _))| {
            types.contains(&kind.of) && matches!(values[..], [a, b, ..] if a > 0.0 && b > 0.0)
        });
        for (_, (values, _)) in own {
            // With Buckingham's ρ or Morse's 1/2a in place of σ/12, the repulsions are alike.
            let decay = match form {
                Form::LennardJones => values[1] / 12.0,
                Form::Morse => 0.5 / values[1],
                _ => values[1],
            };
            let energy = (0.5 * kind.mass * kind.speed.powi(2))
                .max(kind.force * decay)
                .max(FASTEST_ENERGY * bath_energy);
            let mut closest = 1.0;
            if form == Form::LennardJones {
                closest = (4.0 * values[0] / energy).powf(1.0 / 12.0).min(1.0);
                limit = limit.min(MAX_SHARE_OF_PERIOD * values[1] * (kind.mass / values[0]).sqrt());
            }
            limit = limit.min(MAX_TRAVEL * decay * closest / (2.0 * energy / kind.mass).sqrt());
        }
    }
    if limit >= usual || !limit.is_normal() {
        return usual;
    }
    let decade = limit.log10().floor();
    let round = |digit| format!("{digit}e{decade}").parse().unwrap_or(limit);
    [5, 2, 1]
        .map(round)
        .into_iter()
        .find(|&step| step <= limit)
        .unwrap_or(limit)
}
