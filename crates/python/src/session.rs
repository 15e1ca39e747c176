//! A device, with the threads and the plans that its calls share.

use std::any::Any;
use std::fmt::Debug;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use corpuscle::{Cancel, Device, DeviceKind, Error};
use corpuscle_workflows::{Context, Level, Observer};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::{Failure, Result, invalid};

/// How often a call on the CPU looks for Ctrl-C.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// The last plan of each type, so that a repeated call allocates nothing.
#[derive(Default)]
pub struct Plans(Vec<(String, Box<dyn Any + Send>)>);

impl Plans {
    /// The plan for these settings, which `make` makes unless the last call had the same.
    pub fn get<P: Any + Send>(
        &mut self,
        settings: &impl Debug,
        make: impl FnOnce() -> corpuscle::Result<P>,
    ) -> Result<&mut P> {
        let key = format!("{settings:?}");
        self.0
            .retain(|(known, plan)| !plan.is::<P>() || *known == key);
        if !self.0.iter().any(|(_, plan)| plan.is::<P>()) {
            self.0.push((key, Box::new(make()?)));
        }
        let plan = self.0.iter_mut().find_map(|(_, plan)| plan.downcast_mut());
        Ok(plan.expect("there is one by now"))
    }
}

/// Calls take turns on it. A forked process must not use or drop its parent's.
#[pyclass(frozen, module = "corpuscle._native")]
pub struct Session {
    pub device: Device,
    #[pyo3(get)]
    pub gpu: Option<usize>,
    /// The `CUstream` of a GPU.
    #[pyo3(get)]
    stream: usize,
    /// Not rayon's global pool, which would have no threads after a fork.
    pool: Option<ThreadPool>,
    cancel: Cancel,
    plans: Mutex<Plans>,
}

#[pymethods]
impl Session {
    /// `kind` is `auto`, `cpu`, `cuda` or `emulated`.
    #[new]
    fn new(py: Python, kind: &str, index: usize) -> Result<Self> {
        let cancel = Cancel::default();
        let watched = cancel.clone();
        let pool = ThreadPoolBuilder::new().start_handler(move |_| watched.watch());
        let pool = pool
            .build()
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        let device = py.detach(|| {
            pool.install(|| match kind {
                "auto" => Ok(Device::auto()?),
                "cpu" => Ok(Device::cpu()),
                "cuda" => Ok(Device::cuda(index)?),
                "emulated" => Ok(Device::emulated(0)),
                _ => Err(invalid(format!(
                    "device must be cpu, cuda or cuda:N, not {kind}"
                ))),
            })
        })?;
        let is_gpu = device.kind() == DeviceKind::Cuda;
        Ok(Self {
            gpu: is_gpu.then_some(index),
            stream: device.stream()? as usize,
            pool: (!is_gpu).then_some(pool),
            device,
            cancel,
            plans: Mutex::default(),
        })
    }

    #[getter]
    fn name(&self) -> String {
        self.device.to_string()
    }

    /// How to use a GPU that this machine has and this process cannot use.
    #[staticmethod]
    fn advice() -> Option<&'static str> {
        Device::advice()
    }

    fn free_memory(&self, py: Python) -> Result<()> {
        self.run_whole(py, |_, plans| {
            plans.0.clear();
            Ok(())
        })
    }

    fn set_memory_limit(&self, bytes: Option<u64>) {
        self.device.set_memory_limit(bytes);
    }
}

impl Session {
    /// Runs `job` without the GIL, and waits for the device. On the CPU, Ctrl-C ends it half done.
    /// If memory runs out, it runs again without the plans of other calls.
    pub fn run<R: Send>(
        &self,
        py: Python,
        mut job: impl FnMut(&Device, &mut Plans) -> Result<R> + Send,
    ) -> Result<R> {
        self.take_turn(py, true, |device, plans| {
            let had_plans = !plans.0.is_empty();
            match job(device, plans) {
                Err(Failure::Compute(Error::OutOfMemory { .. })) if had_plans => {
                    device.wait()?;
                    plans.0.clear();
                    job(device, plans)
                }
                outcome => outcome,
            }
        })
    }

    /// For a job that changes an object, and so must run once and to its end.
    pub fn run_whole<R: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&Device, &mut Plans) -> Result<R> + Send,
    ) -> Result<R> {
        self.take_turn(py, false, job)
    }

    /// Runs a job of `workflows`, and returns its notes too.
    pub fn run_with_notes<R: Send>(
        &self,
        py: Python,
        job: impl Fn(&Context) -> corpuscle_workflows::Result<R> + Sync,
    ) -> Result<(R, Vec<String>)> {
        self.run(py, |device, _| {
            let (mut context, notes) = (
                Context::new(device.clone()),
                std::sync::Arc::<Notes>::default(),
            );
            context.observer = notes.clone();
            let result = job(&context)?;
            Ok((
                result,
                std::mem::take(&mut *notes.0.lock().unwrap_or_else(PoisonError::into_inner)),
            ))
        })
    }

    /// Waits even after an error, as the caller's arrays may be freed next.
    fn finish<R>(&self, outcome: Result<R>, plans: &mut Plans) -> Result<R> {
        let waited = self.device.wait();
        let outcome = outcome.and_then(|result| Ok(waited.map(|()| result)?));
        outcome.inspect_err(|_| plans.0.clear())
    }

    fn take_turn<R: Send>(
        &self,
        py: Python,
        may_cancel: bool,
        job: impl FnOnce(&Device, &mut Plans) -> Result<R> + Send,
    ) -> Result<R> {
        py.detach(|| {
            let mut shared = self.plans.lock().unwrap_or_else(PoisonError::into_inner);
            // Taken out, so that they are dropped if the job is cut short.
            let mut plans = std::mem::take(&mut *shared);
            let job = move || {
                let outcome = job(&self.device, &mut plans);
                (self.finish(outcome, &mut plans), plans)
            };
            let outcome;
            (outcome, *shared) = match &self.pool {
                // A GPU's calls are short, and waking another thread would show in them.
                None => job(),
                Some(pool) if may_cancel => self.until_interrupted(pool, job)?,
                Some(pool) => pool.install(job),
            };
            outcome
        })
    }

    fn until_interrupted<R: Send>(
        &self,
        pool: &ThreadPool,
        job: impl FnOnce() -> R + Send,
    ) -> Result<R> {
        let (sender, receiver) = mpsc::channel();
        let outcome = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(self.cancel.run(job))));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(|py| py.check_signals())
                            .inspect_err(|_| self.cancel.request())?;
                    }
                    // After a panic, the scope passes that on.
                    received => {
                        return received
                            .ok()
                            .flatten()
                            .ok_or_else(|| PyKeyboardInterrupt::new_err(()));
                    }
                }
            }
        });
        if outcome.is_err() {
            // Forgets a request that came too late, and the faults of the unfinished job.
            self.cancel.run(|| drop(self.device.wait()));
        }
        Ok(outcome?)
    }
}

#[derive(Default)]
struct Notes(Mutex<Vec<String>>);

impl Observer for Notes {
    fn message(&self, level: Level, text: &str) {
        let mut notes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        notes.extend((level != Level::Info).then(|| text.to_owned()));
    }
}

/// Runs a job that must end in good order, and sets its flag when a signal comes. Only the main thread
/// hears signals, so the job gets another.
pub fn until_signal<R: Send>(
    py: Python,
    job: impl FnOnce(Python, &AtomicBool) -> Result<R> + Send,
) -> Result<R> {
    let (flag, (sender, receiver), mut signal) = (&AtomicBool::new(false), mpsc::channel(), Ok(()));
    py.detach(move || {
        std::thread::scope(|scope| {
            scope.spawn(move || sender.send(Python::attach(|py| job(py, flag))).is_ok());
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) => {
                        signal = signal.and_then(|()| Python::attach(|py| py.check_signals()));
                        flag.store(signal.is_err(), std::sync::atomic::Ordering::Relaxed);
                    }
                    // After a panic, the scope passes that on.
                    received => {
                        signal?;
                        return received.map_err(|_| PyKeyboardInterrupt::new_err(()))?;
                    }
                }
            }
        })
    })
}
