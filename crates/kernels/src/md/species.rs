//! Where a loop finds an atom's mass and a pair's potential.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Interaction, Potential};
use crate::Real;
use crate::arch::kernel::reals;
use crate::arch::real::add_compensated;
use crate::particles::loops::{Access, Pair, Read, ReadOnly, Table, Update};

reals! {
    /// How the atoms of one type respond to a force.
    pub struct Inertia<T> {
        pub mass: T,
        /// 1 along each axis that they may move along, and 0 where they are frozen.
        pub mobility: [T; 3],
    }
}

impl<T: Real> Inertia<T> {
    #[inline(always)]
    pub(super) fn of(all: &Table<Self>, kind: u32) -> Self {
        all.get(kind as usize).unwrap_or(Self::zeroed())
    }

    /// Adds the acceleration by `force`, times `time`.
    #[inline(always)]
    pub(super) fn kick(&self, velocity: &mut [T; 3], force: [T; 3], time: T) {
        let kick = time * self.mass.reciprocal();
        for axis in 0..3 {
            velocity[axis] = force[axis].mul_add(kick * self.mobility[axis], velocity[axis]);
        }
    }
}

reals! {
    /// A number that neighbors read of an atom, with its type, so that one load fetches both.
    #[repr(align(8))]
    pub struct Typed<T> {
        pub value: T,
        pub kind: T,
    }
}

impl<T: Real> Typed<T> {
    #[inline(always)]
    pub(super) fn kind(&self) -> u32 {
        self.kind.to_f64() as f32 as u32
    }
}

/// What rounding has left out of a position, or `()` if that is not kept.
pub trait Residual<T>: Access {
    /// Adds `velocity * time` to the position.
    fn drift(&mut self, position: &mut [T; 3], velocity: [T; 3], time: T);
}

impl<T: Real> Residual<T> for () {
    #[inline(always)]
    fn drift(&mut self, position: &mut [T; 3], velocity: [T; 3], time: T) {
        for axis in 0..3 {
            position[axis] = velocity[axis].mul_add(time, position[axis]);
        }
    }
}

impl<T: Real> Residual<T> for Update<[T; 3]> {
    #[inline(always)]
    fn drift(&mut self, position: &mut [T; 3], velocity: [T; 3], time: T) {
        for axis in 0..3 {
            add_compensated(&mut position[axis], &mut self[axis], velocity[axis], time);
        }
    }
}

pub trait Species: Pod + Send + Sync {
    type Real: Real;
    type Own: Access;
    type Other: ReadOnly;
    type Residual: Residual<Self::Real>;

    fn inertia(&self, own: &Self::Own) -> Inertia<Self::Real>;

    fn between(
        &self,
        own: &Self::Own,
        other: &Self::Other,
        pair: Pair<Self::Real>,
    ) -> Interaction<Self::Real>;

    /// The energy at the cutoff, if this pair is within it: what the pair's energy will jump by
    /// when it leaves.
    #[inline(always)]
    fn jump(&self, _own: &Self::Own, _other: &Self::Other, _pair: Pair<Self::Real>) -> Self::Real {
        Real::ZERO
    }

    /// The energy that belongs to the atom, and to none of its pairs.
    #[inline(always)]
    fn own_energy(&self, _own: &Self::Own) -> Self::Real {
        Real::ZERO
    }
}

/// How a potential ends: the cutoff squared, a and b of the a + b r that is added to U, and U at the
/// cutoff after that.
pub type End<T> = [T; 4];

/// The interaction with its end. `within` is only called inside the cutoff.
#[inline(always)]
pub(super) fn truncated<T: Real>(
    end: Option<End<T>>,
    pair: Pair<T>,
    within: impl FnOnce() -> Interaction<T>,
) -> Interaction<T> {
    match end {
        Some([cutoff_squared, offset, tilt, _]) if pair.distance_squared < cutoff_squared => {
            // Zero for atoms that coincide, as a soft potential lets them.
            let inverse = pair.distance_squared.inverse_sqrt_or_zero();
            let Interaction { energy, slope } = within();
            Interaction::new(
                energy + tilt.mul_add(pair.distance_squared * inverse, offset),
                tilt.mul_add(inverse, slope),
            )
        }
        _ => Interaction::new(T::ZERO, T::ZERO),
    }
}

#[inline(always)]
pub(super) fn jump<T: Real>(end: Option<End<T>>, pair: Pair<T>) -> T {
    match end {
        Some([cutoff_squared, _, _, jump]) if pair.distance_squared < cutoff_squared => jump,
        _ => T::ZERO,
    }
}

/// The fast case: the atoms are all alike and free to move, forces are not shifted, and a step is
/// long beside the rounding of a position. Nothing is looked up.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Pure<P> {
    pub mass: f64,
    pub potential: P,
}

impl<P: Potential> Species for Pure<P> {
    type Real = P::Real;
    type Own = ();
    type Other = ();
    type Residual = ();

    #[inline(always)]
    fn inertia(&self, (): &()) -> Inertia<P::Real> {
        Inertia {
            mass: Real::from_f64(self.mass),
            mobility: [Real::ONE; 3],
        }
    }

    #[inline(always)]
    fn between(&self, (): &(), (): &(), pair: Pair<P::Real>) -> Interaction<P::Real> {
        { self.potential }.at(pair)
    }
}

/// Atoms of any types, each pair of types with its own potential, cutoff and shift.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Mixed<P> {
    types: u32,
    potential: PhantomData<P>,
}

impl<P> Mixed<P> {
    pub fn new(types: u32) -> Self {
        let potential = PhantomData;
        Self { types, potential }
    }
}

impl<P: Potential> Species for Mixed<P> {
    type Real = P::Real;
    /// The type, the inertia by type, and by pair of types the potential and its end.
    type Own = (
        Read<u32>,
        Table<Inertia<P::Real>>,
        Table<P>,
        Table<End<P::Real>>,
    );
    type Other = Read<u32>;
    type Residual = Update<[P::Real; 3]>;

    #[inline(always)]
    fn inertia(&self, (kind, inertias, ..): &Self::Own) -> Inertia<P::Real> {
        Inertia::of(inertias, **kind)
    }

    #[inline(always)]
    fn between(
        &self,
        (kind, _, potentials, ends): &Self::Own,
        other: &Read<u32>,
        pair: Pair<P::Real>,
    ) -> Interaction<P::Real> {
        let index = (**kind * self.types + **other) as usize;
        let potential = potentials.get(index).unwrap_or(P::zeroed());
        truncated(
            ends.get(index),
            pair,
            #[inline(always)]
            || potential.at(pair),
        )
    }

    #[inline(always)]
    fn jump(
        &self,
        (kind, .., ends): &Self::Own,
        other: &Read<u32>,
        pair: Pair<P::Real>,
    ) -> P::Real {
        jump(ends.get((**kind * self.types + **other) as usize), pair)
    }
}
