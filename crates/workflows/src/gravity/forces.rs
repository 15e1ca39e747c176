//! Each body's acceleration and potential.

use std::path::PathBuf;

use corpuscle::Real;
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
    /// For each body ax, ay, az and the potential per unit mass. Each of several ranks has its share of the rows.
    #[serde(skip)]
    pub values: Values,
}

impl Forces {
    /// Runs the job.
    #[cfg(feature = "all-jobs")]
    pub fn run(&self, context: &Context) -> Result<Field> {
        self.gravity.check(false)?;
        let outputs = Outputs::new(context, &self.input.path).results(&self.output, &["npy"])?;
        let source = Source::open_share(
            context,
            &self.input,
            &Bodies::readers(context, &self.gravity),
        )?;
        outputs.spare(&source.files())?;
        let columns = Columns {
            masses: true,
            ..Columns::default()
        };
        let mut bodies = Bodies::read(context, &source, columns, &self.gravity)?;
        drop(source);
        ranks::require_same_input(&context.ranks, &bodies.types)?;
        let law = ForceLaw::new(context, &self.gravity, &bodies, None)?;

        let (precision, values) =
            in_precision!(context, T => field::<T>(context, &mut bodies, &law))?;
        if let Some(path) = &self.output {
            context.timed("write", || {
                values.write_npy_of_ranks(&context.ranks, path, &[bodies.count, 4])
            })?;
        }
        Ok(Field {
            summary: law.summary(precision, bodies.count, bodies.total_mass),
            output: self.output.clone(),
            values,
        })
    }
}

fn field<T: Real>(
    context: &Context,
    bodies: &mut Bodies,
    law: &ForceLaw,
) -> Result<(Precision, Values)> {
    let (device, count) = (context.device()?, bodies.particles.len());
    let arrays = (count * size_of::<[T; 8]>()) as u64;
    law.solver(bodies, bodies.space, 1.0)
        .check_memory::<T>(device, count, arrays)?;
    let local = LocalBodies::<T>::new(context, bodies, law, None)?;
    if context.ranks.size() > 1 {
        // They are kept only to start over in `f64` after an overflow, which several ranks never do.
        bodies.particles = Default::default();
    }
    let solver = law.solver(bodies, local.frame.domain(), local.mass_unit);
    let (mut accelerations, mut potentials) =
        (device.zeros::<[T; 3]>(count)?, device.zeros::<T>(count)?);
    let field = (accelerations.view_mut(), potentials.view_mut());
    solver.run(local.bodies.view(), field.into())?;

    // The bodies are done with, and as large as the rows of the result.
    let mut rows = local.bodies;
    rows.view_mut().field(0)?.copy_from(accelerations.view())?;
    (rows.view_mut().field(size_of::<[T; 3]>())?).copy_from(potentials.view())?;
    device.wait()?;
    let precision = Precision::of::<T>();
    context.timed("download", || {
        let values = bytemuck::cast_vec::<_, T>(rows.to_vec()?);
        Ok((
            precision,
            Values::scaled_on(&context.ranks, values, 1.0, precision)?,
        ))
    })
}
