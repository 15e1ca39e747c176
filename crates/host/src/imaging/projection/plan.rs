//! The stages of a projection.

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::imaging::projection::{
    self as kernels, ApplyValues, Class, Classify, Draw, Gather, MaxWeight, Record, Refine,
    Resolve, Scene, TASK, WARPS_PER_BLOCK,
};

use super::layout::Layout;
use super::tables::Tables;
use super::tails::Tails;
use super::{Particles, Projection, cpu};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::primitives::reduce::Reducer;
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Real, Result, ViewMut};

/// More particles than this are drawn in several batches, which bounds the scratch memory.
const MAX_BATCH: usize = 1 << 26;

/// A [`Projection`] ready to run on a device, for particles in the precision `T`.
///
/// It holds the sums of a map in progress: [`add`](Self::add) any number of chunks, then
/// [`finish`](Self::finish).
pub struct ProjectionPlan<T: Real> {
    settings: Projection,
    layout: Layout,
    tables: Tables,
    classes: Buffer<Class>,
    max_weight: Reducer<MaxWeight<T>>,
    /// The units of the records' weights, and of weight times value.
    units: Buffer<[f64; 2]>,
    keys: Buffer<u32>,
    order: Buffer<u32>,
    records: Buffer<Record>,
    sort: SortPlan<u32>,
    weights: Buffer<f64>,
    /// The sums of weight times value. Empty without a mean.
    products: Buffer<f64>,
    tails: Option<Tails>,
}

impl<T: Real> ProjectionPlan<T> {
    pub(super) fn bytes_needed(
        settings: &Projection,
        layout: &Layout,
        device: &Device,
        particles: usize,
    ) -> u64 {
        let batch = particles.min(MAX_BATCH);
        let tails = settings.needs_accurate_tails();
        Tables::bytes_needed(settings)
            + u64::from(tails) * Tails::bytes_needed(layout, device, batch)
            + bytes_of::<Class>(layout.classes.len())
            + Reducer::<MaxWeight<T>>::bytes(device)
            + bytes_of::<f64>(4 + layout.sums * (1 + usize::from(settings.mean)))
            + bytes_of::<u32>(2 * batch)
            + bytes_of::<Record>(batch)
            + SortPlan::<u32>::scratch_bytes(device, batch)
    }

    pub(super) fn new(settings: &Projection, device: &Device, particles: usize) -> Result<Self> {
        let (layout, batch) = (Layout::new(settings)?, particles.min(MAX_BATCH));
        device.check_memory(Self::bytes_needed(settings, &layout, device, particles))?;
        Ok(Self {
            settings: settings.clone(),
            tables: Tables::new(settings, layout.top_reach(), device)?,
            classes: device.upload(&layout.classes)?,
            max_weight: Reducer::new(device)?,
            units: Buffer::scratch(device, 2)?,
            keys: Buffer::scratch(device, batch)?,
            order: Buffer::scratch(device, batch)?,
            records: Buffer::scratch(device, batch)?,
            sort: SortPlan::new(device, batch)?,
            weights: device.zeros(layout.sums)?,
            products: device.zeros(if settings.mean { layout.sums } else { 0 })?,
            tails: (settings.needs_accurate_tails())
                .then(|| Tails::new(settings, &layout, device, batch))
                .transpose()?,
            layout,
        })
    }

    /// Enqueues [`add`](Self::add) and [`finish`](Self::finish).
    pub fn run<U: Real>(
        &mut self,
        particles: Particles<'_, T>,
        densities: ViewMut<'_, U>,
    ) -> Result<()> {
        self.add(particles)?;
        self.finish(densities)
    }

    /// Enqueues adding `particles` to the map in progress.
    #[inline(never)]
    pub fn add(&mut self, particles: Particles<'_, T>) -> Result<()> {
        let (device, count) = (&self.units.device().clone(), particles.positions.len());
        let has_values = particles.values.is_some();
        require(
            has_values == self.settings.mean,
            "`Projection::mean`",
            self.settings.mean,
            "true if the particles have values, and false if they have none",
        )?;
        let positions = particles.positions.checked("positions", device, count)?;
        let radii = particles.radii.checked("support radii", device, count)?;
        let weights = particles.weights.checked("weights", device, count)?;
        let values = particles
            .values
            .map(|view| view.checked("values", device, count))
            .transpose()?;

        for first in (0..count).step_by(MAX_BATCH) {
            let range = || first..first + MAX_BATCH;
            let batch = kernels::Particles {
                positions: positions.part(range()),
                radii: radii.part(range()),
                weights: weights.part(range()),
                values: values.map_or(Ptr::EMPTY, |values| values.part(range())),
                first: first as u64,
            };
            // SAFETY: the views are on this device and of one length.
            unsafe { self.add_batch(device, batch)? };
        }
        Ok(())
    }

    /// # Safety
    /// The particles' arrays are live on `device` and of one length.
    unsafe fn add_batch(
        &mut self,
        device: &Device,
        particles: kernels::Particles<T>,
    ) -> Result<()> {
        let units = [0, 1].map(|index| self.units.ptr().part(index..index + 1));
        let (weights, products) = (self.weights.ptr(), self.products.ptr());
        // SAFETY: guaranteed by the caller. The sums have every level, and each stage follows those
        // whose results it reads.
        unsafe {
            let draw = self.sort_records(device, particles, units[0])?;
            let Some(tails) = &mut self.tails else {
                return draw_fast(device, &self.layout, draw, weights);
            };
            draw_fast(device, &self.layout, draw, tails.trial.ptr())?;
            let unit = units[1];
            device.stage("projection/classify", || {
                self.max_weight.run(MaxWeight { particles, unit })
            })?;
            let scene = Scene {
                particles,
                camera: self.layout.camera,
                periods: self.layout.periods,
                slice: self.settings.slice.into(),
            };
            tails.draw(scene, &draw, units, [weights, products])?;
            draw_fast(device, &self.layout, draw, weights)?;
            if self.settings.mean {
                let apply = ApplyValues {
                    particles,
                    units,
                    records: draw.records,
                    faults: device.faults(),
                };
                device.stage("projection/classify", || device.for_each(&BUILTIN, &apply))?;
                draw_fast(device, &self.layout, Draw { unit, ..draw }, products)?;
            }
        }
        Ok(())
    }

    /// Makes the records of the particles' weights, sets their `unit`, and sorts their keys.
    ///
    /// # Safety
    /// The particles' arrays and `unit` are live on `device`, and the arrays are of one length.
    unsafe fn sort_records(
        &mut self,
        device: &Device,
        particles: kernels::Particles<T>,
        unit: Ptr<[f64; 2]>,
    ) -> Result<Draw> {
        let particles = kernels::Particles {
            values: Ptr::EMPTY,
            ..particles
        };
        let (count, camera) = (particles.positions.len(), self.layout.camera);
        let classify = Classify {
            particles,
            camera,
            sections: self.tables.sections.ptr(),
            spreads: self.tables.spreads.ptr(),
            sharpening: self.tables.sharpening,
            classes: self.classes.ptr(),
            unit,
            hidden: self.layout.keys.into(),
            keys: self.keys.reserve(count)?,
            records: self.records.reserve(count)?,
            faults: device.faults(),
        };
        let draw = Draw {
            keys: classify.keys,
            order: self.order.reserve(count)?,
            records: classify.records,
            key_range: [0; 2],
            classes: classify.classes,
            nodes: self.tables.nodes.ptr(),
            passes: self.tables.passes as u64,
            spreads: classify.spreads,

            periods: self.layout.periods,

            unit,
            sums: Ptr::EMPTY,
        };
        // SAFETY: guaranteed by the caller, and the scratch arrays are as long as the particles.
        unsafe {
            device.stage("projection/classify", || {
                self.max_weight.run(MaxWeight { particles, unit })?;
                device.for_each(&BUILTIN, &classify)
            })?;
        }
        let (keys, order) = (
            self.keys.view_mut().slice(..count)?,
            self.order.view_mut().slice(..count)?,
        );
        self.sort
            .order(keys, order, 0..self.layout.keys.ilog2() + 1)?;
        Ok(draw)
    }

    /// Enqueues writing the map of weight per area (per volume for a slice), and resets the plan.
    pub fn finish<U: Real>(&mut self, densities: ViewMut<'_, U>) -> Result<()> {
        self.resolve(densities, None)
    }

    /// Like [`finish`](Self::finish), but also writes the weighted mean of the values, which is NaN
    /// where there is no weight.
    pub fn finish_with_mean<U: Real>(
        &mut self,
        densities: ViewMut<'_, U>,
        means: ViewMut<'_, U>,
    ) -> Result<()> {
        require(
            self.settings.mean,
            "`Projection::mean`",
            false,
            "true to finish with a mean",
        )?;
        self.resolve(densities, Some(means))
    }

    #[inline(never)]
    fn resolve<U: Real>(
        &mut self,
        densities: ViewMut<'_, U>,
        means: Option<ViewMut<'_, U>>,
    ) -> Result<()> {
        let (device, [columns, rows]) = (&self.units.device().clone(), self.settings.pixels);
        let pixels = columns * rows;
        // The weights of a slice are per pixel of depth.
        let per_depth = if self.settings.slice {
            self.layout.camera.scale
        } else {
            1.0
        };
        let resolve = Resolve {
            level: self.layout.levels[0],
            subpixels: self.layout.subpixels,
            columns: columns as u64,
            weights: self.weights.ptr(),
            products: self.products.ptr(),
            factor: per_depth / self.settings.pixel_area(),
            densities: densities.view().checked("densities", device, pixels)?,
            means: means.map_or(Ok(Ptr::EMPTY), |means| {
                means.view().checked("means", device, pixels)
            })?,
            faults: device.faults(),
        };
        device.stage("projection/resolve", || {
            // SAFETY: the sums have every level, and the maps are exclusive and of the right size.
            unsafe {
                for sums in [resolve.weights, resolve.products]
                    .into_iter()
                    .filter(|sums| !sums.is_empty())
                {
                    for &[fine, coarse] in self.layout.levels.array_windows().rev() {
                        let ratios = [0, 1].map(|axis| coarse.scales[axis] / fine.scales[axis]);
                        device.for_each(
                            &BUILTIN,
                            &Refine {
                                coarse,
                                fine,
                                ratios,
                                sums,
                            },
                        )?;
                    }
                }
                device.for_each(&BUILTIN, &resolve)?;
            }
            if let Some(tails) = &mut self.tails {
                tails.trial.clear()?;
            }
            self.weights.clear()?;
            self.products.clear()
        })
    }
}

/// Adds the records of `draw` to `sums` by the fast method.
///
/// # Safety
/// The records have been sorted, and `sums` has every level.
unsafe fn draw_fast(device: &Device, layout: &Layout, draw: Draw, sums: Ptr<f64>) -> Result<()> {
    let draw = Draw { sums, ..draw };
    // SAFETY: guaranteed by the caller.
    unsafe {
        device.stage("projection/draw 8", || gather::<8>(device, layout, draw))?;
        device.stage("projection/draw 16", || gather::<16>(device, layout, draw))?;
        device.stage("projection/draw 24", || gather::<24>(device, layout, draw))?;
        device.stage("projection/draw 32", || gather::<32>(device, layout, draw))
    }
}

/// # Safety
/// As for [`draw_fast`].
unsafe fn gather<const SIDE: usize>(device: &Device, layout: &Layout, draw: Draw) -> Result<()> {
    let draw = Draw {
        key_range: layout.key_range(SIDE),
        ..draw
    };
    let blocks = draw.keys.len().div_ceil(TASK * WARPS_PER_BLOCK);
    // SAFETY: guaranteed by the caller.
    unsafe {
        device.launch_or_cpu(&BUILTIN, blocks, &Gather::<SIDE>(draw), || {
            cpu::draw::<SIDE>(&draw);
            Ok(())
        })
    }
}

impl<T: Real> fmt::Debug for ProjectionPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "ProjectionPlan({:?} on {})",
            self.settings,
            self.units.device()
        )
    }
}
