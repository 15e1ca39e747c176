//! The bodies' own gravity as a [`Force`].

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::dynamics::forces::{AddAccelerations, FieldTotals};
use corpuscle_kernels::primitives::rows::{PickRows, Rows};

use super::GravityPlan;
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::dynamics::{Force, Forces, State};
use crate::error::require;
use crate::primitives::compact::CompactPlan;
use crate::primitives::reduce::Reducer;
use crate::{Body, Buffer, Device, Domain, Gravity, Real, Result, View};

/// The bodies' gravity on each other, in open space: from [`Gravity::force`].
pub struct GravityForce<T: Real> {
    plan: GravityPlan<T>,
    /// Whether a separate target feels the same gravity as a body in its place.
    has_one_softening: bool,
    potentials: Buffer<T>,
    /// Empty while gravity is the first force and all bodies are active.
    accelerations: Buffer<[T; 3]>,
    active: Option<ActiveBodies<T>>,
    reducer: Reducer<FieldTotals<T>>,
    totals: Buffer<[f64; 7]>,
}

impl Gravity {
    /// This gravity as a force for either integrator, prepared for `bodies` bodies.
    pub fn force<T: Real>(&self, device: &Device, bodies: usize) -> Result<GravityForce<T>> {
        Ok(GravityForce {
            plan: self.plan(device, bodies)?,
            has_one_softening: self.softening.is_uniform(),
            potentials: Buffer::scratch(device, bodies)?,
            accelerations: Buffer::scratch(device, 0)?,
            active: None,
            reducer: Reducer::new(device)?,
            totals: Buffer::scratch(device, 1)?,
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
        let sums = Reducer::<FieldTotals<T>>::bytes(device) + bytes_of::<[f64; 7]>(1);
        let plan = gravity.scratch_bytes::<T>(device, bodies);
        plan.saturating_add(bytes_of::<T>(bodies))
            .saturating_add(sums)
    }

    /// Σ m Φ and Σ m x a over the plan's last results. Waits.
    ///
    /// # Safety
    /// The plan has just run on `bodies`, and each pointer is empty or holds those results.
    unsafe fn totals(
        &mut self,
        bodies: View<'_, Body<T>>,
        potentials: Ptr<T>,
        accelerations: Ptr<[T; 3]>,
    ) -> Result<[f64; 7]> {
        let sum = FieldTotals {
            bodies: bodies.ptr(),
            potentials,
            accelerations,
            totals: self.totals.ptr(),
        };
        // SAFETY: the caller's promise.
        (bodies.device()).stage("gravity/totals", || unsafe { self.reducer.run(sum) })?;
        Ok(self.totals.to_vec()?[0])
    }
}

impl<T: Real> Force<T> for GravityForce<T> {
    fn accelerate(&mut self, mut forces: Forces<'_, T>) -> Result<()> {
        require_open(forces.domain)?;
        let (bodies, sum) = (forces.bodies, forces.sum()?);
        if forces.is_first && forces.active.is_none() {
            return self.plan.run(bodies, forces.accelerations);
        }
        let (terms, targets) = match forces.active.filter(|_| self.has_one_softening) {
            Some(flags) => {
                let active = match &mut self.active {
                    Some(active) => active,
                    none => none.insert(ActiveBodies::new(self.totals.device())?),
                };
                let indices = active.find(flags, bodies.positions())?;
                let (terms, count) = (self.accelerations.reserve(indices.len())?, indices.len());
                let targets = active.positions.first(count);
                self.plan
                    .run_at(bodies, targets, self.accelerations.first_mut(count))?;
                (terms, indices)
            }
            None => {
                let terms = self.accelerations.reserve(bodies.len())?;
                self.plan
                    .run(bodies, self.accelerations.first_mut(bodies.len()))?;
                (terms, Ptr::EMPTY)
            }
        };
        let (device, add) = (
            bodies.device(),
            AddAccelerations {
                terms,
                bodies: targets,
                sum,
            },
        );
        // SAFETY: the plan has checked that the bodies are on its device, and each term has a body
        // of its own.
        device.stage("forces/add", || unsafe { device.for_each(&BUILTIN, &add) })
    }

    fn potential_energy(&mut self, state: State<'_, T>) -> Result<f64> {
        require_open(state.domain)?;
        let potentials = self.potentials.reserve(state.bodies.len())?;
        self.plan
            .run(state.bodies, self.potentials.first_mut(potentials.len()))?;
        // SAFETY: the plan has just run.
        let [twice_the_energy, ..] = unsafe { self.totals(state.bodies, potentials, Ptr::EMPTY)? };
        // Each pair is in the potentials of both its bodies.
        Ok(0.5 * twice_the_energy)
    }

    fn virial(&mut self, state: State<'_, T>) -> Result<[f64; 6]> {
        require_open(state.domain)?;
        let accelerations = self.accelerations.reserve(state.bodies.len())?;
        self.plan.run(
            state.bodies,
            self.accelerations.first_mut(accelerations.len()),
        )?;
        // SAFETY: the plan has just run.
        let [_, virial @ ..] = unsafe { self.totals(state.bodies, Ptr::EMPTY, accelerations)? };
        Ok(virial)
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
