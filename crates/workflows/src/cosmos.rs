//! A whole cosmological run, from nothing to its pictures, as large as the device allows.

use std::fs;
use std::path::{Path, PathBuf};

use corpuscle::cosmology::LinearSpectrum;
use corpuscle::models::PerturbedLattice;
use corpuscle::{BlockSteps, Cosmology, Device, Domain, TreePm};
use corpuscle_io::figure::LogPlot;
use serde::Serialize;

use crate::generate::GenerateCosmology;
use crate::gravity::GravitySettings;
use crate::groups::{Catalog, Groups};
use crate::mesh::Power;
use crate::nbody::{Evolution, Footage, Movie, Nbody};
use crate::outputs::lossy_paths;
use crate::project::{Project, Style, ViewSettings};
use crate::{Context, Error, Result};

/// The particles along a side that the demo chooses from.
const SIZES: [usize; 8] = [24, 32, 48, 64, 96, 128, 192, 256];

/// A run takes about as long as this many computations of all forces, and should take so many seconds.
const EVALUATIONS: f64 = 700.0;
const SECONDS: f64 = 45.0;

/// In Mpc/h. The side is otherwise 1 for each particle along it.
const MIN_SIDE: f64 = 50.0;
const SLAB_DEPTH: f64 = 15.0;

/// Generates a universe, evolves it from redshift 49 until today, and draws its web, its spectrum and its
/// halos.
#[derive(Clone, Debug)]
pub struct Cosmos {
    /// The folder for the snapshots, the movie, the catalog and the pictures.
    pub output: PathBuf,
    /// The particles along a side; by default as many as the device evolves in under a minute.
    pub cells: Option<usize>,
    /// Another seed draws another universe.
    pub seed: u64,
    /// How the movie's frames look.
    pub footage: Footage,
}

impl Default for Cosmos {
    fn default() -> Self {
        Self {
            output: "corpuscle-cosmos".into(),
            cells: None,
            seed: 1,
            footage: Footage::default(),
        }
    }
}

/// The result of [`Cosmos`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Universe {
    /// The run.
    #[serde(flatten)]
    pub evolution: Evolution,
    /// The side of the box in Mpc/h.
    #[serde(rename = "box")]
    pub side: f64,
    /// The number of halos.
    pub groups: usize,
    /// The pictures and the catalog.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
}

impl Cosmos {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Universe> {
        let folder = &self.output;
        fs::create_dir_all(folder).map_err(|cause| {
            Error::Input(format!("cannot create {}: {cause}", folder.display()))
        })?;
        let [start, end, web, spectrum, halos, catalog] = [
            "demo_start.hdf5",
            "final.hdf5",
            "web.png",
            "spectrum.png",
            "halos.png",
            "halos.csv",
        ]
        .map(|name| folder.join(name));
        let cells = match self.cells {
            Some(cells) => cells,
            None => context.timed("time the device", || affordable_cells(context))?,
        };
        let side = MIN_SIDE.max(cells as f64);
        context.info(format!("{cells}³ particles in a box of {side} Mpc/h"));
        let generate = GenerateCosmology {
            cells,
            side,
            seed: self.seed,
            fixed_amplitude: true,
            output: start.clone(),
            ..Default::default()
        };
        // The demo's own start is made again from the seed.
        let mut replacing = context.clone();
        replacing.overwrite = true;
        let softening = generate.run(&replacing)?.softening.map(Into::into);

        let run = Nbody {
            input: start.into(),
            gravity: GravitySettings {
                softening,
                ..Default::default()
            },
            until_redshift: Some(0.0),
            output: Some(folder.clone()),
            movie: Some(Movie {
                footage: self.footage.clone(),
                ..Default::default()
            }),
            ..Default::default()
        };
        let evolution = run.run(context)?;

        let map = Project {
            input: end.clone().into(),
            types: vec![1],
            view: ViewSettings {
                depth: Some(SLAB_DEPTH.into()),
                ..Default::default()
            },
            outputs: vec![web.clone()],
            style: Style {
                figure: true,
                length_unit: Some("Mpc/h".into()),
                title: Some(format!("A slab {SLAB_DEPTH} Mpc/h thick, today")),
                ..Default::default()
            },
            ..Default::default()
        };
        map.run(context)?;
        let linear = generate.linear_spectrum()?;
        let measured = Power {
            input: end.clone().into(),
            nodes: 2 * cells,
            ..Default::default()
        }
        .run(context)?
        .spectrum;
        let theory = Vec::from_iter(measured.k.iter().map(|&k| linear.at(k)));
        let plot = LogPlot::new("k [h/Mpc]", "P(k) [(Mpc/h)³]").title("The power spectrum today");
        plot.curve("this run", &measured.k, &measured.power)
            .curve("linear theory", &measured.k, &theory)
            .draw()?
            .save(&spectrum)?;
        let found = Groups {
            input: end.into(),
            outputs: vec![catalog.clone()],
            ..Default::default()
        }
        .run(context)?;
        let mut outputs = vec![web, spectrum, catalog];
        if found.groups > 0 {
            draw_mass_function(&found, &linear, side, &halos)?;
            outputs.push(halos);
        }
        Ok(Universe {
            evolution,
            side,
            groups: found.groups,
            outputs,
        })
    }
}

fn draw_mass_function(
    found: &Catalog,
    linear: &LinearSpectrum,
    side: f64,
    path: &Path,
) -> Result<()> {
    /// In ln M.
    const BIN: f64 = 0.5;
    let least = found
        .rows
        .iter()
        .map(|group| group.mass)
        .fold(f64::INFINITY, f64::min);
    let mut counts = Vec::new();
    for group in &found.rows {
        let bin = ((group.mass / least).ln() / BIN) as usize;
        counts.resize(counts.len().max(bin + 1), 0.0);
        counts[bin] += 1.0 / (BIN * side.powi(3));
    }
    let masses = (0..counts.len()).map(|bin| least * (BIN * (bin as f64 + 0.5)).exp());
    let fit = masses
        .clone()
        .map(|mass| linear.mass_function(&Cosmology::default(), 1.0, mass));
    let (fit, in_suns) = (
        fit.collect::<corpuscle::Result<Vec<_>>>()?,
        Vec::from_iter(masses.map(|mass| 1e10 * mass)),
    );
    let plot =
        LogPlot::new("M [M☉/h]", "dn/d ln M [(Mpc/h)⁻³]").title("Friends-of-friends groups today");
    Ok(plot
        .curve("this run", &in_suns, &counts)
        .curve("Watson et al. (2013)", &in_suns, &fit)
        .draw()?
        .save(path)?)
}

/// Times the forces of larger and larger boxes, as long as the next would be quick enough and fit.
fn affordable_cells(context: &Context) -> Result<usize> {
    // What a particle takes of the host while a snapshot is written.
    const HOST_BYTES: u64 = 320;
    let device = context.device()?;
    let mut cells = SIZES[0];
    for &next in &SIZES[1..] {
        let (count, seconds) = (next.pow(3), force_seconds(device, cells)?);
        let gravity = TreePm::new(Domain::orthogonal([1.0; 3])).scratch_bytes::<f32>(device, count);
        let bytes =
            gravity.saturating_add(2 * BlockSteps::shared().scratch_bytes::<f32>(device, count));
        let is_quick = EVALUATIONS * seconds * (next as f64 / cells as f64).powi(3) <= SECONDS;
        if !is_quick
            || context
                .check_memory(bytes, HOST_BYTES * count as u64)
                .is_err()
        {
            break;
        }
        cells = next;
    }
    device.take_timings()?;
    Ok(cells)
}

/// The least of a few, of which the first also loads the kernels.
fn force_seconds(device: &Device, cells: usize) -> Result<f64> {
    let (planck, side, count) = (
        Cosmology::default(),
        MIN_SIDE.max(cells as f64),
        cells.pow(3),
    );
    let lattice =
        PerturbedLattice::new(planck, LinearSpectrum::eisenstein_hu(&planck)?, cells, side);
    let mut start = lattice.at_redshift::<f32>(device, 3.0)?;
    let masses = device.upload(&vec![1.0; count])?;
    let mut plan = TreePm::new(Domain::orthogonal([side; 3]))
        .softening(0.025)
        .plan(device, count)?;
    let mut least = f64::INFINITY;
    for _ in 0..3 {
        let time = device.measure(|| {
            plan.run(
                (start.positions.view(), masses.view()),
                start.velocities.view_mut(),
            )
        })?;
        least = least.min(time.as_secs_f64());
    }
    Ok(least)
}
