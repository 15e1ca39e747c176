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

/// erfc(z) exp(z²), as t P(t − ¾) with t = 1/(1 + pz). The fits give erfc to 10⁻⁸ and 4·10⁻¹⁵ for all
/// z ≥ 0, with no branch and with the exponential that the force needs anyway.
#[inline(always)]
fn scaled_erfc<T: Real>(z: T) -> T {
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
    let t = z.mul_add(T::from_f64(p), T::ONE).reciprocal();
    let mut sum = T::from_f64(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(t - T::from_f64(0.75), T::from_f64(coefficient));
    }
    t * sum
}

/// U = product × (erfc(αr) − left out)/r.
#[inline(always)]
fn screened<T: Real>(product: T, alpha: T, left_out: T, pair: Pair<T>) -> Interaction<T> {
    // An atom without a charge may be where another is.
    if product == T::ZERO {
        return Interaction::new(T::ZERO, T::ZERO);
    }
    let inverse = pair.inverse_distance();
    let z = alpha * pair.distance_squared * inverse;
    let bell = (-z * z).exp();
    let energy = product * inverse * scaled_erfc(z).mul_add(bell, -left_out);
    let force = (product * alpha * T::from_f64(FRAC_2_SQRT_PI)).mul_add(bell, energy);
    Interaction::new(energy, -force * inverse * inverse)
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
    pub types: u32,
}

impl<T: Real> Charged<T> {
    /// Of the two charges, or 0 beyond the cutoff.
    #[inline(always)]
    fn product(&self, atom: &Typed<T>, other: &Typed<T>, pair: Pair<T>) -> T {
        match pair.distance_squared < { self.cutoff_squared } {
            true => atom.value * other.value,
            false => T::ZERO,
        }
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
        let index = atom.kind() * self.types + other.kind();
        let own = potentials.clamped(index);
        let offset = ends.clamped(index)[1];
        let end = Some([own.cutoff_squared, offset, own.tilt, T::ZERO]);
        sum(
            truncated(
                end,
                pair,
                #[inline(always)]
                || own.potential.at(pair),
            ),
            screened(self.product(atom, other, pair), self.alpha, T::ZERO, pair),
        )
    }

    #[inline(always)]
    fn jump(&self, (atom, .., ends): &Self::Own, other: &Self::Other, pair: Pair<T>) -> T {
        let end = ends.get((atom.kind() * self.types + other.kind()) as usize);
        self.product(atom, other, pair)
            .mul_add(self.at_cutoff, jump(end, pair))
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
            screened(product, self.alpha, self.left_out, pair),
        );
        Some(central(both, pair))
    }
}

#[test]
fn the_fits_are_the_error_function() {
    for z in (0..1000).map(|step| f64::from(step) / 100.0) {
        let (exact, bell) = (libm::erfc(z), (-z * z).exp());
        assert!((scaled_erfc(z) * bell - exact).abs() < 1e-14, "{z}");
        assert!(
            (f64::from(scaled_erfc(z as f32)) * bell - exact).abs() < 4e-7,
            "{z}"
        );
    }
}
