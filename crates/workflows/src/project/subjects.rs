//! All the types of a map: framing them, and adding up their drawings.

use corpuscle::Projection;
use corpuscle_io::snapshot::Request;
use glam::DVec3;
use rayon::prelude::*;

use super::draw::{Drawing, Subject};
use super::radii::Radii;
use super::view::View;
use super::{Project, cells};
use crate::fields::{Field, Weighing};
use crate::frame::Frame;
use crate::input::{Selection, Source};
use crate::space::Space;
use crate::{Context, Result, ranks};

/// One for each type, and at least one.
pub struct Subjects<'a>(pub Vec<Subject<'a>>);

impl<'a> Subjects<'a> {
    /// `values` names the fields to average. Velocities are along `normal`.
    pub fn new(
        context: &Context,
        job: &Project,
        source: &'a Source,
        types: &[usize],
        space: &Space,
        (values, normal): (&[String], DVec3),
    ) -> Result<Self> {
        let mut subjects = Vec::new();
        for &index in types {
            let selection = Selection::split(source, &[index], &context.ranks)?;
            let field = |name: &str| Field::new(context, source, index, name, Some(normal));
            let request = Request::new().indices(ranks::share(&context.ranks, selection.count()));
            let has_masses = selection.summaries().all(|of| of.has_masses);
            let subject = Subject {
                source,
                request: match has_masses {
                    true => request,
                    false => request.without_masses(),
                },
                selection,
                radii: Radii::Fixed(0.0),
                weighing: Weighing::new(job.weight.as_deref(), values, &job.cuts, field)?,
            };
            // A missing field fails here, before any search for neighbors.
            drop(subject.chunks(&subject.weighing.add_to(subject.request.clone()))?);
            subjects.push(subject);
        }
        for (subject, &index) in subjects.iter_mut().zip(types) {
            subject.radii = Radii::new(context, job, source, index, space)?;
            subject.request = subject.radii.add_to(subject.request.clone());
        }
        Ok(Self(subjects))
    }

    /// What the first type is weighed by. The others' fields have the same names and units.
    pub fn weighing(&self) -> &Weighing {
        &self.0[0].weighing
    }

    /// The center and the side of the square view that holds every particle's support, or `None`
    /// if the particles span more than `limit`. The pass ends as soon as they do.
    pub fn framing(
        &self,
        context: &Context,
        space: &Space,
        axes: [DVec3; 3],
        center: Option<DVec3>,
        limit: f64,
    ) -> Result<Option<(DVec3, f64)>> {
        // The images nearest to any one particle hold a cut-out together across the box's faces.
        let own_first = self.0[0]
            .chunks(&Request::new().without_masses().indices(0..1))?
            .next();
        let own_first = own_first.transpose()?.map(|chunk| chunk.positions[0]);
        let firsts = context.ranks.all_gather(own_first.as_slice())?;
        let first = firsts.first().map_or(DVec3::ZERO, |&at| at.into());
        let frame = Frame::new(space.domain(), center.unwrap_or(first));

        // The least coordinates are negated, so that one maximum finds both.
        let mut reaches = [DVec3::NEG_INFINITY; 2];
        let side = |[down, up]: [DVec3; 2]| {
            let sides = if center.is_some() {
                2.0 * down.max(up)
            } else {
                down + up
            };
            sides.truncate().max_element()
        };
        let widest = |a: [DVec3; 2], b: [DVec3; 2]| [a[0].max(b[0]), a[1].max(b[1])];
        'pass: for subject in &self.0 {
            for chunk in subject.chunks(&subject.request.clone().without_masses())? {
                let chunk = chunk?;
                let of_particle = |(index, &position): (usize, &[f64; 3])| {
                    let (offset, radius) =
                        (frame.to_local(position), subject.radii.of(&chunk, index));
                    let seen = DVec3::from(axes.map(|axis| axis.dot(offset)));
                    [radius - seen, radius + seen]
                };
                let each = chunk.positions.par_iter().enumerate().with_min_len(1 << 14);
                reaches = each.map(of_particle).reduce(|| reaches, widest);
                if side(reaches) > limit {
                    break 'pass;
                }
            }
        }
        let mut of_all = reaches.map(|reach| reach.to_array());
        context.ranks.max(of_all.as_flattened_mut())?;
        let reaches = of_all.map(DVec3::from);
        // A lone point says nothing about the scale.
        if side(reaches) > limit || side(reaches) <= 0.0 && limit.is_finite() {
            return Ok(None);
        }
        let middle = 0.5 * (reaches[1] - reaches[0]);
        let middle = first + middle.x * axes[0] + middle.y * axes[1] + middle.z * axes[2];
        // A little more, so that a point on the rim is not halved.
        let side = if side(reaches) > 0.0 {
            1.01 * side(reaches)
        } else {
            1.0
        };
        Ok(Some((center.unwrap_or(middle), side)))
    }

    /// σ = √(⟨v²⟩ − ⟨v⟩²) of one value, given its `means` about `bulk`. That takes a pass of its own, as
    /// the squares about zero would lose a cold disk's σ to rounding. The other values are dropped.
    pub fn dispersion(
        mut self,
        context: &Context,
        (view, projection): (&View, &Projection),
        value: usize,
        (means, bulk): (&[f64], f64),
    ) -> Result<Vec<f64>> {
        for Subject { weighing, .. } in &mut self.0 {
            (weighing.values, weighing.squared_about) =
                (vec![weighing.values.swap_remove(value)], Some(bulk));
        }
        let squares = self.draw(context, view, projection)?.means.remove(0);
        // Rounding may leave less than zero. Unlike `max`, this keeps NaN.
        let root =
            |(square, mean): (f64, &f64)| (square - mean * mean).clamp(0.0, f64::INFINITY).sqrt();
        Ok(squares.into_iter().zip(means).map(root).collect())
    }

    pub fn draw(&self, context: &Context, view: &View, projection: &Projection) -> Result<Drawing> {
        let draw = |subject: &Subject| match subject.radii {
            Radii::Cells => cells::slice(context, subject, view),
            _ => in_precision!(context, T => subject.draw::<T>(context, view, projection)),
        };
        (self.0[1..].iter()).try_fold(
            draw(&self.0[0])?,
            |all, subject| Ok(all.and(draw(subject)?)),
        )
    }
}
