//! The `pairs` and `grains` rows: searches whose time must follow the pairs and not the box.

use corpuscle::neighbors::Strategy;
use corpuscle::{Device, Domain, Neighbors, ParticleSet, Real};
use glam::{DVec3, Vec3};
use rayon::prelude::*;

use crate::inputs::sample;
use crate::reference::pairs as reference;
use crate::shapes::{Shape, droplet};
use crate::timing::median_ms;
use crate::{Measured, Result};

pub const DROPLET: usize = 1 << 20;
pub const DROPLET_CUTOFF: f64 = 2.5;

/// Points whose pairs are counted.
#[derive(Clone, Copy)]
pub enum Crowd {
    /// 2²⁴ of them, and the cutoff.
    Of(Shape, f64),
    /// One or two droplets, far apart in a cube 100 times as wide as one.
    Droplets { count: usize, periodic: bool },
}

/// Points that `f32` holds exactly, in a cube from the origin.
pub struct Points {
    pub positions: Vec<DVec3>,
    pub cutoff: f64,
    pub period: Option<f64>,
}

impl Crowd {
    pub fn points(self) -> Points {
        match self {
            Self::Of(shape, cutoff) => Points {
                positions: (shape.points(1 << 24).into_par_iter())
                    .map(|point| Vec3::from(point).as_dvec3())
                    .collect(),
                cutoff,
                period: shape.is_periodic().then_some(1.0),
            },
            Self::Droplets { count, periodic } => {
                let (points, radius) = droplet(DROPLET / count);
                let side = (200.0 * radius).round();
                let place = |(index, point): (usize, DVec3)| {
                    let center = side * (0.5 - 0.3 * index as f64);
                    (point + center).as_vec3().as_dvec3()
                };
                let points: Vec<_> = points.collect();
                let all = (0..count).flat_map(|index| points.iter().map(move |&at| (index, at)));
                Points {
                    positions: all.map(place).collect(),
                    cutoff: DROPLET_CUTOFF,
                    period: periodic.then_some(side),
                }
            }
        }
    }

    /// Counting all pairs, the sort into cells included.
    pub fn measure<T: Real>(self, device: &Device) -> Result<Measured> {
        let points = self.points();
        let positions = device.upload(&narrow::<T>(&points.positions))?;
        let domain = (points.period).map_or(Domain::open(), |side| Domain::orthogonal([side; 3]));
        let search = Neighbors::within(points.cutoff).skin(0.0);
        let (mut plan, mut pairs) = (search.half_lists().plan::<T>(device, domain)?, 0);
        let ms = median_ms(device, || {
            pairs = plan.count_pairs(positions.view())?;
            Ok(())
        })?;
        Ok(Measured {
            ms,
            error: points.count_error(pairs),
            extras: vec![("pairs", pairs as f64)],
        })
    }
}

impl Points {
    /// The relative error of a count of the pairs.
    pub fn count_error(&self, pairs: u64) -> f64 {
        let exact = reference::count(&self.positions, self.cutoff, self.period);
        pairs.abs_diff(exact) as f64 / exact as f64
    }
}

fn narrow<T: Real>(points: &[DVec3]) -> Vec<[T; 3]> {
    let narrow = |point: &DVec3| point.to_array().map(T::from_f64);
    points.par_iter().map(narrow).collect()
}

/// A rebuild of the lists of 64,000 grains with a cutoff each, of which the first is `largest`
/// times the others'. The error is the fraction of grains with a wrong count.
pub fn grains<T: Real>(device: &Device, largest: f64) -> Result<Measured> {
    const COUNT: usize = 64_000;
    const SIDE: f64 = 40.0;
    const CUTOFF: f64 = 1.25;
    let place = |point| (Vec3::from(point) * SIDE as f32).as_dvec3();
    let points = Vec::from_iter(Shape::Uniform.points(COUNT).into_iter().map(place));
    let cutoff = |grain: usize| CUTOFF * if grain == 0 { largest } else { 1.0 };
    let mut set = ParticleSet::<T>::new(device, Domain::open())?;
    set.add(&narrow::<T>(&points))?;
    let cutoffs = set.add_column("cutoffs")?;
    set.write(
        cutoffs,
        &Vec::from_iter((0..COUNT).map(cutoff).map(T::from_f64)),
    )?;
    let lists = set.neighbors(
        Neighbors::within(CUTOFF)
            .skin(0.0)
            .strategy(Strategy::Verlet),
    )?;
    set.use_cutoffs(lists, cutoffs)?;
    let ms = median_ms(device, || set.rebuild(lists))?;

    let counts = set.add_column("neighbors")?;
    set.count_neighbors(lists, counts)?;
    let counts = set.to_vec(counts)?;
    let is_wrong = |&grain: &usize| {
        let touches = |&other: &usize| {
            other != grain
                && points[grain].distance(points[other]) < cutoff(grain).max(cutoff(other))
        };
        counts[grain] as usize != (0..COUNT).filter(touches).count()
    };
    let checked = || sample(COUNT, 1024);
    Ok((
        ms,
        checked().filter(is_wrong).count() as f64 / checked().len() as f64,
    )
        .into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reference_counts_what_all_pairs_give() {
        let widen = |point| Vec3::from(point).as_dvec3();
        let points = Vec::from_iter(Shape::Clustered.points(600).into_iter().map(widen));
        for period in [None, Some(1.0)] {
            let is_near = |(a, b): &(usize, usize)| {
                let apart = points[*a] - points[*b];
                period.map_or(apart, |_| apart - apart.round()).length() < 0.21
            };
            let all = (0..points.len()).flat_map(|a| (0..a).map(move |b| (a, b)));
            let expected = all.filter(is_near).count() as u64;
            assert_eq!(reference::count(&points, 0.21, period), expected);
        }
    }

    #[test]
    fn the_large_grain_has_all_its_neighbors() {
        assert_eq!(grains::<f64>(&Device::cpu(), 20.0).unwrap().error, 0.0);
    }
}
