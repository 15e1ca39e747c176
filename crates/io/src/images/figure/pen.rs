//! Smooth lines and dots, as coverage that a page prints like text.

use super::page::{Line, Point, Shape};

pub(super) struct Pen {
    drawing: Line,
}

impl Pen {
    /// What leaves a sheet of `size` pixels is cut off.
    pub fn new(size: [usize; 2]) -> Self {
        let coverage = vec![0.0; size[0] * size[1]];
        let drawing = Line {
            size,
            coverage,
            shapes: Vec::new(),
            is_upright: false,
        };
        Self { drawing }
    }

    /// Inks what lies between `inner` and `outer` pixels from a segment.
    fn ink(&mut self, from: Point, to: Point, inner: f32, outer: f32) {
        let size = self.drawing.size;
        let [columns, rows] = [0, 1].map(|axis| {
            let (low, high) = (from[axis].min(to[axis]), from[axis].max(to[axis]));
            // The casts saturate at zero.
            (low - outer - 1.0) as usize..size[axis].min((high + outer + 2.0) as usize)
        });
        let step = [to[0] - from[0], to[1] - from[1]];
        let squared = (step[0] * step[0] + step[1] * step[1]).max(f32::MIN_POSITIVE);
        for row in rows {
            for column in columns.clone() {
                let [x, y] = [column as f32 + 0.5 - from[0], row as f32 + 0.5 - from[1]];
                let along = ((x * step[0] + y * step[1]) / squared).clamp(0.0, 1.0);
                let distance = (x - along * step[0]).hypot(y - along * step[1]);
                let depth = (outer - distance).min(distance - inner);
                let pixel = &mut self.drawing.coverage[row * size[0] + column];
                *pixel = pixel.max((depth + 0.5).min(1.0));
            }
        }
    }

    pub fn line(&mut self, from: Point, to: Point, width: f32) {
        self.ink(from, to, -1.0, 0.5 * width);
        self.drawing.shapes.push(Shape::Segment {
            ends: [from, to],
            width,
        });
    }

    pub fn dot(&mut self, center: Point, radius: f32) {
        self.line(center, center, 2.0 * radius);
    }

    pub fn ring(&mut self, center: Point, radius: f32) {
        self.ink(center, center, 0.6 * radius, radius);
        let (radius, width) = (0.8 * radius, 0.4 * radius);
        self.drawing.shapes.push(Shape::Ring {
            center,
            radius,
            width,
        });
    }

    /// A dashed line across the whole sheet.
    pub fn dashes(&mut self, y: f32, width: f32) {
        let period = 6.0 * width;
        for dash in 0..(self.drawing.size[0] as f32 / period).ceil() as usize {
            let start = dash as f32 * period;
            self.line([start, y], [start + 0.5 * period, y], width);
        }
    }

    pub fn finish(self) -> Line {
        self.drawing
    }
}
