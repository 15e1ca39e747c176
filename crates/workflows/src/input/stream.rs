//! Feeds particles to the device in batches, reading the next chunk while one is worked on.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use corpuscle::{Device, Real, View};
use corpuscle_io::snapshot::Particles;

use crate::{Context, Error, Progress, Result};

/// Reading is fastest in chunks that stay in the cache.
pub(super) const CHUNK_LEN: usize = 1 << 16;
const MIN_BATCH_LEN: usize = 1 << 10;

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

    /// The most particles in a chunk that is given to [`feed`](Self::feed).
    pub fn chunk_len(self) -> usize {
        self.len.min(CHUNK_LEN)
    }

    /// Turns each chunk into rows and hands each batch of rows to `consume`, at least once.
    /// Returns the number of rows.
    pub fn feed<T: Real, const N: usize>(
        self,
        context: &Context,
        mut chunks: impl Iterator<Item = corpuscle_io::Result<Particles>> + Send,
        mut to_rows: impl FnMut(&Particles) -> Result<Vec<[T; N]>>,
        mut consume: impl FnMut(View<[T; N]>) -> corpuscle::Result<()>,
    ) -> Result<usize> {
        let Context {
            device, observer, ..
        } = context;
        let (mut staged, mut fed, mut read) = (0, 0, 0);
        let [mut waiting, mut converting] = [Duration::ZERO; 2];
        thread::scope(|scope| -> Result<()> {
            let (sender, receiver) = mpsc::sync_channel(8);
            scope.spawn(move || chunks.try_for_each(|chunk| sender.send(chunk).ok()));
            let mut staging = device.zeros::<[T; N]>(self.len)?;
            let mut idle_since = Instant::now();
            for chunk in receiver {
                if observer.is_cancelled() {
                    return Err(Error::Cancelled { checkpoint: None });
                }
                observer.progress(Progress::Particles(read, self.count));
                let (chunk, arrived) = (chunk?, Instant::now());
                let rows = to_rows(&chunk)?;
                waiting += arrived - idle_since;
                converting += arrived.elapsed();
                if staged + rows.len() > self.len {
                    consume(staging.view().slice(..std::mem::take(&mut staged))?)?;
                }
                device.stage("upload", || {
                    let room = staging.view_mut().slice(staged..staged + rows.len());
                    room?.write(&rows)
                })?;
                staged += rows.len();
                fed += rows.len();
                read += chunk.len() as u64;
                idle_since = Instant::now();
            }
            Ok(consume(staging.view().slice(..staged)?)?)
        })?;
        observer.progress(Progress::Particles(self.count, self.count));
        observer.stage("wait for the file", waiting);
        observer.stage("recenter and narrow", converting);
        Ok(fed)
    }
}
