//! The particles and the integrator of a simulation that only borrows Corpuscle's gravity.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::{Each, ForEach, Ptr, export_kernels};

/// Laid out as the simulation likes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Parcel {
    /// Where it is.
    pub position: [f32; 3],
    /// How far its mass is spread.
    pub radius: f32,
    /// Half a step behind the position.
    pub velocity: [f32; 3],
    /// Its share of the cloud.
    pub mass: f32,
}

/// A kick against a drag, and a drift.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    /// To move.
    pub parcels: Ptr<Parcel>,
    /// One for each parcel.
    pub accelerations: Ptr<[f32; 3]>,
    /// The time step.
    pub dt: f32,
    /// The rate at which velocities decay.
    pub drag: f32,
}

impl ForEach for Step {
    fn count(&self) -> usize {
        self.parcels.len()
    }

    unsafe fn element(&self, index: usize) {
        // SAFETY: the accelerations are only read, and this call alone touches this parcel.
        unsafe {
            let (mut parcel, pull) = (self.parcels.read(index), self.accelerations.read(index));
            for (axis, velocity) in parcel.velocity.iter_mut().enumerate() {
                *velocity += self.dt * (pull[axis] - self.drag * *velocity);
                parcel.position[axis] += self.dt * *velocity;
            }
            self.parcels.write(index, parcel);
        }
    }
}

export_kernels! { gas_step: Each<Step> }
