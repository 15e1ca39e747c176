//! The stages of tree gravity.

use corpuscle_kernels::gravity::Packed;
use corpuscle_kernels::gravity::multipole::{
    Arrange, BoundGroups, Cells, Group, Moments, Problem, Size, Summarize, Walk, ZeroField,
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
fn share_per_node(tolerance: f64, sources: usize) -> f64 {
    let sources = sources as f64;
    tolerance * (tolerance / 4e-4).cbrt() * sources / (sources + 4000.0)
}

/// A tree with its bodies.
struct Sorted<T: Real> {
    builder: TreeBuilder<T>,
    bodies: Buffer<Packed<T>>,
}

impl<T: Real> Sorted<T> {
    fn bytes_needed(device: &Device, len: usize) -> u64 {
        TreeBuilder::<T>::bytes_needed(device, len) + bytes_of::<Packed<T>>(len)
    }

    fn new(device: &Device, len: usize) -> Result<Self> {
        Ok(Self {
            builder: TreeBuilder::new(device, len)?,
            bodies: Buffer::scratch(device, len)?,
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

pub(super) struct TreeSum<T: Real> {
    tolerance: f64,
    is_spline: bool,
    sources: Sorted<T>,
    targets: Sorted<T>,
    centers: Buffer<Packed<T>>,
    sizes: Buffer<Size<T>>,
    moments: Buffer<Moments<T>>,
    groups: Buffer<Group<T>>,
    listed: Buffer<u32>,
    taken: Buffer<u32>,
}

/// A fifth of the nodes are groups.
fn expected_groups(shape: Shape) -> usize {
    expected_nodes(shape.target_count()) / 5
}

impl<T: Real> TreeSum<T> {
    pub fn bytes_needed(device: &Device, shape: Shape) -> u64 {
        let nodes = expected_nodes(shape.sources);
        Sorted::<T>::bytes_needed(device, shape.sources)
            + Sorted::<T>::bytes_needed(device, shape.targets.unwrap_or(0))
            + bytes_of::<Packed<T>>(nodes)
            + bytes_of::<Size<T>>(nodes)
            + bytes_of::<Moments<T>>(nodes)
            + bytes_of::<Group<T>>(expected_groups(shape))
            + bytes_of::<u32>(1)
    }

    pub fn new(device: &Device, shape: Shape, tolerance: f64, is_spline: bool) -> Result<Self> {
        let nodes = expected_nodes(shape.sources);
        Ok(Self {
            tolerance,
            is_spline,
            sources: Sorted::new(device, shape.sources)?,
            targets: Sorted::new(device, shape.targets.unwrap_or(0))?,
            centers: Buffer::scratch(device, nodes)?,
            sizes: Buffer::scratch(device, nodes)?,
            moments: Buffer::scratch(device, nodes)?,
            groups: Buffer::scratch(device, expected_groups(shape))?,
            listed: Buffer::scratch(device, 0)?,
            taken: Buffer::scratch(device, 1)?,
        })
    }

    /// Stores only the targets in this rank's share of the groups.
    ///
    /// # Safety
    /// The job's pointers are live on `device`, and it has a target.
    pub unsafe fn run(&mut self, device: &Device, job: &Job<T>, ranks: &Ranks) -> Result<()> {
        if job.shape.sources == 0 {
            // SAFETY: the caller's promise.
            return unsafe {
                device.for_each(
                    &BUILTIN,
                    &ZeroField {
                        outputs: job.outputs,
                        units: job.units,
                    },
                )
            };
        }
        // SAFETY: the caller's promise. Each array has the length of its tree, and each stage
        // follows those that it reads.
        unsafe {
            let (tree, bodies) = self.sources.build(device, job, Role::Sources)?;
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

            let top = tree.level(tree.levels - 1);
            let (target_tree, targets) = match job.shape.targets {
                Some(_) => self.targets.build(device, job, Role::Targets)?,
                None => (tree, bodies),
            };
            let [first_group, end] = target_tree.level(1);
            let share = ranks.share((end - first_group) as usize);
            if share.is_empty() {
                return Ok(());
            }
            let mut listed = Ptr::EMPTY;
            if !job.outputs.active.is_empty() {
                listed = self.listed.reserve_with_slack(1 + share.len())?;
                device.clear(listed.window(0, 1))?;
            }
            let mut problem = Problem {
                cells,
                top,
                target_nodes: target_tree.nodes,
                targets,
                first_group: first_group + share.start as u64,
                groups: self.groups.reserve_with_slack(share.len())?,
                listed,
                split: job.split,
                units: job.units,
                outputs: job.outputs,
            };
            // The waits above have reset the order in which faults are ranked.
            problem.outputs.faults = device.faults();
            let appraise = BoundGroups {
                problem,
                share_per_node: share_per_node(self.tolerance, job.shape.sources),
            };
            device.stage("gravity/groups", || device.for_each(&BUILTIN, &appraise))?;
            device.stage("gravity/walk", || {
                match (job.outputs.potentials.is_empty(), self.is_spline) {
                    (true, false) => self.walk::<false, false>(device, problem),
                    (false, false) => self.walk::<true, false>(device, problem),
                    (true, true) => self.walk::<false, true>(device, problem),
                    (false, true) => self.walk::<true, true>(device, problem),
                }
            })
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
