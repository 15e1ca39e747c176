//! Poisson's equation on a periodic mesh, and the gradient of its solution.

use core::ops::Range;

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::arch::{shared, thread};
use crate::{ForEach, Kernel, Ptr, Real};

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
            let gain = x.gain * y.gain * z.gain;
            let wave_squared = x.wave_squared + y.wave_squared + z.wave_squared;
            let green = if wave_squared == 0.0 {
                0.0
            } else {
                gain * Real::reciprocal(wave_squared)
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
        /// A plane has under 2³¹.
        pub nodes: [u64; 3],
        /// For each axis, the acceleration that a slope of 1 per cell gives if the unit of mass is 1.
        pub units: [f64; 3],
        /// The reciprocal of that unit.
        pub per_mass: Ptr<f64>,
        pub accelerations: Ptr<[T; 3]>,
        pub faults: Faults,
    }
}

/// A *slab* has this many planes. One thread takes a node in each, as they share their neighbors along x.
const PLANES: usize = 4;

/// The nodes from two before `own` on, in a periodic line.
#[inline(always)]
fn around<const LEN: usize>(own: u32, nodes: u32) -> [u32; LEN] {
    let before = |node: u32| node.wrapping_sub(1).min(nodes - 1);
    let (mut line, mut node) = ([0; LEN], before(before(own)));
    for slot in &mut line {
        *slot = node;
        node = (node + 1).min((node + 1).wrapping_sub(nodes));
    }
    line
}

/// # Safety
/// For each unsafe method: the arrays are live, and nothing else writes them meanwhile.
#[allow(clippy::missing_safety_doc, reason = "stated once")]
impl<T: Real> Differentiate<T> {
    /// The nodes in a plane.
    #[inline(always)]
    fn plane_len(&self) -> u32 {
        self.nodes[1] as u32 * self.nodes[2] as u32
    }

    #[inline(always)]
    fn blocks_per_slab(&self) -> u32 {
        self.plane_len().div_ceil(Self::BLOCK).max(1)
    }

    pub fn blocks(&self) -> usize {
        (self.nodes[0] as usize).div_ceil(PLANES) * self.blocks_per_slab() as usize
    }

    /// A block's first plane, and its places in each plane.
    #[inline(always)]
    fn share(&self, block: u32) -> (u32, Range<u32>) {
        let first = block % self.blocks_per_slab() * Self::BLOCK;
        let end = self.plane_len().min(first + Self::BLOCK);
        (block / self.blocks_per_slab() * PLANES as u32, first..end)
    }

    /// The index of a plane's first node.
    #[inline(always)]
    fn start(&self, plane: u32) -> usize {
        plane as usize * self.plane_len() as usize
    }

    /// All the work of a block, for the CPU.
    #[inline(always)]
    pub unsafe fn visit(&self, block: u32) {
        let (first, places) = self.share(block);
        for within in places {
            // SAFETY: the caller's promise, and the blocks' nodes are disjoint.
            unsafe {
                for (plane, found) in (first..self.nodes[0] as u32).zip(self.at(first, within)) {
                    (self.accelerations.dense()).write(self.start(plane) + within as usize, found);
                }
            }
        }
    }

    /// At one place in each plane of a slab. Past the last plane they repeat the first.
    #[inline(always)]
    unsafe fn at(&self, first_plane: u32, within: u32) -> [[T; 3]; PLANES] {
        let [planes, rows, columns] = self.nodes.map(|nodes| nodes as u32);
        let (y, z) = (within / columns.max(1), within % columns.max(1));
        let (along_y, along_z) = (around::<5>(y, rows), around::<5>(z, columns));
        let along_x = around::<{ PLANES + 4 }>(first_plane, planes);
        // SAFETY: the caller's promise, and every node is within its axis.
        unsafe {
            let plane = |x: u32| {
                self.solution
                    .dense()
                    .window(self.start(x), self.plane_len() as usize)
            };
            let at = |x: u32, y: u32, z: u32| plane(x).read((y * columns + z) as usize);
            let mass = self.per_mass.read(0).reciprocal();
            let slope = |axis: usize, near: T, far: T| {
                let slope = near.mul_add(T::from_f64(8.0), T::ZERO - far).to_f64();
                T::from_f64(slope * (self.units[axis] * mass * (1.0 / 12.0)))
            };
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
            let [a, b, c, d] = accelerations;
            if !(all_finite(a) & all_finite(b) & all_finite(c) & all_finite(d)) {
                let own = self.start(first_plane) + within as usize;
                self.faults.require(false, Fault::NodeField, own);
            }
            accelerations
        }
    }
}

/// The results pass through shared memory, so that adjacent lanes store adjacent numbers. Storing every third
/// takes three times the traffic to the cache.
impl<T: Real> Kernel for Differentiate<T> {
    const BLOCK: u32 = 128;
    const RESIDENT_BLOCKS: u32 = if size_of::<T>() == 4 { 5 } else { 3 };
    const SHARED_BYTES: u32 = Self::BLOCK * size_of::<[[T; 3]; PLANES]>() as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let (threads, own) = (Self::BLOCK as usize, thread::thread_idx_x() as usize);
        let (first, places) = self.share(thread::block_idx_x());
        let staged = shared::array::<T>(0, 3 * PLANES * threads);
        // SAFETY: the blocks' nodes are disjoint, and the barrier comes between a number's write and its read.
        unsafe {
            let found = self.at(first, (places.start + own as u32).min(places.end - 1));
            for number in 0..3 * PLANES {
                let (step, axis) = (number / 3, number % 3);
                staged.write(3 * (step * threads + own) + axis, found[step][axis]);
            }
            thread::sync_threads();
            for step in 0..PLANES {
                let plane = first + step as u32;
                if plane < self.nodes[0] as u32 {
                    let nodes = self
                        .accelerations
                        .dense()
                        .window(self.start(plane) + places.start as usize, places.len());
                    let numbers = Ptr::<T>::new(nodes.address(), 3 * places.len(), size_of::<T>());
                    for round in 0..3 {
                        let number = round * threads + own;
                        if number < numbers.len() {
                            numbers.write(number, staged.read(3 * step * threads + number));
                        }
                    }
                }
            }
        }
    }
}

arguments! {
    /// Turns the solution into the potential, in place.
    pub struct Rescale<T: Real> {
        pub solution: Ptr<T>,
        /// The potential that a solution of 1 stands for if the unit of mass is 1.
        pub unit: f64,
        /// The reciprocal of that unit.
        pub per_mass: Ptr<f64>,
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
        // SAFETY: this call alone touches this node, and the unit is only read.
        unsafe {
            let mass = self.per_mass.read(0).reciprocal();
            let potential = T::from_f64(self.solution.read(node).to_f64() * self.unit * mass);
            (self.faults).require(potential.is_finite(), Fault::NodeField, node);
            self.solution.write(node, potential);
        }
    }
}
