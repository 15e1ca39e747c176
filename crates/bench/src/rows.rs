//! The table of rows, and which of them a prefix selects.

use corpuscle::Gravity;
use corpuscle_workflows::Error;

use crate::Result;
use crate::matter::Matter;
use crate::mesh::Layout::{self, Unordered};
use crate::mesh::{MeshRow, Task};
use crate::nearest::{NearestRow, Output};
use crate::pairs::Crowd;
use crate::primitives::Primitive;
use crate::projection::MapKind;
use crate::scaling::ScalingRow;
use crate::shapes::Shape::{self, Clustered, Disk, Plummer, Uniform};
use crate::tree::TreeRow;
use crate::universe::UniverseRow;
use crate::whole_runs::Run;

/// Cutoffs that give the clustered box 10⁸ and 9·10⁹ pairs.
const SHORT_CUTOFF: f64 = 0.082 / 256.0;
const LONG_CUTOFF: f64 = 0.545 / 256.0;

#[rustfmt::skip]
const ROWS: &[(&str, Workload)] = &[
    ("gravity/1048576", Workload::Gravity(1 << 20)),
    ("gravity/102400", Workload::Gravity(102_400)),
    ("gravity/10240", Workload::Gravity(10_240)),
    ("mandelbrot", Workload::Mandelbrot),
    ("projection", Workload::Projection(Plummer, 2048, MapKind::Density)),
    ("projection/256", Workload::Projection(Plummer, 256, MapKind::Density)),
    ("projection/exact", Workload::Projection(Plummer, 2048, MapKind::Exact)),
    ("projection/mean", Workload::Projection(Plummer, 2048, MapKind::Mean)),
    ("projection/clustered", Workload::Projection(Clustered, 2048, MapKind::Density)),
    ("projection/disk", Workload::Projection(Disk, 2048, MapKind::Density)),
    ("deposit/random", mesh(Task::Cic, Unordered(Uniform), 512)),
    ("deposit/lattice", mesh(Task::Cic, Layout::Lattice, 512)),
    ("deposit/clumped", mesh(Task::Cic, Layout::Clumped, 512)),
    ("deposit/clustered", mesh(Task::Cic, Unordered(Clustered), 512)),
    ("deposit/disk", mesh(Task::Cic, Unordered(Disk), 512)),
    ("deposit/tsc", mesh(Task::Tsc, Unordered(Uniform), 512)),
    ("deposit/weighted", mesh(Task::Weighted, Unordered(Uniform), 512)),
    (BY_NAME_ONLY[0], mesh(Task::Cic, Unordered(Uniform), 1024)),
    ("gather/random", mesh(Task::Gather, Unordered(Uniform), 512)),
    ("gather/lattice", mesh(Task::Gather, Layout::Lattice, 512)),
    ("gather/clustered", mesh(Task::Gather, Unordered(Clustered), 512)),
    ("gather/disk", mesh(Task::Gather, Unordered(Disk), 512)),
    ("power", mesh(Task::Power, Unordered(Uniform), 512)),
    ("md/1048576", Workload::Md { cells: 64 }),
    ("md/32000", Workload::Md { cells: 20 }),
    (BY_NAME_ONLY[1], Workload::Md { cells: 200 }),
    ("eam", Workload::Matter(Matter::Copper)),
    ("water/81000", Workload::Matter(Matter::Water { side: 30 })),
    ("water/1119744", Workload::Matter(Matter::Water { side: 72 })),
    ("neighbors", Workload::Neighbors),
    ("neighbors/batch", Workload::Batch),
    ("pairs/uniform", Workload::Pairs(Crowd::Of(Uniform, 2.5 / 256.0))),
    ("pairs/clustered", Workload::Pairs(Crowd::Of(Clustered, LONG_CUTOFF))),
    ("pairs/disk", Workload::Pairs(Crowd::Of(Disk, 0.25 / 256.0))),
    ("pairs/droplet-periodic", droplets(1, true)),
    ("pairs/droplet-open", droplets(1, false)),
    ("pairs/two-droplets", droplets(2, false)),
    ("grains/equal", Workload::Grains { largest: 1.0 }),
    ("grains/mixed", Workload::Grains { largest: 20.0 }),
    ("tree/1048576", tree(Plummer, 1 << 20, DEFAULT_TOLERANCE, false)),
    ("tree/potentials", tree(Plummer, 1 << 20, DEFAULT_TOLERANCE, true)),
    ("tree/tolerance/1e-2", tree(Plummer, 1 << 20, 1e-2, false)),
    ("tree/tolerance/3e-3", tree(Plummer, 1 << 20, 3e-3, false)),
    ("tree/tolerance/1e-3", tree(Plummer, 1 << 20, 1e-3, false)),
    ("tree/tolerance/3e-4", tree(Plummer, 1 << 20, 3e-4, false)),
    ("tree/tolerance/1e-4", tree(Plummer, 1 << 20, 1e-4, false)),
    ("tree/tolerance/1e-5", tree(Plummer, 1 << 20, 1e-5, false)),
    ("tree/tolerance/1e-6", tree(Plummer, 1 << 20, 1e-6, false)),
    ("tree/16777216", tree(Plummer, 1 << 24, DEFAULT_TOLERANCE, false)),
    ("tree/clustered", tree(Clustered, 1 << 24, DEFAULT_TOLERANCE, false)),
    ("tree/disk", tree(Disk, 1 << 24, DEFAULT_TOLERANCE, false)),
    (BY_NAME_ONLY[2], tree(Plummer, 10_000_000, DEFAULT_TOLERANCE, false)),
    (BY_NAME_ONLY[3], tree(Plummer, 100_000_000, DEFAULT_TOLERANCE, false)),
    ("pm", Workload::Universe(UniverseRow::ParticleMesh)),
    ("treepm", Workload::Universe(UniverseRow::TreePm)),
    ("groups", Workload::Universe(UniverseRow::Groups)),
    ("knn/16777216", knn(32, Plummer, Output::Neighbors)),
    ("knn/64", knn(64, Plummer, Output::Neighbors)),
    ("knn/lengths", knn(32, Plummer, Output::SmoothingLengths)),
    ("knn/periodic", knn(32, Uniform, Output::Neighbors)),
    ("knn/clustered", knn(32, Clustered, Output::Neighbors)),
    ("knn/disk", knn(32, Disk, Output::Neighbors)),
    ("scan/u32", Workload::Primitive(Primitive::Scan32)),
    ("scan/u64", Workload::Primitive(Primitive::Scan64)),
    ("sort/u32", Workload::Primitive(Primitive::Sort32)),
    ("sort/u64", Workload::Primitive(Primitive::Sort64)),
    ("sort/skewed", Workload::Primitive(Primitive::SortSkewed)),
    ("compact", Workload::Primitive(Primitive::Compact)),
    ("run/forces", Workload::Run(Run::Forces)),
    ("run/project-plain", Workload::Run(Run::Project { compressed: false })),
    ("run/project-gzip", Workload::Run(Run::Project { compressed: true })),
    ("run/smooth", Workload::Run(Run::Smooth)),
    ("run/neighbors-short", Workload::Run(Run::Neighbors(SHORT_CUTOFF))),
    ("run/neighbors-long", Workload::Run(Run::Neighbors(LONG_CUTOFF))),
    ("run/droplet-periodic", Workload::Run(Run::Droplet { periodic: true })),
    ("run/droplet-open", Workload::Run(Run::Droplet { periodic: false })),
    ("run/md-alone", Workload::Run(Run::Md(None))),
    ("run/md-xyz", Workload::Run(Run::Md(Some("frames.xyz")))),
    ("run/md-dcd", Workload::Run(Run::Md(Some("frames.dcd")))),
    ("scaling/strong", Workload::Scaling(ScalingRow::Strong)),
    ("scaling/weak", Workload::Scaling(ScalingRow::Weak)),
    ("scaling/tree", Workload::Scaling(ScalingRow::Tree)),
    ("scaling/treepm", Workload::Scaling(ScalingRow::TreePm)),
    ("scaling/latency", Workload::Scaling(ScalingRow::Latency)),
    ("scaling/bandwidth", Workload::Scaling(ScalingRow::Bandwidth)),
];

/// Rows that run only under their full name: they need tens of gigabytes, or are only of use
/// beside one that does.
const BY_NAME_ONLY: [&str; 4] = [
    "deposit/1024",
    "md/32000000",
    "tree/10000000",
    "tree/100000000",
];

const DEFAULT_TOLERANCE: f64 = Gravity::DEFAULT_TOLERANCE;

#[derive(Clone, Copy)]
pub enum Workload {
    Gravity(usize),
    Mandelbrot,
    Projection(Shape, usize, MapKind),
    Mesh(MeshRow),
    Md { cells: usize },
    Matter(Matter),
    Neighbors,
    Batch,
    Pairs(Crowd),
    Grains { largest: f64 },
    Run(Run),
    Tree(TreeRow),
    Universe(UniverseRow),
    Nearest(NearestRow),
    Primitive(Primitive),
    Scaling(ScalingRow),
}

const fn mesh(task: Task, layout: Layout, side: usize) -> Workload {
    Workload::Mesh(MeshRow { task, layout, side })
}

const fn droplets(count: usize, periodic: bool) -> Workload {
    Workload::Pairs(Crowd::Droplets { count, periodic })
}

const fn tree(shape: Shape, count: usize, tolerance: f64, potentials: bool) -> Workload {
    Workload::Tree(TreeRow {
        shape,
        count,
        tolerance,
        potentials,
    })
}

const fn knn(neighbors: usize, shape: Shape, output: Output) -> Workload {
    Workload::Nearest(NearestRow {
        count: 1 << 24,
        neighbors,
        shape,
        output,
    })
}

/// The row named `prefix`, or else those that start with it.
pub fn select(prefix: &str) -> Result<Vec<(&'static str, Workload)>> {
    if let Some(&row) = ROWS.iter().find(|(name, _)| *name == prefix) {
        return Ok(vec![row]);
    }
    let selected = Vec::from_iter(ROWS.iter().copied().filter(|(name, workload)| {
        let is_left_out =
            prefix.is_empty() && matches!(workload, Workload::Scaling(_) | Workload::Run(_));
        name.starts_with(prefix) && !is_left_out && !BY_NAME_ONLY.contains(name)
    }));
    if selected.is_empty() {
        return Err(Error::Settings(format!(
            "no row starts with `{prefix}`; the rows are {}, of which {} need their full names",
            Vec::from_iter(ROWS.iter().map(|(name, _)| *name)).join(", "),
            BY_NAME_ONLY.join(", ")
        )));
    }
    Ok(selected)
}
