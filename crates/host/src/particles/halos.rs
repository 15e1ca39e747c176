//! Ghosts for kernels of the caller's own. Pair loops keep theirs by themselves.

use std::fmt;

use bytemuck::Pod;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};

use super::{Column, ParticleSet};
use crate::device::BUILTIN;
use crate::distributed::{PeriodicImages, Route, add_to_sources};
use crate::error::require;
use crate::{Real, Result, View};

/// A rank's ghosts: the particles and periodic images near its part of the box, other than its own
/// rows. From [`ParticleSet::halo`]; it is valid until rows are next added, removed or reordered.
pub struct Halo {
    route: Route,
    /// The set, and the arrangement of its rows.
    made_for: (u64, u64),
}

impl Halo {
    /// How many ghosts this rank has.
    pub fn len(&self) -> usize {
        self.route.arrivals()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl fmt::Debug for Halo {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Halo({} ghosts)", self.len())
    }
}

impl<T: Real> ParticleSet<T> {
    /// [Migrates](Self::migrate), and finds the ghosts that lie within `width` of each pair of this
    /// rank's faces, which includes the corners. Waits.
    pub fn halo(&mut self, width: f64) -> Result<Halo> {
        let usable = (0.0..f64::INFINITY).contains(&width);
        require(usable, "the halo's width", width, "finite and not negative")?;
        let (partition, mut route) = (self.repartition()?, Route::new(&self.device)?);
        let destinations = partition.to_neighbors(
            self.inputs(0.0, None),
            Some(self.ranks.rank()),
            width,
            PeriodicImages::AllAxes,
        )?;
        // SAFETY: the inputs are this set's, and the migration has checked them.
        unsafe { self.post()?.exchange.plan(destinations, &mut route)? };
        let made_for = (self.token, self.arrangement);
        Ok(Halo { route, made_for })
    }

    fn check_halo(&mut self, halo: &Halo) -> Result<()> {
        self.wait()?;
        require(
            halo.made_for == (self.token, self.arrangement),
            "the halo",
            format_args!("older, or another set's"),
            "made since particles were last added, removed or reordered",
        )
    }

    /// The ghosts' present values of a column, in an order that is the same for every column.
    /// Positions are those of the ghosts' images. Waits.
    pub fn fetch_ghosts<V: Pod>(&mut self, halo: &Halo, column: Column<V>) -> Result<View<'_, V>> {
        let manifest = self.manifest([self.index(column.0)?]);
        self.check_halo(halo)?;
        // SAFETY: the route is of the present rows. A column's type is its handle's, and the inbox
        // is aligned as a column is, and stays as it is while the set is borrowed.
        unsafe {
            let ghosts = self.send(&halo.route, &manifest)?.cast::<V>();
            Ok(View::from_ptr(&self.device, ghosts))
        }
    }

    /// Adds a value for each ghost to the particle that it copies, on whichever rank. The order of
    /// a particle's terms, and so the last bits of its sum, may vary. Waits.
    pub fn add_from_ghosts<const N: usize>(
        &mut self,
        halo: &Halo,
        values: View<'_, [T; N]>,
        column: Column<[T; N]>,
    ) -> Result<()> {
        let (device, index) = (&self.device.clone(), self.writable(column.0)?);
        self.check_halo(halo)?;
        let values = Rows::of(values.checked("ghosts' values", device, halo.len())?);
        self.data[index].version += 1;
        // SAFETY: the view is checked, and the route is of the present rows.
        unsafe { self.add_to_owners::<T>(&halo.route, values, index) }
    }

    /// Sends each ghost's row of `values` back, and adds it to a column. Collective, and waits.
    ///
    /// # Safety
    /// The route is of the present rows. The values are live, and like the column consist of so many `R`s.
    pub(super) unsafe fn add_to_owners<R: Real>(
        &mut self,
        route: &Route,
        values: Rows,
        column: usize,
    ) -> Result<()> {
        let (device, sums, words) = (
            &self.device.clone(),
            self.rows_of(column),
            self.data[column].words,
        );
        let exchange = &mut self.post()?.exchange;
        let pack = PickRows::all(values, exchange.outbox(route.arrivals(), words)?);
        // SAFETY: the caller's promise, and a term comes back for each of the route's entries.
        unsafe {
            device.stage("halo/pack", || device.for_each(&BUILTIN, &pack))?;
            add_to_sources::<R>(
                device,
                route.sources(),
                exchange.swap(route.backward(), words)?,
                sums,
            )
        }
    }
}
