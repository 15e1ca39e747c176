//! Borrows a caller's `cust` context, stream and buffers.

use bytemuck::Pod;
use cust::context::ContextHandle;
use cust::memory::{DeviceCopy, DeviceSlice};
use cust::stream::Stream;

use crate::error::require;
use crate::{Device, DeviceKind, Result, View, ViewMut};

impl Device {
    /// As [`borrow_cuda`](Self::borrow_cuda), for `cust`'s types.
    ///
    /// # Safety
    /// The stream belongs to the context, and both outlive the device and all made from it.
    pub unsafe fn borrow_cust(context: &impl ContextHandle, stream: &Stream) -> Result<Self> {
        // SAFETY: guaranteed by the caller.
        unsafe { Self::borrow_cuda(context.get_inner().cast(), stream.as_inner().cast()) }
    }
}

impl<'a, T: Pod> View<'a, T> {
    /// Views a `cust` buffer or slice as elements of type `T`. For example, a `DeviceBuffer<f32>`
    /// or a `DeviceBuffer<[f32; 4]>` can be viewed as [`Body`](crate::Body) values.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw), except that the size and the alignment are checked.
    pub unsafe fn from_cust<U: DeviceCopy>(
        device: &'a Device,
        memory: &'a DeviceSlice<U>,
    ) -> Result<Self> {
        let (address, len) = locate::<T, U>(device, memory)?;
        // SAFETY: guaranteed by the caller.
        Ok(unsafe { Self::from_raw(device, address, len) })
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    /// See [`View::from_cust`].
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw), except that the size and the alignment are checked.
    /// Every bit pattern must be a valid `U`.
    pub unsafe fn from_cust<U: DeviceCopy>(
        device: &'a Device,
        memory: &'a mut DeviceSlice<U>,
    ) -> Result<Self> {
        let (address, len) = locate::<T, U>(device, memory)?;
        // SAFETY: guaranteed by the caller.
        Ok(unsafe { Self::from_raw(device, address, len) })
    }
}

/// The address of `memory`, and how many `T` it holds.
fn locate<T, U: DeviceCopy>(device: &Device, memory: &DeviceSlice<U>) -> Result<(u64, usize)> {
    let is_gpu = device.kind() == DeviceKind::Cuda;
    require(is_gpu, "the device of a `cust` buffer", device, "a GPU")?;
    let (address, bytes) = (
        memory.as_device_ptr().as_raw(),
        memory.len() * size_of::<U>(),
    );
    let (size, align) = (size_of::<T>(), align_of::<T>());
    require(
        size > 0 && bytes.is_multiple_of(size) && address.is_multiple_of(align as u64),
        "the `cust` buffer",
        format_args!("{bytes} bytes at {address:#x}"),
        format_args!("whole elements of {size} bytes, aligned to {align}"),
    )?;
    Ok((address, bytes / size))
}
