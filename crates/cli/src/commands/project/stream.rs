//! Feeds a snapshot to the device in chunks, reading the next while one is drawn.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use corpuscle::projection::Particles;
use corpuscle::{Device, Projection, Real};
use corpuscle_io::snapshot::{self, Request, Snapshot};
use glam::DVec3;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::view::View;
use crate::context::Context;

/// Reading is fastest in chunks that stay in the cache, and drawing in batches so large that many
/// particles share each window.
const CHUNK: usize = 1 << 16;
const LONGEST_BATCH: usize = 1 << 24;
const SHORTEST_BATCH: usize = 1 << 10;

/// Which particles to draw, and with what.
pub struct Source<'a> {
    pub snapshot: &'a Snapshot,
    pub particle_type: usize,
    /// Its fields are the weight, if `weighted`, and then the value, if `mean`.
    pub request: Request,
    /// Instead of the file's smoothing lengths.
    pub radius: Option<f64>,
    pub weighted: bool,
    pub mean: bool,
}

pub struct Maps {
    pub densities: Vec<f64>,
    pub means: Option<Vec<f64>>,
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
            self.0[which] = largest.is_normal().then(|| largest.log2().floor().exp2());
        }
        self.0[which].unwrap_or(1.0)
    }
}

impl Source<'_> {
    fn count(&self) -> u64 {
        let types = self.snapshot.types().iter();
        types
            .filter(|found| found.index == self.particle_type)
            .map(|found| found.count)
            .sum()
    }

    /// The least and the greatest coordinates along `axes` that any support reaches.
    pub fn bounds(&self, axes: [DVec3; 3]) -> Result<[DVec3; 2]> {
        let (mut low, mut high) = (DVec3::INFINITY, DVec3::NEG_INFINITY);
        for chunk in self.snapshot.chunks(self.particle_type, &self.request)? {
            let chunk = chunk?;
            for (index, &position) in chunk.positions.iter().enumerate() {
                let seen = DVec3::from(axes.map(|axis| axis.dot(position.into())));
                let radius = self
                    .radius
                    .unwrap_or_else(|| chunk.smoothing_lengths[index]);
                (low, high) = (low.min(seen - radius), high.max(seen + radius));
            }
        }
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
            let radius = self
                .radius
                .unwrap_or_else(|| chunk.smoothing_lengths[index]);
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

    /// As long as fits the device's memory beside the maps.
    fn batch_len<T: Real>(
        &self,
        device: &Device,
        projection: &Projection,
        map_bytes: u64,
    ) -> usize {
        let bytes = |len: usize| {
            projection
                .scratch_bytes::<T>(device, len)
                .saturating_add(map_bytes + (len * size_of::<Row<T>>()) as u64)
        };
        let mut len = (self.count() as usize).clamp(1, LONGEST_BATCH);
        while len > SHORTEST_BATCH && device.check_memory(bytes(len)).is_err() {
            len /= 2;
        }
        len
    }

    pub fn draw<T: Real>(
        &self,
        context: &mut Context,
        view: &View,
        projection: &Projection,
    ) -> Result<Maps> {
        let (device, pixels) = (&context.device.clone(), view.pixels[0] * view.pixels[1]);
        let mean_pixels = if self.mean { pixels } else { 0 };
        let len = self.batch_len::<T>(
            device,
            projection,
            ((pixels + mean_pixels) * size_of::<f64>()) as u64,
        );
        let mut request = self.request.clone().chunk_len(len.min(CHUNK));
        // The reader knows only the file's own box and radii.
        let header = self.snapshot.header();
        if self.radius.is_none()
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

        let (mut units, mut drawn) = (Units::default(), 0);
        let [mut waiting, mut narrowing] = [Duration::ZERO; 2];
        let (densities, means) = thread::scope(|scope| -> Result<_> {
            let (sender, receiver) = mpsc::sync_channel(8);
            scope.spawn(move || {
                chunks
                    .into_iter()
                    .try_for_each(|chunk| sender.send(chunk).ok())
            });
            let mut plan = context.on_host("plan", || projection.plan::<T>(device, len))?;
            let mut staging = device.zeros::<Row<T>>(len)?;
            let (mut densities, mut means) = (
                device.zeros::<f64>(pixels)?,
                device.zeros::<f64>(mean_pixels)?,
            );

            let (mut staged, mean) = (0, self.mean);
            let mut draw = |rows: corpuscle::View<Row<T>>| {
                let column = |index: usize| rows.field::<T>(index * size_of::<T>());
                let particles = Particles::new(rows.field(0)?, column(3)?, column(4)?);
                plan.add(if mean {
                    particles.values(column(5)?)
                } else {
                    particles
                })
            };
            let (bar, mut idle_since) = (ProgressBar::new(self.count()), Instant::now());
            for chunk in receiver {
                let (chunk, arrived) = (chunk?, Instant::now());
                let rows = self.narrow::<T>(&chunk, view, &mut units)?;
                (waiting, narrowing) = (
                    waiting + (arrived - idle_since),
                    narrowing + arrived.elapsed(),
                );
                if staged + rows.len() > len {
                    draw(staging.view().slice(..std::mem::take(&mut staged))?)?;
                }
                device.stage("upload", || {
                    staging
                        .view_mut()
                        .slice(staged..staged + rows.len())?
                        .write(&rows)
                })?;
                staged += rows.len();
                drawn += rows.len();
                bar.set_position(chunk.first_index);
                idle_since = Instant::now();
            }
            draw(staging.view().slice(..staged)?)?;
            bar.finish_and_clear();
            match self.mean {
                true => plan.finish_with_mean(densities.view_mut(), means.view_mut())?,
                false => plan.finish(densities.view_mut())?,
            }
            Ok((densities.to_vec()?, means.to_vec()?))
        })?;
        context.add_host_stage("wait for the file", waiting);
        context.add_host_stage("recenter and narrow", narrowing);
        context.report("particles", self.count());
        context.report("particles_near_view", drawn);

        let restore = |map: Vec<f64>, unit: Option<f64>| {
            map.into_iter()
                .map(|pixel| pixel * unit.unwrap_or(1.0))
                .collect()
        };
        Ok(Maps {
            densities: restore(densities, units.0[0]),
            means: self.mean.then(|| restore(means, units.0[1])),
        })
    }
}
