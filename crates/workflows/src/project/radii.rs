//! The support radii to draw with: the file's, one for all, or distances to nearest neighbors.

use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::ops::Range;

use corpuscle::projection::CELL_REACH;
use corpuscle_io::snapshot::{Format, Particles, Request};

use super::Project;
use crate::input::{Selection, Source};
use crate::smooth::{DEFAULT_NEIGHBORS, Search};
use crate::space::Space;
use crate::{Context, Error, Result, ranks};

/// Where a map's support radii come from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Smoothing {
    /// The file's smoothing lengths, or if it has none, the 32 nearest neighbors. A slice of
    /// Voronoi cells takes the nearest cell instead.
    #[default]
    Auto,
    /// The file's smoothing lengths times this factor.
    KernelGamma(f64),
    /// This radius for all; 0 draws points.
    Fixed(f64),
    /// The distance to the K-th nearest.
    Neighbors(NonZeroUsize),
}

pub enum Radii {
    Stored {
        kernel_gamma: Option<f64>,
    },
    /// How far Voronoi cells may reach.
    Cells,
    Fixed(f64),
    /// One for each particle of the type.
    Found {
        radii: Vec<f64>,
        neighbors: usize,
    },
}

impl Radii {
    pub fn new(
        context: &Context,
        job: &Project,
        source: &Source,
        index: usize,
        space: &Space,
    ) -> Result<Self> {
        let selection = Selection::new(source, &[index])?;
        let snapshot = source.snapshot();
        let of = snapshot.and_then(|file| file.types().iter().find(|of| of.index == index));
        let are_stored = of.is_some_and(|of| of.has_smoothing_lengths);
        let kernel_gamma = match job.smoothing {
            Smoothing::Fixed(radius) => return Ok(Self::Fixed(radius)),
            Smoothing::Auto if job.view.slice && of.is_some_and(|of| of.is_cells) => {
                return Ok(Self::Cells);
            }
            Smoothing::Auto if are_stored => None,
            Smoothing::KernelGamma(gamma) if are_stored => Some(gamma),
            _ => return Self::find(context, job, &selection, space),
        };
        let radii = Self::Stored { kernel_gamma };
        let attempt =
            snapshot.map(|file| file.chunks(index, &radii.add_to(Request::new().without_masses())));
        // A cut-out of SWIFT's may not name its kernel, and without that its lengths have no meaning.
        if let (Some(Err(error)), None, Format::Swift) =
            (&attempt, kernel_gamma, source.header.format)
        {
            context.note(format!(
                "the stored lengths are not used without --kernel-gamma: {error}"
            ));
            return Self::find(context, job, &selection, space);
        }
        attempt.transpose().map_err(|error| {
            Error::from(error).within(
                "no support radii to draw with (see --kernel-gamma, --neighbors and --smoothing-length)",
            )
        })?;
        Ok(radii)
    }

    fn find(
        context: &Context,
        job: &Project,
        selection: &Selection,
        space: &Space,
    ) -> Result<Self> {
        let (count, index) = (selection.count() as usize, selection.types()[0]);
        let (asked, reason) = match job.smoothing {
            Smoothing::Neighbors(asked) => (asked, "from --neighbors".to_owned()),
            _ => (
                DEFAULT_NEIGHBORS,
                format!("as type {index} has none to use; --neighbors sets how many"),
            ),
        };
        let neighbors = asked.get().min(count);
        context.info(format!(
            "smoothing lengths: found from the {neighbors} nearest neighbors, {reason}"
        ));
        if matches!(job.smoothing, Smoothing::KernelGamma(_)) {
            context.note("--kernel-gamma is without effect, as no lengths are stored");
        }
        let search = Search {
            neighbors,
            space: space.domain(),
            densities: None,
            distances: false,
            indices: false,
        };
        // The search needs all particles, so more ranks would only repeat it.
        let radii = ranks::from_first(&context.ranks, count, || {
            let found = search.run(&context.alone(), selection).map_err(|error| {
                error.within(format!(
                    "cannot find smoothing lengths among all {count} particles (--smoothing-length needs no search)"
                ))
            })?;
            Ok(found.lengths.to_f64())
        })?;
        Ok(Self::Found { radii, neighbors })
    }

    /// The name of where they came from, and the number of neighbors if from those.
    pub fn origin(&self) -> (&'static str, Option<usize>) {
        match self {
            Self::Stored { .. } => ("file", None),
            Self::Cells => ("cells", None),
            Self::Fixed(_) => ("fixed", None),
            Self::Found { neighbors, .. } => ("neighbors", Some(*neighbors)),
        }
    }

    pub fn are_in_file(&self) -> bool {
        matches!(self, Self::Stored { .. } | Self::Cells)
    }

    /// Asks the reader for what it has to supply.
    pub fn add_to(&self, request: Request) -> Request {
        match *self {
            Self::Stored { kernel_gamma } => {
                (kernel_gamma.into_iter()).fold(request.smoothing_lengths(), Request::kernel_gamma)
            }
            Self::Cells => request.smoothing_lengths().kernel_gamma(CELL_REACH),
            _ => request,
        }
    }

    /// Unless the radii are in the file, no region may have dropped particles from `chunk`.
    pub fn of(&self, chunk: &Particles, index: usize) -> f64 {
        match self {
            Self::Stored { .. } | Self::Cells => chunk.smoothing_lengths[index],
            Self::Fixed(radius) => *radius,
            Self::Found { radii, .. } => radii[chunk.first_index as usize + index],
        }
    }

    /// The same for a range of the chunk's particles.
    pub fn among<'a>(&'a self, chunk: &'a Particles, rows: Range<usize>) -> Cow<'a, [f64]> {
        match self {
            Self::Stored { .. } | Self::Cells => chunk.smoothing_lengths[rows].into(),
            Self::Fixed(radius) => vec![*radius; rows.len()].into(),
            Self::Found { radii, .. } => radii[chunk.first_index as usize..][rows].into(),
        }
    }

    /// Shortens found radii to what a map can take, and says so. The user's own are left to fail.
    pub fn limit(&mut self, context: &Context, largest: f64) {
        let Self::Found { radii, .. } = self else {
            return;
        };
        // Rounding to f32 must not carry it past the limit.
        let largest = largest * (1.0 - f64::from(f32::EPSILON));
        let count = radii.iter().filter(|&&radius| radius > largest).count();
        if count > 0 {
            context.note(format!(
                "{count} smoothing lengths are shortened to {largest:.4e}, the most that this view can draw"
            ));
            (radii.iter_mut()).for_each(|radius| *radius = radius.min(largest));
        }
    }
}
