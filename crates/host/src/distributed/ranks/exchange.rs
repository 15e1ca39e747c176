//! All-to-all transfers.

use bytemuck::Pod;
use corpuscle_kernels::Ptr;

use super::status::Operation;
use super::{Ranks, transport};
use crate::Result;
use crate::device::host_memory;
use crate::error::require_len;

/// The particles and parts of meshes that one rank has sent to the others.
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

impl Traffic {
    pub(crate) fn count(&mut self, sent: &[Ptr<u8>], own: usize) {
        self.exchanges += 1;
        for (_, part) in sent
            .iter()
            .enumerate()
            .filter(|(rank, part)| *rank != own && !part.is_empty())
        {
            self.messages += 1;
            self.bytes += part.len() as u64;
        }
    }
}

impl Ranks {
    /// What this rank has sent in this group so far.
    pub fn traffic(&self) -> Traffic {
        (self.connection.as_ref()).map_or_else(Traffic::default, |connection| connection.traffic())
    }

    /// Sends `counts[r]` to rank `r`, and returns what each rank sent here. Collective.
    pub(crate) fn all_to_all(&self, counts: &[usize]) -> Result<Vec<usize>> {
        require_len("counts", counts.len(), self.size()).map_err(|error| self.fail(error))?;
        let mut received = counts.to_vec();
        if let Some(connection) = &self.connection {
            let mut channel = connection.begin(Operation::AllToAll, 0, &mut [])?;
            channel.transport.all_to_all(counts, &mut received);
        }
        Ok(received)
    }

    /// Sends the first `counts[0]` of the `values` to rank 0, the next `counts[1]` to rank 1, and so on. Returns
    /// what arrives here in the order of the ranks, and how many came from each. Collective.
    pub fn redistribute<V: Pod>(
        &self,
        values: &[V],
        counts: &[usize],
    ) -> Result<(Vec<V>, Vec<usize>)> {
        let total = counts.iter().copied().fold(0, usize::saturating_add);
        require_len("values", values.len(), total).map_err(|error| self.fail(error))?;
        let arrivals = self.all_to_all(counts)?;
        let mut arrived =
            host_memory::zeros::<V>(arrivals.iter().sum()).map_err(|error| self.fail(error))?;
        let own = |counts: &[usize]| {
            let start: usize = counts[..self.rank()].iter().sum();
            start..start + counts[self.rank()]
        };
        arrived[own(&arrivals)].copy_from_slice(&values[own(counts)]);
        let sent = cut(values.as_ptr() as u64, size_of::<V>(), counts);
        let received = cut(arrived.as_mut_ptr() as u64, size_of::<V>(), &arrivals);
        // SAFETY: both are on the host, and borrowed.
        unsafe { self.exchange(&sent, &received, false, &mut || {})? };
        Ok((arrived, arrivals))
    }

    /// Sends each value to its `rank`. They arrive in the order of the senders, and of each sender's list. Collective.
    ///
    /// # Panics
    /// If there is no such rank.
    pub fn deal<V: Pod>(&self, values: Vec<V>, rank: impl Fn(&V) -> usize) -> Result<Vec<V>> {
        if self.size() == 1 {
            return Ok(values);
        }
        let mut counts = vec![0; self.size()];
        values.iter().for_each(|value| counts[rank(value)] += 1);
        let mut places = Vec::from_iter(
            (counts.iter()).scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))),
        );
        let mut grouped = host_memory::zeros(values.len()).map_err(|error| self.fail(error))?;
        for value in values {
            let place = &mut places[rank(&value)];
            grouped[*place] = value;
            *place += 1;
        }
        Ok(self.redistribute(&grouped, &counts)?.0)
    }

    /// Whether [`exchange`](Self::exchange) takes a GPU's memory.
    pub(crate) fn takes_gpu_memory(&self) -> bool {
        self.connection.is_some() && transport::takes_gpu_memory()
    }

    /// Sends one part to each other rank and receives one from it, and calls `meanwhile` during the transfer.
    /// If any rank passes `veto`, nothing is sent and all return `false`. Collective.
    ///
    /// # Safety
    /// The parts are contiguous, as long as the other rank's, and live where MPI takes them. Those that are
    /// received are exclusive, and `meanwhile` writes none.
    pub(crate) unsafe fn exchange(
        &self,
        sent: &[Ptr<u8>],
        received: &[Ptr<u8>],
        veto: bool,
        meanwhile: &mut dyn FnMut(),
    ) -> Result<bool> {
        let mut vetoed = [f64::from(veto)];
        let channel = (self.connection.as_ref())
            .map(|connection| connection.begin(Operation::Exchange, 0, &mut vetoed))
            .transpose()?;
        match channel {
            _ if vetoed != [0.0] => return Ok(false),
            Some(mut channel) => {
                channel.traffic.count(sent, self.rank());
                // SAFETY: the caller's promise.
                unsafe { channel.transport.exchange(sent, received, meanwhile) }
            }
            None => meanwhile(),
        }
        Ok(true)
    }
}

/// The bytes of consecutive parts from `address` on, with so many elements of `size` bytes each.
pub(crate) fn cut(mut address: u64, size: usize, counts: &[usize]) -> Vec<Ptr<u8>> {
    Vec::from_iter(counts.iter().map(|count| {
        let part = Ptr::new(address, count * size, 1);
        address += part.len() as u64;
        part
    }))
}
