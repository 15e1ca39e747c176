//! A group of MPI processes, with collective calls that report errors instead of hanging.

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
pub use exchange::Traffic;
pub(crate) use exchange::cut;
use status::Operation;

use crate::{Device, Error, Result};

/// The processes of an MPI communicator, or just this process. Cloning is cheap, and gives another
/// handle to the same group.
///
/// Every rank must make the same *collective* calls in the same order, one at a time. Before each
/// collective call the ranks exchange their status. If a rank has [failed](Self::agree), has
/// dropped the group or is in a different call, the others get an error instead of hanging. That
/// error is permanent: every later collective call returns it immediately.
///
/// Dropping the last clone tells the other ranks that this one has left, so it blocks until they
/// make a collective call on this group or drop it too. Drop it before MPI is finalized.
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

/// A process's rank and the number of ranks, in the whole group and on its node.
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

    /// Creates a group on a duplicate of `communicator`. Collective. The caller initializes and
    /// finalizes MPI.
    ///
    /// MPI is called only from the thread that calls this crate, but other threads compute, so MPI
    /// must provide at least [`Threading::Funneled`](mpi::Threading::Funneled). At that level, make
    /// collective calls and drop the last clone on the thread that initialized MPI. At `Serialized`
    /// any thread may do so, and a lock serializes the groups' MPI calls. Your own MPI calls may
    /// run concurrently with them only at `Multiple`.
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

    /// This process's rank, counting from 0.
    pub fn rank(&self) -> usize {
        self.place().rank
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.place().size
    }

    /// This process's rank among those on its node.
    pub fn local_rank(&self) -> usize {
        self.place().local_rank
    }

    /// The number of ranks on this node.
    pub fn local_size(&self) -> usize {
        self.place().local_size
    }

    /// This rank's part of `0..len`. The parts follow in rank order, and differ in length by at
    /// most one.
    pub fn share(&self, len: usize) -> Range<usize> {
        self.share_of(self.rank(), len)
    }

    /// The [`share`](Self::share) of any rank.
    pub fn share_of(&self, rank: usize, len: usize) -> Range<usize> {
        let start = |rank: usize| (len as u128 * rank as u128 / self.size() as u128) as usize;
        start(rank)..start(rank + 1)
    }

    /// Like [`Device::auto`], but assigns a node's GPUs to its ranks round-robin.
    pub fn device(&self) -> Result<Device> {
        match Device::cuda(self.local_rank()) {
            Err(Error::CudaNotBuilt | Error::NoDevice { found: 0, .. }) => Ok(Device::cpu()),
            Err(Error::NoDevice { index, found, .. }) => Device::cuda(index % found),
            result => result,
        }
    }

    /// Returns `result` if it is `Ok` on every rank. Otherwise all ranks return [`Error::OnRank`],
    /// with the message of the lowest rank that failed. Collective.
    ///
    /// The other ranks receive an `Err` in whichever collective call they make next. One `agree`
    /// around the whole program therefore tells every rank why any rank failed.
    pub fn agree<R, E: Display>(&self, result: Result<R, E>) -> Result<R> {
        let value = result.map_err(|error| self.fail(error))?;
        if let Some(connection) = &self.connection {
            drop(connection.begin(Operation::Agree, 0, &mut [])?);
        }
        Ok(value)
    }

    /// Reports a failure in the next status exchange, and returns the error that all ranks get.
    pub(crate) fn fail(&self, error: impl Display) -> Error {
        // The alternate form of a chain of errors includes the causes.
        let message = format!("{error:#}");
        match &self.connection {
            Some(connection) => connection.fail(message),
            None => Error::OnRank {
                rank: 0,
                // Avoids repeating the prefix when `agree` calls are nested.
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
