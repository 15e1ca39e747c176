//! SPH maps, and the Mandelbrot set.

use corpuscle::Projection;
use corpuscle::projection::Particles;
use corpuscle_workflows::mandelbrot::Mandelbrot;
use pyo3::prelude::*;

use crate::array::{Array, optional};
use crate::error::Result;
use crate::session::Session;
use crate::settings::{Cell, KERNELS, choose, domain};
use crate::snapshot::Column;

#[derive(FromPyObject)]
pub struct View {
    pixels: [usize; 2],
    center: [f64; 3],
    width: f64,
    depth: f64,
    axes: [[f64; 3]; 2],
    cell: Cell,
    kernel: String,
    slice: bool,
    exact: bool,
}

/// Writes the density or, given values, their mean.
#[pyfunction]
pub fn project(
    py: Python,
    session: &Session,
    view: View,
    inputs: (Array, Array, Array, Option<Array>),
    mut map: Array,
) -> PyResult<()> {
    let (positions, masses, radii, values) = inputs;
    let projection = Projection::new(view.pixels[0], view.pixels[1], view.width)
        .center(view.center)
        .depth(view.depth)
        .axes(view.axes[0], view.axes[1])
        .domain(domain(view.cell))
        .kernel(choose("kernel", KERNELS, &view.kernel)?)
        .slice(view.slice)
        .exact(view.exact)
        .mean(values.is_some());
    let outcome = session.run(py, |device, plans| {
        in_precision_of!(positions, T => {
            let (positions, values) = (positions.input::<[T; 3]>(device)?, optional::<T>(&values, device)?);
            let (masses, radii, mut map) = (masses.input(device)?, radii.input(device)?, map.output::<T>(device)?);
            let plan = plans.get(&projection, || projection.plan::<T>(device, masses.view().len()))?;
            let particles = Particles::new(positions.view(), radii.view(), masses.view());
            match &values {
                None => plan.run(particles, map.view_mut())?,
                Some(values) => {
                    let mut densities = device.zeros(map.view_mut().len())?;
                    plan.add(particles.values(values.view()))?;
                    plan.finish_with_mean(densities.view_mut(), map.view_mut())?;
                }
            }
            map.finish()
        })
    });
    outcome.map_err(|failure| failure.with_arguments(&[("weight", "masses")]))
}

/// Returns the counts, and any notes.
#[pyfunction]
pub fn mandelbrot(
    py: Python,
    session: &Session,
    size: [usize; 2],
    iterations: u32,
    region: [[f64; 2]; 2],
) -> Result<(Column, Vec<String>)> {
    let [width, height] = size;
    let [real, imaginary] = region;
    let job = Mandelbrot {
        width,
        height,
        iterations,
        real: real[0]..real[1],
        imaginary: imaginary[0]..imaginary[1],
        ..Default::default()
    };
    let (found, notes) = session.run_with_notes(py, |context| job.run(context))?;
    Ok((Column::new(found.counts, "u4", width), notes))
}
