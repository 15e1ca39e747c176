//! The positions and cutoffs that a search or a decomposition reads, and their bounding box.

use super::dot;
use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// The particles' positions, cutoffs and ids.
    pub struct Inputs<T: Real> {
        /// x, y and z. The third is empty in two dimensions.
        pub coordinates: [Ptr<T>; 3],
        /// Empty if every particle has `cutoff`.
        pub cutoffs: Ptr<T>,
        pub cutoff: f64,
        /// Empty if a particle's id is its index.
        pub ids: Ptr<u64>,
        pub faults: Faults,
    }
}

/// # Safety
/// For each method: the inputs are live, nothing writes them meanwhile, and `index` is in bounds.
#[allow(clippy::missing_safety_doc, reason = "stated once")]
impl<T: Real> Inputs<T> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.coordinates[0].len()
    }

    #[inline(always)]
    pub unsafe fn position(&self, index: usize) -> [f64; 3] {
        let [x, y, z] = self.coordinates;
        // SAFETY: guaranteed by the caller.
        let read = |axis: Ptr<T>| unsafe { axis.read(index).to_f64() };
        [read(x), read(y), if z.is_empty() { 0.0 } else { read(z) }]
    }

    #[inline(always)]
    pub unsafe fn cutoff(&self, index: usize) -> f64 {
        match self.cutoffs.is_empty() {
            true => self.cutoff,
            // SAFETY: guaranteed by the caller.
            false => unsafe { self.cutoffs.read(index) }.to_f64(),
        }
    }

    #[inline(always)]
    pub unsafe fn id(&self, index: usize) -> u64 {
        if self.ids.is_empty() {
            index as u64
        } else {
            // SAFETY: guaranteed by the caller.
            unsafe { self.ids.read(index) }
        }
    }

    /// Records a fault for the particle, identified by its id, unless `sound` is true.
    #[inline(always)]
    pub(crate) unsafe fn require(&self, sound: bool, fault: Fault, index: usize) {
        if !sound {
            // SAFETY: guaranteed by the caller.
            unsafe { self.faults.require(false, fault, self.id(index) as usize) }
        }
    }
}

arguments! {
    /// The particles' bounds along three directions, and their largest cutoff.
    pub struct Extent {
        pub low: [f64; 3],
        pub high: [f64; 3],
        pub largest_cutoff: f64,
    }
}

arguments! {
    pub struct Bounds<T: Real> {
        pub inputs: Inputs<T>,
        pub directions: [[f64; 3]; 3],
        pub extent: Ptr<Extent>,
    }
}

impl<T: Real> Reduction for Bounds<T> {
    type Value = Extent;
    const IDENTITY: Extent = Extent {
        low: [f64::INFINITY; 3],
        high: [f64::NEG_INFINITY; 3],
        largest_cutoff: 0.0,
    };

    #[inline(always)]
    fn count(&self) -> usize {
        self.inputs.count()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> Extent {
        // SAFETY: the inputs are only read.
        unsafe {
            let (position, cutoff) = (self.inputs.position(index), self.inputs.cutoff(index));
            self.inputs
                .require(all_finite(position), Fault::Position, index);
            let sound = self.inputs.cutoffs.is_empty()
                || (cutoff >= 0.0 && T::from_f64(cutoff * cutoff).is_finite());
            self.inputs.require(sound, Fault::Cutoff, index);
            let [a, b, c] = self.directions;
            let place = [dot(a, position), dot(b, position), dot(c, position)];
            Extent {
                low: place,
                high: place,
                largest_cutoff: cutoff,
            }
        }
    }

    #[inline(always)]
    fn merge(mut a: Extent, b: Extent) -> Extent {
        for axis in 0..3 {
            (a.low[axis], a.high[axis]) =
                (a.low[axis].min(b.low[axis]), a.high[axis].max(b.high[axis]));
        }
        a.largest_cutoff = a.largest_cutoff.max(b.largest_cutoff);
        a
    }

    #[inline(always)]
    unsafe fn finish(&self, total: Extent) {
        // SAFETY: one thread gets here.
        unsafe { self.extent.write(0, total) }
    }
}

/// The `index`-th of a sample that has one in every `spacing`. Offsets by the golden ratio keep it
/// from falling in step with a lattice.
#[inline(always)]
pub(crate) fn sampled(index: usize, spacing: u64) -> usize {
    let within = (u64::from((index as u32).wrapping_mul(0x9e37_79b9)) * spacing) >> 32;
    index * spacing as usize + within as usize
}

arguments! {
    /// Picks the position and the cutoff of one particle in every `spacing`.
    pub struct SampleInputs<T: Real> {
        pub inputs: Inputs<T>,
        pub spacing: u64,
        pub sample: Ptr<[f64; 4]>,
    }
}

impl<T: Real> ForEach for SampleInputs<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.sample.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let particle = sampled(index, self.spacing);
        // SAFETY: the inputs are only read, and each call has its own element.
        unsafe {
            let [x, y, z] = self.inputs.position(particle);
            self.sample
                .write(index, [x, y, z, self.inputs.cutoff(particle)]);
        }
    }
}
