//! The header: a record of 20 numbers, one of titles, and one with the number of atoms.

use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroU64;

use super::{Spacing, write_record};
use crate::atoms::Atoms;

pub const MAGIC: &[u8; 4] = b"CORD";

const TITLE_LEN: usize = 80;
const TITLE: &str = "Created by Corpuscle";
/// Readers take a file that has a version for CHARMM's, whose frames may have a cell.
const CHARMM_VERSION: u32 = 24;

/// The lengths before and after a record.
const MARKS_LEN: usize = 8;
const NUMBERS_AT: usize = 8;
const TITLES_AT: usize = 84 + MARKS_LEN + 8;
const LEN: usize = TITLES_AT + 2 * TITLE_LEN + 4 + 4 + MARKS_LEN;

#[derive(Clone, Copy)]
pub struct Header {
    pub atoms: usize,
    pub has_cell: bool,
    pub frames: u64,
    pub first_step: u64,
    pub spacing: Spacing,
    /// See [`Atoms::run`]; 0 for none.
    pub run: u64,
}

impl Header {
    pub fn new(start: &Atoms, spacing: Spacing) -> Self {
        let (step, interval) = (start.step.unwrap_or(0), spacing.interval.get());
        Self {
            atoms: start.total(),
            has_cell: start.cell.is_some(),
            frames: 0,
            first_step: step.checked_next_multiple_of(interval).unwrap_or(u64::MAX),
            spacing,
            run: start.run.unwrap_or(0),
        }
    }

    pub fn step_of(&self, frame: u64) -> u64 {
        let steps = frame.saturating_mul(self.spacing.interval.get());
        self.first_step.saturating_add(steps)
    }

    /// In bytes.
    pub fn start_of(&self, frame: u64) -> u64 {
        LEN as u64 + frame * self.frame_len()
    }

    fn frame_len(&self) -> u64 {
        let cell = usize::from(self.has_cell) * (size_of::<[f64; 6]>() + MARKS_LEN);
        (cell + 3 * (self.atoms * size_of::<f32>() + MARKS_LEN)) as u64
    }

    pub fn to_bytes(self) -> Vec<u8> {
        let interval = self.spacing.interval.get();
        let last_step = self.step_of(self.frames.saturating_sub(1));
        let mut numbers = [0; 20];
        let counts = [self.frames, self.first_step, interval, last_step];
        numbers[..4].copy_from_slice(&counts.map(|count| count.min(i32::MAX as u64) as u32));
        numbers[9] = (self.spacing.time_step as f32).to_bits();
        (numbers[10], numbers[19]) = (self.has_cell.into(), CHARMM_VERSION);
        // The second title has what a resumed run checks, with steps that may pass 32 bits.
        let run = format!("{} {} {interval}", self.run, self.first_step);
        let titles = format!("{TITLE:TITLE_LEN$}{run:TITLE_LEN$}");
        let records = [
            [MAGIC, bytemuck::cast_slice(&numbers)].concat(),
            [&2_u32.to_ne_bytes(), titles.as_bytes()].concat(),
            (self.atoms as u32).to_ne_bytes().to_vec(),
        ];
        let mut bytes = Vec::new();
        for record in records {
            write_record(&mut bytes, &record).expect("a vector takes any bytes");
        }
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote. The frames are those that the file has whole.
    pub fn read(file: &mut File) -> io::Result<Self> {
        let mut bytes = Vec::new();
        file.take(LEN as u64).read_to_end(&mut bytes)?;
        let header = (bytes.len() == LEN).then(|| Self::parse(&bytes)).flatten();
        let header =
            header.ok_or_else(|| io::Error::other("it is not a DCD that Corpuscle wrote"))?;
        let frames = (file.metadata()?.len() - LEN as u64) / header.frame_len();
        Ok(Self { frames, ..header })
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let word = |at: usize| u32::from_ne_bytes(bytes[at..].as_chunks().0[0]);
        let titles = str::from_utf8(&bytes[TITLES_AT..][..2 * TITLE_LEN]).ok()?;
        let numbers = titles
            .strip_prefix(TITLE)?
            .split_whitespace()
            .map(str::parse);
        let [run, first_step, interval] = numbers.collect::<Result<Vec<u64>, _>>().ok()?[..] else {
            return None;
        };
        Some(Self {
            atoms: word(LEN - 8) as usize,
            has_cell: word(NUMBERS_AT + 4 * 10) != 0,
            frames: 0,
            first_step,
            spacing: Spacing {
                interval: NonZeroU64::new(interval)?,
                time_step: f32::from_bits(word(NUMBERS_AT + 4 * 9)).into(),
            },
            run,
        })
    }

    /// Why the frames of `next` cannot follow these, if they cannot.
    pub fn difference(&self, next: &Self) -> Option<String> {
        let identity = |of: &Self| (of.atoms, of.has_cell, of.run, of.spacing.time_step as f32);
        let (interval, due) = (self.spacing.interval, self.step_of(self.frames));
        if identity(self) != identity(next) {
            Some("it is the trajectory of another run".into())
        } else if interval != next.spacing.interval {
            Some(format!(
                "it has a frame every {interval} steps, and DCD allows no other interval"
            ))
        } else if self.frames > 0 && due < next.first_step {
            Some(format!(
                "it lacks the frame of step {due}, and DCD allows no gap"
            ))
        } else {
            None
        }
    }
}
