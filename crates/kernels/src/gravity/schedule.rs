//! Divides the pairs among a fixed number of warps.
//!
//! Sources come in *tiles* of 32, and targets in *groups* of several tiles; one group fills a
//! warp's registers. A *task* is the sum of one tile's gravity on one group. Tasks are numbered
//! group by group, and each warp takes an equal range of them, so that all finish together for any
//! N.

use core::ops::Range;

use crate::arch::kernel::arguments;

const SHARE_FRACTION_BITS: u32 = 12;

arguments! {
    pub struct Schedule {
        /// 1 if the targets are the sources and each pair is visited once, else 0. If 1, a group
        /// sums only its own tiles and later ones.
        pub mutual: u64,
        pub tiles_per_group: u64,
        pub groups: u64,
        pub source_tiles: u64,
        pub tasks: u64,
        pub warps: u64,
        /// Tasks for each warp, in fixed point.
        pub share: u64,
    }
}

impl Schedule {
    pub fn new(
        targets: usize,
        sources: usize,
        tiles_per_group: usize,
        mutual: bool,
        most_warps: usize,
    ) -> Self {
        let mut schedule = Self {
            mutual: mutual.into(),
            tiles_per_group: tiles_per_group as u64,
            groups: targets.div_ceil(32 * tiles_per_group) as u64,
            source_tiles: sources.div_ceil(32) as u64,
            tasks: 0,
            warps: most_warps as u64,
            share: 0,
        };
        schedule.tasks = schedule.first_task(schedule.groups);
        if !mutual {
            // Here each warp needs sums of its own, so take none that would idle.
            schedule.warps = schedule.warps.min(schedule.tasks).max(1);
        }
        schedule.share = (schedule.tasks << SHARE_FRACTION_BITS).div_ceil(schedule.warps);
        schedule
    }

    /// The first tile that `group` sums.
    #[inline(always)]
    pub fn first_tile(&self, group: u64) -> u64 {
        self.mutual * group * self.tiles_per_group
    }

    #[inline(always)]
    pub fn first_task(&self, group: u64) -> u64 {
        group * self.source_tiles - self.first_tile(group) * group.saturating_sub(1) / 2
    }

    #[inline(always)]
    pub fn group_of(&self, task: u64) -> u64 {
        let (mut low, mut high) = (0, self.groups);
        while high - low > 1 {
            let middle = (low + high) / 2;
            if self.first_task(middle) <= task {
                low = middle;
            } else {
                high = middle;
            }
        }
        low
    }

    #[inline(always)]
    pub fn tasks_of(&self, warp: u64) -> Range<u64> {
        let start = |warp: u64| ((warp * self.share) >> SHARE_FRACTION_BITS).min(self.tasks);
        start(warp)..start(warp + 1)
    }

    /// Which group-sized slot of sums `warp` adds to while it holds `group`.
    ///
    /// Mutual sums have one slot for each group. Otherwise no two warps share a slot, which makes
    /// the result reproducible. Neither warp nor group ever decreases from one task to the next, so
    /// warp + group identifies the pair.
    #[inline(always)]
    pub fn slot(&self, warp: u64, group: u64) -> u64 {
        if self.mutual == 1 {
            group
        } else {
            warp + group
        }
    }

    pub fn slots(&self) -> usize {
        self.slot(self.warps - 1, self.groups) as usize
    }

    /// The slots that together hold the sums of `group`.
    #[inline(always)]
    pub fn slots_of(&self, group: u64) -> Range<u64> {
        if self.mutual == 1 || self.tasks == 0 {
            return group..group + 1;
        }
        let owner = |task: u64| (((task + 1) << SHARE_FRACTION_BITS) - 1) / self.share;
        let (first, last) = (self.first_task(group), self.first_task(group + 1) - 1);
        self.slot(owner(first), group)..self.slot(owner(last), group) + 1
    }
}
