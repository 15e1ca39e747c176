//! Sums over earlier tiles within one launch, by decoupled look-back (Merrill and Garland 2016).
//!
//! A block publishes its tile's own total at once, and the running total through its tile as soon
//! as it knows that. To learn what lies before its tile, it adds up the own totals of the tiles
//! before, back to the nearest running total. Blocks take their tiles from a counter, so a block
//! only ever waits for blocks that have started.
//!
//! A *report* holds either total in one word: 0 for none yet, the own total plus 1, or the running
//! total with the top bit set. Reports and the counter must be zero before the launch.

use crate::Ptr;
use crate::arch::{Shared, atomic, keep_loop_rolled, thread, warp};

/// The next tile, for the whole block.
///
/// # Safety
/// The whole block calls this. Only such calls touch `taken`, and a barrier comes before the next
/// write to the shared word `slot`.
#[inline(always)]
pub(crate) unsafe fn take_tile(taken: Ptr<u32>, slot: Ptr<u32, Shared>) -> usize {
    // SAFETY: guaranteed by the caller, and a barrier follows the one write.
    unsafe {
        if thread::thread_idx_x() == 0 {
            slot.write(0, atomic::fetch_add_u32(taken, 0, 1));
        }
        thread::sync_threads();
        slot.read(0) as usize
    }
}

/// Reports a tile's `total`, and returns the sum over the tiles before it. Each lane looks at one.
///
/// # Safety
/// One whole warp of each block calls this once, for the tile that the block has taken. The sum of
/// all totals is below 2^63.
#[inline(always)]
pub(crate) unsafe fn sum_before(reports: Ptr<u64>, tile: usize, total: u64) -> u64 {
    const RUNNING: u64 = 1 << 63;
    let (reports, lane) = (reports.dense(), warp::lane_id());
    let (mut sum, mut end) = (0, tile);
    // SAFETY: only atomics touch the reports, and the ballots make all lanes loop equally often.
    unsafe {
        if lane == 0 {
            atomic::store_u64(reports, tile, total + 1);
        }
        loop {
            keep_loop_rolled();
            let report = match end.checked_sub(lane as usize + 1) {
                Some(earlier) => atomic::load_u64(reports, earlier),
                None => RUNNING,
            };
            let running = warp::ballot(report >= RUNNING);
            // The lanes up to the first running total, or all of them.
            let needed = running ^ running.wrapping_sub(1);
            if warp::ballot(report == 0) & needed != 0 {
                continue;
            }
            let part = match needed >> lane & 1 == 1 {
                true if report >= RUNNING => report - RUNNING,
                true => report - 1,
                false => 0,
            };
            sum += warp::combine(part, u64::wrapping_add);
            if running != 0 {
                break;
            }
            end -= warp::SIZE as usize;
        }
        if lane == 0 {
            atomic::store_u64(reports, tile, RUNNING | (sum + total));
        }
    }
    sum
}

/// One of many counts that each tile has, which a single thread follows through the tiles. The
/// counts of all tiles but the last add up to less than 2^31.
#[derive(Clone, Copy)]
pub(crate) struct Tally {
    /// This count's report for each tile.
    pub reports: Ptr<u32>,
    pub tile: usize,
}

/// # Safety
/// For each method: the block has taken the tile, and only atomics touch the reports.
impl Tally {
    const RUNNING: u32 = 1 << 31;
    /// Reports that are loaded at once, to hide the latency.
    const WINDOW: usize = 4;

    #[inline(always)]
    pub unsafe fn report(self, count: u32) {
        // SAFETY: guaranteed by the caller.
        unsafe { atomic::store_u32(self.reports, self.tile, count + 1) }
    }

    /// The sum over the tiles before this one, whose own `count` has been reported.
    #[inline(always)]
    pub unsafe fn sum_before(self, count: u32) -> u32 {
        let (mut sum, mut end, mut is_known) = (0u32, self.tile as u32, false);
        while !is_known {
            keep_loop_rolled();
            let mut window = [Self::RUNNING; Self::WINDOW];
            for (back, report) in window.iter_mut().enumerate() {
                if (back as u32) < end {
                    let earlier = (end - 1 - back as u32) as usize;
                    // SAFETY: guaranteed by the caller.
                    *report = unsafe { atomic::load_u32(self.reports, earlier) };
                }
            }
            let mut goes_on = true;
            for report in window {
                goes_on &= report != 0;
                if goes_on {
                    is_known = report >= Self::RUNNING;
                    sum += report - if is_known { Self::RUNNING } else { 1 };
                    (end, goes_on) = (end.wrapping_sub(1), !is_known);
                }
            }
        }
        // SAFETY: guaranteed by the caller.
        unsafe { atomic::store_u32(self.reports, self.tile, Self::RUNNING | (sum + count)) };
        sum
    }
}
