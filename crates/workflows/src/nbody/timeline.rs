//! When a run ends and writes its snapshots, and how its steps are chosen.

use corpuscle::BlockSteps;
use corpuscle_io::snapshot::Timeline;

use super::universe::Universe;
use super::{Nbody, UniverseSettings};
use crate::gravity::{ForceLaw, Method};
use crate::{Context, Result};

fn scale_factor(redshift: f64) -> f64 {
    1.0 / (1.0 + redshift)
}

impl Nbody {
    /// Refuses settings that contradict each other.
    pub(super) fn check_times(&self) -> Result<()> {
        let ends = [
            self.steps.is_some(),
            self.until.is_some(),
            self.until_redshift.is_some(),
        ];
        ensure_settings!(
            ends.iter().filter(|&&is_given| is_given).count() <= 1,
            "give only one of --steps, --until and --until-redshift"
        );
        ensure_settings!(
            self.dt.is_none() || self.accuracy.is_none(),
            "--accuracy sets individual time steps, and --dt one for all: give one"
        );
        let mut redshifts = self
            .until_redshift
            .iter()
            .chain(&self.snapshot_redshifts)
            .chain(&self.universe.redshift);
        ensure_settings!(
            redshifts.all(|&z| z > -1.0 && z.is_finite()),
            "a redshift must be finite and above −1"
        );
        ensure_settings!(
            self.until
                .iter()
                .chain(&self.snapshot_times)
                .all(|time| time.is_finite()),
            "a time must be finite"
        );
        self.universe
            .hubble_parameter
            .map_or(Ok(()), crate::units::check_hubble_parameter)?;
        if self.resume {
            return Ok(());
        }
        let is_comoving = self.until_redshift.is_some();
        ensure_settings!(
            is_comoving
                || self.snapshot_redshifts.is_empty()
                    && self.universe == UniverseSettings::default(),
            "redshifts and a cosmology are for a comoving run, which --until-redshift starts"
        );
        ensure_settings!(
            self.until.is_some() || self.snapshot_times.is_empty(),
            "--snapshot-times needs --until"
        );
        ensure_settings!(
            !is_comoving
                || self
                    .gravity
                    .boundaries
                    .periodic
                    .is_none_or(|axes| axes == [true; 3]),
            "a comoving run is periodic along every axis"
        );
        if is_comoving || self.until.is_some() {
            ensure_settings!(
                self.dt.is_none_or(|dt| dt > 0.0),
                "--dt must be positive in a run to a time"
            );
            return Ok(());
        }
        ensure_settings!(
            self.dt.is_some(),
            "nbody needs --until or --until-redshift, or else --dt and --steps"
        );
        ensure_settings!(
            self.last_step(0).is_some(),
            "nbody needs --steps or --until, or both --frames and --steps-per-frame"
        );
        Ok(())
    }

    /// That of a new run from the time `now`, unless it is for a number of steps.
    pub(super) fn new_timeline(
        &self,
        now: f64,
        law: &ForceLaw,
        universe: Option<&Universe>,
    ) -> Result<Option<Timeline>> {
        if self.until.or(self.until_redshift).is_none() {
            return Ok(None);
        }
        let mut timeline = Timeline::default();
        (timeline.now, timeline.hubble_constant) = (now, universe.map(|own| own.hubble_constant));
        // A mesh's forces are too smooth to need shorter steps than the expansion does.
        let is_smooth =
            law.summation.method == Method::Mesh && universe.is_some() && self.accuracy.is_none();
        if self.dt.is_none() && !is_smooth {
            ensure!(
                law.softening.iter().all(|&length| length > 0.0),
                "individual time steps need a positive --softening; --dt sets one step for all"
            );
            timeline.accuracy = self.accuracy.or(Some(BlockSteps::DEFAULT_ACCURACY));
        }
        self.set_stops(&mut timeline, universe)?;
        let is_within = |time: &&f64| (timeline.now..=timeline.end).contains(*time);
        if let Some(&time) = timeline.snapshots.iter().find(|time| !is_within(time)) {
            let [time, start, end] =
                [time, timeline.now, timeline.end].map(|time| name(time, universe));
            refuse!("a snapshot is asked for at {time}, but the run goes from {start} to {end}");
        }
        Ok(Some(timeline))
    }

    /// The command that started a run also resumes it, so earlier snapshots are passed over in silence.
    pub(super) fn note_late_snapshots(
        context: &Context,
        timeline: &Timeline,
        universe: Option<&Universe>,
    ) {
        if let Some(&time) = timeline
            .snapshots
            .last()
            .filter(|&&time| time > timeline.end)
        {
            let [time, end] = [time, timeline.end].map(|time| name(time, universe));
            context.note(format!(
                "the snapshot at {time} is left for a later run, as this one ends at {end}"
            ));
        }
    }

    /// Enters the times that the settings give, in place of any that a resumed run has.
    pub(super) fn set_stops(
        &self,
        timeline: &mut Timeline,
        universe: Option<&Universe>,
    ) -> Result<()> {
        let (is_timed, is_by_redshift) = (
            self.until.is_some() || !self.snapshot_times.is_empty(),
            self.until_redshift.is_some() || !self.snapshot_redshifts.is_empty(),
        );
        match universe {
            Some(_) => ensure!(
                !is_timed && self.steps.is_none(),
                "the run is comoving, and goes on to --until-redshift"
            ),
            None => ensure!(
                !is_by_redshift && self.steps.is_none(),
                "the run is in static space, and goes on to --until"
            ),
        }
        // A header may hold its time in `f32`, so a stop within its rounding is the start.
        let now = timeline.now;
        let or_start = |time: f64| {
            if (time - now).abs() <= 1e-7 * now.abs() {
                now
            } else {
                time
            }
        };
        let end = self.until.or(self.until_redshift.map(scale_factor));
        timeline.end = end.map_or(timeline.end, or_start);
        let asked = (self.snapshot_times.iter().copied())
            .chain(self.snapshot_redshifts.iter().copied().map(scale_factor));
        if asked.clone().next().is_some() {
            timeline.snapshots = asked.map(or_start).collect();
            timeline.snapshots.sort_by(f64::total_cmp);
            timeline.snapshots.dedup();
        }
        ensure!(
            timeline.end >= now,
            "the run is to end at {}, but is already at {}",
            name(timeline.end, universe),
            name(now, universe)
        );
        Ok(universe.map_or(Ok(()), |universe| universe.cosmology.check(timeline.end))?)
    }
}

fn name(time: f64, universe: Option<&Universe>) -> String {
    match universe {
        Some(_) => format!("redshift {}", (1.0 / time - 1.0) as f32),
        None => format!("time {time}"),
    }
}
