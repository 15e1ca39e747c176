//! Direct-sum gravity, in four launches: [`Survey`] picks units, [`Pack`] converts the bodies,
//! [`Sum`] adds up the pairs, and [`Unpack`] converts the result back.

pub mod external;
mod law;
pub mod mesh_gravity;
pub mod multipole;
mod packing;
mod schedule;
mod sum;
mod units;

pub use law::{Pair, Pull};
pub use packing::{Pack, Packed, SUMS_PER_TILE, Unpack};
pub use schedule::Schedule;
pub use sum::{Sum, bodies_per_lane};
pub use units::{Outputs, Sources, Survey, Units};
