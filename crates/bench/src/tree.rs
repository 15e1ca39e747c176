//! The `tree` rows: gravity in open space, the tree's build included.

use corpuscle::{Body, Device, Gravity, Real};
use rayon::prelude::*;

use crate::inputs::length;
use crate::reference::gravity::{ExactField, SAMPLES, exact_field};
use crate::shapes::Shape;
use crate::timing::median_ms;
use crate::{Measured, Result, check_memory};

pub fn softening(shape: Shape) -> f64 {
    if shape == Shape::Plummer { 1e-3 } else { 1e-4 }
}

/// Limits the reference's cost: above 2²⁴ bodies, fewer are sampled.
const REFERENCE_PAIRS: u64 = 1 << 35;

#[derive(Clone, Copy)]
pub struct TreeRow {
    pub shape: Shape,
    pub count: usize,
    pub tolerance: f64,
    pub potentials: bool,
}

/// An input and its reference, which consecutive rows share.
pub struct Input<T> {
    shape: Shape,
    bodies: Vec<Body<T>>,
    exact: Vec<ExactField>,
}

impl<T: Real> Input<T> {
    fn new(shape: Shape, count: usize) -> Self {
        let widen = |value: f32| T::from_f64(value.into());
        let mass = widen((count as f64).recip() as f32);
        let body = |index| Body::new(shape.point(index).map(widen), mass);
        let bodies: Vec<_> = (0..count).into_par_iter().map(body).collect();
        let samples = SAMPLES.min((REFERENCE_PAIRS / count as u64) as usize);
        let exact = exact_field(&bodies, samples, softening(shape).powi(2));
        Self {
            shape,
            bodies,
            exact,
        }
    }

    /// The median and the 99th percentile of `error` over the sampled bodies.
    fn percentiles(&self, error: impl Fn(&ExactField) -> f64) -> [f64; 2] {
        let mut errors: Vec<_> = self.exact.iter().map(error).map(f64::abs).collect();
        errors.sort_by(f64::total_cmp);
        [50, 99].map(|percent| errors[errors.len() * percent / 100])
    }
}

impl TreeRow {
    /// The error is the median of the accelerations' relative errors.
    pub fn measure<T: Real>(
        self,
        device: &Device,
        last_input: &mut Option<Input<T>>,
    ) -> Result<Measured> {
        let (shape, count) = (self.shape, self.count);
        let gravity = Gravity::tree()
            .softening(softening(shape))
            .tolerance(self.tolerance);
        let arrays = (count * size_of::<T>()) as u64 * (7 + u64::from(self.potentials));
        let scratch = gravity.scratch_bytes::<T>(device, count);
        check_memory(device, scratch.saturating_add(arrays), arrays)?;
        last_input.take_if(|input| (input.shape, input.bodies.len()) != (shape, count));
        let input = last_input.get_or_insert_with(|| Input::new(shape, count));

        let before = device.memory_in_use();
        let bodies = device.upload(&input.bodies)?;
        let mut accelerations = device.zeros::<[T; 3]>(count)?;
        let potentials = self.potentials.then(|| device.zeros::<T>(count));
        let mut potentials = potentials.transpose()?;
        let mut plan = gravity.plan::<T>(device, count)?;
        let ms = median_ms(device, || match &mut potentials {
            Some(to) => plan.run(bodies.view(), (accelerations.view_mut(), to.view_mut())),
            None => plan.run(bodies.view(), accelerations.view_mut()),
        })?;
        let held = device.memory_in_use() - before;

        let found = accelerations.to_vec()?;
        let [error, tail] =
            input.percentiles(|exact| exact.error(found[exact.body]) / length(exact.acceleration));
        let mut extras = vec![("error_p99", tail)];
        if let Some(potentials) = potentials {
            let found = potentials.to_vec()?;
            let [median, tail] =
                input.percentiles(|exact| found[exact.body].to_f64() / exact.potential - 1.0);
            extras.extend([("potential_error", median), ("potential_error_p99", tail)]);
        }
        // This includes the input and output arrays.
        extras.push(("bytes_per_body", held as f64 / count as f64));
        Ok(Measured { ms, error, extras })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_that_sums_every_pair_agrees_with_its_reference() {
        let row = TreeRow {
            shape: Shape::Plummer,
            count: 100,
            tolerance: 0.0,
            potentials: true,
        };
        let found = row.measure::<f32>(&Device::cpu(), &mut None).unwrap();
        for (key, error) in found.extras[..3].iter().chain([&("error", found.error)]) {
            assert!((1e-9..1e-5).contains(error), "{key}: {error}");
        }
    }
}
