//! Checks a request, builds its trees, and hands the search to the device.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::scale_factor;
use corpuscle_kernels::spatial::nearest::{Arrange, BoundNodes, Cell, Problem, Tagged};
use corpuscle_kernels::spatial::tree::Points;

use super::gpu::GpuSearch;
use super::{Found, Nearest, cpu};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::primitives::scan::require_indexable;
use crate::spatial::tree::{Role, Tree, TreeBuilder, expected_nodes};
use crate::{Buffer, Device, Real, Result, View};

/// [`Nearest`] ready to run on a device, in the precision `T`.
pub struct NearestPlan<T: Real> {
    settings: Nearest,
    periods: [f64; 3],
    /// For the particles, and for the queries if they are separate.
    builders: [TreeBuilder<T>; 2],
    sorted: [Buffer<Tagged<T>>; 2],
    cells: Buffer<Cell<T>>,
    /// `None` on the `cpu` device.
    gpu: Option<GpuSearch<T>>,
}

/// Under a third of the nodes are above the leaves.
fn expected_cells(particles: usize) -> usize {
    expected_nodes(particles) / 3
}

impl<T: Real> NearestPlan<T> {
    pub(super) fn bytes_needed(settings: &Nearest, device: &Device, particles: usize) -> u64 {
        require_indexable(particles).map_or(u64::MAX, |()| {
            TreeBuilder::<T>::bytes_needed(device, particles)
                + TreeBuilder::<T>::bytes_needed(device, 0)
                + bytes_of::<Tagged<T>>(particles)
                + bytes_of::<Cell<T>>(expected_cells(particles))
                + device.select(
                    || 0,
                    || GpuSearch::<T>::bytes_needed(device, settings.neighbors, particles),
                )
        })
    }

    pub(super) fn new(settings: &Nearest, device: &Device, particles: usize) -> Result<Self> {
        require_indexable(particles)?;
        let periods = settings.periods::<T>()?;
        device.check_memory(Self::bytes_needed(settings, device, particles))?;
        Ok(Self {
            settings: settings.clone(),
            periods,
            builders: [
                TreeBuilder::new(device, particles)?,
                TreeBuilder::new(device, 0)?,
            ],
            sorted: [
                Buffer::scratch(device, particles)?,
                Buffer::scratch(device, 0)?,
            ],
            cells: Buffer::scratch(device, expected_cells(particles))?,
            gpu: device.select(
                || Ok(None),
                || GpuSearch::new(device, settings.neighbors, particles).map(Some),
            )?,
        })
    }

    /// Builds the tree, waits for its size, and enqueues the search around each particle.
    pub fn run(&mut self, positions: View<'_, [T; 3]>, found: Found<'_, T>) -> Result<()> {
        self.enqueue(positions, None, &found)
    }

    /// Like [`run`](Self::run), but searches around `queries` instead of the particles.
    pub fn run_at(
        &mut self,
        positions: View<'_, [T; 3]>,
        queries: View<'_, [T; 3]>,
        found: Found<'_, T>,
    ) -> Result<()> {
        self.enqueue(positions, Some(queries), &found)
    }

    #[inline(never)]
    fn enqueue(
        &mut self,
        positions: View<'_, [T; 3]>,
        queries: Option<View<'_, [T; 3]>>,
        found: &Found<'_, T>,
    ) -> Result<()> {
        let device = &self.cells.device().clone();
        let points = |view: View<'_, [T; 3]>, name| {
            require_indexable(view.len())?;
            view.checked(name, device, view.len())
                .map(|positions| Points {
                    positions,
                    origin: self.settings.domain.origin(),
                    periods: self.periods,
                })
        };
        let counts = (positions.len(), queries.unwrap_or(positions).len());
        let particles = points(positions, "positions")?;
        let queries = queries.map(|view| points(view, "queries")).transpose()?;
        if counts.1 > 0 {
            self.settings.check(counts.0)?;
        }
        let mut results = found.checked(&self.settings, device, counts)?;
        if counts.1 == 0 {
            return Ok(());
        }

        // SAFETY: the views are checked and the results exclusive. There are particles and
        // queries, and each stage follows those that it reads.
        unsafe {
            let tree =
                self.builders[0].build(device, particles, Role::Sources, &mut self.sorted[0])?;
            let separate = queries
                .map(|at| self.builders[1].build(device, at, Role::Targets, &mut self.sorted[1]));
            let separate = separate.transpose()?;
            let query_tree = separate.as_ref().unwrap_or(&tree);
            let scale = scale::<T>([&tree, query_tree], self.periods);

            let mut arrange = |side: usize, points: Points<T>, tree: &Tree| {
                let arrange = Arrange {
                    points,
                    order: tree.nodes.order,
                    scale,
                    sorted: self.sorted[side].reserve(points.positions.len())?,
                    masses: [results.masses, Ptr::EMPTY][side],
                    faults: device.faults(),
                };
                (device.stage("nearest/arrange", || device.for_each(&BUILTIN, &arrange)))
                    .map(|()| arrange.sorted)
            };
            let points = arrange(0, particles, &tree)?;
            let queries = queries.map_or(Ok(points), |at| arrange(1, at, query_tree))?;
            let cells = self.enclose(device, &tree, points)?;

            let (depth, first_group) = (tree.levels / 2 - 1, tree.level(1)[0]);
            results.faults = device.faults();
            let problem = Problem {
                points,
                cells,
                top: tree.level(2 * depth + 1).map(|node| node - first_group),
                depth: depth as u64,
                query_nodes: query_tree.nodes,
                queries,
                groups: query_tree.level(1),
                neighbors: self.settings.neighbors as u64,
                periods: (self.periods).map(|side| match side {
                    0.0 => f64::INFINITY,
                    _ => side * scale,
                }),
                unit: scale.recip(),
                results,
            };
            device.stage("nearest/search", || match &mut self.gpu {
                None => cpu::search(&problem),
                Some(gpu) => gpu.search(device, &problem),
            })
        }
    }

    /// # Safety
    /// The tree and its sorted points are live on `device`.
    unsafe fn enclose(
        &mut self,
        device: &Device,
        tree: &Tree,
        points: Ptr<Tagged<T>>,
    ) -> Result<Ptr<Cell<T>>> {
        let first_group = tree.level(1)[0];
        let cells =
            (self.cells).reserve_with_slack(tree.nodes.starts.len() - first_group as usize)?;
        for level in (1..tree.levels).step_by(2) {
            let enclose = BoundNodes {
                nodes: tree.nodes,
                level: tree.level(level),
                points: if level == 1 { points } else { Ptr::EMPTY },
                first_group,
                cells,
            };
            // SAFETY: guaranteed by the caller, and each node above the leaves has a cell.
            device.stage("nearest/boxes", || unsafe {
                device.for_each(&BUILTIN, &enclose)
            })?;
        }
        Ok(cells)
    }
}

/// The factor that scales the largest coordinate to about 2⁵⁸. In `f32` no squared distance then
/// overflows, and only distances below 2⁻¹²⁰ of that coordinate underflow.
fn scale<T: Real>(trees: [&Tree; 2], periods: [f64; 3]) -> f64 {
    let corners = trees.into_iter().flat_map(|tree| tree.bounds);
    let largest = (corners.flatten().chain(periods)).fold(0.0, |most: f64, x| most.max(x.abs()));
    scale_factor::<T>(largest, 58)
}

impl<T: Real> std::fmt::Debug for NearestPlan<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let device = self.cells.device();
        write!(formatter, "NearestPlan({:?} on {device})", self.settings)
    }
}
