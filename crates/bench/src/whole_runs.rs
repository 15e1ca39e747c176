//! The `run` rows: the wall time of the `corpuscle` command, from its file to its result.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use corpuscle::{Body, Device, DeviceKind, Nearest};
use corpuscle_io::snapshot::{Header, Particles, Writer};
use corpuscle_workflows::Error;
use glam::Vec3;
use rayon::prelude::*;
use serde_json::Value;
use tempfile::{Builder, TempDir};

use crate::inputs::{length, sample};
use crate::pairs::{Crowd, Points};
use crate::reference::gravity::exact_field;
use crate::reference::nearest;
use crate::shapes::Shape;
use crate::{Measured, Result, tree};

/// The particles of the clustered box, each of mass 1, and its side.
const COUNT: usize = 1 << 24;
const SIDE: f64 = 256.0;
const NEIGHBORS: usize = 32;

/// The particles whose results are checked.
const SAMPLES: usize = 128;

/// Timed after one run that fills the caches.
const RUNS: usize = 3;

const BOX: &str = "box.hdf5";
const COMPRESSED_BOX: &str = "gzip.hdf5";
const DROPLET: &str = "droplet.hdf5";
const CRYSTAL: &str = "crystal.xyz";
const ARRAY: &str = "result.npy";

#[derive(Clone, Copy)]
pub enum Run {
    Forces,
    Project {
        compressed: bool,
    },
    Smooth,
    /// The cutoff, in sides of the box.
    Neighbors(f64),
    Droplet {
        periodic: bool,
    },
    /// The name of the trajectory, if one is written.
    Md(Option<&'static str>),
}

/// A new folder with the files that the rows have needed so far.
pub struct Folder<'a> {
    folder: TempDir,
    command: &'a Path,
    device: &'a Device,
    points: Vec<[f32; 3]>,
}

fn failed(error: impl ToString) -> Error {
    Error::Input(format!("a whole run failed: {}", error.to_string()))
}

impl<'a> Folder<'a> {
    /// It is temporary, unless it is to be kept within `parent`.
    pub fn new(command: &'a Path, device: &'a Device, parent: Option<&Path>) -> Result<Self> {
        let folder = match parent {
            Some(parent) => {
                (Builder::new().prefix("runs-").disable_cleanup(true)).tempdir_in(parent)
            }
            None => TempDir::new(),
        };
        Ok(Self {
            folder: folder.map_err(failed)?,
            command,
            device,
            points: Shape::Clustered.points(COUNT),
        })
    }

    pub fn measure(&self, run: Run) -> Result<Measured> {
        let (file, arguments) = match run {
            Run::Forces => {
                let softening = SIDE * tree::softening(Shape::Clustered);
                let options = format!("--open --softening {softening} -o {ARRAY}");
                (BOX, format!("forces {BOX} {options}"))
            }
            Run::Project { compressed } => {
                let file = if compressed { COMPRESSED_BOX } else { BOX };
                (file, format!("project {file} --pixels 2048 -o map.png"))
            }
            Run::Smooth => (
                BOX,
                format!("smooth {BOX} --neighbors {NEIGHBORS} -o {ARRAY}"),
            ),
            Run::Neighbors(cutoff) => (BOX, format!("neighbors {BOX} --cutoff {}", SIDE * cutoff)),
            Run::Droplet { periodic } => {
                let (cutoff, open) = (
                    crate::pairs::DROPLET_CUTOFF,
                    if periodic { "" } else { "--open" },
                );
                (
                    DROPLET,
                    format!("neighbors {DROPLET} --cutoff {cutoff} {open}"),
                )
            }
            Run::Md(trajectory) => {
                let frames = trajectory.map(|name| format!("--trajectory {name} --overwrite"));
                let options = "--steps 2000 --cutoff 2.5 --truncation shifted";
                (
                    CRYSTAL,
                    format!("md {CRYSTAL} {options} {}", frames.unwrap_or_default()),
                )
            }
        };
        if !self.folder.path().join(file).exists() {
            self.write(file)?;
        }
        let report = self.run(&arguments)?;
        let mut times = [0.0; RUNS];
        for ms in &mut times {
            let start = Instant::now();
            self.run(&arguments)?;
            *ms = start.elapsed().as_secs_f64() * 1e3;
        }
        times.sort_by(f64::total_cmp);
        Ok((times[RUNS / 2], self.error(run, &report)?).into())
    }

    /// Runs the command in the folder, and returns its report.
    fn run(&self, arguments: &str) -> Result<Value> {
        let device = match self.device.kind() {
            DeviceKind::Cuda => "cuda",
            _ => "cpu",
        };
        let output = Command::new(self.command)
            .args(arguments.split_whitespace())
            .args(["--json", "--device", device])
            .current_dir(&self.folder)
            .output()
            .map_err(failed)?;
        match output.status.success() {
            true => serde_json::from_slice(&output.stdout).map_err(failed),
            false => Err(failed(String::from_utf8_lossy(&output.stderr))),
        }
    }

    fn write(&self, file: &str) -> Result<()> {
        let (mut header, mut gas) = (Header::default(), Particles::default());
        let side = match file {
            CRYSTAL => {
                let arguments = format!("generate fcc --cells 64 --temperature 1.44 -o {CRYSTAL}");
                return self.run(&arguments).map(drop);
            }
            DROPLET => {
                let points = droplet(true);
                gas.positions = points.positions.iter().map(|at| at.to_array()).collect();
                points.period
            }
            _ => {
                let search = Nearest::new(NEIGHBORS).domain(Shape::Clustered.domain());
                let lengths = search.smoothing_lengths::<f32>(self.device, &self.points)?;
                gas.smoothing_lengths = lengths.into_par_iter().map(in_box).collect();
                gas.positions = self.points.par_iter().map(|at| at.map(in_box)).collect();
                Some(SIDE)
            }
        };
        gas.masses = vec![1.0; gas.positions.len()];
        (header.box_size, header.periodic) = (side.map(|side| [side; 3]), Some(true));
        header.gravity_constant = Some(1.0);
        let writer = Writer::new(&header).compressed(file == COMPRESSED_BOX);
        Ok(writer.write(self.folder.path().join(file), &[(0, &gas)])?)
    }

    fn error(&self, run: Run, report: &Value) -> Result<f64> {
        let number = |key: &str| report[key].as_f64().unwrap_or(f64::NAN);
        Ok(match run {
            Run::Forces => {
                let body = |at: &[f32; 3]| Body::new(at.map(in_box), 1.0);
                let bodies: Vec<_> = self.points.par_iter().map(body).collect();
                let softening = SIDE * tree::softening(Shape::Clustered);
                let value = self.array(4 * COUNT)?;
                let mut errors = Vec::from_iter(
                    exact_field(&bodies, SAMPLES, softening * softening)
                        .iter()
                        .map(|exact| {
                            let found = [0, 1, 2].map(|axis| value(4 * exact.body + axis));
                            exact.error(found) / length(exact.acceleration)
                        }),
                );
                errors.sort_by(f64::total_cmp);
                errors[errors.len() / 2]
            }
            Run::Project { .. } => (number("mass_in_view") / COUNT as f64 - 1.0).abs(),
            Run::Smooth => {
                let value = self.array(COUNT)?;
                let error = |query| {
                    let exact =
                        nearest::distances(Shape::Clustered, &self.points, query, NEIGHBORS);
                    (value(query) / (SIDE * exact[NEIGHBORS - 1]) - 1.0).abs()
                };
                let errors = sample(COUNT, SAMPLES).map(error);
                errors.max_by(f64::total_cmp).unwrap_or(f64::NAN)
            }
            Run::Neighbors(cutoff) => {
                let widen = |&at| Vec3::from(at).as_dvec3();
                let positions = self.points.par_iter().map(widen).collect();
                let period = Some(1.0);
                Points {
                    positions,
                    cutoff,
                    period,
                }
                .count_error(number("pairs") as u64)
            }
            Run::Droplet { periodic } => droplet(periodic).count_error(number("pairs") as u64),
            Run::Md(_) => number("energy_drift").abs(),
        })
    }

    /// Looks up the `len` values that the last run wrote, which end its `.npy` file.
    fn array(&self, len: usize) -> Result<impl Fn(usize) -> f64 + Sync> {
        let bytes = fs::read(self.folder.path().join(ARRAY)).map_err(failed)?;
        Ok(
            move |index: usize| match bytes.len() > len * size_of::<f64>() {
                true => f64::from_le_bytes(bytes.as_rchunks().1[bytes.len() / 8 - len + index]),
                false => {
                    f32::from_le_bytes(bytes.as_rchunks().1[bytes.len() / 4 - len + index]).into()
                }
            },
        )
    }
}

fn in_box(length: f32) -> f64 {
    SIDE * f64::from(length)
}

fn droplet(periodic: bool) -> Points {
    Crowd::Droplets { count: 1, periodic }.points()
}
