use std::fs;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use corpuscle::{Leapfrog, Real};
use corpuscle_io::check_writable;
use corpuscle_io::snapshot::{Checkpoint, Snapshot};

use super::Job;
use super::nbody_camera::Camera;
use crate::bodies::System;
use crate::context::Context;
use crate::evolve::evolve;
use crate::film::{Cadence, Stock};
use crate::recorder::{Clock, LAST_TABLE, Recorder, Schedule};
use crate::values;

const DEFAULT_INTERVALS: u64 = 100;

#[derive(Args)]
pub struct Nbody {
    #[command(flatten)]
    system: System,
    /// How many steps [default: up to the last frame, given --frames and --steps-per-frame]
    #[arg(long, value_name = "N", required_unless_present_all = ["frames", "steps_per_frame"])]
    steps: Option<u64>,
    /// The time step
    #[arg(long, value_name = "X", value_parser = values::finite, allow_hyphen_values = true)]
    dt: f64,
    /// The folder for the frames, movie.gif, snapshots and the last state
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the last state, but no frames
    #[arg(long, requires = "output", conflicts_with_all = ["frames", "steps_per_frame"])]
    no_movie: bool,
    /// Continue the run whose checkpoint is FILE, until it has taken --steps in all
    #[arg(long, conflicts_with = "every", help_heading = "Snapshots")]
    resume: bool,
    /// Steps between frames; the first frame is at step 0 [default: to fit --frames, or about 100]
    #[arg(long, value_name = "K", requires = "output", help_heading = "Movie")]
    steps_per_frame: Option<NonZeroU64>,
    /// The most frames
    #[arg(long, value_name = "N", requires = "output", help_heading = "Movie")]
    frames: Option<NonZeroU64>,
    #[command(flatten)]
    stock: Stock,
    #[command(flatten)]
    camera: Camera,
    #[command(flatten)]
    schedule: Schedule,
}

impl Nbody {
    /// The number of steps left after `first_step`, and when to draw.
    fn timetable(&self, first_step: u64) -> (u64, Cadence) {
        let steps = self.steps.map(|steps| steps.saturating_sub(first_step));
        let frames = self.frames.map_or(u64::MAX, NonZeroU64::get);
        let (span, intervals) = match self.steps_per_frame {
            Some(interval) => (interval.get(), 1),
            None => {
                // Spread evenly, with the last frame on the last step.
                let span = steps.unwrap_or(0).max(1);
                (
                    span,
                    self.frames
                        .map_or(DEFAULT_INTERVALS, |_| frames - 1)
                        .clamp(1, span),
                )
            }
        };
        let cadence = Cadence {
            steps: span,
            intervals,
            frames,
        };
        let steps = steps.unwrap_or((frames - 1).saturating_mul(span));
        (steps.min(u64::MAX - first_step), cadence)
    }

    /// The checkpoint to resume from, if it is asked for and the options agree with it.
    fn resumed<T: Real>(&self, snapshot: Option<&Snapshot>) -> Result<Option<Checkpoint>> {
        if !self.resume {
            return Ok(None);
        }
        let file = self.system.file.display();
        let Some(run) = snapshot.map(Snapshot::checkpoint).transpose()?.flatten() else {
            bail!("{file} is no checkpoint; --resume takes the one that --checkpoint-every writes");
        };
        let (step, dt) = (run.step, run.time_step);
        let precision = if run.single_precision { "f32" } else { "f64" };
        ensure!(
            (T::NAME, self.dt) == (precision, dt),
            "{file} is from a run with --precision {precision} --dt {dt:?}: give the same, or \
             leave out --resume to start a new run from its state"
        );
        ensure!(
            self.steps.is_none_or(|steps| steps >= step),
            "{file} is already at step {step}, and --steps counts from the start of its run"
        );
        say!("resuming at step {step}");
        Ok(Some(run))
    }

    fn check_suitable(&self, snapshot: &Snapshot) -> Result<()> {
        if let Some(cosmology) = snapshot.header().cosmology {
            bail!(
                "{} is a cosmological snapshot, at redshift {:.3}: its coordinates are comoving \
                 and its box is periodic, while nbody integrates in static, open space",
                self.system.file.display(),
                cosmology.redshift
            );
        }
        if snapshot.types().iter().any(|of| of.index == 0) {
            say!("note: gas (type 0) feels gravity alone, and no pressure");
        }
        Ok(())
    }
}

/// A resumed run gets a folder of its own, so that the earlier frames and movie stay.
fn film_folder(folder: &Path, first_step: u64) -> PathBuf {
    match first_step {
        0 => folder.to_owned(),
        _ => folder.join(format!("from_step_{first_step}")),
    }
}

impl Job for Nbody {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        let source = self.system.open(context)?;
        let snapshot = source.snapshot();
        snapshot.map_or(Ok(()), |snapshot| self.check_suitable(snapshot))?;
        let resumed = self.resumed::<T>(snapshot)?;
        let (first_step, start_time) = match &resumed {
            Some(run) => (run.step, run.start_time),
            None => (
                0,
                snapshot.and_then(|file| file.header().time).unwrap_or(0.0),
            ),
        };
        let clock = Clock {
            start_time,
            dt: self.dt,
        };
        let (steps, cadence) = self.timetable(first_step);
        let loaded = self.system.load::<T>(context, source, resumed.as_ref())?;
        let leapfrog = Leapfrog::new(loaded.gravity.clone(), self.dt).first_step(first_step);
        let mut simulation = leapfrog.start(&context.device, &loaded.bodies, &loaded.velocities)?;

        let (mut film, mut recorder) = (None, None);
        if let Some(folder) = self.output.as_ref().filter(|_| context.writes()) {
            let renderer = self
                .camera
                .renderer(&loaded, self.system.every, self.stock.size)?;
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot create {}", folder.display()))?;
            check_writable(folder.join(LAST_TABLE))?;
            if !self.no_movie {
                let (folder, bodies) = (film_folder(folder, first_step), loaded.bodies.len());
                film = Some(
                    self.stock
                        .load(context, &folder, renderer, bodies, cadence)?,
                );
            }
            recorder = Some(Recorder {
                schedule: self.schedule,
                folder,
                loaded: &loaded,
                clock,
                last_step: first_step + steps,
            });
        }
        evolve(
            context,
            &mut simulation,
            steps,
            film,
            recorder.as_ref(),
            loaded.reference,
        )?;
        context.report("time", clock.time_at(simulation.steps()));
        recorder.map_or(Ok(()), |recorder| recorder.finish(context, &simulation))
    }
}
