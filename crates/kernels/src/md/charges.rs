//! Coulomb's law between near atoms, *screened* by erfc(αr) where a mesh adds the rest.
//!
//! Charges here include the root of Coulomb's constant.

use core::f64::consts::FRAC_2_SQRT_PI;

use bytemuck::{Pod, Zeroable};

use super::links::{Term, central};
use super::species::{End, jump, truncated};
use super::{Inertia, Interaction, LennardJones, Potential, Species, Typed};
use crate::Real;
use crate::arch::kernel::reals;
use crate::particles::loops::{CentralKernel, Link, Pair, Read, Table, Update};

/// erfc(z) exp(z²) at z = αr, as t P(t − ¾) with t = 1/(1 + pz). The fits give erfc to 10⁻⁸ and 4·10⁻¹⁵ for all
/// z ≥ 0, with no branch and with the exponential that the force needs anyway.
#[inline(always)]
fn scaled_erfc<T: Real>(alpha: T, r: T) -> T {
    const SINGLE: [f64; 6] = [
        -0.227_537_794_945_817_5,
        0.033_400_379_636_237_43,
        0.744_696_498_501_339_1,
        1.252_478_769_372_471,
        1.129_764_824_014_816_6,
        0.627_734_721_059_540_9,
    ];
    const DOUBLE: [f64; 13] = [
        -0.041_435_345_308_855_176,
        0.078_705_546_562_559_9,
        0.085_216_034_043_696_71,
        -0.158_505_888_372_019_4,
        -0.367_175_721_615_240_04,
        0.038_612_943_106_272_724,
        1.239_408_679_441_226,
        2.651_418_683_992_744_7,
        3.414_944_213_857_023,
        3.161_551_281_948_873_4,
        2.222_377_595_606_596_8,
        1.202_851_848_152_925,
        0.494_761_460_550_691_9,
    ];
    let (p, coefficients): (_, &[f64]) = if size_of::<T>() == 4 {
        (0.39, &SINGLE)
    } else {
        (0.27, &DOUBLE)
    };
    let t = r.mul_add(alpha * T::from_f64(p), T::ONE).reciprocal();
    let mut sum = T::from_f64(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(t - T::from_f64(0.75), T::from_f64(coefficient));
    }
    t * sum
}

/// A pair's r², r and 1/r. All are finite, as an atom without a charge may be where another is.
#[inline(always)]
fn distances<T: Real>(pair: Pair<T>) -> [T; 3] {
    let least = if size_of::<T>() == 4 { 1e-37 } else { 1e-307 };
    let squared = pair.distance_squared.max(T::from_f64(least));
    let inverse = squared.inverse_sqrt();
    [squared, squared * inverse, inverse]
}

/// Adds U = product × erfc(αr)/r and its r dU/dr to those of the `rest`.
#[inline(always)]
fn plus_screened<T: Real>(
    rest: [T; 2],
    product: T,
    alpha: T,
    [squared, r, inverse]: [T; 3],
) -> [T; 2] {
    let (scaled, bell) = (
        scaled_erfc(alpha, r),
        product * (squared * (-alpha * alpha)).exp(),
    );
    let force = scaled.mul_add(inverse, alpha * T::from_f64(FRAC_2_SQRT_PI));
    [
        bell.mul_add(scaled * inverse, rest[0]),
        bell.mul_add(-force, rest[1]),
    ]
}

/// Chooses without a branch.
#[inline(always)]
fn or_zero<T: Real>(counts: bool, value: T) -> T {
    core::hint::select_unpredictable(counts, value, T::ZERO)
}

reals! {
    /// What a force needs of a Lennard-Jones potential and its `End`, for one load.
    #[repr(align(16))]
    pub struct Truncated<T> {
        pub potential: LennardJones<T>,
        pub cutoff_squared: T,
        pub tilt: T,
    }
}

/// Lennard-Jones and Coulomb's law in one loop.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Charged<T> {
    pub alpha: T,
    pub cutoff_squared: T,
    /// The energy of two unit charges at the cutoff.
    pub at_cutoff: T,
    /// The side of the tables by pair of types.
    pub types: u32,
}

impl<T: Real> Charged<T> {
    /// The product of two charges within the cutoff, or 0.
    #[inline(always)]
    fn product(&self, atom: &Typed<T>, other: &Typed<T>, pair: Pair<T>) -> T {
        or_zero(
            pair.distance_squared < { self.cutoff_squared },
            atom.value * other.value,
        )
    }

    /// A pair's entry in a table by pair of types.
    #[inline(always)]
    fn entry<V: Pod>(&self, table: &Table<V>, atom: &Typed<T>, other: &Typed<T>) -> V {
        table.in_square(self.types, atom.kind(), other.kind())
    }
}

impl<T: Real> Species for Charged<T> {
    type Real = T;
    /// The charge with the type, the inertia by type, and by pair of types the potential and its end.
    type Own = (
        Read<Typed<T>>,
        Table<Inertia<T>>,
        Table<Truncated<T>>,
        Table<End<T>>,
    );
    type Other = Read<Typed<T>>;
    type Residual = ();

    #[inline(always)]
    fn inertia(&self, (atom, inertias, ..): &Self::Own) -> Inertia<T> {
        Inertia::of(inertias, atom.kind())
    }

    #[inline(always)]
    fn between(
        &self,
        (atom, _, potentials, ends): &Self::Own,
        other: &Self::Other,
        pair: Pair<T>,
    ) -> Interaction<T> {
        let distances @ [squared, r, inverse] = distances(pair);
        let (own, [_, offset, ..]) = (
            self.entry(potentials, atom, other),
            self.entry(ends, atom, other),
        );
        let [energy, virial] = own.potential.energy_and_virial(inverse * inverse);
        let is_near = squared < own.cutoff_squared;
        let near = [
            or_zero(is_near, energy + own.tilt.mul_add(r, offset)),
            or_zero(is_near, own.tilt.mul_add(r, virial)),
        ];
        let [energy, virial] =
            plus_screened(near, self.product(atom, other, pair), self.alpha, distances);
        Interaction::new(energy, virial * (inverse * inverse))
    }

    #[inline(always)]
    fn jump(&self, (atom, .., ends): &Self::Own, other: &Self::Other, pair: Pair<T>) -> T {
        let end = self.entry(ends, atom, other);
        self.product(atom, other, pair)
            .mul_add(self.at_cutoff, jump(Some(end), pair))
    }
}

/// Adds the acceleration by near atoms, times `time`, to a column. It does not move the atoms, so a mesh can
/// read their positions meanwhile.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct KickByCharges<T> {
    pub time: T,
    pub typical_force: T,
    /// Last, as an `f64` after it would be unaligned and go through local memory.
    pub species: Charged<T>,
}

impl<T: Real> CentralKernel for KickByCharges<T> {
    type Real = T;
    type Own = (Update<[T; 3]>, <Charged<T> as Species>::Own);
    type Other = Read<Typed<T>>;
    const ENDS_WITHIN_CUTOFF: bool = true;

    #[inline(always)]
    fn slope(&self, (_, own): &Self::Own, other: &Self::Other, pair: Pair<T>) -> T {
        { self.species }.between(own, other, pair).slope
    }

    #[inline(always)]
    fn typical_force(&self) -> T {
        self.typical_force
    }

    #[inline(always)]
    fn finish(&self, (column, own): &mut Self::Own, force: [T; 3]) {
        { self.species }.inertia(own).kick(column, force, self.time);
    }
}

reals! {
    /// Two atoms that are a few bonds apart, and so are kept out of the pair loop. It has the share
    /// of their interaction that counts, less what the mesh adds for them.
    pub struct SpecialPair<T> {
        pub potential: LennardJones<T>,
        pub end: End<T>,
        pub charge_product: T,
        pub alpha: T,
        /// The share of Coulomb's law that does not count.
        pub left_out: T,
        /// Infinite with a mesh.
        pub charge_cutoff_squared: T,
    }
}

impl<T: Real> Term<2> for SpecialPair<T> {
    type Real = T;

    #[inline(always)]
    fn at(&self, link: &Link<T, 2>) -> Option<(T, [[T; 3]; 2])> {
        let pair = link.pair(0, 1);
        let product = or_zero(
            pair.distance_squared < self.charge_cutoff_squared,
            self.charge_product,
        );
        let near = truncated(
            Some(self.end),
            pair,
            #[inline(always)]
            || self.potential.at(pair),
        );
        let inverse = or_zero(product != T::ZERO, pair.inverse_distance());
        let distances = [
            pair.distance_squared,
            pair.distance_squared * inverse,
            inverse,
        ];
        let bare = self.left_out * product * inverse;
        let [energy, virial] =
            plus_screened([near.energy - bare, bare], product, self.alpha, distances);
        Some(central(
            Interaction::new(energy, virial.mul_add(inverse * inverse, near.slope)),
            pair,
        ))
    }
}

#[test]
fn the_fits_are_the_error_function() {
    for z in (0..1000).map(|step| f64::from(step) / 100.0) {
        let (exact, bell) = (libm::erfc(z), (-z * z).exp());
        assert!((scaled_erfc(1.0, z) * bell - exact).abs() < 1e-14, "{z}");
        assert!(
            (f64::from(scaled_erfc(1.0, z as f32)) * bell - exact).abs() < 4e-7,
            "{z}"
        );
    }
}
