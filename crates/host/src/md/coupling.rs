//! The thermostat and the barostat that scale all atoms at once, every few steps.

use std::marker::PhantomData;

use corpuscle_kernels::md::gaussian_noise;
use corpuscle_kernels::md::moves::SumMotion;
use glam::DVec3;

use super::Simulation;
use super::dynamics::Thermostat;
use crate::device::BUILTIN;
use crate::error::require;
use crate::{Real, Result};

/// The steps between two couplings, each of which waits for sums over all atoms.
pub(super) const INTERVAL: u64 = 10;

/// The steps between two estimates of the bulk modulus.
const STEPS_PER_MODULUS: u64 = 1000;

/// The most that a difference in pressure changes a length by in one coupling, beyond what the noise may.
const MAX_STRAIN: f64 = 3e-3;

/// Holds the pressure by stochastic cell rescaling (Bernetti and Bussi, 2020), which gives the volume the
/// fluctuations of the isothermal-isobaric ensemble. It needs a thermostat, and a box that is periodic in
/// three dimensions.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Barostat {
    pressures: [Option<f64>; 3],
    is_isotropic: bool,
    relaxation_steps: f64,
}

impl Barostat {
    /// Scales all lengths alike.
    pub fn isotropic(pressure: f64) -> Self {
        Self {
            is_isotropic: true,
            ..Self::by_axis([Some(pressure); 3])
        }
    }

    /// Scales x, y and z each by its own pressure. An axis without one keeps its length.
    pub fn by_axis(pressures: [Option<f64>; 3]) -> Self {
        Self {
            pressures,
            is_isotropic: false,
            relaxation_steps: 100.0,
        }
    }

    /// The steps in which a crystal's volume relaxes: at least 20, and by default 100. A liquid takes
    /// several times as long. No compressibility is needed, as the barostat measures the stiffness.
    pub fn relaxation_steps(self, relaxation_steps: f64) -> Self {
        Self {
            relaxation_steps,
            ..self
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let are_finite = self
            .pressures
            .iter()
            .flatten()
            .all(|pressure| pressure.is_finite());
        require(are_finite, "the pressure", self.pressures, "finite")?;
        require(
            self.relaxation_steps >= 20.0,
            "the barostat's relaxation",
            self.relaxation_steps,
            "at least 20 steps",
        )
    }
}

/// What a coupling does to the velocities and to space.
#[derive(Clone, Copy, Default)]
pub(super) struct Scaling {
    /// The share of the velocities that is lost, and what all then gain.
    pub loss: DVec3,
    pub gain: DVec3,
    pub strain: DVec3,
}

/// Independent draws for one step. They count down from an id that no atom has.
struct Noise {
    seed: u64,
    step: u64,
    id: u64,
}

impl Noise {
    fn normal(&mut self) -> DVec3 {
        self.id -= 1;
        gaussian_noise(self.seed, self.id, self.step)
            .map(f64::from)
            .into()
    }

    /// The sum of so many squares of normal numbers, by Marsaglia and Tsang's method.
    fn chi_squared(&mut self, count: usize) -> f64 {
        if count < 2 {
            return count as f64 * self.normal().x.powi(2);
        }
        let shape = count as f64 / 2.0 - 1.0 / 3.0;
        loop {
            let DVec3 { x, y, z } = self.normal();
            let cube = (1.0 + x / (9.0 * shape).sqrt()).powi(3);
            // The left side is the logarithm of a uniform number.
            if cube > 0.0 && -0.5 * (y * y + z * z) < 0.5 * x * x + shape * (1.0 - cube + cube.ln())
            {
                return 2.0 * shape * cube;
            }
        }
    }
}

impl<T: Real> Simulation<T> {
    /// Twice the kinetic energy about the center of mass, and that center's velocity. Waits.
    pub(super) fn thermal_motion(&mut self) -> Result<(f64, DVec3)> {
        self.synchronize_velocities()?;
        let (atoms, total) = (&mut self.atoms, self.motion_sums);
        let own = (atoms.velocities, (atoms.types, atoms.inertias), total);
        atoms
            .set
            .particle_loop(&BUILTIN, SumMotion(PhantomData), own)?;
        let sums = atoms.set.get(total)?;
        let momentum = DVec3::from_slice(&sums[6..]);
        let drift = self.system.drift(momentum);
        Ok((sums[..3].iter().sum::<f64>() - drift.dot(momentum), drift))
    }

    /// Waits.
    pub(super) fn couple(&mut self) -> Result<Scaling> {
        let (bath, mut scaling) = (self.dynamics.bath, Scaling::default());
        let mut noise = Noise {
            seed: bath.seed,
            step: self.noise_step(),
            id: u64::MAX,
        };
        if bath.thermostat == Thermostat::Rescaling {
            let ((twice_kinetic, drift), degrees) =
                (self.thermal_motion()?, self.system.degrees_of_freedom);
            if twice_kinetic > 0.0 && degrees > 0 {
                // Bussi, Donadio and Parrinello (2007). One degree of freedom lies along the present velocities.
                let kept = (-bath.rate * self.dynamics.dt * INTERVAL as f64).exp();
                let new = (1.0 - kept) * bath.temperature / twice_kinetic;
                let along = kept.sqrt() + new.sqrt() * noise.normal().x;
                let loss = 1.0 - (along * along + new * noise.chi_squared(degrees - 1)).sqrt();
                (scaling.loss, scaling.gain) = (DVec3::splat(loss), loss * drift);
            }
        }
        if let Some(barostat) = self.dynamics.barostat {
            scaling.strain = self.strain(barostat, noise.normal())?;
            scaling.loss = (scaling.loss + scaling.strain) / (1.0 + scaling.strain);
        }
        Ok(scaling)
    }

    fn strain(&mut self, barostat: Barostat, mut noise: DVec3) -> Result<DVec3> {
        let now = self.measure()?;
        let (volume, tensor) = (
            now.volume.unwrap_or_default(),
            now.pressure_tensor.unwrap_or_default(),
        );
        let thermal = self.dynamics.bath.temperature / volume;
        if self.modulus == 0.0 || self.atoms.step.is_multiple_of(STEPS_PER_MODULUS) {
            // An ideal gas's is 5/3 of its pressure.
            let highest = barostat
                .pressures
                .iter()
                .flatten()
                .fold(thermal * self.len() as f64, |most, pressure| {
                    pressure.abs().max(most)
                });
            let modulus = self.stiffness()?.abs() + 5.0 / 3.0 * highest;
            // Rounded, so that a resumed run all but always finds the same.
            self.modulus = modulus.max(f64::MIN_POSITIVE).log2().ceil().exp2();
        }
        let mut pressures = DVec3::from([0, 1, 2].map(|axis| tensor[axis][axis]));
        if barostat.is_isotropic {
            (pressures, noise) = (
                DVec3::splat(pressures.element_sum() / 3.0),
                DVec3::splat(noise.x / 3f64.sqrt()),
            );
        }
        let mobility = INTERVAL as f64 / barostat.relaxation_steps / (3.0 * self.modulus);
        let spread = (2.0 * mobility * thermal).sqrt();
        let most = MAX_STRAIN + 4.0 * spread;
        let along = |axis: usize| {
            let push =
                (mobility * (pressures[axis] - barostat.pressures[axis]?)).clamp(-most, most);
            Some((push + spread * noise[axis]).exp_m1())
        };
        Ok([0, 1, 2].map(|axis| along(axis).unwrap_or(0.0)).into())
    }

    /// −V dp/dV of the force field, if the atoms only follow the box. When they also relax it is less, so a
    /// barostat that assumes this is stable. Waits.
    fn stiffness(&mut self) -> Result<f64> {
        const STRAIN: f64 = 1e-3;
        let (domain, mut pressures) = (self.atoms.set.domain(), [0.0; 2]);
        for (pressure, strain) in pressures.iter_mut().zip([STRAIN, -STRAIN / (1.0 + STRAIN)]) {
            self.atoms
                .drift(self.atoms.velocities, T::ZERO, [T::from_f64(strain); 3])?;
            *pressure = self.field_sums()?[1..4].iter().sum::<f64>()
                / (3.0 * self.atoms.set.domain().volume());
        }
        self.atoms.set.set_domain(domain)?;
        Ok((pressures[1] - pressures[0]) / (3.0 * STRAIN))
    }
}
