//! A white page that grows to hold what is put on it, so that nothing is ever cut off.

use std::array;

use crate::Result;
use crate::picture::{Picture, reserve};

/// A rectangle of pixels; x runs right and y down.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub corner: [i64; 2],
    pub size: [i64; 2],
}

impl Area {
    pub fn end(self, axis: usize) -> i64 {
        self.corner[axis] + self.size[axis]
    }

    pub fn grown(self, margin: i64) -> Self {
        Self {
            corner: self.corner.map(|start| start - margin),
            size: self.size.map(|side| side + 2 * margin),
        }
    }
}

/// A line of text as coverage from 0 to 1, top row first.
pub(super) struct Line {
    pub size: [usize; 2],
    pub coverage: Vec<f32>,
}

impl Line {
    /// Turned to read upward.
    pub fn upright(self) -> Self {
        let [width, height] = self.size;
        let turned =
            |index: usize| self.coverage[index % height * width + width - 1 - index / height];
        Self {
            size: [height, width],
            coverage: (0..width * height).map(turned).collect(),
        }
    }
}

pub(super) enum Mark {
    /// A color and its opacity.
    Fill([u8; 3], f32),
    Text([u8; 3], Line),
    Picture(Picture),
}

pub(super) struct Page {
    margin: i64,
    marks: Vec<(Area, Mark)>,
}

impl Page {
    pub fn new(margin: i64) -> Self {
        let marks = Vec::new();
        Self { margin, marks }
    }

    /// Puts `mark` over the earlier ones. A text or a picture must have the size of `area`.
    pub fn put(&mut self, area: Area, mark: Mark) {
        self.marks.push((area, mark));
    }

    /// The smallest area that holds every mark and the origin.
    pub fn bounds(&self) -> Area {
        let areas = || self.marks.iter().map(|(area, _)| area);
        let corner = array::from_fn(|axis| areas().map(|area| area.corner[axis]).fold(0, i64::min));
        let end = |axis| areas().map(|area| area.end(axis)).fold(0, i64::max);
        let size = array::from_fn(|axis| end(axis) - corner[axis]);
        Area { corner, size }
    }

    pub fn print(self) -> Result<Picture> {
        let sheet = self.bounds().grown(self.margin);
        let [width, height] = sheet.size.map(|side| side as usize);
        let mut pixels = reserve(width, height)?;
        pixels.resize(width * height, [255; 3]);
        for (area, mark) in &self.marks {
            let [left, top] = [0, 1].map(|axis| (area.corner[axis] - sheet.corner[axis]) as usize);
            let [columns, rows] = area.size.map(|side| side as usize);
            for row in 0..rows {
                let target = &mut pixels[(height - 1 - top - row) * width + left..][..columns];
                let source = row * columns..(row + 1) * columns;
                match mark {
                    Mark::Fill(color, opacity) => {
                        target
                            .iter_mut()
                            .for_each(|pixel| blend(pixel, *color, *opacity));
                    }
                    Mark::Text(color, line) => {
                        for (pixel, &opacity) in target.iter_mut().zip(&line.coverage[source]) {
                            blend(pixel, *color, opacity);
                        }
                    }
                    Mark::Picture(picture) => target.copy_from_slice(&picture.pixels[source]),
                }
            }
        }
        Picture::from_bottom_up(width, height, pixels)
    }
}

fn blend(pixel: &mut [u8; 3], color: [u8; 3], opacity: f32) {
    for (old, new) in pixel.iter_mut().zip(color) {
        let change = (f32::from(new) - f32::from(*old)) * opacity.min(1.0);
        *old = (f32::from(*old) + change + 0.5) as u8;
    }
}
