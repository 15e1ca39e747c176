//! The records that are grouped by tile, and their sources.

use bytemuck::Pod;

use super::Tiling;
use crate::arch::kernel::{Words, arguments};
use crate::mesh::Points;
use crate::{Ptr, Real};

/// A position within a tile: see [`Tiling::pack`]. Only the first [`record_words`] are stored.
pub type Record = [u64; 3];

pub const fn record_words<T>() -> usize {
    if size_of::<T>() == 4 { 1 } else { 3 }
}

/// The tile of a particle that touches no node.
pub const NOWHERE: u32 = u32::MAX;

/// Particles to group. Fetching and decoding are separate, so that many loads can be in flight.
pub trait Source: Words {
    type Real: Real;
    type Raw: Pod;
    /// Whether [`decode`](Self::decode) always succeeds.
    const DECODED: bool;

    /// # Safety
    /// For these three: the source is live, nothing writes it meanwhile, and `index` is in bounds.
    unsafe fn count(&self) -> usize;

    /// Without `WHOLE`, loads only what determines the tile.
    #[allow(clippy::missing_safety_doc, reason = "stated for `count`")]
    unsafe fn fetch<const WHOLE: bool>(&self, index: usize) -> Self::Raw;

    /// The tile and the record, or [`NOWHERE`] if the slower [`locate`](Self::locate) is needed.
    fn decode(&self, raw: Self::Raw) -> (u32, Record);

    /// The tile and the record, for any particle.
    #[allow(clippy::missing_safety_doc, reason = "stated for `count`")]
    unsafe fn locate(&self, index: usize) -> (u32, Record);

    /// Empty if all are 1.
    fn weights(&self) -> Ptr<Self::Real>;
}

arguments! {
    /// The caller's particles.
    pub struct Particles<T: Real> {
        pub points: Points<T>,
        pub weights: Ptr<T>,
        pub tiling: Tiling,
    }
}

impl<T: Real> Source for Particles<T> {
    type Real = T;
    type Raw = [T; 3];
    const DECODED: bool = false;

    #[inline(always)]
    unsafe fn count(&self) -> usize {
        self.points.count()
    }

    #[inline(always)]
    unsafe fn fetch<const WHOLE: bool>(&self, index: usize) -> [T; 3] {
        // SAFETY: guaranteed by the caller.
        unsafe { self.points.position(index) }
    }

    #[inline(always)]
    fn decode(&self, position: [T; 3]) -> (u32, Record) {
        let (located, near) = self.points.locate_near::<T>(position);
        let (tile, record) = self.tiling.pack::<T>(located);
        (if near { tile } else { NOWHERE }, record)
    }

    #[inline(always)]
    unsafe fn locate(&self, index: usize) -> (u32, Record) {
        // SAFETY: guaranteed by the caller.
        match unsafe { self.points.locate::<T>(self.points.position(index), index) } {
            Some(located) => self.tiling.pack::<T>(located),
            None => (NOWHERE, [0; 3]),
        }
    }

    #[inline(always)]
    fn weights(&self) -> Ptr<T> {
        self.weights
    }
}

arguments! {
    /// Packed particles, each part in a contiguous array of its own.
    pub struct Records<T: Real> {
        /// Empty once they are grouped by tile.
        pub tiles: Ptr<u32>,
        pub words: [Ptr<u64>; 3],
        pub weights: Ptr<T>,
        /// The number of records, when this is used as a [`Source`].
        pub filled: Ptr<u32>,
    }
}

impl<T: Real> Records<T> {
    #[inline(always)]
    pub(super) fn prefetch(&self, index: usize) {
        for word in 0..record_words::<T>() {
            self.words[word].dense().prefetch(index);
        }
    }

    /// # Safety
    /// As for [`Ptr::read`].
    #[inline(always)]
    pub unsafe fn read(&self, index: usize) -> Record {
        let word = |which: usize| match which < record_words::<T>() {
            // SAFETY: guaranteed by the caller.
            true => unsafe { self.words[which].window(index, 1).read(0) },
            false => 0,
        };
        [word(0), word(1), word(2)]
    }
}

impl<T: Real> Source for Records<T> {
    type Real = T;
    type Raw = [u64; 4];
    const DECODED: bool = true;

    #[inline(always)]
    unsafe fn count(&self) -> usize {
        // SAFETY: guaranteed by the caller.
        unsafe { self.filled.read(0) as usize }
    }

    #[inline(always)]
    unsafe fn fetch<const WHOLE: bool>(&self, index: usize) -> [u64; 4] {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let [x, y, z] = if WHOLE { self.read(index) } else { [0; 3] };
            [self.tiles.window(index, 1).read(0).into(), x, y, z]
        }
    }

    #[inline(always)]
    fn decode(&self, [tile, x, y, z]: [u64; 4]) -> (u32, Record) {
        (tile as u32, [x, y, z])
    }

    #[inline(always)]
    unsafe fn locate(&self, index: usize) -> (u32, Record) {
        // SAFETY: guaranteed by the caller.
        self.decode(unsafe { self.fetch::<true>(index) })
    }

    #[inline(always)]
    fn weights(&self) -> Ptr<T> {
        self.weights
    }
}
