//! Feeds particles to the device in batches, reading the next chunk while one is worked on.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use corpuscle::{Device, Real, View};
use corpuscle_io::snapshot::Particles;

use crate::console;
use crate::context::Context;

/// Reading is fastest in chunks that stay in the cache.
pub const CHUNK: usize = 1 << 16;
const SHORTEST_BATCH: usize = 1 << 10;

/// The greatest power of two within `size`. Dividing by it is exact, and makes grams fit `f32`.
pub fn unit_for(size: f64) -> Option<f64> {
    size.is_normal().then(|| size.log2().floor().exp2())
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
        while len > SHORTEST_BATCH && device.check_memory(bytes(len)).is_err() {
            len /= 2;
        }
        Self { count, len }
    }

    /// The most particles in a chunk that is given to [`feed`](Self::feed).
    pub fn chunk_len(self) -> usize {
        self.len.min(CHUNK)
    }

    /// Turns each chunk into rows and hands each batch of rows to `consume`, at least once.
    /// Returns the number of rows.
    pub fn feed<T: Real, const N: usize>(
        self,
        context: &mut Context,
        mut chunks: impl Iterator<Item = corpuscle_io::Result<Particles>> + Send,
        mut narrow: impl FnMut(&Particles) -> Result<Vec<[T; N]>>,
        mut consume: impl FnMut(View<[T; N]>) -> corpuscle::Result<()>,
    ) -> Result<usize> {
        let device = &context.device;
        let (mut staged, mut fed) = (0, 0);
        let [mut waiting, mut narrowing] = [Duration::ZERO; 2];
        thread::scope(|scope| -> Result<()> {
            let (sender, receiver) = mpsc::sync_channel(8);
            scope.spawn(move || chunks.try_for_each(|chunk| sender.send(chunk).ok()));
            let mut staging = device.zeros::<[T; N]>(self.len)?;
            let (bar, mut idle_since) = (console::progress_bar(self.count), Instant::now());
            for chunk in receiver {
                let (chunk, arrived) = (chunk?, Instant::now());
                let rows = narrow(&chunk)?;
                waiting += arrived - idle_since;
                narrowing += arrived.elapsed();
                if staged + rows.len() > self.len {
                    consume(staging.view().slice(..std::mem::take(&mut staged))?)?;
                }
                device.stage("upload", || {
                    let room = staging.view_mut().slice(staged..staged + rows.len());
                    room?.write(&rows)
                })?;
                staged += rows.len();
                fed += rows.len();
                bar.set_position(chunk.first_index);
                idle_since = Instant::now();
            }
            consume(staging.view().slice(..staged)?)?;
            bar.finish_and_clear();
            Ok(())
        })?;
        context.add_host_stage("wait for the file", waiting);
        context.add_host_stage("recenter and narrow", narrowing);
        Ok(fed)
    }
}
