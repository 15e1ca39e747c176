//! Chooses from a sample of the particles how fine a grid is, where it folds, and which particles
//! are large. These choices change only the speed of a search.

use std::array;

use glam::DVec3;

/// Beyond this, empty cells would cost more than the smaller cells save.
const MAX_CELLS_PER_PARTICLE: f64 = 4.0;

/// A grid that has too many cells by less than this factor is not worth folding.
const TOLERATED_EXCESS: f64 = 1.5;

/// Cells are enlarged only until so many make up the reach. Beyond that a dense region would have
/// too many candidates.
const FEWEST_CUTS: [f64; 3] = [2.0, 1.0, 1.0];

/// Keeps cell coordinates, and their halves, exact in `f64`.
const MAX_CELLS_PER_PERIOD: f64 = (1u64 << 40) as f64;

/// A sampled particle: its position and its cutoff.
pub(super) type Sampled = [f64; 4];

/// The space that a grid has to cover.
#[derive(Clone, Copy)]
pub(super) struct Sizing {
    /// The distance between opposite faces, in units of the reach.
    pub widths: [f64; 3],
    pub periodic: [bool; 3],
    /// How many cells make up the reach.
    pub cuts: [f64; 3],
    pub particles: usize,
}

impl Sizing {
    /// The cells along each axis if nothing is folded.
    pub fn unfolded(&self) -> [f64; 3] {
        array::from_fn(|axis| {
            let cells = (self.widths[axis] * self.cuts[axis]).floor();
            match self.periodic[axis] {
                true => cells.clamp(1.0, MAX_CELLS_PER_PERIOD),
                false => cells + 1.0,
            }
        })
    }

    fn most_cells(&self) -> f64 {
        (MAX_CELLS_PER_PARTICLE * self.particles as f64).clamp(64.0, 1.5e8)
    }

    pub fn fits(&self) -> bool {
        product(self.unfolded()) <= self.most_cells()
    }

    /// Enlarges the cells if the particles are spread thinly, and returns the most cells that each
    /// axis may have. `places` are those of a sample in units of the reach, and may be empty.
    pub fn shrink(&mut self, places: &[DVec3]) -> [f64; 3] {
        let (fine, finest_cuts) = (self.unfolded(), self.cuts);
        let in_fine = array::from_fn::<_, 3, _>(|axis| {
            let cell = |place: &DVec3| match self.periodic[axis] {
                true => (place[axis] / self.widths[axis]).rem_euclid(1.0) * fine[axis],
                false => place[axis] * self.cuts[axis],
            };
            occupied(places.iter().map(|place| cell(place).floor())).min(fine[axis])
        });
        let filled = |cuts: [f64; 3]| {
            array::from_fn(|axis| (in_fine[axis] * cuts[axis] / finest_cuts[axis]).max(1.0))
        };
        while product(filled(self.cuts)) > self.most_cells() && self.cuts != FEWEST_CUTS {
            self.cuts = array::from_fn(|axis| (0.9 * self.cuts[axis]).max(FEWEST_CUTS[axis]));
        }
        let (mut counts, filled) = (self.unfolded(), filled(self.cuts));
        if product(counts) <= TOLERATED_EXCESS * self.most_cells() {
            return counts;
        }
        // No cell may be within reach twice. A periodic axis needs a whole number of folds, which
        // may halve its cells.
        let fewest = array::from_fn::<_, 3, _>(|axis| {
            (2.0 * self.cuts[axis].ceil() + 1.0) * if self.periodic[axis] { 2.0 } else { 1.0 }
        });
        while product(counts) > self.most_cells() {
            // The axis with the most cells for those that are filled loses least by folding.
            let spare = |axis: &usize| counts[*axis] / filled[*axis];
            let may_fold = (0..3).filter(|&axis| counts[axis] > fewest[axis]);
            let Some(axis) = may_fold.max_by(|a, b| spare(a).total_cmp(&spare(b))) else {
                break;
            };
            counts[axis] = (0.9 * counts[axis].min(1e9)).floor().max(fewest[axis]);
        }
        counts
    }
}

fn product(factors: [f64; 3]) -> f64 {
    factors.iter().product()
}

/// The number of cells that the particles fill, as the inverse of the chance that two share one.
/// It is infinite for fewer than two.
fn occupied(cells: impl Iterator<Item = f64>) -> f64 {
    let mut cells = Vec::from_iter(cells);
    cells.sort_unstable_by(f64::total_cmp);
    let pairs = |count: usize| (count * count.saturating_sub(1) / 2) as f64;
    let sharing: f64 = cells.chunk_by(f64::eq).map(|run| pairs(run.len())).sum();
    match sharing {
        0.0 => f64::INFINITY,
        _ => pairs(cells.len()) / sharing,
    }
}

/// The cutoff above which particles should have a grid of their own, and about how many do. `None`
/// if that would not halve the volume that is searched.
pub(super) fn large_particles(
    sample: &[Sampled],
    particles: usize,
    largest_cutoff: f64,
    margin: f64,
) -> Option<(f64, usize)> {
    /// A pair with a large particle costs about as much as this many others.
    const COST_OF_LARGE: f64 = 6.0;
    let (len, reach) = (sample.len(), largest_cutoff + margin);
    let ranked = |part: usize, ranks: &[usize]| {
        let mut values = Vec::from_iter(sample.iter().map(|particle| particle[part]));
        Vec::from_iter(
            ranks
                .iter()
                .map(|&rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1),
        )
    };
    // In cells much smaller than the spacing, a large particle would mostly search empty ones.
    let side = |axis: usize| {
        let quartiles = ranked(axis, &[len / 4, 3 * len / 4]);
        (2.0 * (quartiles[1] - quartiles[0])).max(reach).cbrt()
    };
    let median = ranked(3, &[len / 2])[0];
    if median + margin > 0.8 * reach {
        return None;
    }
    let spacing = product([0, 1, 2].map(side)) / (particles as f64).cbrt();
    let mut cutoffs = Vec::from_iter(sample.iter().map(|particle| particle[3]));
    cutoffs.sort_unstable_by(f64::total_cmp);
    let choices = cutoffs.iter().rev().take(len / 16 + 1).map(|&cutoff| {
        // Some room for the tail that the sample lacks.
        let threshold = (cutoff + (cutoff - median) / 4.0).max(0.7 * spacing - margin);
        let above = len - cutoffs.partition_point(|&other| other <= threshold);
        let large = above * particles / len + 1;
        let volume = ((threshold + margin) / reach).powi(3);
        (
            volume + COST_OF_LARGE * large as f64 / particles as f64,
            threshold,
            large,
        )
    });
    let best = choices.min_by(|a, b| a.0.total_cmp(&b.0))?;
    (best.0 < 0.5).then_some((best.1, best.2))
}
