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

impl<T: Real> Differentiate<T> {
    /// The slope at element `index`, which is node `own` of a periodic line of `nodes` nodes that
    /// are `stride` apart.
    ///
    /// # Safety
    /// The solution is live, and holds the ring.
    #[inline(always)]
    unsafe fn slope(&self, index: usize, own: usize, nodes: usize, stride: usize) -> f64 {
        let after = |node: usize| if node + 1 == nodes { 0 } else { node + 1 };
        let before = |node: usize| if node == 0 { nodes - 1 } else { node - 1 };
        // SAFETY: the caller's promise.
        let at = |node: usize| unsafe { self.solution.read(index - own * stride + node * stride) };
        let near = at(after(own)) - at(before(own));
        let far = at(after(after(own))) - at(before(before(own)));
        (8.0 * near.to_f64() - far.to_f64()) * (1.0 / 12.0)
    }
}

impl<T: Real> ForEach for Differentiate<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.accelerations.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let [planes, rows, columns] = self.nodes.map(|nodes| nodes as usize);
        let [x, y, z] = place(index, rows, columns);
        // SAFETY: the solution and the totals are only read, and this call alone writes this node.
        unsafe {
            let slopes = [
                self.slope(index, x, planes, rows * columns),
                self.slope(index, y, rows, columns),
                self.slope(index, z, columns, 1),
            ];
            let mass = self.totals.read(0).magnitudes;
            let acceleration =
                core::array::from_fn(|axis| T::from_f64(slopes[axis] * self.units[axis] * mass));
            (self.faults).require(all_finite(acceleration), Fault::NodeField, index);
            self.accelerations.write(index, acceleration);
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
