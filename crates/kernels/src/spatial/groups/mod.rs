//! Friends-of-friends groups, and the spheres around halos.
//!
//! Two points are *friends* if they are at most the *linking length* apart, and a *group* is all that
//! chains of friends connect. Each point has a *parent* at an earlier place in its group; the point
//! without one is the group's *root*. [`Seed`] and [`LinkFriends`] find the parents. [`CountMembers`],
//! [`ListGroups`] and, after a sort, [`RankGroups`] and [`Label`] number the groups by size.

mod labels;
mod links;
mod spheres;

pub use labels::{CountMembers, Label, ListGroups, RankGroups, Roots};
pub use links::{LinkFriends, Links, Seed};
pub use spheres::{FindSpheres, SphereSearch, WeighNodes, WeighSpheres};
