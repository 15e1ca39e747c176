//! Whether space repeats, for the commands that believe the file unless told otherwise.

use anyhow::{Context as _, Result};
use clap::Args;
use corpuscle_io::snapshot::Header;

use crate::values;

#[derive(Args)]
pub struct Wrapping {
    /// Wrap space into the box, whatever the file says
    #[arg(long)]
    periodic: bool,
    /// Do not wrap, whatever the file says
    #[arg(long, conflicts_with_all = ["periodic", "box_sides"])]
    open: bool,
    /// The side of the periodic box, or its three sides, where the file lacks them
    #[arg(long = "box", value_name = "L", value_parser = sides)]
    box_sides: Option<[f64; 3]>,
}

fn sides(text: &str) -> Result<[f64; 3], String> {
    let sides = values::per_axis(values::positive)(text)?;
    (sides.along(sides.axes().unwrap_or(3)).try_into()).or(Err("expected one side or three".into()))
}

impl Wrapping {
    /// The sides of the box, or `None` in open space.
    pub fn periodic_box(&self, header: &Header) -> Result<Option<[f64; 3]>> {
        let asked = self.periodic || self.box_sides.is_some();
        if self.open || !(asked || header.periodic == Some(true)) {
            if !self.open && header.periodic.is_none() && header.box_size.is_some() {
                say!("box: taken as open; --periodic wraps it");
            }
            return Ok(None);
        }
        (self.box_sides.or(header.box_size))
            .context("the file has no box size to wrap into: give --box or --open")
            .map(Some)
    }
}
