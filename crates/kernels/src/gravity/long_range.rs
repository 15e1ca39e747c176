//! The mesh's part of TreePM: from the modes of the density to those of the field.

use crate::arch::kernel::arguments;
use crate::mesh::contrast::Totals;
use crate::primitives::waves::Modes;
use crate::{ForEach, Ptr, Real};

/// The `component` that stands for the potential. 0, 1 and 2 are those of the acceleration.
pub const POTENTIAL: u64 = 3;

arguments! {
    /// Computes the modes of one component of the field in a cube.
    pub struct FieldModes<T: Real> {
        /// Those of the density contrast.
        pub density: Ptr<[T; 2]>,
        pub field: Ptr<[T; 2]>,
        pub layout: Modes,
        pub component: u64,
        /// The Green's function, for each squared length of a vector of wave numbers.
        pub green: Ptr<T>,
        /// For each wave number's size, what corrects for deposit and gather along one axis.
        pub gains: Ptr<T>,
        /// The factor of all modes when Σ|m| is 1.
        pub unit: f64,
        /// The potential's mean when Σm is 1.
        pub mean: f64,
        pub totals: Ptr<Totals>,
    }
}

impl<T: Real> ForEach for FieldModes<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.field.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let [x, y, z] = self.layout.wave_numbers(index);
        // SAFETY: this call alone writes this mode, and all else is only read.
        unsafe {
            let totals = self.totals.read(0);
            let gain = |number: i32| self.gains.dense().read(number.unsigned_abs() as usize);
            let green = self.green.dense().read((x * x + y * y + z * z) as usize);
            let factor = green * gain(x) * gain(y) * gain(z);
            let scaled =
                |part: T| T::from_f64((part * factor).to_f64() * (self.unit * totals.magnitudes));
            let [real, imaginary] = self.density.dense().read(index);
            let number = match self.component {
                0 => x,
                1 => y,
                _ => z,
            };
            // The wave at the Nyquist frequency has no slope on the nodes.
            let is_nyquist = 2 * u64::from(number.unsigned_abs()) == self.layout.nodes[0];
            let slope = T::from_f64(if is_nyquist { 0.0 } else { number.into() });
            let mode = match (self.component, x | y | z) {
                (POTENTIAL, 0) => [T::from_f64(self.mean * totals.weights), T::ZERO],
                (POTENTIAL, _) => [scaled(real), scaled(imaginary)],
                // a = −ik φ
                _ => [scaled(slope * imaginary), scaled(-slope * real)],
            };
            self.field.dense().write(index, mode);
        }
    }
}
