//! A tree of points that a kernel's threads can each traverse with a callback.
//!
//! The points are sorted so that those of each node are consecutive. A point's *place* is its position in
//! that order, and its *index* is the caller's. A *leaf* has at most 8 points.

use core::ops::Range;

use super::nearest::{Metric, Tagged};
use super::tree::{END, NodeBox, Nodes};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::arguments;
use crate::{Ptr, Real};

arguments! {
    /// A built tree, to put in a kernel's arguments.
    pub struct Tree<T: Real> {
        #[doc(hidden)]
        pub nodes: Nodes,
        #[doc(hidden)]
        pub points: Ptr<Tagged<T>>,
        #[doc(hidden)]
        pub boxes: Ptr<NodeBox<T>>,
        /// The nodes before this one are the leaves.
        #[doc(hidden)]
        pub first_group: u64,
        #[doc(hidden)]
        pub first_node: u64,
        /// The box's sides. That of an open axis is infinite.
        pub periods: [f64; 3],
    }
}

/// Some of a tree's points.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Node<T> {
    /// Its number, which is below [`Tree::node_count`].
    pub index: u32,
    /// The lowest and the highest corner of the box around its points.
    pub corners: [[T; 3]; 2],
    /// The places of its points.
    pub places: Range<u32>,
    /// Whether it has no children.
    pub is_leaf: bool,
}

/// One of a tree's points.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Point<T> {
    /// Its index among the positions that the tree was built from.
    pub index: u32,
    /// Its position, wrapped into a periodic box.
    pub position: [T; 3],
}

impl<T: Real> Tree<T> {
    /// The number of points.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.points.len()
    }

    /// Whether there are no points.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// The length of an array with a value for each node.
    #[inline(always)]
    pub fn node_count(&self) -> usize {
        self.boxes.len()
    }

    #[inline(always)]
    fn metric(&self) -> Metric<T> {
        let [x, y, z] = self.periods;
        Metric {
            periods: [T::from_f64(x), T::from_f64(y), T::from_f64(z)],
        }
    }

    /// The squared distance between the nearest images of two positions within the box.
    #[inline(always)]
    pub fn distance_squared(&self, first: [T; 3], second: [T; 3]) -> T {
        self.metric().between_points::<true>(first, second)
    }

    /// No point of `node` is nearer to `position` than the root of this.
    #[inline(always)]
    pub fn least_distance_squared(&self, position: [T; 3], node: &Node<T>) -> T {
        self.metric()
            .between_boxes::<true>([position; 2], node.corners)
    }

    /// No point of `node` is farther from `position` than the root of this.
    #[inline(always)]
    pub fn greatest_distance_squared(&self, position: [T; 3], node: &Node<T>) -> T {
        let along = |axis: usize| {
            let (low, high) = (
                node.corners[0][axis] - position[axis],
                node.corners[1][axis] - position[axis],
            );
            (-low)
                .max(high)
                .min(T::from_f64(self.periods[axis]) - low.max(-high))
        };
        let [x, y, z] = [along(0), along(1), along(2)];
        z.mul_add(z, y.mul_add(y, x * x))
    }

    /// The point at `place`. Threads that take consecutive places visit much the same nodes, which is fast.
    ///
    /// # Safety
    /// The tree's plan is alive and has not built another, and `place` is below [`len`](Self::len).
    #[inline(always)]
    pub unsafe fn point(&self, place: u32) -> Point<T> {
        // SAFETY: the caller's promise.
        let point = unsafe { self.points.dense().read(place as usize) };
        Point {
            index: point.index(),
            position: point.position,
        }
    }

    /// Calls `visit` for the highest nodes, and for the children of each for which it returns true. The
    /// nodes come in the order of their places.
    ///
    /// # Safety
    /// The tree's plan is alive and has not built another.
    #[inline(always)]
    pub unsafe fn traverse(&self, visit: impl FnMut(&Node<T>) -> bool) {
        // SAFETY: the caller's promise.
        unsafe { self.traverse_from(self.first_node as u32, visit) }
    }

    /// As [`traverse`](Self::traverse), but leaves out the places before those of the node `index`.
    ///
    /// # Safety
    /// As for `traverse`, and the tree has this node.
    #[inline(always)]
    pub(crate) unsafe fn traverse_from(
        &self,
        mut index: u32,
        mut visit: impl FnMut(&Node<T>) -> bool,
    ) {
        while index != END {
            keep_loop_rolled();
            // SAFETY: the caller's promise, and ropes and children lead to nodes.
            let (own, (places, children)) = unsafe {
                (
                    self.boxes.dense().read(index as usize),
                    self.nodes.get(index),
                )
            };
            let is_leaf = index < self.first_group as u32;
            let node = Node {
                index,
                corners: [own.low.position, own.high.position],
                places,
                is_leaf,
            };
            index = if visit(&node) && !is_leaf {
                children.start
            } else {
                own.high.index()
            };
        }
    }

    /// Calls `visit` with each point whose nearest image is at most `radius` from `position`, and with
    /// the square of that distance. The position must be within a periodic box.
    ///
    /// # Safety
    /// As for [`traverse`](Self::traverse).
    #[inline(always)]
    pub unsafe fn for_each_within(
        &self,
        position: [T; 3],
        radius: T,
        mut visit: impl FnMut(Point<T>, T),
    ) {
        // SAFETY: the caller's promise, and a node's places are the tree's.
        unsafe {
            self.traverse(
                #[inline(always)]
                |node| {
                    let is_near = self.least_distance_squared(position, node) <= radius * radius;
                    for place in if is_near && node.is_leaf {
                        node.places.clone()
                    } else {
                        0..0
                    } {
                        let point = self.point(place);
                        let r2 = self.distance_squared(position, point.position);
                        if r2 <= radius * radius {
                            visit(point, r2);
                        }
                    }
                    is_near
                },
            )
        }
    }
}
