//! The files that a run writes, and whether it may.

use std::num::NonZeroU64;
use std::ops::Range;
use std::path::{Path, PathBuf};

use corpuscle_io::atoms::{Reader, is_checkpoint};
use corpuscle_io::is_same_file;

use super::record::Schedule;
use crate::outputs::{Outputs, Role, XYZ, has_extension, require_extension, would_overwrite};
use crate::{Context, Result};

pub const LAMMPS_DATA: [&str; 2] = ["data", "lmp"];

/// What a run writes, and when. A resumed run keeps the intervals that are not set.
#[derive(Clone, Debug, Default)]
pub struct MdOutputs {
    /// The last state, as `.xyz`, or as LAMMPS's `.data`, which has the bonds and charges too.
    pub last_state: Option<PathBuf>,
    /// The last forces by ascending id, as `.npy`.
    pub forces: Option<PathBuf>,
    /// A trajectory, as `.xyz`, or as `.dcd`, which is a tenth as large and has only positions.
    pub trajectory: Option<PathBuf>,
    /// The steps between its frames; by default 100. In XYZ the last step has one too.
    pub trajectory_every: Option<NonZeroU64>,
    /// Energies, temperature and pressure at each sample, as `.csv`.
    pub log: Option<PathBuf>,
    /// g(r), averaged over the samples, as `.csv`.
    pub rdf: Option<PathBuf>,
    /// Its bins; by default 100.
    pub rdf_bins: Option<usize>,
    /// Its greatest distance; by default the cutoff.
    pub rdf_range: Option<f64>,
    /// Adds columns for each pair of types to it.
    pub rdf_by_type: bool,
    /// The mean squared displacement at each sample that is averaged, since the first, as `.csv`.
    pub msd: Option<PathBuf>,
    /// The steps between samples; by default 100 if anything needs them. The last step has one too.
    pub sample_every: Option<NonZeroU64>,
    /// Leaves the samples before this step out of g(r) and the means.
    pub average_from: Option<u64>,
    /// The state to resume from, as `.hdf5`. It is written at the start, at the end, and when the
    /// run is cancelled. A resumed run by default updates the one that it started from.
    pub checkpoint: Option<PathBuf>,
    /// Writes it at this interval too.
    pub checkpoint_every: Option<NonZeroU64>,
}

impl MdOutputs {
    pub(super) fn schedule(&self, stored: Option<Schedule>) -> Schedule {
        let stored = stored.unwrap_or_default();
        Schedule {
            trajectory_every: self.trajectory_every.or(stored.trajectory_every),
            sample_every: self.sample_every.or(stored.sample_every),
            checkpoint_every: self.checkpoint_every.or(stored.checkpoint_every),
        }
    }
}

/// The outputs of a run under their final names, checked and so far untouched.
pub struct Files {
    pub outputs: MdOutputs,
    pub steps: Range<u64>,
    pub is_resumed: bool,
    /// Those of this run's later steps that are in the way.
    pub to_set_aside: Vec<PathBuf>,
}

impl Files {
    /// `resumed` is the checkpoint that the run continues from.
    pub fn new(
        context: &Context,
        asked: &MdOutputs,
        inputs: &[PathBuf],
        resumed: Option<&Path>,
        steps: Range<u64>,
    ) -> Result<Self> {
        ensure_settings!(
            asked.average_from <= Some(steps.end),
            "--average-from is beyond the last step"
        );
        ensure_settings!(
            asked.checkpoint_every.is_none() || asked.checkpoint.is_some() || resumed.is_some(),
            "--checkpoint-every needs --checkpoint"
        );
        let (mut outputs, mut to_set_aside) = (asked.clone(), Vec::new());
        if let Some(path) = &outputs.checkpoint {
            require_extension(path, &["hdf5", "h5"])?;
        }
        let mut claims = Outputs::new(context, &inputs[0]);
        let (mut of_trajectory, mut of_checkpoint) = (Role::Trajectory, Role::Checkpoint);
        if let Some(source) = resumed {
            (of_trajectory, of_checkpoint) = (Role::ResumedTrajectory, Role::ResumedCheckpoint);
            // A resumed run's tables get names of their own, so that the earlier ones stay.
            for path in [&mut outputs.log, &mut outputs.rdf, &mut outputs.msd]
                .into_iter()
                .flatten()
            {
                require_extension(path, &["csv"])?;
                if steps.start > 0 {
                    *path = path.with_extension(format!("from_step_{}.csv", steps.start));
                }
                to_set_aside.extend(path.is_file().then(|| path.clone()));
            }
            let path = outputs.checkpoint.get_or_insert(source.to_owned());
            if context.writes() && is_checkpoint(path) && !is_same_file(&path, source) {
                // Only the run, the step and the settings are compared, so an empty part of each will do.
                let read = |path| Reader::new().read_part(path, 0, usize::MAX);
                let (own, other) = (read(source)?, read(path)?);
                if own.run == other.run && (own.run.is_some() || own.settings == other.settings) {
                    to_set_aside.extend((other.step > own.step).then(|| path.clone()));
                } else if !context.overwrite {
                    let problem = "is the checkpoint of another run: name another file; --overwrite replaces it";
                    return Err(would_overwrite(path, problem));
                }
            }
        }
        // LAMMPS data may hold more than is read of it, so it is never replaced by a state.
        let is_data = outputs
            .last_state
            .as_ref()
            .is_some_and(|path| has_extension(path, &LAMMPS_DATA));
        for (path, extensions, role) in [
            (&outputs.checkpoint, &[][..], of_checkpoint),
            (
                &outputs.trajectory,
                &["xyz", "extxyz", "dcd"],
                of_trajectory,
            ),
            (
                &outputs.last_state,
                &[XYZ, LAMMPS_DATA].concat(),
                if is_data {
                    Role::Result
                } else {
                    Role::LastState
                },
            ),
            (&outputs.forces, &["npy"], Role::Result),
            (&outputs.msd, &["csv"], Role::Result),
            (&outputs.log, &["csv"], Role::Result),
            (&outputs.rdf, &["csv"], Role::Result),
        ] {
            let Some(path) = path else { continue };
            if !extensions.is_empty() {
                require_extension(path, extensions)?;
            }
            claims.claim(path, role)?;
        }
        claims.spare(inputs)?;
        Ok(Self {
            outputs,
            steps,
            is_resumed: resumed.is_some(),
            to_set_aside,
        })
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        let all = &self.outputs;
        let paths = [
            &all.last_state,
            &all.trajectory,
            &all.log,
            &all.rdf,
            &all.msd,
            &all.forces,
            &all.checkpoint,
        ];
        paths.into_iter().flatten().cloned().collect()
    }
}
