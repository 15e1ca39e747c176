//! Typed, owned device memory.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use corpuscle_kernels::Ptr;

use crate::device::Allocation;
use crate::{Device, DeviceKind, Result, View, ViewMut};

/// The chunk size in which `upload_as` converts and uploads.
const CONVERTED_BYTES: usize = 4 << 20;

/// An array on a device. After a drop, the memory is freed once the queued work has finished.
pub struct Buffer<T> {
    memory: Allocation,
    len: usize,
    element: PhantomData<T>,
}

/// The size of `len` elements. It saturates, so that an overflow becomes an out-of-memory error.
pub(crate) fn bytes_of<T>(len: usize) -> u64 {
    (len as u64).saturating_mul(size_of::<T>() as u64)
}

impl Device {
    /// A buffer of `len` zeroed elements.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::scratch(self, len)?;
        buffer.clear()?;
        Ok(buffer)
    }

    /// A buffer with a copy of `values`. Waits.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::scratch(self, values.len())?;
        buffer.view_mut().write(values)?;
        Ok(buffer)
    }

    /// Converts `values` and uploads them: for example `glam` vectors to arrays, or your own
    /// structs to [`Body`](crate::Body). Every call that takes positions or bodies from the host
    /// uses this. Waits.
    ///
    /// ```
    /// let device = corpuscle::Device::auto()?;
    /// let positions = device.upload_as::<[f32; 3]>(&[glam::Vec3A::X, glam::Vec3A::Z])?;
    /// assert_eq!(positions.to_vec()?, [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]);
    /// # Ok::<(), corpuscle::Error>(())
    /// ```
    pub fn upload_as<T: Pod>(&self, values: &[impl Copy + Into<T>]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::scratch(self, values.len())?;
        let step = (CONVERTED_BYTES / size_of::<T>().max(1)).max(1);
        let mut converted = Vec::new();
        for (index, chunk) in values.chunks(step).enumerate() {
            converted.clear();
            converted.extend(chunk.iter().map(|&value| value.into()));
            let rows = index * step..index * step + chunk.len();
            buffer.view_mut().slice(rows)?.write(&converted)?;
        }
        Ok(buffer)
    }
}

impl<T: Pod> Buffer<T> {
    /// A buffer with unspecified contents. The emulator fills it with a poison pattern.
    pub(crate) fn scratch(device: &Device, len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= Allocation::ALIGN) };
        Ok(Self {
            memory: Allocation::new(device, bytes_of::<T>(len))?,
            len,
            element: PhantomData,
        })
    }

    /// The first `len` elements. A buffer that is too short is reallocated, and loses its contents.
    pub(crate) fn reserve(&mut self, len: usize) -> Result<Ptr<T>> {
        if len > self.len {
            let device = self.device().clone();
            *self = Self::scratch(&device, 0)?;
            *self = Self::scratch(&device, len)?;
        }
        Ok(Ptr::new(self.memory.address(), len, size_of::<T>()))
    }

    /// Like [`reserve`](Self::reserve), but over-allocates, for lengths that fluctuate.
    pub(crate) fn reserve_with_slack(&mut self, len: usize) -> Result<Ptr<T>> {
        if len > self.len {
            self.reserve(len.saturating_add(len / 64 + 256))?;
        }
        self.reserve(len)
    }

    /// Enqueues setting every byte.
    pub(crate) fn fill(&mut self, byte: u8) -> Result<()> {
        self.memory.fill(byte)
    }

    /// Like [`reserve`](Self::reserve), but as a slice. Only for the `cpu` device.
    pub(crate) fn reserve_slice(&mut self, len: usize) -> Result<&mut [T]> {
        assert_eq!(self.device().kind(), DeviceKind::Cpu);
        let start = self.reserve(len)?.address() as *mut T;
        // SAFETY: host allocations are aligned, not null and initialized, and `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, len) })
    }

    pub(crate) fn ptr(&self) -> Ptr<T> {
        Ptr::new(self.memory.address(), self.len, size_of::<T>())
    }

    /// The first `len` elements, or as many as there are.
    pub(crate) fn first(&self, len: usize) -> View<'_, T> {
        // SAFETY: as in `view`.
        unsafe { View::from_raw(self.device(), self.memory.address(), len.min(self.len)) }
    }

    /// As [`first`](Self::first), to write.
    pub(crate) fn first_mut(&mut self, len: usize) -> ViewMut<'_, T> {
        // SAFETY: as in `view_mut`.
        unsafe { ViewMut::from_raw(self.device(), self.memory.address(), len.min(self.len)) }
    }

    pub(crate) fn bytes(&self) -> u64 {
        bytes_of::<T>(self.len)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether the buffer has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &Device {
        self.memory.device()
    }

    /// A read-only view of all elements.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the buffer owns the memory, and frees it in stream order.
        unsafe { View::from_raw(self.device(), self.memory.address(), self.len) }
    }

    /// A mutable view of all elements.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: as in `view`, and the borrow is exclusive.
        unsafe { ViewMut::from_raw(self.device(), self.memory.address(), self.len) }
    }

    /// Enqueues setting every byte to zero.
    pub fn clear(&mut self) -> Result<()> {
        self.fill(0)
    }

    /// Copies the elements to the host. Waits.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = std::any::type_name::<T>();
        write!(
            formatter,
            "Buffer([{element}; {}] on {})",
            self.len,
            self.device()
        )
    }
}
