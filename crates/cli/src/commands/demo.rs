use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::models::{self, Model};
use corpuscle::{Device, Leapfrog, Real, Renderer};

use super::Job;
use crate::bodies::Reference;
use crate::context::Context;
use crate::evolve::evolve;
use crate::film::{Cadence, Stock};
use crate::memory;
use crate::method::Method;
use crate::smoothing::DEFAULT_NEIGHBORS;

/// From the approach to the merger.
const STEPS: u64 = 1000;
const STEPS_PER_FRAME: u64 = 10;

/// For the steps alone. Drawing and encoding take the rest of half a minute.
const SECONDS: f64 = 16.0;

const FEWEST_BODIES: usize = 1024;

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
        let device = &context.device.clone();
        let (columns, rows) = self.stock.size;
        let renderer = Renderer::new(columns, rows, columns as f64 / VIEW_WIDTH)
            .smoothing(DEFAULT_NEIGHBORS.get());
        let count = match self.bodies {
            Some(count) => count as usize,
            None => context.on_host("time the device", || {
                affordable_bodies::<T>(device, &self.stock.adjust(renderer.clone()))
            })?,
        };
        say!("two galaxies of {count} bodies in all, G = 1");
        let model = context.on_host("generate", || models::collision::<T>(count, self.seed))?;
        let method = Method::faster(device, count);
        method.report(context, "the faster for this many bodies");
        let leapfrog = leapfrog(method, &model);
        let mut simulation = leapfrog.start(device, &model.bodies, &model.velocities)?;

        let renderer = renderer.populations(model.populations);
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

fn leapfrog<T>(method: Method, model: &Model<T>) -> Leapfrog {
    Leapfrog::new(method.gravity().softening(model.softening), model.dt)
}

/// Times steps of more and more bodies, until the time is long enough to scale up.
fn affordable_bodies<T: Real>(device: &Device, renderer: &Renderer) -> Result<usize> {
    // A model takes this much of the host while it is generated.
    const HOST_BYTES_PER_BODY: u64 = 256;
    let (mut count, allowed) = (FEWEST_BODIES, SECONDS / STEPS as f64);
    loop {
        let (model, method) = (
            models::collision::<T>(count, 0)?,
            Method::faster(device, count),
        );
        let fits = |count: usize| {
            let bytes = (leapfrog(Method::faster(device, count), &model))
                .scratch_bytes::<T>(device, count)
                .saturating_add(renderer.scratch_bytes(device, count));
            // A quarter more, for plans that grow as the galaxies merge.
            let bytes = bytes.saturating_add(bytes / 4);
            memory::check(device, bytes, HOST_BYTES_PER_BODY * count as u64).is_ok()
        };
        let seconds = step_seconds(device, method, &model)?;
        let growth = match method {
            Method::Direct => (allowed / seconds).sqrt(),
            Method::Tree { .. } => allowed / seconds,
        };
        let mut affordable = (count as f64 * growth.min(4.0)) as usize;
        // A time says nothing about a count that takes the other method.
        let scales = growth < 4.0 && (growth < 1.0 || Method::faster(device, affordable) == method);
        if scales || !fits(2 * count) {
            while affordable > count && !fits(affordable) {
                affordable -= affordable / 16;
            }
            device.take_timings()?;
            return Ok((affordable - affordable % FEWEST_BODIES).max(FEWEST_BODIES));
        }
        count *= 2;
    }
}

/// The median of a few, of which the first also loads the kernels.
fn step_seconds<T: Real>(device: &Device, method: Method, model: &Model<T>) -> Result<f64> {
    let mut simulation = leapfrog(method, model).start(device, &model.bodies, &model.velocities)?;
    let mut times = [0.0; 5];
    for time in &mut times {
        *time = device.measure(|| simulation.advance(1))?.as_secs_f64();
    }
    times.sort_by(f64::total_cmp);
    Ok(times[2])
}
