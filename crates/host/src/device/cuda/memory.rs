//! GPU memory, allocated, freed and copied in stream order.

use std::ffi::c_void;

use bytemuck::Pod;
use corpuscle_kernels::Ptr;
use cust::sys::{self, CUmemorytype, CUresult};

use super::Cuda;
use super::driver::{check, driver};
use super::pinned::{HALF_BYTES, LANDING_BYTES};
use crate::device::host_memory;
use crate::{Error, Result};

impl Cuda {
    pub fn allocate(&self, bytes: usize) -> Result<u64> {
        let (mut address, mut free, mut total) = (0, 0, 0);
        // SAFETY: the calls write only to these variables.
        self.queue.with(|| unsafe {
            let result = if self.has_pools {
                sys::cuMemAllocAsync(&mut address, bytes, self.queue.stream)
            } else {
                sys::cuMemAlloc_v2(&mut address, bytes)
            };
            if result != CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                return check("cuMemAlloc", result).map(|()| address);
            }
            driver!(cuMemGetInfo_v2(&mut free, &mut total))?;
            Err(Error::OutOfMemory {
                device: self.name(),
                needed: bytes as u64,
                available: free as u64,
                limited: false,
            })
        })
    }

    /// # Safety
    /// `address` came from `allocate`, and no more work on it will be enqueued.
    pub unsafe fn free(&self, address: u64) {
        // SAFETY: guaranteed by the caller. This fails only with the context, which the next call reports.
        let _ = self.queue.with(|| unsafe {
            if self.has_pools {
                return driver!(cuMemFreeAsync(address, self.queue.stream));
            }
            driver!(cuStreamSynchronize(self.queue.stream))?;
            driver!(cuMemFree_v2(address))
        });
    }

    /// Allocates zeroed, page-locked host memory.
    pub fn allocate_pinned(&self, bytes: usize) -> Result<u64> {
        let mut start = std::ptr::null_mut();
        // SAFETY: the call writes one pointer, on success to `bytes` of host memory.
        self.queue.with(|| unsafe {
            match sys::cuMemAllocHost_v2(&mut start, bytes) {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                    return Err(host_memory::out_of_memory(bytes as u64));
                }
                result => check("cuMemAllocHost", result)?,
            }
            start.cast::<u8>().write_bytes(0, bytes);
            Ok(start as u64)
        })
    }

    /// # Safety
    /// `address` came from `allocate_pinned`, and nothing uses it any more.
    pub unsafe fn free_pinned(&self, address: u64) {
        // SAFETY: guaranteed by the caller. This fails only with the context, which the next call reports.
        let _ = (self.queue).with(|| unsafe { driver!(cuMemFreeHost(address as *mut c_void)) });
    }

    /// # Safety
    /// The range is live and writable.
    pub unsafe fn fill(&self, address: u64, bytes: usize, byte: u8) -> Result<()> {
        let stream = self.queue.stream;
        // SAFETY: guaranteed by the caller.
        (self.queue).with(|| unsafe { driver!(cuMemsetD8Async(address, byte, bytes, stream)) })
    }

    /// # Safety
    /// `from` is live, and as long as `to`.
    pub unsafe fn download<T: Pod>(&self, from: Ptr<T>, to: &mut [T]) -> Result<()> {
        if from.stride() == size_of::<T>() && size_of_val(to) >= HALF_BYTES {
            // SAFETY: guaranteed by the caller.
            return unsafe { self.download_bytes(from.address(), bytemuck::cast_slice_mut(to)) };
        }
        if from.stride() == size_of::<T>() && (1..=LANDING_BYTES).contains(&size_of_val(to)) {
            // SAFETY: guaranteed by the caller.
            return unsafe {
                self.download_small(vec![(from.address(), bytemuck::cast_slice_mut(to))])
            };
        }
        let (bytes, host, stream) = (size_of_val(to), to.as_mut_ptr().cast(), self.queue.stream);
        // SAFETY: guaranteed by the caller, and the wait keeps `to` borrowed until the copy ends.
        self.queue.with(|| unsafe {
            match from.stride() == size_of::<T>() {
                _ if bytes == 0 => Ok(()),
                true => driver!(cuMemcpyDtoHAsync_v2(host, from.address(), bytes, stream)),
                false => driver!(cuMemcpy2DAsync_v2(
                    &strided(from, host, Direction::Host),
                    stream
                )),
            }
        })?;
        self.queue.wait()
    }

    /// # Safety
    /// `to` is live and writable, and as long as `from`.
    pub unsafe fn upload<T: Pod>(&self, to: Ptr<T>, from: &[T]) -> Result<()> {
        if to.stride() == size_of::<T>() && size_of_val(from) >= HALF_BYTES {
            // SAFETY: guaranteed by the caller.
            return unsafe { self.upload_bytes(to.address(), bytemuck::cast_slice(from)) };
        }
        let (bytes, stream) = (size_of_val(from), self.queue.stream);
        let host = from.as_ptr().cast_mut().cast();
        // SAFETY: guaranteed by the caller, and the wait keeps `from` borrowed until the copy ends.
        self.queue.with(|| unsafe {
            match to.stride() == size_of::<T>() {
                _ if bytes == 0 => Ok(()),
                true => driver!(cuMemcpyHtoDAsync_v2(to.address(), host, bytes, stream)),
                false => driver!(cuMemcpy2DAsync_v2(
                    &strided(to, host, Direction::Device),
                    stream
                )),
            }
        })?;
        self.queue.wait()
    }
}

enum Direction {
    Host,
    Device,
}

/// Describes a strided copy as a 2-D copy with one element per row.
fn strided<T: Pod>(device: Ptr<T>, host: *mut c_void, toward: Direction) -> sys::CUDA_MEMCPY2D {
    let on_host = (CUmemorytype::CU_MEMORYTYPE_HOST, size_of::<T>());
    let on_device = (CUmemorytype::CU_MEMORYTYPE_DEVICE, device.stride());
    let (source, destination) = match toward {
        Direction::Host => (on_device, on_host),
        Direction::Device => (on_host, on_device),
    };
    // The driver ignores the addresses that do not match each side's memory type.
    sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: source.0,
        srcHost: host,
        srcDevice: device.address(),
        srcArray: std::ptr::null_mut(),
        srcPitch: source.1,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: destination.0,
        dstHost: host,
        dstDevice: device.address(),
        dstArray: std::ptr::null_mut(),
        dstPitch: destination.1,
        WidthInBytes: size_of::<T>(),
        Height: device.len(),
    }
}
