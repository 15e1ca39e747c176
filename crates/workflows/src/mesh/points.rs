//! Selected particles as weighted points, streamed to a mesh.

use corpuscle::{Real, View};
use corpuscle_io::snapshot::Particles;
use rayon::prelude::*;

use crate::input::{Batches, Columns, Selection};
use crate::precision::unit_for;
use crate::{Context, Result};

/// Position and weight.
type Row<T> = [T; 4];

const MAX_BATCH_LEN: usize = 1 << 27;

pub struct Points<'a> {
    pub selection: Selection<'a>,
    /// The mass that a weight of 1 stands for.
    pub mass_unit: f64,
    /// Whether the masses differ; if not, every weight is 1.
    is_weighted: bool,
    /// An axis, and the length along it that each unit of velocity moves a particle by.
    pub shift: Option<(usize, f64)>,
}

/// Batches for `count` particles and a mesh of so many `nodes`, whose plan takes `bytes`.
///
/// Each batch costs a pass over the mesh, so it should have as many particles as that has nodes.
/// The order of the particles is without effect only within a batch.
pub fn batches<T>(
    context: &Context,
    count: u64,
    nodes: usize,
    reproducible: bool,
    bytes: impl Fn(usize) -> u64,
) -> (Batches, u64) {
    let longest = if reproducible {
        MAX_BATCH_LEN
    } else {
        nodes.clamp(1 << 24, MAX_BATCH_LEN)
    };
    let with_rows = |len: usize| bytes(len).saturating_add((len * size_of::<Row<T>>()) as u64);
    let batches = Batches::fitting(&context.device, count, longest, with_rows);
    if reproducible && !batches.is_single() {
        context.note(format!(
            "the particles go in batches of up to {}, so the last bits depend on that number and \
             on their order in the file",
            batches.len
        ));
    }
    (batches, with_rows(batches.len))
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

    /// Hands `consume` batches of positions, as `to_local` has made them, and of weights if they
    /// differ. Returns this rank's total mass.
    pub fn feed<T: Real, const D: usize>(
        &self,
        context: &Context,
        batches: Batches,
        to_local: impl Fn([f64; 3]) -> [T; 3] + Sync,
        mut consume: impl FnMut(View<[T; D]>, Option<View<T>>) -> corpuscle::Result<()>,
    ) -> Result<f64> {
        let mut mass = 0.0;
        let to_rows = |chunk: &Particles| {
            let row = |index: usize| {
                let mut position = chunk.positions[index];
                if let Some((axis, factor)) = self.shift {
                    position[axis] += factor * chunk.velocities[index][axis];
                }
                let [x, y, z] = to_local(position);
                [x, y, z, T::from_f64(chunk.masses[index] / self.mass_unit)]
            };
            let indices = (0..chunk.len()).into_par_iter().with_min_len(1 << 14);
            let rows: Vec<Row<T>> = indices.map(row).collect();
            // The readers refuse what is not finite in the file.
            if let Some(index) = (rows.iter()).position(|row| !row.iter().all(|x| x.is_finite())) {
                let index = chunk.first_index + index as u64;
                refuse!("the position of particle {index} overflows on its way to the mesh");
            }
            mass += chunk.masses.iter().sum::<f64>();
            Ok(rows)
        };
        let columns = Columns {
            masses: true,
            velocities: self.shift.is_some(),
            ids: false,
        };
        let chunks = self.selection.chunks(columns, batches.chunk_len())?;
        batches.feed(context, chunks, to_rows, |rows| {
            let weights = self.is_weighted.then(|| rows.field(3 * size_of::<T>()));
            consume(rows.field(0)?, weights.transpose()?)
        })?;
        Ok(mass)
    }
}
