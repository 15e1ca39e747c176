//! The interface between forces and integrators.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::dynamics::forces::AccelerationSum;

use crate::{Body, Buffer, Domain, Real, Result, View, ViewMut};

/// Something that accelerates bodies. Each integrator takes any number of forces: see
/// [`leapfrog::Simulation::add`](crate::leapfrog::Simulation::add),
/// [`block_steps::Simulation::add`](crate::block_steps::Simulation::add) and
/// [`md::Simulation::add`](crate::md::Simulation::add).
pub trait Force<T: Real>: Send {
    /// Enqueues adding this force, per unit mass, to the accelerations of the active bodies.
    fn accelerate(&mut self, forces: Forces<'_, T>) -> Result<()>;

    /// The potential energy of all bodies, or 0 for a force without one, such as drag. Where the bodies are
    /// divided among ranks, it is this rank's share. May wait.
    fn potential_energy(&mut self, _state: State<'_, T>) -> Result<f64> {
        Ok(0.0)
    }

    /// Σ r f over the interactions between bodies, as xx, yy, zz, xy, xz, yz. It enters the
    /// pressure, and is 0 for a force from outside. May wait.
    fn virial(&mut self, _state: State<'_, T>) -> Result<[f64; 6]> {
        Ok([0.0; 6])
    }
}

/// The bodies at one instant. Their order is the one that the simulation was started with.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct State<'a, T> {
    /// The time of the positions.
    pub time: f64,
    /// The box. Along a periodic axis, a position may be in any image of it.
    pub domain: Domain,
    /// Positions and masses.
    pub bodies: View<'a, Body<T>>,
    /// One for each body.
    pub velocities: View<'a, [T; 3]>,
}

impl<'a, T: Real> State<'a, T> {
    /// For calling a force from an integrator of your own.
    pub fn new(
        time: f64,
        domain: Domain,
        bodies: View<'a, Body<T>>,
        velocities: View<'a, [T; 3]>,
    ) -> Self {
        Self {
            time,
            domain,
            bodies,
            velocities,
        }
    }
}

/// What [`Force::accelerate`] is given.
#[derive(Debug)]
#[non_exhaustive]
pub struct Forces<'a, T> {
    /// The time of the positions.
    pub time: f64,
    /// The box. Along a periodic axis, a position may be in any image of it.
    pub domain: Domain,
    /// Positions and masses, in the order that the simulation was started with.
    pub bodies: View<'a, Body<T>>,
    /// For an active body, half its step behind the positions, except before the first kick.
    pub velocities: View<'a, [T; 3]>,
    /// Nonzero for each body whose acceleration is needed, or `None` for all. The other bodies still
    /// exert forces. Their accelerations are not used, and the built-in forces leave them alone.
    pub active: Option<View<'a, u32>>,
    /// The sum of the earlier forces, per unit mass. Add to it.
    pub accelerations: ViewMut<'a, [T; 3]>,
    /// Whether the accelerations are still zero, so that a force may simply overwrite them.
    pub(crate) is_first: bool,
}

impl<'a, T: Real> Forces<'a, T> {
    /// For calling a force from an integrator of your own. All bodies are active.
    pub fn new(state: State<'a, T>, accelerations: ViewMut<'a, [T; 3]>) -> Self {
        Self {
            time: state.time,
            domain: state.domain,
            bodies: state.bodies,
            velocities: state.velocities,
            active: None,
            accelerations,
            is_first: false,
        }
    }

    /// Makes only the bodies with a nonzero flag active. The flags must be contiguous.
    #[must_use]
    pub fn only(self, active: View<'a, u32>) -> Self {
        Self {
            active: Some(active),
            ..self
        }
    }

    /// The bodies, without the accelerations.
    pub fn state(&self) -> State<'a, T> {
        State::new(self.time, self.domain, self.bodies, self.velocities)
    }

    /// What a kernel adds to, once the views are checked against the bodies.
    pub(crate) fn sum(&mut self) -> Result<AccelerationSum<T>> {
        let (device, count) = (self.bodies.device(), self.bodies.len());
        let flags = |flags: View<'_, u32>| flags.checked_dense("active flags", device, count);
        Ok(AccelerationSum {
            accelerations: self
                .accelerations
                .view()
                .checked("accelerations", device, count)?,
            active: self.active.map_or(Ok(Ptr::EMPTY), flags)?,
        })
    }
}

/// The forces of a simulation, which act in the order that they were added.
pub(crate) struct ForceList<T>(Vec<Box<dyn Force<T>>>);

impl<T: Real> ForceList<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn push(&mut self, force: impl Force<T> + 'static) {
        self.0.push(Box::new(force));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Enqueues overwriting the `accelerations` of the `active` bodies with the sum of the forces.
    pub fn accelerations(
        &mut self,
        state: State<'_, T>,
        active: Option<View<'_, u32>>,
        accelerations: &mut Buffer<[T; 3]>,
    ) -> Result<()> {
        accelerations.clear()?;
        for (index, force) in self.0.iter_mut().enumerate() {
            force.accelerate(Forces {
                is_first: index == 0,
                active,
                ..Forces::new(state, accelerations.view_mut())
            })?;
        }
        Ok(())
    }

    pub fn potential_energy(&mut self, state: State<'_, T>) -> Result<f64> {
        (self.0.iter_mut()).try_fold(0.0, |sum, force| Ok(sum + force.potential_energy(state)?))
    }

    pub fn virial(&mut self, state: State<'_, T>) -> Result<[f64; 6]> {
        self.0.iter_mut().try_fold([0.0; 6], |sum, force| {
            let virial = force.virial(state)?;
            Ok(std::array::from_fn(|part| sum[part] + virial[part]))
        })
    }
}

/// A closure as a force without energy.
pub(super) struct FromClosure<F>(pub F);

impl<T: Real, F: FnMut(Forces<'_, T>) -> Result<()> + Send> Force<T> for FromClosure<F> {
    fn accelerate(&mut self, forces: Forces<'_, T>) -> Result<()> {
        let device = forces.bodies.device();
        device.stage("leapfrog/added forces", || self.0(forces))
    }
}
