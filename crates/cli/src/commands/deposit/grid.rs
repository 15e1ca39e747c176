//! Where the nodes of a mesh lie.

use anyhow::{Context as _, Result};
use clap::Args;
use corpuscle_io::snapshot::Header;

use crate::values::{self, PerAxis, usage_error};

#[derive(Args)]
#[command(next_help_heading = "Mesh")]
pub struct GridOptions {
    /// Nodes along each axis of the run, or NX,NY,NZ; NX,NY makes a 2-D mesh that ignores z
    #[arg(long, value_name = "N", value_parser = values::per_axis(values::nodes))]
    mesh: PerAxis<usize>,
    /// The side of the mesh, or one for each axis [default: the file's box]
    #[arg(long = "box", value_name = "L", value_parser = values::per_axis(values::positive))]
    size: Option<PerAxis<f64>>,
    /// Where the first node lies, on all axes or on each
    #[arg(
        long,
        value_name = "X,Y,Z",
        default_value = "0",
        allow_hyphen_values = true
    )]
    #[arg(value_parser = values::per_axis(values::finite))]
    origin: PerAxis<f64>,
    /// Wrap space into the box; this is the default
    #[arg(long)]
    periodic: bool,
    /// Do not wrap: leave out what falls beyond the outermost nodes
    #[arg(long, conflicts_with = "periodic")]
    open: bool,
}

/// Each list has an entry for each dimension.
pub struct Grid {
    pub nodes: Vec<usize>,
    pub size: Vec<f64>,
    pub origin: Vec<f64>,
    pub periodic: bool,
}

impl GridOptions {
    /// The number of dimensions, if an option has a value for each.
    pub fn dimensions(&self) -> Result<Option<usize>> {
        let size = self.size.as_ref().and_then(PerAxis::axes);
        let mut given = [self.mesh.axes(), size, self.origin.axes()]
            .into_iter()
            .flatten();
        let first = given.next();
        if given.any(|other| Some(other) != first) {
            return Err(usage_error(
                "--mesh, --box and --origin must have one value, or equally many",
            ));
        }
        Ok(first)
    }

    pub fn resolve(&self, header: &Header, dimensions: usize) -> Result<Grid> {
        let own = header.box_size.map(|sides| sides[..dimensions].to_vec());
        let asked = self.size.as_ref().map(|size| size.along(dimensions));
        let is_other_box = own.is_some() && asked.is_some() && asked != own;
        let size = (asked.or(own)).context(
            "the file has no box size: give --box L (with --open and --origin, if it is not periodic)",
        )?;
        if !self.open && !self.periodic {
            if header.periodic == Some(false) {
                say!("note: the file is not periodic, but the mesh is; --open does not wrap");
            } else if is_other_box {
                say!("note: space is wrapped into --box, not the file's; --open cuts out a region");
            } else if header.periodic != Some(true) {
                say!("note: the box is taken to be periodic; --open does not wrap");
            }
        }
        Ok(Grid {
            nodes: self.mesh.along(dimensions),
            size,
            origin: self.origin.along(dimensions),
            periodic: !self.open,
        })
    }
}
