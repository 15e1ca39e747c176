//! Either integrator of the library, behind one count of steps.

use std::ops::Range;

use corpuscle::block_steps::{self, BlockSteps};
use corpuscle::leapfrog::{self, Conserved, Leapfrog};
use corpuscle::{Body, Domain, Real, View, cosmology};
use corpuscle_io::snapshot::Timeline;
use glam::DVec3;
use rayon::prelude::*;

use super::Run;
use super::recorder::visible;
use crate::frame::{Frame, narrow, widen};
use crate::gravity::{LocalBodies, Solver};
use crate::{Context, Result};

/// A run to a time takes at least this many steps, however weak its first forces are.
const MIN_STEPS: f64 = 16.0;

/// The end of each is kept in memory.
const MAX_STEPS: usize = 10_000_000;

#[expect(clippy::large_enum_variant, reason = "a job has only one")]
pub enum Integrator<T: Real> {
    /// Equal steps, from `start_time` at step 0.
    Leapfrog {
        simulation: leapfrog::Simulation<T>,
        start_time: f64,
    },
    /// Steps to the times `ends`, of which so many are `taken`.
    Blocks {
        simulation: block_steps::Simulation<T>,
        first_step: u64,
        ends: Vec<f64>,
        taken: usize,
        is_comoving: bool,
    },
}

impl<T: Real> Integrator<T> {
    /// Also returns the length of a step, or of the longest. The bodies leave `local`.
    pub(super) fn start(
        context: &Context,
        run: &Run,
        local: &mut LocalBodies<T>,
    ) -> Result<(Self, f64)> {
        let (device, stored) = (context.device()?, &run.checkpoint);
        // The simulation makes its own copy, so this one leaves the device first.
        let bodies = std::mem::replace(&mut local.bodies, device.zeros(0)?).to_vec()?;
        let (velocities, residuals) =
            velocities_and_residuals(context, run, &local.frame, &bodies)?;
        let (count, domain) = (
            bodies.len(),
            if run.bodies.is_periodic() {
                local.frame.domain()
            } else {
                Domain::open()
            },
        );
        let solver = run.law.solver(&run.bodies, domain, local.mass_unit);

        let Some(timeline) = &stored.timeline else {
            let (dt, bodies, velocities) = (stored.time_step, &bodies, &velocities);
            let new = || leapfrog::Simulation::new(device, domain, dt, bodies, velocities);
            let mut simulation = match &solver {
                Solver::Open(gravity) => {
                    Leapfrog::new(gravity.clone(), dt).start(device, bodies, velocities)?
                }
                _ => new()?,
            };
            match &solver {
                Solver::Open(_) => {}
                Solver::TreePm(gravity) => simulation.add(gravity.force(device, count)?),
                Solver::Mesh(gravity) => simulation.add(gravity.force(device, count)?),
            }
            for (mut view, values) in simulation.residuals_mut().into_iter().zip(residuals) {
                view.write(&values)?;
            }
            let simulation = simulation.first_step(stored.step).divided(&context.ranks);
            return Ok((
                Self::Leapfrog {
                    simulation,
                    start_time: stored.start_time,
                },
                dt,
            ));
        };

        let (common, own) = run.law.lengths(&run.bodies);
        let mut steps = match timeline.accuracy {
            Some(accuracy) => BlockSteps::new(common)
                .softening_by_range(own)
                .accuracy(accuracy),
            None => BlockSteps::shared(),
        };
        if let Some(universe) = &run.universe {
            steps = steps.expansion(universe.cosmology.expansion(universe.hubble_constant));
        }
        // The energy takes a potential for each body.
        let potentials = (count * size_of::<T>()) as u64;
        solver.check_memory::<T>(
            device,
            count,
            steps.scratch_bytes::<T>(device, count) + potentials,
        )?;
        let mut simulation = steps
            .start_time(timeline.now)
            .divided(&context.ranks)
            .start(device, domain, &bodies, &velocities)?;
        simulation.residuals_mut().write(&residuals[0])?;
        let is_comoving = run.universe.is_some();
        match &solver {
            Solver::Open(gravity) => simulation.add(gravity.force(device, count)?),
            Solver::Mesh(gravity) => simulation.add(gravity.force(device, count)?),
            // Only the expansion tells beforehand how slowly the long-range part changes.
            Solver::TreePm(gravity) if is_comoving && timeline.accuracy.is_some() => {
                let [short_range, long_range] = gravity.split_forces(device, count)?;
                simulation.add(short_range);
                simulation.add_slow(long_range);
            }
            Solver::TreePm(gravity) => simulation.add(gravity.force(device, count)?),
        }
        let longest = match &run.universe {
            _ if stored.time_step > 0.0 => stored.time_step,
            Some(universe) => universe.longest_step(
                &run.bodies,
                timeline.accuracy.unwrap_or(BlockSteps::DEFAULT_ACCURACY),
            ),
            None => simulation
                .suggested_step()?
                .min((timeline.end - timeline.now) / MIN_STEPS),
        };
        let ends = step_ends(timeline, longest, is_comoving)?;
        Ok((
            Self::Blocks {
                simulation,
                first_step: stored.step,
                ends,
                taken: 0,
                is_comoving,
            },
            longest,
        ))
    }

    pub fn advance(&mut self, steps: u64) -> corpuscle::Result<()> {
        match self {
            Self::Leapfrog { simulation, .. } => simulation.advance(steps),
            Self::Blocks {
                simulation,
                ends,
                taken,
                ..
            } => {
                (0..steps).try_for_each(|_| simulation.step_to(ends[*taken]).map(|()| *taken += 1))
            }
        }
    }

    pub fn steps(&self) -> u64 {
        match self {
            Self::Leapfrog { simulation, .. } => simulation.steps(),
            Self::Blocks {
                first_step, taken, ..
            } => first_step + *taken as u64,
        }
    }

    /// Before the first step of a run to a time: the step that ends at `time`, if one does.
    pub fn step_at(&self, time: f64) -> Option<u64> {
        let Self::Blocks {
            simulation,
            first_step,
            ends,
            ..
        } = self
        else {
            return None;
        };
        let later = ends
            .binary_search_by(|end| end.total_cmp(&time))
            .ok()
            .map(|index| index as u64 + 1);
        later
            .or((time == simulation.time()).then_some(0))
            .map(|steps| first_step + steps)
    }

    /// How often forces have been computed, if that is not once a step.
    pub fn substeps(&self) -> Option<u64> {
        match self {
            Self::Leapfrog { .. } => None,
            Self::Blocks { simulation, .. } => Some(simulation.substeps()),
        }
    }

    pub fn time(&self) -> f64 {
        match self {
            Self::Leapfrog {
                simulation,
                start_time,
            } => start_time + simulation.time(),
            Self::Blocks { simulation, .. } => simulation.time(),
        }
    }

    /// `None` in static space.
    pub fn scale_factor(&self) -> Option<f64> {
        matches!(
            self,
            Self::Blocks {
                is_comoving: true,
                ..
            }
        )
        .then(|| self.time())
    }

    /// In a comoving run, `energy` is the constant of Layzer and Irvine's equation over a.
    pub fn conserved(&mut self) -> corpuscle::Result<Conserved> {
        let a = self.scale_factor().unwrap_or(1.0);
        match self {
            Self::Leapfrog { simulation, .. } => simulation.conserved(),
            Self::Blocks { simulation, .. } => {
                let mut totals = simulation.conserved()?;
                totals.energy += simulation.expansion_work() / a;
                Ok(totals)
            }
        }
    }

    pub fn positions(&self) -> View<'_, [T; 3]> {
        match self {
            Self::Leapfrog { simulation, .. } => simulation.bodies().positions(),
            Self::Blocks { simulation, .. } => simulation.bodies().positions(),
        }
    }

    /// Of some bodies: the positions, the velocities, and the residuals of both. The last may be empty.
    pub fn download(&self, bodies: Range<usize>) -> corpuscle::Result<[Vectors<T>; 4]> {
        let part = |all: View<'_, [T; 3]>| all.slice(bodies.clone())?.to_vec();
        let (velocities, of_positions, of_velocities) = match self {
            Self::Leapfrog { simulation, .. } => (
                simulation.velocities(),
                simulation.residuals()[0],
                part(simulation.residuals()[1])?,
            ),
            Self::Blocks { simulation, .. } => {
                (simulation.velocities(), simulation.residuals(), Vec::new())
            }
        };
        Ok([
            part(self.positions())?,
            part(velocities)?,
            part(of_positions)?,
            of_velocities,
        ])
    }
}

/// Each end follows from the one before, so a resumed run has the same.
fn step_ends(timeline: &Timeline, longest: f64, is_comoving: bool) -> Result<Vec<f64>> {
    let next = if is_comoving {
        cosmology::next_scale_factor
    } else {
        block_steps::next_time
    };
    let (mut now, mut ends) = (timeline.now, Vec::new());
    for &stop in timeline.snapshots.iter().chain([&timeline.end]) {
        while now < stop.min(timeline.end) {
            ensure!(
                ends.len() < MAX_STEPS,
                "the run would take over {MAX_STEPS} steps of {longest:e}: check the units and the time to end at"
            );
            now = next(now, stop.min(timeline.end), longest);
            ends.push(now);
        }
    }
    Ok(ends)
}

type Vectors<T> = Vec<[T; 3]>;

/// The velocities in `T`, and what rounding leaves out of the positions and of those.
fn velocities_and_residuals<T: Real>(
    context: &Context,
    run: &Run,
    frame: &Frame,
    bodies: &[Body<T>],
) -> Result<(Vectors<T>, [Vectors<T>; 2])> {
    let (particles, stored) = (&run.bodies.particles, &run.checkpoint);
    let factor = run.universe.as_ref().map_or(1.0, |universe| {
        universe.velocities.factor(universe.scale_factor)
    });
    let of_body = |(index, body): (usize, &Body<T>)| {
        let velocity = DVec3::from(particles.velocities[index]) * factor;
        let saved = stored
            .residuals
            .get(index)
            .copied()
            .unwrap_or_default()
            .map(DVec3::from);
        let (rounded, left_out) = match (run.is_resumed, &stored.timeline) {
            (true, Some(_)) => (narrow::<T>(velocity + saved[1]), saved),
            (true, None) => (narrow::<T>(velocity - visible::<T>(saved[1])), saved),
            (false, _) => {
                let (position, rounded) = (
                    frame.to_local(particles.positions[index]),
                    narrow::<T>(velocity),
                );
                (
                    rounded,
                    [position - widen(body.position), velocity - widen(rounded)],
                )
            }
        };
        (
            rounded,
            (narrow::<T>(left_out[0]), narrow::<T>(left_out[1])),
        )
    };
    let rows = bodies.par_iter().enumerate().with_min_len(1 << 14);
    let (velocities, residuals): (Vectors<T>, (Vectors<T>, Vectors<T>)) = rows.map(of_body).unzip();
    let fits = velocities
        .iter()
        .all(|&velocity| widen(velocity).is_finite());
    context.require_range::<T>(fits, "the velocities")?;
    Ok((velocities, residuals.into()))
}
