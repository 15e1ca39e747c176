//! What part of space a map shows.

use corpuscle::Projection;
use glam::DVec3;

use super::subjects::Subjects;
use crate::center::{Center, spin_axis};
use crate::frame::Frame;
use crate::input::Source;
use crate::space::Space;
use crate::units::Length;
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

/// A line of sight that follows from the angular momentum of the particles near the center.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Orientation {
    /// It points at the viewer, so the disk turns counterclockwise.
    FaceOn,
    /// It points up, so the disk lies horizontally.
    EdgeOn,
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
    /// Looks at a disk from above or from its side, in place of `axis` and `normal`.
    pub orientation: Option<Orientation>,
    /// The direction that is up; by default z, or y when looking along z.
    pub up: Option<[f64; 3]>,
    /// The middle of the view. With an `orientation` it is found by default.
    pub center: Option<Center>,
    /// Its width.
    pub width: Option<Length>,
    /// Its height; by default as the pixels have it.
    pub height: Option<Length>,
    /// Keeps the particles whose centers lie in a slab this thick.
    pub depth: Option<Length>,
    /// Maps the density in the plane through the center, instead of the column density.
    pub slice: bool,
}

#[derive(Clone)]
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
    /// Whether it is centered on something that was found.
    pub is_on_object: bool,
}

/// A view as far as it is known before the particles are framed, in the file's units.
pub struct Sight {
    /// Unit vectors: right, up and toward the viewer.
    pub axes: [DVec3; 3],
    center: Option<DVec3>,
    width: Option<f64>,
    height: Option<f64>,
    depth: Option<f64>,
}

impl ViewSettings {
    fn axes(&self, normal: Option<DVec3>, up: Option<DVec3>) -> Result<[DVec3; 3]> {
        let [right, usual_up] = self.axis.across();
        let up = up.unwrap_or(match normal {
            None => usual_up,
            Some(normal) if normal.x == 0.0 && normal.y == 0.0 => DVec3::Y,
            Some(_) => DVec3::Z,
        });
        let normal = normal.map_or(right.cross(usual_up), DVec3::normalize_or_zero);
        let Some(right) = up.cross(normal).try_normalize() else {
            refuse!("the line of sight and --up must be neither zero nor parallel");
        };
        Ok([right, normal.cross(right), normal])
    }

    /// Finds the center and the disk, if they are asked for.
    pub(super) fn sight(
        &self,
        context: &Context,
        source: &Source,
        types: &[usize],
        space: &Space,
    ) -> Result<Sight> {
        let in_file = |length| Length::resolve(length, &source.header);
        let (width, height, depth) = (
            in_file(&self.width)?,
            in_file(&self.height)?,
            in_file(&self.depth)?,
        );
        let center = self
            .center
            .clone()
            .or(self.orientation.map(|_| Center::Auto));
        let center = center
            .map(|center| center.find(context, source, space.domain()))
            .transpose()?;
        let (mut normal, mut up) = (self.normal.map(DVec3::from), self.up.map(DVec3::from));
        if let Some((orientation, center)) = self.orientation.zip(center) {
            ensure!(
                width.is_some() || !space.is_periodic() || source.header.cosmology.is_none(),
                "give --width, as the disk's axis is found from the particles in view, and by default \
                 that is the whole box"
            );
            let (frame, reach) = (
                Frame::new(space.domain(), center),
                width.map_or(f64::INFINITY, |width| 0.5 * width),
            );
            let spin = spin_axis(context, source, types, frame, reach)?;
            (normal, up) = match orientation {
                Orientation::FaceOn => (Some(spin), up),
                // From the bottom of the face-on picture.
                Orientation::EdgeOn => (Some(-self.axes(Some(spin), up)?[1]), Some(spin)),
            };
        }
        Ok(Sight {
            axes: self.axes(normal, up)?,
            center,
            width,
            height,
            depth,
        })
    }

    pub(super) fn resolve(
        &self,
        context: &Context,
        sight: Sight,
        subjects: &Subjects,
        space: &Space,
    ) -> Result<View> {
        let (axes, asked_center) = (sight.axes, sight.center);
        let sides = space.sides()?.filter(|_| space.is_periodic());
        let box_extent = sides.map(|sides| [0, 1].map(|axis| axes[axis].abs().dot(sides)));
        let (center, natural) = match (asked_center, sight.width) {
            (Some(center), Some(width)) => (center, Some(width)),
            _ => {
                let limit = box_extent.map_or(f64::INFINITY, |[a, b]| MAX_CUT_OUT * a.min(b));
                match subjects.framing(context, space, axes, asked_center, limit)? {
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

        let wanted = match sight.width.or(natural) {
            Some(width) => [width, sight.height.unwrap_or(width)],
            None => box_extent.unwrap_or([1.0; 2]),
        };
        let pixels = match self.pixels {
            Pixels::Both(pixels) => pixels,
            Pixels::LongerSide(count) => wanted.map(|side| {
                ((count as f64 * side / wanted[0].max(wanted[1])).round() as usize).max(1)
            }),
        };
        // The pixels are square unless both sides are given, by the user or by the box.
        let pixel = match sight.width {
            Some(width) => width / pixels[0] as f64,
            None => wanted[0] / pixels[0].min(pixels[1]) as f64,
        };
        let is_whole_box = sight.width.or(natural).is_none();
        let stretch = space
            .periodic()
            .map(|repeats| if repeats { 1.0 } else { PERIOD_WITH_WALLS });
        Ok(View {
            pixels,
            extent: match is_whole_box || sight.height.is_some() {
                true => wanted,
                false => pixels.map(|count| count as f64 * pixel),
            },
            depth: sight.depth.unwrap_or(f64::INFINITY),
            slice: self.slice,
            frame: Frame::new(space.domain(), center),
            axes,
            is_on_object: asked_center.is_some() && !matches!(self.center, Some(Center::At(_))),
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
