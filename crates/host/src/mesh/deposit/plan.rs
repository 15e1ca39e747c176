//! The stages of a deposit.

use std::fmt;

use bytemuck::Zeroable;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::mesh::deposit::{
    Canvas, MaxWeight, Particles, Records, TileSet, Tiling, record_words,
};

use super::{Deposit, cpu, gpu, tiles};
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::mesh::{points, with_order};
use crate::primitives::reduce::Reducer;
use crate::{Buffer, Device, Real, Result, View, ViewMut};

/// A [`Deposit`] ready to run on a device, for particles in the precision `T`.
pub struct DepositPlan<T: Real, const D: usize> {
    settings: Deposit<D>,
    tiling: Tiling,
    /// Painted one after another.
    sets: Vec<TileSet>,
    max_weight: Reducer<MaxWeight<T>>,
    weight_scales: Buffer<[f64; 2]>,
    are_masses: bool,
    scratch: Scratch,
}

enum Scratch {
    Cpu(cpu::Scratch),
    Gpu(Box<gpu::Scratch>),
}

impl<const D: usize> Deposit<D> {
    fn tiling(&self, particles: usize) -> Result<Tiling> {
        self.mesh.check()?;
        let requirement = "at most 2^31 in one call; add more in chunks";
        require(
            particles <= 1 << 31,
            "the number of particles",
            particles,
            requirement,
        )?;
        Ok(tiles::tiling(
            &self.mesh.grid::<f64>(self.scheme),
            self.scheme.order(),
        ))
    }
}

impl<T: Real, const D: usize> DepositPlan<T, D> {
    pub(crate) fn bytes_needed(
        settings: &Deposit<D>,
        device: &Device,
        particles: usize,
    ) -> Result<u64> {
        let tiles = settings.tiling(particles)?.count();
        let scratch = device.select(
            || cpu::Scratch::bytes_needed::<T>(tiles, particles),
            || gpu::Scratch::bytes_needed::<T>(device, settings.scheme, tiles, particles),
        );
        Ok(scratch + Reducer::<MaxWeight<T>>::bytes(device) + bytes_of::<f64>(2))
    }

    pub(super) fn new(settings: &Deposit<D>, device: &Device, particles: usize) -> Result<Self> {
        device.check_memory(Self::bytes_needed(settings, device, particles)?)?;
        let tiling = settings.tiling(particles)?;
        let (scheme, tiles) = (settings.scheme, tiling.count());
        let scratch = device.select(
            || cpu::Scratch::new::<T>(device, tiles, particles).map(Scratch::Cpu),
            || {
                gpu::Scratch::new::<T>(device, scheme, tiles, particles)
                    .map(Box::new)
                    .map(Scratch::Gpu)
            },
        )?;
        Ok(Self {
            settings: *settings,
            tiling,
            sets: match settings.reproducible || matches!(scratch, Scratch::Cpu(_)) {
                true => tiles::disjoint_sets(&settings.mesh.grid::<T>(settings.scheme), &tiling),
                false => tiles::single_set(&tiling),
            },
            max_weight: Reducer::new(device)?,
            weight_scales: Buffer::scratch(device, 1)?,
            are_masses: false,
            scratch,
        })
    }

    /// Makes errors call the weights masses, and leaves them on the mesh in a unit near the largest,
    /// in which no sum overflows. Each call has its own unit, so the plan must not `add`.
    pub(crate) fn of_masses(self) -> Self {
        Self {
            are_masses: true,
            ..self
        }
    }

    /// The reciprocal of the last call's unit.
    pub(crate) fn per_mass(&self) -> Ptr<f64> {
        Ptr::new(self.weight_scales.ptr().address(), 1, size_of::<f64>())
    }

    /// Moves the mesh for the calls that follow.
    pub(crate) fn move_origin(&mut self, origin: [f64; D]) {
        self.settings.mesh = self.settings.mesh.with_origin(origin);
    }

    /// Enqueues a deposit that overwrites `values`, which must be contiguous. Weights default to 1.
    pub fn run(
        &mut self,
        positions: View<'_, [T; D]>,
        weights: Option<View<'_, T>>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        self.enqueue(positions, weights, values, true)
    }

    /// Like [`run`](Self::run), but adds to `values`. Each call visits every tile that has a
    /// particle, so a few large chunks are faster than many small ones.
    pub fn add(
        &mut self,
        positions: View<'_, [T; D]>,
        weights: Option<View<'_, T>>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        self.enqueue(positions, weights, values, false)
    }

    #[inline(never)]
    fn enqueue(
        &mut self,
        positions: View<'_, [T; D]>,
        weights: Option<View<'_, T>>,
        values: ViewMut<'_, T>,
        overwrite: bool,
    ) -> Result<()> {
        let (device, count) = (&self.weight_scales.device().clone(), positions.len());
        let Deposit { mesh, scheme, .. } = self.settings;
        let particles = Particles {
            tiling: self.settings.tiling(count)?,
            points: points(mesh.grid::<T>(scheme), device, positions)?,
            weights: weights.map_or(Ok(Ptr::EMPTY), |weights| {
                weights.checked("weights", device, count)
            })?,
        };
        let weighted = !particles.weights.is_empty();
        let mut canvas = Canvas {
            grid: particles.points.grid,
            tiling: self.tiling,
            weight_scales: self.weight_scales.ptr().part(0..weighted.into()),
            mesh: values
                .view()
                .checked_dense("nodes", device, mesh.node_count())?,
            faults: device.faults(),
            ..Zeroable::zeroed()
        };
        // SAFETY: the views are checked, the mesh is exclusive, and the rest is this plan's.
        unsafe {
            if weighted {
                let (weights, scales, faults) = (
                    particles.weights,
                    canvas.weight_scales,
                    particles.points.faults,
                );
                device.stage("deposit/weigh", || {
                    self.max_weight.run(MaxWeight {
                        weights,
                        scales,
                        are_masses: self.are_masses.into(),
                        faults,
                    })
                })?;
            }
            if count > 0 {
                match &mut self.scratch {
                    Scratch::Cpu(scratch) => scratch.group(particles, &mut canvas)?,
                    Scratch::Gpu(scratch) => scratch.group(particles, &mut canvas)?,
                }
            }
            if overwrite {
                device.stage("deposit/clear", || device.clear(canvas.mesh))?;
            }
            if count == 0 {
                return Ok(());
            }
            let wide = weighted || size_of::<T>() == 8;
            let paint = with_order!(scheme, ORDER => match (&self.scratch, wide) {
                (Scratch::Cpu(_), false) => cpu::paint::<T, ORDER, false>,
                (Scratch::Cpu(_), true) => cpu::paint::<T, ORDER, true>,
                (Scratch::Gpu(_), false) => gpu::paint::<T, ORDER, false>,
                (Scratch::Gpu(_), true) => gpu::paint::<T, ORDER, true>,
            });
            paint(device, canvas, &self.sets)
        }
    }
}

/// A bump allocator that lays out arrays from a suitably aligned address.
pub(super) struct Arena(pub u64);

impl Arena {
    fn array<V: bytemuck::Pod>(&mut self, len: usize) -> Ptr<V> {
        let start = self.0;
        self.0 += bytes_of::<V>(len).next_multiple_of(256);
        Ptr::new(start, len, size_of::<V>())
    }

    pub fn records<T: Real>(&mut self, len: usize, with_tiles: bool, weighted: bool) -> Records<T> {
        let len_if = |wanted| if wanted { len } else { 0 };
        Records {
            tiles: self.array(len_if(with_tiles)),
            words: std::array::from_fn(|word| self.array(len_if(word < record_words::<T>()))),
            weights: self.array(len_if(weighted)),
            filled: Ptr::EMPTY,
        }
    }
}

impl<T: Real, const D: usize> fmt::Debug for DepositPlan<T, D> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "DepositPlan({:?} on {})",
            self.settings,
            self.weight_scales.device()
        )
    }
}
