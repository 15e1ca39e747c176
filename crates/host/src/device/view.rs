//! Borrowed, possibly strided device memory.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};

use bytemuck::Pod;
use corpuscle_kernels::Ptr;

use crate::device::host_memory;
use crate::error::{require, require_len};
use crate::{Device, Error, Result};

/// Evenly spaced elements on a device, to read.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T> {
    device: &'a Device,
    ptr: Ptr<T>,
}

/// Evenly spaced elements on a device, to read and write.
#[derive(Debug)]
pub struct ViewMut<'a, T> {
    view: View<'a, T>,
    exclusive: PhantomData<&'a mut T>,
}

impl<'a, T: Pod> View<'a, T> {
    /// `len` elements of the caller's own memory: a `CUdeviceptr` on `cuda`, else a host address.
    /// For one member of the caller's structs, go on with [`field`](Self::field).
    ///
    /// # Safety
    /// The memory is aligned for `T`, initialized, and belongs to the device's context. It stays
    /// live until the work enqueued on it has *finished*, which may be after the borrow ends, and
    /// until then is written only in the order of the device's stream.
    pub unsafe fn from_raw(device: &'a Device, address: u64, len: usize) -> Self {
        let ptr = Ptr::new(address, len, size_of::<T>());
        Self { device, ptr }
    }

    /// Like [`from_raw`](Self::from_raw), for elements that are `stride` bytes apart. Fails unless
    /// they are aligned, do not overlap, and are less than 2 GiB apart.
    ///
    /// # Safety
    /// As for `from_raw`, except that the alignment is checked.
    pub unsafe fn from_raw_strided(
        device: &'a Device,
        address: u64,
        len: usize,
        stride: usize,
    ) -> Result<Self> {
        let (size, align) = (size_of::<T>(), align_of::<T>());
        let stride = if len > 1 { stride } else { size };
        require(
            (size..1 << 31).contains(&stride)
                && (address | stride as u64).is_multiple_of(align as u64),
            "a view's stride",
            format_args!("{stride} bytes from {address:#x}"),
            format_args!("from {size} bytes to 2 GiB, with elements aligned to {align}"),
        )?;
        let ptr = Ptr::new(address, len, stride);
        Ok(Self { device, ptr })
    }

    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    pub(crate) unsafe fn from_ptr(device: &'a Device, ptr: Ptr<T>) -> Self {
        Self { device, ptr }
    }

    /// How many elements there are.
    pub fn len(&self) -> usize {
        self.ptr.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ptr.is_empty()
    }

    /// The device that holds them.
    pub fn device(&self) -> &'a Device {
        self.device
    }

    /// What a kernel's argument struct takes. The kernel must only read through it.
    pub fn ptr(&self) -> Ptr<T> {
        self.ptr
    }

    /// The elements in `range`.
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        let fits = start <= end && end <= self.len();
        require(
            fits,
            "the range",
            start..end,
            format_args!("within 0..{}", self.len()),
        )?;
        let address = self.ptr.address() + (start * self.ptr.stride()) as u64;
        let ptr = Ptr::new(address, end - start, self.ptr.stride());
        Ok(Self { ptr, ..self })
    }

    /// The `U` that lies `offset` bytes into each element: see [`std::mem::offset_of`]. With
    /// offset 0 this also reads a `glam::Vec3` or `Vec4` as `[f32; 3]`.
    pub fn field<U: Pod>(self, offset: usize) -> Result<View<'a, U>> {
        let inside = offset.saturating_add(size_of::<U>()) <= size_of::<T>();
        let address = self.ptr.address().wrapping_add(offset as u64);
        let aligned = (address | self.ptr.stride() as u64).is_multiple_of(align_of::<U>() as u64);
        let requirement = format_args!(
            "aligned for a {} that ends within the element's {} bytes",
            std::any::type_name::<U>(),
            size_of::<T>()
        );
        require(inside && aligned, "the field's offset", offset, requirement)?;
        Ok(self.known_field(offset))
    }

    /// As [`field`](Self::field), for an `offset_of!` a member of type `U`.
    pub(crate) fn known_field<U: Pod>(self, offset: usize) -> View<'a, U> {
        View {
            device: self.device,
            ptr: Ptr::new(
                self.ptr.address() + offset as u64,
                self.len(),
                self.ptr.stride(),
            ),
        }
    }

    /// Copies the elements to the host. Waits.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut values = host_memory::zeros(self.len())?;
        self.read(&mut values).map(|()| values)
    }

    /// Copies the elements into as many `values` on the host. Waits.
    pub fn read(&self, values: &mut [T]) -> Result<()> {
        require_len("values", values.len(), self.len())?;
        // SAFETY: a view is live and readable, and `values` is as long.
        unsafe {
            if let ([value], 1..=1024) = (&mut *values, size_of::<T>()) {
                let download = (self.ptr.address(), bytemuck::bytes_of_mut(value));
                return self.device.wait_with(&mut [download]);
            }
            self.device.download(self.ptr, values)?;
        }
        self.device.wait()
    }

    /// The pointer, if the view has `len` elements on `device`.
    pub(crate) fn checked(
        &self,
        name: &'static str,
        device: &Device,
        len: usize,
    ) -> Result<Ptr<T>> {
        if self.device != device {
            return Err(Error::WrongDevice {
                name,
                found: self.device.to_string(),
                expected: device.to_string(),
            });
        }
        require_len(name, self.len(), len)?;
        Ok(self.ptr)
    }

    /// As [`checked`](Self::checked), if the elements also lie side by side.
    pub(crate) fn checked_dense(
        &self,
        name: &'static str,
        device: &Device,
        len: usize,
    ) -> Result<Ptr<T>> {
        let ptr = self.checked(name, device, len)?;
        let size = size_of::<T>();
        require(
            len <= 1 || ptr.stride() == size,
            name,
            format_args!("a view with a stride of {} bytes", ptr.stride()),
            format_args!("contiguous, with a stride of {size} bytes"),
        )?;
        Ok(Ptr::new(ptr.address(), len, size))
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    fn new(view: View<'a, T>) -> Self {
        let exclusive = PhantomData;
        Self { view, exclusive }
    }

    /// `len` elements of the caller's own memory.
    ///
    /// # Safety
    /// As for [`View::from_raw`]. Also, the memory is writable, and no view passed to the same
    /// call shares a byte of an element with this one.
    pub unsafe fn from_raw(device: &'a Device, address: u64, len: usize) -> Self {
        // SAFETY: the caller's promise.
        Self::new(unsafe { View::from_raw(device, address, len) })
    }

    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    pub(crate) unsafe fn from_ptr(device: &'a Device, ptr: Ptr<T>) -> Self {
        Self::new(View { device, ptr })
    }

    /// How many elements there are.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// What a kernel's argument struct takes.
    pub fn ptr(&mut self) -> Ptr<T> {
        self.view.ptr
    }

    /// The same elements, to read.
    pub fn view(&self) -> View<'_, T> {
        self.view
    }

    /// The same elements, for a call that would otherwise consume this view.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.view)
    }

    /// See [`View::slice`].
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.view.slice(range).map(Self::new)
    }

    /// See [`View::field`].
    pub fn field<U: Pod>(self, offset: usize) -> Result<ViewMut<'a, U>> {
        self.view.field(offset).map(ViewMut::new)
    }

    /// Overwrites the elements with as many `values` from the host. Waits, but leaves the
    /// errors of earlier work for the call that fetches its results.
    pub fn write(&mut self, values: &[T]) -> Result<()> {
        require_len("values", values.len(), self.len())?;
        // SAFETY: this view is live and exclusive, and `values` is as long.
        unsafe { self.view.device.upload_to(self.view.ptr, values) }
    }
}
