use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::{Device, DeviceKind, Gravity, Leapfrog, Real, Renderer, models};

use super::Job;
use crate::bodies::Reference;
use crate::context::Context;
use crate::evolve::evolve;
use crate::film::{Cadence, Stock};

/// From the approach to the merger.
const STEPS: u64 = 1000;
const STEPS_PER_FRAME: u64 = 10;

/// Disk scale lengths across the picture.
const VIEW_WIDTH: f64 = 60.0;

#[derive(Args)]
pub struct Demo {
    /// The folder for the frames and movie.gif
    #[arg(short, long, value_name = "DIR", default_value = "corpuscle-demo")]
    output: PathBuf,
    /// How many bodies [default: as many as the device moves in about half a minute]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(32..))]
    bodies: Option<u64>,
    /// How many steps
    #[arg(long, value_name = "N", default_value_t = STEPS)]
    steps: u64,
    /// Another seed draws other bodies
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    stock: Stock,
}

impl Job for Demo {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        let count = match self.bodies {
            Some(count) => count as usize,
            None => affordable_bodies::<T>(&context.device)?,
        };
        eprintln!("two galaxies of {count} bodies in all, G = 1");
        let model = context.on_host("generate", || models::collision::<T>(count, self.seed))?;
        let leapfrog = Leapfrog::new(Gravity::direct().softening(model.softening), model.dt);
        let mut simulation = leapfrog.start(&context.device, &model.bodies, &model.velocities)?;

        let (columns, rows) = self.stock.size;
        let renderer = Renderer::new(columns, rows, columns as f64 / VIEW_WIDTH)
            .populations(model.populations);
        let cadence = Cadence {
            steps: STEPS_PER_FRAME,
            intervals: 1,
            frames: u64::MAX,
        };
        let film = self
            .stock
            .load(context, &self.output, renderer, count, cadence)?;

        context.report("particles", count);
        context.report(
            "total_mass",
            model
                .bodies
                .iter()
                .map(|body| body.mass.to_f64())
                .sum::<f64>(),
        );
        evolve(
            context,
            &mut simulation,
            self.steps,
            Some(film),
            None,
            Reference::NONE,
        )
    }
}

/// Times the sum on more and more bodies, until the time is long enough to scale up by N².
fn affordable_bodies<T: Real>(device: &Device) -> Result<usize> {
    // A CPU also has to draw and encode the frames.
    let seconds = if device.kind() == DeviceKind::Cuda {
        20.0
    } else {
        15.0
    };
    let step_seconds = seconds / STEPS as f64;
    let mut count = 1024;
    loop {
        let bodies = device.upload(&models::plummer::<T>(count, 0)?.bodies)?;
        let mut accelerations = device.zeros::<[T; 3]>(count)?;
        let mut plan = Gravity::direct().softening(0.1).plan(device, count)?;
        let mut times = [0.0; 5];
        for time in &mut times {
            *time = device
                .measure(|| plan.run(bodies.view(), accelerations.view_mut()))?
                .as_secs_f64();
        }
        times.sort_by(f64::total_cmp);
        if times[2] > step_seconds / 5.0 {
            device.take_timings()?;
            let affordable = count as f64 * (step_seconds / times[2]).sqrt();
            return Ok((affordable as usize).next_multiple_of(1024));
        }
        count *= 2;
    }
}
