//! A set's neighbor searches, and the copies of columns that their pair loops read.
//!
//! A pair loop reads its neighbors from copies that have a row for each entry, ghost or not. A copy
//! is refreshed when a loop needs it and its column has been written since.

use std::collections::hash_map::{Entry, HashMap};

use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Inputs;
use corpuscle_kernels::loops::Slot;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};
use rayon::prelude::*;

use super::plain_lists::Slots;
use super::split_loops::Ghosts;
use super::{Column, IDS, NeighborSearch, POSITIONS, ParticleSet};
use crate::device::BUILTIN;
use crate::distributed::sources;
use crate::spatial::neighbors::{CellSearch, inputs};
use crate::{Buffer, Neighbors, Real, Result};

/// Between two sorts particles move about this many half skins, which leaves memory nearly in order.
const REBUILDS_PER_SORT: u32 = 8;

pub(super) struct Search<T: Real> {
    pub cell_search: CellSearch<T>,
    /// The column of each particle's own cutoff.
    pub cutoffs: Option<usize>,
    /// Of a split set, once it is built.
    pub ghosts: Option<Ghosts>,
    /// Of a split set, the records of the excluded pairs.
    pub exclusions: Option<usize>,
    /// Once a loop over neighbors has used it.
    pub slots: Option<Slots>,
    /// See `ForceSums`.
    pub force_sums: Buffer<f64>,
    pub built: bool,
    /// The versions of the positions and cutoffs that the spheres hold.
    refreshed_versions: Option<[u64; 2]>,
    /// For each column that has been read, the version that its copy holds.
    copies: HashMap<usize, (Option<u64>, Buffer<u32>)>,
    /// Refreshes since the last build, and how many the build before it lasted.
    pub age: u32,
    pub lifetime: u32,
    pub builds: u64,
}

impl<T: Real> Search<T> {
    pub fn has_copy(&self, column: usize, version: u64) -> bool {
        (self.copies.get(&column)).is_some_and(|(held, _)| *held == Some(version))
    }

    pub fn forget_copies(&mut self) {
        self.refreshed_versions = None;
        self.copies
            .values_mut()
            .for_each(|(version, _)| *version = None);
    }
}

impl<T: Real> ParticleSet<T> {
    /// A new search for pair loops. It is built when the first needs it, and again whenever a
    /// particle has moved half the skin or the set has changed.
    pub fn neighbors(&mut self, settings: Neighbors) -> Result<NeighborSearch> {
        self.searches.push(Search {
            cell_search: CellSearch::new(&self.device, settings)?,
            cutoffs: None,
            ghosts: None,
            exclusions: None,
            slots: None,
            force_sums: Buffer::scratch(&self.device, 0)?,
            built: false,
            refreshed_versions: None,
            copies: HashMap::new(),
            age: 0,
            lifetime: 0,
            builds: 0,
        });
        Ok(NeighborSearch(self.key(self.searches.len() - 1)))
    }

    /// Gives each particle its own cutoff in this search: a pair is within the larger of its two.
    /// The search's one cutoff then only sets the default skin. Waits.
    pub fn use_cutoffs(&mut self, search: NeighborSearch, cutoffs: Column<T>) -> Result<()> {
        let cutoffs = self.index(cutoffs.0)?;
        self.search_to_change(search)?.cutoffs = Some(cutoffs);
        Ok(())
    }

    /// Keeps these pairs of ids, and their images, out of this search, in place of any earlier. Waits.
    pub fn exclude(&mut self, search: NeighborSearch, pairs: &[[u64; 2]]) -> Result<()> {
        let unknown = pairs.as_flattened().iter().find(|&&id| id >= self.next_id);
        let given_out = format_args!("one of the {} that the set has given out", self.next_id);
        crate::error::require(
            unknown.is_none(),
            "an excluded id",
            unknown.unwrap_or(&0),
            given_out,
        )?;
        let (is_split, name) = (self.is_split(), format!("exclusions {}", self.data.len()));
        let changed = self.search_to_change(search)?;
        if !is_split {
            return changed.cell_search.exclude(pairs);
        }
        let records =
            (changed.exclusions).map_or_else(|| self.add_records::<[u64; 2]>(&name), Ok)?;
        self.searches[search.0.index].exclusions = Some(records);
        let mut both_ways = Vec::from_iter(pairs.iter().flat_map(|&[a, b]| [[a, b], [b, a]]));
        both_ways.par_sort_unstable();
        self.write_records(
            records,
            both_ways.into_par_iter().map(|pair| (pair[0], pair)),
        )
    }

    /// Builds a search now, whether it needs it or not. Waits for all but its last stage.
    pub fn rebuild(&mut self, search: NeighborSearch) -> Result<()> {
        self.search_to_change(search)?;
        if self.is_split() {
            self.build_split(search.0.index)
        } else if self.is_empty() {
            Ok(())
        } else {
            self.build(search.0.index)
        }
    }

    /// How often a search has been built. Waits.
    pub fn rebuilds(&mut self, search: NeighborSearch) -> Result<u64> {
        let index = self.index(search.0)?;
        self.wait().map(|()| self.searches[index].builds)
    }

    pub(super) fn search_to_change(&mut self, search: NeighborSearch) -> Result<&mut Search<T>> {
        let index = self.index(search.0)?;
        self.wait()?;
        self.searches[index].built = false;
        Ok(&mut self.searches[index])
    }

    /// Call this when rows have been added, removed or reordered.
    pub(super) fn forget_searches(&mut self) {
        self.arrangement += 1;
        self.are_members_found = false;
        self.searches
            .iter_mut()
            .for_each(|search| search.built = false);
    }

    /// For when the box has changed.
    pub(super) fn move_searches_to_domain(&mut self) -> Result<()> {
        self.arrangement += 1;
        let split = self.is_split();
        for search in &mut self.searches {
            search.built = search.built && !split && search.cell_search.set_domain(&self.domain)?;
            search.forget_copies();
        }
        Ok(())
    }

    pub(super) fn inputs(&self, cutoff: f64, cutoffs: Option<usize>) -> Inputs<T> {
        Inputs {
            cutoffs: cutoffs.map_or(Ptr::EMPTY, |column| self.ptr(column)),
            ids: self.ptr(IDS),
            ..inputs::<T, 3>(&self.device, self.ptr(POSITIONS), cutoff)
        }
    }

    pub(super) fn inputs_and_versions(&self, index: usize) -> (Inputs<T>, [u64; 2]) {
        let Search {
            cell_search,
            cutoffs,
            ..
        } = &self.searches[index];
        let versions =
            [POSITIONS, cutoffs.unwrap_or(POSITIONS)].map(|column| self.data[column].version);
        (
            self.inputs(cell_search.settings.cutoff(), *cutoffs),
            versions,
        )
    }

    /// Waits. The set is not empty, and no loop is waiting to be run again.
    pub(super) fn build(&mut self, index: usize) -> Result<()> {
        let (inputs, versions) = self.inputs_and_versions(index);
        let sorting = self.rebuilds_to_sort == 0;
        // SAFETY: the inputs are this set's, and a sort's order has every row once.
        unsafe {
            self.searches[index]
                .cell_search
                .sort(&self.domain, &inputs)?;
            if sorting {
                self.reorder(self.searches[index].cell_search.order.ptr())?;
                self.schedule_sort();
            }
            self.searches[index].cell_search.build(&inputs, sorting)?;
        }
        self.fill_slots(index)?;
        self.mark_built(index, versions);
        Ok(())
    }

    pub(super) fn schedule_sort(&mut self) {
        self.rebuilds_to_sort = REBUILDS_PER_SORT * self.searches.len() as u32;
    }

    pub(super) fn mark_built(&mut self, index: usize, versions: [u64; 2]) {
        self.rebuilds_to_sort -= 1;
        let search = &mut self.searches[index];
        search.forget_copies();
        (search.built, search.refreshed_versions, search.age) = (true, Some(versions), 0);
        search.builds += 1;
    }

    /// Enqueues refreshing a built search's spheres if they are stale, and tells whether they were.
    pub(super) fn refresh_spheres(
        &mut self,
        index: usize,
        halt: Ptr<u64>,
        turn: u64,
    ) -> Result<bool> {
        let (inputs, versions) = self.inputs_and_versions(index);
        let search = &mut self.searches[index];
        if search.refreshed_versions == Some(versions) {
            return Ok(false);
        }
        if self.len > 0 {
            // SAFETY: a search is forgotten when rows change.
            unsafe { search.cell_search.refresh(&inputs, 0, halt, turn)? };
        }
        (search.refreshed_versions, search.age) = (Some(versions), search.age.saturating_add(1));
        Ok(true)
    }

    /// Call this after enqueuing a loop that refreshes the spheres itself.
    pub(super) fn take_next_spheres(&mut self, index: usize) {
        let (_, versions) = self.inputs_and_versions(index);
        let search = &mut self.searches[index];
        search.cell_search.swap_spheres();
        (search.refreshed_versions, search.age) = (Some(versions), search.age.saturating_add(1));
    }

    /// A built search's copy of a column, whose refresh from this rank's rows is enqueued if it is stale.
    pub(super) fn copy_of(&mut self, index: usize, column: usize) -> Result<Slot> {
        let (search, storage) = (&mut self.searches[index], &self.data[column]);
        let (entries, len) = (
            search.cell_search.search.entries.len(),
            search.cell_search.search.spheres.len(),
        );
        let (version, copy) = match search.copies.entry(column) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((None, Buffer::scratch(&self.device, 0)?)),
        };
        let words = copy.reserve_with_slack(len * storage.words)?;
        if version.is_none() {
            // SAFETY: the spare spheres' rows are the copy's own.
            unsafe {
                self.device
                    .clear(words.part(entries * storage.words..words.len()))?
            };
        }
        if version.replace(storage.version) != Some(storage.version) && self.len > 0 {
            self.fill_copy(index, column, self.rows_of(column), 0)?;
        }
        Ok(Slot {
            address: words.address(),
            len: len as u64,
        })
    }

    /// Enqueues copying `source`, whose rows count from `first_row`, to the entries that it has.
    pub(super) fn fill_copy(
        &self,
        index: usize,
        column: usize,
        source: Rows,
        first_row: usize,
    ) -> Result<()> {
        let search = &self.searches[index];
        let (rows, copy) = (
            sources(search.cell_search.search.entries),
            &search.copies[&column].1,
        );
        let pick = PickRows {
            source,
            target: Rows::dense(copy.ptr(), self.data[column].words).part(0..rows.len()),
            rows,
            first_row: first_row as u64,
        };
        // SAFETY: the source is this set's, and the copy has a row for each entry.
        (self.device).stage("neighbors/copy", || unsafe {
            self.device.for_each(&BUILTIN, &pick)
        })
    }
}
