//! The bodies' own gravity as a [`Force`].

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::rows::{PickRows, Rows};

use super::GravityPlan;
use super::totals::Totals;
use crate::device::BUILTIN;
use crate::dynamics::{Force, Forces, State};
use crate::error::require;
use crate::primitives::compact::CompactPlan;
use crate::{Buffer, Device, Domain, Gravity, Real, Result, View};

/// The bodies' gravity on each other, in open space: from [`Gravity::force`].
pub struct GravityForce<T: Real> {
    plan: GravityPlan<T>,
    /// Whether a separate target feels the same gravity as a body in its place.
    has_one_softening: bool,
    active: Option<ActiveBodies<T>>,
    totals: Totals<T>,
}

impl Gravity {
    /// This gravity as a force for either integrator, prepared for `bodies` bodies.
    pub fn force<T: Real>(&self, device: &Device, bodies: usize) -> Result<GravityForce<T>> {
        Ok(GravityForce {
            plan: self.plan(device, bodies)?,
            has_one_softening: self.softening.is_uniform(),
            active: None,
            totals: Totals::new(device, bodies)?,
        })
    }
}

pub(super) fn require_open(domain: Domain) -> Result<()> {
    let open = domain.periodic() == [false; 3];
    require(
        open,
        "the space for this gravity",
        format_args!("periodic"),
        "open along every axis",
    )
}

impl<T: Real> GravityForce<T> {
    pub(super) fn bytes_needed(gravity: &Gravity, device: &Device, bodies: usize) -> u64 {
        let plan = gravity.scratch_bytes::<T>(device, bodies);
        plan.saturating_add(Totals::<T>::bytes_needed(device, bodies))
    }
}

impl<T: Real> Force<T> for GravityForce<T> {
    fn accelerate(&mut self, mut forces: Forces<'_, T>) -> Result<()> {
        require_open(forces.domain)?;
        let (bodies, sum, plan) = (forces.bodies, forces.sum()?, &mut self.plan);
        match forces.active {
            Some(_) if plan.skips_inactive() => {
                plan.add(bodies.into(), forces.active, forces.accelerations.into())
            }
            Some(flags) if self.has_one_softening => {
                let active = match &mut self.active {
                    Some(active) => active,
                    none => none.insert(ActiveBodies::new(bodies.device())?),
                };
                let indices = active.find(flags, bodies.positions())?;
                let targets = active.positions.first(indices.len());
                let solve = |field: super::Field<'_, T>| plan.run_at(bodies, targets, field);
                // SAFETY: the sum is checked, and the compaction lists each body once.
                unsafe { self.totals.add((indices, indices.len()), sum, solve) }
            }
            _ => self
                .totals
                .accelerate(forces, |field| plan.run(bodies, field)),
        }
    }

    fn potential_energy(&mut self, state: State<'_, T>) -> Result<f64> {
        require_open(state.domain)?;
        self.totals
            .energy(state.bodies, |field| self.plan.run(state.bodies, field))
    }

    fn virial(&mut self, state: State<'_, T>) -> Result<[f64; 6]> {
        require_open(state.domain)?;
        self.totals
            .virial(state.bodies, |field| self.plan.run(state.bodies, field))
    }
}

impl<T: Real> fmt::Debug for GravityForce<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "GravityForce({:?})", self.plan)
    }
}

/// The indices and the positions of the active bodies.
struct ActiveBodies<T: Real> {
    compact: CompactPlan,
    indices: Buffer<u32>,
    count: Buffer<u32>,
    positions: Buffer<[T; 3]>,
}

impl<T: Real> ActiveBodies<T> {
    fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            compact: CompactPlan::new(device, 0)?,
            indices: Buffer::scratch(device, 0)?,
            count: Buffer::scratch(device, 1)?,
            positions: Buffer::scratch(device, 0)?,
        })
    }

    /// Gathers the flagged positions, and returns their indices. Waits for their number.
    fn find(&mut self, flags: View<'_, u32>, positions: View<'_, [T; 3]>) -> Result<Ptr<u32>> {
        let (device, all) = (flags.device(), self.indices.reserve(flags.len())?);
        self.compact.run(
            flags,
            self.indices.first_mut(all.len()),
            self.count.view_mut(),
        )?;
        let indices = all.part(0..self.count.to_vec()?[0] as usize);
        let pick = PickRows::some(
            Rows::of(positions.checked("positions", device, flags.len())?),
            Rows::of(self.positions.reserve(indices.len())?),
            indices,
        );
        // SAFETY: the compaction has checked the device, and there is a row for each index.
        device.stage("gravity/active", || unsafe {
            device.for_each(&BUILTIN, &pick)
        })?;
        Ok(indices)
    }
}
