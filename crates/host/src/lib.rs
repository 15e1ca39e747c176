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

#[cfg(feature = "cuda")]
mod borrowing;
mod buffer;
pub mod compact;
mod contrast;
pub mod deposit;
mod device;
mod domain;
mod error;
mod fft;
pub mod gravity;
mod halo;
pub mod leapfrog;
pub mod mandelbrot;
pub mod md;
pub mod mesh;
pub mod mesh_gravity;
pub mod models;
pub mod nearest;
pub mod neighbors;
pub mod particles;
pub mod power;
pub mod projection;
mod ranks;
pub mod reduce;
pub mod render;
pub mod scan;
pub mod sort;
mod tree;
mod view;

pub use buffer::Buffer;
pub use corpuscle_kernels::Real;
pub use corpuscle_kernels::gravity::Body;
#[cfg(feature = "cuda")]
pub use cust;
pub use deposit::Deposit;
pub use device::{Device, DeviceKind, Module, Timing};
pub use domain::Domain;
pub use error::{Error, Result};
pub use gravity::Gravity;
pub use leapfrog::Leapfrog;
pub use mandelbrot::Mandelbrot;
pub use mesh::{Gather, Mesh, Scheme};
pub use mesh_gravity::MeshGravity;
#[cfg(feature = "mpi")]
pub use mpi;
pub use nearest::Nearest;
pub use neighbors::Neighbors;
pub use particles::ParticleSet;
pub use power::PowerSpectrum;
pub use projection::Projection;
pub use ranks::{Ranks, Summand};
pub use render::Renderer;
pub use view::{View, ViewMut};
