//! Softening lengths that differ between ranges of bodies.

use std::ops::Range;

use crate::Result;
use crate::error::require;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Softening {
    /// Of the bodies in no range.
    pub default: f64,
    /// In ascending order.
    ranges: Vec<(Range<usize>, f64)>,
}

impl Softening {
    pub fn set_ranges(&mut self, ranges: impl IntoIterator<Item = (Range<usize>, f64)>) {
        self.ranges = ranges
            .into_iter()
            .filter(|(range, _)| !range.is_empty())
            .collect();
        self.ranges.sort_by_key(|(range, _)| range.start);
    }

    pub fn check(&self) -> Result<()> {
        for length in self
            .ranges
            .iter()
            .map(|(_, length)| *length)
            .chain([self.default])
        {
            let usable = length.is_finite() && length >= 0.0;
            require(usable, "the softening", length, "finite and not negative")?;
        }
        for [(first, _), (second, _)] in self.ranges.array_windows() {
            require(
                first.end <= second.start,
                "the softening ranges",
                [first, second],
                "disjoint",
            )?;
        }
        Ok(())
    }

    pub fn largest(&self) -> f64 {
        self.ranges
            .iter()
            .map(|range| range.1)
            .fold(self.default, f64::max)
    }

    pub fn is_uniform(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Cuts `0..count` into at least one piece, each with one length.
    pub fn pieces(&self, count: usize) -> Result<Vec<(Range<usize>, f64)>> {
        let mut pieces: Vec<(Range<usize>, f64)> = Vec::new();
        let mut extend_to = |end: usize, length: f64| match pieces.last_mut() {
            Some((last, own)) if last.start == last.end || *own == length => {
                (last.end, *own) = (end, length)
            }
            Some((last, _)) if last.end == end => {}
            last => {
                let start = last.map_or(0, |(last, _)| last.end);
                pieces.push((start..end, length));
            }
        };
        for (range, length) in &self.ranges {
            require(
                range.end <= count,
                "a softening range",
                range,
                format_args!("within 0..{count}"),
            )?;
            extend_to(range.start, self.default);
            extend_to(range.end, *length);
        }
        extend_to(count, self.default);
        Ok(pieces)
    }
}

/// Cuts the pieces further, so that each lies within `range` or outside it.
pub(crate) fn cut_at_ends(pieces: &mut Vec<(Range<usize>, f64)>, range: &Range<usize>) {
    for cut in [range.start, range.end] {
        let divides = |(piece, _): &(Range<usize>, f64)| piece.start < cut && cut < piece.end;
        if let Some(index) = pieces.iter().position(divides) {
            let (piece, length) = pieces[index].clone();
            pieces[index].0.end = cut;
            pieces.insert(index + 1, (cut..piece.end, length));
        }
    }
}
