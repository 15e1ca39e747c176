//! The members of links that are on other ranks. Their copies follow a column's own rows.
//!
//! A link may reach any distance, so its members are found by id. Where a link spans two ranks, both see a member
//! missing. So each reports only the members of such links, to rank `id % size`, which tells the owner who needs a copy.

use std::collections::HashMap;

use corpuscle_kernels::particles::links::{HEAD, MISSING};
use corpuscle_kernels::primitives::rows::{PickRows, Rows};

use super::{IDS, ParticleSet};
use crate::device::BUILTIN;
use crate::distributed::Route;
use crate::primitives::compact::CompactPlan;
use crate::{Buffer, Real, Result};

pub(super) struct LinkGhosts {
    route: Route,
    /// For each column that has ghosts, the version that they are of.
    versions: HashMap<usize, u64>,
}

/// An id, its row on a rank or else [`MISSING`], and that rank.
type End = [u32; 3];

impl<T: Real> ParticleSet<T> {
    pub(super) fn link_ghost_count(&self) -> usize {
        self.link_ghosts
            .as_ref()
            .map_or(0, |ghosts| ghosts.route.arrivals())
    }

    /// `flags` tell for each list which memberships lack a member. Fetches the ghosts' ids. Collective, and waits.
    pub(super) fn find_link_ghosts(&mut self, flags: &[Buffer<u32>]) -> Result<()> {
        let mut ends = Vec::new();
        for (list, is_broken) in flags.iter().enumerate() {
            self.list_loose_ends(list, is_broken, &mut ends)?;
        }
        ends.sort_unstable();
        ends.dedup();
        let ranks = &self.ranks;
        let mut ends = ranks.deal(ends, |&[id, ..]| id as usize % ranks.size())?;
        ends.sort_unstable();
        // The owner comes first among the ends of an id. A particle that has been removed has none.
        let mut orders = Vec::new();
        for ends in ends
            .chunk_by(|a, b| a[0] == b[0])
            .filter(|ends| ends[0][1] != MISSING)
        {
            let [_, row, owner] = ends[0];
            orders.extend(ends[1..].iter().map(|&[.., rank]| [owner, rank, row]));
        }
        let orders = ranks.deal(orders, |&[owner, ..]| owner as usize)?;
        let mut copies = Vec::from_iter(orders.into_iter().map(|[_, rank, row]| [rank, row]));
        copies.sort_unstable();
        let route = Route::listed(&self.device, ranks, &copies)?;
        self.link_ghosts = Some(LinkGhosts {
            route,
            versions: HashMap::new(),
        });
        self.fetch_link_ghosts([IDS])
    }

    /// Adds the particle and the missing members of each membership that `is_broken`. Waits.
    fn list_loose_ends(
        &self,
        list: usize,
        is_broken: &Buffer<u32>,
        ends: &mut Vec<End>,
    ) -> Result<()> {
        let (device, len, [by_id, by_row]) =
            (&self.device, is_broken.len(), self.memberships(list));
        let (mut broken, mut count) = (Buffer::scratch(device, len)?, Buffer::scratch(device, 1)?);
        CompactPlan::new(device, len)?.run(
            is_broken.view(),
            broken.view_mut(),
            count.view_mut(),
        )?;
        let (broken, words) = (
            broken.ptr().part(0..count.to_vec()?[0] as usize),
            by_id.width as usize,
        );
        let download = |all: Rows| {
            let some = Buffer::scratch(device, words * broken.len())?;
            // SAFETY: the memberships are this set's, and there is a row for each that is broken.
            unsafe {
                device.for_each(
                    &BUILTIN,
                    &PickRows::some(all, Rows::dense(some.ptr(), words), broken),
                )?
            };
            some.to_vec()
        };
        for (ids, rows) in download(by_id)?
            .chunks(words)
            .zip(download(by_row)?.chunks(words))
        {
            let own = HEAD + ids[0] as usize % (words - HEAD);
            let loose = (HEAD..words).filter(|&word| word == own || rows[word] == MISSING);
            ends.extend(loose.map(|word| [ids[word], rows[word], self.ranks.rank() as u32]));
        }
        Ok(())
    }

    /// Brings the ghosts of these columns up to date. Collective, and waits if any was not.
    pub(super) fn fetch_link_ghosts(
        &mut self,
        columns: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        let Some(mut ghosts) = self.link_ghosts.take() else {
            return Ok(());
        };
        let fetched = self.fetch_stale(&mut ghosts, columns);
        self.link_ghosts = Some(ghosts);
        fetched
    }

    fn fetch_stale(
        &mut self,
        LinkGhosts { route, versions }: &mut LinkGhosts,
        columns: impl IntoIterator<Item = usize>,
    ) -> Result<()> {
        let is_stale = |column: &usize| versions.get(column) != Some(&self.data[*column].version);
        let manifest = self.manifest(columns.into_iter().filter(is_stale));
        if manifest.words == 0 {
            return Ok(());
        }
        let rows = self.len..self.len + route.arrivals();
        for column in manifest.columns() {
            self.data[column].reserve(rows.start, rows.end)?;
        }
        // SAFETY: the ghosts are forgotten when the rows change, and each column has room for them.
        unsafe {
            let arrived = self.send(route, &manifest)?;
            self.unpack(&manifest, arrived, rows)?;
        }
        versions.extend(
            manifest
                .columns()
                .map(|column| (column, self.data[column].version)),
        );
        Ok(())
    }
}
