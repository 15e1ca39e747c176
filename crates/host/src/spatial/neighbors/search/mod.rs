//! The stages of a cell search: sort by cell, fill the ghost cells, build the lists.

mod refresh;

use std::slice;

use bytemuck::{Zeroable, bytes_of_mut};
use corpuscle_kernels::geometry::{Entry, Extent, Inputs};
use corpuscle_kernels::spatial::neighbors::{
    BuildLists, CellPosition, CutoffSphere, Exclusions, FillEntries, FindSpans, Grid, Keys, Lists,
    LocateAmongLarge, NeighborStatistics, Partners, Quad, Row, SPARE_SPHERES, Search, Span,
};
use corpuscle_kernels::{Kernel, Ptr};

use super::deformation::Deformation;
use super::layout::{Layout, Layouts, Problem};
use super::sharing::OwnRows;
use super::tables::{Tables, last_of};
use super::{ExtentPlan, Neighbors, Sharing, Strategy, cpu};
use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, host_memory};
use crate::primitives::reduce::Reducer;
use crate::primitives::scan::require_indexable;
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Domain, Error, Real, Result};

/// Lists that are longer than this on average save too little for their memory.
const MAX_MEAN_QUADS: f64 = 250.0;

/// The inputs for positions of `D` = 2 or 3 coordinates, with one cutoff and with indices as ids.
pub(crate) fn inputs<T: Real, const D: usize>(
    device: &Device,
    positions: Ptr<[T; D]>,
    cutoff: f64,
) -> Inputs<T> {
    let along = |axis: usize| match axis < D {
        true => Ptr::new(
            positions.address() + (axis * size_of::<T>()) as u64,
            positions.len(),
            positions.stride(),
        ),
        false => Ptr::EMPTY,
    };
    Inputs {
        coordinates: [0, 1, 2].map(along),
        cutoffs: Ptr::EMPTY,
        cutoff,
        ids: Ptr::EMPTY,
        faults: device.faults(),
    }
}

/// The cells, entries and lists of one search, and their scratch memory.
pub(crate) struct CellSearch<T: Real> {
    pub settings: Neighbors,
    /// Set before a build whose inputs include ghosts from other ranks.
    pub sharing: Option<Sharing>,
    /// Whether a build may give particles with large cutoffs a grid of their own.
    pub separates_large: bool,
    /// Whether a build prepares for loops that refresh the entries themselves.
    pub links_ghosts: bool,
    /// The results of the last build.
    pub layouts: Layouts,
    /// The box of the last build, and how it has changed since.
    reference_domain: Domain,
    deformation: Option<Deformation>,
    pub search: Search<T>,
    pub lists: Lists,
    /// With `sharing`, the number of leading rows that have no ghost of another rank as a neighbor.
    pub interior_rows: usize,
    /// Where each cell inside the box starts among the rows, and where the last ends.
    pub inner_starts: Ptr<u32>,
    /// See `Exclusions`.
    pub exclusions: Buffer<[u64; 2]>,
    tags: Buffer<u32>,
    partners: Buffer<Partners>,
    /// The particles' indices, sorted by cell.
    pub order: Buffer<u32>,
    keys: Buffer<u32>,
    sort: SortPlan<u32>,
    tables: Tables,
    entries: Buffer<Entry>,
    spheres: Buffer<CutoffSphere<T>>,
    /// With `links_ghosts`, the spheres that such a loop writes while it reads the others.
    next_spheres: Ptr<CutoffSphere<T>>,
    links: Buffer<u32>,
    rows: Buffer<Row>,
    cell_positions: Buffer<CellPosition>,
    spans: Buffer<[Span; 3]>,
    quads: Buffer<Quad>,
    /// Scratch memory of the CPU's list builder.
    sphere_arrays: Buffer<T>,
    own_rows: OwnRows,
    extent_plan: ExtentPlan<T>,
    statistics: (Reducer<NeighborStatistics>, Buffer<[f64; 3]>),
    last_statistics: [f64; 3],
}

impl<T: Real> CellSearch<T> {
    pub fn new(device: &Device, settings: Neighbors) -> Result<Self> {
        settings.check::<T>()?;
        Ok(Self {
            settings,
            sharing: None,
            separates_large: true,
            links_ghosts: false,
            layouts: Layouts::empty(),
            reference_domain: Domain::open(),
            deformation: None,
            interior_rows: 0,
            search: Search::zeroed(),
            lists: Lists::zeroed(),
            inner_starts: Ptr::EMPTY,
            exclusions: Buffer::scratch(device, 0)?,
            tags: Buffer::scratch(device, 0)?,
            partners: Buffer::scratch(device, 0)?,
            order: Buffer::scratch(device, 0)?,
            keys: Buffer::scratch(device, 0)?,
            sort: SortPlan::new(device, 0)?,
            tables: Tables::new(device)?,
            entries: Buffer::scratch(device, 0)?,
            spheres: Buffer::scratch(device, 0)?,
            next_spheres: Ptr::EMPTY,
            links: Buffer::scratch(device, 0)?,
            rows: Buffer::scratch(device, 0)?,
            cell_positions: Buffer::scratch(device, 0)?,
            spans: Buffer::scratch(device, 0)?,
            quads: Buffer::scratch(device, 0)?,
            sphere_arrays: Buffer::scratch(device, 0)?,
            own_rows: OwnRows::new(device)?,
            extent_plan: ExtentPlan::new(device)?,
            statistics: (Reducer::new(device)?, device.zeros(1)?),
            last_statistics: [0.0; 3],
        })
    }

    /// Replaces the excluded pairs of ids. Takes effect at the next build. Waits.
    pub fn exclude(&mut self, pairs: &[[u64; 2]]) -> Result<()> {
        require_indexable(2 * pairs.len())?;
        let mut both_ways = host_memory::with_capacity(2 * pairs.len())?;
        both_ways.extend(pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]));
        both_ways.sort_unstable();
        self.exclusions = self.keys.device().upload(&both_ways)?;
        Ok(())
    }

    /// Chooses the cells, and enqueues sorting the particles into [`order`](Self::order). Waits if
    /// an axis is open, the box is dilute, or the particles have their own cutoffs.
    ///
    /// # Safety
    /// The inputs are live on this device, and there is at least one particle.
    #[inline(never)]
    pub unsafe fn sort(&mut self, domain: &Domain, inputs: &Inputs<T>) -> Result<()> {
        let (device, count) = (&self.keys.device().clone(), inputs.count());
        require_indexable(count)?;
        let mut extent = Extent {
            largest_cutoff: inputs.cutoff,
            ..Extent::zeroed()
        };
        if domain.periodic() != [true; 3] || !inputs.cutoffs.is_empty() {
            // SAFETY: guaranteed by the caller.
            extent = unsafe { self.extent_plan.measure(domain, inputs)? };
        }
        let problem = Problem {
            settings: &self.settings,
            domain,
            extent,
            particles: count,
            may_have_large: self.separates_large
                && self.sharing.is_none()
                && !inputs.cutoffs.is_empty(),
            // SAFETY: guaranteed by the caller.
            sample: &mut || unsafe { self.extent_plan.sample(inputs) },
        };
        self.layouts = Layouts::new::<T>(
            problem,
            self.sharing.map_or(0.0, |sharing| sharing.rounding),
        )?;
        (self.reference_domain, self.deformation) = (*domain, None);
        let keys = Keys {
            inputs: *inputs,
            cells: self.layouts.small.cells,
            first: 0,
            above: -1.0,
            keys: self.keys.reserve(count)?,
        };
        let of_large = self.layouts.large.map(|(above, large)| Keys {
            cells: large.cells,
            first: self.layouts.small.inner_cells() as u64,
            above,
            ..keys
        });
        self.order.reserve(count)?;
        // SAFETY: guaranteed by the caller, and there is a key for each particle.
        device.stage("neighbors/keys", || unsafe {
            ([keys].iter().chain(&of_large)).try_for_each(|keys| device.for_each(&BUILTIN, keys))
        })?;
        let cells: usize = self.layouts.all().map(Layout::inner_cells).sum();
        let bits = cells.next_power_of_two().ilog2();
        self.sort.order(
            self.keys.view_mut().slice(..count)?,
            self.order.view_mut().slice(..count)?,
            0..bits,
        )
    }

    /// Fills the entries and, if the strategy uses lists, enqueues building them. Waits.
    ///
    /// # Safety
    /// These inputs were just passed to `sort`. If `in_order`, they have since been reordered to
    /// match.
    #[inline(never)]
    pub unsafe fn build(&mut self, inputs: &Inputs<T>, in_order: bool) -> Result<()> {
        let (device, count) = (&self.keys.device().clone(), inputs.count());
        let previous_rows = self.search.rows.len();
        // SAFETY: guaranteed by the caller.
        let mut search = unsafe { self.fill(inputs, in_order)? };
        // To build lists, the CPU needs a second copy of the spheres. By default, skip the lists if
        // there is no memory for it.
        let low_on_memory = device.select(
            || self.sphere_arrays.is_empty() && device.check_memory(self.spheres.bytes()).is_err(),
            || false,
        );
        let wanted = self
            .settings
            .strategy
            .map_or(!low_on_memory, |strategy| strategy == Strategy::Verlet);
        let listed = wanted && self.settings.cutoff.is_finite();
        let rows = self.sharing.map_or(count, |sharing| sharing.copies.len());
        // The last build's statistics still apply if only a few particles have migrated.
        let tolerance = self.sharing.map_or(0, |_| rows / 16);
        let counted = listed && previous_rows.abs_diff(rows) <= tolerance;
        if counted {
            self.make_room(previous_rows, rows)?;
        }
        // SAFETY: guaranteed by the caller, and the entries are as many as the starts say.
        unsafe {
            if let Some(sharing) = self.sharing {
                let scratch = (&mut self.sort, &mut self.keys, &mut self.order);
                self.interior_rows = self.own_rows.select(&mut search, sharing.copies, scratch)?;
            }
            if listed && !counted {
                self.lists = Lists::zeroed();
                self.list(search)?;
                device.download(
                    self.statistics.1.ptr(),
                    slice::from_mut(&mut self.last_statistics),
                )?;
                self.make_room(rows, rows)?;
            }
            if listed && (counted || self.lists.room > 0) {
                self.list(search)?;
            }
        }
        self.search = search;
        Ok(())
    }

    /// Enqueues filling the entries and the rows. Waits for their number.
    ///
    /// # Safety
    /// As for [`build`](Self::build).
    unsafe fn fill(&mut self, inputs: &Inputs<T>, in_order: bool) -> Result<Search<T>> {
        let (device, count) = (&self.keys.device().clone(), inputs.count());
        // SAFETY: the keys have been sorted.
        let grids = unsafe {
            self.tables
                .fill(&self.layouts, self.keys.ptr().part(0..count))?
        };
        let (mut entries, mut small_rows) = (0_u32, count as u32);
        let mut downloads = vec![
            (
                last_of(grids[grids.len() - 1].padded),
                bytes_of_mut(&mut entries),
            ),
            (
                self.statistics.1.ptr().address(),
                bytes_of_mut(&mut self.last_statistics),
            ),
        ];
        downloads.extend(
            (grids.len() > 1).then(|| (last_of(grids[0].inner), bytes_of_mut(&mut small_rows))),
        );
        // SAFETY: all are this search's.
        unsafe { device.wait_with(&mut downloads)? };
        let (entries, small_rows) = (entries as usize, small_rows as usize);
        (self.search, self.inner_starts) = (Search::zeroed(), grids[0].inner);
        let (len, linked) = (entries + SPARE_SPHERES, usize::from(self.links_ghosts));
        let spheres = self.spheres.reserve_with_slack((2 + linked) * len)?;
        let links = self.links.reserve_with_slack(linked * entries)?;
        self.next_spheres = spheres.window(2 * len, linked * len);
        let cell_positions = self.cell_positions.reserve(grids.len() * count)?;
        let grid = |level: usize| {
            let positions = cell_positions.window(level * count, count);
            grids[level].layout.grid(grids[level].padded, positions)
        };
        let excludes = usize::from(!self.exclusions.is_empty());
        let search = Search {
            grid: grid(0),
            cells: grids[0].layout.cells,
            large_grid: self.layouts.large.map_or(Grid::zeroed(), |_| grid(1)),
            large_rows: (count - small_rows) as u64,
            spans: self.spans.reserve(count - small_rows)?,
            entries: self.entries.reserve_with_slack(entries)?,
            spheres: spheres.window(0, len),
            reference_spheres: spheres.window(len, len),
            rows: self.rows.reserve(count)?,
            exclusions: Exclusions {
                pairs: self.exclusions.ptr(),
                ids: inputs.ids,
                entries: self.entries.ptr().part(0..entries),
                tags: self.tags.reserve_with_slack(excludes * entries)?,
                partners: self.partners.reserve_with_slack(excludes * count)?,
            },
            with_self: self.settings.with_self.into(),
        };
        // SAFETY: guaranteed by the caller, and the entries are as many as the starts say.
        device.stage("neighbors/halo", || unsafe {
            let ranges = [[0, small_rows], [small_rows, count]];
            for (level, starts) in grids.iter().enumerate() {
                let fill = FillEntries {
                    range: ranges[level].map(|row| row as u64),
                    inputs: *inputs,
                    cells: starts.layout.cells,
                    order: self.order.ptr().part(0..if in_order { 0 } else { count }),
                    inner_starts: starts.inner,
                    starts: starts.padded,
                    margin: self.layouts.margin,
                    entries: search.entries,
                    spheres: search.spheres,
                    reference_spheres: search.reference_spheres,
                    next_spheres: self.next_spheres,
                    links,
                    rows: search.rows,
                    cell_positions: grid(level).cell_positions,
                };
                device.for_each(&BUILTIN, &fill)?;
            }
            if !search.exclusions.is_empty() {
                device.for_each(&BUILTIN, &search.exclusions)?;
            }
            let Some((_, large)) = self.layouts.large else {
                return Ok(());
            };
            let locate = LocateAmongLarge {
                inputs: *inputs,
                large_cells: large.cells,
                entries: search.entries,
                rows: search.rows.part(0..small_rows),
                cell_positions: search.large_grid.cell_positions,
            };
            device.for_each(&BUILTIN, &locate)?;
            device.for_each(&BUILTIN, &FindSpans { search })
        })?;
        Ok(search)
    }

    /// # Safety
    /// The search's entries are filled, and the lists have room for its rows.
    unsafe fn list(&mut self, search: Search<T>) -> Result<()> {
        let (device, lists) = (&self.keys.device().clone(), self.lists);
        // SAFETY: guaranteed by the caller.
        device.stage("neighbors/lists", || unsafe {
            let job = BuildLists { search, lists };
            let blocks = search.rows.len().div_ceil(BuildLists::<T>::BLOCK as usize);
            device.launch_or_cpu(&BUILTIN, blocks, &job, || {
                cpu::build_lists(&job, &mut self.sphere_arrays)
            })?;
            self.statistics.0.run(NeighborStatistics {
                rows: search.rows,
                result: self.statistics.1.ptr(),
            })
        })
    }

    /// Grows the lists so that nearly all of `rows` rows fit, using the last statistics, which were
    /// taken over `counted` rows.
    fn make_room(&mut self, counted: usize, rows: usize) -> Result<()> {
        let (device, [sum, squares, most]) = (&self.keys.device().clone(), self.last_statistics);
        let mean = sum / counted as f64;
        let deviation = (squares / counted as f64 - mean * mean).max(0.0).sqrt();
        // A row that overflows its list is slow. That delays a small launch, but is hidden in a
        // large one.
        let wanted = match rows < 1 << 22 {
            true => (most + 2.0).min(mean + 8.0 * deviation + 4.0),
            false => most.min(mean + 4.0 * deviation),
        };
        let room = (wanted.ceil() as usize).min(1 << 29);
        let interleave = device.tuning().list_interleave_bits;
        let rows = rows.next_multiple_of(1 << interleave);
        if rows * self.lists.room as usize > self.lists.quads.len() {
            self.lists = Lists::zeroed();
        }
        let len = (rows + self.sharing.map_or(0, |_| rows / 32)) * room;
        let more_bytes = bytes_of::<Quad>(len).saturating_sub(self.quads.bytes());
        // Reserve the spheres' size again, for the copies of columns that pair loops will make.
        let fits = device
            .check_memory(more_bytes.saturating_add(self.spheres.bytes()))
            .is_ok();
        let prefer_cells = mean > MAX_MEAN_QUADS || !fits;
        if room as u64 > self.lists.room && !(prefer_cells && self.settings.strategy.is_none()) {
            self.lists = Lists::zeroed();
            let quads = match self.quads.reserve(len) {
                // Another program may be using memory that appeared to be free.
                Err(Error::OutOfMemory { .. }) if self.settings.strategy.is_none() => return Ok(()),
                quads => quads?,
            };
            self.lists = Lists {
                quads,
                room: room as u64,
                interleave,
            };
        }
        Ok(())
    }
}
