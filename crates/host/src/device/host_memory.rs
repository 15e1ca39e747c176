//! The host memory available to this process, and vectors whose allocation can fail gracefully.
//!
//! `vec!` and `collect` abort the process when an allocation fails. Every vector whose length a
//! user chooses is therefore made here.

use std::sync::LazyLock;

use bytemuck::Zeroable;
use rayon::prelude::*;
use sysinfo::System;

use crate::device::buffer::bytes_of;
use crate::{Error, Result};

/// The machine's memory, or the limit of a container or batch job. Linux overcommits and kills the
/// process later, so a successful allocation does not show that the memory exists.
static TOTAL_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let mut system = System::new();
    system.refresh_memory();
    let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0);
    let limits = machine.into_iter().chain(limits::of_control_groups());
    limits.min().unwrap_or(isize::MAX as u64)
});

#[cfg(target_os = "linux")]
use super::process_limits as limits;

#[cfg(not(target_os = "linux"))]
mod limits {
    pub fn of_control_groups() -> Option<u64> {
        None
    }

    pub fn left_under_ulimit() -> Option<u64> {
        None
    }
}

/// The bytes still available, given that `in_use` are taken.
pub(super) fn available(in_use: u64) -> u64 {
    let left = TOTAL_BYTES.saturating_sub(in_use);
    left.min(limits::left_under_ulimit().unwrap_or(u64::MAX))
}

pub(crate) fn out_of_memory(needed: u64) -> Error {
    Error::OutOfMemory {
        device: "the host".to_owned(),
        needed,
        available: available(0),
        limited: false,
    }
}

/// Returns an error if `len` elements cannot fit or `allocate` fails.
fn checked<T>(len: usize, allocate: impl FnOnce() -> Option<Vec<T>>) -> Result<Vec<T>> {
    let bytes = bytes_of::<T>(len);
    let vector = (bytes <= *TOTAL_BYTES).then(allocate).flatten();
    vector.ok_or_else(|| out_of_memory(bytes))
}

/// An empty vector with room for `len` elements.
pub(crate) fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    checked(len, || {
        let mut vector = Vec::new();
        vector.try_reserve_exact(len).ok().map(|()| vector)
    })
}

pub(crate) fn zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    checked(len, || bytemuck::allocation::try_zeroed_vec(len).ok())
}

pub(crate) fn collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut vector = with_capacity(items.len())?;
    vector.extend(items);
    Ok(vector)
}

pub(crate) fn par_collect<T: Send>(
    items: impl IndexedParallelIterator<Item = T>,
) -> Result<Vec<T>> {
    let mut vector = with_capacity(items.len())?;
    items.collect_into_vec(&mut vector);
    Ok(vector)
}

/// Copies between equally long slices, on many threads if they are long.
pub(crate) fn copy(from: &[u8], to: &mut [u8]) {
    const BYTES_PER_TASK: usize = 1 << 18;
    let pieces = (to.par_chunks_mut(BYTES_PER_TASK)).zip(from.par_chunks(BYTES_PER_TASK));
    pieces.for_each(|(to, from)| to.copy_from_slice(from));
}
