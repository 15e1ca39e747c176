//! The connection between two or more ranks, which hands out its transport only after a roll call.

use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use super::Place;
use super::roll_call::{Answer, Breakdown, Operation};
use super::transport::Transport;
use crate::{Error, Result};

/// The most of a failure's message that the other ranks get.
const MESSAGE_BYTES: usize = 4096;

pub struct Link {
    place: Place,
    line: Mutex<Line>,
}

pub struct Line {
    pub transport: Transport,
    /// The same on all ranks, none of which communicates once it is set.
    breakdown: Option<Breakdown>,
}

impl Link {
    #[cfg(feature = "mpi")]
    pub fn new(transport: Transport) -> Self {
        let (place, breakdown) = (transport.place(), None);
        let line = Mutex::new(Line {
            transport,
            breakdown,
        });
        Self { place, line }
    }

    pub fn place(&self) -> Place {
        self.place
    }

    /// The roll call, which also replaces a few `maxima` by those over all ranks. On `Ok` every
    /// rank is in this operation, and nothing may keep one from the transfer.
    pub fn begin(
        &self,
        operation: Operation,
        size: usize,
        maxima: &mut [f64],
    ) -> Result<MutexGuard<'_, Line>> {
        let mut line = self.line()?;
        let answer = Answer::present(operation, size, maxima);
        line.roll_call(answer, "")?.read_maxima(maxima);
        Ok(line)
    }

    pub fn fail(&self, message: String) -> Error {
        let rank = self.place.rank;
        let answered =
            (self.line()).and_then(|mut line| line.roll_call(Answer::failed(rank), &message));
        answered.err().unwrap_or(Error::OnRank { rank, message })
    }

    fn line(&self) -> Result<MutexGuard<'_, Line>> {
        match self.line.try_lock() {
            Ok(line) => Ok(line),
            // A transfer is completed even by a panic.
            Err(TryLockError::Poisoned(poisoned)) => Ok(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => Err(Error::Mpi {
                problem: "another collective call on these ranks is under way",
            }),
        }
    }
}

impl Line {
    /// `message` goes with an answer of failure.
    fn roll_call(&mut self, mut answer: Answer, message: &str) -> Result<Answer> {
        if self.breakdown.is_none() {
            self.transport.check_usable()?;
            let words = bytemuck::cast_slice_mut(std::slice::from_mut(&mut answer));
            self.transport.maxima(words);
            self.breakdown = answer.breakdown();
            if let Some(Breakdown::Failed { rank, message: all }) = &mut self.breakdown {
                *all = broadcast_message(&mut self.transport, *rank, message);
            }
        }
        match &self.breakdown {
            Some(breakdown) => Err(breakdown.clone().into()),
            None => Ok(answer),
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

impl Drop for Link {
    fn drop(&mut self) {
        let line = self.line.get_mut().unwrap_or_else(PoisonError::into_inner);
        // The error is for the ranks that are still at work.
        let _ = line.roll_call(Answer::left(self.place.rank), "");
    }
}
