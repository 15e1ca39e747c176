//! The `corpuscle` command.

mod bodies;
mod commands;
mod configuration;
mod context;
mod evolve;
mod film;
mod force_law;
mod input;
mod memory;
mod method;
mod narrowing;
mod placement;
mod progress;
mod recorder;
mod rounding;
mod search;
mod selection;
mod smoothing;
mod sph_kernel;
mod stream;
mod units;
mod values;
mod wrapping;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use commands::{Job, bench, demo, deposit, forces, generate, info, mandelbrot, nbody, power};
use context::{Common, Context};

/// Particle computations on the GPU, with every kernel written in Rust.
#[derive(Parser)]
#[command(name = "corpuscle", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Collide two generated galaxies and make a movie of it
    Demo(demo::Demo),
    /// Summarize a snapshot, a table or a file of atoms
    Info(info::Info),
    /// Evolve a snapshot or a table of bodies under gravity, and film it
    Nbody(Box<nbody::Nbody>),
    /// Compute each body's acceleration and potential
    Forces(forces::Forces),
    /// Draw an SPH map of a snapshot
    Project(Box<commands::project::Project>),
    /// Find smoothing lengths, densities and nearest neighbors
    Smooth(Box<commands::smooth::Smooth>),
    /// Put the mass of particles on a mesh
    Deposit(Box<deposit::Deposit>),
    /// Measure the power spectrum of particles in a periodic box
    Power(Box<power::Power>),
    /// Count or list the pairs of particles within a cutoff
    Neighbors(Box<commands::neighbors::Neighbors>),
    /// Run molecular dynamics with a pair potential
    Md(Box<commands::md::Md>),
    /// Write generated initial conditions: bodies or a crystal
    Generate(generate::Generate),
    /// Compute escape counts of the Mandelbrot set
    Mandelbrot(mandelbrot::Mandelbrot),
    /// Time the standard workloads, and check their results
    Bench(bench::Bench),
}

fn run(Arguments { command, common }: Arguments) -> anyhow::Result<()> {
    let context = Context::new(common)?;
    match command {
        Command::Demo(job) => job.execute(context),
        Command::Info(job) => job.execute(context),
        Command::Nbody(job) => job.execute(context),
        Command::Forces(job) => job.execute(context),
        Command::Project(job) => job.execute(context),
        Command::Smooth(job) => job.execute(context),
        Command::Deposit(job) => job.execute(context),
        Command::Power(job) => job.execute(context),
        Command::Neighbors(job) => job.execute(context),
        Command::Md(job) => job.execute(context),
        Command::Generate(job) => job.execute(context),
        Command::Mandelbrot(job) => job.execute(context),
        Command::Bench(job) => job.execute(context),
    }
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
