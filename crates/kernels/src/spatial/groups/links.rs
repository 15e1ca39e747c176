//! Joins friends in a forest that all threads share.
//!
//! A node that is no wider than the linking length is a *clique*: all its points are friends. One link
//! to a clique is enough, so the time does not grow as the square of a dense core.

use bytemuck::{Pod, Zeroable};

use crate::arch::kernel::arguments;
use crate::arch::{atomic, keep_loop_rolled};
use crate::spatial::traversal::Tree;
use crate::{ForEach, Ptr, Real};

/// The root of `place`. On the way, points get their grandparents as parents.
///
/// # Safety
/// The parents are live and seeded, and only atomics touch them.
#[inline(always)]
pub(super) unsafe fn root(parents: Ptr<u32>, mut place: u32) -> u32 {
    // SAFETY: the caller's promise, and a parent is a place.
    unsafe {
        let mut parent = atomic::load_u32(parents.dense(), place as usize);
        while parent != place {
            keep_loop_rolled();
            let grandparent = atomic::load_u32(parents.dense(), parent as usize);
            if grandparent != parent {
                atomic::store_u32(parents.dense(), place as usize, grandparent);
            }
            (place, parent) = (parent, grandparent);
        }
        place
    }
}

/// Joins the groups of two places, and returns a recent root of both.
///
/// # Safety
/// As for [`root`].
#[inline(always)]
unsafe fn join(parents: Ptr<u32>, mut first: u32, mut second: u32) -> u32 {
    while first != second {
        keep_loop_rolled();
        // SAFETY: the caller's promise.
        unsafe {
            let (a, b) = (root(parents, first), root(parents, second));
            (first, second) = (a.min(b), a.max(b));
            // This fails if another thread has just given that root a parent.
            if a != b
                && atomic::compare_exchange_u32(parents.dense(), second as usize, second, first)
                    == second
            {
                break;
            }
        }
    }
    first
}

arguments! {
    pub struct Links<T: Real> {
        pub tree: Tree<T>,
        pub length: f64,
        /// Squared distances in `T` up to the first are surely of friends, and above the second surely not.
        pub limits: [f64; 2],
        /// The squared diagonal of the largest clique.
        pub clique_limit: f64,
        pub parents: Ptr<u32>,
        /// The leaf of each place.
        pub leaves: Ptr<u32>,
    }
}

impl<T: Real> Links<T> {
    #[inline(always)]
    fn is_clique(&self, [low, high]: [[T; 3]; 2]) -> bool {
        let [x, y, z] = [high[0] - low[0], high[1] - low[1], high[2] - low[2]];
        z.mul_add(z, y.mul_add(y, x * x)) <= T::from_f64(self.clique_limit)
    }

    /// Close calls are settled in `f64`, so that the groups do not depend on the precision.
    #[inline(always)]
    fn are_friends(&self, first: [T; 3], second: [T; 3]) -> bool {
        let r2 = self.tree.distance_squared(first, second);
        if r2 <= T::from_f64(self.limits[0]) || r2 > T::from_f64(self.limits[1]) {
            return r2 <= T::from_f64(self.limits[0]);
        }
        let square = |axis: usize| {
            let direct = Real::abs(first[axis].to_f64() - second[axis].to_f64());
            let nearest = Real::min(direct, self.tree.periods[axis] - direct);
            nearest * nearest
        };
        square(0) + square(1) + square(2) <= self.length * self.length
    }
}

/// Makes each point a root, or in a leaf that is a clique, a child of the first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Seed<L>(pub L);

impl<T: Real> ForEach for Seed<Links<T>> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.tree.first_group as usize - 1
    }

    #[inline(always)]
    unsafe fn element(&self, leaf: usize) {
        let Links {
            tree,
            parents,
            leaves,
            ..
        } = &self.0;
        // SAFETY: this call alone writes the places of this leaf.
        unsafe {
            let ((places, _), own) = (tree.nodes.get(leaf as u32), tree.boxes.read(leaf));
            let is_clique = self.0.is_clique([own.low.position, own.high.position]);
            for place in places.clone() {
                parents.write(place as usize, if is_clique { places.start } else { place });
                leaves.write(place as usize, leaf as u32);
            }
        }
    }
}

/// Joins each point to its friends at later places.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct LinkFriends<L>(pub L);

impl<T: Real> ForEach for LinkFriends<Links<T>> {
    const RESIDENT_BLOCKS: u32 = if size_of::<T>() == 4 { 4 } else { 2 };

    #[inline(always)]
    fn count(&self) -> usize {
        self.0.tree.len()
    }

    #[inline(always)]
    unsafe fn element(&self, place: usize) {
        let (links, tree, parents, place) = (&self.0, &self.0.tree, self.0.parents, place as u32);
        // SAFETY: the tree is only read, and only atomics touch the parents.
        unsafe {
            let here = tree.point(place).position;
            // A point of this group; where the last clique ends; and the first place that is still open.
            let (mut own, mut clique_end, mut next) = (place, 0, place + 1);
            tree.traverse_from(
                links.leaves.read(place as usize),
                #[inline(always)]
                |node| {
                    let (first, end) = (node.places.start, node.places.end);
                    if end <= next
                        || tree.least_distance_squared(here, node) > T::from_f64(links.limits[1])
                    {
                        return false;
                    }
                    if first >= clique_end && links.is_clique(node.corners) {
                        own = root(parents, own);
                        if root(parents, first) == own {
                            return false;
                        }
                        clique_end = end;
                    }
                    while node.is_leaf && next.max(first) < end {
                        keep_loop_rolled();
                        let other = next.max(first);
                        next = other + 1;
                        if links.are_friends(here, tree.point(other).position) {
                            (own, next) = (join(parents, own, other), next.max(clique_end));
                        }
                    }
                    true
                },
            );
        }
    }
}
