//! From a table on disk to bodies of the working precision, and back.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use corpuscle::{Body, Gravity, Real};
use corpuscle_io::table::{self, Table};

use crate::context::Context;
use crate::values;

/// The input and the force law, for `nbody` and `forces`.
#[derive(Args)]
pub struct System {
    /// A table of `m x y z vx vy vz`, plain or gzipped
    file: PathBuf,
    /// The Plummer softening length
    #[arg(long, value_name = "E", value_parser = values::not_negative, allow_hyphen_values = true)]
    #[arg(required_unless_present = "softening_squared")]
    softening: Option<f64>,
    /// The square of the softening length, instead of --softening
    #[arg(long, value_name = "E2", value_parser = values::not_negative, allow_hyphen_values = true)]
    #[arg(conflicts_with = "softening")]
    softening_squared: Option<f64>,
    /// G in the file's units [default: 1]
    #[arg(long, value_name = "G", value_parser = values::not_negative, allow_hyphen_values = true)]
    gravity_constant: Option<f64>,
    /// How to sum the forces
    #[arg(long, default_value = "direct", ignore_case = true)]
    method: Method,
    /// Keep each K-th body, at K times the mass
    #[arg(long, value_name = "K", default_value = "1")]
    pub every: NonZeroUsize,
    /// Give the same bits on every run, at some cost in speed on a GPU
    #[arg(long)]
    reproducible: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Over all pairs
    Direct,
}

/// A table, narrowed to `T`.
pub struct Loaded<T> {
    /// The bodies that were kept, as read.
    pub table: Table,
    /// The number of rows in the file.
    pub rows: usize,
    pub bodies: Vec<Body<T>>,
    pub velocities: Vec<[T; 3]>,
    pub gravity: Gravity,
    pub reference: Reference,
}

/// What was taken out of the file's numbers so that they fit `f32`.
#[derive(Clone, Copy)]
pub struct Reference {
    /// Subtracted from positions, which keeps the digits of a system far from the origin.
    pub origin: [f64; 3],
    /// A power of two that divides the masses and multiplies G: a galaxy in kg overflows `f32`.
    pub mass_unit: f64,
}

impl Reference {
    pub const NONE: Self = Self {
        origin: [0.0; 3],
        mass_unit: 1.0,
    };

    fn of<T: Real>(table: &Table) -> Self {
        if size_of::<T>() == size_of::<f64>() {
            return Self::NONE;
        }
        let heaviest = table.masses.iter().copied().fold(0.0, f64::max);
        Self {
            origin: median_point(&table.positions),
            mass_unit: if heaviest > 0.0 {
                heaviest.log2().floor().exp2()
            } else {
                1.0
            },
        }
    }

    pub fn inward(&self, position: [f64; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| position[axis] - self.origin[axis])
    }

    pub fn outward<T: Real>(&self, position: [T; 3]) -> [f64; 3] {
        [0, 1, 2].map(|axis| position[axis].to_f64() + self.origin[axis])
    }
}

/// The value with `fraction` of the others below it; 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f64>, fraction: f64) -> f64 {
    let mut values: Vec<f64> = values.collect();
    if values.is_empty() {
        return 0.0;
    }
    let rank = (fraction * values.len() as f64) as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// Unlike the mean, it stays with the crowd when one body is far away.
fn median_point(points: &[[f64; 3]]) -> [f64; 3] {
    [0, 1, 2].map(|axis| quantile(points.iter().map(|point| point[axis]), 0.5))
}

impl System {
    pub fn load<T: Real>(&self, context: &mut Context) -> Result<Loaded<T>> {
        let table = context.on_host("read", || table::read(&self.file))?;
        let (rows, table) = (table.len(), table.thinned(self.every));
        let reference = Reference::of::<T>(&table);
        let narrow = |index: usize, vector: [f64; 3]| {
            let narrowed = vector.map(T::from_f64);
            ensure!(
                narrowed.into_iter().all(T::is_finite),
                "{}: particle {} has values too large for {}: use --precision f64",
                self.file.display(),
                index * self.every.get(),
                T::NAME
            );
            Ok(narrowed)
        };
        let (mut bodies, mut velocities) = (Vec::new(), Vec::new());
        for index in 0..table.len() {
            let position = narrow(index, reference.inward(table.positions[index]))?;
            bodies.push(Body::new(
                position,
                T::from_f64(table.masses[index] / reference.mass_unit),
            ));
            velocities.push(narrow(index, table.velocities[index])?);
        }

        let constant = self.gravity_constant.unwrap_or(1.0);
        match self.gravity_constant {
            Some(_) => eprintln!("G = {constant:?}, from --gravity-constant"),
            None => eprintln!("G = 1, as a table has no units; --gravity-constant sets another"),
        }
        let softening = self
            .softening
            .or(self.softening_squared.map(f64::sqrt))
            .unwrap_or(0.0);
        let gravity = match self.method {
            Method::Direct => Gravity::direct(),
        };
        let gravity = gravity
            .softening(softening)
            .gravity_constant(constant * reference.mass_unit)
            .reproducible(self.reproducible);
        context.report("particles", table.len());
        context.report("total_mass", table.masses.iter().sum::<f64>() + 0.0);
        context.report("gravity_constant", constant);
        Ok(Loaded {
            table,
            rows,
            bodies,
            velocities,
            gravity,
            reference,
        })
    }
}

/// A table of bodies in the file's own reference.
pub fn to_table<T: Real>(
    masses: Vec<f64>,
    bodies: &[Body<T>],
    velocities: &[[T; 3]],
    reference: Reference,
) -> Result<Table> {
    let positions = bodies
        .iter()
        .map(|body| reference.outward(body.position))
        .collect();
    let velocities = velocities
        .iter()
        .map(|velocity| velocity.map(T::to_f64))
        .collect();
    Ok(Table::new(masses, positions, velocities)?)
}
