//! Passes over a snapshot: one to frame its particles, and one to draw them batch by batch.

use std::sync::atomic::{AtomicBool, Ordering};

use corpuscle::{Projection, Ranks, Real, projection};
use corpuscle_io::snapshot::{Particles, Request, Snapshot};
use glam::DVec3;
use rayon::prelude::*;

use super::radii::Radii;
use super::view::View;
use crate::frame::Frame;
use crate::input::Batches;
use crate::precision::{rounding_at, unit_for};
use crate::space::Space;
use crate::{Context, Precision, Result, ranks};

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
        for chunk in self.snapshot.chunks(self.particle_type, &self.request)? {
            let chunk = chunk?;
            for (index, &position) in chunk.positions.iter().enumerate() {
                let (offset, radius) = (frame.to_local(position), self.radii.of(&chunk, index));
                let seen = DVec3::from(axes.map(|axis| axis.dot(offset)));
                reaches = [reaches[0].max(radius - seen), reaches[1].max(radius + seen)];
            }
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
    pub fn chunks_near(
        &self,
        view: &View,
        len: usize,
    ) -> Result<impl Iterator<Item = corpuscle_io::Result<Particles>> + Send + use<>> {
        let mut request = self.request.clone().chunk_len(len);
        // The reader knows only the file's own box and radii.
        let own_box = self.snapshot.header().box_size.map(DVec3::from);
        let has_walls = self.snapshot.header().walls.contains(&true);
        if self.radii.are_in_file()
            && (view.periods.is_none() || view.periods == own_box && !has_walls)
        {
            let [low, high] = view.region();
            request = request.region(low, high).periodic(view.periods.is_some());
        }
        Ok(self.snapshot.chunks(self.particle_type, &request)?)
    }

    /// Particles without masses count as 1.
    pub fn weight(&self, chunk: &Particles, index: usize) -> f64 {
        let weights = if self.is_weighted {
            &chunk.fields[0]
        } else {
            &chunk.masses
        };
        weights.get(index).copied().unwrap_or(1.0)
    }

    /// Zero unless the map is of a mean.
    pub fn value(&self, chunk: &Particles, index: usize) -> f64 {
        let values = chunk.fields.last().filter(|_| self.is_mean);
        values.map_or(0.0, |values| values[index])
    }

    pub fn draw<T: Real>(
        &self,
        context: &Context,
        view: &View,
        projection: &Projection,
    ) -> Result<Drawing> {
        let (device, pixels) = (&context.device, view.pixels[0] * view.pixels[1]);
        let mean_pixels = if self.is_mean { pixels } else { 0 };
        let map_bytes = ((pixels + mean_pixels) * size_of::<f64>()) as u64;
        let batches = Batches::fitting(device, self.own_count, MAX_BATCH_LEN, |len| {
            let arrays = map_bytes + (len * size_of::<Row<T>>()) as u64;
            projection
                .scratch_bytes::<T>(device, len)
                .saturating_add(arrays)
        });
        let mut plan = context.timed("plan", || projection.plan::<T>(device, batches.len))?;

        // Powers of two that weights and values are divided by, so that grams and ergs fit `f32`.
        // The first numbers that are not all zero set them.
        let mut units = [None; 2];
        let (mut fits, is_blurred) = (true, AtomicBool::new(false));
        // Only a rotated view turns the rounding of a large depth into an error across the map.
        let pixel = (!view.is_aligned()).then(|| projection.pixel_area().sqrt());
        let to_rows = |chunk: &Particles| {
            for (unit, number) in units.iter_mut().zip([Self::weight, Self::value]) {
                if unit.is_none() {
                    let sizes = (0..chunk.len()).map(|index| number(self, chunk, index).abs());
                    *unit = Some(sizes.fold(0.0, f64::max))
                        .filter(|&size| size > 0.0)
                        .map(unit_for);
                }
            }
            let [weight_unit, value_unit] = units.map(|unit| unit.unwrap_or(1.0));
            let row = |index: usize| {
                let (at, radius) = (
                    view.frame.to_local(chunk.positions[index]),
                    self.radii.of(chunk, index),
                );
                if let Some(pixel) = pixel
                    && rounding_at::<T>(at.abs().max_element()) > MAX_ROUNDING * (pixel + radius)
                    && (0..2).all(|axis| at.dot(view.axes[axis]).abs() < view.extent[axis] + radius)
                {
                    is_blurred.store(true, Ordering::Relaxed);
                }
                let (weight, value) = (self.weight(chunk, index), self.value(chunk, index));
                [
                    at.x,
                    at.y,
                    at.z,
                    radius,
                    weight / weight_unit,
                    value / value_unit,
                ]
                .map(T::from_f64)
            };
            let indices = (0..chunk.len()).into_par_iter().with_min_len(1 << 14);
            let rows: Vec<Row<T>> = indices.map(row).collect();
            fits &= (rows.par_iter().with_min_len(1 << 14))
                .all(|row| row.iter().all(|x| x.is_finite()));
            // The pass goes on, so that all ranks reach the next collective call.
            Ok(if fits { rows } else { Vec::new() })
        };
        let chunks = self.chunks_near(view, batches.chunk_len())?;
        let drawn = batches.feed(context, chunks, to_rows, |rows| {
            let column = |index: usize| rows.field::<T>(index * size_of::<T>());
            let particles = projection::Particles::new(rows.field(0)?, column(3)?, column(4)?);
            plan.add(if self.is_mean {
                particles.values(column(5)?)
            } else {
                particles
            })
        })?;
        context.require_range::<T>(fits, "the range of the particles' numbers")?;
        let loss = is_blurred
            .into_inner()
            .then_some("blurs particles that lie this deep in the view");
        context.require_accuracy::<T>(|| Ok(loss))?;

        let (mut densities, mut means) = (
            device.zeros::<f64>(pixels)?,
            device.zeros::<f64>(mean_pixels)?,
        );
        match self.is_mean {
            true => plan.finish_with_mean(densities.view_mut(), means.view_mut())?,
            false => plan.finish(densities.view_mut())?,
        }
        let restore = |mut map: Vec<f64>, unit: Option<f64>| {
            map.iter_mut()
                .for_each(|pixel| *pixel *= unit.unwrap_or(1.0));
            map
        };
        let mut drawing = Drawing {
            precision: Precision::of::<T>(),
            particles: ranks::total(&context.ranks, drawn as f64)? as u64,
            densities: restore(densities.to_vec()?, units[0]),
            means: Some(restore(means.to_vec()?, units[1])).filter(|_| self.is_mean),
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
