//! Chooses the grid of cells.

use std::array;

use bytemuck::Zeroable;
use corpuscle_kernels::geometry::Extent;
use corpuscle_kernels::spatial::neighbors::Cells;
use glam::DVec3;

use super::{Neighbors, Strategy};
use crate::error::require;
use crate::{Domain, Real, Result};

/// Beyond this, empty cells would cost more than the smaller cells save.
const MAX_CELLS_PER_PARTICLE: f64 = 4.0;

/// The widest halo, in cells, for which the cell walk's `f32` rounding stays within its tolerance.
const MAX_HALO: f64 = 256.0;

#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Layout {
    pub cells: Cells,
    /// See `Search::shape`.
    pub shape: [f64; 6],
    /// The skin, plus an allowance for rounding.
    pub margin: f64,
    /// The largest cutoff plus the margin.
    pub reach: f64,
}

impl Layout {
    /// The whole box as one cell.
    pub fn whole(domain: &Domain) -> Result<Cells> {
        let (_, rows) = domain.basis()?;
        Ok(Cells {
            to_cells: rows.map(Into::into),
            origin: domain.origin(),
            vectors: array::from_fn(|axis| domain.period(axis).into()),
            counts: [1; 3],
            halo: [0; 3],
            wraps: domain.periodic().map(u64::from),
        })
    }

    /// `extent` is in the domain's fractional coordinates. Its bounds are used only along open
    /// axes.
    pub fn new<T: Real>(
        settings: &Neighbors,
        domain: &Domain,
        extent: &Extent,
        particles: usize,
        more_rounding: f64,
    ) -> Result<Self> {
        let ((basis, rows), periodic) = (domain.basis()?, domain.periodic());
        let skin = settings.skin_or_default();
        let margin = skin
            + more_rounding
            + rounding::<T>(domain, basis, extent, extent.largest_cutoff + skin);
        let reach = extent.largest_cutoff + margin;
        // The distance between opposite faces, which in a triclinic box is less than the edge
        // length.
        let widths: [f64; 3] = array::from_fn(|axis| match periodic[axis] {
            true => 1.0 / rows[axis].length(),
            false => extent.high[axis] - extent.low[axis],
        });
        let finite = widths.iter().all(|width| *width < 1e150);
        require(finite, "the particles' extent", widths, "under 1e150")?;

        let cuts = [2, 1, 1].map(|factor| (factor * settings.subdivision) as f64);
        let one_cell = settings.strategy == Some(Strategy::AllPairs) || reach.is_infinite();
        let wanted: [f64; 3] = array::from_fn(|axis| match (one_cell, periodic[axis]) {
            (true, _) => 1.0,
            (_, true) => (widths[axis] * cuts[axis] / reach).floor().max(1.0),
            (_, false) => (widths[axis] * cuts[axis] / reach).floor() + 1.0,
        });
        // An open axis with too many cells keeps their size and wraps its grid. It then needs
        // enough cells that none is within reach twice.
        let fewest = array::from_fn(|axis| {
            if periodic[axis] {
                1.0
            } else {
                2.0 * cuts[axis] + 1.0
            }
        });
        let counts = limit_cell_counts(
            wanted,
            fewest,
            (MAX_CELLS_PER_PARTICLE * particles as f64).clamp(64.0, 2e8),
        );

        let mut cells = Self::whole(domain)?;
        let mut edges = basis;
        for axis in 0..3 {
            let count = counts[axis];
            let (edge, halo) = match periodic[axis] {
                true => (1.0 / count, (reach * count / widths[axis]).ceil()),
                // In a thinner cell, rounding could put a particle far outside it.
                false if one_cell => (widths[axis].max(reach.min(1e150)), 0.0),
                false => (reach / cuts[axis], cuts[axis].min(count - 1.0)),
            };
            require(
                halo <= MAX_HALO,
                "the cutoff",
                extent.largest_cutoff,
                format_args!(
                    "at most {MAX_HALO} times the periodic box's width of {}, with the skin",
                    widths[axis]
                ),
            )?;
            if !periodic[axis] {
                let origin = DVec3::from(cells.origin);
                cells.origin =
                    (origin + basis[axis] * (extent.low[axis] - rows[axis].dot(origin))).into();
                cells.wraps[axis] = u64::from(count < wanted[axis]);
            }
            edges[axis] *= edge;
            cells.to_cells[axis] = (rows[axis] / edge).into();
            (cells.counts[axis], cells.halo[axis]) = (count as u64, halo as u64);
        }

        let padded = |axis: usize| f64::from(cells.padded(axis));
        let copies = |axis: usize| {
            if cells.wraps[axis] == 1 {
                (padded(axis) / counts[axis]).ceil()
            } else {
                1.0
            }
        };
        let entries = particles as f64 * copies(0) * copies(1) * copies(2);
        require(
            entries < 4e9 && padded(0) * padded(1) * padded(2) < 2e9,
            "the number of particles, counting their periodic images within the cutoff,",
            entries,
            "under 4e9",
        )?;
        Ok(Self {
            cells,
            shape: shape(edges, reach),
            margin,
            reach,
        })
    }

    pub fn inner_cells(&self) -> usize {
        self.cells.counts.iter().product::<u64>() as usize
    }

    pub fn padded_cells(&self) -> usize {
        (0..3)
            .map(|axis| self.cells.padded(axis) as usize)
            .product()
    }
}

/// An upper bound on the rounding errors in ghost positions, distances and cell coordinates.
fn rounding<T: Real>(domain: &Domain, basis: [DVec3; 3], extent: &Extent, reach: f64) -> f64 {
    let epsilon = if size_of::<T>() == 4 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    };
    let origin = DVec3::from(domain.origin()).length();
    // A ghost's coordinates are rounded only where a box vector adds to them.
    let shifted = (0..3).fold(DVec3::ZERO, |sum, axis| sum + domain.period(axis).abs());
    let along = |axis: usize| match domain.periodic()[axis] {
        true => epsilon * (domain.period(axis).length() + origin),
        false => {
            let tilt = DVec3::select(shifted.cmpgt(DVec3::ZERO), basis[axis], DVec3::ZERO).length();
            let farthest = extent.low[axis].abs().max(extent.high[axis].abs());
            (f64::EPSILON + epsilon * tilt) * (farthest + origin)
        }
    };
    (1e-5 * reach + 2.0 * (along(0) + along(1) + along(2))).max(1e-150)
}

/// Reduces the largest of the counts, but not below `fewest`, until their product is at most
/// `most`.
fn limit_cell_counts(mut counts: [f64; 3], fewest: [f64; 3], most: f64) -> [f64; 3] {
    while counts.iter().product::<f64>() > most {
        let spare = (0..3).filter(|&axis| counts[axis] > fewest[axis]);
        let Some(axis) = spare.max_by(|&a, &b| counts[a].total_cmp(&counts[b])) else {
            break;
        };
        counts[axis] = (0.9 * counts[axis]).floor().max(fewest[axis]);
    }
    counts
}

fn shape([a, b, c]: [DVec3; 3], reach: f64) -> [f64; 6] {
    let x = a.normalize();
    let y = b.reject_from_normalized(x).normalize();
    let [bx, by, cx, cy, cz] =
        [b.dot(x), b.dot(y), c.dot(x), c.dot(y), c.dot(x.cross(y))].map(|part| part / reach);
    [(reach / a.length()).min(1e30), bx, by, cx, cy, cz]
}
