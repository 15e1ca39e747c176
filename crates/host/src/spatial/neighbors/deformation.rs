//! Keeps a search valid while its box deforms, as under a barostat or in shear.
//!
//! Let F be the linear map from the box vectors at the last build to the present ones. A pair
//! that was not listed was at least cutoff + skin apart, and F shortens that by at most
//! ‖F − I‖ (cutoff + skin). The rest of the skin is left for the particles' own motion, which is
//! measured relative to the deforming box.

use corpuscle_kernels::geometry::AffineMap;
use glam::{DMat3, DVec3};

use crate::{Domain, Result};

/// The change of a box since a search was built in it.
#[derive(Clone, Copy)]
pub(super) struct Deformation {
    /// From the present box to the box of the build.
    pub to_reference: AffineMap,
    /// An upper bound on ‖F − I‖. The map is meaningful only while this is below 1.
    pub strain: f64,
}

impl Deformation {
    /// `None` if the periodic vectors are unchanged. Both boxes have the same periodic axes.
    pub fn between(reference: &Domain, present: &Domain) -> Result<Option<Self>> {
        if (0..3).all(|axis| reference.period(axis) == present.period(axis)) {
            return Ok(None);
        }
        let ((basis, rows), periodic) = (reference.basis()?, reference.periodic());
        // Open directions are not deformed.
        let [a, b, c] = [0, 1, 2].map(|axis| match periodic[axis] {
            true => present.period(axis),
            false => basis[axis],
        });
        let to_fractions = DMat3::from_cols(rows[0], rows[1], rows[2]).transpose();
        let gradient = DMat3::from_cols(a, b, c) * to_fractions;
        let inverse = gradient.inverse();
        let offset = DVec3::from(reference.origin()) - inverse * DVec3::from(present.origin());
        Ok(Some(Self {
            to_reference: AffineMap {
                rows: inverse.transpose().to_cols_array_2d(),
                offset: offset.into(),
            },
            strain: norm_bound(gradient - DMat3::IDENTITY),
        }))
    }
}

/// √(‖A‖₁ ‖A‖∞), which bounds the spectral norm, and equals it for a stretch along the axes or a
/// simple shear.
fn norm_bound(matrix: DMat3) -> f64 {
    let max_row_sum = |matrix: DMat3| (matrix.abs() * DVec3::ONE).max_element();
    (max_row_sum(matrix) * max_row_sum(matrix.transpose())).sqrt()
}
