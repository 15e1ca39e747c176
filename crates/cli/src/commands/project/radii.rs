//! The support radii to draw with: the file's, one for all, or distances to nearest neighbors.

use std::num::NonZeroUsize;

use anyhow::{Context as _, Result};
use clap::Args;
use corpuscle::Real;
use corpuscle_io::snapshot::{ParticleType, Particles, Request, Snapshot};

use crate::context::Context;
use crate::sharing::from_first_rank;
use crate::smoothing::{DEFAULT_NEIGHBORS, Smoothing};
use crate::values;

#[derive(Args)]
pub struct RadiusOptions {
    /// The support radius over the stored smoothing length, where the file does not say
    #[arg(long, value_name = "GAMMA", value_parser = values::positive)]
    kernel_gamma: Option<f64>,
    /// One support radius for all particles, instead of the file's; 0 draws points
    #[arg(long, value_name = "H", value_parser = values::not_negative, conflicts_with = "kernel_gamma")]
    smoothing_length: Option<f64>,
    /// Take the distance to the K-th nearest as the support radius [default: 32, if the file has none]
    #[arg(long, value_name = "K", conflicts_with_all = ["kernel_gamma", "smoothing_length"])]
    neighbors: Option<NonZeroUsize>,
}

pub enum Radii {
    Stored {
        kernel_gamma: Option<f64>,
    },
    Fixed(f64),
    /// One for each particle of the type.
    Found(Vec<f64>),
}

impl RadiusOptions {
    /// Settles the radii of a type, and reports where they came from.
    pub fn settle<T: Real>(
        &self,
        context: &mut Context,
        snapshot: &Snapshot,
        of: &ParticleType,
        periodic_box: Option<[f64; 3]>,
    ) -> Result<Radii> {
        if let Some(radius) = self.smoothing_length {
            context.report("smoothing", "fixed");
            return Ok(Radii::Fixed(radius));
        }
        if of.has_smoothing_lengths && self.neighbors.is_none() {
            let kernel_gamma = self.kernel_gamma;
            let radii = Radii::Stored { kernel_gamma };
            (snapshot.chunks(of.index, &radii.add_to(Request::new())))
                .map(drop)
                .context(
                    "no support radii to draw with (see --kernel-gamma, --neighbors and \
                     --smoothing-length)",
                )?;
            context.report("smoothing", "file");
            return Ok(radii);
        }

        let count = of.count as usize;
        let neighbors = self.neighbors.unwrap_or(DEFAULT_NEIGHBORS).get().min(count);
        let reason = match self.neighbors {
            Some(_) => "from --neighbors".to_owned(),
            None => format!("as type {} has none; --neighbors sets how many", of.index),
        };
        say!("smoothing lengths: found from the {neighbors} nearest neighbors, {reason}");
        if self.kernel_gamma.is_some() {
            say!("note: --kernel-gamma is without effect, as no lengths are stored");
        }
        context.report("smoothing", "neighbors");
        context.report("neighbors", neighbors);
        // The search needs all particles, so more ranks would only repeat it.
        let found = from_first_rank(&context.ranks.clone(), count, || {
            let found = Smoothing::new(neighbors, periodic_box, snapshot.header())
                .run::<T>(
                    context,
                    count,
                    &mut snapshot.chunks(of.index, &Request::new())?,
                )
                .with_context(|| {
                    format!(
                        "cannot find smoothing lengths among all {count} particles \
                     (--smoothing-length needs no search)"
                    )
                })?;
            Ok(found.lengths.wide().collect())
        });
        found.map(Radii::Found)
    }
}

impl Radii {
    /// Asks the reader for what it has to supply.
    pub fn add_to(&self, request: Request) -> Request {
        match *self {
            Self::Stored { kernel_gamma } => {
                (kernel_gamma.into_iter()).fold(request.smoothing_lengths(), Request::kernel_gamma)
            }
            _ => request,
        }
    }

    /// Unless the radii are stored, no region may have dropped particles from `chunk`.
    pub fn of(&self, chunk: &Particles, index: usize) -> f64 {
        match self {
            Self::Stored { .. } => chunk.smoothing_lengths[index],
            Self::Fixed(radius) => *radius,
            Self::Found(radii) => radii[chunk.first_index as usize + index],
        }
    }

    /// Shortens found radii to what a map can take, and says so. The user's own are left to fail.
    pub fn limit(&mut self, largest: f64) {
        let Self::Found(radii) = self else { return };
        // Rounding to f32 must not carry it past the limit.
        let largest = largest * (1.0 - f64::from(f32::EPSILON));
        let count = radii.iter().filter(|&&radius| radius > largest).count();
        if count > 0 {
            say!(
                "note: {count} smoothing lengths are shortened to {largest:.4e}, the most that \
                 this view can draw"
            );
            (radii.iter_mut()).for_each(|radius| *radius = radius.min(largest));
        }
    }
}
