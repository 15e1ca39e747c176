//! Potentials, and the loops of molecular dynamics over them. `corpuscle::md` runs these.
//!
//! A potential of your own gets the same loops as the built-in ones:
//!
//! ```
//! use corpuscle_kernels::loops::Pair;
//! use corpuscle_kernels::md::{Interaction, Potential};
//!
//! /// U = strength/r⁴.
//! #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
//! #[repr(C)]
//! pub struct Soft { pub strength: f32 }
//!
//! impl Potential for Soft {
//!     type Real = f32;
//!
//!     #[inline(always)]
//!     fn at(&self, pair: Pair<f32>) -> Interaction<f32> {
//!         let inverse = pair.inverse_distance_squared();
//!         let energy = self.strength * inverse * inverse;
//!         Interaction::new(energy, -4.0 * energy * inverse)
//!     }
//! }
//!
//! corpuscle_kernels::export_potentials! { soft: Soft }
//! ```

#[doc(hidden)]
pub mod added_forces;
#[doc(hidden)]
pub mod bonded;
#[doc(hidden)]
pub mod charges;
#[doc(hidden)]
pub mod constraints;
#[doc(hidden)]
pub mod ewald;
#[doc(hidden)]
pub mod links;
#[doc(hidden)]
mod measure;
#[doc(hidden)]
pub mod moves;
mod noise;
mod potentials;
#[doc(hidden)]
mod species;
#[doc(hidden)]
pub mod splines;
#[doc(hidden)]
mod step;

#[doc(hidden)]
pub use measure::{CountShells, Measure, Sums};
pub use noise::gaussian_noise;
pub use potentials::{Buckingham, Interaction, LennardJones, Morse, Potential};
#[doc(hidden)]
pub use species::{Inertia, Mixed, Pure, Species, Typed};
#[doc(hidden)]
pub use step::{Motion, Step};

use crate::particles::loops::PairLoop;

#[doc(hidden)]
pub type PureLoop<P> = PairLoop<Step<Pure<P>>>;
#[doc(hidden)]
pub type MixedLoop<P> = PairLoop<Step<Mixed<P>>>;
#[doc(hidden)]
pub type MeasureLoop<P> = PairLoop<Measure<Mixed<P>>>;

/// Lists [`Potential`](crate::md::Potential)s as `name: Type`, as
/// [`export_kernels!`](crate::export_kernels) lists kernels.
///
/// Each gets three entries in the PTX. On the host the list becomes the constant `POTENTIALS`.
#[macro_export]
macro_rules! export_potentials {
    ($($name:ident: $potential:ty),* $(,)?) => {
        /// The loops of this module's potentials.
        pub const POTENTIALS: &[$crate::Export] = $crate::export_list![$(
            $crate::export!(concat!(stringify!($name), "_pure"), $crate::md::PureLoop<$potential>),
            $crate::export!(concat!(stringify!($name), "_mixed"), $crate::md::MixedLoop<$potential>),
            $crate::export!(concat!(stringify!($name), "_measure"), $crate::md::MeasureLoop<$potential>)
        ),*];
    };
}
