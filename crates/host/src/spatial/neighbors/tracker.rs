//! Keeps a cell search up to date with positions that the caller owns.

use bytemuck::Zeroable;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Inputs;
use corpuscle_kernels::primitives::sort::Duplicate;
use corpuscle_kernels::spatial::neighbors::Pairs;
use glam::DVec3;

use super::{CellSearch, Neighbors, Strategy, inputs};
use crate::device::BUILTIN;
use crate::error::{require, require_len};
use crate::primitives::scan::Unsigned;
use crate::{Buffer, Device, Domain, Real, Result, View};

/// The cells of a search, and the particles in each.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Occupancy<'a> {
    /// The number of cells along each axis, or zeros if there are no particles. Cell (x, y, z) has
    /// the number `(z * shape[1] + y) * shape[0] + x`.
    pub shape: [usize; 3],
    /// The corner of cell 0.
    pub origin: [f64; 3],
    /// A cell's three edge vectors. The grid wraps along a periodic axis. If covering all of space
    /// would take too many cells, it is smaller and repeats, along any axis.
    pub edges: [[f64; 3]; 3],
    /// Cell c has `particles[starts[c]..starts[c + 1]]`. Empty if there are no particles.
    pub starts: View<'a, u32>,
    /// The particles' indices, sorted by cell, and ascending within each cell.
    pub particles: View<'a, u32>,
}

pub(super) struct Tracker<T: Real> {
    cell_search: CellSearch<T>,
    pub domain: Domain,
    cutoffs: Option<Buffer<T>>,
    largest_excluded: Option<u64>,
    /// Whether the search was built with the current settings.
    built: bool,
    pub builds: u64,
    /// A flag that the refresh kernel sets to zero when a particle has moved too far.
    holds: Buffer<u64>,
}

impl<T: Real> Tracker<T> {
    pub fn new(device: &Device, settings: Neighbors, domain: Domain) -> Result<Self> {
        domain.check()?;
        // Verlet lists would only duplicate the explicit lists.
        let settings = match settings.strategy {
            Some(Strategy::AllPairs) => settings,
            _ => settings.strategy(Strategy::Cells),
        };
        Ok(Self {
            cell_search: CellSearch::new(device, settings)?,
            domain,
            cutoffs: None,
            largest_excluded: None,
            built: false,
            builds: 0,
            holds: Buffer::scratch(device, 1)?,
        })
    }

    pub fn device(&self) -> &Device {
        self.holds.device()
    }

    pub fn set_domain(&mut self, domain: Domain) -> Result<()> {
        domain.check()?;
        self.built = self.built && self.cell_search.set_domain(&domain)?;
        self.domain = domain;
        Ok(())
    }

    pub fn exclude(&mut self, pairs: &[[u64; 2]]) -> Result<()> {
        self.built = false;
        self.cell_search.exclude(pairs)?;
        self.largest_excluded = pairs.as_flattened().iter().copied().max();
        Ok(())
    }

    pub fn use_cutoffs(&mut self, cutoffs: View<'_, T>) -> Result<()> {
        let device = &self.device().clone();
        let given = cutoffs.checked("cutoffs", device, cutoffs.len())?;
        let copy = match &mut self.cutoffs {
            Some(copy) if copy.len() == given.len() => copy,
            other => {
                self.built = false;
                other.insert(device.zeros(given.len())?)
            }
        };
        // SAFETY: the view is checked, the copy is as long, and the words are of the size of `T`.
        unsafe {
            match size_of::<T>() {
                4 => duplicate::<_, u32>(device, given, copy.ptr()),
                _ => duplicate::<_, u64>(device, given, copy.ptr()),
            }
        }
    }

    fn inputs<const D: usize>(&self, positions: View<'_, [T; D]>) -> Result<Inputs<T>> {
        const { assert!(D == 2 || D == 3, "a position has 2 or 3 coordinates") };
        let (domain, count) = (&self.domain, positions.len());
        let given = positions.checked("positions", self.device(), count)?;
        let flat = !domain.periodic()[2] && domain.period(0).z == 0.0 && domain.period(1).z == 0.0;
        let planar = "open or planar, for positions of two coordinates";
        require(D == 3 || flat, "the domain", domain, planar)?;
        if let Some(index) = self.largest_excluded {
            let known = format_args!("less than the number of particles, {count}");
            require(index < count as u64, "an excluded index", index, known)?;
        }
        let mut inputs = inputs(self.device(), given, self.cell_search.settings.cutoff);
        if let Some(cutoffs) = &self.cutoffs {
            require_len("cutoffs", cutoffs.len(), count)?;
            inputs.cutoffs = cutoffs.ptr();
        }
        Ok(inputs)
    }

    /// Updates the search for these positions. The result is valid until the next call. Waits.
    pub fn pairs<const D: usize>(&mut self, positions: View<'_, [T; D]>) -> Result<Pairs<T>> {
        let inputs = self.inputs(positions)?;
        if positions.is_empty() {
            return Ok(Pairs::zeroed());
        }
        // SAFETY: the inputs are checked, and not empty.
        unsafe {
            if !self.lists_are_valid(&inputs)? {
                self.build(&inputs)?;
            }
        }
        Ok(Pairs {
            inputs,
            search: self.cell_search.search,
            half: 0,
            part_bits: self.part_bits(),
        })
    }

    /// Cuts a large particle's row into parts of about eight lines of cells.
    fn part_bits(&self) -> u64 {
        let (layouts, cells) = (&self.cell_search.layouts, &self.cell_search.search.cells);
        let across = |axis: usize| {
            let per_length = DVec3::from(cells.to_cells[axis]).length();
            (2.0 * layouts.reach() * per_length).min(cells.counts[axis] as f64)
        };
        let parts = ((across(1) * across(2) / 8.0) as usize).clamp(1, 1024);
        let at_most = (1 << 24) / (self.cell_search.search.large_rows as usize + 1);
        parts.min(at_most).max(1).ilog2().into()
    }

    pub fn tolerance(&self) -> f64 {
        self.cell_search.tolerance()
    }

    /// # Safety
    /// The inputs are live on this device.
    unsafe fn lists_are_valid(&mut self, inputs: &Inputs<T>) -> Result<bool> {
        let same = self.built && self.cell_search.search.rows.len() == inputs.count();
        if !same || self.cell_search.settings.skin_or_default() == 0.0 {
            return Ok(false);
        }
        self.holds.fill(1)?;
        // SAFETY: guaranteed by the caller, and there are as many particles as at the last build.
        unsafe { self.cell_search.refresh(inputs, 0, self.holds.ptr(), 0)? };
        Ok(self.holds.to_vec()? != [0])
    }

    /// # Safety
    /// The inputs are live on this device, and not empty.
    unsafe fn build(&mut self, inputs: &Inputs<T>) -> Result<()> {
        self.built = false;
        // SAFETY: guaranteed by the caller.
        unsafe {
            self.cell_search.sort(&self.domain, inputs)?;
            self.cell_search.build(inputs, false)?;
        }
        (self.built, self.builds) = (true, self.builds + 1);
        Ok(())
    }

    pub fn occupancy<const D: usize>(
        &mut self,
        positions: View<'_, [T; D]>,
    ) -> Result<Occupancy<'_>> {
        let inputs = self.inputs(positions)?;
        if positions.is_empty() {
            return Ok(Occupancy {
                shape: [0; 3],
                origin: self.domain.origin(),
                edges: [[0.0; 3]; 3],
                starts: self.cell_search.order.first(0),
                particles: self.cell_search.order.first(0),
            });
        }
        self.cell_search.separates_large = false;
        // SAFETY: the inputs are checked, and not empty.
        let built = unsafe { self.build(&inputs) };
        self.cell_search.separates_large = true;
        built?;
        // The build has left work in the queue that reads the positions.
        self.device().wait()?;
        let (cells, starts) = (self.cell_search.search.cells, self.cell_search.inner_starts);
        let (basis, _) = self.domain.basis()?;
        let edge = |axis: usize| basis[axis] / basis[axis].dot(cells.to_cells[axis].into());
        Ok(Occupancy {
            shape: cells.counts.map(|count| count as usize),
            origin: cells.origin,
            edges: [0, 1, 2].map(|axis| edge(axis).into()),
            // SAFETY: the search owns the starts, and is borrowed.
            starts: unsafe { View::from_raw(self.device(), starts.address(), starts.len()) },
            particles: self.cell_search.order.first(positions.len()),
        })
    }
}

/// Enqueues a copy, as words of `W`.
///
/// # Safety
/// Both are live on `device` and equally long, `to` is exclusive, and `W` is laid out as `T`.
unsafe fn duplicate<T: Real, W: Unsigned>(device: &Device, from: Ptr<T>, to: Ptr<T>) -> Result<()> {
    let [from, to] = [from, to].map(|all| Ptr::<W>::new(all.address(), all.len(), all.stride()));
    // SAFETY: guaranteed by the caller.
    unsafe { device.for_each(&BUILTIN, &Duplicate { from, to }) }
}
