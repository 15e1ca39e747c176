//! The colors of a scale, chosen so that no value looks like an empty pixel.

use crate::picture::ColorMap;

type Color = [u8; 3];

const BLACK: Color = [0; 3];

/// Colors this far apart in RGB, on a scale of 0 to 255, are easy to tell apart even when dark.
const VISIBLE_DISTANCE: i32 = 64;

/// What marks the empty pixels of a map.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Empty {
    /// As in a weighted mean, where zero is a value like any other.
    Nan,
    /// As in a density.
    Zero,
}

impl Empty {
    /// `None` for a map without empty pixels.
    pub fn of(values: &[f64]) -> Option<Self> {
        if values.iter().any(|value| value.is_nan()) {
            return Some(Self::Nan);
        }
        let is_density = values.contains(&0.0) && values.iter().all(|&value| value >= 0.0);
        is_density.then_some(Self::Zero)
    }
}

/// A color map without those of its first colors that look like empty pixels.
pub(super) struct Palette {
    colors: [Color; 256],
    first_used: usize,
    empty: Option<Empty>,
}

impl Palette {
    pub fn new(map: ColorMap, empty: Option<Empty>) -> Self {
        let colors = map.colors();
        let first_unlike = |other| colors.iter().position(|&color| differ(color, other));
        let first_used = match empty {
            Some(Empty::Nan) => first_unlike(BLACK),
            Some(Empty::Zero) => first_unlike(colors[0]),
            None => None,
        };
        Self {
            colors,
            first_used: first_used.unwrap_or(0),
            empty,
        }
    }

    /// The color of `value`, if it marks an empty pixel.
    pub fn of_empty(&self, value: f64) -> Option<Color> {
        if value.is_nan() {
            return Some(BLACK);
        }
        (value == 0.0 && self.empty == Some(Empty::Zero)).then_some(self.colors[0])
    }

    /// A level below 0 or above 1 gets the color at that end. A density instead fades on through
    /// the skipped colors, as a step there would outline the faintest tails of its kernels.
    pub fn of_level(&self, level: f64) -> Color {
        let first = self.first_used as f64;
        let lowest = if self.empty == Some(Empty::Zero) {
            0.0
        } else {
            first
        };
        self.colors[((first + level * (255.0 - first)).clamp(lowest, 255.0) + 0.5) as usize]
    }
}

fn differ(a: Color, b: Color) -> bool {
    let squares = (0..3).map(|channel| i32::from(a[channel].abs_diff(b[channel])).pow(2));
    squares.sum::<i32>() >= VISIBLE_DISTANCE.pow(2)
}
