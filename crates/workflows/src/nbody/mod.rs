//! N-body simulations: [`Nbody`] evolves a file's bodies, and [`Demo`] two generated galaxies.

mod camera;
mod demo;
mod evolve;
mod film;
mod folder;
mod recorder;

use std::num::NonZeroU64;
use std::path::PathBuf;

pub use camera::{Camera, Population};
use corpuscle::{Body, Leapfrog, Real};
use corpuscle_io::snapshot::{Checkpoint, Snapshot};
pub use demo::Demo;
pub use evolve::Evolution;
pub use film::Footage;
use glam::DVec3;

use self::film::{Cadence, Film};
use self::folder::Folder;
use self::recorder::Recorder;
use crate::frame::{Frame, narrow, widen};
use crate::gravity::{Bodies, ForceLaw, GravitySettings, LocalBodies};
use crate::input::{Columns, Contents, Source};
use crate::statistics::fingerprint;
use crate::{Context, Input, Precision, Result, ranks};

/// Without other settings, a movie has this many frames after the first.
const DEFAULT_FRAME_INTERVALS: u64 = 100;

/// Evolves bodies under their own gravity with a leapfrog, and films and records them.
#[derive(Clone, Debug, Default)]
pub struct Nbody {
    /// The bodies, or with `resume` a checkpoint.
    pub input: Input,
    /// The force between them.
    pub gravity: GravitySettings,
    /// How many steps the run has in all. By default it ends at the movie's last frame.
    pub steps: Option<u64>,
    /// The time step. Required, unless the run is resumed.
    pub dt: Option<f64>,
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
    last_step: u64,
}

impl Nbody {
    /// Runs the job.
    #[cfg(feature = "all-jobs")]
    pub fn run(&self, context: &Context) -> Result<Evolution> {
        self.gravity.check(self.resume)?;
        ensure_settings!(self.dt.is_some() || self.resume, "nbody needs --dt");
        ensure_settings!(
            self.last_step(0).is_some(),
            "nbody needs --steps, or both --frames and --steps-per-frame"
        );
        let source = Source::open(context, &self.input)?;
        let (inputs, mut path) = (source.files(), source.path.clone());
        let run = match (self.resume, checkpoint_of(&source)?) {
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
        in_precision!(context, T => self.simulate::<T>(&context, &run, folder.as_ref()))
    }

    fn last_step(&self, first_step: u64) -> Option<u64> {
        self.steps.or_else(|| {
            let movie = self.movie.as_ref()?;
            let filmed = (movie.frames?.get() - 1).saturating_mul(movie.steps_per_frame?.get());
            Some(first_step.saturating_add(filmed))
        })
    }

    fn start(&self, context: &Context, source: Source) -> Result<Run> {
        if let Some(cosmology) = source.header.cosmology {
            refuse!(
                "{} is a cosmological snapshot, at redshift {:.3}: its coordinates are comoving, \
                 while nbody integrates in static space",
                source.name(),
                cosmology.redshift
            );
        }
        let bodies = Bodies::read(context, &source, Columns::ALL, &self.gravity)?;
        if bodies.types.iter().any(|(index, _)| *index == 0) {
            context.note("gas (type 0) feels gravity alone, and no pressure");
        }
        let mut checkpoint = Checkpoint::default();
        checkpoint.time_step = self.dt.unwrap_or_default();
        checkpoint.start_time = source.header.time.unwrap_or(0.0);
        checkpoint.run = Some(identity(&bodies));
        checkpoint.snapshot_every = self.snapshot_every.map(NonZeroU64::get);
        checkpoint.checkpoint_every = self.checkpoint_every.map(NonZeroU64::get);
        checkpoint.populations = match &source.contents {
            Contents::Table(table) => table.populations.clone(),
            _ => checkpoint_of(&source)?.map_or(Vec::new(), |earlier| earlier.populations),
        };
        Ok(Run {
            law: ForceLaw::new(context, &self.gravity, &bodies, None)?,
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
            let source = Source::open(context, &path.into())?;
            let own = identity(&Bodies::read(context, &first, Columns::ALL, &self.gravity)?);
            match checkpoint_of(&source)? {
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
        let last_step = self.last_step(step).unwrap_or(step);
        ensure!(
            last_step >= step,
            "{name} is already at step {step}, and --steps counts from the start of its run"
        );
        context.info(format!("resuming {name} at step {step}"));
        let every = |asked: Option<NonZeroU64>, own| asked.map(NonZeroU64::get).or(own);
        checkpoint.snapshot_every = every(self.snapshot_every, checkpoint.snapshot_every);
        checkpoint.checkpoint_every = every(self.checkpoint_every, checkpoint.checkpoint_every);
        // The checkpoint's bodies are thinned already.
        let settings = GravitySettings {
            every: None,
            ..self.gravity.clone()
        };
        let bodies = Bodies::read(context, &source, Columns::ALL, &settings)?;
        Ok(Run {
            law: ForceLaw::new(context, &settings, &bodies, Some(&checkpoint))?,
            bodies,
            checkpoint,
            is_resumed: true,
            last_step,
        })
    }

    fn simulate<T: Real>(
        &self,
        context: &Context,
        run: &Run,
        folder: Option<&Folder>,
    ) -> Result<Evolution> {
        let (first_step, dt) = (run.checkpoint.step, run.checkpoint.time_step);
        let steps = first_step..run.last_step;
        let mut local = match run.is_resumed {
            true => LocalBodies::<T>::resumed(context, &run.bodies, &run.checkpoint)?,
            false => LocalBodies::new(context, &run.bodies, &run.law, Some(dt * steps.end as f64))?,
        };
        // The simulation makes its own copy, so this one leaves the device first.
        let empty = context.device()?.zeros(0)?;
        let bodies = std::mem::replace(&mut local.bodies, empty).to_vec()?;
        let (velocities, residuals) =
            velocities_and_residuals(context, run, &local.frame, &bodies)?;
        let gravity = run
            .law
            .gravity(&run.bodies, local.mass_unit)
            .ranks(&context.ranks);
        let leapfrog = Leapfrog::new(gravity, dt).first_step(first_step);
        let mut simulation = leapfrog.start::<T>(context.device()?, &bodies, &velocities)?;
        for (mut view, values) in simulation.residuals_mut().into_iter().zip(residuals) {
            view.write(&values)?;
        }
        let initial = simulation.conserved()?;

        // From here on files change, so all that can be refused has been.
        let stored = Population::parse_all(&run.checkpoint.populations)?;
        let mut film = None;
        if let Some(folder) = folder {
            let mut plan = None;
            if let Some(movie) = self.movie.as_ref().filter(|_| self.output.is_some()) {
                let size = movie.footage.size;
                let renderer =
                    movie
                        .camera
                        .renderer(context, &run.bodies, &stored, &local.frame, size)?;
                plan = Some((movie, movie.footage.plan(context, renderer, bodies.len())?));
            }
            folder.prepare(context)?;
            if let Some((movie, plan)) = plan {
                let cadence = movie.cadence(steps.end - steps.start);
                film = Some(Film::new(
                    plan,
                    &movie.footage,
                    &folder.for_movie(),
                    cadence,
                )?);
            }
        }
        let recorder = folder.map(|folder| Recorder::new(folder, run, &local, &stored));
        let summary = run
            .law
            .summary(Precision::of::<T>(), &run.bodies.particles.masses);
        let course = evolve::Course {
            steps,
            dt,
            start_time: run.checkpoint.start_time,
            origin: local.frame.center,
            mass_unit: local.mass_unit,
        };
        course.run(
            context,
            &mut simulation,
            initial,
            film,
            recorder.as_ref(),
            summary,
        )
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

type Vectors<T> = Vec<[T; 3]>;

/// The velocities in `T`, and what rounding leaves out of the positions and of those.
fn velocities_and_residuals<T: Real>(
    context: &Context,
    run: &Run,
    frame: &Frame,
    bodies: &[Body<T>],
) -> Result<(Vectors<T>, [Vectors<T>; 2])> {
    let particles = &run.bodies.particles;
    let (mut velocities, mut residuals) = (Vec::new(), [Vec::new(), Vec::new()]);
    for (index, body) in bodies.iter().enumerate() {
        let velocity = DVec3::from(particles.velocities[index]);
        let (rounded, left_out) = if run.is_resumed {
            let stored = run
                .checkpoint
                .residuals
                .get(index)
                .copied()
                .unwrap_or_default();
            let stored = stored.map(DVec3::from);
            (
                narrow::<T>(velocity - recorder::visible::<T>(stored[1])),
                stored,
            )
        } else {
            let position = frame.to_local(particles.positions[index]);
            let rounded = narrow::<T>(velocity);
            (
                rounded,
                [position - widen(body.position), velocity - widen(rounded)],
            )
        };
        velocities.push(rounded);
        residuals[0].push(narrow(left_out[0]));
        residuals[1].push(narrow(left_out[1]));
    }
    let fits = velocities
        .iter()
        .all(|&velocity| widen(velocity).is_finite());
    context.require_range::<T>(fits, "the velocities")?;
    Ok((velocities, residuals))
}

fn checkpoint_of(source: &Source) -> Result<Option<Checkpoint>> {
    Ok(source
        .snapshot()
        .map(Snapshot::checkpoint)
        .transpose()?
        .flatten())
}

fn precision_of(checkpoint: &Checkpoint) -> Precision {
    match checkpoint.single_precision {
        true => Precision::F32,
        false => Precision::F64,
    }
}

/// Tells runs apart by their initial conditions.
fn identity(bodies: &Bodies) -> u64 {
    let all = &bodies.particles;
    let columns = [
        all.positions.as_flattened(),
        all.velocities.as_flattened(),
        &all.masses,
    ];
    fingerprint(0, columns.into_iter().flatten().copied())
}
