//! `md`.

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::md::{Mixing, Truncation};
use corpuscle_workflows::md::{
    self, ForceFieldSettings, MdOutputs, PairCoefficients, Pressure, Units,
};

use crate::context::Context;
use crate::options::{BoxOptions, InputOptions, SearchOptions};
use crate::values::{self, choice};

#[derive(Args)]
pub struct Md {
    #[command(flatten)]
    input: InputOptions,
    /// How many steps; with 0 the file is only measured
    #[arg(long, value_name = "N", required_unless_present_any = ["minimize", "forces"])]
    steps: Option<u64>,
    /// Continue the run whose checkpoint is FILE or --checkpoint, until it has taken --steps in all
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    space: BoxOptions,
    #[command(flatten)]
    search: SearchOptions,
    #[command(flatten)]
    force_field: ForceFieldOptions,
    #[command(flatten)]
    dynamics: DynamicsOptions,
    #[command(flatten)]
    outputs: OutputOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Force field")]
struct ForceFieldOptions {
    /// LAMMPS's commands for the force field: units, styles, coefficients; repeat it for several files
    #[arg(long, value_name = "FILE")]
    settings: Vec<PathBuf>,
    /// The relative rms error of the forces between charges [default: as kspace_style asks, or 1e-4]
    #[arg(long, value_name = "X", value_parser = values::positive)]
    ewald_tolerance: Option<f64>,
    /// Fix the bonds and the angle of each water, at the sizes in their coefficients
    #[arg(long)]
    rigid_water: bool,
    /// Fix the length of each bond to hydrogen
    #[arg(long)]
    fix_hydrogen: bool,
    /// Where the potential ends [default: the file's]
    #[arg(long, value_name = "R", value_parser = values::positive, allow_hyphen_values = true)]
    cutoff: Option<f64>,
    /// The depth of the Lennard-Jones well [default: the file's, or 1]
    #[arg(long, value_name = "E", value_parser = values::not_negative)]
    epsilon: Option<f64>,
    /// The distance at which the Lennard-Jones potential is zero [default: the file's, or 1]
    #[arg(long, value_name = "S", value_parser = values::positive)]
    sigma: Option<f64>,
    /// Use A exp(−r/ρ) − C/r⁶ in place of Lennard-Jones
    #[arg(long, value_name = "A,RHO,C", value_parser = values::list::<3>)]
    buckingham: Option<[f64; 3]>,
    /// Coefficients for one type or two, as in A=1,1 or A,B=1.5,0.8: ε,σ or A,ρ,C, then any cutoff of their own
    #[arg(long = "pair", value_name = "TYPES=VALUES")]
    pairs: Vec<PairCoefficients>,
    /// Keep the `Pair Coeffs` of LAMMPS data even beside --epsilon, --sigma or --buckingham
    #[arg(long)]
    file_coefficients: bool,
    /// The mean of σ for two types without a --pair; that of ε is geometric
    #[arg(long, ignore_case = true, value_parser = choice(&[
        ("arithmetic", Mixing::Arithmetic, "Lorentz and Berthelot's rule; the default"),
        ("geometric", Mixing::Geometric, "The default for the coefficients of LAMMPS data"),
    ]))]
    mixing: Option<Mixing>,
    /// How the potential ends [default: as the file's pair style does, or plain]
    #[arg(long, ignore_case = true, value_parser = choice(&[
        ("plain", Truncation::Plain, "Energy and force jump to zero"),
        ("shifted", Truncation::Shifted, "The energy falls to zero"),
        ("force-shifted", Truncation::ForceShifted, "Energy and force fall to zero, which conserves energy best"),
    ]))]
    truncation: Option<Truncation>,
    /// Add to energy and pressure what lies beyond the cutoff in a uniform fluid
    #[arg(long)]
    tail_corrections: bool,
    /// LAMMPS's unit style: lj, real or metal [default: the file's, or lj]
    #[arg(long, value_name = "STYLE")]
    units: Option<Units>,
    /// Run although the file has bonds, without them
    #[arg(long)]
    ignore_bonds: bool,
    /// Run although the file has charges, without them
    #[arg(long)]
    ignore_charges: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Dynamics")]
struct DynamicsOptions {
    /// The time step [default: the settings', 0.005, or 1 fs in real and metal units; less for a hot start]
    #[arg(long, value_name = "X", value_parser = values::finite, allow_hyphen_values = true)]
    dt: Option<f64>,
    /// The mass of all atoms, or of one type as in Ar=39.948 [default: the file's, or 1]
    #[arg(long = "mass", value_name = "[TYPE=]M", value_parser = mass)]
    masses: Vec<(Option<String>, f64)>,
    /// Start with random velocities at this temperature
    #[arg(long, value_name = "T", value_parser = values::not_negative)]
    temperature: Option<f64>,
    /// Hold this temperature with a Langevin thermostat
    #[arg(long, value_name = "T", value_parser = values::not_negative)]
    langevin: Option<f64>,
    /// Hold this temperature by stochastic velocity rescaling, which hardly disturbs diffusion
    #[arg(long, value_name = "T", value_parser = values::not_negative)]
    rescale: Option<f64>,
    /// Hold this pressure, or one for each axis as in 1,1,- where - keeps the length; without a thermostat, at --temperature
    #[arg(long, value_name = "P", value_parser = pressure, allow_hyphen_values = true)]
    pressure: Option<Pressure>,
    /// Minimize the energy before the steps
    #[arg(long)]
    minimize: bool,
    /// The rms force at which that ends [default: 0.001, 0.01 in real and 0.0001 in metal units]
    #[arg(long, value_name = "F", value_parser = values::not_negative, requires = "minimize")]
    force_tolerance: Option<f64>,
    /// Keep the atoms of these types where they are
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    freeze: Vec<String>,
    /// The thermostat's rate [default: 1, or 5 per ps in real and metal units]
    #[arg(long, value_name = "RATE", value_parser = values::positive)]
    friction: Option<f64>,
    /// Another seed draws other velocities and other noise [default: 1]
    #[arg(long)]
    seed: Option<u64>,
    /// Move in two dimensions; the atoms must have one z [default: if the file is evidently flat]
    #[arg(long)]
    planar: bool,
    /// Move in three dimensions although the file is flat
    #[arg(long, conflicts_with = "planar")]
    assume_3d: bool,
}

fn pressure(text: &str) -> Result<Pressure, String> {
    let along = |text: &str| {
        (text.trim() != "-")
            .then(|| values::finite(text))
            .transpose()
    };
    match Vec::from_iter(text.split(','))[..] {
        [all] => values::finite(all).map(Pressure::Isotropic),
        [x, y, z] => Ok(Pressure::ByAxis([along(x)?, along(y)?, along(z)?])),
        _ => Err("expected one pressure, or three".into()),
    }
}

fn mass(text: &str) -> Result<(Option<String>, f64), String> {
    match text.rsplit_once('=') {
        Some((name, value)) => Ok((Some(name.trim().to_owned()), values::positive(value)?)),
        None => Ok((None, values::positive(text)?)),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
struct OutputOptions {
    /// The last state, as .xyz or LAMMPS's .data
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The last forces by ascending id, as .npy
    #[arg(long, value_name = "FILE")]
    forces: Option<PathBuf>,
    /// A trajectory, as .xyz or .dcd
    #[arg(long, value_name = "FILE")]
    trajectory: Option<PathBuf>,
    /// Steps between its frames [default: 100]
    #[arg(long, value_name = "K", requires = "trajectory")]
    trajectory_every: Option<NonZeroU64>,
    /// Energies, temperature and pressure at each sample, as .csv
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// g(r), averaged over the samples, as .csv
    #[arg(long, value_name = "FILE")]
    rdf: Option<PathBuf>,
    /// Its bins [default: 100]
    #[arg(long, value_name = "N", value_parser = values::count, requires = "rdf")]
    rdf_bins: Option<usize>,
    /// Its greatest distance [default: the cutoff]
    #[arg(long, value_name = "R", value_parser = values::positive, requires = "rdf")]
    rdf_range: Option<f64>,
    /// Add columns for each pair of types to it
    #[arg(long, requires = "rdf")]
    rdf_by_type: bool,
    /// The mean squared displacement at each sample, as .csv
    #[arg(long, value_name = "FILE")]
    msd: Option<PathBuf>,
    /// Steps between samples, whose means are reported [default: 100 if they are asked for]
    #[arg(long, value_name = "K")]
    sample_every: Option<NonZeroU64>,
    /// Leave the samples before this step out of g(r), the displacements and the means
    #[arg(long, value_name = "STEP")]
    average_from: Option<u64>,
    /// The state to --resume from, as .hdf5; written at the start, at the end, and on Ctrl-C or SIGTERM
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// Write it after every K steps too
    #[arg(long, value_name = "K")]
    checkpoint_every: Option<NonZeroU64>,
}

impl Md {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (field, dynamics, outputs) = (self.force_field, self.dynamics, self.outputs);
        let job = md::Md {
            input: self.input.into(),
            steps: self.steps.unwrap_or(0),
            resume: self.resume,
            boundaries: self.space.into(),
            force_field: ForceFieldSettings {
                files: field.settings,
                ewald_tolerance: field.ewald_tolerance,
                rigid_water: field.rigid_water,
                fix_hydrogen: field.fix_hydrogen,
                cutoff: field.cutoff,
                epsilon: field.epsilon,
                sigma: field.sigma,
                buckingham: field.buckingham,
                pairs: field.pairs,
                file_coefficients: field.file_coefficients,
                mixing: field.mixing,
                truncation: field.truncation,
                tail_corrections: field.tail_corrections,
                units: field.units,
            },
            dt: dynamics.dt,
            masses: dynamics.masses,
            temperature: dynamics.temperature,
            langevin: dynamics.langevin,
            rescale: dynamics.rescale,
            pressure: dynamics.pressure,
            minimize: dynamics.minimize.then_some(dynamics.force_tolerance),
            frozen: dynamics.freeze,
            friction: dynamics.friction,
            seed: dynamics.seed,
            dimensions: dynamics
                .planar
                .then_some(2)
                .or(dynamics.assume_3d.then_some(3)),
            ignore_bonds: field.ignore_bonds,
            ignore_charges: field.ignore_charges,
            search: self.search.into(),
            outputs: MdOutputs {
                last_state: outputs.output,
                trajectory: outputs.trajectory,
                trajectory_every: outputs.trajectory_every,
                log: outputs.log,
                rdf: outputs.rdf,
                rdf_by_type: outputs.rdf_by_type,
                msd: outputs.msd,
                forces: outputs.forces,
                rdf_bins: outputs.rdf_bins,
                rdf_range: outputs.rdf_range,
                sample_every: outputs.sample_every,
                average_from: outputs.average_from,
                checkpoint: outputs.checkpoint,
                checkpoint_every: outputs.checkpoint_every,
            },
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
