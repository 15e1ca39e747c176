//! Writes a trajectory. One process does that on another thread, while the steps go on.

use std::num::NonZeroU64;
use std::path::Path;
use std::thread::{self, JoinHandle};

use corpuscle::Real;
use corpuscle_io::atoms::{Atoms, Dcd, Pieces, Spacing, Trajectory};

use super::state::{FileState, StepState};
use super::system::System;
use crate::outputs::has_extension;
use crate::{Context, Error, Result};

enum File {
    Xyz(Trajectory),
    Dcd(Dcd),
}

/// What goes to the thread that writes a frame, and comes back.
struct Writer {
    file: File,
    state: FileState,
}

/// A trajectory with at most one frame on its way.
pub struct Frames {
    /// `None` while a frame is being written.
    idle: Option<Writer>,
    busy: Option<JoinHandle<(Writer, Result<()>)>>,
    /// The step of the last frame that the file has or will have.
    last_step: Option<u64>,
    /// Set if the format's frames must be evenly spaced.
    only_every: Option<NonZeroU64>,
}

impl Frames {
    /// Takes the format from the name. `checkpoint` is what a resumed run has read.
    pub fn open<T: Real>(
        path: &Path,
        system: &System<T>,
        interval: NonZeroU64,
        checkpoint: Option<&Atoms>,
    ) -> Result<Self> {
        let mut state = system.file_state.clone();
        state.atoms.step = Some(system.simulation.steps());
        state.atoms.settings = system.frame_settings.clone();
        let spacing = Spacing {
            interval,
            time_step: system.dt() * system.record.force_field.units.dcd_time_factor(),
        };
        let file = match (has_extension(path, &["dcd"]), checkpoint) {
            (true, Some(_)) => File::Dcd(Dcd::resume(path, &state.atoms, spacing)?),
            (true, None) => File::Dcd(Dcd::create(path, &state.atoms, spacing)?),
            (false, Some(checkpoint)) => File::Xyz(Trajectory::resume(path, checkpoint)?),
            (false, None) => File::Xyz(Trajectory::create(path)?),
        };
        let (last_step, only_every) = match &file {
            File::Xyz(file) => (file.last_step(), None),
            File::Dcd(file) => (file.next_step().checked_sub(interval.get()), Some(interval)),
        };
        Ok(Self {
            idle: Some(Writer { file, state }),
            busy: None,
            last_step,
            only_every,
        })
    }

    /// Where the frames after the checkpoint have gone. Ask before the first frame.
    pub fn set_aside(&self) -> Option<&Path> {
        match &self.idle.as_ref()?.file {
            File::Xyz(file) => file.set_aside(),
            File::Dcd(file) => file.set_aside(),
        }
    }

    fn takes(&self, step: u64) -> bool {
        self.last_step != Some(step) && self.only_every.is_none_or(|every| step % every == 0)
    }

    /// As [`push`](Self::push), for a frame that comes from other ranks, which only this thread can ask.
    pub fn push_now(&mut self, step: u64, atoms: &dyn Pieces) -> Result<()> {
        let takes = self.takes(step);
        let Some(writer) = self.idle.as_mut().filter(|_| takes) else {
            return Ok(());
        };
        self.last_step = Some(step);
        writer.file.push(atoms)
    }

    /// Starts writing a frame once the last is written, unless the file has it or cannot take it.
    pub fn push<T: Real>(&mut self, context: &Context, at_step: StepState<T>) -> Result<()> {
        if !self.takes(at_step.step) {
            return Ok(());
        }
        self.wait(context)?;
        self.last_step = Some(at_step.step);
        self.busy = self.idle.take().map(|mut writer| {
            thread::spawn(move || {
                let written = writer.write(&at_step);
                (writer, written)
            })
        });
        Ok(())
    }

    /// Returns the error of a frame that has failed, without waiting for one that has not.
    pub fn check(&mut self, context: &Context) -> Result<()> {
        match self.busy.as_ref().is_some_and(JoinHandle::is_finished) {
            true => self.wait(context),
            false => Ok(()),
        }
    }

    /// The state of the last frame that was tried. After a failure, a run resumes from it without
    /// a gap.
    pub fn last_tried(&mut self) -> Option<&mut Atoms> {
        self.idle.as_mut().map(|writer| &mut writer.state.atoms)
    }

    /// Waits until the frames so far are on the disk.
    pub fn sync(&mut self, context: &Context) -> Result<()> {
        self.wait(context)?;
        let sync = |writer: &Writer| match &writer.file {
            File::Xyz(file) => file.sync(),
            File::Dcd(file) => file.sync(),
        };
        Ok(context.timed("write frames", || self.idle.iter().try_for_each(sync))?)
    }

    /// Waits until the frames so far are in the file.
    pub fn wait(&mut self, context: &Context) -> Result<()> {
        let Some(thread) = self.busy.take() else {
            return Ok(());
        };
        let joined = context.timed("write frames", || thread.join());
        let (writer, written) = joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        self.idle = Some(writer);
        written
    }
}

impl Writer {
    fn write<T: Real>(&mut self, at_step: &StepState<T>) -> Result<()> {
        self.file.push(self.state.update(at_step)?)
    }
}

impl File {
    fn push(&mut self, atoms: &dyn Pieces) -> Result<()> {
        let written = match self {
            Self::Xyz(file) => file.push(atoms),
            Self::Dcd(file) => file.push(atoms),
        };
        written.map_err(Error::from)
    }
}

impl Drop for Frames {
    /// A run that fails keeps the frame that was on its way.
    fn drop(&mut self) {
        drop(self.busy.take().map(JoinHandle::join));
    }
}
