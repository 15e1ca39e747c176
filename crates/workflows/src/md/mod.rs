//! Molecular dynamics with a pair potential, from a file of atoms.

mod coefficients;
mod files;
mod force_field;
mod frames;
mod record;
mod recorder;
mod state;
mod system;
mod time_step;
mod units;

use std::path::PathBuf;

use corpuscle::Real;
use corpuscle::md::Measurement;
use corpuscle_io::atoms::{Atoms, Format};
pub use files::MdOutputs;
pub use force_field::{ForceFieldSettings, PairCoefficients};
pub use recorder::Means;
use serde::Serialize;
pub use units::Units;

use self::files::Files;
use self::force_field::ForceField;
use self::record::{Langevin, RunRecord};
use self::recorder::Recorder;
use self::system::System;
use crate::input::{Columns, Source, find_type, read_atoms};
use crate::neighbors::SearchSettings;
use crate::outputs::lossy_paths;
use crate::space::Boundaries;
use crate::statistics::fingerprint;
use crate::stepping::{Energy, Stepper};
use crate::{Context, Error, Input, Precision, Result, ranks};

/// Runs molecular dynamics, at constant energy or with a Langevin thermostat.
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
    /// The time step. By default 0.005 (1 fs in real and metal units), or less if the start is hot.
    pub dt: Option<f64>,
    /// Masses for all atoms, or for the type that is named; by default the file's, or 1.
    pub masses: Vec<(Option<String>, f64)>,
    /// Starts with random velocities at this temperature.
    pub temperature: Option<f64>,
    /// Holds this temperature with a Langevin thermostat.
    pub langevin: Option<f64>,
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
        self.force_field.check()?;
        ensure_settings!(
            self.friction.is_none() || self.langevin.is_some() || self.resume,
            "--friction needs --langevin"
        );
        let source = Source::open(context, &self.input)?;
        let (inputs, mut path) = (source.files(), source.path.clone());
        let (atoms, record) = if !self.resume {
            context.timed("set up", || self.start(context, source))?
        } else if corpuscle_io::atoms::is_checkpoint(&path) {
            ensure_settings!(
                self.boundaries == Boundaries::default(),
                "a resumed run keeps its box: leave out --box, --periodic and --open"
            );
            self.resume(context, &source)?
        } else {
            let Some(checkpoint) = self
                .outputs
                .checkpoint
                .as_ref()
                .filter(|path| path.is_file())
            else {
                refuse!(
                    "{} is no checkpoint of md; --resume takes what --checkpoint writes",
                    path.display()
                );
            };
            let (atoms, record) =
                self.resume(context, &Source::open(context, &checkpoint.into())?)?;
            ensure!(
                record.start
                    == Some(initial_state(
                        &self.read(context, source, record.force_field.cutoff)?.0
                    )),
                "{} is not known to have started from {}; to resume it, give it as the input",
                checkpoint.display(),
                path.display()
            );
            path.clone_from(checkpoint);
            (atoms, record)
        };
        let first_step = atoms.step.filter(|_| self.resume).unwrap_or(0);
        ranks::require_same_input(
            &context.ranks,
            (atoms.len(), first_step, self.steps, record.to_json()),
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
    }

    fn read(&self, context: &Context, source: Source, cutoff: f64) -> Result<(Atoms, bool)> {
        read_atoms(
            context,
            source,
            Columns::ALL,
            &self.boundaries,
            self.dimensions,
            cutoff,
        )
    }

    fn start(&self, context: &Context, source: Source) -> Result<(Atoms, RunRecord)> {
        let name = source.name().to_string();
        let in_file = |error: Error| error.within(&name);
        let none = Atoms::default();
        let as_read = source.atoms().unwrap_or(&none);
        self.refuse_omissions(as_read).map_err(in_file)?;
        let inherited = ForceField::of_file(as_read, &self.force_field).map_err(in_file)?;
        if as_read.format == Format::Checkpoint {
            context
                .note("this is a new run from the checkpoint's state; --resume continues its own");
        }
        let cutoff = self
            .force_field
            .cutoff
            .or(inherited.as_ref().map(|field| field.cutoff));
        let (mut atoms, planar) = self.read(context, source, cutoff.unwrap_or(0.0))?;
        let force_field = ForceField::new(&self.force_field, inherited, &atoms).map_err(in_file)?;
        let start = initial_state(&atoms);
        self.settle_masses(context, &mut atoms, force_field.units)
            .map_err(in_file)?;

        let seed = self.seed.unwrap_or(1);
        let record = RunRecord {
            precision: None,
            dt: self.dt,
            planar,
            temperature: self.temperature,
            langevin: self.langevin.map(|temperature| Langevin {
                temperature,
                friction: self
                    .friction
                    .unwrap_or(force_field.units.default_friction()),
            }),
            seed,
            noise_key: fingerprint(seed, [f64::from_bits(start)]),
            start: Some(start),
            schedule: self.outputs.schedule(None),
            force_field,
        };
        (atoms.step, atoms.run) = (None, None);
        Ok((atoms, record))
    }

    fn resume(&self, context: &Context, source: &Source) -> Result<(Atoms, RunRecord)> {
        let name = source.name();
        let found = source
            .atoms()
            .filter(|atoms| atoms.format == Format::Checkpoint);
        let Some((mut atoms, Some(mut record))) = found
            .map(|atoms| Ok::<_, Error>((atoms.clone(), RunRecord::of(atoms)?)))
            .transpose()?
        else {
            refuse!("{name} is no checkpoint of md; --resume takes what --checkpoint writes");
        };
        let masses = atoms.masses.clone();
        self.settle_masses(context, &mut atoms, record.force_field.units)?;
        let force_field =
            ForceField::new(&self.force_field, Some(record.force_field.clone()), &atoms);
        fn differs<V: PartialEq>(asked: Option<V>, own: Option<V>) -> bool {
            asked.is_some() && asked != own
        }
        let bath = record.langevin;
        let differences = [
            ("--precision", differs(context.precision, record.precision)),
            (
                "force field",
                !force_field.is_ok_and(|field| field.has_same_forces(&record.force_field)),
            ),
            ("--dt", differs(self.dt, record.dt)),
            ("--mass", atoms.masses != masses),
            (
                "--temperature",
                differs(self.temperature, record.temperature),
            ),
            (
                "--langevin",
                differs(self.langevin, bath.map(|bath| bath.temperature)),
            ),
            (
                "--friction",
                differs(self.friction, bath.map(|bath| bath.friction)),
            ),
            ("--seed", differs(self.seed, Some(record.seed))),
            (
                "number of dimensions",
                differs(self.dimensions, Some(3 - usize::from(record.planar))),
            ),
        ];
        if let Some((what, _)) = differences.into_iter().find(|difference| difference.1) {
            refuse!(
                "the run of {name} has another {what}: leave that out, or leave out --resume to \
                 start a new run from its state. Its settings are {}",
                record.to_json()
            );
        }
        let step = atoms.step.unwrap_or(0);
        ensure!(
            self.steps >= step,
            "{name} is already at step {step}, and --steps counts from the start of its run"
        );
        context.info(format!("resuming {name} at step {step}"));
        record.schedule = self.outputs.schedule(Some(record.schedule));
        Ok((atoms, record))
    }

    /// Refuses what the run would silently leave out.
    fn refuse_omissions(&self, atoms: &Atoms) -> Result<()> {
        let omitted = [
            (atoms.bonded_terms > 0 && !self.ignore_bonds).then_some("bonds"),
            (atoms.is_charged() && !self.ignore_charges).then_some("charges"),
        ];
        let omitted = Vec::from_iter(omitted.into_iter().flatten());
        ensure!(
            omitted.is_empty(),
            "it has {}, which md does not compute; --ignore-{} runs without them",
            omitted.join(" and "),
            omitted.join(" --ignore-")
        );
        if let Some(doubt) =
            (atoms.unread_velocities.as_ref()).filter(|_| self.temperature.is_none())
        {
            refuse!("{doubt}; --temperature draws new velocities instead");
        }
        Ok(())
    }

    /// Gives every atom a mass, and turns momenta into velocities.
    fn settle_masses(&self, context: &Context, atoms: &mut Atoms, units: Units) -> Result<()> {
        atoms.masses.resize(atoms.len(), f64::NAN);
        for (name, mass) in &self.masses {
            let only = name
                .as_ref()
                .map(|name| find_type(atoms, name))
                .transpose()?;
            let each = atoms.masses.iter_mut().zip(&atoms.types);
            each.filter(|&(_, &of)| only.is_none_or(|only| only == of as usize))
                .for_each(|(slot, _)| *slot = *mass);
        }
        if atoms.masses.iter().any(|mass| mass.is_nan()) {
            ensure!(
                units == Units::Lj,
                "it has no masses, which {units} units need: give --mass"
            );
            if !atoms.momenta.is_empty() {
                context
                    .note("the file has momenta but no masses, so they are 1; --mass sets others");
            }
            (atoms.masses.iter_mut().filter(|mass| mass.is_nan())).for_each(|mass| *mass = 1.0);
        }
        let momenta = atoms.momenta.drain(..).zip(&atoms.masses);
        (atoms.velocities).extend(momenta.map(|(momentum, mass)| momentum.map(|p| p / mass)));
        Ok(())
    }

    fn simulate<T: Real>(
        &self,
        context: &Context,
        atoms: &Atoms,
        record: &RunRecord,
        files: &Files,
    ) -> Result<MdResult> {
        let start = || System::<T>::start(context, atoms, record, &self.search, self.resume);
        let mut system = context.timed("set up", start)?;
        let (first_step, dt) = (system.simulation.steps(), system.dt());
        let potential = record.force_field.describe(atoms);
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
        if record.langevin.is_none() {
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
            particles: atoms.len(),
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

/// Tells initial states apart.
fn initial_state(atoms: &Atoms) -> u64 {
    let vectors = [&atoms.positions, &atoms.velocities, &atoms.momenta];
    fingerprint(0, vectors.into_iter().flatten().flatten().copied())
}
