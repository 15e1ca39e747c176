//! Pairs of ids that a search leaves out.
//!
//! Nearly every neighbor is cleared by one comparison of its *tag*, which is its id in 32 bits, with the range of
//! tags that the particle excludes. Bonded atoms have close ids, so as a rule a bit mask covers that range.

use bytemuck::{Pod, Zeroable};

use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::geometry::Entry;
use crate::primitives::bisect::first_not;
use crate::{ForEach, Ptr};

/// All ids from this one on have this tag.
const LAST_TAG: u64 = u32::MAX as u64 - 1;

/// What one particle excludes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Partners {
    first_tag: u32,
    tags: u32,
    /// For up to 64 tags a bit for each. For more, the start of its pairs, and in the upper half their end.
    which: u64,
}

impl Partners {
    #[inline(always)]
    pub fn may_have(&self, tag: u32) -> bool {
        tag.wrapping_sub(self.first_tag) < self.tags
    }
}

arguments! {
    /// As a kernel, it fills the tags and the partners.
    pub struct Exclusions {
        /// Each in both orders, sorted. If there are none, there are no tags or partners either.
        pub pairs: Ptr<[u64; 2]>,
        /// The particles' ids, or empty if they equal the indices.
        pub ids: Ptr<u64>,
        pub entries: Ptr<Entry>,
        /// One for each entry.
        pub tags: Ptr<u32>,
        /// One for each particle.
        pub partners: Ptr<Partners>,
    }
}

/// # Safety
/// For each unsafe method: the arrays are live and filled, `source` is a particle's index, and the entries exist.
#[allow(clippy::missing_safety_doc, reason = "stated once")]
impl Exclusions {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Whether a particle excludes `entry`, or the particle that it is a ghost of.
    #[inline(always)]
    pub unsafe fn contain(&self, source: u32, entry: u32) -> bool {
        // SAFETY: guaranteed by the caller.
        !self.is_empty()
            && unsafe {
                self.lists(
                    self.partners.dense().read(source as usize),
                    entry,
                    self.tag(entry),
                )
            }
    }

    /// Clears what a particle excludes from `bits`, a mask of the entries from `first` on.
    #[inline(always)]
    pub unsafe fn remove(&self, source: u32, first: u32, mut bits: u32) -> u32 {
        if self.is_empty() {
            return bits;
        }
        // SAFETY: guaranteed by the caller.
        unsafe {
            let (partners, mut unchecked) = (self.partners.dense().read(source as usize), bits);
            while unchecked != 0 {
                keep_loop_rolled();
                let place = unchecked.trailing_zeros();
                bits ^= u32::from(self.lists(partners, first + place, self.tag(first + place)))
                    << place;
                unchecked &= unchecked - 1;
            }
        }
        bits
    }

    /// Whether `entry`, which has this tag, is among the partners.
    #[inline(always)]
    pub unsafe fn lists(&self, partners: Partners, entry: u32, tag: u32) -> bool {
        if partners.tags <= 64 || !partners.may_have(tag) {
            let bit = partners
                .which
                .wrapping_shr(tag.wrapping_sub(partners.first_tag))
                & 1;
            return partners.may_have(tag) & (bit != 0);
        }
        let (start, end) = (partners.which as u32, (partners.which >> 32) as u32);
        // SAFETY: guaranteed by the caller.
        unsafe {
            let id = self.id_of_entry(entry as usize);
            let place = first_not(start..end, |place| self.partner(place as u32) < id);
            place < end && self.partner(place) == id
        }
    }

    #[inline(always)]
    pub unsafe fn tag(&self, entry: u32) -> u32 {
        // SAFETY: guaranteed by the caller.
        unsafe { self.tags.dense().read(entry as usize) }
    }

    #[inline(always)]
    unsafe fn partner(&self, place: u32) -> u64 {
        // SAFETY: the caller promises a place among the pairs.
        unsafe { self.pairs.dense().read(place as usize)[1] }
    }

    #[inline(always)]
    unsafe fn id(&self, source: usize) -> u64 {
        match self.ids.is_empty() {
            true => source as u64,
            // SAFETY: guaranteed by the caller.
            false => unsafe { self.ids.read(source) },
        }
    }

    #[inline(always)]
    pub unsafe fn id_of_entry(&self, entry: usize) -> u64 {
        // SAFETY: guaranteed by the caller.
        unsafe { self.id(self.entries.dense().read(entry).source as usize) }
    }
}

impl ForEach for Exclusions {
    /// Each particle has at least one entry.
    #[inline(always)]
    fn count(&self) -> usize {
        self.tags.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own tag and partners, and the rest is only read.
        unsafe {
            self.tags
                .dense()
                .write(index, self.id_of_entry(index).min(LAST_TAG) as u32);
            if index >= self.partners.len() {
                return;
            }
            let (id, all) = (self.id(index), self.pairs.len() as u32);
            let owner = |place: u32| self.pairs.dense().read(place as usize)[0];
            let start = first_not(0..all, |place| owner(place as u32) < id);
            let (mut end, mut range, mut bits) = (start, [0; 2], 0);
            while end < all && owner(end) == id {
                keep_loop_rolled();
                range = [self.partner(start), self.partner(end) + 1];
                bits |= 1u64.wrapping_shl((range[1] - 1 - range[0]) as u32);
                end += 1;
            }
            if range[1] > LAST_TAG {
                range = [0, LAST_TAG + 1];
            }
            let tags = (range[1] - range[0]) as u32;
            let which = if tags <= 64 {
                bits
            } else {
                u64::from(end) << 32 | u64::from(start)
            };
            self.partners.dense().write(
                index,
                Partners {
                    first_tag: range[0] as u32,
                    tags,
                    which,
                },
            );
        }
    }
}
