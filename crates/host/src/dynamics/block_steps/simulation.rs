//! The state of a run with individual time steps.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::dynamics::block_steps::BlockKick;
use glam::DVec3;

use super::step::Step;
use super::{BlockSteps, Expansion};
use crate::device::buffer::bytes_of;
use crate::dynamics::conserved::Summer;
use crate::dynamics::{Conserved, Force, ForceList, State};
use crate::error::{require, require_len};
use crate::primitives::reduce::Reducer;
use crate::{Body, Buffer, Device, Domain, Real, Result, View, ViewMut};

/// Bodies that move on a device, each with its own time step, under lists of [`Force`]s.
pub struct Simulation<T: Real> {
    pub(super) fast: ForceList<T>,
    pub(super) slow: ForceList<T>,
    pub(super) domain: Domain,
    pub(super) periods: [f64; 3],
    pub(super) expansion: Arc<dyn Expansion>,
    /// All bodies in ranges, each with its 2ηε.
    pub(super) criteria: Vec<(Range<usize>, f64)>,
    pub(super) bodies: Buffer<Body<T>>,
    pub(super) velocities: Buffer<[T; 3]>,
    pub(super) residuals: Buffer<[T; 3]>,
    pub(super) accelerations: Buffer<[T; 3]>,
    /// Whether the accelerations are those of the fast forces on all bodies.
    pub(super) accelerations_are_current: bool,
    pub(super) levels: Buffer<u8>,
    pub(super) active: Buffer<u32>,
    /// The deepest level in each range, and then that of the slow forces, which is 0.
    pub(super) deepest: Buffer<u32>,
    pub(super) kick: Reducer<BlockKick<T>>,
    pub(super) summer: Summer<T>,
    pub(super) time: f64,
    /// A step that a force's failure has interrupted.
    pub(super) unfinished: Option<Step>,
    pub(super) substeps: u64,
    expansion_work: f64,
    /// The scale factor and the kinetic energy, up to which that work is summed.
    last_kinetic: Option<[f64; 2]>,
}

impl<T: Real> Simulation<T> {
    pub(super) fn bytes_needed(device: &Device, bodies: usize) -> u64 {
        // A body, its velocity, its residual and its acceleration; its level and its flag.
        let arrays =
            bytes_of::<[T; 4 + 3 + 3 + 3]>(bodies).saturating_add(bytes_of::<[u8; 5]>(bodies));
        arrays.saturating_add(
            Summer::<T>::bytes_needed(device) + Reducer::<BlockKick<T>>::bytes(device),
        )
    }

    #[inline(never)]
    pub(super) fn new(
        settings: &BlockSteps,
        domain: Domain,
        bodies: Buffer<Body<T>>,
        velocities: Buffer<[T; 3]>,
    ) -> Result<Self> {
        let (device, count, accuracy) = (&bodies.device().clone(), bodies.len(), settings.accuracy);
        require_len("velocities", velocities.len(), count)?;
        require(accuracy > 0.0, "the accuracy", accuracy, "positive")?;
        settings.expansion.check(settings.start_time)?;
        settings.softening.check()?;
        let mut criteria = settings.softening.pieces(count)?;
        for (_, length) in &mut criteria {
            require(
                *length > 0.0,
                "the softening",
                *length,
                "positive for individual time steps",
            )?;
            *length *= 2.0 * accuracy;
        }
        let mut summer = Summer::new(device)?;
        summer.ranks = settings.ranks.clone();
        Ok(Self {
            fast: ForceList::new(),
            slow: ForceList::new(),
            domain,
            periods: domain.rectangular_periods(1e90)?,
            expansion: settings.expansion.clone(),
            bodies,
            velocities,
            residuals: device.zeros(count)?,
            accelerations: Buffer::scratch(device, count)?,
            accelerations_are_current: false,
            levels: device.zeros(count)?,
            active: Buffer::scratch(device, count)?,
            deepest: device.zeros(criteria.len() + 1)?,
            criteria,
            kick: Reducer::new(device)?,
            summer,
            time: settings.start_time,
            unfinished: None,
            substeps: 0,
            expansion_work: 0.0,
            last_kinetic: None,
        })
    }

    /// Adds a force that acts at each body's own steps, and sets their lengths.
    pub fn add(&mut self, force: impl Force<T> + 'static) {
        self.fast.push(force);
        self.accelerations_are_current = false;
    }

    /// Adds a force that changes little during a longest step, and is computed only at its two ends.
    pub fn add_slow(&mut self, force: impl Force<T> + 'static) {
        self.slow.push(force);
    }

    /// Takes one longest step, to a later `time`. If a force fails, the next call of this or of
    /// [`conserved`](Self::conserved) first finishes that step. Waits.
    #[inline(never)]
    pub fn step_to(&mut self, time: f64) -> Result<()> {
        self.finish_step()?;
        self.expansion.check(time)?;
        require(
            time >= self.time,
            "the time",
            time,
            format_args!("at least the present one, {}", self.time),
        )?;
        if time > self.time {
            if self.expansion.scale_factor(time) != self.expansion.scale_factor(self.time) {
                self.totals(0.0)?;
            }
            self.unfinished = Some(Step::new(self.time, time, &*self.expansion));
            self.finish_step()?;
        }
        self.bodies.device().wait()
    }

    /// A length for the longest steps in static space: 8 times the median body's own step now, or
    /// infinite if there are no forces. Waits.
    pub fn suggested_step(&mut self) -> Result<f64> {
        const SAMPLES: usize = 4096;
        self.finish_step()?;
        self.accelerate_all()?;
        let (all, stride) = (
            self.accelerations.ptr(),
            (self.accelerations.len() / SAMPLES) | 1,
        );
        let sample = Ptr::<[T; 3]>::new(
            all.address(),
            all.len().div_ceil(stride),
            stride * all.stride(),
        );
        // SAFETY: some elements of this simulation's buffer.
        let sample = unsafe { View::from_ptr(self.bodies.device(), sample) }.to_vec()?;
        let step = |(index, acceleration): (usize, &[T; 3])| {
            let own = self
                .criteria
                .partition_point(|(range, _)| range.end <= index * stride);
            (self.criteria[own].1 / DVec3::from(acceleration.map(T::to_f64)).length()).sqrt()
        };
        let mut steps =
            (self.summer.ranks).all_gather(&Vec::from_iter(sample.iter().enumerate().map(step)))?;
        steps.sort_by(f64::total_cmp);
        Ok(8.0 * steps.get(steps.len() / 2).unwrap_or(&f64::INFINITY))
    }

    /// Energy, momentum and angular momentum now, at the cost of computing all forces once. Waits.
    ///
    /// In expanding space the energies are the physical ones of the peculiar motion. What is conserved
    /// is then a times their sum, plus the [`expansion_work`](Self::expansion_work).
    pub fn conserved(&mut self) -> Result<Conserved> {
        self.finish_step()?;
        let state = State::new(
            self.time,
            self.domain,
            self.bodies.view(),
            self.velocities.view(),
        );
        let comoving = self.fast.potential_energy(state)? + self.slow.potential_energy(state)?;
        self.totals(comoving)
    }

    /// Also brings the expansion's work up to date.
    fn totals(&mut self, comoving_potential_energy: f64) -> Result<Conserved> {
        let state = State::new(
            self.time,
            self.domain,
            self.bodies.view(),
            self.velocities.view(),
        );
        let a = self.expansion.scale_factor(self.time);
        let mut totals = self.summer.sum(state, comoving_potential_energy / a)?;
        totals.kinetic_energy /= a * a;
        totals.energy = totals.kinetic_energy + totals.potential_energy;
        if let Some([earlier, kinetic]) = self.last_kinetic.replace([a, totals.kinetic_energy]) {
            self.expansion_work += 0.5 * (kinetic + totals.kinetic_energy) * (a - earlier);
        }
        Ok(totals)
    }

    /// The integral of the kinetic energy over a, from the start to the last call of
    /// [`conserved`](Self::conserved): the term of Layzer and Irvine's equation.
    pub fn expansion_work(&self) -> f64 {
        self.expansion_work
    }

    /// The time of the positions.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// How often forces have been computed for any bodies.
    pub fn substeps(&self) -> u64 {
        self.substeps
    }

    /// Positions and masses, in the order given. Each step wraps them into a periodic box.
    pub fn bodies(&self) -> View<'_, Body<T>> {
        self.bodies.view()
    }

    /// Velocities, at the time of the positions.
    pub fn velocities(&self) -> View<'_, [T; 3]> {
        self.velocities.view()
    }

    /// What rounding to `T` has left out of the positions. A run that is to resume with the same bits
    /// saves these too.
    pub fn residuals(&self) -> View<'_, [T; 3]> {
        self.residuals.view()
    }

    /// The [`residuals`](Self::residuals), to restore.
    pub fn residuals_mut(&mut self) -> ViewMut<'_, [T; 3]> {
        self.residuals.view_mut()
    }
}

impl<T: Real> fmt::Debug for Simulation<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Simulation({:?} at time {})",
            self.bodies, self.time
        )
    }
}
