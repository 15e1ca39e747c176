//! Each body's acceleration and potential.

use std::path::PathBuf;

use corpuscle::Real;
use rayon::prelude::*;
use serde::Serialize;

use super::{Bodies, ForceLaw, GravitySettings, GravitySummary, LocalBodies};
use crate::input::{Columns, Source};
use crate::outputs::{Outputs, lossy_path};
use crate::{Context, Input, Precision, Result, Values, ranks};

/// Computes each body's acceleration and potential.
#[derive(Clone, Debug, Default)]
pub struct Forces {
    /// The bodies.
    pub input: Input,
    /// The force between them.
    pub gravity: GravitySettings,
    /// Where to write [`Field::values`], as `.npy`.
    pub output: Option<PathBuf>,
}

/// The result of [`Forces`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// The bodies and the method.
    #[serde(flatten)]
    pub summary: GravitySummary,
    /// The file that was written.
    #[serde(serialize_with = "lossy_path")]
    pub output: Option<PathBuf>,
    /// For each body ax, ay, az and the potential per unit mass.
    #[serde(skip)]
    pub values: Values,
}

impl Forces {
    /// Runs the job.
    #[cfg(feature = "all-jobs")]
    pub fn run(&self, context: &Context) -> Result<Field> {
        self.gravity.check(false)?;
        let outputs = Outputs::new(context, &self.input.path).results(&self.output, &["npy"])?;
        let source = Source::open(context, &self.input)?;
        outputs.spare(&source.files())?;
        let columns = Columns {
            masses: true,
            ..Columns::default()
        };
        let bodies = Bodies::read(context, &source, columns, &self.gravity)?;
        drop(source);
        ranks::require_same_input(&context.ranks, &bodies.types)?;
        let law = ForceLaw::new(context, &self.gravity, &bodies, None)?;

        let (precision, values) = in_precision!(context, T => field::<T>(context, &bodies, &law))?;
        if let Some(path) = self.output.as_ref().filter(|_| context.writes()) {
            context.timed("write", || {
                values.write_npy(path, &[bodies.particles.len(), 4])
            })?;
        }
        Ok(Field {
            summary: law.summary(precision, &bodies.particles.masses),
            output: self.output.clone(),
            values,
        })
    }
}

fn field<T: Real>(
    context: &Context,
    bodies: &Bodies,
    law: &ForceLaw,
) -> Result<(Precision, Values)> {
    let local = LocalBodies::<T>::new(context, bodies, law, None)?;
    let gravity = law.gravity(bodies, local.mass_unit).ranks(&context.ranks);
    let (accelerations, potentials) = gravity.field::<T>(&context.device, &local.bodies)?;
    let rows = accelerations
        .into_par_iter()
        .zip(potentials)
        .with_min_len(1 << 14);
    let rows: Vec<[T; 4]> = rows
        .map(|([x, y, z], potential)| [x, y, z, potential])
        .collect();
    let precision = Precision::of::<T>();
    Ok((
        precision,
        Values::scaled(rows.as_flattened(), 1.0, precision)?,
    ))
}
