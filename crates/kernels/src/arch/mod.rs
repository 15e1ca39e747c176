//! The GPU's instructions, as functions: thread indices, barriers, shuffles, shared memory and
//! atomics.
//!
//! A *launch* runs a kernel on a *grid* of *blocks*, each of some hundreds of threads; grids and
//! blocks have one dimension. The threads of a block can wait for each other at a *barrier*, and
//! have a small, fast *shared memory*. All threads can reach *global memory*. A *warp* is 32
//! consecutive threads, its *lanes*, which can exchange registers by a *shuffle*.
//!
//! Off the GPU the same calls go to the emulator, and panic outside an emulated launch. Pointers
//! and atomics work anywhere.

pub(crate) mod accumulate;
#[cfg_attr(target_arch = "nvptx64", path = "gpu.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "host.rs")]
pub(crate) mod backend;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod emulator;
#[doc(hidden)]
pub mod fault;
pub(crate) mod kernel;
mod ptr;
pub(crate) mod real;

#[cfg(target_arch = "nvptx64")]
#[doc(hidden)]
pub use backend::enter;
pub use ptr::{Global, Ptr, Shared, Space};

/// At the top of a loop's body, keeps the assembler from unrolling that loop.
#[inline(always)]
pub(crate) fn keep_loop_rolled() {
    // SAFETY: a directive, not an instruction.
    #[cfg(target_arch = "nvptx64")]
    unsafe {
        core::arch::asm!(".pragma \"nounroll\";", options(nomem, nostack));
    }
}

/// Returns `value`, but hides that from LLVM. Results that depend on it are then computed again,
/// instead of being kept in registers.
#[inline(always)]
pub(crate) fn opaque(value: u32) -> u32 {
    #[cfg(target_arch = "nvptx64")]
    let value = {
        let copy;
        // SAFETY: only copies a register.
        unsafe {
            core::arch::asm!("mov.b32 {}, {};", out(reg32) copy, in(reg32) value, options(nomem, nostack));
        }
        copy
    };
    value
}

/// Thread and block indices, and barriers.
pub mod thread {
    use super::backend;

    /// This thread's index in its block.
    #[inline(always)]
    pub fn thread_idx_x() -> u32 {
        backend::thread_index()
    }

    /// This block's index in the grid.
    #[inline(always)]
    pub fn block_idx_x() -> u32 {
        backend::block_index()
    }

    /// Threads in a block.
    #[inline(always)]
    pub fn block_dim_x() -> u32 {
        backend::block_size()
    }

    /// Blocks in the grid.
    #[inline(always)]
    pub fn grid_dim_x() -> u32 {
        backend::grid_size()
    }

    /// This thread's share of `0..count`, such that neighbors in a warp get neighboring indices.
    #[inline(always)]
    pub fn grid_stride(count: usize) -> impl Iterator<Item = usize> {
        let block = block_dim_x() as usize;
        let step = grid_dim_x() as usize * block;
        let mut next = block_idx_x() as usize * block + thread_idx_x() as usize;
        // `step_by` would cost a 64-bit division.
        core::iter::from_fn(move || {
            let index = next;
            next += step;
            (index < count).then_some(index)
        })
    }

    /// Waits for the whole block, and makes its earlier writes visible within it.
    ///
    /// # Safety
    /// Every thread of the block reaches this same call.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn sync_threads() {
        // SAFETY: the caller's promise.
        unsafe { backend::sync_block() }
    }

    /// Orders this thread's earlier memory accesses before its later ones, for the whole device.
    #[inline(always)]
    pub fn device_fence() {
        backend::device_fence();
    }
}

/// Communication between the lanes of a warp.
pub mod warp {
    use bytemuck::Pod;

    use super::backend;

    /// Threads in a warp.
    pub const SIZE: u32 = 32;

    /// This thread's index in its warp.
    #[inline(always)]
    pub fn lane_id() -> u32 {
        backend::thread_index() % SIZE
    }

    /// This warp's index in its block. Unlike `thread_idx_x() / 32`, the assembler knows that it is
    /// the same in all lanes, and so adds no code for divergence to branches that depend on it.
    ///
    /// # Safety
    /// Every lane of the warp reaches this same call.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn index_in_block() -> u32 {
        // SAFETY: the caller's promise.
        unsafe { shuffle(backend::thread_index() / SIZE, 0) }
    }

    /// Waits for the whole warp, and makes its earlier writes visible within it.
    ///
    /// # Safety
    /// Every lane of the warp reaches this same call.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn sync_warp() {
        // SAFETY: the caller's promise.
        unsafe { backend::sync_warp() }
    }

    /// Bit i is the `yes` that lane i passes.
    ///
    /// # Safety
    /// Every lane of the warp reaches this same call.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn ballot(yes: bool) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { backend::ballot(yes) }
    }

    /// The bits of a [`ballot`] that belong to the lanes before this one.
    #[inline(always)]
    pub fn lanes_before() -> u32 {
        (1 << lane_id()) - 1
    }

    /// The `value` that lane `source % 32` passes. `T` is a whole number of 32-bit words.
    ///
    /// # Safety
    /// Every lane of the warp reaches this same call.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn shuffle<T: Pod>(mut value: T, source: u32) -> T {
        const { assert!(size_of::<T>().is_multiple_of(4) && align_of::<T>() >= 4) };
        let words = bytemuck::cast_slice_mut(core::slice::from_mut(&mut value));
        // SAFETY: the caller's promise.
        unsafe { backend::shuffle(words, source) };
        value
    }

    /// Reduces `value` over the warp. All lanes get the same result if `merge` is commutative.
    ///
    /// # Safety
    /// Every lane of the warp reaches this same call.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) unsafe fn combine<T: Pod>(mut value: T, merge: impl Fn(T, T) -> T) -> T {
        for distance in [1, 2, 4, 8, 16] {
            // SAFETY: the caller's promise.
            value = merge(value, unsafe { shuffle(value, lane_id() ^ distance) });
        }
        value
    }

    /// Takes the next of `count` tasks from a queue that all warps share. `taken` is its counter.
    ///
    /// # Safety
    /// Every lane of the warp reaches this same call, and only such calls touch the counter.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) unsafe fn take_task(taken: super::Ptr<u32>, count: usize) -> Option<u32> {
        // SAFETY: the caller's promise.
        let task = unsafe {
            let own = (lane_id() == 0).then(|| super::atomic::fetch_add_u32(taken, 0, 1));
            shuffle(own.unwrap_or(0), 0)
        };
        (task < count as u32).then_some(task)
    }
}

/// The block's shared memory.
pub mod shared {
    use bytemuck::Pod;

    use super::{Ptr, Shared, backend};

    /// `len` elements, `byte_offset` into the kernel's [`SHARED_BYTES`](crate::Kernel::SHARED_BYTES),
    /// which are 16-byte aligned and uninitialized.
    #[inline(always)]
    pub fn array<T: Pod>(byte_offset: usize, len: usize) -> Ptr<T, Shared> {
        let start = backend::shared_memory(byte_offset + len * size_of::<T>());
        Ptr::new(start + byte_offset as u64, len, size_of::<T>())
    }

    /// Adds one, atomically and wrapping.
    ///
    /// # Safety
    /// The element is in bounds, and all concurrent accesses to it are atomic.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn increment(counters: Ptr<u32, Shared>, index: usize) {
        // SAFETY: the caller's promise.
        unsafe { backend::increment_shared(counters.element(index)) }
    }

    /// Adds `value`, atomically and wrapping, and returns the old value.
    ///
    /// # Safety
    /// The element is in bounds, and all concurrent accesses to it are atomic.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn fetch_add(counters: Ptr<u32, Shared>, index: usize, value: u32) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { backend::fetch_add_shared(counters.element(index), value) }
    }
}

/// Atomic updates of global memory, with no ordering against other accesses.
///
/// # Safety
/// For each: the element is live and in bounds, and all concurrent accesses to it are atomic.
#[allow(clippy::missing_safety_doc, reason = "stated once for the module")]
pub mod atomic {
    use super::{Ptr, backend};
    use crate::Real;

    /// Reads an element that another block may be storing.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) unsafe fn load_u32(from: Ptr<u32>, index: usize) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { backend::load_u32(from.element(index)) }
    }

    /// Writes an element that other blocks may be loading.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) unsafe fn store_u32(to: Ptr<u32>, index: usize, value: u32) {
        // SAFETY: the caller's promise.
        unsafe { backend::store_u32(to.element(index), value) }
    }

    /// Reads an element that another block may be storing.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) unsafe fn load_u64(from: Ptr<u64>, index: usize) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { backend::load_u64(from.element(index)) }
    }

    /// Writes an element that other blocks may be loading.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) unsafe fn store_u64(to: Ptr<u64>, index: usize, value: u64) {
        // SAFETY: the caller's promise.
        unsafe { backend::store_u64(to.element(index), value) }
    }

    /// Stores `new` if the element is `expected`, and returns the old value.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn compare_exchange_u32(to: Ptr<u32>, index: usize, expected: u32, new: u32) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { backend::compare_exchange_u32(to.element(index), expected, new) }
    }

    /// Adds `value`, wrapping, and returns the old value.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn fetch_add_u32(to: Ptr<u32>, index: usize, value: u32) -> u32 {
        // SAFETY: the caller's promise.
        unsafe { backend::fetch_add_u32(to.element(index), value) }
    }

    /// Adds `value`, wrapping.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn add_u32(to: Ptr<u32>, index: usize, value: u32) {
        // SAFETY: the caller's promise.
        unsafe { backend::add_u32(to.element(index), value) }
    }

    /// Adds `value`, wrapping.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn add_u64(to: Ptr<u64>, index: usize, value: u64) {
        // SAFETY: the caller's promise.
        unsafe { backend::add_u64(to.element(index), value) }
    }

    /// Keeps the smaller of `value` and the old value.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn min_u64(to: Ptr<u64>, index: usize, value: u64) {
        // SAFETY: the caller's promise.
        unsafe { backend::min_u64(to.element(index), value) }
    }

    /// Adds `value`. The rounding of a sum depends on the order in which threads arrive.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn add_f64(to: Ptr<f64>, index: usize, value: f64) {
        // SAFETY: the caller's promise.
        unsafe { backend::add_f64(to.element(index), value) }
    }

    /// As [`add_f64`], in either precision. A GPU treats a subnormal `f32` as zero.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn add_real<T: Real>(to: Ptr<T>, index: usize, value: T) {
        let (to, value) = (to.element(index), value.to_f64());
        // SAFETY: the caller's promise, and the size tells which of the two `T` is.
        unsafe {
            match size_of::<T>() {
                4 => backend::add_f32(to.cast(), value as f32),
                _ => backend::add_f64(to.cast(), value),
            }
        }
    }
}
