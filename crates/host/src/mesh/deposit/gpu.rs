//! The launches of a deposit, on `cuda` and `emulated`.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::mesh::deposit::{
    Canvas, Chunks, Count, FindLargeGroups, Groups, LARGE_GROUP, LONG, Paint, PaintLargeGroups,
    Particles, Place, Records, Route, SHORT, SLOTS, Source, Survey, TileSet, chunk_len, slot_words,
};

use super::plan::Arena;
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::primitives::scan::{ScanPlan, scan_rows};
use crate::{Buffer, Device, Real, Result, Scheme};

/// The number of batches in which particles are grouped, without and with weights. It keeps the
/// records, plus one batch's coarsely grouped copy, at 14 bytes per particle in `f32`, unless
/// the mesh has more nodes than there are particles.
const BATCHES: [usize; 2] = [2, 8];

/// Smaller batches would be dominated by launch overhead.
const MIN_BATCH: usize = 1 << 18;

/// Painting visits each tile once for each batch, which takes as long as about so many particles.
const MIN_BATCH_PER_TILE: usize = 256;

const CHUNK: usize = chunk_len(LONG);
const SURVEYED_CHUNKS: usize = 64;

/// With more runs than this in a chunk, grouping twice is faster than once.
const MAX_RUNS: usize = CHUNK / 5;

/// Small enough that a launch with no work returns quickly.
const MAX_BLOCKS_PER_MULTIPROCESSOR: usize = 48;

/// How the records of one call lie in memory.
struct Layout<T: Real> {
    batch_len: usize,
    records: Records<T>,
    /// Empty if there are so few tiles that one grouping pass always suffices.
    coarse: Records<T>,
    end: u64,
}

impl<T: Real> Layout<T> {
    fn new(address: u64, tiles: usize, count: usize, weighted: bool) -> Self {
        let two_steps = tiles > SLOTS;
        let batches = if two_steps {
            BATCHES[usize::from(weighted)]
        } else {
            1
        };
        let batch_len = count
            .div_ceil(batches)
            .max(MIN_BATCH.max(MIN_BATCH_PER_TILE * tiles))
            .next_multiple_of(LARGE_GROUP);
        let mut arena = Arena(address);
        Self {
            batch_len,
            records: arena.records(count, false, weighted),
            coarse: arena.records(
                if two_steps { batch_len.min(count) } else { 0 },
                true,
                weighted,
            ),
            end: arena.0,
        }
    }

    fn max_bytes(tiles: usize, count: usize) -> usize {
        Self::new(0, tiles, count, false)
            .end
            .max(Self::new(0, tiles, count, true).end) as usize
    }
}

pub(super) struct Scratch {
    order: usize,
    records: Buffer<u8>,
    /// Each tile's count, each coarse bin's counter, and the number of records in a batch.
    counts: Buffer<u32>,
    runs: Buffer<u32>,
    ends: Buffer<u32>,
    leaders: Buffer<u32>,
    slots: Buffer<u32>,
    scan: ScanPlan<u32>,
}

/// The shift from tiles to coarse bins. There are at most [`SLOTS`] bins, and about as many as each
/// has tiles.
fn coarse_shift(tiles: usize) -> u32 {
    let bits = tiles.next_power_of_two().ilog2();
    (bits / 2).max(bits.saturating_sub(SLOTS.ilog2()))
}

fn slots_len(order: usize, count: usize) -> usize {
    count / LARGE_GROUP * slot_words::<true>(order)
}

impl Scratch {
    pub fn bytes_needed<T: Real>(
        device: &Device,
        scheme: Scheme,
        tiles: usize,
        count: usize,
    ) -> u64 {
        let tables = (1 + BATCHES[1]) * tiles + SLOTS + 2 + count.div_ceil(LARGE_GROUP);
        Layout::<T>::max_bytes(tiles, count) as u64
            + bytes_of::<u32>(tables + slots_len(scheme.order(), count))
            + ScanPlan::<u32>::scratch_bytes(device, tiles)
    }

    pub fn new<T: Real>(
        device: &Device,
        scheme: Scheme,
        tiles: usize,
        count: usize,
    ) -> Result<Self> {
        Ok(Self {
            order: scheme.order(),
            records: Buffer::scratch(device, Layout::<T>::max_bytes(tiles, count))?,
            counts: Buffer::scratch(device, tiles + SLOTS + 1)?,
            runs: Buffer::scratch(device, 1)?,
            ends: Buffer::scratch(device, BATCHES[1] * tiles)?,
            leaders: Buffer::scratch(device, count.div_ceil(LARGE_GROUP))?,
            slots: device.zeros(slots_len(scheme.order(), count))?,
            scan: ScanPlan::new(device, tiles)?,
        })
    }

    /// Enqueues grouping the particles by tile, and stores the result's location in `canvas`.
    ///
    /// # Safety
    /// There is at least one particle, they are live on this device, and their tiling is the one
    /// that this was made for.
    pub unsafe fn group<T: Real>(
        &mut self,
        particles: Particles<T>,
        canvas: &mut Canvas<T>,
    ) -> Result<()> {
        let (device, count) = (&self.runs.device().clone(), particles.points.count());
        let tiles = particles.tiling.count();
        let address = self
            .records
            .reserve(Layout::<T>::max_bytes(tiles, count))?
            .address();
        let layout = Layout::new(address, tiles, count, !particles.weights.is_empty());
        if self.slots.len() < slots_len(self.order, count) {
            self.slots = device.zeros(slots_len(self.order, count))?;
        }
        canvas.records = layout.records;
        canvas.slots = self.slots.ptr();
        canvas.groups = Groups {
            ends: self.ends.ptr(),
            batches: count.div_ceil(layout.batch_len) as u64,
            batch_len: layout.batch_len as u64,
            tiles: tiles as u64,
            leaders: self.leaders.reserve(count.div_ceil(LARGE_GROUP))?,
        };
        for batch in 0..canvas.groups.batches as usize {
            // SAFETY: guaranteed by the caller.
            unsafe { self.group_batch(device, particles, &layout, batch)? };
        }
        Ok(())
    }

    /// # Safety
    /// As for [`group`](Self::group), and the layout is theirs.
    unsafe fn group_batch<T: Real>(
        &mut self,
        device: &Device,
        mut particles: Particles<T>,
        layout: &Layout<T>,
        batch: usize,
    ) -> Result<()> {
        let range = || batch * layout.batch_len..(batch + 1) * layout.batch_len;
        particles.points.coordinates = particles.points.coordinates.map(|all| all.part(range()));
        particles.points.first = range().start as u64;
        particles.weights = particles.weights.part(range());
        let records = Records {
            words: layout.records.words.map(|all| all.part(range())),
            weights: layout.records.weights.part(range()),
            ..layout.records
        };
        let (count, tiles, counts) = (
            particles.points.count(),
            particles.tiling.count(),
            self.counts.ptr(),
        );
        let coarse = Records {
            filled: counts.window(tiles + SLOTS, 1),
            ..layout.coarse
        };
        let (tile_counts, ends) = (
            counts.window(0, tiles),
            self.ends.ptr().window(batch * tiles, tiles),
        );

        let chunks = count.div_ceil(CHUNK);
        let (surveyed, runs) = (chunks.min(SURVEYED_CHUNKS), self.runs.ptr());
        let max_runs = (surveyed * MAX_RUNS) as u64;
        let direct = |counters| Route {
            runs,
            wanted: [0, max_runs],
            shift: 0,
            counters,
        };
        let second = |counters| Route {
            wanted: [max_runs + 1, u64::MAX],
            ..direct(counters)
        };
        let first = Route {
            shift: coarse_shift(tiles).into(),
            ..second(counts.window(tiles, SLOTS))
        };
        let step = Step {
            device,
            blocks: chunks.min(MAX_BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors()) as u32,
        };
        let two_steps = !coarse.tiles.is_empty();

        self.counts.clear()?;
        self.runs.clear()?;
        // SAFETY: guaranteed by the caller. Only one of the two routes runs, and each placement
        // follows the count and the scan of the same particles.
        unsafe {
            if two_steps {
                let chunks = Chunks {
                    source: particles,
                    step: (chunks / surveyed * CHUNK) as u64,
                };
                device.stage("deposit/survey", || {
                    device.launch(&BUILTIN, surveyed as u32, &Survey { chunks, runs })
                })?;
                step.count("deposit/count coarsely", particles, first)?;
                scan_rows(device, first.counters, coarse.filled)?;
                step.place::<_, LONG>("deposit/place coarsely", particles, first, coarse)?;
                step.count("deposit/count", coarse, second(tile_counts))?;
            }
            step.count("deposit/count", particles, direct(tile_counts))?;
            self.scan.run_unchecked(tile_counts, ends, coarse.filled)?;
            if two_steps {
                step.place::<_, LONG>("deposit/place", coarse, second(ends), records)?;
            }
            step.place::<_, SHORT>("deposit/place", particles, direct(ends), records)
        }
    }
}

struct Step<'a> {
    device: &'a Device,
    blocks: u32,
}

/// # Safety
/// For both, as for [`Device::launch`].
impl Step<'_> {
    unsafe fn count<S: Source>(&self, name: &'static str, source: S, route: Route) -> Result<()> {
        let kernel = Count {
            chunks: Chunks {
                source,
                step: CHUNK as u64,
            },
            route,
        };
        // SAFETY: guaranteed by the caller.
        self.device.stage(name, || unsafe {
            self.device.launch(&BUILTIN, self.blocks, &kernel)
        })
    }

    unsafe fn place<S: Source, const ITEMS: usize>(
        &self,
        name: &'static str,
        source: S,
        route: Route,
        to: Records<S::Real>,
    ) -> Result<()> {
        let kernel = Place::<S, ITEMS> {
            chunks: Chunks {
                source,
                step: chunk_len(ITEMS) as u64,
            },
            route,
            to,
        };
        // SAFETY: guaranteed by the caller.
        self.device.stage(name, || unsafe {
            self.device.launch(&BUILTIN, self.blocks, &kernel)
        })
    }
}

/// # Safety
/// The canvas is live on `device`, its records are grouped, and its mesh is exclusive.
pub(super) unsafe fn paint<T: Real, const ORDER: usize, const WIDE: bool>(
    device: &Device,
    canvas: Canvas<T>,
    sets: &[TileSet],
) -> Result<()> {
    let pieces: Ptr<u32> = canvas.groups.leaders;
    // SAFETY: guaranteed by the caller, and large groups are summed before their tiles.
    unsafe {
        if pieces.len() > 1 {
            device.stage("deposit/paint large groups", || {
                device.for_each(&BUILTIN, &FindLargeGroups(canvas.groups))?;
                device.launch(
                    &BUILTIN,
                    pieces.len() as u32,
                    &PaintLargeGroups::<_, ORDER, WIDE>(canvas),
                )
            })?;
        }
        device.stage("deposit/paint", || {
            sets.iter().try_for_each(|&set| {
                let kernel = Paint::<_, ORDER, WIDE>(Canvas { set, ..canvas });
                device.launch(&BUILTIN, set.count() as u32, &kernel)
            })
        })
    }
}
