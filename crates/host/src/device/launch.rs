//! Type-checked launches.

use std::any::type_name;
use std::ops::Range;

use corpuscle_kernels::{Each, Export, ForEach, Kernel, emulator};
use rayon::prelude::*;

use super::{Backend, Device, DeviceKind, cuda, lock};
use crate::{Error, Result};

/// A kernel crate, as its PTX and its list of exports. The driver compiles each kernel on its
/// first launch.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    ptx: &'static str,
    exports: &'static [Export],
}

/// The [`Module`] of a kernel crate that this package's build script has compiled with
/// `corpuscle_build::PtxBuilder`. It takes the path of a list from `export_kernels!`:
/// `include_module!(my_kernels::EXPORTS)`.
#[macro_export]
macro_rules! include_module {
    ($kernels:ident $(:: $path:ident)+) => {
        // SAFETY: the build script made this file from that crate.
        unsafe {
            $crate::Module::new(
                include_str!(concat!(env!("OUT_DIR"), "/", stringify!($kernels), ".ptx")),
                $kernels $(:: $path)+,
            )
        }
    };
}

// SAFETY: the build script made the PTX from this very version of the kernels.
pub(crate) static BUILTIN: Module =
    unsafe { Module::new(cuda::PTX, corpuscle_kernels::builtin::EXPORTS) };

impl Module {
    /// For PTX that [`include_module!`] cannot find. `exports` is a list from `export_kernels!`.
    ///
    /// # Safety
    /// `ptx` is what `corpuscle-build` made of the source that defines `exports`. It may instead be
    /// empty, which does for all devices but `cuda`.
    pub const unsafe fn new(ptx: &'static str, exports: &'static [Export]) -> Self {
        Self { ptx, exports }
    }

    /// Tells modules apart.
    pub(crate) fn identity(&self) -> usize {
        self.ptx.as_ptr().addr() ^ self.exports.as_ptr().addr().rotate_left(32)
    }

    /// Refuses a kernel that is not listed, or that the PTX, if there is any, lays out otherwise.
    pub(crate) fn check<K: Kernel>(&self) -> Result<()> {
        let entry = self.entry_of::<K>()?;
        if self.ptx.is_empty() {
            Ok(())
        } else {
            check_layout::<K>(self.ptx, entry)
        }
    }

    fn entry_of<K: Kernel>(&self) -> Result<&'static str> {
        Export::name_of::<K>(self.exports)
            .ok_or_else(|| failure::<K>("it is not listed in `export_kernels!`".to_owned()))
    }
}

/// Each entry carries its kernel's fingerprint in a comment.
pub(super) fn check_layout<K: Kernel>(ptx: &str, entry: &str) -> Result<()> {
    let Some((_, body)) = ptx.split_once(&format!(".entry {entry}(")) else {
        return Err(failure::<K>(format!(
            "the module's PTX has no entry `{entry}`"
        )));
    };
    let mut lines = body.lines().take_while(|line| *line != "}");
    let found = lines.find_map(|line| line.trim().strip_prefix("// layout: "));
    if found.and_then(|number| number.parse().ok()) == Some(corpuscle_kernels::fingerprint::<K>()) {
        return Ok(());
    }
    Err(failure::<K>(format!(
        "the PTX of `{entry}` lays out its data otherwise than this program does: build both from the same source"
    )))
}

fn failure<K>(reason: String) -> Error {
    let kernel = type_name::<K>();
    Error::Kernel { kernel, reason }
}

/// Few enough for an even load, and enough to be worth a thread's waking.
const ELEMENTS_PER_CPU_TASK: usize = 4096;

/// Beyond this many blocks for each multiprocessor, threads take several elements each.
const MOST_BLOCKS_PER_MULTIPROCESSOR: usize = 256;

impl Device {
    /// Enqueues `blocks` blocks of `kernel`, on `cuda` or `emulated`.
    ///
    /// # Safety
    /// The kernel is sound for these arguments, and its pointers stay live on this device until it
    /// has run.
    pub unsafe fn launch<K: Kernel>(&self, module: &Module, blocks: u32, kernel: &K) -> Result<()> {
        const {
            assert!(K::BLOCK > 0 && K::BLOCK <= 1024 && K::BLOCK.is_multiple_of(32));
            assert!(K::SHARED_BYTES <= 48 << 10);
        }
        let entry = module.entry_of::<K>()?;
        match &self.0.backend {
            Backend::Cpu => Err(failure::<K>(
                "the cpu device has no thread blocks; use `for_each`, or the emulated device"
                    .into(),
            )),
            _ if blocks == 0 => Ok(()),
            // SAFETY: the caller's promise.
            Backend::Cuda(cuda) => unsafe { cuda.launch(module.ptx, entry, blocks, kernel) },
            Backend::Emulated(order) => {
                let seed = lock(order).u64(..);
                // SAFETY: the caller's promise.
                unsafe { emulator::launch(kernel, blocks, seed) }.map_err(failure::<K>)
            }
        }
    }

    /// Enqueues `kernel` on each of its elements. The module lists it as `Each<K>`.
    ///
    /// # Safety
    /// As for [`launch`](Self::launch).
    pub unsafe fn for_each<K: ForEach>(&self, module: &Module, kernel: &K) -> Result<()> {
        if self.kind() != DeviceKind::Cpu {
            let blocks = kernel.count().div_ceil(Each::<K>::BLOCK as usize);
            let most = match self.kind() {
                DeviceKind::Cuda => MOST_BLOCKS_PER_MULTIPROCESSOR * self.multiprocessors(),
                _ => self.multiprocessors(),
            };
            // SAFETY: the caller's promise.
            return unsafe { self.launch(module, blocks.min(most) as u32, &Each(*kernel)) };
        }
        module.entry_of::<Each<K>>()?;
        let run = |indices: Range<usize>| {
            // A copy, which the compiler knows that the kernel's stores cannot change.
            let kernel = *kernel;
            natively(
                #[inline(always)]
                move || {
                    for index in indices {
                        // SAFETY: the caller's promise; the tasks' indices are disjoint.
                        unsafe { kernel.element(index) }
                    }
                },
            );
        };
        Self::catching::<K, _>(|| cpu_tasks(kernel.count()).for_each(run))
    }

    /// Runs the kernel `K`'s work on the host, and turns its panic into an error.
    pub(crate) fn catching<K, R>(work: impl FnOnce() -> R) -> Result<R> {
        emulator::catch(work).map_err(failure::<K>)
    }
}

/// Runs `work` compiled for this processor, which gives it SIMD and fused multiply-adds. That
/// holds for what is inlined, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn natively<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// `0..count` in pieces that do not depend on the number of threads.
pub(crate) fn cpu_tasks(count: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    (0..count.div_ceil(ELEMENTS_PER_CPU_TASK))
        .into_par_iter()
        .map(move |task| task * ELEMENTS_PER_CPU_TASK)
        .map(move |start| start..count.min(start + ELEMENTS_PER_CPU_TASK))
}
