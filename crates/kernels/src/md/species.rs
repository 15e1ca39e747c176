//! Where a loop finds an atom's mass and a pair's potential.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Interaction, Potential};
use crate::arch::real::add_compensated;
use crate::particles::loops::{Access, Pair, Read, ReadOnly, Table, Update};
use crate::{Number, Real};

pub trait Species: Pod + Send + Sync {
    type Real: Real;
    type Own: Access;
    type Other: ReadOnly;
    /// What rounding has left out of the position, if that is kept.
    type Residual: Access;

    fn mass(&self, own: &Self::Own) -> Self::Real;

    /// 1 along each axis that the atom may move along, and 0 where it is frozen.
    fn mobility(&self, own: &Self::Own) -> [Self::Real; 3];

    /// Adds `velocity * time` to the position.
    fn drift(
        position: &mut [Self::Real; 3],
        residual: &mut Self::Residual,
        velocity: [Self::Real; 3],
        time: Self::Real,
    );

    fn between(
        &self,
        own: &Self::Own,
        other: &Self::Other,
        pair: Pair<Self::Real>,
    ) -> Interaction<Self::Real>;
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
    fn mass(&self, (): &()) -> P::Real {
        Real::from_f64(self.mass)
    }

    #[inline(always)]
    fn mobility(&self, (): &()) -> [P::Real; 3] {
        [Real::ONE; 3]
    }

    #[inline(always)]
    fn drift(position: &mut [P::Real; 3], (): &mut (), velocity: [P::Real; 3], time: P::Real) {
        for axis in 0..3 {
            position[axis] = velocity[axis].mul_add(time, position[axis]);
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

impl<P: Potential> Mixed<P> {
    /// The energy at the cutoff, if this pair is within it: what the pair's energy will jump by
    /// when it leaves.
    #[inline(always)]
    pub(super) fn jump(
        &self,
        own: &<Self as Species>::Own,
        other: &Read<u32>,
        pair: Pair<P::Real>,
    ) -> P::Real {
        match own.3.get((*own.0 * self.types + **other) as usize) {
            Some([cutoff_squared, _, _, jump]) if pair.distance_squared < cutoff_squared => jump,
            _ => Real::ZERO,
        }
    }
}

impl<P: Potential> Species for Mixed<P> {
    type Real = P::Real;
    /// The type, and by type the mass followed by the mobility. Then, by pair of types, the potential and its end: the
    /// cutoff squared, a and b of the a + b r that is added to U, and U at the cutoff after that.
    type Own = (
        Read<u32>,
        Table<[P::Real; 4]>,
        Table<P>,
        Table<[P::Real; 4]>,
    );
    type Other = Read<u32>;
    type Residual = Update<[P::Real; 3]>;

    #[inline(always)]
    fn mass(&self, (kind, masses, ..): &Self::Own) -> P::Real {
        masses.get(**kind as usize).map_or(Real::ZERO, |row| row[0])
    }

    #[inline(always)]
    fn mobility(&self, (kind, masses, ..): &Self::Own) -> [P::Real; 3] {
        let [_, x, y, z] = masses.get(**kind as usize).unwrap_or([Real::ZERO; 4]);
        [x, y, z]
    }

    #[inline(always)]
    fn drift(
        position: &mut [P::Real; 3],
        residual: &mut Self::Residual,
        velocity: [P::Real; 3],
        time: P::Real,
    ) {
        for axis in 0..3 {
            add_compensated(
                &mut position[axis],
                &mut residual[axis],
                velocity[axis],
                time,
            );
        }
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
            (Some(potential), Some([cutoff_squared, offset, tilt, _]))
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
