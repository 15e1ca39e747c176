//! Subtracts the mean from a mesh and normalizes it before its Fourier transform. A large mean
//! would increase the transform's rounding errors, and large weights could overflow it.

use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Σw, Σ|w| and Σw².
    pub struct Totals {
        pub weights: f64,
        pub magnitudes: f64,
        pub squares: f64,
    }
}

impl Totals {
    #[inline(always)]
    const fn all(value: f64) -> Self {
        Self {
            weights: value,
            magnitudes: value,
            squares: value,
        }
    }
}

arguments! {
    /// Adds particles to the [`Totals`].
    pub struct SumWeights<T: Real> {
        pub weights: Ptr<T>,
        /// The number of additional particles of weight 1.
        pub unweighted: f64,
        /// Whether faults refer to the weights as masses.
        pub are_masses: u64,
        /// Whether to overwrite the totals.
        pub first: u64,
        pub totals: Ptr<Totals>,
        pub faults: Faults,
    }
}

impl<T: Real> Reduction for SumWeights<T> {
    type Value = Totals;
    const IDENTITY: Totals = Totals::all(0.0);

    #[inline(always)]
    fn count(&self) -> usize {
        self.weights.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> Totals {
        let fault = match self.are_masses {
            0 => Fault::Weight,
            _ => Fault::Mass,
        };
        // SAFETY: the weights are only read.
        unsafe {
            let weight = self.weights.read(index).to_f64();
            self.faults.require(weight.is_finite(), fault, index);
            Totals {
                weights: weight,
                magnitudes: weight.abs(),
                squares: weight * weight,
            }
        }
    }

    #[inline(always)]
    fn merge(a: Totals, b: Totals) -> Totals {
        Totals {
            weights: a.weights + b.weights,
            magnitudes: a.magnitudes + b.magnitudes,
            squares: a.squares + b.squares,
        }
    }

    #[inline(always)]
    unsafe fn finish(&self, totals: Totals) {
        let totals = Self::merge(totals, Totals::all(self.unweighted));
        // SAFETY: one thread gets here.
        unsafe {
            let before = match self.first {
                0 => self.totals.read(0),
                _ => Self::IDENTITY,
            };
            self.totals.write(0, Self::merge(before, totals));
        }
    }
}

arguments! {
    /// Subtracts the mean from each node, and divides by Σ|w| per node. With no negative weights
    /// that leaves the density contrast δ.
    pub struct Center<T: Real> {
        pub values: Ptr<T>,
        /// Those of the whole mesh.
        pub nodes: f64,
        pub totals: Ptr<Totals>,
    }
}

impl<T: Real> ForEach for Center<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    unsafe fn element(&self, node: usize) {
        // SAFETY: this call alone touches this node, and the totals are only read.
        unsafe {
            let totals = self.totals.read(0);
            let excess = self.values.read(node).to_f64() * self.nodes - totals.weights;
            // If all weights are 0, so is the excess.
            let contrast = excess / totals.magnitudes.max(f64::MIN_POSITIVE);
            self.values.write(node, T::from_f64(contrast));
        }
    }
}
