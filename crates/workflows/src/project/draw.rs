//! Passes over a snapshot: one to frame its particles, and one to draw them batch by batch.

use std::ops::Range;

use corpuscle::convert::Converter;
use corpuscle::{Buffer, Projection, Ranks, Real, ViewMut, projection};
use corpuscle_io::snapshot::{Particles, Request, Snapshot};
use glam::DVec3;
use rayon::prelude::*;

use super::radii::Radii;
use super::view::View;
use crate::frame::Frame;
use crate::input::{Batches, CHUNK_LEN, Chunks, Stream, read_ahead};
use crate::precision::{rounding_at, unit_for};
use crate::space::Space;
use crate::statistics::largest;
use crate::{Context, Error, Precision, Result, ranks};

/// Drawing is fastest in batches so large that many particles share each window.
const MAX_BATCH_LEN: usize = 1 << 24;

/// Rounding may move a particle by this share of its radius plus a pixel.
const MAX_ROUNDING: f64 = 1e-3;

/// Position, radius, weight and value.
type Row<T> = [T; 6];

/// Which particles to draw, and with what.
pub struct Subject<'a> {
    pub snapshot: &'a Snapshot,
    pub particle_type: usize,
    /// How many particles fall to this rank.
    pub own_count: u64,
    /// For those. Its fields are the weight, if `is_weighted`, and then the value, if `is_mean`.
    pub request: Request,
    pub radii: Radii,
    pub is_weighted: bool,
    pub is_mean: bool,
}

/// The maps of all ranks' particles.
pub struct Drawing {
    pub precision: Precision,
    pub particles: u64,
    pub densities: Vec<f64>,
    pub means: Option<Vec<f64>>,
}

impl Subject<'_> {
    /// The center and the side of the square view that holds every particle's support, or `None`
    /// if the particles span more than `limit`. The pass ends as soon as they do.
    pub fn framing(
        &self,
        context: &Context,
        space: &Space,
        axes: [DVec3; 3],
        center: Option<DVec3>,
        limit: f64,
    ) -> Result<Option<(DVec3, f64)>> {
        // The images nearest to any one particle hold a cut-out together across the box's faces.
        let first = Request::new().without_masses().indices(0..1);
        let first = self
            .snapshot
            .chunks(self.particle_type, &first)?
            .next()
            .transpose()?;
        let first = first.map_or(DVec3::ZERO, |chunk| chunk.positions[0].into());
        let frame = Frame::new(space.domain(), center.unwrap_or(first));

        // The least coordinates are negated, so that one maximum finds both.
        let mut reaches = [DVec3::NEG_INFINITY; 2];
        let side = |[down, up]: [DVec3; 2]| {
            let sides = if center.is_some() {
                2.0 * down.max(up)
            } else {
                down + up
            };
            sides.truncate().max_element()
        };
        let widest = |a: [DVec3; 2], b: [DVec3; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        let request = self.request.clone().chunk_len(CHUNK_LEN);
        for chunk in self.snapshot.chunks(self.particle_type, &request)? {
            let chunk = chunk?;
            let of_particle = |(index, &position): (usize, &[f64; 3])| {
                let (offset, radius) = (frame.to_local(position), self.radii.of(&chunk, index));
                let seen = DVec3::from(axes.map(|axis| axis.dot(offset)));
                [radius - seen, radius + seen]
            };
            let each = chunk.positions.par_iter().enumerate().with_min_len(1 << 14);
            reaches = each.map(of_particle).reduce(|| reaches, widest);
            if side(reaches) > limit {
                break;
            }
        }
        let mut of_all = reaches.map(|reach| reach.to_array());
        context.ranks.max(of_all.as_flattened_mut())?;
        let reaches = of_all.map(DVec3::from);
        // A lone point says nothing about the scale.
        if side(reaches) > limit || side(reaches) <= 0.0 && limit.is_finite() {
            return Ok(None);
        }
        let middle = 0.5 * (reaches[1] - reaches[0]);
        let middle = first + middle.x * axes[0] + middle.y * axes[1] + middle.z * axes[2];
        // A little more, so that a point on the rim is not halved.
        let side = if side(reaches) > 0.0 {
            1.01 * side(reaches)
        } else {
            1.0
        };
        Ok(Some((center.unwrap_or(middle), side)))
    }

    /// This rank's particles; where the reader can tell, only those that reach the view.
    pub fn chunks_near(&self, view: &View) -> Result<Chunks<'static>> {
        let mut request = self.request.clone().chunk_len(CHUNK_LEN);
        // The reader knows only the file's own box and radii.
        let own_box = self.snapshot.header().box_size.map(DVec3::from);
        let has_walls = self.snapshot.header().walls.contains(&true);
        if self.radii.are_in_file()
            && (view.periods.is_none() || view.periods == own_box && !has_walls)
        {
            let [low, high] = view.region();
            request = request.region(low, high).periodic(view.periods.is_some());
        }
        Ok(Box::new(
            self.snapshot.chunks(self.particle_type, &request)?,
        ))
    }

    /// Empty for particles without masses.
    fn weights<'c>(&self, chunk: &'c Particles) -> &'c [f64] {
        match self.is_weighted {
            true => &chunk.fields[0],
            false => &chunk.masses,
        }
    }

    /// Empty unless the map is of a mean.
    fn values<'c>(&self, chunk: &'c Particles) -> &'c [f64] {
        let values = chunk.fields.last().filter(|_| self.is_mean);
        values.map_or(&[], Vec::as_slice)
    }

    /// Particles without masses count as 1.
    pub fn weight(&self, chunk: &Particles, index: usize) -> f64 {
        self.weights(chunk).get(index).copied().unwrap_or(1.0)
    }

    /// Zero unless the map is of a mean.
    pub fn value(&self, chunk: &Particles, index: usize) -> f64 {
        self.values(chunk).get(index).copied().unwrap_or(0.0)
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
        let mean_pixels = if self.is_mean { pixels } else { 0 };
        let map_bytes = ((pixels + mean_pixels) * size_of::<f64>()) as u64;
        let mut converter = Converter::<T>::new(device)?;
        let batches = Batches::fitting(device, self.own_count, MAX_BATCH_LEN, |len| {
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
            let (weights, values) = (self.weights(chunk), self.values(chunk));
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
            match weights {
                [] => convert(4, &vec![1.0; range.len()], None)?,
                _ => convert(4, &weights[range.clone()], units[0])?,
            }
            if self.is_mean {
                convert(5, &values[range], units[1])?;
            }
            // The pass goes on, so that all ranks reach the next collective call.
            Ok(fits)
        };
        let drawn = batches.feed(context, stream, fill, |rows| {
            let column = |index: usize| rows.field::<T>(index * size_of::<T>());
            let particles = projection::Particles::new(rows.field(0)?, column(3)?, column(4)?);
            plan.add(if self.is_mean {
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
        match self.is_mean {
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
            means: Some(restore(means, units[1])?).filter(|_| self.is_mean),
        };
        if context.ranks.size() > 1 {
            drawing.sum_over(&context.ranks)?;
        }
        Ok(drawing)
    }
}

impl Drawing {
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
