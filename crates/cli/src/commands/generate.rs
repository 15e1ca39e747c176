//! `generate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::Cosmology;
use corpuscle::md::Lattice;
use corpuscle_workflows::generate::{GenerateBodies, GenerateCosmology, GenerateCrystal, Model};

use crate::context::Context;
use crate::values::{self, PerAxis, choice, usage_error};

#[derive(Args)]
pub struct Generate {
    /// What to generate: bodies, in units with G = 1, a universe or a crystal
    #[arg(ignore_case = true, value_parser = choice(KINDS))]
    model: Kind,
    /// How many bodies
    #[arg(long, value_name = "N", conflicts_with_all = ["cells", "density", "temperature"])]
    bodies: Option<usize>,
    /// A universe's particles along a side; a crystal's cells along every axis, or along each
    #[arg(long, value_name = "N", value_parser = values::per_axis(values::count))]
    cells: Option<PerAxis<usize>>,
    /// A crystal's atoms in a unit of volume or area
    #[arg(long, value_name = "X", value_parser = values::positive)]
    #[arg(default_value_t = GenerateCrystal::default().density)]
    density: f64,
    /// Give a crystal's atoms random velocities at this temperature
    #[arg(long, value_name = "T", value_parser = values::not_negative)]
    temperature: Option<f64>,
    /// Another seed draws other bodies or velocities
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The table, where a name that ends in .csv or .gz picks that form; a universe's .hdf5; a crystal's .xyz
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    universe: UniverseOptions,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Cosmology")]
struct UniverseOptions {
    /// The side of the box in Mpc/h
    #[arg(long = "box", value_name = "L", value_parser = values::per_axis(values::positive), allow_hyphen_values = true)]
    sides: Option<PerAxis<f64>>,
    /// The redshift of the particles [default: 49]
    #[arg(long, value_name = "Z", value_parser = values::finite, allow_hyphen_values = true)]
    redshift: Option<f64>,
    /// A table of k in h/Mpc and the linear P(k) at z = 0 [default: Eisenstein and Hu's fit]
    #[arg(long, value_name = "TABLE")]
    spectrum: Option<PathBuf>,
    /// The density of matter today, over the critical one [default: 0.3111, as all these are Planck 2018's]
    #[arg(long, value_name = "X", value_parser = values::finite, allow_hyphen_values = true)]
    omega_matter: Option<f64>,
    /// The same for the cosmological constant [default: that of flat space]
    #[arg(long, value_name = "X", value_parser = values::finite, allow_hyphen_values = true)]
    omega_lambda: Option<f64>,
    /// The same for baryons [default: 0.04897]
    #[arg(long, value_name = "X", value_parser = values::positive, conflicts_with = "spectrum")]
    omega_baryon: Option<f64>,
    /// h [default: 0.6766]
    #[arg(long, value_name = "H", value_parser = values::positive)]
    hubble_parameter: Option<f64>,
    /// The slope of the primordial spectrum [default: 0.9665]
    #[arg(long, value_name = "N", value_parser = values::finite, conflicts_with = "spectrum")]
    spectral_index: Option<f64>,
    /// The amplitude of the spectrum [default: the table's, or 0.8102]
    #[arg(long = "sigma-8", value_name = "X", value_parser = values::positive)]
    sigma_8: Option<f64>,
    /// Give each wave just the spectrum's amplitude
    #[arg(long)]
    fixed_amplitude: bool,
    /// Reverse the sign of every wave, for the second run of a pair
    #[arg(long)]
    paired: bool,
}

/// The one value of an option that must be the same along every axis.
fn of_cube<V: Copy + PartialEq>(name: &str, values: Option<PerAxis<V>>) -> Result<V> {
    match values.as_ref().map(|values| &values.0[..]) {
        Some(all @ [first, ..]) if all.iter().all(|value| value == first) => Ok(*first),
        Some(_) => Err(usage_error(format!(
            "a universe is a cube: give {name} one number"
        ))),
        None => Err(usage_error(format!("a universe needs {name}"))),
    }
}

impl UniverseOptions {
    fn job(
        self,
        cells: Option<PerAxis<usize>>,
        seed: u64,
        output: PathBuf,
    ) -> Result<GenerateCosmology> {
        let usual = GenerateCosmology::default();
        let flat = self.omega_matter.map_or(usual.cosmology, Cosmology::flat);
        if self.omega_lambda.is_none() && flat.omega_lambda < 0.0 {
            return Err(usage_error(
                "with --omega-matter above 1, space cannot be flat: give --omega-lambda",
            ));
        }
        Ok(GenerateCosmology {
            cells: of_cube("--cells", cells)?,
            side: of_cube("--box", self.sides)?,
            redshift: self.redshift.unwrap_or(usual.redshift),
            cosmology: Cosmology {
                omega_lambda: self.omega_lambda.unwrap_or(flat.omega_lambda),
                omega_baryon: self.omega_baryon.unwrap_or(flat.omega_baryon),
                hubble_parameter: self.hubble_parameter.unwrap_or(flat.hubble_parameter),
                spectral_index: self.spectral_index.unwrap_or(flat.spectral_index),
                sigma_8: self.sigma_8.unwrap_or(flat.sigma_8),
                ..flat
            },
            spectrum: self.spectrum,
            normalize: self.sigma_8.is_some(),
            fixed_amplitude: self.fixed_amplitude,
            paired: self.paired,
            seed,
            output,
        })
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Bodies(Model),
    Cosmology,
    /// With its number of dimensions.
    Crystal(Lattice, usize),
}

#[rustfmt::skip]
const KINDS: &[(&str, Kind, &str)] = &[
    ("plummer", Kind::Bodies(Model::Plummer), "A star cluster in equilibrium, with M = 1 and E = −1/4"),
    ("collision", Kind::Bodies(Model::Collision), "Two spiral galaxies with dark halos, about to collide"),
    ("cosmology", Kind::Cosmology, "A periodic box of dark matter, in Mpc/h, 1e10 Msun/h and km/s"),
    ("fcc", Kind::Crystal(Lattice::FaceCentered, 3), "A face-centered cubic crystal, with four atoms a cell"),
    ("bcc", Kind::Crystal(Lattice::BodyCentered, 3), "A body-centered cubic crystal, with two"),
    ("sc", Kind::Crystal(Lattice::SimpleCubic, 3), "A simple cubic crystal, with one"),
    ("square", Kind::Crystal(Lattice::Square, 2), "A square lattice in the plane, with one"),
    ("hexagonal", Kind::Crystal(Lattice::Hexagonal, 2), "A hexagonal lattice in the plane, with two"),
];

impl Generate {
    pub fn is_cosmology(&self) -> bool {
        matches!(self.model, Kind::Cosmology)
    }

    pub fn run(self, context: &mut Context) -> Result<()> {
        let (seed, output) = (self.seed, self.output);
        let generated = match self.model {
            Kind::Cosmology => self
                .universe
                .job(self.cells, seed, output)?
                .run(&context.jobs)?,
            _ if self.universe != UniverseOptions::default() => {
                return Err(usage_error(
                    "the options of a cosmology are for `generate cosmology`",
                ));
            }
            Kind::Bodies(model) => {
                let bodies =
                    (self.bodies).ok_or_else(|| usage_error("this model needs --bodies"))?;
                let job = GenerateBodies {
                    model,
                    bodies,
                    seed,
                    output,
                };
                job.run(&context.jobs)?
            }
            Kind::Crystal(lattice, axes) => {
                let given = self.cells.unwrap_or_default().0;
                if ![1, axes].contains(&given.len()) {
                    return Err(usage_error(format!(
                        "this crystal needs --cells with one number or {axes}"
                    )));
                }
                let job = GenerateCrystal {
                    lattice,
                    cells: [0, 1, 2].map(|axis| {
                        if axis < axes {
                            given[axis % given.len()]
                        } else {
                            1
                        }
                    }),
                    density: self.density,
                    temperature: self.temperature,
                    seed,
                    output,
                };
                job.run(&context.jobs)?
            }
        };
        context.report_all(generated)
    }
}
