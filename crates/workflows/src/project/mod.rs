//! From a snapshot or a table to an SPH map.

mod cells;
mod draw;
mod maps;
mod movie;
mod output;
mod radii;
mod subjects;
mod view;

use std::path::PathBuf;

use corpuscle::projection::SphKernel;
pub use output::{ColorScale, Style};
pub use radii::Smoothing;
use serde::Serialize;
pub use view::{Orientation, Pixels, ViewSettings};

use crate::fields::Cut;
use crate::input::Source;
use crate::outputs::{FIGURES, Outputs, has_extension, lossy_paths};
use crate::space::Boundaries;
use crate::units::Unit;
use crate::{Center, Context, Input, Precision, Result};

/// Draws a map of a file's particles. A snapshot is streamed.
#[derive(Clone, Debug, Default)]
pub struct Project {
    /// A snapshot or a table.
    pub input: Input,
    /// Further snapshots. With any, the one output is a movie, on one color scale and in the order of time: a
    /// `.gif`, or a folder for that and its frames.
    pub series: Vec<PathBuf>,
    /// By default 0, the gas, or all of a table.
    pub types: Vec<usize>,
    /// Maps the weighted mean of each of these instead of the `column-density`: a dataset, `temperature`,
    /// `number-density`, or the `velocity` along the line of sight. Or maps that velocity's `dispersion`.
    /// Up to six make the panels of a figure.
    pub fields: Vec<String>,
    /// Weighs particles by this field instead of their mass.
    pub weight: Option<String>,
    /// Draws only the particles that meet all of these.
    pub cuts: Vec<Cut>,
    /// The unit of the map; by default the file's, or the field's own.
    pub unit: Option<Unit>,
    /// By default the file's.
    pub kernel: Option<SphKernel>,
    /// Where the support radii come from.
    pub smoothing: Smoothing,
    /// Keeps the error below 0.1% instead of 1%, in several times the time.
    pub exact: bool,
    /// Draws the particles of a 1-D or 2-D run as spheres, instead of refusing it.
    pub assume_3d: bool,
    /// What part of space is shown.
    pub view: ViewSettings,
    /// The box, in place of the file's.
    pub boundaries: Boundaries,
    /// Pictures (`.png`, `.bmp`, `.ppm`), figures (`.pdf`, `.svg`) or the map itself (`.npy`, `.hdf5`, `.h5`).
    pub outputs: Vec<PathBuf>,
    /// How pictures look.
    pub style: Style,
}

/// The result of [`Project`], in the file's units but for its values. Of a movie, it is the last frame.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Map {
    /// That of the particles' coordinates.
    pub precision: Precision,
    /// Where the first type's support radii came from: `file`, `fixed` or `neighbors`; or `cells` for a slice of
    /// Voronoi cells.
    pub smoothing: &'static str,
    /// How many neighbors, if the radii came from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbors: Option<usize>,
    /// How many the types have.
    pub particles: u64,
    /// How many were drawn.
    pub particles_near_view: u64,
    /// The density summed over the map.
    #[serde(flatten)]
    pub total: Total,
    /// The area of a pixel.
    pub pixel_area: f64,
    /// Columns and rows.
    pub pixels: [usize; 2],
    /// The middle of the view.
    pub center: [f64; 3],
    /// The line of sight, pointing at the viewer.
    pub normal: [f64; 3],
    /// That of the values, if it is known.
    pub unit: Option<String>,
    /// The mean velocity in view, which a map of velocities is measured from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bulk_velocity: Option<f64>,
    /// The view's width and height.
    pub extent: [f64; 2],
    /// Whether periodic images were drawn.
    pub periodic: bool,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// By row and column, both ascending. A mean is NaN where there is no weight.
    #[serde(skip)]
    pub values: Vec<f64>,
    /// The maps of the fields after the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<Map>,
}

/// A map's density times the pixel area, summed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Total {
    /// Of a projection that is weighted by mass.
    MassInView(f64),
    /// Of one with another weight.
    WeightInView(f64),
    /// Of a slice.
    WeightPerDepth(f64),
}

impl Project {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Map> {
        self.check_panels()?;
        if !self.series.is_empty() {
            return self.film(context);
        }
        let extensions = [&FIGURES[..], &["npy", "hdf5", "h5"]].concat();
        let outputs =
            Outputs::new(context, &self.input.path).results(&self.outputs, &extensions)?;
        let source = Source::open(context, &self.input)?;
        outputs.spare(&self.files_read(&source))?;
        let maps = self.maps(context, &source, &self.view)?;
        for path in self.outputs.iter().filter(|_| context.writes()) {
            context.timed("write", || self.style.write(context, path, &maps))?;
        }
        Ok(output::joined(maps))
    }

    fn files_read(&self, source: &Source) -> Vec<PathBuf> {
        let catalog = self.view.center.as_ref().and_then(Center::catalog);
        source.files().into_iter().chain(catalog).collect()
    }

    fn check_panels(&self) -> Result<()> {
        let (
            count,
            Style {
                min, max, label, ..
            },
        ) = (self.fields.len(), &self.style);
        ensure_settings!(
            count <= draw::MAX_VALUES,
            "a figure has at most {} fields, not {count}",
            draw::MAX_VALUES
        );
        ensure_settings!(
            count <= 1 || self.unit.is_none() && min.or(*max).is_none() && label.is_none(),
            "--unit, --min, --max and --label are for one field, and {count} are given"
        );
        ensure_settings!(
            count <= 1
                || !self.series.is_empty()
                || self
                    .outputs
                    .iter()
                    .all(|path| has_extension(path, &FIGURES)),
            "an array holds one field, and {count} are given: several go to a figure"
        );
        Ok(())
    }
}
