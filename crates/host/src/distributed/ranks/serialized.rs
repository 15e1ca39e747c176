//! Lets the groups of several threads share an MPI whose level is `Serialized`.
//!
//! That level allows one call at a time in the whole process. A lock around blocking calls would
//! deadlock when two ranks take it for different groups. So each transfer is started without
//! blocking and then polled, and the lock is held only for each of those short calls.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use mpi::collective::SystemOperation;
use mpi::request::{self, Request, Scope};
use mpi::traits::*;

/// Held during a call into MPI.
static CALLING: Mutex<()> = Mutex::new(());

/// Held while a group is created, which needs blocking MPI calls.
static CREATING: Mutex<()> = Mutex::new(());

/// Runs `call` while no other group of this process is in MPI.
pub fn with_mpi_lock<R>(call: impl FnOnce() -> R) -> R {
    let _turn = CALLING.lock().unwrap_or_else(PoisonError::into_inner);
    call()
}

/// A transfer that is under way. Dropping it polls until it is done, also in a panic.
pub struct Polled<'a, D: ?Sized, S: Scope<'a>>(Option<Request<'a, D, S>>);

impl<'a, D: ?Sized, S: Scope<'a>> Polled<'a, D, S> {
    pub fn start(start: impl FnOnce() -> Request<'a, D, S>) -> Self {
        Self(Some(with_mpi_lock(start)))
    }
}

impl<'a, D: ?Sized, S: Scope<'a>> Drop for Polled<'a, D, S> {
    fn drop(&mut self) {
        while let Some(request) = self.0.take() {
            self.0 = with_mpi_lock(|| request.test()).err();
            if self.0.is_some() {
                thread::yield_now();
            }
        }
    }
}

/// Whether `flag` is set on any rank.
pub fn on_any_rank(communicator: &impl Communicator, flag: bool) -> bool {
    let (own, mut any) = (u8::from(flag), 0u8);
    request::scope(|scope| {
        let max = SystemOperation::max();
        Polled::start(|| communicator.immediate_all_reduce_into(scope, &own, &mut any, max));
    });
    any != 0
}

/// Takes the creation lock on all ranks of `communicator` together. While it is held, none of them
/// creates another group, so the blocking calls of two creations cannot deadlock.
pub fn lock_for_creation(communicator: &impl Communicator) -> MutexGuard<'static, ()> {
    loop {
        CREATING.clear_poison();
        let turn = CREATING.try_lock().ok();
        if !on_any_rank(communicator, turn.is_none())
            && let Some(turn) = turn
        {
            return turn;
        }
        drop(turn);
        // Random back-off, so that two competing threads do not collide again.
        thread::sleep(Duration::from_micros(fastrand::u64(..1000)));
    }
}
