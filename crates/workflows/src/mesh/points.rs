//! Selected particles as weighted points, streamed to a mesh.

use std::ops::Range;

use corpuscle::convert::{AxisMap, Converter};
use corpuscle::{Real, View, ViewMut};
use corpuscle_io::snapshot::Particles;
use rayon::prelude::*;

use crate::input::{Batches, CHUNK_LEN, Chunks, Columns, Selection, Stream};
use crate::precision::unit_for;
use crate::{Context, Result, statistics};

/// Position and weight.
type Row<T> = [T; 4];

const MAX_BATCH_LEN: usize = 1 << 27;

pub struct Points<'a> {
    pub selection: Selection<'a>,
    /// The mass that a weight of 1 stands for.
    pub mass_unit: f64,
    /// Whether the masses differ; if not, every weight is 1.
    pub is_weighted: bool,
    /// An axis, and the length along it that each unit of velocity moves a particle by.
    pub shift: Option<(usize, f64)>,
}

/// Batches for `count` particles and a mesh of so many `nodes`, whose plan takes `bytes`.
///
/// Each batch costs a pass over the mesh, so it should have as many particles as that has nodes.
/// The order of the particles is without effect only within a batch.
pub fn batches<T: Real>(
    context: &Context,
    count: u64,
    nodes: usize,
    reproducible: bool,
    bytes: impl Fn(usize) -> u64,
) -> Result<(Batches, u64)> {
    let longest = if reproducible {
        MAX_BATCH_LEN
    } else {
        nodes.clamp(1 << 24, MAX_BATCH_LEN)
    };
    let converter = Converter::<T>::scratch_bytes(context.device()?);
    let with_rows =
        |len: usize| bytes(len).saturating_add(converter + (len * size_of::<Row<T>>()) as u64);
    let batches = Batches::fitting(context.device()?, count, longest, with_rows);
    if reproducible && !batches.is_single() {
        context.note(format!(
            "the particles go in batches of up to {}, so the last bits depend on that number and \
             on their order in the file",
            batches.len
        ));
    }
    Ok((batches, with_rows(batches.len)))
}

impl<'a> Points<'a> {
    pub fn new(context: &Context, selection: Selection<'a>) -> Result<Self> {
        selection.check_weights(context)?;
        let [lightest, heaviest] = context.timed("scan the masses", || selection.mass_limits())?;
        let is_weighted = lightest < heaviest || lightest == 0.0;
        let mass_unit = match is_weighted || !lightest.is_finite() {
            true => unit_for(lightest.abs().max(heaviest.abs())),
            false => lightest,
        };
        Ok(Self {
            selection,
            mass_unit,
            is_weighted,
            shift: None,
        })
    }

    /// This rank's particles, shifted by their velocities if that is asked for.
    pub fn chunks(&self) -> Result<Chunks<'a>> {
        let columns = Columns {
            masses: true,
            velocities: self.shift.is_some(),
            ids: false,
        };
        let (chunks, shift) = (self.selection.chunks(columns, CHUNK_LEN)?, self.shift);
        Ok(Box::new(chunks.map(move |chunk| {
            let mut chunk = chunk?;
            if let Some((axis, factor)) = shift {
                let each =
                    (chunk.positions.par_iter_mut().zip(&chunk.velocities)).with_min_len(1 << 14);
                each.for_each(|(position, velocity)| position[axis] += factor * velocity[axis]);
            }
            Ok(chunk)
        })))
    }

    /// Hands `consume` batches of the `stream` of these [`chunks`](Self::chunks): positions on the
    /// mesh's `axes`, and weights if they differ.
    pub fn feed<T: Real, const D: usize>(
        &self,
        context: &Context,
        batches: Batches,
        stream: &Stream,
        axes: [AxisMap; 3],
        mut consume: impl FnMut(View<[T; D]>, Option<View<T>>) -> corpuscle::Result<()>,
    ) -> Result<Fed> {
        let (mut converter, mut fed) = (Converter::<T>::new(context.device()?)?, Fed::default());
        let fill = |chunk: &Particles, range: Range<usize>, mut rows: ViewMut<Row<T>>| {
            let (positions, masses) = (
                &chunk.positions[range.clone()],
                &chunk.masses[range.clone()],
            );
            let loss = converter.positions_on_mesh(&axes, positions, rows.view_mut().field(0)?)?;
            // The readers refuse what is not finite in the file.
            if let Some(index) = loss.overflow {
                let index = chunk.first_index + (range.start + index) as u64;
                refuse!("the position of particle {index} overflows on its way to the mesh");
            }
            if self.is_weighted {
                converter.values(self.mass_unit, masses, rows.field(size_of::<[T; 3]>())?)?;
            }
            if range.start == 0 {
                fed.mass += statistics::sum(&chunk.masses);
            }
            fed.has_spilled |= loss.outside > 0;
            Ok(true)
        };
        batches.feed(context, stream, fill, |rows| {
            let weights = self.is_weighted.then(|| rows.field(size_of::<[T; 3]>()));
            consume(rows.field(0)?, weights.transpose()?)
        })?;
        Ok(fed)
    }
}

/// What is known of this rank's particles once all have passed.
#[derive(Default)]
pub struct Fed {
    pub mass: f64,
    /// Whether any reaches beyond the outermost nodes.
    pub has_spilled: bool,
}
