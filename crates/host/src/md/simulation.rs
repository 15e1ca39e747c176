//! Atoms in motion on a device.

use std::fmt;

use bytemuck::Zeroable;
use corpuscle_kernels::md::Motion;

use super::added_forces::AddedForces;
use super::atoms::require_finite;
use super::loops::{FieldLoops, Loops};
use super::measurement::Invariants;
use super::structure::Histograms;
use super::tail::Tail;
use super::{Atoms, Dynamics, ForceField, Measurement, Potential, Shell};
use crate::error::require;
use crate::particles::{Column, NeighborSearch, Traffic};
use crate::{Device, Force, Neighbors, ParticleSet, Real, Result};

/// Wrapping forces a rebuild of the lists. In this many steps, atoms do not get far enough from the box
/// to lose precision.
const STEPS_PER_WRAP: u64 = 1024;

/// If a typical step moves an atom by fewer units in the last place than this, positions are summed
/// with compensation. Longer steps round at random, by under 1%.
const SHORT_STEP: f64 = 64.0;

/// Atoms in motion on a device, from [`Dynamics::start`].
///
/// Results are in the order of the [`Atoms`]. A run that blows up ends in
/// [`Error::NonFinite`](crate::Error::NonFinite) or [`Error::Overflow`](crate::Error::Overflow),
/// and its state is then of no use.
pub struct Simulation<T: Real> {
    set: ParticleSet<T>,
    search: NeighborSearch,
    loops: Box<dyn Loops<T>>,
    added: Option<AddedForces<T>>,
    /// The time for which the added forces have kicked, while the force field has not. It is 0
    /// unless a step failed between the two.
    added_lead: f64,
    velocities: Column<[T; 3]>,
    types: Column<u32>,
    /// Made when forces are first asked for, as no step needs it.
    accelerations: Option<Column<[T; 3]>>,
    histograms: Histograms,
    masses: Vec<f64>,
    frozen: Vec<[bool; 3]>,
    system: Invariants,
    dynamics: Dynamics,
    motion: Motion<T>,
    steps: u64,
    /// The step and the time at which the time step was last changed.
    clock: (u64, f64),
    /// Added to the step in the thermostat's noise.
    noise_offset: u64,
    /// The spacing of numbers at the largest coordinate.
    resolution: f64,
    /// See [`SHORT_STEP`]. Each measurement renews it.
    short_steps: bool,
    /// Whether the velocities lack the last step's closing half kick. The next step adds it to its
    /// own, unless they are looked at first.
    lagging: bool,
}

impl<T: Real> Simulation<T> {
    pub(super) fn new<P: Potential<Real = T>>(
        device: &Device,
        dynamics: &Dynamics,
        field: &ForceField<P>,
        atoms: &Atoms<T>,
    ) -> Result<Self> {
        let ranks = &dynamics.ranks;
        atoms.check()?;
        let (motion, table) = (
            dynamics.motion(atoms.planar)?,
            field.table(atoms.masses.len() as u32)?,
        );
        let cutoff = field.cutoff();
        let neighbors = dynamics.neighbors.unwrap_or(Neighbors::within(cutoff));
        require(
            neighbors.cutoff() == cutoff,
            "the neighbors' cutoff",
            neighbors.cutoff(),
            format_args!("the force field's, {cutoff}"),
        )?;
        let mut set = ParticleSet::split(device, atoms.domain, ranks)?;
        let search = set.neighbors(neighbors)?;
        let tail = match field.tail_corrections {
            true => Tail::of(&table, field.truncation, atoms)?,
            false => Tail::default(),
        };

        let (velocities, types) = (set.add_column("velocity")?, set.add_column("type")?);
        // Until the first loop, the rows are in the order given.
        set.add(&atoms.positions)?;
        let share = ranks.share(atoms.positions.len());
        let allowed_velocity = |atom: usize| {
            let mobility = atoms.mobility(atoms.types[atom] as usize);
            [0, 1, 2].map(|axis| atoms.velocities[atom][axis] * T::from_f64(mobility[axis]))
        };
        set.view_mut(velocities)?
            .write(&Vec::from_iter(share.clone().map(allowed_velocity)))?;
        set.view_mut(types)?.write(&atoms.types[share.clone()])?;
        set.view_mut(set.images())?.write(&atoms.images[share])?;
        set.wrap()?;
        let mut simulation = Self {
            loops: Box::new(FieldLoops::new(
                &mut set, search, field, &table, types, atoms,
            )?),
            added: None,
            added_lead: 0.0,
            set,
            search,
            velocities,
            types,
            accelerations: None,
            histograms: Histograms::default(),
            masses: atoms.masses.clone(),
            frozen: atoms.frozen.clone(),
            system: Invariants::new(atoms, tail),
            dynamics: dynamics.clone(),
            motion,
            steps: dynamics.first_step,
            clock: (0, 0.0),
            noise_offset: atoms.steps_taken.saturating_sub(dynamics.first_step),
            resolution: T::EPSILON * atoms.largest_coordinate(),
            short_steps: false,
            lagging: false,
        };
        simulation.measure().map(|_| simulation)
    }

    /// Adds a force that acts besides the force field, from now on. [`measure`](Self::measure) counts
    /// its energy and virial, and [`forces`](Self::forces) includes it. Its bodies are in the order of
    /// the [`Atoms`]. A simulation that is split among ranks takes no added forces. Waits.
    pub fn add(&mut self, force: impl Force<T> + 'static) -> Result<()> {
        let ranks = self.dynamics.ranks.size();
        require(
            ranks == 1,
            "with added forces, the number of ranks",
            ranks,
            "1",
        )?;
        self.synchronize_velocities()?;
        let added = match &mut self.added {
            Some(added) => added,
            none => none.insert(AddedForces::new(
                &self.set,
                self.velocities,
                self.types,
                self.loops.masses(),
            )?),
        };
        added.list.push(force);
        Ok(())
    }

    /// Enqueues `steps` steps, each one pair loop. Waits only around rebuilds of the neighbors, or
    /// at each step if forces have been added.
    #[inline(never)]
    pub fn advance(&mut self, steps: u64) -> Result<()> {
        let left = u64::MAX - self.steps;
        require(
            steps <= left,
            "the number of steps",
            steps,
            format_args!("at most {left}"),
        )?;
        let dt = self.dynamics.dt;
        for _ in 0..steps {
            let motion = Motion {
                step: self.steps.wrapping_add(self.noise_offset),
                ..self.motion
            };
            self.step(
                self.velocities,
                if self.lagging { dt } else { dt / 2.0 },
                motion,
            )?;
            (self.steps, self.lagging) = (self.steps + 1, true);
            if self.steps.is_multiple_of(STEPS_PER_WRAP) {
                self.set.wrap()?;
                if self.short_steps {
                    // Atoms that started at rest may be fast enough by now.
                    self.measure()?;
                }
            }
        }
        Ok(())
    }

    /// Changes the length of the steps to come. Waits.
    pub fn set_time_step(&mut self, dt: f64) -> Result<()> {
        let mut dynamics = self.dynamics.clone();
        dynamics.dt = dt;
        let motion = dynamics.motion(self.system.dimensions == 2)?;
        self.synchronize_velocities()?;
        self.clock = (self.steps, self.time());
        (self.dynamics, self.motion) = (dynamics, motion);
        self.measure().map(drop)
    }

    /// Waits until every step has run, and returns the first error that they found.
    pub fn wait(&mut self) -> Result<()> {
        self.set.wait()
    }

    /// Adds the acceleration times `kick` to a column, and then does the rest of `motion`.
    fn step(&mut self, column: Column<[T; 3]>, kick: f64, motion: Motion<T>) -> Result<()> {
        let time = self.time();
        let lead = if column == self.velocities {
            &mut self.added_lead
        } else {
            &mut 0.0
        };
        if let Some(added) = &mut self.added {
            added.kick(&mut self.set, time, column, kick - *lead)?;
            *lead = kick;
        }
        let motion = Motion {
            kick: T::from_f64(kick),
            ..motion
        };
        self.loops
            .step(&mut self.set, column, motion, self.short_steps)?;
        *lead = 0.0;
        Ok(())
    }

    /// Applies the pending half kick, so that the velocities are at the time of the positions.
    fn synchronize_velocities(&mut self) -> Result<()> {
        if self.lagging {
            self.step(self.velocities, self.dynamics.dt / 2.0, Motion::zeroed())?;
            self.lagging = false;
        } else if self.added_lead != 0.0 {
            self.step(self.velocities, 0.0, Motion::zeroed())?;
        }
        Ok(())
    }

    /// Energies, temperature and pressure. Takes up to two pair loops, and waits.
    #[inline(never)]
    pub fn measure(&mut self) -> Result<Measurement> {
        self.synchronize_velocities()?;
        let (mut sums, time) = (
            self.loops.sums(&mut self.set, self.velocities)?,
            self.time(),
        );
        if let Some(added) = &mut self.added {
            let (energy, virial) = added.measure(&mut self.set, time)?;
            for (sum, term) in sums.iter_mut().zip([energy].into_iter().chain(virial)) {
                *sum += term;
            }
        }
        let found = self.system.measurement(&sums);
        if !sums.iter().all(|sum| sum.is_finite()) {
            // These name the atom, if one alone is at fault.
            self.forces()?;
            self.atoms()?;
            require(
                false,
                "the energy and the virial",
                [found.energy, found.virial],
                "finite",
            )?;
        }
        let bath = self.dynamics.bath_temperature();
        let coldest = bath.map_or(found.temperature, |bath| bath.min(found.temperature));
        let speed = (coldest * self.len() as f64 / self.system.mass).sqrt();
        self.short_steps = speed * self.dynamics.dt.abs() < SHORT_STEP * self.resolution;
        Ok(found)
    }

    /// The force on each atom, without the thermostat's. Waits.
    #[inline(never)]
    pub fn forces(&mut self) -> Result<Vec<[T; 3]>> {
        let column = match self.accelerations {
            Some(column) => column,
            None => *self
                .accelerations
                .insert(self.set.add_column("acceleration")?),
        };
        let zeros = vec![[T::ZERO; 3]; self.set.len()];
        self.set.view_mut(column)?.write(&zeros)?;
        self.step(column, 1.0, Motion::zeroed())?;
        let mut forces = self.set.to_vec(column)?;
        for (force, kind) in forces.iter_mut().zip(self.set.to_vec(self.types)?) {
            *force = force.map(|part| part * T::from_f64(self.masses[kind as usize]));
        }
        require_finite("force", &forces).map(|()| forces)
    }

    /// The present state. With [`steps`](Self::steps), it is everything needed to resume. Positions
    /// may have left the box since the last [`wrap`](Self::wrap). Waits.
    #[inline(never)]
    pub fn atoms(&mut self) -> Result<Atoms<T>> {
        self.synchronize_velocities()?;
        let atoms = Atoms {
            domain: self.set.domain(),
            positions: self.set.to_vec(self.set.positions())?,
            velocities: self.set.to_vec(self.velocities)?,
            images: self.set.to_vec(self.set.images())?,
            types: self.set.to_vec(self.types)?,
            masses: self.masses.clone(),
            planar: self.system.dimensions == 2,
            frozen: self.frozen.clone(),
            steps_taken: self.steps.wrapping_add(self.noise_offset),
        };
        atoms.check().map(|()| atoms)
    }

    /// Moves the atoms into the box, as happens by itself at the start and every 1024 steps. Waits.
    pub fn wrap(&mut self) -> Result<()> {
        self.set.wrap()
    }

    /// Where each atom would be had it never been wrapped. Waits.
    pub fn unwrapped_positions(&mut self) -> Result<Vec<[f64; 3]>> {
        let positions = self.set.unwrapped_positions()?;
        require_finite("position", &positions).map(|()| positions)
    }

    /// g(r) of all atoms at this instant, in shells of equal width out to `range`, which may pass the
    /// cutoff. Each new range or number of shells keeps a search of its own on the device. Waits.
    pub fn radial_distribution(&mut self, range: f64, shells: usize) -> Result<Vec<Shell>> {
        self.histograms
            .measure(&mut self.set, &self.system, range, shells)
    }

    /// How often the neighbors have been searched for. Waits.
    pub fn rebuilds(&mut self) -> Result<u64> {
        self.set.rebuilds(self.search)
    }

    /// What this rank has sent to the others so far.
    pub fn traffic(&self) -> Traffic {
        self.set.traffic()
    }

    /// The steps taken, from [`Dynamics::first_step`] on.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The time after those steps.
    pub fn time(&self) -> f64 {
        let (step, time) = self.clock;
        time + (self.steps - step) as f64 * self.dynamics.dt
    }

    /// How many atoms there are.
    pub fn len(&self) -> usize {
        self.set.total_len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<T: Real> fmt::Debug for Simulation<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, steps, device) = (self.len(), self.steps, self.set.device());
        write!(
            formatter,
            "Simulation({len} atoms at step {steps} on {device})"
        )
    }
}
