//! The loops over the terms of a force field that act between given atoms.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Inertia, Interaction};
use crate::Real;
use crate::geometry::{dot, outer, plus};
use crate::particles::loops::{Least, Link, LinkKernel, Pair, Read, Table, Total, Update};

/// A link's members may be this share of the box apart. At a half, the nearest image would be another.
pub const MAX_SHARE_OF_BOX: f64 = 0.45;

/// The coefficients of an energy of `N` atoms.
pub trait Term<const N: usize>: Pod + Send + Sync {
    type Real: Real;

    /// The energy and the force on each member, or `None` if the link is stretched past its limit.
    #[expect(
        clippy::type_complexity,
        reason = "a name would only hide the two parts"
    )]
    fn at(&self, link: &Link<Self::Real, N>) -> Option<(Self::Real, [[Self::Real; 3]; N])>;
}

#[inline(always)]
pub(super) fn central<T: Real>(found: Interaction<T>, pair: Pair<T>) -> (T, [[T; 3]; 2]) {
    (
        found.energy,
        [pair.along(found.slope), pair.along(-found.slope)],
    )
}

/// Why a link has failed. It then exerts no force, until the host learns of it.
#[derive(Clone, Copy)]
pub enum Failure {
    Stretched,
    AcrossBox,
    NotConverged,
}

impl Failure {
    /// For [`Least`], so that the first step's report stays, and not those that followed from it.
    #[inline(always)]
    pub(super) fn report(self, step: u64, link: usize) -> u64 {
        step << 34 | (link as u64) << 2 | self as u64
    }

    /// The failure and the link in a report, unless that is still `u64::MAX`.
    pub fn decode(report: u64) -> Option<(Self, usize)> {
        let failure =
            [Self::Stretched, Self::AcrossBox, Self::NotConverged].get(report as usize % 4)?;
        Some((*failure, (report >> 2) as u32 as usize))
    }
}

/// What tells whether links are whole.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Checks<T> {
    pub step: u64,
    /// The rows that give a vector's fractions of the box's periodic vectors.
    pub to_fractions: [[T; 3]; 3],
}

impl<T: Real> Checks<T> {
    #[inline(always)]
    fn evaluate<B: Term<N, Real = T>, const N: usize>(
        self,
        (terms, failures): &(Table<B>, Least),
        link: &Link<T, N>,
    ) -> (T, [[T; 3]; N]) {
        let ([a, b, c], mut widest) = (self.to_fractions, T::ZERO);
        for place in 1..N {
            let span = link.pair(place - 1, place).separation;
            widest = widest
                .max(dot(a, span).abs())
                .max(dot(b, span).abs())
                .max(dot(c, span).abs());
        }
        let failure = match terms.get(link.kind).unwrap_or(B::zeroed()).at(link) {
            None => Failure::Stretched,
            Some(_) if widest > T::from_f64(MAX_SHARE_OF_BOX) => Failure::AcrossBox,
            Some(found) => return found,
        };
        failures.report(failure.report(self.step, link.index));
        (T::ZERO, [[T::ZERO; 3]; N])
    }
}

/// Adds the terms' acceleration, times `time`, to a column.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct KickByLinks<B: Term<N>, const N: usize> {
    pub checks: Checks<B::Real>,
    pub time: B::Real,
}

// SAFETY: both fields are Pod.
unsafe impl<B: Term<N>, const N: usize> Zeroable for KickByLinks<B, N> {}
// SAFETY: both fields are Pod, and packed.
unsafe impl<B: Term<N>, const N: usize> Pod for KickByLinks<B, N> {}

impl<T: Real, B: Term<N, Real = T>, const N: usize> LinkKernel for KickByLinks<B, N> {
    type Link = Link<T, N>;
    /// Each kind's term and the failures; the column, the type, and the inertia by type.
    type Own = (
        (Table<B>, Least),
        Update<[T; 3]>,
        Read<u32>,
        Table<Inertia<T>>,
    );
    type Sum = [T; 3];

    #[inline(always)]
    fn link(&self, own: &Self::Own, link: &Link<T, N>) -> [T; 3] {
        link.own({ self.checks }.evaluate(&own.0, link).1)
    }

    #[inline(always)]
    fn finish(&self, (_, column, kind, inertias): &mut Self::Own, force: [T; 3]) {
        Inertia::of(inertias, **kind).kick(column, force, self.time);
    }
}

/// Sums the terms' energy and virial.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct MeasureLinks<B: Term<N>, const N: usize>(pub Checks<B::Real>, pub PhantomData<B>);

// SAFETY: transparent over a Pod.
unsafe impl<B: Term<N>, const N: usize> Zeroable for MeasureLinks<B, N> {}
// SAFETY: transparent over a Pod.
unsafe impl<B: Term<N>, const N: usize> Pod for MeasureLinks<B, N> {}

/// An energy, and then Σ r f as xx, yy, zz, xy, xz, yz.
pub type EnergyAndVirial = [f64; 7];

/// One member's share of its links' energy and virial.
#[inline(always)]
pub(super) fn share<T: Real, const N: usize>((energy, virial): (T, [T; 6])) -> EnergyAndVirial {
    let mut sums = [energy.to_f64() / N as f64; 7];
    for part in 0..6 {
        sums[1 + part] = virial[part].to_f64() / N as f64;
    }
    sums
}

impl<T: Real, B: Term<N, Real = T>, const N: usize> LinkKernel for MeasureLinks<B, N> {
    type Link = Link<T, N>;
    type Own = ((Table<B>, Least), Total<EnergyAndVirial>);
    type Sum = (T, [T; 6]);

    #[inline(always)]
    fn link(&self, own: &Self::Own, link: &Link<T, N>) -> Self::Sum {
        let ((energy, forces), mut virial) = (self.0.evaluate(&own.0, link), [T::ZERO; 6]);
        for (place, &force) in forces.iter().enumerate() {
            virial = plus(virial, T::ONE, outer(link.pair(0, place).separation, force));
        }
        (energy, virial)
    }

    #[inline(always)]
    fn finish(&self, (_, total): &mut Self::Own, sum: Self::Sum) {
        *total += share::<T, N>(sum);
    }
}
