//! Reads a part of LAMMPS's text. Its atoms come in the order of their ids, so a first pass collects those.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;
use crate::atoms::Atoms;
use crate::atoms::part::Numbering;
use crate::share::Share;

/// Which rows a pass keeps.
pub(in crate::atoms) enum Keep {
    All,
    /// No rows: it only collects the atoms' ids.
    Ids(Mutex<Vec<u64>>),
    Share {
        share: Share,
        /// Each number is in the range of one share, so that an unknown id is noticed.
        ids: Range<u128>,
        numbering: Arc<Numbering>,
    },
}

impl Keep {
    pub(super) fn start_frame(&self) {
        if let Self::Ids(ids) = self {
            ids.lock().unwrap_or_else(PoisonError::into_inner).clear();
        }
    }

    /// For the row that introduces an atom. One with a bad id is kept, for the parser to refuse.
    pub(super) fn takes_atom(&self, id: &str) -> bool {
        if let (Self::Ids(ids), Ok(id)) = (self, id.parse()) {
            ids.lock().unwrap_or_else(PoisonError::into_inner).push(id);
        }
        self.has_atom(id)
    }

    pub(super) fn has_atom(&self, id: &str) -> bool {
        match self {
            Self::All => true,
            Self::Ids(_) => id.parse::<u64>().is_err(),
            Self::Share { ids, .. } => id
                .parse::<u64>()
                .ok()
                .is_none_or(|id| ids.contains(&id.into())),
        }
    }

    /// Which of `count` terms are kept.
    pub(super) fn terms(&self, count: usize) -> Range<usize> {
        match self {
            Self::All => 0..usize::MAX,
            Self::Ids(_) => 0..0,
            Self::Share { share, .. } => share.of(count),
        }
    }

    /// The index of an id among all atoms. `kept` are the ids of the kept atoms, ascending.
    pub(super) fn index(&self, kept: &[u64], id: u64) -> Option<u64> {
        match self {
            Self::Share { numbering, .. } => numbering.index(id),
            _ => kept.binary_search(&id).ok().map(|index| index as u64),
        }
    }
}

pub(in crate::atoms) fn read_share(
    share: Share,
    read: impl Fn(&Keep) -> Result<Atoms>,
) -> Result<Atoms> {
    if share.parts == 1 {
        return read(&Keep::All);
    }
    let (census, mut ids) = (Keep::Ids(Mutex::default()), Vec::new());
    read(&census)?;
    if let Keep::Ids(found) = census {
        ids = found.into_inner().unwrap_or_else(PoisonError::into_inner);
    }
    ids.sort_unstable();
    // Repeated ids are either all zero, so that the order of the rows counts, or an error. Both need the whole file.
    if ids.array_windows().any(|[a, b]| a == b) || ids == [0] {
        return Ok(share.cut(read(&Keep::All)?));
    }
    let mut numbering = Numbering::default();
    ids.into_iter().for_each(|id| numbering.push(id));
    let (rows, numbering) = (share.of(numbering.len as usize), Arc::new(numbering));
    let id_at = |row: usize| numbering.id(row as u64).map_or(u128::MAX, u128::from);
    let ids = if share.index == 0 {
        0
    } else {
        id_at(rows.start)
    }..id_at(rows.end);
    let part = share.part(numbering.len as usize);
    let mut atoms = Atoms {
        part,
        ..read(&Keep::Share {
            share,
            ids,
            numbering: numbering.clone(),
        })?
    };
    if atoms.bonded_terms() > 0 {
        atoms.part.numbering = numbering;
    }
    Ok(atoms)
}
