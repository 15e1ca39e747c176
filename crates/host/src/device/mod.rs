//! Devices, their memory, and kernel launches.
//!
//! A [`Device`] is a GPU, the CPU, or an emulator that runs the GPU's kernels on the host. Work on
//! a device runs in order, and on a GPU asynchronously. The documentation uses these terms:
//!
//! - A call *enqueues* work if it may return before the work is done.
//! - A call *waits* if it synchronizes with the device before it returns.
//! - A [`Buffer`] owns device memory. A [`View`] borrows it, and may be strided.
//! - A *plan* holds a job's settings and scratch memory, and can be run many times.
//! - A *stage* is a named part of a job that can be timed.
//! - A *fault* is bad data that a kernel has found, such as a NaN. The first one is recorded on the
//!   device, and returned as an error by the next call that waits.
//! - In safety comments, memory is *live* while it is allocated on the device in question, and
//!   *exclusive* if no other work reads or writes it at the same time.

#[cfg(feature = "cuda")]
mod borrowing;
pub(crate) mod buffer;
pub(crate) mod cancel;
#[cfg_attr(feature = "cuda", path = "cuda/mod.rs")]
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
mod cuda;
mod dispatch;
mod faults;
pub(crate) mod host_memory;
mod huge_pages;
mod launch;
mod memory;
mod module;
#[cfg(target_os = "linux")]
mod process_limits;
mod ptx;
mod side_stream;
mod staging;
mod timers;
pub(crate) mod view;

use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use buffer::Buffer;
pub use cancel::Cancel;
use cuda::Cuda;
use faults::FaultWord;
pub use huge_pages::HugePages;
pub(crate) use launch::{cpu_tasks, natively};
pub(crate) use memory::Allocation;
use memory::Budget;
pub use module::Module;
pub(crate) use module::{BUILTIN, ModuleId};
pub(crate) use staging::Staging;
use timers::Timers;
pub use timers::Timing;
pub use view::{View, ViewMut};

use crate::{Error, Result};

/// A GPU with a stream, the CPU's cores, or the emulator. Cloning is cheap, and gives another
/// handle to the same device.
#[derive(Clone)]
pub struct Device(Arc<State>);

struct State {
    backend: Backend,
    name: String,
    budget: Arc<Mutex<Budget>>,
    faults: Mutex<FaultWord>,
    timers: Arc<Mutex<Timers>>,
}

enum Backend {
    Cuda(Box<Cuda>),
    Cpu,
    /// Generates the order in which each launch's threads run.
    #[cfg(feature = "emulator")]
    Emulated(Mutex<fastrand::Rng>),
}

/// The kinds of [`Device`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU.
    Cuda,
    /// The host's cores and vector units.
    Cpu,
    /// Runs the GPU's kernels on the host, slowly and with checks.
    Emulated,
}

/// Ignores poisoning, because a panic cannot leave the data under these locks inconsistent.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Device {
    /// Opens the first GPU, or the CPU if this build has no GPU support or the machine has no GPU
    /// or driver. A GPU that is found but cannot be used is an error. See also
    /// [`advice`](Self::advice).
    pub fn auto() -> Result<Self> {
        match Self::cuda(0) {
            Err(Error::CudaNotBuilt | Error::NoDevice { .. }) => Ok(Self::cpu()),
            result => result,
        }
    }

    /// Opens GPU `index`, using its primary context and a new stream.
    pub fn cuda(index: usize) -> Result<Self> {
        Ok(Self::on_gpu(Cuda::open(index)?))
    }

    /// Uses the caller's `CUcontext` and `CUstream` (null for the default stream). The context is
    /// pushed and popped around each call, all work goes to this stream, and neither is destroyed.
    ///
    /// # Safety
    /// The stream belongs to the context, and both outlive the device and all made from it.
    pub unsafe fn borrow_cuda(context: *mut c_void, stream: *mut c_void) -> Result<Self> {
        // SAFETY: guaranteed by the caller.
        Ok(Self::on_gpu(unsafe { Cuda::borrow(context, stream)? }))
    }

    /// The host's cores, through rayon's current thread pool. All calls are synchronous.
    pub fn cpu() -> Self {
        let name = format!("cpu ({} threads)", rayon::current_num_threads());
        Self::new(Backend::Cpu, name)
    }

    /// A device for tests. It runs the GPU's kernels on the host, with blocks and threads in a
    /// random order that `seed` determines. Divergent barriers and out-of-bounds accesses are
    /// errors.
    #[cfg(feature = "emulator")]
    pub fn emulated(seed: u64) -> Self {
        let order = Mutex::new(fastrand::Rng::with_seed(seed));
        Self::new(Backend::Emulated(order), format!("emulated (seed {seed})"))
    }

    fn on_gpu(cuda: Cuda) -> Self {
        let name = cuda.name();
        Self::new(Backend::Cuda(Box::new(cuda)), name)
    }

    fn new(backend: Backend, name: String) -> Self {
        Self(Arc::new(State {
            backend,
            name,
            budget: Arc::default(),
            faults: Mutex::default(),
            timers: Arc::default(),
        }))
    }

    /// Which kind of device this is.
    pub fn kind(&self) -> DeviceKind {
        match self.0.backend {
            Backend::Cuda(_) => DeviceKind::Cuda,
            Backend::Cpu => DeviceKind::Cpu,
            #[cfg(feature = "emulator")]
            Backend::Emulated(_) => DeviceKind::Emulated,
        }
    }

    /// Explains how to enable the GPU, if this machine has one that this program cannot use.
    pub fn advice() -> Option<&'static str> {
        let driver_files = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"];
        let has_gpu = driver_files.iter().any(|file| Path::new(file).exists());
        if !has_gpu {
            None
        } else if !cfg!(feature = "cuda") {
            Some(
                "this machine has an NVIDIA GPU, but this build cannot use it: \
                 build with the cargo feature `cuda` (`--features cuda`)",
            )
        } else {
            cuda::driver_load_error().and(Some(
                "this machine has an NVIDIA GPU, but the driver's library libcuda.so.1 does not \
                 load: install it, or add its folder to LD_LIBRARY_PATH",
            ))
        }
    }

    /// Waits for all queued work, and returns the first error that a kernel found in its data.
    ///
    /// Each error is returned once, to the first caller that waits, either here or in a call that
    /// fetches results. Give each thread its own device to keep their errors apart.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: nothing is copied.
        unsafe { self.wait_with(&mut []) }
    }

    /// The `CUstream` that a GPU's work goes to, for ordering other work with it. Null on other devices.
    pub fn stream(&self) -> Result<*mut c_void> {
        self.with_stream(Ok)
    }

    fn gpu(&self) -> Option<&Cuda> {
        match &self.0.backend {
            Backend::Cuda(cuda) => Some(cuda),
            _ => None,
        }
    }

    /// On a GPU, the newest version of CUDA that its driver supports, major and minor.
    pub(crate) fn driver_version(&self) -> Result<Option<(u32, u32)>> {
        self.gpu().map(Cuda::driver_version).transpose()
    }

    /// Calls `work` with the GPU's `CUstream`, with its context current. Other devices pass null.
    pub(crate) fn with_stream<R>(&self, work: impl FnOnce(*mut c_void) -> Result<R>) -> Result<R> {
        match self.gpu() {
            Some(cuda) => cuda.with_stream(work),
            None => work(std::ptr::null_mut()),
        }
    }

    /// Waits for all queued work, but leaves any fault for [`wait`](Self::wait) to report.
    pub(crate) fn drain(&self) -> Result<()> {
        self.gpu().map_or(Ok(()), Cuda::wait)
    }

    /// The number of streaming multiprocessors, for sizing launches.
    pub(crate) fn multiprocessors(&self) -> usize {
        // The emulator reports several, so that the order of blocks can vary.
        self.gpu().map_or(3, Cuda::multiprocessors)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0.name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Device({self})")
    }
}
