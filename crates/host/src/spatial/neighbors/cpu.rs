//! Builds neighbor lists on the CPU. Each row of cells is tested in SIMD, without branching on
//! distances, because such branches would be mispredicted half the time.

use std::array;

use corpuscle_kernels::spatial::neighbors::{BuildLists, CutoffSphere, Quad};
use rayon::prelude::*;

use crate::device::natively;
use crate::{Buffer, Real, Result};

const ROWS_PER_TASK: usize = 256;

/// Candidates tested at once. Most rows of cells have fewer.
const LANES: usize = 16;

/// For each byte, the positions of its set bits, lowest first.
static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0usize);
    while byte < 256 {
        let (mut rest, mut found) = (byte, 0);
        while rest != 0 {
            table[byte][found] = rest.trailing_zeros();
            (rest, found) = (rest & (rest - 1), found + 1);
        }
        byte += 1;
    }
    table
};

/// `scratch` receives the spheres as four separate arrays: x, y, z and squared range.
///
/// # Safety
/// As for a launch of `job`, with pointers to host memory.
pub(super) unsafe fn build_lists<T: Real>(
    job: &BuildLists<T>,
    scratch: &mut Buffer<T>,
) -> Result<()> {
    // SAFETY: guaranteed by the caller.
    let spheres: &[[T; 4]] =
        bytemuck::cast_slice(unsafe { job.search.reference_spheres.as_slice() });
    let (len, rows) = (
        spheres.len() + LANES,
        job.search.rows.len() - job.search.large_rows as usize,
    );
    scratch.reserve_with_slack(4 * len)?;
    let numbers = scratch.reserve_slice(4 * len)?;
    numbers
        .par_chunks_mut(len)
        .enumerate()
        .for_each(|(which, array)| {
            let pairs = array.par_iter_mut().zip(spheres).with_min_len(1 << 14);
            pairs.for_each(|(number, sphere)| *number = sphere[which]);
        });
    let arrays = array::from_fn(|which| &numbers[which * len..][..len]);
    (0..rows.div_ceil(ROWS_PER_TASK))
        .into_par_iter()
        .for_each_init(Vec::new, |found, task| {
            let job = *job;
            natively(
                #[inline(always)]
                move || {
                    for index in task * ROWS_PER_TASK..rows.min((task + 1) * ROWS_PER_TASK) {
                        // SAFETY: guaranteed by the caller, and each task has its own rows.
                        unsafe { build_list(&job, arrays, index, found) };
                    }
                },
            );
        });
    Ok(())
}

/// A bit mask of the spheres from `first` on that are within range of `own`.
#[inline(always)]
fn reached<T: Real>(own: CutoffSphere<T>, [x, y, z, ranges]: [&[T]; 4], first: usize) -> u32 {
    let lanes = first..first + LANES;
    let (x, y, z, ranges) = (
        &x[lanes.clone()],
        &y[lanes.clone()],
        &z[lanes.clone()],
        &ranges[lanes],
    );
    let mut bits = 0u16;
    for lane in 0..LANES {
        let sphere = CutoffSphere {
            position: [x[lane], y[lane], z[lane]],
            range_squared: ranges[lane],
        };
        bits |= u16::from(own.reaches(sphere)) << lane;
    }
    bits.into()
}

/// # Safety
/// As for [`build_lists`], and this call alone has the row. `found` is scratch.
#[inline(always)]
unsafe fn build_list<T: Real>(
    BuildLists { search, lists }: &BuildLists<T>,
    arrays: [&[T]; 4],
    index: usize,
    found: &mut Vec<u32>,
) {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let mut row = search.rows.read(index);
        let (own, mut count) = (search.reference_spheres.read(row.entry as usize), 0);
        search.walk(
            index,
            row,
            #[inline(always)]
            |entries| {
                let mut first = entries.start;
                loop {
                    if found.len() < count + LANES + 4 {
                        found.resize(2 * (count + LANES), 0);
                    }
                    let wanted = (1 << (entries.end - first).min(LANES as u32)) - 1;
                    let bits =
                        search.without(row, first, reached(own, arrays, first as usize) & wanted);
                    for (start, byte) in [(first, bits as u8), (first + 8, (bits >> 8) as u8)] {
                        // Writes all eight. The surplus is overwritten by the next batch.
                        for (entry, place) in found[count..count + 8]
                            .iter_mut()
                            .zip(SET_BITS[usize::from(byte)])
                        {
                            *entry = start + place;
                        }
                        count += byte.count_ones() as usize;
                    }
                    first += LANES as u32;
                    if first >= entries.end {
                        break;
                    }
                }
            },
        );
        row.quads = count.div_ceil(4) as u32;
        search.rows.write(index, row);
        if count > 0 && lists.holds(row) {
            let (list, filled) = (lists.of(index), &mut found[..count.next_multiple_of(4)]);
            filled[count..].fill(search.entries.len() as u32);
            for (place, &quad) in filled.as_chunks().0.iter().enumerate() {
                list.write(place, Quad(quad));
            }
        }
    }
}
