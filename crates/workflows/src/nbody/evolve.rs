//! Takes a simulation's steps, films and records them, and reports what it conserved.

use std::ops::Range;
use std::path::PathBuf;

use corpuscle::Real;
use corpuscle::leapfrog::Conserved;
use glam::DVec3;
use serde::Serialize;

use super::film::Film;
use super::folder::EnergyLog;
use super::integrator::Integrator;
use super::recorder::Recorder;
use crate::gravity::{GravitySummary, Method};
use crate::outputs::{lossy_path, lossy_paths};
use crate::stepping::{Energy, Stepper};
use crate::{Context, Error, Result};

/// The energy log has at most this many rows after the first, as each costs a computation of all forces.
const LOG_INTERVALS: u64 = 32;

/// The result of an N-body run. "Initial" is where it started or resumed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Evolution {
    /// The bodies and the method.
    #[serde(flatten)]
    pub summary: GravitySummary,
    /// The last step.
    pub steps: u64,
    /// The time then, or the scale factor.
    pub time: f64,
    /// That of a comoving run's end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redshift: Option<f64>,
    /// How often forces were computed, in a run to a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub substeps: Option<u64>,
    /// With filming and recording.
    pub steps_per_second: f64,
    /// Kinetic plus potential. In a comoving run it is a (T + U) + ∫ T da, after Layzer and Irvine.
    pub energy_initial: f64,
    /// The same at the end.
    pub energy_final: f64,
    /// The change over the initial energy's size; NaN if that is zero. In a comoving run it is over the
    /// larger size of a U.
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
    /// The snapshots at the times that were asked for.
    #[serde(serialize_with = "lossy_paths", skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<PathBuf>,
    /// The checkpoint.
    #[serde(serialize_with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<PathBuf>,
}

/// The steps to take, and how the simulation's numbers relate to the file's.
pub struct Course {
    pub steps: Range<u64>,
    pub dt: f64,
    /// That of individual time steps.
    pub accuracy: Option<f64>,
    /// The same on all ranks, as they compute the energy together.
    pub logs_energy: bool,
    pub origin: DVec3,
    pub mass_unit: f64,
}

/// Of several ranks, only the first has the log.
#[derive(Default)]
pub struct Outputs<'a> {
    pub film: Option<Film>,
    pub recorder: Option<Recorder<'a>>,
    pub energy_log: Option<EnergyLog>,
}

impl Course {
    pub fn run<T: Real>(
        &self,
        context: &Context,
        simulation: &mut Integrator<T>,
        initial: Conserved,
        outputs: Outputs,
        summary: GravitySummary,
    ) -> Result<Evolution> {
        let result = self.evolve(context, simulation, initial, outputs, summary);
        result.map_err(|error| match (error, self.accuracy) {
            (Error::Unstable { step, symptom, .. }, Some(accuracy)) => Error::Inaccurate {
                step,
                accuracy,
                symptom,
            },
            (error, _) => error,
        })
    }

    fn evolve<T: Real>(
        &self,
        context: &Context,
        simulation: &mut Integrator<T>,
        initial: Conserved,
        Outputs {
            mut film,
            recorder,
            mut energy_log,
        }: Outputs,
        summary: GravitySummary,
    ) -> Result<Evolution> {
        let (recorder, first_totals) = (recorder.as_ref(), self.in_file_terms(initial, simulation));
        let Range { start, end } = self.steps;
        let mut stepper = Stepper::new(context, start..end, self.dt);
        let (device, mut movie_error) = (context.device()?, None);
        let (log_every, mut last) = ((end - start).div_ceil(LOG_INTERVALS).max(1), initial);
        loop {
            let (step, mut limit) = (simulation.steps(), end);
            if let Some(recorder) = recorder {
                if let Err(error) = recorder.record_if_due(simulation) {
                    // A snapshot may have failed where a checkpoint still fits.
                    if matches!(error, Error::File(_) | Error::Input(_)) {
                        let _ = recorder.write_checkpoint(simulation);
                    }
                    return Err(stepper.explain(step, error));
                }
                limit = recorder.next_step(step);
            }
            let shoot = |film: &mut Film| film.shoot_if_due(step - start, simulation.positions());
            if let Some(Err(error)) = film.as_mut().map(shoot) {
                context.warn(format!("the run goes on without its movie: {error}"));
                (film, movie_error) = (None, Some(error));
            }
            let to_next_row = log_every - (step - start) % log_every;
            if step == end || self.logs_energy && to_next_row == log_every {
                if step > start {
                    last = simulation
                        .conserved()
                        .map_err(|error| stepper.explain(step, error.into()))?;
                }
                let [kinetic, potential] = [last.kinetic_energy, last.potential_energy]
                    .map(|energy| energy * self.mass_unit);
                let row = [
                    step as f64,
                    simulation.time(),
                    kinetic,
                    potential,
                    self.in_file_terms(last, simulation).0.conserved,
                ];
                energy_log.iter_mut().try_for_each(|log| log.push(&row))?;
            }
            if step == end {
                break;
            }
            if self.logs_energy {
                limit = limit.min(step + to_next_row);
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
        let last_totals = self.in_file_terms(last, simulation);
        let energies = [first_totals.0, last_totals.0];
        let size = match simulation.scale_factor() {
            Some(_) => energies[0].potential.abs().max(energies[1].potential.abs()),
            None => energies[0].conserved.abs(),
        };
        let mut result = Evolution {
            summary,
            steps: end,
            time: simulation.time(),
            redshift: simulation.scale_factor().map(|a| 1.0 / a - 1.0),
            substeps: simulation.substeps(),
            steps_per_second,
            energy_initial: energies[0].conserved,
            energy_final: energies[1].conserved,
            energy_drift: (energies[1].conserved - energies[0].conserved) / size,
            momentum_initial: first_totals.1.into(),
            momentum_final: last_totals.1.into(),
            angular_momentum_initial: first_totals.2.into(),
            angular_momentum_final: last_totals.2.into(),
            frames: None,
            movie: None,
            output: None,
            snapshot: None,
            snapshots: Vec::new(),
            checkpoint: None,
        };
        recorder.map_or(Ok(()), |recorder| {
            recorder.finish(context, simulation, &mut result)
        })?;
        if let Some(film) = film {
            let (frames, gif) = context.timed("finish encoding", || film.finish())?;
            (result.frames, result.movie) = (Some(frames), gif);
        }
        // A mesh's forces conserve momentum but not energy, however short the steps.
        if result.summary.method != Method::Mesh {
            stepper.check_energy(energies[0], energies[1])?;
        }
        movie_error.map_or(Ok(result), |error| {
            Err(error.within("the run is complete, but its movie is not"))
        })
    }

    /// The energy, the momentum and the angular momentum.
    fn in_file_terms<T: Real>(
        &self,
        totals: Conserved,
        simulation: &Integrator<T>,
    ) -> (Energy, DVec3, DVec3) {
        let unit = self.mass_unit * simulation.scale_factor().unwrap_or(1.0);
        let energy = Energy {
            conserved: totals.energy * unit,
            kinetic: totals.kinetic_energy * unit,
            potential: totals.potential_energy * unit,
        };
        let momentum = DVec3::from(totals.momentum) * self.mass_unit;
        let about_center = DVec3::from(totals.angular_momentum) * self.mass_unit;
        (energy, momentum, about_center + self.origin.cross(momentum))
    }
}
