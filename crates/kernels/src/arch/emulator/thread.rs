//! One emulated thread, and the calls that a kernel makes from inside it.

use core::cell::{Cell, RefCell};
use core::panic::Location;
use core::{fmt, ptr};
use std::borrow::ToOwned;
use std::vec::Vec;
use std::{format, thread_local, vec};

use super::{POISON, fail};
use crate::arch::warp;

thread_local! {
    /// The running emulated thread's context, which lives on its stack; else null.
    static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
}

/// Why a thread is not running.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Warp(&'static Location<'static>),
    Block(&'static Location<'static>),
    Finished,
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warp(place) | Self::Block(place) => write!(formatter, "waits at {place}"),
            Self::Finished => write!(formatter, "has finished"),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct SharedLine([u8; 16]);

/// The state that the threads of a block share.
pub(super) struct Block {
    index: u32,
    grid_size: u32,
    size: u32,
    shared: Vec<SharedLine>,
    shared_bytes: usize,
    /// Each thread's last two shuffled values: a lane may write its next before a slower lane
    /// has read this one.
    shuffled: Vec<[Vec<u32>; 2]>,
    /// Each warp's last two ballots, for the same reason.
    votes: Vec<[u32; 2]>,
}

impl Block {
    pub fn new(index: u32, grid_size: u32, size: u32, shared_bytes: u32) -> Self {
        Self {
            index,
            grid_size,
            size,
            shared: vec![SharedLine([POISON; 16]); shared_bytes.div_ceil(16) as usize],
            shared_bytes: shared_bytes as usize,
            shuffled: vec![Default::default(); size as usize],
            votes: vec![[0; 2]; (size / warp::SIZE) as usize],
        }
    }
}

struct Context<'a> {
    block: &'a RefCell<Block>,
    index: u32,
    suspend: &'a dyn Fn(Stop),
    shuffles: Cell<usize>,
    ballots: Cell<usize>,
}

impl Context<'_> {
    fn make_current(&self) {
        CURRENT.set(ptr::from_ref(self).cast());
    }

    fn wait(&self, stop: Stop) {
        (self.suspend)(stop);
        self.make_current();
    }
}

/// Runs `body` as thread `index` of `block`. The scheduler calls [`leave`] whenever it suspends or ends.
pub(super) fn run(block: &RefCell<Block>, index: u32, suspend: &dyn Fn(Stop), body: &dyn Fn()) {
    let context = Context {
        block,
        index,
        suspend,
        shuffles: Cell::new(0),
        ballots: Cell::new(0),
    };
    context.make_current();
    body();
}

/// Records that no emulated thread is running.
pub(super) fn leave() {
    CURRENT.set(ptr::null());
}

fn with_context<R>(work: impl FnOnce(&Context) -> R) -> R {
    // SAFETY: the pointer is set only while its thread runs, and so its stack is live.
    let context = unsafe { CURRENT.get().as_ref() };
    work(context.expect("threads, warps and shared memory exist only inside a `Kernel`"))
}

pub fn thread_index() -> u32 {
    with_context(|context| context.index)
}

pub fn block_index() -> u32 {
    with_context(|context| context.block.borrow().index)
}

pub fn block_size() -> u32 {
    with_context(|context| context.block.borrow().size)
}

pub fn grid_size() -> u32 {
    with_context(|context| context.block.borrow().grid_size)
}

pub fn shared_memory(bytes_used: usize) -> u64 {
    with_context(|context| {
        let mut block = context.block.borrow_mut();
        if bytes_used > block.shared_bytes {
            fail(format!(
                "an array ends at byte {bytes_used}, out of bounds for {} bytes of shared memory",
                block.shared_bytes
            ));
        }
        block.shared.as_mut_ptr() as u64
    })
}

#[track_caller]
pub unsafe fn sync_block() {
    let place = Location::caller();
    with_context(|context| context.wait(Stop::Block(place)));
}

#[track_caller]
pub unsafe fn sync_warp() {
    let place = Location::caller();
    with_context(|context| context.wait(Stop::Warp(place)));
}

#[track_caller]
pub unsafe fn shuffle(words: &mut [u32], source: u32) {
    let place = Location::caller();
    with_context(|context| {
        let parity = context.shuffles.replace(context.shuffles.get() + 1) % 2;
        let source = context.index - context.index % warp::SIZE + source % warp::SIZE;
        words.clone_into(&mut context.block.borrow_mut().shuffled[context.index as usize][parity]);
        context.wait(Stop::Warp(place));
        words.copy_from_slice(&context.block.borrow().shuffled[source as usize][parity]);
    });
}

#[track_caller]
pub unsafe fn ballot(yes: bool) -> u32 {
    let place = Location::caller();
    with_context(|context| {
        let parity = context.ballots.replace(context.ballots.get() + 1) % 2;
        let (warp_index, lane) = (context.index / warp::SIZE, context.index % warp::SIZE);
        {
            let votes = &mut context.block.borrow_mut().votes[warp_index as usize][parity];
            *votes = *votes & !(1 << lane) | u32::from(yes) << lane;
        }
        context.wait(Stop::Warp(place));
        context.block.borrow().votes[warp_index as usize][parity]
    })
}
