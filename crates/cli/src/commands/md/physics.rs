//! The options that decide a run's course, and so go into its checkpoints.

use clap::{Parser, ValueEnum};

use crate::values;

#[derive(Clone, Parser, PartialEq)]
#[command(about = None, long_about = None, next_help_heading = "Physics")]
pub struct Physics {
    /// Where the potential ends
    #[arg(long, value_name = "R", value_parser = values::positive, allow_hyphen_values = true)]
    pub cutoff: Option<f64>,
    /// The time step
    #[arg(long, value_name = "X", default_value_t = 0.005, value_parser = values::finite)]
    #[arg(allow_hyphen_values = true)]
    pub dt: f64,
    /// The depth of the Lennard-Jones well
    #[arg(long, value_name = "E", default_value_t = 1.0, value_parser = values::not_negative)]
    pub epsilon: f64,
    /// The distance at which the Lennard-Jones potential is zero
    #[arg(long, value_name = "S", default_value_t = 1.0, value_parser = values::positive)]
    pub sigma: f64,
    /// Use A exp(−r/ρ) − C/r⁶ in place of Lennard-Jones
    #[arg(long, value_name = "A,RHO,C", value_parser = values::list::<3>)]
    pub buckingham: Option<[f64; 3]>,
    /// Coefficients for one type or two, as in A=1,1 or A,B=1.5,0.8: ε,σ or A,ρ,C, then any cutoff of their own
    #[arg(long = "pair", value_name = "TYPES=VALUES", value_parser = pair)]
    pub pairs: Vec<Pair>,
    /// Take coefficients from the `Pair Coeffs` of LAMMPS data
    #[arg(long)]
    pub file_coefficients: bool,
    /// What --file-coefficients found, since a checkpoint has no `Pair Coeffs`
    #[arg(long = "file-pair", value_parser = pair, hide = true)]
    pub file_pairs: Vec<Pair>,
    /// The mean of σ for two types without a --pair; that of ε is geometric
    #[arg(long, default_value = "arithmetic", ignore_case = true)]
    pub mixing: Mixing,
    /// How the potential ends
    #[arg(long, default_value = "plain", ignore_case = true)]
    pub truncation: Truncation,
    /// Add to energy and pressure what lies beyond the cutoff in a uniform fluid
    #[arg(long)]
    pub tail_corrections: bool,
    /// The mass of all atoms, or of one type as in Ar=39.948 [default: the file's, or 1]
    #[arg(long = "mass", value_name = "[TYPE=]M", value_parser = mass)]
    pub masses: Vec<(Option<String>, f64)>,
    /// Start with random velocities at this temperature
    #[arg(long, value_name = "T", value_parser = values::not_negative)]
    pub temperature: Option<f64>,
    /// Hold this temperature with a Langevin thermostat
    #[arg(long, value_name = "T", value_parser = values::not_negative)]
    pub langevin: Option<f64>,
    /// The thermostat's rate [default: 1]
    #[arg(long, value_name = "RATE", value_parser = values::positive)]
    pub friction: Option<f64>,
    /// Another seed draws other velocities and other noise
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    /// Move in two dimensions; every z must be 0
    #[arg(long)]
    pub planar: bool,
    /// Run although the file has bonds, without them
    #[arg(long)]
    pub ignore_bonds: bool,
    /// Run although the file has charges, without them
    #[arg(long)]
    pub ignore_charges: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Mixing {
    /// Lorentz and Berthelot's rule
    Arithmetic,
    /// The default of LAMMPS
    Geometric,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Truncation {
    /// Energy and force jump to zero
    Plain,
    /// The energy falls to zero
    Shifted,
    /// Energy and force fall to zero, which conserves energy best
    ForceShifted,
}

#[derive(Clone, PartialEq)]
pub struct Pair {
    pub types: [String; 2],
    pub values: Vec<f64>,
}

fn pair(text: &str) -> Result<Pair, String> {
    let (types, numbers) = (text.rsplit_once('='))
        .ok_or("expected one type or two, `=`, and coefficients, as in A,B=1.5,0.8")?;
    let (first, second) = types.split_once(',').unwrap_or((types, types));
    Ok(Pair {
        types: [first, second].map(|name| name.trim().to_owned()),
        values: numbers
            .split(',')
            .map(values::finite)
            .collect::<Result<_, _>>()?,
    })
}

fn mass(text: &str) -> Result<(Option<String>, f64), String> {
    match text.rsplit_once('=') {
        Some((name, value)) => Ok((Some(name.trim().to_owned()), values::positive(value)?)),
        None => Ok((None, values::positive(text)?)),
    }
}
