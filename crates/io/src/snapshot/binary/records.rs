//! The Fortran records of a binary file: each is its length, its bytes and its length again.
//!
//! The length has 32 bits. For a longer record, writers store its low bits or clamp it, so the true
//! length has to come from the header's counts.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::header::HEADER_LEN;
use super::layout::{FIRST_BLOCKS, Layout};
use crate::{Error, Result};

/// Far more than any code writes. A file padded with zeros would parse as endless empty blocks.
const MAX_BLOCKS: usize = 1000;

/// The largest length that every writer can store.
const MAX_EXACT_LEN: u32 = i32::MAX as u32;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// Format 2, in which a record with a label precedes each block.
    pub labeled: bool,
    pub big_endian: bool,
}

impl Dialect {
    /// Recognizes the first bytes of a file.
    pub fn of([a, b, c, d, label @ ..]: [u8; 8]) -> Option<Self> {
        let labeled = label == *b"HEAD";
        let expected = if labeled { 8 } else { HEADER_LEN as u32 };
        let dialects = [false, true].map(|big_endian| Self {
            labeled,
            big_endian,
        });
        (dialects.into_iter()).find(|dialect| dialect.word([a, b, c, d]) == expected)
    }

    pub fn word(self, bytes: [u8; 4]) -> u32 {
        if self.big_endian {
            u32::from_be_bytes(bytes)
        } else {
            u32::from_le_bytes(bytes)
        }
    }

    pub fn double_word(self, bytes: [u8; 8]) -> u64 {
        if self.big_endian {
            u64::from_be_bytes(bytes)
        } else {
            u64::from_le_bytes(bytes)
        }
    }
}

/// Where the bytes of a block lie.
pub struct Record {
    pub name: String,
    pub offset: u64,
    pub len: u64,
}

pub struct Records<'a> {
    path: &'a Path,
    file: File,
    file_len: u64,
    dialect: Dialect,
    position: u64,
}

impl<'a> Records<'a> {
    pub fn open(path: &'a Path, dialect: Dialect) -> Result<Self> {
        let unreadable = |source| Error::read(path, source);
        let file = File::open(path).map_err(unreadable)?;
        Ok(Self {
            path,
            file_len: file.metadata().map_err(unreadable)?.len(),
            file,
            dialect,
            position: 0,
        })
    }

    pub fn header(&mut self) -> Result<[u8; HEADER_LEN]> {
        let name = self.label("HEAD".into())?;
        let Record { offset, len, .. } = self.record(name, &[])?;
        if len != HEADER_LEN as u64 {
            let problem = format!(
                "its header has {len} bytes and not {HEADER_LEN}; have Gadget-4 write HDF5, or \
                 build it with GADGET2_HEADER"
            );
            return Err(Error::snapshot(self.path, problem));
        }
        self.bytes_at(offset)
    }

    /// The blocks after the header. In format 1 they are named POS, VEL, ID, BLOCK4, BLOCK5, ...
    pub fn blocks(&mut self, layout: &Layout) -> Result<Vec<Record>> {
        let mut blocks = Vec::new();
        while self.position < self.file_len {
            let index = blocks.len();
            if index == MAX_BLOCKS {
                let problem = format!("it is damaged: it seems to have over {index} blocks");
                return Err(Error::snapshot(self.path, problem));
            }
            let name = FIRST_BLOCKS.get(index).filter(|_| !self.dialect.labeled);
            let name = name.map_or_else(|| format!("BLOCK{}", index + 1), |&name| name.into());
            let name = self.label(name)?;
            let lengths = layout.possible_lengths(&name, &blocks, self.file_len);
            blocks.push(self.record(name, &lengths)?);
        }
        Ok(blocks)
    }

    /// The label of the next block, or `name` in format 1.
    fn label(&mut self, mut name: String) -> Result<String> {
        if self.dialect.labeled {
            let label = self.record(name, &[])?;
            if label.len != 8 {
                let problem = format!("it is damaged: no block label at byte {}", label.offset);
                return Err(Error::snapshot(self.path, problem));
            }
            let label = self.bytes_at::<4>(label.offset)?;
            name = String::from_utf8_lossy(&label)
                .trim_matches([' ', '\0'])
                .to_owned();
        }
        Ok(name)
    }

    /// The next record. If it is too long for its stored length, it has one of `possible_lengths`.
    fn record(&mut self, name: String, possible_lengths: &[u64]) -> Result<Record> {
        let (path, file_len) = (self.path, self.file_len);
        let truncated = || {
            let problem = format!("it is truncated, in block {name} after {file_len} bytes");
            Error::snapshot(path, problem)
        };
        let offset = self.position + 4;
        if offset > file_len {
            return Err(truncated());
        }
        let opening = self.bytes_at(self.position)?;
        let stored = self.dialect.word(opening);
        let is_clamped = [MAX_EXACT_LEN, u32::MAX].contains(&stored);
        let long = (possible_lengths.iter().copied())
            .filter(|&len| len > MAX_EXACT_LEN.into() && (is_clamped || len as u32 == stored));
        let mut passes_the_end = false;
        for len in long.chain([stored.into()]) {
            if offset + len + 4 > file_len {
                passes_the_end = true;
            } else if self.bytes_at(offset + len)? == opening {
                self.position = offset + len + 4;
                return Ok(Record { name, offset, len });
            }
        }
        if passes_the_end {
            return Err(truncated());
        }
        let problem = format!("it is damaged: the lengths around block {name} differ");
        Err(Error::snapshot(path, problem))
    }

    fn bytes_at<const N: usize>(&mut self, offset: u64) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        (self.file.seek(SeekFrom::Start(offset)))
            .and_then(|_| self.file.read_exact(&mut bytes))
            .map_err(|source| Error::read(self.path, source))?;
        Ok(bytes)
    }
}
