//! Numbered frames and a looping GIF.

mod quantize;

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::{fmt, fs, io, mem};

use crate::output::PendingFile;
use crate::picture::{Format, Picture};
use crate::{Error, Result};

const GIF_NAME: &str = "movie.gif";

/// A GIF counts hundredths of a second in 16 bits, and viewers slow down anything under two.
const FRAME_RATES: RangeInclusive<f64> = 0.01..=50.0;

/// Bounds the memory held by frames in flight on machines with many cores.
const MAX_WORKERS: usize = 8;

/// A folder that fills with `frame_0000.png`, `frame_0001.png`, ... and a looping `movie.gif`.
///
/// Frames are encoded on background threads, a few at a time, while the caller goes on. Dropping
/// a movie before [`finish`](Self::finish) keeps the frames pushed so far and leaves an earlier
/// `movie.gif` as it was.
pub struct Movie {
    folder: PathBuf,
    format: Format,
    frames_per_second: f64,
    frame_count: usize,
    /// Width and height, which the first frame sets.
    size: Option<(u16, u16)>,
    gif: Gif,
    /// One thread for each frame in flight, oldest first.
    workers: VecDeque<JoinHandle<Result<gif::Frame<'static>>>>,
    worker_limit: usize,
}

enum Gif {
    Empty(PendingFile),
    Started(gif::Encoder<PendingFile>),
    /// A frame was lost, so the movie cannot be completed.
    Failed,
}

impl Movie {
    /// Starts a movie in `folder`, which is created if needed. Fails at once if the folder cannot
    /// be written, or if the rate is outside the 0.01 to 50 frames a second that a GIF can play.
    pub fn create(
        folder: impl AsRef<Path>,
        format: Format,
        frames_per_second: f64,
    ) -> Result<Self> {
        let folder = folder.as_ref();
        let path = folder.join(GIF_NAME);
        if !FRAME_RATES.contains(&frames_per_second) {
            let (slowest, fastest) = FRAME_RATES.into_inner();
            let problem = format!(
                "a GIF cannot play {frames_per_second} frames a second; give {slowest} to {fastest}"
            );
            return Err(Error::unsuitable(&path, problem));
        }
        if folder.is_file() {
            return Err(Error::unsuitable(
                folder,
                "it is a file; name a folder for the movie",
            ));
        }
        fs::create_dir_all(folder).map_err(|source| Error::write(folder, source))?;
        let file = PendingFile::create(&path).map_err(|source| Error::write(&path, source))?;
        let cores = thread::available_parallelism().map_or(1, usize::from);
        Ok(Self {
            folder: folder.to_owned(),
            format,
            frames_per_second,
            frame_count: 0,
            size: None,
            gif: Gif::Empty(file),
            workers: VecDeque::new(),
            worker_limit: cores.min(MAX_WORKERS),
        })
    }

    /// Adds a frame, waiting only if every background thread is busy.
    ///
    /// A picture of another size than the first, or of more than 65535 pixels a side, is refused
    /// and leaves the movie as it was. Any other error may come from an earlier frame, and ends
    /// the movie.
    pub fn push(&mut self, picture: Picture) -> Result<()> {
        if matches!(self.gif, Gif::Failed) {
            return Err(self.failed_earlier());
        }
        let size = self.check_size(&picture)?;
        self.size = Some(size);
        self.start_worker(picture, size)
            .inspect_err(|_| self.gif = Gif::Failed)
    }

    /// Waits for the last frames, puts `movie.gif` in place and returns its path. A movie without
    /// frames is an error.
    ///
    /// Frames of the same format that an earlier, longer movie left in the folder are then
    /// removed, so that they do not mix into this one: those named exactly as the next frames
    /// would have been, up to the first gap in the numbers.
    pub fn finish(mut self) -> Result<PathBuf> {
        while !self.workers.is_empty() {
            self.append_oldest()?;
        }
        let path = self.gif_path();
        let encoder = match mem::replace(&mut self.gif, Gif::Failed) {
            Gif::Started(encoder) => encoder,
            Gif::Empty(_) => return Err(Error::unsuitable(&path, "the movie has no frames")),
            Gif::Failed => return Err(self.failed_earlier()),
        };
        let file = encoder
            .into_inner()
            .map_err(|error| self.gif_error(error))?;
        file.commit()
            .map_err(|source| Error::write(&path, source))?;

        let later_frames = (self.frame_count..).map(|index| self.frame_path(index));
        for stale in later_frames.take_while(|frame| frame.is_file()) {
            fs::remove_file(&stale).map_err(|source| Error::write(&stale, source))?;
        }
        Ok(path)
    }

    fn check_size(&self, picture: &Picture) -> Result<(u16, u16)> {
        let size = picture
            .width
            .try_into()
            .ok()
            .zip(picture.height.try_into().ok());
        let rule = match (size, self.size) {
            (None, _) => format!("a GIF holds at most {} pixels a side", u16::MAX),
            (Some(size), Some((width, height))) if size != (width, height) => {
                format!("all frames must be {width} x {height} like the first")
            }
            (Some(size), _) => return Ok(size),
        };
        let Picture { width, height, .. } = picture;
        let problem = format!(
            "frame {} is {width} x {height}, but {rule}",
            self.frame_count
        );
        Err(Error::unsuitable(&self.gif_path(), problem))
    }

    fn start_worker(&mut self, picture: Picture, (width, height): (u16, u16)) -> Result<()> {
        while self.workers.len() >= self.worker_limit
            || self.workers.front().is_some_and(JoinHandle::is_finished)
        {
            self.append_oldest()?;
        }
        let path = self.frame_path(self.frame_count);
        let delay = self.delay(self.frame_count);
        let encode = move || {
            picture.save(&path)?;
            let (palette, indices) =
                quantize::to_indexed(&picture).map_err(|source| Error::write(&path, source))?;
            let mut frame = gif::Frame::from_palette_pixels(width, height, indices, palette, None);
            frame.delay = delay;
            frame.make_lzw_pre_encoded();
            Ok(frame)
        };
        let worker = thread::Builder::new()
            .name("corpuscle-movie".to_owned())
            .spawn(encode);
        self.workers
            .push_back(worker.map_err(|source| Error::write(&self.gif_path(), source))?);
        self.frame_count += 1;
        Ok(())
    }

    /// Waits for the oldest frame in flight and copies its compressed bytes into the GIF.
    fn append_oldest(&mut self) -> Result<()> {
        let Some(worker) = self.workers.pop_front() else {
            return Ok(());
        };
        let frame = worker.join().map_err(|_| {
            Error::write(
                &self.gif_path(),
                io::Error::other("the encoder of a frame crashed"),
            )
        })??;
        let mut encoder = match mem::replace(&mut self.gif, Gif::Failed) {
            Gif::Empty(file) => start_gif(file, &frame).map_err(|error| self.gif_error(error))?,
            Gif::Started(encoder) => encoder,
            Gif::Failed => return Err(self.failed_earlier()),
        };
        encoder
            .write_lzw_pre_encoded_frame(&frame)
            .map_err(|error| self.gif_error(error))?;
        self.gif = Gif::Started(encoder);
        Ok(())
    }

    /// In hundredths of a second. Rounding start times, not delays, keeps the mean rate exact.
    fn delay(&self, index: usize) -> u16 {
        let start = |index: usize| (index as f64 * 100.0 / self.frames_per_second).round();
        (start(index + 1) - start(index)) as u16
    }

    fn frame_path(&self, index: usize) -> PathBuf {
        self.folder
            .join(format!("frame_{index:04}.{}", self.format.extension()))
    }

    fn gif_path(&self) -> PathBuf {
        self.folder.join(GIF_NAME)
    }

    fn gif_error(&self, error: gif::EncodingError) -> Error {
        let source = match error {
            gif::EncodingError::Io(source) => source,
            other => io::Error::other(other),
        };
        Error::write(&self.gif_path(), source)
    }

    fn failed_earlier(&self) -> Error {
        Error::unsuitable(
            &self.gif_path(),
            "an earlier frame failed; start a new movie",
        )
    }
}

fn start_gif(
    file: PendingFile,
    first: &gif::Frame<'_>,
) -> Result<gif::Encoder<PendingFile>, gif::EncodingError> {
    let mut encoder = gif::Encoder::new(file, first.width, first.height, &[])?;
    encoder.set_repeat(gif::Repeat::Infinite)?;
    Ok(encoder)
}

impl Drop for Movie {
    fn drop(&mut self) {
        // A thread cut off by the end of the process would leave its temporary file behind.
        for worker in self.workers.drain(..) {
            drop(worker.join());
        }
    }
}

impl fmt::Debug for Movie {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Movie")
            .field("folder", &self.folder)
            .field("frame_count", &self.frame_count)
            .finish_non_exhaustive()
    }
}
