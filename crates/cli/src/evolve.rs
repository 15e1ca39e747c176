//! Runs a simulation with a progress bar, films and records it, and reports what it conserved.

use std::time::Instant;

use anyhow::Result;
use corpuscle::Real;
use corpuscle::leapfrog::Conserved;
use corpuscle::leapfrog::Simulation;

use crate::bodies::Reference;
use crate::context::Context;
use crate::film::Film;
use crate::progress::Progress;
use crate::recorder::Recorder;

/// Takes `steps` more steps. The film counts them from here, the recorder from step 0. Of
/// several ranks, only one needs to have them.
pub fn evolve<T: Real>(
    context: &mut Context,
    simulation: &mut Simulation<T>,
    steps: u64,
    mut film: Option<Film>,
    recorder: Option<&Recorder<T>>,
    reference: Reference,
) -> Result<()> {
    let first = simulation.steps();
    let initial = simulation.conserved()?;
    let (mut progress, start) = (Progress::new(steps, &context.ranks)?, Instant::now());
    loop {
        let done = simulation.steps() - first;
        let mut stop = steps;
        if let Some(film) = &mut film {
            film.shoot_if_due(done, simulation.bodies().positions())?;
            stop = film.next_step().unwrap_or(steps).min(steps);
        }
        if let Some(recorder) = recorder {
            recorder.record_if_due(simulation)?;
            stop = (recorder.next_step(first + done)).map_or(stop, |next| stop.min(next - first));
        }
        if done == steps {
            break;
        }
        progress.take(first + done, stop - done, |count| {
            simulation.advance(count)?;
            context.device.wait()
        })?;
    }
    let seconds = start.elapsed().as_secs_f64();
    drop(progress);

    context.report("steps", simulation.steps());
    context.report("time", simulation.time());
    context.report(
        "steps_per_second",
        if steps > 0 {
            steps as f64 / seconds
        } else {
            0.0
        },
    );
    let last = if steps > 0 {
        simulation.conserved()?
    } else {
        initial
    };
    report_conserved(context, [initial, last], reference);
    film.map_or(Ok(()), |film| film.finish(context))
}

fn report_conserved(context: &mut Context, [initial, last]: [Conserved; 2], reference: Reference) {
    let unit = reference.mass_unit;
    for (when, state) in [("initial", initial), ("final", last)] {
        let (momentum, origin) = (state.momentum.map(|p| p * unit), reference.origin);
        // About the file's origin: L + origin × p.
        let angular_momentum = [(0, 1, 2), (1, 2, 0), (2, 0, 1)].map(|(x, y, z)| {
            state.angular_momentum[x] * unit + origin[y] * momentum[z] - origin[z] * momentum[y]
        });
        context.report(&format!("energy_{when}"), state.energy * unit);
        context.report(&format!("momentum_{when}"), momentum.to_vec());
        context.report(
            &format!("angular_momentum_{when}"),
            angular_momentum.to_vec(),
        );
    }
    // Not a number, and so null, if the initial energy is zero.
    context.report(
        "energy_drift",
        (last.energy - initial.energy) / initial.energy.abs(),
    );
}
