//! The shift to redshift space, and the sums over shells of modes that make a power spectrum.
//!
//! Each thread walks along the arc in which one shell meets one plane of the mesh. Neighbors in a
//! warp have neighboring shells, and so read neighboring modes. No sum needs an atomic, and each
//! has the same order on every run.

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::arch::thread;
use crate::{ForEach, Kernel, Number, Ptr, Real};

arguments! {
    /// Moves each particle along `axis` by `factor` times its velocity.
    pub struct Shift<T: Real> {
        pub positions: Ptr<[T; 3]>,
        pub velocities: Ptr<[T; 3]>,
        pub axis: u64,
        pub factor: f64,
        pub side: f64,
        pub inverse_side: f64,
        pub shifted: Ptr<[T; 3]>,
        pub faults: Faults,
    }
}

impl<T: Real> ForEach for Shift<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.shifted.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the arrays have one length, and this call alone writes this particle.
        unsafe {
            let (position, velocity) = (self.positions.read(index), self.velocities.read(index));
            (self.faults).require(all_finite(position), Fault::Position, index);
            (self.faults).require(all_finite(velocity), Fault::Velocity, index);
            let shifted = core::array::from_fn(|axis| {
                if axis as u64 != self.axis {
                    return position[axis];
                }
                let moved = position[axis].to_f64() + self.factor * velocity[axis].to_f64();
                // Wrapping to the image nearest 0 minimizes the error of converting to `f32`: 2⁻²⁵
                // of the side at most.
                let images = Real::floor(moved * self.inverse_side + 0.5);
                T::from_f64(moved - images * self.side)
            });
            self.shifted.write(index, shifted);
        }
    }
}

arguments! {
    /// The factors for one wave number n, from 0 to N/2, along any axis.
    pub struct Wave {
        /// The phase exp(−iπn/N), which undoes the offset of the interlaced mesh.
        pub phase: [f64; 2],
        /// The inverse square of the window function.
        pub gain: f64,
        /// The number of distinct modes among n and −n: 1 at 0 and at the Nyquist frequency,
        /// otherwise 2.
        pub modes: f64,
    }
}

arguments! {
    /// Sums over modes of one shell.
    pub struct Sums {
        pub modes: f64,
        /// Of |k|/k_f.
        pub radii: f64,
        /// Of the power times 1, μ² and μ⁴.
        pub moments: [f64; 3],
    }
}

impl Sums {
    const ZERO: Self = Self {
        modes: 0.0,
        radii: 0.0,
        moments: [0.0; 3],
    };

    #[inline(always)]
    fn add(&mut self, other: Self) {
        self.modes += other.modes;
        self.radii += other.radii;
        self.moments = core::array::from_fn(|order| self.moments[order] + other.moments[order]);
    }
}

/// The number of threads per arc. They take its values of y round-robin.
pub const ROWS_PER_PLANE: usize = 4;

arguments! {
    /// The modes of a cubic mesh, and room for their sums.
    pub struct Shells<T: Real> {
        /// For each set, the plain mesh and the interlaced one, as `[x][y][z ≤ N/2]`.
        pub modes: [[Ptr<[T; 2]>; 2]; 2],
        pub nodes: u64,
        /// This rank's rows along y. The modes have no others.
        pub first_row: u64,
        pub rows: u64,
        pub waves: Ptr<Wave>,
        /// 1 for the axis that μ is measured from, and 0 for the others.
        pub line_of_sight: [f64; 3],
        /// Rows of N/2 shells, [`ROWS_PER_PLANE`] for each |x| from 0 to N/2.
        pub sums: Ptr<Sums>,
    }
}

impl<T: Real> Shells<T> {
    /// Where a row of the whole mesh is among this rank's.
    #[inline(always)]
    fn row(&self, y: usize) -> Option<usize> {
        Some(y.wrapping_sub(self.first_row as usize)).filter(|&row| row < self.rows as usize)
    }
}

arguments! {
    /// Fills the rows of sums.
    pub struct Arcs<T: Real, const INTERLACED: bool, const CROSS: bool> {
        pub shells: Shells<T>,
    }
}

#[inline(always)]
fn product([a, b]: [f64; 2], [c, d]: [f64; 2]) -> [f64; 2] {
    [a * c - b * d, a * d + b * c]
}

#[inline(always)]
fn conjugate([a, b]: [f64; 2]) -> [f64; 2] {
    [a, -b]
}

impl<T: Real, const INTERLACED: bool, const CROSS: bool> Arcs<T, INTERLACED, CROSS> {
    /// Turns the sum over four mirror images into a mean. Interlacing adds a factor of (1/2)².
    const MEAN: f64 = if INTERLACED { 1.0 / 16.0 } else { 1.0 / 4.0 };

    /// One mode of one set, summed over its meshes.
    ///
    /// # Safety
    /// The meshes are live, and have this index.
    #[inline(always)]
    unsafe fn mode([plain, other]: [Ptr<[T; 2]>; 2], index: usize, phase: [f64; 2]) -> [f64; 2] {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let plain = plain.read(index).map(T::to_f64);
            if !INTERLACED {
                return plain;
            }
            let other = product(other.read(index).map(T::to_f64), phase);
            [plain[0] + other[0], plain[1] + other[1]]
        }
    }

    /// # Safety
    /// As for [`mode`](Self::mode).
    #[inline(always)]
    unsafe fn power(&self, index: usize, phase: [f64; 2]) -> f64 {
        let [first, second] = self.shells.modes;
        // SAFETY: guaranteed by the caller.
        unsafe {
            let one = Self::mode(first, index, phase);
            let other = if CROSS {
                Self::mode(second, index, phase)
            } else {
                one
            };
            one[0] * other[0] + one[1] * other[1]
        }
    }

    /// The sums over (±x, ±y, ±z). The modes at −z are conjugates of those at z, and are not
    /// stored. At the Nyquist frequency n and −n are one mode with two phases, so each counts half.
    ///
    /// # Safety
    /// The arrays are live, and no number is above N/2.
    #[inline(always)]
    unsafe fn mirrored(&self, numbers @ [x, y, z]: [usize; 3]) -> Sums {
        let (shells, nodes) = (&self.shells, self.shells.nodes as usize);
        let mirror = |number: usize| if number == 0 { 0 } else { nodes - number };
        let [own, other] = [y, mirror(y)].map(|y| shells.row(y));
        let index = |x: usize, row: usize| (x * shells.rows as usize + row) * (nodes / 2 + 1) + z;
        // SAFETY: guaranteed by the caller.
        unsafe {
            let (a, b, c) = (
                shells.waves.read(x),
                shells.waves.read(y),
                shells.waves.read(z),
            );
            let (alike, unlike) = (
                product(a.phase, b.phase),
                product(a.phase, conjugate(b.phase)),
            );
            let in_row = |row: Option<usize>, phase: [f64; 2], mirrored: [f64; 2]| match row {
                Some(row) => {
                    self.power(index(x, row), product(phase, c.phase))
                        + self.power(index(mirror(x), row), product(conjugate(mirrored), c.phase))
                }
                None => 0.0,
            };
            let power = in_row(own, alike, unlike) + in_row(other, unlike, alike);
            let modes = a.modes * b.modes * c.modes;
            let power = power * (Self::MEAN * modes * a.gain * b.gain * c.gain);
            // One rank counts them.
            let modes = if own.is_some() { modes } else { 0.0 };

            let ([x2, y2, z2], line_of_sight) =
                (numbers.map(|n| (n * n) as f64), shells.line_of_sight);
            let inverse = (x2 + y2 + z2).inverse_sqrt();
            let mu2 = (line_of_sight[0] * x2 + line_of_sight[1] * y2 + line_of_sight[2] * z2)
                * inverse
                * inverse;
            Sums {
                modes,
                radii: modes * (x2 + y2 + z2) * inverse,
                moments: [power, power * mu2, power * mu2 * mu2],
            }
        }
    }

    /// Fills one element of the sums.
    ///
    /// # Safety
    /// As for [`ForEach::element`], with an index for each element of the sums.
    #[inline(always)]
    pub unsafe fn walk(&self, index: usize) {
        let shells = (self.shells.nodes as usize / 2).max(1);
        let (row, shell) = (index / shells, index % shells + 1);
        let (x, mut y) = (row / ROWS_PER_PLANE, row % ROWS_PER_PLANE);
        // For integer n², j − ½ ≤ n < j + ½ is equivalent to j(j − 1) < n² ≤ j(j + 1).
        let (inner, outer) = (shell * (shell - 1), shell * (shell + 1));
        let (mut sums, mut top) = (Sums::ZERO, shell);
        while x * x + y * y <= outer {
            let across = x * x + y * y;
            while across + top * top > outer {
                top -= 1;
            }
            let is_here = self
                .shells
                .row(y)
                .or(self.shells.row(self.shells.nodes as usize - y))
                .is_some();
            let mut above = if is_here { top + 1 } else { 0 };
            while above > 0 && across + (above - 1) * (above - 1) > inner {
                above -= 1;
                // SAFETY: inside the outer sphere no number is above `shell`, which is at most N/2.
                sums.add(unsafe { self.mirrored([x, y, above]) });
            }
            y += ROWS_PER_PLANE;
        }
        // SAFETY: this call alone writes this element.
        unsafe { self.shells.sums.write(index, sums) }
    }
}

impl<T: Real, const INTERLACED: bool, const CROSS: bool> Kernel for Arcs<T, INTERLACED, CROSS> {
    /// Arcs differ widely in length, and a block holds its registers until its longest is done.
    const BLOCK: u32 = 64;

    #[inline(always)]
    unsafe fn run(&self) {
        for index in thread::grid_stride(self.shells.sums.len()) {
            // SAFETY: the grid's strides visit each index once.
            unsafe { self.walk(index) }
        }
    }
}

arguments! {
    /// Adds every element to the one among the first `kept` whose index is the same modulo `kept`.
    pub struct Fold {
        pub sums: Ptr<Sums>,
        pub kept: u64,
    }
}

impl ForEach for Fold {
    #[inline(always)]
    fn count(&self) -> usize {
        self.kept as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (mut total, mut next) = (Sums::ZERO, index);
        // SAFETY: this call alone touches the elements with this remainder.
        unsafe {
            while next < self.sums.len() {
                total.add(self.sums.read(next));
                next += self.count();
            }
            self.sums.write(index, total);
        }
    }
}
