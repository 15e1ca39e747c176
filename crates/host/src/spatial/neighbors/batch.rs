//! Neighbor lists of many small systems in one call.

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Entry;
use corpuscle_kernels::primitives::sort::KeyStarts;
use corpuscle_kernels::spatial::neighbors::{
    ArrangeBatch, BatchKeys, BatchLists, CELLS_PER_PARTICLE, CountMembers, GridAxis, ListHits,
    PackedHits, SPARE_SITES, SearchAgain, SearchBatch, Site, SizeGrids, Sweeps, SystemBox, Systems,
    WriteEdges,
};

use super::edges::{self, Edges, Lists};
use super::{NeighborLists, Neighbors};
use crate::device::BUILTIN;
use crate::error::require;
use crate::primitives::scan::ScanPlan;
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Domain, Real, Result, View};

/// Bounds the periodic images in reach, and so the time of a search with the wrong unit of length.
const MAX_WIDTHS_IN_CUTOFF: f64 = 32.0;

/// Keeps the numbers of all cells within 32 bits.
const MAX_PARTICLES: usize = 1 << 29;

/// Finds the full lists of many separate *systems*, each with its own box and periodic axes, as a
/// machine-learned potential needs them. Pairs and shifts are as for [`Neighbors`].
///
/// ```
/// use corpuscle::neighbors::Batch;
/// use corpuscle::{Device, Domain};
///
/// // A crystal of one atom, and a molecule of two.
/// let domains = [Domain::orthogonal([3.0; 3]), Domain::open()];
/// let positions = [[0.0f32, 0.0, 0.0], [0.0, 0.0, 0.0], [1.1, 0.0, 0.0]];
/// let lists = Batch::within(3.5).find(&Device::auto()?, &domains, &[0, 1, 1], &positions)?;
/// assert_eq!(lists.offsets, [0, 6, 7, 8]);
/// assert_eq!(lists.indices[6..], [2, 1]);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Batch {
    cutoff: f64,
}

impl Batch {
    /// Pairs closer than `cutoff`.
    pub fn within(cutoff: f64) -> Self {
        Self { cutoff }
    }

    /// A plan for any number of systems and particles. It allocates memory as needed.
    pub fn plan<T: Real>(&self, device: &Device) -> Result<BatchPlan<T>> {
        Neighbors::within(self.cutoff).check::<T>()?;
        let is_usable = self.cutoff > 0.0 && self.cutoff.is_finite();
        require(is_usable, "the cutoff", self.cutoff, "positive and finite")?;
        Ok(BatchPlan {
            cutoff: self.cutoff,
            boxes: Buffer::scratch(device, 0)?,
            grids: Buffer::scratch(device, 0)?,
            tables: Buffer::scratch(device, 0)?,
            keys: Buffer::scratch(device, 0)?,
            order: Buffer::scratch(device, 0)?,
            sites: Buffer::scratch(device, 0)?,
            sweeps: Buffer::scratch(device, 0)?,
            entries: Buffer::scratch(device, 0)?,
            hits: Buffer::scratch(device, 0)?,
            is_whole: Buffer::scratch(device, 0)?,
            sort: SortPlan::new(device, 0)?,
            cell_scan: ScanPlan::new(device, 0)?,
            scan: ScanPlan::new(device, 0)?,
            offsets: Buffer::scratch(device, 0)?,
            indices: Buffer::scratch(device, 0)?,
            shifts: Buffer::scratch(device, 0)?,
            used: Used::default(),
            precision: std::marker::PhantomData,
        })
    }

    /// Builds the lists, with shifts and no distances, from host slices. `systems` has each
    /// particle's index among the `domains`. Waits.
    pub fn find<T: Real>(
        &self,
        device: &Device,
        domains: &[Domain],
        systems: &[u32],
        positions: &[impl Copy + Into<[T; 3]>],
    ) -> Result<NeighborLists<T>> {
        let mut plan = self.plan::<T>(device)?;
        plan.update(
            domains,
            device.upload(systems)?.view(),
            device.upload_as(positions)?.view(),
        )?;
        Ok(NeighborLists {
            offsets: plan.offsets().to_vec()?,
            indices: plan.indices().to_vec()?,
            distances: Vec::new(),
            shifts: plan.shifts().to_vec()?,
        })
    }
}

/// How much of a plan's arrays the last update filled.
#[derive(Clone, Copy, Default)]
struct Used {
    boxes: usize,
    offsets: usize,
    pairs: usize,
}

impl Used {
    /// The pairs that `count` particles would have at the last update's mean, but no more than
    /// twice as many as then, so that one dense batch does not size a large one.
    fn pairs_among(self, count: usize) -> usize {
        (self.pairs.div_ceil(self.offsets.max(2) - 1) * count).min(2 * self.pairs)
    }
}

/// Builds and holds the lists of a [`Batch`].
pub struct BatchPlan<T: Real> {
    cutoff: f64,
    boxes: Buffer<SystemBox>,
    grids: Buffer<[GridAxis; 3]>,
    /// The systems' sizes and first cells, and the cells' starts.
    tables: Buffer<u32>,
    /// Holds each particle's number of neighbors afterwards.
    keys: Buffer<u32>,
    order: Buffer<u32>,
    sites: Buffer<Site>,
    sweeps: Buffer<Sweeps>,
    entries: Buffer<Entry>,
    hits: Buffer<PackedHits>,
    is_whole: Buffer<u32>,
    sort: SortPlan<u32>,
    cell_scan: ScanPlan<u32>,
    scan: ScanPlan<u64>,
    offsets: Buffer<u64>,
    indices: Buffer<u32>,
    shifts: Buffer<[i32; 3]>,
    used: Used,
    precision: std::marker::PhantomData<T>,
}

impl<T: Real> BatchPlan<T> {
    /// Builds the lists. `systems` has each particle's index among the `domains`, in any order.
    /// After an error the lists are empty. Waits.
    pub fn update(
        &mut self,
        domains: &[Domain],
        systems: View<'_, u32>,
        positions: View<'_, [T; 3]>,
    ) -> Result<()> {
        let (device, count) = (&self.keys.device().clone(), positions.len());
        let expected = std::mem::take(&mut self.used).pairs_among(count);
        let (sizes, limit) = (
            count + domains.len(),
            format_args!("at most {MAX_PARTICLES}"),
        );
        require(
            sizes <= MAX_PARTICLES,
            "the number of particles and systems",
            sizes,
            limit,
        )?;
        require(
            count == 0 || !domains.is_empty(),
            "the number of systems",
            0,
            "at least 1",
        )?;
        let boxes =
            (domains.iter().map(|domain| self.box_of(domain))).collect::<Result<Vec<_>>>()?;
        let cells = CELLS_PER_PARTICLE * count + boxes.len();
        let tables = self
            .tables
            .reserve_with_slack(2 * boxes.len() + cells + 2)?;
        let all = Systems {
            positions: positions.checked("positions", device, count)?,
            systems: systems.checked("systems", device, count)?,
            boxes: self.boxes.reserve_with_slack(boxes.len())?,
            cutoff: self.cutoff,
            sizes: tables.window(0, boxes.len()),
            grids: self.grids.reserve_with_slack(boxes.len())?,
            first_cells: tables.window(boxes.len(), boxes.len() + 1),
            faults: device.faults(),
        };
        self.boxes.first_mut(boxes.len()).write(&boxes)?;
        let (starts, offsets) = (
            tables.window(2 * boxes.len() + 1, cells + 1),
            self.offsets.reserve_with_slack(count + 1)?,
        );
        // SAFETY: the views are checked, and borrowed until the last wait. The rest is this plan's,
        // and each stage fills what the next one reads.
        let pairs = unsafe {
            let sorted = self.sort_by_cell(device, all, starts)?;
            // Room for twice the mean.
            let row_len = (2 * expected).div_ceil(4 * count.max(1));
            let search = SearchBatch {
                sorted,
                starts,
                counts: self.keys.ptr().part(0..count),
                hits: self.hits.reserve_with_slack(row_len * count)?,
                row_len: row_len as u64,
                is_whole: self.is_whole.reserve_with_slack(count)?,
            };
            device.stage("neighbors/count", || device.for_each(&BUILTIN, &search))?;
            (self.scan).run_unchecked(
                search.counts,
                offsets.window(0, count),
                offsets.window(count, 1),
            )?;
            self.write_lists(device, search, offsets, expected)?
        };
        self.used = Used {
            boxes: boxes.len(),
            offsets: count + 1,
            pairs,
        };
        Ok(())
    }

    /// Returns the number of pairs. It is not waited for unless they outgrow the arrays.
    ///
    /// # Safety
    /// The search and the scan of its counts into `offsets` are enqueued.
    unsafe fn write_lists(
        &mut self,
        device: &Device,
        search: SearchBatch<T>,
        offsets: Ptr<u64>,
        expected: usize,
    ) -> Result<usize> {
        let count = search.counts.len();
        loop {
            let room = self.indices.len().min(self.shifts.len());
            let lists = BatchLists {
                search,
                lanes: edges::lanes(device, expected, count),
                offsets,
                // A count that overflowed is too small for its list, which must then be left out.
                indices: self.indices.ptr().part(0..room.min(u32::MAX as usize - 1)),
                shifts: self.shifts.ptr(),
            };
            // SAFETY: guaranteed by the caller, and the two launches write different lists.
            device.stage("neighbors/write", || unsafe {
                device.for_each(&BUILTIN, &ListHits(lists))?;
                device.for_each(&BUILTIN, &SearchAgain(lists))
            })?;
            let pairs = self.offsets.view().slice(count..=count)?.to_vec()?[0] as usize;
            let limit = u32::MAX as usize;
            require(
                pairs < limit,
                "the number of pairs",
                pairs,
                format_args!("less than {limit}"),
            )?;
            if pairs <= room {
                return Ok(pairs);
            }
            self.indices.reserve_with_slack(pairs)?;
            self.shifts.reserve_with_slack(pairs)?;
        }
    }

    fn box_of(&self, domain: &Domain) -> Result<SystemBox> {
        let (_, rows) = domain.basis()?;
        for (row, _) in rows.iter().zip(domain.periodic()).filter(|axis| axis.1) {
            let width = row.length().recip();
            let limit = format_args!(
                "at most {MAX_WIDTHS_IN_CUTOFF} times a periodic box's width of {width}"
            );
            require(
                self.cutoff <= MAX_WIDTHS_IN_CUTOFF * width,
                "the cutoff",
                self.cutoff,
                limit,
            )?;
        }
        Ok(SystemBox {
            vectors: [0, 1, 2].map(|axis| domain.period(axis).into()),
            to_box: rows.map(Into::into),
        })
    }

    /// Enqueues sorting the particles, and finding where each cell `starts`.
    ///
    /// # Safety
    /// All arrays are live on `device`, the boxes are filled, and the tables exclusive.
    unsafe fn sort_by_cell(
        &mut self,
        device: &Device,
        all: Systems<T>,
        starts: Ptr<u32>,
    ) -> Result<ArrangeBatch<T>> {
        let (count, systems) = (all.positions.len(), all.boxes.len());
        let keys = self.keys.reserve_with_slack(count)?;
        let sorted = ArrangeBatch {
            all,
            order: self.order.reserve_with_slack(count)?,
            sites: self.sites.reserve_with_slack(count + SPARE_SITES)?,
            sweeps: self.sweeps.reserve_with_slack(count)?,
            entries: self.entries.reserve_with_slack(count)?,
        };
        // SAFETY: guaranteed by the caller, and each stage fills what the next one reads.
        unsafe {
            device.stage("neighbors/keys", || {
                device.clear(all.sizes)?;
                device.for_each(&BUILTIN, &CountMembers(all))?;
                device.for_each(&BUILTIN, &SizeGrids(all))
            })?;
            let (first_cells, total) = (
                all.first_cells.window(0, systems),
                all.first_cells.window(systems, 1),
            );
            self.cell_scan
                .run_unchecked(all.sizes, first_cells, total)?;
            device.stage("neighbors/keys", || {
                device.for_each(&BUILTIN, &BatchKeys { all, keys })
            })?;
            let bits = starts.len().next_power_of_two().ilog2();
            (self.sort).order(
                self.keys.first_mut(count),
                self.order.first_mut(count),
                0..bits,
            )?;
            device.stage("neighbors/cells", || {
                device.for_each(&BUILTIN, &KeyStarts { keys, starts })?;
                device.for_each(&BUILTIN, &sorted)
            })?;
        }
        Ok(sorted)
    }

    /// See [`NeighborPlan::offsets`](super::NeighborPlan::offsets).
    pub fn offsets(&self) -> View<'_, u64> {
        self.offsets.first(self.used.offsets)
    }

    /// For each entry, the neighbor's index among the particles of all systems.
    pub fn indices(&self) -> View<'_, u32> {
        self.indices.first(self.used.pairs)
    }

    /// For each entry, the vectors of its system's box to add to the neighbor.
    pub fn shifts(&self) -> View<'_, [i32; 3]> {
        self.shifts.first(self.used.pairs)
    }

    /// Enqueues writing a row for each entry, from the systems and positions of the last update.
    pub fn edges(
        &self,
        systems: View<'_, u32>,
        positions: View<'_, [T; 3]>,
        edges: Edges<'_, T>,
    ) -> Result<()> {
        let lists = Lists {
            offsets: self.offsets(),
            indices: self.indices(),
            shifts: self.shifts(),
        };
        let device = self.keys.device();
        let kernel = WriteEdges {
            systems: systems.checked("systems", device, positions.len())?,
            boxes: self.boxes.first(self.used.boxes).ptr(),
            ..edges.kernel(lists, positions)?
        };
        // SAFETY: the systems are checked, and the boxes are this plan's.
        unsafe { edges::write(device, &kernel) }
    }
}

impl<T: Real> fmt::Debug for BatchPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "BatchPlan(within {} on {})",
            self.cutoff,
            self.keys.device()
        )
    }
}
