//! Links: given pairs, triples or quadruples of particles, and the loop over them.

use corpuscle_kernels::loops::{Link, LinkKernel, LinkLoop, Linked, Neighborhood, ReadOnly};
use corpuscle_kernels::particles::links::{FindRows, LinkTables, REMOVED};
use rayon::prelude::*;

use super::bind::{self, Use};
use super::loops::launch_each;
use super::queue::{Command, Tables};
use super::{Bind, IDS, Links, POSITIONS, ParticleSet};
use crate::device::{BUILTIN, host_memory};
use crate::error::require;
use crate::primitives::scan::require_indexable;
use crate::{Buffer, Device, Module, Real, Result};

/// The buffers behind [`LinkTables`].
pub(super) struct LinkList {
    members: Buffer<u32>,
    memberships: Buffer<u32>,
    starts: Buffer<u32>,
    rows: Buffer<u32>,
    /// The set's arrangement that the rows are of.
    arrangement: Option<u64>,
}

impl<T: Real> ParticleSet<T> {
    /// A new list of links, each of `N` different ids. A link ends when one of its members is removed.
    /// Waits.
    pub fn add_links<const N: usize>(&mut self, links: &[[u64; N]]) -> Result<Links<N>> {
        const { assert!(N > 0, "a link has members") };
        self.require_whole("links")?;
        let given_out = self.next_id;
        for link in links {
            let is_usable = (0..N)
                .all(|place| link[place] < given_out && !link[..place].contains(&link[place]));
            let expected =
                format_args!("different ids among the {given_out} that the set has given out");
            require(is_usable, "a link", link, expected)?;
        }
        let members = links.as_flattened();
        let ids = members
            .iter()
            .max()
            .map_or(0, |&highest| highest as usize + 1);
        require_indexable(members.len().max(ids))?;
        let mut memberships = host_memory::collect(0..members.len() as u32)?;
        memberships
            .par_sort_unstable_by_key(|&membership| (members[membership as usize], membership));
        let start = |id: usize| {
            memberships.partition_point(|&membership| members[membership as usize] < id as u64)
                as u32
        };
        self.links.push(LinkList {
            members: self
                .device
                .upload(&host_memory::collect(members.iter().map(|&id| id as u32))?)?,
            starts: self
                .device
                .upload(&host_memory::collect((0..ids + 1).map(start))?)?,
            memberships: self.device.upload(&memberships)?,
            rows: Buffer::scratch(&self.device, ids)?,
            arrangement: None,
        });
        Ok(Links(self.key(self.links.len() - 1)))
    }

    /// Enqueues `kernel` on each particle and its `links`. `own` has a handle for each of its declared
    /// types, `other` one for each column that it reads of the members, and `module` lists `LinkLoop<K>`.
    pub fn link_loop<K, const N: usize, Other: ReadOnly>(
        &mut self,
        module: &Module,
        links: Links<N>,
        kernel: K,
        own: impl Bind<K::Own>,
        other: impl Bind<Other>,
    ) -> Result<()>
    where
        K: LinkKernel<Link = Link<T, N, Other>>,
    {
        self.queue.check::<LinkLoop<K>>(module)?;
        let command = Command {
            links: Some(self.index(links.0)?),
            others: self.indices(other)?,
            ..self.command(
                module,
                kernel,
                bind::list(own),
                launch_links::<T, K, N, Other>,
            )?
        };
        for &(index, used) in &command.own {
            let is_read = index == POSITIONS || command.others.contains(&index);
            require(
                used == Use::Reads || !is_read,
                "what a loop over links changes",
                &self.data[index].name,
                "neither the position nor a column that it reads of the members",
            )?;
        }
        self.submit(command)
    }

    /// Enqueues finding the members' rows, if those have changed.
    pub(super) fn link_tables(&mut self, index: usize) -> Result<LinkTables> {
        let ids = self.ptr(IDS);
        let list = &mut self.links[index];
        if list.arrangement != Some(self.arrangement) {
            list.rows.fill(REMOVED as u8)?;
            // SAFETY: both are this set's.
            unsafe {
                self.device.for_each(
                    &BUILTIN,
                    &FindRows {
                        ids,
                        rows: list.rows.ptr(),
                    },
                )?
            };
            list.arrangement = Some(self.arrangement);
        }
        Ok(LinkTables {
            members: list.members.ptr(),
            memberships: list.memberships.ptr(),
            starts: list.starts.ptr(),
            rows: list.rows.ptr(),
            ids,
            periods: [0, 1, 2].map(|axis| self.domain.period(axis).into()),
            to_fractions: self.domain.to_fractions()?.map(Into::into),
        })
    }
}

/// # Safety
/// The slots and the tables are live on `device` and of the kernel's types, and the loop changes nothing
/// that it reads of the members.
unsafe fn launch_links<
    T: Real,
    K: LinkKernel<Link = Link<T, N, Other>>,
    const N: usize,
    Other: ReadOnly,
>(
    device: &Device,
    module: &Module,
    around: &Neighborhood<T>,
    tables: &Tables<T>,
) -> Result<()> {
    let kernel = LinkLoop::<K>::new(Linked {
        job: around.job,
        tables: tables.links,
        positions: tables.positions,
        others: around.others,
    });
    // SAFETY: the caller's promise, and each particle is visited once.
    device.stage("loops/links", || unsafe {
        launch_each::<_, K::Own>(
            device,
            module,
            &around.job,
            kernel,
            1024,
            #[inline(always)]
            |kernel, row, totals| kernel.visit(row, totals),
        )
    })
}
