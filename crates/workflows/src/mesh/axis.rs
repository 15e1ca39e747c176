//! Coordinates along one axis of a mesh, in the working precision.

use corpuscle::Real;
use corpuscle::convert::AxisMap;

use crate::precision::rounding_at;
use crate::{Context, Result};

/// Beyond this many cells from the outermost nodes, no scheme reaches them.
const REACH: f64 = 3.0;

/// Rounding may move a particle by this share of a cell.
const MAX_ROUNDING: f64 = 2e-3;

/// One axis of a mesh.
#[derive(Clone, Copy)]
pub struct MeshAxis {
    pub nodes: usize,
    pub side: f64,
    pub origin: f64,
    /// That of space. The mesh wraps round if this is its side, and else is a region of space.
    pub period: Option<f64>,
}

impl MeshAxis {
    /// Nodes to add to an open axis of a periodic mesh, so that nothing wraps onto its own.
    pub const PADDING: usize = 4 * REACH as usize;

    pub fn is_periodic(&self) -> bool {
        self.period == Some(self.side)
    }

    pub fn cell(&self) -> f64 {
        self.side / self.nodes as f64
    }

    fn middle(&self) -> f64 {
        self.origin + 0.5 * self.side
    }

    /// The range in which a particle can touch a node of an open axis.
    fn limits(&self) -> [f64; 2] {
        let margin = REACH * self.cell();
        [self.origin - margin, self.origin + self.side + margin]
    }

    /// What is subtracted from coordinates.
    ///
    /// The difference of two `f32` within a factor of two is an `f32` too, so such a center costs an
    /// `f32` file nothing. A mesh that is nearer to zero has little to gain from one.
    fn center(&self) -> f64 {
        let rounded = f64::from(self.middle() as f32);
        let center = if (rounded - self.middle()).abs() < self.side {
            rounded
        } else {
            self.middle()
        };
        let is_far = (self.limits().iter()).all(|limit| (0.5..=2.0).contains(&(limit / center)));
        if is_far && !self.is_periodic() {
            center
        } else {
            0.0
        }
    }

    /// Where the first node lies among the local coordinates.
    pub fn local_origin(&self) -> f64 {
        match self.is_periodic() {
            true => self.origin % self.side,
            false => self.origin - self.center(),
        }
    }

    /// Checks that `T` holds the cells, and tells them apart.
    pub fn check<T: Real>(&self, context: &Context) -> Result<()> {
        let extremes = [16.0 * self.side, 16.0 / self.cell()];
        let fits = extremes.iter().all(|&size| T::from_f64(size).is_finite());
        context.require_range::<T>(fits, format_args!("a box of {:e}", self.side))?;
        let is_blurred = rounding_at::<T>(self.side) > MAX_ROUNDING * self.cell();
        context.require_accuracy::<T>(|| Ok(is_blurred.then_some("blurs cells as small as these")))
    }

    /// The map from a file's coordinates to local ones, for an assignment scheme of this `order`.
    pub fn map(&self, order: usize) -> AxisMap {
        let inset = 0.5 * order as f64 - 1.0;
        let at = |node| self.origin + node * self.cell();
        AxisMap {
            period: self.period.unwrap_or(0.0),
            wraps: self.is_periodic().into(),
            middle: self.middle(),
            limits: self.limits(),
            center: self.center(),
            inside: [at(inset), at(self.nodes as f64 - 1.0 - inset)],
        }
    }
}

/// For the axes that a mesh of fewer dimensions lacks: every coordinate becomes 0.
pub const MISSING_AXIS: AxisMap = AxisMap {
    period: 0.0,
    wraps: 0,
    middle: 0.0,
    limits: [0.0; 2],
    center: 0.0,
    inside: [f64::NEG_INFINITY, f64::INFINITY],
};
