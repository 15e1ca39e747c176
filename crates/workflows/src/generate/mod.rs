//! Generated initial conditions.

mod cosmology;

use std::path::{Path, PathBuf};

use corpuscle::md::{self, Lattice};
use corpuscle::{Device, Real, models};
use corpuscle_io::atoms::{Atoms, Cell, write_xyz};
use corpuscle_io::table::{self, Table};
pub use cosmology::GenerateCosmology;
use serde::Serialize;

use crate::frame::widen;
use crate::nbody::Population;
use crate::outputs::{Outputs, Role, XYZ, has_extension, lossy_path};
use crate::{Context, Precision, Result};

/// Bodies in units with G = 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// A star cluster in equilibrium, with M = 1 and E = −1/4.
    #[default]
    Plummer,
    /// Two spiral galaxies with dark halos, about to collide.
    Collision,
}

/// Writes a model's bodies as a table.
#[derive(Clone, Debug, Default)]
pub struct GenerateBodies {
    /// What to generate.
    pub model: Model,
    /// How many bodies.
    pub bodies: usize,
    /// Another seed draws other bodies.
    pub seed: u64,
    /// The table. A name that ends in `.csv` or `.gz` picks that form.
    pub output: PathBuf,
}

/// Writes a crystal as extended XYZ. It is always computed in `f64`.
#[derive(Clone, Debug)]
pub struct GenerateCrystal {
    /// The lattice.
    pub lattice: Lattice,
    /// Its cells along each axis; 1 along z in the plane.
    pub cells: [usize; 3],
    /// Atoms in a unit of volume or area.
    pub density: f64,
    /// Gives the atoms random velocities at this temperature.
    pub temperature: Option<f64>,
    /// Another seed draws other velocities.
    pub seed: u64,
    /// The file, `.xyz` or `.extxyz`.
    pub output: PathBuf,
}

impl Default for GenerateCrystal {
    fn default() -> Self {
        Self {
            lattice: Lattice::FaceCentered,
            cells: [1; 3],
            density: 0.8442,
            temperature: None,
            seed: 1,
            output: PathBuf::new(),
        }
    }
}

/// What was generated.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Generated {
    /// That of the numbers in the file.
    pub precision: Precision,
    /// How many there are.
    pub particles: usize,
    /// A softening length that suits the bodies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub softening: Option<f64>,
    /// A time step that suits that softening.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dt: Option<f64>,
    /// The first row of each of the model's parts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub population_starts: Option<Vec<usize>>,
    /// The sides of the box.
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    pub sides: Option<[f64; 3]>,
    /// The file that was written.
    #[serde(serialize_with = "lossy_path")]
    pub output: Option<PathBuf>,
}

impl GenerateBodies {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Generated> {
        ensure_settings!(
            !has_extension(&self.output, &["hdf5", "h5", "npy", "xyz", "extxyz"]),
            "bodies are written as a text table: name it .txt, .csv or .txt.gz"
        );
        Outputs::new(context, Path::new("")).claim(&self.output, Role::Result)?;
        in_precision!(context, T => self.generate::<T>(context))
    }

    fn generate<T: Real>(&self, context: &Context) -> Result<Generated> {
        let model = context.timed("generate", || match self.model {
            Model::Plummer => models::plummer::<T>(self.bodies, self.seed),
            Model::Collision => models::collision::<T>(self.bodies, self.seed),
        })?;
        Device::cpu().check_memory(self.bodies as u64 * size_of::<[f64; 7]>() as u64)?;
        let mut table = Table::new(
            model.bodies.iter().map(|body| body.mass.to_f64()).collect(),
            model
                .bodies
                .iter()
                .map(|body| widen(body.position).into())
                .collect(),
            model
                .velocities
                .iter()
                .map(|&velocity| widen(velocity).into())
                .collect(),
        )?;
        let populations = || model.populations.iter().map(Population::from);
        if model.populations.len() > 1 {
            table.populations = populations()
                .map(|population| population.to_string())
                .collect();
        }
        context.timed("write", || table::write(&self.output, &table))?;
        Ok(Generated {
            precision: Precision::of::<T>(),
            particles: table.len(),
            softening: Some(model.softening),
            dt: Some(model.dt),
            population_starts: Some(populations().map(|population| population.start).collect()),
            sides: None,
            output: Some(self.output.clone()),
        })
    }
}

impl GenerateCrystal {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Generated> {
        Outputs::new(context, Path::new("")).results([&self.output], &XYZ)?;
        let mut crystal = md::Atoms::<f64>::lattice(self.lattice, self.cells, self.density)?;
        let (mut atoms, mut cell) = (Atoms::default(), Cell::new(crystal.domain.vectors()));
        if let Some(temperature) = self.temperature {
            crystal.thermalize(temperature, self.seed)?;
            atoms.velocities = crystal.velocities;
        }
        cell.periodic = crystal.domain.periodic();
        (atoms.cell, atoms.positions, atoms.types) = (Some(cell), crystal.positions, crystal.types);
        Device::cpu().check_memory(atoms.len() as u64 * size_of::<u64>() as u64)?;
        (atoms.ids, atoms.type_names) = ((1..=atoms.len() as u64).collect(), vec!["1".into()]);
        context.timed("write", || write_xyz(&self.output, &atoms))?;
        Ok(Generated {
            precision: Precision::F64,
            particles: atoms.len(),
            sides: Some([0, 1, 2].map(|axis| cell.vectors[axis][axis])),
            output: Some(self.output.clone()),
            ..Generated::default()
        })
    }
}
