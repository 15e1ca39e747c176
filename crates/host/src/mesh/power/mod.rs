//! Power spectra of particles in a periodic cube.
//!
//! P(k) = V·⟨|δₖ|²⟩, where δₖ = N⁻³ Σ δ·exp(−ik·x) over the N³ nodes. With k_f = 2π/L, bin j holds
//! the modes with j − ½ ≤ |k|/k_f < j + ½, for j = 1 … N/2.

mod bins;
mod plan;

pub use plan::PowerPlan;

use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::{Device, Mesh, Ranks, Real, Result, Scheme, View};

/// Particles on a device.
#[derive(Clone, Copy, Debug)]
pub struct Particles<'a, T> {
    positions: View<'a, [T; 3]>,
    weights: Option<View<'a, T>>,
    shift: Option<(View<'a, [T; 3]>, f64)>,
}

impl<'a, T: Real> Particles<'a, T> {
    /// Particles of weight 1. Positions outside the box are wrapped into it.
    pub fn new(positions: View<'a, [T; 3]>) -> Self {
        Self {
            positions,
            weights: None,
            shift: None,
        }
    }

    /// Their weights, usually masses. Some may be negative.
    pub fn weights(self, weights: View<'a, T>) -> Self {
        Self {
            weights: Some(weights),
            ..self
        }
    }

    /// Moves the particles to redshift space: each is shifted by `factor` times its velocity along
    /// the axis of [`PowerSpectrum::multipoles`]. For comoving positions and peculiar velocities
    /// the factor is 1/(aH). The views are not modified.
    pub fn shifted(self, velocities: View<'a, [T; 3]>, factor: f64) -> Self {
        Self {
            shift: Some((velocities, factor)),
            ..self
        }
    }
}

/// A measured spectrum, in the units of the box. Element j − 1 of each list is bin j.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spectrum {
    /// The mean |k| of each bin's modes.
    pub k: Vec<f64>,
    /// The monopole, including shot noise. For a cross spectrum, V·⟨Re δ₁ δ₂*⟩.
    pub power: Vec<f64>,
    /// The number of modes in each bin, counting both k and −k.
    pub modes: Vec<u64>,
    /// 5·⟨P·L₂(μ)⟩, if [`multipoles`](PowerSpectrum::multipoles) were asked for.
    pub quadrupole: Option<Vec<f64>>,
    /// 9·⟨P·L₄(μ)⟩, if multipoles were asked for.
    pub hexadecapole: Option<Vec<f64>>,
    /// The shot noise, V·Σw²/(Σw)². It is 0 for a cross spectrum, whose two sets are assumed to
    /// have no particle in common.
    pub shot_noise: f64,
}

/// The settings of a power spectrum measurement.
///
/// ```
/// use corpuscle::{Device, PowerSpectrum};
///
/// // One particle is all shot noise: the box's volume, at every k.
/// let spectrum = PowerSpectrum::new(16, 10.0).measure(&Device::auto()?, &[[1.0f32; 3]], None)?;
/// assert_eq!((spectrum.modes[0], spectrum.shot_noise), (18, 1000.0));
/// assert!((spectrum.power[0] - 1000.0).abs() < 1.0);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct PowerSpectrum {
    nodes: usize,
    side: f64,
    scheme: Scheme,
    compensate: bool,
    interlace: bool,
    reproducible: bool,
    cross: bool,
    axis: Option<usize>,
    ranks: Ranks,
}

impl PowerSpectrum {
    /// The auto spectrum on `nodes`³ nodes in a box of this `side`: TSC, compensated and interlaced.
    pub fn new(nodes: usize, side: f64) -> Self {
        Self {
            nodes,
            side,
            scheme: Scheme::Tsc,
            compensate: true,
            interlace: true,
            reproducible: false,
            cross: false,
            axis: None,
            ranks: Ranks::single(),
        }
    }

    /// How particles are assigned to the mesh.
    pub fn scheme(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// Whether to divide each mode by the scheme's window function, Π sinc(kᵢL/2N) to the power of
    /// its order.
    pub fn compensate(self, compensate: bool) -> Self {
        Self { compensate, ..self }
    }

    /// Whether to average with a second mesh that is offset by half a cell along the diagonal. This
    /// cancels the strongest aliases, and takes twice the time.
    pub fn interlace(self, interlace: bool) -> Self {
        Self { interlace, ..self }
    }

    /// Makes the result bitwise identical in every run with the same chunks on the same kind of
    /// device. Only the deposit is affected, because all later sums have a fixed order.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self {
            reproducible,
            ..self
        }
    }

    /// Measures the cross spectrum of two sets: see [`PowerPlan::add_second`].
    pub fn cross(self, cross: bool) -> Self {
        Self { cross, ..self }
    }

    /// Also measures the quadrupole and the hexadecapole, with the line of sight along `axis`:
    /// 0, 1 or 2.
    pub fn multipoles(self, axis: usize) -> Self {
        Self {
            axis: Some(axis),
            ..self
        }
    }

    /// Each of `ranks` adds only its own particles, from anywhere in the box, and all get the spectrum of them all.
    /// The meshes are cut into slabs. Each call that adds or finishes is then collective, and waits.
    pub fn divided(self, ranks: &Ranks) -> Self {
        Self {
            ranks: ranks.clone(),
            ..self
        }
    }

    /// The device memory that [`plan`](Self::plan) allocates, or `u64::MAX` for invalid settings.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, particles: usize) -> u64 {
        let sized = PowerPlan::<T>::check_sizes(self, device, particles);
        sized.map_or(u64::MAX, |(_, bytes)| bytes)
    }

    /// Prepares for up to `particles` particles at a time. The plan grows if it is given more. Waits.
    #[inline(never)]
    pub fn plan<T: Real>(&self, device: &Device, particles: usize) -> Result<PowerPlan<T>> {
        PowerPlan::new(self, device, particles, 0)
    }

    /// Measures the auto spectrum of host slices. Weights default to 1. Waits.
    pub fn measure<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
        weights: Option<&[T]>,
    ) -> Result<Spectrum> {
        let input = bytes_of::<T>(3 * positions.len() + weights.map_or(0, <[T]>::len));
        let mut plan = PowerPlan::new(self, device, positions.len(), input)?;
        let positions = device.upload_as(positions)?;
        let weights = weights.map(|weights| device.upload(weights)).transpose()?;
        plan.run(Particles {
            weights: weights.as_ref().map(|weights| weights.view()),
            ..Particles::new(positions.view())
        })
    }

    fn mesh(&self) -> Mesh<3> {
        Mesh::cubic(self.nodes, self.side)
    }

    fn check(&self) -> Result<()> {
        self.mesh().check()?;
        let (side, axis) = (self.side, self.axis.unwrap_or(0));
        let has_volume = side.powi(3).is_normal();
        require(
            has_volume,
            "the box's side",
            side,
            "such that the volume is within the range of f64",
        )?;
        require(axis < 3, "the multipoles' axis", axis, "0, 1 or 2")
    }
}
