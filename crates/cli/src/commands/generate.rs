use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use corpuscle::md::{self, Lattice};
use corpuscle::{Real, models};
use corpuscle_io::atoms::{Atoms, Cell};
use corpuscle_io::{check_writable, table};

use super::Job;
use super::md::{XYZ, write_frame};
use crate::bodies::{Reference, to_table};
use crate::context::Context;
use crate::values::{self, PerAxis, usage_error};

#[derive(Args)]
pub struct Generate {
    /// What to generate: bodies, in units with G = 1, or a crystal
    #[arg(ignore_case = true)]
    model: Kind,
    /// How many bodies
    #[arg(long, value_name = "N", conflicts_with_all = ["cells", "density", "temperature"])]
    bodies: Option<usize>,
    /// A crystal's cells along every axis, or along each
    #[arg(long, value_name = "N", value_parser = values::per_axis(values::nodes))]
    cells: Option<PerAxis<usize>>,
    /// A crystal's atoms in a unit of volume or area
    #[arg(long, value_name = "X", default_value_t = 0.8442, value_parser = values::positive)]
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

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// A star cluster in equilibrium, with M = 1 and E = −1/4
    Plummer,
    /// Two spiral galaxies with dark halos, about to collide
    Collision,
    /// A face-centered cubic crystal, with four atoms a cell
    Fcc,
    /// A body-centered cubic crystal, with two
    Bcc,
    /// A simple cubic crystal, with one
    Sc,
    /// A square lattice in the plane, with one
    Square,
    /// A hexagonal lattice in the plane, with two
    Hexagonal,
}

impl Generate {
    fn bodies<T: Real>(&self, context: &mut Context) -> Result<()> {
        let count = self
            .bodies
            .ok_or_else(|| usage_error("this model needs --bodies"))?;
        if values::has_extension(&self.output, &["hdf5", "h5", "npy", "xyz", "extxyz"]) {
            return Err(usage_error(
                "bodies are written as a text table: name it .txt, .csv or .txt.gz",
            ));
        }
        check_writable(&self.output)?;
        let model = context.on_host("generate", || match self.model {
            Kind::Plummer => models::plummer::<T>(count, self.seed),
            _ => models::collision::<T>(count, self.seed),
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
        Ok(())
    }

    /// Always in `f64`, so that the file is a perfect crystal in either precision.
    fn crystal(&self, context: &mut Context, lattice: Lattice, axes: usize) -> Result<()> {
        let given = (self.cells.as_ref()).filter(|cells| cells.axes().is_none_or(|n| n == axes));
        let Some(given) = given else {
            return Err(usage_error(format!(
                "this crystal needs --cells with one number or {axes}"
            )));
        };
        if !values::has_extension(&self.output, XYZ) {
            return Err(usage_error("a crystal's file must end in .xyz or .extxyz"));
        }
        check_writable(&self.output)?;
        let mut cells = [1; 3];
        cells[..axes].copy_from_slice(&given.along(axes));
        let mut crystal = md::Atoms::<f64>::lattice(lattice, cells, self.density)?;
        let (mut atoms, mut cell) = (Atoms::default(), Cell::new(crystal.domain.vectors()));
        if let Some(temperature) = self.temperature {
            crystal.thermalize(temperature, self.seed)?;
            atoms.velocities = crystal.velocities;
        }
        cell.periodic = crystal.domain.periodic();
        (atoms.cell, atoms.positions, atoms.types) = (Some(cell), crystal.positions, crystal.types);
        (atoms.ids, atoms.type_names) = ((1..=atoms.len() as u64).collect(), vec!["1".into()]);
        context.on_host("write", || write_frame(&self.output, &atoms))?;
        context.report("particles", atoms.len());
        context.report(
            "box",
            [0, 1, 2].map(|axis| cell.vectors[axis][axis]).to_vec(),
        );
        Ok(())
    }
}

impl Job for Generate {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        match self.model {
            Kind::Plummer | Kind::Collision => self.bodies::<T>(context),
            Kind::Fcc => self.crystal(context, Lattice::FaceCentered, 3),
            Kind::Bcc => self.crystal(context, Lattice::BodyCentered, 3),
            Kind::Sc => self.crystal(context, Lattice::SimpleCubic, 3),
            Kind::Square => self.crystal(context, Lattice::Square, 2),
            Kind::Hexagonal => self.crystal(context, Lattice::Hexagonal, 2),
        }?;
        context.report("output", self.output.to_string_lossy());
        Ok(())
    }
}
