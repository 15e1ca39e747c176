//! N-body simulations: [`Nbody`] evolves a file's bodies, and [`Demo`] two generated galaxies.

mod camera;
mod demo;
mod evolve;
mod film;
mod folder;
mod integrator;
mod recorder;
mod timeline;
mod universe;

use std::num::NonZeroU64;
use std::path::PathBuf;

pub use camera::{Camera, Population};
use corpuscle::Real;
use corpuscle_io::snapshot::Checkpoint;
pub use demo::Demo;
pub use evolve::Evolution;
pub use film::Footage;
pub use universe::{UniverseSettings, Velocities};

use self::film::{Cadence, Film};
use self::folder::Folder;
use self::integrator::Integrator;
use self::recorder::Recorder;
use self::universe::Universe;
use crate::gravity::{Bodies, ForceLaw, GravitySettings, LocalBodies};
use crate::input::{Columns, Contents, Source};
use crate::space::Boundaries;
use crate::statistics::fingerprint;
use crate::{Context, Input, Precision, Result, ranks};

/// Without other settings, a movie has this many frames after the first.
const DEFAULT_FRAME_INTERVALS: u64 = 100;

/// Evolves bodies under their own gravity with a leapfrog, and films and records them.
///
/// A run goes for a number of `steps` of `dt`, or `until` a time or a redshift. Its steps are then the
/// longest [block steps](corpuscle::block_steps).
#[derive(Clone, Debug, Default)]
pub struct Nbody {
    /// The bodies, or with `resume` a checkpoint.
    pub input: Input,
    /// The force between them.
    pub gravity: GravitySettings,
    /// How many steps the run has in all. By default it ends at the movie's last frame.
    pub steps: Option<u64>,
    /// The time at which the run ends, on the file's clock.
    pub until: Option<f64>,
    /// The redshift at which it ends. This makes it comoving and periodic.
    pub until_redshift: Option<f64>,
    /// One time step for all bodies, which in a comoving run is in ln a. By default each has its own.
    pub dt: Option<f64>,
    /// η of the individual time steps; by default 0.025.
    pub accuracy: Option<f64>,
    /// What the file's header lacks for a comoving run.
    pub universe: UniverseSettings,
    /// Writes `snapshot_STEP.hdf5` at each of these times.
    pub snapshot_times: Vec<f64>,
    /// The same for a comoving run.
    pub snapshot_redshifts: Vec<f64>,
    /// The folder for the movie, the snapshots, the checkpoint and the last state.
    pub output: Option<PathBuf>,
    /// Continues a run with the settings in its checkpoint, which is the input, or else the one in
    /// `output` if that run started from the input.
    pub resume: bool,
    /// Writes `snapshot_STEP.hdf5` at step 0 and at this interval.
    pub snapshot_every: Option<NonZeroU64>,
    /// Replaces `checkpoint.hdf5` at this interval and after the last step.
    pub checkpoint_every: Option<NonZeroU64>,
    /// The movie, if `output` is to have one.
    pub movie: Option<Movie>,
}

/// What is filmed, and when. The first frame is at the first step.
#[derive(Clone, Debug, Default)]
pub struct Movie {
    /// By default, as many as spread the frames over the run.
    pub steps_per_frame: Option<NonZeroU64>,
    /// The most frames; by default 101.
    pub frames: Option<NonZeroU64>,
    /// What is in view.
    pub camera: Camera,
    /// How the frames look.
    pub footage: Footage,
}

/// All that is known of a run before its precision is.
struct Run {
    bodies: Bodies,
    law: ForceLaw,
    /// Its settings, and if it is resumed, its state.
    checkpoint: Checkpoint,
    is_resumed: bool,
    /// For a run of a number of steps.
    last_step: u64,
    universe: Option<Universe>,
}

impl Nbody {
    /// Runs the job.
    #[cfg(feature = "all-jobs")]
    pub fn run(&self, context: &Context) -> Result<Evolution> {
        self.gravity.check(self.resume)?;
        self.check_times()?;
        let source = Source::open_share(
            context,
            &self.input,
            &Bodies::readers(context, &self.gravity),
        )?;
        let (inputs, mut path) = (source.files(), source.path.clone());
        let mut run = match (self.resume, checkpoint_of(context, &source)?) {
            (false, _) => self.start(context, source)?,
            (true, Some(checkpoint)) => self.resume(context, source, checkpoint)?,
            (true, None) => {
                let (source, checkpoint) = self.find_checkpoint(context, source)?;
                path.clone_from(&source.path);
                self.resume(context, source, checkpoint)?
            }
        };
        let summary = (&run.bodies.types, run.checkpoint.step, run.last_step);
        ranks::require_same_input(&context.ranks, summary)?;
        let folder = Folder::new(context, self.output.as_deref(), &path, &inputs, &run)?;

        let mut context = context.clone();
        if run.is_resumed {
            context.precision = Some(precision_of(&run.checkpoint));
        }
        in_precision!(context, T => self.simulate::<T>(&context, &mut run, folder.as_ref()))
    }

    fn last_step(&self, first_step: u64) -> Option<u64> {
        self.steps.or_else(|| {
            let movie = self.movie.as_ref()?;
            let filmed = (movie.frames?.get() - 1).saturating_mul(movie.steps_per_frame?.get());
            Some(first_step.saturating_add(filmed))
        })
    }

    fn start(&self, context: &Context, source: Source) -> Result<Run> {
        let mut settings = self.gravity.clone();
        if self.until_redshift.is_some() {
            settings.boundaries.periodic = Some([true; 3]);
        } else if let Some(cosmology) = source.header.cosmology {
            refuse!(
                "{} is a cosmological snapshot, at redshift {:.3}, whose coordinates are comoving: give \
                 --until-redshift Z",
                source.name(),
                cosmology.redshift
            );
        }
        let bodies = Bodies::read(context, &source, Columns::ALL, &settings)?;
        if bodies.types.iter().any(|(index, _)| *index == 0) {
            context.note("gas (type 0) feels gravity alone, and no pressure");
        }
        ensure!(
            self.until_redshift.is_none()
                || bodies.is_snapshot
                || settings.gravity_constant.is_some(),
            "a table has no units, and a comoving run needs G: give `--gravity-constant gadget` for kpc/h, \
             10¹⁰ M☉/h and km/s, or `--gravity-constant 43.02` for the same with Mpc/h"
        );
        let law = ForceLaw::new(context, &settings, &bodies, None)?;
        let universe = self
            .until_redshift
            .map(|_| Universe::new(context, &self.universe, &bodies, &law))
            .transpose()?;
        let mut checkpoint = Checkpoint::default();
        checkpoint.time_step = self.dt.unwrap_or_default();
        checkpoint.start_time = (universe.as_ref().map(|own| own.scale_factor))
            .or(source.header.time)
            .unwrap_or(0.0);
        checkpoint.timeline = self.new_timeline(checkpoint.start_time, &law, universe.as_ref())?;
        checkpoint.run = Some(identity(&bodies)?);
        checkpoint.snapshot_every = self.snapshot_every.map(NonZeroU64::get);
        checkpoint.checkpoint_every = self.checkpoint_every.map(NonZeroU64::get);
        checkpoint.populations = match &source.contents {
            Contents::Table(table) => table.populations.clone(),
            _ => checkpoint_of(context, &source)?.map_or(Vec::new(), |earlier| earlier.populations),
        };
        Ok(Run {
            law,
            universe,
            bodies,
            checkpoint,
            is_resumed: false,
            last_step: self.last_step(0).unwrap_or(0),
        })
    }

    /// The checkpoint in the output folder, for a job that is given again with its first input.
    fn find_checkpoint(&self, context: &Context, first: Source) -> Result<(Source, Checkpoint)> {
        let path = self
            .output
            .as_ref()
            .map(|folder| folder.join(folder::CHECKPOINT));
        if let Some(path) = path.filter(|path| path.is_file()) {
            let source = Source::open_share(context, &path.into(), &first.ranks)?;
            let settings = GravitySettings {
                boundaries: Boundaries::OPEN,
                ..self.gravity.clone()
            };
            let own = identity(&Bodies::read(context, &first, Columns::ALL, &settings)?)?;
            match checkpoint_of(context, &source)? {
                Some(checkpoint) if checkpoint.run == Some(own) => return Ok((source, checkpoint)),
                _ => refuse!(
                    "{} is not known to have started from {}; to resume it, give it as the input",
                    source.name(),
                    first.name()
                ),
            }
        }
        refuse!(
            "{} is no checkpoint; --resume takes the one that --checkpoint-every writes",
            first.name()
        )
    }

    fn resume(&self, context: &Context, source: Source, mut checkpoint: Checkpoint) -> Result<Run> {
        let (name, step, dt) = (source.name(), checkpoint.step, checkpoint.time_step);
        let precision = precision_of(&checkpoint);
        ensure!(
            context.precision.is_none_or(|asked| asked == precision)
                && self.dt.is_none_or(|asked| asked == dt),
            "{name} is from a run with --precision {precision} --dt {dt:?}: give the same, or \
             leave out --resume to start a new run from its state"
        );
        let mut universe = None;
        if let Some(timeline) = &mut checkpoint.timeline {
            let own = timeline.accuracy;
            ensure!(
                self.accuracy.is_none_or(|asked| Some(asked) == own)
                    && (self.dt.is_none() || own.is_none()),
                "{name} is from a run with {}: give the same, or leave out --resume to start a new run from its state",
                own.map_or(format!("--dt {dt:?}"), |own| format!("--accuracy {own:?}"))
            );
            universe = Universe::resumed(&self.universe, &source.header, timeline)?;
            self.set_stops(timeline, universe.as_ref())?;
            Self::note_late_snapshots(context, timeline, universe.as_ref());
        } else {
            let times = [self.until, self.until_redshift, self.accuracy];
            ensure!(
                times == [None; 3]
                    && self.snapshot_times.is_empty()
                    && self.snapshot_redshifts.is_empty(),
                "{name} is from a run of equal steps, which goes on to --steps"
            );
            ensure_settings!(
                self.last_step(0).is_some(),
                "nbody needs --steps, or both --frames and --steps-per-frame"
            );
        }
        let last_step = self.last_step(step).unwrap_or(step);
        ensure!(
            last_step >= step,
            "{name} is already at step {step}, and --steps counts from the start of its run"
        );
        context.info(format!("resuming {name} at step {step}"));
        let every = |asked: Option<NonZeroU64>, own| asked.map(NonZeroU64::get).or(own);
        checkpoint.snapshot_every = every(self.snapshot_every, checkpoint.snapshot_every);
        checkpoint.checkpoint_every = every(self.checkpoint_every, checkpoint.checkpoint_every);
        let periodic = Some([checkpoint.periodic; 3]);
        ensure!(
            self.gravity
                .boundaries
                .periodic
                .is_none_or(|asked| Some(asked) == periodic),
            "{name} is from a run in {} space",
            if checkpoint.periodic {
                "periodic"
            } else {
                "open"
            }
        );
        // The checkpoint's bodies are thinned already.
        let settings = GravitySettings {
            every: None,
            boundaries: Boundaries {
                cell: None,
                periodic,
            },
            ..self.gravity.clone()
        };
        let bodies = Bodies::read(context, &source, Columns::ALL, &settings)?;
        Ok(Run {
            law: ForceLaw::new(context, &settings, &bodies, Some(&checkpoint))?,
            bodies,
            checkpoint,
            is_resumed: true,
            universe,
            last_step,
        })
    }

    fn simulate<T: Real>(
        &self,
        context: &Context,
        run: &mut Run,
        folder: Option<&Folder>,
    ) -> Result<Evolution> {
        let timeline = &run.checkpoint.timeline.clone();
        let timeline = timeline.as_ref();
        let duration = timeline.map_or(run.checkpoint.time_step * run.last_step as f64, |own| {
            own.end - own.now
        });
        let mut local = match run.is_resumed {
            true => LocalBodies::<T>::resumed(context, &run.bodies, &run.checkpoint)?,
            false => LocalBodies::new(context, &run.bodies, &run.law, Some(duration))?,
        };
        let (mut integrator, dt) =
            context.timed("start", || Integrator::start(context, run, &mut local))?;
        let last_step = timeline.and_then(|own| integrator.step_at(own.end));
        let steps = run.checkpoint.step..last_step.unwrap_or(run.last_step);
        let initial = integrator.conserved()?;

        // From here on files change, so all that can be refused has been.
        let stored = Population::parse_all(&run.checkpoint.populations)?;
        let (mut film, mut energy_log) = (None, None);
        let logs_energy = timeline.is_some() && self.output.is_some();
        if let Some(folder) = folder {
            let mut plan = None;
            if let Some(movie) = self.movie.as_ref().filter(|_| self.output.is_some()) {
                let size = movie.footage.size;
                let renderer =
                    movie
                        .camera
                        .renderer(context, &run.bodies, &stored, &local.frame, size)?;
                plan = Some((
                    movie,
                    movie.footage.plan(
                        context,
                        renderer.divided(&context.ranks, run.bodies.own.start),
                        run.bodies.count,
                    )?,
                ));
            }
            if context.writes() {
                folder.prepare(context)?;
            }
            if logs_energy && context.writes() {
                energy_log = Some(folder.energy_log()?);
            }
            if let Some((movie, plan)) = plan {
                let cadence = movie.cadence(steps.end - steps.start);
                film = Some(Film::new(
                    context,
                    plan,
                    &movie.footage,
                    &folder.for_movie(),
                    cadence,
                )?);
            }
        }
        // The device has them now.
        let Run {
            bodies: Bodies { particles, .. },
            checkpoint,
            ..
        } = run;
        (
            particles.positions,
            particles.velocities,
            checkpoint.offsets,
            checkpoint.residuals,
        ) = Default::default();
        let run = &*run;
        let recorder = folder.map(|folder| {
            Recorder::new(folder, run, (&local, &integrator), &stored, (dt, steps.end))
        });
        let course = evolve::Course {
            steps,
            dt,
            accuracy: timeline.and_then(|own| own.accuracy),
            logs_energy,
            origin: local.frame.center,
            mass_unit: local.mass_unit,
        };
        let outputs = evolve::Outputs {
            film,
            recorder,
            energy_log,
        };
        let summary = run.law.summary(
            Precision::of::<T>(),
            run.bodies.count,
            run.bodies.total_mass,
        );
        course.run(context, &mut integrator, initial, outputs, summary)
    }
}

impl Movie {
    fn cadence(&self, steps: u64) -> Cadence {
        let frames = self.frames.map_or(u64::MAX, NonZeroU64::get);
        let (steps, intervals) = match self.steps_per_frame {
            Some(interval) => (interval.get(), 1),
            // Spread evenly, with the last frame on the last step.
            None => {
                let intervals = self.frames.map_or(DEFAULT_FRAME_INTERVALS, |_| frames - 1);
                (steps.max(1), intervals.clamp(1, steps.max(1)))
            }
        };
        Cadence {
            steps,
            intervals,
            frames,
        }
    }
}

/// With the state of this rank's bodies.
fn checkpoint_of(context: &Context, source: &Source) -> Result<Option<Checkpoint>> {
    let own = ranks::share(
        &context.ranks,
        source.types().iter().map(|of| of.count).sum(),
    );
    Ok((source
        .snapshot()
        .map(|snapshot| snapshot.checkpoint_of_rows(own)))
    .transpose()?
    .flatten())
}

fn precision_of(checkpoint: &Checkpoint) -> Precision {
    match checkpoint.single_precision {
        true => Precision::F32,
        false => Precision::F64,
    }
}

/// Tells runs apart by their initial conditions. The ranks take turns, so that their number makes no difference.
fn identity(bodies: &Bodies) -> Result<u64> {
    let (own, ranks, mut hash) = (&bodies.particles, &bodies.ranks, 0);
    for column in [
        own.positions.as_flattened(),
        own.velocities.as_flattened(),
        &own.masses,
    ] {
        for rank in 0..ranks.size() {
            let next = (rank == ranks.rank()).then(|| fingerprint(hash, column.iter().copied()));
            hash = ranks.all_gather(next.as_slice())?[0];
        }
    }
    Ok(hash)
}
