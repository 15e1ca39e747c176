//! The iterator over the particles of a type.

use std::collections::VecDeque;
use std::ops::Range;

use super::plan::Plan;
use super::region::Region;
use super::{Particles, Request};
use crate::Result;

pub struct Chunks {
    /// The parts still to read. Dropping one closes its file.
    plans: VecDeque<Plan>,
    chunk_len: u64,
    indices: Range<u64>,
    region: Option<Region>,
    next_row: u64,
    /// The particles in the parts already read.
    part_start: u64,
}

impl Chunks {
    pub fn new(plans: VecDeque<Plan>, request: &Request, region: Option<Region>) -> Self {
        Self {
            plans,
            chunk_len: request.chunk_len as u64,
            indices: request.indices.clone(),
            region,
            next_row: 0,
            part_start: 0,
        }
    }
}

impl Iterator for Chunks {
    type Item = Result<Particles>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let plan = self.plans.front_mut()?;
            let wanted = rows_of_part(&self.indices, self.part_start, plan.count);
            let start = wanted.start.max(self.next_row);
            let rows = start..wanted.end.min(start.saturating_add(self.chunk_len));
            if rows.is_empty() {
                (self.part_start, self.next_row) = (self.part_start + plan.count, 0);
                self.plans.pop_front();
                continue;
            }
            self.next_row = rows.end;
            let first_index = self.part_start + rows.start;
            match read(plan, rows, self.region.as_ref()) {
                Ok(None) => {}
                Ok(Some(particles)) => {
                    return Some(Ok(Particles {
                        first_index,
                        ..particles
                    }));
                }
                Err(error) => {
                    self.plans.clear();
                    return Some(Err(error));
                }
            }
        }
    }
}

/// Which of a part's `count` rows are among `indices`, if `before` particles precede it.
pub fn rows_of_part(indices: &Range<u64>, before: u64, count: u64) -> Range<u64> {
    let row = |index: u64| index.saturating_sub(before).min(count);
    row(indices.start)..row(indices.end)
}

/// The particles of `rows` that reach the region, if there are any.
fn read(plan: &mut Plan, rows: Range<u64>, region: Option<&Region>) -> Result<Option<Particles>> {
    let mut particles = Particles {
        positions: plan.positions.read_vectors(rows.clone())?,
        ..Particles::default()
    };
    if let Some(support) = &mut plan.support {
        particles.smoothing_lengths = support.read(rows.clone())?;
    }
    let kept = region.and_then(|region| region.select(&particles));
    if kept.as_ref().is_some_and(Vec::is_empty) {
        return Ok(None);
    }
    if let Some(masses) = &mut plan.masses {
        particles.masses = masses.read(rows.clone())?;
    }
    if let Some(velocities) = &mut plan.velocities {
        particles.velocities = velocities.read_vectors(rows.clone())?;
    }
    if let Some(ids) = &mut plan.ids {
        particles.ids = ids.read_ids(rows.clone())?;
    }
    for field in &mut plan.fields {
        particles.fields.push(field.read(rows.clone())?);
    }
    if let Some(kept) = kept {
        particles.keep(&kept);
    }
    Ok(Some(particles))
}
