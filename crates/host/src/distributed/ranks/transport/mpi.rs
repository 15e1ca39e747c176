//! The calls into MPI, on a communicator of our own. An error within MPI ends the whole job.
//!
//! Every transfer is collective, and is cut into pieces that MPI's 32-bit counts can describe.

use std::ffi::c_int;
use std::mem::ManuallyDrop;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use corpuscle_kernels::Ptr;
use mpi::collective::SystemOperation;
use mpi::datatype::{DynBuffer, DynBufferMut, PartitionMut};
use mpi::environment::{is_finalized, is_initialized, threading_support};
use mpi::request;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use mpi::{Threading, ffi};

use super::serialized::{self, Polled, with_mpi_lock};
use super::{RankInfo, Reduction};
use crate::{Error, Result};

/// The longest message.
const MESSAGE_BYTES: usize = 64 << 20;

/// How much is reduced at a time.
const REDUCED_BYTES: usize = 1 << 20;

pub struct Transport {
    /// Dropped by hand, because freeing it calls MPI, which may already be finalized.
    communicator: ManuallyDrop<SimpleCommunicator>,
    place: RankInfo,
    /// Whether any rank's threading level is `Serialized`, so that no call may block: see
    /// [`serialized`]. All ranks must agree, because a blocking collective does not match a
    /// non-blocking one.
    polls: bool,
    /// The send buffer of reductions.
    terms: Vec<u64>,
}

// SAFETY: the handle belongs to no thread, and `check_usable` comes before every use of it.
unsafe impl Send for Transport {}

/// Makes a collective call on `$target`, in its blocking or its polled non-blocking form.
macro_rules! collective {
    ($polls:expr, $target:expr, $blocking:ident | $immediate:ident($($argument:expr),*)) => {
        if $polls {
            request::scope(|scope| {
                Polled::start(|| $target.$immediate(scope, $($argument),*));
            })
        } else {
            $target.$blocking($($argument),*)
        }
    };
}

/// Returns an error unless this thread may call MPI now. These queries are legal on any thread.
fn check_usable() -> Result<()> {
    let problem = if !is_initialized() {
        "it is not initialized"
    } else if is_finalized() {
        "it is already finalized"
    } else {
        match threading_support() {
            Threading::Single => {
                "it was initialized for a single thread: \
                 ask for `Threading::Funneled` (MPI_THREAD_FUNNELED) or more"
            }
            Threading::Funneled if !is_main_thread() => {
                "only the thread that initialized it may call it: \
                 ask for `Threading::Serialized` (MPI_THREAD_SERIALIZED) or more"
            }
            _ => return Ok(()),
        }
    };
    Err(Error::Mpi { problem })
}

fn is_main_thread() -> bool {
    let mut flag = 0;
    // SAFETY: writes one integer, and any thread may ask.
    unsafe { ffi::MPI_Is_thread_main(&mut flag) };
    flag != 0
}

impl Transport {
    /// `None` for a communicator of one rank.
    pub fn duplicate(original: &impl Communicator) -> Result<Option<Self>> {
        check_usable()?;
        if with_mpi_lock(|| original.test_inter()) {
            let problem = "the communicator is an intercommunicator: merge it first";
            return Err(Error::Mpi { problem });
        }
        if with_mpi_lock(|| original.size()) == 1 {
            return Ok(None);
        }
        let polls = serialized::on_any_rank(original, threading_support() == Threading::Serialized);
        let _turn = polls.then(|| serialized::lock_for_creation(original));
        let create = || Self::on_duplicate(original, polls);
        Ok(Some(if polls {
            with_mpi_lock(create)
        } else {
            create()
        }))
    }

    fn on_duplicate(original: &impl Communicator, polls: bool) -> Self {
        let communicator = original.duplicate();
        // The duplicate inherits the caller's error handler, which might let a rank continue.
        // SAFETY: both handles are live.
        unsafe { ffi::MPI_Comm_set_errhandler(communicator.as_raw(), ffi::RSMPI_ERRORS_ARE_FATAL) };
        let node = communicator.split_shared(communicator.rank());
        Self {
            polls,
            place: RankInfo {
                rank: communicator.rank() as usize,
                size: communicator.size() as usize,
                local_rank: node.rank() as usize,
                local_size: node.size() as usize,
            },
            communicator: ManuallyDrop::new(communicator),
            terms: vec![0; REDUCED_BYTES / size_of::<u64>()],
        }
    }

    pub fn place(&self) -> RankInfo {
        self.place
    }

    pub fn check_usable(&self) -> Result<()> {
        check_usable()
    }

    /// Replaces a few words by their maxima, in one all-reduce.
    pub fn maxima(&mut self, words: &mut [i64]) {
        let own: &mut [i64] = cast_slice_mut(&mut self.terms[..words.len()]);
        own.copy_from_slice(words);
        collective!(
            self.polls,
            self.communicator,
            all_reduce_into | immediate_all_reduce_into(&*own, words, SystemOperation::max())
        );
    }

    pub fn broadcast(&mut self, root: usize, bytes: &mut [u8]) {
        let root = with_mpi_lock(|| self.communicator.process_at_rank(root as c_int));
        collective!(
            self.polls,
            root,
            broadcast_into | immediate_broadcast_into(bytes)
        );
    }

    /// `V` is made of the reduction's type, or can be cast to it.
    pub fn reduce<V: Pod>(&mut self, reduction: Reduction, values: &mut [V]) {
        let (sum, max) = (SystemOperation::sum(), SystemOperation::max());
        match reduction {
            Reduction::SumF32 => self.reduce_as::<f32>(sum, cast_slice_mut(values)),
            Reduction::SumF64 => self.reduce_as::<f64>(sum, cast_slice_mut(values)),
            Reduction::SumU64 => self.reduce_as::<u64>(sum, cast_slice_mut(values)),
            Reduction::MaxI64 => self.reduce_as::<i64>(max, cast_slice_mut(values)),
        }
    }

    /// Reduces on rank 0 and broadcasts, because an all-reduce may round differently on each rank.
    fn reduce_as<V: Pod + Equivalence>(&mut self, operation: SystemOperation, values: &mut [V]) {
        let root = with_mpi_lock(|| self.communicator.process_at_rank(0));
        let terms: &mut [V] = cast_slice_mut(&mut self.terms);
        for chunk in values.chunks_mut(terms.len()) {
            if self.place.rank == 0 {
                let terms = &mut terms[..chunk.len()];
                terms.copy_from_slice(chunk);
                collective!(
                    self.polls,
                    root,
                    reduce_into_root | immediate_reduce_into_root(&*terms, chunk, operation)
                );
            } else {
                collective!(
                    self.polls,
                    root,
                    reduce_into | immediate_reduce_into(&*chunk, operation)
                );
            }
            collective!(
                self.polls,
                root,
                broadcast_into | immediate_broadcast_into(chunk)
            );
        }
    }

    /// Fills `all` with each rank's `own`, whose lengths are `lens`.
    pub fn gather<V: Pod>(&mut self, own: &[V], lens: &[usize], all: &mut [V]) {
        if size_of_val(all) == 0 {
            return;
        }
        let mut own: &[u8] = cast_slice(own);
        let mut unsent: Vec<usize> = lens.iter().map(|len| len * size_of::<V>()).collect();
        let (mut counts, mut starts) = (vec![0; lens.len()], vec![0; lens.len()]);
        for window in cast_slice_mut::<V, u8>(all).chunks_mut(MESSAGE_BYTES) {
            let mut filled = 0;
            for (rank, unsent) in unsent.iter_mut().enumerate() {
                let count = (*unsent).min(window.len() - filled);
                (starts[rank], counts[rank]) = (filled as c_int, count as c_int);
                filled += count;
                *unsent -= count;
            }
            let sent;
            (sent, own) = own.split_at(counts[self.place.rank] as usize);
            let mut parts = PartitionMut::new(window, &counts[..], &starts[..]);
            collective!(
                self.polls,
                self.communicator,
                all_gather_varcount_into | immediate_all_gather_varcount_into(sent, &mut parts)
            );
        }
    }

    pub fn all_to_all(&mut self, sent: &[usize], received: &mut [usize]) {
        collective!(
            self.polls,
            self.communicator,
            all_to_all_into | immediate_all_to_all_into(sent, received)
        );
    }

    /// Sends and receives one part for each rank, except for this one.
    ///
    /// # Safety
    /// The parts are live and contiguous, on the host or where MPI [takes them](takes_gpu_memory). Those
    /// that are received are exclusive, and `meanwhile` writes none.
    pub unsafe fn exchange(
        &mut self,
        sent: &[Ptr<u8>],
        received: &[Ptr<u8>],
        meanwhile: &mut dyn FnMut(),
    ) {
        // Messages between two ranks keep their order, so the pieces need no tags.
        let pieces = |parts: &[Ptr<u8>]| {
            let others = parts
                .iter()
                .enumerate()
                .filter(|(rank, _)| *rank != self.place.rank);
            Vec::from_iter(others.flat_map(|(rank, &part)| {
                let other = with_mpi_lock(|| self.communicator.process_at_rank(rank as c_int));
                (0..part.len()).step_by(MESSAGE_BYTES).map(move |start| {
                    let piece = part.part(start..start + MESSAGE_BYTES);
                    (other, piece.address() as *mut u8, piece.len() as c_int)
                })
            }))
        };
        // SAFETY: the caller's promise. No reference is made, as the host cannot read a GPU's memory.
        let (sent, mut received) = unsafe {
            let to_read = |(other, start, len): (_, *mut u8, _)| {
                (
                    other,
                    DynBuffer::from_raw(start, len, u8::equivalent_datatype()),
                )
            };
            let to_write = |(other, start, len): (_, *mut u8, _)| {
                (
                    other,
                    DynBufferMut::from_raw(start, len, u8::equivalent_datatype()),
                )
            };
            (
                Vec::from_iter(pieces(sent).into_iter().map(to_read)),
                Vec::from_iter(pieces(received).into_iter().map(to_write)),
            )
        };
        request::scope(|scope| {
            // Dropping a guard waits for its transfer, even during a panic.
            let _receives = Vec::from_iter(received.iter_mut().map(|(other, piece)| {
                Polled::start(|| other.immediate_receive_into(scope, piece))
            }));
            let _sends = Vec::from_iter(
                sent.iter()
                    .map(|(other, piece)| Polled::start(|| other.immediate_send(scope, piece))),
            );
            meanwhile();
        });
    }
}

/// Whether the user has asked for that, and this MPI is CUDA-aware and has it turned on. Open MPI and MPICH tell,
/// and any other is taken not to be. They do not tell whether their transport takes memory from a pool, as ours is.
pub fn takes_gpu_memory() -> bool {
    if std::env::var_os("CORPUSCLE_CUDA_AWARE_MPI").is_none_or(|value| value != "1") {
        return false;
    }
    #[cfg(unix)]
    // SAFETY: the function takes nothing and returns an integer, the variable is a C `bool`, and the caller has
    // initialized MPI.
    unsafe {
        let process = libloading::os::unix::Library::this();
        // Open MPI 4 answers the query by how it was built, even if this setting is off.
        let is_on = process
            .get::<*const bool>(b"opal_cuda_support")
            .map_or(true, |setting| **setting);
        if let Ok(query) =
            process.get::<unsafe extern "C" fn() -> c_int>(b"MPIX_Query_cuda_support")
        {
            return is_on && with_mpi_lock(|| query()) == 1;
        }
    }
    false
}

impl Drop for Transport {
    fn drop(&mut self) {
        if check_usable().is_ok() {
            // SAFETY: this is its last use.
            with_mpi_lock(|| unsafe { ManuallyDrop::drop(&mut self.communicator) });
        }
    }
}
