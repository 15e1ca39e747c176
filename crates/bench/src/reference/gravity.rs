//! Softened gravity by a direct sum.

use std::array::from_fn;

use corpuscle::{Body, Real};
use rayon::prelude::*;

use crate::inputs::{SOFTENING_SQUARED, length, sample};

/// The number of bodies whose accelerations are checked.
pub const SAMPLES: usize = 2048;

/// The gravity of all other bodies at one of them.
pub struct ExactField {
    pub body: usize,
    pub acceleration: [f64; 3],
    pub potential: f64,
}

impl ExactField {
    /// The absolute error of the acceleration `found`.
    pub fn error<T: Real>(&self, found: [T; 3]) -> f64 {
        length([0, 1, 2].map(|axis| found[axis].to_f64() - self.acceleration[axis]))
    }
}

/// The direct sum at about `samples` bodies. The softening is positive.
pub fn exact_field<T: Real>(
    bodies: &[Body<T>],
    samples: usize,
    softening_squared: f64,
) -> Vec<ExactField> {
    // Targets that share a pass over the sources, which saves memory traffic and vectorizes.
    const GROUP: usize = 8;
    let of_group = |targets: Vec<usize>| {
        let here: [[f64; GROUP]; 3] = from_fn(|axis| {
            from_fn(|lane| bodies[targets[lane % targets.len()]].position[axis].to_f64())
        });
        let (mut accelerations, mut potentials) = ([[0.0; GROUP]; 3], [0.0; GROUP]);
        for source in bodies {
            let (there, mass) = (source.position.map(T::to_f64), source.mass.to_f64());
            for lane in 0..GROUP {
                let d = [0, 1, 2].map(|axis| there[axis] - here[axis][lane]);
                let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening_squared;
                let inverse = r2.sqrt().recip();
                potentials[lane] += mass * inverse;
                for axis in 0..3 {
                    accelerations[axis][lane] += mass * inverse * inverse * inverse * d[axis];
                }
            }
        }
        let field = move |(lane, body): (usize, usize)| ExactField {
            body,
            acceleration: accelerations.map(|component| component[lane]),
            // The sum included the body itself.
            potential: bodies[body].mass.to_f64() / softening_squared.sqrt() - potentials[lane],
        };
        targets.into_iter().enumerate().map(field)
    };
    let groups = sample(bodies.len(), samples).chunks(GROUP);
    groups.flat_map_iter(of_group).collect()
}

/// The relative L2 error of a sample of the accelerations of a `gravity` row.
pub fn relative_error<T: Real>(bodies: &[Body<T>], accelerations: &[[T; 3]]) -> f64 {
    let (mut error, mut norm) = (0.0, 0.0);
    for exact in exact_field(bodies, SAMPLES, SOFTENING_SQUARED) {
        error += exact.error(accelerations[exact.body]).powi(2);
        norm += length(exact.acceleration).powi(2);
    }
    (error / norm).sqrt()
}
