//! Atoms in motion on a device.

use std::borrow::Cow;
use std::fmt;

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::md::moves::Kick;
use corpuscle_kernels::md::{Motion, Sums};

use super::added_forces::AddedForce;
use super::atom_set::{AtomSet, PairLoop, Term};
use super::atoms::{check_temperature, require_finite};
use super::charges::{ChargeLoop, Charges, is_computed_once};
use super::constraints::Constraints;
use super::ewald::MeshTerm;
use super::field::LennardJonesPairs;
use super::links::Builder;
use super::measurement::Invariants;
use super::step::Accelerations;
use super::structure::Histograms;
use super::tail::Tail;
use super::watch::Watch;
use super::{Atoms, Coulomb, Dynamics, ForceField, Measurement, PairPotential, Topology};
use crate::device::host_memory;
use crate::error::{require, require_len};
use crate::particles::{Column, Global, Traffic};
use crate::{Device, Domain, Error, Force, Neighbors, Ranks, Real, Result, Shares};

/// Wrapping forces a rebuild of the lists. In this many steps, atoms do not get far enough from the box
/// to lose precision.
const STEPS_PER_WRAP: u64 = 1024;

/// If a typical step moves an atom by fewer units in the last place than this, positions are summed
/// with compensation. Longer steps round at random, by under 1%.
const SHORT_STEP: f64 = 64.0;

/// Atoms in motion on a device, from [`Dynamics::start`].
///
/// Results are in the order of the [`Atoms`]. A run that blows up ends in [`Error::Link`],
/// [`Error::NonFinite`] or [`Error::Overflow`], and its state is then of no use.
pub struct Simulation<T: Real> {
    pub(super) atoms: AtomSet<T>,
    pub(super) pair_loop: Box<dyn PairLoop<T>>,
    pub(super) terms: Vec<Box<dyn Term<T>>>,
    /// The time for which each term has kicked, while the pair loop has not. It is 0 unless a step failed
    /// between the two.
    pub(super) leads: Vec<f64>,
    pub(super) constraints: Constraints<T>,
    watch: Watch,
    pub(super) accelerations: Accelerations,
    pub(super) motion_sums: Global<[f64; 9]>,
    pub(super) power_sums: Global<[f64; 4]>,
    pub(super) histograms: Histograms,
    pub(super) masses: Vec<f64>,
    frozen: Vec<[bool; 3]>,
    pub(super) cutoff: f64,
    pub(super) system: Invariants,
    pub(super) dynamics: Dynamics,
    pub(super) motion: Motion<T>,
    /// The barostat's estimate of the bulk modulus, or 0.
    pub(super) modulus: f64,
    /// The step and the time at which the time step was last changed.
    pub(super) clock: (u64, f64),
    /// Added to the step in the thermostat's noise.
    pub(super) noise_offset: u64,
    /// The spacing of numbers at the largest coordinate.
    resolution: f64,
    /// See [`SHORT_STEP`]. Each measurement renews it.
    pub(super) short_steps: bool,
    /// Whether the velocities lack the last step's closing half kick. The next step adds it to its
    /// own, unless they are looked at first.
    pub(super) lagging: bool,
    /// Whether a step in parts has failed between its kick and its drift.
    pub(super) is_torn: bool,
}

/// A force field, without the type of its pair potential.
struct Parts<'a, T: Real> {
    cutoff: f64,
    tail: Tail,
    lennard_jones: Option<LennardJonesPairs<'a, T>>,
    /// This rank's terms and charges.
    topology: &'a Topology,
    charges: Option<(&'a [f64], Coulomb)>,
    shares: Shares,
    atoms_by_type: Vec<u64>,
    pair_loop: &'a MakeLoop<'a, T>,
}

type MakeLoop<'a, T> = dyn Fn(&mut AtomSet<T>) -> Result<Box<dyn PairLoop<T>>> + 'a;

impl<T: Real> Simulation<T> {
    pub(super) fn new<P: PairPotential<T>>(
        device: &Device,
        dynamics: &Dynamics,
        field: &ForceField<P>,
        atoms: &Atoms<T>,
    ) -> Result<Self> {
        let (ranks, mut atoms, mut topology) = (
            &dynamics.ranks,
            Cow::Borrowed(atoms),
            Cow::Borrowed(&field.topology),
        );
        let mut charges = field
            .charges
            .as_ref()
            .map(|(values, law)| (&values[..], *law));
        charges.map_or(Ok(()), |(values, _)| {
            require_len("charges", values.len(), atoms.len())
        })?;
        if ranks.size() > 1 && !dynamics.is_divided {
            atoms.check(0)?;
            charges = charges.map(|(values, law)| (&values[ranks.share(values.len())], law));
            (atoms, topology) = (
                Cow::Owned(atoms.share(ranks)),
                Cow::Owned(topology.share(ranks)),
            );
        }
        let (atoms, shares) = (&*atoms, Shares::new(ranks, atoms.len())?);
        atoms.check(shares.own().start)?;
        let (pairs, atoms_by_type) = (
            field.for_types(atoms.masses.len() as u32)?,
            atoms.count_by_type(ranks)?,
        );
        let parts = Parts {
            cutoff: field.cutoff(),
            tail: if field.tail_corrections {
                Tail::of(&pairs, atoms, &atoms_by_type)?
            } else {
                Tail::default()
            },
            lennard_jones: pairs.as_lennard_jones(),
            topology: &topology,
            charges,
            shares,
            atoms_by_type,
            pair_loop: &|on_device| P::pair_loop(on_device, &pairs, atoms),
        };
        Self::from_parts(device, dynamics, parts, atoms)
    }

    #[inline(never)]
    fn from_parts(
        device: &Device,
        dynamics: &Dynamics,
        parts: Parts<T>,
        atoms: &Atoms<T>,
    ) -> Result<Self> {
        let Parts {
            cutoff,
            lennard_jones,
            topology,
            shares,
            ..
        } = parts;
        let motion = dynamics.motion(atoms.planar)?;
        let charges = parts.charges.map_or(Ok(None), |(values, law)| {
            Charges::new(values, law, atoms, &shares)
        })?;
        topology.check(shares.total())?;
        let mut neighbors = dynamics.neighbors.unwrap_or(Neighbors::within(cutoff));
        require(
            neighbors.cutoff() == cutoff,
            "the neighbors' cutoff",
            neighbors.cutoff(),
            format_args!("the force field's, {cutoff}"),
        )?;
        let may_scale = dynamics.barostat.is_none() || atoms.domain.periodic() == [true; 3];
        require(
            may_scale,
            "with a barostat, the box",
            atoms.domain,
            "periodic in three dimensions",
        )?;

        let has_mesh = charges
            .as_ref()
            .is_some_and(|charges| charges.accuracy.is_some());
        if has_mesh
            && dynamics.ranks.size() == 1
            && lennard_jones.is_some()
            && is_computed_once::<T>()
        {
            neighbors =
                neighbors.for_central_forces(device, atoms.len() as f64 / atoms.domain.volume());
        }
        let mut largest_coordinate = [atoms.largest_coordinate()];
        dynamics.ranks.max(&mut largest_coordinate)?;
        let mut on_device = AtomSet::new(device, dynamics, neighbors, atoms, shares)?;
        let (mut terms, mut watch) = (Vec::<Box<dyn Term<T>>>::new(), Watch::default());
        let mut with_charges = None;
        if let Some(charges) = &charges {
            let near = ChargeLoop::new(&mut on_device, atoms, charges, lennard_jones)?;
            // First, as the mesh is solved beside it.
            terms.push(Box::new(near));
            if let Some(accuracy) = charges.accuracy {
                terms.push(Box::new(MeshTerm::new(
                    &mut on_device,
                    accuracy,
                    charges.totals,
                    near.charges,
                )?));
            }
            with_charges = lennard_jones.and(Some(near));
        }
        let mut builder = Builder {
            on_device: &mut on_device,
            watch: &mut watch,
            terms: &mut terms,
            topology,
        };
        builder.add_bonded()?;
        builder.add_special_pairs(atoms, lennard_jones, charges.as_ref(), cutoff)?;
        let constraints = Constraints::new(&mut on_device, &mut watch, topology, atoms)?;
        let mut simulation = Self {
            pair_loop: match with_charges {
                Some(both) => Box::new(both),
                None => (parts.pair_loop)(&mut on_device)?,
            },
            leads: vec![0.0; terms.len()],
            terms,
            system: Invariants::new(atoms, parts.atoms_by_type, parts.tail, constraints.count),
            constraints,
            watch,
            accelerations: Accelerations::Zero,
            motion_sums: on_device.set.add_global("motion sums", [0.0; 9])?,
            power_sums: on_device.set.add_global("power sums", [0.0; 4])?,
            atoms: on_device,
            histograms: Histograms::default(),
            masses: atoms.masses.clone(),
            frozen: atoms.frozen.clone(),
            cutoff,
            dynamics: dynamics.clone(),
            motion,
            modulus: 0.0,
            clock: (0, 0.0),
            noise_offset: atoms.steps_taken.saturating_sub(dynamics.first_step),
            resolution: T::EPSILON * largest_coordinate[0],
            short_steps: false,
            lagging: false,
            is_torn: false,
        };
        simulation.meet_constraints()?;
        simulation.measure().map(|_| simulation)
    }

    /// Moves the atoms to their fixed lengths, and takes from the velocities what would change those.
    fn meet_constraints(&mut self) -> Result<()> {
        if self.constraints.count == 0 {
            return Ok(());
        }
        let way = self.atoms.vectors("descent")?;
        self.atoms.clear(way)?;
        self.drift(way, T::ONE, [T::ZERO; 3])?;
        self.project_velocities()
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
        self.terms
            .push(Box::new(AddedForce::new(&self.atoms.set, force)?));
        self.leads.push(0.0);
        self.accelerations = Accelerations::Stale;
        Ok(())
    }

    /// Enqueues `steps` steps. Waits around rebuilds of the neighbors, at every tenth step with velocity
    /// rescaling or a barostat, and at each with added forces. With Ewald's sum, each waits for the one before.
    /// On several ranks, each waits.
    #[inline(never)]
    pub fn advance(&mut self, steps: u64) -> Result<()> {
        let left = u64::MAX - self.steps();
        require(
            steps <= left,
            "the number of steps",
            steps,
            format_args!("at most {left}"),
        )?;
        let advanced = (0..steps).try_for_each(|_| {
            self.step()?;
            if self.atoms.set.is_split() {
                // What follows from a failed link may stop one rank alone, which then cannot ask the others.
                self.watch.check(&mut self.atoms)?;
            }
            if self.steps().is_multiple_of(STEPS_PER_WRAP) {
                self.wait()?;
                self.wrap()?;
                if self.short_steps {
                    // Atoms that started at rest may be fast enough by now.
                    self.measure()?;
                }
            }
            Ok(())
        });
        self.explained(advanced)
    }

    /// Where a link has failed, numbers that are no longer finite only follow from that.
    pub(super) fn explained<V>(&mut self, result: Result<V>) -> Result<V> {
        result.map_err(|error| match error {
            Error::NonFinite { .. } | Error::Overflow { .. } if !self.atoms.set.is_split() => {
                match self.watch.check(&mut self.atoms) {
                    Err(cause @ Error::Link { .. }) => cause,
                    _ => error,
                }
            }
            _ => error,
        })
    }

    /// Changes the length of the steps to come. Waits.
    pub fn set_time_step(&mut self, dt: f64) -> Result<()> {
        let mut dynamics = self.dynamics.clone();
        dynamics.dt = dt;
        let motion = dynamics.motion(self.system.dimensions == 2)?;
        self.synchronize_velocities()?;
        self.clock = (self.steps(), self.time());
        (self.dynamics, self.motion) = (dynamics, motion);
        self.measure().map(drop)
    }

    /// Scales the velocities about that of the center of mass, to exactly this temperature. Atoms at rest
    /// stay so. Waits.
    pub fn set_temperature(&mut self, temperature: f64) -> Result<()> {
        check_temperature::<T>(temperature)?;
        let ((twice_kinetic, drift), accelerations) = (self.thermal_motion()?, self.accelerate()?);
        if twice_kinetic > 0.0 {
            let loss =
                1.0 - (self.system.degrees_of_freedom as f64 * temperature / twice_kinetic).sqrt();
            let kick = Kick {
                loss: [T::from_f64(loss); 3],
                gain: (loss * drift).to_array().map(T::from_f64),
                ..Kick::zeroed()
            };
            self.atoms
                .kick(self.atoms.velocities, accelerations, kick)?;
        }
        self.measure().map(drop)
    }

    /// Puts the atoms elsewhere, in a box with the same periodic axes. That is quicker than a new start, as
    /// the neighbors are only searched for if they must be. Waits.
    #[inline(never)]
    pub fn set_positions(&mut self, domain: Domain, positions: &[[T; 3]]) -> Result<()> {
        let periodic = self.domain().periodic();
        require(
            domain.periodic() == periodic,
            "the periodic axes",
            domain.periodic(),
            format_args!("{periodic:?}, as before"),
        )?;
        require_finite("position", positions, self.first_given())?;
        self.synchronize_velocities()?;
        let (residuals, set) = (self.atoms.residuals()?, &mut self.atoms.set);
        match self.dynamics.is_divided {
            true => set.write_share(set.positions(), &self.atoms.shares, positions)?,
            false => set.write(set.positions(), positions)?,
        }
        let none = vec![[0; 3]; set.len()];
        set.view_mut(set.images())?.write(&none)?;
        set.set_domain(domain)?;
        self.atoms.clear(residuals)?;
        self.accelerations = Accelerations::Stale;
        self.meet_constraints()
    }

    /// Waits until every step has run, and returns the first error that they found.
    pub fn wait(&mut self) -> Result<()> {
        let waited = self.atoms.set.wait();
        self.explained(waited)?;
        self.watch.check(&mut self.atoms)
    }

    /// Without the constraints' virial. Waits.
    pub(super) fn field_sums(&mut self) -> Result<Sums> {
        self.pair_loop.measure(&mut self.atoms)?;
        let mut sums = self.atoms.set.get(self.atoms.pair_sums)?;
        for term in &mut self.terms {
            add(&mut sums, &term.measure(&mut self.atoms)?);
        }
        Ok(sums)
    }

    fn sums(&mut self) -> Result<Sums> {
        self.synchronize_velocities()?;
        let mut sums = self.field_sums()?;
        if self.constraints.count > 0 {
            let accelerations = self.accelerate()?;
            for virial in self.constraints.virials(&mut self.atoms, accelerations)? {
                add(&mut sums, &virial);
            }
        }
        self.watch.check(&mut self.atoms).map(|()| sums)
    }

    /// Energies, temperature and pressure. Computes the forces up to twice, and waits.
    #[inline(never)]
    pub fn measure(&mut self) -> Result<Measurement> {
        let sums = self.sums();
        let sums = self.explained(sums)?;
        let found = self.system.measurement(&sums, self.domain());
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

    /// The force on each atom, without those of the thermostat and the constraints. Waits.
    #[inline(never)]
    pub fn forces(&mut self) -> Result<Vec<[T; 3]>> {
        let column = self.accelerate()?;
        self.wait()?;
        let mut forces = self.download(column)?;
        for (force, kind) in forces.iter_mut().zip(self.download(self.atoms.types)?) {
            *force = force.map(|part| part * T::from_f64(self.masses[kind as usize]));
        }
        require_finite("force", &forces, self.first_given()).map(|()| forces)
    }

    /// The present state. With [`steps`](Self::steps), it is everything needed to resume. Positions
    /// may have left the box since the last [`wrap`](Self::wrap). Waits.
    #[inline(never)]
    pub fn atoms(&mut self) -> Result<Atoms<T>> {
        self.synchronize_velocities()?;
        self.wait()?;
        let atoms = Atoms {
            domain: self.atoms.set.domain(),
            positions: self.download(self.atoms.set.positions())?,
            velocities: self.download(self.atoms.velocities)?,
            images: self.download(self.atoms.set.images())?,
            types: self.download(self.atoms.types)?,
            masses: self.masses.clone(),
            planar: self.system.dimensions == 2,
            frozen: self.frozen.clone(),
            steps_taken: self.noise_step(),
        };
        atoms.check(self.first_given()).map(|()| atoms)
    }

    /// Moves the atoms into the box, as happens by itself at the start and every 1024 steps. Waits.
    pub fn wrap(&mut self) -> Result<()> {
        self.atoms.set.wrap()
    }

    /// Where each atom would be had it never been wrapped. Waits.
    pub fn unwrapped_positions(&mut self) -> Result<Vec<[f64; 3]>> {
        let (positions, images) = (
            self.download(self.atoms.set.positions())?,
            self.download(self.atoms.set.images())?,
        );
        let unwrapped =
            |(position, image): ([T; 3], _)| self.domain().shifted(position.map(T::to_f64), image);
        let positions = host_memory::collect(positions.into_iter().zip(images).map(unwrapped))?;
        require_finite("position", &positions, self.first_given()).map(|()| positions)
    }

    /// The values of the atoms that this rank gave. Waits.
    pub(super) fn download<V: Pod>(&mut self, column: Column<V>) -> Result<Vec<V>> {
        match self.dynamics.is_divided {
            true => self.atoms.set.share_to_vec(column, &self.atoms.shares),
            false => self.atoms.set.to_vec(column),
        }
    }

    fn first_given(&self) -> u64 {
        if self.dynamics.is_divided {
            self.atoms.shares.own().start
        } else {
            0
        }
    }

    /// The ranks whose [downloads](Self::download) together have each atom once.
    pub(super) fn downloading_ranks(&self) -> Ranks {
        if self.dynamics.is_divided {
            self.dynamics.ranks.clone()
        } else {
            Ranks::single()
        }
    }

    /// The box, which a barostat changes.
    pub fn domain(&self) -> Domain {
        self.atoms.set.domain()
    }

    /// How often the neighbors have been searched for. Waits.
    pub fn rebuilds(&mut self) -> Result<u64> {
        self.atoms.set.rebuilds(self.atoms.search)
    }

    /// What this rank has sent to the others so far.
    pub fn traffic(&self) -> Traffic {
        self.atoms.set.traffic()
    }

    /// The steps taken, from [`Dynamics::first_step`] on.
    pub fn steps(&self) -> u64 {
        self.atoms.step
    }

    /// The time after those steps.
    pub fn time(&self) -> f64 {
        self.atoms.time
    }

    /// How many atoms there are.
    pub fn len(&self) -> usize {
        self.atoms.set.total_len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

fn add(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut()
        .zip(terms)
        .for_each(|(sum, term)| *sum += term);
}

impl<T: Real> fmt::Debug for Simulation<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, steps, device) = (self.len(), self.steps(), self.atoms.set.device());
        write!(
            formatter,
            "Simulation({len} atoms at step {steps} on {device})"
        )
    }
}
