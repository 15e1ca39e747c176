//! Writing files so that a failed run loses nothing.
//!
//! A *pending* file is written under a temporary name and then renamed, so it appears whole or not
//! at all. A *growing* file, such as a trajectory, is appended to one complete record at a time.

mod growing;
mod identity;

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf, is_separator};

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use growing::GrowingFile;
pub use identity::{is_same_file, set_aside, unused_path};
use tempfile::TempPath;

use crate::{Error, Result};

/// The temporary files being written, or `None` after [`abandon_writes`].
static UNFINISHED: Mutex<Option<BTreeSet<PathBuf>>> = Mutex::new(Some(BTreeSet::new()));

fn unfinished() -> MutexGuard<'static, Option<BTreeSet<PathBuf>>> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every file that this process is still writing, and makes all later writes fail. For a
/// program that is about to be ended by a signal: call it from a thread, not from the handler.
pub fn abandon_writes() {
    for path in unfinished().take().unwrap_or_default() {
        // The process is exiting, so a failure cannot be reported.
        let _ = fs::remove_file(path);
    }
}

/// Checks that a file can be created at `path`, so that a command can fail before a long
/// computation rather than after it. An existing file is left untouched.
pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    PendingFile::create(path)
        .map(drop)
        .map_err(|source| Error::write(path, source))
}

/// Writes a file with `fill`. On failure, any existing file at `path` is unchanged.
pub(crate) fn write_file(
    path: &Path,
    fill: impl FnOnce(&mut PendingFile) -> io::Result<()>,
) -> Result<()> {
    let attempt = || {
        let mut file = PendingFile::create(path)?;
        fill(&mut file)?;
        file.commit()
    };
    attempt().map_err(|source| Error::write(path, source))
}

/// Refuses to write an array whose shape does not hold exactly the values `given`.
pub(crate) fn check_shape(path: &Path, shape: &[usize], given: usize) -> Result<()> {
    let capacity = (shape.iter()).try_fold(1_usize, |product, &extent| product.checked_mul(extent));
    if capacity == Some(given) {
        return Ok(());
    }
    let problem = format!("the shape {shape:?} does not fit the {given} values given");
    Err(Error::unsuitable(path, problem))
}

/// Whether the name ends in `extension`, in any letter case.
pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// A file under a temporary name, which is removed unless it is committed.
pub(crate) struct PendingFile {
    file: BufWriter<File>,
    temporary: TempPath,
    destination: PathBuf,
    _registration: Registration,
}

/// Removes a path from [`UNFINISHED`] when dropped.
struct Registration(PathBuf);

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(paths) = unfinished().as_mut() {
            paths.remove(&self.0);
        }
    }
}

impl PendingFile {
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        let destination = destination(path)?;
        let folder = folder_of(&destination);
        if !folder.try_exists()? {
            let problem = format!("there is no folder {}; create it first", folder.display());
            return Err(io::Error::new(ErrorKind::NotFound, problem));
        }
        let mut listed = unfinished();
        let paths = listed
            .as_mut()
            .ok_or_else(|| io::Error::other("the program is exiting"))?;
        // Opened here because tempfile's own files are readable by their owner only.
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".corpuscle-")
            .suffix(".tmp")
            .make_in(folder, |name| File::create_new(name))?
            .into_parts();
        if let Ok(earlier) = fs::metadata(&destination) {
            // Some file systems have no modes, which must not stop the write.
            let _ = file.set_permissions(earlier.permissions());
        }
        paths.insert(temporary.to_path_buf());
        Ok(Self {
            file: BufWriter::with_capacity(1 << 16, file),
            _registration: Registration(temporary.to_path_buf()),
            temporary,
            destination,
        })
    }

    /// For libraries that must open the file themselves.
    pub(crate) fn temporary_path(&self) -> &Path {
        &self.temporary
    }

    pub(crate) fn commit(self) -> io::Result<()> {
        // Sync before the rename: a network file system reports a full disk only now, and after a
        // power failure the file must not have its new name without its contents.
        self.file.into_inner()?.sync_all()?;
        Ok(self.temporary.persist(self.destination)?)
    }
}

impl Write for PendingFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn folder_of(path: &Path) -> &Path {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    folder.unwrap_or(Path::new("."))
}

/// The path to rename to, with links resolved. A rename would replace a link or a device itself.
fn destination(path: &Path) -> io::Result<PathBuf> {
    let names_a_file =
        path.file_name().is_some() && !path.to_string_lossy().ends_with(is_separator);
    let (kind, problem) = match fs::metadata(path) {
        // A rename checks only the folder's permissions, so check the file's here.
        Ok(found) if found.is_file() && found.permissions().readonly() => (
            ErrorKind::PermissionDenied,
            "it is read-only; make it writable or name another file",
        ),
        Ok(found) if found.is_file() => return fs::canonicalize(path),
        Ok(found) if found.is_dir() => {
            (ErrorKind::IsADirectory, "it is a folder; name a file in it")
        }
        Ok(_) => (
            ErrorKind::InvalidInput,
            "it is a device or a pipe; name an ordinary file",
        ),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        Err(_) if path.is_symlink() => {
            return destination(&path.with_file_name(fs::read_link(path)?));
        }
        Err(_) if names_a_file => return Ok(path.to_owned()),
        Err(_) => (
            ErrorKind::InvalidInput,
            "the path has no file name; add one",
        ),
    };
    Err(io::Error::new(kind, problem))
}
