//! Molecular dynamics from a file of atoms.

mod coefficients;
mod files;
mod force_field;
mod frames;
mod kinds;
mod molecules;
mod pieces;
mod record;
mod recorder;
mod samples;
mod settings;
mod start;
mod state;
mod system;
mod tables;
mod time_step;
mod units;

use std::path::PathBuf;

use corpuscle::Real;
use corpuscle::md::{Measurement, Simulation};
use corpuscle_io::atoms::Atoms;
pub use files::MdOutputs;
pub use force_field::{ForceFieldSettings, PairCoefficients};
pub use samples::Means;
use serde::{Deserialize, Serialize};
pub use units::Units;

use self::files::Files;
use self::record::RunRecord;
use self::recorder::Recorder;
use self::start::Opened;
use self::system::{System, with_ids};
use crate::neighbors::SearchSettings;
use crate::outputs::lossy_paths;
use crate::space::Boundaries;
use crate::stepping::{Energy, Stepper};
use crate::{Context, Error, Input, Precision, Result, ranks};

/// Runs molecular dynamics: at constant energy, temperature or pressure, and from a minimum if asked.
#[derive(Clone, Debug, Default)]
pub struct Md {
    /// The atoms, or with `resume` a checkpoint.
    pub input: Input,
    /// How many steps the run has in all. With 0 the file is only measured.
    pub steps: u64,
    /// Continues a run with the settings in its checkpoint, which is the input, or else the one in
    /// `outputs` if that run started from the input. Settings that are given must agree with them.
    pub resume: bool,
    /// The box, in place of the file's.
    pub boundaries: Boundaries,
    /// What acts between the atoms.
    pub force_field: ForceFieldSettings,
    /// The time step. By default that of the settings, or 0.005 (1 fs in real and metal units), or less if the start is hot.
    pub dt: Option<f64>,
    /// Masses for all atoms, or for the type that is named; by default the file's, or 1.
    pub masses: Vec<(Option<String>, f64)>,
    /// Starts with random velocities at this temperature.
    pub temperature: Option<f64>,
    /// Holds this temperature with a Langevin thermostat.
    pub langevin: Option<f64>,
    /// Holds this temperature by stochastic velocity rescaling. With a `pressure` and no thermostat,
    /// it is `temperature`.
    pub rescale: Option<f64>,
    /// Holds this pressure.
    pub pressure: Option<Pressure>,
    /// First minimizes the energy, to this rms force or to one that suits the units.
    pub minimize: Option<Option<f64>>,
    /// The types whose atoms stay where they are.
    pub frozen: Vec<String>,
    /// The thermostat's rate; by default 1, or 5 per ps in real and metal units.
    pub friction: Option<f64>,
    /// By default 1. The random numbers depend on it and on the initial state.
    pub seed: Option<u64>,
    /// 2 or 3. By default 2 for a file that is evidently flat.
    pub dimensions: Option<usize>,
    /// Runs a file that has bonds, without them.
    pub ignore_bonds: bool,
    /// Runs a file that has charges, without them.
    pub ignore_charges: bool,
    /// How pairs are found.
    pub search: SearchSettings,
    /// What is written, and when.
    pub outputs: MdOutputs,
}

/// What a barostat holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pressure {
    /// The mean pressure, by scaling all lengths alike.
    Isotropic(f64),
    /// That along x, y and z, each by its own length. An axis without one keeps its length.
    ByAxis([Option<f64>; 3]),
}

/// A simulation in the precision that was chosen.
#[derive(Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum AnySimulation {
    F32(Box<Simulation<f32>>),
    F64(Box<Simulation<f64>>),
}

/// The result of [`Md::start`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Started {
    /// Its lengths, times, energies and forces are in `units`, which [convert](Units::convert) the rest.
    pub simulation: AnySimulation,
    /// Those of the force field.
    pub units: Units,
    /// Where its origin is in the file's coordinates.
    pub origin: [f64; 3],
    /// The file's type for each of the simulation's.
    pub types: Vec<usize>,
    /// As they were read, in the simulation's order. On several ranks, only this rank's share.
    pub atoms: Atoms,
}

/// The result of [`Md`]: totals after the last step, in the force field's units.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MdResult {
    /// That of the arithmetic.
    pub precision: Precision,
    /// The number of atoms.
    pub particles: usize,
    /// 2 or 3.
    pub dimensions: usize,
    /// Whether space repeats along any edge of the box.
    pub periodic: bool,
    /// Along which.
    pub periodic_axes: [bool; 3],
    /// The units.
    pub units: Units,
    /// The potential, in words.
    pub potential: String,
    /// The time step.
    pub dt: f64,
    /// The last step.
    pub steps: u64,
    /// The time then.
    pub time: f64,
    /// With any tail correction.
    pub potential_energy: f64,
    /// Σ m v²/2.
    pub kinetic_energy: f64,
    /// Σ r·f.
    pub virial: f64,
    /// Of the motion about the center of mass.
    pub temperature: f64,
    /// `None` if an axis is open.
    pub pressure: Option<f64>,
    /// Likewise.
    pub pressure_tensor: Option<[[f64; 3]; 3]>,
    /// That of the box; `None` if an axis is open.
    pub volume: Option<f64>,
    /// The iterations of the minimization, if there was one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimization_iterations: Option<u64>,
    /// The rms force that it reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimization_force: Option<f64>,
    /// The tail correction to the energy, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail_energy: Option<f64>,
    /// That to the pressure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tail_pressure: Option<f64>,
    /// Σ m v.
    pub momentum: [f64; 3],
    /// Where the run started or resumed.
    pub energy_initial: f64,
    /// At the end.
    pub energy_final: f64,
    /// The change over the initial energy's size; NaN if that is zero.
    pub energy_drift: f64,
    /// How often the neighbors were searched for.
    pub rebuilds: u64,
    /// With sampling and writing.
    pub steps_per_second: f64,
    /// Over the samples, if any were taken.
    #[serde(flatten)]
    pub means: Option<Means>,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
}

impl Md {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<MdResult> {
        let Opened {
            atoms,
            record,
            inputs,
            path,
        } = self.open(context)?;
        let first_step = atoms.step.filter(|_| self.resume).unwrap_or(0);
        ranks::require_same_input(
            &context.ranks,
            (atoms.total(), first_step, self.steps, record.to_json()),
        )?;
        let resumed = self.resume.then_some(path.as_path());
        let files = Files::new(
            context,
            &self.outputs,
            &inputs,
            resumed,
            first_step..self.steps,
        )?;

        let mut context = context.clone();
        context.precision = context.precision.or(record.precision);
        in_precision!(context, T => self.simulate::<T>(&context, &atoms, &record, &files))
            .map_err(|error| with_ids(error, &atoms))
    }

    /// Starts the simulation, for a caller that takes the steps itself. No output is written.
    pub fn start(&self, context: &Context) -> Result<Started> {
        let Opened { atoms, record, .. } = self.open(context)?;
        fn started<T: Real>(
            system: System<T>,
            wrap: fn(Box<Simulation<T>>) -> AnySimulation,
        ) -> Started {
            Started {
                simulation: wrap(Box::new(system.simulation)),
                units: system.record.force_field.units,
                origin: system.file_state.frame.center.into(),
                types: system.kinds,
                atoms: system.file_state.atoms,
            }
        }
        let started = context.in_precision(&mut |precision| match precision {
            Precision::F32 => Ok(started(
                System::start(context, self, &atoms, &record)?,
                AnySimulation::F32,
            )),
            Precision::F64 => Ok(started(
                System::start(context, self, &atoms, &record)?,
                AnySimulation::F64,
            )),
        });
        started.map_err(|error| with_ids(error, &atoms))
    }

    fn simulate<T: Real>(
        &self,
        context: &Context,
        atoms: &Atoms,
        record: &RunRecord,
        files: &Files,
    ) -> Result<MdResult> {
        let start = || System::<T>::start(context, self, atoms, record);
        let mut system = context.timed("set up", start)?;
        let (first_step, dt) = (system.simulation.steps(), system.dt());
        let potential = system.description.clone();
        context.info(format!("potential: {potential}"));
        let initial = system.measure()?;

        // From here on files change, so all that can be refused has been.
        let mut recorder = Recorder::new(context, files, record, &mut system, atoms)?;
        let mut stepper = Stepper::new(context, first_step..self.steps, dt);
        loop {
            let step = system.simulation.steps();
            (recorder.record_if_due(&mut system)).map_err(|error| stepper.explain(step, error))?;
            if step == self.steps {
                break;
            }
            let simulation = &mut system.simulation;
            let advance = |count| simulation.advance(count).and_then(|()| simulation.wait());
            if !stepper.advance(step, recorder.next_step(step), advance)? {
                let checkpoint = recorder.stop_early(&mut system)?.map(|path| (step, path));
                // A launcher kills all ranks once one has ended.
                context.ranks.max(&mut [0.0])?;
                return Err(Error::Cancelled { checkpoint });
            }
        }
        let steps_per_second = stepper.rate();
        let last = (system.measure()).map_err(|error| stepper.explain(self.steps, error))?;
        let rebuilds = system.simulation.rebuilds()?;
        let means = recorder.finish(&mut system)?;
        if record.bath().is_none() {
            let energy = |found: Measurement| Energy {
                conserved: found.conserved_energy,
                kinetic: found.kinetic_energy,
                potential: found.potential_energy,
            };
            stepper.check_energy(energy(initial), energy(last))?;
        }

        let periodic_axes = atoms.cell.map_or([false; 3], |cell| cell.periodic);
        let has_tail = record.force_field.tail_corrections;
        Ok(MdResult {
            precision: Precision::of::<T>(),
            particles: atoms.total(),
            dimensions: 3 - usize::from(record.planar),
            periodic: periodic_axes.contains(&true),
            periodic_axes,
            units: record.force_field.units,
            potential,
            dt,
            steps: self.steps,
            time: system.simulation.time(),
            potential_energy: last.potential_energy,
            kinetic_energy: last.kinetic_energy,
            virial: last.virial,
            temperature: last.temperature,
            pressure: last.pressure,
            pressure_tensor: last.pressure_tensor,
            volume: last.volume,
            minimization_iterations: system.minimum.map(|found| found.iterations),
            minimization_force: system.minimum.map(|found| found.force),
            tail_energy: has_tail.then_some(last.tail_energy),
            tail_pressure: has_tail.then_some(last.tail_pressure),
            momentum: last.momentum,
            energy_initial: initial.energy,
            energy_final: last.energy,
            energy_drift: (last.energy - initial.energy) / initial.energy.abs(),
            rebuilds,
            steps_per_second,
            means,
            outputs: files.paths(),
        })
    }
}
