//! From lists to a row for each pair.

use super::SystemBox;
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::geometry::{dot, shifted};
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Shares each list among several elements of a launch, so that a warp's writes coalesce.
    pub struct Lanes {
        /// log₂ of their number.
        pub bits: u64,
    }
}

impl Lanes {
    #[inline(always)]
    pub(super) fn elements(self, lists: usize) -> usize {
        lists << self.bits
    }

    #[inline(always)]
    pub(super) fn list(self, element: usize) -> usize {
        element >> self.bits
    }

    /// Calls `visit` with this element's places in a list of length `len`.
    #[inline(always)]
    pub(super) fn each(self, element: usize, len: usize, mut visit: impl FnMut(usize)) {
        let mut place = element & ((1 << self.bits) - 1);
        while place < len {
            keep_loop_rolled();
            visit(place);
            place += 1 << self.bits;
        }
    }
}

arguments! {
    /// The last five arrays are the output.
    pub struct WriteEdges<T: Real> {
        pub positions: Ptr<[T; 3]>,
        /// Each particle's box, or empty if all are in one with these `box_vectors`.
        pub systems: Ptr<u32>,
        pub boxes: Ptr<SystemBox>,
        pub box_vectors: [[f64; 3]; 3],
        pub lanes: Lanes,
        pub offsets: Ptr<u64>,
        pub indices: Ptr<u32>,
        pub list_shifts: Ptr<[i32; 3]>,
        pub i: Ptr<u32>,
        pub j: Ptr<u32>,
        pub shifts: Ptr<[i32; 3]>,
        pub distances: Ptr<T>,
        pub vectors: Ptr<[T; 3]>,
    }
}

impl<T: Real> ForEach for WriteEdges<T> {
    const RESIDENT_BLOCKS: u32 = 3;

    #[inline(always)]
    fn count(&self) -> usize {
        self.lanes.elements(self.positions.len())
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let i = self.lanes.list(index);
        // SAFETY: each call has its own rows, and the lists are of as many particles as there are.
        unsafe {
            let (offsets, from) = (self.offsets.dense(), self.positions.read(i));
            let (start, end) = (offsets.read(i) as usize, offsets.read(i + 1) as usize);
            let mut box_vectors = self.box_vectors;
            if !self.systems.is_empty() {
                let system = (self.systems.read(i) as usize).min(self.boxes.len() - 1);
                box_vectors = self.boxes.dense().read(system).vectors;
            }
            self.lanes.each(
                index,
                end - start,
                #[inline(always)]
                |place| {
                    let pair = start + place;
                    let (j, shift) = (
                        self.indices.dense().read(pair),
                        self.list_shifts.dense().read(pair),
                    );
                    let to = self.positions.read(j as usize);
                    let along = |axis: usize| to[axis].to_f64() - from[axis].to_f64();
                    let vector @ [x, y, z] =
                        shifted([along(0), along(1), along(2)], shift, box_vectors);
                    self.i.write(pair, i as u32);
                    self.j.write(pair, j);
                    self.shifts.write(pair, shift);
                    self.distances
                        .write(pair, T::from_f64(Real::sqrt(dot(vector, vector))));
                    self.vectors
                        .write(pair, [T::from_f64(x), T::from_f64(y), T::from_f64(z)]);
                },
            );
        }
    }
}
