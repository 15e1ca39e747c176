//! From a file to bodies of the working precision, and back.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use corpuscle::{Body, Gravity, Real};
use corpuscle_io::snapshot::Checkpoint;
use corpuscle_io::table::Table;

use crate::context::Context;
use crate::force_law::{ForceLaw, ForceOptions};
use crate::input::{Input, Source};
use crate::rounding;
use crate::sharing::require_same_input;
use crate::stream::unit_for;

/// The input and the force law, for `nbody` and `forces`.
#[derive(Args)]
pub struct System {
    /// A snapshot (any part, the base name or the folder), or a table of `m x y z vx vy vz`
    pub file: PathBuf,
    #[command(flatten)]
    force: ForceOptions,
    /// Keep each K-th body, at K times the mass
    #[arg(long, value_name = "K", default_value = "1")]
    pub every: NonZeroUsize,
}

/// The bodies of a file, narrowed to `T`.
pub struct Loaded<T> {
    pub input: Input,
    pub law: ForceLaw,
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
            mass_unit: unit_for(heaviest).unwrap_or(1.0),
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
pub fn median_point(points: &[[f64; 3]]) -> [f64; 3] {
    [0, 1, 2].map(|axis| quantile(points.iter().map(|point| point[axis]), 0.5))
}

impl System {
    pub fn open(&self, context: &mut Context) -> Result<Source> {
        self.force.method.check()?;
        context.on_host("open", || Source::open(&self.file))
    }

    /// With `resumed`, the bodies get the very bits that its run had.
    pub fn load<T: Real>(
        &self,
        context: &mut Context,
        source: Source,
        resumed: Option<&Checkpoint>,
    ) -> Result<Loaded<T>> {
        let input = context.on_host("read", || source.read(self.every))?;
        drop(source);
        if let Some(header) = &input.header
            && (header.periodic == Some(true) || header.cosmology.is_some())
        {
            say!("note: forces are those of open space, with no periodic images or expansion");
        }
        let table = &input.table;
        require_same_input(&context.ranks, (&input.types, resumed.map(|run| run.step)))?;
        let reference = resumed.map_or_else(
            || Reference::of::<T>(table),
            |run| Reference {
                origin: run.origin,
                mass_unit: run.mass_unit,
            },
        );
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
            let offset = resumed.map(|run| run.offsets[index]);
            let position = narrow(
                index,
                offset.unwrap_or(reference.inward(table.positions[index])),
            )?;
            bodies.push(Body::new(
                position,
                T::from_f64(table.masses[index] / reference.mass_unit),
            ));
            velocities.push(narrow(index, table.velocities[index])?);
        }

        if let Some(loss) = rounding::loss(table, &bodies, reference) {
            say!(
                "warning: rounding to {} {loss}: use --precision f64",
                T::NAME
            );
        }

        let law = self.force.settle(context, &input, resumed)?;
        context.report("particles", table.len());
        context.report("total_mass", table.masses.iter().sum::<f64>() + 0.0);
        context.report("gravity_constant", law.gravity_constant);
        Ok(Loaded {
            gravity: (law.gravity(&input, reference.mass_unit)).ranks(&context.ranks),
            input,
            law,
            bodies,
            velocities,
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
