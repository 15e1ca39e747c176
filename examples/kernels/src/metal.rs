//! An embedded-atom metal in two passes, for examples/metal.rs.
//!
//! Sutton and Chen's form with the powers for copper, in units of its ε and lattice constant:
//! an atom's energy is ½ Σ r⁻⁹ − c √ρ, with ρ = Σ r⁻⁶. Both powers are force-shifted.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::Real;
use corpuscle_kernels::loops::{Pair, PairKernel, PairLoop, Read, Total, Update, Write};

/// The c of copper.
pub const BINDING: f64 = 39.432;
/// Between the seventh and the eighth shell of neighbors.
pub const CUTOFF: f64 = 1.95;

/// r⁻ⁿ less its tangent at the cutoff, and the derivative of that over r.
#[inline(always)]
fn shifted_power<T: Real, const N: u32>(pair: Pair<T>) -> (T, T) {
    let power = |base: T| (1..N).fold(base, |product, _| product * base);
    let (n, cutoff) = (T::from_f64(N.into()), T::from_f64(CUTOFF));
    let inverse = pair.inverse_distance();
    let (here, end) = (power(inverse), power(T::ONE / cutoff));
    let tilt = n * end / cutoff;
    (
        here - end + tilt * (pair.distance_squared * inverse - cutoff),
        (tilt - n * here * inverse) * inverse,
    )
}

/// The first pass: each atom's ρ, and from it the energy F = −c √ρ and dF/dρ.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Embed<T>(pub PhantomData<T>);

impl<T: Real> PairKernel for Embed<T> {
    type Real = T;
    /// dF/dρ, and the sum of F.
    type Own = (Write<T>, Total<f64>);
    type Other = ();
    type Sum = T;

    #[inline(always)]
    fn pair(&self, _: &Self::Own, (): &(), pair: Pair<T>) -> T {
        shifted_power::<T, 6>(pair).0
    }

    #[inline(always)]
    fn finish(&self, (response, energy): &mut Self::Own, density: T) {
        // An atom that has evaporated has no density.
        if density > T::ZERO {
            let root = density.sqrt();
            response.set(T::from_f64(-0.5 * BINDING) / root);
            *energy += -BINDING * root.to_f64();
        } else {
            response.set(T::ZERO);
        }
    }
}

/// The second pass: the force, which takes dF/dρ of both atoms, and a leapfrog step with mass 1.
///
/// It holds how far the velocities lag behind the positions (half a step, or 0 at the start), and
/// the time step.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Advance<T>(pub [T; 2]);

impl<T: Real> PairKernel for Advance<T> {
    type Real = T;
    /// dF/dρ, the position, the velocity, and the pair and kinetic energies before the step.
    type Own = (Read<T>, Update<[T; 3]>, Update<[T; 3]>, Total<[f64; 2]>);
    /// dF/dρ.
    type Other = Read<T>;
    /// The force, and the energy of the pairs.
    type Sum = [T; 4];

    #[inline(always)]
    fn pair(&self, (own, ..): &Self::Own, other: &Read<T>, pair: Pair<T>) -> [T; 4] {
        let (energy, slope) = shifted_power::<T, 9>(pair);
        let [x, y, z] = pair.along(slope + (**own + **other) * shifted_power::<T, 6>(pair).1);
        [x, y, z, energy]
    }

    #[inline(always)]
    fn finish(&self, (_, position, velocity, energies): &mut Self::Own, sum: [T; 4]) {
        let ([lag, dt], mut speed_squared) = (self.0, T::ZERO);
        for axis in 0..3 {
            let level = velocity[axis] + lag * sum[axis];
            speed_squared = speed_squared + level * level;
            velocity[axis] = level + T::from_f64(0.5) * dt * sum[axis];
            position[axis] = position[axis] + dt * velocity[axis];
        }
        *energies += [0.5 * sum[3].to_f64(), 0.5 * speed_squared.to_f64()];
    }
}

corpuscle_kernels::export_kernels! {
    metal_embed_f32: PairLoop<Embed<f32>>,
    metal_embed_f64: PairLoop<Embed<f64>>,
    metal_advance_f32: PairLoop<Advance<f32>>,
    metal_advance_f64: PairLoop<Advance<f64>>,
}
