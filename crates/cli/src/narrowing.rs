//! Narrows coordinates along one axis of a mesh, so that as little as possible is lost.

use anyhow::{Result, ensure};
use corpuscle::Real;

/// Beyond so many cells from the outermost nodes, no scheme reaches them.
const REACH: f64 = 3.0;

#[derive(Clone, Copy)]
pub enum Narrowing {
    Periodic { side: f64 },
    Open { center: f64, limits: [f64; 2] },
}

impl Narrowing {
    /// Refuses a side whose cells or whose margins `T` cannot hold.
    fn check<T: Real>(side: f64, nodes: usize) -> Result<()> {
        let extremes = [16.0 * side, 16.0 * nodes as f64 / side];
        let advice = match size_of::<T>() {
            4 => "--precision f64",
            _ => "other units",
        };
        ensure!(
            extremes.iter().all(|&size| T::from_f64(size).is_finite()),
            "a box of {side:e} is beyond the range of {}: use {advice}",
            T::NAME
        );
        Ok(())
    }

    pub fn periodic<T: Real>(side: f64, nodes: usize) -> Result<Self> {
        Self::check::<T>(side, nodes)?;
        Ok(Self::Periodic { side })
    }

    pub fn open<T: Real>(origin: f64, side: f64, nodes: usize) -> Result<Self> {
        Self::check::<T>(side, nodes)?;
        let margin = REACH * side / nodes as f64;
        let limits = [origin - margin, origin + side + margin];
        // The difference of two f32 within a factor of two is an f32 too, so such a center costs
        // an f32 file nothing. A mesh that is not so far from zero has little to gain from one.
        let middle = origin + 0.5 * side;
        let center = Some(f64::from(middle as f32))
            .filter(|rounded| (rounded - middle).abs() < side)
            .unwrap_or(middle);
        let is_far = (limits.iter()).all(|limit| (0.5..=2.0).contains(&(limit / center)));
        let center = if is_far { center } else { 0.0 };
        Ok(Self::Open { center, limits })
    }

    /// Where the mesh starts among the narrowed coordinates.
    pub fn origin(self, origin: f64) -> f64 {
        match self {
            Self::Periodic { side } => origin % side,
            Self::Open { center, .. } => origin - center,
        }
    }

    pub fn apply<T: Real>(self, x: f64) -> T {
        match self {
            Self::Periodic { side } => {
                let x = if x.abs() <= side { x } else { x % side };
                let narrowed = T::from_f64(x);
                // What must be rounded loses least as the image nearest to zero.
                match narrowed.to_f64() == x || x.abs() <= 0.5 * side {
                    true => narrowed,
                    false => T::from_f64(x - side.copysign(x)),
                }
            }
            Self::Open { center, limits } => T::from_f64(x.clamp(limits[0], limits[1]) - center),
        }
    }
}
