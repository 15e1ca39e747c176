//! Allocation, the memory limit, and copies between the host and a device.

use std::alloc::{self, Layout};

use bytemuck::Pod;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::arch::emulator::POISON;
use rayon::prelude::*;

use super::{Device, DeviceKind, host_memory, huge_pages, lock};
use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Budget {
    limit: Option<u64>,
    in_use: u64,
}

impl Device {
    /// Limits the total memory of the buffers and plans on this device. `None` removes the limit.
    pub fn set_memory_limit(&self, bytes: Option<u64>) {
        lock(&self.0.budget).limit = bytes;
    }

    /// The total bytes of the buffers and plans on this device.
    pub fn memory_in_use(&self) -> u64 {
        lock(&self.0.budget).in_use
    }

    /// Returns [`Error::OutOfMemory`] if `bytes` more would exceed the memory limit or the device's
    /// total memory. It does not allocate. On the host, the limits of a container, a batch job and
    /// `ulimit` also apply.
    pub fn check_memory(&self, bytes: u64) -> Result<()> {
        self.check_budget(&lock(&self.0.budget), bytes)
    }

    fn check_budget(&self, budget: &Budget, needed: u64) -> Result<()> {
        let on_device = match self.gpu() {
            Some(cuda) => cuda.total_bytes().saturating_sub(budget.in_use),
            None => host_memory::available(budget.in_use),
        };
        let under_limit = (budget.limit)
            .map(|limit| limit.saturating_sub(budget.in_use))
            .filter(|&left| left < on_device);
        let available = under_limit.unwrap_or(on_device);
        if needed <= available {
            return Ok(());
        }
        Err(Error::OutOfMemory {
            device: self.to_string(),
            needed,
            available,
            limited: under_limit.is_some(),
        })
    }

    /// Enqueues setting every byte of the elements to zero.
    ///
    /// # Safety
    /// They are live on this device, contiguous and exclusive.
    pub(crate) unsafe fn clear<T: Pod>(&self, elements: Ptr<T>) -> Result<()> {
        // SAFETY: guaranteed by the caller.
        unsafe { self.fill(elements.address(), elements.len() * size_of::<T>(), 0) }
    }

    /// # Safety
    /// The range is live on this device and exclusive.
    unsafe fn fill(&self, address: u64, bytes: usize, byte: u8) -> Result<()> {
        // SAFETY: guaranteed by the caller.
        unsafe {
            match self.gpu() {
                _ if bytes == 0 => {}
                Some(cuda) => cuda.fill(address, bytes, byte)?,
                None => std::slice::from_raw_parts_mut(address as *mut u8, bytes)
                    .par_chunks_mut(1 << 22)
                    .for_each(|part| part.fill(byte)),
            }
        }
        Ok(())
    }

    /// Copies from the device to the host, synchronously.
    ///
    /// # Safety
    /// `from` is live on this device, readable and as long as `to`.
    pub(crate) unsafe fn download<T: Pod>(&self, from: Ptr<T>, to: &mut [T]) -> Result<()> {
        if let Some(cuda) = self.gpu() {
            // SAFETY: guaranteed by the caller.
            return unsafe { cuda.download(from, to) };
        }
        if from.stride() == size_of::<T>() {
            let bytes = Ptr::<u8>::new(from.address(), size_of_val(to), 1);
            // SAFETY: guaranteed by the caller.
            host_memory::copy(unsafe { bytes.as_slice() }, bytemuck::cast_slice_mut(to));
            return Ok(());
        }
        for (index, value) in to.iter_mut().enumerate() {
            // SAFETY: guaranteed by the caller.
            *value = unsafe { from.read(index) };
        }
        Ok(())
    }

    /// Copies from the host to the device, synchronously.
    ///
    /// # Safety
    /// `to` is live on this device, exclusive and as long as `from`.
    pub(crate) unsafe fn upload_to<T: Pod>(&self, to: Ptr<T>, from: &[T]) -> Result<()> {
        if let Some(cuda) = self.gpu() {
            // SAFETY: guaranteed by the caller.
            return unsafe { cuda.upload(to, from) };
        }
        if to.stride() == size_of::<T>() && size_of_val(from) > 0 {
            // SAFETY: guaranteed by the caller.
            let to =
                unsafe { std::slice::from_raw_parts_mut(to.address() as _, size_of_val(from)) };
            host_memory::copy(bytemuck::cast_slice(from), to);
            return Ok(());
        }
        for (index, value) in from.iter().enumerate() {
            // SAFETY: guaranteed by the caller.
            unsafe { to.write(index, *value) };
        }
        Ok(())
    }

    /// Lets kernels read host memory. `enqueue` gets `from` piece by piece, with the index of each
    /// piece's start, and the work that it enqueues may read the piece. Waits for that work.
    pub(crate) fn stream_from_host<T: Pod>(
        &self,
        from: &[T],
        mut enqueue: impl FnMut(usize, Ptr<T>) -> Result<()>,
    ) -> Result<()> {
        match self.gpu() {
            Some(cuda) => cuda.stream_from_host(from, &mut enqueue),
            None => enqueue(
                0,
                Ptr::new(from.as_ptr() as u64, from.len(), size_of::<T>()),
            ),
        }
    }
}

/// Untyped memory, counted against its device's budget.
pub(crate) struct Allocation {
    device: Device,
    address: u64,
    bytes: usize,
}

impl Allocation {
    /// The alignment that CUDA guarantees.
    pub const ALIGN: usize = 256;

    pub fn new(device: &Device, bytes: u64) -> Result<Self> {
        let mut budget = lock(&device.0.budget);
        device.check_budget(&budget, bytes)?;
        let address = match device.gpu() {
            _ if bytes == 0 => Self::ALIGN as u64,
            Some(cuda) => cuda.allocate(bytes as usize)?,
            None => {
                Self::on_host(bytes as usize).ok_or_else(|| host_memory::out_of_memory(bytes))?
            }
        };
        budget.in_use += bytes;
        drop(budget);
        let mut allocation = Self {
            device: device.clone(),
            address,
            bytes: bytes as usize,
        };
        if device.kind() == DeviceKind::Emulated {
            allocation.fill(POISON)?;
        }
        Ok(allocation)
    }

    fn on_host(bytes: usize) -> Option<u64> {
        let layout = Layout::from_size_align(bytes, Self::ALIGN).ok()?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc(layout) };
        if start.is_null() {
            return None;
        }
        // Huge pages reduce the TLB misses that dominate scattered access to large arrays.
        huge_pages::advised(start, bytes);
        // SAFETY: the range is the allocation.
        unsafe { start.write_bytes(0, bytes) };
        Some(start as u64)
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn fill(&mut self, byte: u8) -> Result<()> {
        // SAFETY: the range is this allocation, which is borrowed exclusively.
        unsafe { self.device.fill(self.address, self.bytes, byte) }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        lock(&self.device.0.budget).in_use -= self.bytes as u64;
        // SAFETY: `new` made this allocation, with this layout, and nothing borrows it any more.
        unsafe {
            match self.device.gpu() {
                _ if self.bytes == 0 => {}
                Some(cuda) => cuda.free(self.address),
                None => alloc::dealloc(
                    self.address as *mut u8,
                    Layout::from_size_align_unchecked(self.bytes, Self::ALIGN),
                ),
            }
        }
    }
}
