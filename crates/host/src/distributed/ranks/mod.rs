//! Many processes that work as one.

mod collectives;
mod connection;
mod exchange;
#[cfg(feature = "mpi")]
mod serialized;
mod status;
#[cfg_attr(feature = "mpi", path = "transport/mpi.rs")]
#[cfg_attr(not(feature = "mpi"), path = "transport/absent.rs")]
mod transport;

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

pub use collectives::Summand;
use connection::Connection;
use status::Operation;

use crate::{Device, Error, Result};

/// The processes of an MPI communicator, or this one alone. Clones are cheap and the same group.
///
/// Every rank makes the same *collective* calls in the same order, one at a time. Each begins with
/// a roll call, so a rank that has [failed](Self::agree), has left or is in another call gives all
/// the others an error and never a hang. That error is final: every later collective call returns
/// it at once.
///
/// Dropping the last clone answers the next roll call with "left", and so waits for the other ranks
/// to make a collective call on this group or to drop theirs. Drop it before MPI is finalized.
///
/// ```
/// use corpuscle::Ranks;
///
/// let ranks = Ranks::single(); // under MPI: Ranks::new(&universe.world())?
/// let mut total = [ranks.share(100).sum::<usize>() as u64];
/// ranks.sum(&mut total)?;
/// assert_eq!(total, [4950]);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone)]
pub struct Ranks {
    /// `None` for one rank, which never communicates.
    connection: Option<Arc<Connection>>,
}

/// A rank's place among all ranks and among those of its node.
#[derive(Clone, Copy)]
struct RankInfo {
    rank: usize,
    size: usize,
    local_rank: usize,
    local_size: usize,
}

/// How the ranks' values are combined.
#[derive(Clone, Copy)]
pub enum Reduction {
    SumF32,
    SumF64,
    SumU64,
    MaxI64,
}

impl Ranks {
    /// This process alone, with or without MPI.
    pub fn single() -> Self {
        Self { connection: None }
    }

    /// The ranks of `communicator`, on a duplicate of it. Collective. MPI is the caller's to
    /// initialize and to finalize.
    ///
    /// MPI is called only on the thread that calls this crate, but other threads compute, so it
    /// must provide at least [`Threading::Funneled`](mpi::Threading::Funneled). At that level the
    /// collective calls and the last drop belong on the thread that initialized it; at
    /// `Serialized` any thread will do, and groups on several threads take turns in MPI. Your own
    /// calls into MPI may run at the same time as theirs only at `Multiple`.
    #[cfg(feature = "mpi")]
    pub fn new(communicator: &impl mpi::traits::Communicator) -> Result<Self> {
        let transport = transport::Transport::duplicate(communicator)?;
        let connection = transport.map(|transport| Arc::new(Connection::new(transport)));
        Ok(Self { connection })
    }

    fn place(&self) -> RankInfo {
        let alone = RankInfo {
            rank: 0,
            size: 1,
            local_rank: 0,
            local_size: 1,
        };
        self.connection
            .as_ref()
            .map_or(alone, |connection| connection.place())
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.place().rank
    }

    /// How many ranks there are.
    pub fn size(&self) -> usize {
        self.place().size
    }

    /// This process's number among the ranks of its node.
    pub fn local_rank(&self) -> usize {
        self.place().local_rank
    }

    /// How many ranks this node has.
    pub fn local_size(&self) -> usize {
        self.place().local_size
    }

    /// This rank's part of `0..len`. The parts follow in rank order, and differ in length by at
    /// most one.
    pub fn share(&self, len: usize) -> Range<usize> {
        let start = |rank: usize| (len as u128 * rank as u128 / self.size() as u128) as usize;
        start(self.rank())..start(self.rank() + 1)
    }

    /// As [`Device::auto`], but the ranks of a node take its GPUs in turn.
    pub fn device(&self) -> Result<Device> {
        match Device::cuda(self.local_rank()) {
            Err(Error::CudaNotBuilt | Error::NoDevice { found: 0, .. }) => Ok(Device::cpu()),
            Err(Error::NoDevice { index, found, .. }) => Device::cuda(index % found),
            result => result,
        }
    }

    /// Returns `result` if every rank's is `Ok`, and else [`Error::OnRank`] on all of them, with the
    /// message of the lowest rank that failed. Collective.
    ///
    /// An `Err` reaches the other ranks in whatever collective call they make next, so one `agree`
    /// around a whole program gives every rank the reason for a failure on any.
    pub fn agree<R, E: Display>(&self, result: Result<R, E>) -> Result<R> {
        let value = result.map_err(|error| self.fail(error))?;
        if let Some(connection) = &self.connection {
            drop(connection.begin(Operation::Agree, 0, &mut [])?);
        }
        Ok(value)
    }

    /// Answers the next roll call with a failure, and returns the error that all ranks get.
    pub(crate) fn fail(&self, error: impl Display) -> Error {
        // The alternate form of a chain of errors includes the causes.
        let message = format!("{error:#}");
        match &self.connection {
            Some(connection) => connection.fail(message),
            None => Error::OnRank {
                rank: 0,
                // It may have passed through here before.
                message: message.trim_start_matches("rank 0: ").to_owned(),
            },
        }
    }
}

impl PartialEq for Ranks {
    fn eq(&self, other: &Self) -> bool {
        self.connection.as_ref().map(Arc::as_ptr) == other.connection.as_ref().map(Arc::as_ptr)
    }
}

impl Eq for Ranks {}

impl fmt::Debug for Ranks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Ranks({} of {})", self.rank(), self.size())
    }
}
