//! Runs the threads of a launch as coroutines.

use core::cell::RefCell;
use core::marker::PhantomData;
use std::string::String;
use std::vec::Vec;
use std::{format, thread_local};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use fastrand::Rng;

use super::thread::{self, Block, Stop};
use super::{catch, fail};
use crate::Kernel;
use crate::arch::warp;

/// Enough for a panic's backtrace. Only the pages in use are backed by memory.
const STACK_BYTES: usize = 256 << 10;

thread_local! {
    /// Mapping a stack costs more than most emulated threads do.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Runs `blocks` blocks of `kernel` in an order drawn from `seed`.
///
/// # Safety
/// As for [`Kernel::run`], with pointers to host memory.
pub unsafe fn launch<K: Kernel>(kernel: &K, blocks: u32, seed: u64) -> Result<(), String> {
    // SAFETY: the caller's promise.
    let body = || unsafe { kernel.run() };
    run_grid(&body, blocks, K::BLOCK, kernel.shared_bytes(), seed)
}

/// Not generic, so that it is compiled once for all kernels.
fn run_grid(
    body: &dyn Fn(),
    blocks: u32,
    threads: u32,
    shared_bytes: u32,
    seed: u64,
) -> Result<(), String> {
    let mut random = Rng::with_seed(seed);
    let mut order: Vec<u32> = (0..blocks).collect();
    random.shuffle(&mut order);
    catch(|| {
        for index in order {
            let block = RefCell::new(Block::new(index, blocks, threads, shared_bytes));
            let threads = (0..threads).map(|index| Thread::new(&block, index, body));
            run_block(&mut threads.collect::<Vec<_>>(), &mut random);
        }
    })
}

fn run_block(threads: &mut [Thread], random: &mut Rng) {
    let mut warps: Vec<_> = threads.chunks_mut(warp::SIZE as usize).collect();
    loop {
        random.shuffle(&mut warps);
        let stops = warps.iter_mut().map(|lanes| run_warp(lanes, random));
        if common_stop(stops, "block") == Stop::Finished {
            return;
        }
    }
}

/// Runs a warp until it finishes or waits for its block.
fn run_warp(lanes: &mut [Thread], random: &mut Rng) -> Stop {
    loop {
        // An odd step visits all 32 lanes, in another order each time.
        let (first, step) = (random.usize(..32), random.usize(..32) | 1);
        let stops = (0..32).map(|turn| lanes[(first + turn * step) % 32].resume());
        match common_stop(stops, "warp") {
            Stop::Warp(_) => {}
            stop => return stop,
        }
    }
}

fn common_stop(stops: impl Iterator<Item = Stop>, scope: &str) -> Stop {
    let agree = |one: Stop, other: Stop| {
        if one != other {
            fail(format!(
                "divergent barrier: part of a {scope} {one} while another part {other}"
            ));
        }
        one
    };
    stops.reduce(agree).unwrap_or(Stop::Finished)
}

struct Thread<'a> {
    coroutine: Option<Coroutine<(), Stop, ()>>,
    borrows: PhantomData<&'a ()>,
}

impl<'a> Thread<'a> {
    fn new(block: &'a RefCell<Block>, index: u32, body: &'a dyn Fn()) -> Self {
        let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_else(|| {
            DefaultStack::new(STACK_BYTES)
                .unwrap_or_else(|error| fail(format!("no stack for a thread: {error}")))
        });
        let start = move |yielder: &Yielder<(), Stop>, ()| {
            thread::run(block, index, &|stop| yielder.suspend(stop), body);
        };
        Self {
            // SAFETY: `borrows` keeps the coroutine from outliving what it captures.
            coroutine: Some(unsafe { Coroutine::with_stack_unchecked(stack, start) }),
            borrows: PhantomData,
        }
    }

    fn resume(&mut self) -> Stop {
        let result = self.coroutine.as_mut().map(|thread| thread.resume(()));
        thread::leave();
        match result {
            Some(CoroutineResult::Yield(stop)) => stop,
            _ => Stop::Finished,
        }
    }
}

impl Drop for Thread<'_> {
    fn drop(&mut self) {
        // A failed launch leaves through here, not through the end of `resume`.
        thread::leave();
        if let Some(mut coroutine) = self.coroutine.take() {
            // SAFETY: kernels hold only plain data, so nothing on the stack needs dropping.
            unsafe { coroutine.force_reset() };
            SPARE_STACKS.with_borrow_mut(|spare| spare.push(coroutine.into_stack()));
        }
    }
}
