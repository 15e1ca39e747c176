//! Draws one type of particles, batch by batch.

use std::ops::Range;

use corpuscle::convert::Converter;
use corpuscle::{Buffer, Projection, Ranks, Real, ViewMut, projection};
use corpuscle_io::snapshot::{Particles, Request};
use glam::DVec3;
use rayon::prelude::*;

use super::radii::Radii;
use super::view::View;
use crate::fields::Weighing;
use crate::input::{Batches, CHUNK_LEN, Chunks, Columns, Selection, Source, Stream, read_ahead};
use crate::precision::{rounding_at, unit_for};
use crate::statistics::largest;
use crate::{Context, Error, Precision, Result, ranks};

/// Drawing is fastest in batches so large that many particles share each window.
const MAX_BATCH_LEN: usize = 1 << 24;

/// Rounding may move a particle by this share of its radius plus a pixel.
const MAX_ROUNDING: f64 = 1e-3;

/// The most fields that are averaged in one pass.
pub const MAX_VALUES: usize = 6;

/// A particle's row has its position, its radius and its weight, and from here on its values.
const FIRST_VALUE: usize = 5;

/// One type of particles to draw, and with what.
pub struct Subject<'a> {
    pub source: &'a Source,
    /// Of one type, split over the ranks.
    pub selection: Selection<'a>,
    /// For this rank's, with what the radii need.
    pub request: Request,
    pub radii: Radii,
    pub weighing: Weighing,
}

/// The maps of all ranks' particles.
pub struct Drawing {
    pub precision: Precision,
    pub particles: u64,
    pub densities: Vec<f64>,
    /// One for each value.
    pub means: Vec<Vec<f64>>,
}

impl<'a> Subject<'a> {
    /// This rank's particles. The request is for a snapshot; any other file is in memory already.
    pub fn chunks(&self, request: &Request) -> Result<Chunks<'a>> {
        let Some(snapshot) = self.source.snapshot() else {
            return self.selection.chunks(
                Columns {
                    ids: false,
                    ..Columns::ALL
                },
                CHUNK_LEN,
            );
        };
        let request = request.clone().chunk_len(CHUNK_LEN);
        Ok(Box::new(
            snapshot.chunks(self.selection.types()[0], &request)?,
        ))
    }

    /// This rank's particles, [weighed](Weighing::apply); where the reader can tell, only those that
    /// reach the view.
    pub fn chunks_near(&self, view: &View) -> Result<Chunks<'a>> {
        let mut request = self.weighing.add_to(self.request.clone());
        // The reader knows only the file's own box and radii.
        let own_box = self.source.header.box_size.map(DVec3::from);
        let has_walls = self.source.header.walls.contains(&true);
        if self.radii.are_in_file()
            && (view.periods.is_none() || view.periods == own_box && !has_walls)
        {
            let [low, high] = view.region();
            request = request.region(low, high).periodic(view.periods.is_some());
        }
        let (chunks, weighing) = (self.chunks(&request)?, self.weighing.clone());
        Ok(Box::new(
            chunks.map(move |chunk| Ok(weighing.apply(chunk?))),
        ))
    }

    /// Whether rounding to `T` moves any of these particles visibly. Only a rotated view turns the
    /// rounding of a large depth into an error across the map.
    fn is_blurred<T: Real>(&self, view: &View, chunk: &Particles, rows: Range<usize>) -> bool {
        let pixel = view.projection().pixel_area().sqrt();
        let is_blurred = |index: usize| {
            let at = view.frame.to_local(chunk.positions[index]);
            let radius = self.radii.of(chunk, index);
            rounding_at::<T>(at.abs().max_element()) > MAX_ROUNDING * (pixel + radius)
                && (0..2).all(|axis| at.dot(view.axes[axis]).abs() < view.extent[axis] + radius)
        };
        !view.is_aligned() && rows.into_par_iter().with_min_len(1 << 14).any(is_blurred)
    }

    pub fn draw<T: Real>(
        &self,
        context: &Context,
        view: &View,
        projection: &Projection,
    ) -> Result<Drawing> {
        read_ahead(context, vec![self.chunks_near(view)?], |streams| match self
            .weighing
            .values
            .len()
        {
            0 | 1 => {
                self.draw_stream::<T, { FIRST_VALUE + 1 }>(context, view, projection, &streams[0])
            }
            _ => self.draw_stream::<T, { FIRST_VALUE + MAX_VALUES }>(
                context,
                view,
                projection,
                &streams[0],
            ),
        })
    }

    /// Each value has a plan of its own, and all take the same rows of `N` numbers.
    fn draw_stream<T: Real, const N: usize>(
        &self,
        context: &Context,
        view: &View,
        projection: &Projection,
        stream: &Stream,
    ) -> Result<Drawing> {
        let (device, pixels) = (context.device()?, view.pixels[0] * view.pixels[1]);
        let values = self.weighing.values.len();
        let (projection, plans) = (projection.clone().mean(values > 0), values.max(1));
        let mean_pixels = if values > 0 { pixels } else { 0 };
        let map_bytes = ((pixels + mean_pixels) * size_of::<f64>()) as u64;
        let mut converter = Converter::<T>::new(device)?;
        let batches = Batches::fitting(device, self.selection.own_count(), MAX_BATCH_LEN, |len| {
            let scratch = projection
                .scratch_bytes::<T>(device, len)
                .saturating_mul(plans as u64);
            scratch.saturating_add(map_bytes + (len * size_of::<[T; N]>()) as u64)
        });
        let plans = (0..plans).map(|_| projection.plan::<T>(device, batches.len));
        let mut plans = plans.collect::<corpuscle::Result<Vec<_>>>()?;

        // Powers of two that weights and values are divided by, so that grams and ergs fit `f32`.
        // The first numbers that are not all zero set them.
        let mut units = vec![None; 1 + values];
        let (mut fits, mut is_blurred) = (true, false);
        let pixel = projection.pixel_area().sqrt();
        let fill = |chunk: &Particles, range: Range<usize>, mut rows: ViewMut<[T; N]>| {
            let columns = || [&chunk.masses].into_iter().chain(&chunk.fields);
            for (unit, numbers) in units.iter_mut().zip(columns()) {
                *unit = unit.or_else(|| {
                    Some(largest(numbers))
                        .filter(|&size| size > 0.0)
                        .map(unit_for)
                });
            }
            let (positions, to) = (&chunk.positions[range.clone()], rows.view_mut().field(0)?);
            let loss = converter.positions(&view.frame.recentering(), positions, to)?;
            fits &= loss.overflow.is_none();
            is_blurred |= rounding_at::<T>(loss.largest) > MAX_ROUNDING * pixel
                && self.is_blurred::<T>(view, chunk, range.clone());

            let mut convert = |column: usize, numbers: &[f64], unit: Option<f64>| {
                let to = rows.view_mut().field(column * size_of::<T>())?;
                fits &= (converter.values(unit.unwrap_or(1.0), numbers, to)?.overflow).is_none();
                Ok::<_, Error>(())
            };
            convert(3, &self.radii.among(chunk, range.clone()), None)?;
            for (column, (numbers, &unit)) in (FIRST_VALUE - 1..).zip(columns().zip(&units)) {
                convert(column, &numbers[range.clone()], unit)?;
            }
            // The pass goes on, so that all ranks reach the next collective call.
            Ok(fits)
        };
        let drawn = batches.feed(context, stream, fill, |rows| {
            let column = |index: usize| rows.field::<T>(index * size_of::<T>());
            (FIRST_VALUE..)
                .zip(&mut plans)
                .try_for_each(|(value, plan)| {
                    let particles =
                        projection::Particles::new(rows.field(0)?, column(3)?, column(4)?);
                    plan.add(if values > 0 {
                        particles.values(column(value)?)
                    } else {
                        particles
                    })
                })
        })?;
        context.require_range::<T>(fits, "the range of the particles' numbers")?;
        let loss = is_blurred.then_some("blurs particles that lie this deep in the view");
        context.require_accuracy::<T>(|| Ok(loss))?;

        let (mut densities, mut means) = (
            device.zeros::<f64>(pixels)?,
            device.zeros::<f64>(mean_pixels)?,
        );
        let restore = |map: &Buffer<f64>, unit: Option<f64>| {
            let mut map = context.timed("download", || map.to_vec())?;
            (map.par_iter_mut().with_min_len(1 << 16))
                .for_each(|pixel| *pixel *= unit.unwrap_or(1.0));
            Ok::<_, Error>(map)
        };
        let mut all_means = Vec::new();
        for (plan, &unit) in plans.iter_mut().zip(&units[1..]) {
            plan.finish_with_mean(densities.view_mut(), means.view_mut())?;
            all_means.push(restore(&means, unit)?);
        }
        if values == 0 {
            plans[0].finish(densities.view_mut())?;
        }
        device.wait()?;
        let mut drawing = Drawing {
            precision: Precision::of::<T>(),
            particles: ranks::total(&context.ranks, drawn as f64)? as u64,
            densities: restore(&densities, units[0])?,
            means: all_means,
        };
        if context.ranks.size() > 1 {
            drawing.sum_over(&context.ranks)?;
        }
        Ok(drawing)
    }
}

impl Drawing {
    /// With the particles of `other` too.
    pub fn and(mut self, other: Self) -> Self {
        for (means, theirs) in self.means.iter_mut().zip(&other.means) {
            let weights = self.densities.iter().zip(&other.densities);
            for ((mean, &theirs), (own, more)) in means.iter_mut().zip(theirs).zip(weights) {
                if *own == 0.0 {
                    *mean = theirs;
                } else if *more != 0.0 {
                    *mean += (theirs - *mean) * more / (own + more);
                }
            }
        }
        (self.densities.iter_mut().zip(other.densities)).for_each(|(own, more)| *own += more);
        self.particles += other.particles;
        if other.precision == Precision::F64 {
            self.precision = Precision::F64;
        }
        self
    }

    /// Takes the weighted mean of the whole map from each pixel's, for one value, and returns it.
    pub fn subtract_mean(&mut self, value: usize) -> f64 {
        let means = &mut self.means[value];
        let pixels = (means.iter().zip(&self.densities)).filter(|pixel| !pixel.0.is_nan());
        let (sum, weight) = pixels.fold((0.0, 0.0), |sums, (mean, weight)| {
            (sums.0 + mean * weight, sums.1 + weight)
        });
        let overall = if weight == 0.0 { 0.0 } else { sum / weight };
        means.iter_mut().for_each(|mean| *mean -= overall);
        overall
    }

    fn sum_over(&mut self, ranks: &Ranks) -> Result<()> {
        let own_densities = self.densities.clone();
        ranks.sum(&mut self.densities)?;
        for means in &mut self.means {
            // Each rank's mean counts by its share of the weight; without any, the mean is NaN.
            for ((mean, &own), all) in means.iter_mut().zip(&own_densities).zip(&self.densities) {
                *mean = match (own == 0.0, *all == 0.0) {
                    (_, true) => f64::NAN,
                    (true, _) => 0.0,
                    _ => *mean * (own / all),
                };
            }
            ranks.sum(means)?;
        }
        Ok(())
    }
}
