//! `power`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::Scheme;
use corpuscle_workflows::mesh::{LinearTheory, RedshiftSpace};
use corpuscle_workflows::units::Unit;
use corpuscle_workflows::{Axis, Input, mesh};

use crate::context::Context;
use crate::options::InputOptions;
use crate::values;

#[derive(Args)]
pub struct Power {
    #[command(flatten)]
    input: InputOptions,
    /// The particle type, or several with commas between them [default: all, weighted by mass]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// Nodes along each side; the spectrum has half as many bins
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    mesh: u16,
    /// The side of the periodic cube [default: the file's box]
    #[arg(long = "box", value_name = "L", value_parser = values::positive)]
    side: Option<f64>,
    /// Wrap the particles into the cube, whatever the file says and they fill
    #[arg(long)]
    periodic: bool,
    /// How a particle's mass is shared among nodes [default: tsc]
    #[arg(long, ignore_case = true, value_parser = values::scheme())]
    scheme: Option<Scheme>,
    /// Do not divide out the scheme's window
    #[arg(long)]
    no_compensation: bool,
    /// Use one mesh instead of two that lie half a cell apart; faster, with more aliasing
    #[arg(long)]
    no_interlacing: bool,
    /// The cross spectrum with these types
    #[arg(long, value_name = "T", value_delimiter = ',')]
    cross: Vec<usize>,
    /// The cross spectrum with another file: all of it, or the types of --cross
    #[arg(long, value_name = "FILE")]
    cross_file: Option<PathBuf>,
    /// That file's columns, as for --columns
    #[arg(
        long,
        value_name = "NAMES",
        requires = "cross_file",
        allow_hyphen_values = true
    )]
    cross_columns: Option<String>,
    /// Add the quadrupole and the hexadecapole about this line of sight
    #[arg(long, value_name = "AXIS", ignore_case = true, value_parser = values::axis())]
    multipoles: Option<Axis>,
    /// Move each particle along the line of sight (z, unless --multipoles names another) by FACTOR times
    /// its stored velocity, and add the multipoles; `auto` takes FACTOR from the file's cosmology
    #[arg(long, value_name = "FACTOR", value_parser = redshift_space, allow_hyphen_values = true)]
    redshift_space: Option<RedshiftSpace>,
    /// Merge the bins into at most this many, of equal width in log k
    #[arg(long, value_name = "N", value_parser = values::count)]
    log_bins: Option<usize>,
    /// Take the shot noise from the power
    #[arg(long)]
    subtract_shot_noise: bool,
    /// Add linear theory, from a fit for the file's cosmology with Planck's σ₈
    #[arg(long)]
    linear: bool,
    /// Add linear theory, from a table of k in h/Mpc and P(k) at z = 0
    #[arg(long, value_name = "TABLE")]
    linear_spectrum: Option<PathBuf>,
    /// The comoving unit of length of all results, such as Mpc/h [default: the file's; Mpc/h in a plot]
    #[arg(long)]
    unit: Option<Unit>,
    /// Give the same bits on every run
    #[arg(long)]
    reproducible: bool,
    /// A table (.csv) or a plot (.png, .bmp, .ppm, .pdf, .svg); may be repeated
    #[arg(
        short,
        long,
        value_name = "FILE",
        required = true,
        help_heading = "Output"
    )]
    output: Vec<PathBuf>,
    /// The plot's title
    #[arg(long, value_name = "TEXT", help_heading = "Output")]
    title: Option<String>,
    /// The comoving unit of length on the plot's axes, such as Mpc/h; only a label if the file has no units
    #[arg(long, value_name = "UNIT", help_heading = "Output")]
    length_unit: Option<String>,
}

fn redshift_space(text: &str) -> Result<RedshiftSpace, String> {
    match text.eq_ignore_ascii_case("auto") {
        true => Ok(RedshiftSpace::Auto),
        false => values::finite(text).map(RedshiftSpace::Factor),
    }
}

impl Power {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = mesh::Power {
            input: self.input.into(),
            types: self.types,
            nodes: self.mesh.into(),
            side: self.side,
            periodic: self.periodic,
            scheme: self.scheme,
            no_compensation: self.no_compensation,
            no_interlacing: self.no_interlacing,
            cross: self.cross,
            cross_file: self.cross_file.map(|path| Input {
                columns: self.cross_columns,
                ..path.into()
            }),
            multipoles: self.multipoles,
            redshift_space: self.redshift_space,
            log_bins: self.log_bins,
            subtract_shot_noise: self.subtract_shot_noise,
            linear: (self.linear_spectrum.map(LinearTheory::Table))
                .or(self.linear.then_some(LinearTheory::Fit)),
            unit: self.unit,
            reproducible: self.reproducible,
            outputs: self.output,
            title: self.title,
            length_unit: self.length_unit,
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
