//! Grains with friction, for examples/grains.rs.
//!
//! A contact is a damped spring along its normal, and another across it that slips at Coulomb's limit. That
//! spring's stretch is the contact's history, which the grain keeps for as long as it touches.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::loops::{Nearby, NeighborKernel, NeighborLoop, PairState, Read, Update};
use glam::Vec3;

/// All that a neighbor needs to know of a grain.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Grain {
    /// Of its center.
    pub velocity: [f32; 3],
    /// Its angular velocity.
    pub spin: [f32; 3],
    /// Positive.
    pub radius: f32,
    /// 0 for a grain that is fixed.
    pub inverse_mass: f32,
}

/// One step of the semi-implicit Euler method.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Step {
    /// The force for a unit of overlap or stretch.
    pub stiffness: f32,
    /// The force for a unit of relative speed.
    pub damping: f32,
    /// The largest ratio of the force across a contact to that along its normal.
    pub friction: f32,
    /// An acceleration.
    pub gravity: [f32; 3],
    /// Well under √(m/stiffness).
    pub dt: f32,
}

impl NeighborKernel for Step {
    type Real = f32;
    /// The position, the grain, and the stretch of each contact.
    type Own = (Update<[f32; 3]>, Update<Grain>, PairState<[f32; 3]>);
    type Other = Read<Grain>;

    #[inline(always)]
    fn apply(&self, (position, grain, stretches): &mut Self::Own, neighbors: Nearby<'_, Self>) {
        let (mut force, mut torque) = (Vec3::ZERO, Vec3::ZERO);
        for neighbor in neighbors {
            let (pair, other) = (neighbor.pair, &neighbor.other);
            let overlap = grain.radius + other.radius - pair.distance();
            if overlap <= 0.0 {
                stretches.set(&neighbor, [0.0; 3]);
                continue;
            }
            let normal = Vec3::from(pair.along(pair.inverse_distance()));
            let rims =
                grain.radius * Vec3::from(grain.spin) + other.radius * Vec3::from(other.spin);
            let relative =
                Vec3::from(grain.velocity) - Vec3::from(other.velocity) + rims.cross(normal);
            let (approach, slip) = (
                relative.dot(normal),
                relative.reject_from_normalized(normal),
            );
            let pressure = (self.stiffness * overlap + self.damping * approach).max(0.0);

            let stretch = Vec3::from(stretches.get(&neighbor)).reject_from_normalized(normal);
            let stretch = (stretch + self.dt * slip)
                .clamp_length_max(self.friction * pressure / self.stiffness);
            stretches.set(&neighbor, stretch.into());
            let shear = (-self.stiffness * stretch - self.damping * slip)
                .clamp_length_max(self.friction * pressure);
            force += shear - pressure * normal;
            torque += grain.radius * normal.cross(shear);
        }
        if grain.inverse_mass > 0.0 {
            let velocity = Vec3::from(grain.velocity)
                + self.dt * (grain.inverse_mass * force + Vec3::from(self.gravity));
            // A solid sphere's moment of inertia is ⅖ m r².
            let per_torque = 2.5 * grain.inverse_mass / (grain.radius * grain.radius);
            grain.spin = (Vec3::from(grain.spin) + self.dt * per_torque * torque).into();
            grain.velocity = velocity.into();
            **position = (Vec3::from(**position) + self.dt * velocity).into();
        }
    }
}

corpuscle_kernels::export_kernels! { grain_step: NeighborLoop<Step> }
