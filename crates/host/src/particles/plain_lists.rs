//! The loop that hands a particle its neighbors one by one, with its lists and its pair columns.

use bytemuck::Pod;
use corpuscle_kernels::loops::{NeighborKernel, NeighborLoop, Neighborhood};
use corpuscle_kernels::particles::plain_lists::{
    CountSlots, FillSlots, ForgetParted, Partner, PlainLists,
};
use corpuscle_kernels::primitives::rows::Rows;

use super::bind::{self, Use};
use super::loops::{ROWS_PER_CPU_TASK, launch_each};
use super::queue::{Command, Tables};
use super::records::Records;
use super::{Bind, NeighborSearch, PairColumn, ParticleSet};
use crate::device::BUILTIN;
use crate::error::require;
use crate::primitives::scan::ScanPlan;
use crate::{Buffer, Device, Module, Real, Result};

/// The buffers behind a search's [`PlainLists`].
pub(super) struct Slots {
    /// The column of the runs, which follows the particles as rows are sorted and removed.
    runs: usize,
    /// Once there are pair columns, the records of those runs. The partners are the first pool, and the columns follow.
    state: Option<usize>,
    entries: Buffer<u32>,
    images: Buffer<[i32; 3]>,
}

impl<T: Real> ParticleSet<T> {
    /// A new value of zero for each particle's side of each pair of a search, which a
    /// [`neighbor_loop`](Self::neighbor_loop) takes as a `PairState<V>`. Waits.
    pub fn add_pair_column<V: Pod>(
        &mut self,
        search: NeighborSearch,
        name: &str,
    ) -> Result<PairColumn<V>> {
        self.search_to_change(search)?;
        let &mut Slots { runs, state, .. } = self.slots_of(search)?;
        let state = state.map_or_else(|| self.add_partners(runs), Ok)?;
        self.slots_of(search)?.state = Some(state);
        let len = self.data[self.records[state].pools[0]].fixed_len;
        let key = self.add_storage::<V>(name, len)?;
        self.records[state].pools.push(key.index);
        Ok(PairColumn::new(key))
    }

    /// Returns the index of their records.
    fn add_partners(&mut self, runs: usize) -> Result<usize> {
        let partners = self.add_storage::<Partner>(&format!("partners {runs}"), Some(0))?;
        // SAFETY: the column is this set's. Its runs are of lists that had no partners.
        unsafe { self.device.clear(self.rows_of(runs).all_words())? };
        self.records.push(Records {
            runs,
            pools: vec![partners.index],
        });
        Ok(self.records.len() - 1)
    }

    /// The partners and then the pair columns, or none.
    fn pools_of(&self, state: Option<usize>) -> &[usize] {
        state.map_or(&[], |state| &self.records[state].pools)
    }

    /// Enqueues `kernel` on each particle, with an iterator over its `neighbors`. Otherwise as
    /// [`pair_loop`](Self::pair_loop), and `module` lists `NeighborLoop<K>`.
    pub fn neighbor_loop<K: NeighborKernel<Real = T>>(
        &mut self,
        module: &Module,
        neighbors: NeighborSearch,
        kernel: K,
        own: impl Bind<K::Own>,
        other: impl Bind<K::Other>,
    ) -> Result<()> {
        self.queue.check::<NeighborLoop<K>>(module)?;
        let command = Command {
            search: Some(self.index(neighbors.0)?),
            others: self.indices(other)?,
            ..self.command(module, kernel, bind::list(own), launch_neighbors::<K>)?
        };
        let state = self.slots_of(neighbors)?.state;
        for &(index, _) in command.own.iter().filter(|(_, used)| *used == Use::ByPair) {
            let is_own = self.pools_of(state).contains(&index);
            require(
                is_own,
                "a pair column",
                &self.data[index].name,
                "one of the loop's search",
            )?;
        }
        self.submit(command)
    }

    /// From the first call on, each build of the search also makes plain lists.
    fn slots_of(&mut self, search: NeighborSearch) -> Result<&mut Slots> {
        let index = self.index(search.0)?;
        if self.searches[index].slots.is_none() {
            self.search_to_change(search)?;
            self.searches[index].slots = Some(Slots {
                entries: Buffer::scratch(&self.device, 0)?,
                images: Buffer::scratch(&self.device, 0)?,
                state: None,
                runs: self
                    .add_storage::<[u32; 2]>(&format!("slots of search {index}"), None)?
                    .index,
            });
        }
        Ok(self.searches[index].slots.as_mut().expect("set above"))
    }

    /// Follows a build of the search. On failure the old lists and pair columns are unchanged. Waits.
    pub(super) fn fill_slots(&mut self, index: usize) -> Result<()> {
        let (device, search) = (&self.device, self.searches[index].cell_search.search);
        let Some(old) = &self.searches[index].slots else {
            return Ok(());
        };
        let (counts, mut starts) = (
            Buffer::scratch(device, self.len)?,
            Buffer::<u64>::scratch(device, self.len)?,
        );
        let mut total = Buffer::scratch(device, 1)?;
        // SAFETY: the search is built, and there is a count for each of its rows.
        device.stage("neighbors/slots", || unsafe {
            device.for_each(
                &BUILTIN,
                &CountSlots {
                    search,
                    counts: counts.ptr(),
                },
            )
        })?;
        ScanPlan::new(device, self.len)?.run(counts.view(), starts.view_mut(), total.view_mut())?;
        let len = total.to_vec()?[0] as usize;
        require(
            len <= 1 << 31,
            "the pairs of a loop over neighbors",
            len,
            "at most 2^31",
        )?;

        let new = Slots {
            entries: Buffer::scratch(device, len)?,
            images: Buffer::scratch(device, if search.large_rows > 0 { len } else { 0 })?,
            ..*old
        };
        let (pools, mut buffers, mut both) =
            (self.pools_of(old.state).to_vec(), Vec::new(), Vec::new());
        for &pool in &pools {
            let words = self.data[pool].words;
            let buffer = device.zeros::<u32>(len * words)?;
            both.push([self.rows_of(pool), Rows::dense(buffer.ptr(), words)]);
            buffers.push(buffer);
        }
        let (partners, columns) = both.split_first().unwrap_or((&[Rows::EMPTY; 2], &[]));
        let (columns, (_, inverse)) = (device.upload(columns)?, self.domain.basis()?);
        // The rows of the inverse are as long as the reciprocals of the box's widths.
        let periodic = (0..3).filter(|&axis| self.domain.periodic()[axis]);
        let fill = FillSlots {
            search,
            starts: starts.ptr(),
            lists: self.lists_in(&new),
            partners: partners.map(Rows::cast),
            columns: columns.ptr(),
            same_image: periodic
                .map(|axis| 0.25 / inverse[axis].length_squared())
                .fold(f64::INFINITY, f64::min),
        };
        // SAFETY: the new buffers have all slots that were counted, and the runs are those of the old.
        device.stage("neighbors/slots", || unsafe {
            device.for_each(&BUILTIN, &fill)
        })?;
        for (pool, buffer) in pools.into_iter().zip(buffers) {
            self.data[pool].replace(buffer);
        }
        self.searches[index].slots = Some(new);
        Ok(())
    }

    fn lists_in(&self, slots: &Slots) -> PlainLists {
        PlainLists {
            runs: self.ptr(slots.runs),
            entries: slots.entries.ptr(),
            images: slots.images.ptr(),
        }
    }

    /// The lists for a loop, if its search has any. Enqueues zeroing the parted pairs in its pair columns.
    pub(super) fn plain_lists(
        &self,
        command: &Command<T>,
        around: &Neighborhood<T>,
    ) -> Result<Option<PlainLists>> {
        let Some(slots) = command
            .search
            .and_then(|index| self.searches[index].slots.as_ref())
        else {
            return Ok(None);
        };
        let lists = self.lists_in(slots);
        for &(column, _) in command.own.iter().filter(|(_, used)| *used == Use::ByPair) {
            let forget = ForgetParted {
                search: around.search,
                lists,
                column: self.rows_of(column),
                halt: around.job.halt,
                turn: around.job.turn,
            };
            // SAFETY: the search is built, and the lists and the column are its own.
            self.device.stage("loops/parted pairs", || unsafe {
                self.device.for_each(&BUILTIN, &forget)
            })?;
        }
        Ok(Some(lists))
    }
}

/// # Safety
/// The neighborhood and the lists are live on `device`, of one search, and of the kernel's types.
unsafe fn launch_neighbors<K: NeighborKernel>(
    device: &Device,
    module: &Module,
    around: &Neighborhood<K::Real>,
    tables: &Tables<K::Real>,
) -> Result<()> {
    let kernel = NeighborLoop::<K>::new(*around, tables.lists);
    // SAFETY: the caller's promise, and each row is visited once.
    device.stage("loops/neighbors", || unsafe {
        launch_each::<_, K::Own>(
            device,
            module,
            &around.job,
            kernel,
            ROWS_PER_CPU_TASK,
            #[inline(always)]
            |kernel, index, totals| kernel.visit(index, totals),
        )
    })
}
