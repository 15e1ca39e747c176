//! A lattice of particles, displaced by Lagrangian perturbation theory of second order.
//!
//! With ∇²φ = δ, the *source* of the second order is ½(δ² − Σ φᵢⱼ²). A displacement is −∇∇⁻² of a sum of
//! δ and that source. [`PerturbationModes`] computes the modes of each of these fields, and
//! [`AddSquares`] and [`Displace`] take them up after their transforms.

use crate::arch::kernel::arguments;
use crate::md::gaussian_noise;
use crate::primitives::waves::Modes;
use crate::{ForEach, Ptr, Real};

/// In place of an axis, for no derivative.
pub const NO_AXIS: u64 = 3;

arguments! {
    /// The modes of `first` × δ + `second` × the source, or of derivatives of its potential.
    pub struct PerturbationModes<T: Real> {
        pub modes: Ptr<[T; 2]>,
        pub layout: Modes,
        /// The rms of a mode of δ, for each squared length of a vector of wave numbers.
        pub amplitudes: Ptr<T>,
        pub seed: u64,
        /// 1 if each mode has just that amplitude, and only its phase is random.
        pub is_fixed: u64,
        pub first: f64,
        /// Empty while it is being computed.
        pub source: Ptr<[T; 2]>,
        pub second: f64,
        /// Two axes give φᵢⱼ, and one the displacement along it, in units of the box over 2π.
        pub axes: [u64; 2],
    }
}

impl<T: Real> PerturbationModes<T> {
    /// White noise that depends on the seed and the wave numbers alone, and so not on the mesh.
    #[inline(always)]
    fn noise(&self, [x, y, z]: [i32; 3]) -> [f64; 2] {
        // A real field's mode at −k is the conjugate of that at k.
        let sign = if z > 0 || y > 0 || (y == 0 && x > 0) {
            1
        } else {
            -1
        };
        let bits = |number: i32| u64::from((sign * number) as u16);
        let [real, imaginary, _] =
            gaussian_noise(self.seed, bits(x) << 32 | bits(y) << 16 | bits(z), 0);
        let (real, imaginary) = (f64::from(real), f64::from(imaginary) * f64::from(sign));
        let square = if self.is_fixed == 1 {
            real * real + imaginary * imaginary
        } else {
            2.0
        };
        match square > 0.0 {
            true => [real / Real::sqrt(square), imaginary / Real::sqrt(square)],
            false => [1.0, 0.0],
        }
    }
}

impl<T: Real> ForEach for PerturbationModes<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.modes.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let [x, y, z] = self.layout.wave_numbers(index);
        let (square, largest) = (x * x + y * y + z * z, x.abs().max(y.abs()).max(z));
        let along = |axis: u64| {
            f64::from(if axis == 0 {
                x
            } else if axis == 1 {
                y
            } else {
                z
            })
        };
        // SAFETY: this call alone writes this mode, and all else is only read.
        unsafe {
            // A wave at the Nyquist frequency has no phase, and is left out.
            if square == 0 || 2 * largest as u64 == self.layout.nodes[0] {
                return self.modes.write(index, [T::ZERO; 2]);
            }
            let amplitude = self.first * self.amplitudes.read(square as usize).to_f64();
            let source = if self.source.is_empty() {
                [T::ZERO; 2]
            } else {
                self.source.read(index)
            };
            let noise = self.noise([x, y, z]);
            let part = |at: usize| amplitude * noise[at] + self.second * source[at].to_f64();
            let (slope, [real, imaginary]) =
                (along(self.axes[0]) / f64::from(square), [part(0), part(1)]);
            let [real, imaginary] = match self.axes {
                [NO_AXIS, _] => [real, imaginary],
                [_, NO_AXIS] => [-slope * imaginary, slope * real],
                [_, other] => [
                    slope * along(other) * real,
                    slope * along(other) * imaginary,
                ],
            };
            self.modes
                .write(index, [T::from_f64(real), T::from_f64(imaginary)]);
        }
    }
}

arguments! {
    /// Adds `weight` times the square of each value to its sum.
    pub struct AddSquares<T: Real> {
        pub values: Ptr<T>,
        pub weight: f64,
        pub sums: Ptr<T>,
    }
}

impl<T: Real> ForEach for AddSquares<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.values.len()
    }

    #[inline(always)]
    unsafe fn element(&self, node: usize) {
        // SAFETY: this call alone touches this node.
        unsafe {
            let value = self.values.read(node);
            self.sums.write(
                node,
                (T::from_f64(self.weight) * value).mul_add(value, self.sums.read(node)),
            );
        }
    }
}

arguments! {
    /// Stores one coordinate of each particle: that of its node plus its displacement, within the box.
    pub struct Displace<T: Real> {
        pub displacements: Ptr<T>,
        pub coordinates: Ptr<T>,
        pub nodes: u64,
        /// The first particle's index in the whole lattice.
        pub first: u64,
        /// The elements from one node to the next along this axis.
        pub stride: u64,
        pub side: f64,
    }
}

impl<T: Real> ForEach for Displace<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.coordinates.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let node = (self.first + index as u64) / self.stride.max(1) % self.nodes.max(1);
        // SAFETY: this call alone touches this particle.
        unsafe {
            let x = node as f64 * self.side / self.nodes as f64
                + self.displacements.read(index).to_f64();
            let x = T::from_f64(x - self.side * Real::floor(x / self.side));
            // Rounding may have put it on the far face.
            self.coordinates
                .write(index, if x.to_f64() < self.side { x } else { T::ZERO });
        }
    }
}
