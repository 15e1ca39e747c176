//! Particle computations on the GPU, with every kernel written in Rust.
//!
//! ```
//! use corpuscle::{Body, Device, Gravity};
//!
//! let device = Device::auto()?;
//! let bodies = device.upload(&[Body::new([0.0, 0.0, 0.0], 4.0f32), Body::new([2.0, 0.0, 0.0], 1.0)])?;
//! let mut accelerations = device.zeros::<[f32; 3]>(bodies.len())?;
//!
//! let mut gravity = Gravity::direct().softening(0.001).plan(&device, bodies.len())?;
//! gravity.run(bodies.view(), accelerations.view_mut())?; // enqueues
//! let accelerations = accelerations.to_vec()?; // waits
//!
//! assert!((accelerations[1][0] + 1.0).abs() < 1e-5);
//! # Ok::<(), corpuscle::Error>(())
//! ```
//!
//! Every job has this shape. Its settings ([`Gravity`], [`Projection`], [`Renderer`]) say how
//! many bytes it needs and make a *plan* on a [`Device`]. The plan owns its scratch memory, and
//! its `run` enqueues work on [`View`]s. Only calls that say so wait for the device, and they
//! return the errors that the queued work found.
//!
//! The `cuda` device needs the cargo feature `cuda`, and [`Ranks`] of more than one process need
//! the feature `mpi`.

pub mod cosmology;
mod device;
mod distributed;
mod dynamics;
mod error;
mod geometry;
pub mod gravity;
mod imaging;
pub mod md;
pub mod mesh;
pub mod models;
pub mod particles;
mod primitives;
mod spatial;

#[doc(hidden)]
pub use corpuscle_kernels::expansion;
#[doc(inline)]
pub use corpuscle_kernels::kernels;
pub use corpuscle_kernels::{Body, Each, ForEach, Kernel, Number, Ptr, Real, arch, loops};
pub use cosmology::Cosmology;
#[cfg(feature = "cuda")]
pub use cust;
pub use device::{Buffer, Cancel, Device, DeviceKind, HugePages, Module, Timing, View, ViewMut};
pub use distributed::Shares;
pub use distributed::ranks::{Ranks, Summand};
pub use dynamics::Force;
pub use dynamics::block_steps::{self, BlockSteps};
pub use error::{Error, Result};
pub use geometry::Domain;
pub use gravity::Gravity;
pub use gravity::mesh_gravity::{self, MeshGravity};
pub use gravity::nbody::Leapfrog;
pub use gravity::tree_pm::{self, TreePm};
pub use imaging::mandelbrot::{self, Mandelbrot};
pub use imaging::projection::{self, Projection};
pub use imaging::render::{self, Renderer};
pub use mesh::convert;
pub use mesh::deposit::{self, Deposit};
pub use mesh::power::{self, PowerSpectrum};
pub use mesh::{Gather, Mesh, Scheme};
#[cfg(feature = "mpi")]
pub use mpi;
pub use particles::ParticleSet;
pub use primitives::{compact, reduce, scan, sort};
pub use spatial::groups::{self, FriendsOfFriends};
pub use spatial::nearest::{self, Nearest};
pub use spatial::neighbors::{self, Neighbors};
pub use spatial::traversal;

/// Forces that any integrator can sum: gravity, analytic potentials, and your own loops.
pub mod forces {
    pub use crate::dynamics::{Force, ForceColumns, Forces, LoopForce, State};
    pub use crate::gravity::tree_pm::PeriodicForce;
    pub use crate::gravity::{ExternalPotential, GravityForce};
}

/// The N-body integrator: kick-drift-kick leapfrog with one shared time step, kept on the device.
pub mod leapfrog {
    pub use crate::dynamics::leapfrog::Simulation;
    pub use crate::dynamics::{Conserved, Forces};
    pub use crate::gravity::nbody::Leapfrog;
}
