//! The transform on the host's cores, one axis after another.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice_mut};
use num_complex::Complex;
use rayon::prelude::*;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftNum, FftPlanner};

use super::{Axes, Direction};

/// The number of columns gathered at a time: whole cache lines per row, and a tile that fits in L2.
const TILE_COLUMNS: usize = 16;

/// Columns of the pass along x that make one task.
const TASK_COLUMNS: usize = 32 * TILE_COLUMNS;

/// Takes bytes, since a [`Real`](crate::Real) is not known to be an [`FftNum`].
pub(super) trait Transform: Send + Sync {
    /// Both slices are aligned and long enough. `from` is overwritten.
    fn run(&self, direction: Direction, from: &mut [u8], to: &mut [u8]);
}

/// Not generic, so that `rustfft`'s kernels are compiled once, and not in every caller's crate.
#[cfg_attr(feature = "precompiled-fft", inline(never))]
#[cfg_attr(not(feature = "precompiled-fft"), inline)]
pub(super) fn plan(nodes: [usize; 3], axes: Axes, number_bytes: usize) -> Box<dyn Transform> {
    match number_bytes {
        4 => Box::new(Passes::<f32>::new(nodes, axes)),
        _ => Box::new(Passes::<f64>::new(nodes, axes)),
    }
}

struct Passes<T> {
    nodes: [usize; 3],
    axes: Axes,
    /// Along x and y.
    forward: [Arc<dyn Fft<T>>; 2],
    inverse: [Arc<dyn Fft<T>>; 2],
    /// Along z.
    to_modes: Arc<dyn RealToComplex<T>>,
    to_values: Arc<dyn ComplexToReal<T>>,
}

impl<T: FftNum + Pod> Transform for Passes<T> {
    fn run(&self, direction: Direction, from: &mut [u8], to: &mut [u8]) {
        match direction {
            _ if self.axes == Axes::X => {
                to.copy_from_slice(from);
                let fft = if direction == Direction::Forward {
                    &self.forward
                } else {
                    &self.inverse
                };
                along_x(&*fft[0], cast_slice_mut(to));
            }
            Direction::Forward => self.forward(cast_slice_mut(from), cast_slice_mut(to)),
            Direction::Inverse => self.inverse(cast_slice_mut(from), cast_slice_mut(to)),
        }
    }
}

impl<T: FftNum + Pod> Passes<T> {
    fn new(nodes @ [x, y, z]: [usize; 3], axes: Axes) -> Self {
        let (mut complex, mut real) = (FftPlanner::new(), RealFftPlanner::new());
        Self {
            nodes,
            axes,
            forward: [x, y].map(|len| complex.plan_fft_forward(len)),
            inverse: [x, y].map(|len| complex.plan_fft_inverse(len)),
            to_modes: real.plan_fft_forward(z),
            to_values: real.plan_fft_inverse(z),
        }
    }

    /// The values and the modes of each x. Both passes over a plane are made while it is cached.
    fn planes<'a>(
        &self,
        values: &'a mut [T],
        modes: &'a mut [Complex<T>],
    ) -> impl ParallelIterator<Item = (&'a mut [T], Vec<&'a mut [Complex<T>]>)> {
        let [_, y, z] = self.nodes;
        let rows = move |plane: &'a mut [Complex<T>]| plane.chunks_mut(z / 2 + 1).collect();
        let modes = modes.par_chunks_mut(y * (z / 2 + 1)).map(rows);
        values.par_chunks_mut(y * z).zip(modes)
    }

    fn forward(&self, values: &mut [T], modes: &mut [Complex<T>]) {
        self.planes(values, modes).for_each(|(values, mut rows)| {
            let mut scratch = self.to_modes.make_scratch_vec();
            for (values, row) in values.chunks_mut(self.nodes[2]).zip(&mut rows) {
                let done = (self.to_modes).process_with_scratch(values, row, &mut scratch);
                done.expect("the rows have the planned lengths");
            }
            columns(&*self.forward[1], &mut rows);
        });
        if self.axes == Axes::All {
            along_x(&*self.forward[0], modes);
        }
    }

    fn inverse(&self, modes: &mut [Complex<T>], values: &mut [T]) {
        let z = self.nodes[2];
        if self.axes == Axes::All {
            along_x(&*self.inverse[0], modes);
        }
        self.planes(values, modes).for_each(|(values, mut rows)| {
            columns(&*self.inverse[1], &mut rows);
            let mut scratch = self.to_values.make_scratch_vec();
            for (values, row) in values.chunks_mut(z).zip(rows) {
                // These modes are real up to rounding, and `realfft` rejects any imaginary part.
                row[0].im = T::zero();
                if z.is_multiple_of(2) {
                    row[z / 2].im = T::zero();
                }
                let done = (self.to_values).process_with_scratch(row, values, &mut scratch);
                done.expect("the rows have the planned lengths");
            }
        });
    }
}

fn along_x<T: FftNum + Pod>(fft: &dyn Fft<T>, modes: &mut [Complex<T>]) {
    let width = modes.len() / fft.len();
    let mut tasks = Vec::new();
    tasks.resize_with(width.div_ceil(TASK_COLUMNS), || {
        Vec::with_capacity(fft.len())
    });
    for plane in modes.chunks_mut(width) {
        for (rows, piece) in tasks.iter_mut().zip(plane.chunks_mut(TASK_COLUMNS)) {
            rows.push(piece);
        }
    }
    tasks.par_iter_mut().for_each(|rows| columns(fft, rows));
}

/// Transforms each column of `rows`.
fn columns<T: FftNum + Pod>(fft: &dyn Fft<T>, rows: &mut [&mut [Complex<T>]]) {
    let (height, width) = (rows.len(), rows[0].len());
    // Padding avoids the cache conflicts of a power-of-two pitch.
    let pitch = height + 8;
    let mut tile = bytemuck::zeroed_vec(pitch * TILE_COLUMNS.min(width));
    let mut scratch = bytemuck::zeroed_vec(fft.get_inplace_scratch_len());
    for start in (0..width).step_by(TILE_COLUMNS) {
        let range = start..width.min(start + TILE_COLUMNS);
        for (index, row) in rows.iter().enumerate() {
            for (column, mode) in row[range.clone()].iter().enumerate() {
                tile[column * pitch + index] = *mode;
            }
        }
        for column in tile.chunks_mut(pitch).take(range.len()) {
            fft.process_with_scratch(&mut column[..height], &mut scratch);
        }
        for (index, row) in rows.iter_mut().enumerate() {
            for (column, mode) in row[range.clone()].iter_mut().enumerate() {
                *mode = tile[column * pitch + index];
            }
        }
    }
}
