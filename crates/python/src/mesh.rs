//! Deposit, gather and power spectra.

use std::array;

use corpuscle::power::{Particles, Spectrum};
use corpuscle::{Deposit, Gather, Mesh, PowerSpectrum};
use pyo3::prelude::*;

use crate::array::{Array, optional};
use crate::error::{Result, invalid};
use crate::session::Session;
use crate::settings::{SCHEMES, choose};

#[derive(FromPyObject)]
pub struct Grid {
    /// For each axis its nodes, its length and its origin.
    axes: Vec<(usize, f64, f64)>,
    periodic: bool,
    scheme: String,
}

impl Grid {
    fn mesh<const D: usize>(&self) -> Mesh<D> {
        let axes: [_; D] = array::from_fn(|axis| self.axes[axis]);
        Mesh::new(axes.map(|axis| axis.0), axes.map(|axis| axis.1))
            .with_origin(axes.map(|axis| axis.2))
            .with_periodic(self.periodic)
    }
}

/// Evaluates `$body` with `$dimensions` as a constant.
macro_rules! in_dimensions_of {
    ($grid:expr, $dimensions:ident => $body:expr) => {
        in_dimensions_of!($grid, $dimensions => $body, 1 2 3)
    };
    ($grid:expr, $dimensions:ident => $body:expr, $($count:literal)*) => {
        match $grid.axes.len() {
            $($count => {
                const $dimensions: usize = $count;
                $body
            })*
            _ => Err(invalid("a mesh has 1, 2 or 3 axes")),
        }
    };
}

#[pyfunction]
pub fn deposit(
    py: Python,
    session: &Session,
    grid: Grid,
    inputs: (Array, Option<Array>),
    mut nodes: Array,
) -> Result<()> {
    let (positions, weights) = inputs;
    let scheme = choose("scheme", SCHEMES, &grid.scheme)?;
    session.run(py, |device, plans| {
        in_precision_of!(positions, T => in_dimensions_of!(grid, D => {
            let (positions, weights) = (positions.input::<[T; D]>(device)?, optional::<T>(&weights, device)?);
            let (deposit, mut nodes) = (Deposit::new(grid.mesh::<D>(), scheme), nodes.output(device)?);
            let plan = plans.get(&deposit, || deposit.plan::<T>(device, positions.view().len()))?;
            plan.run(positions.view(), weights.as_ref().map(|all| all.view()), nodes.view_mut())?;
            nodes.finish()
        }))
    })
}

/// The field has a number at each node, or a vector with a component for each axis.
#[pyfunction]
pub fn gather(
    py: Python,
    session: &Session,
    grid: Grid,
    inputs: (Array, Array),
    mut values: Array,
) -> Result<()> {
    let (field, positions) = inputs;
    let scheme = choose("scheme", SCHEMES, &grid.scheme)?;
    session.run(py, |device, plans| {
        in_precision_of!(positions, T => in_dimensions_of!(grid, D => {
            let (gather, positions) = (Gather::new(grid.mesh::<D>(), scheme), positions.input::<[T; D]>(device)?);
            // This plan does not grow.
            let count = positions.view().len();
            let plan = plans.get(&(gather, count.next_power_of_two()), || gather.plan::<T>(device, count))?;
            if field.shape().len() == D {
                let (field, mut values) = (field.input(device)?, values.output(device)?);
                plan.run(field.view(), positions.view(), values.view_mut())?;
                return values.finish();
            }
            let (field, mut values) = (field.input(device)?, values.output(device)?);
            plan.run_vector::<D>(field.view(), positions.view(), values.view_mut())?;
            values.finish()
        }))
    })
}

#[derive(FromPyObject)]
pub struct Estimator {
    nodes: usize,
    side: f64,
    scheme: String,
    interlace: bool,
    compensate: bool,
    line_of_sight: Option<usize>,
}

#[derive(IntoPyObject)]
pub struct Measured {
    k: Vec<f64>,
    power: Vec<f64>,
    modes: Vec<u64>,
    quadrupole: Option<Vec<f64>>,
    hexadecapole: Option<Vec<f64>>,
    shot_noise: f64,
    fft_on_host: bool,
}

/// With a second set, the cross spectrum.
#[pyfunction]
pub fn power_spectrum(
    py: Python,
    session: &Session,
    estimator: Estimator,
    sets: Vec<(Array, Option<Array>)>,
) -> Result<Measured> {
    let settings = PowerSpectrum::new(estimator.nodes, estimator.side)
        .scheme(choose("scheme", SCHEMES, &estimator.scheme)?)
        .interlace(estimator.interlace)
        .compensate(estimator.compensate)
        .cross(sets.len() > 1);
    let settings = estimator
        .line_of_sight
        .into_iter()
        .fold(settings, PowerSpectrum::multipoles);
    session.run(py, |device, plans| {
        in_precision_of!(sets[0].0, T => {
            let plan = plans.get(&settings, || settings.plan::<T>(device, sets[0].0.shape()[0]))?;
            for (index, (positions, weights)) in sets.iter().enumerate() {
                let (positions, weights) = (positions.input(device)?, optional::<T>(weights, device)?);
                let weights = weights.iter().map(|all| all.view());
                let particles = weights.fold(Particles::new(positions.view()), Particles::weights);
                match index {
                    0 => plan.add(particles)?,
                    _ => plan.add_second(particles)?,
                }
            }
            let Spectrum { k, power, modes, quadrupole, hexadecapole, shot_noise, .. } = plan.finish()?;
            let fft_on_host = session.gpu.is_some() && plan.fft_on_host();
            Ok(Measured { k, power, modes, quadrupole, hexadecapole, shot_noise, fft_on_host })
        })
    })
}
