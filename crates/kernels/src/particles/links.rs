//! The tables behind a loop over links.
//!
//! A particle has a record for each link that it is in, a *membership*. Its words are its number, which is the link's
//! index times its size plus the particle's place in it, then the link's kind, and then all members.

use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::primitives::bisect::first_not;
use crate::{ForEach, Ptr};

/// The words of a membership before its members.
pub const HEAD: usize = 2;

/// The row of a member that is not there.
pub const MISSING: u32 = u32::MAX;

arguments! {
    pub struct LinkTables {
        /// For each row, its first membership and the one after its last.
        pub runs: Ptr<[u32; 2]>,
        /// With the members' rows.
        pub memberships: Ptr<u32>,
        /// The box's periodic vectors, and the rows of their inverse. Both are zero along an open axis.
        pub periods: [[f64; 3]; 3],
        pub to_fractions: [[f64; 3]; 3],
    }
}

arguments! {
    /// Copies memberships, with each member's row in place of its id.
    pub struct FindMembers {
        pub by_id: Ptr<u32>,
        pub by_row: Ptr<u32>,
        pub words: u64,
        /// For each membership, whether a member is missing.
        pub is_broken: Ptr<u32>,
        /// The ids that are there, ascending, and the row of each.
        pub ids: Ptr<u64>,
        pub rows: Ptr<u32>,
    }
}

impl ForEach for FindMembers {
    #[inline(always)]
    fn count(&self) -> usize {
        self.is_broken.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (start, all, mut is_broken) =
            (index * self.words as usize, self.ids.len() as u32, false);
        // SAFETY: each call has its own membership, and the rest is only read.
        unsafe {
            for word in start..start + HEAD {
                self.by_row.write(word, self.by_id.read(word));
            }
            for word in start + HEAD..start + self.words as usize {
                keep_loop_rolled();
                let id = u64::from(self.by_id.read(word));
                let place = first_not(0..all, |place| self.ids.read(place) < id);
                let is_there = place < all && self.ids.read(place as usize) == id;
                self.by_row.write(
                    word,
                    if is_there {
                        self.rows.read(place as usize)
                    } else {
                        MISSING
                    },
                );
                is_broken |= !is_there;
            }
            self.is_broken.write(index, is_broken.into());
        }
    }
}
