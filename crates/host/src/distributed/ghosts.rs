//! The buffers in which a set's rows go to other ranks, as ghosts or to stay.

use corpuscle_kernels::distributed::halo::Destinations;
use corpuscle_kernels::primitives::rows::Rows;

use super::ranks::{Traffic, cut};
use super::{Messenger, Route, Router};
use crate::{Buffer, Device, Ranks, Real, Result};

pub(crate) struct GhostExchange {
    messenger: Messenger,
    pub router: Router,
    pub traffic: Traffic,
    outbox: Buffer<u32>,
    inbox: Buffer<u32>,
}

impl GhostExchange {
    pub fn new(device: &Device, ranks: &Ranks) -> Result<Self> {
        Ok(Self {
            messenger: Messenger::new(device, ranks),
            router: Router::new(device)?,
            traffic: Traffic::default(),
            outbox: Buffer::scratch(device, 0)?,
            inbox: Buffer::scratch(device, 0)?,
        })
    }

    /// # Safety
    /// As for [`Router::plan`].
    pub unsafe fn plan<T: Real>(
        &mut self,
        destinations: Destinations<T>,
        route: &mut Route,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.router.plan(&self.messenger.ranks, destinations, route) }
    }

    /// The send buffer on the device, sized for `rows` rows of `words` words.
    pub fn outbox(&mut self, rows: usize, words: usize) -> Result<Rows> {
        Ok(Rows::dense(
            self.outbox.reserve_with_slack(rows * words)?,
            words,
        ))
    }

    /// Sends the send buffer and returns the received rows, on the device. Collective, and waits.
    ///
    /// # Safety
    /// The send buffer holds as many rows of `words` words as are sent.
    pub unsafe fn swap(&mut self, counts: [&[usize]; 2], words: usize) -> Result<Rows> {
        // SAFETY: the caller's promise.
        let arrived = unsafe { self.send_and_receive(counts, words, false, &mut || Ok(()))? };
        Ok(arrived.expect("no rank has vetoed"))
    }

    /// The same, but if any rank passes `veto`, nothing is sent and all return `None`. `meanwhile` overlaps with
    /// the transfer.
    ///
    /// # Safety
    /// As for [`swap`](Self::swap).
    pub unsafe fn send_and_receive(
        &mut self,
        [sent, received]: [&[usize]; 2],
        words: usize,
        veto: bool,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Rows>> {
        let inbox = self
            .inbox
            .reserve_with_slack(words * received.iter().sum::<usize>())?;
        let (sent, received) = (
            cut(self.outbox.ptr().address(), 4 * words, sent),
            cut(inbox.address(), 4 * words, received),
        );
        // SAFETY: the caller's promise, and both buffers are `self`'s.
        if !unsafe {
            self.messenger
                .exchange([&sent, &received], veto, meanwhile)?
        } {
            return Ok(None);
        }
        self.traffic.count(&sent, self.messenger.ranks.rank());
        Ok(Some(Rows::dense(inbox, words)))
    }
}
