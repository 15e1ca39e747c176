//! The drawing loop on the GPU.
//!
//! A warp holds a window in registers, as 8 × 4 lanes with several pixels each. For a few particles
//! at a time, each lane evaluates eight pixels of one factor into shared memory. Then all lanes
//! accumulate the outer products.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Draw, Record, Span, TASK, TERMS_PER_PASS};
use crate::arch::{Shared, keep_loop_rolled, shared, thread, warp};
use crate::{Kernel, Number, Ptr};

pub const WARPS_PER_BLOCK: usize = 4;

/// The pixels of a factor that one lane stages.
const SEGMENT: usize = 8;

/// Padded by one to avoid bank conflicts.
const SEGMENT_STRIDE: usize = SEGMENT + 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
struct Terms([f32; TERMS_PER_PASS]);

/// Draws the classes whose windows are `SIDE` pixels wide: 8, 16, 24 or 32.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Gather<const SIDE: usize>(pub Draw);

impl<const SIDE: usize> Kernel for Gather<SIDE> {
    const BLOCK: u32 = WARPS_PER_BLOCK as u32 * warp::SIZE;
    const RESIDENT_BLOCKS: u32 = if SIDE == 16 { 4 } else { 3 };
    const SHARED_BYTES: u32 = Self::BLOCK * (SEGMENT_STRIDE * size_of::<Terms>()) as u32;

    #[inline(always)]
    unsafe fn run(&self) {
        let draw = &self.0;
        // SAFETY: the control flow of these loops is uniform across the warp.
        unsafe {
            let in_block = warp::index_in_block() as usize;
            let staged = shared::array(
                in_block * 32 * SEGMENT_STRIDE * size_of::<Terms>(),
                32 * SEGMENT_STRIDE,
            );
            let start = (thread::block_idx_x() as usize * WARPS_PER_BLOCK + in_block) * TASK;
            let count = draw.keys.len();
            let mut task = start.min(count) as u32..(start + TASK).min(count) as u32;
            while let Some((run, class, cell)) = draw.next_run::<SIDE>(&mut task) {
                // Reloading the class each time frees its registers for the inner loop.
                for y in draw.spans(&draw.classes.read(class), cell[1], 1) {
                    for x in draw.spans(&draw.classes.read(class), cell[0], 0) {
                        self.window(run.clone(), class, [x, y], staged);
                    }
                }
            }
        }
    }
}

impl<const SIDE: usize> Gather<SIDE> {
    /// Segments in a factor. Lane (i, j) holds the columns i + 8a and the rows j + 4b.
    const SEGMENTS: usize = SIDE / SEGMENT;
    const LANES_PER_PARTICLE: usize = 2 * Self::SEGMENTS;
    const BATCH: u32 = (32 / Self::LANES_PER_PARTICLE) as u32;
    /// The records fetched at a time: whole batches.
    const FETCHED: u32 = 32 / Self::BATCH * Self::BATCH;

    /// # Safety
    /// As for [`Kernel::run`], and the whole warp calls it with the same arguments.
    #[inline(always)]
    unsafe fn window(
        &self,
        run: Range<u32>,
        which: usize,
        spans: [Span; 2],
        staged: Ptr<Terms, Shared>,
    ) {
        let (draw, lane) = (&self.0, warp::lane_id());
        // SAFETY: the classes are only read.
        let class = unsafe { draw.classes.read(which) };
        let is_x = lane as usize % Self::LANES_PER_PARTICLE < Self::SEGMENTS;
        let (span, aspect, blur) = match is_x {
            true => (spans[0], class.aspect[0], class.level.blurs[0]),
            false => (spans[1], class.aspect[1], class.level.blurs[1]),
        };
        let first_edge = (lane as usize % Self::SEGMENTS * SEGMENT) as f32;

        let mut sums = [[0.0; 4]; 8];

        // SAFETY: the records and tables are only read. A lane writes its own segment, with a
        // warp barrier on either side of the others' reads.
        unsafe {
            for pass in 0..draw.passes as usize {
                let mut first = run.start;
                while first < run.end {
                    // The records lie scattered, so fetch about 32 at once.
                    let index = draw.order.read((first + lane).min(run.end - 1) as usize);
                    let fetched = draw.records.read(index as usize);
                    let (mut done, count) = (0, (run.end - first).min(Self::FETCHED));
                    while done < count {
                        let record: Record =
                            warp::shuffle(fetched, done + lane / Self::LANES_PER_PARTICLE as u32);
                        let (position, weight) = if is_x {
                            (record.position[0], record.weight)
                        } else {
                            (record.position[1], 1.0)
                        };
                        let factor = draw.factor(&record, position, span, aspect, blur, pass);
                        let mut below = factor.below(first_edge);
                        warp::sync_warp();
                        for pixel in 0..SEGMENT {
                            let above = factor.below(first_edge + (pixel + 1) as f32);
                            let terms = above.since(below, weight);
                            staged.write(lane as usize * SEGMENT_STRIDE + pixel, Terms(terms));
                            below = above;
                        }
                        warp::sync_warp();
                        for particle in 0..(count - done).min(Self::BATCH) {
                            keep_loop_rolled();
                            Self::add_particle(&mut sums, staged, particle as usize);
                        }
                        done += Self::BATCH;
                    }
                    first += Self::FETCHED;
                }
            }

            let (class, unit) = (&draw.classes.read(which), draw.unit.read(0)[0]);
            let corner = [
                spans[0].start + lane as i32 % 8,
                spans[1].start + lane as i32 / 8,
            ];
            for (b, row) in sums[..2 * Self::SEGMENTS].iter().enumerate() {
                for (a, &sum) in row[..Self::SEGMENTS].iter().enumerate() {
                    draw.add(
                        class,
                        [corner[0] + 8 * a as i32, corner[1] + 4 * b as i32],
                        sum,
                        unit,
                    );
                }
            }
        }
    }

    /// # Safety
    /// The particle's factors are staged, and no lane writes them meanwhile.
    #[inline(always)]
    unsafe fn add_particle(sums: &mut [[f32; 4]; 8], staged: Ptr<Terms, Shared>, particle: usize) {
        let lane = warp::lane_id() as usize;
        let start = particle * Self::LANES_PER_PARTICLE * SEGMENT_STRIDE;
        let len = Self::SEGMENTS * SEGMENT_STRIDE;
        let along_x = staged.window(start + lane % 8, len - 8);
        let along_y = staged.window(start + len + lane / 8, len - 4);
        let mut columns = [Terms::zeroed(); 4];
        // SAFETY: guaranteed by the caller.
        unsafe {
            for (a, column) in columns[..Self::SEGMENTS].iter_mut().enumerate() {
                *column = along_x.read(a * SEGMENT_STRIDE);
            }
            for (b, row) in sums[..2 * Self::SEGMENTS].iter_mut().enumerate() {
                let Terms(y) = along_y.read(b / 2 * SEGMENT_STRIDE + 4 * (b % 2));
                for term in 0..TERMS_PER_PASS {
                    for (sum, Terms(x)) in row.iter_mut().zip(&columns[..Self::SEGMENTS]) {
                        *sum = Number::mul_add(x[term], y[TERMS_PER_PASS - 1 - term], *sum);
                    }
                }
            }
        }
    }
}
