//! Groups of targets, and the opening criterion: how a tree node acts on a group.

use core::ops::Range;

use super::cells::reciprocal_or_zero;
use super::expansion::{difference, dot, plus, scaled};
use super::{Cells, Series, Size};
use crate::arch::kernel::{arguments, reals};
use crate::geometry::Body;
use crate::gravity::{Outputs, Packed, Pull, Units};
use crate::spatial::tree::{GROUP, LEAF, Nodes};
use crate::{ForEach, Ptr, Real};

/// Where forces cancel, the allowance is based on at least this fraction of their summed
/// magnitudes.
const UNCANCELED_SHARE: f64 = 0.1;

/// A node with more bodies than this is tested against each target, if it is smaller than the group
/// but too near for the group's series. Otherwise a sparse group of outliers would sum a whole
/// galaxy pair by pair.
const WORTH_SINGLE_TARGETS: u32 = 2 * GROUP;

reals! {
    /// The sphere around a group of targets.
    pub struct Group<T> {
        pub center: [T; 3],
        pub radius: T,
        /// The errors in acceleration and in potential that one node may add.
        pub allowance: [T; 2],
    }
}

/// How a tree node acts on a group of targets. At most one is true, and none if the node is massless
/// or among the group's own bodies. They are flags, so that a warp does not branch on them.
#[derive(Clone, Copy)]
pub struct Interaction {
    /// It adds to the group's series.
    pub far: bool,
    /// Its bodies are summed one by one.
    pub near: bool,
    /// It is opened: its children are tested in turn.
    pub open: bool,
    /// As `open`, unless it is far from each target.
    pub compact: bool,
}

impl<T: Real> Group<T> {
    /// Whether a node's series is accurate enough within `radius` of a point whose squared distance
    /// from the node is r².
    ///
    /// Its error is about m/r² times the fourth power of the angle, and grows without bound where
    /// the two spheres touch.
    #[inline(always)]
    fn is_far(&self, r2: T, (mass, size): (T, Size<T>), radius: T) -> bool {
        let (reach, inverse) = (size.radius + radius, r2.inverse_sqrt_or_zero());
        let (angle, widest) = ((radius + size.spread) * inverse, reach * inverse);
        let error = (angle * angle) * (angle * angle) * (mass * inverse * inverse);
        let allowed = self.allowance[0].min(self.allowance[1] * inverse);
        (reach * reach <= r2) & (error <= allowed * widest.mul_add(-widest, T::ONE))
    }

    /// `own` is the range of the group's bodies among the sorted sources, and `places` that of the
    /// node's.
    #[inline(always)]
    pub fn interaction(
        &self,
        own: &Range<u32>,
        (body, size): (Body<T>, Size<T>),
        places: &Range<u32>,
        softening_squared: T,
    ) -> Interaction {
        let offset = difference(self.center, body.position);
        let r2 = dot(offset, offset) + softening_squared;
        let count = places.end - places.start;
        let holds_own = (places.start < own.end) & (own.start < places.end);
        let acts = (body.mass != T::ZERO) & !(holds_own & (count <= GROUP));
        let far = acts & !holds_own & self.is_far(r2, (body.mass, size), self.radius);
        let near = acts & !far & (count <= LEAF);
        let divides = acts & !far & !near;
        let compact =
            divides & !holds_own & (count > WORTH_SINGLE_TARGETS) & (size.radius < self.radius);
        Interaction {
            far,
            near,
            open: divides & !compact,
            compact,
        }
    }

    /// Whether a node's moments are good enough at each of `targets`.
    #[inline(always)]
    pub fn is_far_from_each(
        &self,
        targets: impl Iterator<Item = [T; 3]>,
        (body, size): (Body<T>, Size<T>),
        softening_squared: T,
    ) -> bool {
        let mut least = T::from_f64(f64::INFINITY);
        for target in targets {
            let offset = difference(target, body.position);
            least = least.min(dot(offset, offset));
        }
        let r2 = least + softening_squared;
        self.is_far(r2, (body.mass, size), T::ZERO)
    }

    /// The pull of the group's `series` on one of its targets.
    #[inline(always)]
    pub fn pull_of(&self, series: &Series<T>, target: [T; 3]) -> Pull<T> {
        let offset = difference(target, self.center);
        let offset = scaled(offset, reciprocal_or_zero(self.radius));
        series.at(offset, self.radius, T::from_f64)
    }
}

arguments! {
    /// The input and output of one tree sum, in the scaled units.
    pub struct Problem<T: Real> {
        pub cells: Cells<T>,
        /// The nodes of the sources' highest level.
        pub top: [u64; 2],
        /// The sources' tree and bodies again, if they are the targets.
        pub target_nodes: Nodes,
        pub targets: Ptr<Packed<T>>,
        /// The node of the first group.
        pub first_group: u64,
        pub groups: Ptr<Group<T>>,
        pub units: Ptr<Units>,
        pub outputs: Outputs<T>,
    }
}

impl<T: Real> Problem<T> {
    /// The range of a group's sorted targets, and that of the sources that are the same bodies.
    ///
    /// # Safety
    /// The targets' tree is live, and has this group.
    #[inline(always)]
    pub unsafe fn members(&self, group: u32) -> (Range<u32>, Range<u32>) {
        // SAFETY: the caller's promise.
        let (places, _) = unsafe { self.target_nodes.get(self.first_group as u32 + group) };
        let are_sources = self.targets.address() == self.cells.bodies.address();
        (places.clone(), if are_sources { places } else { 0..0 })
    }

    #[inline(always)]
    pub fn top(&self) -> Range<u32> {
        self.top[0] as u32..self.top[1] as u32
    }

    /// The pull of one node's moments on `target`.
    ///
    /// # Safety
    /// As for [`Cells::source`].
    #[inline(always)]
    pub unsafe fn pull_of(&self, node: u32, target: [T; 3], softening_squared: T) -> Pull<T> {
        let mut series = Series::filled(T::ZERO);
        // SAFETY: the caller's promise.
        let source = unsafe { self.cells.source(node) };
        series.add(&source, (target, T::ZERO), softening_squared, T::from_f64);
        series.at_center()
    }

    /// Stores the total pull on the target at `place`.
    ///
    /// # Safety
    /// The pointers are live, and no other thread stores this target.
    #[inline(always)]
    pub unsafe fn store(&self, place: u32, pull: Pull<T>) {
        let [x, y, z, depth] = pull.components();
        let total = [x.to_f64(), y.to_f64(), z.to_f64(), depth.to_f64()];
        // SAFETY: the caller's promise.
        unsafe {
            let target = self.target_nodes.order.read(place as usize);
            self.outputs
                .store(target as usize, total, &self.units.read(0));
        }
    }
}

arguments! {
    /// Finds each group's bounding sphere and allowance. The allowance is proportional to a rough
    /// estimate of the group's acceleration and potential, so no earlier step is needed.
    pub struct BoundGroups<T: Real> {
        pub problem: Problem<T>,
        pub share_per_node: f64,
    }
}

impl<T: Real> BoundGroups<T> {
    /// Estimates the field along one path down the tree toward the group, treating each node beside
    /// that path as a softened point mass.
    ///
    /// # Safety
    /// As for [`ForEach::element`].
    #[inline(always)]
    unsafe fn allowance(&self, center: [T; 3], radius: T, own: Range<u32>) -> [T; 2] {
        let cells = &self.problem.cells;
        // The acceleration, the sum of its terms' magnitudes, and the depth of the potential.
        let (mut total, mut nodes) = ([T::ZERO; 5], self.problem.top());
        // SAFETY: the sources are summarized, and only read.
        unsafe {
            let softening_squared = T::from_f64(self.problem.units.read(0).softening_squared);
            loop {
                let (mut path, mut min_gap, mut postponed) = (None, T::ZERO, [T::ZERO; 5]);
                for node in nodes {
                    let ((body, size), (places, children)) =
                        (cells.outline(node), cells.nodes.get(node));
                    let offset = difference(center, body.position);
                    let d2 = dot(offset, offset);
                    let s2 = radius.mul_add(radius, size.spread.mul_add(size.spread, d2));
                    let inverse = (s2 + softening_squared).inverse_sqrt_or_zero();
                    let per_length = body.mass * inverse * inverse * inverse;
                    let [x, y, z] = scaled(offset, per_length);
                    let magnitude = per_length * s2 * s2.inverse_sqrt_or_zero();
                    let strength = [x, y, z, magnitude, body.mass * inverse];
                    let divisible = places.end - places.start > GROUP;
                    let gap = d2 - size.radius * size.radius;
                    if places.start < own.end && own.start < places.end {
                        path = divisible.then_some(children);
                    } else if own.is_empty() && divisible && gap < min_gap {
                        total = plus(total, T::ONE, postponed);
                        (path, min_gap, postponed) = (Some(children), gap, strength);
                    } else {
                        total = plus(total, T::ONE, strength);
                    }
                }
                match path {
                    Some(children) => nodes = children,
                    None => break,
                }
            }
        }
        let [x, y, z, magnitudes, depth] = total;
        let net = scaled([x, y, z], reciprocal_or_zero(magnitudes));
        let share = T::from_f64(self.share_per_node);
        let net = dot(net, net).sqrt() + T::from_f64(UNCANCELED_SHARE);
        [share * magnitudes * net, share * depth]
    }
}

impl<T: Real> ForEach for BoundGroups<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.problem.groups.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let problem = &self.problem;
        // SAFETY: this call alone writes this group, and all else is only read.
        unsafe {
            let (places, own) = problem.members(index as u32);
            let position = |place: u32| problem.targets.dense().read(place as usize).0.position;
            let [mut low, mut high] = [position(places.start); 2];
            for place in places.clone() {
                let point = position(place);
                for axis in 0..3 {
                    low[axis] = low[axis].min(point[axis]);
                    high[axis] = high[axis].max(point[axis]);
                }
            }
            let center = difference(high, scaled(difference(high, low), T::from_f64(0.5)));
            let mut radius_squared = T::ZERO;
            for place in places {
                let offset = difference(position(place), center);
                radius_squared = radius_squared.max(dot(offset, offset));
            }
            let radius = radius_squared.sqrt();
            let group = Group {
                center,
                radius,
                allowance: self.allowance(center, radius, own),
            };
            problem.groups.write(index, group);
        }
    }
}

arguments! {
    /// The result of a sum with no sources, and so no tree.
    pub struct ZeroField<T: Real> {
        pub units: Ptr<Units>,
        pub outputs: Outputs<T>,
    }
}

impl<T: Real> ForEach for ZeroField<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.outputs.targets()
    }

    #[inline(always)]
    unsafe fn element(&self, target: usize) {
        // SAFETY: this call alone stores this target.
        unsafe { self.outputs.store(target, [0.0; 4], &self.units.read(0)) }
    }
}
