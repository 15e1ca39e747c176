//! The stages of friends-of-friends.

use std::fmt;

use corpuscle_kernels::spatial::groups::{
    CountMembers, Label, LinkFriends, Links, ListGroups, RankGroups, Roots, Seed,
};

use super::FriendsOfFriends;
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::primitives::sort::SortPlan;
use crate::spatial::traversal::{Tree, TreePlan};
use crate::{Buffer, Device, Real, Result, View, ViewMut};

/// [`FriendsOfFriends`] ready to run on a device, in the precision `T`.
pub struct GroupPlan<T: Real> {
    settings: FriendsOfFriends,
    tree: TreePlan<T>,
    parents: Buffer<u32>,
    /// Holds each place's leaf at first.
    sizes: Buffer<u32>,
    lowest: Buffer<u64>,
    keys: Buffer<u64>,
    listed: Buffer<u32>,
    count: Buffer<u32>,
    sort: SortPlan<u64>,
}

impl<T: Real> GroupPlan<T> {
    pub(super) fn bytes_needed(
        settings: &FriendsOfFriends,
        device: &Device,
        particles: usize,
    ) -> u64 {
        let groups = particles / settings.min_members;
        let parts = [
            TreePlan::<T>::scratch_bytes(device, particles),
            bytes_of::<[u32; 4]>(particles),
            bytes_of::<[u32; 3]>(groups),
            bytes_of::<u32>(1),
            SortPlan::<u64>::scratch_bytes(device, groups),
        ];
        parts.into_iter().fold(0, u64::saturating_add)
    }

    pub(super) fn new(
        settings: &FriendsOfFriends,
        device: &Device,
        particles: usize,
    ) -> Result<Self> {
        let (length, limit) = (
            settings.linking_length,
            if size_of::<T>() == 4 { 1e15 } else { 1e90 },
        );
        let range = format_args!("from {:e} to {limit:e} in {}", 1.0 / limit, T::NAME);
        require(
            (1.0 / limit..=limit).contains(&length),
            "the linking length",
            length,
            range,
        )?;
        let (tree, groups) = (
            TreePlan::new(device, settings.domain, particles)?,
            particles / settings.min_members,
        );
        Ok(Self {
            settings: *settings,
            tree,
            parents: Buffer::scratch(device, particles)?,
            sizes: Buffer::scratch(device, particles)?,
            lowest: Buffer::scratch(device, particles)?,
            keys: Buffer::scratch(device, groups)?,
            listed: Buffer::scratch(device, groups)?,
            count: Buffer::scratch(device, 1)?,
            sort: SortPlan::new(device, groups)?,
        })
    }

    /// Enqueues storing each particle's group, and returns the number of groups, for which it waits. They
    /// count from 0 by falling size, and those of one size by their first particles.
    #[inline(never)]
    pub fn run(&mut self, positions: View<'_, [T; 3]>, labels: ViewMut<'_, i32>) -> Result<usize> {
        let (device, count) = (&self.count.device().clone(), positions.len());
        let labels = labels.view().checked("labels", device, count)?;
        let tree = self.tree.build(positions)?;
        if count == 0 {
            return Ok(0);
        }
        let roots = Roots {
            order: tree.nodes.order,
            parents: self.parents.reserve(count)?,
            sizes: self.sizes.reserve(count)?,
            lowest: self.lowest.reserve(count)?,
        };
        let links = Links {
            tree,
            length: self.settings.linking_length,
            limits: self.limits(&tree),
            clique_limit: (self.settings.linking_length * (1.0 - 4.0 * T::EPSILON)).powi(2),
            parents: roots.parents,
            leaves: roots.sizes,
        };
        let (most, index_bits) = (
            count / self.settings.min_members,
            count.next_power_of_two().ilog2(),
        );
        let list = ListGroups {
            roots,
            min_members: self.settings.min_members as u64,
            index_bits: index_bits.into(),
            keys: self.keys.reserve(most)?,
            listed: self.listed.reserve(most)?,
            count: self.count.ptr(),
        };
        // SAFETY: the labels are checked and exclusive, the rest is this plan's with the lengths that it
        // needs, and each stage follows those that it reads.
        unsafe {
            device.stage("groups/link", || {
                device.for_each(&BUILTIN, &Seed(links))?;
                device.for_each(&BUILTIN, &LinkFriends(links))
            })?;
            device.stage("groups/count", || {
                self.sizes.clear()?;
                self.lowest.fill(u8::MAX)?;
                self.count.clear()?;
                device.for_each(&BUILTIN, &CountMembers(roots))?;
                device.for_each(&BUILTIN, &list)
            })?;
            let groups = self.count.to_vec()?[0] as usize;
            self.sort.run(
                self.keys.first_mut(groups),
                self.listed.first_mut(groups),
                0..2 * index_bits,
            )?;
            let rank = RankGroups {
                listed: self.listed.ptr().part(0..groups),
                labels: roots.sizes,
            };
            device.stage("groups/label", || {
                device.for_each(&BUILTIN, &rank)?;
                device.for_each(&BUILTIN, &Label { roots, labels })
            })?;
            Ok(groups)
        }
    }

    /// A distance across a face of the box has the rounding error of the box's side.
    fn limits(&self, tree: &Tree<T>) -> [f64; 2] {
        let length = self.settings.linking_length;
        let longest = tree
            .periods
            .into_iter()
            .filter(|side| side.is_finite())
            .fold(0.0, f64::max);
        let margin = T::EPSILON * (2.0 * longest + 4.0 * length);
        [
            if margin < length {
                (length - margin).powi(2)
            } else {
                -1.0
            },
            (length + margin).powi(2),
        ]
    }
}

impl<T: Real> fmt::Debug for GroupPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "GroupPlan({:?} on {})",
            self.settings,
            self.count.device()
        )
    }
}
