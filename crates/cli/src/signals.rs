//! Ctrl-C and SIGTERM: a simulation writes a checkpoint first, and anything else ends at once.
//! Neither leaves a temporary file behind.

use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::observer;

pub fn watch() -> io::Result<()> {
    // Caught, SIGXFSZ turns a file over the size limit into an error of the write.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let was_asked = observer::stop_signal().is_some();
            if observer::request_stop(signal) {
                say!("\nstopping after these steps; Ctrl-C again stops at once");
            } else if !was_asked || signal == SIGINT {
                // A scheduler and a launcher may each send SIGTERM, so only Ctrl-C insists.
                say!("\nerror: interrupted; finished files are whole, and unfinished ones are removed");
                corpuscle_io::abandon_writes();
                end_if_signaled();
            }
        }
    })?;
    Ok(())
}

/// Dying of the signal lets a shell stop its script too.
pub fn end_if_signaled() {
    if let Some(signal) = observer::stop_signal() {
        let _ = emulate_default_handler(signal);
    }
}
