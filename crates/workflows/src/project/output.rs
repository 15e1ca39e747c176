//! A map as a picture, a figure or an array.

use std::borrow::Cow;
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
use crate::units::{self, Conversion};
use crate::{Context, Result, Values};

/// How a map's pictures look.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// From values to colors.
    pub scale: ColorScale,
    /// The value at the bottom of the scale, in the map's unit; by default it is chosen from the map.
    pub min: Option<f64>,
    /// The value at its top.
    pub max: Option<f64>,
    /// The colors; by default magma, or blue and red for a signed field.
    pub color_map: Option<ColorMap>,
    /// Frames the picture with axes, a scale bar and a color bar.
    pub figure: bool,
    /// The figure's title.
    pub title: Option<String>,
    /// The color bar's label; by default the quantity and its unit.
    pub label: Option<String>,
    /// The unit on the axes, such as `kpc` (physical) or `ckpc/h`. By default it is physical.
    /// For a file without units it is only a label.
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
    pub weight: Option<&'a str>,
    pub field: Option<&'a str>,
    /// Whether its zero belongs in the middle of the scale, whatever the values.
    pub is_signed: bool,
    /// The powers of mass and length, if it is a density in the file's units.
    pub density_powers: Option<[i32; 2]>,
}

impl Caption<'_> {
    fn quantity(&self, unit: Option<&str>) -> String {
        let density = if self.view.slice {
            "density"
        } else {
            "column density"
        };
        let name = match (self.field, self.weight) {
            (Some(field), _) if self.view.slice => field.to_owned(),
            (Some(field), weight) => format!("{field}, weighted by {}", weight.unwrap_or("mass")),
            (None, Some(weight)) => format!("{density} of {weight}"),
            (None, None) => density.to_owned(),
        };
        format!("{name} [{}]", unit.unwrap_or("code units"))
    }

    fn attributes(&self, map: &Map) -> Vec<(&'static str, Attribute)> {
        let view = self.view;
        let vector = |vector: DVec3| Attribute::Numbers(vector.to_array().into());
        let mut attributes = vec![
            (
                "quantity",
                Attribute::Text(self.quantity(map.unit.as_deref())),
            ),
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
        attributes.extend((map.unit.clone()).map(|unit| ("unit", Attribute::Text(unit))));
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
            return Ok(self.picture(context, caption, map)?.save(path)?);
        }
        let (values, [columns, rows]) = (
            Values::scaled(map.values.clone(), 1.0, map.precision)?,
            map.pixels,
        );
        values.write_grid(path, Grid::Map([rows, columns]), &caption.attributes(map))
    }

    fn labels(&self, view: &View, unit: &Conversion, quantity: &str) -> Labels {
        // Along a coordinate axis the ticks are the file's coordinates. Else, and around an object, they
        // count from the center.
        let along = |axis: usize| {
            (DVec3::AXES.iter()).position(|&unit| unit == view.axes[axis] && !view.is_on_object)
        };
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
            .quantity(self.label.as_deref().unwrap_or(quantity));
        self.title
            .as_deref()
            .into_iter()
            .fold(labels, Labels::title)
    }

    /// The scale, and the colors that suit it.
    fn colors(&self, values: &[f64], is_signed: bool) -> Result<(Scale, ColorMap)> {
        let mut scale = match (self.scale, is_signed) {
            (ColorScale::Auto, false) => Scale::auto(values, self.min, self.max),
            (ColorScale::Log, _) => Scale::log(values, self.min, self.max),
            _ => Scale::linear(values, self.min, self.max),
        }?;
        let [low, high] = scale.limits();
        let is_chosen = self.min.is_none() && self.max.is_none() && !scale.is_log();
        if is_chosen && (is_signed || low < 0.0 && high > 0.0) {
            let reach = high.max(-low);
            scale = Scale::linear(values, Some(-reach), Some(reach))?;
        }
        let [low, high] = scale.limits();
        let usual = if low == -high {
            ColorMap::BlueRed
        } else {
            ColorMap::default()
        };
        Ok((scale, self.color_map.unwrap_or(usual)))
    }

    fn picture(&self, context: &Context, caption: &Caption, map: &Map) -> Result<Picture> {
        let (header, view, [columns, rows]) = (caption.header, caption.view, map.pixels);
        // Limits and a label that the user gave are in the map's unit, so the color bar stays in it.
        let is_free = self.figure && self.min.or(self.max).is_none() && self.label.is_none();
        let unit = match caption.density_powers.filter(|_| is_free) {
            Some(powers) => Conversion::for_figure(header, powers, None, view.extent[0])?,
            None => Conversion {
                name: map.unit.clone(),
                factor: 1.0,
            },
        };
        let mut values = Cow::from(&map.values);
        if unit.factor != 1.0 {
            values
                .to_mut()
                .iter_mut()
                .for_each(|value| *value *= unit.factor);
        }
        let (scale, colors) = self.colors(&values, caption.is_signed)?;
        let ([min, max], kind) = (
            scale.limits(),
            if scale.is_log() { "log" } else { "linear" },
        );
        let name = unit.name.as_deref().unwrap_or_default();
        context.info(format!("colors: {kind} from {min:.3e} to {max:.3e} {name}").trim_end());
        if !self.figure {
            return Ok(figure::plain(columns, rows, &values, &scale, colors)?);
        }
        let length = match self.length_unit.as_deref() {
            None => Conversion::for_figure(header, [0, 1], None, view.extent[0])?,
            asked => Conversion::for_axes(header, asked, false)?,
        };
        if let Some(name) = &length.name {
            context.info(format!(
                "view: {:.4e} {name} wide",
                view.extent[0] * length.factor
            ));
        }
        let labels = self.labels(view, &length, &caption.quantity(unit.name.as_deref()));
        Ok(figure::annotated(
            columns, rows, &values, &scale, colors, &labels,
        )?)
    }
}
