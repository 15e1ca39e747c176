//! From a snapshot to an SPH map.

mod cells;
mod draw;
mod output;
mod radii;
mod view;

use std::path::PathBuf;

use corpuscle::projection::SphKernel;
use corpuscle_io::snapshot::Request;
pub use output::{ColorScale, Style};
pub use radii::Smoothing;
use serde::Serialize;
pub use view::{Pixels, ViewSettings};

use self::draw::Subject;
use self::radii::Radii;
use crate::input::{Selection, Source};
use crate::outputs::{Outputs, PICTURES, lossy_paths};
use crate::smooth::choose_kernel;
use crate::space::{self, Boundaries, Purpose};
use crate::units::LengthUnit;
use crate::{Context, Input, Precision, Result, ranks, statistics};

/// Draws a map of one type of a snapshot's particles. The file is streamed.
#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The snapshot.
    pub input: Input,
    /// By default 0, the gas.
    pub particle_type: usize,
    /// Maps the weighted mean of this field instead of the column density.
    pub field: Option<String>,
    /// Weighs particles by this field instead of their mass.
    pub weight: Option<String>,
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
    /// Pictures (`.png`, `.bmp`, `.ppm`) or the map itself (`.npy`, `.hdf5`, `.h5`).
    pub outputs: Vec<PathBuf>,
    /// How pictures look.
    pub style: Style,
}

/// The result of [`Project`], in the file's units.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Map {
    /// That of the particles' coordinates.
    pub precision: Precision,
    /// Where the support radii came from: `file`, `fixed` or `neighbors`; or `cells` for a slice of
    /// Voronoi cells.
    pub smoothing: &'static str,
    /// How many neighbors, if the radii came from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub neighbors: Option<usize>,
    /// How many the type has.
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
    /// Its width and height.
    pub extent: [f64; 2],
    /// Whether periodic images were drawn.
    pub periodic: bool,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// By row and column, both ascending. A mean is NaN where there is no weight.
    #[serde(skip)]
    pub values: Vec<f64>,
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
        let extensions = [&PICTURES[..], &["npy", "hdf5", "h5"]].concat();
        let outputs =
            Outputs::new(context, &self.input.path).results(&self.outputs, &extensions)?;
        let source = Source::open(context, &self.input)?;
        outputs.spare(&source.files())?;
        let (name, header) = (source.name(), &source.header);
        let Some(snapshot) = source.snapshot() else {
            refuse!("{name} is not a snapshot, and project reads only those");
        };
        let selection = Selection::split(&source, &[self.particle_type], &context.ranks)?;
        let dimensions = if self.assume_3d {
            3
        } else {
            source.dimensions()?
        };
        ensure!(
            dimensions == 3,
            "{name} is a {dimensions}-D run, and only three-dimensional runs can be projected; \
             --assume-3d draws its particles as spheres"
        );
        let unit = LengthUnit::new(header, self.style.length_unit.as_deref(), false)?;
        let kernel = choose_kernel(context, self.kernel, header)?;

        let has_masses = selection.summaries().all(|of| of.has_masses);
        let request = if has_masses {
            Request::new()
        } else {
            Request::new().without_masses()
        };
        let request = (self.weight.iter().chain(&self.field)).fold(request, Request::field);
        // A missing field fails here, before any search for neighbors.
        drop(snapshot.chunks(self.particle_type, &request)?);
        if self.weight.is_none() {
            selection.check_weights(context)?;
        }
        let sample = || Selection::split(&source, &[], &context.ranks)?.sample();
        let space = space::decide(
            context,
            &self.boundaries,
            &source.space(),
            Purpose::Pairs,
            sample,
        )?;
        let radii = Radii::new(context, self, &source, &space)?;
        let mut subject = Subject {
            snapshot,
            particle_type: self.particle_type,
            own_count: selection.own_count(),
            request: (radii.add_to(request))
                .indices(ranks::share(&context.ranks, selection.count())),
            radii,
            is_weighted: self.weight.is_some(),
            is_mean: self.field.is_some(),
        };
        let view = context.timed("find the view", || {
            self.view.resolve(context, &subject, &space)
        })?;
        let projection = view
            .projection()
            .kernel(kernel)
            .exact(self.exact)
            .accurate_tails(self.exact)
            .mean(subject.is_mean);
        subject.radii.limit(context, projection.largest_radius()?);

        let drawing = match subject.radii {
            Radii::Cells => cells::slice(context, &subject, &view)?,
            _ => in_precision!(context, T => subject.draw::<T>(context, &view, &projection))?,
        };
        let total = statistics::sum(&drawing.densities) * projection.pixel_area();
        if total == 0.0 {
            context.note("nothing is in view");
        }
        let (smoothing, neighbors) = subject.radii.origin();
        let map = Map {
            precision: drawing.precision,
            smoothing,
            neighbors,
            particles: selection.count(),
            particles_near_view: drawing.particles,
            total: match (view.slice, subject.is_weighted) {
                (true, _) => Total::WeightPerDepth(total),
                (false, true) => Total::WeightInView(total),
                (false, false) => Total::MassInView(total),
            },
            pixel_area: projection.pixel_area(),
            pixels: view.pixels,
            center: view.frame.center.into(),
            extent: view.extent,
            periodic: space.is_periodic(),
            outputs: self.outputs.clone(),
            values: drawing.means.unwrap_or(drawing.densities),
        };
        let caption = output::Caption {
            header,
            view: &view,
            unit,
            weight: (self.weight.as_deref()).or((!has_masses).then_some("number")),
            field: self.field.as_deref(),
        };
        for path in self.outputs.iter().filter(|_| context.writes()) {
            context.timed("write", || self.style.write(context, path, &caption, &map))?;
        }
        Ok(map)
    }
}
