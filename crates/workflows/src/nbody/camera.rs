//! What a movie shows, and from where.

use std::fmt;
use std::str::FromStr;

use corpuscle::{Renderer, render};
use glam::DVec3;

use crate::frame::Frame;
use crate::gravity::Bodies;
use crate::statistics::{quantile, sample_stride};
use crate::{Axis, Context, Error, Result, ranks};

/// What a movie shows.
#[derive(Clone, Debug, Default)]
pub struct Camera {
    /// The scale. By default a periodic box fits the frame, or else most of the luminous bodies.
    pub pixels_per_unit: Option<f64>,
    /// The width of the view, in place of the scale.
    pub width: Option<f64>,
    /// By default a periodic box's middle; else the origin if the scale is set, else the luminous bodies' middle.
    pub center: Option<[f64; 3]>,
    /// The line of sight.
    pub axis: Axis,
    /// By default those that a table names, or one for each particle type.
    pub populations: Vec<Population>,
}

/// Rows of the file that are drawn alike. As text it is `START..END[:luminous|dark][:RRGGBB]`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Population {
    /// The first row.
    pub start: usize,
    /// The row after the last; by default the end of the file.
    pub end: Option<usize>,
    /// Drawn as a dim haze instead of as stars.
    pub dark: bool,
    /// Red, green and blue.
    pub color: Option<[u8; 3]>,
}

impl FromStr for Population {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let mut words = text.split(':').map(str::trim);
        let (start, end) = (words.next().and_then(|range| range.split_once("..")))
            .ok_or("expected a range such as 0..1000")?;
        let index = |text: &str| match text {
            "" => Ok(None),
            _ => (text.parse().map(Some)).map_err(|_| format!("`{text}` is not an index")),
        };
        let mut population = Self {
            start: index(start)?.unwrap_or(0),
            end: index(end)?,
            ..Self::default()
        };
        for word in words {
            let digits = word.trim_start_matches('#');
            match (word, u32::from_str_radix(digits, 16).map(u32::to_be_bytes)) {
                ("luminous" | "dark", _) => population.dark = word == "dark",
                (_, Ok([_, red, green, blue])) if digits.len() == 6 => {
                    population.color = Some([red, green, blue])
                }
                _ => {
                    return Err(format!(
                        "`{word}` is not luminous, dark or a color such as ff8800"
                    ));
                }
            }
        }
        Ok(population)
    }
}

impl fmt::Display for Population {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let end = self.end.map_or(String::new(), |end| end.to_string());
        let look = if self.dark { "dark" } else { "luminous" };
        write!(formatter, "{}..{end}:{look}", self.start)?;
        (self.color.iter()).try_for_each(|[r, g, b]| write!(formatter, ":{r:02x}{g:02x}{b:02x}"))
    }
}

impl From<&render::Population> for Population {
    fn from(drawn: &render::Population) -> Self {
        Self {
            start: drawn.bodies().start,
            end: Some(drawn.bodies().end),
            dark: drawn.is_dark(),
            color: Some(drawn.rgb()),
        }
    }
}

impl Population {
    /// Luminous bodies before `row`, and dark ones from there on.
    pub fn split_at(row: usize) -> Vec<Self> {
        let luminous = Self {
            end: Some(row),
            ..Self::default()
        };
        let dark = Self {
            start: row,
            dark: true,
            ..Self::default()
        };
        vec![luminous, dark]
    }

    pub(super) fn parse_all(texts: &[String]) -> Result<Vec<Self>> {
        let in_file = |problem| Error::Input(format!("the file names a population, but {problem}"));
        (texts.iter().map(|text| text.parse().map_err(in_file))).collect()
    }

    /// The same bodies, counted among those that were kept.
    pub(super) fn among(&self, bodies: &Bodies) -> Self {
        let index = |row: usize| bodies.index_of_row(row.min(bodies.rows));
        Self {
            start: index(self.start),
            end: Some(index(self.end.unwrap_or(bodies.rows))),
            ..*self
        }
    }

    /// Gadget's types: gas, halo, disk, bulge, stars, black holes. Any further ones are dark too.
    fn of_type((index, rows): &(usize, std::ops::Range<usize>)) -> Self {
        let (dark, color) = match index {
            0 => (false, Some([70, 230, 170])),
            1 => (true, None),
            2 => (false, None),
            3 => (false, Some([255, 190, 110])),
            4 => (false, Some([255, 240, 190])),
            5 => (false, Some([255, 110, 255])),
            _ => (true, Some([150, 70, 255])),
        };
        Self {
            start: rows.start,
            end: Some(rows.end),
            dark,
            color,
        }
    }
}

impl Camera {
    /// Counted among the bodies that were kept.
    fn populations(&self, bodies: &Bodies, stored: &[Population]) -> Result<Vec<Population>> {
        let named = if self.populations.is_empty() {
            stored
        } else {
            &self.populations
        };
        for &Population { start, end, .. } in named {
            let (end, rows) = (end.unwrap_or(bodies.rows), bodies.rows);
            ensure!(
                start <= end && end <= rows,
                "the population {start}..{end} is not within the file's {rows} bodies"
            );
        }
        Ok(match named {
            [] if bodies.types.len() > 1 => bodies.types.iter().map(Population::of_type).collect(),
            [] => vec![Population::default().among(bodies)],
            _ => named
                .iter()
                .map(|population| population.among(bodies))
                .collect(),
        })
    }

    pub(super) fn renderer(
        &self,
        context: &Context,
        bodies: &Bodies,
        stored: &[Population],
        frame: &Frame,
        (columns, rows): (usize, usize),
    ) -> Result<Renderer> {
        let positions = &bodies.particles.positions;
        let (mut drawn, mut luminous, populations) =
            (Vec::new(), Vec::new(), self.populations(bodies, stored)?);
        let indices =
            |population: &Population| population.start..population.end.unwrap_or_default();
        let stride = sample_stride(
            populations
                .iter()
                .filter(|own| !own.dark)
                .map(|own| indices(own).len())
                .sum(),
        );
        for population in populations {
            let indices = indices(&population);
            let plain = if population.dark {
                render::Population::dark(indices)
            } else {
                luminous.extend(ranks::sample(
                    &bodies.ranks,
                    (positions, bodies.own.start),
                    indices.clone(),
                    stride,
                )?);
                render::Population::luminous(indices)
            };
            drawn.push(
                population
                    .color
                    .into_iter()
                    .fold(plain, render::Population::color),
            );
        }

        let [right, up] = self.axis.across();
        let subjects = if luminous.is_empty() {
            &bodies.sample(positions, 0..bodies.count)?
        } else {
            &luminous
        };
        let scale = (self.pixels_per_unit).or(self.width.map(|width| columns as f64 / width));
        let side = bodies.is_periodic().then(|| bodies.space.vectors()[0][0]);
        let scale = scale.or(side.map(|side| columns.min(rows) as f64 / side));
        let center = self.center.unwrap_or_else(|| match scale {
            Some(_) if side.is_some() => frame.center.into(),
            Some(_) => [0.0; 3],
            None => middle(subjects),
        });
        let scale = scale.unwrap_or_else(|| {
            let reach = |&point: &[f64; 3]| {
                let offset = (DVec3::from(point) - DVec3::from(center)).abs();
                (offset.dot(right) / columns as f64).max(offset.dot(up) / rows as f64)
            };
            // Nine bodies in ten fill two thirds of the frame, which leaves room to move.
            let scale = 1.0 / (3.0 * quantile(subjects.iter().map(reach), 0.9));
            if scale.is_finite() { scale } else { 1.0 }
        });
        let width = columns as f64 / scale;
        context.info(format!("view: {width:.4e} wide, centered on {center:?}"));
        let renderer = Renderer::new(columns, rows, scale).center(frame.to_local(center));
        Ok(renderer.axes(right, up).populations(drawn))
    }
}

/// Halfway between the outer deciles: between two galaxies, whatever a few stragglers do.
fn middle(points: &[[f64; 3]]) -> [f64; 3] {
    let decile = |axis: usize, fraction| quantile(points.iter().map(|point| point[axis]), fraction);
    [0, 1, 2].map(|axis| 0.5 * decile(axis, 0.1) + 0.5 * decile(axis, 0.9))
}
