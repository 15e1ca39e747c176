//! Coloring a map at any size.

use std::ops::Range;

use rayon::prelude::*;

use super::Scale;
use super::palette::Palette;
use crate::picture::{ColorMap, Picture, reserve};
use crate::{Error, Result};

/// Values that fill a rectangle of at least one pixel.
pub(super) struct Map<'a> {
    pub size: [usize; 2],
    values: &'a [f64],
}

impl<'a> Map<'a> {
    pub fn new(width: usize, height: usize, values: &'a [f64]) -> Result<Self> {
        let (needed, given) = (width as u128 * height as u128, values.len());
        if needed == 0 {
            return Err(Error::invalid(format!(
                "a map cannot be {width} x {height}; give each side at least one pixel"
            )));
        }
        if needed != given as u128 {
            return Err(Error::invalid(format!(
                "a map of {width} x {height} needs {needed} values, but got {given}"
            )));
        }
        let size = [width, height];
        Ok(Self { size, values })
    }

    pub fn paint(&self, size: [usize; 2], scale: &Scale, colors: ColorMap) -> Result<Picture> {
        let mut pixels = reserve(size[0], size[1])?;
        let (palette, level) = (Palette::new(colors, scale.empty), scale.levels());
        let color = |value: f64| {
            (palette.of_empty(value)).unwrap_or_else(|| palette.of_level(level(value)))
        };
        if size == self.size {
            let values = self.values.par_iter().with_min_len(1 << 14);
            pixels.par_extend(values.copied().map(color));
        } else {
            let [columns, rows] =
                [0, 1].map(|axis| Vec::from_iter(sources(self.size[axis], size[axis])));
            pixels.resize(size[0] * size[1], [0; 3]);
            (pixels.par_chunks_mut(size[0]).zip(rows)).for_each(|(line, rows)| {
                for (pixel, columns) in line.iter_mut().zip(&columns) {
                    *pixel = color(self.mean(&rows, columns));
                }
            });
        }
        Picture::from_bottom_up(size[0], size[1], pixels)
    }

    /// NaN only where every pixel is empty.
    fn mean(&self, rows: &Range<usize>, columns: &Range<usize>) -> f64 {
        let (sum, count) = rows
            .clone()
            .flat_map(|row| &self.values[row * self.size[0]..][columns.clone()])
            .filter(|value| !value.is_nan())
            .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        sum / count
    }
}

/// The pixels, out of `from`, that each of `to` pixels shows. None is left out.
fn sources(from: usize, to: usize) -> impl Iterator<Item = Range<usize>> {
    let edge = move |index: usize| (index as u128 * from as u128 / to as u128) as usize;
    (0..to).map(move |index| edge(index)..edge(index + 1).max(edge(index) + 1))
}
