//! Bodies in the working precision, and whether that is enough for each of them.

use std::mem::offset_of;

use corpuscle::convert::{Converter, Loss};
use corpuscle::nearest::Found;
use corpuscle::{Body, Buffer, Device, Domain, Nearest, Real};
use corpuscle_io::snapshot::Checkpoint;
use glam::DVec3;
use rayon::prelude::*;

use super::{Bodies, ForceLaw};
use crate::frame::Frame;
use crate::precision::{is_in_range, rounding_at, unit_for};
use crate::statistics::{largest, median_point, quantile};
use crate::{Context, Precision, Result, ranks};

/// Rounding may move a body by this share of the softened distance to its nearest neighbor. The
/// force between the two is then wrong by a few times as much.
const MAX_ROUNDING: f64 = 1e-4;
/// A tree allows this many times its tolerance instead, if that is more.
const ROUNDING_PER_TOLERANCE: f64 = 2.5;
/// `f32` cannot reach a tighter tolerance.
const MIN_F32_TOLERANCE: f64 = 1e-6;
/// In `f32`, the sum loses digits of masses below this share of the heaviest.
const MIN_MASS_RATIO: f64 = 1e-17;

/// Bodies in local coordinates, on the device.
pub struct LocalBodies<T> {
    pub bodies: Buffer<Body<T>>,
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
        let (ranks, sample) = (&bodies.ranks, bodies.sample(positions, 0..bodies.count)?);
        let frame = match duration {
            Some(_) if bodies.is_periodic() => Frame::of_box(bodies.space),
            Some(_) if is_single => Frame::centered(bodies.space, &sample),
            _ => Frame::exact_or_centered_on::<T>(ranks, bodies.space, positions, &sample)?,
        };
        let heaviest = ranks::greatest(ranks, largest(masses))?;
        let is_too_light = |&mass: &f64| mass != 0.0 && mass.abs() < MIN_MASS_RATIO * heaviest;
        let has_too_light = masses.par_iter().with_min_len(1 << 14).any(is_too_light);
        let mass_unit = if is_single { unit_for(heaviest) } else { 1.0 };
        let mut local = Self::with_masses(context, masses, frame, mass_unit)?;
        let loss = frame.upload::<T>(context, positions, local.bodies.view_mut().field(0)?)?;

        // The whole system may drift away.
        let drift = match duration {
            Some(time) if !bodies.is_periodic() => Some(
                median_point(&bodies.sample(&bodies.particles.velocities, 0..bodies.count)?) * time,
            ),
            _ => duration.map(|_| DVec3::ZERO),
        };
        context.timed("check the precision", || {
            context.require_accuracy::<T>(|| {
                let size = quantile(sample.iter().map(|&at| frame.to_local(at).length()), 0.9);
                let potential = law.gravity_constant * heaviest / size;
                Ok(if has_too_light {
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
                    local.rounding_loss(bodies, law, drift, loss)?
                })
            })
        })?;
        Ok(local)
    }

    /// With the very bits that the checkpoint's run had.
    pub fn resumed(context: &Context, bodies: &Bodies, run: &Checkpoint) -> Result<Self> {
        let frame = Frame::new(bodies.space, run.origin.into());
        let mut local = Self::with_masses(context, &bodies.particles.masses, frame, run.mass_unit)?;
        let as_stored = Frame::new(Domain::open(), DVec3::ZERO);
        as_stored.upload::<T>(context, &run.offsets, local.bodies.view_mut().field(0)?)?;
        Ok(local)
    }

    /// The positions are still to be uploaded.
    fn with_masses(
        context: &Context,
        masses: &[f64],
        frame: Frame,
        mass_unit: f64,
    ) -> Result<Self> {
        let device = context.device()?;
        let mut bodies = device.zeros(masses.len())?;
        let to = bodies.view_mut().field(offset_of!(Body<T>, mass))?;
        context.timed("upload", || {
            Converter::<T>::new(device)?.values(mass_unit, masses, to)
        })?;
        Ok(Self {
            bodies,
            frame,
            mass_unit,
        })
    }

    /// Compares each body's rounding with its softening, and only where that does not settle it
    /// with the distance to its nearest neighbor.
    fn rounding_loss(
        &self,
        bodies: &Bodies,
        law: &ForceLaw,
        drift: Option<DVec3>,
        loss: Loss,
    ) -> Result<Option<&'static str>> {
        let positions = &bodies.particles.positions;
        if bodies.count < 2 {
            return Ok(None);
        }
        let from_tree = law
            .summation
            .tolerance
            .map_or(0.0, |x| ROUNDING_PER_TOLERANCE * x);
        let allowed = from_tree.clamp(MAX_ROUNDING, 10.0 * MAX_ROUNDING);
        // Moving bodies will come to lie between the numbers.
        let largest_error = match drift {
            Some(drift) => rounding_at::<T>(loss.largest + drift.abs().max_element()),
            None => loss.rounding,
        };
        if (law.softening.iter()).all(|softening| largest_error <= allowed * softening) {
            return Ok(None);
        }
        let rounding = |index: usize| match drift {
            Some(drift) => {
                let local = self.frame.to_local(positions[index]);
                rounding_at::<T>((local.abs() + drift.abs()).max_element())
            }
            None => self.frame.rounding::<T>(positions[index]),
        };
        let any_blurred = |distance: &(dyn Fn(usize) -> f64 + Sync)| {
            (bodies.types.iter().zip(&law.softening)).any(|((_, rows), softening)| {
                let is_blurred = |index| {
                    let error = rounding(index) / allowed;
                    error > *softening && error > distance(index).hypot(*softening)
                };
                bodies
                    .among_own(rows)
                    .into_par_iter()
                    .with_min_len(1 << 14)
                    .any(is_blurred)
            })
        };
        if !any_blurred(&|_| 0.0) {
            return Ok(None);
        }
        // A rank cannot tell from its own bodies how near the others' are.
        if bodies.ranks.size() > 1 {
            return Ok(Some("may blur the distances between neighbors"));
        }
        if drift.is_some() {
            let stride = crate::statistics::sample_stride(positions.len());
            let typical = quantile((0..positions.len()).step_by(stride).map(rounding), 0.5);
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
        let distances = self.distances_to_nearest()?;
        let is_blurred = any_blurred(&|index| distances[index].to_f64());
        Ok(is_blurred.then_some("blurs the distances between neighbors"))
    }

    /// On the host if the device has no room for the search.
    fn distances_to_nearest(&self) -> Result<Vec<T>> {
        let (nearest, device, count) = (Nearest::new(2), self.bodies.device(), self.bodies.len());
        let bytes = nearest.scratch_bytes::<T>(device, count) + (count * size_of::<T>()) as u64;
        if device.check_memory(bytes).is_err() {
            let positions = self.bodies.view().positions().to_vec()?;
            return Ok(nearest.smoothing_lengths::<T>(&Device::cpu(), &positions)?);
        }
        let mut distances = device.zeros(count)?;
        let found = Found::new().smoothing_lengths(distances.view_mut());
        (nearest.plan::<T>(device, count)?).run(self.bodies.view().positions(), found)?;
        Ok(distances.to_vec()?)
    }
}
