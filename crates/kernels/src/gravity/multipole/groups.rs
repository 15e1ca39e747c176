//! Groups of targets, and the opening criterion: how a tree node acts on a group.

use core::ops::Range;

use super::cells::reciprocal_or_zero;
use super::{Cells, Series, Size};
use crate::arch::atomic;
use crate::arch::kernel::{arguments, reals};
use crate::geometry::{Body, difference, dot, plus, scaled};
use crate::gravity::{Law, Outputs, Packed, Pull, Split, Units};
use crate::spatial::tree::{GROUP, LEAF, Nodes};
use crate::{ForEach, Ptr, Real};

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

/// How a tree node acts on a group of targets. At most one is true, and none if the node is massless,
/// beyond the cutoff or among the group's own bodies. They are flags, so that a warp does not branch on them.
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
    /// the two spheres touch. The series has no spline, so the spheres must be a support apart.
    #[inline(always)]
    fn is_far<const SPLINE: bool>(
        &self,
        r2: T,
        (mass, size): (T, Size<T>),
        radius: T,
        law: &Law<T, SPLINE>,
    ) -> bool {
        let (reach, inverse) = (size.radius + radius, r2.inverse_sqrt_or_zero());
        let (angle, widest) = ((radius + size.spread) * inverse, reach * inverse);
        let error = (angle * angle) * (angle * angle) * (mass * inverse * inverse);
        let allowed = self.allowance[0].min(self.allowance[1] * inverse);
        let least = if SPLINE { reach + law.support } else { reach };
        (least * least <= r2) & (error <= allowed * widest.mul_add(-widest, T::ONE))
    }

    /// `own` is the range of the group's bodies among the sorted sources, and `places` that of the
    /// node's.
    #[inline(always)]
    pub fn interaction<const SPLINE: bool>(
        &self,
        own: &Range<u32>,
        (body, size): (Body<T>, Size<T>),
        places: &Range<u32>,
        law: &Law<T, SPLINE>,
    ) -> Interaction {
        let offset = difference(self.center, body.position);
        let r2 = dot(offset, offset) + law.softening_squared;
        let range = law.cutoff + self.radius + size.radius;
        let is_in_range = !SPLINE | (r2 < range * range);
        let count = places.end - places.start;
        let holds_own = (places.start < own.end) & (own.start < places.end);
        let acts = is_in_range & (body.mass != T::ZERO) & !(holds_own & (count <= GROUP));
        let far = acts & !holds_own & self.is_far(r2, (body.mass, size), self.radius, law);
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
    pub fn is_far_from_each<const SPLINE: bool>(
        &self,
        targets: impl Iterator<Item = [T; 3]>,
        (body, size): (Body<T>, Size<T>),
        law: &Law<T, SPLINE>,
    ) -> bool {
        let mut least = T::from_f64(f64::INFINITY);
        for target in targets {
            let offset = difference(target, body.position);
            least = least.min(dot(offset, offset));
        }
        let r2 = least + law.softening_squared;
        self.is_far(r2, (body.mass, size), T::ZERO, law)
    }

    #[inline(always)]
    pub fn shifted(self, shift: [T; 3]) -> Self {
        Self {
            center: plus(self.center, T::ONE, shift),
            ..self
        }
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
        /// The number of groups with an active target, and then those groups. Empty if all are active.
        pub listed: Ptr<u32>,
        /// For each group, the nodes that it has tested and the bodies that it has summed. Empty if they are not counted.
        pub work: Ptr<u32>,
        pub split: Split,
        pub units: Ptr<Units>,
        pub outputs: Outputs<T>,
    }
}

/// The bit of a group's [images](Problem::images) that stands for the group itself.
pub const UNSHIFTED: u32 = 13;

impl<T: Real> Problem<T> {
    /// The number of groups to descend for.
    ///
    /// # Safety
    /// The groups are bounded.
    #[inline(always)]
    pub unsafe fn tasks(&self) -> usize {
        match self.listed.is_empty() {
            true => self.groups.len(),
            // SAFETY: the caller's promise.
            false => (unsafe { self.listed.read(0) }) as usize,
        }
    }

    /// # Safety
    /// As for [`tasks`](Self::tasks), and there are more than `task`.
    #[inline(always)]
    pub unsafe fn group_of(&self, task: u32) -> u32 {
        match self.listed.is_empty() {
            true => task,
            // SAFETY: the caller's promise.
            false => unsafe { self.listed.read(1 + task as usize) },
        }
    }

    /// A bit for each image of the group that is within the cutoff of the box. Its digits to base 3
    /// stand for a shift by −1, 0 or 1 periods along x, y and z.
    #[inline(always)]
    pub fn images(&self, group: &Group<T>, units: &Units) -> u32 {
        let Split {
            origin,
            period,
            cutoff,
        } = self.split;
        let (reach, mut bits) = (
            group.radius.to_f64() + cutoff * units.length,
            1 << UNSHIFTED,
        );
        for (axis, step) in [(0, 1), (1, 3), (2, 9)] {
            let within = group.center[axis].to_f64() - origin[axis] * units.length;
            let (is_low, is_high) = (within < reach, within + reach > period * units.length);
            bits |= if is_low { bits << step } else { 0 } | if is_high { bits >> step } else { 0 };
        }
        if period > 0.0 { bits } else { 1 << UNSHIFTED }
    }

    #[inline(always)]
    pub fn shift(&self, image: u32, units: &Units) -> [T; 3] {
        let period = T::from_f64(self.split.period * units.length);
        let along = |digit: u32| match digit {
            0 => -period,
            1 => T::ZERO,
            _ => period,
        };
        [along(image % 3), along(image / 3 % 3), along(image / 9)]
    }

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

    /// # Safety
    /// The counts are live, and only atomics touch them.
    #[inline(always)]
    pub unsafe fn count_work(&self, group: u32, work: u32) {
        if !self.work.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { atomic::add_u32(self.work, group as usize, work) };
        }
    }

    /// The pull of one node's moments on `target`.
    ///
    /// # Safety
    /// As for [`Cells::source`].
    #[inline(always)]
    pub unsafe fn pull_of<const SPLINE: bool>(
        &self,
        node: u32,
        target: [T; 3],
        law: &Law<T, SPLINE>,
    ) -> Pull<T> {
        let mut series = Series::filled(T::ZERO);
        // SAFETY: the caller's promise.
        let source = unsafe { self.cells.source(node) };
        series.add(&source, (target, T::ZERO), law, T::from_f64);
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
    /// The result of a sum with no sources, and so no tree.
    pub struct ZeroField<T: Real> {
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
        unsafe { self.outputs.store(target, [0.0; 4], &Units::CALLERS) }
    }
}

arguments! {
    /// Adds each group's work to its targets', in equal shares.
    pub struct ShareWork<T: Real> {
        pub problem: Problem<T>,
        pub work: Ptr<T>,
    }
}

impl<T: Real> ForEach for ShareWork<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.problem.work.len()
    }

    #[inline(always)]
    unsafe fn element(&self, group: usize) {
        // SAFETY: a target is in one group, and all else is only read.
        unsafe {
            let (places, _) = self.problem.members(group as u32);
            let share = T::from_f64(
                f64::from(self.problem.work.read(group)) / f64::from(places.end - places.start),
            );
            for place in places {
                let target = self.problem.target_nodes.order.read(place as usize) as usize;
                self.work.write(target, self.work.read(target) + share);
            }
        }
    }
}
