//! Compares paths, and finds unused file names.

use std::fs;
use std::path::{Path, PathBuf};

use super::{destination, folder_of};
use crate::{Error, Result};

/// Whether two paths name one file, or would if it were written: through links, `..` or any other
/// spelling.
pub fn is_same_file(first: impl AsRef<Path>, second: impl AsRef<Path>) -> bool {
    let paths = [first.as_ref(), second.as_ref()];
    if paths.iter().all(|path| path.is_file()) {
        return same_file::is_same_file(paths[0], paths[1]).unwrap_or(false);
    }
    let [first, second] = paths.map(|path| {
        let path = destination(path).ok()?;
        Some(
            fs::canonicalize(folder_of(&path))
                .ok()?
                .join(path.file_name()?),
        )
    });
    first.is_some() && first == second
}

/// `run.LABEL.xyz` for `run.xyz`, with a number after the label if that file exists.
pub fn unused_path(path: impl AsRef<Path>, label: &str) -> PathBuf {
    let path = path.as_ref();
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let mut candidate = path.with_extension(format!("{label}.{extension}"));
    for number in 2.. {
        if fs::symlink_metadata(&candidate).is_err() {
            break;
        }
        candidate = path.with_extension(format!("{label}_{number}.{extension}"));
    }
    candidate
}

/// Renames a file to its [`unused_path`], and returns that.
pub fn set_aside(path: impl AsRef<Path>, label: &str) -> Result<PathBuf> {
    let aside = unused_path(&path, label);
    fs::rename(path, &aside).map_err(|source| Error::write(&aside, source))?;
    Ok(aside)
}
