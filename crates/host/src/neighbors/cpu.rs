//! Building lists on the CPU, where a branch on each distance would be guessed wrong half the time.

use corpuscle_kernels::ForEach;
use corpuscle_kernels::neighbors::{BuildLists, SPARE_SITES};
use rayon::prelude::*;

use crate::Real;
use crate::device::natively;

const ROWS_PER_TASK: usize = 256;

/// # Safety
/// As for a launch of `job`, with pointers to host memory and lists that are not interleaved.
pub(super) unsafe fn build_lists<T: Real>(job: &BuildLists<T, false>) {
    (0..job.count().div_ceil(ROWS_PER_TASK))
        .into_par_iter()
        .for_each_init(Vec::new, |found, task| {
            let job = *job;
            natively(
                #[inline(always)]
                move || {
                    for index in task * ROWS_PER_TASK..job.count().min((task + 1) * ROWS_PER_TASK) {
                        // SAFETY: the caller's promise, and each task has its own rows.
                        unsafe { build_list(&job, index, found) };
                    }
                },
            );
        });
}

/// # Safety
/// As for [`ForEach::element`]. `found` is scratch.
#[inline(always)]
unsafe fn build_list<T: Real>(
    BuildLists { search, lists }: &BuildLists<T, false>,
    index: usize,
    found: &mut Vec<u32>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let (mut row, sites) = (search.rows.read(index), search.listed_sites.as_slice());
        let (own, skipped, mut count) = (sites[row.entry as usize], search.excluded(row).entry, 0);
        search.walk(
            search.seats.read(index),
            #[inline(always)]
            |entries| {
                let (first, end) = (entries.start as usize, entries.end as usize);
                if found.len() < count + (end - first) + 2 * SPARE_SITES {
                    found.resize(2 * (count + (end - first + SPARE_SITES)), 0);
                }
                let found = found.as_mut_slice();
                for start in (first..end).step_by(SPARE_SITES) {
                    let four: &[_; SPARE_SITES] = sites[start..]
                        .first_chunk()
                        .expect("spare sites follow the last");
                    let near = four.map(
                        #[inline(always)]
                        |site| own.reaches(site),
                    );
                    for (entry, near) in (start as u32..).zip(near) {
                        // Every candidate is written, and the next overwrites one that is not near.
                        *found.get_unchecked_mut(count) = entry;
                        count += usize::from(near & (entry < entries.end) & (entry != skipped));
                    }
                }
            },
        );
        row.neighbors = count as u32;
        search.rows.write(index, row);
        if count > 0 && lists.holds(row) {
            found[count..count.next_multiple_of(4)].fill(search.entries.len() as u32);
            let list = lists.of(index);
            for (place, &quad) in found[..count.next_multiple_of(4)]
                .as_chunks()
                .0
                .iter()
                .enumerate()
            {
                list.write(place, corpuscle_kernels::neighbors::Quad(quad));
            }
        }
    }
}
