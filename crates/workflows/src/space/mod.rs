//! Whether space is periodic. Every job decides by one rule:
//!
//! 1. what the [`Boundaries`] ask for;
//! 2. else what the file says;
//! 3. else periodic if the particles *fill* the box, and the run is cosmological, the box was
//!    given, or the job is on a mesh;
//! 4. else open, or a refusal if the job needs a periodic box.
//!
//! Particles fill a box if, along each axis, 99% of them lie within 1.05 times its length and no
//! quarter of it is nearly empty.

mod fill;
mod lammps;

use corpuscle::Domain;
pub use corpuscle_io::atoms::Cell;
pub(crate) use fill::Fill;
use glam::DVec3;
pub(crate) use lammps::{is_planar, refuse_shrink_wrapped};

use crate::{Context, Result};

/// What the caller says about space, in place of the file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Boundaries {
    /// A box in place of the file's. Its own `periodic` flags are ignored.
    pub cell: Option<Cell>,
    /// Along which of its edges space repeats, whatever the file says and the particles fill.
    pub periodic: Option<[bool; 3]>,
}

impl Boundaries {
    /// No periodic images.
    pub const OPEN: Self = Self {
        cell: None,
        periodic: Some([false; 3]),
    };
}

/// What a job does with space.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// Distances between particles, or a map.
    Pairs,
    /// A mesh, which may be open.
    Mesh,
    /// A power spectrum, which needs a periodic box.
    Spectrum,
}

/// What a file says about its space.
pub(crate) struct FileSpace {
    pub name: String,
    pub cell: Option<Cell>,
    pub periodic: Option<[bool; 3]>,
    /// False for an axis with walls, or one that the run does not have.
    pub may_repeat: [bool; 3],
    pub dimensions: usize,
    pub is_cosmological: bool,
    /// Dilute systems and unwrapped coordinates are usual for atoms, so they need not fill a box.
    pub is_atoms: bool,
}

impl FileSpace {
    pub fn of_atoms(name: String, cell: Option<Cell>) -> Self {
        Self {
            name,
            cell,
            periodic: Some(cell.map_or([false; 3], |cell| cell.periodic)),
            may_repeat: [true; 3],
            dimensions: 3,
            is_cosmological: false,
            is_atoms: true,
        }
    }

    /// Whether `cell` is the file's own box, which it may have stored in `f32`.
    pub fn has_box(&self, cell: &Cell) -> bool {
        let is_close = |own: [f64; 3], other: [f64; 3]| {
            DVec3::from(own).distance(other.into()) <= 1e-7 * DVec3::from(own).length()
        };
        (self.cell).is_some_and(|own| {
            (0..self.dimensions).all(|axis| is_close(own.vectors[axis], cell.vectors[axis]))
        })
    }
}

/// The space that a job works in.
#[derive(Clone, Copy)]
pub(crate) struct Space {
    /// With the axes that are periodic.
    pub cell: Option<Cell>,
    /// How the particles lie in it, if that had to be found out.
    pub fill: Option<Fill>,
}

impl Space {
    pub fn periodic(&self) -> [bool; 3] {
        self.cell.map_or([false; 3], |cell| cell.periodic)
    }

    pub fn is_periodic(&self) -> bool {
        self.periodic().contains(&true)
    }

    pub fn domain(&self) -> Domain {
        domain_of(self.cell)
    }

    /// The sides of the box, for jobs that need its edges along the axes.
    pub fn sides(&self) -> Result<Option<DVec3>> {
        let Some(Cell { vectors, .. }) = self.cell else {
            return Ok(None);
        };
        let sides = [0, 1, 2].map(|axis| vectors[axis][axis]);
        ensure!(
            Cell::orthogonal(sides).vectors == vectors,
            "this job needs a box with its edges along the axes, not {vectors:?}"
        );
        Ok(Some(sides.into()))
    }
}

pub(crate) fn domain_of(cell: Option<Cell>) -> Domain {
    cell.map_or(Domain::open(), |cell| {
        let domain = Domain::triclinic(cell.vectors).with_origin(cell.origin);
        domain.with_periodic(cell.periodic)
    })
}

/// Applies the rule. `sample` gives positions of every type, and is called only if it is needed.
pub(crate) fn decide(
    context: &Context,
    asked: &Boundaries,
    file: &FileSpace,
    purpose: Purpose,
    sample: impl FnOnce() -> Result<Vec<[f64; 3]>>,
) -> Result<Space> {
    let name = &file.name;
    let is_any = |axes: Option<[bool; 3]>| axes.map(|axes| axes.contains(&true));
    let Some(mut cell) = asked.cell.or(file.cell) else {
        ensure!(
            is_any(asked.periodic) != Some(true) && purpose != Purpose::Spectrum,
            "{name} has no box size: give --box L"
        );
        ensure!(
            asked.periodic.is_some() || is_any(file.periodic) != Some(true),
            "{name} is periodic but has no box size: give --box L, or --open"
        );
        if asked.periodic.is_none() && (file.is_cosmological || file.is_atoms) {
            context.note("space is open, as the file has no box; --box gives it one");
        }
        let (cell, fill) = (None, None);
        return Ok(Space { cell, fill });
    };
    let is_other_box = asked.cell.is_some_and(|cell| !file.has_box(&cell));
    let mut fill = None;
    cell.periodic = match (asked.periodic, file.periodic) {
        (Some(axes), _) => [0, 1, 2].map(|axis| axes[axis] && axis < file.dimensions),
        (None, _) if file.is_atoms && asked.cell.is_some() => [true; 3],
        (None, Some(axes)) if !axes.contains(&true) => {
            ensure!(
                purpose == Purpose::Mesh || purpose == Purpose::Pairs && asked.cell.is_none(),
                "{name} says that it is not periodic; --periodic wraps it into the box anyway"
            );
            axes
        }
        (None, Some(axes)) if !is_other_box => axes,
        (None, None)
            if purpose == Purpose::Pairs && asked.cell.is_none() && !file.is_cosmological =>
        {
            context.note("space is open, as the file does not say otherwise; --periodic wraps it");
            [false; 3]
        }
        (None, says) => {
            cell.periodic = file.may_repeat;
            let found = *fill.insert(Fill::of(&context.timed("survey", sample)?, cell));
            // A cut-out does not fill its box, but may lie across a face of it.
            let crosses_a_face = file.is_cosmological && !is_other_box && found.spans_an_axis;
            if found.is_filled || crosses_a_face && purpose != Purpose::Spectrum {
                if says.is_none() {
                    context.note(
                        "the box is periodic, as the particles fill it; --open overrules that",
                    );
                }
                file.may_repeat
            } else {
                ensure!(
                    purpose != Purpose::Spectrum && says.is_none(),
                    "the particles of {name} {found}: check the units, or give --periodic to wrap \
                     them into it anyway"
                );
                context.note(format!(
                    "space is open, as the particles {found}; --periodic wraps it"
                ));
                [false; 3]
            }
        }
    };
    let cell = Some(cell);
    Ok(Space { cell, fill })
}
