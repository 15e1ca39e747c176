//! A file that grows by whole records, such as frames or rows.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::check_writable;
use crate::{Error, Result};

/// Each record is in the file when [`append`](Self::append) returns, so it survives the process.
pub(crate) struct GrowingFile {
    path: PathBuf,
    file: File,
    /// The length in bytes of the complete records.
    len: u64,
}

impl GrowingFile {
    /// Opens or creates a file, and keeps its first `len` bytes.
    pub fn open(path: &Path, len: u64) -> Result<Self> {
        check_writable(path)?;
        let file = (OpenOptions::new().write(true).create(true).truncate(false))
            .open(path)
            .and_then(|file| file.set_len(len).map(|()| file))
            .map_err(|source| Error::write(path, source))?;
        let path = path.to_owned();
        Ok(Self { path, file, len })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds what `fill` writes. If that fails, as on a full disk, the file stays as it was.
    pub fn append(
        &mut self,
        fill: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<()> {
        let attempt = || {
            let mut writer = BufWriter::with_capacity(1 << 16, &self.file);
            writer.seek(SeekFrom::Start(self.len))?;
            fill(&mut writer)?;
            writer.flush()?;
            writer.stream_position()
        };
        match attempt() {
            Ok(len) => {
                #[cfg(target_os = "linux")]
                self.start_writeback(len);
                self.len = len;
                Ok(())
            }
            Err(source) => {
                // The first error is the one to report.
                let _ = self.file.set_len(self.len);
                Err(Error::write(&self.path, source))
            }
        }
    }

    /// Sends a large record on its way to the disk, so that a later [`sync`](Self::sync) is quick.
    #[cfg(target_os = "linux")]
    fn start_writeback(&self, end: u64) {
        use rustix::fs::{Advice, fadvise};
        if end - self.len >= 1 << 20 {
            // Linux takes this advice by starting to write. It does not matter if it fails.
            let _ = fadvise(&self.file, self.len, None, Advice::DontNeed);
        }
    }

    /// Overwrites the first bytes, as for a header that counts the records.
    pub fn rewrite_start(&mut self, bytes: &[u8]) -> Result<()> {
        (self.file.rewind().and_then(|()| self.file.write_all(bytes)))
            .map_err(|source| Error::write(&self.path, source))
    }

    /// Waits until the records are on the disk.
    pub fn sync(&self) -> Result<()> {
        (self.file.sync_data()).map_err(|source| Error::write(&self.path, source))
    }
}
