//! Runs the source of a GPU kernel on the host, with a block's threads as coroutines.
//!
//! The schedule is the worst that the hardware allows: blocks run one after another in a random
//! order, each warp runs alone up to the next block barrier, and each lane up to the next shuffle
//! or ballot. So a missing barrier gives a wrong answer here, where a GPU might hide it.

#[cfg(feature = "emulator")]
mod scheduler;
#[cfg_attr(not(feature = "emulator"), allow(dead_code))]
pub(crate) mod thread;

use core::any::Any;
use core::panic::AssertUnwindSafe;
use std::boxed::Box;
use std::panic;
use std::string::{String, ToString};

#[cfg(feature = "emulator")]
pub use scheduler::launch;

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
