//! Bounds each group of targets, and sets the error that it may get from one node.

use core::f64::consts::TAU;
use core::ops::Range;

use super::cells::reciprocal_or_zero;
use super::{Cells, Group, Problem};
use crate::arch::atomic;
use crate::arch::kernel::arguments;
use crate::geometry::{difference, dot, plus, scaled};
use crate::gravity::Law;
use crate::spatial::tree::GROUP;
use crate::{ForEach, Real};

/// Where forces cancel, the allowance is based on at least this fraction of their summed
/// magnitudes.
const UNCANCELED_SHARE: f64 = 0.1;

/// In a periodic box, the allowance shrinks below this many times the mean density. Forces cancel far
/// better there than the estimate shows, and the errors of the split law add up instead of averaging out.
const OVERDENSE: f64 = 4.0;

arguments! {
    /// Finds each group's bounding sphere and allowance. The allowance is proportional to a rough
    /// estimate of the group's acceleration and potential, so no earlier step is needed. Also lists
    /// the groups with an active target, from a count of zero.
    pub struct BoundGroups<T: Real> {
        pub problem: Problem<T>,
        /// A second tree of sources, from other ranks, whose pull may cancel that of the first. It may have no nodes.
        pub imported: Cells<T>,
        pub imported_top: [u64; 2],
        pub share_per_node: f64,
        /// That of all sources in a periodic box, in the caller's unit. It is 0 if they are all in this tree.
        pub total_mass: f64,
    }
}

impl<T: Real> BoundGroups<T> {
    /// Estimates the field along one path down the tree toward the group, treating each node beside
    /// that path as a softened point mass. With a cutoff, a distant node counts only by its density.
    ///
    /// Adds to the `total` of the acceleration, the sum of its terms' magnitudes, and the depth of the potential.
    ///
    /// # Safety
    /// As for [`ForEach::element`].
    #[inline(always)]
    unsafe fn estimate(
        &self,
        (cells, mut nodes): (&Cells<T>, Range<u32>),
        (center, radius, own): ([T; 3], T, Range<u32>),
        mut total: [T; 5],
    ) -> [T; 5] {
        // SAFETY: the sources are summarized, and only read.
        unsafe {
            let units = self.problem.units.read(0);
            let softening_squared = T::from_f64(units.softening_squared);
            // The short-range force has fallen to half at about a half of the cutoff.
            let per_range =
                Law::<T, false>::new(&units, &self.problem.split).per_cutoff * T::from_f64(2.0);
            loop {
                let (mut path, mut min_gap, mut postponed) = (None, T::ZERO, [T::ZERO; 5]);
                for node in nodes {
                    let ((body, size), (places, children)) =
                        (cells.outline(node), cells.nodes.get(node));
                    let offset = difference(center, body.position);
                    let d2 = dot(offset, offset);
                    let s2 = radius.mul_add(radius, size.spread.mul_add(size.spread, d2));
                    let inverse = (s2 + softening_squared).inverse_sqrt_or_zero();
                    let fading = (s2 * per_range).mul_add(per_range, T::ONE).inverse_sqrt();
                    let mass = if per_range > T::ZERO {
                        body.mass * fading * fading * fading
                    } else {
                        body.mass
                    };
                    let per_length = mass * inverse * inverse * inverse;
                    let [x, y, z] = scaled(offset, per_length);
                    let magnitude = per_length * s2 * s2.inverse_sqrt_or_zero();
                    let strength = [x, y, z, magnitude, mass * inverse];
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
                    None => return total,
                }
            }
        }
    }

    /// # Safety
    /// As for [`ForEach::element`].
    #[inline(always)]
    unsafe fn allowance(&self, center: [T; 3], radius: T, own: Range<u32>) -> [T; 2] {
        let (problem, [first, end]) = (&self.problem, self.imported_top);
        // SAFETY: the caller's promise.
        let total = unsafe {
            let total = self.estimate(
                (&problem.cells, problem.top()),
                (center, radius, own),
                [T::ZERO; 5],
            );
            self.estimate(
                (&self.imported, first as u32..end as u32),
                (center, radius, 0..0),
                total,
            )
        };
        let [x, y, z, magnitudes, depth] = total;
        let net = scaled([x, y, z], reciprocal_or_zero(magnitudes));
        // SAFETY: the caller's promise.
        let share = T::from_f64(self.share_per_node * unsafe { self.density_factor(magnitudes) });
        let net = dot(net, net).sqrt() + T::from_f64(UNCANCELED_SHARE);
        [share * magnitudes * net, share * depth]
    }

    /// The square of the group's density over the [`OVERDENSE`] one, and at most 1.
    ///
    /// # Safety
    /// As for [`ForEach::element`].
    #[inline(always)]
    unsafe fn density_factor(&self, magnitudes: T) -> f64 {
        let (problem, mut mass) = (&self.problem, 0.0);
        if problem.split.period == 0.0 {
            return 1.0;
        }
        // SAFETY: the sources are summarized, and only read.
        let units = unsafe {
            for node in problem.top() {
                mass += problem.cells.outline(node).0.mass.to_f64();
            }
            problem.units.read(0)
        };
        let (unit, mass) = (units.length, mass.max(self.total_mass * units.mass));
        let (side, cutoff) = (problem.split.period * unit, problem.split.cutoff * unit);
        // In a uniform medium, the magnitudes within half the cutoff add up to 2πρ times the cutoff.
        let uniform = TAU * cutoff * mass / (side * side * side);
        let ratio = magnitudes.to_f64() * reciprocal_or_zero(OVERDENSE * uniform);
        (ratio * ratio).min(1.0)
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
        // SAFETY: this call alone writes this group and its place in the list, and all else is only read.
        unsafe {
            let (places, own) = problem.members(index as u32);
            if !problem.listed.is_empty() {
                let target =
                    |place: u32| problem.target_nodes.order.dense().read(place as usize) as usize;
                if !places
                    .clone()
                    .any(|place| problem.outputs.is_active(target(place)))
                {
                    return;
                }
                let task = atomic::fetch_add_u32(problem.listed, 0, 1);
                problem.listed.write(1 + task as usize, index as u32);
            }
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
