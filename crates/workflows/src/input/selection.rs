//! Some types of a file's particles.

use std::ops::Range;

use corpuscle::{Device, Ranks};
use corpuscle_io::snapshot::Particles;
use rayon::prelude::*;

use super::source::{Chunks, Contents, Source, TypeSummary};
use super::stream::CHUNK_LEN;
use crate::statistics::sample_stride;
use crate::{Context, Result, ranks};

/// What to read besides positions. A type that lacks one gets masses of 1, velocities of 0, or ids
/// that count its rows from 1.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    pub masses: bool,
    pub velocities: bool,
    pub ids: bool,
}

impl Columns {
    pub const ALL: Self = Self {
        masses: true,
        velocities: true,
        ids: true,
    };
}

/// The chosen types, one after another in ascending order.
pub struct Selection<'a> {
    source: &'a Source,
    /// Each type, with the rows of it that fall to this rank.
    shares: Vec<(TypeSummary, Range<u64>)>,
    ranks: Ranks,
}

impl<'a> Selection<'a> {
    /// No `wanted` types means all.
    pub fn new(source: &'a Source, wanted: &[usize]) -> Result<Self> {
        Self::split(source, wanted, &Ranks::single())
    }

    /// As [`new`](Self::new), with each type's particles split over the ranks.
    pub fn split(source: &'a Source, wanted: &[usize], ranks: &Ranks) -> Result<Self> {
        let mut types = source.types();
        let known = Vec::from_iter(types.iter().map(|of| of.index));
        for index in wanted {
            ensure!(
                known.contains(index),
                "{} has no particles of type {index}; the types present are {known:?}",
                source.name()
            );
        }
        types.retain(|of| wanted.is_empty() || wanted.contains(&of.index));
        let summary = |of: &TypeSummary| (of.index, of.count, of.has_smoothing_lengths);
        ranks::require_same_input(ranks, Vec::from_iter(types.iter().map(summary)))?;
        let with_share = |of: TypeSummary| (of, ranks::share(ranks, of.count));
        Ok(Self {
            source,
            shares: types.into_iter().map(with_share).collect(),
            ranks: ranks.clone(),
        })
    }

    /// As [`split`](Self::split), but each rank has one run of the rows of all types.
    pub fn in_runs(source: &'a Source, wanted: &[usize], ranks: &Ranks) -> Result<Self> {
        let mut selection = Self::split(source, wanted, ranks)?;
        let (run, mut first) = (ranks.share(selection.count() as usize), 0);
        for (of, own) in &mut selection.shares {
            let end = first + of.count as usize;
            let rows = ranks::within(&run, &(first..end));
            (*own, first) = (rows.start as u64..rows.end as u64, end);
        }
        Ok(selection)
    }

    pub fn summaries(&self) -> impl Iterator<Item = TypeSummary> + Clone {
        self.shares.iter().map(|share| share.0)
    }

    pub fn types(&self) -> Vec<usize> {
        self.summaries().map(|of| of.index).collect()
    }

    /// Each type that has particles, with its rows among all that are selected.
    pub fn ranges(&self) -> Vec<(usize, Range<usize>)> {
        let mut end = 0;
        let range = |of: TypeSummary| {
            end += of.count as usize;
            (of.index, end - of.count as usize..end)
        };
        (self.summaries().filter(|of| of.count > 0).map(range)).collect()
    }

    /// Over all ranks.
    pub fn count(&self) -> u64 {
        self.summaries().map(|of| of.count).sum()
    }

    /// How many particles fall to this rank.
    pub fn own_count(&self) -> u64 {
        (self.shares.iter().map(|(_, own)| own.end - own.start)).sum()
    }

    /// For jobs that weigh particles by mass, and count them where there is none.
    pub fn check_weights(&self, context: &Context) -> Result<()> {
        let Some(massless) = self.summaries().find(|of| !of.has_masses) else {
            return Ok(());
        };
        ensure!(
            self.summaries().all(|of| !of.has_masses),
            "type {} of {} has no masses, and cannot be weighed against the others: choose with --type",
            massless.index,
            self.source.name()
        );
        context.note("the particles have no masses, so each counts as 1");
        Ok(())
    }

    /// This rank's particles. Their `first_index` counts on from one type to the next.
    pub fn chunks(&self, columns: Columns, len: usize) -> Result<Chunks<'a>> {
        let (mut types, mut offset) = (Vec::new(), 0);
        for (of, own) in &self.shares {
            let chunks = self.source.chunks(*of, own.clone(), columns, len)?;
            types.push(chunks.map(move |chunk| {
                let mut chunk = chunk?;
                chunk.first_index += offset;
                let len_if = |is_wanted: bool| if is_wanted { chunk.len() } else { 0 };
                let lens = [columns.masses, columns.velocities, columns.ids].map(len_if);
                chunk.masses.resize(lens[0], 1.0);
                chunk.velocities.resize(lens[1], [0.0; 3]);
                if chunk.ids.is_empty() {
                    chunk.ids.extend((chunk.first_index + 1..).take(lens[2]));
                }
                Ok(chunk)
            }));
            offset += of.count;
        }
        Ok(Box::new(types.into_iter().flatten()))
    }

    /// This rank's particles, all at once.
    pub fn read(&self, context: &Context, columns: Columns) -> Result<Particles> {
        let count = self.own_count() as usize;
        let lens = [true, columns.masses, columns.velocities, columns.ids]
            .map(|is_wanted| if is_wanted { count } else { 0 });
        let numbers = lens
            .iter()
            .zip([3.0, 1.0, 3.0, 1.0])
            .map(|(&len, width)| len as f64 * width);
        Device::cpu().check_memory((8.0 * numbers.sum::<f64>()) as u64)?;
        // One type of one file is read straight into its arrays.
        let is_one_piece = self.shares.len() == 1 && self.source.files().len() == 1;
        let chunks = self.chunks(
            columns,
            if is_one_piece {
                count.max(1)
            } else {
                CHUNK_LEN
            },
        )?;
        fn append<V: Copy + Send + Sync>(all: &mut Vec<V>, more: Vec<V>, len: usize) {
            if more.len() == len {
                *all = more;
            } else {
                all.reserve_exact(len - all.len());
                all.par_extend(more.par_iter().with_min_len(1 << 14));
            }
        }
        context.timed("read", || {
            let mut all = Particles::default();
            for chunk in chunks {
                let chunk = chunk?;
                append(&mut all.positions, chunk.positions, lens[0]);
                append(&mut all.masses, chunk.masses, lens[1]);
                append(&mut all.velocities, chunk.velocities, lens[2]);
                append(&mut all.ids, chunk.ids, lens[3]);
            }
            Ok(all)
        })
    }

    /// Evenly spaced positions of each type, the same on every rank. Takes a pass over the file.
    pub fn sample(&self) -> Result<Vec<[f64; 3]>> {
        let mut sample = Vec::new();
        for (of, own) in &self.shares {
            let stride = sample_stride(of.count as usize);
            for chunk in self
                .source
                .chunks(*of, own.clone(), Columns::default(), CHUNK_LEN)?
            {
                let chunk = chunk?;
                let first = chunk.first_index.next_multiple_of(stride as u64) - chunk.first_index;
                sample.extend(chunk.positions.iter().skip(first as usize).step_by(stride));
            }
        }
        Ok(self.ranks.all_gather(&sample)?)
    }

    /// The least and the greatest mass on all ranks; ∞ and −∞ if there are no particles.
    pub fn mass_limits(&self) -> Result<[f64; 2]> {
        // The least is negated, so that one maximum finds both.
        let mut limits = [f64::NEG_INFINITY; 2];
        let mut widen = |[low, high]: [f64; 2]| limits = [limits[0].max(-low), limits[1].max(high)];
        for (of, own) in &self.shares {
            let masses = match &self.source.contents {
                _ if !of.has_masses => &[1.0][..],
                Contents::Table(table) => &table.masses,
                Contents::Atoms(atoms) => &atoms.masses,
                Contents::Snapshot(all) => &all.mass_limits_among(of.index, own.clone())?[..],
            };
            // A rank's empty share of a snapshot has infinite limits.
            (masses.iter().filter(|mass| mass.is_finite())).for_each(|&mass| widen([mass; 2]));
        }
        self.ranks.max(&mut limits)?;
        Ok([-limits[0], limits[1]])
    }
}
