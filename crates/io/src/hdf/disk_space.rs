//! Checks for free space before writing, because HDF5 can abort the process if the disk fills up.

use std::io;
use std::path::Path;

/// An upper bound on the metadata that HDF5 has yet to write to one of our files.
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
        // Some network file systems do not support `fallocate`.
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn check(_path: &Path, _len: u64, _more: u64) -> io::Result<()> {
    Ok(())
}
