//! One longest step, in phases that can each be tried again if a force fails.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::dynamics::block_steps::{BlockDrift, BlockKick, MAX_LEVEL};

use super::{Expansion, Simulation};
use crate::device::BUILTIN;
use crate::dynamics::State;
use crate::error::require;
use crate::{Real, Result};

/// A longest step, in steps of the deepest level.
const TICKS: u64 = 1 << MAX_LEVEL;

/// The forces share one array of accelerations. In this order the fast ones that close a step are
/// still there to open the next.
#[derive(Clone, Copy)]
enum Phase {
    OpenFast,
    OpenSlow,
    Drift,
    KickActive,
    CloseSlow,
    CloseFast,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    start: f64,
    end: f64,
    /// In conformal time.
    duration: f64,
    tick: u64,
    phase: Phase,
}

impl Step {
    pub fn new(start: f64, end: f64, expansion: &dyn Expansion) -> Self {
        Self {
            start,
            end,
            duration: expansion.kick(start, end),
            tick: 0,
            phase: Phase::OpenFast,
        }
    }

    /// The highest level whose steps end at this tick.
    fn first_level(&self) -> u64 {
        MAX_LEVEL.saturating_sub(self.tick.trailing_zeros()).into()
    }
}

impl<T: Real> Simulation<T> {
    pub(super) fn finish_step(&mut self) -> Result<()> {
        while let Some(mut step) = self.unfinished {
            let whole = step.duration;
            step.phase = match step.phase {
                Phase::OpenFast => {
                    self.accelerate_all()?;
                    self.kick_fast(&step, [0.0, whole])?;
                    Phase::OpenSlow
                }
                Phase::OpenSlow => self.kick_slow(whole).map(|()| Phase::Drift)?,
                Phase::Drift => {
                    self.drift(&mut step)?;
                    if step.tick < TICKS {
                        Phase::KickActive
                    } else {
                        Phase::CloseSlow
                    }
                }
                Phase::KickActive => {
                    let state = State::new(
                        self.time,
                        self.domain,
                        self.bodies.view(),
                        self.velocities.view(),
                    );
                    (self.fast).accelerations(
                        state,
                        Some(self.active.view()),
                        &mut self.accelerations,
                    )?;
                    self.kick_fast(&step, [whole; 2])?;
                    Phase::Drift
                }
                Phase::CloseSlow => self.kick_slow(whole).map(|()| Phase::CloseFast)?,
                Phase::CloseFast => {
                    self.accelerate_all()?;
                    self.kick_fast(&step, [whole, 0.0])?;
                    self.unfinished = None;
                    break;
                }
            };
            self.unfinished = Some(step);
        }
        Ok(())
    }

    pub(super) fn accelerate_all(&mut self) -> Result<()> {
        if !self.accelerations_are_current {
            let state = State::new(
                self.time,
                self.domain,
                self.bodies.view(),
                self.velocities.view(),
            );
            self.fast
                .accelerations(state, None, &mut self.accelerations)?;
            self.accelerations_are_current = true;
        }
        Ok(())
    }

    fn kick_fast(&mut self, step: &Step, [closing, opening]: [f64; 2]) -> Result<()> {
        let (device, a) = (self.bodies.device(), self.expansion.scale_factor(self.time));
        for (index, (range, criterion)) in self.criteria.iter().enumerate() {
            let kick = BlockKick {
                velocities: self.velocities.ptr().part(range.clone()),
                accelerations: self.accelerations.ptr().part(range.clone()),
                levels: self.levels.ptr().part(range.clone()),
                first_level: step.first_level(),
                closing,
                opening,
                // In conformal time and comoving lengths, a step is at most √(2ηεa/|g|).
                per_acceleration: step.duration * step.duration / (criterion * a),
                first_body: range.start as u64,
                deepest: self.deepest.ptr().window(index, 1),
                faults: device.faults(),
            };
            // SAFETY: this simulation's own buffers, of one length and borrowed exclusively.
            device.stage("block steps/kick", || unsafe { self.kick.run(kick) })?;
        }
        Ok(())
    }

    /// Half a kick.
    fn kick_slow(&mut self, duration: f64) -> Result<()> {
        if self.slow.is_empty() {
            return Ok(());
        }
        self.accelerations_are_current = false;
        let state = State::new(
            self.time,
            self.domain,
            self.bodies.view(),
            self.velocities.view(),
        );
        self.slow
            .accelerations(state, None, &mut self.accelerations)?;
        let device = self.bodies.device();
        let kick = BlockKick {
            velocities: self.velocities.ptr(),
            accelerations: self.accelerations.ptr(),
            levels: Ptr::EMPTY,
            first_level: 0,
            closing: duration,
            opening: 0.0,
            per_acceleration: 0.0,
            first_body: 0,
            deepest: self.deepest.ptr().window(self.criteria.len(), 1),
            faults: device.faults(),
        };
        // SAFETY: this simulation's own buffers, of one length and borrowed exclusively.
        device.stage("block steps/kick", || unsafe { self.kick.run(kick) })
    }

    /// Goes on to the next tick at which a body is active. Waits for the deepest level.
    fn drift(&mut self, step: &mut Step) -> Result<()> {
        let mut deepest = [self.deepest.to_vec()?.into_iter().fold(0, u32::max).into()];
        self.summer.ranks.max(&mut deepest)?;
        let deepest = deepest[0] as u32;
        let shortest = format_args!("under 2^-{} of the longest", MAX_LEVEL - 1);
        require(
            deepest < MAX_LEVEL,
            "a body's time step",
            shortest,
            "longer, by more softening",
        )?;
        step.tick += TICKS >> deepest;
        let time = match step.tick {
            TICKS => step.end,
            tick => {
                (self.expansion).after(step.start, step.duration * (tick as f64 / TICKS as f64))
            }
        };
        let drift = BlockDrift {
            positions: self.bodies.view().positions().ptr(),
            residuals: self.residuals.ptr(),
            velocities: self.velocities.ptr(),
            time: self.expansion.drift(self.time, time),
            origin: self.domain.origin(),
            periods: self.periods,
            levels: self.levels.ptr(),
            first_level: step.first_level(),
            active: self.active.ptr(),
        };
        let device = self.bodies.device();
        // SAFETY: this simulation's own buffers, of one length and borrowed exclusively.
        device.stage("block steps/drift", || unsafe {
            device.for_each(&BUILTIN, &drift)
        })?;
        (self.time, self.accelerations_are_current) = (time, false);
        self.substeps += 1;
        Ok(())
    }
}
