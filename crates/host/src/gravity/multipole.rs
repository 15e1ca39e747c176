//! The stages of tree gravity.

use corpuscle_kernels::gravity::Packed;
use corpuscle_kernels::gravity::multipole::{
    Arrange, BoundGroups, Cells, Group, Moments, Problem, ShareWork, Size, Summarize, Walk,
    ZeroField,
};
use corpuscle_kernels::spatial::tree::Points;
use corpuscle_kernels::{Kernel, Ptr};

use super::multipole_cpu;
use super::plan::{Job, Shape};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::spatial::tree::{Role, Tree, TreeBuilder, expected_nodes};
use crate::{Buffer, Device, Ranks, Real, Result};

/// The error that one node may add, as a fraction of the acceleration. The exponent is fitted so
/// that the median error follows the tolerance. Small systems get a stricter limit, since their
/// errors have a long tail.
pub(super) fn share_per_node(tolerance: f64, sources: usize) -> f64 {
    let sources = sources as f64;
    tolerance * (tolerance / 4e-4).cbrt() * sources / (sources + 4000.0)
}

/// A tree with its bodies.
struct Sorted<T: Real> {
    builder: TreeBuilder<T>,
    bodies: Buffer<Packed<T>>,
    /// Whether the builder keeps its scratch memory for the next tree.
    keeps_scratch: bool,
}

impl<T: Real> Sorted<T> {
    fn bytes_needed(device: &Device, len: usize) -> u64 {
        TreeBuilder::<T>::bytes_needed(device, len) + bytes_of::<Packed<T>>(len)
    }

    fn new(device: &Device, len: usize) -> Result<Self> {
        Ok(Self {
            builder: TreeBuilder::new(device, len)?,
            bodies: Buffer::scratch(device, len)?,
            keeps_scratch: true,
        })
    }

    /// # Safety
    /// The job's pointers are live on `device`, and it has bodies in this role.
    unsafe fn build(
        &mut self,
        device: &Device,
        job: &Job<T>,
        role: Role,
    ) -> Result<(Tree, Ptr<Packed<T>>)> {
        let (positions, masses) = match role {
            Role::Sources => (job.sources.positions, job.sources.masses),
            Role::Targets => (job.targets, Ptr::EMPTY),
        };
        let points = Points {
            positions,
            origin: job.split.origin,
            periods: [job.split.period; 3],
        };
        // SAFETY: the caller's promise, and there is a place for each body.
        unsafe {
            let tree = (self.builder).build(device, points, role, &mut self.bodies)?;
            if !self.keeps_scratch {
                self.builder.shrink(device)?;
            }
            let arrange = Arrange {
                points,
                masses,
                order: tree.nodes.order,
                units: job.units,
                sorted: self.bodies.reserve(positions.len())?,
            };
            device.stage("gravity/arrange", || device.for_each(&BUILTIN, &arrange))?;
            Ok((tree, arrange.sorted))
        }
    }
}

/// A tree of targets, and their positions in its order.
pub(super) type Targets<T> = (Tree, Ptr<Packed<T>>);

/// A tree of sources with its moments. Its pointers are live until its [`Summarizer`] is used again.
pub(super) struct Summarized<T: Real> {
    pub tree: Tree,
    pub cells: Cells<T>,
}

impl<T: Real> Summarized<T> {
    pub fn top(&self) -> [u64; 2] {
        self.tree.level(self.tree.levels - 1)
    }
}

pub(super) struct Summarizer<T: Real> {
    sorted: Sorted<T>,
    centers: Buffer<Packed<T>>,
    sizes: Buffer<Size<T>>,
    moments: Buffer<Moments<T>>,
}

impl<T: Real> Summarizer<T> {
    pub fn bytes_needed(device: &Device, sources: usize) -> u64 {
        let nodes = expected_nodes(sources);
        Sorted::<T>::bytes_needed(device, sources)
            + bytes_of::<Packed<T>>(nodes)
            + bytes_of::<Size<T>>(nodes)
            + bytes_of::<Moments<T>>(nodes)
    }

    pub fn new(device: &Device, sources: usize) -> Result<Self> {
        let nodes = expected_nodes(sources);
        Ok(Self {
            sorted: Sorted::new(device, sources)?,
            centers: Buffer::scratch(device, nodes)?,
            sizes: Buffer::scratch(device, nodes)?,
            moments: Buffer::scratch(device, nodes)?,
        })
    }

    /// One that takes memory only as it needs it, for a rank that holds several trees.
    pub fn frugal(device: &Device) -> Result<Self> {
        let mut new = Self::new(device, 0)?;
        new.sorted.keeps_scratch = false;
        Ok(new)
    }

    /// `None` if the job has no sources.
    ///
    /// # Safety
    /// The job's pointers are live on `device`.
    pub unsafe fn run(&mut self, device: &Device, job: &Job<T>) -> Result<Option<Summarized<T>>> {
        if job.shape.sources == 0 {
            return Ok(None);
        }
        // SAFETY: the caller's promise. Each array has the length of the tree, and the levels ascend.
        unsafe {
            let (tree, bodies) = self.sorted.build(device, job, Role::Sources)?;
            let nodes = tree.nodes.starts.len();
            let cells = Cells {
                nodes: tree.nodes,
                bodies,
                centers: self.centers.reserve_with_slack(nodes)?,
                sizes: self.sizes.reserve_with_slack(nodes)?,
                moments: self.moments.reserve_with_slack(nodes)?,
            };
            device.stage("gravity/moments", || {
                (0..tree.levels).try_for_each(|level| {
                    let level = tree.level(level);
                    device.for_each(&BUILTIN, &Summarize { cells, level })
                })
            })?;
            Ok(Some(Summarized { tree, cells }))
        }
    }
}

/// What the sources of one walk are a part of.
#[derive(Clone, Copy)]
pub(super) struct Whole {
    pub sources: usize,
    /// As [`BoundGroups::total_mass`].
    pub mass: f64,
}

/// The trees that one walk sums: a rank's own, what it has imported, or both.
pub(super) struct Forest<'a, T: Real> {
    pub first: &'a Summarized<T>,
    pub second: Option<&'a Summarized<T>>,
    pub whole: Whole,
}

pub(super) struct Walker<T: Real> {
    pub tolerance: f64,
    is_spline: bool,
    groups: Buffer<Group<T>>,
    listed: Buffer<u32>,
    work: Buffer<u32>,
    taken: Buffer<u32>,
}

pub(super) struct TreeSum<T: Real> {
    pub sources: Summarizer<T>,
    targets: Sorted<T>,
    pub walker: Walker<T>,
}

/// A fifth of the nodes are groups.
fn expected_groups(shape: Shape) -> usize {
    expected_nodes(shape.target_count()) / 5
}

impl<T: Real> TreeSum<T> {
    pub fn bytes_needed(device: &Device, shape: Shape) -> u64 {
        Summarizer::<T>::bytes_needed(device, shape.sources)
            + Sorted::<T>::bytes_needed(device, shape.targets.unwrap_or(0))
            + bytes_of::<Group<T>>(expected_groups(shape))
            + bytes_of::<u32>(1)
    }

    pub fn new(device: &Device, shape: Shape, tolerance: f64, is_spline: bool) -> Result<Self> {
        Ok(Self {
            sources: Summarizer::new(device, shape.sources)?,
            targets: Sorted::new(device, shape.targets.unwrap_or(0))?,
            walker: Walker {
                tolerance,
                is_spline,
                groups: Buffer::scratch(device, expected_groups(shape))?,
                listed: Buffer::scratch(device, 0)?,
                work: Buffer::scratch(device, 0)?,
                taken: Buffer::scratch(device, 1)?,
            },
        })
    }

    /// See [`Summarizer::frugal`].
    pub fn frugal(device: &Device, shape: Shape, tolerance: f64, is_spline: bool) -> Result<Self> {
        Ok(Self {
            sources: Summarizer::frugal(device)?,
            ..Self::new(
                device,
                Shape {
                    sources: 0,
                    ..shape
                },
                tolerance,
                is_spline,
            )?
        })
    }

    /// `None` if the job has none.
    ///
    /// # Safety
    /// The job's pointers are live on `device`, and the `sources` are its own.
    pub unsafe fn targets(
        &mut self,
        device: &Device,
        job: &Job<T>,
        sources: Option<&Summarized<T>>,
    ) -> Result<Option<Targets<T>>> {
        match job.shape.targets {
            None => Ok(sources.map(|sources| (sources.tree, sources.cells.bodies))),
            Some(0) => Ok(None),
            // SAFETY: the caller's promise.
            Some(_) => unsafe { self.targets.build(device, job, Role::Targets).map(Some) },
        }
    }

    /// Stores only the targets in this rank's share of the groups.
    ///
    /// # Safety
    /// The job's pointers are live on `device`.
    pub unsafe fn run(&mut self, device: &Device, job: &Job<T>, ranks: &Ranks) -> Result<()> {
        // SAFETY: the caller's promise, and both trees are the job's.
        unsafe {
            let Some(sources) = self.sources.run(device, job)? else {
                return device.for_each(
                    &BUILTIN,
                    &ZeroField {
                        outputs: job.outputs,
                    },
                );
            };
            let Some(targets) = self.targets(device, job, Some(&sources))? else {
                return Ok(());
            };
            let whole = Whole {
                sources: job.shape.sources,
                mass: 0.0,
            };
            let forest = Forest {
                first: &sources,
                second: None,
                whole,
            };
            self.walker.run(job, forest, &targets, ranks, Ptr::EMPTY)
        }
    }
}

impl<T: Real> Walker<T> {
    /// Sums the sources at this rank's share of the targets, and adds what that took to their `work`, if there is any.
    /// With two trees, the job must add to its outputs.
    ///
    /// # Safety
    /// The job's units and outputs and all trees are live on this device, and the outputs and the work are exclusive.
    pub unsafe fn run(
        &mut self,
        job: &Job<T>,
        Forest {
            first: sources,
            second: imported,
            whole,
        }: Forest<T>,
        (target_tree, targets): &Targets<T>,
        ranks: &Ranks,
        work: Ptr<T>,
    ) -> Result<()> {
        let (device, [first_group, end]) = (&self.taken.device().clone(), target_tree.level(1));
        let share = ranks.share((end - first_group) as usize);
        if share.is_empty() {
            return Ok(());
        }
        let len_if = |is_needed: bool, len: usize| if is_needed { len } else { 0 };
        let mut problem = Problem {
            cells: sources.cells,
            top: sources.top(),
            target_nodes: target_tree.nodes,
            targets: *targets,
            first_group: first_group + share.start as u64,
            groups: self.groups.reserve_with_slack(share.len())?,
            listed: (self.listed)
                .reserve_with_slack(len_if(!job.outputs.active.is_empty(), 1 + share.len()))?,
            work: (self.work).reserve_with_slack(len_if(!work.is_empty(), share.len()))?,
            split: job.split,
            units: job.units,
            outputs: job.outputs,
        };
        // The trees' waits have reset the order in which faults are ranked.
        problem.outputs.faults.turn = device.faults().turn;
        let appraise = BoundGroups {
            problem,
            imported: imported.unwrap_or(sources).cells,
            imported_top: imported.map_or([0; 2], Summarized::top),
            share_per_node: share_per_node(self.tolerance, whole.sources),
            total_mass: whole.mass,
        };
        // SAFETY: the caller's promise, and each stage follows those that it reads.
        unsafe {
            device.clear(problem.listed.part(0..1))?;
            device.clear(problem.work)?;
            device.stage("gravity/groups", || device.for_each(&BUILTIN, &appraise))?;
            for tree in [sources].into_iter().chain(imported) {
                (problem.cells, problem.top) = (tree.cells, tree.top());
                device.stage("gravity/walk", || {
                    match (job.outputs.potentials.is_empty(), self.is_spline) {
                        (true, false) => self.walk::<false, false>(device, problem),
                        (false, false) => self.walk::<true, false>(device, problem),
                        (true, true) => self.walk::<false, true>(device, problem),
                        (false, true) => self.walk::<true, true>(device, problem),
                    }
                })?;
            }
            device.for_each(&BUILTIN, &ShareWork { problem, work })
        }
    }

    /// # Safety
    /// The problem's pointers are live on `device`, and its groups are bounded.
    unsafe fn walk<const POTENTIAL: bool, const SPLINE: bool>(
        &mut self,
        device: &Device,
        problem: Problem<T>,
    ) -> Result<()> {
        self.taken.clear()?;
        let walk = Walk::<T, POTENTIAL, SPLINE> {
            problem,
            taken: self.taken.ptr(),
        };
        let resident =
            device.multiprocessors() * Walk::<T, POTENTIAL, SPLINE>::RESIDENT_BLOCKS as usize;
        // SAFETY: the caller's promise, and the counter is zero.
        unsafe {
            device.launch_or_cpu(&BUILTIN, resident.min(problem.groups.len()), &walk, || {
                multipole_cpu::walk::<T, SPLINE>(&problem)
            })
        }
    }
}
