//! The `knn` rows: each particle's nearest neighbors, the tree's build included.

use corpuscle::nearest::Found;
use corpuscle::{Device, Nearest, Real};
use rayon::prelude::*;

use crate::inputs::sample;
use crate::reference::nearest as reference;
use crate::shapes::Shape;
use crate::timing::median_ms;
use crate::{Measured, Result, check_memory};

/// The approximate number of particles whose neighbors are checked.
const SAMPLES: usize = 256;

/// The largest k of any row.
const MAX_NEIGHBORS: usize = 64;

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
    pub shape: Shape,
    pub output: Output,
}

/// An input and its reference, which consecutive rows share.
pub struct Cloud {
    shape: Shape,
    points: Vec<[f32; 3]>,
    /// The sampled particles, each with its ascending distances.
    exact: Vec<(usize, Vec<f64>)>,
}

impl Cloud {
    fn new(shape: Shape, count: usize) -> Self {
        let points = shape.points(count);
        let of = |query| {
            (
                query,
                reference::distances(shape, &points, query, MAX_NEIGHBORS),
            )
        };
        let exact = sample(count, SAMPLES).map(of).collect();
        Self {
            shape,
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
        let (count, k, shape) = (self.count, self.neighbors, self.shape);
        let (distances_each, indices_each) = match self.output {
            Output::Neighbors => (k, k),
            Output::SmoothingLengths => (1, 0),
        };
        let nearest = Nearest::new(k).domain(shape.domain());
        let arrays = (3 + distances_each) * size_of::<T>() + indices_each * size_of::<u32>();
        check_memory(
            device,
            (nearest.scratch_bytes::<T>(device, count)).saturating_add((count * arrays) as u64),
            (count * size_of::<([f32; 3], [T; 3])>()) as u64,
        )?;
        last_input.take_if(|cloud| (cloud.shape, cloud.points.len()) != (shape, count));
        let cloud = last_input.get_or_insert_with(|| Cloud::new(shape, count));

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
            let to = |index: u32| {
                reference::distance(shape, cloud.points[*query], cloud.points[index as usize])
            };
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
        for (neighbors, shape, output) in [
            (64, Shape::Plummer, Output::Neighbors),
            (32, Shape::Clustered, Output::SmoothingLengths),
        ] {
            let row = NearestRow {
                count: 150,
                neighbors,
                shape,
                output,
            };
            let found = row.measure::<f32>(&Device::cpu(), &mut last_input).unwrap();
            assert!((1e-9..2e-6).contains(&found.error), "{}", found.error);
        }
    }
}
