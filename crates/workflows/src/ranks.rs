//! The collective calls of the jobs that split their work.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use corpuscle::Ranks;
use corpuscle_io::npy;

use crate::{Error, Result};

/// The rows that the first of several ranks writes at a time. One process takes 16 times as many.
pub const PIECE_LEN: usize = 1 << 16;

/// Each rank opens the file itself, and one path may name different files on different nodes.
/// `summary` holds whatever of it decides the collective calls to come.
pub fn require_same_input(ranks: &Ranks, summary: impl Hash) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    summary.hash(&mut hasher);
    let all = ranks.all_gather(&[hasher.finish()])?;
    if let Some(rank) = all.iter().position(|&other| other != all[0]) {
        refuse!(
            "rank {rank} has other input than rank 0: all ranks need the same file and options"
        );
    }
    Ok(())
}

/// This rank's part of `count` particles.
pub fn share(ranks: &Ranks, count: u64) -> Range<u64> {
    let Range { start, end } = ranks.share(count as usize);
    start as u64..end as u64
}

/// Where some `rows` are among those of a `share`.
pub fn within(rows: &Range<usize>, share: &Range<usize>) -> Range<usize> {
    let place = |row: usize| row.clamp(share.start, share.end) - share.start;
    place(rows.start)..place(rows.end)
}

pub fn total(ranks: &Ranks, own: f64) -> Result<f64> {
    let mut sum = [own];
    ranks.sum(&mut sum)?;
    Ok(sum[0])
}

pub fn on_any(ranks: &Ranks, holds: bool) -> Result<bool> {
    Ok(greatest(ranks, f64::from(holds))? > 0.0)
}

/// `len` numbers that the first rank alone computes.
pub fn from_first(
    ranks: &Ranks,
    len: usize,
    compute: impl FnOnce() -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let mut numbers = match ranks.rank() {
        0 => compute()?,
        _ => vec![0.0; len],
    };
    ranks.sum(&mut numbers)?;
    Ok(numbers)
}

pub fn greatest(ranks: &Ranks, own: f64) -> Result<f64> {
    let mut greatest = [own];
    ranks.max(&mut greatest)?;
    Ok(greatest[0])
}

/// Every `stride`-th of some `rows`, of which each rank has the values from its `first` row on.
pub fn sample<V: Pod>(
    ranks: &Ranks,
    (values, first): (&[V], usize),
    rows: Range<usize>,
    stride: usize,
) -> Result<Vec<V>> {
    let start = rows.start + first.saturating_sub(rows.start).next_multiple_of(stride);
    let own = (start..rows.end.min(first + values.len())).step_by(stride);
    Ok(ranks.all_gather(&Vec::from_iter(own.map(|row| values[row - first])))?)
}

/// Gives the first rank's `result` there, and an error on the others if that is one. The ranks can go on together
/// after it.
pub fn share_failure(ranks: &Ranks, result: Result<()>) -> Result<()> {
    match (on_any(ranks, result.is_err()), result) {
        (_, Err(error)) | (Err(error), _) => Err(error),
        (Ok(true), Ok(())) => Err(Error::Input(
            "the first rank could not write its file".into(),
        )),
        (Ok(false), Ok(())) => Ok(()),
    }
}

/// Gives the first rank the values of all, and the others none.
pub fn send_to_first<V: Pod>(ranks: &Ranks, own: Vec<V>) -> Result<Vec<V>> {
    Ok(ranks.deal(own, |_| 0)?)
}

/// Has the first rank `write` the rows of all ranks in their order, a piece at a time. Each rank has `len` rows, and
/// `fetch` makes some of them. `write` gets each piece with its first row, and must fail if they end too soon.
pub fn write_from_first<V: Pod>(
    ranks: &Ranks,
    len: usize,
    mut fetch: impl FnMut(Range<usize>) -> Result<Vec<V>>,
    write: impl FnOnce(&mut dyn Iterator<Item = (usize, Vec<V>)>) -> corpuscle_io::Result<()>,
) -> Result<()> {
    let (lens, step) = (
        ranks.all_gather(&[len])?,
        if ranks.size() > 1 {
            PIECE_LEN
        } else {
            16 * PIECE_LEN
        },
    );
    let turns = lens.iter().enumerate().flat_map(|(rank, &len)| {
        (0..len)
            .step_by(step)
            .map(move |start| (rank, start..len.min(start + step)))
    });
    let mut pass_on = |rank: usize, rows: Range<usize>| -> Result<Vec<V>> {
        let own = if rank == ranks.rank() {
            fetch(rows)?
        } else {
            Vec::new()
        };
        send_to_first(ranks, own)
    };
    let (mut failure, mut next_row) = (None, 0);
    let mut pieces = turns
        .map_while(|(rank, rows)| {
            next_row += rows.len();
            let piece = pass_on(rank, rows.clone()).map_err(|error| failure = Some(error));
            Some((next_row - rows.len(), piece.ok()?))
        })
        .fuse();
    let written = if ranks.rank() == 0 {
        write(&mut pieces)
    } else {
        Ok(())
    };
    // If the file has failed, the other ranks must still be rid of their pieces.
    if ranks.size() > 1 {
        pieces.for_each(drop);
    }
    failure.map_or_else(|| share_failure(ranks, written.map_err(Error::from)), Err)
}

/// One array of all ranks' `values`, in their order.
pub fn write_npy<V: npy::Element + Pod>(
    ranks: &Ranks,
    path: &Path,
    shape: &[usize],
    values: &[V],
) -> Result<()> {
    if ranks.size() == 1 {
        return Ok(npy::write(path, shape, values)?);
    }
    write_from_first(
        ranks,
        values.len(),
        |rows| Ok(values[rows].to_vec()),
        |pieces| npy::write_in_pieces(path, shape, pieces.map(|(_, piece)| piece)),
    )
}
