//! How much memory this process may take on the host, and vectors that fail with an error.
//!
//! `vec!` and `collect` abort the process when an allocation fails. Every vector whose length a
//! user chooses is therefore made here.

use std::sync::LazyLock;

use bytemuck::Zeroable;
use rayon::prelude::*;
use sysinfo::System;

use crate::device::buffer::bytes_of;
use crate::{Error, Result};

/// The machine's memory, or the limit of a container or batch job. The system grants more than
/// this and kills the process later, so a successful allocation proves nothing.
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

/// How many more bytes can be had, beside those that are known to be `in_use`.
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

/// Refuses `len` elements that cannot fit, or for which `allocate` fails.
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
