//! Streams the lines of a text file, compressed or not, in bounded memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use flate2::read::MultiGzDecoder;

use crate::{Error, Result};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// In bytes; enough for thousands of columns.
const MAX_LINE_LEN: usize = 1 << 18;

pub(crate) struct Lines<'a> {
    path: &'a Path,
    text: BufReader<DecodeReaderBytes<Box<dyn Read>, Vec<u8>>>,
    compressed: bool,
    line: Vec<u8>,
    number: u64,
    after_carriage_return: bool,
    is_terminated: bool,
}

impl<'a> Lines<'a> {
    pub(crate) fn open(path: &'a Path) -> Result<Self> {
        // The first bytes are chained back on rather than read again, so that pipes work.
        let mut start = Vec::new();
        let file = File::open(path)
            .and_then(|file| (&file).take(2).read_to_end(&mut start).map(|_| file))
            .map_err(|source| Error::read(path, source))?;
        let compressed = start == GZIP_MAGIC;
        let mut bytes: Box<dyn Read> = Box::new(Cursor::new(start).chain(file));
        if compressed {
            bytes = Box::new(MultiGzDecoder::new(bytes));
        }
        Ok(Self {
            path,
            text: BufReader::with_capacity(1 << 16, DecodeReaderBytes::new(bytes)),
            compressed,
            line: Vec::new(),
            number: 0,
            after_carriage_return: false,
            is_terminated: false,
        })
    }

    /// The next line's number and text, without its LF, CRLF or CR.
    pub(crate) fn next(&mut self) -> Result<Option<(u64, Cow<'_, str>)>> {
        if !self.fill_line().map_err(|source| self.read_error(source))? {
            return Ok(None);
        }
        self.number += 1;
        if memchr::memchr(0, &self.line).is_some() {
            let problem = format!("holds binary data (line {})", self.number);
            return Err(Error::not_a_table(self.path, problem));
        }
        if self.line.len() > MAX_LINE_LEN {
            let problem = format!(
                "the line is longer than {MAX_LINE_LEN} bytes; put one particle on each line"
            );
            return Err(Error::line(self.path, self.number, problem));
        }
        // Strict UTF-8 validation is much faster, so it is tried first.
        let lossy = |_| String::from_utf8_lossy(&self.line);
        let text = str::from_utf8(&self.line).map_or_else(lossy, Cow::Borrowed);
        Ok(Some((self.number, text)))
    }

    /// Whether the latest line ended in a line break.
    pub(crate) fn is_terminated(&self) -> bool {
        self.is_terminated
    }

    /// Returns false at the end of the file. Stops early in a line that is too long.
    fn fill_line(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.is_terminated = false;
        while self.line.len() <= MAX_LINE_LEN {
            let chunk = match self.text.fill_buf() {
                Ok([]) => return Ok(!self.line.is_empty()),
                Ok(chunk) => chunk,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            if std::mem::take(&mut self.after_carriage_return) && chunk[0] == b'\n' {
                self.text.consume(1);
            } else if let Some(end) = memchr::memchr2(b'\n', b'\r', chunk) {
                self.line.extend_from_slice(&chunk[..end]);
                self.after_carriage_return = chunk[end] == b'\r';
                self.is_terminated = true;
                self.text.consume(end + 1);
                break;
            } else {
                self.line.extend_from_slice(chunk);
                let length = chunk.len();
                self.text.consume(length);
            }
        }
        Ok(true)
    }

    fn read_error(&self, source: io::Error) -> Error {
        if self.compressed && source.raw_os_error().is_none() {
            let path = self.path.to_owned();
            return Error::Gzip { path, source };
        }
        Error::read(self.path, source)
    }
}
