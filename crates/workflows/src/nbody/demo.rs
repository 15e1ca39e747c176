//! A movie of two generated galaxies, as large as the device allows.

use std::path::PathBuf;

use corpuscle::models::{self, Model};
use corpuscle::{Device, Leapfrog, Real, Renderer};
use glam::DVec3;

use super::evolve::{Course, Outputs};
use super::film::{Cadence, Film};
use super::integrator::Integrator;
use super::{Evolution, Footage};
use crate::gravity::{ForceLaw, Summation};
use crate::{Context, Precision, Result};

/// From the approach to the merger.
const STEPS: u64 = 1000;
const STEPS_PER_FRAME: u64 = 10;

/// For the steps alone. Drawing and encoding take the rest of half a minute.
const SECONDS: f64 = 16.0;

/// Each body is drawn as a blob that reaches this many neighbors.
const SMOOTHING_NEIGHBORS: usize = 32;

const MIN_BODIES: usize = 1024;

/// Disk scale lengths across the picture.
const VIEW_WIDTH: f64 = 60.0;

/// Collides two generated galaxies and makes a movie of it.
#[derive(Clone, Debug)]
pub struct Demo {
    /// The folder for the frames and `movie.gif`.
    pub output: PathBuf,
    /// By default as many as the device moves in about half a minute.
    pub bodies: Option<usize>,
    /// How many steps.
    pub steps: u64,
    /// Another seed draws other bodies.
    pub seed: u64,
    /// How the frames look.
    pub footage: Footage,
}

impl Default for Demo {
    fn default() -> Self {
        Self {
            output: "corpuscle-demo".into(),
            bodies: None,
            steps: STEPS,
            seed: 1,
            footage: Footage::default(),
        }
    }
}

impl Demo {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Evolution> {
        in_precision!(context, T => self.simulate::<T>(context))
    }

    fn simulate<T: Real>(&self, context: &Context) -> Result<Evolution> {
        let (device, (columns, rows)) = (context.device()?, self.footage.size);
        let renderer = Renderer::new(columns, rows, columns as f64 / VIEW_WIDTH)
            .smoothing(SMOOTHING_NEIGHBORS);
        let count = match self.bodies {
            Some(count) => count,
            None => context.timed("time the device", || {
                affordable_bodies::<T>(context, &self.footage.adjust(renderer.clone()))
            })?,
        };
        context.info(format!("two galaxies of {count} bodies in all, G = 1"));
        let model = context.timed("generate", || models::collision::<T>(count, self.seed))?;
        let summation = Summation::faster(device, count);
        context.info(format!(
            "method: {summation}, the faster for this many bodies"
        ));
        let leapfrog = leapfrog(summation, &model);
        let simulation = leapfrog.start::<T>(device, &model.bodies, &model.velocities)?;
        let mut simulation = Integrator::Leapfrog {
            simulation,
            start_time: 0.0,
        };

        let plan = (self.footage).plan(context, renderer.populations(model.populations), count)?;
        let cadence = Cadence {
            steps: STEPS_PER_FRAME,
            intervals: 1,
            frames: u64::MAX,
        };
        let film = Film::new(context, plan, &self.footage, &self.output, cadence)?;
        let law = ForceLaw {
            gravity_constant: 1.0,
            units: None,
            softening: vec![model.softening],
            reproducible: false,
            summation,
        };
        let masses = Vec::from_iter(model.bodies.iter().map(|body| body.mass.to_f64()));
        let summary = law.summary(Precision::of::<T>(), count, crate::statistics::sum(&masses));
        let course = Course {
            steps: 0..self.steps,
            dt: model.dt,
            accuracy: None,
            logs_energy: false,
            origin: DVec3::ZERO,
            mass_unit: 1.0,
        };
        let initial = simulation.conserved()?;
        let outputs = Outputs {
            film: Some(film),
            ..Outputs::default()
        };
        course.run(context, &mut simulation, initial, outputs, summary)
    }
}

fn leapfrog<T>(summation: Summation, model: &Model<T>) -> Leapfrog {
    Leapfrog::new(summation.gravity().softening(model.softening), model.dt)
}

/// Times steps of more and more bodies, until the time is long enough to scale up.
fn affordable_bodies<T: Real>(context: &Context, renderer: &Renderer) -> Result<usize> {
    // A model takes this much of the host while it is generated.
    const HOST_BYTES_PER_BODY: u64 = 256;
    let device = context.device()?;
    let (mut count, allowed) = (MIN_BODIES, SECONDS / STEPS as f64);
    loop {
        let (model, summation) = (
            models::collision::<T>(count, 0)?,
            Summation::faster(device, count),
        );
        let fits = |count: usize| {
            let bytes = (leapfrog(Summation::faster(device, count), &model))
                .scratch_bytes::<T>(device, count)
                .saturating_add(renderer.scratch_bytes(device, count));
            // A quarter more, for plans that grow as the galaxies merge.
            let bytes = bytes.saturating_add(bytes / 4);
            (context.check_memory(bytes, HOST_BYTES_PER_BODY * count as u64)).is_ok()
        };
        let seconds = step_seconds(device, summation, &model)?;
        let growth = match summation.tolerance {
            None => (allowed / seconds).sqrt(),
            Some(_) => allowed / seconds,
        };
        let mut affordable = (count as f64 * growth.min(4.0)) as usize;
        // A time says nothing about a count that takes the other method.
        let scales =
            growth < 4.0 && (growth < 1.0 || Summation::faster(device, affordable) == summation);
        if scales || !fits(2 * count) {
            while affordable > count && !fits(affordable) {
                affordable -= affordable / 16;
            }
            device.take_timings()?;
            return Ok((affordable - affordable % MIN_BODIES).max(MIN_BODIES));
        }
        count *= 2;
    }
}

/// The median of a few, of which the first also loads the kernels.
fn step_seconds<T: Real>(device: &Device, summation: Summation, model: &Model<T>) -> Result<f64> {
    let leapfrog = leapfrog(summation, model);
    let mut simulation = leapfrog.start::<T>(device, &model.bodies, &model.velocities)?;
    let mut times = [0.0; 5];
    for time in &mut times {
        *time = device.measure(|| simulation.advance(1))?.as_secs_f64();
    }
    times.sort_by(f64::total_cmp);
    Ok(times[2])
}
