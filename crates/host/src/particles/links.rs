//! Links: given pairs, triples or quadruples of particles, and the loop over them.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::loops::{Link, LinkKernel, LinkLoop, Linked, Neighborhood, ReadOnly};
use corpuscle_kernels::particles::links::{FindMembers, LinkTables};
use corpuscle_kernels::primitives::rows::Rows;
use rayon::prelude::*;

use super::bind::{self, Use};
use super::loops::launch_each;
use super::queue::{Command, Tables};
use super::{Bind, Links, POSITIONS, ParticleSet};
use crate::device::{BUILTIN, host_memory};
use crate::error::require;
use crate::{Buffer, Device, Module, Real, Result};

pub(super) struct LinkList {
    /// The memberships, with the members' ids.
    records: usize,
    /// The same with their rows.
    by_row: Buffer<u32>,
}

/// A link with its place in the list of all ranks' links.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct NumberedLink<const N: usize> {
    pub members: [u64; N],
    pub index: u32,
    pub kind: u32,
}

#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
struct Membership<const N: usize> {
    number: u32,
    kind: u32,
    members: [u32; N],
}

// SAFETY: it has only `u32`s, and so no padding.
unsafe impl<const N: usize> Pod for Membership<N> {}

impl<T: Real> ParticleSet<T> {
    /// A new list of links, each of `N` different ids. A link ends when one of its members is removed.
    /// In a split set it migrates with its members. Waits.
    pub fn add_links<const N: usize>(&mut self, links: &[[u64; N]]) -> Result<Links<N>> {
        self.add_links_with_kinds(&host_memory::collect(
            links.iter().map(|&members| (members, 0)),
        )?)
    }

    /// The same for links that each have a number, which the kernel gets as `link.kind`.
    pub fn add_links_with_kinds<const N: usize>(
        &mut self,
        links: &[([u64; N], u32)],
    ) -> Result<Links<N>> {
        let numbered = |(index, &(members, kind))| NumberedLink {
            members,
            index: index as u32,
            kind,
        };
        self.add_numbered_links(
            &host_memory::collect(links.iter().enumerate().map(numbered))?,
            links.len(),
        )
    }

    /// Of the `total`, a rank need be given only the links of its own particles, in their order.
    pub(crate) fn add_numbered_links<const N: usize>(
        &mut self,
        links: &[NumberedLink<N>],
        total: usize,
    ) -> Result<Links<N>> {
        const { assert!(N > 0, "a link has members") };
        require(
            total <= (1 << 31) / N,
            "the number of links",
            total,
            format_args!("at most 2^31 / {N}"),
        )?;
        let given_out = self.next_id;
        for &NumberedLink { members, .. } in links {
            let is_usable = (0..N).all(|place| {
                members[place] < given_out && !members[..place].contains(&members[place])
            });
            let expected =
                format_args!("different ids among the {given_out} that the set has given out");
            require(is_usable, "a link", members, expected)?;
            require(
                members.iter().all(|&id| id < 1 << 31),
                "a link",
                members,
                "of ids under 2^31",
            )?;
        }
        let memberships = links.par_iter().flat_map_iter(
            |&NumberedLink {
                 members,
                 index,
                 kind,
             }| {
                let numbers = index * N as u32..;
                (members.into_iter().zip(numbers)).map(move |(id, number)| {
                    (
                        id,
                        Membership {
                            number,
                            kind,
                            members: members.map(|id| id as u32),
                        },
                    )
                })
            },
        );
        let records = self.add_records::<Membership<N>>(&format!("links {}", self.data.len()))?;
        self.write_records(records, memberships)?;
        self.links.push(LinkList {
            records,
            by_row: Buffer::scratch(&self.device, 0)?,
        });
        self.are_members_found = false;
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

    /// A list's memberships, with the members' ids and with their rows.
    pub(super) fn memberships(&self, list: usize) -> [Rows; 2] {
        let LinkList { records, by_row } = &self.links[list];
        let by_id = self.rows_of(self.records[*records].pools[0]);
        [
            by_id,
            Rows::dense(
                by_row.ptr().part(0..by_id.all_words().len()),
                by_id.width as usize,
            ),
        ]
    }

    /// Finds the members' rows, and waits, if those have changed. Collective.
    pub(super) fn find_members(&mut self) -> Result<()> {
        if self.are_members_found {
            return Ok(());
        }
        self.link_ghosts = None;
        for list in 0..self.links.len() {
            self.tidy_records(self.links[list].records)?;
        }
        let flags = self.look_up_members()?;
        if self.is_split() {
            self.find_link_ghosts(&flags)?;
            self.look_up_members()?;
        }
        self.are_members_found = true;
        Ok(())
    }

    /// Enqueues finding the members among the rows and any ghosts. Returns for each list which memberships lack a member.
    fn look_up_members(&mut self) -> Result<Vec<Buffer<u32>>> {
        let (device, (ids, rows)) = (
            &self.device.clone(),
            self.sorted_ids(self.link_ghost_count())?,
        );
        let lists = 0..self.links.len();
        let of_list = |list: usize| {
            let [by_id, _] = self.memberships(list);
            let is_broken = Buffer::scratch(device, by_id.first_words.len())?;
            let find = FindMembers {
                by_id: by_id.all_words(),
                by_row: self.links[list]
                    .by_row
                    .reserve_with_slack(by_id.all_words().len())?,
                words: by_id.width,
                is_broken: is_broken.ptr(),
                ids: ids.ptr(),
                rows: rows.ptr(),
            };
            // SAFETY: all are this set's or this call's, with a row for each membership or each id.
            device
                .stage("loops/members", || unsafe {
                    device.for_each(&BUILTIN, &find)
                })
                .map(|()| is_broken)
        };
        lists.map(of_list).collect()
    }

    /// The members have been found.
    pub(super) fn link_tables(&self, list: usize) -> Result<LinkTables> {
        Ok(LinkTables {
            runs: self.ptr(self.records[self.links[list].records].runs),
            memberships: self.memberships(list)[1].all_words(),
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
