//! Force, kick and drift in one loop.

use bytemuck::{Pod, Zeroable};

use super::species::Residual;
use super::{Inertia, Species, gaussian_noise};
use crate::particles::loops::{CentralKernel, Pair, ParticleKernel, Read, Table, Update};
use crate::{Number, Real};

/// The kick, thermostat and drift that follow the force. With noise the scheme is BAOAB (Leimkuhler and Matthews 2013), whose last half
/// kick is merged into the next step's first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Motion<T> {
    /// The time for which the force acts.
    pub kick: T,
    /// The time for which atoms then move.
    pub drift: T,
    /// 1 − exp(−γ dt), the share of the velocity that friction takes. 0 for no thermostat.
    pub loss: T,
    /// √(kT (1 − exp(−2γ dt))) along each axis.
    pub noise: [T; 3],
    pub seed: u64,
    pub step: u64,
}

impl<T: Real> Motion<T> {
    #[inline(always)]
    fn after_kick(
        self,
        position: &mut [T; 3],
        velocity: &mut [T; 3],
        id: u64,
        inertia: Inertia<T>,
        residual: &mut impl Residual<T>,
    ) {
        let Self {
            drift, loss, noise, ..
        } = self;
        let mut mean = *velocity;
        if loss != T::ZERO {
            let random = gaussian_noise(self.seed, id, self.step);
            for axis in 0..3 {
                let strength =
                    noise[axis] * inertia.mobility[axis] * Number::inverse_sqrt(inertia.mass);
                let push = strength * T::from_f64(random[axis].into());
                let change = velocity[axis].mul_add(-loss, push);
                // Half of the drift comes before the change, and half after.
                mean[axis] = change.mul_add(T::from_f64(0.5), velocity[axis]);
                velocity[axis] = velocity[axis] + change;
            }
        }
        // A kick alone leaves the position as it is, even if the force is not finite.
        if drift != T::ZERO {
            residual.drift(position, mean, drift);
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Step<S: Species> {
    pub motion: Motion<S::Real>,
    pub species: S,
}

// SAFETY: both fields are Pod.
unsafe impl<S: Species> Zeroable for Step<S> {}
// SAFETY: both fields are Pod, and packed.
unsafe impl<S: Species> Pod for Step<S> {}

impl<T: Real, S: Species<Real = T>> CentralKernel for Step<S> {
    type Real = T;
    /// First the position, the velocity and the id.
    type Own = (
        Update<[T; 3]>,
        Update<[T; 3]>,
        Read<u64>,
        S::Own,
        S::Residual,
    );
    type Other = S::Other;

    #[inline(always)]
    fn slope(&self, own: &Self::Own, other: &S::Other, pair: Pair<T>) -> T {
        { self.species }.between(&own.3, other, pair).slope
    }

    #[inline(always)]
    fn finish(&self, own: &mut Self::Own, force: [T; 3]) {
        let (position, velocity, id, own, residual) = own;
        let (motion, inertia) = (self.motion, { self.species }.inertia(own));
        inertia.kick(velocity, force, motion.kick);
        motion.after_kick(position, velocity, **id, inertia, residual);
    }
}

/// The rest of a step whose kick was a loop of its own.
impl<T: Real> ParticleKernel for Motion<T> {
    /// The position, the velocity, the id, the type, the inertia by type, and the position's residual.
    type Own = (
        Update<[T; 3]>,
        Update<[T; 3]>,
        Read<u64>,
        (Read<u32>, Table<Inertia<T>>),
        Update<[T; 3]>,
    );

    #[inline(always)]
    fn apply(&self, (position, velocity, id, (kind, inertias), residual): &mut Self::Own) {
        self.after_kick(
            position,
            velocity,
            **id,
            Inertia::of(inertias, **kind),
            residual,
        );
    }
}
