//! Standard error, where only the first of several ranks speaks.

use std::fmt;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::ProgressBar;

static IS_MUTED: AtomicBool = AtomicBool::new(false);

/// As `eprintln!`, but once for all ranks.
macro_rules! say {
    ($($words:tt)*) => {
        $crate::console::say(format_args!($($words)*))
    };
}

pub fn speak_for(rank: usize) {
    IS_MUTED.store(rank > 0, Ordering::Relaxed);
}

pub fn mute() {
    IS_MUTED.store(true, Ordering::Relaxed);
}

fn is_muted() -> bool {
    IS_MUTED.load(Ordering::Relaxed)
}

pub fn say(line: fmt::Arguments) {
    if !is_muted() {
        // Notes that cannot be written must not end the work.
        writeln!(io::stderr(), "{line}").ok();
    }
}

/// Prints help, the version or a usage error, on the stream and in the colors that clap chooses.
pub fn show(message: &clap::Error) {
    if !is_muted() {
        // A reader that has gone, such as `head`, is no failure.
        message.print().ok();
    }
}

pub fn progress_bar(len: u64) -> ProgressBar {
    match is_muted() {
        true => ProgressBar::hidden(),
        false => ProgressBar::new(len),
    }
}
