//! Bonds, angles and torsions.

use super::links::{Term, central};
use super::{Interaction, LennardJones, Potential};
use crate::Real;
use crate::arch::kernel::reals;
use crate::geometry::{cross, dot, plus, scaled};
use crate::particles::loops::Link;

reals! {
    /// K(r − r₀)², or with a limit R the FENE bond −½ K R² ln(1 − r²/R²) and its repulsion.
    pub struct Spring<T> {
        pub stiffness: T,
        /// r₀, or where the repulsion ends.
        pub length: T,
        /// R², or 0.
        pub limit_squared: T,
        pub repulsion: LennardJones<T>,
        /// The depth of its well, by which it is shifted.
        pub depth: T,
    }
}

impl<T: Real> Term<2> for Spring<T> {
    type Real = T;

    #[inline(always)]
    fn at(&self, link: &Link<T, 2>) -> Option<(T, [[T; 3]; 2])> {
        let pair = link.pair(0, 1);
        let stretch = pair.distance() - self.length;
        if self.limit_squared == T::ZERO {
            let (half, inverse) = (
                self.stiffness * stretch,
                pair.distance_squared.inverse_sqrt_or_zero(),
            );
            return Some(central(
                Interaction::new(half * stretch, (half + half) * inverse),
                pair,
            ));
        }
        let slack = pair
            .distance_squared
            .mul_add(-self.limit_squared.reciprocal(), T::ONE);
        if slack <= T::ZERO {
            return None;
        }
        let mut energy = T::from_f64(-0.5) * self.stiffness * self.limit_squared * slack.ln();
        let mut slope = self.stiffness * slack.reciprocal();
        if stretch < T::ZERO {
            let repulsion = self.repulsion.at(pair);
            (energy, slope) = (
                energy + repulsion.energy + self.depth,
                slope + repulsion.slope,
            );
        }
        Some(central(Interaction::new(energy, slope), pair))
    }
}

/// The angle from 0 to π, accurate at both ends. The math library's would use a GPU's local memory.
#[inline(always)]
fn angle<T: Real>(cosine: T, sine: T) -> T {
    // The tangent of half the acute angle, and then of a quarter and an eighth.
    let mut tangent = sine * (T::ONE + cosine.abs()).reciprocal();
    for _ in 0..2 {
        tangent = tangent * (T::ONE + tangent.mul_add(tangent, T::ONE).sqrt()).reciprocal();
    }
    let mut series = T::ZERO;
    for term in (0..if size_of::<T>() == 4 { 5 } else { 11 }).rev() {
        series = series.mul_add(
            -tangent * tangent,
            T::from_f64(8.0 / f64::from(2 * term + 1)),
        );
    }
    match cosine < T::ZERO {
        true => series.mul_add(-tangent, T::from_f64(core::f64::consts::PI)),
        false => series * tangent,
    }
}

reals! {
    /// K(θ − θ₀)², for the angle at the second atom.
    pub struct Bend<T> {
        pub stiffness: T,
        pub angle: T,
    }
}

impl<T: Real> Term<3> for Bend<T> {
    type Real = T;

    #[inline(always)]
    fn at(&self, link: &Link<T, 3>) -> Option<(T, [[T; 3]; 3])> {
        let (u, v) = (link.pair(1, 0), link.pair(1, 2));
        let normal = cross(u.separation, v.separation);
        // Zero in a straight line, where no direction is better than another.
        let inverse = dot(normal, normal).inverse_sqrt_or_zero();
        let scale = u.inverse_distance() * v.inverse_distance();
        let excess = angle(
            dot(u.separation, v.separation) * scale,
            dot(normal, normal) * inverse * scale,
        ) - self.angle;
        let torque = T::from_f64(2.0) * self.stiffness * excess * inverse;
        let first = scaled(
            cross(normal, u.separation),
            torque * u.inverse_distance_squared(),
        );
        let last = scaled(
            cross(v.separation, normal),
            torque * v.inverse_distance_squared(),
        );
        let middle = plus(scaled(first, -T::ONE), -T::ONE, last);
        Some((self.stiffness * excess * excess, [first, middle, last]))
    }
}

reals! {
    /// A polynomial in cos φ, plus K(|φ| − φ₀)², for the dihedral angle φ, which is π for trans.
    pub struct Torsion<T> {
        /// From the zeroth power.
        pub polynomial: [T; 5],
        pub stiffness: T,
        pub angle: T,
    }
}

impl<T: Real> Term<4> for Torsion<T> {
    type Real = T;

    /// The gradient is that of Blondel and Karplus (1996), which has no pole in a plane.
    #[inline(always)]
    fn at(&self, link: &Link<T, 4>) -> Option<(T, [[T; 3]; 4])> {
        let (before, axis, after) = (
            link.pair(0, 1).separation,
            link.pair(1, 2),
            link.pair(2, 3).separation,
        );
        let (m, n) = (
            cross(before, axis.separation),
            cross(axis.separation, after),
        );
        let (per_m, per_n) = (
            dot(m, m).inverse_sqrt_or_zero(),
            dot(n, n).inverse_sqrt_or_zero(),
        );
        let cosine = dot(m, n) * per_m * per_n;
        let sine = axis.distance() * dot(before, n) * per_m * per_n;

        let (mut energy, mut per_cosine) = (T::ZERO, T::ZERO);
        for power in (0..5).rev() {
            per_cosine = per_cosine.mul_add(cosine, energy);
            energy = energy.mul_add(cosine, self.polynomial[power]);
        }
        let mut slope = -sine * per_cosine;
        if self.stiffness != T::ZERO {
            let excess = angle(cosine, sine.abs()) - self.angle;
            let half = self.stiffness * excess;
            energy = half.mul_add(excess, energy);
            slope = half.mul_add(T::from_f64(2.0).copysign(sine), slope);
        }

        let first = scaled(m, slope * axis.distance() * per_m * per_m);
        let last = scaled(n, -slope * axis.distance() * per_n * per_n);
        let along = |bond| dot(bond, axis.separation) * axis.inverse_distance_squared();
        let (p, q) = (along(before), along(after));
        let second = plus(scaled(first, -T::ONE - p), q, last);
        let third = plus(scaled(last, -T::ONE - q), p, first);
        Some((energy, [first, second, third, last]))
    }
}
