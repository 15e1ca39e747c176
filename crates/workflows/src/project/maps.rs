//! The maps of all fields of one file, in their units.

use super::output::{Caption, Panel, Range};
use super::subjects::Subjects;
use super::{Map, Project, Total, ViewSettings};
use crate::fields::Field;
use crate::input::{Selection, Source};
use crate::smooth::choose_kernel;
use crate::space::{self, Purpose, Space};
use crate::units::{self, Conversion, Unit};
use crate::{Context, Result, statistics};

/// What a map shows. The numbers are places among the values that are averaged.
#[derive(Clone, Copy)]
enum Shown {
    Density,
    Mean(usize),
    Dispersion(usize),
}

impl Project {
    /// Each map's kind, and the names of the values that they need.
    fn shown(&self) -> (Vec<Shown>, Vec<String>) {
        let mut values = Vec::<String>::new();
        let mut place = |name: &str| {
            values
                .iter()
                .position(|known| known.eq_ignore_ascii_case(name))
                .unwrap_or_else(|| {
                    values.push(name.to_owned());
                    values.len() - 1
                })
        };
        let mut shown =
            Vec::from_iter(self.fields.iter().map(
                |name| match name.trim().to_lowercase().as_str() {
                    "column-density" | "column_density" => Shown::Density,
                    "dispersion" => Shown::Dispersion(place("velocity")),
                    _ => Shown::Mean(place(name.trim())),
                },
            ));
        shown.resize(shown.len().max(1), Shown::Density);
        (shown, values)
    }

    /// The particles and their space, if they can be drawn.
    fn select<'a>(&self, context: &Context, source: &'a Source) -> Result<(Selection<'a>, Space)> {
        let (name, header) = (source.name(), &source.header);
        let is_gas = self.types.is_empty() && source.snapshot().is_some();
        let selection = Selection::new(source, if is_gas { &[0] } else { &self.types })?;
        ensure!(selection.count() > 0, "{name} has no particles");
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
        // A bad unit fails before any work is done.
        Conversion::for_axes(header, self.style.length_unit.as_deref(), false)?;
        if self.weight.is_none() {
            selection.check_weights(context)?;
        }
        let sample = || Selection::split(source, &[], &context.ranks)?.sample();
        let space = space::decide(
            context,
            &self.boundaries,
            &source.space(),
            Purpose::Pairs,
            sample,
        )?;
        Ok((selection, space))
    }

    pub(super) fn maps(
        &self,
        context: &Context,
        source: &Source,
        settings: &ViewSettings,
    ) -> Result<Vec<Panel>> {
        let ((selection, space), (shown, values)) = (self.select(context, source)?, self.shown());
        let (header, types) = (&source.header, selection.types());
        let kernel = choose_kernel(context, self.kernel, header)?;
        let sight = settings.sight(context, source, &types, &space)?;
        let mut subjects = Subjects::new(
            context,
            self,
            source,
            &types,
            &space,
            (&values, sight.axes[2]),
        )?;
        let (weighing, has_masses) = (
            subjects.weighing().clone(),
            selection.summaries().all(|of| of.has_masses),
        );
        let powers = Some([1, if settings.slice { -3 } else { -2 }])
            .filter(|_| has_masses && self.weight.is_none());
        let conversion = |shown: &Shown| {
            let own = match *shown {
                Shown::Density => {
                    powers.and_then(|[mass, length]| Unit::of_file(header, mass, length))
                }
                Shown::Mean(value) | Shown::Dispersion(value) => {
                    weighing.values[value].unit.clone()
                }
            };
            if self.unit.is_some() && own.is_none() {
                units::require(header.units)?;
                refuse!(
                    "--unit cannot convert this map, as the unit of its field or weight is not known"
                );
            }
            Conversion::new(header, own, self.unit.as_ref())
        };
        let conversions = shown.iter().map(conversion).collect::<Result<Vec<_>>>()?;

        let view = context.timed("find the view", || {
            settings.resolve(context, sight, &subjects, &space)
        })?;
        let projection = view
            .projection()
            .kernel(kernel)
            .exact(self.exact)
            .accurate_tails(self.exact);
        for subject in &mut subjects.0 {
            subject.radii.limit(context, projection.largest_radius()?);
        }
        let (mut drawing, (smoothing, neighbors)) = (
            subjects.draw(context, &view, &projection)?,
            subjects.0[0].radii.origin(),
        );
        let velocity = weighing.values.iter().position(Field::is_velocity);
        let (bulk, mut dispersion) = (
            velocity.map(|value| drawing.subtract_mean(value)),
            Vec::new(),
        );
        if let Some((value, bulk)) = velocity
            .zip(bulk)
            .filter(|_| shown.iter().any(|of| matches!(of, Shown::Dispersion(_))))
        {
            dispersion = subjects.dispersion(
                context,
                (&view, &projection),
                value,
                (&drawing.means[value], bulk),
            )?;
        }
        let total = statistics::sum(&drawing.densities) * projection.pixel_area();
        if total == 0.0 {
            context.note("nothing is in view");
        }

        let is_alone = shown.len() == 1;
        let panel = |(shown, unit): (Shown, Conversion)| {
            let (values, field, value) = match shown {
                Shown::Density => (&mut drawing.densities, None, None),
                Shown::Mean(value) => (
                    &mut drawing.means[value],
                    Some(&weighing.values[value].name[..]),
                    Some(value),
                ),
                Shown::Dispersion(value) => {
                    (&mut dispersion, Some("velocity dispersion"), Some(value))
                }
            };
            let mut values = if is_alone {
                std::mem::take(values)
            } else {
                values.clone()
            };
            if unit.factor != 1.0 {
                values.iter_mut().for_each(|value| *value *= unit.factor);
            }
            let bulk_velocity = bulk
                .filter(|_| value == velocity)
                .map(|bulk| bulk * unit.factor);
            let weight = weighing.weight.as_ref().map(|field| &field.name[..]);
            let caption = Caption {
                header: header.clone(),
                view: view.clone(),
                weight: weight
                    .or((!has_masses).then_some("number"))
                    .map(str::to_owned),
                field: field.map(str::to_owned),
                range: match (shown, bulk_velocity) {
                    (Shown::Dispersion(_), _) => Range::Linear,
                    (_, Some(_)) => Range::Signed,
                    _ => Range::Any,
                },
                density_powers: powers.filter(|_| field.is_none() && self.unit.is_none()),
            };
            let map = Map {
                precision: drawing.precision,
                smoothing,
                neighbors,
                particles: selection.count(),
                particles_near_view: drawing.particles,
                total: match (view.slice, self.weight.is_some()) {
                    (true, _) => Total::WeightPerDepth(total),
                    (false, true) => Total::WeightInView(total),
                    (false, false) => Total::MassInView(total),
                },
                pixel_area: projection.pixel_area(),
                pixels: view.pixels,
                center: view.frame.center.into(),
                normal: view.axes[2].into(),
                unit: unit.name,
                bulk_velocity,
                extent: view.extent,
                periodic: space.is_periodic(),
                outputs: self.outputs.clone(),
                values,
                further: Vec::new(),
            };
            Panel { map, caption }
        };
        Ok(shown.into_iter().zip(conversions).map(panel).collect())
    }
}
