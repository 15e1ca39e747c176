//! A decomposition of space into one part for each rank: layers along z, rows along y, and parts along x.
//!
//! Each layer and each row has cuts of its own, so the parts can have equal work however it is distributed. They
//! are in *places*: fractions of the box along a periodic axis, and coordinates along an open one.

use std::array;

use corpuscle_kernels::distributed::halo::Destinations;
use corpuscle_kernels::geometry::Inputs;
use glam::DVec3;

use crate::error::require;
use crate::{Buffer, Device, Domain, Real, Result};

/// Along which periodic axes ghosts include the images beyond the box.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PeriodicImages {
    /// Only the axes that are split among ranks. The neighbor search makes the other images itself.
    SplitAxes,
    AllAxes,
    /// A particle goes to each part once, whichever of its images is near.
    Nearest,
}

/// Where space is cut. Rank (z · counts[1] + y) · counts[0] + x has part (x, y, z).
#[derive(Clone, PartialEq)]
pub(crate) struct Cuts {
    pub counts: [usize; 3],
    /// As in [`Destinations::cuts`].
    pub places: [Vec<f64>; 3],
}

impl Cuts {
    /// Those along `axis`, in the layer or row `outer`.
    fn within(&self, axis: usize, outer: usize) -> &[f64] {
        &self.places[axis][outer * (self.counts[axis] - 1)..][..self.counts[axis] - 1]
    }

    pub fn owner(&self, places: [f64; 3]) -> usize {
        (0..3).rev().fold(0, |outer, axis| {
            outer * self.counts[axis]
                + self
                    .within(axis, outer)
                    .partition_point(|&cut| cut <= places[axis])
        })
    }
}

pub(crate) struct Partition {
    pub domain: Domain,
    /// The rows of the domain's inverse basis.
    directions: [DVec3; 3],
    pub cuts: Cuts,
    on_device: [Buffer<f64>; 3],
}

impl Partition {
    pub fn new(device: &Device, domain: Domain, cuts: Cuts) -> Result<Self> {
        let upload = |axis: usize| device.upload(&cuts.places[axis]);
        Ok(Self {
            domain,
            directions: domain.basis()?.1,
            on_device: [upload(0)?, upload(1)?, upload(2)?],
            cuts,
        })
    }

    fn offset(&self, axis: usize) -> f64 {
        match self.domain.periodic()[axis] {
            true => self.directions[axis].dot(self.domain.origin().into()),
            false => 0.0,
        }
    }

    /// The lowest and the highest of each `direction · x` in a rank's part. In a periodic box they are finite.
    pub fn bounds(&self, rank: usize) -> [[f64; 2]; 3] {
        let counts = self.cuts.counts;
        array::from_fn(|axis| {
            let number = rank / counts[..axis].iter().product::<usize>();
            let (cuts, own) = (
                self.cuts.within(axis, number / counts[axis]),
                number % counts[axis],
            );
            let [first, last] = if self.domain.periodic()[axis] {
                [0.0, 1.0]
            } else {
                [f64::NEG_INFINITY, f64::INFINITY]
            };
            let low = own.checked_sub(1).map_or(first, |before| cuts[before]);
            [low, *cuts.get(own).unwrap_or(&last)].map(|place| place + self.offset(axis))
        })
    }

    /// The domain of this rank's searches. Split axes are open, because ghosts supply their images.
    pub fn local_domain(&self) -> Domain {
        let periodic = self.domain.periodic();
        (self.domain).with_periodic(array::from_fn(|axis| {
            periodic[axis] && self.cuts.counts[axis] == 1
        }))
    }

    /// The largest distance by which particles between `low` and `high` lie outside a rank's part, along any
    /// split axis.
    pub fn stray(&self, rank: usize, [low, high]: [[f64; 3]; 2]) -> f64 {
        let bounds = self.bounds(rank);
        let along = |axis: usize| {
            (bounds[axis][0] - low[axis]).max(high[axis] - bounds[axis][1])
                / self.directions[axis].length()
        };
        (0..3)
            .filter(|&axis| self.cuts.counts[axis] > 1)
            .map(along)
            .fold(0.0, f64::max)
    }

    /// An upper bound on the rounding error of a position that is wrapped or shifted by a box vector.
    pub fn rounding<T: Real>(&self) -> f64 {
        let sides: f64 = (0..3).map(|axis| self.domain.period(axis).length()).sum();
        2.0 * T::EPSILON * (sides + DVec3::from(self.domain.origin()).length())
    }

    /// Destinations for migration: each particle, already wrapped, goes to the part that contains it, unless that
    /// is the `own` rank's.
    pub fn to_owners<T: Real>(&self, inputs: Inputs<T>, own: Option<usize>) -> Destinations<T> {
        Destinations {
            inputs,
            to_places: self.directions.map(Into::into),
            offsets: array::from_fn(|axis| self.offset(axis)),
            counts: self.cuts.counts.map(|count| count as u64),
            cuts: self.on_device.each_ref().map(Buffer::ptr),
            own: own.map_or(u64::MAX, |rank| rank as u64),
            reach: [0.0; 3],
            repeats: [0; 3],
            most_parts: [1; 3],
        }
    }

    /// Destinations for ghosts: each particle goes to all parts within `width` of it.
    pub fn to_neighbors<T: Real>(
        &self,
        inputs: Inputs<T>,
        own: Option<usize>,
        width: f64,
        imaging: PeriodicImages,
    ) -> Result<Destinations<T>> {
        let (reach, counts) = (
            self.directions.map(|direction| width * direction.length()),
            self.cuts.counts,
        );
        let repeats: [_; 3] = array::from_fn(|axis| {
            self.domain.periodic()[axis] && (counts[axis] > 1 || imaging == PeriodicImages::AllAxes)
        });
        let parts = |axis: usize| {
            counts[axis] as f64
                * if repeats[axis] {
                    2.0 * reach[axis] + 2.0
                } else {
                    1.0
                }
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
            most_parts: match imaging {
                PeriodicImages::Nearest => counts.map(|count| count as u64),
                _ => [i32::MAX as u64; 3],
            },
            ..self.to_owners(inputs, own)
        })
    }
}
