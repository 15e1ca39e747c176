//! An opened file.

use std::path::{Path, PathBuf};

use corpuscle::Ranks;
use corpuscle_io::atoms::{self, Atoms, Cell};
use corpuscle_io::snapshot::{self, Header, Particles, Request, Snapshot};
use corpuscle_io::table::{self, Table};

use super::{Columns, FrameIndex, Input, Selection};
use crate::ranks::on_any;
use crate::space::{self, Boundaries, FileSpace, Purpose, Space};
use crate::{Context, Error, Result};

/// The type of particles that have no other: by custom the first collisionless one.
const ONLY_TYPE: usize = 1;

/// With fewer particles than this, one value of z may be chance.
const MIN_FLAT_PARTICLES: u64 = 16;

pub type Chunks<'a> = Box<dyn Iterator<Item = corpuscle_io::Result<Particles>> + Send + 'a>;

pub enum Contents {
    Snapshot(Box<Snapshot>),
    Table(Table),
    Atoms(Box<Atoms>),
}

/// What a file holds of one type of particle.
#[derive(Clone, Copy)]
pub struct TypeSummary {
    pub index: usize,
    pub count: u64,
    pub has_masses: bool,
    pub has_velocities: bool,
    pub has_ids: bool,
    pub has_smoothing_lengths: bool,
}

impl Contents {
    /// `rows` are those of a whole table. Collective.
    fn types(&self, ranks: &Ranks, rows: usize) -> Result<Vec<TypeSummary>> {
        let only = |count: usize, has_masses, has_velocities, has_ids| {
            vec![TypeSummary {
                index: ONLY_TYPE,
                count: count as u64,
                has_masses,
                has_velocities,
                has_ids,
                has_smoothing_lengths: false,
            }]
        };
        Ok(match self {
            Self::Table(own) => only(rows, own.has_masses, own.has_velocities, false),
            Self::Atoms(own) => only(
                own.total(),
                on_any(ranks, !own.masses.is_empty())?,
                on_any(ranks, !own.velocities.is_empty())?,
                true,
            ),
            Self::Snapshot(snapshot) => {
                Vec::from_iter(snapshot.types().iter().map(|of| TypeSummary {
                    index: of.index,
                    count: of.count,
                    has_masses: of.has_masses,
                    has_velocities: of.has_velocities,
                    has_ids: of.has_ids,
                    has_smoothing_lengths: of.has_smoothing_lengths,
                }))
            }
        })
    }
}

pub struct Source {
    pub path: PathBuf,
    /// That of a table or of atoms says nothing.
    pub header: Header,
    pub contents: Contents,
    /// Those that select from it together. Of a table or of atoms, each holds only its share.
    pub ranks: Ranks,
    /// In ascending order.
    types: Vec<TypeSummary>,
}

impl Source {
    /// Tells the format by content, and says what was assumed about the file.
    pub fn open(context: &Context, input: &Input) -> Result<Self> {
        Self::open_share(context, input, &Ranks::single())
    }

    /// The same for a job in which each of `ranks` selects only its share.
    pub fn open_share(context: &Context, input: &Input, ranks: &Ranks) -> Result<Self> {
        let (path, mut rows) = (&input.path, 0);
        let is_for_atoms = input.frame.is_some() || input.atom_style.is_some();
        let contents = context.timed("read", || {
            Ok::<_, Error>(
                if is_for_atoms || input.columns.is_none() && atoms::is_atoms(path) {
                    Contents::Atoms(Box::new(open_atoms(context, input, ranks)?))
                } else if snapshot::is_snapshot(path) {
                    let snapshot = Snapshot::open(path)?;
                    snapshot.notes().iter().for_each(|note| context.note(note));
                    Contents::Snapshot(Box::new(snapshot))
                } else {
                    let columns = input.columns.as_deref().into_iter();
                    let (table, count) = columns
                        .fold(table::Reader::new(), table::Reader::columns)
                        .read_part(path, ranks.rank(), ranks.size())?;
                    rows = count;
                    if count > 0 {
                        context.info(format!("columns: {}", table.columns.join(" ")));
                    }
                    Contents::Table(table)
                },
            )
        })?;
        let mut header = match &contents {
            Contents::Snapshot(snapshot) => snapshot.header().clone(),
            _ => Header::default(),
        };
        header.units = input.units.or(header.units);
        Ok(Self {
            path: path.clone(),
            header,
            types: contents.types(ranks, rows)?,
            contents,
            ranks: ranks.clone(),
        })
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        match &self.contents {
            Contents::Snapshot(snapshot) => Some(snapshot),
            _ => None,
        }
    }

    pub fn atoms(&self) -> Option<&Atoms> {
        match &self.contents {
            Contents::Atoms(atoms) => Some(atoms),
            _ => None,
        }
    }

    /// Every file that is read.
    pub fn files(&self) -> Vec<PathBuf> {
        (self.snapshot()).map_or(vec![self.path.clone()], Snapshot::files)
    }

    pub fn name(&self) -> std::path::Display<'_> {
        Path::display(&self.path)
    }

    /// In ascending order.
    pub fn types(&self) -> Vec<TypeSummary> {
        self.types.clone()
    }

    /// Some `rows` of a type. Of the `columns`, it lacks those that the file does.
    pub(super) fn chunks(
        &self,
        of: TypeSummary,
        rows: std::ops::Range<u64>,
        columns: Columns,
        len: usize,
    ) -> Result<Chunks<'_>> {
        let masses = columns.masses && of.has_masses;
        let velocities = columns.velocities && of.has_velocities;
        let ids = columns.ids && of.has_ids;
        let all = match &self.contents {
            Contents::Table(all) => (&all.positions, &all.masses, &all.velocities, &[][..]),
            Contents::Atoms(all) => (&all.positions, &all.masses, &all.velocities, &all.ids[..]),
            Contents::Snapshot(snapshot) => {
                let mut request = Request::new().chunk_len(len).indices(rows);
                request = if masses {
                    request
                } else {
                    request.without_masses()
                };
                request = if velocities {
                    request.velocities()
                } else {
                    request
                };
                request = if ids { request.ids() } else { request };
                return Ok(Box::new(snapshot.chunks(of.index, &request)?));
            }
        };
        let (end, first) = (rows.end as usize, self.ranks.share(of.count as usize).start);
        Ok(Box::new((rows.start as usize..end).step_by(len).map(
            move |start| {
                let (rows, mut chunk) = (
                    start - first..end.min(start + len) - first,
                    Particles::default(),
                );
                let rows_if = |is_wanted| if is_wanted { rows.clone() } else { 0..0 };
                chunk.first_index = start as u64;
                chunk.positions = all.0[rows.clone()].to_vec();
                chunk.masses = all.1[rows_if(masses)].to_vec();
                chunk.velocities = all.2[rows_if(velocities)].to_vec();
                chunk.ids = all.3[rows_if(ids)].to_vec();
                Ok(chunk)
            },
        )))
    }

    /// What the header says, or else 2 if all particles have one z.
    pub fn dimensions(&self) -> Result<usize> {
        if let Some(dimensions) = self.header.dimensions {
            return Ok(dimensions.clamp(1, 3));
        }
        let (ranks, mut heights) = (&self.ranks, Vec::new());
        let all = Selection::split(self, &[], ranks)?;
        for chunk in all.chunks(Columns::default(), 1024)? {
            heights.extend(chunk?.positions.iter().map(|position| position[2]));
            heights.dedup();
            if heights.len() > 1 {
                break;
            }
        }
        let is_flat = ranks
            .all_gather(&heights)?
            .array_windows()
            .all(|[a, b]| a == b);
        Ok(if is_flat && all.count() >= MIN_FLAT_PARTICLES {
            2
        } else {
            3
        })
    }

    /// The space that distances are measured in, for a job that runs on one rank.
    pub fn space_for_pairs(&self, context: &Context, asked: &Boundaries) -> Result<Space> {
        let sample = || Selection::new(self, &[])?.sample();
        space::decide(context, asked, &self.space(), Purpose::Pairs, sample)
    }

    /// What the file says about its box.
    pub fn space(&self) -> FileSpace {
        let (header, name) = (&self.header, self.name().to_string());
        if let Contents::Atoms(atoms) = &self.contents {
            return FileSpace::of_atoms(name, atoms.cell);
        }
        let dimensions = header.dimensions.unwrap_or(3);
        let may_repeat = [0, 1, 2].map(|axis| axis < dimensions && !header.walls[axis]);
        FileSpace {
            name,
            cell: header.box_size.map(Cell::orthogonal),
            periodic: (header.periodic).map(|is_periodic| may_repeat.map(|may| may && is_periodic)),
            may_repeat,
            dimensions,
            is_cosmological: header.cosmology.is_some(),
            is_atoms: false,
        }
    }
}

fn open_atoms(context: &Context, input: &Input, ranks: &Ranks) -> Result<Atoms> {
    let mut reader = match input.frame {
        None => atoms::Reader::new(),
        Some(FrameIndex::At(index)) => atoms::Reader::new().frame(index),
        Some(FrameIndex::Last) => atoms::Reader::new().last_frame(),
    };
    if let Some(style) = &input.atom_style {
        reader = reader.atom_style(style);
    }
    let atoms = reader.read_part(&input.path, ranks.rank(), ranks.size())?;
    if input.frame.is_none() && atoms.frames > 1 {
        let frames = atoms.frames;
        context.note(format!(
            "this is the first of {frames} frames; --frame picks another"
        ));
    }
    Ok(atoms)
}
