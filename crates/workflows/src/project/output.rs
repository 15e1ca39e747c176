//! A map as a picture, a figure or an array.

use std::borrow::Cow;
use std::path::Path;

use corpuscle_io::figure::{self, Figure, Labels, Scale};
use corpuscle_io::map::Attribute;
use corpuscle_io::picture::{ColorMap, Picture};
use corpuscle_io::snapshot::Header;
use glam::DVec3;

use super::Map;
use super::view::View;
use crate::outputs::{FIGURES, PICTURES, has_extension};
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
    /// Frames the picture with axes, a scale bar and a color bar. A PDF, an SVG and several fields always
    /// have those.
    pub figure: bool,
    /// The frames a second of a movie; by default 10.
    pub frames_per_second: Option<f64>,
    /// The figure's title. In a movie it is by default the redshift or the time.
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

/// The map of one field.
pub struct Panel {
    pub map: Map,
    pub caption: Caption,
}

/// The first map, with the others in it.
pub fn joined(panels: Vec<Panel>) -> Map {
    let mut further = Vec::from_iter(panels.into_iter().map(|panel| panel.map));
    let first = further.remove(0);
    Map { further, ..first }
}

/// The scale that suits a field by default.
#[derive(Clone, Copy, PartialEq)]
pub enum Range {
    /// As its values suggest.
    Any,
    Linear,
    /// Linear, with zero in the middle.
    Signed,
}

/// What a map shows.
pub struct Caption {
    pub header: Header,
    pub view: View,
    pub weight: Option<String>,
    pub field: Option<String>,
    pub range: Range,
    /// The powers of mass and length, if it is a density in the file's units.
    pub density_powers: Option<[i32; 2]>,
}

impl Caption {
    fn quantity(&self, unit: Option<&str>) -> String {
        let density = if self.view.slice {
            "density"
        } else {
            "column density"
        };
        let name = match (self.field.as_deref(), self.weight.as_deref()) {
            (Some(field), _) if self.view.slice => field.to_owned(),
            (Some(field), weight) => format!("{field}, weighted by {}", weight.unwrap_or("mass")),
            (None, Some(weight)) => format!("{density} of {weight}"),
            (None, None) => density.to_owned(),
        };
        format!("{name} [{}]", unit.unwrap_or("code units"))
    }

    fn attributes(&self, map: &Map) -> Vec<(&'static str, Attribute)> {
        let view = &self.view;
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
        attributes.extend(units::attributes(&self.header));
        attributes
    }
}

/// A map as it is painted.
pub struct Painting<'a> {
    pixels: [usize; 2],
    pub values: Cow<'a, [f64]>,
    unit: String,
    range: Range,
    /// `None` for a plain picture.
    pub labels: Option<Labels>,
}

/// A scale, and the colors that suit it.
pub type Coloring = (Scale, ColorMap);

impl Painting<'_> {
    /// The same, with other values.
    pub fn with(&self, values: Vec<f64>) -> Painting<'static> {
        Painting {
            values: values.into(),
            unit: self.unit.clone(),
            labels: self.labels.clone(),
            ..*self
        }
    }

    pub fn plain(&self, (scale, colors): &Coloring) -> Result<Picture> {
        Ok(figure::plain(
            self.pixels[0],
            self.pixels[1],
            &self.values,
            scale,
            *colors,
        )?)
    }
}

/// Up to three paintings in a row, or else two rows. It is `None` for a plain picture.
pub fn figure(paintings: &[Painting], colorings: &[Coloring]) -> Result<Option<Figure>> {
    let mut panels = Vec::new();
    for (
        Painting {
            pixels: [columns, rows],
            values,
            labels,
            ..
        },
        (scale, colors),
    ) in paintings.iter().zip(colorings)
    {
        let Some(labels) = labels else {
            return Ok(None);
        };
        panels.push(Figure::map(
            *columns, *rows, values, scale, *colors, labels,
        )?);
    }
    let columns = if panels.len() <= 3 {
        3
    } else {
        panels.len().div_ceil(2)
    };
    Ok(Some(Figure::grid(panels, columns)?))
}

impl Style {
    pub(super) fn write(&self, context: &Context, path: &Path, panels: &[Panel]) -> Result<()> {
        if has_extension(path, &FIGURES) {
            let paintings = self.paintings(panels, !has_extension(path, &PICTURES))?;
            let coloring = |painting| self.coloring(context, painting);
            let colorings = paintings.iter().map(coloring).collect::<Result<Vec<_>>>()?;
            if let Some((width, unit)) = self
                .width(&panels[0].caption)?
                .filter(|_| paintings[0].labels.is_some())
            {
                context.info(format!("view: {width:.4e} {unit} wide"));
            }
            return Ok(match figure(&paintings, &colorings)? {
                Some(figure) => figure.save(path),
                None => paintings[0].plain(&colorings[0])?.save(path),
            }?);
        }
        let Panel { map, caption } = &panels[0];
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

    pub(super) fn coloring(&self, context: &Context, painting: &Painting) -> Result<Coloring> {
        let (values, range) = (&painting.values[..], painting.range);
        let mut scale = match (self.scale, range) {
            (ColorScale::Auto, Range::Any) => Scale::auto(values, self.min, self.max),
            (ColorScale::Log, _) => Scale::log(values, self.min, self.max),
            _ => Scale::linear(values, self.min, self.max),
        }?;
        let [low, high] = scale.limits();
        let is_chosen = self.min.is_none() && self.max.is_none() && !scale.is_log();
        if is_chosen && (range == Range::Signed || low < 0.0 && high > 0.0) {
            let reach = high.max(-low);
            scale = Scale::linear(values, Some(-reach), Some(reach))?;
        }
        let [low, high] = scale.limits();
        let kind = if scale.is_log() { "log" } else { "linear" };
        context.info(
            format!(
                "colors: {kind} from {low:.3e} to {high:.3e} {}",
                painting.unit
            )
            .trim_end(),
        );
        let usual = if low == -high {
            ColorMap::BlueRed
        } else {
            ColorMap::default()
        };
        Ok((scale, self.color_map.unwrap_or(usual)))
    }

    fn length(&self, Caption { header, view, .. }: &Caption) -> Result<Conversion> {
        match self.length_unit.as_deref() {
            None => Conversion::for_figure(header, [0, 1], None, view.extent[0]),
            asked => Conversion::for_axes(header, asked, false),
        }
    }

    /// In the unit of the axes, if that has a name.
    fn width(&self, caption: &Caption) -> Result<Option<(f64, String)>> {
        let Conversion { name, factor } = self.length(caption)?;
        Ok(name.map(|name| (caption.view.extent[0] * factor, name)))
    }

    pub(super) fn paintings<'a>(
        &self,
        panels: &'a [Panel],
        needs_figure: bool,
    ) -> Result<Vec<Painting<'a>>> {
        let is_figure = self.figure || needs_figure || panels.len() > 1;
        // Limits and a label that the user gave are in the map's unit, so the color bar stays in it.
        let is_free = is_figure && self.min.or(self.max).is_none() && self.label.is_none();
        let painting = |Panel { map, caption }: &'a Panel| {
            let (header, view) = (&caption.header, &caption.view);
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
            let quantity = caption.quantity(unit.name.as_deref());
            let length = is_figure.then(|| self.length(caption)).transpose()?;
            Ok(Painting {
                pixels: map.pixels,
                values,
                unit: unit.name.unwrap_or_default(),
                range: caption.range,
                labels: length.map(|length| self.labels(view, &length, &quantity)),
            })
        };
        panels.iter().map(painting).collect()
    }
}
