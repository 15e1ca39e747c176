//! The workloads behind `corpuscle bench`.
//!
//! A *row* is one named workload, such as `tree/1048576`. Running it gives a median time and the
//! error of its result against a [reference](mod@reference). The inputs are those of the CUDA C++ and
//! Python baselines in `benches/`, so that the times can be compared.

mod batch;
mod direct;
mod divided;
mod inputs;
mod liquid;
mod mandelbrot;
mod matter;
mod mesh;
mod nearest;
mod pairs;
mod primitives;
mod projection;
pub mod reference;
mod rows;
mod scaling;
mod shapes;
mod timing;
mod tree;
mod universe;
mod whole_runs;

use std::path::PathBuf;

use corpuscle::{Device, Real};
use corpuscle_workflows::neighbors::SearchSettings;
use corpuscle_workflows::{Context, Level, Precision, Result};

use self::rows::Workload;
use self::universe::Universe;
use self::whole_runs::Folder;

/// Times rows and checks their results.
#[derive(Clone, Debug, Default)]
pub struct Bench {
    /// A row's full name, or the start of several. Empty selects all but the largest rows and the
    /// `scaling` and `run` rows.
    pub prefix: String,
    /// Times gravity, deposit and power in their reproducible modes.
    pub reproducible: bool,
    /// The neighbor search of the `md`, `neighbors` and `scaling` rows.
    pub search: SearchSettings,
    /// The `corpuscle` command, which the `run` rows start.
    pub command: PathBuf,
    /// Keeps their files in a new folder within this one.
    pub keep: Option<PathBuf>,
}

/// What a row measured.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measured {
    /// The median time in milliseconds.
    pub ms: f64,
    /// The error against the reference. docs/benchmarks.md defines it for each row.
    pub error: f64,
    /// Further figures, by name.
    pub extras: Vec<(&'static str, f64)>,
}

impl From<(f64, f64)> for Measured {
    fn from((ms, error): (f64, f64)) -> Self {
        let extras = Vec::new();
        Self { ms, error, extras }
    }
}

impl Bench {
    /// Returns each row's name and figures, in `f32` unless the context asks for `f64`. Only the `md`
    /// and `scaling` rows are split over ranks; rank 0 runs the others alone.
    pub fn run(&self, context: &Context) -> Result<Vec<(&'static str, Measured)>> {
        match context.precision.unwrap_or_default() {
            Precision::F32 => self.measure::<f32>(context),
            Precision::F64 => self.measure::<f64>(context),
        }
    }

    fn measure<T: Real>(&self, context: &Context) -> Result<Vec<(&'static str, Measured)>> {
        let (device, ranks, search) = (context.device()?, &context.ranks, &self.search);
        let (mut results, mut bodies, mut cloud, mut folder) = (Vec::new(), None, None, None);
        let mut universe = None;
        for (name, workload) in rows::select(&self.prefix)? {
            let is_split = matches!(workload, Workload::Md { .. } | Workload::Scaling(_));
            let message = match (is_split || ranks.size() == 1, ranks.rank() == 0) {
                (true, _) => format!("running {name}"),
                (false, true) => format!("running {name} on rank 0 alone"),
                (false, false) => continue,
            };
            context.observer.message(Level::Info, &message);
            let measured: Measured = match workload {
                Workload::Gravity(count) => {
                    direct::measure::<T>(device, count, self.reproducible)?.into()
                }
                Workload::Mandelbrot => mandelbrot::measure::<T>(device)?.into(),
                Workload::Projection(shape, side, kind) => {
                    projection::measure::<T>(device, shape, side, kind)?.into()
                }
                Workload::Mesh(row) => row.measure::<T>(device, self.reproducible)?,
                Workload::Md { cells } => liquid::step::<T>(device, ranks, cells, search)?,
                Workload::Matter(matter) => matter.measure::<T>(device, search)?,
                Workload::Neighbors => liquid::neighbors::<T>(device, search)?,
                Workload::Batch => batch::measure::<T>(device)?,
                Workload::Pairs(crowd) => crowd.measure::<T>(device)?,
                Workload::Grains { largest } => pairs::grains::<T>(device, largest)?,
                Workload::Run(run) => match &folder {
                    Some(folder) => folder,
                    None => {
                        &*folder.insert(Folder::new(&self.command, device, self.keep.as_deref())?)
                    }
                }
                .measure(run)?,
                Workload::Tree(row) => row.measure::<T>(device, &mut bodies)?,
                Workload::Universe(row) => match &universe {
                    Some(universe) => universe,
                    None => &*universe.insert(Universe::<T>::evolve(device, universe::CELLS)?),
                }
                .measure(device, row)?,
                Workload::Nearest(row) => row.measure::<T>(device, &mut cloud)?,
                Workload::Primitive(primitive) => primitive.measure(device)?.into(),
                Workload::Scaling(row) => row.measure::<T>(device, ranks, search)?,
            };
            // All rows take minutes, and the report comes only at the end.
            let message = format!(
                "took {:.4} ms, with an error of {:.1e}",
                measured.ms, measured.error
            );
            context.observer.message(Level::Info, &message);
            results.push((name, measured));
        }
        Ok(results)
    }
}

fn check_memory(device: &Device, on_device: u64, on_host: u64) -> Result<()> {
    Context::new(device.clone()).check_memory(on_device, on_host)
}
