//! From a job's files to the atoms and the record that its run starts or resumes from.

use std::path::PathBuf;

use corpuscle::Ranks;
use corpuscle_io::atoms::{Atoms, Format, RunSettings};

use super::force_field::ForceField;
use super::record::{Bath, INCOMPLETE_FRAME, RunRecord};
use super::settings::Settings;
use super::{Md, Units};
use crate::input::{Columns, Source, find_type, read_atoms};
use crate::ranks::on_any;
use crate::space::Boundaries;
use crate::statistics::fingerprint;
use crate::{Context, Error, Result};

pub struct Opened {
    pub atoms: Atoms,
    pub record: RunRecord,
    /// Every file that was read.
    pub inputs: Vec<PathBuf>,
    /// That of the atoms.
    pub path: PathBuf,
}

impl Md {
    pub(super) fn open(&self, context: &Context) -> Result<Opened> {
        self.force_field.check()?;
        ensure_settings!(
            self.friction.is_none() || self.langevin.or(self.rescaling()).is_some() || self.resume,
            "--friction needs --langevin or --rescale"
        );
        ensure_settings!(
            self.langevin.and(self.rescale).is_none(),
            "--langevin and --rescale are both thermostats: choose one"
        );
        ensure_settings!(
            self.pressure.is_none() || self.langevin.or(self.rescaling()).is_some() || self.resume,
            "--pressure needs a temperature to hold: give --rescale or --langevin"
        );
        let settings = Settings::read(&self.force_field.files)?;
        let (settings, mut input) = (settings.as_ref(), self.input.clone());
        if corpuscle_io::atoms::is_atoms(&input.path) {
            input.atom_style = input.atom_style.or(settings.and_then(Settings::atom_style));
        }
        let source = Source::open_share(context, &input, &context.ranks)?;
        let (inputs, mut path) = (
            [
                source.files(),
                settings.map(Settings::files).unwrap_or_default(),
            ]
            .concat(),
            source.path.clone(),
        );
        let (atoms, record) = if !self.resume {
            context.timed("set up", || self.begin(context, source, settings))?
        } else if corpuscle_io::atoms::is_checkpoint(&path) {
            ensure_settings!(
                self.boundaries == Boundaries::default(),
                "a resumed run keeps its box: leave out --box, --periodic and --open"
            );
            self.resume(context, &source, settings)?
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
            let (atoms, record) = self.resume(
                context,
                &Source::open_share(context, &checkpoint.into(), &context.ranks)?,
                settings,
            )?;
            let (start, _) = self.read(context, source, settings, record.force_field.cutoff)?;
            ensure!(
                record.start == Some(initial_state(&context.ranks, &start)?),
                "{} is not known to have started from {}; to resume it, give it as the input",
                checkpoint.display(),
                path.display()
            );
            path.clone_from(checkpoint);
            (atoms, record)
        };
        Ok(Opened {
            atoms,
            record,
            inputs,
            path,
        })
    }

    /// The temperature that velocity rescaling holds.
    fn rescaling(&self) -> Option<f64> {
        self.rescale.or(self
            .temperature
            .filter(|_| self.pressure.is_some() && self.langevin.is_none()))
    }

    /// With settings, LAMMPS data repeats in three dimensions unless they say otherwise, as in LAMMPS.
    fn read(
        &self,
        context: &Context,
        source: Source,
        settings: Option<&Settings>,
        cutoff: f64,
    ) -> Result<(Atoms, bool)> {
        let (mut boundaries, mut dimensions) = (self.boundaries, self.dimensions);
        if let Some(settings) = settings {
            let is_data = source
                .atoms()
                .is_some_and(|atoms| atoms.format == Format::LammpsData);
            boundaries.periodic = boundaries
                .periodic
                .or(settings.periodic()?)
                .or(is_data.then_some([true; 3]));
            dimensions = dimensions.or(Some(settings.dimensions()?));
        }
        read_atoms(
            context,
            source,
            Columns::ALL,
            &boundaries,
            dimensions,
            cutoff,
        )
    }

    fn begin(
        &self,
        context: &Context,
        source: Source,
        settings: Option<&Settings>,
    ) -> Result<(Atoms, RunRecord)> {
        let name = source.name().to_string();
        let in_file = |error: Error| match error {
            // It names its own file.
            Error::File(_) => error,
            _ => error.within(&name),
        };
        let none = Atoms::default();
        let as_read = source.atoms().unwrap_or(&none);
        let of_run = (as_read.format == Format::Checkpoint)
            .then(|| RunRecord::of(as_read).ok()?)
            .flatten();
        let has_molecules = settings.is_some()
            || of_run.is_some_and(|record| record.force_field.molecules.is_some());
        self.refuse_omissions(&context.ranks, as_read, has_molecules)
            .map_err(in_file)?;
        let mut inherited = None;
        if settings.is_none() {
            inherited = ForceField::of_file(as_read, &self.force_field).map_err(in_file)?;
        }
        if as_read.format == Format::Checkpoint {
            context
                .note("this is a new run from the checkpoint's state; --resume continues its own");
        }
        let cutoff = (self.force_field.cutoff).or(inherited.as_ref().map(|field| field.cutoff));
        let (mut atoms, planar) = self.read(context, source, settings, cutoff.unwrap_or(0.0))?;
        let start = initial_state(&context.ranks, &atoms)?;
        let force_field = self
            .settle(context, &mut atoms, settings, inherited)
            .map_err(in_file)?;
        ensure!(
            force_field.molecules.is_some()
                || !has_molecules
                || atoms.bonded_terms() == 0 && !atoms.is_charged(),
            "{name} has bonds or charges, so another pair potential needs --settings"
        );
        let bath = |temperature| Bath {
            temperature,
            friction: self
                .friction
                .unwrap_or(force_field.units.default_friction()),
        };

        let seed = self.seed.unwrap_or(1);
        let record = RunRecord {
            precision: None,
            dt: self.dt.or(settings.map_or(Ok(None), Settings::time_step)?),
            planar,
            temperature: self.temperature,
            langevin: self.langevin.map(bath),
            rescaling: self.rescaling().map(bath),
            pressure: self.pressure,
            seed,
            noise_key: fingerprint(seed, [f64::from_bits(start)]),
            start: Some(start),
            schedule: self.outputs.schedule(None),
            force_field,
        };
        (atoms.step, atoms.run) = (None, None);
        Ok((atoms, record))
    }

    /// The force field, and the masses, charges and frozen axes that the job gives the atoms.
    fn settle(
        &self,
        context: &Context,
        atoms: &mut Atoms,
        settings: Option<&Settings>,
        mut inherited: Option<ForceField>,
    ) -> Result<ForceField> {
        if self.ignore_bonds {
            atoms.terms = Default::default();
        }
        if let Some(settings) = settings {
            inherited = Some(settings.force_field(context, atoms, self.force_field.units)?);
        }
        if self.ignore_charges {
            atoms.charges.clear();
        }
        let force_field = ForceField::new(&self.force_field, inherited, atoms)?;
        if self.force_field.changes_coefficients() && !self.force_field.file_coefficients {
            // A file that is written would pass them off as this run's.
            atoms.pair_coefficients.clear();
        }
        self.settle_masses(context, atoms, force_field.units)?;
        for name in &self.frozen {
            let frozen = find_type(atoms, name)?;
            atoms.frozen.resize(atoms.len(), [false; 3]);
            (atoms.frozen.iter_mut().zip(&atoms.types))
                .filter(|&(_, &of)| of as usize == frozen)
                .for_each(|(axes, _)| *axes = [true; 3]);
        }
        Ok(force_field)
    }

    fn resume(
        &self,
        context: &Context,
        source: &Source,
        settings: Option<&Settings>,
    ) -> Result<(Atoms, RunRecord)> {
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
        let (masses, frozen, charges) = (
            atoms.masses.clone(),
            atoms.frozen.clone(),
            atoms.charges.clone(),
        );
        let force_field = self.settle(
            context,
            &mut atoms,
            settings,
            Some(record.force_field.clone()),
        );
        fn differs<V: PartialEq>(asked: Option<V>, own: Option<V>) -> bool {
            asked.is_some() && asked != own
        }
        let temperature = |bath: Option<Bath>| bath.map(|bath| bath.temperature);
        let differences = [
            ("--precision", differs(context.precision, record.precision)),
            (
                "force field",
                !force_field.is_ok_and(|field| field.has_same_forces(&record.force_field)),
            ),
            ("--dt", differs(self.dt, record.dt)),
            ("--mass", on_any(&context.ranks, atoms.masses != masses)?),
            (
                "--temperature",
                differs(self.temperature, record.temperature),
            ),
            (
                "--langevin",
                differs(self.langevin, temperature(record.langevin)),
            ),
            (
                "--rescale",
                differs(self.rescale, temperature(record.rescaling)),
            ),
            ("--pressure", differs(self.pressure, record.pressure)),
            ("--freeze", on_any(&context.ranks, atoms.frozen != frozen)?),
            (
                "set of charges",
                on_any(&context.ranks, atoms.charges != charges)?,
            ),
            (
                "--friction",
                differs(self.friction, record.bath().map(|bath| bath.friction)),
            ),
            ("--seed", differs(self.seed, Some(record.seed))),
            (
                "number of dimensions",
                differs(self.dimensions, Some(3 - usize::from(record.planar))),
            ),
        ];
        if let Some((what, _)) = differences.into_iter().find(|difference| difference.1) {
            (record.force_field.tables, record.force_field.molecules) = Default::default();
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
    fn refuse_omissions(&self, ranks: &Ranks, atoms: &Atoms, has_molecules: bool) -> Result<()> {
        let omitted = [
            (atoms.bonded_terms() > 0 && !self.ignore_bonds).then_some("bonds"),
            (on_any(ranks, atoms.is_charged())? && !self.ignore_charges).then_some("charges"),
        ];
        let omitted = Vec::from_iter(omitted.into_iter().flatten());
        ensure!(
            omitted.is_empty() || has_molecules,
            "it has {}, which need --settings; --ignore-{} runs without them",
            omitted.join(" and "),
            omitted.join(" --ignore-")
        );
        ensure!(
            atoms.settings != Some(RunSettings::Json(INCOMPLETE_FRAME.into()))
                || self.ignore_bonds
                || self.ignore_charges,
            "it lacks the bonds or charges of the run that wrote it: go on from that run's checkpoint or LAMMPS data, or give --ignore-bonds"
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
        if on_any(
            &context.ranks,
            atoms.masses.iter().any(|mass| mass.is_nan()),
        )? {
            ensure!(
                units == Units::Lj,
                "it has no masses, which {units} units need: give --mass"
            );
            if on_any(&context.ranks, !atoms.momenta.is_empty())? {
                context
                    .note("the file has momenta but no masses, so they are 1; --mass sets others");
            }
            (atoms.masses.iter_mut().filter(|mass| mass.is_nan())).for_each(|mass| *mass = 1.0);
        }
        let momenta = atoms.momenta.drain(..).zip(&atoms.masses);
        (atoms.velocities).extend(momenta.map(|(momentum, mass)| momentum.map(|p| p / mass)));
        Ok(())
    }
}

/// Tells initial states apart. The ranks take their turns, so it does not depend on their number.
fn initial_state(ranks: &Ranks, atoms: &Atoms) -> Result<u64> {
    let mut hash = [0];
    for vectors in [&atoms.positions, &atoms.velocities, &atoms.momenta] {
        for turn in 0..ranks.size() {
            hash = [if turn == ranks.rank() {
                fingerprint(hash[0], vectors.as_flattened().iter().copied())
            } else {
                0
            }];
            ranks.sum(&mut hash)?;
        }
    }
    Ok(hash[0])
}
