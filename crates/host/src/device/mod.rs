//! Where work runs.

#[cfg(feature = "cuda")]
mod borrowing;
pub(crate) mod buffer;
#[cfg_attr(feature = "cuda", path = "cuda/mod.rs")]
#[cfg_attr(not(feature = "cuda"), path = "cuda/absent.rs")]
mod cuda;
mod dispatch;
mod faults;
pub(crate) mod host_memory;
mod launch;
mod memory;
mod module;
#[cfg(target_os = "linux")]
mod process_limits;
mod staging;
mod timers;
pub(crate) mod view;

use std::ffi::c_void;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use buffer::Buffer;
use cuda::Cuda;
use faults::FaultWord;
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

/// A GPU with a stream, the CPU's cores, or the emulator. Clones are cheap and the same device.
#[derive(Clone)]
pub struct Device(Arc<State>);

struct State {
    backend: Backend,
    name: String,
    budget: Mutex<Budget>,
    faults: Mutex<FaultWord>,
    timers: Mutex<Timers>,
}

enum Backend {
    Cuda(Box<Cuda>),
    Cpu,
    /// Draws each launch's order of threads.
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
    /// The GPU's kernels, run slowly and checked on the host.
    Emulated,
}

/// Nothing under these locks is left half-done by a panic, so poisoning means nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Device {
    /// The first GPU if this build and machine have one and its driver, else the CPU. A GPU that the
    /// driver finds but cannot use is an error. See also [`advice`](Self::advice).
    pub fn auto() -> Result<Self> {
        match Self::cuda(0) {
            Err(Error::CudaNotBuilt | Error::NoDevice { .. }) => Ok(Self::cpu()),
            result => result,
        }
    }

    /// GPU `index`, in its primary context and on a stream of its own.
    pub fn cuda(index: usize) -> Result<Self> {
        Ok(Self::on_gpu(Cuda::open(index)?))
    }

    /// The caller's `CUcontext` and `CUstream` (null for the default stream). The context is
    /// pushed and popped around each call, all work goes to this stream, and neither is destroyed.
    ///
    /// # Safety
    /// The stream belongs to the context, and both outlive the device and all made from it.
    pub unsafe fn borrow_cuda(context: *mut c_void, stream: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self::on_gpu(unsafe { Cuda::borrow(context, stream)? }))
    }

    /// The host's cores, through rayon's current thread pool. Its work is done when a call returns.
    pub fn cpu() -> Self {
        let name = format!("cpu ({} threads)", rayon::current_num_threads());
        Self::new(Backend::Cpu, name)
    }

    /// For tests: runs the source of the GPU's kernels on the host, with blocks and threads in an
    /// order drawn from `seed`. A divergent barrier or an access out of bounds is an error.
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
            budget: Mutex::default(),
            faults: Mutex::default(),
            timers: Mutex::default(),
        }))
    }

    /// Which kind of device this is.
    pub fn kind(&self) -> DeviceKind {
        match self.0.backend {
            Backend::Cuda(_) => DeviceKind::Cuda,
            Backend::Cpu => DeviceKind::Cpu,
            Backend::Emulated(_) => DeviceKind::Emulated,
        }
    }

    /// How to get at the GPU, if this machine has one and this program cannot use it.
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

    /// Waits for all queued work, and returns the first error that it found in its data.
    ///
    /// The error is returned once, to whoever waits first, here or in a call that fetches results.
    /// Threads that need their own errors need their own devices.
    pub fn wait(&self) -> Result<()> {
        self.take_fault()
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

    /// Runs `work` on the GPU's `CUstream`, with its context current. Elsewhere it gets null.
    pub(crate) fn with_stream<R>(&self, work: impl FnOnce(*mut c_void) -> Result<R>) -> Result<R> {
        match self.gpu() {
            Some(cuda) => cuda.with_stream(work),
            None => work(std::ptr::null_mut()),
        }
    }

    /// Waits for all queued work, and leaves its faults for [`wait`](Self::wait).
    pub(crate) fn drain(&self) -> Result<()> {
        self.gpu().map_or(Ok(()), Cuda::wait)
    }

    /// How many blocks it takes to put one on each multiprocessor.
    pub(crate) fn multiprocessors(&self) -> usize {
        // More than one, so that the emulator can vary their order.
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
