//! What a pair potential is, and the built-in ones.

use bytemuck::{Pod, Zeroable};

use crate::Real;
use crate::particles::loops::Pair;

/// An energy U(r) of two atoms. The fields are its coefficients: whole 32-bit words, at most 128
/// bytes. Cutoffs, shifts, types and tail corrections are added by the loops.
pub trait Potential: Pod + Send + Sync {
    /// The precision of the simulation.
    type Real: Real;

    /// The interaction at this distance. Mark it `#[inline(always)]`: a step then drops the work
    /// that only the energy needs.
    fn at(&self, pair: Pair<Self::Real>) -> Interaction<Self::Real>;

    /// Whether U is zero at every distance. The loops then skip the pair, so its atoms may coincide.
    fn is_zero(&self) -> bool {
        false
    }
}

/// The value of a [`Potential`] at one distance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Interaction<T> {
    /// U, of the whole pair.
    pub energy: T,
    /// (dU/dr)/r, which is negative where the atoms repel.
    pub slope: T,
}

impl<T> Interaction<T> {
    /// From U and (dU/dr)/r.
    #[inline(always)]
    pub fn new(energy: T, slope: T) -> Self {
        Self { energy, slope }
    }
}

/// U = 4ε((σ/r)¹² − (σ/r)⁶).
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct LennardJones<T>([T; 2]);

impl<T: Real> LennardJones<T> {
    /// From the depth of the well and the distance at which U is zero.
    pub fn new(epsilon: f64, sigma: f64) -> Self {
        let sixth = (sigma * sigma * sigma) * (sigma * sigma * sigma);
        // The coefficients of r⁻¹⁴ and r⁻⁸ in the slope.
        let potential =
            Self([-48.0 * epsilon * sixth * sixth, 24.0 * epsilon * sixth].map(T::from_f64));
        match potential.is_zero() && epsilon * sixth != 0.0 {
            // Too small for `T`, as in SI units. A force field then refuses it as not finite.
            true => Self([T::from_f64(f64::NAN); 2]),
            false => potential,
        }
    }

    /// With ε multiplied by `factor`.
    #[must_use]
    pub fn times(self, factor: T) -> Self {
        Self(self.0.map(|coefficient| coefficient * factor))
    }
}

impl<T: Real> LennardJones<T> {
    /// U and r dU/dr at r⁻² = `inverse`.
    #[inline(always)]
    pub(super) fn energy_and_virial(&self, inverse: T) -> [T; 2] {
        let ([repulsion, attraction], sixth) = (self.0, inverse * inverse * inverse);
        let twelfths = repulsion.mul_add(sixth, attraction + attraction) * sixth;
        [
            twelfths * T::from_f64(-1.0 / 12.0),
            repulsion.mul_add(sixth, attraction) * sixth,
        ]
    }
}

impl<T: Real> Potential for LennardJones<T> {
    type Real = T;

    #[inline(always)]
    fn at(&self, pair: Pair<T>) -> Interaction<T> {
        let inverse = pair.inverse_distance_squared();
        let [energy, virial] = self.energy_and_virial(inverse);
        Interaction::new(energy, virial * inverse)
    }

    fn is_zero(&self) -> bool {
        self.0 == [T::ZERO; 2]
    }
}

/// U = A exp(−r/ρ) − C/r⁶. It falls without bound at short range, inside its barrier.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Buckingham<T>([T; 3]);

impl<T: Real> Buckingham<T> {
    /// From A, ρ and C.
    pub fn new(a: f64, rho: f64, c: f64) -> Self {
        Self([a, -1.0 / rho, 6.0 * c].map(T::from_f64))
    }
}

impl<T: Real> Potential for Buckingham<T> {
    type Real = T;

    #[inline(always)]
    fn at(&self, pair: Pair<T>) -> Interaction<T> {
        let ([a, decay, six_c], inverse) = (self.0, pair.inverse_distance());
        let (squared, rate) = (inverse * inverse, decay * inverse);
        let repulsion = a * (rate * pair.distance_squared).exp();
        let attraction = six_c * squared * (squared * squared);
        Interaction::new(
            attraction.mul_add(T::from_f64(-1.0 / 6.0), repulsion),
            repulsion.mul_add(rate, attraction * squared),
        )
    }

    fn is_zero(&self) -> bool {
        let [a, _, six_c] = self.0;
        a == T::ZERO && six_c == T::ZERO
    }
}

/// U = D (exp(−2a(r − r₀)) − 2 exp(−a(r − r₀))).
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Morse<T>([T; 3]);

impl<T: Real> Morse<T> {
    /// From the depth D, the inverse width a, and the distance r₀ of the minimum.
    pub fn new(depth: f64, a: f64, distance: f64) -> Self {
        Self([depth, a, distance].map(T::from_f64))
    }
}

impl<T: Real> Potential for Morse<T> {
    type Real = T;

    #[inline(always)]
    fn at(&self, pair: Pair<T>) -> Interaction<T> {
        let ([depth, a, least], inverse) = (self.0, pair.distance_squared.inverse_sqrt_or_zero());
        let decay = (a * pair.distance_squared.mul_add(-inverse, least)).exp();
        let (attraction, two) = (depth * decay, T::from_f64(2.0));
        Interaction::new(
            attraction * (decay - two),
            two * a * attraction * (T::ONE - decay) * inverse,
        )
    }

    fn is_zero(&self) -> bool {
        self.0[0] == T::ZERO
    }
}
