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
use crate::particles::loops::{Link, Pair, Read, Table, Update};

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

/// U = product × erfc(αr)/r if it `counts`, and otherwise 0.
#[inline(always)]
fn screened<T: Real>(product: T, alpha: T, pair: Pair<T>, counts: bool) -> Interaction<T> {
    let inverse = pair.inverse_distance();
    let scaled = scaled_erfc(alpha, pair.distance_squared * inverse);
    let bell = product * (pair.distance_squared * (-alpha * alpha)).exp();
    let force = bell * scaled.mul_add(inverse, alpha * T::from_f64(FRAC_2_SQRT_PI));
    let whole = Interaction::new(bell * scaled * inverse, -force * (inverse * inverse));
    if_counts(counts, whole, Interaction::new(T::ZERO, T::ZERO))
}

/// Chooses without a branch.
#[inline(always)]
fn if_counts<T: Real>(counts: bool, yes: Interaction<T>, no: Interaction<T>) -> Interaction<T> {
    let choose = |yes: T, no: T| core::hint::select_unpredictable(counts, yes, no);
    Interaction::new(choose(yes.energy, no.energy), choose(yes.slope, no.slope))
}

#[inline(always)]
fn sum<T: Real>(a: Interaction<T>, b: Interaction<T>) -> Interaction<T> {
    Interaction::new(a.energy + b.energy, a.slope + b.slope)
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
    pub typical_force: T,
    pub types: u32,
}

impl<T: Real> Charged<T> {
    /// An atom without a charge may be where another is.
    #[inline(always)]
    fn counts(&self, product: T, pair: Pair<T>) -> bool {
        (pair.distance_squared < { self.cutoff_squared }) & (product != T::ZERO)
    }

    /// The place of a pair of types in the tables.
    #[inline(always)]
    fn place(&self, atom: &Typed<T>, other: &Typed<T>) -> u32 {
        atom.kind() * self.types + other.kind()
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
    type Residual = Update<[T; 3]>;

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
        let product = atom.value * other.value;
        let electric = screened(product, self.alpha, pair, self.counts(product, pair));
        let index = self.place(atom, other);
        let (own, offset) = (potentials.clamped(index), ends.clamped(index)[1]);
        let inverse = pair.inverse_distance();
        let Interaction { energy, slope } = own.potential.at_inverse_square(inverse * inverse);
        let near = Interaction::new(
            energy + own.tilt.mul_add(pair.distance_squared * inverse, offset),
            own.tilt.mul_add(inverse, slope),
        );
        if_counts(
            pair.distance_squared < own.cutoff_squared,
            sum(near, electric),
            electric,
        )
    }

    #[inline(always)]
    fn typical_force(&self) -> T {
        self.typical_force
    }

    #[inline(always)]
    fn jump(&self, (atom, .., ends): &Self::Own, other: &Self::Other, pair: Pair<T>) -> T {
        let (end, product) = (
            ends.get(self.place(atom, other) as usize),
            atom.value * other.value,
        );
        let counted = if self.counts(product, pair) {
            product
        } else {
            T::ZERO
        };
        counted.mul_add(self.at_cutoff, jump(end, pair))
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
        let is_within = pair.distance_squared < self.charge_cutoff_squared;
        let product = if is_within {
            self.charge_product
        } else {
            T::ZERO
        };
        let both = sum(
            truncated(
                Some(self.end),
                pair,
                #[inline(always)]
                || self.potential.at(pair),
            ),
            screened(product, self.alpha, pair, product != T::ZERO),
        );
        let inverse = pair.distance_squared.inverse_sqrt_or_zero();
        let bare = self.left_out * product * inverse;
        Some(central(
            sum(both, Interaction::new(-bare, bare * inverse * inverse)),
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
