//! Streams particles from a file to the device, in bounded memory.
//!
//! Another thread reads chunks ahead, with the help of rayon's threads. The job's thread copies them
//! into a *batch* on the device, which is worked on once it is full.

use std::ops::Range;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use corpuscle::{Buffer, Device, Real, View, ViewMut};
use corpuscle_io::snapshot::Particles;

use super::Chunks;
use crate::{Context, Error, Progress, Result};

/// Long enough for many threads to share.
pub const CHUNK_LEN: usize = 1 << 19;
const MIN_BATCH_LEN: usize = 1 << 10;

/// The chunks that may wait for a device that is open, and for one that is still opening.
const CHUNKS_AHEAD: usize = 2;
const CHUNKS_AHEAD_OF_OPENING: usize = 32;

/// Chunks that are being read.
pub struct Stream(Receiver<corpuscle_io::Result<Particles>>);

/// Starts reading all the `sources`, and calls `work` with a stream for each. Reading stops when
/// that returns.
pub fn read_ahead<R>(
    context: &Context,
    sources: Vec<Chunks>,
    work: impl FnOnce(&[Stream]) -> R,
) -> R {
    let ahead = match context.has_device() {
        true => CHUNKS_AHEAD,
        false => CHUNKS_AHEAD_OF_OPENING / sources.len().max(1),
    };
    thread::scope(|scope| {
        let streams = Vec::from_iter(sources.into_iter().map(|mut chunks| {
            let (sender, receiver) = mpsc::sync_channel(ahead);
            scope.spawn(move || chunks.try_for_each(|chunk| sender.send(chunk).ok()));
            Stream(receiver)
        }));
        work(&streams)
    })
}

impl Context {
    /// A pass on the host, while the next chunks are read.
    pub(crate) fn for_each_chunk(
        &self,
        chunks: Chunks,
        mut visit: impl FnMut(&Particles),
    ) -> Result<()> {
        read_ahead(self, vec![chunks], |streams| {
            for chunk in &streams[0].0 {
                if self.observer.is_cancelled() {
                    return Err(Error::Cancelled { checkpoint: None });
                }
                visit(&chunk?);
            }
            Ok(())
        })
    }
}

/// How a number of particles is cut up.
#[derive(Clone, Copy)]
pub struct Batches {
    count: u64,
    /// The most particles in a batch.
    pub len: usize,
}

impl Batches {
    /// Up to `longest`, as long as fits the device, where a batch takes `bytes` in all.
    pub fn fitting(
        device: &Device,
        count: u64,
        longest: usize,
        bytes: impl Fn(usize) -> u64,
    ) -> Self {
        let mut len = count.clamp(1, longest as u64) as usize;
        while len > MIN_BATCH_LEN && device.check_memory(bytes(len)).is_err() {
            len /= 2;
        }
        Self { count, len }
    }

    /// Whether one batch holds all the particles.
    pub fn is_single(self) -> bool {
        self.count <= self.len as u64
    }

    /// Has `fill` make rows of some of a chunk's particles, or return false to leave them out.
    /// Hands each batch of rows to `consume`, at least once. Returns the number of rows.
    pub fn feed<T: Real, const N: usize>(
        self,
        context: &Context,
        Stream(chunks): &Stream,
        mut fill: impl FnMut(&Particles, Range<usize>, ViewMut<[T; N]>) -> Result<bool>,
        mut consume: impl FnMut(View<[T; N]>) -> corpuscle::Result<()>,
    ) -> Result<usize> {
        let observer = &context.observer;
        let mut batch: Buffer<[T; N]> = context.device()?.zeros(self.len)?;
        let (mut filled, mut fed, mut read) = (0, 0, 0);
        while let Ok(chunk) = context.timed("read", || chunks.recv()) {
            if observer.is_cancelled() {
                return Err(Error::Cancelled { checkpoint: None });
            }
            observer.progress(Progress::Particles(read, self.count));
            let (chunk, mut start) = (chunk?, 0);
            while start < chunk.len() {
                if filled == self.len {
                    consume(batch.view())?;
                    filled = 0;
                }
                let len = (chunk.len() - start).min(self.len - filled);
                let rows = batch.view_mut().slice(filled..filled + len)?;
                if context.timed("upload", || fill(&chunk, start..start + len, rows))? {
                    (filled, fed) = (filled + len, fed + len);
                }
                start += len;
            }
            read += chunk.len() as u64;
            // Returning its pages takes a while.
            rayon::spawn(move || drop(chunk));
        }
        consume(batch.view().slice(..filled)?)?;
        observer.progress(Progress::Particles(self.count, self.count));
        Ok(fed)
    }
}
