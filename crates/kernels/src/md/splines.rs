//! Tabulated pair potentials, and the embedded-atom method.
//!
//! An embedded atom has the energy F(ρ), where the *density* ρ is a sum over its neighbors. So
//! [`Embed`] first finds each atom's F′, and a pair's force then has a term for each end's.

use bytemuck::{Pod, Zeroable};

use super::species::{End, jump, truncated};
use super::{Inertia, Interaction, Species, Typed};
use crate::Real;
use crate::arch::kernel::reals;
use crate::particles::loops::{Pair, PairKernel, Read, Table, Update, Write};

reals! {
    /// One interval of a spline, in powers of the fraction of it, from the zeroth.
    #[repr(align(16))]
    pub struct Cubic<T> {
        pub coefficients: [T; 4],
    }
}

/// The equal intervals of splines that follow one another in a table.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Intervals<T> {
    pub start: T,
    pub inverse_width: T,
    pub count: u64,
}

impl<T: Real> Intervals<T> {
    /// The value and the slope of a spline at `x`. Beyond its ends it goes on in a straight line.
    #[inline(always)]
    fn evaluate(self, table: &Table<Cubic<T>>, spline: u32, x: T) -> (T, T) {
        let Self {
            start,
            inverse_width,
            count,
        } = self;
        let (place, count) = ((x - start) * inverse_width, count as u32);
        let interval = (place.to_f64() as f32 as u32).min(count - 1);
        let cubic = table.clamped(spline * count + interval);
        let [a, b, c, d] = cubic.coefficients;
        let past = place - T::from_f64((interval as f32).into());
        let t = past.max(T::ZERO).min(T::ONE);
        let highest = d.mul_add(t, c);
        let higher = highest.mul_add(t, b);
        let slope = d.mul_add(t, highest).mul_add(t, higher);
        (
            slope.mul_add(past - t, higher.mul_add(t, a)),
            slope * inverse_width,
        )
    }
}

/// For the types a and b, spline a × `types` + b is r U(r). If atoms are embedded, that many further
/// on is the density that an atom of b gives at one of a.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Splines<T> {
    pub intervals: Intervals<T>,
    pub types: u32,
    pub are_embedded: u32,
}

impl<T: Real> Splines<T> {
    #[inline(always)]
    fn density(&self, table: &Table<Cubic<T>>, at: u32, from: u32, distance: T) -> (T, T) {
        let spline = (self.types + at) * self.types + from;
        { self.intervals }.evaluate(table, spline, distance)
    }
}

impl<T: Real> Species for Splines<T> {
    type Real = T;
    /// F′ with the type, F, the inertia by type, the splines, and the ends by pair of types.
    type Own = (
        Read<Typed<T>>,
        Read<T>,
        Table<Inertia<T>>,
        Table<Cubic<T>>,
        Table<End<T>>,
    );
    type Other = Read<Typed<T>>;
    type Residual = Update<[T; 3]>;

    #[inline(always)]
    fn inertia(&self, (atom, _, inertias, ..): &Self::Own) -> Inertia<T> {
        Inertia::of(inertias, atom.kind())
    }

    #[inline(always)]
    fn between(
        &self,
        (atom, _, _, table, ends): &Self::Own,
        other: &Self::Other,
        pair: Pair<T>,
    ) -> Interaction<T> {
        let (a, b, inverse) = (
            atom.kind(),
            other.kind(),
            pair.distance_squared.inverse_sqrt_or_zero(),
        );
        let (index, distance) = (a * self.types + b, pair.distance_squared * inverse);
        let (product, slope) = { self.intervals }.evaluate(table, index, distance);
        let energy = product * inverse;
        let slope = (slope - energy) * inverse;
        if self.are_embedded == 0 {
            return truncated(ends.get(index as usize), pair, || {
                Interaction::new(energy, slope * inverse)
            });
        }
        // The search alone applies the cutoff, which is the same for all types.
        let (_, here) = self.density(table, a, b, distance);
        let there = if a == b {
            here
        } else {
            self.density(table, b, a, distance).1
        };
        Interaction::new(
            energy,
            atom.value.mul_add(here, other.value.mul_add(there, slope)) * inverse,
        )
    }

    #[inline(always)]
    fn jump(&self, (atom, .., ends): &Self::Own, other: &Self::Other, pair: Pair<T>) -> T {
        jump(
            ends.get((atom.kind() * self.types + other.kind()) as usize),
            pair,
        )
    }

    #[inline(always)]
    fn own_energy(&self, (_, energy, ..): &Self::Own) -> T {
        **energy
    }
}

/// Sums each atom's density, and stores F′ and F.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub struct Embed<T> {
    pub splines: Splines<T>,
    /// Those of F, which has a spline for each type.
    pub densities: Intervals<T>,
}

impl<T: Real> PairKernel for Embed<T> {
    type Real = T;
    /// F′ with the type, F, the splines over distance, and those of F.
    type Own = (Update<Typed<T>>, Write<T>, Table<Cubic<T>>, Table<Cubic<T>>);
    type Other = Read<u32>;
    type Sum = T;

    #[inline(always)]
    fn pair(&self, (atom, _, table, _): &Self::Own, other: &Read<u32>, pair: Pair<T>) -> T {
        { self.splines }
            .density(table, atom.kind(), **other, pair.distance())
            .0
    }

    #[inline(always)]
    fn finish(&self, (atom, energy, _, table): &mut Self::Own, density: T) {
        let (value, slope) = { self.densities }.evaluate(table, atom.kind(), density);
        atom.value = slope;
        energy.set(value);
    }
}
