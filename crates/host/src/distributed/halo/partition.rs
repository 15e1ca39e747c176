//! A Cartesian decomposition of the box into equal parts, one per rank.

use std::array;

use corpuscle_kernels::distributed::halo::Destinations;
use corpuscle_kernels::geometry::{Extent, Inputs};
use glam::DVec3;

use crate::error::require;
use crate::{Domain, Real, Result};

/// Along which periodic axes ghosts include the images beyond the box.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PeriodicImages {
    /// Only the axes that are split among ranks. The neighbor search makes the other images itself.
    SplitAxes,
    AllAxes,
}

#[derive(Clone, Copy)]
pub(crate) struct Partition {
    domain: Domain,
    /// Rank (z · counts[1] + y) · counts[0] + x has part (x, y, z).
    pub counts: [usize; 3],
    own: [usize; 3],
    /// The rows of the domain's inverse basis, and the parts' start and width in those coordinates.
    directions: [DVec3; 3],
    starts: [f64; 3],
    widths: [f64; 3],
}

impl Partition {
    /// Chooses the grid with the least surface. Open axes are split over `extent`, the bounds of
    /// all ranks' particles.
    pub fn new(domain: &Domain, extent: &Extent, rank: usize, ranks: usize) -> Result<Self> {
        let ((_, directions), periodic) = (domain.basis()?, domain.periodic());
        let spans: [_; 3] = array::from_fn(|axis| match periodic[axis] {
            true => (directions[axis].dot(domain.origin().into()), 1.0),
            // With no particles, or all in a plane.
            false if extent.high[axis] <= extent.low[axis] => (0.0, 1e-100),
            false => (
                extent.low[axis],
                (extent.high[axis] - extent.low[axis]).clamp(1e-100, 1e300),
            ),
        });
        // The area of all faces between parts, over the volume.
        let surface = |counts: &[usize; 3]| {
            let faces = |axis: usize| (counts[axis] - usize::from(!periodic[axis])) as f64;
            (0..3)
                .map(|axis| faces(axis) * directions[axis].length() / spans[axis].1)
                .sum::<f64>()
        };
        let divisors =
            |number: usize| (1..=number).filter(move |part| number.is_multiple_of(*part));
        let grids =
            divisors(ranks).flat_map(|x| divisors(ranks / x).map(move |y| [x, y, ranks / x / y]));
        let counts = (grids.min_by(|a, b| surface(a).total_cmp(&surface(b)))).unwrap_or([1; 3]);
        Ok(Self {
            domain: *domain,
            counts,
            own: [
                rank % counts[0],
                rank / counts[0] % counts[1],
                rank / counts[0] / counts[1],
            ],
            directions,
            starts: spans.map(|(start, _)| start),
            widths: array::from_fn(|axis| spans[axis].1 / counts[axis] as f64),
        })
    }

    /// The domain of this rank's searches. Split axes are open, because ghosts supply their images.
    pub fn local_domain(&self) -> Domain {
        let periodic = self.domain.periodic();
        (self.domain).with_periodic(array::from_fn(|axis| {
            periodic[axis] && self.counts[axis] == 1
        }))
    }

    /// The largest distance by which particles with this `extent` lie outside this rank's part,
    /// along any split axis.
    pub fn stray(&self, extent: &Extent) -> f64 {
        let along = |axis: usize| {
            let (own, periodic) = (self.own[axis], self.domain.periodic()[axis]);
            let face = |part: usize| self.starts[axis] + part as f64 * self.widths[axis];
            let below = (periodic || own > 0).then(|| face(own) - extent.low[axis]);
            let above = (periodic || own + 1 < self.counts[axis])
                .then(|| extent.high[axis] - face(own + 1));
            below.unwrap_or(0.0).max(above.unwrap_or(0.0)) / self.directions[axis].length()
        };
        let split = (0..3).filter(|&axis| self.counts[axis] > 1);
        split.map(along).fold(0.0, f64::max)
    }

    /// An upper bound on the rounding error of a position that is wrapped or shifted by a box
    /// vector.
    pub fn rounding<T: Real>(&self) -> f64 {
        let epsilon = if size_of::<T>() == 4 {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        };
        let sides: f64 = (0..3).map(|axis| self.domain.period(axis).length()).sum();
        2.0 * epsilon * (sides + DVec3::from(self.domain.origin()).length())
    }

    /// Destinations for migration: each particle, already wrapped, goes to the part that contains
    /// it.
    pub fn to_owners<T: Real>(self, inputs: Inputs<T>) -> Destinations<T> {
        Destinations {
            inputs,
            to_parts: array::from_fn(|axis| (self.directions[axis] / self.widths[axis]).into()),
            offsets: array::from_fn(|axis| self.starts[axis] / self.widths[axis]),
            counts: self.counts.map(|count| count as u64),
            own: self.own.map(|part| part as u64),
            reach: [0.0; 3],
            repeats: [0; 3],
        }
    }

    /// Destinations for ghosts: each particle goes to all parts within `width` of it.
    pub fn to_neighbors<T: Real>(
        self,
        inputs: Inputs<T>,
        width: f64,
        imaging: PeriodicImages,
    ) -> Result<Destinations<T>> {
        let reach =
            array::from_fn(|axis| width * self.directions[axis].length() / self.widths[axis]);
        let repeats: [_; 3] = array::from_fn(|axis| {
            self.domain.periodic()[axis]
                && (self.counts[axis] > 1 || imaging == PeriodicImages::AllAxes)
        });
        let parts = |axis: usize| match repeats[axis] {
            true => 2.0 * reach[axis] + 2.0,
            false => self.counts[axis] as f64,
        };
        require(
            parts(0) * parts(1) * parts(2) < 1e9,
            "the halo's width",
            width,
            "small enough to overlap fewer than 1e9 periodic images of subdomains",
        )?;
        Ok(Destinations {
            reach,
            repeats: repeats.map(u64::from),
            ..self.to_owners(inputs)
        })
    }
}
