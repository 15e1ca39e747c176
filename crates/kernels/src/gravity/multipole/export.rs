//! What another rank needs of this one's sources: the near bodies, and six *stand-ins* for each distant node.
//!
//! The stand-ins have the node's mass, center and second moments. So the other rank can put them into a tree
//! like any bodies, and the error starts with the third moments, which are known here.

use core::ops::Range;

use super::cells::reciprocal_or_zero;
use super::{Cells, Moments, Size};
use crate::arch::kernel::arguments;
use crate::geometry::{Body, dot, plus, scaled};
use crate::gravity::{Split, Units};
use crate::spatial::tree::GROUP;
use crate::{ForEach, Ptr, Real};

/// One thread exports so many of the sorted bodies to one rank.
pub const EXPORT_RUN: usize = 512;

const STAND_INS: u32 = 6;

/// A node has stand-ins only if it is at least this many of its radii away.
const LEAST_GAP: f64 = 2.0;

arguments! {
    /// Counts the bodies that each run sends to each rank, or lists them.
    pub struct Export<T: Real> {
        pub cells: Cells<T>,
        /// The nodes of the highest level.
        pub top: [u64; 2],
        pub units: Ptr<Units>,
        pub split: Split,
        /// The error that one node may add, as a fraction of the acceleration.
        pub share_per_node: f64,
        /// For each rank, the lowest and the highest coordinate of its targets along each axis.
        pub parts: Ptr<[[f64; 2]; 3]>,
        pub own_rank: u64,
        /// `[rank][run]`.
        pub counts: Ptr<u32>,
        /// Their sums, or empty while they are being counted.
        pub starts: Ptr<u64>,
        /// In the caller's units.
        pub exports: Ptr<Body<T>>,
    }
}

/// A rank's part, in the sum's units.
struct Part {
    bounds: [[f64; 2]; 3],
    period: f64,
    cutoff: f64,
}

impl Part {
    /// The distance to its nearest image.
    #[inline(always)]
    fn gap<T: Real>(&self, point: [T; 3]) -> f64 {
        let along = |axis: usize| {
            let ([low, high], x) = (self.bounds[axis], point[axis].to_f64());
            let from = |x: f64| (low - x).max(x - high).max(0.0);
            from(x)
                .min(from(x - self.period))
                .min(from(x + self.period))
        };
        let gaps = [along(0), along(1), along(2)];
        Real::sqrt(dot(gaps, gaps))
    }
}

/// What is sent for a node.
enum Form {
    Nothing,
    StandIns,
    Bodies,
}

/// The relative error of the stand-ins' force at the distance `gap`, at most.
#[inline(always)]
fn relative_error<T: Real>(size: Size<T>, moments: &Moments<T>, gap: f64) -> f64 {
    let mut squares = T::ZERO;
    for (index, third) in moments.third.into_iter().enumerate() {
        // How many entries of the whole tensor it stands for.
        let copies = if index < 3 {
            1.0
        } else if index < 9 {
            3.0
        } else {
            6.0
        };
        squares = (T::from_f64(copies) * third).mul_add(third, squares);
    }
    let (widest, angle) = (size.radius.to_f64() / gap, size.spread.to_f64() / gap);
    3.0 * squares.sqrt().to_f64() * widest * widest * widest + (angle * angle) * (angle * angle)
}

/// The columns of the Cholesky factor of the second moments. Rounding may have left those not quite positive.
#[inline(always)]
fn axes<T: Real>([xx, yy, zz, xy, xz, yz]: [T; 6]) -> [[T; 3]; 3] {
    let root = |square: T| square.max(T::ZERO).sqrt();
    let ratio =
        |moment: T, pivot: T, most: T| (moment * reciprocal_or_zero(pivot)).max(-most).min(most);
    let a = root(xx);
    let (b, c) = (ratio(xy, a, root(yy)), ratio(xz, a, root(zz)));
    let d = root(yy - b * b);
    let e = ratio(yz - b * c, d, root(zz - c * c));
    [
        [a, b, c],
        [T::ZERO, d, e],
        [T::ZERO, T::ZERO, root(zz - c * c - e * e)],
    ]
}

impl<T: Real> Export<T> {
    /// The largest node around `place` that need not be opened, with its places and what is sent for it.
    ///
    /// # Safety
    /// The cells are summarized and only read, and have this place.
    #[inline(always)]
    unsafe fn cover(&self, place: u32, part: &Part) -> (u32, Range<u32>, Form) {
        // The nodes on the way down give a lower bound on the magnitudes of the forces at the nearest target.
        let (cells, mut node, mut least_force) = (&self.cells, self.top[0] as u32, 0.0f64);
        // SAFETY: the caller's promise, and each level covers all places.
        unsafe {
            loop {
                let (places, children) = cells.nodes.get(node);
                if places.end <= place {
                    node += 1;
                    continue;
                }
                let (body, size) = cells.outline(node);
                let (mass, radius, gap) = (
                    body.mass.to_f64(),
                    size.radius.to_f64(),
                    part.gap(body.position),
                );
                if mass == 0.0 || gap > part.cutoff + radius {
                    return (node, places, Form::Nothing);
                }
                let farthest = gap + radius + size.spread.to_f64();
                if farthest > 0.0 && 2.0 * farthest < part.cutoff {
                    least_force = least_force.max(mass / (farthest * farthest));
                }
                let count = places.end - places.start;
                if count > STAND_INS && gap > LEAST_GAP * radius {
                    let error = mass / (gap * gap)
                        * relative_error(size, &cells.moments.read(node as usize), gap);
                    if error <= self.share_per_node * least_force {
                        return (node, places, Form::StandIns);
                    }
                }
                if count <= GROUP {
                    return (node, places, Form::Bodies);
                }
                node = children.start;
            }
        }
    }

    /// Calls `send` with all that stands for the nodes that start among `run`.
    ///
    /// # Safety
    /// As for [`cover`](Self::cover).
    #[inline(always)]
    unsafe fn each_export(&self, run: Range<u32>, part: &Part, mut send: impl FnMut(Body<T>)) {
        let mut place = run.start;
        // SAFETY: the caller's promise.
        unsafe {
            while place < run.end {
                let (node, places, form) = self.cover(place, part);
                match form {
                    Form::StandIns if places.start == place => {
                        let (source, mass) = (
                            self.cells.source(node),
                            self.cells.outline(node).0.mass * T::from_f64(1.0 / 6.0),
                        );
                        for axis in axes(source.second) {
                            for side in [1.0, -1.0] {
                                let arm = plus(
                                    source.residual,
                                    source.radius * T::from_f64(side * Real::sqrt(3.0)),
                                    axis,
                                );
                                send(Body::new(plus(source.center, T::ONE, arm), mass));
                            }
                        }
                    }
                    Form::Bodies if places.start == place => {
                        for place in places.clone() {
                            let body = self.cells.bodies.read(place as usize).0;
                            if body.mass != T::ZERO && part.gap(body.position) <= part.cutoff {
                                send(body);
                            }
                        }
                    }
                    _ => {}
                }
                place = places.end;
            }
        }
    }
}

impl<T: Real> ForEach for Export<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.counts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let bodies = self.cells.bodies.len();
        let runs = bodies.div_ceil(EXPORT_RUN).max(1);
        let (rank, first) = (index / runs, index % runs * EXPORT_RUN);
        let run = first as u32..if rank as u64 == self.own_rank {
            0
        } else {
            bodies.min(first + EXPORT_RUN) as u32
        };
        // SAFETY: this call alone has this count and these exports, and all else is only read.
        unsafe {
            let (units, [x, y, z]) = (self.units.read(0), self.parts.read(rank));
            let (Split { period, cutoff, .. }, length) = (self.split, units.length);
            let part = Part {
                bounds: [
                    plus([0.0; 2], length, x),
                    plus([0.0; 2], length, y),
                    plus([0.0; 2], length, z),
                ],
                period: period * length,
                // The term allows for rounding.
                cutoff: if period > 0.0 {
                    (cutoff + 4.0 * T::EPSILON * period) * length
                } else {
                    f64::INFINITY
                },
            };
            let (start, mut count) = (
                if self.starts.is_empty() {
                    None
                } else {
                    Some(self.starts.read(index) as usize)
                },
                0,
            );
            self.each_export(
                run,
                &part,
                #[inline(always)]
                |body| {
                    if let Some(start) = start {
                        let position = scaled(body.position, T::from_f64(1.0 / length));
                        self.exports.write(
                            start + count,
                            Body::new(position, body.mass * T::from_f64(1.0 / units.mass)),
                        );
                    }
                    count += 1;
                },
            );
            self.counts.write(index, count as u32);
        }
    }
}
