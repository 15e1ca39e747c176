//! `generate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::md::Lattice;
use corpuscle_workflows::generate::{GenerateBodies, GenerateCrystal, Model};

use crate::context::Context;
use crate::values::{self, PerAxis, choice, usage_error};

#[derive(Args)]
pub struct Generate {
    /// What to generate: bodies, in units with G = 1, or a crystal
    #[arg(ignore_case = true, value_parser = choice(KINDS))]
    model: Kind,
    /// How many bodies
    #[arg(long, value_name = "N", conflicts_with_all = ["cells", "density", "temperature"])]
    bodies: Option<usize>,
    /// A crystal's cells along every axis, or along each
    #[arg(long, value_name = "N", value_parser = values::per_axis(values::count))]
    cells: Option<PerAxis<usize>>,
    /// A crystal's atoms in a unit of volume or area
    #[arg(long, value_name = "X", value_parser = values::positive)]
    #[arg(default_value_t = GenerateCrystal::default().density)]
    density: f64,
    /// Give a crystal's atoms random velocities at this temperature
    #[arg(long, value_name = "T", value_parser = values::not_negative)]
    temperature: Option<f64>,
    /// Another seed draws other bodies or velocities
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The table, where a name that ends in .csv or .gz picks that form; or a crystal's .xyz
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy)]
enum Kind {
    Bodies(Model),
    /// With its number of dimensions.
    Crystal(Lattice, usize),
}

#[rustfmt::skip]
const KINDS: &[(&str, Kind, &str)] = &[
    ("plummer", Kind::Bodies(Model::Plummer), "A star cluster in equilibrium, with M = 1 and E = −1/4"),
    ("collision", Kind::Bodies(Model::Collision), "Two spiral galaxies with dark halos, about to collide"),
    ("fcc", Kind::Crystal(Lattice::FaceCentered, 3), "A face-centered cubic crystal, with four atoms a cell"),
    ("bcc", Kind::Crystal(Lattice::BodyCentered, 3), "A body-centered cubic crystal, with two"),
    ("sc", Kind::Crystal(Lattice::SimpleCubic, 3), "A simple cubic crystal, with one"),
    ("square", Kind::Crystal(Lattice::Square, 2), "A square lattice in the plane, with one"),
    ("hexagonal", Kind::Crystal(Lattice::Hexagonal, 2), "A hexagonal lattice in the plane, with two"),
];

impl Generate {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (seed, output) = (self.seed, self.output);
        let generated = match self.model {
            Kind::Bodies(model) => {
                let bodies =
                    (self.bodies).ok_or_else(|| usage_error("this model needs --bodies"))?;
                let job = GenerateBodies {
                    model,
                    bodies,
                    seed,
                    output,
                };
                job.run(&context.jobs)?
            }
            Kind::Crystal(lattice, axes) => {
                let given = self.cells.unwrap_or_default().0;
                if ![1, axes].contains(&given.len()) {
                    return Err(usage_error(format!(
                        "this crystal needs --cells with one number or {axes}"
                    )));
                }
                let job = GenerateCrystal {
                    lattice,
                    cells: [0, 1, 2].map(|axis| {
                        if axis < axes {
                            given[axis % given.len()]
                        } else {
                            1
                        }
                    }),
                    density: self.density,
                    temperature: self.temperature,
                    seed,
                    output,
                };
                job.run(&context.jobs)?
            }
        };
        context.report_all(generated)
    }
}
