use std::fs;
use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::Args;
use corpuscle::{Leapfrog, Real};
use corpuscle_io::{check_writable, table};

use super::Job;
use super::nbody_camera::Camera;
use crate::bodies::{System, to_table};
use crate::context::Context;
use crate::evolve::evolve;
use crate::film::{Cadence, Stock};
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
    /// The folder for the frames, movie.gif and the last state, final.txt
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the last state, but no frames
    #[arg(long, requires = "output", conflicts_with_all = ["frames", "steps_per_frame"])]
    no_movie: bool,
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
}

impl Nbody {
    /// The number of steps, and when to draw.
    fn timetable(&self) -> (u64, Cadence) {
        let frames = self.frames.map(NonZeroU64::get);
        let interval = match (self.steps_per_frame, self.steps.unwrap_or(0), frames) {
            (Some(interval), ..) => interval.get(),
            (None, steps, Some(frames)) => steps / (frames - 1).max(1),
            (None, steps, None) => steps.div_ceil(DEFAULT_INTERVALS),
        };
        let cadence = Cadence {
            interval: interval.max(1),
            frames: frames.unwrap_or(u64::MAX),
        };
        (
            self.steps
                .unwrap_or((cadence.frames - 1).saturating_mul(interval)),
            cadence,
        )
    }
}

impl Job for Nbody {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        let (steps, cadence) = self.timetable();
        let loaded = self.system.load::<T>(context)?;
        let leapfrog = Leapfrog::new(loaded.gravity.clone(), self.dt);
        let mut simulation = leapfrog.start(&context.device, &loaded.bodies, &loaded.velocities)?;
        let Some(folder) = &self.output else {
            return evolve(context, &mut simulation, steps, None, loaded.reference);
        };

        let renderer = self
            .camera
            .renderer(&loaded, self.system.every, self.stock.size)?;
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let last_state = folder.join("final.txt");
        check_writable(&last_state)?;
        let film = (!self.no_movie)
            .then(|| {
                self.stock
                    .load(context, folder, renderer, loaded.bodies.len(), cadence)
            })
            .transpose()?;
        evolve(context, &mut simulation, steps, film, loaded.reference)?;

        let (bodies, velocities) = (
            simulation.bodies().to_vec()?,
            simulation.velocities().to_vec()?,
        );
        let table = to_table(loaded.table.masses, &bodies, &velocities, loaded.reference)?;
        context.on_host("write", || table::write(&last_state, &table))?;
        context.report("output", last_state.to_string_lossy());
        Ok(())
    }
}
