//! The mesh's part of Ewald's sum: from the modes of the charge to the potential, and its force on the atoms.

use core::f64::consts::{PI, TAU};

use super::links::EnergyAndVirial;
use super::{Inertia, Typed};
use crate::arch::kernel::arguments;
use crate::geometry::{dot, outer, plus, scaled};
use crate::mesh::smooth::Lattice;
use crate::primitives::reduce::Reduction;
use crate::primitives::waves::Modes;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Multiplies the modes of the charge by 4π exp(−k²/4α²)/(V k²), which gives those of the potential.
    pub struct Convolve<T: Real> {
        pub lattice: Lattice,
        pub modes: Ptr<[T; 2]>,
        pub layout: Modes,
        /// Along each axis, for each wave number's size, what corrects for the shares.
        pub gains: [Ptr<T>; 3],
        pub alpha: f64,
        pub volume: f64,
    }
}

impl<T: Real> Convolve<T> {
    /// A mode's wave numbers, its wave vector and its factor.
    ///
    /// # Safety
    /// The gains are live.
    #[inline(always)]
    unsafe fn wave(&self, index: usize) -> ([i32; 3], [T; 3], T) {
        let (numbers, [a, b, c]) = (self.layout.wave_numbers(index), self.lattice.to_fractions);
        let turns = |axis: usize| TAU * f64::from(numbers[axis]);
        let [x, y, z] = plus(plus(scaled(a, turns(0)), turns(1), b), turns(2), c);
        let k = [T::from_f64(x), T::from_f64(y), T::from_f64(z)];
        // SAFETY: the caller's promise, and there is a gain up to half the nodes.
        let gain = |axis: usize| unsafe {
            self.gains[axis]
                .dense()
                .read(numbers[axis].unsigned_abs() as usize)
        };
        let (bell, inverse) = (
            (dot(k, k) * self.decay()).exp(),
            dot(k, k).inverse_sqrt_or_zero(),
        );
        let green = T::from_f64(4.0 * PI / self.volume) * bell * inverse * inverse;
        (numbers, k, green * gain(0) * gain(1) * gain(2))
    }

    /// −1/4α².
    #[inline(always)]
    fn decay(&self) -> T {
        T::from_f64(-0.25) * T::from_f64(self.alpha * self.alpha).reciprocal()
    }
}

impl<T: Real> ForEach for Convolve<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.modes.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: this call alone touches this mode.
        unsafe {
            let ((.., factor), [real, imaginary]) =
                (self.wave(index), self.modes.dense().read(index));
            self.modes
                .dense()
                .write(index, [factor * real, factor * imaginary]);
        }
    }
}

arguments! {
    /// Sums the energy and the virial over the modes of the charge.
    pub struct MeasureModes<T: Real> {
        pub waves: Convolve<T>,
        pub total: Ptr<EnergyAndVirial>,
    }
}

impl<T: Real> Reduction for MeasureModes<T> {
    type Value = EnergyAndVirial;
    const IDENTITY: EnergyAndVirial = [0.0; 7];

    #[inline(always)]
    fn count(&self) -> usize {
        self.waves.modes.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> EnergyAndVirial {
        // SAFETY: all is only read.
        let ((numbers, k, factor), [real, imaginary]) =
            unsafe { (self.waves.wave(index), self.waves.modes.dense().read(index)) };
        // Most modes also stand for their opposites.
        let halves = if numbers[2] == 0 { 0.5 } else { 1.0 };
        let energy = halves * (factor * real.mul_add(real, imaginary * imaginary)).to_f64();
        let inverse = dot(k, k).inverse_sqrt_or_zero();
        let strain = outer(
            scaled(
                k,
                T::from_f64(2.0) * (self.waves.decay() - inverse * inverse),
            ),
            k,
        );
        let mut sums = [energy; 7];
        for part in 0..6 {
            sums[1 + part] *= strain[part].to_f64() + if part < 3 { 1.0 } else { 0.0 };
        }
        sums
    }

    #[inline(always)]
    fn merge(a: EnergyAndVirial, b: EnergyAndVirial) -> EnergyAndVirial {
        plus(a, 1.0, b)
    }

    #[inline(always)]
    unsafe fn finish(&self, total: EnergyAndVirial) {
        // SAFETY: one thread gets here.
        unsafe { self.total.write(0, total) }
    }
}

arguments! {
    pub struct InPotential<T: Real> {
        pub lattice: Lattice,
        pub potential: Ptr<T>,
        pub positions: Ptr<[T; 3]>,
        pub charges: Ptr<Typed<T>>,
        /// By type.
        pub inertias: Ptr<Inertia<T>>,
        pub column: Ptr<[T; 3]>,
        pub time: f64,
    }
}

/// Adds the acceleration by the mesh's potential, times `time`, to a column.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct KickByMesh<T: Real, const ORDER: usize>(pub InPotential<T>);

// SAFETY: transparent over a Pod.
unsafe impl<T: Real, const ORDER: usize> bytemuck::Zeroable for KickByMesh<T, ORDER> {}
// SAFETY: transparent over a Pod.
unsafe impl<T: Real, const ORDER: usize> bytemuck::Pod for KickByMesh<T, ORDER> {}

impl<T: Real, const ORDER: usize> ForEach for KickByMesh<T, ORDER> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.positions.len()
    }

    #[inline(always)]
    unsafe fn element(&self, row: usize) {
        let all = &self.0;
        // SAFETY: this call alone touches its row of the column, all else is only read, and each type
        // has an inertia.
        unsafe {
            let (atom, mut value) = (all.charges.read(row), all.column.read(row));
            let gradient = all
                .lattice
                .gradient::<T, ORDER>(all.potential, all.positions.read(row));
            let inertia = all.inertias.read(atom.kind() as usize);
            inertia.kick(&mut value, gradient, -atom.value * T::from_f64(all.time));
            all.column.write(row, value);
        }
    }
}
