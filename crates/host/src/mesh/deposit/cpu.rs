//! The deposit on the CPU. It uses the GPU's records, tiles and integer sums, so results are
//! identical.

use std::ops::{AddAssign, Range};

use corpuscle_kernels::Ptr;
use corpuscle_kernels::arch::fault::Fault;
use corpuscle_kernels::mesh::deposit::{
    Canvas, LARGE_GROUP, NOWHERE, Particles, Record, Source, TileSet, Total, Units, record_words,
};
use rayon::prelude::*;

use super::plan::Arena;
use crate::device::buffer::bytes_of;
use crate::device::natively;
use crate::{Buffer, Device, Real, Result};

pub(super) struct Scratch {
    records: Buffer<u8>,
    /// A row for each part of the particles, with a counter for each tile.
    counters: Buffer<u32>,
}

/// The number of parts to split the particles into: one per thread, as long as the counters stay
/// small compared with the particles.
fn parts(tiles: usize, count: usize) -> usize {
    (count / (4 * tiles).max(4096)).clamp(1, rayon::current_num_threads())
}

fn record_bytes<T: Real>(count: usize) -> usize {
    let mut arena = Arena(0);
    arena.records::<T>(count, false, true);
    arena.0 as usize
}

/// Calls `visit(index, tile, record)` for each of some particles that touches a node.
///
/// # Safety
/// The particles are live on the host.
#[inline(always)]
unsafe fn each_record<T: Real>(
    particles: Particles<T>,
    indices: Range<usize>,
    mut visit: impl FnMut(usize, usize, Record),
) {
    natively(
        #[inline(always)]
        move || {
            for index in indices {
                // SAFETY: guaranteed by the caller.
                let (tile, record) = unsafe { particles.locate(index) };
                if tile != NOWHERE {
                    visit(index, tile as usize, record);
                }
            }
        },
    );
}

impl Scratch {
    pub fn bytes_needed<T: Real>(tiles: usize, count: usize) -> u64 {
        record_bytes::<T>(count) as u64 + bytes_of::<u32>(parts(tiles, count) * tiles)
    }

    pub fn new<T: Real>(device: &Device, tiles: usize, count: usize) -> Result<Self> {
        Ok(Self {
            records: Buffer::scratch(device, record_bytes::<T>(count))?,
            counters: Buffer::scratch(device, parts(tiles, count) * tiles)?,
        })
    }

    /// Groups the particles by tile, and stores the result's location in `canvas`.
    ///
    /// # Safety
    /// The particles are live on the host.
    pub unsafe fn group<T: Real>(
        &mut self,
        particles: Particles<T>,
        canvas: &mut Canvas<T>,
    ) -> Result<()> {
        let (device, count, tiles) = (
            self.records.device().clone(),
            particles.points.count(),
            particles.tiling.count(),
        );
        let (parts, weighted) = (parts(tiles, count), !particles.weights.is_empty());
        let part = |index: usize| count * index / parts..count * (index + 1) / parts;
        let records = Arena(self.records.reserve(record_bytes::<T>(count))?.address())
            .records(count, false, weighted);
        let counters = self.counters.reserve_slice(parts * tiles)?;

        device.stage("deposit/count", || {
            counters
                .par_chunks_mut(tiles)
                .enumerate()
                .for_each(|(index, row)| {
                    row.fill(0);
                    // SAFETY: guaranteed by the caller.
                    unsafe { each_record(particles, part(index), |_, tile, _| row[tile] += 1) };
                });
            let mut start = 0;
            for tile in 0..tiles {
                for counter in counters[tile..].iter_mut().step_by(tiles) {
                    start += std::mem::replace(counter, start);
                }
            }
            Ok(())
        })?;
        device.stage("deposit/place", || {
            // SAFETY: guaranteed by the caller, and the counts give each particle its own place.
            counters
                .par_chunks_mut(tiles)
                .enumerate()
                .for_each(|(index, row)| unsafe {
                    each_record(particles, part(index), move |index, tile, record| {
                        let place = row[tile] as usize;
                        row[tile] += 1;
                        for (words, word) in
                            records.words.iter().zip(record).take(record_words::<T>())
                        {
                            words.write(place, word);
                        }
                        if weighted {
                            records.weights.write(place, particles.weights.read(index));
                        }
                    });
                });
            Ok(())
        })?;
        canvas.records = records;
        canvas.groups.ends = self.counters.ptr().window((parts - 1) * tiles, tiles);
        Ok(())
    }
}

/// A [`Total`] as one machine integer.
trait Sum: Copy + Default + AddAssign + Send {
    fn of(total: Total) -> Self;
    fn total(self) -> Total;
}

macro_rules! sum {
    ($($type:ty),*) => {$(
        impl Sum for $type {
            #[inline(always)]
            fn of(total: Total) -> Self {
                Self::from(total.upper) << 32 | Self::from(total.low)
            }

            #[inline(always)]
            fn total(self) -> Total {
                Total { upper: (self >> 32) as i64, low: self as u32 }
            }
        }
    )*};
}
sum!(i64, i128);

/// # Safety
/// The canvas is live on the host, its records are grouped, its mesh is exclusive, and no two
/// tiles of a set share a node.
pub(super) unsafe fn paint<T: Real, const ORDER: usize, const WIDE: bool>(
    device: &Device,
    canvas: Canvas<T>,
    sets: &[TileSet],
) -> Result<()> {
    device.stage("deposit/paint", || {
        for set in sets {
            // SAFETY: guaranteed by the caller.
            (0..set.count() as u32)
                .into_par_iter()
                .for_each(|index| unsafe {
                    match WIDE {
                        true => paint_tile::<T, i128, ORDER, WIDE>(&canvas, set.tile(index)),
                        false => paint_tile::<T, i64, ORDER, WIDE>(&canvas, set.tile(index)),
                    }
                });
        }
        Ok(())
    })
}

/// # Safety
/// As for [`paint`].
unsafe fn paint_tile<T: Real, S: Sum, const ORDER: usize, const WIDE: bool>(
    canvas: &Canvas<T>,
    tile: [u32; 3],
) {
    let (index, ends): (_, Ptr<u32>) = (canvas.tiling.index(tile) as usize, canvas.groups.ends);
    // SAFETY: guaranteed by the caller.
    unsafe {
        let records = index.checked_sub(1).map_or(0, |before| ends.read(before)) as usize
            ..ends.read(index) as usize;
        if !records.is_empty() {
            add_to_mesh::<T, S, WIDE>(
                canvas,
                tile,
                &mut sum_records::<T, S, ORDER, WIDE>(canvas, records),
            );
        }
    }
}

/// # Safety
/// The canvas is live on the host, and these records are of one tile.
unsafe fn sum_records<T: Real, S: Sum, const ORDER: usize, const WIDE: bool>(
    canvas: &Canvas<T>,
    records: Range<usize>,
) -> Vec<S> {
    // SAFETY: guaranteed by the caller.
    unsafe {
        if records.len() > 4 * LARGE_GROUP {
            let middle = records.start.midpoint(records.end);
            let half = |records| move || sum_records::<T, S, ORDER, WIDE>(canvas, records);
            let (mut sums, others) =
                rayon::join(half(records.start..middle), half(middle..records.end));
            sums.iter_mut()
                .zip(others)
                .for_each(|(sum, other)| *sum += other);
            return sums;
        }
        let Canvas {
            grid,
            tiling,
            records: all,
            weight_scales,
            ..
        } = *canvas;
        // One extra, because the last row is padded with a zero.
        let mut sums = vec![S::default(); tiling.nodes() + 1];
        let (units, nodes) = (Units::<WIDE>::new(weight_scales), sums.as_mut_slice());
        natively(
            #[inline(always)]
            move || {
                for index in records {
                    let (record, weight) = (all.read(index), units.weight(all.weights, index));
                    tiling.spread::<T, ORDER>(
                        &grid,
                        record,
                        weight,
                        #[inline(always)]
                        |patch| {
                            if WIDE || ORDER < 3 {
                                return patch
                                    .each::<WIDE>(|_, node, share| nodes[node] += S::of(share));
                            }
                            patch.each_row(
                                #[inline(always)]
                                |first, shares| {
                                    for (sum, low) in nodes[first..first + 4].iter_mut().zip(shares)
                                    {
                                        *sum += S::of(Total { upper: 0, low });
                                    }
                                },
                            );
                        },
                    );
                }
            },
        );
        sums
    }
}

/// # Safety
/// The canvas is live on the host, and nothing else touches the tile's nodes meanwhile.
unsafe fn add_to_mesh<T: Real, S: Sum, const WIDE: bool>(
    canvas: &Canvas<T>,
    tile: [u32; 3],
    sums: &mut [S],
) {
    let Canvas {
        grid,
        tiling,
        mesh,
        faults,
        ..
    } = canvas;
    let [_, y, z] = tiling.sides.map(|side| side as usize);
    if tiling.overlaps_itself() {
        for node in 0..tiling.nodes() {
            let sum = std::mem::take(&mut sums[node]);
            sums[tiling.first_duplicate(node as u32) as usize] += sum;
        }
    }
    // For each axis, the nodes that exist, as (index in the tile, index in the mesh).
    let [planes, rows, columns] = [0, 1, 2].map(|index| {
        let (axis, corner) = (&grid.axes[index], tile[index] << tiling.bits[index]);
        let nodes = (0..tiling.distinct[index] as usize)
            .map(|step| (step, axis.node(corner, step as u32) as usize));
        nodes
            .filter(|&(_, node)| node < axis.nodes as usize)
            .collect::<Vec<_>>()
    });
    // SAFETY: guaranteed by the caller. Nodes of a partial tile that belong to another tile have a
    // zero sum, and are not written.
    unsafe {
        let units = Units::<WIDE>::new(canvas.weight_scales);
        for &(a, i) in &planes {
            for &(b, j) in &rows {
                let row = (i * grid.axes[1].nodes as usize + j) * grid.axes[2].nodes as usize;
                for &(c, k) in &columns {
                    let total = sums[(a * y + b) * z + c].total();
                    if !total.is_zero() {
                        let value = units.value::<T>(total);
                        faults.require(value.is_finite(), Fault::Node, row + k);
                        mesh.write(row + k, mesh.read(row + k) + value);
                    }
                }
            }
        }
    }
}
