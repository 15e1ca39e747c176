//! Leaves no temporary files behind when the command is interrupted.

use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

pub fn watch() -> io::Result<()> {
    // Caught, SIGXFSZ turns a file over the size limit into an error of the write.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            say!("\nerror: interrupted; finished files are whole, and unfinished ones are removed");
            corpuscle_io::abandon_writes();
            // Dying of the signal lets a shell stop its script too.
            let _ = emulate_default_handler(signal);
        }
    })?;
    Ok(())
}
