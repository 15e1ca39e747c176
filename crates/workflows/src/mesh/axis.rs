//! Coordinates along one axis of a mesh, in the working precision.

use corpuscle::Real;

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

    /// On an open axis, the periodic image of `x` that is nearest to the mesh.
    pub fn nearest_image(&self, x: f64) -> f64 {
        (self.period).map_or(x, |period| {
            x - period * ((x - self.middle()) / period).round()
        })
    }

    /// The function from a file's coordinate to the local one.
    pub fn to_local<T: Real>(self) -> impl Fn(f64) -> T + Sync {
        let (side, center, [low, high]) = (self.side, self.center(), self.limits());
        move |x| {
            if !self.is_periodic() {
                return T::from_f64(self.nearest_image(x).clamp(low, high) - center);
            }
            let x = if x.abs() <= side { x } else { x % side };
            let rounded = T::from_f64(x);
            // What must be rounded loses least as the image nearest to zero.
            match rounded.to_f64() == x || x.abs() <= 0.5 * side {
                true => rounded,
                false => T::from_f64(x - side.copysign(x)),
            }
        }
    }
}
