//! Fixed analytic potentials.

use corpuscle_kernels::gravity::external::{
    ExternalEnergy, ExternalPull, HERNQUIST, MIYAMOTO_NAGAI, NFW, Profile, nfw_mass,
};

use super::force::require_open;
use crate::device::BUILTIN;
use crate::dynamics::{Force, Forces, State};
use crate::error::require;
use crate::primitives::reduce::Reducer;
use crate::{Buffer, Real, Result};

/// The gravity of a fixed mass distribution, as a [`Force`] in open space. It starts at the origin,
/// with G = 1. Add several for a galaxy with a bulge, a disk and a halo.
///
/// A body at the very center feels no force.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct ExternalPotential {
    shape: Shape,
    mass: f64,
    center: [f64; 3],
    gravity_constant: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    MiyamotoNagai { length: f64, height: f64 },
    Hernquist { radius: f64 },
    Nfw { radius: f64, concentration: f64 },
}

impl ExternalPotential {
    fn new(mass: f64, shape: Shape) -> Self {
        Self {
            shape,
            mass,
            center: [0.0; 3],
            gravity_constant: 1.0,
        }
    }

    /// Φ = −GM/r.
    pub fn point_mass(mass: f64) -> Self {
        Self::plummer(mass, 0.0)
    }

    /// Φ = −GM/√(r² + b²), with b the `scale_radius`.
    pub fn plummer(mass: f64, scale_radius: f64) -> Self {
        Self::miyamoto_nagai(mass, 0.0, scale_radius)
    }

    /// Φ = −GM/(r + a), with a the `scale_radius`.
    pub fn hernquist(mass: f64, scale_radius: f64) -> Self {
        Self::new(
            mass,
            Shape::Hernquist {
                radius: scale_radius,
            },
        )
    }

    /// The Navarro-Frenk-White halo that holds `virial_mass` within `virial_radius`. Its scale radius
    /// is the virial radius over the `concentration`. It is not truncated.
    pub fn nfw(virial_mass: f64, virial_radius: f64, concentration: f64) -> Self {
        Self::new(
            virial_mass,
            Shape::Nfw {
                radius: virial_radius,
                concentration,
            },
        )
    }

    /// A disk in the plane of x and y: Φ = −GM/√(R² + (a + √(z² + b²))²), with a the `scale_length`
    /// and b the `scale_height`.
    pub fn miyamoto_nagai(mass: f64, scale_length: f64, scale_height: f64) -> Self {
        Self::new(
            mass,
            Shape::MiyamotoNagai {
                length: scale_length,
                height: scale_height,
            },
        )
    }

    /// Moves the center.
    pub fn center(self, center: impl Into<[f64; 3]>) -> Self {
        Self {
            center: center.into(),
            ..self
        }
    }

    /// G, in the units of the data.
    pub fn gravity_constant(self, gravity_constant: f64) -> Self {
        Self {
            gravity_constant,
            ..self
        }
    }

    /// The acceleration and the potential per unit mass at a point, computed on the host: for
    /// circular velocities, say.
    pub fn at(&self, position: impl Into<[f64; 3]>) -> Result<([f64; 3], f64)> {
        Ok(self.profile()?.at(position.into()))
    }

    fn profile(&self) -> Result<Profile> {
        let positive = |name, value: f64| {
            require(
                value.is_finite() && value > 0.0,
                name,
                value,
                "finite and positive",
            )
        };
        let (kind, mass, a, b) = match self.shape {
            Shape::MiyamotoNagai { length, height } => {
                let usable = [length, height]
                    .iter()
                    .all(|scale| (0.0..f64::INFINITY).contains(scale));
                require(
                    usable,
                    "the potential's scale lengths",
                    [length, height],
                    "finite and not negative",
                )?;
                (MIYAMOTO_NAGAI, self.mass, length, height)
            }
            Shape::Hernquist { radius } => {
                positive("the potential's scale radius", radius)?;
                (HERNQUIST, self.mass, radius, 0.0)
            }
            Shape::Nfw {
                radius,
                concentration,
            } => {
                positive("the halo's virial radius", radius)?;
                positive("the halo's concentration", concentration)?;
                (
                    NFW,
                    self.mass / nfw_mass(concentration),
                    radius / concentration,
                    0.0,
                )
            }
        };
        let (strength, center) = (self.gravity_constant * mass, self.center);
        require(
            strength.is_finite(),
            "the potential's mass times G",
            strength,
            "finite",
        )?;
        require(
            center.iter().all(|part| part.is_finite()),
            "the potential's center",
            center,
            "finite",
        )?;
        Ok(Profile {
            kind,
            center,
            strength,
            a,
            b,
        })
    }
}

impl<T: Real> Force<T> for ExternalPotential {
    fn accelerate(&mut self, mut forces: Forces<'_, T>) -> Result<()> {
        require_open(forces.domain)?;
        let device = forces.bodies.device();
        let pull = ExternalPull {
            profile: self.profile()?,
            bodies: forces.bodies.ptr(),
            sum: forces.sum()?,
        };
        // SAFETY: the sum is checked against the bodies.
        device.stage("gravity/external", || unsafe {
            device.for_each(&BUILTIN, &pull)
        })
    }

    fn potential_energy(&mut self, state: State<'_, T>) -> Result<f64> {
        require_open(state.domain)?;
        let device = state.bodies.device();
        let (total, mut reducer) = (Buffer::scratch(device, 1)?, Reducer::new(device)?);
        let energy = ExternalEnergy {
            profile: self.profile()?,
            bodies: state.bodies.ptr(),
            total: total.ptr(),
        };
        // SAFETY: a view and a buffer of this device.
        device.stage("gravity/external", || unsafe { reducer.run(energy) })?;
        Ok(total.to_vec()?[0])
    }
}
