//! Runs the source of a GPU kernel on the host, with a block's threads as coroutines.
//!
//! The schedule is the worst that the hardware allows: blocks run one after another in a random
//! order, each warp runs alone up to the next block barrier, and each lane up to the next shuffle
//! or ballot. So a missing barrier gives a wrong answer here, where a GPU might hide it.

pub(crate) mod thread;

use core::any::Any;
use core::cell::RefCell;
use core::panic::AssertUnwindSafe;
use std::boxed::Box;
use std::string::{String, ToString};
use std::vec::Vec;
use std::{format, panic};

use fastrand::Rng;

use crate::Kernel;
use crate::arch::warp;
use thread::{Block, Stop, Thread};

/// Fills memory that nothing has written: NaN as a float, far out of bounds as an index.
pub const POISON: u8 = 0xFF;

/// Ends the launch. Unlike `panic!` it prints nothing, as the host returns it as an error.
pub(crate) fn fail(reason: String) -> ! {
    panic::resume_unwind(Box::new(reason))
}

/// Catches a kernel's panic or failed check, and returns its message.
pub fn catch<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload: Box<dyn Any + Send>| {
        let literal = payload.downcast_ref::<&str>().copied();
        let reason = literal.or(payload.downcast_ref::<String>().map(String::as_str));
        reason.unwrap_or("a panic").to_string()
    })
}

/// Runs `blocks` blocks of `kernel` in an order drawn from `seed`.
///
/// # Safety
/// As for [`Kernel::run`], with pointers to host memory.
pub unsafe fn launch<K: Kernel>(kernel: &K, blocks: u32, seed: u64) -> Result<(), String> {
    let mut random = Rng::with_seed(seed);
    let mut order: Vec<u32> = (0..blocks).collect();
    random.shuffle(&mut order);
    // SAFETY: the caller's promise.
    let body = || unsafe { kernel.run() };
    catch(|| {
        for index in order {
            let block = RefCell::new(Block::new(index, blocks, K::BLOCK, kernel.shared_bytes()));
            let threads = (0..K::BLOCK).map(|index| Thread::new(&block, index, &body));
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
