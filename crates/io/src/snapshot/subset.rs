//! Where the stars, or the wind cells, are among the rows that store both.

use std::ops::Range;
use std::sync::Arc;

/// Either the stars or the wind cells among the stored rows of a group.
#[derive(Clone, Debug)]
pub struct Subset {
    /// For each wind cell, the number of stars that are stored before it.
    pub stars_before: Arc<[u64]>,
    pub is_wind: bool,
}

impl Subset {
    /// The stored rows of the particles at `indices` within the subset, ascending.
    pub fn stored_rows(&self, indices: Range<u64>) -> Vec<u64> {
        let stars_before = &self.stars_before;
        if self.is_wind {
            return (indices.map(|cell| cell + stars_before[cell as usize])).collect();
        }
        let mut cells = stars_before.partition_point(|&stars| stars < indices.start);
        let row_of_star = |star| {
            while stars_before.get(cells).is_some_and(|&stars| stars <= star) {
                cells += 1;
            }
            star + cells as u64
        };
        indices.map(row_of_star).collect()
    }
}
