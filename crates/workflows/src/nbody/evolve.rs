//! Takes a simulation's steps, films and records them, and reports what it conserved.

use std::ops::Range;
use std::path::PathBuf;

use corpuscle::Real;
use corpuscle::leapfrog::{Conserved, Simulation};
use glam::DVec3;
use serde::Serialize;

use super::film::Film;
use super::recorder::Recorder;
use crate::gravity::GravitySummary;
use crate::outputs::lossy_path;
use crate::stepping::{Energy, Stepper};
use crate::{Context, Error, Result};

/// The result of an N-body run. "Initial" is where it started or resumed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evolution {
    /// The bodies and the method.
    #[serde(flatten)]
    pub summary: GravitySummary,
    /// The last step.
    pub steps: u64,
    /// The time then.
    pub time: f64,
    /// With filming and recording.
    pub steps_per_second: f64,
    /// Kinetic plus potential.
    pub energy_initial: f64,
    /// The same at the end.
    pub energy_final: f64,
    /// The change over the initial energy's size; NaN if that is zero.
    pub energy_drift: f64,
    /// Σ m v.
    pub momentum_initial: [f64; 3],
    /// The same at the end.
    pub momentum_final: [f64; 3],
    /// Σ m x × v, about the file's origin.
    pub angular_momentum_initial: [f64; 3],
    /// The same at the end.
    pub angular_momentum_final: [f64; 3],
    /// How many frames were drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames: Option<u64>,
    /// The GIF.
    #[serde(serialize_with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub movie: Option<PathBuf>,
    /// The last state as a table.
    #[serde(serialize_with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub output: Option<PathBuf>,
    /// The last state as a snapshot.
    #[serde(serialize_with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<PathBuf>,
    /// The checkpoint.
    #[serde(serialize_with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<PathBuf>,
}

/// The steps to take, and how the simulation's numbers relate to the file's.
pub struct Course {
    pub steps: Range<u64>,
    pub dt: f64,
    /// The time at step 0.
    pub start_time: f64,
    pub origin: DVec3,
    pub mass_unit: f64,
}

impl Course {
    /// Of several ranks, only one has a film and a recorder.
    pub fn run<T: Real>(
        &self,
        context: &Context,
        simulation: &mut Simulation<T>,
        initial: Conserved,
        mut film: Option<Film>,
        recorder: Option<&Recorder>,
        summary: GravitySummary,
    ) -> Result<Evolution> {
        let Range { start, end } = self.steps;
        let mut stepper = Stepper::new(context, start..end, self.dt);
        let (device, mut movie_error) = (context.device()?, None);
        loop {
            let (step, mut limit) = (simulation.steps(), end);
            if let Some(recorder) = recorder {
                if let Err(error) = recorder.record_if_due(simulation) {
                    // A snapshot may have failed where a checkpoint still fits.
                    let _ = recorder.write_checkpoint(simulation);
                    return Err(stepper.explain(step, error));
                }
                limit = recorder.next_step(step);
            }
            let shoot =
                |film: &mut Film| film.shoot_if_due(step - start, simulation.bodies().positions());
            if let Some(Err(error)) = film.as_mut().map(shoot) {
                context.warn(format!("the run goes on without its movie: {error}"));
                (film, movie_error) = (None, Some(error));
            }
            if step == end {
                break;
            }
            let next_frame = film.as_ref().and_then(Film::next_step);
            limit = next_frame.map_or(limit, |next| limit.min(start.saturating_add(next)));
            let advance = |count| simulation.advance(count).and_then(|()| device.wait());
            if !stepper.advance(step, limit, advance)? {
                let written = recorder.map(|recorder| recorder.write_checkpoint(simulation));
                let checkpoint = written.transpose()?.map(|path| (step, path));
                // A launcher kills all ranks once one has ended.
                context.ranks.max(&mut [0.0])?;
                return Err(Error::Cancelled { checkpoint });
            }
        }
        let steps_per_second = stepper.rate();
        let last = match end > start {
            true => (simulation.conserved()).map_err(|error| stepper.explain(end, error.into()))?,
            false => initial,
        };

        let [first_totals, last_totals] = [initial, last].map(|totals| self.in_file_terms(totals));
        let energies = [first_totals.0, last_totals.0];
        let mut result = Evolution {
            summary,
            steps: end,
            time: self.start_time + end as f64 * self.dt,
            steps_per_second,
            energy_initial: energies[0].conserved,
            energy_final: energies[1].conserved,
            energy_drift: (last.energy - initial.energy) / initial.energy.abs(),
            momentum_initial: first_totals.1.into(),
            momentum_final: last_totals.1.into(),
            angular_momentum_initial: first_totals.2.into(),
            angular_momentum_final: last_totals.2.into(),
            frames: None,
            movie: None,
            output: None,
            snapshot: None,
            checkpoint: None,
        };
        recorder.map_or(Ok(()), |recorder| {
            recorder.finish(context, simulation, &mut result)
        })?;
        if let Some(film) = film {
            let (frames, gif) = context.timed("finish encoding", || film.finish())?;
            (result.frames, result.movie) = (Some(frames), Some(gif));
        }
        stepper.check_energy(energies[0], energies[1])?;
        movie_error.map_or(Ok(result), |error| {
            Err(error.within("the run is complete, but its movie is not"))
        })
    }

    /// The energy, the momentum and the angular momentum.
    fn in_file_terms(&self, totals: Conserved) -> (Energy, DVec3, DVec3) {
        let energy = Energy {
            conserved: totals.energy * self.mass_unit,
            kinetic: totals.kinetic_energy * self.mass_unit,
            potential: totals.potential_energy * self.mass_unit,
        };
        let momentum = DVec3::from(totals.momentum) * self.mass_unit;
        let about_center = DVec3::from(totals.angular_momentum) * self.mass_unit;
        (energy, momentum, about_center + self.origin.cross(momentum))
    }
}
