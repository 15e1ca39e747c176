//! The row `neighbors/batch`: full lists of many small periodic systems.

use corpuscle::neighbors::Batch;
use corpuscle::{Device, Domain, Real};
use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::shapes::Shape;
use crate::timing::median_ms;
use crate::{Measured, Result};

const SYSTEMS: usize = 256;
const ATOMS: usize = 512;
/// Per Å³.
const DENSITY: f64 = 0.08;
const CUTOFF: f64 = 5.0;

/// The error is the fraction of atoms with a wrong number of neighbors.
pub fn measure<T: Real>(device: &Device) -> Result<Measured> {
    let side = (ATOMS as f64 / DENSITY).cbrt();
    let place = |point| (Vec3::from(point) * side as f32).as_dvec3();
    let points = Vec::from_iter(
        Shape::Uniform
            .points(SYSTEMS * ATOMS)
            .into_iter()
            .map(place),
    );
    let narrow = |point: &DVec3| point.to_array().map(T::from_f64);
    let positions = device.upload(&Vec::from_iter(points.iter().map(narrow)))?;
    let systems = device.upload(&Vec::from_iter(
        (0..points.len()).map(|atom| (atom / ATOMS) as u32),
    ))?;
    let (domains, mut plan) = (
        [Domain::orthogonal([side; 3]); SYSTEMS],
        Batch::within(CUTOFF).plan::<T>(device)?,
    );
    let ms = median_ms(device, || {
        plan.update(&domains, systems.view(), positions.view())
    })?;

    let offsets = plan.offsets().to_vec()?;
    let is_wrong = |&atom: &usize| {
        let is_near = |&&other: &&DVec3| {
            let apart = other - points[atom];
            (apart - side * (apart / side).round()).length() < CUTOFF
        };
        let with_itself = points[atom / ATOMS * ATOMS..][..ATOMS]
            .iter()
            .filter(is_near)
            .count();
        offsets[atom + 1] - offsets[atom] + 1 != with_itself as u64
    };
    let wrong = (0..points.len()).into_par_iter().filter(is_wrong).count();
    Ok(Measured {
        ms,
        error: wrong as f64 / points.len() as f64,
        extras: vec![("pairs", plan.indices().len() as f64)],
    })
}
