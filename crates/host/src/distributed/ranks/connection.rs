//! The connection between two or more ranks. It allows a transfer only after a status exchange.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use super::status::{Failure, Operation, Status};
use super::transport::Transport;
use super::{RankInfo, Traffic};
use crate::{Error, Result};

/// Error messages sent to other ranks are truncated to this length.
const MESSAGE_BYTES: usize = 4096;

pub struct Connection {
    place: RankInfo,
    channel: Mutex<Channel>,
}

pub struct Channel {
    pub transport: Transport,
    pub traffic: Traffic,
    /// The same on all ranks. Once it is set, no rank communicates again.
    failure: Option<Failure>,
}

impl Connection {
    #[cfg(feature = "mpi")]
    pub fn new(transport: Transport) -> Self {
        let (place, failure) = (transport.place(), None);
        let channel = Mutex::new(Channel {
            transport,
            traffic: Traffic::default(),
            failure,
        });
        Self { place, channel }
    }

    pub fn place(&self) -> RankInfo {
        self.place
    }

    pub fn traffic(&self) -> Traffic {
        self.channel
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .traffic
    }

    /// Exchanges status, and in the same message replaces `maxima` by their maxima over all ranks.
    /// On `Ok` every rank is in this operation, and must go on to the transfer.
    pub fn begin(
        &self,
        operation: Operation,
        size: usize,
        maxima: &mut [f64],
    ) -> Result<MutexGuard<'_, Channel>> {
        let mut channel = self.channel()?;
        let status = Status::present(operation, size, maxima);
        channel.exchange_status(status, "")?.read_maxima(maxima);
        Ok(channel)
    }

    pub fn fail(&self, message: String) -> Error {
        let rank = self.place.rank;
        let result = (self.channel())
            .and_then(|mut channel| channel.exchange_status(Status::failed(rank), &message));
        result.err().unwrap_or(Error::OnRank { rank, message })
    }

    fn channel(&self) -> Result<MutexGuard<'_, Channel>> {
        match self.channel.try_lock() {
            Ok(channel) => Ok(channel),
            // A panic does not interrupt a transfer, so the channel is still consistent.
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(Error::Mpi {
                problem: "another collective call on these ranks is under way",
            }),
        }
    }
}

impl Channel {
    /// `message` is broadcast if `status` reports a failure.
    fn exchange_status(&mut self, mut status: Status, message: &str) -> Result<Status> {
        if self.failure.is_none() {
            self.transport.check_usable()?;
            let words = bytemuck::cast_slice_mut(std::slice::from_mut(&mut status));
            self.transport.maxima(words);
            self.failure = status.failure();
            if let Some(Failure::Failed { rank, message: all }) = &mut self.failure {
                *all = broadcast_message(&mut self.transport, *rank, message);
            }
        }
        match &self.failure {
            Some(failure) => Err(failure.clone().into()),
            None => Ok(status),
        }
    }
}

fn broadcast_message(transport: &mut Transport, root: usize, message: &str) -> String {
    let mut bytes = [0; MESSAGE_BYTES];
    let len = message.floor_char_boundary(MESSAGE_BYTES);
    bytes[..len].copy_from_slice(&message.as_bytes()[..len]);
    transport.broadcast(root, &mut bytes);
    let padded = String::from_utf8_lossy(&bytes);
    padded.trim_end_matches('\0').to_owned()
}

impl Drop for Connection {
    fn drop(&mut self) {
        let channel = self
            .channel
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        // Only the ranks that are still working need the error.
        let _ = channel.exchange_status(Status::left(self.place.rank), "");
    }
}
