//! An extended XYZ file that grows by frames.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::comment::Comment;
use super::writer::{check, write_frame};
use crate::atoms::{Atoms, Pieces};
use crate::output::{GrowingFile, unused_path, write_file};
use crate::{Error, Result};

/// An extended XYZ file that grows by frames, each as [`write_xyz`](super::write_xyz) writes it.
///
/// A frame is in the file as soon as it is pushed, so a run that fails or is killed keeps it.
pub struct Trajectory {
    file: GrowingFile,
    last_step: Option<u64>,
    set_aside: Option<PathBuf>,
}

impl Trajectory {
    /// Starts a trajectory without frames, in place of any file at `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            file: GrowingFile::open(path.as_ref(), 0)?,
            last_step: None,
            set_aside: None,
        })
    }

    /// Continues the trajectory of the run that wrote `checkpoint`, or starts one if there is no
    /// file.
    ///
    /// Frames later than the checkpoint, and an incomplete frame left by a killed run, move to
    /// [a file of their own](Self::set_aside).
    ///
    /// Fails, and changes nothing, if the frames disagree with the checkpoint.
    pub fn resume(path: impl AsRef<Path>, checkpoint: &Atoms) -> Result<Self> {
        let path = path.as_ref();
        if !path.exists() {
            return Self::create(path);
        }
        let (step, failed) = (checkpoint.step, |source| Error::read(path, source));
        let mut frames = Frames::open(path).map_err(failed)?;
        let (mut kept_bytes, mut last_step) = (0, None);
        while let Some(frame) = frames.next(Some(checkpoint)).map_err(failed)? {
            let is_later = frame.comment.step() > step;
            if (!is_later || kept_bytes == 0)
                && let Some(difference) = frame.difference(checkpoint)
            {
                return Err(Error::unsuitable(
                    path,
                    format!(
                        "it is the trajectory of another run, as {difference}; choose another file"
                    ),
                ));
            }
            if is_later {
                break;
            }
            (kept_bytes, last_step) = (frames.offset, frame.comment.step());
        }

        let mut rest = frames.reader;
        rest.seek(SeekFrom::Start(kept_bytes)).map_err(failed)?;
        let mut set_aside = None;
        if !rest.fill_buf().map_err(failed)?.is_empty() {
            let aside = unused_path(path, &format!("after_step_{}", step.unwrap_or(0)));
            write_file(&aside, |file| io::copy(&mut rest, file).map(drop))?;
            set_aside = Some(aside);
        }
        Ok(Self {
            file: GrowingFile::open(path, kept_bytes)?,
            last_step,
            set_aside,
        })
    }

    /// Whether the file is XYZ with two or more frames. This reads only those two.
    pub fn has_several_frames(path: impl AsRef<Path>) -> bool {
        let has_frame = |frames: &mut Frames| matches!(frames.next(None), Ok(Some(_)));
        let frames = Some(path.as_ref()).filter(|path| path.is_file());
        (frames.and_then(|path| Frames::open(path).ok()))
            .is_some_and(|mut frames| has_frame(&mut frames) && has_frame(&mut frames))
    }

    /// Where [`resume`](Self::resume) has put the later frames, if there were any.
    pub fn set_aside(&self) -> Option<&Path> {
        self.set_aside.as_deref()
    }

    /// The step of the last frame.
    pub fn last_step(&self) -> Option<u64> {
        self.last_step
    }

    /// Adds a frame. If that fails, the file keeps the earlier ones.
    pub fn push(&mut self, atoms: &dyn Pieces) -> Result<()> {
        check(self.file.path(), atoms.head())?;
        self.file.append(|file| write_frame(file, atoms))?;
        self.last_step = atoms.head().step;
        Ok(())
    }

    /// Waits until the frames so far are on the disk.
    pub fn sync(&self) -> Result<()> {
        self.file.sync()
    }

    /// Waits until all frames are on the disk, and closes the file.
    pub fn finish(self) -> Result<()> {
        self.sync()
    }
}

/// Steps through a file's frames, counting bytes.
struct Frames {
    reader: BufReader<File>,
    offset: u64,
    line: String,
}

struct Frame {
    count: usize,
    comment: Comment,
    /// Empty unless they were asked for.
    positions: Vec<Vec<f64>>,
}

impl Frames {
    fn open(path: &Path) -> io::Result<Self> {
        Ok(Self {
            reader: BufReader::with_capacity(1 << 16, File::open(path)?),
            offset: 0,
            line: String::new(),
        })
    }

    /// `None` at the end of the file, also within a line.
    fn next_line(&mut self) -> io::Result<Option<&str>> {
        self.line.clear();
        self.offset += self.reader.read_line(&mut self.line)? as u64;
        Ok(self.line.strip_suffix('\n'))
    }

    /// The next whole frame, with the positions of the `checkpoint`'s atoms if it is at the same step.
    fn next(&mut self, checkpoint: Option<&Atoms>) -> io::Result<Option<Frame>> {
        let damaged = || io::Error::other("it is not a trajectory in extended XYZ");
        let Some(count) = self.next_line()? else {
            return Ok(None);
        };
        let count = count.trim().parse().map_err(|_| damaged())?;
        let Some(comment) = self.next_line()? else {
            return Ok(None);
        };
        let (comment, mut positions) = (Comment::parse(comment).map_err(|_| damaged())?, vec![]);
        let same_step =
            checkpoint.filter(|atoms| atoms.step.is_some() && atoms.step == comment.step());
        let wanted = same_step.map_or(0..0, |atoms| {
            atoms.part.before..atoms.part.before + atoms.len()
        });
        for atom in 0..count {
            let Some(row) = self.next_line()? else {
                return Ok(None);
            };
            if wanted.contains(&atom) {
                let coordinates = row.split_whitespace().skip(1).take(3);
                positions.push(coordinates.flat_map(str::parse).collect());
            }
        }
        Ok(Some(Frame {
            count,
            comment,
            positions,
        }))
    }
}

impl Frame {
    /// Why this frame cannot be from the run that wrote `checkpoint`, if it cannot.
    fn difference(&self, checkpoint: &Atoms) -> Option<String> {
        let Some(step) = self.comment.step() else {
            return Some("a frame does not give its step".into());
        };
        // Both runs count time from step 0, so the ratio is the time step.
        let times = self
            .comment
            .time()
            .zip(checkpoint.time)
            .zip(checkpoint.step);
        let has_other_time_step = times.is_some_and(|((time, last_time), last_step)| {
            let [own, theirs] = [time * last_step as f64, last_time * step as f64];
            (own - theirs).abs() > 1e-9 * own.abs()
        });
        let run = self.comment.run();
        let what = if self.count != checkpoint.total() {
            "a different number of atoms"
        } else if self.comment.cell().ok().flatten() != checkpoint.cell {
            "a different box"
        } else if has_other_time_step {
            "a different time step"
        } else if run.is_some() && checkpoint.run.is_some() && run != checkpoint.run {
            "a different initial state or settings"
        } else if self.has_other_positions(checkpoint) {
            "different positions"
        } else {
            return None;
        };
        Some(format!(
            "its frame at step {step} has {what} than the checkpoint"
        ))
    }

    fn has_other_positions(&self, checkpoint: &Atoms) -> bool {
        // Frozen atoms tell nothing, and may be all that a part has.
        let is_free = |&atom: &usize| checkpoint.frozen.get(atom) != Some(&[true; 3]);
        let free = (0..self.positions.len()).filter(is_free);
        let differs = |&atom: &usize| self.positions[atom] != checkpoint.positions[atom];
        // An atom on a face of the box may have been wrapped between the two writes.
        free.clone().filter(differs).count() > free.count() / 2
    }
}
