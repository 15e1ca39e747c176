//! The parts of a step as loops of their own, for when something must come between them.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::species::Residual;
use super::{Inertia, gaussian_noise};
use crate::geometry::{dot, outer, plus, scaled};
use crate::particles::loops::{ParticleKernel, Read, Table, Total, Update};
use crate::{Number, Real};

/// The type, and the inertia by type.
type Kind<T> = (Read<u32>, Table<Inertia<T>>);

#[inline(always)]
fn inertia<T: Real>((kind, inertias): &Kind<T>) -> Inertia<T> {
    Inertia::of(inertias, **kind)
}

#[inline(always)]
fn widen<T: Real>([x, y, z]: [T; 3]) -> [f64; 3] {
    [x.to_f64(), y.to_f64(), z.to_f64()]
}

/// Closes a step with a kick, lets a thermostat act, and opens the next with another kick.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Kick<T> {
    pub closing: T,
    /// The share of the velocity that is lost, along each axis.
    pub loss: [T; 3],
    /// A velocity that all atoms gain.
    pub gain: [T; 3],
    /// As in [`Motion`](super::Motion).
    pub noise: [T; 3],
    pub seed: u64,
    pub step: u64,
    pub opening: T,
    /// Whether to leave the accelerations zero, for the next forces to add to.
    pub clears: u32,
}

impl<T: Real> ParticleKernel for Kick<T> {
    /// The velocity, the acceleration and the id.
    type Own = (Update<[T; 3]>, Update<[T; 3]>, Read<u64>, Kind<T>);

    #[inline(always)]
    fn apply(&self, (velocity, acceleration, id, kind): &mut Self::Own) {
        let (
            Self {
                loss, gain, noise, ..
            },
            inertia,
        ) = (*self, inertia(kind));
        let random = if noise[0] == T::ZERO {
            [0.0; 3]
        } else {
            gaussian_noise(self.seed, **id, self.step)
        };
        for axis in 0..3 {
            let closed = acceleration[axis].mul_add(self.closing, velocity[axis]);
            let strength = noise[axis] * Number::inverse_sqrt(inertia.mass);
            let push = strength.mul_add(T::from_f64(random[axis].into()), gain[axis]);
            let change = closed.mul_add(-loss[axis], push * inertia.mobility[axis]);
            velocity[axis] = closed + acceleration[axis].mul_add(self.opening, change);
        }
        if self.clears != 0 {
            **acceleration = [T::ZERO; 3];
        }
    }
}

/// Moves the atoms for a time, and then strains space about a center.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Drift<T> {
    pub time: T,
    pub strain: [T; 3],
    pub center: [T; 3],
}

impl<T: Real> ParticleKernel for Drift<T> {
    /// The position, its residual and the velocity.
    type Own = (Update<[T; 3]>, Update<[T; 3]>, Read<[T; 3]>);

    #[inline(always)]
    fn apply(&self, (position, residual, velocity): &mut Self::Own) {
        let Self {
            time,
            strain,
            center,
        } = *self;
        let mut way = scaled(**velocity, time);
        for axis in 0..3 {
            way[axis] =
                (position[axis] - center[axis] + way[axis]).mul_add(strain[axis], way[axis]);
        }
        residual.drift(position, way, T::ONE);
    }
}

/// Sums Σ m v v, as xx, yy, zz, xy, xz, yz, and Σ m v.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct SumMotion<T>(pub PhantomData<T>);

impl<T: Real> ParticleKernel for SumMotion<T> {
    type Own = (Read<[T; 3]>, Kind<T>, Total<[f64; 9]>);

    #[inline(always)]
    fn apply(&self, (velocity, kind, total): &mut Self::Own) {
        let momentum @ [x, y, z] = scaled(widen(**velocity), inertia(kind).mass.to_f64());
        let [xx, yy, zz, xy, xz, yz] = outer(momentum, widen(**velocity));
        *total += [xx, yy, zz, xy, xz, yz, x, y, z];
    }
}

/// Shortens a vector to at most `limit`, in `f64`, as the forces of overlapping atoms are vast.
#[inline(always)]
fn limited(vector: [f64; 3], limit: f64) -> [f64; 3] {
    let excess = limit * dot(vector, vector).inverse_sqrt_or_zero();
    scaled(vector, Real::min(excess, 1.0))
}

/// For a minimizer: Σ m a·v, Σ m v² and Σ m a² with each acceleration limited, and Σ f² without.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct SumPower<T> {
    pub max_acceleration: T,
}

impl<T: Real> ParticleKernel for SumPower<T> {
    type Own = (Read<[T; 3]>, Read<[T; 3]>, Kind<T>, Total<[f64; 4]>);

    #[inline(always)]
    fn apply(&self, (velocity, acceleration, kind, total): &mut Self::Own) {
        let (v, whole, mass) = (
            widen(**velocity),
            widen(**acceleration),
            inertia(kind).mass.to_f64(),
        );
        let a = limited(whole, { self.max_acceleration }.to_f64());
        *total += [
            mass * dot(a, v),
            mass * dot(v, v),
            mass * dot(a, a),
            mass * mass * dot(whole, whole),
        ];
    }
}

/// A minimizer's kick: v = kept × v + time × a, with both limited. It leaves the accelerations zero.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Steer<T> {
    pub kept: T,
    pub time: T,
    pub max_acceleration: T,
    pub max_speed: T,
}

impl<T: Real> ParticleKernel for Steer<T> {
    type Own = (Update<[T; 3]>, Update<[T; 3]>);

    #[inline(always)]
    fn apply(&self, (velocity, acceleration): &mut Self::Own) {
        let Self {
            kept,
            time,
            max_acceleration,
            max_speed,
        } = *self;
        let a = limited(widen(**acceleration), max_acceleration.to_f64());
        let [x, y, z] = limited(
            plus(scaled(widen(**velocity), kept.to_f64()), time.to_f64(), a),
            max_speed.to_f64(),
        );
        (**velocity, **acceleration) = (
            [T::from_f64(x), T::from_f64(y), T::from_f64(z)],
            [T::ZERO; 3],
        );
    }
}
