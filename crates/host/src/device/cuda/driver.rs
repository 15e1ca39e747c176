//! A context and a stream, owned or borrowed, over `cust`'s raw bindings.
//!
//! `cust`'s own `Stream` cannot wrap a caller's handle, and its `Context` permanently changes the
//! thread's current context.

use std::panic::{self, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cust::sys::{self, CUresult};

use super::library;
use crate::{Error, Result};

/// Calls a driver function and names it in the error.
macro_rules! driver {
    ($call:ident($($argument:expr),* $(,)?)) => {
        $crate::device::cuda::driver::check(stringify!($call), cust::sys::$call($($argument),*))
    };
}
pub(super) use driver;

/// Errors that leave the context unusable, such as `CUDA_ERROR_ASSERT` and
/// `CUDA_ERROR_LAUNCH_FAILED`.
const STICKY_ERRORS: [i32; 9] = [700, 702, 710, 714, 715, 716, 717, 718, 719];

pub fn check(call: &'static str, result: CUresult) -> Result<()> {
    let code = library::to_code(result);
    if code == 0 {
        return Ok(());
    }
    let reason = library::describe(code).to_string_lossy().into_owned();
    if STICKY_ERRORS.contains(&code) {
        return Err(Error::ContextLost { reason });
    }
    Err(Error::Cuda { call, code, reason })
}

pub struct Queue {
    context: sys::CUcontext,
    pub stream: sys::CUstream,
    origin: Origin,
}

enum Origin {
    /// The stream is the queue's, and it has retained this device's primary context.
    Opened(sys::CUdevice),
    /// The stream is the queue's, and another queue keeps the context alive.
    Beside(#[allow(dead_code, reason = "only held")] Arc<Queue>),
    Borrowed,
}

// SAFETY: the driver's handles may be used from several threads at the same time.
unsafe impl Send for Queue {}
// SAFETY: as above.
unsafe impl Sync for Queue {}

impl Queue {
    pub fn open(device: sys::CUdevice) -> Result<Self> {
        let mut context = ptr::null_mut();
        // SAFETY: writes one handle.
        unsafe { driver!(cuDevicePrimaryCtxRetain(&mut context, device))? };
        Self::with_new_stream(context, Origin::Opened(device))
    }

    pub fn beside(other: &Arc<Self>) -> Result<Self> {
        Self::with_new_stream(other.context, Origin::Beside(Arc::clone(other)))
    }

    fn with_new_stream(context: sys::CUcontext, origin: Origin) -> Result<Self> {
        let mut stream = ptr::null_mut();
        let mut queue = Self {
            context,
            stream,
            origin,
        };
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: writes one handle.
        queue.with(|| unsafe { driver!(cuStreamCreate(&mut stream, flags)) })?;
        queue.stream = stream;
        Ok(queue)
    }

    /// # Safety
    /// The stream belongs to the context, and both outlive the queue.
    pub unsafe fn borrow(context: sys::CUcontext, stream: sys::CUstream) -> Self {
        Self {
            context,
            stream,
            origin: Origin::Borrowed,
        }
    }

    /// Runs `work` with the context current, and then restores the thread's previous context, even
    /// after a panic.
    pub fn with<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        // SAFETY: the context outlives `self`.
        unsafe { driver!(cuCtxPushCurrent_v2(self.context))? };
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        // SAFETY: undoes the push above.
        let popped = unsafe { driver!(cuCtxPopCurrent_v2(&mut ptr::null_mut())) };
        let result = outcome.unwrap_or_else(|cause| panic::resume_unwind(cause));
        result.and_then(|value| popped.map(|()| value))
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the stream outlives `self`.
        self.with(|| unsafe { driver!(cuStreamSynchronize(self.stream)) })
    }

    /// Makes later work start after what `other` has by now.
    pub fn follow(&self, other: &Arc<Self>) -> Result<()> {
        let event = Event::with_flags(other, sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32)?;
        event.record()?;
        // SAFETY: both handles are live, and the driver keeps what it needs of the event.
        self.with(|| unsafe { driver!(cuStreamWaitEvent(self.stream, event.handle, 0)) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the queue made what it gives up, and nothing else holds that. A drop cannot report errors.
        unsafe {
            if !matches!(self.origin, Origin::Borrowed) && !self.stream.is_null() {
                let _ = self.with(|| driver!(cuStreamDestroy_v2(self.stream)));
            }
            if let Origin::Opened(device) = self.origin {
                sys::cuDevicePrimaryCtxRelease_v2(device);
            }
        }
    }
}

/// A CUDA event on a queue's stream.
pub struct Event {
    queue: Arc<Queue>,
    handle: sys::CUevent,
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Event {}

impl Event {
    pub fn new(queue: &Arc<Queue>) -> Result<Self> {
        Self::with_flags(queue, 0)
    }

    fn with_flags(queue: &Arc<Queue>, flags: u32) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: writes one handle.
        queue.with(|| unsafe { driver!(cuEventCreate(&mut handle, flags)) })?;
        let queue = Arc::clone(queue);
        Ok(Self { queue, handle })
    }

    pub fn record(&self) -> Result<()> {
        // SAFETY: both handles are live and of one context.
        (self.queue).with(|| unsafe { driver!(cuEventRecord(self.handle, self.queue.stream)) })
    }

    /// Waits for this event, and returns the time since `start`.
    pub fn since(&self, start: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are live.
        self.queue.with(|| unsafe {
            driver!(cuEventSynchronize(self.handle))?;
            driver!(cuEventElapsedTime(
                &mut milliseconds,
                start.handle,
                self.handle
            ))
        })?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle.
        let _ = (self.queue).with(|| unsafe { driver!(cuEventDestroy_v2(self.handle)) });
    }
}
