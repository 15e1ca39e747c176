//! Gravity in open space, and in a periodic cube.

use corpuscle::gravity::Field;
use corpuscle::{Device, Error, Gravity, Real};
use pyo3::prelude::*;

use crate::array::{Array, optional};
use crate::error::{Failure, Result};
use crate::session::Session;
use crate::settings::{Cell, ForceLaw, domain};

#[pyfunction]
pub fn gravity(
    py: Python,
    session: &Session,
    law: ForceLaw,
    inputs: (Array, Array, Option<Array>),
    outputs: (Array, Option<Array>),
) -> Result<()> {
    let (positions, masses, targets) = inputs;
    let (mut accelerations, mut potentials) = outputs;
    let count = positions.shape()[0];
    let mut run = |gravity: Gravity| {
        session.run(py, |device, plans| {
            in_precision_of!(positions, T => {
                let (positions, masses) = (positions.input::<[T; 3]>(device)?, masses.input::<T>(device)?);
                let targets = optional::<[T; 3]>(&targets, device)?;
                let plan = plans.get(&gravity, || gravity.plan::<T>(device, count))?;
                let bodies = (positions.view(), masses.view());
                fill(device, &mut accelerations, &mut potentials, |field| match &targets {
                    Some(targets) => plan.run_at(bodies, targets.view(), field),
                    None => plan.run(bodies, field),
                })
            })
        })
    };
    // A tree pays only if there are many of both.
    let fewer = targets
        .as_ref()
        .map_or(count, |targets| count.min(targets.shape()[0]));
    match run(law.gravity(&session.device, fewer)?) {
        // Only the direct sum takes negative masses.
        Err(Failure::Compute(Error::OutOfRange {
            quantity: "mass", ..
        })) if law.is_automatic() => run(law.gravity(&session.device, 0)?),
        outcome => outcome,
    }
}

#[pyfunction]
pub fn periodic_gravity(
    py: Python,
    session: &Session,
    settings: (ForceLaw, Cell),
    inputs: (Array, Array),
    outputs: (Array, Option<Array>),
) -> Result<()> {
    let (law, cell) = settings;
    let (positions, masses) = inputs;
    let (mut accelerations, mut potentials) = outputs;
    let (gravity, count) = (law.tree_pm(domain(cell))?, positions.shape()[0]);
    session.run(py, |device, plans| {
        in_precision_of!(positions, T => {
            let (positions, masses) = (positions.input::<[T; 3]>(device)?, masses.input::<T>(device)?);
            // The mesh follows the number of bodies.
            let plan = plans.get(&(gravity.clone(), count), || gravity.plan::<T>(device, count))?;
            fill(device, &mut accelerations, &mut potentials, |field| plan.run((positions.view(), masses.view()), field))
        })
    })
}

fn fill<T: Real>(
    device: &Device,
    accelerations: &mut Array,
    potentials: &mut Option<Array>,
    solve: impl FnOnce(Field<T>) -> corpuscle::Result<()>,
) -> Result<()> {
    let mut accelerations = accelerations.output(device)?;
    let mut potentials = potentials
        .as_mut()
        .map(|all| all.output(device))
        .transpose()?;
    solve(match &mut potentials {
        Some(potentials) => (accelerations.view_mut(), potentials.view_mut()).into(),
        None => accelerations.view_mut().into(),
    })?;
    accelerations.finish()?;
    potentials.map_or(Ok(()), |potentials| potentials.finish())
}
