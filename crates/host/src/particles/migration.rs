//! Migration in a set that is split among ranks: which rank owns a particle, and how it is sent
//! there.

use std::ops::Range;
use std::sync::Arc;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::distributed::halo::PackPositions;
use corpuscle_kernels::geometry::Extent;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};

use super::{POSITIONS, ParticleSet};
use crate::device::BUILTIN;
use crate::distributed::{GhostExchange, Load, Partition, Route, ranks::Traffic};
use crate::spatial::neighbors::{ExtentPlan, Layout};
use crate::{Real, Result};

/// What a set needs to send rows to other ranks.
pub(super) struct Post<T: Real> {
    pub exchange: GhostExchange,
    extent_plan: ExtentPlan<T>,
}

/// The columns in each row of a message.
pub(super) struct Manifest {
    columns: Vec<(usize, Range<usize>)>,
    pub words: usize,
}

impl Manifest {
    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|(column, _)| *column)
    }

    /// One of the columns within such `rows`.
    pub fn column(&self, rows: Rows, column: usize) -> Option<Rows> {
        let (_, words) = self.columns.iter().find(|(index, _)| *index == column)?;
        Some(rows.words(words.clone()))
    }
}

impl<T: Real> ParticleSet<T> {
    /// Wraps the particles into the box, and moves each with all its columns to the rank whose part
    /// holds it, however far that is. Searches do this by themselves as needed. Waits.
    pub fn migrate(&mut self) -> Result<()> {
        self.repartition().map(|_| ())
    }

    /// The parts along each of the box's axes, as of the last migration. Rank
    /// `(z * grid[1] + y) * grid[0] + x` has part (x, y, z).
    pub fn rank_grid(&self) -> [usize; 3] {
        self.cuts.as_ref().map_or([1; 3], |cuts| cuts.counts)
    }

    /// What this rank has sent so far.
    pub fn traffic(&self) -> Traffic {
        (self.post.as_ref()).map_or_else(Traffic::default, |post| post.exchange.traffic)
    }

    pub(crate) fn is_split(&self) -> bool {
        self.ranks.size() > 1
    }

    pub(super) fn post(&mut self) -> Result<&mut Post<T>> {
        let post = match self.post.take() {
            Some(post) => post,
            None => Box::new(Post {
                exchange: GhostExchange::new(&self.device, &self.ranks)?,
                extent_plan: ExtentPlan::new(&self.device)?,
            }),
        };
        Ok(self.post.insert(post))
    }

    /// That of this rank's particles, which must be finite. Waits.
    pub(super) fn extent(&mut self, cutoff: f64, cutoffs: Option<usize>) -> Result<Extent> {
        let (inputs, domain) = (self.inputs(cutoff, cutoffs), self.domain);
        // SAFETY: the inputs are this set's.
        unsafe { self.post()?.extent_plan.measure(&domain, &inputs) }
    }

    /// Until a search has measured the work, each particle counts alike.
    pub(super) fn repartition(&mut self) -> Result<Arc<Partition>> {
        self.wrap()?;
        self.extent(0.0, None)?;
        let cuts = match self.cuts.take() {
            Some(cuts) if self.is_balanced_by_work => cuts,
            // SAFETY: the inputs are this set's, and their extent is finite.
            present => unsafe {
                Load::sample(
                    &self.device,
                    self.domain,
                    self.inputs(0.0, None),
                    Ptr::EMPTY,
                )?
            }
            .cuts(&self.ranks, present.as_ref())?,
        };
        let partition = Arc::new(Partition::new(
            &self.device,
            self.domain,
            self.cuts.insert(cuts).clone(),
        )?);
        if self.is_split() {
            self.hand_over(&partition)?;
        }
        Ok(self.partition.insert(partition).clone())
    }

    fn hand_over(&mut self, partition: &Partition) -> Result<()> {
        let (device, len) = (&self.device.clone(), self.len);
        let all = (0..self.data.len()).filter(|&index| self.data[index].fixed_len.is_none());
        let (manifest, mut route) = (self.manifest(all), Route::new(device)?);
        let destinations = partition.to_owners(self.inputs(0.0, None), Some(self.ranks.rank()));
        // SAFETY: the inputs are this set's and finite, and the route is of its rows.
        let (firsts, arrived, leaving) = unsafe {
            self.post()?.exchange.plan(destinations, &mut route)?;
            let firsts = (0..self.records.len()).map(|index| self.send_records(index, &route));
            (
                firsts.collect::<Result<Vec<_>>>()?,
                self.send(&route, &manifest)?,
                self.post()?.exchange.router.copies.ptr().part(0..len),
            )
        };
        let store = || {
            // SAFETY: the exchange has a count for each row, and the columns get a row for each arrival.
            let rows = unsafe {
                self.remove_rows(leaving)?;
                let rows = self.append_rows(route.arrivals())?;
                self.unpack(&manifest, arrived, rows.clone())
                    .map(|()| rows)?
            };
            (firsts.into_iter().enumerate())
                .try_for_each(|(index, first)| self.adopt_records(index, rows.clone(), first))
        };
        // The other ranks have already dropped the arriving particles, so failing to store them
        // must stop every rank.
        store().map_err(|error| self.ranks.fail(error))
    }

    /// Returns the rows that arrive. Collective, and waits.
    ///
    /// # Safety
    /// The route is of the set's present rows.
    pub(super) unsafe fn send(&mut self, route: &Route, manifest: &Manifest) -> Result<Rows> {
        // SAFETY: the caller's promise.
        unsafe {
            self.pack(route, manifest)?;
            self.post()?.exchange.swap(route.outward(), manifest.words)
        }
    }

    /// Enqueues storing what has `arrived` in these `rows` of its columns.
    ///
    /// # Safety
    /// It is live and of this manifest, and the columns have room for the rows, one for each arrival.
    pub(super) unsafe fn unpack(
        &self,
        manifest: &Manifest,
        arrived: Rows,
        rows: Range<usize>,
    ) -> Result<()> {
        self.device.stage("halo/unpack", || {
            manifest.columns.iter().try_for_each(|(column, words)| {
                let pick = PickRows::all(
                    arrived.words(words.clone()),
                    self.data[*column].rows(rows.clone()),
                );
                // SAFETY: the caller's promise.
                unsafe { self.device.for_each(&BUILTIN, &pick) }
            })
        })
    }

    /// Each column starts at an even word, so that any number in it is aligned.
    pub(super) fn manifest(&self, columns: impl IntoIterator<Item = usize>) -> Manifest {
        let mut manifest = Manifest {
            columns: Vec::new(),
            words: 0,
        };
        for column in columns {
            if manifest.columns.iter().all(|(listed, _)| *listed != column) {
                let start = manifest.words.next_multiple_of(2);
                manifest.words = start + self.data[column].words;
                manifest.columns.push((column, start..manifest.words));
            }
        }
        if manifest.columns.len() > 1 {
            manifest.words = manifest.words.next_multiple_of(2);
        }
        manifest
    }

    /// Enqueues filling the outbox. Positions are shifted to the image that the receiver sees.
    ///
    /// # Safety
    /// The route is of the set's present rows.
    pub(super) unsafe fn pack(&mut self, route: &Route, manifest: &Manifest) -> Result<()> {
        let (device, entries) = (&self.device.clone(), route.entries());
        let outbox = self
            .post()?
            .exchange
            .outbox(entries.len(), manifest.words)?;
        let (inputs, vectors) = (self.inputs(0.0, None), Layout::whole(&self.domain)?.vectors);
        // SAFETY: the caller's promise, and the outbox has a row for each entry.
        device.stage("halo/pack", || unsafe {
            if manifest.columns.len() > 1 {
                // The words between columns are sent too.
                device.clear(outbox.all_words())?;
            }
            for (column, words) in &manifest.columns {
                let target = outbox.words(words.clone());
                if *column == POSITIONS {
                    let packed = target.cast();
                    device.for_each(
                        &BUILTIN,
                        &PackPositions {
                            inputs,
                            vectors,
                            entries,
                            packed,
                        },
                    )?;
                } else {
                    let (source, rows) = (self.rows_of(*column), route.sources());
                    device.for_each(&BUILTIN, &PickRows::some(source, target, rows))?;
                }
            }
            Ok(())
        })
    }
}
