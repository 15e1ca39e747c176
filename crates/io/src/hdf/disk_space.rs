//! HDF5 can abort the process when a write of its metadata fails, so a full disk is found first.

use std::io;
use std::path::Path;

/// More than the metadata that any of our files has pending.
#[cfg(target_os = "linux")]
const METADATA_BYTES: u64 = 256 << 10;

/// Fails unless a file beside `path` could grow from `len` by `more` bytes and the metadata.
#[cfg(target_os = "linux")]
pub(super) fn check(path: &Path, len: u64, more: u64) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};
    use rustix::io::Errno;

    let Ok(probe) = tempfile::tempfile_in(path.with_file_name(".")) else {
        return Ok(());
    };
    match fallocate(&probe, FallocateFlags::empty(), len, more + METADATA_BYTES) {
        Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(full.into()),
        // Some network file systems cannot tell.
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn check(_path: &Path, _len: u64, _more: u64) -> io::Result<()> {
    Ok(())
}
