//! The pointer type through which kernels access all memory.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::backend;
use crate::arch::kernel::Words;

/// Where a [`Ptr`] points: [`Global`] or [`Shared`].
pub trait Space: Copy + Send + Sync + 'static + sealed::Sealed {}

/// The device's main memory.
#[derive(Clone, Copy, Debug)]
pub enum Global {}

/// A block's shared memory.
#[derive(Clone, Copy, Debug)]
pub enum Shared {}

mod sealed {
    pub trait Sealed {
        const SHARED: bool;
    }
}

impl Space for Global {}
impl sealed::Sealed for Global {
    const SHARED: bool = false;
}

impl Space for Shared {}
impl sealed::Sealed for Shared {
    const SHARED: bool = true;
}

/// Evenly spaced elements in device memory. Bounds and alignment are checked on the CPU and in
/// the emulator, and cost nothing on the GPU.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Ptr<T, S = Global> {
    address: u64,
    len: u64,
    stride: u64,
    target: PhantomData<(T, S)>,
}

// SAFETY: three integers.
unsafe impl<T: Pod, S: Space> Zeroable for Ptr<T, S> {}
// SAFETY: three `u64` with no padding; every access through the address is unsafe.
unsafe impl<T: Pod, S: Space> Pod for Ptr<T, S> {}
// SAFETY: three words.
unsafe impl<T: Pod + Sync, S: Space> Words for Ptr<T, S> {}

impl<T: Pod, S: Space> Ptr<T, S> {
    /// No elements.
    pub const EMPTY: Self = Self::new(0, 0, 0);

    /// `len` elements from `address` on, `stride` bytes apart.
    #[inline(always)]
    pub const fn new(address: u64, len: usize, stride: usize) -> Self {
        Self {
            address,
            len: len as u64,
            stride: stride as u64,
            target: PhantomData,
        }
    }

    /// The address of the first element.
    #[inline(always)]
    pub fn address(self) -> u64 {
        self.address
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Bytes from one element to the next.
    #[inline(always)]
    pub fn stride(self) -> usize {
        self.stride as usize
    }

    /// The elements in `range`, clamped to the length.
    #[inline(always)]
    pub fn part(self, range: core::ops::Range<usize>) -> Self {
        let (start, end) = (range.start.min(self.len()), range.end.min(self.len()));
        Self::new(
            self.address + start as u64 * self.stride,
            end.saturating_sub(start),
            self.stride(),
        )
    }

    /// The `len` elements from `start` on, of a pointer whose elements are contiguous. The stride
    /// is then a constant, so constant indices cost no instructions and no registers.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn window(self, start: usize, len: usize) -> Self {
        #[cfg(not(target_arch = "nvptx64"))]
        backend::check_window(self.stride() == size_of::<T>(), start + len, self.len());
        Self::new(
            self.address + (start * size_of::<T>()) as u64,
            len,
            size_of::<T>(),
        )
    }

    /// A [`window`](Self::window) on all elements.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) fn dense(self) -> Self {
        self.window(0, self.len())
    }

    /// Loads an element.
    ///
    /// # Safety
    /// The memory is live, `index` is in bounds, and no other thread writes the element meanwhile.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn read(self, index: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { backend::load(self.element(index), S::SHARED) }
    }

    /// Asks a GPU to bring an element of global memory into its L2 cache.
    #[inline(always)]
    pub(crate) fn prefetch(self, index: usize) {
        let _address = self.address + index as u64 * self.stride;
        // SAFETY: a prefetch changes no value, and never faults.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            core::arch::asm!("prefetch.global.L2 [{}];", in(reg64) _address, options(nomem, nostack));
        }
    }

    /// The elements of a pointer to the host's memory, which must be contiguous.
    ///
    /// # Safety
    /// They are live and initialized, and nothing writes them while the slice is in use.
    #[cfg(not(target_arch = "nvptx64"))]
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn as_slice<'a>(self) -> &'a [T] {
        match self.len() {
            0 => &[],
            // SAFETY: the caller's promise; the window checks that there are no gaps.
            len => unsafe { core::slice::from_raw_parts(self.window(0, len).element(0), len) },
        }
    }

    /// Stores an element.
    ///
    /// # Safety
    /// The memory is live and writable, `index` is in bounds, and no other thread touches the
    /// element meanwhile.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn write(self, index: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { backend::store(self.element(index), S::SHARED, value) }
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) fn element(self, index: usize) -> *mut T {
        #[cfg(not(target_arch = "nvptx64"))]
        backend::check_access::<T>(self.address | self.stride, index, self.len());
        (self.address + index as u64 * self.stride) as *mut T
    }
}
