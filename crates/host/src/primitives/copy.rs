//! Copies between views, on the device.

use bytemuck::Pod;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::primitives::rows::{CopyBytes, PickRows, Rows};

use crate::device::BUILTIN;
use crate::{Buffer, Result, View, ViewMut};

impl<T: Pod> ViewMut<'_, T> {
    /// Enqueues overwriting the elements with those of `source`, which is as long and on the same
    /// device. Either view may be strided.
    pub fn copy_from(&mut self, source: View<'_, T>) -> Result<()> {
        let device = source.device();
        let to = self
            .view()
            .checked("elements to overwrite", device, source.len())?;
        let (from, size) = (source.ptr(), size_of::<T>());
        let in_words =
            |ptr: Ptr<T>| (ptr.address() as usize | ptr.stride() | size).is_multiple_of(4);
        // SAFETY: both views are on this device and of one length, and this one is exclusive.
        device.stage("copy", || unsafe {
            if !(in_words(from) && in_words(to)) {
                let [source, target] =
                    [from, to].map(|ptr| Ptr::new(ptr.address(), ptr.len(), ptr.stride()));
                let size = size as u64;
                return device.for_each(
                    &BUILTIN,
                    &CopyBytes {
                        source,
                        target,
                        size,
                    },
                );
            }
            let mut rows = [from, to].map(Rows::of);
            if from.stride() == size && to.stride() == size {
                // With one thread for each word, a warp's accesses are contiguous.
                rows = rows.map(|rows| Rows::dense(rows.all_words(), 1));
            }
            device.for_each(&BUILTIN, &PickRows::all(rows[0], rows[1]))
        })
    }
}

impl<T: Pod> View<'_, T> {
    /// Enqueues copying the elements to a new buffer on the same device.
    pub fn to_buffer(&self) -> Result<Buffer<T>> {
        let mut buffer = Buffer::scratch(self.device(), self.len())?;
        buffer.view_mut().copy_from(*self).map(|()| buffer)
    }
}
