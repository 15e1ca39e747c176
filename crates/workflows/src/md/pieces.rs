//! Passes the ranks' atoms to the first, a piece at a time, for it to write.

use std::borrow::Cow;
use std::io;

use bytemuck::Pod;
use corpuscle::Ranks;
use corpuscle_io::atoms::{Atoms, Pieces};

use crate::Result;
use crate::ranks::{PIECE_LEN, on_any, send_to_first, share_failure};

/// Has the first rank `write` the atoms of all, of which each has its `own`. An error there is one on all. Collective.
pub fn write_atoms(
    ranks: &Ranks,
    own: &Atoms,
    write: impl FnOnce(&dyn Pieces) -> Result<()>,
) -> Result<()> {
    if ranks.size() == 1 {
        return write(own);
    }
    let longest = (own.terms.iter().map(|terms| terms.types.len())).fold(own.len(), usize::max);
    let lens = ranks.all_gather(&[[own.len(), longest]])?;
    let first = lens.iter().position(|&[atoms, _]| atoms > 0).unwrap_or(0);
    let gathered = Gathered {
        ranks,
        own,
        head: fetch(ranks, own, first, 0..1)?,
        lens,
    };
    let written = if ranks.rank() == 0 {
        write(&gathered)
    } else {
        Ok(())
    };
    // The first rank announces each pass with `true`, and the end with `false`.
    while on_any(ranks, false)? {
        gathered.pass(&mut |_| {})?;
    }
    share_failure(ranks, written)
}

/// On the first rank, atoms to compare a trajectory's frame with: all, for one process. For several it is one
/// piece, which starts at the first atom that is not frozen. Collective.
pub fn to_compare<'a>(ranks: &Ranks, own: &'a Atoms) -> Result<Cow<'a, Atoms>> {
    if ranks.size() == 1 {
        return Ok(Cow::Borrowed(own));
    }
    let free = (0..own.len()).find(|&atom| own.frozen.get(atom) != Some(&[true; 3]));
    let firsts = ranks.all_gather(free.map(|atom| [ranks.rank(), atom]).as_slice())?;
    let [rank, start] = firsts.first().copied().unwrap_or_default();
    fetch(ranks, own, rank, start..start + PIECE_LEN).map(Cow::Owned)
}

struct Gathered<'a> {
    ranks: &'a Ranks,
    own: &'a Atoms,
    head: Atoms,
    /// For each rank its atoms, and the most that it has of those or of any kind of term.
    lens: Vec<[usize; 2]>,
}

impl Gathered<'_> {
    fn pass(&self, visit: &mut dyn FnMut(&Atoms)) -> Result<()> {
        for (rank, &[_, longest]) in self.lens.iter().enumerate() {
            for start in (0..longest.max(1)).step_by(PIECE_LEN) {
                visit(&fetch(
                    self.ranks,
                    self.own,
                    rank,
                    start..start + PIECE_LEN,
                )?);
            }
        }
        Ok(())
    }
}

impl Pieces for Gathered<'_> {
    fn head(&self) -> &Atoms {
        &self.head
    }

    fn each(&self, visit: &mut dyn FnMut(&Atoms) -> io::Result<()>) -> io::Result<()> {
        let mut visited = Ok(());
        // After a failure, the other ranks must still be rid of their pieces.
        let take = &mut |piece: &Atoms| {
            if visited.is_ok() {
                visited = visit(piece);
            }
        };
        (on_any(self.ranks, true).and_then(|_| self.pass(take)))
            .map_err(|error| io::Error::other(error.to_string()))?;
        visited
    }
}

/// On the first rank, these rows of one rank's atoms and terms, as far as it has them. Collective.
fn fetch(ranks: &Ranks, own: &Atoms, from: usize, rows: std::ops::Range<usize>) -> Result<Atoms> {
    fn send<V: Pod>(ranks: &Ranks, column: &mut Vec<V>) -> Result<()> {
        send_to_first(ranks, std::mem::take(column)).map(|arrived| *column = arrived)
    }
    let is_sender = ranks.rank() == from;
    let mut piece = own.rows(|len| {
        if is_sender {
            rows.start.min(len)..rows.end.min(len)
        } else {
            0..0
        }
    });
    let mut place = Vec::from_iter(is_sender.then_some([piece.part.before, piece.part.after]));
    let mut frozen = Vec::from_iter(piece.frozen.iter().map(|axes| axes.map(u32::from)));
    send(ranks, &mut place)?;
    send(ranks, &mut frozen)?;
    send(ranks, &mut piece.positions)?;
    send(ranks, &mut piece.velocities)?;
    send(ranks, &mut piece.images)?;
    send(ranks, &mut piece.types)?;
    send(ranks, &mut piece.ids)?;
    send(ranks, &mut piece.masses)?;
    send(ranks, &mut piece.charges)?;
    send(ranks, &mut piece.molecules)?;
    for terms in &mut piece.terms {
        let total = terms.total();
        send(ranks, &mut terms.types)?;
        send(ranks, &mut terms.members)?;
        terms.elsewhere = total - terms.types.len();
    }
    [piece.part.before, piece.part.after] = place.first().copied().unwrap_or_default();
    piece.frozen = Vec::from_iter(frozen.iter().map(|axes| axes.map(|flag| flag != 0)));
    Ok(piece)
}
