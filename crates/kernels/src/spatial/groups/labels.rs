//! Numbers the groups by falling size, and those of one size by their lowest index.

use bytemuck::{Pod, Zeroable};

use super::links::root;
use crate::arch::atomic;
use crate::arch::kernel::arguments;
use crate::{ForEach, Ptr};

/// The places of one element. They are mostly of few groups, which saves atomics.
const RUN: usize = 8;

arguments! {
    /// All but the order are indexed by place, and the last two are of use only at a root.
    pub struct Roots {
        pub order: Ptr<u32>,
        pub parents: Ptr<u32>,
        /// The number of members, from zero. Later the label.
        pub sizes: Ptr<u32>,
        /// The lowest index of a member, from `u64::MAX`.
        pub lowest: Ptr<u64>,
    }
}

impl Roots {
    #[inline(always)]
    fn runs(&self) -> usize {
        self.order.len().div_ceil(RUN)
    }

    #[inline(always)]
    fn run(&self, index: usize) -> core::ops::Range<usize> {
        index * RUN..self.order.len().min((index + 1) * RUN)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct CountMembers(pub Roots);

impl ForEach for CountMembers {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.runs()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let Roots {
            order,
            parents,
            sizes,
            lowest,
        } = self.0;
        // SAFETY: only atomics touch all but the order, which is only read.
        unsafe {
            let add = |group: u32, size: u32, least: u32| {
                if size > 0 {
                    atomic::add_u32(sizes, group as usize, size);
                    atomic::min_u64(lowest, group as usize, least.into());
                }
            };
            let (mut group, mut size, mut least) = (0, 0, u32::MAX);
            for place in self.0.run(index) {
                let own = root(parents, place as u32);
                if own != group {
                    add(group, size, least);
                    (group, size, least) = (own, 0, u32::MAX);
                }
                (size, least) = (size + 1, least.min(order.read(place)));
            }
            add(group, size, least);
        }
    }
}

arguments! {
    /// Lists the roots of the groups that are large enough, in any order, and labels all roots −1.
    pub struct ListGroups {
        pub roots: Roots,
        pub min_members: u64,
        /// Enough for any index. A key has the points outside the group above its lowest index.
        pub index_bits: u64,
        pub keys: Ptr<u64>,
        pub listed: Ptr<u32>,
        /// From zero.
        pub count: Ptr<u32>,
    }
}

impl ForEach for ListGroups {
    #[inline(always)]
    fn count(&self) -> usize {
        self.roots.runs()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let Roots {
            order,
            sizes,
            lowest,
            ..
        } = self.roots;
        // SAFETY: this call alone touches its places, and the counter gives it slots of its own.
        unsafe {
            let is_listed = |place: &usize| u64::from(sizes.read(*place)) >= self.min_members;
            let own = self.roots.run(index).filter(is_listed).count() as u32;
            let mut slot = if own > 0 {
                atomic::fetch_add_u32(self.count, 0, own) as usize
            } else {
                0
            };
            for place in self.roots.run(index) {
                if is_listed(&place) {
                    let others = order.len() as u64 - u64::from(sizes.read(place));
                    self.keys
                        .write(slot, others << self.index_bits | lowest.read(place));
                    self.listed.write(slot, place as u32);
                    slot += 1;
                }
                sizes.write(place, u32::MAX);
            }
        }
    }
}

arguments! {
    /// Labels the roots in the order that they have been sorted into.
    pub struct RankGroups {
        pub listed: Ptr<u32>,
        pub labels: Ptr<u32>,
    }
}

impl ForEach for RankGroups {
    #[inline(always)]
    fn count(&self) -> usize {
        self.listed.len()
    }

    #[inline(always)]
    unsafe fn element(&self, rank: usize) {
        // SAFETY: each root is listed once.
        unsafe {
            self.labels
                .write(self.listed.read(rank) as usize, rank as u32)
        }
    }
}

arguments! {
    /// Gives each point the label of its root, in the caller's order.
    pub struct Label {
        pub roots: Roots,
        pub labels: Ptr<i32>,
    }
}

impl ForEach for Label {
    #[inline(always)]
    fn count(&self) -> usize {
        self.labels.len()
    }

    #[inline(always)]
    unsafe fn element(&self, place: usize) {
        let Roots {
            order,
            parents,
            sizes,
            ..
        } = self.roots;
        // SAFETY: each place has an index of its own, and only atomics touch the parents.
        unsafe {
            let label = sizes.read(root(parents, place as u32) as usize);
            self.labels.write(order.read(place) as usize, label as i32);
        }
    }
}
