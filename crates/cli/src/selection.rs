//! Some types of a snapshot, or a table, as weighted points.

use std::ops::Range;

use anyhow::{Result, ensure};
use corpuscle::{Ranks, Real, View};
use corpuscle_io::snapshot::{ParticleType, Particles, Request};
use corpuscle_io::table::Table;
use rayon::prelude::*;

use crate::context::Context;
use crate::input::{Source, TABLE_TYPE};
use crate::sharing::{self, require_same_input};
use crate::stream::{Batches, unit_for};

/// Position and weight.
pub type Row<T> = [T; 4];

type Chunks<'a> = Box<dyn Iterator<Item = corpuscle_io::Result<Particles>> + Send + 'a>;

pub struct Selection<'a> {
    source: &'a Source,
    /// Ascending.
    pub types: Vec<usize>,
    /// Over all ranks.
    pub count: u64,
    /// Each type, with the indices in it that fall to this rank.
    shares: Vec<(usize, Range<u64>)>,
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
        say!(
            "note: the particles go in batches of up to {}, so the last bits depend on that \
             number and on their order in the file",
            batches.len
        );
    }
}

impl<'a> Selection<'a> {
    /// No `wanted` types means all.
    pub fn new(source: &'a Source, wanted: &[usize]) -> Result<Self> {
        Self::shared(source, wanted, &Ranks::single())
    }

    /// As [`new`](Self::new), with the particles split over the ranks.
    pub fn shared(source: &'a Source, wanted: &[usize], ranks: &Ranks) -> Result<Self> {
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
        require_same_input(ranks, &present)?;

        // Each type is split by itself, so a rank reads the same part of every dataset.
        let shares: Vec<_> = (present.iter())
            .map(|&(index, count)| (index, sharing::share(ranks, count)))
            .collect();
        let [lightest, heaviest] = mass_limits(source, &shares, ranks)?;
        let weighted = lightest < heaviest || lightest == 0.0;
        let mass_unit = match weighted {
            true => unit_for(lightest.abs().max(heaviest.abs())),
            false => Some(lightest).filter(|mass| mass.is_finite()),
        };
        Ok(Self {
            source,
            types,
            count: present.iter().map(|(_, count)| count).sum(),
            shares,
            mass_unit: mass_unit.unwrap_or(1.0),
            weighted,
            shift: None,
        })
    }

    /// How many particles fall to this rank.
    pub fn own_count(&self) -> u64 {
        (self.shares.iter().map(|(_, own)| own.end - own.start)).sum()
    }

    /// This rank's. Their `first_index` counts on from one type to the next.
    pub fn chunks(&self, len: usize) -> Result<Chunks<'a>> {
        let snapshot = match self.source {
            Source::Table(table) => return Ok(table_chunks(table, &self.shares[0].1, len)),
            Source::Snapshot(snapshot) => snapshot,
        };
        let mut request = Request::new().chunk_len(len);
        if self.shift.is_some() {
            request = request.velocities();
        }
        let mut types = Vec::new();
        for (index, own) in &self.shares {
            let is_earlier =
                |of: &&ParticleType| of.index < *index && self.types.contains(&of.index);
            let earlier = snapshot.types().iter().filter(is_earlier);
            let offset: u64 = earlier.map(|of| of.count).sum();
            let chunks = snapshot.chunks(*index, &request.clone().indices(own.clone()))?;
            types.push(chunks.map(move |chunk| {
                let mut chunk = chunk?;
                chunk.first_index += offset;
                Ok(chunk)
            }));
        }
        Ok(Box::new(types.into_iter().flatten()))
    }

    /// Hands `consume` batches of positions, as `place` has made them, and of weights if they
    /// differ. Returns this rank's total mass.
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

/// The least and the greatest mass in the shares of all ranks; ∞ and −∞ if they are empty.
fn mass_limits(source: &Source, shares: &[(usize, Range<u64>)], ranks: &Ranks) -> Result<[f64; 2]> {
    // The least is negated, so that one maximum finds both.
    let mut most = [f64::NEG_INFINITY; 2];
    let mut widen = |[low, high]: [f64; 2]| most = [most[0].max(-low), most[1].max(high)];
    for (index, own) in shares {
        match source {
            Source::Table(table) => (table.masses[own.start as usize..own.end as usize].iter())
                .for_each(|&mass| widen([mass; 2])),
            Source::Snapshot(snapshot) => widen(snapshot.mass_limits_among(*index, own.clone())?),
        }
    }
    ranks.max(&mut most)?;
    Ok([-most[0], most[1]])
}

fn table_chunks<'a>(table: &'a Table, own: &Range<u64>, len: usize) -> Chunks<'a> {
    let end = own.end as usize;
    Box::new((own.start as usize..end).step_by(len).map(move |start| {
        let (rows, mut chunk) = (start..end.min(start + len), Particles::default());
        chunk.first_index = start as u64;
        chunk.positions = table.positions[rows.clone()].to_vec();
        chunk.velocities = table.velocities[rows.clone()].to_vec();
        chunk.masses = table.masses[rows].to_vec();
        Ok(chunk)
    }))
}
