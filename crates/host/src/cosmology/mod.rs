//! The expansion of a ΛCDM universe, and the linear theory of its structure.
//!
//! There is matter, curvature and a cosmological constant, but no radiation. Where units matter, they
//! are Mpc/h, 10¹⁰ M☉/h and km/s.
//!
//! ```
//! use corpuscle::Cosmology;
//! use corpuscle::cosmology::LinearSpectrum;
//!
//! let planck = Cosmology::PLANCK_2018;
//! assert!((planck.growth(0.5)?.factor - 0.608).abs() < 1e-3);
//! let spectrum = LinearSpectrum::eisenstein_hu(&planck)?;
//! assert!((spectrum.sigma(8.0) - 0.8102).abs() < 1e-4);
//! # Ok::<(), corpuscle::Error>(())
//! ```

mod background;
mod eisenstein_hu;
mod spectrum;

pub use background::{Background, Growth};
pub use spectrum::LinearSpectrum;

use crate::Result;
use crate::dynamics::block_steps::{BlockSteps, next_time};
use crate::error::require;

/// H₀ in km/s for each Mpc/h.
pub const HUBBLE_CONSTANT: f64 = 100.0;

/// G in Mpc, 10¹⁰ M☉ and km/s, with Gadget's values for the first two.
pub const GRAVITY_CONSTANT: f64 = 6.6743e-8 * 1.989e43 / (3.085678e24 * 1e10);

/// A longest [block step](crate::block_steps) in ln a, for particles of this mean `spacing` in Mpc/h.
///
/// It is 0.025 at the default accuracy, which follows the linear growth to 10⁻⁴. Below a spacing of 1 it
/// shrinks, so that particles cross a small part of [TreePM](crate::tree_pm)'s cutoff in one step.
pub fn longest_step(spacing: f64, accuracy: f64) -> f64 {
    0.025 * (spacing.min(1.0) * accuracy / BlockSteps::DEFAULT_ACCURACY).sqrt()
}

/// As [`next_time`], for steps that are equal in ln a.
pub fn next_scale_factor(now: f64, stop: f64, longest: f64) -> f64 {
    let span = (stop / now).ln();
    match next_time(0.0, span, longest) {
        step if step < span => now * step.exp(),
        _ => stop,
    }
}

/// The parameters of a universe. End a literal with `..Cosmology::PLANCK_2018`. Only the first two
/// affect its expansion, and curvature makes up the rest of 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cosmology {
    /// The density of all matter today, over the critical one.
    pub omega_matter: f64,
    /// The same for the cosmological constant.
    pub omega_lambda: f64,
    /// The same for baryons alone.
    pub omega_baryon: f64,
    /// h, the Hubble constant over 100 km/s/Mpc.
    pub hubble_parameter: f64,
    /// The slope nₛ of the primordial spectrum.
    pub spectral_index: f64,
    /// The rms of the linear density contrast today, in spheres of radius 8 Mpc/h.
    pub sigma_8: f64,
}

impl Default for Cosmology {
    fn default() -> Self {
        Self::PLANCK_2018
    }
}

impl Cosmology {
    /// From Planck's TT, TE, EE, lowE and lensing, with BAO (Planck Collaboration 2020).
    pub const PLANCK_2018: Self = Self {
        omega_matter: 0.3111,
        omega_lambda: 0.6889,
        omega_baryon: 0.04897,
        hubble_parameter: 0.6766,
        spectral_index: 0.9665,
        sigma_8: 0.8102,
    };

    /// Planck's, but with this density of matter, and a cosmological constant that makes space flat.
    pub fn flat(omega_matter: f64) -> Self {
        Self {
            omega_matter,
            omega_lambda: 1.0 - omega_matter,
            ..Self::PLANCK_2018
        }
    }

    /// The comoving density of matter, in 10¹⁰ M☉/h for each (Mpc/h)³.
    pub fn mean_density(&self) -> f64 {
        self.omega_matter * 3.0 * HUBBLE_CONSTANT.powi(2)
            / (8.0 * std::f64::consts::PI * GRAVITY_CONSTANT)
    }

    fn omega_curvature(&self) -> f64 {
        1.0 - self.omega_matter - self.omega_lambda
    }

    /// a³ H²/H₀².
    fn scaled_density(&self, a: f64) -> f64 {
        self.omega_matter + a * (self.omega_curvature() + a * a * self.omega_lambda)
    }

    /// H/H₀ at the scale factor `a`.
    pub fn hubble_ratio(&self, a: f64) -> f64 {
        (self.scaled_density(a) / (a * a * a)).sqrt()
    }

    /// Fails unless this universe expands from a big bang until today, and until the scale factor `a`.
    pub fn check(&self, a: f64) -> Result<()> {
        let (matter, lambda) = (self.omega_matter, self.omega_lambda);
        require(
            matter > 0.0 && matter.is_finite(),
            "Ω of matter",
            matter,
            "positive and finite",
        )?;
        require(
            lambda >= 0.0 && lambda.is_finite(),
            "Ω of the cosmological constant",
            lambda,
            "finite and not negative",
        )?;
        require(
            a > 0.0 && a.is_finite(),
            "the scale factor",
            a,
            "positive and finite",
        )?;
        let lowest = (-self.omega_curvature() / (3.0 * lambda))
            .sqrt()
            .min(a.max(1.0));
        require(
            self.scaled_density(lowest) > 0.0,
            "the cosmology",
            format_args!("Ωm = {matter} with ΩΛ = {lambda}, whose expansion stops"),
            format_args!("one that expands from a big bang to a = {}", a.max(1.0)),
        )
    }
}
