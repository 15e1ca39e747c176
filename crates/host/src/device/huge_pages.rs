//! Huge pages for large arrays on the host.

use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator, except that on Linux it asks for huge pages for large blocks.
///
/// The first touch of an array then takes one page fault for every 2 MiB instead of 512, and those
/// faults are most of the time of reading a cached file. The command uses it, and a program can:
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: corpuscle::HugePages = corpuscle::HugePages;
/// # fn main() {}
/// ```
#[derive(Clone, Copy, Debug)]
pub struct HugePages;

/// The bytes of a large block.
#[cfg(target_os = "linux")]
const LARGE: usize = 4 << 20;

impl HugePages {
    /// From now on, large blocks go back to the system when they are freed. Else glibc keeps those of up to 32 MiB,
    /// which is faster, but can add a sixth to the memory of a rank whose arrays are that small.
    pub fn return_freed_blocks() {
        // SAFETY: it only sets a number of the allocator's, under that one's lock.
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE as i32)
        };
    }
}

// SAFETY: every call goes to the system's allocator, and advice changes no bytes.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: guaranteed by the caller.
        advised(unsafe { System.realloc(start, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: guaranteed by the caller.
        unsafe { System.dealloc(start, layout) }
    }
}

/// Asks for huge pages for an allocation, if it is large and has succeeded. Returns `start`.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn advised(start: *mut u8, bytes: usize) -> *mut u8 {
    #[cfg(target_os = "linux")]
    if bytes >= LARGE && !start.is_null() {
        // SAFETY: advice changes no bytes, and fails for a range that is not mapped. It covers whole
        // pages, as a block whose pages differ in their advice could not be grown in place.
        unsafe {
            let before = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(
                start.wrapping_sub(before).cast(),
                before + bytes,
                libc::MADV_HUGEPAGE,
            );
        }
    }
    start
}
