//! Bodies in the working precision, and whether that is enough for each of them.

use corpuscle::{Body, Device, DeviceKind, Domain, Nearest, Real};
use corpuscle_io::snapshot::Checkpoint;
use glam::DVec3;
use rayon::prelude::*;

use super::{Bodies, ForceLaw};
use crate::frame::{Frame, narrow, widen};
use crate::precision::{is_in_range, rounding_at, unit_for};
use crate::statistics::{median_point, quantile, sample};
use crate::{Context, Precision, Result};

/// Rounding may move a body by this share of the softened distance to its nearest neighbor. The
/// force between the two is then wrong by a few times as much.
const MAX_ROUNDING: f64 = 1e-4;
/// A tree allows this many times its tolerance instead, if that is more.
const ROUNDING_PER_TOLERANCE: f64 = 2.5;
/// `f32` cannot reach a tighter tolerance.
const MIN_F32_TOLERANCE: f64 = 1e-6;
/// In `f32`, the sum loses digits of masses below this share of the heaviest.
const MIN_MASS_RATIO: f64 = 1e-17;
/// For fewer bodies, the CPU has found their neighbors before a GPU has loaded the kernels.
const MIN_BODIES_FOR_GPU: usize = 1 << 17;

/// Bodies in local coordinates.
pub struct LocalBodies<T> {
    pub bodies: Vec<Body<T>>,
    pub frame: Frame,
    /// A power of two that divides the masses and multiplies G: a galaxy in kg overflows `f32`.
    pub mass_unit: f64,
}

impl<T: Real> LocalBodies<T> {
    /// For their forces now or, given its `duration`, for a simulation.
    pub fn new(
        context: &Context,
        bodies: &Bodies,
        law: &ForceLaw,
        duration: Option<f64>,
    ) -> Result<Self> {
        let (positions, masses) = (&bodies.particles.positions, &bodies.particles.masses);
        let is_single = Precision::of::<T>() == Precision::F32;
        let frame = match duration {
            Some(_) if is_single => Frame::centered(Domain::open(), positions),
            _ => Frame::exact_or_centered::<T>(Domain::open(), positions),
        };
        let sizes = || {
            masses
                .par_iter()
                .with_min_len(1 << 14)
                .map(|mass| mass.abs())
        };
        let heaviest = sizes().reduce(|| 0.0, f64::max);
        let mass_unit = if is_single { unit_for(heaviest) } else { 1.0 };
        let positions = frame.narrow_all::<T>(context, positions)?;
        let local = Self::from_positions(&positions, masses, frame, mass_unit);

        context.timed("check the precision", || {
            context.require_accuracy::<T>(|| {
                let size = quantile(sample(&positions).map(|at| widen(at).length()), 0.9);
                let potential = law.gravity_constant * heaviest / size;
                Ok(
                    if sizes().any(|mass| mass > 0.0 && mass < MIN_MASS_RATIO * heaviest) {
                        Some("leaves the lightest bodies without mass")
                    } else if size > 0.0
                        && ![potential, potential / size]
                            .into_iter()
                            .all(is_in_range::<T>)
                    {
                        Some("cannot hold forces of this size")
                    } else if (law.summation.tolerance)
                        .is_some_and(|x| x > 0.0 && x < MIN_F32_TOLERANCE)
                    {
                        Some("cannot reach this tolerance")
                    } else {
                        local.rounding_loss(context, bodies, law, duration, &positions)?
                    },
                )
            })
        })?;
        Ok(local)
    }

    /// With the very bits that the checkpoint's run had.
    pub fn resumed(bodies: &Bodies, run: &Checkpoint) -> Self {
        let positions = Vec::from_iter(run.offsets.iter().map(|&at| narrow::<T>(at.into())));
        let frame = Frame::new(Domain::open(), run.origin.into());
        Self::from_positions(&positions, &bodies.particles.masses, frame, run.mass_unit)
    }

    fn from_positions(positions: &[[T; 3]], masses: &[f64], frame: Frame, mass_unit: f64) -> Self {
        let body =
            |(&position, mass): (_, &f64)| Body::new(position, T::from_f64(mass / mass_unit));
        let rows = positions.par_iter().zip(masses).with_min_len(1 << 14);
        Self {
            bodies: rows.map(body).collect(),
            frame,
            mass_unit,
        }
    }

    /// Compares each body's rounding with its softening, and only where that does not settle it
    /// with the distance to its nearest neighbor.
    fn rounding_loss(
        &self,
        context: &Context,
        bodies: &Bodies,
        law: &ForceLaw,
        duration: Option<f64>,
        local: &[[T; 3]],
    ) -> Result<Option<&'static str>> {
        if local.len() < 2 {
            return Ok(None);
        }
        let from_tree = law
            .summation
            .tolerance
            .map_or(0.0, |x| ROUNDING_PER_TOLERANCE * x);
        let allowed = from_tree.clamp(MAX_ROUNDING, 10.0 * MAX_ROUNDING);
        // Moving bodies will come to lie between the numbers, and the whole system may drift away.
        let drift = duration.map(|time| median_point(&bodies.particles.velocities) * time);
        let rounding = |index: usize| match drift {
            Some(drift) => {
                rounding_at::<T>((widen(local[index]).abs() + DVec3::abs(drift)).max_element())
            }
            None => self.frame.rounding::<T>(bodies.particles.positions[index]),
        };
        let any_blurred = |distance: &(dyn Fn(usize) -> f64 + Sync)| {
            (bodies.types.iter().zip(&law.softening)).any(|((_, rows), softening)| {
                let is_blurred = |index| {
                    let error = rounding(index) / allowed;
                    error > *softening && error > distance(index).hypot(*softening)
                };
                rows.clone()
                    .into_par_iter()
                    .with_min_len(1 << 14)
                    .any(is_blurred)
            })
        };
        if !any_blurred(&|_| 0.0) {
            return Ok(None);
        }
        if drift.is_some() {
            let stride = crate::statistics::sample_stride(local.len());
            let typical = quantile((0..local.len()).step_by(stride).map(rounding), 0.5);
            if law
                .softening
                .iter()
                .any(|softening| typical > allowed * softening)
            {
                return Ok(Some(
                    "cannot resolve encounters as close as the softening allows",
                ));
            }
        }
        let (nearest, mut device) = (Nearest::new(2), context.device.clone());
        let bytes =
            nearest.scratch_bytes::<T>(&device, local.len()) + 2 * size_of_val(local) as u64;
        if device.kind() != DeviceKind::Cuda
            || local.len() < MIN_BODIES_FOR_GPU
            || device.check_memory(bytes).is_err()
        {
            device = Device::cpu();
        }
        let distances = nearest.smoothing_lengths::<T>(&device, local)?;
        let is_blurred = any_blurred(&|index| distances[index].to_f64());
        Ok(is_blurred.then_some("blurs the distances between neighbors"))
    }
}
