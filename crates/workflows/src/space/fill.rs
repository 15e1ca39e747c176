//! Whether particles fill a box.

use std::fmt;

use glam::DVec3;

use super::{Cell, domain_of};
use crate::frame::Frame;

/// The share of the particles that may be strays.
const STRAYS: f64 = 0.01;
/// The rest must fit this many box lengths, which allows for coordinates that are not yet wrapped.
const MAX_SPAN: f64 = 1.05;
/// The longest stretch, in box lengths, that may be nearly empty.
const MAX_GAP: f64 = 0.25;
/// N random points leave a gap of this over N with a chance of about N e⁻¹².
const CHANCE_GAP: f64 = 12.0;

/// How a sample of particles lies in a box.
#[derive(Clone, Copy)]
pub struct Fill {
    pub is_filled: bool,
    /// Whether they spread over more than one box.
    pub overflows: bool,
    /// Whether they fit the box, and reach from face to face along at least one axis.
    pub spans_an_axis: bool,
    extent: DVec3,
    sides: DVec3,
}

impl Fill {
    /// Only the periodic axes of `cell` count, and of those only the ones that the particles
    /// spread along at all.
    pub fn of(sample: &[[f64; 3]], cell: Cell) -> Self {
        let frame = Frame::of_box(domain_of(Some(cell)));
        let corner = |start: DVec3, pick: fn(DVec3, DVec3) -> DVec3| {
            sample.iter().map(|&point| point.into()).fold(start, pick)
        };
        let extent = corner(DVec3::NEG_INFINITY, DVec3::max) - corner(DVec3::INFINITY, DVec3::min);
        let (mut overflows, mut has_gap, mut longest) = (false, false, 0f64);
        let (count, strays) = (sample.len(), (STRAYS * sample.len() as f64) as usize);
        for axis in (0..3).filter(|&axis| cell.periodic[axis] && count > 1) {
            let mut along = Vec::from_iter(sample.iter().map(|&at| frame.in_periods(at)[axis]));
            along.sort_by(f64::total_cmp);
            let span = along[count - 1] - along[0];
            if span == 0.0 {
                continue;
            }
            longest = longest.max(span);
            let mut windows = along.windows(count - strays);
            overflows |= !windows.any(|kept| kept[kept.len() - 1] - kept[0] <= MAX_SPAN);

            along.iter_mut().for_each(|x| *x = x.rem_euclid(1.0));
            along.sort_by(f64::total_cmp);
            let round_the_box = |at: usize| along[at % count] + (at / count) as f64;
            let gaps = (0..count).map(|at| round_the_box(at + 1 + strays / 2) - along[at]);
            has_gap |= gaps.fold(0.0, f64::max) > MAX_GAP.max(CHANCE_GAP / count as f64);
        }
        // However few they are, particles within a hundredth of the box do not fill it.
        let is_speck = longest > 0.0 && longest < 0.01;
        Self {
            is_filled: !overflows && !has_gap && !is_speck,
            overflows,
            spans_an_axis: !overflows && longest > 0.9,
            extent,
            sides: DVec3::from(cell.vectors.map(|edge| DVec3::from(edge).length())),
        }
    }
}

/// Follows "the particles".
impl fmt::Display for Fill {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = |vector: DVec3| vector.to_array().map(|x| format!("{x:.3e}")).join(" × ");
        let verb = if self.overflows { "fit" } else { "fill" };
        let (extent, sides) = (sizes(self.extent), sizes(self.sides));
        write!(
            formatter,
            "span about {extent} and do not {verb} a box of {sides}"
        )
    }
}

#[test]
fn any_image_of_the_box_is_filled_but_no_other_size() {
    let mut random = fastrand::Rng::with_seed(1);
    for count in [50, 1000, 20_000] {
        let points = Vec::from_iter((0..count).map(|_| [(); 3].map(|()| random.f64())));
        for (scale, shift, is_filled) in [
            (100.0, 0.0, true),
            (100.0, -50.0, true),
            (102.0, 730.0, true),
            (70.0, 0.0, false),
            (143.0, 0.0, false),
            (0.1, 0.0, false),
            (1e5, 0.0, false),
        ] {
            let moved = Vec::from_iter(points.iter().map(|at| at.map(|x| scale * x + shift)));
            let fill = Fill::of(&moved, Cell::orthogonal([100.0; 3]));
            assert_eq!(fill.is_filled, is_filled, "{count} points over {scale}");
        }
    }
}
