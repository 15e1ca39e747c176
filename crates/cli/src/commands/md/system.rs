//! From a file's atoms to a simulation, and back.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use corpuscle::Real;
use corpuscle::md::{self, Dynamics, Simulation};
use corpuscle_io::atoms::Atoms;
use glam::DVec3;

use super::field;
use super::physics::Physics;
use crate::configuration::find_type;
use crate::context::Context;
use crate::placement::Placement;
use crate::search::Search;

/// A simulation has one mass for each type, and at most so many types.
const MOST_KINDS: usize = 1024;

const DEFAULT_FRICTION: f64 = 1.0;

/// A simulation, and what it takes to write its state in the file's terms.
pub struct System<T: Real> {
    pub simulation: Simulation<T>,
    atoms: Atoms,
    center: DVec3,
}

/// Refuses what a pair potential would silently leave out, and settles masses and velocities.
pub fn prepare(atoms: &mut Atoms, physics: &Physics) -> Result<()> {
    let omitted = [
        (atoms.bonded_terms > 0 && !physics.ignore_bonds).then_some("bonds"),
        (atoms.is_charged() && !physics.ignore_charges).then_some("charges"),
    ];
    let omitted: Vec<_> = omitted.into_iter().flatten().collect();
    ensure!(
        omitted.is_empty(),
        "it has {}, which md does not compute; --ignore-{} runs without them",
        omitted.join(" and "),
        omitted.join(" --ignore-")
    );
    if !atoms.pair_coefficients.is_empty() && !physics.file_coefficients {
        say!("note: the file's `Pair Coeffs` are not used; --file-coefficients takes them");
    }
    if !atoms.momenta.is_empty() && physics.masses.is_empty() {
        say!("note: the file has momenta but no masses, so they are 1; --mass sets others");
    }
    atoms.masses.resize(atoms.len(), 1.0);
    for (name, mass) in &physics.masses {
        let only = name
            .as_ref()
            .map(|name| find_type(atoms, name))
            .transpose()?;
        let each = atoms.masses.iter_mut().zip(&atoms.types);
        each.filter(|&(_, &of)| only.is_none_or(|only| only == of as usize))
            .for_each(|(slot, _)| *slot = *mass);
    }
    let momenta = atoms.momenta.drain(..).zip(&atoms.masses);
    atoms
        .velocities
        .extend(momenta.map(|(momentum, mass)| momentum.map(|p| p / mass)));
    if let Some(cell) = atoms.cell.as_mut().filter(|_| physics.planar) {
        cell.periodic[2] = false;
    }
    Ok(())
}

impl<T: Real> System<T> {
    /// `resumed_at` is the step of the checkpoint that `atoms` is from.
    pub fn start(
        Context { device, ranks, .. }: &Context,
        mut atoms: Atoms,
        physics: &Physics,
        search: &Search,
        resumed_at: Option<u64>,
    ) -> Result<Self> {
        let cutoff = physics.cutoff.unwrap_or_default();
        atoms.masses.resize(atoms.len(), 1.0);
        let placed = Placement::<T>::new(&atoms, cutoff)?;
        let mut state = md::Atoms::new(placed.domain, placed.positions);
        (state.images, state.planar) = (placed.images, physics.planar);
        for (sum, earlier) in state.images.iter_mut().zip(&atoms.images) {
            *sum = [0, 1, 2].map(|axis| sum[axis].saturating_add(earlier[axis]));
        }
        for (narrowed, velocity) in state.velocities.iter_mut().zip(&atoms.velocities) {
            *narrowed = velocity.map(T::from_f64);
        }
        let kinds = assign_kinds(&atoms, &mut state)?;
        if let Some(temperature) = physics.temperature.filter(|_| resumed_at.is_none()) {
            state.thermalize(temperature, physics.seed)?;
        }

        let mut dynamics = Dynamics::new(physics.dt).first_step(resumed_at.unwrap_or(0));
        if let Some(temperature) = physics.langevin {
            let friction = physics.friction.unwrap_or(DEFAULT_FRICTION);
            dynamics = dynamics.langevin(temperature, friction, physics.seed);
        }
        let within = |cutoff| dynamics.neighbors(search.within(cutoff)).ranks(ranks);
        let simulation = if let Some(common) = physics.buckingham {
            let field = field::buckingham(physics, (common, cutoff), &atoms, &kinds)?;
            within(field.cutoff()).start(device, &field, &state)?
        } else {
            let field = field::lennard_jones(physics, cutoff, &atoms, &kinds)?;
            within(field.cutoff()).start(device, &field, &state)?
        };
        Ok(Self {
            simulation,
            atoms,
            center: placed.center,
        })
    }

    /// The present state, wrapped into the file's box.
    pub fn state(&mut self) -> Result<&Atoms> {
        self.simulation.wrap()?;
        let (state, atoms) = (self.simulation.atoms()?, &mut self.atoms);
        let outward = |at: &[T; 3]| (DVec3::from(at.map(T::to_f64)) + self.center).to_array();
        atoms.positions = state.positions.iter().map(outward).collect();
        atoms.velocities = state
            .velocities
            .iter()
            .map(|of| of.map(T::to_f64))
            .collect();
        atoms.images = state.images;
        (atoms.step, atoms.time) = (Some(self.simulation.steps()), Some(self.simulation.time()));
        Ok(atoms)
    }
}

/// Gives the simulation a type for each type and mass that occur together, and returns the file's
/// type of each.
fn assign_kinds<T>(atoms: &Atoms, state: &mut md::Atoms<T>) -> Result<Vec<usize>> {
    if atoms.is_empty() {
        return Ok(vec![0]);
    }
    let (mut known, mut kinds) = (HashMap::new(), Vec::new());
    state.masses.clear();
    for (at, (&of, &mass)) in atoms.types.iter().zip(&atoms.masses).enumerate() {
        state.types[at] = *known.entry((of, mass.to_bits())).or_insert_with(|| {
            kinds.push(of as usize);
            state.masses.push(mass);
            kinds.len() as u32 - 1
        });
        ensure!(
            kinds.len() <= MOST_KINDS,
            "there are more than {MOST_KINDS} different types and masses; --mass makes masses equal"
        );
    }
    Ok(kinds)
}
