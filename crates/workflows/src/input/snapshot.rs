//! A snapshot for a caller who reads its particles itself.

use corpuscle::projection::SphKernel;
use corpuscle_io::snapshot::Snapshot;

use super::{Contents, Input, Source};
use crate::smooth::choose_kernel;
use crate::space::Boundaries;
use crate::{Context, Result};

/// A snapshot, with what every job would assume about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenSnapshot {
    /// The file or its parts.
    pub snapshot: Snapshot,
    /// Along which axes its box repeats.
    pub periodic: [bool; 3],
    /// Its own, or else the cubic spline.
    pub kernel: SphKernel,
}

impl OpenSnapshot {
    /// Reads the positions only if the header leaves open whether space is periodic.
    pub fn new(context: &Context, input: &Input, boundaries: &Boundaries) -> Result<Self> {
        let source = Source::open(context, input)?;
        let Contents::Snapshot(snapshot) = &source.contents else {
            refuse!(
                "{} is a table or a file of atoms, not a snapshot",
                source.name()
            );
        };
        let space = source.space_for_pairs(context, boundaries)?;
        Ok(Self {
            snapshot: Snapshot::clone(snapshot),
            periodic: space.periodic(),
            kernel: choose_kernel(context, None, &source.header)?,
        })
    }
}
