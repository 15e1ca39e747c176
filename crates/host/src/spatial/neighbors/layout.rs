//! Lays out the grids of cells.

use std::array;

use bytemuck::Zeroable;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::geometry::Extent;
use corpuscle_kernels::spatial::neighbors::{CellPosition, Cells, Grid, Stencil};
use glam::DVec3;

use super::sizing::{Sampled, Sizing, large_particles};
use super::{Neighbors, Strategy};
use crate::error::require;
use crate::{Domain, Real, Result};

/// So few particles are searched quickly however their grid is folded.
const MIN_SAMPLED_PARTICLES: usize = 1024;

/// The widest halo, in cells, for which the cell walk's `f32` rounding stays within its tolerance.
const MAX_HALO: f64 = 256.0;

/// One grid.
#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Layout {
    pub cells: Cells,
    /// See `Stencil::shape`.
    pub shape: [f64; 6],
    /// The largest cutoff of its particles, plus the margin.
    pub reach: f64,
}

/// The grids of a search.
#[derive(Clone, Copy)]
pub(crate) struct Layouts {
    pub small: Layout,
    /// The cutoff above which particles are large, and their grid.
    pub large: Option<(f64, Layout)>,
    /// The skin, plus an allowance for rounding.
    pub margin: f64,
}

/// What the grids are chosen for.
pub(super) struct Problem<'a> {
    pub settings: &'a Neighbors,
    pub domain: &'a Domain,
    /// In the domain's fractional coordinates. Its bounds are used only along open axes.
    pub extent: Extent,
    pub particles: usize,
    pub may_have_large: bool,
    /// Takes a sample of the particles, which waits for the device.
    pub sample: &'a mut dyn FnMut() -> Result<Vec<Sampled>>,
}

impl Layouts {
    pub fn empty() -> Self {
        Self {
            small: Layout::zeroed(),
            large: None,
            margin: 0.0,
        }
    }

    pub(super) fn new<T: Real>(mut problem: Problem, more_rounding: f64) -> Result<Self> {
        let (settings, particles) = (problem.settings, problem.particles);
        let (skin, largest) = (settings.skin_or_default(), problem.extent.largest_cutoff);
        let basis = problem.domain.basis()?.0;
        let margin = skin
            + more_rounding
            + rounding::<T>(problem.domain, basis, &problem.extent, largest + skin);
        let (mut small_cutoff, mut large) = (largest, None);
        if problem.may_have_large
            && settings.strategy != Some(Strategy::AllPairs)
            && margin.is_finite()
            && let Some((threshold, count)) =
                large_particles(&(problem.sample)()?, particles, largest, margin)
        {
            small_cutoff = threshold;
            large = Some((
                threshold,
                Layout::new(&mut problem, largest + margin, 1, count)?,
            ));
        }
        let small = Layout::new(
            &mut problem,
            small_cutoff + margin,
            settings.subdivision,
            particles,
        )?;
        let layouts = Self {
            small,
            large,
            margin,
        };
        // No particle is in both grids.
        let entries = particles as f64 * layouts.all().map(Layout::copies).fold(0.0, f64::max);
        let padded = |layout: &Layout| {
            (0..3)
                .map(|axis| f64::from(layout.cells.padded(axis)))
                .product::<f64>()
        };
        require(
            entries < 4e9 && layouts.all().map(padded).sum::<f64>() < 2e9,
            "the number of particles, counting their periodic images within the cutoff,",
            entries,
            "under 4e9",
        )?;
        Ok(layouts)
    }

    /// The small particles' first.
    pub fn all(&self) -> impl Iterator<Item = &Layout> {
        [&self.small]
            .into_iter()
            .chain(self.large.as_ref().map(|large| &large.1))
    }

    /// The largest cutoff plus the margin.
    pub fn reach(&self) -> f64 {
        self.large.map_or(self.small, |large| large.1).reach
    }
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
            folds: [1.0; 3],
        })
    }

    fn new(
        problem: &mut Problem,
        reach: f64,
        subdivision: usize,
        particles: usize,
    ) -> Result<Self> {
        let (domain, extent) = (problem.domain, problem.extent);
        let ((basis, rows), periodic) = (domain.basis()?, domain.periodic());
        // The distance between opposite faces, which in a triclinic box is less than the edge
        // length.
        let widths: [f64; 3] = array::from_fn(|axis| match periodic[axis] {
            true => 1.0 / rows[axis].length(),
            false => extent.high[axis] - extent.low[axis],
        });
        let finite = widths.iter().all(|width| *width < 1e150);
        require(finite, "the particles' extent", widths, "under 1e150")?;

        let one_cell = problem.settings.strategy == Some(Strategy::AllPairs) || reach.is_infinite();
        let mut sizing = Sizing {
            widths: widths.map(|width| if one_cell { 0.0 } else { width / reach }),
            periodic,
            cuts: [2, 1, 1].map(|factor| (factor * subdivision) as f64),
            particles,
        };
        let mut most = sizing.unfolded();
        if !sizing.fits() {
            let sample = (particles >= MIN_SAMPLED_PARTICLES).then(&mut *problem.sample);
            let place = |[x, y, z, _]: Sampled| {
                rows.map(|row| row.normalize().dot(DVec3::new(x, y, z)) / reach)
                    .into()
            };
            most = sizing.shrink(&Vec::from_iter(
                sample.transpose()?.into_iter().flatten().map(place),
            ));
        }
        let (unfolded, cuts) = (sizing.unfolded(), sizing.cuts);

        let mut cells = Self::whole(domain)?;
        let mut edges = basis;
        for axis in 0..3 {
            let folds = if periodic[axis] {
                (unfolded[axis] / most[axis]).ceil()
            } else {
                1.0
            };
            let count = (unfolded[axis] / folds).floor().min(most[axis]);
            let (edge, halo) = match periodic[axis] {
                true => (
                    1.0 / (count * folds),
                    (reach * count * folds / widths[axis]).ceil(),
                ),
                // In a thinner cell, rounding could put a particle far outside it.
                false if one_cell => (widths[axis].max(reach.min(1e150)), 0.0),
                false => (reach / cuts[axis], cuts[axis].ceil().min(count - 1.0)),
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
                cells.wraps[axis] = u64::from(count < unfolded[axis]);
            }
            edges[axis] *= edge;
            cells.to_cells[axis] = (rows[axis] / edge).into();
            (cells.counts[axis], cells.halo[axis]) = (count as u64, halo as u64);
            cells.folds[axis] = folds;
        }
        Ok(Self {
            cells,
            shape: shape(edges, reach),
            reach,
        })
    }

    /// The most entries that a particle has.
    fn copies(&self) -> f64 {
        let cells = &self.cells;
        let along = |axis: usize| match cells.wraps[axis] {
            1 => (f64::from(cells.padded(axis)) / cells.counts[axis] as f64).ceil(),
            _ => 1.0,
        };
        (0..3).map(along).product()
    }

    /// For a walk over these cells.
    pub fn grid(&self, starts: Ptr<u32>, cell_positions: Ptr<CellPosition>) -> Grid {
        Grid {
            starts,
            cell_positions,
            stencil: Stencil::new(&self.cells, self.shape.map(|part| part as f32)),
        }
    }

    /// Whether places that are no images of each other share a cell.
    pub fn is_folded(&self) -> bool {
        let Cells {
            wraps,
            folds,
            vectors,
            ..
        } = self.cells;
        (0..3).any(|axis| wraps[axis] != 0 && (folds[axis] > 1.0 || vectors[axis] == [0.0; 3]))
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

fn shape([a, b, c]: [DVec3; 3], reach: f64) -> [f64; 6] {
    let x = a.normalize();
    let y = b.reject_from_normalized(x).normalize();
    let [bx, by, cx, cy, cz] =
        [b.dot(x), b.dot(y), c.dot(x), c.dot(y), c.dot(x.cross(y))].map(|part| part / reach);
    [(reach / a.length()).min(1e30), bx, by, cx, cy, cz]
}
