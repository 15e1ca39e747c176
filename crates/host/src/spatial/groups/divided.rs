//! Friends-of-friends for particles that are divided among ranks.
//!
//! Each particle goes to every part within the linking length, and each rank links what it has got. Its groups are
//! *fragments*. A particle's *root* is the lowest index that it is known to be connected with. Roots pass from
//! particles to their fragments and back, until none changes: once for each face that the longest chain crosses.

use std::cmp::Reverse;
use std::collections::HashMap;

use corpuscle_kernels::Ptr;

use super::FriendsOfFriends;
use crate::distributed::{Load, Messenger, Partition, PeriodicImages};
use crate::error::require;
use crate::spatial::delivery::Delivery;
use crate::spatial::neighbors::{ExtentPlan, inputs};
use crate::{Ranks, Real, Result, View};

impl FriendsOfFriends {
    /// The [labels](super::GroupPlan::run) of this rank's particles, and the number of groups. They are those that
    /// one process finds for all ranks' positions in their order. Collective, and waits.
    #[inline(never)]
    pub fn labels_divided<T: Real>(
        &self,
        ranks: &Ranks,
        positions: View<'_, [T; 3]>,
    ) -> Result<(Vec<i32>, usize)> {
        let (device, count) = (positions.device(), positions.len());
        let mut plan = self.min_members(1).plan::<T>(device, 0)?;
        let (own, messenger) = (
            inputs::<T, 3>(device, positions.ptr(), 0.0),
            &mut Messenger::new(device, ranks),
        );
        // SAFETY: the view is on this device, and its extent is checked before it is sampled.
        let delivery = unsafe {
            ExtentPlan::new(device)?.measure(&self.domain, &own)?;
            let partition = Partition::new(
                device,
                self.domain,
                Load::sample(device, self.domain, own, Ptr::EMPTY)?.cuts(ranks, None)?,
            )?;
            let width = 1.0001 * self.linking_length + partition.rounding::<T>();
            let destinations =
                partition.to_neighbors(own, None, width, PeriodicImages::SplitAxes)?;
            // A shift would round the position, and the search finds the images by itself.
            Delivery::unshifted(messenger, &partition, destinations)?
        };
        let mut fragments = device.zeros(delivery.bodies.len())?;
        let fragment_count = plan.run(delivery.bodies.view().positions(), fragments.view_mut())?;
        let (fragments, (sources, [sent, received])) =
            (fragments.to_vec()?, delivery.into_route()?);
        drop(plan);

        let counts = ranks.all_gather(&[count as u64])?;
        let first: u64 = counts[..ranks.rank()].iter().sum();
        let mut roots = Vec::from_iter(first..first + count as u64);
        loop {
            let (mut arrived, _) = ranks.redistribute(
                &Vec::from_iter(sources.iter().map(|&source| roots[source as usize])),
                &sent,
            )?;
            let mut lowest = vec![u64::MAX; fragment_count];
            for (&fragment, &root) in fragments.iter().zip(&arrived) {
                lowest[fragment as usize] = lowest[fragment as usize].min(root);
            }
            for (&fragment, root) in fragments.iter().zip(&mut arrived) {
                *root = lowest[fragment as usize];
            }
            let mut has_changed = [0.0];
            for (&source, root) in sources
                .iter()
                .zip(ranks.redistribute(&arrived, &received)?.0)
            {
                if root < roots[source as usize] {
                    (roots[source as usize], has_changed) = (root, [1.0]);
                }
            }
            ranks.max(&mut has_changed)?;
            if has_changed == [0.0] {
                return self.label_roots(ranks, &roots, &counts);
            }
        }
    }

    /// A group's members are counted on the rank that has its root. `counts` has each rank's number of particles.
    fn label_roots(
        &self,
        ranks: &Ranks,
        roots: &[u64],
        counts: &[u64],
    ) -> Result<(Vec<i32>, usize)> {
        let tally = |mut entries: Vec<[u64; 2]>| {
            entries.sort_unstable();
            Vec::from_iter(
                entries
                    .chunk_by(|a, b| a[0] == b[0])
                    .map(|run| [run[0][0], run.iter().map(|entry| entry[1]).sum()]),
            )
        };
        let own = tally(roots.iter().map(|&root| [root, 1]).collect());
        let (mut end, mut before) = (0, 0);
        let to_ranks = Vec::from_iter(counts.iter().map(|count| {
            end += count;
            let start = std::mem::replace(&mut before, own.partition_point(|entry| entry[0] < end));
            before - start
        }));
        let mut groups = tally(ranks.redistribute(&own, &to_ranks)?.0);
        groups.retain(|&[_, members]| members >= self.min_members as u64);
        let mut groups = ranks.all_gather(&groups)?;
        require(
            groups.len() < 1 << 31,
            "the number of groups",
            groups.len(),
            "under 2^31",
        )?;
        groups.sort_unstable_by_key(|&[root, members]| (Reverse(members), root));
        let labels: HashMap<u64, i32> = groups.iter().map(|group| group[0]).zip(0..).collect();
        Ok((
            roots
                .iter()
                .map(|root| *labels.get(root).unwrap_or(&-1))
                .collect(),
            groups.len(),
        ))
    }
}
