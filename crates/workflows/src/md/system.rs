//! From a file's atoms to a simulation, and back.

use corpuscle::Real;
use corpuscle::md::{
    self, Barostat, Buckingham, Coulomb, Dynamics, LennardJones, Measurement, Minimum, Morse,
    PairPotential, Simulation, Topology,
};
use corpuscle_io::atoms::{Atoms, RunSettings};
use glam::DVec3;

use super::force_field::{Form, PairTable};
use super::kinds::assign_kinds;
use super::molecules::describe;
use super::record::RunRecord;
use super::state::{FileState, StepState, add_images};
use super::time_step::{self, Extremes};
use super::{Md, Pressure};
use crate::frame::{Frame, narrow, widen};
use crate::precision::{is_in_range, rounding_at};
use crate::ranks::{on_any, sample};
use crate::space::domain_of;
use crate::statistics::{fingerprint, sample_stride};
use crate::{Context, Error, Precision, Result};

/// Rounding may move an atom by this share of the cutoff. A force near contact is then wrong by 10⁻³.
const MAX_ROUNDING: f64 = 3e-5;

/// Below this tolerance of Ewald's sum, the rounding of `f32` is the larger error.
const MIN_SINGLE_TOLERANCE: f64 = 1e-5;

const MAX_ITERATIONS: u64 = 100_000;

/// A simulation, and what it takes to write its state in the file's terms.
pub struct System<T: Real> {
    pub simulation: Simulation<T>,
    /// With the precision and the time step chosen.
    pub record: RunRecord,
    pub file_state: FileState,
    /// The file's type for each of the simulation's.
    pub kinds: Vec<usize>,
    /// What frames say of the run.
    pub frame_settings: Option<RunSettings>,
    /// The force field, in words.
    pub description: String,
    pub minimum: Option<Minimum>,
}

/// All that a simulation starts from, besides its pair potential.
struct Start<'a, T> {
    context: &'a Context,
    job: &'a Md,
    dynamics: Dynamics,
    state: &'a md::Atoms<T>,
    topology: Topology,
    charges: Option<(Vec<f64>, Coulomb)>,
}

impl<T: Real> Start<'_, T> {
    fn with<P: PairPotential<T>>(self, field: md::ForceField<P>) -> Result<Simulation<T>> {
        let mut field = field.topology(self.topology);
        if let Some((charges, law)) = self.charges {
            field = field.charges(charges, law);
        }
        let dynamics = self
            .dynamics
            .neighbors(self.job.search.within(field.cutoff()));
        Ok(dynamics.start(self.context.device()?, &field, self.state)?)
    }
}

/// In the simulation's units.
fn dynamics(record: &RunRecord) -> Dynamics {
    let units = record.force_field.units;
    let mut dynamics = Dynamics::new(record.dt.unwrap_or(units.default_time_step()));
    if let Some(bath) = record.bath() {
        let with = if record.langevin.is_some() {
            Dynamics::langevin
        } else {
            Dynamics::rescaling
        };
        dynamics = with(
            dynamics,
            bath.temperature * units.boltzmann(),
            bath.friction,
            record.noise_key,
        );
    }
    let reduced = |pressure: f64| pressure / units.pressure_factor();
    match record.pressure {
        None => dynamics,
        Some(Pressure::Isotropic(pressure)) => {
            dynamics.barostat(Barostat::isotropic(reduced(pressure)))
        }
        Some(Pressure::ByAxis(pressures)) => {
            dynamics.barostat(Barostat::by_axis(pressures.map(|along| along.map(reduced))))
        }
    }
}

/// Names the atoms in an error by the file's ids.
pub fn with_ids(mut error: Error, named: &Atoms) -> Error {
    let mut cause = &mut error;
    while let Error::Within { source, .. } = cause {
        cause = source;
    }
    if let Error::Compute(corpuscle::Error::Link { atoms, .. }) = cause {
        atoms
            .iter_mut()
            .for_each(|atom| *atom = named.id_of(*atom).unwrap_or(*atom));
    }
    error
}

impl<T: Real> System<T> {
    pub fn start(context: &Context, job: &Md, atoms: &Atoms, record: &RunRecord) -> Result<Self> {
        let (ranks, force_field, units) = (
            &context.ranks,
            &record.force_field,
            record.force_field.units,
        );
        let (frame, mut state) = local_state::<T>(context, atoms, record)?;
        let kinds = assign_kinds(ranks, atoms, &mut state)?;
        state
            .masses
            .iter_mut()
            .for_each(|mass| *mass *= units.mass_factor());
        let table = force_field.table(atoms, &kinds)?;
        let sizes = table
            .values()
            .flat_map(|(values, _)| match force_field.form {
                Form::LennardJones => vec![
                    values[0],
                    values[0] * values[1].powi(12),
                    values[0] * values[1].powi(6),
                ],
                _ => values.clone(),
            });
        let fits = sizes
            .chain(state.masses.iter().copied())
            .all(is_in_range::<T>);
        context.require_range::<T>(fits, "the masses and the coefficients")?;
        let temperature = record
            .temperature
            .filter(|_| !job.resume)
            .map(|temperature| temperature * units.boltzmann());
        if let Some(temperature) = temperature {
            state.thermalize_divided(ranks, temperature, record.noise_key)?;
        }

        let molecules = force_field.molecules.clone().unwrap_or_default();
        let is_charged = on_any(ranks, atoms.is_charged())?;
        let law = molecules.coulomb.filter(|_| is_charged);
        let tolerance = law.map_or(Ok(None), |law| law.tolerance(ranks, atoms))?;
        let is_strict = tolerance.is_some_and(|tolerance| tolerance < MIN_SINGLE_TOLERANCE);
        context.require_accuracy::<T>(|| {
            Ok(is_strict.then_some("cannot reach the tolerance of Ewald's sum"))
        })?;
        let tolerance = tolerance.map(|tolerance| tolerance.max(T::EPSILON));
        let start = Start {
            context,
            job,
            dynamics: dynamics(record)
                .first_step(atoms.step.unwrap_or(0))
                .divided(ranks),
            state: &state,
            topology: molecules.topology(ranks, atoms, job.steps > 0 || job.minimize.is_some())?,
            charges: law.map(|law| (atoms.charges.clone(), law.in_units(units, tolerance))),
        };
        let description =
            force_field.describe(atoms) + &describe(ranks, &start.topology, tolerance, law)?;
        let has_constraints = start
            .topology
            .bonds
            .iter()
            .any(|(_, bond)| matches!(bond, md::Bond::Fixed(_)));
        let has_constraints = on_any(ranks, has_constraints)?;
        let simulation = match force_field.form {
            Form::LennardJones => {
                start.with(force_field.for_kinds(&table, &kinds, |c| LennardJones::new(c[0], c[1])))
            }
            Form::Buckingham => start
                .with(force_field.for_kinds(&table, &kinds, |c| Buckingham::new(c[0], c[1], c[2]))),
            Form::Morse => {
                start.with(force_field.for_kinds(&table, &kinds, |c| Morse::new(c[0], c[1], c[2])))
            }
            Form::Table => {
                let potentials = force_field.tables.pair_potentials()?;
                start.with(
                    force_field.for_kinds(&table, &kinds, |c| potentials[c[0] as usize].clone()),
                )
            }
            Form::Embedded => {
                let metal = force_field
                    .tables
                    .metal(kinds.iter().map(|&of| &atoms.type_names[of]))?;
                ensure_settings!(
                    force_field.cutoff == metal.cutoff,
                    "embedded atoms take their cutoff from their file"
                );
                start.with(
                    md::ForceField::embedded(metal)?
                        .truncation(force_field.truncation)
                        .tail_corrections(force_field.tail_corrections),
                )
            }
        }?;
        let file_state = FileState {
            atoms: atoms.clone(),
            frame,
            first_cell: atoms.cell,
        };
        let mut system = Self {
            simulation,
            record: record.clone(),
            file_state,
            kinds,
            frame_settings: record.for_frames(is_charged || atoms.bonded_terms() > 0),
            description,
            minimum: None,
        };
        if let Some(tolerance) = job.minimize.filter(|_| !job.resume) {
            system.minimize(
                context,
                tolerance.unwrap_or(units.default_force_tolerance()),
            )?;
        }
        if let Some(temperature) = temperature.filter(|_| has_constraints) {
            system.simulation.set_temperature(temperature)?;
        }
        if record.dt.is_none() {
            system.choose_time_step(context, &state, &table)?;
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

    fn minimize(&mut self, context: &Context, tolerance: f64) -> Result<()> {
        let mut is_cancelled = false;
        let mut goes_on = |iterations: u64| {
            if iterations.is_multiple_of(16) {
                is_cancelled =
                    on_any(&context.ranks, context.observer.is_cancelled()).unwrap_or(true);
            }
            !is_cancelled && iterations < MAX_ITERATIONS
        };
        let found = context.timed("minimize", || {
            self.simulation.minimize_while(tolerance, &mut goes_on)
        })?;
        if is_cancelled {
            return Err(Error::Cancelled { checkpoint: None });
        }
        let Minimum {
            iterations, force, ..
        } = *self.minimum.insert(found);
        match found.has_converged {
            true => context.info(format!("minimized in {iterations} iterations, to an rms force of {force:.1e}")),
            false => context.warn(format!("the rms force stopped falling at {force:.1e}, above {tolerance:.1e}, after {iterations} iterations")),
        }
        Ok(())
    }

    fn choose_time_step(
        &mut self,
        context: &Context,
        state: &md::Atoms<T>,
        table: &PairTable,
    ) -> Result<()> {
        let (force_field, units) = (&self.record.force_field, self.record.force_field.units);
        let at_rest = |(&of, &mass)| Extremes {
            of,
            mass,
            speed: 0.0,
            force: 0.0,
        };
        let mut extremes = Vec::from_iter(self.kinds.iter().zip(&state.masses).map(at_rest));
        for (atom, force) in self.simulation.forces()?.into_iter().enumerate() {
            let kind = &mut extremes[state.types[atom] as usize];
            kind.speed = kind.speed.max(widen(state.velocities[atom]).length());
            kind.force = kind.force.max(widen(force).length());
        }
        let mut greatest = Vec::from_iter(extremes.iter().map(|kind| [kind.speed, kind.force]));
        context.ranks.max(greatest.as_flattened_mut())?;
        (extremes.iter_mut().zip(greatest))
            .for_each(|(kind, both)| [kind.speed, kind.force] = both);
        let bath = self
            .record
            .bath()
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
        Ok((self.record.force_field.units).convert(self.simulation.measure()?))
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
    let (space, ranks, total) = (domain_of(atoms.cell), &context.ranks, atoms.total());
    let sample = sample(
        ranks,
        (&atoms.positions, atoms.part.before),
        0..total,
        sample_stride(total),
    )?;
    // The library's plane is z = 0.
    let frame = match Precision::of::<T>() == Precision::F32 || record.planar {
        true => Frame::centered(space, &sample),
        false => Frame::exact_or_centered_on::<T>(ranks, space, &atoms.positions, &sample)?,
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
