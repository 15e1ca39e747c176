//! Registers the decoders with HDF5.

use std::cell::Cell;
use std::ffi::{c_int, c_uint, c_void};
use std::panic::catch_unwind;
use std::sync::Once;
use std::{ptr, slice};

use hdf5::sync::sync;
use hdf5_sys::h5::{H5allocate_memory, H5free_memory};
use hdf5_sys::h5z::{H5Z_CLASS_T_VERS, H5Z_FLAG_REVERSE, H5Z_class2_t, H5Zregister};

use super::{DECODERS, SZIP_ALIAS, damaged, is_available};

thread_local! {
    /// HDF5 passes on only that a filter failed, and not why.
    static FAILURE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Why a decoder failed during this thread's latest read, if one did.
pub(crate) fn take_failure() -> Option<String> {
    FAILURE.take()
}

/// Registers the decoder of each filter that HDF5 lacks. A program's own filters and installed
/// plugins stay, as they can also write.
pub(crate) fn register() {
    static REGISTERED: Once = Once::new();
    let callbacks: [_; DECODERS.len()] =
        [run::<0>, run::<1>, run::<2>, run::<3>, run::<4>, run::<5>];
    let register_all = || {
        for (&(id, _), callback) in DECODERS.iter().zip(callbacks) {
            let class = H5Z_class2_t {
                version: H5Z_CLASS_T_VERS as c_int,
                id,
                // HDF5 creates no dataset with a filter that cannot encode, even for raw chunks.
                encoder_present: (id == SZIP_ALIAS).into(),
                decoder_present: 1,
                name: c"Corpuscle's decoder".as_ptr(),
                can_apply: None,
                set_local: None,
                filter: Some(callback),
            };
            if !is_available(id) {
                // SAFETY: the library is locked and copies the class, whose name is static. If the
                // call fails, a read reports the filter as missing.
                unsafe { H5Zregister((&raw const class).cast()) };
            }
        }
    };
    sync(|| REGISTERED.call_once(register_all));
}

/// Replaces the chunk at `*chunk` by what the decoder at `INDEX` makes of it. Returns the new
/// length, or 0 for a failure.
///
/// # Safety
///
/// As HDF5 calls a filter: there are `parameter_count` parameters, and `*chunk` holds `len` bytes
/// from HDF5's allocator, with its capacity at `capacity`.
unsafe extern "C" fn run<const INDEX: usize>(
    flags: c_uint,
    parameter_count: usize,
    parameters: *const c_uint,
    len: usize,
    capacity: *mut usize,
    chunk: *mut *mut c_void,
) -> usize {
    if flags & H5Z_FLAG_REVERSE == 0 || len == 0 {
        return 0;
    }
    let parameters = match parameter_count {
        0 => &[],
        // SAFETY: the caller passes this many.
        _ => unsafe { slice::from_raw_parts(parameters, parameter_count) },
    };
    // SAFETY: the caller passes `len` bytes, and they are not used after they are freed below.
    let stored = unsafe { slice::from_raw_parts((*chunk).cast::<u8>(), len) };
    // A panic that reached HDF5 would abort the process.
    let decoded = catch_unwind(|| DECODERS[INDEX].1(parameters, stored));
    let decoded = match decoded.unwrap_or_else(|_| Err(damaged())) {
        Ok(decoded) => decoded,
        Err(problem) => {
            FAILURE.set(Some(problem));
            return 0;
        }
    };
    // SAFETY: the new buffer is checked and has room for the copy. It and the old one belong to
    // HDF5's allocator, as the caller expects.
    unsafe {
        let replacement = H5allocate_memory(decoded.len(), 0);
        if replacement.is_null() {
            return 0;
        }
        ptr::copy_nonoverlapping(decoded.as_ptr(), replacement.cast(), decoded.len());
        H5free_memory(*chunk);
        (*chunk, *capacity) = (replacement, decoded.len());
    }
    decoded.len()
}
