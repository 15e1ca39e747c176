//! Records of which each particle has any number: its links, its exclusions and the state of its pairs.
//!
//! They are in *pools*, and a column holds each particle's *run* in those. So they follow the particle through
//! sorts and removals for free, and only a migration has to carry them.

use bytemuck::Pod;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::particles::records::{ChosenRuns, JoinRuns};
use corpuscle_kernels::primitives::rows::{PickRows, Rows};
use rayon::prelude::*;

use super::{IDS, ParticleSet};
use crate::device::{BUILTIN, host_memory};
use crate::distributed::Route;
use crate::primitives::scan::{ScanPlan, require_indexable};
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Real, Result};

/// Indices of the set's data.
#[derive(Clone)]
pub(super) struct Records {
    pub runs: usize,
    /// Each has a part of every record.
    pub pools: Vec<usize>,
}

/// Runs that have been laid end to end.
struct Joined {
    runs: Buffer<[u32; 2]>,
    /// For each record, its old place.
    order: Buffer<u32>,
}

impl Joined {
    /// Of some `rows`, or else all. The new runs count from `first`. Waits.
    ///
    /// # Safety
    /// The runs and the rows are live on `device`, and the rows are among the runs.
    unsafe fn new(
        device: &Device,
        runs: Ptr<[u32; 2]>,
        rows: Option<Ptr<u32>>,
        first: usize,
    ) -> Result<Self> {
        let len = rows.map_or(runs.len(), Ptr::len);
        let (counts, mut starts, mut total) = (
            Buffer::scratch(device, len)?,
            Buffer::<u64>::scratch(device, len)?,
            Buffer::scratch(device, 1)?,
        );
        let chosen = ChosenRuns {
            runs,
            rows: rows.unwrap_or(Ptr::EMPTY),
            counts: counts.ptr(),
        };
        // SAFETY: the caller's promise, and each row has a count.
        unsafe { device.for_each(&BUILTIN, &chosen)? };
        ScanPlan::new(device, len)?.run(counts.view(), starts.view_mut(), total.view_mut())?;
        let total = total.to_vec()?[0] as usize;
        require_indexable(first + total)?;
        let joined = Self {
            runs: Buffer::scratch(device, len)?,
            order: Buffer::scratch(device, total)?,
        };
        let join = JoinRuns {
            chosen,
            starts: starts.ptr(),
            joined: joined.runs.ptr(),
            first: first as u64,
            order: joined.order.ptr(),
        };
        // SAFETY: as above, and there is room for the records that were counted.
        unsafe { device.for_each(&BUILTIN, &join)? };
        Ok(joined)
    }

    /// Enqueues copying the records from their old places.
    ///
    /// # Safety
    /// The pool is live and has them, and the target is exclusive, as wide, and has a row for each.
    unsafe fn pick(&self, pool: Rows, target: Rows) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.order
                .device()
                .for_each(&BUILTIN, &PickRows::some(pool, target, self.order.ptr()))
        }
    }
}

impl<T: Real> ParticleSet<T> {
    /// New records of `V`, of which no particle has any yet. Returns their index.
    pub(super) fn add_records<V: Pod>(&mut self, name: &str) -> Result<usize> {
        let runs = self
            .add_storage::<[u32; 2]>(&format!("runs of {name}"), None)?
            .index;
        let pools = vec![self.add_storage::<V>(name, Some(0))?.index];
        self.records.push(Records { runs, pools });
        Ok(self.records.len() - 1)
    }

    /// Replaces records that have one pool. Each comes with an id, and those of other ranks' particles are passed
    /// over. The records of one particle keep their order. Waits.
    pub(super) fn write_records<V: Pod + Send + Sync>(
        &mut self,
        index: usize,
        given: impl ParallelIterator<Item = (u64, V)>,
    ) -> Result<()> {
        let ids = self.view(self.ids())?.to_vec()?;
        let mut rows = host_memory::collect(ids.into_iter().zip(0..self.len as u32))?;
        rows.par_sort_unstable();
        let row_of = |id: u64| Some(rows[rows.binary_search_by_key(&id, |&(id, _)| id).ok()?].1);
        let mut own: Vec<_> = given
            .filter_map(|(id, record)| Some((row_of(id)?, record)))
            .collect();
        require_indexable(own.len())?;
        own.par_sort_by_key(|&(row, _)| row);
        let mut runs = host_memory::zeros::<[u32; 2]>(self.len)?;
        for (place, &(row, _)) in (0..).zip(&own) {
            let [first, end] = runs[row as usize];
            runs[row as usize] = [if end == 0 { place } else { first }, place + 1];
        }
        let records = host_memory::collect(own.into_iter().map(|(_, record)| record))?;
        let Records {
            runs: column,
            pools,
        } = self.records[index].clone();
        let pool = self.device.upload(bytemuck::cast_slice(&records))?;
        // SAFETY: the column is this set's, and no loop is running.
        unsafe { self.device.upload_to(self.ptr(column), &runs)? };
        self.data[pools[0]].replace(pool);
        Ok(())
    }

    /// Stores the records in the order of the rows, without those of particles that have gone. Waits.
    pub(super) fn tidy_records(&mut self, index: usize) -> Result<()> {
        let (device, Records { runs, pools }) = (&self.device.clone(), self.records[index].clone());
        // SAFETY: the runs are this set's and within its pools, and each buffer has a row for each record.
        unsafe {
            let joined = Joined::new(device, self.ptr(runs), None, 0)?;
            let tidy = |&pool: &usize| {
                let words = self.data[pool].words;
                let buffer = Buffer::scratch(device, words * joined.order.len())?;
                joined
                    .pick(self.rows_of(pool), Rows::dense(buffer.ptr(), words))
                    .map(|()| buffer)
            };
            let buffers = pools.iter().map(tidy).collect::<Result<Vec<_>>>()?;
            device.for_each(
                &BUILTIN,
                &PickRows::all(Rows::of(joined.runs.ptr()), self.rows_of(runs)),
            )?;
            pools
                .into_iter()
                .zip(buffers)
                .for_each(|(pool, buffer)| self.data[pool].replace(buffer));
        }
        Ok(())
    }

    /// A copy of records that are `V`s in one pool, in the order of their particles' ids. Waits.
    pub(super) fn records_by_id<V: Pod>(&mut self, index: usize) -> Result<Buffer<V>> {
        let ((_, rows), Records { runs, pools }) = (self.sorted_ids(0)?, &self.records[index]);
        // SAFETY: the runs are this set's and within the pool, and the copy has a row for each record.
        unsafe {
            let joined = Joined::new(&self.device, self.ptr(*runs), Some(rows.ptr()), 0)?;
            let copy = Buffer::scratch(&self.device, joined.order.len())?;
            joined
                .pick(self.rows_of(pools[0]), Rows::of(copy.ptr()))
                .map(|()| copy)
        }
    }

    /// Enqueues sorting the ids, with those of so many `ghosts`. Returns them and the row of each.
    pub(super) fn sorted_ids(&self, ghosts: usize) -> Result<(Buffer<u64>, Buffer<u32>)> {
        let (device, len) = (&self.device, self.len + ghosts);
        let (mut ids, mut rows) = (Buffer::scratch(device, len)?, Buffer::scratch(device, len)?);
        // SAFETY: both have these rows.
        unsafe {
            device.for_each(
                &BUILTIN,
                &PickRows::all(self.data[IDS].rows(0..len), Rows::of(ids.ptr())),
            )?
        };
        let bits = self.next_id.next_power_of_two().ilog2();
        SortPlan::new(device, len)?.order(ids.view_mut(), rows.view_mut(), 0..bits)?;
        Ok((ids, rows))
    }

    /// Sends the records of the particles that leave by `route`, and appends those that arrive to the pools. Returns
    /// where those start. Collective, and waits.
    ///
    /// # Safety
    /// The route is of the set's present rows.
    pub(super) unsafe fn send_records(&mut self, index: usize, route: &Route) -> Result<usize> {
        let (device, Records { runs, pools }) = (&self.device.clone(), self.records[index].clone());
        // SAFETY: the caller's promise.
        let joined = unsafe { Joined::new(device, self.ptr(runs), Some(route.sources()), 0)? };
        let leaving = joined.runs.to_vec()?;
        let mut lens = leaving.iter().map(|[first, end]| (end - first) as usize);
        let sent = Vec::from_iter(
            route.outward()[0]
                .iter()
                .map(|&rows| lens.by_ref().take(rows).sum::<usize>()),
        );
        let received = self.ranks.all_to_all(&sent)?;
        let first = self.slot(pools[0]).len as usize;
        let added = first..first + received.iter().sum::<usize>();
        for pool in pools {
            self.data[pool].reserve(first, added.end)?;
            let (own, target, words) = (
                self.rows_of(pool),
                self.data[pool].rows(added.clone()),
                self.data[pool].words,
            );
            let exchange = &mut self.post()?.exchange;
            // SAFETY: the outbox has a row for each record that leaves, and the pool for each that arrives.
            unsafe {
                joined.pick(own, exchange.outbox(joined.order.len(), words)?)?;
                let arrived = exchange.swap([&sent, &received], words)?;
                device.for_each(&BUILTIN, &PickRows::all(arrived, target))?;
            }
            self.data[pool].fixed_len = Some(added.end);
        }
        Ok(first)
    }

    /// Points the runs of the `rows` that have arrived at their records, which start at `first`. Waits.
    pub(super) fn adopt_records(
        &mut self,
        index: usize,
        rows: std::ops::Range<usize>,
        first: usize,
    ) -> Result<()> {
        let runs = self.ptr(self.records[index].runs).part(rows);
        // SAFETY: the runs are this set's. They are still the senders', and only their lengths count.
        unsafe {
            let joined = Joined::new(&self.device, runs, None, first)?;
            self.device.for_each(
                &BUILTIN,
                &PickRows::all(Rows::of(joined.runs.ptr()), Rows::of(runs)),
            )?;
        }
        self.tidy_records(index)
    }
}
