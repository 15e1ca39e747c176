//! The totals that an N-body integrator reports.

use corpuscle_kernels::dynamics::leapfrog::{SumTotals, Totals};

use super::State;
use crate::device::buffer::bytes_of;
use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Ranks, Real, Result};

/// Sums over all bodies, taken in `f64`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conserved {
    /// Σ m.
    pub mass: f64,
    /// Kinetic plus potential.
    pub energy: f64,
    /// Σ m v²/2.
    pub kinetic_energy: f64,
    /// Of all forces that have one.
    pub potential_energy: f64,
    /// Σ m v.
    pub momentum: [f64; 3],
    /// Σ m x × v, about the origin.
    pub angular_momentum: [f64; 3],
}

/// The scratch memory of [`Conserved`].
pub(super) struct Summer<T: Real> {
    reducer: Reducer<SumTotals<T>>,
    totals: Buffer<Totals>,
    /// Those that the bodies are divided among.
    pub ranks: Ranks,
}

impl<T: Real> Summer<T> {
    pub fn bytes_needed(device: &Device) -> u64 {
        Reducer::<SumTotals<T>>::bytes(device) + bytes_of::<Totals>(1)
    }

    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            reducer: Reducer::new(device)?,
            totals: Buffer::scratch(device, 1)?,
            ranks: Ranks::single(),
        })
    }

    /// Waits.
    pub fn sum(&mut self, state: State<'_, T>, potential_energy: f64) -> Result<Conserved> {
        let (device, count) = (self.totals.device(), state.bodies.len());
        let sum = SumTotals {
            bodies: state.bodies.checked("bodies", device, count)?,
            velocities: state.velocities.checked("velocities", device, count)?,
            totals: self.totals.ptr(),
            faults: device.faults(),
        };
        // SAFETY: checked views, and a buffer that is borrowed exclusively.
        device.stage("leapfrog/conserved", || unsafe { self.reducer.run(sum) })?;
        let (mut totals, mut potential_energy) = (self.totals.to_vec()?, [potential_energy]);
        self.ranks
            .sum(bytemuck::cast_slice_mut::<_, f64>(&mut totals))?;
        self.ranks.sum(&mut potential_energy)?;
        let (totals, [potential_energy]) = (totals[0], potential_energy);
        Ok(Conserved {
            mass: totals.mass,
            energy: totals.kinetic_energy + potential_energy,
            kinetic_energy: totals.kinetic_energy,
            potential_energy,
            momentum: totals.momentum,
            angular_momentum: totals.angular_momentum,
        })
    }
}
