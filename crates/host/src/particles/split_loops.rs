//! Loops on a set that is split among ranks.
//!
//! A search covers the rank's own particles, followed by ghosts: copies of other ranks' particles
//! within its range. A pair loop starts sending the columns that have changed, computes the
//! interior rows meanwhile, and then the rows near ghosts. The ranks first agree on whether the
//! lists are still valid, so no loop has to be run again. What a loop adds to a ghost goes back to its owner.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Inputs;
use corpuscle_kernels::loops::Neighborhood;
use corpuscle_kernels::particles::work::SampleNeighbors;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};

use super::bind::Use;
use super::migration::Manifest;
use super::queue::{Command, Tables};
use super::searches::Search;
use super::{IDS, POSITIONS, ParticleSet};
use crate::device::BUILTIN;
use crate::distributed::{Load, Partition, PeriodicImages, Route, SAMPLES};
use crate::spatial::neighbors::{Sharing, inputs};
use crate::{Buffer, Device, Real, Result, ViewMut};

/// Particles migrate only when one is further outside its rank's part than this fraction of a
/// search's range. The halo is wider by as much. Between migrations, other searches stay valid.
const FURTHEST_STRAY: f64 = 0.125;

/// The work is measured at one build in so many.
const BUILDS_PER_BALANCE: u64 = 8;

/// A search's ghosts.
pub(super) struct Ghosts {
    route: Route,
    /// Positions, ids and cutoffs at the last build, of the own particles and then of the ghosts.
    known: Buffer<u32>,
}

impl Ghosts {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            route: Route::new(device)?,
            known: Buffer::scratch(device, 0)?,
        })
    }
}

impl<T: Real> ParticleSet<T> {
    pub(super) fn submit_split(&mut self, command: &Command<T>) -> Result<()> {
        // Totals and bins, which every rank ends up with in full.
        let summed = command
            .own
            .iter()
            .filter(|(_, used)| matches!(used, Use::Totals | Use::Bins));
        let summed = Vec::from_iter(summed.map(|&(index, _)| self.rows_of(index).all_words()));
        for &words in summed.iter().filter(|_| self.ranks.rank() > 0) {
            // SAFETY: they are this set's.
            unsafe { self.device.clear(words)? };
        }
        match command.search {
            None => self.enqueue(command, Neighborhood::zeroed(), 0)?,
            Some(index) => {
                while !(self.searches[index].built && self.try_pair_loop(command, index)?) {
                    self.build_split(index)?;
                }
            }
        }
        for &(index, _) in command.own.iter().filter(|(_, used)| *used == Use::Least) {
            // SAFETY: it is this set's, and a `u64`.
            let mut global = unsafe { ViewMut::from_ptr(&self.device, self.ptr(index)) };
            global.write(&[self.ranks.least(global.view().to_vec()?[0])?])?;
        }
        summed.into_iter().try_for_each(|words| {
            // SAFETY: they are this set's, and `f64`s.
            let numbers =
                unsafe { ViewMut::<f64>::from_raw(&self.device, words.address(), words.len() / 2) };
            self.ranks.sum_view(numbers)
        })
    }

    /// Migrates if that is due. Returns the parts, and how far from them ghosts must be taken.
    fn settle_owners(&mut self, index: usize) -> Result<(Arc<Partition>, f64)> {
        let (settings, cutoffs) = (
            self.searches[index].cell_search.settings,
            self.searches[index].cutoffs,
        );
        let extent = self.extent(settings.cutoff(), cutoffs)?;
        let stray = (self.partition.as_ref()).map_or(0.0, |partition| {
            partition.stray(self.ranks.rank(), [extent.low, extent.high])
        });
        let mut largest = [stray, extent.largest_cutoff];
        self.ranks.max(&mut largest)?;
        let (stray, reach) = (largest[0], largest[1] + settings.skin_or_default());
        let (partition, stray) = match self.partition.clone() {
            Some(partition) if stray <= FURTHEST_STRAY * reach => (partition, stray),
            _ => (self.repartition()?, 0.0),
        };
        let width = 1.0001 * (reach + stray) + 2.0 * partition.rounding::<T>();
        Ok((partition, width))
    }

    /// Now and then it measures the work too, and moves the cuts if the parts have too unequal shares of it.
    pub(super) fn build_split(&mut self, index: usize) -> Result<()> {
        let is_due = !self.is_balanced_by_work
            || self.searches[index]
                .builds
                .is_multiple_of(BUILDS_PER_BALANCE);
        self.build_in_parts(index)?;
        // Several searches would pull the cuts back and forth.
        if !is_due
            || self.searches[..index]
                .iter()
                .any(|earlier| earlier.builds > 0)
        {
            return Ok(());
        }
        let samples = Buffer::scratch(&self.device, self.len.min(SAMPLES))?;
        let sample = SampleNeighbors {
            inputs: self.inputs(0.0, None),
            search: self.searches[index].cell_search.search,
            samples: samples.ptr(),
        };
        // SAFETY: the search is built for these rows, unless there are none.
        unsafe { self.device.for_each(&BUILTIN, &sample)? };
        let cuts =
            Some(Load::new(self.domain, samples.to_vec()?)?.cuts(&self.ranks, self.cuts.as_ref())?);
        self.is_balanced_by_work = true;
        if cuts != self.cuts {
            (self.cuts, self.partition) = (cuts, None);
            self.searches[index].builds -= 1;
            self.build_in_parts(index)?;
        }
        Ok(())
    }

    fn build_in_parts(&mut self, index: usize) -> Result<()> {
        self.searches[index].built = false;
        let (partition, width) = self.settle_owners(index)?;
        let (device, domain) = (&self.device.clone(), partition.local_domain());
        if self.rebuilds_to_sort == 0 {
            let (inputs, _) = self.inputs_and_versions(index);
            if !self.is_empty() {
                // SAFETY: the inputs are this set's, and a sort's order has every row once.
                unsafe {
                    self.searches[index].cell_search.sort(&domain, &inputs)?;
                    self.reorder(self.searches[index].cell_search.order.ptr())?;
                }
            }
            self.forget_searches();
            self.schedule_sort();
        }

        if let Some(records) = self.searches[index].exclusions {
            self.searches[index].cell_search.exclusions = self.records_by_id(records)?;
        }
        let (own, versions) = self.inputs_and_versions(index);
        let columns: Vec<_> = [POSITIONS, IDS]
            .into_iter()
            .chain(self.searches[index].cutoffs)
            .collect();
        let manifest = self.manifest(columns.iter().copied());
        let destinations = partition.to_neighbors(
            own,
            Some(self.ranks.rank()),
            width,
            PeriodicImages::SplitAxes,
        )?;
        let mut ghosts =
            (self.searches[index].ghosts.take()).map_or_else(|| Ghosts::new(device), Ok)?;
        // SAFETY: the inputs are this set's and finite, the route is of its rows, and what is
        // known has a row for each own particle and each ghost.
        unsafe {
            self.post()?
                .exchange
                .plan(destinations, &mut ghosts.route)?;
            let arrived = self.send(&ghosts.route, &manifest)?;
            let (len, all) = (self.len, self.len + ghosts.route.arrivals());
            let copies = self.post()?.exchange.router.copies.ptr().part(0..len);

            let known = Rows::dense(
                ghosts.known.reserve_with_slack(all * manifest.words)?,
                manifest.words,
            );
            let mut picks = vec![PickRows::all(arrived, known.part(len..all))];
            for column in columns {
                let target = manifest.column(known.part(0..len), column);
                picks.extend(target.map(|target| PickRows::all(self.rows_of(column), target)));
            }
            device.stage("halo/unpack", || {
                picks
                    .iter()
                    .try_for_each(|pick| device.for_each(&BUILTIN, pick))
            })?;
            if len > 0 {
                let inputs = self.inputs_within(index, &manifest, known);
                let cell_search = &mut self.searches[index].cell_search;
                let rounding = partition.rounding::<T>();
                cell_search.sharing = Some(Sharing { copies, rounding });
                cell_search.sort(&domain, &inputs)?;
                cell_search.build(&inputs, false)?;
                self.fill_slots(index)?;
            }
        }
        self.searches[index].ghosts = Some(ghosts);
        self.mark_built(index, versions);
        Ok(())
    }

    /// The inputs of a search that `rows` hold.
    fn inputs_within(&self, index: usize, manifest: &Manifest, rows: Rows) -> Inputs<T> {
        let (search, column) = (&self.searches[index], |column| {
            manifest.column(rows, column)
        });
        let positions = column(POSITIONS).map_or(Ptr::EMPTY, Rows::cast);
        Inputs {
            cutoffs: search
                .cutoffs
                .and_then(column)
                .map_or(Ptr::EMPTY, Rows::cast),
            ids: column(IDS).map_or(Ptr::EMPTY, Rows::cast),
            ..inputs::<T, 3>(
                &self.device,
                positions,
                search.cell_search.settings.cutoff(),
            )
        }
    }

    /// Runs the loop, unless some rank's lists no longer hold. The search is built.
    fn try_pair_loop(&mut self, command: &Command<T>, index: usize) -> Result<bool> {
        let Some(ghosts) = self.searches[index].ghosts.take() else {
            return Ok(false);
        };
        let ran = self.exchange_and_launch(command, index, &ghosts.route);
        // After a failure, a copy may be marked up to date although its ghosts are stale.
        self.searches[index].built = matches!(ran, Ok(true));
        self.searches[index].ghosts = Some(ghosts);
        ran
    }

    fn exchange_and_launch(
        &mut self,
        command: &Command<T>,
        index: usize,
        route: &Route,
    ) -> Result<bool> {
        let (device, len) = (&self.device.clone(), self.len);
        let (halt, search) = (self.queue.halt(), &self.searches[index]);
        let is_stale = |column: &usize| !search.has_copy(*column, self.data[*column].version);
        let stale: Vec<_> = command.others.iter().copied().filter(is_stale).collect();
        let placing = [POSITIONS].into_iter().chain(search.cutoffs);
        let moved = self.refresh_spheres(index, halt, 0)?;

        let manifest = self.manifest(placing.filter(|_| moved).chain(stale.iter().copied()));

        let Search {
            cell_search, slots, ..
        } = &self.searches[index];
        let mut around = Neighborhood::zeroed();
        (around.search, around.lists) = (cell_search.search, cell_search.lists);
        // Pairs that have parted are zeroed before the loop, and that needs the ghosts' new positions.
        let interior = if slots.is_some() {
            0
        } else {
            cell_search.interior_rows.min(len)
        };
        // SAFETY: the search is built, so its route is of the present rows.
        unsafe { self.pack(route, &manifest)? };
        let veto = moved && self.queue.take_halt()?.is_some();
        let ghosts = len..len + route.arrivals();
        for (column, _) in command.scattered() {
            self.data[column].reserve(len, ghosts.end)?;
            // SAFETY: the column has room for these rows.
            unsafe { device.clear(self.data[column].rows(ghosts.clone()).all_words())? };
        }
        let mut around = self.bind(command, around, 0)?;
        for (slot, (_, used)) in around.job.own.iter_mut().zip(&command.own) {
            slot.len += if matches!(used, Use::Scatters { .. }) {
                ghosts.len() as u64
            } else {
                0
            };
        }
        let launch = |rows: Range<usize>, tables: &Tables<T>| match rows.is_empty() {
            true => Ok(()),
            // SAFETY: as in `enqueue`, and the rows are among the search's.
            false => unsafe {
                (command.launch)(device, &command.module, &around.part(rows), tables)
            },
        };

        let (mut left, mut tables) = (0..len, Tables::zeroed());
        if manifest.words > 0 {
            let (exchange, meanwhile) = (&mut self.post()?.exchange, &mut || {
                launch(0..interior, &tables)
            });
            // SAFETY: the outbox was packed for this route.
            let arrived = unsafe {
                exchange.send_and_receive(route.outward(), manifest.words, veto, meanwhile)?
            };
            let Some(arrived) = arrived else {
                return Ok(false);
            };
            left.start = interior;
            if len > 0 && moved {
                let inputs = self.inputs_within(index, &manifest, arrived);
                // SAFETY: these are the ghosts of the last build. Their owners watch how far they move.
                unsafe {
                    self.searches[index]
                        .cell_search
                        .refresh(&inputs, len, Ptr::EMPTY, 0)?
                };
            }
            for column in stale.into_iter().filter(|_| len > 0) {
                let ghosts = manifest.column(arrived, column).unwrap_or(Rows::EMPTY);
                self.fill_copy(index, column, ghosts, len)?;
            }
        }
        if len > 0 {
            tables.lists = self.plain_lists(command, &around)?.unwrap_or(tables.lists);
        }
        launch(left, &tables)?;
        for (column, is_double) in command.scattered() {
            let terms = self.data[column].rows(ghosts.clone());
            // SAFETY: these are the route's ghosts, of the column's type.
            unsafe {
                match is_double {
                    true => self.add_to_owners::<f64>(route, terms, column),
                    false => self.add_to_owners::<f32>(route, terms, column),
                }?
            };
        }
        Ok(true)
    }
}
