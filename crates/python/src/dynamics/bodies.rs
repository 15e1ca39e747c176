//! N-body runs with one time step.

use std::sync::Mutex;

use corpuscle::leapfrog::{self, Leapfrog};
use corpuscle::{Body, Device, Gravity, Real};
use pyo3::prelude::*;

use super::{Either, Held};
use crate::array::Array;
use crate::error::{Result, invalid};
use crate::session::Session;
use crate::settings::ForceLaw;

/// Bodies under gravity.
#[pyclass(module = "corpuscle._native")]
pub struct Bodies(Held<leapfrog::Simulation<f32>, leapfrog::Simulation<f64>>);

#[derive(IntoPyObject)]
pub(super) struct Conserved {
    energy: f64,
    kinetic_energy: f64,
    potential_energy: f64,
    momentum: [f64; 3],
    angular_momentum: [f64; 3],
}

impl From<leapfrog::Conserved> for Conserved {
    fn from(totals: leapfrog::Conserved) -> Self {
        let leapfrog::Conserved {
            energy,
            kinetic_energy,
            potential_energy,
            momentum,
            angular_momentum,
            ..
        } = totals;
        Self {
            energy,
            kinetic_energy,
            potential_energy,
            momentum,
            angular_momentum,
        }
    }
}

pub(super) fn read_bodies<T: Real>(positions: &Array, masses: &Array) -> Result<Vec<Body<T>>> {
    let pairs = positions
        .to_vec::<[T; 3]>()?
        .into_iter()
        .zip(masses.to_vec::<T>()?);
    Ok(pairs.map(|(at, mass)| Body::new(at, mass)).collect())
}

pub(super) fn open_gravity<T: Real>(
    device: &Device,
    law: &ForceLaw,
    bodies: &[Body<T>],
) -> Result<Gravity> {
    // Only the direct sum takes negative masses.
    let has_negative = bodies.iter().any(|body| body.mass < T::ZERO);
    law.gravity(device, if has_negative { 0 } else { bodies.len() })
}

fn start_bodies<T: Real>(
    device: &Device,
    law: &ForceLaw,
    dt: f64,
    [positions, velocities, masses]: &[Array; 3],
) -> Result<Box<leapfrog::Simulation<T>>> {
    let bodies = read_bodies::<T>(positions, masses)?;
    let leapfrog = Leapfrog::new(open_gravity(device, law, &bodies)?, dt);
    Ok(Box::new(leapfrog.start::<T>(
        device,
        &bodies,
        &velocities.to_vec::<[T; 3]>()?,
    )?))
}

#[pymethods]
impl Bodies {
    #[new]
    fn new(
        py: Python,
        session: &Session,
        law: ForceLaw,
        dt: f64,
        arrays: [Array; 3],
    ) -> Result<Self> {
        session.run(py, |device, _| {
            let simulation = match arrays[0].is_double() {
                true => Either::Double(start_bodies(device, &law, dt, &arrays)?),
                false => Either::Single(start_bodies(device, &law, dt, &arrays)?),
            };
            Ok(Self(Mutex::new((simulation, device.clone()))))
        })
    }

    fn advance(&mut self, py: Python, session: &Session, steps: u64) -> Result<()> {
        with!(self, py, session, |device, simulation| {
            simulation.advance(steps)?;
            Ok(device.wait()?)
        })
    }

    /// The steps taken, and the time.
    fn clock(&mut self, py: Python, session: &Session) -> Result<(u64, f64)> {
        with!(self, py, session, |_, simulation| Ok((
            simulation.steps(),
            simulation.time()
        )))
    }

    fn measure(&mut self, py: Python, session: &Session) -> Result<Conserved> {
        with!(self, py, session, |_, simulation| Ok(simulation
            .conserved()?
            .into()))
    }

    fn copy(&mut self, py: Python, session: &Session, name: &str, mut to: Array) -> Result<()> {
        with!(self, py, session, |device, simulation| {
            let from = match name {
                "positions" => simulation.bodies().positions(),
                "velocities" => simulation.velocities(),
                _ => return Err(invalid(format!("bodies have no {name}"))),
            };
            let mut to = to.output(device)?;
            to.view_mut().copy_from(from)?;
            to.finish()
        })
    }
}
