//! `project`: from a snapshot to an SPH map.

mod output;
mod stream;
mod view;

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Args, ValueEnum};

use corpuscle::projection::SphKernel;

use corpuscle_io::snapshot::{self, Request, Snapshot};

use self::output::Output;
use self::stream::Source;
use self::view::ViewOptions;
use super::{Job, Scalar};
use crate::context::Context;
use crate::values;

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
    /// The support radius over the stored smoothing length, where the file does not say
    #[arg(long, value_name = "GAMMA", value_parser = values::positive)]
    kernel_gamma: Option<f64>,
    /// One support radius for all particles, instead of the file's; 0 draws points
    #[arg(long, value_name = "H", value_parser = values::not_negative, conflicts_with = "kernel_gamma")]
    smoothing_length: Option<f64>,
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

#[derive(Clone, Copy, ValueEnum)]
enum KernelName {
    Cubic,
    Quartic,
    Quintic,
    WendlandC2,
    WendlandC4,
    WendlandC6,
}

impl Project {
    fn kernel(&self, snapshot: &Snapshot) -> Result<SphKernel> {
        use snapshot::Kernel;

        let (kernel, source) = match (self.kernel, snapshot.header().kernel) {
            (Some(name), _) => (name, "from --kernel"),
            (None, None) => (
                KernelName::Cubic,
                "as the file names none; --kernel sets another",
            ),
            (None, Some(own)) => {
                let name = match own {
                    Kernel::CubicSpline => KernelName::Cubic,
                    Kernel::QuarticSpline => KernelName::Quartic,
                    Kernel::QuinticSpline => KernelName::Quintic,
                    Kernel::WendlandC2 => KernelName::WendlandC2,
                    Kernel::WendlandC4 => KernelName::WendlandC4,
                    Kernel::WendlandC6 => KernelName::WendlandC6,
                    other => bail!(
                        "the file's kernel, {other:?}, cannot be drawn: choose one with --kernel"
                    ),
                };
                (name, "that of the file or its code")
            }
        };
        let kernel = match kernel {
            KernelName::Cubic => SphKernel::CubicSpline,
            KernelName::Quartic => SphKernel::QuarticSpline,
            KernelName::Quintic => SphKernel::QuinticSpline,
            KernelName::WendlandC2 => SphKernel::WendlandC2,
            KernelName::WendlandC4 => SphKernel::WendlandC4,
            KernelName::WendlandC6 => SphKernel::WendlandC6,
        };
        eprintln!("kernel: {kernel:?}, {source}");
        Ok(kernel)
    }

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

    fn source<'a>(&self, snapshot: &'a Snapshot) -> Result<Source<'a>> {
        let mut request = Request::new();
        if self.smoothing_length.is_none() {
            request = self
                .kernel_gamma
                .into_iter()
                .fold(request.smoothing_lengths(), Request::kernel_gamma);
            let drawable = snapshot.chunks(self.particle_type, &request).map(drop);
            let exists = snapshot
                .types()
                .iter()
                .any(|found| found.index == self.particle_type);
            match exists {
                true => drawable.context(
                    "no support radii to draw with (see --smoothing-length and --kernel-gamma)",
                )?,
                false => drawable?,
            }
        }
        Ok(Source {
            snapshot,
            particle_type: self.particle_type,
            request: self
                .weight
                .iter()
                .chain(&self.field)
                .fold(request, Request::field),
            radius: self.smoothing_length,
            weighted: self.weight.is_some(),
            mean: self.field.is_some(),
        })
    }
}

impl Job for Project {
    fn run<T: Scalar>(&self, context: &mut Context) -> Result<()> {
        self.output.check()?;
        let snapshot = context.on_host("open", || Snapshot::open(&self.file))?;
        snapshot
            .notes()
            .iter()
            .for_each(|note| eprintln!("note: {note}"));
        if !self.assume_3d {
            self.require_three_dimensions(&snapshot)?;
        }
        let source = self.source(&snapshot)?;
        let view = context.on_host("find the view", || self.view.resolve(&source))?;
        let projection = view
            .projection()
            .kernel(self.kernel(&snapshot)?)
            .exact(self.exact)
            .mean(source.mean);

        let maps = source.draw::<T>(context, &view, &projection)?;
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
            eprintln!("note: nothing is in view");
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
