//! What `nbody` films, and from where.

use std::num::NonZeroUsize;
use std::str::FromStr;

use anyhow::{Result, ensure};
use clap::Args;
use corpuscle::Renderer;
use corpuscle::render::Population;

use crate::bodies::{Loaded, quantile};
use crate::input::Input;
use crate::values::{self, Axis};

#[derive(Args)]
#[command(next_help_heading = "Movie")]
pub struct Camera {
    /// The scale [default: to fit most of the luminous bodies]
    #[arg(long, value_name = "S", value_parser = values::positive, requires = "output")]
    pixels_per_unit: Option<f64>,
    /// The width of the view in the file's units, instead of --pixels-per-unit
    #[arg(long, value_name = "W", value_parser = values::positive, requires = "output")]
    #[arg(conflicts_with = "pixels_per_unit")]
    width: Option<f64>,
    /// The middle of the view [default: the origin if a scale is given, else the luminous bodies' middle]
    #[arg(long, value_name = "X,Y,Z", value_parser = values::list::<3>, allow_hyphen_values = true)]
    #[arg(requires = "output")]
    center: Option<[f64; 3]>,
    /// The line of sight
    #[arg(long, default_value = "z", ignore_case = true)]
    axis: Axis,
    /// Bodies before this index of the file are luminous, the others dark
    #[arg(
        long,
        value_name = "INDEX",
        requires = "output",
        conflicts_with = "population"
    )]
    split: Option<usize>,
    /// Draw these indices of the file, as START..END[:luminous|dark][:RRGGBB]; may be repeated
    /// [default: a color for each particle type]
    #[arg(long, value_name = "RANGE", requires = "output")]
    population: Vec<Selection>,
}

/// A population as the user names it, by indices into the whole file.
#[derive(Clone, Copy, Default)]
struct Selection {
    start: usize,
    end: Option<usize>,
    dark: bool,
    color: Option<[u8; 3]>,
}

impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase();
        let mut words = text.split(':').map(str::trim);
        let (start, end) = (words.next().and_then(|range| range.split_once("..")))
            .ok_or("expected a range such as 0..1000")?;
        let index = |text: &str| match text {
            "" => Ok(None),
            _ => text
                .parse()
                .map(Some)
                .map_err(|_| format!("`{text}` is not an index")),
        };
        let mut selection = Self {
            start: index(start)?.unwrap_or(0),
            end: index(end)?,
            ..Self::default()
        };
        for word in words {
            let digits = word.trim_start_matches('#');
            match (word, u32::from_str_radix(digits, 16).map(u32::to_be_bytes)) {
                ("luminous" | "dark", _) => selection.dark = word == "dark",
                (_, Ok([_, red, green, blue])) if digits.len() == 6 => {
                    selection.color = Some([red, green, blue])
                }
                _ => {
                    return Err(format!(
                        "`{word}` is not luminous, dark or a color such as ff8800"
                    ));
                }
            }
        }
        Ok(selection)
    }
}

/// Gadget's types: gas, halo, disk, bulge, stars, black holes. Any further ones are dark too.
fn selections_by_type(input: &Input, every: NonZeroUsize) -> Vec<Selection> {
    let in_file = |kept: usize| kept.saturating_mul(every.get()).min(input.rows);
    let selections = input.types.iter().map(|(index, bodies)| {
        let (dark, color) = match index {
            0 => (false, Some([70, 230, 170])),
            1 => (true, None),
            2 => (false, None),
            3 => (false, Some([255, 190, 110])),
            4 => (false, Some([255, 240, 190])),
            5 => (false, Some([255, 110, 255])),
            _ => (true, Some([150, 70, 255])),
        };
        Selection {
            start: in_file(bodies.start),
            end: Some(in_file(bodies.end)),
            dark,
            color,
        }
    });
    selections.collect()
}

impl Camera {
    fn selections(&self, input: &Input, every: NonZeroUsize) -> Vec<Selection> {
        let all = Selection::default();
        match self.split {
            Some(split) => vec![
                Selection {
                    end: Some(split),
                    ..all
                },
                Selection {
                    start: split,
                    dark: true,
                    ..all
                },
            ],
            None if !self.population.is_empty() => self.population.clone(),
            None if input.types.len() > 1 => selections_by_type(input, every),
            None => vec![all],
        }
    }

    pub fn renderer<T>(
        &self,
        loaded: &Loaded<T>,
        every: NonZeroUsize,
        (columns, rows): (usize, usize),
    ) -> Result<Renderer> {
        let (mut populations, mut luminous) = (Vec::new(), Vec::new());
        for selection in self.selections(&loaded.input, every) {
            let (start, end) = (selection.start, selection.end.unwrap_or(loaded.input.rows));
            ensure!(
                start <= end && end <= loaded.input.rows,
                "the population {start}..{end} is not within the file's {} bodies",
                loaded.input.rows
            );
            let kept = start.div_ceil(every.get())..end.div_ceil(every.get());
            let population = if selection.dark {
                Population::dark(kept)
            } else {
                luminous.extend_from_slice(&loaded.input.table.positions[kept.clone()]);
                Population::luminous(kept)
            };
            populations.push(
                selection
                    .color
                    .into_iter()
                    .fold(population, Population::color),
            );
        }

        let [right, up] = self.axis.across();
        let subjects = if luminous.is_empty() {
            &loaded.input.table.positions
        } else {
            &luminous
        };
        let scale = self
            .pixels_per_unit
            .or(self.width.map(|width| columns as f64 / width));
        let center = self.center.unwrap_or_else(|| match scale {
            Some(_) => [0.0; 3],
            None => middle(subjects),
        });
        let scale = scale.unwrap_or_else(|| {
            let reach = |point: &[f64; 3]| {
                let fraction =
                    |axis: usize, pixels: usize| (point[axis] - center[axis]).abs() / pixels as f64;
                fraction(right, columns).max(fraction(up, rows))
            };
            // Nine bodies in ten fill two thirds of the frame, which leaves room to move.
            let scale = 1.0 / (3.0 * quantile(subjects.iter().map(reach), 0.9));
            if scale.is_finite() { scale } else { 1.0 }
        });
        say!(
            "view: {:.4e} wide, centered on {center:?}",
            columns as f64 / scale
        );

        let unit = |axis: usize| [0, 1, 2].map(|component| f64::from(component == axis));
        Ok(Renderer::new(columns, rows, scale)
            .center(loaded.reference.inward(center))
            .axes(unit(right), unit(up))
            .populations(populations))
    }
}

/// Halfway between the outer deciles: between two galaxies, and deaf to a few stragglers.
fn middle(points: &[[f64; 3]]) -> [f64; 3] {
    let decile = |axis: usize, fraction| quantile(points.iter().map(|point| point[axis]), fraction);
    [0, 1, 2].map(|axis| 0.5 * decile(axis, 0.1) + 0.5 * decile(axis, 0.9))
}
