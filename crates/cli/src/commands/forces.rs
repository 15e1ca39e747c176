use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use corpuscle_io::{check_writable, npy};

use super::{Job, Scalar};
use crate::bodies::System;
use crate::context::Context;
use crate::values;

#[derive(Args)]
pub struct Forces {
    #[command(flatten)]
    system: System,
    /// An N × 4 array of ax, ay, az and the potential per unit mass
    #[arg(short, long, value_name = "F.npy", value_parser = values::file_of_type(&["npy"]))]
    output: PathBuf,
}

impl Job for Forces {
    fn run<T: Scalar>(&self, context: &mut Context) -> Result<()> {
        if context.writes() {
            check_writable(&self.output)?;
        }
        let source = self.system.open(context)?;
        let loaded = self.system.load::<T>(context, source, None)?;
        let (accelerations, potentials) = loaded.gravity.field(&context.device, &loaded.bodies)?;
        if !context.writes() {
            return Ok(());
        }
        let rows = accelerations.into_iter().zip(potentials);
        let rows: Vec<[T; 4]> = rows
            .map(|([x, y, z], potential)| [x, y, z, potential])
            .collect();
        context.on_host("write", || {
            npy::write(&self.output, &[rows.len(), 4], rows.as_flattened())
        })?;
        context.report("output", self.output.to_string_lossy());
        Ok(())
    }
}
