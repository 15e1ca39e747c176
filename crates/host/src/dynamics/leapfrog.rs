//! Kick-drift-kick leapfrog with one shared time step, kept on the device.

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::dynamics::leapfrog::{KickDrift, Tally, Totals};

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::{require_len, time_step};
use crate::gravity::{GravityPlan, PointMasses};
use crate::primitives::reduce::Reducer;
use crate::{Body, Buffer, Device, Gravity, Real, Result, View, ViewMut};

/// How to integrate.
///
/// ```
/// use corpuscle::{Device, Gravity, Leapfrog, models};
///
/// let cluster = models::plummer::<f32>(500, 1)?;
/// let leapfrog = Leapfrog::new(Gravity::direct().softening(0.05), 0.01);
/// let mut simulation = leapfrog.start(&Device::auto()?, &cluster.bodies, &cluster.velocities)?;
///
/// let before = simulation.conserved()?.energy;
/// simulation.advance(100)?;
/// assert!((simulation.conserved()?.energy / before - 1.0).abs() < 1e-3);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Leapfrog {
    gravity: Gravity,
    dt: f64,
    first_step: u64,
}

impl Leapfrog {
    /// Steps of `dt`, which may be negative, under the bodies' own `gravity`.
    pub fn new(gravity: Gravity, dt: f64) -> Self {
        Self {
            gravity,
            dt,
            first_step: 0,
        }
    }

    /// Resumes a run: the step count, and with it the time, starts here instead of at 0.
    pub fn first_step(self, first_step: u64) -> Self {
        Self { first_step, ..self }
    }

    /// The bytes that a simulation of `bodies` bodies takes on the device.
    pub fn scratch_bytes<T: Real>(&self, device: &Device, bodies: usize) -> u64 {
        // A body, its velocity, their residuals, its acceleration and its potential.
        let arrays = bytes_of::<[T; 4 + 3 + 6 + 3 + 1]>(bodies);
        let tally = Reducer::<Tally<T>>::bytes(device) + bytes_of::<Totals>(1);
        let gravity = self.gravity.scratch_bytes::<T>(device, bodies);
        arrays.saturating_add(tally).saturating_add(gravity)
    }

    /// Copies the initial state to the device. Waits.
    pub fn start<T: Real>(
        &self,
        device: &Device,
        bodies: &[impl Copy + Into<Body<T>>],
        velocities: &[impl Copy + Into<[T; 3]>],
    ) -> Result<Simulation<T>> {
        let count = bodies.len();
        time_step::<T>(self.dt)?;
        require_len("velocities", velocities.len(), count)?;
        device.check_memory(self.scratch_bytes::<T>(device, count))?;
        Ok(Simulation {
            gravity: self.gravity.plan(device, count)?,
            forces: Vec::new(),
            bodies: device.upload_as(bodies)?,
            velocities: device.upload_as(velocities)?,
            residuals: [device.zeros(count)?, device.zeros(count)?],
            accelerations: Buffer::scratch(device, count)?,
            needs_closing_kick: false,
            accelerations_are_current: false,
            potentials: Buffer::scratch(device, count)?,
            tally: Reducer::new(device)?,
            totals: Buffer::scratch(device, 1)?,
            dt: self.dt,
            steps: self.first_step,
        })
    }
}

/// What a force of the caller's is given: see [`Simulation::add_force`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Forces<'a, T> {
    /// The time of the positions.
    pub time: f64,
    /// Positions and masses.
    pub bodies: View<'a, Body<T>>,
    /// Half a step behind the positions, except before the first kick.
    pub velocities: View<'a, [T; 3]>,
    /// Gravity and the earlier forces, per unit mass. Add to them.
    pub accelerations: ViewMut<'a, [T; 3]>,
}

type Force<T> = Box<dyn FnMut(Forces<'_, T>) -> Result<()> + Send>;

/// Sums over all bodies, taken in `f64`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conserved {
    /// Σ m.
    pub mass: f64,
    /// Kinetic plus potential.
    pub energy: f64,
    /// Σ m v²/2.
    pub kinetic_energy: f64,
    /// Of the bodies' own softened gravity, without the caller's forces.
    pub potential_energy: f64,
    /// Σ m v.
    pub momentum: [f64; 3],
    /// Σ m x × v, about the origin.
    pub angular_momentum: [f64; 3],
}

/// Bodies in motion on a device.
pub struct Simulation<T: Real> {
    gravity: GravityPlan<T>,
    forces: Vec<Force<T>>,
    bodies: Buffer<Body<T>>,
    velocities: Buffer<[T; 3]>,
    /// Of the positions and of the velocities.
    residuals: [Buffer<[T; 3]>; 2],
    accelerations: Buffer<[T; 3]>,
    /// Whether the last step has drifted but lacks its second half kick, because a force failed.
    needs_closing_kick: bool,
    accelerations_are_current: bool,
    potentials: Buffer<T>,
    tally: Reducer<Tally<T>>,
    totals: Buffer<Totals>,
    dt: f64,
    steps: u64,
}

impl<T: Real> Simulation<T> {
    /// Adds a force of your own, called after each evaluation of gravity. It enqueues a kernel
    /// with [`Device::for_each`], or goes through the host with [`View::to_vec`] and
    /// [`ViewMut::write`]. If it fails, the next [`advance`](Self::advance) or
    /// [`conserved`](Self::conserved) calls it again and finishes that step.
    pub fn add_force(&mut self, force: impl FnMut(Forces<'_, T>) -> Result<()> + Send + 'static) {
        self.forces.push(Box::new(force));
        self.accelerations_are_current = false;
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
        self.gravity
            .run(self.bodies.view(), self.accelerations.view_mut())?;
        let time = self.time();
        for force in &mut self.forces {
            let forces = Forces {
                time,
                bodies: self.bodies.view(),
                velocities: self.velocities.view(),
                accelerations: self.accelerations.view_mut(),
            };
            self.bodies
                .device()
                .stage("leapfrog/added forces", || force(forces))?;
        }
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
        self.gravity
            .run(self.bodies.view(), self.potentials.view_mut())?;
        let device = self.bodies.device();
        let tally = Tally {
            bodies: PointMasses::from(self.bodies.view()).checked(device)?,
            velocities: self.velocities.ptr(),
            potentials: self.potentials.ptr(),
            totals: self.totals.ptr(),
            faults: device.faults(),
        };
        // SAFETY: this simulation's own buffers, of one length and borrowed exclusively.
        device.stage("leapfrog/conserved", || unsafe { self.tally.run(tally) })?;
        let totals = self.totals.to_vec()?[0];
        Ok(Conserved {
            mass: totals.mass,
            energy: totals.kinetic_energy + totals.potential_energy,
            kinetic_energy: totals.kinetic_energy,
            potential_energy: totals.potential_energy,
            momentum: totals.momentum,
            angular_momentum: totals.angular_momentum,
        })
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
