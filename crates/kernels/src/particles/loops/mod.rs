//! Your own physics on a set of particles, in safe Rust.
//!
//! A [`ParticleKernel`] works on one particle, a [`PairKernel`] sums over its neighbors, a
//! [`CentralKernel`] sums forces between them, a [`NeighborKernel`] goes through them as it likes, and a
//! [`LinkKernel`] sums over its bonds or angles. The
//! kernel's own fields are its constants. Its associated types say what it does to each column or
//! global value, as one of these or a tuple of them:
//!
//! | type | what it is given | what it may do |
//! | --- | --- | --- |
//! | [`Read`] | a column | read |
//! | [`Write`] | a column | [`set`](Write::set) |
//! | [`Update`] | a column | read and change |
//! | [`Add`] | a column | `+=` |
//! | [`Zeroed`] | a column | `+=`, starting from zero |
//! | [`Constant`] | a global value | read |
//! | [`Total`] | a global value | `+=`, starting from zero for the whole loop |
//! | [`Least`] | a global `u64` | lower it |
//! | [`Table`] | a table | read any element |
//! | [`Bins`] | a table of `f64` | add to any element |
//! | [`Scatter`] | a column | `+=`, and add to a neighbor's value |
//! | [`PairState`] | a pair column | read and change its value for each neighbor |
//!
//! A kernel overwrites only its own particle's values, and sees its neighbors as they were before the loop. So
//! there is nothing to race for.
//!
//! ```
//! use corpuscle_kernels::loops::{Pair, PairKernel, PairLoop, Read, Write};
//!
//! #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
//! #[repr(C)]
//! pub struct Screened { pub length: f32 }
//!
//! impl PairKernel for Screened {
//!     type Real = f32;
//!     type Own = Write<f32>; // the potential
//!     type Other = Read<f32>; // the charge
//!     type Sum = f32;
//!
//!     fn pair(&self, _: &Write<f32>, charge: &Read<f32>, pair: Pair<f32>) -> f32 {
//!         **charge * (pair.inverse_distance() - 1.0 / self.length)
//!     }
//!
//!     fn finish(&self, potential: &mut Write<f32>, sum: f32) {
//!         potential.set(sum);
//!     }
//! }
//!
//! corpuscle_kernels::export_kernels! { screened: PairLoop<Screened> }
//! ```

mod access;
mod central;
mod columns;
mod globals;
mod link;
mod neighbor;
mod pair;
#[cfg(not(target_arch = "nvptx64"))]
mod pair_cpu;
mod particle;
mod sum;
mod tuples;
#[cfg(doctest)]
mod wrong_access;

pub use access::{Access, ReadOnly};
#[doc(hidden)]
pub use access::{Job, MAX_OTHERS, MAX_OWN, Slot, Totals, ZeroTotal, stride};
pub use central::{CentralKernel, CentralLoop};
#[doc(hidden)]
pub use central::{ForceSums, Scaled};
pub use columns::{Add, Read, Update, Write, Zeroed};
pub use globals::{Bins, Constant, Least, Table, Total};
#[doc(hidden)]
pub use link::Linked;
pub use link::{AnyLink, Link, LinkKernel, LinkLoop};
pub use neighbor::{Nearby, Neighbor, NeighborKernel, NeighborLoop, PairState, Scatter};
#[doc(hidden)]
pub use pair::Neighborhood;
pub use pair::{Pair, PairKernel, PairLoop};
pub use particle::{ParticleKernel, ParticleLoop};
pub use sum::PairSum;

pub use crate::arch::accumulate::Accumulate;
