//! Where a loop finds an atom's mass and a pair's potential.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Interaction, Potential};
use crate::loops::{Access, Pair, Read, ReadOnly, Table};
use crate::{Number, Real};

pub trait Species: Pod + Send + Sync {
    type Real: Real;
    type Own: Access;
    type Other: ReadOnly;

    fn mass(&self, own: &Self::Own) -> Self::Real;

    fn between(
        &self,
        own: &Self::Own,
        other: &Self::Other,
        pair: Pair<Self::Real>,
    ) -> Interaction<Self::Real>;
}

/// Atoms that are all alike, with forces that are not shifted: nothing is looked up.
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

    #[inline(always)]
    fn mass(&self, (): &()) -> P::Real {
        Real::from_f64(self.mass)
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
    /// The type and the masses by type. Then, by pair of types, the potential and its end: the
    /// cutoff squared, and a and b of the a + b r that is added to U.
    type Own = (Read<u32>, Table<P::Real>, Table<P>, Table<[P::Real; 3]>);
    type Other = Read<u32>;

    #[inline(always)]
    fn mass(&self, (kind, masses, ..): &Self::Own) -> P::Real {
        masses.get(**kind as usize).unwrap_or(Real::ZERO)
    }

    #[inline(always)]
    fn between(
        &self,
        (kind, _, potentials, ends): &Self::Own,
        other: &Read<u32>,
        pair: Pair<P::Real>,
    ) -> Interaction<P::Real> {
        let index = (**kind * self.types + **other) as usize;
        match (potentials.get(index), ends.get(index)) {
            (Some(potential), Some([cutoff_squared, offset, tilt]))
                if pair.distance_squared < cutoff_squared =>
            {
                // Zero for atoms that coincide, as a soft potential lets them.
                let inverse = pair.distance_squared.inverse_sqrt_or_zero();
                let Interaction { energy, slope } = potential.at(pair);
                Interaction::new(
                    energy + tilt.mul_add(pair.distance_squared * inverse, offset),
                    tilt.mul_add(inverse, slope),
                )
            }
            _ => Interaction::new(Real::ZERO, Real::ZERO),
        }
    }
}
