//! Where a job runs, and who is told how it goes.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use corpuscle::{Device, DeviceKind, Ranks};

use crate::opening::OpeningDevice;
use crate::{Precision, Result};

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// A choice that every run makes, such as the kernel or the method.
    Info,
    /// Something that was assumed about this input.
    Note,
    /// The result is less accurate than usual because of a setting, or a part of it is missing.
    Warning,
}

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// Particles streamed from a file: so many of so many.
    Particles(u64, u64),
    /// Steps of a simulation: so many of so many.
    Steps(u64, u64),
}

/// Receives a job's messages, progress and timings, and can cancel it.
pub trait Observer: Send + Sync {
    /// A sentence for the user.
    fn message(&self, _level: Level, _text: &str) {}

    /// Called at the start of each long part, along the way, and at its end.
    fn progress(&self, _progress: Progress) {}

    /// The time that the job's thread spent in a stage, less that of the stages within it.
    /// [`Device::take_timings`] has the device's.
    fn stage(&self, _name: &'static str, _time: Duration) {}

    /// Asked between batches of steps or particles. A simulation then writes a checkpoint, and the
    /// job ends with [`Error::Cancelled`](crate::Error::Cancelled).
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// An observer that ignores everything.
#[derive(Clone, Copy, Debug)]
pub struct Silent;

impl Observer for Silent {}

/// What all jobs share.
#[derive(Clone)]
#[non_exhaustive]
pub struct Context {
    device: Arc<OpeningDevice>,
    /// The processes that share the work. Each runs the same job, and the first writes the files.
    /// Only `Forces`, `Nbody`, `Md`, `Project`, `Deposit`, `Power`, `Groups` and `GenerateCosmology` may be given
    /// more than one.
    pub ranks: Ranks,
    /// `None` takes `f32`, or `f64` where `f32` would spoil any particle's result.
    pub precision: Option<Precision>,
    /// Whether outputs may replace an earlier run's checkpoint, snapshots or trajectory.
    pub overwrite: bool,
    /// Who is told how the job goes.
    pub observer: Arc<dyn Observer>,
}

impl Context {
    /// One process on `device`, with automatic precision and no observer.
    pub fn new(device: Device) -> Self {
        Self::with(OpeningDevice::ready(device))
    }

    /// The same on a device that `open` makes on another thread. A GPU takes a fifth of a second to
    /// open, in which a job reads its file. If it fails to, the job returns that error.
    pub fn opening(open: impl FnOnce() -> corpuscle::Result<Device> + Send + 'static) -> Self {
        Self::with(OpeningDevice::start(open))
    }

    fn with(device: OpeningDevice) -> Self {
        Self {
            device: Arc::new(device),
            ranks: Ranks::single(),
            precision: None,
            overwrite: false,
            observer: Arc::new(Silent),
        }
    }

    /// The same on a GPU if there is one, else on the CPU.
    pub fn auto() -> Result<Self> {
        Ok(Self::new(Device::auto()?))
    }

    /// Where to compute. Waits until it is open.
    pub fn device(&self) -> Result<&Device> {
        match self.device.is_open() {
            true => self.device.wait(),
            false => self.timed("open the device", || self.device.wait()),
        }
    }

    /// Whether [`device`](Self::device) has returned before, or has nothing to wait for.
    pub(crate) fn has_device(&self) -> bool {
        self.device.is_open()
    }

    /// For work that this rank does by itself.
    pub(crate) fn alone(&self) -> Self {
        let ranks = Ranks::single();
        Self {
            ranks,
            ..self.clone()
        }
    }

    /// Whether this is the one rank that writes files.
    pub(crate) fn writes(&self) -> bool {
        self.ranks.rank() == 0
    }

    pub(crate) fn info(&self, text: impl Display) {
        self.observer.message(Level::Info, &text.to_string());
    }

    pub(crate) fn note(&self, text: impl Display) {
        self.observer.message(Level::Note, &text.to_string());
    }

    pub(crate) fn warn(&self, text: impl Display) {
        self.observer.message(Level::Warning, &text.to_string());
    }

    /// Reports the time of `work` to the observer, less that of the stages within it.
    pub fn timed<R>(&self, name: &'static str, work: impl FnOnce() -> R) -> R {
        thread_local! {
            /// The time of the stages that have ended within the present one.
            static INNER: Cell<Duration> = const { Cell::new(Duration::ZERO) };
        }
        let (start, before) = (Instant::now(), INNER.take());
        let result = work();
        let time = start.elapsed();
        self.observer
            .stage(name, time.saturating_sub(INNER.replace(before + time)));
        result
    }

    /// Checks that `on_device` more bytes fit the device and, beside them, `on_host` the host.
    pub fn check_memory(&self, on_device: u64, on_host: u64) -> Result<()> {
        let device = self.device()?;
        device.check_memory(on_device)?;
        let shared = match device.kind() {
            DeviceKind::Cuda => 0,
            _ => on_device,
        };
        Ok(Device::cpu().check_memory(on_host.saturating_add(shared))?)
    }
}
