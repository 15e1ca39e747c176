//! Particle-mesh gravity in a periodic box.
//!
//! The masses are deposited, ∇²φ = 4πG(ρ − ρ̄) is solved by FFT, and φ and −∇φ are gathered with the
//! same scheme. The force between two bodies is then equal and opposite, and a body exerts none on
//! itself. It is that of Ewald's sum from about four cells on, and softened nearer in.
//!
//! The potential has a mean of zero over the box. Unlike that of [`Gravity`](crate::Gravity) it
//! includes a body's own cloud and images, of the order of −Gm over the size of a cell.

mod plan;
mod slab;

pub use plan::MeshGravityPlan;

use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::{Body, Buffer, Device, Domain, Mesh, Ranks, Real, Result, Scheme};

/// How to compute gravity on a periodic mesh.
///
/// ```
/// use corpuscle::{Body, Device, Mesh, MeshGravity};
///
/// let bodies = [Body::new([10.0, 5.0, 5.0], 64.0f32), Body::new([18.0, 5.0, 5.0], 1.0)];
/// let gravity = MeshGravity::new(Mesh::cubic(64, 64.0));
/// let accelerations = gravity.accelerations(&Device::auto()?, &bodies)?;
/// assert!((accelerations[1][0] + 1.0).abs() < 0.02);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct MeshGravity {
    mesh: Mesh<3>,
    scheme: Scheme,
    gravity_constant: f64,
    reproducible: bool,
    ranks: Ranks,
}

impl MeshGravity {
    /// Gravity on `mesh`, which must be periodic and may be oblong, with TSC and G = 1.
    pub fn new(mesh: Mesh<3>) -> Self {
        Self {
            mesh,
            scheme: Scheme::Tsc,
            gravity_constant: 1.0,
            reproducible: false,
            ranks: Ranks::single(),
        }
    }

    /// How masses go to the mesh, and the field comes back.
    pub fn scheme(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// G, in the units of the data.
    pub fn gravity_constant(self, gravity_constant: f64) -> Self {
        Self {
            gravity_constant,
            ..self
        }
    }

    /// Gives the same bits on every run on one kind of device.
    pub fn reproducible(self, reproducible: bool) -> Self {
        Self {
            reproducible,
            ..self
        }
    }

    /// As [`Gravity::divided`](crate::Gravity::divided). The mesh is cut into slabs.
    pub fn divided(self, ranks: &Ranks) -> Self {
        Self {
            ranks: ranks.clone(),
            ..self
        }
    }

    /// The bytes that [`plan`](Self::plan) takes on the device; `u64::MAX` if it would refuse the
    /// settings.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, bodies: usize) -> u64 {
        let sized = MeshGravityPlan::<T>::check_sizes(self, device, bodies);
        sized.map_or(u64::MAX, |(_, bytes)| bytes)
    }

    /// Prepares for up to `bodies` bodies. The plan grows if it is given more. Waits.
    pub fn plan<T: Real>(&self, device: &Device, bodies: usize) -> Result<MeshGravityPlan<T>> {
        MeshGravityPlan::new(self, device, bodies, 0)
    }

    /// Uploads, plans, runs and returns the accelerations. Waits.
    pub fn accelerations<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
    ) -> Result<Vec<[T; 3]>> {
        let count = bodies.len();
        let arrays = bytes_of::<Body<T>>(count) + bytes_of::<[T; 3]>(count);
        let mut plan = MeshGravityPlan::new(self, device, count, arrays)?;
        let mut accelerations = Buffer::<[T; 3]>::scratch(device, count)?;
        plan.run(
            device.upload_as::<Body<T>>(bodies)?.view(),
            accelerations.view_mut(),
        )?;
        accelerations.to_vec()
    }

    /// Uploads, plans, runs and returns the accelerations and the potentials. Waits.
    pub fn field<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
    ) -> Result<(Vec<[T; 3]>, Vec<T>)> {
        let count = bodies.len();
        let arrays = bytes_of::<Body<T>>(count) + bytes_of::<[T; 4]>(count);
        let mut plan = MeshGravityPlan::new(self, device, count, arrays)?;
        let mut accelerations = Buffer::<[T; 3]>::scratch(device, count)?;
        let mut potentials = Buffer::<T>::scratch(device, count)?;
        let field = (accelerations.view_mut(), potentials.view_mut());
        plan.run(device.upload_as::<Body<T>>(bodies)?.view(), field)?;
        Ok((accelerations.to_vec()?, potentials.to_vec()?))
    }

    pub(super) fn domain(&self) -> Domain {
        Domain::orthogonal(self.mesh.size()).with_origin(self.mesh.origin())
    }

    fn check(&self) -> Result<()> {
        self.mesh.check()?;
        let nodes @ [_, y, z] = self.mesh.nodes();
        require(
            y * z < 1 << 31,
            "the mesh's nodes",
            nodes,
            "under 2^31 in a plane of y and z",
        )?;
        let (periodic, constant) = (self.mesh.is_periodic(), self.gravity_constant);
        require(
            periodic,
            "the mesh",
            format_args!("open"),
            "periodic for mesh gravity",
        )?;
        require(
            constant.is_finite(),
            "the gravity constant",
            constant,
            "finite",
        )
    }
}
