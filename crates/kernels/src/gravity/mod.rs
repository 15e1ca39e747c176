//! Gravity: the direct sum, the tree ([`multipole`]), the periodic mesh ([`mesh_gravity`]), the
//! mesh's part of TreePM ([`long_range`]) and fixed potentials ([`external`]).
//!
//! *Sources* exert gravity and *targets* feel it. A *pull* is a sum of accelerations and of
//! potential depths for G = 1. A sum is *mutual* if it evaluates each pair once, for both bodies.
//!
//! A [`Survey`] checks the input and picks units. The direct sum takes three launches: [`Pack`]
//! surveys and copies the bodies, [`Sum`] adds up the pairs, and [`Unpack`] converts the result back.

pub mod external;
mod law;
pub mod long_range;
pub mod mesh_gravity;
pub mod multipole;
mod packing;
pub mod results;
mod schedule;
mod short_range;
mod sum;
mod units;

pub use law::{Pair, Pull};
pub use packing::{Pack, Packed, SUMS_PER_TILE, Unpack};
pub use schedule::Schedule;
pub use short_range::{CLOUD_POWER, Law, SUPPORT_PER_SOFTENING, Select, Split};
pub use sum::{Sum, bodies_per_lane};
pub use units::{Outputs, Sources, Survey, Units};
