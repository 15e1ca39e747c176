//! The `corpuscle` command, as a function: the program and the Python package both call it.

#![warn(clippy::print_stderr, clippy::print_stdout)]

#[macro_use]
mod console;

mod commands;
mod context;
mod launch;
mod observer;
mod options;
#[cfg(unix)]
mod signals;
mod values;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use clap::{CommandFactory, Parser, Subcommand};
use commands::{bench, deposit, generate, gravity, info, mandelbrot, power};
use context::{Common, Context};
use corpuscle::{Device, Ranks};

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
    /// Collide two generated galaxies, or grow a universe, and make pictures of it
    Demo(commands::scenes::Scenes),
    /// Summarize a snapshot, a table or a file of atoms
    Info(info::Info),
    /// Evolve a snapshot or a table of bodies under gravity, and film it
    Nbody(Box<gravity::Nbody>),
    /// Compute each body's acceleration and potential
    Forces(Box<gravity::Forces>),
    /// Draw an SPH map of a snapshot
    Project(Box<commands::project::Project>),
    /// Measure radial profiles of density, enclosed mass and circular velocity
    Profile(Box<commands::profile::Profile>),
    /// Find smoothing lengths, densities and nearest neighbors
    Smooth(Box<commands::smooth::Smooth>),
    /// Put the mass of particles on a mesh
    Deposit(Box<deposit::Deposit>),
    /// Measure the power spectrum of particles in a periodic box
    Power(Box<power::Power>),
    /// Find friends-of-friends groups, and write a catalog of halos
    Groups(Box<commands::groups::Groups>),
    /// Count or list the pairs of particles within a cutoff
    Neighbors(Box<commands::neighbors::Neighbors>),
    /// Run molecular dynamics with a pair potential
    Md(Box<commands::md::Md>),
    /// Write generated initial conditions: bodies, a universe or a crystal
    Generate(Box<generate::Generate>),
    /// Compute escape counts of the Mandelbrot set
    Mandelbrot(mandelbrot::Mandelbrot),
    /// Time the standard workloads, and check their results
    Bench(bench::Bench),
    /// Say what the GPU needs, what is found, and how to mend the rest
    Doctor,
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Whether all ranks run it, or the first alone.
    fn splits_its_work(&self) -> bool {
        use Command::{Bench, Deposit, Forces, Generate, Groups, Md, Nbody, Power, Project};
        match self {
            Nbody(_) | Forces(_) | Project(_) | Deposit(_) | Power(_) | Groups(_) | Md(_)
            | Bench(_) => true,
            Generate(generate) => generate.is_cosmology(),
            _ => false,
        }
    }

    /// Whether it reads a file before it needs the device.
    fn reads_particles(&self) -> bool {
        use Command::{
            Deposit, Forces, Groups, Md, Nbody, Neighbors, Power, Profile, Project, Smooth,
        };
        matches!(
            self,
            Nbody(_)
                | Forces(_)
                | Project(_)
                | Profile(_)
                | Smooth(_)
                | Deposit(_)
                | Power(_)
                | Groups(_)
                | Neighbors(_)
                | Md(_)
        )
    }
}

fn parse_and_run(program: &Path, arguments: &[OsString], ranks: &Ranks) -> anyhow::Result<()> {
    let Arguments { command, common } = match Arguments::try_parse_from(arguments) {
        Err(help) if !help.use_stderr() => {
            console::show(&help);
            return Ok(());
        }
        parsed => parsed?,
    };
    let workers = match (command.splits_its_work() || ranks.size() == 1, ranks.rank()) {
        (true, _) => ranks.clone(),
        (false, 0) => {
            say!("note: this command does not split its work, so rank 0 runs it alone");
            Ranks::single()
        }
        (false, _) => return Ok(()),
    };
    #[cfg(unix)]
    signals::watch()?;
    let reads_first = command.reads_particles();
    let execute = |job: Job| {
        let mut context = Context::new(common, workers, reads_first)?;
        let outcome = (context.jobs.clone()).timed("prepare and clean up", || job(&mut context));
        outcome.map_err(|error| match error.downcast_ref() {
            Some(corpuscle_workflows::Error::Settings(problem)) => values::usage_error(problem),
            _ => error,
        })?;
        context.finish()
    };
    match command {
        Command::Demo(job) => execute(Box::new(|context| job.run(context))),
        Command::Info(job) => execute(Box::new(|context| job.run(context))),
        Command::Nbody(job) => execute(Box::new(|context| job.run(context))),
        Command::Forces(job) => execute(Box::new(|context| job.run(context))),
        Command::Project(job) => execute(Box::new(|context| job.run(context))),
        Command::Profile(job) => execute(Box::new(|context| job.run(context))),
        Command::Smooth(job) => execute(Box::new(|context| job.run(context))),
        Command::Deposit(job) => execute(Box::new(|context| job.run(context))),
        Command::Power(job) => execute(Box::new(|context| job.run(context))),
        Command::Neighbors(job) => execute(Box::new(|context| job.run(context))),
        Command::Groups(job) => execute(Box::new(|context| job.run(context))),
        Command::Md(job) => execute(Box::new(|context| job.run(context))),
        Command::Generate(job) => execute(Box::new(|context| job.run(context))),
        Command::Mandelbrot(job) => execute(Box::new(|context| job.run(context))),
        Command::Bench(job) => execute(Box::new(|context| job.run(context, program))),
        Command::Doctor => commands::doctor::run(common),
        Command::Completions { shell } => {
            // Straight into a closed pipe, the generator would panic.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "corpuscle", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn emulated_device() -> anyhow::Result<Device> {
    Ok(Device::emulated(0))
}

type Job<'a> = Box<dyn FnOnce(&mut Context) -> anyhow::Result<()> + 'a>;

/// Runs the command, and returns its exit code. It takes over the process's signals. `program` would
/// start it again, and the `arguments` begin with its name.
pub fn run(program: &Path, arguments: &[OsString]) -> u8 {
    let code = launch::run(&|ranks| parse_and_run(program, arguments, ranks));
    #[cfg(unix)]
    if code != 0 {
        signals::end_if_signaled();
    }
    code
}
