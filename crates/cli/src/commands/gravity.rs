//! `forces` and `nbody`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_workflows::Axis;
use corpuscle_workflows::gravity::{self, GravityConstant, GravitySettings, Method, Softening};
use corpuscle_workflows::nbody::{self, Camera, Movie, Population, UniverseSettings, Velocities};

use super::demo::FootageOptions;
use crate::context::Context;
use crate::options::{BoxOptions, InputOptions};
use crate::values::{self, choice};

#[derive(Args)]
struct GravityOptions {
    /// The softening length, Plummer's or its equivalent: one for all, or by particle type as in 1=1.0,2=0.4
    #[arg(long, value_name = "E", value_parser = softening, allow_hyphen_values = true)]
    softening: Option<Softening>,
    /// The square of the softening length, instead of --softening
    #[arg(long, value_name = "E2", value_parser = values::not_negative, allow_hyphen_values = true)]
    #[arg(conflicts_with = "softening")]
    softening_squared: Option<f64>,
    /// Soften with Gadget's spline in open space too, as in a periodic box
    #[arg(long)]
    spline: bool,
    /// G in the file's units, or `gadget` for kpc, 1e10 Msun and km/s [default: the file's; 1 for a table]
    #[arg(long, value_name = "G", value_parser = gravity_constant, allow_hyphen_values = true)]
    gravity_constant: Option<GravityConstant>,
    /// How to sum the forces [default: treepm in a periodic box, else the faster for this many bodies]
    #[arg(long, ignore_case = true, value_parser = choice(&[
        ("direct", Method::Direct, "Over all pairs"),
        ("tree", Method::Tree, "By multipoles, in a time proportional to the number of bodies"),
        ("treepm", Method::TreePm, "In a periodic box, by a tree and a mesh"),
        ("mesh", Method::Mesh, "In a periodic box, by a mesh alone: faster, but softened within a few cells"),
    ]))]
    method: Option<Method>,
    /// Nodes along a side of a periodic box's mesh [default: from the number of bodies]
    #[arg(long, value_name = "N", value_parser = values::count)]
    mesh: Option<usize>,
    /// About the median relative force error; implies --method tree, or treepm
    #[arg(long, value_name = "X", value_parser = values::not_negative, allow_hyphen_values = true)]
    tolerance: Option<f64>,
    /// Give the same bits on every run, as the tree always does; slows the direct sum on a GPU
    #[arg(long)]
    reproducible: bool,
    /// Keep about one body in K, with the mass of the others; black holes and the like all stay
    #[arg(long, value_name = "K")]
    every: Option<NonZeroUsize>,
    #[command(flatten)]
    space: BoxOptions,
}

pub fn gravity_constant(text: &str) -> Result<GravityConstant, String> {
    if text.eq_ignore_ascii_case("gadget") {
        return Ok(GravityConstant::Gadget);
    }
    (values::not_negative(text).map(GravityConstant::Value))
        .map_err(|problem| format!("{problem}; give a number or `gadget`"))
}

fn softening(text: &str) -> Result<Softening, String> {
    let mut lengths = Softening::default();
    for item in text.split(',') {
        let (index, length) = item.split_once('=').unzip();
        let length = values::not_negative(length.unwrap_or(item))?;
        let earlier = match index.map(|index| index.trim().parse()) {
            None => lengths.default.replace(length),
            Some(Ok(index)) => lengths.by_type.insert(index, length),
            Some(Err(_)) => {
                return Err(format!(
                    "`{item}` does not start with a particle type, as 1=0.4 does"
                ));
            }
        };
        if earlier.is_some() {
            return Err(format!("`{item}` gives the same particles a second length"));
        }
    }
    Ok(lengths)
}

impl From<GravityOptions> for GravitySettings {
    fn from(options: GravityOptions) -> Self {
        Self {
            softening: (options.softening)
                .or(options.softening_squared.map(|square| square.sqrt().into())),
            gravity_constant: options.gravity_constant,
            method: options.method,
            tolerance: options.tolerance,
            reproducible: options.reproducible,
            boundaries: options.space.into(),
            spline: options.spline,
            mesh: options.mesh,
            every: options.every,
        }
    }
}

#[derive(Args)]
pub struct Forces {
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    gravity: GravityOptions,
    /// An N × 4 array of ax, ay, az and the potential per unit mass
    #[arg(short, long, value_name = "F.npy")]
    output: PathBuf,
}

impl Forces {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = gravity::Forces {
            input: self.input.into(),
            gravity: self.gravity.into(),
            output: Some(self.output),
        };
        context.report_all(job.run(&context.jobs)?)
    }
}

#[derive(Args)]
pub struct Nbody {
    #[command(flatten)]
    input: InputOptions,
    #[command(flatten)]
    gravity: GravityOptions,
    /// The time to end at, on the file's clock
    #[arg(long, value_name = "T", value_parser = values::finite, allow_hyphen_values = true)]
    until: Option<f64>,
    /// The redshift to end at; makes the run comoving and periodic
    #[arg(long, value_name = "Z", value_parser = values::finite, allow_hyphen_values = true)]
    until_redshift: Option<f64>,
    /// Each body's time step is at most √(2 ETA × softening / acceleration) [default: 0.025]
    #[arg(long, value_name = "ETA", value_parser = values::positive)]
    accuracy: Option<f64>,
    /// How many steps of --dt [default: up to the last frame, given --frames and --steps-per-frame]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// One time step for all bodies, in ln a if the run is comoving [default: each has its own]
    #[arg(long, value_name = "X", value_parser = values::finite, allow_hyphen_values = true)]
    dt: Option<f64>,
    /// The folder for the frames, movie.gif, snapshots and the last state
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Write the last state, but no frames
    #[arg(long, requires = "output", conflicts_with_all = ["frames", "steps_per_frame"])]
    no_movie: bool,
    /// Continue the run whose checkpoint is FILE or in DIR, to its end or to a later one
    #[arg(long, help_heading = "Snapshots")]
    resume: bool,
    /// Write snapshot_STEP.hdf5 at each of these times
    #[arg(long, value_name = "T", value_delimiter = ',', value_parser = values::finite, allow_hyphen_values = true)]
    #[arg(requires = "output", help_heading = "Snapshots")]
    snapshot_times: Vec<f64>,
    /// Write snapshot_STEP.hdf5 at each of these redshifts
    #[arg(long, value_name = "Z", value_delimiter = ',', value_parser = values::finite, allow_hyphen_values = true)]
    #[arg(requires = "output", help_heading = "Snapshots")]
    snapshot_redshifts: Vec<f64>,
    /// Write snapshot_STEP.hdf5 at step 0 and every K steps
    #[arg(
        long,
        value_name = "K",
        requires = "output",
        help_heading = "Snapshots"
    )]
    snapshot_every: Option<NonZeroU64>,
    /// Replace checkpoint.hdf5 every K steps and after the last
    #[arg(
        long,
        value_name = "K",
        requires = "output",
        help_heading = "Snapshots"
    )]
    checkpoint_every: Option<NonZeroU64>,
    /// Steps between frames; the first frame is at step 0 [default: to fit --frames, or about 100]
    #[arg(long, value_name = "K", requires = "output", help_heading = "Movie")]
    steps_per_frame: Option<NonZeroU64>,
    /// The most frames
    #[arg(long, value_name = "N", requires = "output", help_heading = "Movie")]
    frames: Option<NonZeroU64>,
    #[command(flatten)]
    footage: FootageOptions,
    /// The scale [default: to fit most of the luminous bodies]
    #[arg(long, value_name = "S", value_parser = values::positive, requires = "output")]
    pixels_per_unit: Option<f64>,
    /// The width of the view in the file's units, instead of --pixels-per-unit
    #[arg(long, value_name = "W", value_parser = values::positive, requires = "output")]
    #[arg(conflicts_with = "pixels_per_unit")]
    width: Option<f64>,
    /// The middle of the view [default: the origin if a scale is given, else the luminous bodies' middle]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    #[arg(requires = "output")]
    center: Option<[f64; 3]>,
    /// The line of sight
    #[arg(long, default_value = "z", ignore_case = true, value_parser = values::axis())]
    axis: Axis,
    /// Bodies before this index of the file are luminous, the others dark
    #[arg(
        long,
        value_name = "INDEX",
        requires = "output",
        conflicts_with = "population"
    )]
    split: Option<usize>,
    /// Draw these indices of the file, as START..END[:luminous|dark][:RRGGBB]; may be repeated
    /// [default: those that a generated table names, or a color for each particle type]
    #[arg(long, value_name = "RANGE", requires = "output")]
    population: Vec<Population>,
    #[command(flatten)]
    universe: UniverseOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Cosmology")]
struct UniverseOptions {
    /// The density of matter today, over the critical one [default: the file's]
    #[arg(long, value_name = "X", value_parser = values::finite, allow_hyphen_values = true)]
    omega_matter: Option<f64>,
    /// The same for the cosmological constant [default: the file's, or that of flat space]
    #[arg(long, value_name = "X", value_parser = values::finite, allow_hyphen_values = true)]
    omega_lambda: Option<f64>,
    /// h, for the snapshots' headers and SWIFT's units [default: the file's]
    #[arg(long, value_name = "H", value_parser = values::positive)]
    hubble_parameter: Option<f64>,
    /// The redshift of the input [default: the file's, whose time is the scale factor]
    #[arg(long, value_name = "Z", value_parser = values::finite, allow_hyphen_values = true)]
    redshift: Option<f64>,
    /// What the input's velocities are [default: what its code stores]
    #[arg(long, ignore_case = true, value_parser = choice(&[
        ("gadget", Velocities::Gadget, "The peculiar velocity over √a"),
        ("peculiar", Velocities::Peculiar, "The peculiar velocity, as in SWIFT and in tables"),
    ]))]
    velocities: Option<Velocities>,
}

impl Nbody {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let camera = Camera {
            pixels_per_unit: self.pixels_per_unit,
            width: self.width,
            center: self.center,
            axis: self.axis,
            populations: self.split.map_or(self.population, Population::split_at),
        };
        let movie = Movie {
            steps_per_frame: self.steps_per_frame,
            frames: self.frames,
            camera,
            footage: self.footage.into(),
        };
        let job = nbody::Nbody {
            input: self.input.into(),
            gravity: self.gravity.into(),
            steps: self.steps,
            until: self.until,
            until_redshift: self.until_redshift,
            dt: self.dt,
            accuracy: self.accuracy,
            universe: UniverseSettings {
                omega_matter: self.universe.omega_matter,
                omega_lambda: self.universe.omega_lambda,
                hubble_parameter: self.universe.hubble_parameter,
                redshift: self.universe.redshift,
                velocities: self.universe.velocities,
            },
            snapshot_times: self.snapshot_times,
            snapshot_redshifts: self.snapshot_redshifts,
            output: self.output,
            resume: self.resume,
            snapshot_every: self.snapshot_every,
            checkpoint_every: self.checkpoint_every,
            movie: Some(movie).filter(|_| !self.no_movie),
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
