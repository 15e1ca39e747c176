//! What part of space a map shows.

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use corpuscle::Projection;
use glam::DVec3;

use super::stream::Source;
use crate::values::{self, Axis};
use crate::wrapping::Wrapping;

#[derive(Args)]
#[command(next_help_heading = "View")]
pub struct ViewOptions {
    /// N pixels along the view's longer side, or COLUMNSxROWS
    #[arg(long, default_value = "1024", value_parser = pixels)]
    pixels: Pixels,
    /// The line of sight
    #[arg(long, default_value = "z", ignore_case = true)]
    axis: Axis,
    /// Any line of sight instead of --axis, pointing at the viewer
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    #[arg(conflicts_with = "axis")]
    normal: Option<[f64; 3]>,
    /// The direction that is up in the picture [default: z, or y when looking along z]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    up: Option<[f64; 3]>,
    /// The middle of the view [default: that of a periodic box, else of the particles]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    center: Option<[f64; 3]>,
    /// The view's width [default: a periodic box's, else enough for every particle]
    #[arg(long, value_name = "W", value_parser = values::positive)]
    width: Option<f64>,
    /// The view's height [default: as the pixels have it]
    #[arg(long, value_name = "H", value_parser = values::positive, requires = "width")]
    height: Option<f64>,
    /// Keep the particles whose centers lie in a slab this thick
    #[arg(long, value_name = "D", value_parser = values::positive)]
    depth: Option<f64>,
    /// Map the density in the plane through the center, instead of the column density
    #[arg(long, conflicts_with = "depth")]
    slice: bool,
    #[command(flatten)]
    pub wrapping: Wrapping,
}

#[derive(Clone, Copy)]
enum Pixels {
    LongerSide(usize),
    Both([usize; 2]),
}

fn pixels(text: &str) -> Result<Pixels, String> {
    let (columns, rows) = values::size(text)?;
    Ok(text
        .trim()
        .parse()
        .map_or(Pixels::Both([columns, rows]), Pixels::LongerSide))
}

pub struct View {
    pub pixels: [usize; 2],
    pub extent: [f64; 2],
    pub depth: f64,
    pub slice: bool,
    pub center: [f64; 3],
    /// Unit vectors: right, up and toward the viewer.
    pub axes: [DVec3; 3],
    pub periodic_box: Option<[f64; 3]>,
}

impl ViewOptions {
    fn axes(&self) -> Result<[DVec3; 3]> {
        let [right, up] = self.axis.across().map(|axis| DVec3::AXES[axis]);
        let normal = self.normal.map_or(right.cross(up), |normal| {
            DVec3::from(normal).normalize_or_zero()
        });
        let upright = if normal.x == 0.0 && normal.y == 0.0 {
            DVec3::Y
        } else {
            DVec3::Z
        };
        let up = self.up.map_or(
            if self.normal.is_some() { upright } else { up },
            DVec3::from,
        );
        let right = up.cross(normal).try_normalize();
        let right =
            right.context("the line of sight and --up must be neither zero nor parallel")?;
        Ok([right, normal.cross(right), normal])
    }

    pub fn resolve(&self, source: &Source, periodic_box: Option<[f64; 3]>) -> Result<View> {
        let axes = self.axes()?;
        let (center, natural) = match (periodic_box, self.center, self.width) {
            (Some(sides), center, _) => {
                let sides = DVec3::from(sides);
                (
                    center.map_or(0.5 * sides, DVec3::from),
                    [0, 1].map(|axis| axes[axis].abs().dot(sides)),
                )
            }
            (None, Some(center), Some(width)) => (center.into(), [width; 2]),
            (None, center, _) => {
                let [low, high] = source.bounds(axes)?;
                let middle = 0.5 * (low + high);
                let center = center.map_or(
                    middle.x * axes[0] + middle.y * axes[1] + middle.z * axes[2],
                    DVec3::from,
                );
                let seen = DVec3::from(axes.map(|axis| axis.dot(center)));
                // A little more, so that a point on the rim is not halved.
                let side = 2.02 * (high - seen).max(seen - low).truncate().max_element();
                (center, [if side > 0.0 { side } else { 1.0 }; 2])
            }
        };

        let whole_box = periodic_box.is_some() && self.width.is_none();
        let wanted = self
            .width
            .map_or(natural, |width| [width, self.height.unwrap_or(width)]);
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
        let extent = if whole_box || self.height.is_some() {
            wanted
        } else {
            pixels.map(|count| count as f64 * pixel)
        };
        ensure!(
            center.is_finite(),
            "the particles are too far apart to find their middle: give --center"
        );
        let depth = self.depth.unwrap_or(f64::INFINITY);
        Ok(View {
            pixels,
            extent,
            depth,
            slice: self.slice,
            center: center.into(),
            axes,
            periodic_box,
        })
    }
}

impl View {
    /// For positions that are already relative to the center.
    pub fn projection(&self) -> Projection {
        let projection =
            Projection::new(self.pixels[0], self.pixels[1], self.extent[0]).height(self.extent[1]);
        let projection = projection
            .axes(self.axes[0], self.axes[1])
            .depth(self.depth)
            .slice(self.slice);
        self.periodic_box
            .into_iter()
            .fold(projection, Projection::periodic)
    }

    /// The nearest image of `position`, from the center.
    pub fn relative(&self, position: [f64; 3]) -> DVec3 {
        let offset = DVec3::from(position) - DVec3::from(self.center);
        self.periodic_box.map(DVec3::from).map_or(offset, |sides| {
            offset - sides * (offset / sides + 0.5).floor()
        })
    }

    /// The corners of a box in space that holds the view.
    pub fn region(&self) -> [[f64; 3]; 2] {
        let depth = if self.slice {
            0.0
        } else {
            self.depth.min(1e300)
        };
        let reach = 0.5
            * (self.extent[0] * self.axes[0].abs()
                + self.extent[1] * self.axes[1].abs()
                + depth * self.axes[2].abs());
        [-1.0, 1.0].map(|side| (DVec3::from(self.center) + side * reach).into())
    }
}
