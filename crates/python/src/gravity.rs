//! Gravity in open space.

use corpuscle::gravity::Field;
use corpuscle::{Error, Gravity};
use pyo3::prelude::*;

use crate::array::{Array, optional};
use crate::error::{Failure, Result};
use crate::session::Session;
use crate::settings::ForceLaw;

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
                let mut accelerations = accelerations.output(device)?;
                let mut potentials = potentials.as_mut().map(|all| all.output(device)).transpose()?;
                let plan = plans.get(&gravity, || gravity.plan::<T>(device, count))?;
                let bodies = (positions.view(), masses.view());
                let field: Field<T> = match &mut potentials {
                    Some(potentials) => (accelerations.view_mut(), potentials.view_mut()).into(),
                    None => accelerations.view_mut().into(),
                };
                match &targets {
                    Some(targets) => plan.run_at(bodies, targets.view(), field)?,
                    None => plan.run(bodies, field)?,
                }
                accelerations.finish()?;
                potentials.map_or(Ok(()), |potentials| potentials.finish())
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
