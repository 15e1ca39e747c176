//! Setting a line of text in the built-in font.

use ab_glyph::{Font, FontRef, Glyph, ScaleFont, point};

use super::page::{Line, Shape};
use crate::{Error, Result};

pub(super) struct Typeface(pub FontRef<'static>);

/// A control character is a space.
fn printable(letter: char) -> char {
    if letter.is_control() { ' ' } else { letter }
}

impl Typeface {
    pub fn new() -> Result<Self> {
        let font = FontRef::try_from_slice(dejavu::sans::regular());
        font.map(Self)
            .map_err(|error| Error::invalid(format!("the built-in font is damaged: {error}")))
    }

    pub fn width(&self, text: &str, height: f32) -> f32 {
        self.glyphs(text, height).1
    }

    /// Sets `text` in a line `height` pixels high, or lower if it would be wider than `room`.
    pub fn set(&self, text: &str, height: f32, room: f32) -> Line {
        let height = height * (room / self.width(text, height)).min(1.0);
        let (glyphs, width) = self.glyphs(text, height);
        let size = [width, height].map(|side| side.ceil().max(1.0) as usize + 1);
        let em_per_height = self.0.units_per_em().unwrap_or(1.0) / self.0.height_unscaled();
        let shape = |(letter, glyph): (char, &Glyph)| Shape::Letter {
            letter: printable(letter),
            at: [glyph.position.x, glyph.position.y],
            size: glyph.scale.y * em_per_height,
        };
        let shapes = text.chars().zip(&glyphs).map(shape).collect();
        let mut coverage = vec![0.0; size[0] * size[1]];
        for outline in glyphs
            .into_iter()
            .filter_map(|glyph| self.0.outline_glyph(glyph))
        {
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, amount| {
                let (x, y) = (corner.x + x as f32, corner.y + y as f32);
                if (0.0..size[0] as f32).contains(&x) && (0.0..size[1] as f32).contains(&y) {
                    coverage[y as usize * size[0] + x as usize] += amount;
                }
            });
        }
        Line {
            size,
            coverage,
            shapes,
            is_upright: false,
        }
    }

    fn glyphs(&self, text: &str, height: f32) -> (Vec<Glyph>, f32) {
        let font = self.0.as_scaled(height);
        let (mut glyphs, mut caret) = (Vec::<Glyph>::new(), 0.0);
        let mut after_letter = false;
        for letter in text.chars() {
            let id = font.glyph_id(printable(letter));
            caret += glyphs.last().map_or(0.0, |last| font.kern(last.id, id));
            // Unicode has no subscript sun for M☉ and L☉.
            let is_subscript = after_letter && matches!(letter, '☉' | '⊙');
            let (shrink, drop) = if is_subscript {
                (0.7, 0.12)
            } else {
                (1.0, 0.0)
            };
            let place = point(caret, (font.ascent() + drop * height).round());
            glyphs.push(id.with_scale_and_position(shrink * height, place));
            caret += shrink * font.h_advance(id);
            after_letter = letter.is_alphabetic();
        }
        (glyphs, caret)
    }
}
