//! The table of rows, and which of them a prefix selects.

use corpuscle::Gravity;
use corpuscle_workflows::Error;

use crate::Result;
use crate::mesh::{Layout, MeshRow, Task};
use crate::nearest::{NearestRow, Output, Space};
use crate::primitives::Primitive;
use crate::projection::MapKind;
use crate::scaling::ScalingRow;
use crate::tree::TreeRow;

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

/// The row named `prefix`, or else those that start with it.
pub fn select(prefix: &str) -> Result<Vec<(&'static str, Workload)>> {
    if let Some(&row) = ROWS.iter().find(|(name, _)| *name == prefix) {
        return Ok(vec![row]);
    }
    let selected = Vec::from_iter(ROWS.into_iter().filter(|(name, workload)| {
        let is_left_out = prefix.is_empty() && matches!(workload, Workload::Scaling(_));
        name.starts_with(prefix) && !is_left_out && !BY_NAME_ONLY.contains(name)
    }));
    if selected.is_empty() {
        return Err(Error::Settings(format!(
            "no row starts with `{prefix}`; the rows are {}, of which {} need their full names",
            ROWS.map(|(name, _)| name).join(", "),
            BY_NAME_ONLY.join(", ")
        )));
    }
    Ok(selected)
}
