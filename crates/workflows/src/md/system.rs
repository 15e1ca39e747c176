//! From a file's atoms to a simulation, and back.

use std::collections::HashMap;

use corpuscle::Real;
use corpuscle::md::{self, Buckingham, Dynamics, LennardJones, Measurement, Simulation};
use corpuscle_io::atoms::Atoms;
use glam::DVec3;

use super::force_field::{Form, PairTable};
use super::record::RunRecord;
use super::state::{FileState, StepState, add_images};
use super::time_step::{self, Extremes};
use crate::frame::{Frame, narrow, widen};
use crate::neighbors::SearchSettings;
use crate::precision::{is_in_range, rounding_at};
use crate::space::domain_of;
use crate::statistics::fingerprint;
use crate::{Context, Precision, Result};

/// A simulation has one mass for each type, and at most this many types.
const MAX_KINDS: usize = 1024;

/// Rounding may move an atom by this share of the cutoff. A force near contact is then wrong by 10⁻³.
const MAX_ROUNDING: f64 = 3e-5;

/// A simulation, and what it takes to write its state in the file's terms.
pub struct System<T: Real> {
    pub simulation: Simulation<T>,
    /// With the precision and the time step chosen.
    pub record: RunRecord,
    pub file_state: FileState,
}

impl<T: Real> System<T> {
    pub fn start(
        context: &Context,
        atoms: &Atoms,
        record: &RunRecord,
        search: &SearchSettings,
        is_resumed: bool,
    ) -> Result<Self> {
        let (force_field, units) = (&record.force_field, record.force_field.units);
        let (frame, mut state) = local_state::<T>(context, atoms, record)?;
        let kinds = assign_kinds(atoms, &mut state)?;
        state
            .masses
            .iter_mut()
            .for_each(|mass| *mass *= units.mass_factor());
        let table = force_field.table(atoms, &kinds)?;
        let sizes = table
            .values()
            .flat_map(|(values, _)| match force_field.form {
                Form::LennardJones => [
                    values[0],
                    values[0] * values[1].powi(12),
                    values[0] * values[1].powi(6),
                ],
                Form::Buckingham => [values[0], values[1], values[2]],
            });
        let fits = sizes
            .chain(state.masses.iter().copied())
            .all(is_in_range::<T>);
        context.require_range::<T>(fits, "the masses and the coefficients")?;
        if let Some(temperature) = record.temperature.filter(|_| !is_resumed) {
            state.thermalize(temperature * units.boltzmann(), record.noise_key)?;
        }

        let dt = record.dt.unwrap_or(units.default_time_step());
        let mut dynamics = Dynamics::new(dt)
            .first_step(atoms.step.unwrap_or(0))
            .ranks(&context.ranks);
        if let Some(bath) = record.langevin {
            dynamics = dynamics.langevin(
                bath.temperature * units.boltzmann(),
                bath.friction,
                record.noise_key,
            );
        }
        let cutoff = table
            .values()
            .fold(0.0, |longest, entry| entry.1.max(longest));
        let file_state = FileState {
            atoms: atoms.clone(),
            frame,
        };
        let (dynamics, device) = (dynamics.neighbors(search.within(cutoff)), context.device()?);
        let simulation = match force_field.form {
            Form::LennardJones => {
                let field =
                    force_field.for_kinds(&table, &kinds, |c| LennardJones::new(c[0], c[1]));
                dynamics.start(device, &field, &state)?
            }
            Form::Buckingham => {
                let field =
                    force_field.for_kinds(&table, &kinds, |c| Buckingham::new(c[0], c[1], c[2]));
                dynamics.start(device, &field, &state)?
            }
        };
        let mut system = Self {
            simulation,
            record: record.clone(),
            file_state,
        };
        if record.dt.is_none() {
            system.choose_time_step(context, &state, &kinds, &table)?;
        }
        system.record.precision = Some(Precision::of::<T>());
        if system.file_state.atoms.run.is_none() {
            // How often a run writes does not change its course.
            let mut course = system.record.clone();
            course.schedule = Default::default();
            let text = course.to_json().into_bytes().into_iter().map(f64::from);
            system.file_state.atoms.run = Some(fingerprint(0, text.chain(state.masses)) >> 1);
        }
        Ok(system)
    }

    fn choose_time_step(
        &mut self,
        context: &Context,
        state: &md::Atoms<T>,
        kinds: &[usize],
        table: &PairTable,
    ) -> Result<()> {
        let (force_field, units) = (&self.record.force_field, self.record.force_field.units);
        let at_rest = |(&of, &mass)| Extremes {
            of,
            mass,
            speed: 0.0,
            force: 0.0,
        };
        let mut extremes = Vec::from_iter(kinds.iter().zip(&state.masses).map(at_rest));
        for (atom, force) in self.simulation.forces()?.into_iter().enumerate() {
            let kind = &mut extremes[state.types[atom] as usize];
            kind.speed = kind.speed.max(widen(state.velocities[atom]).length());
            kind.force = kind.force.max(widen(force).length());
        }
        let bath = self
            .record
            .langevin
            .map_or(0.0, |bath| bath.temperature * units.boltzmann());
        let usual = units.default_time_step();
        let dt = time_step::suitable(usual, force_field.form, table, &extremes, bath);
        if dt != usual {
            context.info(format!("time step: {dt:?}, as the start is too hot or stiff for {usual:?}; --dt sets another"));
            self.simulation.set_time_step(dt)?;
        }
        self.record.dt = Some(dt);
        Ok(())
    }

    pub fn dt(&self) -> f64 {
        self.record.dt.unwrap_or_default()
    }

    /// In the force field's units.
    pub fn measure(&mut self) -> Result<Measurement> {
        let (mut found, units) = (self.simulation.measure()?, self.record.force_field.units);
        let in_units = |pressure: f64| pressure * units.pressure_factor();
        found.temperature /= units.boltzmann();
        found.momentum = found.momentum.map(|part| part / units.mass_factor());
        found.pressure = found.pressure.map(in_units);
        found.pressure_tensor = found
            .pressure_tensor
            .map(|rows| rows.map(|row| row.map(in_units)));
        found.tail_pressure = in_units(found.tail_pressure);
        Ok(found)
    }

    pub fn download(&mut self, context: &Context) -> Result<StepState<T>> {
        Ok(StepState {
            atoms: context.timed("download", || self.simulation.atoms())?,
            step: self.simulation.steps(),
            time: self.simulation.time(),
        })
    }

    /// The present state, wrapped into the file's box.
    pub fn state(&mut self, context: &Context) -> Result<&mut Atoms> {
        let at_step = self.download(context)?;
        self.file_state.update(&at_step)
    }
}

/// The atoms in local coordinates, all of one type so far.
fn local_state<T: Real>(
    context: &Context,
    atoms: &Atoms,
    record: &RunRecord,
) -> Result<(Frame, md::Atoms<T>)> {
    let space = domain_of(atoms.cell);
    // The library's plane is z = 0.
    let frame = match Precision::of::<T>() == Precision::F32 || record.planar {
        true => Frame::centered(space, &atoms.positions),
        false => Frame::exact_or_centered::<T>(space, &atoms.positions),
    };
    let mut state = md::Atoms::new(
        frame.domain(),
        frame.narrow_all::<T>(context, &atoms.positions)?,
    );
    context.require_accuracy::<T>(|| {
        let farthest =
            (state.positions.as_flattened().iter()).fold(0.0, |most, x| x.to_f64().abs().max(most));
        let is_blurred = rounding_at::<T>(farthest) > MAX_ROUNDING * record.force_field.cutoff;
        Ok(is_blurred.then_some("blurs the distances between atoms that are spread so widely"))
    })?;
    state.images = add_images(frame.images(&atoms.positions)?, &atoms.images);
    state.planar = record.planar;
    for (local, &velocity) in state.velocities.iter_mut().zip(&atoms.velocities) {
        *local = narrow(DVec3::from(velocity));
    }
    Ok((frame, state))
}

/// Gives the simulation a type for each type, mass and set of frozen axes that occur together, and
/// returns the file's type of each.
fn assign_kinds<T>(atoms: &Atoms, state: &mut md::Atoms<T>) -> Result<Vec<usize>> {
    if atoms.is_empty() {
        return Ok(vec![0]);
    }
    let (mut known, mut kinds, mut last) = (HashMap::new(), Vec::new(), None);
    state.masses.clear();
    for (at, (&of, &mass)) in atoms.types.iter().zip(&atoms.masses).enumerate() {
        let key = (
            of,
            mass.to_bits(),
            atoms.frozen.get(at).copied().unwrap_or_default(),
        );
        // Most atoms are like the one before, which saves the hashing.
        if last.replace(key) == Some(key) {
            state.types[at] = state.types[at - 1];
            continue;
        }
        state.types[at] = *known.entry(key).or_insert_with(|| {
            kinds.push(of as usize);
            state.masses.push(mass);
            state.frozen.push(key.2);
            kinds.len() as u32 - 1
        });
        ensure!(
            kinds.len() <= MAX_KINDS,
            "there are more than {MAX_KINDS} different types and masses; --mass makes masses equal"
        );
    }
    Ok(kinds)
}
