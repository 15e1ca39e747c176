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

/// Position, radius, weight and value.
type Row<T> = [T; 6];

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
    pub means: Option<Vec<f64>>,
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

    pub fn is_mean(&self) -> bool {
        self.weighing.value.is_some()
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
        read_ahead(context, vec![self.chunks_near(view)?], |streams| {
            self.draw_stream::<T>(context, view, projection, &streams[0])
        })
    }

    fn draw_stream<T: Real>(
        &self,
        context: &Context,
        view: &View,
        projection: &Projection,
        stream: &Stream,
    ) -> Result<Drawing> {
        let (device, pixels) = (context.device()?, view.pixels[0] * view.pixels[1]);
        let mean_pixels = if self.is_mean() { pixels } else { 0 };
        let map_bytes = ((pixels + mean_pixels) * size_of::<f64>()) as u64;
        let mut converter = Converter::<T>::new(device)?;
        let batches = Batches::fitting(device, self.selection.own_count(), MAX_BATCH_LEN, |len| {
            let arrays = map_bytes + (len * size_of::<Row<T>>()) as u64;
            projection
                .scratch_bytes::<T>(device, len)
                .saturating_add(arrays)
        });
        let mut plan = projection.plan::<T>(device, batches.len)?;

        // Powers of two that weights and values are divided by, so that grams and ergs fit `f32`.
        // The first numbers that are not all zero set them.
        let mut units = [None; 2];
        let (mut fits, mut is_blurred) = (true, false);
        let pixel = projection.pixel_area().sqrt();
        let fill = |chunk: &Particles, range: Range<usize>, mut rows: ViewMut<Row<T>>| {
            let (weights, values) = (
                &chunk.masses[..],
                chunk.fields.first().map_or(&[][..], Vec::as_slice),
            );
            for (unit, numbers) in units.iter_mut().zip([weights, values]) {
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
            convert(4, &weights[range.clone()], units[0])?;
            if self.is_mean() {
                convert(5, &values[range], units[1])?;
            }
            // The pass goes on, so that all ranks reach the next collective call.
            Ok(fits)
        };
        let drawn = batches.feed(context, stream, fill, |rows| {
            let column = |index: usize| rows.field::<T>(index * size_of::<T>());
            let particles = projection::Particles::new(rows.field(0)?, column(3)?, column(4)?);
            plan.add(if self.is_mean() {
                particles.values(column(5)?)
            } else {
                particles
            })
        })?;
        context.require_range::<T>(fits, "the range of the particles' numbers")?;
        let loss = is_blurred.then_some("blurs particles that lie this deep in the view");
        context.require_accuracy::<T>(|| Ok(loss))?;

        let (mut densities, mut means) = (
            device.zeros::<f64>(pixels)?,
            device.zeros::<f64>(mean_pixels)?,
        );
        match self.is_mean() {
            true => plan.finish_with_mean(densities.view_mut(), means.view_mut())?,
            false => plan.finish(densities.view_mut())?,
        }
        device.wait()?;
        let restore = |map: Buffer<f64>, unit: Option<f64>| {
            let mut map = context.timed("download", || map.to_vec())?;
            (map.par_iter_mut().with_min_len(1 << 16))
                .for_each(|pixel| *pixel *= unit.unwrap_or(1.0));
            Ok::<_, Error>(map)
        };
        let mut drawing = Drawing {
            precision: Precision::of::<T>(),
            particles: ranks::total(&context.ranks, drawn as f64)? as u64,
            densities: restore(densities, units[0])?,
            means: Some(restore(means, units[1])?).filter(|_| self.is_mean()),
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
        let means = self
            .means
            .iter_mut()
            .flatten()
            .zip(other.means.iter().flatten());
        for ((mean, &theirs), (own, more)) in means.zip(self.densities.iter().zip(&other.densities))
        {
            if *own == 0.0 {
                *mean = theirs;
            } else if *more != 0.0 {
                *mean += (theirs - *mean) * more / (own + more);
            }
        }
        (self.densities.iter_mut().zip(other.densities)).for_each(|(own, more)| *own += more);
        self.particles += other.particles;
        if other.precision == Precision::F64 {
            self.precision = Precision::F64;
        }
        self
    }

    /// Takes the weighted mean of the whole map from each pixel's, and returns it.
    pub fn subtract_mean(&mut self) -> f64 {
        let means = self.means.as_deref_mut().unwrap_or_default();
        let pixels = (means.iter().zip(&self.densities)).filter(|pixel| !pixel.0.is_nan());
        let (sum, weight) = pixels.fold((0.0, 0.0), |sums, (mean, weight)| {
            (sums.0 + mean * weight, sums.1 + weight)
        });
        let overall = if weight == 0.0 { 0.0 } else { sum / weight };
        means.iter_mut().for_each(|mean| *mean -= overall);
        overall
    }

    /// σ = √(⟨v²⟩ − ⟨v⟩²), given the mean `squares`.
    pub fn turn_to_dispersion(&mut self, squares: &Self) {
        for (mean, square) in self
            .means
            .iter_mut()
            .flatten()
            .zip(squares.means.iter().flatten())
        {
            // Rounding may leave less than zero. Unlike `max`, this keeps NaN.
            *mean = (square - mean.powi(2)).clamp(0.0, f64::INFINITY).sqrt();
        }
    }

    fn sum_over(&mut self, ranks: &Ranks) -> Result<()> {
        let own_densities = self.means.as_ref().map(|_| self.densities.clone());
        ranks.sum(&mut self.densities)?;
        if let Some((means, own_densities)) = self.means.as_mut().zip(own_densities) {
            // Each rank's mean counts by its share of the weight; without any, the mean is NaN.
            for ((mean, own), all) in means.iter_mut().zip(own_densities).zip(&self.densities) {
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
