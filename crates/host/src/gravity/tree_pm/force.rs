//! Periodic gravity as a [`Force`].

use std::fmt;

use super::long_range::LongRange;
use super::{TreePm, TreePmPlan};
use crate::dynamics::{Force, Forces, State};
use crate::error::require;
use crate::gravity::mesh_gravity::MeshGravityPlan;
use crate::gravity::totals::Totals;
use crate::gravity::{Field, GravityPlan};
use crate::{Body, Device, Domain, MeshGravity, Real, Result, View};

enum Part<T: Real> {
    Whole(Box<TreePmPlan<T>>),
    Short(Box<GravityPlan<T>>),
    Long(Box<LongRange<T>>),
    Mesh(Box<MeshGravityPlan<T>>),
}

/// The bodies' gravity on each other in a periodic box, or a part of it: from [`TreePm::force`],
/// [`TreePm::split_forces`] or [`MeshGravity::force`]. It has no virial.
pub struct PeriodicForce<T: Real> {
    domain: Domain,
    part: Part<T>,
    totals: Totals<T>,
}

impl TreePm {
    /// This gravity as a force for any integrator, prepared for `bodies` bodies.
    pub fn force<T: Real>(&self, device: &Device, bodies: usize) -> Result<PeriodicForce<T>> {
        PeriodicForce::new(
            device,
            self.domain,
            Part::Whole(Box::new(self.plan(device, bodies)?)),
        )
    }

    /// Its short-range and its long-range part. With [block steps](crate::block_steps) the second can be
    /// a slow force.
    pub fn split_forces<T: Real>(
        &self,
        device: &Device,
        bodies: usize,
    ) -> Result<[PeriodicForce<T>; 2]> {
        let TreePmPlan {
            short_range,
            long_range,
        } = self.plan(device, bodies)?;
        Ok([
            PeriodicForce::new(device, self.domain, Part::Short(Box::new(short_range)))?,
            PeriodicForce::new(device, self.domain, Part::Long(Box::new(long_range)))?,
        ])
    }
}

impl MeshGravity {
    /// This gravity as a force for any integrator, prepared for `bodies` bodies.
    pub fn force<T: Real>(&self, device: &Device, bodies: usize) -> Result<PeriodicForce<T>> {
        PeriodicForce::new(
            device,
            self.domain(),
            Part::Mesh(Box::new(self.plan(device, bodies)?)),
        )
    }
}

impl<T: Real> Part<T> {
    fn run(&mut self, bodies: View<'_, Body<T>>, field: Field<'_, T>) -> Result<()> {
        match self {
            Self::Whole(plan) => plan.run(bodies, field),
            Self::Short(plan) => plan.run(bodies, field),
            Self::Long(plan) => plan.run(bodies.into(), field),
            Self::Mesh(plan) => plan.run(bodies, field),
        }
    }
}

impl<T: Real> PeriodicForce<T> {
    fn new(device: &Device, domain: Domain, part: Part<T>) -> Result<Self> {
        Ok(Self {
            domain,
            part,
            totals: Totals::new(device, 0)?,
        })
    }

    fn require_own(&self, domain: Domain) -> Result<()> {
        let shape = |domain: Domain| (domain.vectors(), domain.periodic());
        let own = format_args!("the one that it was made for, {:?}", self.domain);
        require(
            shape(domain) == shape(self.domain),
            "the box for this gravity",
            domain,
            own,
        )
    }
}

impl<T: Real> Force<T> for PeriodicForce<T> {
    fn accelerate(&mut self, forces: Forces<'_, T>) -> Result<()> {
        self.require_own(forces.domain)?;
        let bodies = forces.bodies;
        match &mut self.part {
            Part::Short(plan) => {
                plan.add(bodies.into(), forces.active, forces.accelerations.into())
            }
            part => self
                .totals
                .accelerate(forces, |field| part.run(bodies, field)),
        }
    }

    fn potential_energy(&mut self, state: State<'_, T>) -> Result<f64> {
        self.require_own(state.domain)?;
        // The potentials are seldom needed, so they do not hold on to memory.
        Totals::new(state.bodies.device(), 0)?
            .energy(state.bodies, |field| self.part.run(state.bodies, field))
    }
}

impl<T: Real> fmt::Debug for PeriodicForce<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "PeriodicForce({:?})", self.domain)
    }
}
