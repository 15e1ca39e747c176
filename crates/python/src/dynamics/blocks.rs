//! N-body runs with individual time steps, in static or expanding space.

use std::sync::Mutex;

use corpuscle::block_steps::{self, BlockSteps};
use corpuscle::cosmology::{self, HUBBLE_CONSTANT};
use corpuscle::{Device, Domain, Real};
use pyo3::prelude::*;

use super::bodies::{Conserved, open_gravity, read_bodies};
use super::{Either, Held};
use crate::array::Array;
use crate::cosmology::{Parameters, cosmology};
use crate::error::{Result, invalid};
use crate::session::Session;
use crate::settings::ForceLaw;

/// A call takes at least this many steps in static space, however weak the forces are.
const MIN_STEPS: f64 = 16.0;

/// A comoving run's cosmology, the side of its box and its first scale factor.
type Universe = (Parameters, f64, f64);

#[pyclass(module = "corpuscle._native")]
pub struct Blocks(
    Held<block_steps::Simulation<f32>, block_steps::Simulation<f64>>,
    /// For a comoving run, its longest step in ln a.
    Option<f64>,
);

fn start<T: Real>(
    device: &Device,
    (law, accuracy, universe): (&ForceLaw, f64, Option<Universe>),
    [positions, velocities, masses]: &[Array; 3],
) -> Result<Box<block_steps::Simulation<T>>> {
    let (bodies, mut velocities) = (
        read_bodies::<T>(positions, masses)?,
        velocities.to_vec::<[T; 3]>()?,
    );
    let steps = BlockSteps::new(law.softening).accuracy(accuracy);
    let Some((parameters, side, a)) = universe else {
        let mut simulation = steps.start(device, Domain::open(), &bodies, &velocities)?;
        simulation.add(open_gravity(device, law, &bodies)?.force(device, bodies.len())?);
        return Ok(Box::new(simulation));
    };
    let (cosmology, domain) = (cosmology(parameters), Domain::orthogonal([side; 3]));
    cosmology.check(a)?;
    let ratio = bodies.iter().map(|body| body.mass.to_f64()).sum::<f64>()
        / (cosmology.mean_density() * domain.volume());
    if (ratio - 1.0).abs() > 0.02 {
        return Err(invalid(format!(
            "masses add up to {ratio:.4} times the cosmology's for this box: use Mpc/h and 1e10 Msun/h"
        )));
    }
    velocities
        .as_flattened_mut()
        .iter_mut()
        .for_each(|part| *part = *part * T::from_f64(a));
    let steps = steps
        .expansion(cosmology.expansion(HUBBLE_CONSTANT))
        .start_time(a);
    let mut simulation = steps.start(device, domain, &bodies, &velocities)?;
    let [short_range, long_range] = law.tree_pm(domain)?.split_forces(device, bodies.len())?;
    simulation.add(short_range);
    simulation.add_slow(long_range);
    Ok(Box::new(simulation))
}

#[pymethods]
impl Blocks {
    #[new]
    fn new(
        py: Python,
        session: &Session,
        settings: (ForceLaw, Option<f64>),
        universe: Option<Universe>,
        arrays: [Array; 3],
    ) -> Result<Self> {
        let (law, accuracy) = settings;
        let accuracy = accuracy.unwrap_or(BlockSteps::DEFAULT_ACCURACY);
        let spacing = |side: f64| side / (arrays[0].shape()[0] as f64).cbrt();
        let longest = universe.map(|(_, side, _)| cosmology::longest_step(spacing(side), accuracy));
        session.run(py, |device, _| {
            let simulation = match arrays[0].is_double() {
                true => Either::Double(start(device, (&law, accuracy, universe), &arrays)?),
                false => Either::Single(start(device, (&law, accuracy, universe), &arrays)?),
            };
            Ok(Self(Mutex::new((simulation, device.clone())), longest))
        })
    }

    /// The ends of the steps from now to `stop`.
    fn schedule(&mut self, py: Python, session: &Session, stop: f64) -> Result<Vec<f64>> {
        let now = self.time(py, session)?;
        let (longest, next): (_, fn(_, _, _) -> _) = match self.1 {
            Some(longest) => (longest, cosmology::next_scale_factor),
            None => {
                let suggested = with!(self, py, session, |_, simulation| Ok(
                    simulation.suggested_step()?
                ))?;
                (
                    suggested.min((stop - now) / MIN_STEPS),
                    block_steps::next_time,
                )
            }
        };
        if self.1.is_none() && (stop - now) / longest > 1e7 {
            return Err(invalid(format!(
                "time is over 10^7 steps of {longest:e} away"
            )));
        }
        Ok(std::iter::successors(Some(now), |&time| {
            (time < stop).then(|| next(time, stop, longest))
        })
        .skip(1)
        .collect())
    }

    fn step_to(&mut self, py: Python, session: &Session, time: f64) -> Result<()> {
        with!(self, py, session, |_, simulation| Ok(
            simulation.step_to(time)?
        ))
    }

    fn time(&mut self, py: Python, session: &Session) -> Result<f64> {
        with!(self, py, session, |_, simulation| Ok(simulation.time()))
    }

    fn measure(&mut self, py: Python, session: &Session) -> Result<Conserved> {
        with!(self, py, session, |_, simulation| Ok(simulation
            .conserved()?
            .into()))
    }

    fn copy(&mut self, py: Python, session: &Session, name: &str, mut to: Array) -> Result<()> {
        with!(self, py, session, |device, simulation| {
            let mut to = to.output(device)?;
            to.view_mut().copy_from(match name {
                "positions" => simulation.bodies().positions(),
                _ => simulation.velocities(),
            })?;
            to.finish()
        })
    }
}
