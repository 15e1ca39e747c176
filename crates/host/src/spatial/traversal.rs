//! A tree of points that your own kernels can traverse with a callback. The
//! manual's page on groups has a whole example.
//!
//! The points are sorted so that those of each node are consecutive. A point's *place* is its position in
//! that order, and its *index* is the caller's.

use std::fmt;

use bytemuck::Zeroable;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::spatial::nearest::{Arrange, Tagged};
use corpuscle_kernels::spatial::tree::{BoundBoxes, END, NodeBox, Points, TieRopes};
pub use corpuscle_kernels::traversal::{Node, Point, Tree};

use super::tree::{Role, TreeBuilder, expected_nodes};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::primitives::scan::require_indexable;
use crate::{Buffer, Device, Domain, Real, Result, View};

/// Builds and holds a [`Tree`].
pub struct TreePlan<T: Real> {
    origin: [f64; 3],
    periods: [f64; 3],
    builder: TreeBuilder<T>,
    points: Buffer<Tagged<T>>,
    boxes: Buffer<NodeBox<T>>,
    /// The nodes of each level of the last tree.
    pub(super) levels: Vec<[u64; 2]>,
}

impl<T: Real> TreePlan<T> {
    /// The bytes that [`new`](Self::new) takes on the device.
    pub fn scratch_bytes(device: &Device, points: usize) -> u64 {
        require_indexable(points).map_or(u64::MAX, |()| {
            TreeBuilder::<T>::bytes_needed(device, points)
                + bytes_of::<Tagged<T>>(points)
                + bytes_of::<NodeBox<T>>(expected_nodes(points))
        })
    }

    /// Prepares for so many `points` in `domain`, whose periodic edges must lie along the axes. The plan
    /// grows if it is given more.
    pub fn new(device: &Device, domain: Domain, points: usize) -> Result<Self> {
        require_indexable(points)?;
        device.check_memory(Self::scratch_bytes(device, points))?;
        Ok(Self {
            origin: domain.origin(),
            periods: domain.rectangular_periods(if size_of::<T>() == 4 { 1e30 } else { 1e90 })?,
            builder: TreeBuilder::new(device, points)?,
            points: Buffer::scratch(device, points)?,
            boxes: Buffer::scratch(device, expected_nodes(points))?,
            levels: Vec::new(),
        })
    }

    /// Builds the tree of a copy of `positions`. It is valid until this plan builds another or is
    /// dropped. Waits for its size.
    #[inline(never)]
    pub fn build(&mut self, positions: View<'_, [T; 3]>) -> Result<Tree<T>> {
        let (device, count) = (&self.points.device().clone(), positions.len());
        require_indexable(count)?;
        let points = Points {
            positions: positions.checked("positions", device, count)?,
            origin: self.origin,
            periods: self.periods,
        };
        let periods = self
            .periods
            .map(|side| if side == 0.0 { f64::INFINITY } else { side });
        self.levels.clear();
        if count == 0 {
            return Ok(Tree {
                first_node: END.into(),
                periods,
                ..Tree::zeroed()
            });
        }
        // SAFETY: the view is checked, each array has the length of its tree, and each stage follows those
        // that it reads.
        unsafe {
            let built = self
                .builder
                .build(device, points, Role::Sources, &mut self.points)?;
            self.levels
                .extend((0..built.levels).map(|level| built.level(level)));
            let (nodes, top, first_group) = (
                built.nodes,
                built.level(built.levels - 1),
                built.level(1)[0],
            );
            let (sorted, boxes) = (
                self.points.reserve(count)?,
                self.boxes.reserve_with_slack(nodes.starts.len())?,
            );
            let arrange = Arrange {
                points,
                order: nodes.order,
                scale: 1.0,
                sorted,
                masses: Ptr::EMPTY,
                faults: device.faults(),
            };
            device.stage("tree/boxes", || {
                device.for_each(&BUILTIN, &arrange)?;
                for &level in &self.levels {
                    let points = if level[0] == 0 { sorted } else { Ptr::EMPTY };
                    device.for_each(
                        &BUILTIN,
                        &BoundBoxes {
                            nodes,
                            level,
                            points,
                            boxes,
                        },
                    )?;
                }
                device.for_each(
                    &BUILTIN,
                    &TieRopes {
                        nodes,
                        first_group,
                        top,
                        boxes,
                    },
                )
            })?;
            Ok(Tree {
                nodes,
                points: sorted,
                boxes,
                first_group,
                first_node: top[0],
                periods,
            })
        }
    }
}

impl<T: Real> fmt::Debug for TreePlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "TreePlan(on {})", self.points.device())
    }
}
