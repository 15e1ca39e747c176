//! Selects the particles that overlap a box.

use rayon::prelude::*;

use super::{Particles, VALUES_PER_TASK};

pub struct Region {
    pub min: [f64; 3],
    pub max: [f64; 3],
    /// The side of the box along each periodic axis.
    pub period: [Option<f64>; 3],
}

impl Region {
    /// The indices of the particles whose support overlaps the region. Without smoothing lengths,
    /// their centers must be inside it. `None` stands for all.
    pub fn select(&self, particles: &Particles) -> Option<Vec<usize>> {
        let reaches = |&index: &usize| {
            let position = particles.positions[index];
            let radius = particles.smoothing_lengths.get(index).unwrap_or(&0.0);
            let [x, y, z] = [0, 1, 2].map(|axis| self.gap(axis, position[axis]));
            x * x + y * y + z * z <= radius * radius
        };
        let all = || {
            (0..particles.len())
                .into_par_iter()
                .with_min_len(VALUES_PER_TASK)
        };
        (!all().all(|index| reaches(&index))).then(|| all().filter(reaches).collect())
    }

    /// The distance along `axis` from the region to the nearest image of `coordinate`.
    fn gap(&self, axis: usize, coordinate: f64) -> f64 {
        let (min, max) = (self.min[axis], self.max[axis]);
        let Some(period) = self.period[axis] else {
            return (min - coordinate).max(coordinate - max).max(0.0);
        };
        let (width, offset) = (max - min, coordinate - min);
        if width >= period {
            return 0.0;
        }
        // The remainder is slow, and most particles are within one period.
        let offset = match offset {
            _ if (0.0..period).contains(&offset) => offset,
            _ if (-period..0.0).contains(&offset) => offset + period,
            _ => offset.rem_euclid(period),
        };
        (offset - width).min(period - offset).max(0.0)
    }
}
