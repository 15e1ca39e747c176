//! The masses and radii of halos by spherical overdensity.

use std::f64::consts::PI;

use corpuscle_kernels::spatial::groups::{FindSpheres, SphereSearch, WeighNodes, WeighSpheres};

use crate::device::BUILTIN;
use crate::error::{require, require_len};
use crate::primitives::reduce::summarize;
use crate::spatial::traversal::TreePlan;
use crate::{Buffer, Domain, Ranks, Real, Result, View};

/// Finds spheres within which the mean density has a given value, as for M₂₀₀ and R₂₀₀.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Overdensity {
    density: f64,
    domain: Domain,
}

/// The result of [`Overdensity`] for one center. Both are 0 if no sphere there is dense enough.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sphere {
    /// That of the particles within it.
    pub mass: f64,
    /// The radius at which that mass has just the density.
    pub radius: f64,
}

impl Overdensity {
    /// Spheres of this mean `density`, in open space.
    pub fn new(density: f64) -> Self {
        Self {
            density,
            domain: Domain::open(),
        }
    }

    /// The box, whose periodic edges must lie along the axes. Only a particle's nearest image counts.
    pub fn domain(self, domain: Domain) -> Self {
        Self { domain, ..self }
    }

    /// The sphere around each of the `centers`, which lie within the box. Where several have the density,
    /// it is the largest up to the first that is too light, from 1.5 times the center's guess of a mass on.
    /// Waits.
    #[inline(never)]
    pub fn spheres<T: Real>(
        &self,
        particles: (View<'_, [T; 3]>, View<'_, T>),
        centers: &[[T; 3]],
        guesses: &[f64],
    ) -> Result<Vec<Sphere>> {
        self.spheres_divided(&Ranks::single(), particles, centers, guesses)
    }

    /// The same where each of `ranks` has some of the particles, and all the centers. Collective.
    pub fn spheres_divided<T: Real>(
        &self,
        ranks: &Ranks,
        (positions, masses): (View<'_, [T; 3]>, View<'_, T>),
        centers: &[[T; 3]],
        guesses: &[f64],
    ) -> Result<Vec<Sphere>> {
        let (device, unit_mass) = (positions.device(), 4.0 / 3.0 * PI * self.density);
        require(
            unit_mass > 0.0 && unit_mass.is_finite(),
            "the density",
            self.density,
            "positive and finite",
        )?;
        require_len("guesses", guesses.len(), centers.len())?;
        let unusable = guesses.iter().find(|guess| !(0.0..1e300).contains(*guess));
        require(
            unusable.is_none(),
            "each guess of a mass",
            unusable.unwrap_or(&0.0),
            "finite and not negative",
        )?;
        let least = summarize(masses)?.min;
        require(least >= 0.0, "each mass", least, "at least 0")?;
        let masses = masses.checked("masses", device, positions.len())?;

        let mut plan = TreePlan::new(device, self.domain, positions.len())?;
        let tree = plan.build(positions)?;
        let weights = Buffer::<f64>::scratch(device, tree.node_count())?;
        let node_masses = weights.ptr();
        for &level in &plan.levels {
            // SAFETY: the masses are checked, and the levels ascend.
            unsafe {
                device.for_each(
                    &BUILTIN,
                    &WeighNodes {
                        tree,
                        level,
                        masses,
                        node_masses,
                    },
                )?
            };
        }
        let find = |centers: &[[T; 3]], given: &[f64]| {
            let (centers, found) = (device.upload(centers)?, device.upload(given)?);
            let spheres = FindSpheres {
                tree,
                masses,
                node_masses,
                unit_mass,
                centers: centers.ptr(),
                found: found.ptr(),
            };
            // SAFETY: the nodes are weighed, and the buffers live until the wait.
            device.stage("groups/spheres", || unsafe {
                match ranks.size() {
                    1 => device.for_each(&BUILTIN, &spheres),
                    _ => device.for_each(&BUILTIN, &WeighSpheres { spheres }),
                }
            })?;
            found.to_vec()
        };
        let found = match ranks.size() {
            1 => find(centers, guesses)?,
            _ => search_together(ranks, centers, guesses, find)?,
        };
        let sphere = |mass: f64| Sphere {
            mass,
            radius: (mass / unit_mass).cbrt(),
        };
        Ok(found.into_iter().map(sphere).collect())
    }
}

/// Takes each round of the searches over all ranks. `enclosed` finds this one's mass within some spheres.
fn search_together<C: Copy>(
    ranks: &Ranks,
    centers: &[C],
    guesses: &[f64],
    enclosed: impl Fn(&[C], &[f64]) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let mut searches = Vec::from_iter(guesses.iter().map(|&guess| SphereSearch::new(guess)));
    loop {
        let (centers, open): (Vec<C>, Vec<_>) = (centers.iter().zip(&mut searches))
            .filter(|(_, search)| !search.is_over())
            .unzip();
        if open.is_empty() {
            return Ok(searches.iter().map(|search| search.mass).collect());
        }
        let mut within = enclosed(
            &centers,
            &Vec::from_iter(open.iter().map(|search| search.mass)),
        )?;
        ranks.sum(&mut within)?;
        for (search, within) in open.into_iter().zip(within) {
            search.advance(within);
        }
    }
}
