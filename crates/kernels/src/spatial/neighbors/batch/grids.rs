//! Sorts the particles of all systems into cells.
//!
//! Each system has a grid with no ghost cells, round which a search wraps. The grids' cells are
//! numbered one system after another, so one sort serves them all. Along an open axis a grid is
//! folded, which needs no bounds of the particles.

use bytemuck::{Pod, Zeroable};

use super::super::cells::floor_ratio;
use super::Sweeps;
use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::arch::{atomic, keep_loop_rolled};
use crate::geometry::{Entry, dot, shifted};
use crate::{ForEach, Ptr, Real};

/// A system has at most this many cells for each particle, and one more.
pub const CELLS_PER_PARTICLE: usize = 2;

/// So many follow the last site, as a search reads several at once.
pub const SPARE_SITES: usize = 3;

/// Cells to the cutoff, unless that makes too many.
const CUTS: f64 = 2.0;

/// The allowance for rounding, in cells.
const SLACK: f64 = 1e-3;

/// A folded axis with fewer cells would bring some into reach twice.
const FEWEST_FOLDED: u32 = 6;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SystemBox {
    /// Zero for an open axis.
    pub vectors: [[f64; 3]; 3],
    /// The rows that give a position's coordinates: in box vectors, or along an open axis in lengths.
    pub to_box: [[f64; 3]; 3],
}

impl SystemBox {
    #[inline(always)]
    fn is_periodic(&self, axis: usize) -> bool {
        dot(self.vectors[axis], self.vectors[axis]) != 0.0
    }
}

/// A system's grid along one axis.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct GridAxis {
    /// From the box's coordinate to cells.
    scale: f64,
    /// The cutoff, in cells.
    pub(super) reach: f32,
    pub(super) cells: u32,
}

/// A particle, aligned for wide loads.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Site {
    /// Wrapped into the box.
    pub(super) position: [f64; 3],
    pub(super) system: u32,
    pub(super) first_cell: u32,
}

arguments! {
    /// The input, and the tables that are made of it.
    pub struct Systems<T: Real> {
        pub positions: Ptr<[T; 3]>,
        /// Each particle's system.
        pub systems: Ptr<u32>,
        pub boxes: Ptr<SystemBox>,
        pub cutoff: f64,
        /// For each system, the number of its particles and then of its cells.
        pub sizes: Ptr<u32>,
        pub grids: Ptr<[GridAxis; 3]>,
        pub first_cells: Ptr<u32>,
        pub faults: Faults,
    }
}

/// Where a particle is in its system's grid.
struct Located {
    pub system: usize,
    /// In cells, from 0 to their number.
    pub place: [f64; 3],
    /// The box vectors that bring it into the box.
    pub image: [i32; 3],
    pub wrapped: [f64; 3],
}

/// # Safety
/// For each method: the input is live, has this particle and a box, and is only read.
impl<T: Real> Systems<T> {
    /// A particle of no system is a fault, and meanwhile counts as one of the last.
    #[inline(always)]
    unsafe fn system(&self, index: usize) -> usize {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let system = self.systems.read(index) as usize;
            self.faults
                .require(system < self.boxes.len(), Fault::System, index);
            system.min(self.boxes.len() - 1)
        }
    }

    /// The grids have been sized. A particle with a fault is put in the first cell.
    #[inline(always)]
    unsafe fn locate(&self, index: usize) -> Located {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let (system, [x, y, z]) = (self.system(index), self.positions.read(index));
            let (own_box, grid) = (
                self.boxes.dense().read(system),
                self.grids.dense().read(system),
            );
            let position = [x.to_f64(), y.to_f64(), z.to_f64()];
            let (mut place, mut image, mut is_near) = ([0.0; 3], [0; 3], true);
            for axis in 0..3 {
                let along = dot(own_box.to_box[axis], position) * grid[axis].scale;
                let repeats = floor_ratio(Real::floor(along), grid[axis].cells.into());
                is_near &= repeats.abs() < f64::from(1 << 28);
                place[axis] = along - repeats * f64::from(grid[axis].cells);
                image[axis] = if own_box.is_periodic(axis) {
                    -repeats as i32
                } else {
                    0
                };
            }
            if !is_near {
                let fault = if all_finite(position) {
                    Fault::Distance
                } else {
                    Fault::Position
                };
                self.faults.require(false, fault, index);
                (place, image) = ([0.0; 3], [0; 3]);
            }
            let wrapped = shifted(position, image, own_box.vectors);
            Located {
                system,
                place,
                image,
                wrapped,
            }
        }
    }
}

/// Counts each system's particles, from zero.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct CountMembers<S>(pub S);

impl<T: Real> ForEach for CountMembers<Systems<T>> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.positions.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // A run of one system's particles adds its end and subtracts its start, so particles that
        // come in order need two atomics for each system.
        // SAFETY: only atomics touch the sizes.
        unsafe {
            let system = self.0.system(index);
            if index == 0 || self.0.system(index - 1) != system {
                atomic::add_u32(self.0.sizes, system, (index as u32).wrapping_neg());
            }
            if index + 1 == self.count() || self.0.system(index + 1) != system {
                atomic::add_u32(self.0.sizes, system, index as u32 + 1);
            }
        }
    }
}

/// Chooses each system's grid, and replaces its size by its number of cells.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct SizeGrids<S>(pub S);

impl<T: Real> ForEach for SizeGrids<Systems<T>> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.boxes.len()
    }

    #[inline(always)]
    unsafe fn element(&self, system: usize) {
        let Systems {
            boxes,
            cutoff,
            sizes,
            grids,
            ..
        } = self.0;
        // SAFETY: each call has its own size and grid, and the boxes are only read.
        unsafe {
            let own_box = boxes.dense().read(system);
            let most = (CELLS_PER_PARTICLE as u32 * sizes.read(system) + 1) as f64;
            // The cutoff as a share of the distance between opposite faces.
            let share =
                |axis: usize| cutoff * Real::sqrt(dot(own_box.to_box[axis], own_box.to_box[axis]));
            let wanted = |axis: usize| match own_box.is_periodic(axis) {
                // Along x a search takes many cells as cheaply as one.
                true => Real::floor(if axis == 0 { 2.0 * CUTS } else { CUTS } / share(axis))
                    .clamp(1.0, 1024.0),
                false => 1024.0,
            };
            let mut counts = [wanted(0), wanted(1), wanted(2)];
            while counts[0] * counts[1] * counts[2] > most {
                keep_loop_rolled();
                let largest = counts[0].max(counts[1]).max(counts[2]);
                counts = counts.map(|count| {
                    if count == largest {
                        Real::floor(0.9 * count)
                    } else {
                        count
                    }
                });
            }
            let along = |axis: usize| match (own_box.is_periodic(axis), counts[axis] as u32) {
                (true, cells) => GridAxis {
                    scale: counts[axis],
                    reach: (counts[axis] * share(axis) + SLACK) as f32,
                    cells,
                },
                (false, cells @ FEWEST_FOLDED..) => GridAxis {
                    scale: CUTS / cutoff,
                    reach: (CUTS + SLACK) as f32,
                    cells,
                },
                (false, _) => GridAxis {
                    scale: 0.0,
                    reach: 0.0,
                    cells: 1,
                },
            };
            let grid = [along(0), along(1), along(2)];
            grids.dense().write(system, grid);
            sizes.write(system, grid[0].cells * grid[1].cells * grid[2].cells);
        }
    }
}

arguments! {
    /// Computes each particle's sort key: its cell.
    pub struct BatchKeys<T: Real> {
        pub all: Systems<T>,
        pub keys: Ptr<u32>,
    }
}

impl<T: Real> ForEach for BatchKeys<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.keys.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own key, and the rest is only read.
        unsafe {
            let Located { system, place, .. } = self.all.locate(index);
            let (grid, mut cell) = (self.all.grids.dense().read(system), 0);
            for axis in [2, 1, 0] {
                cell = cell * grid[axis].cells + (place[axis] as u32).min(grid[axis].cells - 1);
            }
            self.keys
                .write(index, self.all.first_cells.read(system) + cell);
        }
    }
}

arguments! {
    /// Copies the particles into the order of their cells.
    pub struct ArrangeBatch<T: Real> {
        pub all: Systems<T>,
        pub order: Ptr<u32>,
        pub sites: Ptr<Site>,
        pub sweeps: Ptr<Sweeps>,
        pub entries: Ptr<Entry>,
    }
}

impl<T: Real> ForEach for ArrangeBatch<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.order.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own entry and sites, and the rest is only read.
        unsafe {
            let source = self.order.read(index);
            let Located {
                system,
                place,
                image,
                wrapped,
            } = self.all.locate(source as usize);
            let (own_box, grid) = (
                self.all.boxes.dense().read(system),
                self.all.grids.dense().read(system),
            );
            let is_periodic = [
                own_box.is_periodic(0),
                own_box.is_periodic(1),
                own_box.is_periodic(2),
            ];
            self.sweeps
                .dense()
                .write(index, Sweeps::new(grid, place, is_periodic));
            let own = Site {
                position: wrapped,
                system: system as u32,
                first_cell: self.all.first_cells.read(system),
            };
            let spare = if index + 1 == self.count() {
                SPARE_SITES
            } else {
                0
            };
            for site in index..index + 1 + spare {
                self.sites.dense().write(site, own);
            }
            self.entries.dense().write(index, Entry { source, image });
        }
    }
}
