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

/// A place in pixels; x runs right and y down.
pub(super) type Point = [f32; 2];

/// A part of a [`Line`], for the formats that keep shapes.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "images"),
    expect(dead_code, reason = "nothing is written")
)]
pub(super) enum Shape {
    /// From its place on the baseline, in a font of this size.
    Letter { letter: char, at: Point, size: f32 },
    /// With round ends, so that it is a dot if they coincide.
    Segment { ends: [Point; 2], width: f32 },
    Ring {
        center: Point,
        radius: f32,
        width: f32,
    },
}

/// A line of text or a drawing, in one color.
pub(super) struct Line {
    pub size: [usize; 2],
    /// From 0 to 1, top row first.
    pub coverage: Vec<f32>,
    /// Their places are those before any turn.
    pub shapes: Vec<Shape>,
    pub is_upright: bool,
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
            shapes: self.shapes,
            is_upright: true,
        }
    }
}

pub(super) enum Mark {
    /// A color and its opacity.
    Fill([u8; 3], f32),
    Text([u8; 3], Line),
    Picture(Picture),
    /// Only takes room.
    Blank,
}

pub(super) struct Page {
    /// It is also the height of a tick label.
    pub margin: i64,
    pub marks: Vec<(Area, Mark)>,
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

    pub fn sheet(&self) -> Area {
        self.bounds().grown(self.margin)
    }

    pub fn print(&self) -> Result<Picture> {
        let sheet = self.sheet();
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
                    Mark::Blank => {}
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

#[cfg(feature = "images")]
impl Page {
    /// The points that a pixel is printed as, which makes a tick label's line 10 points high.
    pub fn points_per_pixel(&self) -> f32 {
        10.0 / self.margin as f32
    }
}

#[cfg(feature = "images")]
impl Line {
    /// The matrix that takes its shapes to `area` of the page, in the order of SVG and PDF.
    pub fn placement(&self, area: Area) -> [f32; 6] {
        let [left, top] = area.corner.map(|start| start as f32);
        match self.is_upright {
            true => [0.0, -1.0, 1.0, 0.0, left, area.end(1) as f32],
            false => [1.0, 0.0, 0.0, 1.0, left, top],
        }
    }
}
