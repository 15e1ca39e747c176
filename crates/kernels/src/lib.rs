//! The `no_std` physics and GPU kernels of Corpuscle, and the interface for writing your own.
//!
//! For physics on particles and their neighbors, in safe Rust, see [`loops`]; for a pair
//! potential, [`md`].
//!
//! Below that, a kernel is an argument struct that implements [`ForEach`] (independent elements) or
//! [`Kernel`] (threads that cooperate through [`arch`]). The source of the `mandelbrot` module is
//! an annotated example.
//!
//! A program that keeps its kernels in a `#[corpuscle::kernels]` module gets all of this through
//! `corpuscle`. A kernel crate of its own depends on this crate, and lists its kernels in
//! [`export_kernels!`].
//!
//! The hidden modules serve the `corpuscle` crate alone and may change in any release.

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(
        abi_ptx,
        allow_internal_unstable,
        asm_experimental_arch,
        core_float_math,
        link_llvm_intrinsics
    ),
    allow(internal_features)
)]

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

pub mod arch;
pub mod md;

#[doc(hidden)]
pub mod builtin;
#[doc(hidden)]
pub mod cosmology;
#[doc(hidden)]
pub mod distributed;
#[doc(hidden)]
pub mod dynamics;
#[doc(hidden)]
pub mod expansion;
#[doc(hidden)]
pub mod geometry;
#[doc(hidden)]
pub mod gravity;
#[doc(hidden)]
pub mod imaging;
#[doc(hidden)]
pub mod mesh;
#[doc(hidden)]
pub mod particles;
#[doc(hidden)]
pub mod primitives;
#[doc(hidden)]
pub mod spatial;

pub use arch::Ptr;
pub use arch::kernel::{Each, Export, ForEach, Kernel};
#[doc(hidden)]
pub use arch::kernel::{SourceHashes, fingerprint};
pub use arch::real::{Number, Real, scale_factor};
#[cfg(any(not(target_arch = "nvptx64"), feature = "attribute"))]
#[doc(hidden)]
pub use corpuscle_macros::kernels;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub use corpuscle_macros::source_hashes;
pub use geometry::Body;
#[doc(inline)]
pub use particles::loops;
#[doc(inline)]
pub use spatial::traversal;
