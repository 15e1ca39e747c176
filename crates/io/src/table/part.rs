//! One of several equal parts of a table's bodies.

use std::ops::Range;

use super::Table;

/// Part `index` of `count`.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub index: usize,
    pub count: usize,
}

impl Part {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// Both ends grow with the number of `bodies`.
    pub fn of(self, bodies: usize) -> Range<usize> {
        let start = |index: usize| (bodies as u128 * index as u128 / self.count as u128) as usize;
        start(self.index)..start(self.index + 1)
    }
}

impl Table {
    pub(super) fn keep(&mut self, bodies: Range<usize>) {
        fn keep<V>(values: &mut Vec<V>, bodies: &Range<usize>) {
            values.truncate(bodies.end);
            values.drain(..bodies.start.min(values.len()));
        }
        keep(&mut self.masses, &bodies);
        keep(&mut self.positions, &bodies);
        keep(&mut self.velocities, &bodies);
    }
}
