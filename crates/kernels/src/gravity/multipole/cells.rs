//! The sorted bodies, and the mass distribution of each node.

use core::ops::Range;

use bytemuck::Zeroable;

use super::Source;
use super::expansion::{PAIRS, RAISE_1};
use crate::arch::kernel::{arguments, reals};
use crate::geometry::{Body, difference, dot, plus, scaled};
use crate::gravity::{Packed, Units};
use crate::spatial::tree::{LEAF, Nodes, Points};
use crate::{ForEach, Ptr, Real};

reals! {
    /// How far a node's mass reaches from its center of mass.
    #[repr(align(8))]
    pub struct Size<T> {
        /// The largest distance of any body.
        pub radius: T,
        /// About the fourth root of the mean fourth power of the distance, which sets the error.
        pub spread: T,
    }
}

reals! {
    /// As in [`Source`].
    #[repr(align(16))]
    pub struct Moments<T> {
        pub second: [T; 6],
        pub third: [T; 10],
        pub residual: [T; 3],
        /// A copy, so that reading a source takes no second load.
        pub radius: T,
    }
}

/// The three indices of each of the third moments.
const TRIPLES: [[usize; 3]; 10] = [
    [0, 0, 0],
    [1, 1, 1],
    [2, 2, 2],
    [0, 0, 1],
    [0, 0, 2],
    [0, 1, 1],
    [1, 1, 2],
    [0, 2, 2],
    [1, 2, 2],
    [0, 1, 2],
];

arguments! {
    /// The sources' tree, in the sum's units.
    pub struct Cells<T: Real> {
        pub nodes: Nodes,
        pub bodies: Ptr<Packed<T>>,
        /// Each node's mass, at its center of mass.
        pub centers: Ptr<Packed<T>>,
        pub sizes: Ptr<Size<T>>,
        pub moments: Ptr<Moments<T>>,
    }
}

impl<T: Real> Cells<T> {
    /// # Safety
    /// The cells are live, and the node is summarized.
    #[inline(always)]
    pub unsafe fn outline(&self, node: u32) -> (Body<T>, Size<T>) {
        // SAFETY: the caller's promise.
        unsafe {
            (
                self.centers.dense().read(node as usize).0,
                self.sizes.dense().read(node as usize),
            )
        }
    }

    /// # Safety
    /// As for [`outline`](Self::outline).
    #[inline(always)]
    pub unsafe fn source(&self, node: u32) -> Source<T> {
        // SAFETY: the caller's promise.
        let (Packed(body), moments) = unsafe {
            (
                self.centers.dense().read(node as usize),
                self.moments.dense().read(node as usize),
            )
        };
        Source {
            center: body.position,
            residual: moments.residual,
            mass: body.mass,
            radius: moments.radius,
            second: moments.second,
            third: moments.third,
        }
    }
}

arguments! {
    /// Copies bodies into the tree's order and the sum's units.
    pub struct Arrange<T: Real> {
        pub points: Points<T>,
        /// Empty for targets.
        pub masses: Ptr<T>,
        pub order: Ptr<u32>,
        pub units: Ptr<Units>,
        pub sorted: Ptr<Packed<T>>,
    }
}

impl<T: Real> ForEach for Arrange<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.order.len()
    }

    #[inline(always)]
    unsafe fn element(&self, place: usize) {
        // SAFETY: the order holds indices of the bodies, and this call alone writes this place.
        unsafe {
            let (index, units) = (self.order.read(place) as usize, self.units.read(0));
            let [x, y, z] = self.points.get(index);
            let body = Body {
                position: [T::from_f64(x), T::from_f64(y), T::from_f64(z)],
                mass: if self.masses.is_empty() {
                    T::ZERO
                } else {
                    self.masses.read(index)
                },
            };
            self.sorted.write(place, Packed(units.scaled(body)));
        }
    }
}

arguments! {
    /// Computes the moments of one level's nodes from those of the level below.
    pub struct Summarize<T: Real> {
        pub cells: Cells<T>,
        pub level: [u64; 2],
    }
}

impl<T: Real> ForEach for Summarize<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        (self.level[1] - self.level[0]) as usize
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (cells, node) = (&self.cells, self.level[0] as usize + index);
        // SAFETY: this call alone writes this node, and reads only bodies and the level below.
        unsafe {
            let (places, children) = cells.nodes.get(node as u32);
            let (center, size, moments) = if places.end - places.start <= LEAF {
                let body = |place: u32| cells.bodies.dense().read(place as usize).0;
                merge(places, |place| (body(place), Size::zeroed()), |_| None)
            } else {
                let moments = |child: u32| Some(cells.moments.dense().read(child as usize));
                merge(children, |child| cells.outline(child), moments)
            };
            cells.centers.dense().write(node, Packed(center));
            cells.sizes.dense().write(node, size);
            cells.moments.dense().write(node, moments);
        }
    }
}

/// `1 / value`, or 0 below the smallest normal number.
#[inline(always)]
pub(super) fn reciprocal_or_zero<T: Real>(value: T) -> T {
    let root = value.inverse_sqrt_or_zero();
    root * root
}

/// Combines the moments of `parts`, of which there is at least one.
#[inline(always)]
fn merge<T: Real>(
    parts: Range<u32>,
    outline: impl Fn(u32) -> (Body<T>, Size<T>),
    moments_of: impl Fn(u32) -> Option<Moments<T>>,
) -> (Body<T>, Size<T>, Moments<T>) {
    let from = |point: [T; 3], part: u32| {
        let offset = difference(outline(part).0.position, point);
        moments_of(part).map_or(offset, |own| plus(offset, T::ONE, own.residual))
    };
    // Offsets from the first part with mass keep digits that the center itself would round away.
    let (mut whole, mut moment) = (Body::<T>::zeroed(), [T::ZERO; 3]);
    for part in parts.clone() {
        let (body, _) = outline(part);
        if whole.mass == T::ZERO {
            whole.position = body.position;
        }
        whole.mass = whole.mass + body.mass;
        moment = plus(moment, body.mass, from(whole.position, part));
    }
    let (first, per_mass) = (whole.position, reciprocal_or_zero(whole.mass));
    whole.position = plus(first, per_mass, moment);
    let residual = plus(difference(first, whole.position), per_mass, moment);

    let mut radius = T::ZERO;
    for part in parts.clone() {
        let (body, size) = outline(part);
        let offset = difference(body.position, whole.position);
        if body.mass > T::ZERO {
            radius = radius.max(dot(offset, offset).sqrt() + size.radius);
        }
    }
    radius = radius + dot(residual, residual).sqrt();

    let per_radius = reciprocal_or_zero(radius);
    let (mut sums, mut fourth_power) = (
        Moments {
            residual,
            radius,
            ..Moments::zeroed()
        },
        T::ZERO,
    );
    for part in parts {
        let (body, size) = outline(part);
        if body.mass <= T::ZERO {
            continue;
        }
        let share = body.mass * per_mass;
        let d = scaled(difference(from(whole.position, part), residual), per_radius);
        for (sum, &[i, j]) in sums.second.iter_mut().zip(&PAIRS) {
            *sum = (share * d[i]).mul_add(d[j], *sum);
        }
        for (sum, &[i, j, k]) in sums.third.iter_mut().zip(&TRIPLES) {
            *sum = (share * d[i] * d[j]).mul_add(d[k], *sum);
        }
        if let Some(own) = moments_of(part) {
            let ratio = size.radius * per_radius;
            let weight = share * ratio * ratio;
            for (sum, own) in sums.second.iter_mut().zip(&own.second) {
                *sum = weight.mul_add(*own, *sum);
            }
            for (index, &[i, j, k]) in TRIPLES.iter().enumerate() {
                let pair = |a: usize, b: usize| own.second[RAISE_1[a][b]];
                let shifted = dot([pair(j, k), pair(i, k), pair(i, j)], [d[i], d[j], d[k]]);
                let sum = &mut sums.third[index];
                *sum = weight.mul_add(ratio.mul_add(own.third[index], shifted), *sum);
            }
        }
        // The mean of |d + s|⁴ over a shell of radius s.
        let (d2, spread) = (dot(d, d), size.spread * per_radius);
        let s2 = spread * spread;
        let mean = d2 * s2.mul_add(T::from_f64(10.0 / 3.0), d2) + s2 * s2;
        fourth_power = share.mul_add(mean, fourth_power);
    }
    let spread = radius * fourth_power.sqrt().sqrt();
    (whole, Size { radius, spread }, sums)
}
