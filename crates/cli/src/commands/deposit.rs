//! `deposit`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::Scheme;
use corpuscle_workflows::mesh;

use crate::context::Context;
use crate::options::InputOptions;
use crate::values::{self, PerAxis};

#[derive(Args)]
pub struct Deposit {
    #[command(flatten)]
    input: InputOptions,
    /// The particle type, or several with commas between them [default: all]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// How a particle's mass is shared among nodes [default: cic]
    #[arg(long, ignore_case = true, value_parser = values::scheme())]
    scheme: Option<Scheme>,
    /// Give the same bits on every run
    #[arg(long)]
    reproducible: bool,
    /// The mass on each node, indexed by x, y and z (.npy, .hdf5, .h5); may be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Vec<PathBuf>,
    /// Nodes along each axis of the run, or NX,NY,NZ; NX,NY makes a 2-D mesh that ignores z
    #[arg(long, value_name = "N", value_parser = values::per_axis(values::count), help_heading = "Mesh")]
    mesh: PerAxis<usize>,
    /// The side of the mesh, or one for each axis [default: the file's box]
    #[arg(long = "box", value_name = "L", value_parser = values::per_axis(values::positive))]
    #[arg(help_heading = "Mesh")]
    size: Option<PerAxis<f64>>,
    /// Where the first node lies, on all axes or on each [default: the corner of the file's box]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::per_axis(values::finite))]
    #[arg(allow_hyphen_values = true, help_heading = "Mesh")]
    origin: Option<PerAxis<f64>>,
    /// Wrap space into the mesh, whatever the file says and the particles fill
    #[arg(long, help_heading = "Mesh")]
    periodic: bool,
    /// Do not wrap: leave out what falls beyond the outermost nodes
    #[arg(long, conflicts_with = "periodic", help_heading = "Mesh")]
    open: bool,
}

impl Deposit {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = mesh::Deposit {
            input: self.input.into(),
            types: self.types,
            nodes: self.mesh.0,
            size: self.size.unwrap_or_default().0,
            origin: self.origin.unwrap_or_default().0,
            periodic: (self.periodic || self.open).then_some(self.periodic),
            scheme: self.scheme,
            reproducible: self.reproducible,
            outputs: self.output,
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
