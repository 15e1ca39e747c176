//! Poisson's equation on a periodic mesh, and the gradient of its solution.

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::mesh::contrast::Totals;
use crate::{ForEach, Ptr, Real};

/// The three indices of element `index`, in an array whose last two axes have these lengths.
#[inline(always)]
fn place(index: usize, rows: usize, columns: usize) -> [usize; 3] {
    // Neither is 0; saying so leaves no panic in the kernel.
    let (rows, columns) = (rows.max(1), columns.max(1));
    let row = index / columns;
    [row / rows, row % rows, index % columns]
}

arguments! {
    /// The factors that one wave number along one axis contributes to the Green's function.
    pub struct Factors {
        /// Its term of k².
        pub wave_squared: f64,
        /// Corrects for the smoothing by deposit and gather.
        pub gain: f64,
    }
}

arguments! {
    /// Divides each mode by k², and clears the mean.
    pub struct Solve<T: Real> {
        pub modes: Ptr<[T; 2]>,
        /// For each axis, one for each stored mode along it.
        pub factors: [Ptr<Factors>; 3],
        pub normalization: f64,
    }
}

impl<T: Real> ForEach for Solve<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.modes.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let [along_x, along_y, along_z] = self.factors;
        let [x, y, z] = place(index, along_y.len(), along_z.len());
        // SAFETY: this call alone touches this mode, and the factors are only read.
        unsafe {
            let (x, y, z) = (along_x.read(x), along_y.read(y), along_z.read(z));
            let gain = self.normalization * x.gain * y.gain * z.gain;
            let green = match index {
                0 => 0.0,
                _ => gain / (x.wave_squared + y.wave_squared + z.wave_squared),
            };
            let mode = self.modes.read(index);
            (self.modes).write(index, mode.map(|part| T::from_f64(part.to_f64() * green)));
        }
    }
}

arguments! {
    /// Central differences of fourth order. They are antisymmetric, which conserves momentum.
    pub struct Differentiate<T: Real> {
        pub solution: Ptr<T>,
        pub nodes: [u64; 3],
        /// For each axis, the acceleration that a slope of 1 per cell gives when Σ|m| is 1.
        pub units: [f64; 3],
        pub totals: Ptr<Totals>,
        pub accelerations: Ptr<[T; 3]>,
        pub faults: Faults,
    }
}

/// One call takes this many nodes along x, which share their neighbors along it.
const PLANES: usize = 4;

/// The nodes from two before `own` on, in a periodic line.
#[inline(always)]
fn around<const LEN: usize>(own: usize, nodes: usize) -> [usize; LEN] {
    let before = |node: usize| if node == 0 { nodes - 1 } else { node - 1 };
    let (mut line, mut node) = ([0; LEN], before(before(own)));
    for slot in &mut line {
        *slot = node;
        node = if node + 1 == nodes { 0 } else { node + 1 };
    }
    line
}

impl<T: Real> ForEach for Differentiate<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        let [planes, rows, columns] = self.nodes.map(|nodes| nodes as usize);
        planes.div_ceil(PLANES) * rows * columns
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let [planes, rows, columns] = self.nodes.map(|nodes| nodes as usize);
        let [slab, y, z] = place(index, rows, columns);
        let (along_y, along_z) = (around::<5>(y, rows), around::<5>(z, columns));
        let along_x = around::<{ PLANES + 4 }>(slab * PLANES, planes);
        // SAFETY: the solution and the totals are only read, and this call alone writes these nodes.
        unsafe {
            let node = |x: usize, y: usize, z: usize| (x * rows + y) * columns + z;
            let at = |x: usize, y: usize, z: usize| self.solution.dense().read(node(x, y, z));
            let mass = self.totals.read(0).magnitudes;
            let slope = |axis: usize, near: T, far: T| {
                let slope = near.mul_add(T::from_f64(8.0), T::ZERO - far).to_f64();
                T::from_f64(slope * (self.units[axis] * mass * (1.0 / 12.0)))
            };
            // All loads come before the stores, which they could not be moved past.
            let mut accelerations = [[T::ZERO; 3]; PLANES];
            for (step, acceleration) in accelerations.iter_mut().enumerate() {
                let x = along_x[step + 2];
                let by_x = |far: usize| {
                    at(along_x[step + 2 + far], y, z) - at(along_x[step + 2 - far], y, z)
                };
                let by_y = |far: usize| at(x, along_y[2 + far], z) - at(x, along_y[2 - far], z);
                let by_z = |far: usize| at(x, y, along_z[2 + far]) - at(x, y, along_z[2 - far]);
                *acceleration = [
                    slope(0, by_x(1), by_x(2)),
                    slope(1, by_y(1), by_y(2)),
                    slope(2, by_z(1), by_z(2)),
                ];
            }
            for (step, &acceleration) in accelerations.iter().enumerate() {
                if slab * PLANES + step < planes {
                    let own = node(slab * PLANES + step, y, z);
                    (self.faults).require(all_finite(acceleration), Fault::NodeField, own);
                    self.accelerations.dense().write(own, acceleration);
                }
            }
        }
    }
}

arguments! {
    /// Turns the solution into the potential, in place.
    pub struct Rescale<T: Real> {
        pub solution: Ptr<T>,
        /// The potential that a solution of 1 stands for when Σ|m| is 1.
        pub unit: f64,
        pub totals: Ptr<Totals>,
        pub faults: Faults,
    }
}

impl<T: Real> ForEach for Rescale<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.solution.len()
    }

    #[inline(always)]
    unsafe fn element(&self, node: usize) {
        // SAFETY: this call alone touches this node, and the totals are only read.
        unsafe {
            let mass = self.totals.read(0).magnitudes;
            let potential = T::from_f64(self.solution.read(node).to_f64() * self.unit * mass);
            (self.faults).require(potential.is_finite(), Fault::NodeField, node);
            self.solution.write(node, potential);
        }
    }
}
