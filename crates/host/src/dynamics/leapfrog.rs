//! Kick-drift-kick leapfrog with one shared time step, kept on the device.

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::dynamics::leapfrog::KickDrift;

use super::conserved::Summer;
use super::force::FromClosure;
use super::{Conserved, Force, ForceList, Forces, State};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::{require_len, time_step};
use crate::{Body, Buffer, Device, Domain, Ranks, Real, Result, View, ViewMut};

/// Bodies that move on a device, under a list of [`Force`]s.
pub struct Simulation<T: Real> {
    forces: ForceList<T>,
    domain: Domain,
    bodies: Buffer<Body<T>>,
    velocities: Buffer<[T; 3]>,
    /// What rounding has left out of the positions and of the velocities.
    residuals: [Buffer<[T; 3]>; 2],
    accelerations: Buffer<[T; 3]>,
    /// Whether the last step has drifted but lacks its second half kick, because a force failed.
    needs_closing_kick: bool,
    accelerations_are_current: bool,
    summer: Summer<T>,
    dt: f64,
    steps: u64,
}

impl<T: Real> Simulation<T> {
    /// Copies the initial state to the device, for steps of `dt`, which may be negative. No force
    /// acts until you [`add`](Self::add) one. For bodies under their own gravity,
    /// [`Leapfrog::start`](crate::Leapfrog::start) is shorter. Waits.
    pub fn new(
        device: &Device,
        domain: Domain,
        dt: f64,
        bodies: &[impl Copy + Into<Body<T>>],
        velocities: &[impl Copy + Into<[T; 3]>],
    ) -> Result<Self> {
        let count = bodies.len();
        time_step::<T>(dt)?;
        domain.basis()?;
        require_len("velocities", velocities.len(), count)?;
        device.check_memory(Self::bytes_needed(device, count))?;
        Ok(Self {
            forces: ForceList::new(),
            domain,
            bodies: device.upload_as(bodies)?,
            velocities: device.upload_as(velocities)?,
            residuals: [device.zeros(count)?, device.zeros(count)?],
            accelerations: Buffer::scratch(device, count)?,
            needs_closing_kick: false,
            accelerations_are_current: false,
            summer: Summer::new(device)?,
            dt,
            steps: 0,
        })
    }

    /// On the device, without the forces' own memory.
    pub(crate) fn bytes_needed(device: &Device, bodies: usize) -> u64 {
        // A body, its velocity, their residuals and its acceleration.
        let arrays = bytes_of::<[T; 4 + 3 + 6 + 3]>(bodies);
        arrays.saturating_add(Summer::<T>::bytes_needed(device))
    }

    /// Resumes a run: the step count, and with it the time, starts here instead of at 0.
    #[must_use]
    pub fn first_step(self, steps: u64) -> Self {
        Self {
            steps,
            accelerations_are_current: false,
            ..self
        }
    }

    /// Says that each of `ranks` has some of the bodies, so that [`conserved`](Self::conserved) sums over them all
    /// and is collective. Forces between bodies must be [divided](crate::Gravity::divided) too.
    #[must_use]
    pub fn divided(mut self, ranks: &Ranks) -> Self {
        self.summer.ranks = ranks.clone();
        self
    }

    /// Adds a force, whose energy [`conserved`](Self::conserved) then counts. If a force fails, the
    /// next [`advance`](Self::advance) or `conserved` calls it again and finishes that step.
    pub fn add(&mut self, force: impl Force<T> + 'static) {
        self.forces.push(force);
        self.accelerations_are_current = false;
    }

    /// Adds a closure as a force without a potential energy. It enqueues a kernel with
    /// [`Device::for_each`], or goes through the host with [`View::to_vec`] and [`ViewMut::write`].
    pub fn add_force(&mut self, force: impl FnMut(Forces<'_, T>) -> Result<()> + Send + 'static) {
        self.add(FromClosure(force));
    }

    /// Enqueues `steps` steps. How a run is divided among calls changes nothing.
    pub fn advance(&mut self, steps: u64) -> Result<()> {
        self.finish_step()?;
        for _ in 0..steps {
            if !self.accelerations_are_current {
                self.accelerate()?;
            }
            self.kick_and_drift(self.bodies.view().positions().ptr())?;
            self.steps = self.steps.saturating_add(1);
            self.needs_closing_kick = true;
            self.finish_step()?;
        }
        Ok(())
    }

    fn finish_step(&mut self) -> Result<()> {
        if self.needs_closing_kick {
            self.accelerate()?;
            self.kick_and_drift(Ptr::EMPTY)?;
            self.needs_closing_kick = false;
        }
        Ok(())
    }

    fn accelerate(&mut self) -> Result<()> {
        self.accelerations_are_current = false;
        let state = State::new(
            self.time(),
            self.domain,
            self.bodies.view(),
            self.velocities.view(),
        );
        self.forces
            .accelerations(state, None, &mut self.accelerations)?;
        self.accelerations_are_current = true;
        Ok(())
    }

    /// `positions` are the bodies' own, or empty for a kick alone.
    fn kick_and_drift(&mut self, positions: Ptr<[T; 3]>) -> Result<()> {
        let device = self.bodies.device();
        let kernel = KickDrift {
            positions,
            velocities: self.velocities.ptr(),
            position_residuals: self.residuals[0].ptr(),
            velocity_residuals: self.residuals[1].ptr(),
            accelerations: self.accelerations.ptr(),
            dt: self.dt,
            faults: device.faults(),
        };
        // SAFETY: this simulation's own buffers, of one length and borrowed exclusively.
        device.stage("leapfrog/kick and drift", || unsafe {
            device.for_each(&BUILTIN, &kernel)
        })
    }

    /// Energy, momentum and angular momentum now, at the cost of about one step. Waits.
    pub fn conserved(&mut self) -> Result<Conserved> {
        self.finish_step()?;
        let state = State::new(
            self.time(),
            self.domain,
            self.bodies.view(),
            self.velocities.view(),
        );
        let potential_energy = self.forces.potential_energy(state)?;
        self.summer.sum(state, potential_energy)
    }

    /// Steps taken or enqueued.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The time after those steps.
    pub fn time(&self) -> f64 {
        self.steps as f64 * self.dt
    }

    /// Positions and masses, in the order given.
    pub fn bodies(&self) -> View<'_, Body<T>> {
        self.bodies.view()
    }

    /// Velocities, at the time of the positions.
    pub fn velocities(&self) -> View<'_, [T; 3]> {
        self.velocities.view()
    }

    /// What rounding to `T` has left out of the positions and of the velocities. Each step adds
    /// it back, so that small increments are not lost. A run that is to resume with the same bits
    /// saves these too.
    pub fn residuals(&self) -> [View<'_, [T; 3]>; 2] {
        self.residuals.each_ref().map(Buffer::view)
    }

    /// The [`residuals`](Self::residuals), to restore.
    pub fn residuals_mut(&mut self) -> [ViewMut<'_, [T; 3]>; 2] {
        self.residuals.each_mut().map(Buffer::view_mut)
    }

    /// Bodies and velocities, to change between steps.
    pub fn state_mut(&mut self) -> (ViewMut<'_, Body<T>>, ViewMut<'_, [T; 3]>) {
        self.accelerations_are_current = false;
        (self.bodies.view_mut(), self.velocities.view_mut())
    }
}

impl<T: Real> fmt::Debug for Simulation<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Simulation({:?} at step {})",
            self.bodies, self.steps
        )
    }
}
