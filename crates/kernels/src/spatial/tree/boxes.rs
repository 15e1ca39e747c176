//! Prepares a tree for traversals without a stack. Each node gets its bounding box, and a *rope*: the
//! node that comes next when its own points are done.

use super::Nodes;
use crate::arch::kernel::{arguments, reals};
use crate::spatial::nearest::Tagged;
use crate::{ForEach, Ptr, Real};

/// The rope of the nodes that hold the last point.
pub const END: u32 = u32::MAX;

reals! {
    pub struct NodeBox<T> {
        pub low: Tagged<T>,
        /// Tagged with the rope.
        pub high: Tagged<T>,
    }
}

arguments! {
    /// Computes the boxes of one level.
    pub struct BoundBoxes<T: Real> {
        pub nodes: Nodes,
        pub level: [u64; 2],
        /// Empty above the leaves.
        pub points: Ptr<Tagged<T>>,
        pub boxes: Ptr<NodeBox<T>>,
    }
}

impl<T: Real> ForEach for BoundBoxes<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        (self.level[1] - self.level[0]) as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (node, infinity) = (self.level[0] as usize + index, T::from_f64(f64::INFINITY));
        let (mut low, mut high) = ([infinity; 3], [-infinity; 3]);
        // SAFETY: this call alone writes this box, and reads only points and the level below.
        unsafe {
            let (places, children) = self.nodes.get(node as u32);
            for part in if self.points.is_empty() {
                children
            } else {
                places
            } {
                let own = match self.points.is_empty() {
                    true => self.boxes.dense().read(part as usize),
                    false => {
                        let point = self.points.dense().read(part as usize);
                        NodeBox {
                            low: point,
                            high: point,
                        }
                    }
                };
                for axis in 0..3 {
                    low[axis] = low[axis].min(own.low.position[axis]);
                    high[axis] = high[axis].max(own.high.position[axis]);
                }
            }
            self.boxes.write(
                node,
                NodeBox {
                    low: Tagged::new(low, 0),
                    high: Tagged::new(high, END),
                },
            );
        }
    }
}

arguments! {
    /// Ties each node that has a next sibling to that, and with it the last node on each level below it.
    pub struct TieRopes<T: Real> {
        pub nodes: Nodes,
        pub first_group: u64,
        /// The nodes of the highest level. The empty node that ends it stands for their parent.
        pub top: [u64; 2],
        pub boxes: Ptr<NodeBox<T>>,
    }
}

impl<T: Real> ForEach for TieRopes<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        (self.top[1] + 1 - self.first_group) as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let parent = self.first_group as usize + index;
        // SAFETY: a node's points end between two children of just one parent, whose call alone touches
        // its box. The starts are only read.
        unsafe {
            let children = match self.nodes.starts.read(parent).place as usize {
                place if place < self.nodes.order.len() => self.nodes.get(parent as u32).1,
                _ if parent as u64 == self.top[1] => self.top[0] as u32..self.top[1] as u32,
                _ => return,
            };
            for next in children.start + 1..children.end {
                let mut node = next - 1;
                loop {
                    let own = self.boxes.dense().read(node as usize);
                    let high = Tagged::new(own.high.position, next);
                    self.boxes
                        .dense()
                        .write(node as usize, NodeBox { high, ..own });
                    if u64::from(node) < self.first_group {
                        break;
                    }
                    node = self.nodes.get(node).1.end - 1;
                }
            }
        }
    }
}
