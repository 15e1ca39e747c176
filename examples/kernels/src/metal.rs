//! An embedded-atom metal in two passes, for examples/metal.rs.
//!
//! Sutton and Chen's form with the powers for copper, in units of its ε and lattice constant:
//! an atom's energy is ½ Σ r⁻⁹ − c √ρ, with ρ = Σ r⁻⁶. Both powers are force-shifted.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::Real;
use corpuscle_kernels::loops::{Pair, PairKernel, PairLoop, Read, Total, Update, Write};

/// The c of copper.
pub const BINDING: f32 = 39.432;
/// Between the seventh and the eighth shell of neighbors.
pub const CUTOFF: f32 = 1.95;

/// r⁻ⁿ less its tangent at the cutoff, and the derivative of that over r.
#[inline(always)]
fn shifted_power<const N: u32>(pair: Pair<f32>) -> (f32, f32) {
    let power = |base: f32| (1..N).fold(base, |product, _| product * base);
    let inverse = pair.inverse_distance();
    let (here, end) = (power(inverse), power(1.0 / CUTOFF));
    let tilt = N as f32 * end / CUTOFF;
    (
        here - end + tilt * (pair.distance_squared * inverse - CUTOFF),
        (tilt - N as f32 * here * inverse) * inverse,
    )
}

/// The first pass: each atom's ρ, and from it the energy F = −c √ρ and dF/dρ.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Embed;

impl PairKernel for Embed {
    type Real = f32;
    /// dF/dρ, and the sum of F.
    type Own = (Write<f32>, Total<f64>);
    type Other = ();
    type Sum = f32;

    #[inline(always)]
    fn pair(&self, _: &Self::Own, (): &(), pair: Pair<f32>) -> f32 {
        shifted_power::<6>(pair).0
    }

    #[inline(always)]
    fn finish(&self, (response, energy): &mut Self::Own, density: f32) {
        // An atom that has evaporated has no density.
        let root = Real::sqrt(density.max(0.0));
        response.set(if root > 0.0 {
            -0.5 * BINDING / root
        } else {
            0.0
        });
        *energy += f64::from(-BINDING * root);
    }
}

/// The second pass: the force, which takes dF/dρ of both atoms, and a leapfrog step with mass 1.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Advance {
    /// How far the velocities are behind the positions: half a step, or 0 at the start.
    pub lag: f32,
    /// The time step.
    pub dt: f32,
}

impl PairKernel for Advance {
    type Real = f32;
    /// dF/dρ, the position, the velocity, and the pair and kinetic energies before the step.
    type Own = (
        Read<f32>,
        Update<[f32; 3]>,
        Update<[f32; 3]>,
        Total<[f64; 2]>,
    );
    /// dF/dρ.
    type Other = Read<f32>;
    /// The force, and the energy of the pairs.
    type Sum = [f32; 4];

    #[inline(always)]
    fn pair(&self, (own, ..): &Self::Own, other: &Read<f32>, pair: Pair<f32>) -> [f32; 4] {
        let (energy, slope) = shifted_power::<9>(pair);
        let [x, y, z] = pair.along(slope + (**own + **other) * shifted_power::<6>(pair).1);
        [x, y, z, energy]
    }

    #[inline(always)]
    fn finish(&self, (_, position, velocity, energies): &mut Self::Own, sum: [f32; 4]) {
        let mut speed_squared = 0.0;
        for axis in 0..3 {
            let level = velocity[axis] + self.lag * sum[axis];
            speed_squared += level * level;
            velocity[axis] = level + 0.5 * self.dt * sum[axis];
            position[axis] += self.dt * velocity[axis];
        }
        *energies += [f64::from(0.5 * sum[3]), f64::from(0.5 * speed_squared)];
    }
}

corpuscle_kernels::export_kernels! {
    metal_embed: PairLoop<Embed>,
    metal_advance: PairLoop<Advance>,
}
