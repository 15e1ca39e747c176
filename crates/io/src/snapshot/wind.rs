//! Separates wind cells from stars.
//!
//! Illustris, TNG and Auriga store gas that travels in a galactic wind among the stars, and mark
//! it by a formation time that is not positive. It has mass but is not a star, so it becomes a
//! particle type of its own.

use std::sync::Arc;

use super::column::{Column, pieces};
use super::part::{Group, Part};
use super::subset::Subset;
use super::{Snapshot, names};
use crate::Result;

const STARS: usize = 4;

/// The first index that is free in a file with Gadget's usual types.
const FIRST_FREE_TYPE: usize = 6;

/// Moves any wind cells to a new type, which takes a pass over the stars' formation times.
pub fn separate(snapshot: &mut Snapshot) -> Result<()> {
    let last_type = snapshot.types.last().map_or(0, |last| last.index);
    let listed_types = snapshot.parts[0].header_totals.len();
    let wind_type = (FIRST_FREE_TYPE.max(listed_types)).max(last_type.saturating_add(1));
    let is_cosmological = snapshot.header.cosmology.is_some();
    let mut total = 0;
    for part in &mut snapshot.parts {
        let stars_before: Arc<[u64]> = find(part, is_cosmological)?.into();
        let stars = (part.groups.iter_mut()).find(|group| group.particle_type == STARS);
        let Some(stars) = stars.filter(|_| !stars_before.is_empty()) else {
            continue;
        };
        let count = stars_before.len() as u64;
        let subset = |is_wind| {
            let stars_before = stars_before.clone();
            Some(Subset {
                stars_before,
                is_wind,
            })
        };
        let wind = Group {
            particle_type: wind_type,
            count,
            subset: subset(true),
            ..stars.clone()
        };
        (stars.count, stars.subset) = (stars.count - count, subset(false));
        part.groups.push(wind);
        part.groups.retain(|group| group.count > 0);
        total += count;
    }
    if total > 0 {
        snapshot.wind_type = Some(wind_type);
        snapshot.notes.push(format!(
            "{total} particles in PartType{STARS} are wind cells and not stars; they are type \
             {wind_type} here"
        ));
    }
    Ok(())
}

/// For each wind cell of a part, the number of stars that are stored before it.
fn find(part: &Part, is_cosmological: bool) -> Result<Vec<u64>> {
    let mut stars_before = Vec::new();
    let Some(group) = part.group(STARS) else {
        return Ok(stars_before);
    };
    let Some(entry) = group.find(names::FORMATION_TIMES) else {
        return Ok(stars_before);
    };
    let mut column = Column::whole(part, group, entry, 1)?;
    for rows in pieces(0..group.count) {
        for (time, row) in column.read(rows.clone())?.into_iter().zip(rows) {
            // No star forms at a scale factor of 0, but those of an isolated run may at time 0.
            if time < 0.0 || (time == 0.0 && is_cosmological) {
                stars_before.push(row - stars_before.len() as u64);
            }
        }
    }
    Ok(stars_before)
}
