//! Transfers through pinned memory.
//!
//! The driver moves pageable memory with one thread, which is several times slower than the bus.
//! In a large transfer, many threads copy a piece between the caller's memory and one half of a pinned buffer,
//! while the GPU works on the other half.

use std::slice;

use bytemuck::Pod;
use corpuscle_kernels::Ptr;

use super::Cuda;
use super::driver::driver;
use crate::Result;
use crate::device::{host_memory, lock};

/// Pinning takes time too, so the halves are only long enough to hide the latency of a piece.
pub(super) const HALF_BYTES: usize = 4 << 20;

/// Room for the counts and flags that the host waits for.
pub(super) const LANDING_BYTES: usize = 4096;

impl Cuda {
    /// Copies from each address to its bytes, with one wait. The driver would wait for each copy to
    /// pageable memory.
    ///
    /// # Safety
    /// As many bytes are live at each address.
    pub(super) unsafe fn download_small(&self, mut copies: Vec<(u64, &mut [u8])>) -> Result<()> {
        assert!(copies.iter().map(|(_, to)| to.len()).sum::<usize>() <= LANDING_BYTES);
        let landing = lock(&self.landing);
        // SAFETY: guaranteed by the caller. The page is locked, and is read only after the wait.
        self.queue.with(|| unsafe {
            let mut at = *landing as *mut u8;
            for (from, to) in &copies {
                driver!(cuMemcpyDtoHAsync_v2(
                    at.cast(),
                    *from,
                    to.len(),
                    self.queue.stream
                ))?;
                at = at.add(to.len());
            }
            driver!(cuStreamSynchronize(self.queue.stream))?;
            let mut at = *landing as *const u8;
            for (_, to) in &mut copies {
                to.copy_from_slice(slice::from_raw_parts(at, to.len()));
                at = at.add(to.len());
            }
            Ok(())
        })
    }

    /// Calls `work` with the addresses of two halves, and then waits for what it has enqueued.
    fn with_halves(&self, work: impl FnOnce([u64; 2]) -> Result<()>) -> Result<()> {
        // No lock is held meanwhile, because a thread of rayon's may start another transfer.
        let spare = lock(&self.spare_pinned).pop();
        let start = spare.map_or_else(|| self.allocate_pinned(2 * HALF_BYTES), Ok)?;
        let (worked, waited) = (work([start, start + HALF_BYTES as u64]), self.wait());
        lock(&self.spare_pinned).push(start);
        worked.and(waited)
    }

    /// See [`Device::stream_from_host`](crate::Device::stream_from_host).
    pub fn stream_from_host<T: Pod>(
        &self,
        from: &[T],
        enqueue: &mut dyn FnMut(usize, Ptr<T>) -> Result<()>,
    ) -> Result<()> {
        let step = HALF_BYTES / size_of::<T>();
        self.with_halves(|halves| {
            for (index, piece) in from.chunks(step).enumerate() {
                let (half, bytes) = (halves[index % 2], bytemuck::cast_slice(piece));
                // SAFETY: the piece fits, and the last wait ended the work that read this half.
                host_memory::copy(bytes, unsafe {
                    slice::from_raw_parts_mut(half as _, bytes.len())
                });
                self.wait()?;
                enqueue(index * step, Ptr::new(half, piece.len(), size_of::<T>()))?;
            }
            Ok(())
        })
    }

    /// # Safety
    /// As many bytes are live and writable at `to`.
    pub(super) unsafe fn upload_bytes(&self, to: u64, from: &[u8]) -> Result<()> {
        self.stream_from_host(from, &mut |first, piece| {
            let (to, host) = (to + first as u64, piece.address() as _);
            // SAFETY: guaranteed by the caller, and the piece lasts until it is waited for.
            (self.queue).with(|| unsafe {
                driver!(cuMemcpyHtoDAsync_v2(
                    to,
                    host,
                    piece.len(),
                    self.queue.stream
                ))
            })
        })
    }

    /// # Safety
    /// As many bytes are live at `from`.
    pub(super) unsafe fn download_bytes(&self, from: u64, to: &mut [u8]) -> Result<()> {
        let len = to.len();
        self.with_halves(|halves| {
            let fetch = |index: usize| {
                let (start, half) = (index * HALF_BYTES, halves[index % 2] as _);
                let (from, bytes) = (from + start as u64, HALF_BYTES.min(len - start));
                // SAFETY: guaranteed by the caller, and the half's last piece has been copied out.
                (self.queue).with(|| unsafe {
                    driver!(cuMemcpyDtoHAsync_v2(half, from, bytes, self.queue.stream))
                })
            };
            fetch(0)?;
            for (index, piece) in to.chunks_mut(HALF_BYTES).enumerate() {
                self.wait()?;
                if (index + 1) * HALF_BYTES < len {
                    fetch(index + 1)?;
                }
                // SAFETY: the wait has ended the copy into this half.
                let half = unsafe { slice::from_raw_parts(halves[index % 2] as _, piece.len()) };
                host_memory::copy(half, piece);
            }
            Ok(())
        })
    }
}
