//! The axes of a camera.

use glam::DVec3;

use crate::Result;
use crate::error::require;

/// Unit vectors to the right and up, the second made perpendicular to the first.
pub(crate) fn orthonormal(right: [f64; 3], up: [f64; 3]) -> Result<[DVec3; 2]> {
    let first = DVec3::from(right).normalize_or_zero();
    let second = first.cross(up.into()).cross(first).normalize_or_zero();
    require(
        second != DVec3::ZERO,
        "the axes",
        (right, up),
        "finite and not parallel",
    )?;
    Ok([first, second])
}
