//! The `no_std` physics and GPU kernels of Corpuscle, and what it takes to write your own.
//!
//! For physics on particles and their neighbors, in safe Rust, see [`loops`]; for a pair
//! potential, [`md`].
//!
//! Below that, a kernel is an argument struct that implements [`ForEach`] (independent elements) or
//! [`Kernel`] (threads that cooperate through [`arch`]). [`export_kernels!`] lists the ones that
//! go into the PTX. The source of the `mandelbrot` module is the first lesson.
//!
//! The hidden modules serve the `corpuscle` crate alone and may change in any release.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(
        abi_ptx,
        allow_internal_unstable,
        asm_experimental_arch,
        core_intrinsics,
        link_llvm_intrinsics
    ),
    allow(internal_features)
)]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod arch;
mod bisect;
mod kernel;
pub mod loops;
pub mod md;
mod real;

#[doc(hidden)]
pub mod builtin;
#[doc(hidden)]
pub mod columns;
#[doc(hidden)]
pub mod compact;
#[doc(hidden)]
pub mod contrast;
#[doc(hidden)]
pub mod deposit;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod emulator;
#[doc(hidden)]
pub mod fault;
#[doc(hidden)]
pub mod gravity;
#[doc(hidden)]
pub mod halo;
#[doc(hidden)]
pub mod leapfrog;
#[doc(hidden)]
pub mod mandelbrot;
#[doc(hidden)]
pub mod mesh;
#[doc(hidden)]
pub mod mesh_gravity;
#[doc(hidden)]
pub mod multipole;
#[doc(hidden)]
pub mod nearest;
#[doc(hidden)]
pub mod neighbors;
#[doc(hidden)]
pub mod power;
#[doc(hidden)]
pub mod projection;
#[doc(hidden)]
pub mod reduce;
#[doc(hidden)]
pub mod render;
#[doc(hidden)]
pub mod scan;
#[doc(hidden)]
pub mod sort;
#[doc(hidden)]
pub mod tree;

pub use arch::Ptr;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub use corpuscle_macros::source_hashes;
pub use kernel::{Each, Export, ForEach, Kernel};
#[doc(hidden)]
pub use kernel::{SourceHashes, fingerprint};
pub use real::{Number, Real};
