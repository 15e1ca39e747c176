//! `project`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::projection::SphKernel;
use corpuscle_io::picture::ColorMap;
use corpuscle_workflows::input::Units;
use corpuscle_workflows::project::{
    self, ColorScale, Orientation, Pixels, Smoothing, Style, ViewSettings,
};
use corpuscle_workflows::units::{Length, Unit, parse_file_units};
use corpuscle_workflows::{Axis, Center, Cut, Input};

use crate::context::Context;
use crate::options::{BoxOptions, InputOptions};
use crate::values::{self, choice};

#[derive(Args)]
pub struct Project {
    #[command(flatten)]
    input: InputOptions,
    /// Further snapshots, for a movie on one color scale
    #[arg(value_name = "MORE")]
    series: Vec<PathBuf>,
    /// The particle type, or several with commas between them [default: 0, or all of a table]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// Map the weighted mean of temperature, number-density, velocity or a dataset (NAME:2 is a vector's
    /// third column), or the velocity's dispersion; several make panels [default: column-density]
    #[arg(long = "field", value_name = "NAME", value_delimiter = ',')]
    fields: Vec<String>,
    /// Weigh particles by this field instead of their mass
    #[arg(long, value_name = "NAME")]
    weight: Option<String>,
    /// Draw only the particles for which this holds, as in "temperature < 3e4"; may be repeated
    #[arg(long = "where", value_name = "CUT")]
    cuts: Vec<Cut>,
    /// The unit of the map, such as Msun/pc^2 [default: the file's; a physical one in a figure]
    #[arg(long)]
    unit: Option<Unit>,
    /// The units of a file that does not give them: gadget, or as in kpc,1e10Msun,km/s
    #[arg(long, value_name = "L,M,V", value_parser = parse_file_units)]
    file_units: Option<Units>,
    /// The smoothing kernel [default: the file's own]
    #[arg(long, ignore_case = true, value_parser = values::kernel())]
    kernel: Option<SphKernel>,
    /// The support radius over the stored smoothing length, where the file does not say
    #[arg(long, value_name = "GAMMA", value_parser = values::positive)]
    kernel_gamma: Option<f64>,
    /// One support radius for all particles, instead of the file's; 0 draws points
    #[arg(long, value_name = "H", value_parser = values::not_negative, conflicts_with = "kernel_gamma")]
    smoothing_length: Option<f64>,
    /// Take the distance to the K-th nearest as the support radius [default: 32, if the file has none]
    #[arg(long, value_name = "K", conflicts_with_all = ["kernel_gamma", "smoothing_length"])]
    neighbors: Option<NonZeroUsize>,
    /// Keep the error below 0.1% instead of 1%, in several times the time
    #[arg(long)]
    exact: bool,
    /// Draw particles that all have one z, or come from a 1-D or 2-D run, as spheres anyway
    #[arg(long)]
    assume_3d: bool,
    #[command(flatten)]
    space: BoxOptions,
    #[command(flatten)]
    view: ViewOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Args)]
#[command(next_help_heading = "View")]
struct ViewOptions {
    /// N pixels along the view's longer side, or COLUMNSxROWS
    #[arg(long, default_value = "1024", value_parser = pixels)]
    pixels: Pixels,
    /// The line of sight
    #[arg(long, default_value = "z", ignore_case = true, value_parser = values::axis())]
    axis: Axis,
    /// Any line of sight instead of --axis, pointing at the viewer
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    #[arg(conflicts_with = "axis")]
    normal: Option<[f64; 3]>,
    /// Look along the angular momentum of the particles around the center
    #[arg(long, conflicts_with_all = ["axis", "normal"])]
    face_on: bool,
    /// Look across it, so that a disk lies horizontally
    #[arg(long, conflicts_with_all = ["axis", "normal", "face_on", "up"])]
    edge_on: bool,
    /// The direction that is up in the picture [default: z, or y when looking along z]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    up: Option<[f64; 3]>,
    /// The middle of the view: X,Y,Z, auto (by shrinking spheres), potential, id:N or group:N:FILE
    /// [default: that of a periodic box, or of the particles in open space or a cut-out]
    #[arg(long, value_name = "WHERE", allow_hyphen_values = true)]
    center: Option<Center>,
    /// The view's width, in the file's units or as 30kpc [default: a periodic box's, or else enough for
    /// every particle]
    #[arg(long, value_name = "W")]
    width: Option<Length>,
    /// The view's height [default: as the pixels have it]
    #[arg(long, value_name = "H", requires = "width")]
    height: Option<Length>,
    /// Keep the particles whose centers lie in a slab this thick
    #[arg(long, value_name = "D")]
    depth: Option<Length>,
    /// Map the density in the plane through the center, instead of the column density
    #[arg(long, conflicts_with = "depth")]
    slice: bool,
}

fn pixels(text: &str) -> Result<Pixels, String> {
    let (columns, rows) = values::size(text)?;
    Ok((text.trim().parse()).map_or(Pixels::Both([columns, rows]), Pixels::LongerSide))
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct OutputOptions {
    /// A picture (.png, .bmp, .ppm), a figure (.pdf, .svg) or the map itself (.npy, .hdf5, .h5); may be
    /// repeated. For a movie, a .gif or a folder
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Vec<PathBuf>,
    /// The color scale
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = choice(&[
        ("auto", ColorScale::Auto, "Logarithmic, unless the values are negative or close together"),
        ("log", ColorScale::Log, ""),
        ("linear", ColorScale::Linear, ""),
    ]))]
    scale: ColorScale,
    /// The value at the bottom of the color scale, in the map's unit [default: chosen from the map]
    #[arg(long, value_parser = values::finite, allow_hyphen_values = true)]
    min: Option<f64>,
    /// The value at its top
    #[arg(long, value_parser = values::finite, allow_hyphen_values = true)]
    max: Option<f64>,
    /// magma, inferno, viridis, plasma, cividis, turbo, cubehelix, blue-red or gray [default: magma, or
    /// blue-red for a signed field]
    #[arg(long, value_name = "NAME", visible_alias = "cmap")]
    color_map: Option<ColorMap>,
    /// Frame the picture with axes, a scale bar and a color bar
    #[arg(long)]
    figure: bool,
    /// The frames a second of a movie [default: 10]
    #[arg(long, value_parser = values::positive, requires = "series")]
    fps: Option<f64>,
    /// The figure's title
    #[arg(long, value_name = "TEXT", requires = "figure")]
    title: Option<String>,
    /// The color bar's label [default: the quantity and its unit]
    #[arg(long, value_name = "TEXT", requires = "figure")]
    label: Option<String>,
    /// The unit on the axes, such as kpc (physical) or ckpc/h; only a label if the file has no units
    #[arg(long, value_name = "UNIT", requires = "figure")]
    length_unit: Option<String>,
}

impl Project {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self { view, output, .. } = self;
        let smoothing = (self.kernel_gamma.map(Smoothing::KernelGamma))
            .or(self.smoothing_length.map(Smoothing::Fixed))
            .or(self.neighbors.map(Smoothing::Neighbors));
        let job = project::Project {
            input: Input {
                units: self.file_units,
                ..self.input.into()
            },
            series: self.series,
            types: self.types,
            fields: self.fields,
            weight: self.weight,
            cuts: self.cuts,
            unit: self.unit,
            kernel: self.kernel,
            smoothing: smoothing.unwrap_or_default(),
            exact: self.exact,
            assume_3d: self.assume_3d,
            view: ViewSettings {
                pixels: view.pixels,
                axis: view.axis,
                normal: view.normal,
                orientation: (view.face_on.then_some(Orientation::FaceOn))
                    .or(view.edge_on.then_some(Orientation::EdgeOn)),
                up: view.up,
                center: view.center,
                width: view.width,
                height: view.height,
                depth: view.depth,
                slice: view.slice,
            },
            boundaries: self.space.into(),
            outputs: output.output,
            style: Style {
                scale: output.scale,
                min: output.min,
                max: output.max,
                color_map: output.color_map,
                figure: output.figure,
                frames_per_second: output.fps,
                title: output.title,
                label: output.label,
                length_unit: output.length_unit,
            },
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
