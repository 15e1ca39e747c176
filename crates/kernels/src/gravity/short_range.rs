//! The tree's law of gravity: Plummer's, or Gadget's spline less what a periodic mesh supplies.
//!
//! In a periodic box 1/r is *split* at a *cutoff*. The long-range part is the potential of a cloud
//! with the density (1 − x²)⁴, where x = r/cutoff. That is 1/r outside the cloud, and inside it the
//! Taylor polynomial of 1/√(r²) about the cutoff's square. The short-range part is the rest, which
//! ends at the cutoff.

use super::units::MIN_SAFE_SOFTENING_SQUARED;
use super::{Pair, Units};
use crate::arch::kernel::arguments;
use crate::{Number, Real};

/// The spline is Newtonian from this many Plummer-equivalent lengths on: its *support*.
pub const SUPPORT_PER_SOFTENING: f64 = 2.8;

/// The power of the cloud's density. It is even, which makes the short-range force's formula
/// negative beyond the cutoff.
pub const CLOUD_POWER: usize = 4;

arguments! {
    /// A periodic cube, and where the tree's part of its gravity ends. All are 0 in open space.
    pub struct Split {
        pub origin: [f64; 3],
        pub period: f64,
        pub cutoff: f64,
    }
}

/// Comparisons that scalars and the CPU's SIMD vectors share.
pub trait Select: Number {
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self;

    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        self.if_below(least, least, self)
    }
}

impl<T: Real> Select for T {
    #[inline(always)]
    fn if_below(self, limit: Self, then: Self, otherwise: Self) -> Self {
        if self < limit { then } else { otherwise }
    }

    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        self.max(least)
    }
}

/// The force between two points, in a sum's units. Without `SPLINE` it is Plummer's.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Law<N, const SPLINE: bool> {
    /// Plummer's ε², which is 0 for the spline.
    pub softening_squared: N,
    pub support: N,
    /// Infinite in open space.
    pub cutoff: N,
    /// The reciprocals, or 0 where those are infinite.
    per_support: N,
    pub per_cutoff: N,
}

// SAFETY: five numbers, with no padding.
unsafe impl<T: Real, const SPLINE: bool> bytemuck::Zeroable for Law<T, SPLINE> {}
// SAFETY: as above.
unsafe impl<T: Real, const SPLINE: bool> bytemuck::Pod for Law<T, SPLINE> {}

impl<T: Real, const SPLINE: bool> Law<T, SPLINE> {
    #[inline(always)]
    pub fn new(units: &Units, split: &Split) -> Self {
        let reciprocal = |length: f64| if length > 0.0 { 1.0 / length } else { 0.0 };
        let support = match SPLINE && units.softened() {
            true => SUPPORT_PER_SOFTENING * Real::sqrt(units.softening_squared),
            false => 0.0,
        };
        let cutoff = split.cutoff * units.length;
        Self {
            softening_squared: T::from_f64(if SPLINE { 0.0 } else { units.softening_squared }),
            support: T::from_f64(support),
            cutoff: T::from_f64(if cutoff > 0.0 { cutoff } else { f64::INFINITY }),
            per_support: T::from_f64(reciprocal(support)),
            per_cutoff: T::from_f64(reciprocal(cutoff)),
        }
    }

    /// Whether Plummer's softening alone keeps bodies at one position from giving ∞ · 0.
    #[inline(always)]
    pub fn is_softened(&self) -> bool {
        self.softening_squared >= T::from_f64(MIN_SAFE_SOFTENING_SQUARED)
    }

    /// The square of the least distance for [`distant_pair`](Self::distant_pair).
    #[inline(always)]
    pub fn least_distant_squared(&self) -> T {
        (self.support * self.support).max(T::from_f64(MIN_SAFE_SOFTENING_SQUARED))
    }

    /// What takes a body's own cloud out of the mesh's potential, for a unit of its mass.
    #[inline(always)]
    pub fn own_depth(&self) -> T {
        self.less_long_range(T::ZERO, [T::ZERO; 2], T::from_f64)[0]
    }

    #[inline(always)]
    pub fn map<N>(&self, change: impl Fn(T) -> N) -> Law<N, SPLINE> {
        Law {
            softening_squared: change(self.softening_squared),
            support: change(self.support),
            cutoff: change(self.cutoff),
            per_support: change(self.per_support),
            per_cutoff: change(self.per_cutoff),
        }
    }
}

/// In each of these, `number` makes a constant.
impl<N: Select, const SPLINE: bool> Law<N, SPLINE> {
    /// Two points at any distance. Without softening, those at one position exert nothing.
    #[inline(always)]
    pub fn pair(&self, first: [N; 3], second: [N; 3], number: impl Fn(f64) -> N + Copy) -> Pair<N> {
        let newton = Pair::new(
            first,
            second,
            self.softening_squared,
            N::inverse_sqrt_or_zero,
        );
        if !SPLINE {
            return newton;
        }
        let [x, y, z] = newton.separation;
        let r2 = z.mul_add(z, y.mul_add(y, x * x));
        let [depth, strength] = self.less_long_range(r2, self.spline(r2, &newton, number), number);
        let end = self.cutoff * self.cutoff;
        Pair {
            inverse: r2.if_below(end, depth, number(0.0)),
            inverse_cubed: r2.if_below(end, strength, number(0.0)),
            ..newton
        }
    }

    /// The spline's pair at a distance beyond the support, which is quicker than [`pair`](Self::pair).
    #[inline(always)]
    pub fn distant_pair(
        &self,
        separation: [N; 3],
        r2: N,
        number: impl Fn(f64) -> N + Copy,
    ) -> Pair<N> {
        let inverse = r2.inverse_sqrt();
        let [depth, strength] =
            self.less_long_range(r2, [inverse, inverse * inverse * inverse], number);
        Pair {
            separation,
            inverse: r2.if_below(self.cutoff * self.cutoff, depth, number(0.0)),
            inverse_cubed: strength.at_least(number(0.0)),
        }
    }

    /// What stands for 1/r and 1/r³, from Springel, Yoshida and White (2001).
    #[inline(always)]
    fn spline(&self, r2: N, newton: &Pair<N>, number: impl Fn(f64) -> N + Copy) -> [N; 2] {
        let (per_h, half, edge) = (self.per_support, number(0.5), number(-1.0 / 15.0));
        let (u, per_h3) = (r2 * newton.inverse * per_h, per_h * per_h * per_h);
        let inner = [
            per_h * polynomial(u, [-6.4, 9.6, 0.0, -16.0 / 3.0, 0.0, 2.8], number),
            per_h3 * polynomial(u, [32.0, -38.4, 0.0, 32.0 / 3.0], number),
        ];
        let outer = [
            per_h * polynomial(u, [32.0 / 15.0, -9.6, 16.0, -32.0 / 3.0, 0.0, 3.2], number),
            per_h3 * polynomial(u, [-32.0 / 3.0, 38.4, -48.0, 64.0 / 3.0], number),
        ];
        let (end, plain) = (
            self.support * self.support,
            [newton.inverse, newton.inverse_cubed],
        );
        [
            r2.if_below(
                end,
                u.if_below(half, inner[0], edge.mul_add(plain[0], outer[0])),
                plain[0],
            ),
            r2.if_below(
                end,
                u.if_below(half, inner[1], edge.mul_add(plain[1], outer[1])),
                plain[1],
            ),
        ]
    }

    /// Takes the cloud's parts from 1/r and 1/r³. That holds only within the cutoff.
    #[inline(always)]
    fn less_long_range(
        &self,
        r2: N,
        [depth, strength]: [N; 2],
        number: impl Fn(f64) -> N + Copy,
    ) -> [N; 2] {
        let (inverse, minus) = (self.per_cutoff, number(0.0) - self.per_cutoff);
        let w = r2.mul_add(minus * inverse, number(1.0));
        [
            minus.mul_add(taylor::<0, N>(w, number), depth),
            (minus * inverse * inverse).mul_add(taylor::<1, N>(w, number), strength),
        ]
    }

    /// For n up to 4, the short-range share of the n-th derivative of 1/r by r².
    #[inline(always)]
    pub fn shares(&self, r2: N, inverse: N, number: impl Fn(f64) -> N + Copy) -> [N; 5] {
        let (one, zero, x) = (number(1.0), number(0.0), r2 * inverse * self.per_cutoff);
        let (x2, first) = (x * x, zero - x);
        let (w, third) = (one - x2, first * x2);
        let (fifth, seventh) = (third * x2, third * x2 * x2);
        [
            x.if_below(one, first.mul_add(taylor::<0, N>(w, number), one), zero),
            x.if_below(one, third.mul_add(taylor::<1, N>(w, number), one), zero),
            x.if_below(one, fifth.mul_add(taylor::<2, N>(w, number), one), zero),
            x.if_below(one, seventh.mul_add(taylor::<3, N>(w, number), one), zero),
            x.if_below(
                one,
                (seventh * x2).mul_add(taylor::<4, N>(w, number), one),
                zero,
            ),
        ]
    }
}

/// From the highest coefficient down.
#[inline(always)]
fn polynomial<N: Number, const LEN: usize>(
    x: N,
    coefficients: [f64; LEN],
    number: impl Fn(f64) -> N,
) -> N {
    let mut sum = number(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, number(coefficient));
    }
    sum
}

/// The series of (1 − w) to the power −`ORDER` − ½, as far as the cloud's potential has it.
#[inline(always)]
fn taylor<const ORDER: usize, N: Number>(w: N, number: impl Fn(f64) -> N) -> N {
    let coefficients = const {
        let (mut all, mut power) = ([1.0; CLOUD_POWER + 2], 1);
        while power < all.len() {
            all[power] = all[power - 1] * ((ORDER + power) as f64 - 0.5) / power as f64;
            power += 1;
        }
        all
    };
    let degree = CLOUD_POWER + 1 - ORDER;
    let mut sum = number(coefficients[degree]);
    for power in (0..degree).rev() {
        sum = sum.mul_add(w, number(coefficients[power]));
    }
    sum
}
