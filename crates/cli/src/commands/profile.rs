//! `profile`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_workflows::gravity::GravityConstant;
use corpuscle_workflows::input::Units;
use corpuscle_workflows::profile::{self, DEFAULT_BINS, Plot};
use corpuscle_workflows::units::{Length, Unit, parse_file_units};
use corpuscle_workflows::{Center, Cut, Input};

use super::gravity::gravity_constant;
use crate::context::Context;
use crate::options::{BoxOptions, InputOptions};
use crate::values::{self, choice};

#[derive(Args)]
pub struct Profile {
    #[command(flatten)]
    input: InputOptions,
    /// The particle types [default: all]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// X,Y,Z, auto (by shrinking spheres), potential, id:N or group:N:FILE
    #[arg(
        long,
        value_name = "WHERE",
        default_value = "auto",
        allow_hyphen_values = true
    )]
    center: Center,
    /// The number of shells, which are equally wide in log r
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BINS, value_parser = values::count)]
    bins: usize,
    /// Where the first shell starts, in the file's units or as 1kpc [default: at the 32nd particle]
    #[arg(long, value_name = "R")]
    min_radius: Option<Length>,
    /// Where the last ends [default: at the farthest particle, within half a periodic box]
    #[arg(long, value_name = "R")]
    max_radius: Option<Length>,
    /// Take cylinders about the axis of the angular momentum, instead of spheres
    #[arg(long)]
    cylindrical: bool,
    /// Take cylinders about this axis
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    normal: Option<[f64; 3]>,
    /// The length of the cylinders [default: enough for all particles]
    #[arg(long, value_name = "D")]
    depth: Option<Length>,
    /// Add the mass-weighted mean of temperature, number-density or a dataset
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Count only the particles for which this holds, as in "temperature < 3e4"; may be repeated
    #[arg(long = "where", value_name = "CUT")]
    cuts: Vec<Cut>,
    /// The unit of radii, such as kpc or ckpc/h [default: the file's; a physical one in a picture]
    #[arg(long, value_name = "UNIT")]
    length_unit: Option<Unit>,
    /// The unit of masses, such as Msun [default: likewise]
    #[arg(long, value_name = "UNIT")]
    mass_unit: Option<Unit>,
    /// The units of a file that does not give them: gadget, or as in kpc,1e10Msun,km/s
    #[arg(long, value_name = "L,M,V", value_parser = parse_file_units)]
    file_units: Option<Units>,
    /// G in the file's units, or `gadget` [default: the file's, or 1 for a table]
    #[arg(long, value_name = "G", value_parser = gravity_constant, allow_hyphen_values = true)]
    gravity_constant: Option<GravityConstant>,
    /// A table (.csv) or a picture (.png, .bmp, .ppm, .pdf, .svg); may be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Vec<PathBuf>,
    /// What a picture shows
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = choice(&[
        ("auto", Plot::Auto, "The mean of --field, or else the density"),
        ("density", Plot::Density, ""),
        ("enclosed-mass", Plot::EnclosedMass, ""),
        ("circular-velocity", Plot::CircularVelocity, ""),
    ]))]
    plot: Plot,
    #[command(flatten)]
    space: BoxOptions,
}

impl Profile {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = profile::Profile {
            input: Input {
                units: self.file_units,
                ..self.input.into()
            },
            types: self.types,
            center: self.center,
            bins: Some(self.bins),
            min_radius: self.min_radius,
            max_radius: self.max_radius,
            cylindrical: self.cylindrical,
            normal: self.normal,
            depth: self.depth,
            field: self.field,
            cuts: self.cuts,
            length_unit: self.length_unit,
            mass_unit: self.mass_unit,
            gravity_constant: self.gravity_constant,
            boundaries: self.space.into(),
            outputs: self.output,
            plot: self.plot,
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
