mod liquid;
mod mesh;
mod mesh_reference;
mod nearest;
mod primitives;
mod projection;
mod scaling;
mod tree;
mod workloads;

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use corpuscle::{Device, Gravity, Mandelbrot, Ranks, Real};
use rayon::prelude::*;
use serde_json::json;

use self::mesh::{Layout, MeshRow, Task};
use self::nearest::{NearestRow, Output, Space};
use self::primitives::Primitive;
use self::projection::MapKind;
use self::scaling::ScalingRow;
use self::tree::TreeRow;
use crate::context::Context;
use crate::options::SearchOptions;
use crate::sharing::greatest;
use crate::values::usage_error;
use corpuscle_workflows::Precision;

const ROWS: [(&str, Workload); 47] = [
    ("gravity/1048576", Workload::Gravity(1 << 20)),
    ("gravity/102400", Workload::Gravity(102_400)),
    ("gravity/10240", Workload::Gravity(10_240)),
    ("mandelbrot", Workload::Mandelbrot),
    ("projection", Workload::Projection(2048, MapKind::Density)),
    (
        "projection/256",
        Workload::Projection(256, MapKind::Density),
    ),
    (
        "projection/exact",
        Workload::Projection(2048, MapKind::Exact),
    ),
    ("projection/mean", Workload::Projection(2048, MapKind::Mean)),
    ("deposit/random", mesh(Task::Cic, Layout::Random, 512)),
    ("deposit/lattice", mesh(Task::Cic, Layout::Lattice, 512)),
    ("deposit/clumped", mesh(Task::Cic, Layout::Clumped, 512)),
    ("deposit/tsc", mesh(Task::Tsc, Layout::Random, 512)),
    (
        "deposit/weighted",
        mesh(Task::Weighted, Layout::Random, 512),
    ),
    (BY_NAME_ONLY[0], mesh(Task::Cic, Layout::Random, 1024)),
    ("gather/random", mesh(Task::Gather, Layout::Random, 512)),
    ("gather/lattice", mesh(Task::Gather, Layout::Lattice, 512)),
    ("power", mesh(Task::Power, Layout::Random, 512)),
    ("md/1048576", Workload::Md { cells: 64 }),
    ("md/32000", Workload::Md { cells: 20 }),
    (BY_NAME_ONLY[1], Workload::Md { cells: 200 }),
    ("neighbors", Workload::Neighbors),
    ("tree/1048576", tree(1 << 20, DEFAULT_TOLERANCE, false)),
    ("tree/potentials", tree(1 << 20, DEFAULT_TOLERANCE, true)),
    ("tree/tolerance/1e-2", tree(1 << 20, 1e-2, false)),
    ("tree/tolerance/3e-3", tree(1 << 20, 3e-3, false)),
    ("tree/tolerance/1e-3", tree(1 << 20, 1e-3, false)),
    ("tree/tolerance/3e-4", tree(1 << 20, 3e-4, false)),
    ("tree/tolerance/1e-4", tree(1 << 20, 1e-4, false)),
    ("tree/tolerance/1e-5", tree(1 << 20, 1e-5, false)),
    ("tree/tolerance/1e-6", tree(1 << 20, 1e-6, false)),
    ("tree/16777216", tree(1 << 24, DEFAULT_TOLERANCE, false)),
    (BY_NAME_ONLY[2], tree(10_000_000, DEFAULT_TOLERANCE, false)),
    (BY_NAME_ONLY[3], tree(100_000_000, DEFAULT_TOLERANCE, false)),
    ("knn/16777216", knn(32, Space::Open, Output::Neighbors)),
    ("knn/64", knn(64, Space::Open, Output::Neighbors)),
    (
        "knn/lengths",
        knn(32, Space::Open, Output::SmoothingLengths),
    ),
    ("knn/periodic", knn(32, Space::Periodic, Output::Neighbors)),
    ("scan/u32", Workload::Primitive(Primitive::Scan32)),
    ("scan/u64", Workload::Primitive(Primitive::Scan64)),
    ("sort/u32", Workload::Primitive(Primitive::Sort32)),
    ("sort/u64", Workload::Primitive(Primitive::Sort64)),
    ("sort/skewed", Workload::Primitive(Primitive::SortSkewed)),
    ("compact", Workload::Primitive(Primitive::Compact)),
    ("scaling/strong", Workload::Scaling(ScalingRow::Strong)),
    ("scaling/weak", Workload::Scaling(ScalingRow::Weak)),
    ("scaling/latency", Workload::Scaling(ScalingRow::Latency)),
    (
        "scaling/bandwidth",
        Workload::Scaling(ScalingRow::Bandwidth),
    ),
];

/// These rows take tens of gigabytes, or serve only for comparison with one that does.
const BY_NAME_ONLY: [&str; 4] = [
    "deposit/1024",
    "md/32000000",
    "tree/10000000",
    "tree/100000000",
];

const DEFAULT_TOLERANCE: f64 = Gravity::DEFAULT_TOLERANCE;

/// A row is repeated for about this long, but at least three times.
const TIME_PER_ROW: Duration = Duration::from_secs(1);

/// Beside a run this long, warming up counts for nothing.
const LONG_RUN: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
enum Workload {
    Gravity(usize),
    Mandelbrot,
    Projection(usize, MapKind),
    Mesh(MeshRow),
    Md { cells: usize },
    Neighbors,
    Tree(TreeRow),
    Nearest(NearestRow),
    Primitive(Primitive),
    Scaling(ScalingRow),
}

const fn mesh(task: Task, layout: Layout, side: usize) -> Workload {
    Workload::Mesh(MeshRow { task, layout, side })
}

const fn tree(count: usize, tolerance: f64, potentials: bool) -> Workload {
    Workload::Tree(TreeRow {
        count,
        tolerance,
        potentials,
    })
}

const fn knn(neighbors: usize, space: Space, output: Output) -> Workload {
    Workload::Nearest(NearestRow {
        count: 1 << 24,
        neighbors,
        space,
        output,
    })
}

struct Measured {
    ms: f64,
    error: f64,
    /// Further figures, by their JSON keys.
    extras: Vec<(&'static str, f64)>,
}

impl From<(f64, f64)> for Measured {
    fn from((ms, error): (f64, f64)) -> Self {
        let extras = Vec::new();
        Self { ms, error, extras }
    }
}

#[derive(Args)]
pub struct Bench {
    /// Run only the rows whose names start with this, such as `gravity`; a whole name runs that row
    #[arg(default_value = "")]
    prefix: String,
    /// Time gravity, deposit and power in their reproducible modes
    #[arg(long)]
    reproducible: bool,
    #[command(flatten)]
    search: SearchOptions,
}

impl Bench {
    pub fn run(self, context: &mut Context) -> Result<()> {
        match context.jobs.precision.unwrap_or_default() {
            Precision::F32 => self.measure::<f32>(context),
            Precision::F64 => self.measure::<f64>(context),
        }
    }

    fn measure<T: Real>(&self, context: &mut Context) -> Result<()> {
        context.report("precision", T::NAME);
        let search = &self.search.into();
        let is_whole_name = ROWS.iter().any(|(name, _)| *name == self.prefix);
        let wanted = |&(name, workload): &(&str, Workload)| {
            if is_whole_name {
                name == self.prefix
            } else if self.prefix.is_empty() && matches!(workload, Workload::Scaling(_)) {
                false
            } else {
                name.starts_with(&self.prefix) && !BY_NAME_ONLY.contains(&name)
            }
        };
        let (mut rows, mut lines) = (Vec::new(), Vec::new());
        let (mut sphere, mut cloud) = (None, None);
        for (name, workload) in ROWS.into_iter().filter(wanted) {
            let (device, ranks) = (&context.jobs.device, &context.jobs.ranks);
            let is_shared = matches!(workload, Workload::Md { .. } | Workload::Scaling(_));
            match (is_shared || ranks.size() == 1, ranks.rank() == 0) {
                (true, _) => say!("running {name}"),
                (false, true) => say!("running {name} on rank 0 alone"),
                (false, false) => continue,
            }
            let Measured { ms, error, extras } = match workload {
                Workload::Gravity(count) => gravity::<T>(device, count, self.reproducible)?.into(),
                Workload::Mandelbrot => mandelbrot::<T>(device)?.into(),
                Workload::Projection(side, kind) => {
                    projection::measure::<T>(device, side, kind)?.into()
                }
                Workload::Mesh(row) => row.measure::<T>(device, self.reproducible)?,
                Workload::Md { cells } => liquid::step::<T>(device, ranks, cells, search)?,
                Workload::Neighbors => liquid::neighbors::<T>(device, search)?,
                Workload::Tree(row) => row.measure::<T>(device, &mut sphere)?,
                Workload::Nearest(row) => row.measure::<T>(device, &mut cloud)?,
                Workload::Primitive(primitive) => primitive.measure(device)?.into(),
                Workload::Scaling(row) => row.measure::<T>(device, ranks, search)?,
            };
            let mut row = json!({ "name": name, "ms": ms, "error": error });
            let mut line = format!("{name:<26}{ms:>12.4} ms   error {error:.1e}");
            for (key, value) in extras {
                row[key] = value.into();
                line += &format!("   {} {value:.8}", key.replace('_', " "));
            }
            rows.push(row);
            lines.push(line);
        }
        if !ROWS.iter().any(wanted) {
            let names = ROWS.map(|(name, _)| name).join(", ");
            return Err(usage_error(format!(
                "no row starts with `{}`; the rows are {names}, of which {} need their whole names",
                self.prefix,
                BY_NAME_ONLY.join(", ")
            )));
        }
        context.report_rows("results", rows, lines);
        Ok(())
    }
}

/// The median time of `work` on the device's clock, after a warm-up.
fn median_ms(device: &Device, mut work: impl FnMut() -> corpuscle::Result<()>) -> Result<f64> {
    let warm_up = device.measure(&mut work)?;
    let mut times = Vec::new();
    if warm_up > LONG_RUN {
        times.push(warm_up);
    }
    while warm_up <= LONG_RUN
        && (times.len() < 3 || (times.len() < 201 && times.iter().sum::<Duration>() < TIME_PER_ROW))
    {
        times.push(device.measure(&mut work)?);
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}

/// The median time of `work` by the wall clock, from a common start until the last rank is done.
fn wall_ms(
    ranks: &Ranks,
    runs: usize,
    mut work: impl FnMut() -> corpuscle::Result<()>,
) -> Result<f64> {
    let mut times = vec![0.0; runs];
    // No rank leaves this before all have come.
    greatest(ranks, 0.0)?;
    for time in &mut times {
        let start = Instant::now();
        work()?;
        *time = greatest(ranks, start.elapsed().as_secs_f64() * 1e3)?;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[runs / 2])
}

fn gravity<T: Real>(device: &Device, count: usize, reproducible: bool) -> Result<(f64, f64)> {
    let on_host = workloads::bodies::<T>(count);
    let bodies = device.upload(&on_host)?;
    let mut accelerations = device.zeros::<[T; 3]>(count)?;
    let gravity = Gravity::direct().softening(workloads::SOFTENING_SQUARED.sqrt());
    let mut plan = gravity.reproducible(reproducible).plan(device, count)?;
    let ms = median_ms(device, || plan.run(bodies.view(), accelerations.view_mut()))?;
    Ok((
        ms,
        workloads::gravity_error(&on_host, &accelerations.to_vec()?),
    ))
}

/// The error is the share of pixels whose count differs from a plain `f64` loop's.
fn mandelbrot<T: Real>(device: &Device) -> Result<(f64, f64)> {
    const SIDE: usize = 8192;
    let mut counts = device.zeros::<u32>(SIDE * SIDE)?;
    let mut plan = Mandelbrot::new().size(SIDE, SIDE).plan::<T>(device)?;
    let ms = median_ms(device, || plan.run(counts.view_mut()))?;

    let counts = counts.to_vec()?;
    let sample = (0..SIDE * SIDE).into_par_iter().step_by(61);
    let checked = sample.len();
    let wrong = sample.filter(|&pixel| {
        let a = -2.0 + 3.0 * (pixel % SIDE) as f64 / SIDE as f64;
        let b = -1.0 + 2.0 * (pixel / SIDE) as f64 / SIDE as f64;
        let orbit = std::iter::successors(Some((a, b)), |(x, y)| {
            Some((x * x - y * y + a, 2.0 * x * y + b))
        });
        orbit
            .take(255)
            .take_while(|(x, y)| x * x + y * y <= 4.0)
            .count()
            != counts[pixel] as usize
    });
    Ok((ms, wrong.count() as f64 / checked as f64))
}

fn check_memory(device: &corpuscle::Device, on_device: u64, on_host: u64) -> Result<()> {
    Ok(corpuscle_workflows::Context::new(device.clone()).check_memory(on_device, on_host)?)
}
