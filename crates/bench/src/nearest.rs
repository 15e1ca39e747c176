//! The `knn` rows: each particle's nearest neighbors, the tree's build included.

use corpuscle::nearest::Found;
use corpuscle::{Device, Domain, Nearest, Real};
use rayon::prelude::*;

use crate::inputs::{self, length, sample, uniform};
use crate::timing::median_ms;
use crate::{Measured, Result, check_memory};

/// The approximate number of particles whose neighbors are checked.
const SAMPLES: usize = 256;

/// The largest k of any row.
const MAX_NEIGHBORS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    /// A Plummer sphere.
    Open,
    /// The unit box, uniformly filled.
    Periodic,
}

#[derive(Clone, Copy)]
pub enum Output {
    /// Sorted distances and indices.
    Neighbors,
    SmoothingLengths,
}

#[derive(Clone, Copy)]
pub struct NearestRow {
    pub count: usize,
    pub neighbors: usize,
    pub space: Space,
    pub output: Output,
}

/// An input and its reference, which consecutive rows share.
pub struct Cloud {
    space: Space,
    points: Vec<[f32; 3]>,
    /// The sampled particles, each with its ascending distances.
    exact: Vec<(usize, Vec<f64>)>,
}

impl Space {
    fn point(self, index: usize) -> [f32; 3] {
        match self {
            Self::Open => inputs::plummer_position(index),
            Self::Periodic => [0, 1, 2].map(|axis| uniform(3 * index as u64 + axis)),
        }
    }

    fn domain(self) -> Domain {
        match self {
            Self::Open => Domain::open(),
            Self::Periodic => Domain::orthogonal([1.0; 3]),
        }
    }

    fn distance(self, from: [f32; 3], to: [f32; 3]) -> f64 {
        let apart = [0, 1, 2].map(|axis| (f64::from(to[axis]) - f64::from(from[axis])).abs());
        length(match self {
            Self::Open => apart,
            Self::Periodic => apart.map(|direct| direct.min(1.0 - direct)),
        })
    }
}

impl Cloud {
    fn new(space: Space, count: usize) -> Self {
        let points: Vec<_> = (0..count).into_par_iter().map(|i| space.point(i)).collect();
        let brute_force = |query: usize| {
            let mut nearest = vec![f64::INFINITY; MAX_NEIGHBORS];
            for &point in &points {
                let distance = space.distance(points[query], point);
                if distance < nearest[MAX_NEIGHBORS - 1] {
                    nearest.pop();
                    nearest.insert(nearest.partition_point(|&less| less < distance), distance);
                }
            }
            (query, nearest)
        };
        let exact = sample(count, SAMPLES).map(brute_force).collect();
        Self {
            space,
            points,
            exact,
        }
    }
}

impl NearestRow {
    /// The error is the largest error of a distance, relative to the k-th neighbor's. Both the
    /// returned distances and those to the returned indices are checked.
    pub fn measure<T: Real>(
        self,
        device: &Device,
        last_input: &mut Option<Cloud>,
    ) -> Result<Measured> {
        let (count, k, space) = (self.count, self.neighbors, self.space);
        let (distances_each, indices_each) = match self.output {
            Output::Neighbors => (k, k),
            Output::SmoothingLengths => (1, 0),
        };
        let nearest = Nearest::new(k).domain(space.domain());
        let arrays = (3 + distances_each) * size_of::<T>() + indices_each * size_of::<u32>();
        check_memory(
            device,
            (nearest.scratch_bytes::<T>(device, count)).saturating_add((count * arrays) as u64),
            (count * size_of::<([f32; 3], [T; 3])>()) as u64,
        )?;
        last_input.take_if(|cloud| (cloud.space, cloud.points.len()) != (space, count));
        let cloud = last_input.get_or_insert_with(|| Cloud::new(space, count));

        let widen = |point: &[f32; 3]| point.map(|x| T::from_f64(x.into()));
        let positions = device.upload(&cloud.points.par_iter().map(widen).collect::<Vec<_>>())?;
        let mut distances = device.zeros::<T>(count * distances_each)?;
        let mut indices = device.zeros::<u32>(count * indices_each)?;
        let before = device.memory_in_use();
        let mut plan = nearest.plan::<T>(device, count)?;
        let ms = median_ms(device, || {
            let found = match self.output {
                Output::Neighbors => Found::new()
                    .distances(distances.view_mut())
                    .indices(indices.view_mut()),
                Output::SmoothingLengths => Found::new().smoothing_lengths(distances.view_mut()),
            };
            plan.run(positions.view(), found)
        })?;
        let scratch = device.memory_in_use() - before;

        let mut errors = Vec::new();
        for (query, exact) in &cloud.exact {
            let row = |each: usize| query * each..(query + 1) * each;
            let stated = distances.view().slice(row(distances_each))?.to_vec()?;
            let named = indices.view().slice(row(indices_each))?.to_vec()?;
            let to =
                |index: u32| space.distance(cloud.points[*query], cloud.points[index as usize]);
            let pairs = (stated.into_iter().map(T::to_f64))
                .zip(&exact[k - distances_each..])
                .chain(named.into_iter().map(to).zip(exact));
            errors.extend(pairs.map(|(found, expected)| (found - expected).abs() / exact[k - 1]));
        }
        Ok(Measured {
            ms,
            error: (errors.into_iter().max_by(f64::total_cmp)).unwrap_or(f64::NAN),
            extras: vec![("scratch_bytes_per_particle", scratch as f64 / count as f64)],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_rows_agree_with_their_references() {
        let mut last_input = None;
        for (neighbors, space, output) in [
            (64, Space::Open, Output::Neighbors),
            (32, Space::Periodic, Output::SmoothingLengths),
        ] {
            let row = NearestRow {
                count: 150,
                neighbors,
                space,
                output,
            };
            let found = row.measure::<f32>(&Device::cpu(), &mut last_input).unwrap();
            assert!((1e-9..2e-6).contains(&found.error), "{}", found.error);
        }
    }
}
