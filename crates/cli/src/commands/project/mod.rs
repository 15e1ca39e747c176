//! `project`: from a snapshot to an SPH map.

mod output;
mod radii;
mod stream;
mod view;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use corpuscle_io::snapshot::{Request, Snapshot};

use self::output::Output;
use self::radii::RadiusOptions;
use self::stream::Source;
use self::view::ViewOptions;
use super::{Job, Scalar};
use crate::context::Context;
use crate::sharing::{self, require_same_input};
use crate::sph_kernel::{self, KernelName};

#[derive(Args)]
pub struct Project {
    /// A snapshot: a file, any of its parts, their base name or their folder
    file: PathBuf,
    /// The particle type
    #[arg(long = "type", value_name = "T", default_value_t = 0)]
    particle_type: usize,
    /// Map the weighted mean of this field; NAME:2 is a vector's third column
    #[arg(long, value_name = "NAME")]
    field: Option<String>,
    /// Weigh particles by this field instead of their mass
    #[arg(long, value_name = "NAME")]
    weight: Option<String>,
    /// The smoothing kernel [default: the file's own]
    #[arg(long, ignore_case = true)]
    kernel: Option<KernelName>,
    #[command(flatten)]
    radii: RadiusOptions,
    /// Keep the error below 0.1% instead of 1%, in several times the time
    #[arg(long)]
    exact: bool,
    /// Draw particles that all have one z, or come from a 1-D or 2-D run, as spheres anyway
    #[arg(long)]
    assume_3d: bool,
    #[command(flatten)]
    view: ViewOptions,
    #[command(flatten)]
    output: Output,
}

impl Project {
    /// The kernels are those of three dimensions, and some flat runs do not say that they are flat.
    fn require_three_dimensions(&self, snapshot: &Snapshot) -> Result<()> {
        const FEWEST_TO_TELL: usize = 16;
        let refusal = "only three-dimensional runs can be projected; --assume-3d draws its particles as spheres";
        if let Some(dimensions) = snapshot.header().dimensions {
            ensure!(
                dimensions >= 3,
                "{} is a {dimensions}-D run, and {refusal}",
                self.file.display()
            );
            return Ok(());
        }
        let (mut plane, mut count) = (None, 0);
        for chunk in snapshot.chunks(self.particle_type, &Request::new().chunk_len(4096))? {
            let positions = chunk?.positions;
            if positions
                .iter()
                .any(|position| position[2] != *plane.get_or_insert(position[2]))
            {
                return Ok(());
            }
            count += positions.len();
        }
        let file = self.file.display();
        ensure!(
            count < FEWEST_TO_TELL,
            "every particle of {file} has the same z, as in a 1-D or 2-D run, and {refusal}"
        );
        Ok(())
    }

    fn source<'a, T: Scalar>(
        &self,
        context: &mut Context,
        snapshot: &'a Snapshot,
        periodic_box: Option<[f64; 3]>,
    ) -> Result<Source<'a>> {
        let fields = self.weight.iter().chain(&self.field);
        let request = fields.fold(Request::new(), Request::field);
        // A missing type or field fails here, before any search for neighbors.
        drop(snapshot.chunks(self.particle_type, &request)?);
        let of = (snapshot.types().iter()).find(|of| of.index == self.particle_type);
        let of = of.with_context(|| format!("type {} has no particles", self.particle_type))?;
        require_same_input(&context.ranks, (of.count, of.has_smoothing_lengths))?;
        let share = sharing::share(&context.ranks, of.count);
        let radii = self
            .radii
            .settle::<T>(context, snapshot, of, periodic_box)?;
        Ok(Source {
            snapshot,
            particle_type: of.index,
            count: of.count,
            ranks: context.ranks.clone(),
            own_count: share.end - share.start,
            request: radii.add_to(request).indices(share),
            radii,
            weighted: self.weight.is_some(),
            mean: self.field.is_some(),
        })
    }
}

impl Job for Project {
    fn run<T: Scalar>(&self, context: &mut Context) -> Result<()> {
        if context.writes() {
            self.output.check()?;
        }
        let snapshot = context.on_host("open", || Snapshot::open(&self.file))?;
        snapshot
            .notes()
            .iter()
            .for_each(|note| say!("note: {note}"));
        if !self.assume_3d {
            self.require_three_dimensions(&snapshot)?;
        }
        let kernel = sph_kernel::settle(self.kernel, snapshot.header())?;
        let periodic_box = self.view.wrapping.periodic_box(snapshot.header())?;
        let mut source = self.source::<T>(context, &snapshot, periodic_box)?;
        let view = context.on_host("find the view", || self.view.resolve(&source, periodic_box))?;
        let projection = view
            .projection()
            .kernel(kernel)
            .exact(self.exact)
            .mean(source.mean);
        source.radii.limit(projection.largest_radius()?);

        let maps = source.draw::<T>(context, &view, &projection)?;
        if !context.writes() {
            return Ok(());
        }
        let total = maps.densities.iter().sum::<f64>() * projection.pixel_area();
        // A slice has no mass, and another weight is not mass.
        let key = match (view.slice, source.weighted) {
            (true, _) => "weight_per_depth",
            (false, true) => "weight_in_view",
            (false, false) => "mass_in_view",
        };
        context.report(key, total);
        context.report("pixel_area", projection.pixel_area());
        context.report("pixels", view.pixels.to_vec());
        context.report("center", view.center.to_vec());
        context.report("extent", view.extent.to_vec());
        context.report("periodic", view.periodic_box.is_some());
        if total == 0.0 {
            say!("note: nothing is in view");
        }
        let subject = output::Subject {
            header: snapshot.header(),
            view: &view,
            weight: self.weight.as_deref(),
            field: self.field.as_deref(),
        };
        self.output.write::<T>(
            context,
            &subject,
            maps.means.as_ref().unwrap_or(&maps.densities),
        )
    }
}
