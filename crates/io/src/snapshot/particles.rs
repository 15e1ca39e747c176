//! A chunk of particles of one type.

use rayon::prelude::*;

use super::VALUES_PER_TASK;

/// Particles of one type, in the order and the units of their file. Columns that were not asked
/// for are empty; the others have an entry for each particle.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Particles {
    /// The index within the type at which the chunk starts, before a region drops any particles.
    pub first_index: u64,
    /// Each particle's x, y and z.
    pub positions: Vec<[f64; 3]>,
    /// Each particle's mass.
    pub masses: Vec<f64>,
    /// Each particle's velocity as stored.
    pub velocities: Vec<[f64; 3]>,
    /// Each particle's ID.
    pub ids: Vec<u64>,
    /// Each particle's support radius.
    pub smoothing_lengths: Vec<f64>,
    /// One column for each field, in the order of the request.
    pub fields: Vec<Vec<f64>>,
}

impl Particles {
    /// The number of particles.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether there are no particles.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// Keeps the particles at `indices`, which ascend.
    pub(super) fn keep(&mut self, indices: &[usize]) {
        fn compact<T: Copy + Send + Sync>(column: &mut Vec<T>, indices: &[usize]) {
            if column.len() > indices.len() {
                let indices = indices.par_iter().with_min_len(VALUES_PER_TASK);
                *column = indices.map(|&index| column[index]).collect();
            }
        }
        compact(&mut self.positions, indices);
        compact(&mut self.masses, indices);
        compact(&mut self.velocities, indices);
        compact(&mut self.ids, indices);
        compact(&mut self.smoothing_lengths, indices);
        for field in &mut self.fields {
            compact(field, indices);
        }
    }
}
