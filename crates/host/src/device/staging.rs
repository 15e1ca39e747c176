//! Host memory for messages between a device and other ranks.

use bytemuck::Pod;

use super::{Device, host_memory};
use crate::device::buffer::bytes_of;
use crate::{Result, View};

/// Initialized host memory, aligned to 8 bytes. It is pinned for a GPU, which then copies directly.
pub(crate) struct Staging {
    device: Device,
    /// The memory, unless the device is a GPU.
    pageable: Vec<u64>,
    /// The address of the memory, if the device is a GPU and there is any.
    pinned: Option<u64>,
    /// In units of 8 bytes.
    capacity: usize,
}

impl Staging {
    pub fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            pageable: Vec::new(),
            pinned: None,
            capacity: 0,
        }
    }

    /// The first `words` words. Growing over-allocates, and discards the contents.
    pub fn reserve(&mut self, words: usize) -> Result<&mut [u32]> {
        let needed = words.div_ceil(2);
        if needed > self.capacity {
            self.replace(needed + needed / 4 + 512)?;
        }
        let memory = match self.pinned {
            // SAFETY: `replace` allocated and zeroed this much, and `self` is borrowed exclusively.
            Some(start) => unsafe {
                std::slice::from_raw_parts_mut(start as *mut u64, self.capacity)
            },
            None => &mut self.pageable[..],
        };
        Ok(&mut bytemuck::cast_slice_mut(memory)[..words])
    }

    /// Downloads `values`, whose size is a multiple of 4 bytes. Waits, but does not report faults.
    pub fn download<T: Pod>(&mut self, values: View<'_, T>) -> Result<&mut [T]> {
        const { assert!(size_of::<T>().is_multiple_of(4) && align_of::<T>() <= 8) };
        let copy = bytemuck::cast_slice_mut(self.reserve(values.len() * size_of::<T>() / 4)?);
        // SAFETY: a view is live and readable, and `copy` is as long.
        unsafe { values.device().download(values.ptr(), copy)? };
        Ok(copy)
    }

    fn replace(&mut self, capacity: usize) -> Result<()> {
        *self = Self::new(&self.device);
        let bytes = bytes_of::<u64>(capacity);
        match self.device.gpu() {
            Some(cuda) => self.pinned = Some(cuda.allocate_pinned(bytes as usize)?),
            None => self.pageable = host_memory::zeros(capacity)?,
        }
        self.capacity = capacity;
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if let (Some(cuda), Some(address)) = (self.device.gpu(), self.pinned) {
            // SAFETY: `replace` allocated it, and every copy has ended with the call that began it.
            unsafe { cuda.free_pinned(address) };
        }
    }
}
