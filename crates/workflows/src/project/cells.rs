//! A slice of Voronoi cells, in which each pixel has the value of the cell that it lies in.

use std::f64::consts::PI;

use corpuscle::projection::CELL_REACH;

use super::draw::{Drawing, MAX_VALUES, Subject};
use super::view::View;
use crate::{Context, Result};

pub fn slice(context: &Context, subject: &Subject, view: &View) -> Result<Drawing> {
    // Position, radius, density and values of the cells that may reach the plane.
    let mut cells = Vec::new();
    for chunk in subject.chunks_near(view)? {
        let chunk = chunk?;
        for (index, &position) in chunk.positions.iter().enumerate() {
            let (at, reach) = (
                view.frame.to_local(position),
                subject.radii.of(&chunk, index),
            );
            if at.dot(view.axes[2]).abs() < reach {
                let radius = reach / CELL_REACH;
                let density = chunk.masses[index] / (4.0 / 3.0 * PI * radius.powi(3));
                let mut cell = [f64::NAN; 5 + MAX_VALUES];
                cell[..5].copy_from_slice(&[at.x, at.y, at.z, radius, density]);
                // A cell that fails a cut has no values.
                for (value, all) in cell[5..]
                    .iter_mut()
                    .zip(&chunk.fields)
                    .filter(|_| density != 0.0)
                {
                    *value = all[index];
                }
                cells.push(cell);
            }
        }
    }
    let cells = context.ranks.all_gather(&cells)?;
    let points = Vec::from_iter(cells.iter().map(|&[x, y, z, ..]| [x, y, z]));
    let radii = Vec::from_iter(cells.iter().map(|cell| cell[3]));
    let nearest = (view.projection()).nearest_cells(context.device()?, &points, Some(&radii))?;
    let map = |column: usize, outside: f64| {
        let value = |cell: &Option<u32>| cell.map_or(outside, |cell| cells[cell as usize][column]);
        nearest.iter().map(value).collect()
    };
    Ok(Drawing {
        precision: context.precision.unwrap_or_default(),
        particles: cells.len() as u64,
        densities: map(4, 0.0),
        means: (0..subject.weighing.values.len())
            .map(|value| map(5 + value, f64::NAN))
            .collect(),
    })
}
