//! `corpuscle demo` without the other commands, HDF5 and the emulator, for `scripts/demo`.
//!
//! It shares the command's source files, so the options and the output are the same. It is a
//! package of its own because the command always links HDF5.

#![allow(dead_code, reason = "the shared files also serve the other commands")]

#[macro_use]
#[path = "../../cli/src/console.rs"]
mod console;

#[path = "../../cli/src/context.rs"]
mod context;
#[path = "../../cli/src/commands/demo.rs"]
mod demo;
#[path = "../../cli/src/observer.rs"]
mod observer;
#[cfg(unix)]
#[path = "../../cli/src/signals.rs"]
mod signals;
#[path = "../../cli/src/values.rs"]
mod values;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use context::{Common, Context};
use corpuscle::{Device, Ranks};

/// Collide two generated galaxies and make a movie of it.
#[derive(Parser)]
#[command(name = "scripts/demo", bin_name = "scripts/demo")]
struct Arguments {
    #[command(flatten)]
    demo: demo::Demo,
    #[command(flatten)]
    common: Common,
}

fn emulated_device() -> Result<Device> {
    #[cfg(feature = "emulator")]
    return Ok(Device::emulated(0));
    #[cfg(not(feature = "emulator"))]
    anyhow::bail!("this build has no emulator: build it with `--features emulator`")
}

fn run(Arguments { demo, common }: Arguments) -> Result<()> {
    #[cfg(unix)]
    signals::watch()?;
    let mut context = Context::new(common, Ranks::single(), false)?;
    demo.run(&mut context)?;
    context.finish()
}

fn main() -> ExitCode {
    let Err(error) = run(Arguments::parse()) else {
        return ExitCode::SUCCESS;
    };
    say!("error: {error:#}");
    #[cfg(unix)]
    signals::end_if_signaled();
    ExitCode::FAILURE
}
