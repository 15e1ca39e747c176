//! A map as a picture, a figure or an array.

use std::path::Path;

use corpuscle_io::figure::{self, Labels, Scale};
use corpuscle_io::map::Attribute;
use corpuscle_io::picture::{ColorMap, Picture};
use corpuscle_io::snapshot::Header;
use glam::DVec3;

use super::Map;
use super::view::View;
use crate::outputs::{PICTURES, has_extension};
use crate::precision::Grid;
use crate::units::{self, LengthUnit};
use crate::{Context, Result, Values};

/// How a map's pictures look.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// From values to colors.
    pub scale: ColorScale,
    /// The value at the bottom of the scale; by default it is chosen from the map.
    pub min: Option<f64>,
    /// The value at its top.
    pub max: Option<f64>,
    /// The colors.
    pub color_map: ColorMap,
    /// Frames the picture with axes, a scale bar and a color bar.
    pub figure: bool,
    /// The figure's title.
    pub title: Option<String>,
    /// The color bar's label; by default the quantity, in the file's units.
    pub label: Option<String>,
    /// The unit on the axes, such as `kpc` (physical) or `ckpc/h`. For a file without units it is
    /// only a label.
    pub length_unit: Option<String>,
}

/// From values to colors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColorScale {
    /// Logarithmic, unless the values are negative or close together.
    #[default]
    Auto,
    /// Logarithmic.
    Log,
    /// Linear.
    Linear,
}

/// What a map shows.
pub struct Caption<'a> {
    pub header: &'a Header,
    pub view: &'a View,
    pub unit: LengthUnit,
    pub weight: Option<&'a str>,
    pub field: Option<&'a str>,
}

impl Caption<'_> {
    fn quantity(&self) -> String {
        let (name, power) = if self.view.slice {
            ("density", '³')
        } else {
            ("column density", '²')
        };
        match (self.field, self.weight, units::names(self.header)) {
            (Some(field), ..) if self.view.slice => format!("{field} [code units]"),
            (Some(field), weight, _) => {
                format!(
                    "{field}, weighted by {} [code units]",
                    weight.unwrap_or("mass")
                )
            }
            (None, Some(weight), _) => format!("{name} of {weight} [code units]"),
            (None, None, Some((length, mass))) if length.contains('/') => {
                format!("{name} [({mass}) / ({length}){power}]")
            }
            (None, None, Some((length, mass))) => format!("{name} [{mass} / {length}{power}]"),
            (None, None, None) => format!("{name} [code units]"),
        }
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        let view = self.view;
        let vector = |vector: DVec3| Attribute::Numbers(vector.to_array().into());
        let mut attributes = vec![
            ("quantity", Attribute::Text(self.quantity())),
            ("center", vector(view.frame.center)),
            ("extent", Attribute::Numbers(view.extent.into())),
            ("right", vector(view.axes[0])),
            ("up", vector(view.axes[1])),
            (
                "pixel_area",
                Attribute::Number(view.projection().pixel_area()),
            ),
        ];
        if view.depth.is_finite() {
            attributes.push(("depth", Attribute::Number(view.depth)));
        }
        attributes.extend(units::attributes(self.header));
        attributes
    }
}

impl Style {
    pub(super) fn write(
        &self,
        context: &Context,
        path: &Path,
        caption: &Caption,
        map: &Map,
    ) -> Result<()> {
        if has_extension(path, &PICTURES) {
            return Ok(self.picture(context, caption, &map.values)?.save(path)?);
        }
        let (values, [columns, rows]) = (
            Values::scaled(map.values.clone(), 1.0, map.precision)?,
            map.pixels,
        );
        values.write_grid(path, Grid::Map([rows, columns]), &caption.attributes())
    }

    fn labels(&self, caption: &Caption) -> Labels {
        let Caption { view, unit, .. } = caption;
        // Along a coordinate axis the ticks are the file's coordinates; else they count from the center.
        let along = |axis: usize| DVec3::AXES.iter().position(|&unit| unit == view.axes[axis]);
        let range = |axis: usize| {
            let middle = along(axis).map_or(0.0, |index| view.frame.center[index]);
            let at = |side: f64| (middle + side * view.extent[axis]) * unit.factor;
            at(-0.5)..at(0.5)
        };
        let name = |axis: usize| {
            along(axis).map_or(["horizontal offset", "vertical offset"][axis], |index| {
                ["x", "y", "z"][index]
            })
        };
        let labels = Labels::new([range(0), range(1)])
            .axes(name(0), name(1))
            .length_unit(unit.name.as_deref().unwrap_or("code units"))
            .quantity(&self.label.clone().unwrap_or_else(|| caption.quantity()));
        self.title
            .as_deref()
            .into_iter()
            .fold(labels, Labels::title)
    }

    fn picture(&self, context: &Context, caption: &Caption, values: &[f64]) -> Result<Picture> {
        let scale = match self.scale {
            ColorScale::Auto => Scale::auto(values, self.min, self.max),
            ColorScale::Log => Scale::log(values, self.min, self.max),
            ColorScale::Linear => Scale::linear(values, self.min, self.max),
        }?;
        let ([columns, rows], [min, max]) = (caption.view.pixels, scale.limits());
        let kind = if scale.is_log() { "log" } else { "linear" };
        context.info(format!("colors: {kind} from {min:.3e} to {max:.3e}"));
        if !self.figure {
            return Ok(figure::plain(
                columns,
                rows,
                values,
                &scale,
                self.color_map,
            )?);
        }
        if let Some(name) = &caption.unit.name {
            let width = caption.view.extent[0] * caption.unit.factor;
            context.info(format!("view: {width:.4e} {name} wide"));
        }
        Ok(figure::annotated(
            columns,
            rows,
            values,
            &scale,
            self.color_map,
            &self.labels(caption),
        )?)
    }
}
