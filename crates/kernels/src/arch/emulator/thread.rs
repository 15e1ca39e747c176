//! One emulated thread, and the calls that a kernel makes from inside it.

use core::cell::{Cell, RefCell};
use core::marker::PhantomData;
use core::panic::Location;
use core::{fmt, ptr};
use std::borrow::ToOwned;
use std::vec::Vec;
use std::{format, thread_local, vec};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::{POISON, fail};
use crate::arch::warp;

/// Enough for a panic's backtrace. Only the pages in use are backed by memory.
const STACK_BYTES: usize = 256 << 10;

thread_local! {
    /// The running emulated thread's context, which lives on its stack; else null.
    static CURRENT: Cell<*const Context<'static>> = const { Cell::new(ptr::null()) };
    /// Mapping a stack costs more than most emulated threads do.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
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
    yielder: &'a Yielder<(), Stop>,
    shuffles: Cell<usize>,
    ballots: Cell<usize>,
}

impl Context<'_> {
    fn make_current(&self) {
        CURRENT.set(ptr::from_ref(self).cast());
    }

    fn wait(&self, stop: Stop) {
        self.yielder.suspend(stop);
        self.make_current();
    }
}

pub(super) struct Thread<'a> {
    coroutine: Option<Coroutine<(), Stop, ()>>,
    borrows: PhantomData<&'a ()>,
}

impl<'a> Thread<'a> {
    pub fn new(block: &'a RefCell<Block>, index: u32, body: &'a dyn Fn()) -> Self {
        let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_else(|| {
            DefaultStack::new(STACK_BYTES)
                .unwrap_or_else(|error| fail(format!("no stack for a thread: {error}")))
        });
        let start = move |yielder: &Yielder<(), Stop>, ()| {
            let context = Context {
                block,
                index,
                yielder,
                shuffles: Cell::new(0),
                ballots: Cell::new(0),
            };
            context.make_current();
            body();
        };
        Self {
            // SAFETY: `borrows` keeps the coroutine from outliving what it captures.
            coroutine: Some(unsafe { Coroutine::with_stack_unchecked(stack, start) }),
            borrows: PhantomData,
        }
    }

    pub fn resume(&mut self) -> Stop {
        let result = self.coroutine.as_mut().map(|thread| thread.resume(()));
        CURRENT.set(ptr::null());
        match result {
            Some(CoroutineResult::Yield(stop)) => stop,
            _ => Stop::Finished,
        }
    }
}

impl Drop for Thread<'_> {
    fn drop(&mut self) {
        // A failed launch leaves through here, not through the end of `resume`.
        CURRENT.set(ptr::null());
        if let Some(mut coroutine) = self.coroutine.take() {
            // SAFETY: kernels hold only plain data, so nothing on the stack needs dropping.
            unsafe { coroutine.force_reset() };
            SPARE_STACKS.with_borrow_mut(|spare| spare.push(coroutine.into_stack()));
        }
    }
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
