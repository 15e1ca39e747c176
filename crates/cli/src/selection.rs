//! Some types of a snapshot, or a table, as weighted points.

use anyhow::{Result, ensure};
use corpuscle::{Real, View};
use corpuscle_io::snapshot::{Particles, Request};
use corpuscle_io::table::Table;
use rayon::prelude::*;

use crate::context::Context;
use crate::input::{Source, TABLE_TYPE};
use crate::stream::{Batches, unit_for};

/// Position and weight.
pub type Row<T> = [T; 4];

type Chunks<'a> = Box<dyn Iterator<Item = corpuscle_io::Result<Particles>> + Send + 'a>;

pub struct Selection<'a> {
    source: &'a Source,
    /// Ascending.
    pub types: Vec<usize>,
    pub count: u64,
    /// The mass that a weight of 1 stands for.
    pub mass_unit: f64,
    /// Whether the masses differ; if not, every weight is 1.
    weighted: bool,
    /// An axis, and the length along it that each unit of velocity moves a particle by.
    pub shift: Option<(usize, f64)>,
}

/// Each batch costs a pass over the mesh, so it should have as many particles as that has nodes.
/// The order of the particles is without effect only within a batch.
pub fn longest_batch(nodes: usize, reproducible: bool) -> usize {
    const LONGEST: usize = 1 << 27;
    match reproducible {
        true => LONGEST,
        false => nodes.clamp(1 << 24, LONGEST),
    }
}

/// Says what `--reproducible` still promises when the particles do not fit one batch.
pub fn note_batches(batches: Batches, count: u64) {
    if count > batches.len as u64 {
        eprintln!(
            "note: the particles go in batches of up to {}, so the last bits depend on that \
             number and on their order in the file",
            batches.len
        );
    }
}

impl<'a> Selection<'a> {
    /// No `wanted` types means all.
    pub fn new(source: &'a Source, wanted: &[usize]) -> Result<Self> {
        let mut present: Vec<(usize, u64)> = match source {
            Source::Table(table) => vec![(TABLE_TYPE, table.len() as u64)],
            Source::Snapshot(snapshot) => (snapshot.types().iter())
                .map(|found| (found.index, found.count))
                .collect(),
        };
        let indices = |types: &[(usize, u64)]| Vec::from_iter(types.iter().map(|found| found.0));
        let known = indices(&present);
        for index in wanted {
            ensure!(
                known.contains(index),
                "there are no particles of type {index}; the types present are {known:?}"
            );
        }
        present.retain(|(index, _)| wanted.is_empty() || wanted.contains(index));
        let types = indices(&present);

        let masses: &[f64] = match source {
            Source::Table(table) => &table.masses,
            Source::Snapshot(snapshot) => &(types.iter())
                .map(|&index| snapshot.mass_limits(index))
                .collect::<Result<Vec<_>, _>>()?
                .into_flattened(),
        };
        let weighted = masses.iter().any(|&mass| mass != masses[0] || mass == 0.0);
        let mass_unit = match weighted {
            true => unit_for(masses.iter().fold(0.0, |most, mass| mass.abs().max(most))),
            false => masses.first().copied(),
        };
        Ok(Self {
            source,
            types,
            count: present.iter().map(|(_, count)| count).sum(),
            mass_unit: mass_unit.unwrap_or(1.0),
            weighted,
            shift: None,
        })
    }

    /// Their `first_index` counts on from one type to the next.
    pub fn chunks(&self, len: usize) -> Result<Chunks<'a>> {
        let snapshot = match self.source {
            Source::Table(table) => return Ok(table_chunks(table, len)),
            Source::Snapshot(snapshot) => snapshot,
        };
        let mut request = Request::new().chunk_len(len);
        if self.shift.is_some() {
            request = request.velocities();
        }
        let types = (self.types.iter()).map(|&index| snapshot.chunks(index, &request));
        let chunks = types.collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        let mut next = 0;
        Ok(Box::new(chunks.map(move |chunk| {
            let mut chunk = chunk?;
            chunk.first_index = next;
            next += chunk.len() as u64;
            Ok(chunk)
        })))
    }

    /// Hands `consume` batches of positions, as `place` has made them, and of weights if they
    /// differ. Returns the total mass.
    pub fn feed<T: Real, const D: usize>(
        &self,
        context: &mut Context,
        batches: Batches,
        place: impl Fn([f64; 3]) -> [T; 3] + Sync,
        mut consume: impl FnMut(View<[T; D]>, Option<View<T>>) -> corpuscle::Result<()>,
    ) -> Result<f64> {
        let mut mass = 0.0;
        let narrow = |chunk: &Particles| {
            let row = |index: usize| {
                let mut position = chunk.positions[index];
                if let Some((axis, factor)) = self.shift {
                    position[axis] += factor * chunk.velocities[index][axis];
                }
                let [x, y, z] = place(position);
                [x, y, z, T::from_f64(chunk.masses[index] / self.mass_unit)]
            };
            let indices = (0..chunk.len()).into_par_iter().with_min_len(1 << 14);
            let rows: Vec<Row<T>> = indices.map(row).collect();
            // The readers refuse what is not finite in the file.
            let finite = |row: &Row<T>| row.iter().all(|number| number.is_finite());
            if let Some(index) = rows.iter().position(|row| !finite(row)) {
                let index = chunk.first_index + index as u64;
                anyhow::bail!("the position of particle {index} overflows on its way to the mesh");
            }
            mass += chunk.masses.iter().sum::<f64>();
            Ok(rows)
        };
        batches.feed(context, self.chunks(batches.chunk_len())?, narrow, |rows| {
            let weights = self.weighted.then(|| rows.field(3 * size_of::<T>()));
            consume(rows.field(0)?, weights.transpose()?)
        })?;
        Ok(mass)
    }
}

fn table_chunks(table: &Table, len: usize) -> Chunks<'_> {
    Box::new((0..table.len()).step_by(len).map(move |start| {
        let (rows, mut chunk) = (start..table.len().min(start + len), Particles::default());
        chunk.first_index = start as u64;
        chunk.positions = table.positions[rows.clone()].to_vec();
        chunk.velocities = table.velocities[rows.clone()].to_vec();
        chunk.masses = table.masses[rows].to_vec();
        Ok(chunk)
    }))
}
