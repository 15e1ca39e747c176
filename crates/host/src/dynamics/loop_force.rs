//! Particle and pair loops as a force.

use std::fmt;

use corpuscle_kernels::dynamics::forces::{AddLoopForces, LoadBodies};

use super::{Force, Forces, State};
use crate::device::BUILTIN;
use crate::error::{require, require_len};
use crate::particles::Column;
use crate::{ParticleSet, Real, Result};

/// The columns that a [`LoopForce`] adds to its set. Before the loops run, the first two are copied
/// from the bodies and the others are zeroed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ForceColumns<T> {
    /// To read.
    pub mass: Column<T>,
    /// To read.
    pub velocity: Column<[T; 3]>,
    /// For the force on the particle, not divided by its mass.
    pub force: Column<[T; 3]>,
    /// For the particle's share of the potential energy: half of each pair's.
    pub energy: Column<T>,
    /// For its share of Σ r f, as xx, yy, zz, xy, xz, yz. Only the pressure needs it.
    pub virial: Column<[T; 6]>,
}

/// A [`Force`] computed by loops of your own over a [`ParticleSet`].
///
/// At each step the bodies are copied into the set, on the device, and your closure enqueues its
/// loops. The set keeps its neighbor lists from step to step.
pub struct LoopForce<T: Real, F> {
    set: ParticleSet<T>,
    columns: ForceColumns<T>,
    loops: F,
}

impl<T: Real, F> LoopForce<T, F>
where
    F: FnMut(&mut ParticleSet<T>, ForceColumns<T>) -> Result<()> + Send,
{
    /// `set` is on the simulation's device, and periodic along the same axes. Leave it empty, or add
    /// one particle for each body, in their order, if the loops need columns of their own such as a
    /// charge.
    pub fn new(mut set: ParticleSet<T>, loops: F) -> Result<Self> {
        require(
            !set.is_split(),
            "the set of a force",
            format_args!("split among ranks"),
            "whole",
        )?;
        let columns = ForceColumns {
            mass: set.add_column("body mass")?,
            velocity: set.add_column("body velocity")?,
            force: set.add_column("body force")?,
            energy: set.add_column("body energy")?,
            virial: set.add_column("body virial")?,
        };
        Ok(Self {
            set,
            columns,
            loops,
        })
    }

    /// Enqueues the loops on the bodies of `state`.
    fn run(&mut self, state: State<'_, T>) -> Result<()> {
        let (set, columns) = (&mut self.set, self.columns);
        let (device, count) = (&set.device().clone(), state.bodies.len());
        let bodies = state.bodies.checked("bodies", device, count)?;
        let body_velocities = state.velocities.checked("velocities", device, count)?;
        let (own, wanted) = (set.domain().periodic(), state.domain.periodic());
        let same = format_args!("the simulation's, {wanted:?}");
        require(
            own == wanted,
            "the periodic axes of a force's set",
            own,
            same,
        )?;
        if set.domain() != state.domain {
            set.set_domain(state.domain)?;
        }
        if set.ids_given() == 0 {
            set.add_view(state.bodies.positions())?;
        }
        require_one_row_per_body(set, count)?;

        let (ids, mut positions, mut velocities, mut masses, mut forces, mut energies, mut virials) =
            set.views((
                set.ids(),
                set.positions().mutable(),
                columns.velocity.mutable(),
                columns.mass.mutable(),
                columns.force.mutable(),
                columns.energy.mutable(),
                columns.virial.mutable(),
            ))?;
        let load = LoadBodies {
            bodies,
            body_velocities,
            ids: ids.ptr(),
            positions: positions.ptr(),
            velocities: velocities.ptr(),
            masses: masses.ptr(),
            forces: forces.ptr(),
            energies: energies.ptr(),
            virials: virials.ptr(),
        };
        // SAFETY: the views are checked, and the ids are the indices of the bodies.
        device.stage("forces/load bodies", || unsafe {
            device.for_each(&BUILTIN, &load)
        })?;
        (self.loops)(set, columns)?;
        require_one_row_per_body(set, count)
    }
}

/// Makes sure that the ids are exactly 0..`bodies`.
fn require_one_row_per_body<T: Real>(set: &ParticleSet<T>, bodies: usize) -> Result<()> {
    require_len("particles in the force's set", set.len(), bodies)?;
    let removed = set.ids_given() - set.len() as u64;
    require(
        removed == 0,
        "the number of particles removed from a force's set",
        removed,
        "0",
    )
}

impl<T: Real, F> Force<T> for LoopForce<T, F>
where
    F: FnMut(&mut ParticleSet<T>, ForceColumns<T>) -> Result<()> + Send,
{
    fn accelerate(&mut self, mut forces: Forces<'_, T>) -> Result<()> {
        let (device, sum) = (forces.bodies.device(), forces.sum()?);
        self.run(forces.state())?;
        let handles = (self.set.ids(), self.columns.force, self.columns.mass);
        let (ids, forces, masses) = self.set.views(handles)?;
        let add = AddLoopForces {
            ids: ids.ptr(),
            forces: forces.ptr(),
            masses: masses.ptr(),
            sum,
        };
        // SAFETY: the views are checked, and the ids are the indices of the bodies.
        device.stage("forces/add", || unsafe { device.for_each(&BUILTIN, &add) })
    }

    fn potential_energy(&mut self, state: State<'_, T>) -> Result<f64> {
        self.run(state)?;
        Ok(self.set.summarize(self.columns.energy)?.sum)
    }

    fn virial(&mut self, state: State<'_, T>) -> Result<[f64; 6]> {
        self.run(state)?;
        Ok(self
            .set
            .summarize_components(self.columns.virial)?
            .map(|part| part.sum))
    }
}

impl<T: Real, F> fmt::Debug for LoopForce<T, F> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "LoopForce({:?})", self.set)
    }
}
