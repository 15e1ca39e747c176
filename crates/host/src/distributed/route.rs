//! Determines which rows go to which ranks.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::distributed::halo::{AddToOwners, CountCopies, Destinations, ListCopies};
use corpuscle_kernels::geometry::Entry;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};
use corpuscle_kernels::primitives::sort::KeyStarts;

use crate::device::BUILTIN;
use crate::primitives::scan::{ScanPlan, require_indexable};
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Ranks, Real, Result};

/// The particles that some entries are copies of.
pub(crate) fn sources(entries: Ptr<Entry>) -> Ptr<u32> {
    let address = entries.address() + std::mem::offset_of!(Entry, source) as u64;
    Ptr::new(address, entries.len(), entries.stride())
}

/// Enqueues adding each row of `terms` to its source's row of `sums`. Both consist of `R`s.
///
/// # Safety
/// All are live on `device`. The terms are as wide as the sums, which are exclusive and have the sources.
pub(crate) unsafe fn add_to_sources<R: Real>(
    device: &Device,
    sources: Ptr<u32>,
    terms: Rows,
    sums: Rows,
) -> Result<()> {
    let words = size_of::<R>() / 4;
    (0..sums.width as usize)
        .step_by(words)
        .try_for_each(|start| {
            let add = AddToOwners::<R> {
                sources,
                terms: terms.words(start..start + words).cast(),
                sums: sums.words(start..start + words).cast(),
            };
            // SAFETY: the caller's promise.
            device.stage("halo/unpack", || unsafe { device.for_each(&BUILTIN, &add) })
        })
}

/// A communication pattern: the rows to send, grouped by rank, and the number to receive from each.
pub(crate) struct Route {
    entries: Buffer<Entry>,
    sent: Vec<usize>,
    received: Vec<usize>,
}

impl Route {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            entries: Buffer::scratch(device, 0)?,
            sent: Vec::new(),
            received: Vec::new(),
        })
    }

    /// From a list of the rank and the row of each copy, in the order of the ranks. Collective, and waits.
    pub fn listed(device: &Device, ranks: &Ranks, copies: &[[u32; 2]]) -> Result<Self> {
        let mut sent = vec![0; ranks.size()];
        copies
            .iter()
            .for_each(|&[rank, _]| sent[rank as usize] += 1);
        let entry = |&[_, source]: &[u32; 2]| Entry {
            source,
            image: [0; 3],
        };
        Ok(Self {
            entries: device.upload(&Vec::from_iter(copies.iter().map(entry)))?,
            received: ranks.all_to_all(&sent)?,
            sent,
        })
    }

    pub fn entries(&self) -> Ptr<Entry> {
        self.entries.ptr().part(0..self.sent.iter().sum())
    }

    /// The row that each entry is a copy of.
    pub fn sources(&self) -> Ptr<u32> {
        sources(self.entries())
    }

    pub fn arrivals(&self) -> usize {
        self.received.iter().sum()
    }

    /// The send and receive counts per rank, for sending from owners to ghosts.
    pub fn outward(&self) -> [&[usize]; 2] {
        [&self.sent, &self.received]
    }

    /// The same for sending from ghosts back to owners.
    pub fn backward(&self) -> [&[usize]; 2] {
        [&self.received, &self.sent]
    }
}

/// The scratch memory for finding routes.
pub(crate) struct Router {
    /// For each particle, the number of parts that it is sent to, as of the last `plan`.
    pub copies: Buffer<u32>,
    starts: Buffer<u64>,
    scan: ScanPlan<u64>,
    sort: SortPlan<u32>,
    keys: Buffer<u32>,
    order: Buffer<u32>,
    listed: Buffer<Entry>,
    rank_starts: Buffer<u32>,
}

impl Router {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            copies: Buffer::scratch(device, 0)?,
            starts: Buffer::scratch(device, 0)?,
            scan: ScanPlan::new(device, 0)?,
            sort: SortPlan::new(device, 0)?,
            keys: Buffer::scratch(device, 0)?,
            order: Buffer::scratch(device, 0)?,
            listed: Buffer::scratch(device, 0)?,
            rank_starts: Buffer::scratch(device, 0)?,
        })
    }

    /// Computes the `route` that takes the particles to their `destinations`. Collective, and
    /// waits.
    ///
    /// # Safety
    /// The inputs of `destinations` are live on this device, and finite.
    pub unsafe fn plan<T: Real>(
        &mut self,
        ranks: &Ranks,
        destinations: Destinations<T>,
        route: &mut Route,
    ) -> Result<()> {
        let (device, len) = (&self.copies.device().clone(), destinations.inputs.count());
        let (copies, sums) = (
            self.copies.reserve_with_slack(len)?,
            self.starts.reserve_with_slack(len + 1)?,
        );
        let (starts, mut total) = (sums.part(0..len), [0]);
        // SAFETY: guaranteed by the caller, and each particle has a count and a start.
        unsafe {
            device.for_each(
                &BUILTIN,
                &CountCopies {
                    destinations,
                    copies,
                },
            )?;
            (self.scan).run_unchecked(copies, starts, sums.part(len..len + 1))?;
            device.download(sums.part(len..len + 1), &mut total)?;
        }
        let total = total[0] as usize;
        require_indexable(total)?;
        let list = ListCopies {
            destinations,
            starts,
            ranks: self.keys.reserve_with_slack(total)?,
            entries: self.listed.reserve_with_slack(total)?,
        };
        let pick = PickRows::some(
            Rows::of(list.entries),
            Rows::of(route.entries.reserve_with_slack(total)?),
            self.order.reserve_with_slack(total)?,
        );
        let bounds = KeyStarts {
            keys: list.ranks,
            starts: self.rank_starts.reserve(ranks.size() + 1)?,
        };
        let bits = ranks.size().next_power_of_two().ilog2();
        // SAFETY: guaranteed by the caller, and there is room for the copies that were counted.
        unsafe {
            device.for_each(&BUILTIN, &list)?;
            (self.sort).order(
                self.keys.first_mut(total),
                self.order.first_mut(total),
                0..bits,
            )?;
            device.for_each(&BUILTIN, &pick)?;
            device.for_each(&BUILTIN, &bounds)?;
        }
        let starts = self.rank_starts.to_vec()?;
        route.sent = Vec::from_iter(
            starts
                .array_windows()
                .map(|[start, end]| (end - start) as usize),
        );
        route.received = ranks.all_to_all(&route.sent)?;
        Ok(())
    }
}
