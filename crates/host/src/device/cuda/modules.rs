//! Loads each kernel on its first launch, so that the driver compiles only those that are used.

use std::any::TypeId;
use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::ptr;
use std::time::{Duration, Instant};

use corpuscle_kernels::Kernel;
use cust::sys::{self, CUjit_option};

use super::Cuda;
use super::driver::driver;
use crate::device::module::failure;
use crate::device::ptx::Entries;
use crate::device::{ModuleId, lock};
use crate::{Module, Result};

/// Loaded kernels. The key includes the module, because two may export the same kernel type.
#[derive(Default)]
pub struct Functions {
    loaded: HashMap<(ModuleId, TypeId), (sys::CUmodule, sys::CUfunction)>,
    /// How many were loaded since this was last taken, and in what time.
    loading: (u64, Duration),
}

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Functions {}

impl Cuda {
    /// # Safety
    /// As for [`Device::launch`](crate::Device::launch).
    pub unsafe fn launch<K: Kernel>(&self, module: &Module, blocks: u32, kernel: &K) -> Result<()> {
        self.queue.with(|| {
            let function = self.function::<K>(module)?;
            let mut arguments = [ptr::from_ref(kernel).cast_mut().cast::<c_void>()];
            // SAFETY: the entry's only parameter is a `K`, which the driver copies now. The caller
            // guarantees the rest.
            unsafe {
                driver!(cuLaunchKernel(
                    function,
                    blocks,
                    1,
                    1,
                    K::BLOCK,
                    1,
                    1,
                    kernel.shared_bytes(),
                    self.queue.stream,
                    arguments.as_mut_ptr(),
                    ptr::null_mut(),
                ))
            }
        })
    }

    fn function<K: Kernel>(&self, kernels: &Module) -> Result<sys::CUfunction> {
        let mut functions = lock(&self.functions);
        let key = (kernels.id(), TypeId::of::<K>());
        if let Some(&(_, function)) = functions.loaded.get(&key) {
            return Ok(function);
        }
        let start = Instant::now();
        kernels.check::<K>()?;
        let (ptx, entry, fail) = (kernels.ptx, kernels.export::<K>()?.name(), failure::<K>);
        let (Some(Ok(source)), Ok(name)) = (
            Entries::of(ptx).only(entry).map(CString::new),
            CString::new(entry),
        ) else {
            return Err(fail(format!("the module's PTX has no entry `{entry}`")));
        };

        let mut log = [0u8; 4096];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the strings end in NUL, and each option has its value.
        unsafe {
            let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
            let loaded = driver!(cuModuleLoadDataEx(
                &mut module,
                source.as_ptr().cast(),
                2,
                options,
                values
            ));
            loaded.map_err(
                |error| match String::from_utf8_lossy(&log).split('\0').next() {
                    Some("") | None => error,
                    Some(log) => fail(format!("{error}\n{log}")),
                },
            )?;
            driver!(cuModuleGetFunction(&mut function, module, name.as_ptr()))
                .inspect_err(|_| _ = sys::cuModuleUnload(module))?;
        }
        functions.loaded.insert(key, (module, function));
        functions.loading = (
            functions.loading.0 + 1,
            functions.loading.1 + start.elapsed(),
        );
        Ok(function)
    }

    /// How many kernels have been loaded since the last call, and in what time.
    pub fn take_loading(&self) -> (u64, Duration) {
        std::mem::take(&mut lock(&self.functions).loading)
    }

    pub(super) fn unload_modules(&mut self) {
        for (_, (module, _)) in lock(&self.functions).loaded.drain() {
            // SAFETY: the module was loaded in this context, and its handle is gone from the map.
            let _ = self
                .queue
                .with(|| unsafe { driver!(cuModuleUnload(module)) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Entries;

    #[test]
    fn every_export_is_cut_out_alone() {
        let ptx = super::super::PTX;
        let entries = ptx
            .lines()
            .filter_map(|line| line.strip_prefix(".visible .entry "));
        let names: Vec<_> = entries.map(|line| line.trim_end_matches('(')).collect();
        assert_eq!(names.len(), corpuscle_kernels::builtin::EXPORTS.len());
        for name in names {
            let module = Entries::of(ptx).only(name).unwrap();
            assert_eq!(module.matches(".entry").count(), 1);
            assert_eq!(module.matches(".maxntid").count(), 1);
            assert_eq!(module.matches('{').count(), module.matches('}').count());
            assert!(module.contains(".version") && module.contains(&format!("{name}(")));
        }
        assert_eq!(Entries::of(ptx).only("mandelbrot"), None);
    }
}
