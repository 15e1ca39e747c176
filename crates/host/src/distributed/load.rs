//! Where the work is, and the cuts that share it evenly.

use std::array;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::distributed::work::SampleWork;
use corpuscle_kernels::geometry::Inputs;
use glam::DVec3;

use super::Cuts;
use crate::device::BUILTIN;
use crate::{Buffer, Device, Domain, Ranks, Real, Result};

/// A rank samples this many of its particles, which tells the work of a part to about 2%.
pub(crate) const SAMPLES: usize = 4096;

/// Cuts stay while no part has more than this times the mean work.
const BALANCED: f64 = 1.06;

/// A sample of this rank's particles: the three [places](super::partition) of each, and the work that it stands for.
pub(crate) struct Load {
    domain: Domain,
    samples: Vec<[f64; 4]>,
}

impl Load {
    /// Each of the `samples` is a position and its work.
    pub fn new(domain: Domain, mut samples: Vec<[f64; 4]>) -> Result<Self> {
        let (directions, origin) = (domain.basis()?.1, DVec3::from(domain.origin()));
        for sample in &mut samples {
            let position = DVec3::from_slice(sample);
            for (axis, direction) in directions.iter().enumerate() {
                sample[axis] = match domain.periodic()[axis] {
                    true => direction.dot(position - origin).rem_euclid(1.0),
                    false => direction.dot(position),
                };
            }
        }
        Ok(Self { domain, samples })
    }

    /// Waits.
    ///
    /// # Safety
    /// The inputs are live on `device` and finite. `work` has a value for each, or is empty if all count as 1.
    pub unsafe fn sample<T: Real>(
        device: &Device,
        domain: Domain,
        inputs: Inputs<T>,
        work: Ptr<T>,
    ) -> Result<Self> {
        let samples = Buffer::scratch(device, inputs.count().min(SAMPLES))?;
        // SAFETY: the caller's promise.
        unsafe {
            device.for_each(
                &BUILTIN,
                &SampleWork {
                    inputs,
                    work,
                    samples: samples.ptr(),
                },
            )?
        };
        Self::new(domain, samples.to_vec()?)
    }

    /// The `present` cuts if they will do, or else an even grid if that will, or else cuts that fit the sample. All
    /// ranks get the same. Collective.
    pub fn cuts(&self, ranks: &Ranks, present: Option<&Cuts>) -> Result<Cuts> {
        let even = (self.domain.periodic() == [true; 3])
            .then(|| self.even_grid(ranks.size()))
            .transpose()?;
        for cuts in present.into_iter().chain(&even) {
            let mut work = vec![0.0; ranks.size()];
            for &[x, y, z, own] in &self.samples {
                work[cuts.owner([x, y, z])] += own;
            }
            ranks.sum(&mut work)?;
            let mean = work.iter().sum::<f64>() / work.len() as f64;
            if work.iter().all(|&part| part <= BALANCED * mean) {
                return Ok(cuts.clone());
            }
        }
        let mut all = ranks.all_gather(&self.samples)?;
        // Outliers do not tell which way the bulk is longest.
        let spans = array::from_fn(|axis| {
            let tenths = quantiles(&mut all, axis, 10);
            (tenths[8].1 - tenths[0].1).clamp(1e-100, 1e100)
        });
        let mut cuts = Cuts {
            counts: self.counts(spans, ranks.size())?,
            places: Default::default(),
        };
        cut(&mut all, 2, &mut cuts);
        Ok(cuts)
    }

    fn even_grid(&self, ranks: usize) -> Result<Cuts> {
        let counts = self.counts([1.0; 3], ranks)?;
        let along = |axis: usize| {
            let row = Vec::from_iter((1..counts[axis]).map(|cut| cut as f64 / counts[axis] as f64));
            row.repeat(counts[axis + 1..].iter().product())
        };
        Ok(Cuts {
            counts,
            places: array::from_fn(along),
        })
    }

    /// The grid with the least surface, for particles that spread over these `spans` of places.
    fn counts(&self, spans: [f64; 3], ranks: usize) -> Result<[usize; 3]> {
        let (directions, periodic) = (self.domain.basis()?.1, self.domain.periodic());
        let surface = |counts: &[usize; 3]| {
            let faces = |axis: usize| (counts[axis] - usize::from(!periodic[axis])) as f64;
            (0..3)
                .map(|axis| faces(axis) * directions[axis].length() / spans[axis])
                .sum::<f64>()
        };
        let divisors =
            |number: usize| (1..=number).filter(move |part| number.is_multiple_of(*part));
        let grids =
            divisors(ranks).flat_map(|x| divisors(ranks / x).map(move |y| [x, y, ranks / x / y]));
        Ok(grids
            .min_by(|a, b| surface(a).total_cmp(&surface(b)))
            .unwrap_or([1; 3]))
    }
}

/// Sorts the samples along `axis`, and cuts them into `parts` of equal work. For each cut it returns how many
/// samples are below it, and its place.
fn quantiles(samples: &mut [[f64; 4]], axis: usize, parts: usize) -> Vec<(usize, f64)> {
    samples.sort_by(|a, b| a[axis].total_cmp(&b[axis]));
    let total: f64 = samples.iter().map(|sample| sample[3]).sum();
    let (mut below, mut work) = (0, 0.0);
    Vec::from_iter((1..parts).map(|cut| {
        while below < samples.len()
            && work + samples[below][3] / 2.0 < total * cut as f64 / parts as f64
        {
            (below, work) = (below + 1, work + samples[below][3]);
        }
        let place = |index: usize| {
            samples
                .get(index)
                .or(samples.last())
                .map_or(0.0, |sample| sample[axis])
        };
        let middle = f64::midpoint(place(below.saturating_sub(1)), place(below));
        (
            samples.partition_point(|sample| sample[axis] < middle),
            middle,
        )
    }))
}

/// Appends the cuts of one layer or row, and of all within it.
fn cut(samples: &mut [[f64; 4]], axis: usize, cuts: &mut Cuts) {
    let (ends, places): (Vec<_>, Vec<_>) = quantiles(samples, axis, cuts.counts[axis])
        .into_iter()
        .unzip();
    cuts.places[axis].extend(places);
    let mut start = 0;
    for end in ends.into_iter().chain([samples.len()]).filter(|_| axis > 0) {
        cut(&mut samples[start..end], axis - 1, cuts);
        start = end;
    }
}
