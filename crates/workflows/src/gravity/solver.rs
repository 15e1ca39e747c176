//! The library's settings for any method of gravity.

use corpuscle::gravity::Field;
use corpuscle::{Body, Device, Gravity, MeshGravity, Real, Result, TreePm, View};

pub enum Solver {
    Open(Gravity),
    TreePm(TreePm),
    Mesh(MeshGravity),
}

impl Solver {
    /// Fails unless the settings are usable, and `more_bytes` fit beside a plan.
    pub fn check_memory<T: Real>(
        &self,
        device: &Device,
        bodies: usize,
        more_bytes: u64,
    ) -> Result<()> {
        let bytes = match self {
            Self::Open(gravity) => gravity.scratch_bytes::<T>(device, bodies),
            Self::TreePm(gravity) => gravity.scratch_bytes::<T>(device, bodies),
            Self::Mesh(gravity) => gravity.scratch_bytes::<T>(device, bodies),
        };
        // The settings are refused, and planning says why.
        match (self, bytes) {
            (Self::TreePm(gravity), u64::MAX) => gravity.plan::<T>(device, bodies).map(drop),
            (Self::Mesh(gravity), u64::MAX) => gravity.plan::<T>(device, bodies).map(drop),
            _ => device.check_memory(bytes.saturating_add(more_bytes)),
        }
    }

    /// Plans, and enqueues one run.
    pub fn run<'a, T: Real>(&self, bodies: View<'a, Body<T>>, field: Field<'a, T>) -> Result<()> {
        let (device, count) = (bodies.device(), bodies.len());
        match self {
            Self::Open(gravity) => gravity.plan(device, count)?.run(bodies, field),
            Self::TreePm(gravity) => gravity.plan(device, count)?.run(bodies, field),
            Self::Mesh(gravity) => gravity.plan(device, count)?.run(bodies, field),
        }
    }
}
