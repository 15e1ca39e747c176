//! Determines which rows go to which ranks, and sends them through pinned host memory.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::distributed::halo::{CountCopies, Destinations, ListCopies};
use corpuscle_kernels::geometry::Entry;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};
use corpuscle_kernels::primitives::sort::KeyStarts;

use crate::device::{BUILTIN, Staging};
use crate::primitives::scan::{ScanPlan, require_indexable};
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Ranks, Real, Result};

/// The communication that one rank has sent for a set's ghost exchanges and migrations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The number of exchanges. Each starts with a small reduction over all ranks.
    pub exchanges: u64,
    /// The number of messages: at most one to each rank per exchange.
    pub messages: u64,
    /// The total size of those messages.
    pub bytes: u64,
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

    pub fn entries(&self) -> Ptr<Entry> {
        self.entries.ptr().part(0..self.sent.iter().sum())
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

pub(crate) struct GhostExchange {
    ranks: Ranks,
    pub traffic: Traffic,
    /// For each particle, the number of parts that it is sent to, as of the last `plan`.
    pub copies: Buffer<u32>,
    starts: Buffer<u64>,
    scan: ScanPlan<u64>,
    sort: SortPlan<u32>,
    keys: Buffer<u32>,
    order: Buffer<u32>,
    listed: Buffer<Entry>,
    rank_starts: Buffer<u32>,
    outbox: Buffer<u32>,
    inbox: Buffer<u32>,
    staged: [Staging; 2],
}

impl GhostExchange {
    pub fn new(device: &Device, ranks: &Ranks) -> Result<Self> {
        Ok(Self {
            ranks: ranks.clone(),
            traffic: Traffic::default(),
            copies: Buffer::scratch(device, 0)?,
            starts: Buffer::scratch(device, 0)?,
            scan: ScanPlan::new(device, 0)?,
            sort: SortPlan::new(device, 0)?,
            keys: Buffer::scratch(device, 0)?,
            order: Buffer::scratch(device, 0)?,
            listed: Buffer::scratch(device, 0)?,
            rank_starts: Buffer::scratch(device, 0)?,
            outbox: Buffer::scratch(device, 0)?,
            inbox: Buffer::scratch(device, 0)?,
            staged: [Staging::new(device), Staging::new(device)],
        })
    }

    /// Computes the `route` that takes the particles to their `destinations`. Collective, and
    /// waits.
    ///
    /// # Safety
    /// The inputs of `destinations` are live on this device, and finite.
    pub unsafe fn plan<T: Real>(
        &mut self,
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
            starts: self.rank_starts.reserve(self.ranks.size() + 1)?,
        };
        let bits = self.ranks.size().next_power_of_two().ilog2();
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
        let sent: Vec<_> = (starts
            .array_windows()
            .map(|[start, end]| u64::from(end - start)))
        .collect();
        let received = self.ranks.all_to_all(&sent)?;
        [route.sent, route.received] =
            [sent, received].map(|counts| counts.into_iter().map(|count| count as usize).collect());
        Ok(())
    }

    /// The send buffer on the device, sized for `rows` rows of `words` words.
    pub fn outbox(&mut self, rows: usize, words: usize) -> Result<Rows> {
        Ok(Rows::dense(
            self.outbox.reserve_with_slack(rows * words)?,
            words,
        ))
    }

    /// Sends the send buffer and returns the received rows, on the device. If any rank passes
    /// `veto`, nothing is sent and all return `None`. `meanwhile` overlaps with the transfer.
    /// Collective, and waits.
    ///
    /// # Safety
    /// The send buffer holds as many rows of `words` words as are sent.
    pub unsafe fn send_and_receive(
        &mut self,
        [sent, received]: [&[usize]; 2],
        words: usize,
        veto: bool,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Rows>> {
        let device = &self.copies.device().clone();
        let [sent, received] =
            [sent, received].map(|rows| rows.iter().map(|rows| rows * words).collect::<Vec<_>>());
        let [outgoing, incoming] = &mut self.staged;
        let outgoing = outgoing.reserve(sent.iter().sum())?;
        let incoming = incoming.reserve(received.iter().sum())?;
        let inbox = self.inbox.reserve_with_slack(incoming.len())?;
        // SAFETY: guaranteed by the caller.
        unsafe { device.download(self.outbox.ptr().part(0..outgoing.len()), outgoing)? };

        let mut worked = Ok(());
        let work = &mut || worked = meanwhile();
        if !(self.ranks).exchange((outgoing, &sent), (incoming, &received), veto, work)? {
            return Ok(None);
        }
        worked?;
        self.traffic.exchanges += 1;
        for (rank, &words) in sent.iter().enumerate() {
            if rank != self.ranks.rank() && words > 0 {
                self.traffic.messages += 1;
                self.traffic.bytes += (words * size_of::<u32>()) as u64;
            }
        }
        // SAFETY: the receive buffer belongs to `self`, and is as long as `incoming`.
        device.stage("halo/receive", || unsafe {
            device.upload_to(inbox, incoming)
        })?;
        Ok(Some(Rows::dense(inbox, words)))
    }
}
