//! Kernels in a crate of their own, written once for the GPU and the CPU.

#![no_std]

pub mod contact;
pub mod gas;
pub mod grains;
pub mod metal;
pub mod potentials;
pub mod probes;
pub mod silicon;
pub mod sph;

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::{Each, ForEach, Ptr, export_kernels};
use glam::Vec3;

/// Adds the pull of a galaxy with a flat rotation curve: Φ = v² ln(r² + core²)/2.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatRotation {
    /// Of the bodies.
    pub positions: Ptr<[f32; 3]>,
    /// As many as there are positions.
    pub accelerations: Ptr<[f32; 3]>,
    /// v, the circular speed far outside the core.
    pub speed: f32,
    /// The core's radius.
    pub core: f32,
}

impl ForEach for FlatRotation {
    fn count(&self) -> usize {
        self.positions.len()
    }

    unsafe fn element(&self, body: usize) {
        // On the GPU a panic is a trap, which costs the CUDA context.
        assert!(self.core >= 0.0, "a negative core radius");
        // SAFETY: the positions are only read, and this call alone touches this acceleration.
        unsafe {
            let position = Vec3::from(self.positions.read(body));
            let strength =
                self.speed * self.speed / (position.length_squared() + self.core * self.core);
            let sum = Vec3::from(self.accelerations.read(body)) - strength * position;
            self.accelerations.write(body, sum.into());
        }
    }
}

export_kernels! {
    probe_ages: corpuscle_kernels::loops::NeighborLoop<probes::Ages>,
    probe_drift: corpuscle_kernels::loops::ParticleLoop<probes::Drift>,
    probe_links: corpuscle_kernels::loops::LinkLoop<probes::LinkSignature>,
    probe_mingle: corpuscle_kernels::loops::NeighborLoop<probes::Mingle>,
    probe_small_columns: corpuscle_kernels::loops::PairLoop<probes::SmallColumns>,
    probe_signature_f32: corpuscle_kernels::loops::PairLoop<probes::Signature<f32>>,
    probe_signature_f64: corpuscle_kernels::loops::PairLoop<probes::Signature<f64>>,
    probe_springs_f32: corpuscle_kernels::loops::PairLoop<probes::Springs<f32>>,
    probe_springs_once_f32: corpuscle_kernels::loops::CentralLoop<probes::Springs<f32>>,
    probe_springs_f64: corpuscle_kernels::loops::PairLoop<probes::Springs<f64>>,
    probe_springs_once_f64: corpuscle_kernels::loops::CentralLoop<probes::Springs<f64>>,
    probe_wander: corpuscle_kernels::loops::PairLoop<probes::Wander>,
    flat_rotation: Each<FlatRotation>,
}
