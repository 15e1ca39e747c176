//! Friends-of-friends groups, and the spherical overdensities of halos.
//!
//! Two particles are *friends* if they are at most the *linking length* apart. A *group* is all that chains
//! of friends connect.

mod divided;
mod plan;
mod spheres;

pub use plan::GroupPlan;
pub use spheres::{Overdensity, Sphere};

use crate::{Buffer, Device, Domain, Real, Result};

/// Finds groups. They are exactly those of a search in `f64`, if the positions are within the box.
///
/// ```
/// use corpuscle::{Device, Domain, FriendsOfFriends};
///
/// let positions = [[5.0f32, 0.0, 0.0], [0.1, 0.0, 0.0], [9.9, 0.0, 0.0], [0.4, 0.0, 0.0]];
/// let friends = FriendsOfFriends::new(0.35).domain(Domain::orthogonal([10.0; 3]));
/// assert_eq!(friends.labels(&Device::auto()?, &positions)?, [1, 0, 0, 0]);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct FriendsOfFriends {
    linking_length: f64,
    domain: Domain,
    min_members: usize,
}

impl FriendsOfFriends {
    /// Groups of any size in open space. The linking length is in the positions' unit.
    pub fn new(linking_length: f64) -> Self {
        Self {
            linking_length,
            domain: Domain::open(),
            min_members: 1,
        }
    }

    /// The box, whose periodic edges must lie along the axes.
    pub fn domain(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }

    /// The members of smaller groups get the label −1.
    pub fn min_members(self, min_members: usize) -> Self {
        Self {
            min_members: min_members.max(1),
            ..self
        }
    }

    /// The bytes that [`plan`](Self::plan) takes on the device.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, particles: usize) -> u64 {
        GroupPlan::<T>::bytes_needed(self, device, particles)
    }

    /// Prepares for up to so many `particles`. The plan grows if it is given more.
    #[inline(never)]
    pub fn plan<T: Real>(&self, device: &Device, particles: usize) -> Result<GroupPlan<T>> {
        GroupPlan::new(self, device, particles)
    }

    /// Uploads, plans, runs and returns the [labels](GroupPlan::run). Waits.
    pub fn labels<T: Real>(
        &self,
        device: &Device,
        positions: &[impl Copy + Into<[T; 3]>],
    ) -> Result<Vec<i32>> {
        let mut plan = self.plan::<T>(device, positions.len())?;
        let mut labels = Buffer::scratch(device, positions.len())?;
        plan.run(device.upload_as(positions)?.view(), labels.view_mut())?;
        labels.to_vec()
    }
}
