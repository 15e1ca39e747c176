//! Ends work on the CPU early.

use std::cell::OnceCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local! {
    static WATCHED: OnceCell<Cancel> = const { OnceCell::new() };
}

/// Ends the `cpu` device's work on a pool of threads between two of its tasks, as for Ctrl-C in an
/// interpreter. The plan and the outputs that were in use are left half done, so drop them.
///
/// ```
/// use corpuscle::{Cancel, Device, Mandelbrot};
///
/// let cancel = Cancel::default();
/// let watched = cancel.clone();
/// let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| watched.watch()).build()?;
/// let job = || Mandelbrot::new().size(64, 64).counts::<f32>(&Device::cpu());
/// cancel.request(); // usually from another thread, while the job runs
/// assert!(pool.install(|| cancel.run(job)).is_none());
/// assert!(pool.install(|| cancel.run(job)).is_some());
/// # Ok::<(), rayon::ThreadPoolBuildError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes this thread heed requests from now on. A thread watches only its first `Cancel`.
    pub fn watch(&self) {
        WATCHED.with(|watched| drop(watched.set(self.clone())));
    }

    /// Ends the present [`run`](Self::run), or the next if there is none.
    pub fn request(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// The result of `work`, or `None` if it was cancelled.
    pub fn run<R>(&self, work: impl FnOnce() -> R) -> Option<R> {
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        let was_requested = self.0.swap(false, Ordering::Relaxed);
        (!was_requested).then(|| outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}

pub(crate) fn unwind_if_requested() {
    let is_requested = |cancel: &Cancel| cancel.0.load(Ordering::Relaxed);
    if WATCHED.with(|watched| watched.get().is_some_and(is_requested)) {
        // Unlike a panic, this prints nothing.
        panic::resume_unwind(Box::new("cancelled"));
    }
}
