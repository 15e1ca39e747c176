//! What part of space a map shows.

use corpuscle::Projection;
use glam::DVec3;

use super::draw::Subject;
use crate::frame::Frame;
use crate::space::Space;
use crate::{Axis, Context, Result};

/// In a periodic box, particles that span less than this share of it are framed by themselves.
const MAX_CUT_OUT: f64 = 0.25;

/// A map is periodic along all axes or none, so an axis with walls gets this many times its side
/// as its period.
const PERIOD_WITH_WALLS: f64 = 1024.0;

/// The size of a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pixels {
    /// This many along the view's longer side.
    LongerSide(usize),
    /// Columns and rows.
    Both([usize; 2]),
}

impl Default for Pixels {
    fn default() -> Self {
        Self::LongerSide(1024)
    }
}

/// What part of space a map shows. By default that is a periodic box, or else, as for a cut-out of
/// one, every particle's whole support.
#[derive(Clone, Debug, Default)]
pub struct ViewSettings {
    /// The size of the map.
    pub pixels: Pixels,
    /// The line of sight.
    pub axis: Axis,
    /// Any line of sight in place of `axis`, pointing at the viewer.
    pub normal: Option<[f64; 3]>,
    /// The direction that is up; by default z, or y when looking along z.
    pub up: Option<[f64; 3]>,
    /// The middle of the view.
    pub center: Option<[f64; 3]>,
    /// Its width.
    pub width: Option<f64>,
    /// Its height; by default as the pixels have it.
    pub height: Option<f64>,
    /// Keeps the particles whose centers lie in a slab this thick.
    pub depth: Option<f64>,
    /// Maps the density in the plane through the center, instead of the column density.
    pub slice: bool,
}

pub struct View {
    pub pixels: [usize; 2],
    pub extent: [f64; 2],
    pub depth: f64,
    pub slice: bool,
    /// Centered on the view.
    pub frame: Frame,
    /// Unit vectors: right, up and toward the viewer.
    pub axes: [DVec3; 3],
    pub periods: Option<DVec3>,
}

impl ViewSettings {
    fn axes(&self) -> Result<[DVec3; 3]> {
        let [right, up] = self.axis.across();
        let normal = (self.normal).map_or(right.cross(up), |normal| {
            DVec3::from(normal).normalize_or_zero()
        });
        let up = match (self.up, self.normal) {
            (Some(up), _) => up.into(),
            (None, None) => up,
            (None, Some(_)) if normal.x == 0.0 && normal.y == 0.0 => DVec3::Y,
            (None, Some(_)) => DVec3::Z,
        };
        let Some(right) = up.cross(normal).try_normalize() else {
            refuse!("the line of sight and --up must be neither zero nor parallel");
        };
        Ok([right, normal.cross(right), normal])
    }

    pub(super) fn resolve(
        &self,
        context: &Context,
        subject: &Subject,
        space: &Space,
    ) -> Result<View> {
        let axes = self.axes()?;
        let sides = space.sides()?.filter(|_| space.is_periodic());
        let box_extent = sides.map(|sides| [0, 1].map(|axis| axes[axis].abs().dot(sides)));
        let asked_center = self.center.map(DVec3::from);
        let (center, natural) = match (asked_center, self.width) {
            (Some(center), Some(width)) => (center, Some(width)),
            _ => {
                let limit = box_extent.map_or(f64::INFINITY, |[a, b]| MAX_CUT_OUT * a.min(b));
                match subject.framing(context, space, axes, asked_center, limit)? {
                    Some((center, side)) => (center, Some(side)),
                    None => (
                        asked_center.unwrap_or(0.5 * sides.unwrap_or_default()),
                        None,
                    ),
                }
            }
        };
        ensure!(
            center.is_finite(),
            "the particles are too far apart to find their middle: give --center"
        );

        let wanted = match self.width.or(natural) {
            Some(width) => [width, self.height.unwrap_or(width)],
            None => box_extent.unwrap_or([1.0; 2]),
        };
        let pixels = match self.pixels {
            Pixels::Both(pixels) => pixels,
            Pixels::LongerSide(count) => wanted.map(|side| {
                ((count as f64 * side / wanted[0].max(wanted[1])).round() as usize).max(1)
            }),
        };
        // The pixels are square unless both sides are given, by the user or by the box.
        let pixel = match self.width {
            Some(width) => width / pixels[0] as f64,
            None => wanted[0] / pixels[0].min(pixels[1]) as f64,
        };
        let is_whole_box = self.width.or(natural).is_none();
        let stretch = space
            .periodic()
            .map(|repeats| if repeats { 1.0 } else { PERIOD_WITH_WALLS });
        Ok(View {
            pixels,
            extent: match is_whole_box || self.height.is_some() {
                true => wanted,
                false => pixels.map(|count| count as f64 * pixel),
            },
            depth: self.depth.unwrap_or(f64::INFINITY),
            slice: self.slice,
            frame: Frame::new(space.domain(), center),
            axes,
            periods: sides.map(|sides| sides * DVec3::from(stretch)),
        })
    }
}

impl View {
    /// For positions in the view's frame.
    pub fn projection(&self) -> Projection {
        let projection = Projection::new(self.pixels[0], self.pixels[1], self.extent[0])
            .height(self.extent[1])
            .axes(self.axes[0], self.axes[1])
            .depth(self.depth)
            .slice(self.slice);
        self.periods
            .into_iter()
            .fold(projection, Projection::periodic)
    }

    /// Whether its axes are those of space.
    pub fn is_aligned(&self) -> bool {
        self.axes.iter().all(|axis| axis.abs().max_element() == 1.0)
    }

    /// The corners of a box in space that holds the view.
    pub fn region(&self) -> [[f64; 3]; 2] {
        let depth = if self.slice {
            0.0
        } else {
            self.depth.min(1e300)
        };
        let [right, up, normal] = self.axes.map(DVec3::abs);
        let reach = 0.5 * (self.extent[0] * right + self.extent[1] * up + depth * normal);
        [-1.0, 1.0].map(|side| (self.frame.center + side * reach).into())
    }
}
