//! Draws a snapshot batch by batch.

use anyhow::{Result, ensure};
use corpuscle::projection::Particles;
use corpuscle::{Projection, Ranks, Real};
use corpuscle_io::snapshot::{self, Request, Snapshot};
use glam::DVec3;
use rayon::prelude::*;

use super::radii::Radii;
use super::view::View;
use crate::context::Context;
use crate::sharing::total;
use crate::stream::{Batches, unit_for};

/// Drawing is fastest in batches so large that many particles share each window.
const LONGEST_BATCH: usize = 1 << 24;

/// Which particles to draw, and with what.
pub struct Source<'a> {
    pub snapshot: &'a Snapshot,
    pub particle_type: usize,
    pub count: u64,
    pub ranks: Ranks,
    /// How many particles fall to this rank.
    pub own_count: u64,
    /// For those. Its fields are the weight, if `weighted`, and then the value, if `mean`.
    pub request: Request,
    pub radii: Radii,
    pub weighted: bool,
    pub mean: bool,
}

pub struct Maps {
    pub densities: Vec<f64>,
    pub means: Option<Vec<f64>>,
}

impl Maps {
    /// The maps of all ranks' particles.
    fn summed(mut self, ranks: &Ranks) -> Result<Self> {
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
        Ok(self)
    }
}

/// Position, radius, weight and value.
type Row<T> = [T; 6];

/// Powers of two that weights and values are divided by, so that grams and ergs fit `f32`.
#[derive(Default)]
struct Units([Option<f64>; 2]);

impl Units {
    /// Set by the first numbers that are not all zero.
    fn of(&mut self, which: usize, numbers: &[f64]) -> f64 {
        if self.0[which].is_none() {
            let largest = numbers
                .iter()
                .fold(0f64, |largest, number| largest.max(number.abs()));
            self.0[which] = unit_for(largest);
        }
        self.0[which].unwrap_or(1.0)
    }
}

impl Source<'_> {
    /// The least and the greatest coordinates along `axes` that any support reaches.
    pub fn bounds(&self, axes: [DVec3; 3]) -> Result<[DVec3; 2]> {
        let (mut low, mut high) = (DVec3::INFINITY, DVec3::NEG_INFINITY);
        for chunk in self.snapshot.chunks(self.particle_type, &self.request)? {
            let chunk = chunk?;
            for (index, &position) in chunk.positions.iter().enumerate() {
                let seen = DVec3::from(axes.map(|axis| axis.dot(position.into())));
                let radius = self.radii.of(&chunk, index);
                (low, high) = (low.min(seen - radius), high.max(seen + radius));
            }
        }
        let mut reaches = [(-low).to_array(), high.to_array()];
        self.ranks.max(reaches.as_flattened_mut())?;
        let (low, high) = (-DVec3::from(reaches[0]), DVec3::from(reaches[1]));
        Ok(if low.x <= high.x {
            [low, high]
        } else {
            [DVec3::ZERO; 2]
        })
    }

    fn narrow<T: Real>(
        &self,
        chunk: &snapshot::Particles,
        view: &View,
        units: &mut Units,
    ) -> Result<Vec<Row<T>>> {
        let weights = if self.weighted {
            &chunk.fields[0]
        } else {
            &chunk.masses
        };
        let values = chunk.fields.last().filter(|_| self.mean).unwrap_or(weights);
        let (weight_unit, value_unit) = (units.of(0, weights), units.of(1, values));
        let row = |index: usize| {
            let DVec3 { x, y, z } = view.relative(chunk.positions[index]);
            let radius = self.radii.of(chunk, index);
            [
                x,
                y,
                z,
                radius,
                weights[index] / weight_unit,
                values[index] / value_unit,
            ]
            .map(T::from_f64)
        };
        let rows: Vec<_> = (0..weights.len())
            .into_par_iter()
            .with_min_len(1 << 14)
            .map(row)
            .collect();
        let fits = rows
            .par_iter()
            .with_min_len(1 << 14)
            .all(|row| row.iter().all(|number| number.is_finite()));
        ensure!(
            fits,
            "the particles' numbers span too much for {}: use --precision f64",
            T::NAME
        );
        Ok(rows)
    }

    pub fn draw<T: Real>(
        &self,
        context: &mut Context,
        view: &View,
        projection: &Projection,
    ) -> Result<Maps> {
        let (device, pixels) = (&context.device.clone(), view.pixels[0] * view.pixels[1]);
        let mean_pixels = if self.mean { pixels } else { 0 };
        let map_bytes = ((pixels + mean_pixels) * size_of::<f64>()) as u64;
        let batches = Batches::fitting(device, self.own_count, LONGEST_BATCH, |len| {
            projection
                .scratch_bytes::<T>(device, len)
                .saturating_add(map_bytes + (len * size_of::<Row<T>>()) as u64)
        });
        let mut request = self.request.clone().chunk_len(batches.chunk_len());
        // The reader knows only the file's own box and radii.
        let header = self.snapshot.header();
        if matches!(self.radii, Radii::Stored { .. })
            && view
                .periodic_box
                .is_none_or(|sides| Some(sides) == header.box_size)
        {
            let [low, high] = view.region();
            request = request
                .region(low, high)
                .periodic(view.periodic_box.is_some());
        }
        let chunks = self.snapshot.chunks(self.particle_type, &request)?;

        let mut plan = context.on_host("plan", || projection.plan::<T>(device, batches.len))?;
        let (mut densities, mut means) = (
            device.zeros::<f64>(pixels)?,
            device.zeros::<f64>(mean_pixels)?,
        );
        let mut units = Units::default();
        let narrow = |chunk: &_| self.narrow::<T>(chunk, view, &mut units);
        let drawn = batches.feed(context, chunks, narrow, |rows| {
            let column = |index: usize| rows.field::<T>(index * size_of::<T>());
            let particles = Particles::new(rows.field(0)?, column(3)?, column(4)?);
            plan.add(match self.mean {
                true => particles.values(column(5)?),
                false => particles,
            })
        })?;
        match self.mean {
            true => plan.finish_with_mean(densities.view_mut(), means.view_mut())?,
            false => plan.finish(densities.view_mut())?,
        }
        let (densities, means) = (densities.to_vec()?, means.to_vec()?);
        context.report("particles", self.count);
        context.report(
            "particles_near_view",
            total(&self.ranks, drawn as f64)? as u64,
        );

        let restore = |map: Vec<f64>, unit: Option<f64>| {
            map.into_iter()
                .map(|pixel| pixel * unit.unwrap_or(1.0))
                .collect()
        };
        let own = Maps {
            densities: restore(densities, units.0[0]),
            means: self.mean.then(|| restore(means, units.0[1])),
        };
        own.summed(&self.ranks)
    }
}
