//! Finds the files of a snapshot, given a part, a base name or a folder.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::binary::Dialect;
use crate::{Error, Result};

const HDF5_SIGNATURE: [u8; 8] = *b"\x89HDF\r\n\x1a\n";
const HDF5_EXTENSIONS: [&str; 3] = [".hdf5", ".h5", ".hdf"];

pub enum Container {
    Hdf5,
    Binary(Dialect),
}

/// Whether `path` is a file, a base name or a folder for [`Snapshot::open`](super::Snapshot::open).
///
/// Only the first bytes are examined, so this is true of any HDF5 file and of a damaged snapshot;
/// `open` then says what is wrong. For a pipe it is false, and nothing is read.
pub fn is_snapshot(path: impl AsRef<Path>) -> bool {
    let files = candidates(path.as_ref());
    files.is_ok_and(|files| files.iter().any(|file| container(file).is_ok()))
}

/// Detects the format from the content.
pub fn container(path: &Path) -> Result<Container> {
    let found = sniff(path).map_err(|source| Error::read(path, source))?;
    found.ok_or_else(|| Error::snapshot(path, "this is neither an HDF5 nor a Gadget binary file"))
}

fn sniff(path: &Path) -> io::Result<Option<Container>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Ok(None);
    }
    let mut file = File::open(path)?;
    let (mut offset, mut bytes) = (0, [0; 8]);
    while offset + 8 <= metadata.len() {
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        if bytes == HDF5_SIGNATURE {
            return Ok(Some(Container::Hdf5));
        }
        if let (0, Some(dialect)) = (offset, Dialect::of(bytes)) {
            return Ok(Some(Container::Binary(dialect)));
        }
        // HDF5 may follow a user block of 512, 1024, 2048, ... bytes.
        offset = (offset * 2).max(512);
    }
    Ok(None)
}

/// A file name taken apart as `base[.number][extension]`.
pub struct Name {
    base: String,
    pub number: Option<usize>,
    extension: String,
}

impl Name {
    pub fn of(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let stem = (HDF5_EXTENSIONS.iter()).find_map(|extension| name.strip_suffix(extension));
        let stem = stem.unwrap_or(&name);
        let numbered =
            (stem.rsplit_once('.')).and_then(|(base, digits)| Some((base, digits.parse().ok()?)));
        Self {
            base: numbered.map_or(stem, |(base, _)| base).to_owned(),
            number: numbered.map(|(_, number)| number),
            extension: name[stem.len()..].to_owned(),
        }
    }

    pub fn of_part(&self, number: usize) -> String {
        format!("{}.{number}{}", self.base, self.extension)
    }
}

/// The files that `path` may stand for. A file without a part number comes before those with one,
/// so that SWIFT's virtual file is not counted along with them.
pub fn candidates(path: &Path) -> Result<Vec<PathBuf>> {
    let mut files = match fs::metadata(path) {
        Ok(found) if found.is_dir() => {
            let mut files = files_in(path).map_err(|source| Error::read(path, source))?;
            // Hidden files include those that a writer has not finished.
            files.retain(|file| !Name::of(file).base.starts_with('.') && container(file).is_ok());
            files
        }
        Ok(_) => vec![path.to_owned()],
        Err(source) => {
            let files = with_base_name(path);
            if files.is_empty() {
                return Err(Error::read(path, source));
            }
            files
        }
    };
    files.sort_by_cached_key(|file| {
        let name = Name::of(file);
        (name.base, name.number, name.extension)
    });
    Ok(files)
}

fn with_base_name(path: &Path) -> Vec<PathBuf> {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let wanted = path.file_name().unwrap_or_default().to_string_lossy();
    let mut files = files_in(folder.unwrap_or(Path::new("."))).unwrap_or_default();
    files.retain(|file| {
        let name = Name::of(file);
        let rest = wanted.strip_prefix(&name.base);
        rest.is_some_and(|rest| rest.is_empty() || rest == name.extension)
            || file.file_stem() == path.file_name() && !name.extension.is_empty()
    });
    files
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect()
}

/// Fails unless `files` are all one snapshot, given the number of parts of the first.
pub fn check_unambiguous(path: &Path, files: &[PathBuf], part_count: usize) -> Result<()> {
    let Some((first, others)) = files.split_first() else {
        return Ok(());
    };
    let name = Name::of(first);
    let has_parts = name.number.is_none() || part_count > 1;
    let unrelated = others.iter().find(|file| {
        let other = Name::of(file);
        !(has_parts && other.base == name.base && other.number.is_some())
    });
    unrelated.map_or(Ok(()), |other| {
        let (first, other) = (first.display(), other.display());
        let problem = format!("there are several snapshots, such as {first} and {other}; name one");
        Err(Error::snapshot(path, problem))
    })
}
