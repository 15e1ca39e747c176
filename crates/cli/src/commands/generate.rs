use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use corpuscle::{Real, models};
use corpuscle_io::{check_writable, table};

use super::Job;
use crate::bodies::{Reference, to_table};
use crate::context::Context;

#[derive(Args)]
pub struct Generate {
    /// What to generate, in units with G = 1
    #[arg(ignore_case = true)]
    model: Kind,
    /// How many bodies
    #[arg(long, value_name = "N")]
    bodies: usize,
    /// Another seed draws other bodies
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The table; a name that ends in .csv or .gz picks that form
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// A star cluster in equilibrium, with M = 1 and E = −1/4
    Plummer,
    /// Two spiral galaxies with dark halos, about to collide
    Collision,
}

impl Job for Generate {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        check_writable(&self.output)?;
        let model = context.on_host("generate", || match self.model {
            Kind::Plummer => models::plummer::<T>(self.bodies, self.seed),
            Kind::Collision => models::collision::<T>(self.bodies, self.seed),
        })?;
        let masses = model.bodies.iter().map(|body| body.mass.to_f64()).collect();
        let table = to_table(masses, &model.bodies, &model.velocities, Reference::NONE)?;
        context.on_host("write", || table::write(&self.output, &table))?;
        context.report("particles", table.len());
        context.report("softening", model.softening);
        context.report("dt", model.dt);
        let starts: Vec<_> = model
            .populations
            .iter()
            .map(|part| part.bodies().start)
            .collect();
        context.report("population_starts", starts);
        context.report("output", self.output.to_string_lossy());
        Ok(())
    }
}
