//! Parallel building blocks on plain arrays, which all jobs share.
//!
//! - [`reduce`] combines many values into a few: sums, extremes and norms.
//! - [`scan`] computes exclusive prefix sums, which turn counts into offsets.
//! - [`sort`] is a stable radix sort of integer keys with values.
//! - [`compact`] lists the indices of the flagged elements.
//!
//! Each splits its array into *tiles*, one per GPU block or CPU task. Results do not depend on the
//! order in which the tiles run.

pub mod compact;
mod copy;
pub mod reduce;
pub mod scan;
pub mod sort;
