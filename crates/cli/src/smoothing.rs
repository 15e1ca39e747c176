//! The search for nearest neighbors, from a file's numbers to results in its units.

use std::num::NonZeroUsize;

use anyhow::{Context as _, Result, bail, ensure};
use corpuscle::nearest::Found;
use corpuscle::projection::SphKernel;
use corpuscle::{Domain, Error, Nearest, Real};
use corpuscle_io::snapshot::{Header, Particles};
use glam::DVec3;
use rayon::prelude::*;

use crate::bodies::{median_point, quantile};
use crate::context::Context;
use crate::memory;
use crate::stream::unit_for;

pub const DEFAULT_NEIGHBORS: NonZeroUsize = NonZeroUsize::new(32).unwrap();

/// About so many particles tell where the crowd is, and how wide.
const SAMPLE: usize = 4096;

/// Rounding that moves a particle by more than this share of its length gets a warning.
const TOLERATED_ROUNDING: f64 = 1e-3;

/// What to find besides the smoothing lengths, and in what space.
pub struct Smoothing {
    pub neighbors: usize,
    /// Zero along an open axis.
    pub periods: DVec3,
    /// The kernel of the densities, if they are wanted.
    pub densities: Option<SphKernel>,
    pub distances: bool,
    pub indices: bool,
}

/// What the positions on the device refer to.
#[derive(Clone, Copy)]
struct Frame {
    /// The length that 1 stands for, a power of two.
    unit: f64,
    /// Of the periodic box that holds them all, so that the search need not round them again.
    corner: DVec3,
}

impl Frame {
    const OF_FILE: Self = Self {
        unit: 1.0,
        corner: DVec3::ZERO,
    };
}

/// Numbers of the working precision that stand for multiples of a power of two.
pub struct Scaled<T> {
    values: Vec<T>,
    unit: f64,
}

/// What was not asked for is empty.
pub struct Smoothed<T> {
    pub lengths: Scaled<T>,
    pub densities: Scaled<T>,
    pub distances: Scaled<T>,
    pub indices: Vec<u32>,
}

impl<T: Real> Scaled<T> {
    /// In the file's units.
    pub fn wide(&self) -> impl Iterator<Item = f64> {
        self.values.iter().map(|value| value.to_f64() * self.unit)
    }

    /// In the file's units, if `T` holds them.
    pub fn narrow(mut self, quantity: &str) -> Result<Vec<T>> {
        for value in &mut self.values {
            let wide = value.to_f64() * self.unit;
            *value = T::from_f64(wide);
            ensure!(
                (value.to_f64() - wide).abs() <= 1e-6 * wide.abs(),
                "a {quantity} is {wide:e}, which {} cannot hold: use --precision f64",
                T::NAME
            );
        }
        Ok(self.values)
    }
}

impl Smoothing {
    /// Finds lengths alone. A 1-D or 2-D run repeats along its own axes only.
    pub fn new(neighbors: usize, periodic_box: Option<[f64; 3]>, header: &Header) -> Self {
        let mut periods = periodic_box.unwrap_or_default();
        periods[header.dimensions.unwrap_or(3).min(3)..].fill(0.0);
        Self {
            neighbors,
            periods: periods.into(),
            densities: None,
            distances: false,
            indices: false,
        }
    }

    fn nearest(&self, frame: Frame) -> Nearest {
        let domain = Domain::orthogonal(self.periods / frame.unit)
            .with_origin(frame.corner)
            .with_periodic(self.periods.cmpgt(DVec3::ZERO).into());
        Nearest::new(self.neighbors)
            .domain(domain)
            .kernel(self.densities.unwrap_or_default())
    }

    /// Moves `positions` to where `T` has the most digits.
    fn recenter<T: Real>(&self, positions: &mut [[f64; 3]]) -> Frame {
        let sample = positions.iter().step_by(positions.len() / SAMPLE + 1);
        let sample: Vec<_> = sample.copied().collect();
        let center = DVec3::from(median_point(&sample));
        let offset = |position: [f64; 3]| {
            let offset = DVec3::from(position) - center;
            let wrapped = offset - self.periods * (offset / self.periods).round();
            DVec3::select(self.periods.cmpgt(DVec3::ZERO), wrapped, offset)
        };
        let reaches = sample.iter().map(|&at| offset(at).abs().max_element());
        let unit = unit_for(quantile(reaches, 0.75)).unwrap_or(1.0);
        // Centering would round numbers that are exact and need no wrapping.
        let may_stay = |(&x, period): (&f64, f64)| {
            T::from_f64(x / unit).to_f64() == x / unit
                && (period == 0.0 || (0.0..=period).contains(&x))
        };
        let stay =
            (positions.iter()).all(|at| at.iter().zip(self.periods.to_array()).all(may_stay));
        positions.par_iter_mut().for_each(|position| {
            let moved = if stay {
                DVec3::from(*position)
            } else {
                offset(*position)
            };
            *position = (moved / unit).into();
        });
        let corner = self.periods / unit * if stay { 0.0 } else { -0.5 };
        Frame { unit, corner }
    }

    /// Searches among the `count` particles of `chunks`, all at once.
    pub fn run<T: Real>(
        &self,
        context: &mut Context,
        count: usize,
        chunks: &mut dyn Iterator<Item = corpuscle_io::Result<Particles>>,
    ) -> Result<Smoothed<T>> {
        let device = &context.device.clone();
        let columns =
            |wanted: bool, columns: usize| count.saturating_mul(if wanted { columns } else { 0 });
        let weighed = columns(self.densities.is_some(), 1);
        let [distances, indices] =
            [self.distances, self.indices].map(|wanted| columns(wanted, self.neighbors));
        let bytes = |len: usize, size: usize| len as f64 * size as f64;
        let arrays = bytes(count, size_of::<[T; 4]>())
            + bytes(weighed, size_of::<[T; 2]>())
            + bytes(distances, size_of::<T>())
            + bytes(indices, size_of::<u32>());
        let as_read = bytes(count, size_of::<[f64; 3]>()) + bytes(weighed, size_of::<f64>());
        let scratch = self
            .nearest(Frame::OF_FILE)
            .scratch_bytes::<T>(device, count);
        if scratch == u64::MAX {
            // The settings are refused, and planning says why.
            self.nearest(Frame::OF_FILE).plan::<T>(device, count)?;
        }
        memory::check(
            device,
            scratch.saturating_add(arrays as u64),
            (arrays + as_read) as u64,
        )?;

        let (mut positions, mut masses) = (Vec::with_capacity(count), Vec::with_capacity(weighed));
        context.on_host("read", || -> Result<()> {
            for chunk in chunks {
                let mut chunk = chunk?;
                positions.append(&mut chunk.positions);
                if self.densities.is_some() {
                    masses.append(&mut chunk.masses);
                }
            }
            Ok(())
        })?;
        let frame = context.on_host("recenter", || self.recenter::<T>(&mut positions));
        let narrowed: Vec<_> = positions.iter().map(|at| at.map(T::from_f64)).collect();
        if let Some(index) = (narrowed.iter()).position(|at| !at.iter().all(|x| x.is_finite())) {
            bail!(
                "particle {index} is too far from the others for {}: use --precision f64",
                T::NAME
            );
        }
        let heaviest = masses.iter().fold(0.0, |most, mass| mass.abs().max(most));
        let mass_unit = unit_for(heaviest).unwrap_or(1.0);
        let masses = masses.into_iter().map(|mass| T::from_f64(mass / mass_unit));

        let mut plan = self.nearest(frame).plan::<T>(device, count)?;
        let (narrowed, masses) = (
            device.upload(&narrowed)?,
            device.upload(&masses.collect::<Vec<_>>())?,
        );
        let (mut lengths, mut densities) = (device.zeros(count)?, device.zeros(weighed)?);
        let (mut distances, mut indices) = (device.zeros(distances)?, device.zeros(indices)?);
        let mut found = Found::new().smoothing_lengths(lengths.view_mut());
        if self.densities.is_some() {
            found = found.densities(masses.view(), densities.view_mut());
        }
        if self.distances {
            found = found.distances(distances.view_mut());
        }
        if self.indices {
            found = found.indices(indices.view_mut());
        }
        match (plan.run(narrowed.view(), found)).and_then(|()| device.wait()) {
            Err(error @ Error::Overflow { .. }) if self.densities.is_some() => Err(error)
                .context("a density is infinite where a particle and all its neighbors coincide")?,
            result => result?,
        }

        let scaled = |values, unit| Scaled { values, unit };
        let lengths = lengths.to_vec()?;
        if self.neighbors > 1 {
            warn_of_rounding(&positions, &lengths);
        }
        Ok(Smoothed {
            lengths: scaled(lengths, frame.unit),
            densities: scaled(densities.to_vec()?, mass_unit / frame.unit.powi(3)),
            distances: scaled(distances.to_vec()?, frame.unit),
            indices: indices.to_vec()?,
        })
    }
}

fn warn_of_rounding<T: Real>(positions: &[[f64; 3]], lengths: &[T]) {
    let is_blurred = |(position, length): &(&[f64; 3], &T)| {
        let most = TOLERATED_ROUNDING * length.to_f64();
        (position.iter()).any(|&x| (T::from_f64(x).to_f64() - x).abs() > most)
    };
    let blurred = positions.iter().zip(lengths).filter(is_blurred).count();
    if blurred > 0 {
        say!(
            "warning: rounding to {} moves {blurred} particles by over {TOLERATED_ROUNDING} of \
             their smoothing lengths: use --precision f64",
            T::NAME
        );
    }
}
