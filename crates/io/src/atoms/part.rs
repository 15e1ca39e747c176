//! Configurations that are too large for one process: each reads a *part*, and one writes all in *pieces*.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use super::{Arity, Atoms, Terms};
use crate::share::Share;

/// Where some atoms are among all of their configuration. By default they are all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    /// How many atoms come before them.
    pub before: usize,
    /// How many come after.
    pub after: usize,
    /// The ids of all, if terms may name them.
    pub(super) numbering: Arc<Numbering>,
}

/// The ids of atoms, as the index and the id at the start of each run of consecutive ones.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Numbering {
    runs: Vec<[u64; 2]>,
    pub len: u64,
}

impl Numbering {
    pub fn push(&mut self, id: u64) {
        if (self.runs.last())
            .is_none_or(|&[start, first]| first.checked_add(self.len - start) != Some(id))
        {
            self.runs.push([self.len, id]);
        }
        self.len += 1;
    }

    pub fn id(&self, index: u64) -> Option<u64> {
        let [start, first] =
            *self.runs[..self.runs.partition_point(|run| run[0] <= index)].last()?;
        (index < self.len).then(|| first + (index - start))
    }

    /// The ids must ascend.
    pub fn index(&self, id: u64) -> Option<u64> {
        let [start, first] = *self.runs[..self.runs.partition_point(|run| run[1] <= id)].last()?;
        start
            .checked_add(id - first)
            .filter(|&index| self.id(index) == Some(id))
    }
}

impl Share {
    /// Where its atoms are among so many.
    pub(super) fn part(self, count: usize) -> Part {
        let own = self.of(count);
        Part {
            before: own.start,
            after: count - own.end,
            ..Part::default()
        }
    }

    /// Takes this share out of atoms that have been read whole.
    pub(super) fn cut(self, all: Atoms) -> Atoms {
        if self.parts == 1 {
            return all;
        }
        let mut own = all.rows(|len| self.of(len));
        let mut numbering = Numbering::default();
        all.ids.iter().for_each(|&id| numbering.push(id));
        own.part.numbering = Arc::new(numbering);
        own
    }
}

/// A configuration that a writer can go through piece by piece. [`Atoms`] are one piece.
pub trait Pieces {
    /// One that has atoms, if any does. It tells what all have in common: the box, the names and the columns.
    fn head(&self) -> &Atoms;

    /// Calls `visit` on each, in the order of the atoms and of the terms, until it fails.
    fn each(&self, visit: &mut dyn FnMut(&Atoms) -> io::Result<()>) -> io::Result<()>;
}

impl Pieces for Atoms {
    fn head(&self) -> &Atoms {
        self
    }

    fn each(&self, visit: &mut dyn FnMut(&Atoms) -> io::Result<()>) -> io::Result<()> {
        if self.total() > self.len() || self.terms.iter().any(|terms| terms.elsewhere > 0) {
            return Err(io::Error::other(
                "these atoms are only a part of their configuration",
            ));
        }
        visit(self)
    }
}

/// As [`Pieces::each`], and fails for a piece that no writer takes. The head has been checked.
pub(super) fn each_checked(
    atoms: &dyn Pieces,
    mut visit: impl FnMut(&Atoms) -> io::Result<()>,
) -> io::Result<()> {
    atoms.each(&mut |piece| {
        if !std::ptr::eq(piece, atoms.head()) {
            piece.check().map_err(io::Error::other)?;
        }
        visit(piece)
    })
}

impl Atoms {
    /// The number of atoms in all [parts](Part).
    pub fn total(&self) -> usize {
        self.part.before + self.len() + self.part.after
    }

    /// The id of the atom with this index among all. Those of other parts are known if there are terms.
    pub fn id_of(&self, index: u64) -> Option<u64> {
        let own = self
            .ids
            .get((index as usize).wrapping_sub(self.part.before));
        own.copied().or_else(|| self.part.numbering.id(index))
    }

    /// A copy of some atoms and some terms of each kind. `pick` gets how many there are, and returns a range of them.
    ///
    /// # Panics
    /// If that range goes beyond them.
    #[must_use]
    pub fn rows(&self, pick: impl Fn(usize) -> Range<usize>) -> Self {
        fn some<V: Copy>(column: &[V], rows: &Range<usize>) -> Vec<V> {
            column.get(rows.clone()).unwrap_or_default().to_vec()
        }
        let terms = |kind: usize| {
            let (terms, size) = (&self.terms[kind], Arity::ALL[kind].members);
            let rows = pick(terms.types.len());
            Terms {
                elsewhere: terms.total() - rows.len(),
                members: terms.members[size * rows.start..size * rows.end].to_vec(),
                types: terms.types[rows].to_vec(),
                type_names: terms.type_names.clone(),
                coefficients: terms.coefficients.clone(),
                style: terms.style.clone(),
            }
        };
        let rows = &pick(self.len());
        Self {
            part: Part {
                before: self.part.before + rows.start,
                after: self.part.after + self.len() - rows.end,
                numbering: self.part.numbering.clone(),
            },
            positions: self.positions[rows.clone()].to_vec(),
            types: some(&self.types, rows),
            ids: some(&self.ids, rows),
            images: some(&self.images, rows),
            velocities: some(&self.velocities, rows),
            momenta: some(&self.momenta, rows),
            masses: some(&self.masses, rows),
            charges: some(&self.charges, rows),
            molecules: some(&self.molecules, rows),
            diameters: some(&self.diameters, rows),
            frozen: some(&self.frozen, rows),
            terms: std::array::from_fn(terms),
            type_names: self.type_names.clone(),
            unread_velocities: self.unread_velocities.clone(),
            units: self.units.clone(),
            pair_coefficients: self.pair_coefficients.clone(),
            settings: self.settings.clone(),
            ..*self
        }
    }
}
