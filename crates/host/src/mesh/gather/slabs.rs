//! The launches and the scratch memory of a gather by slabs.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::mesh::Sample;
use corpuscle_kernels::mesh::slabs::{
    Batch, GatherRuns, MAX_SLABS, SURVEYED, SortChunks, Survey, Unsort, Votes, chunk_len,
};

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::{Buffer, Device, Real, Result};

/// Sorting pays if there is a particle for every so many nodes. Fewer reuse too little of a slab.
const MAX_NODES_PER_PARTICLE: usize = 16;

/// Each batch reads the whole mesh, so it has a particle for every so many nodes if it can.
const NODES_PER_PARTICLE: usize = 4;

/// So many slabs would fill the cache. The particles pass through it too.
const SLABS_PER_CACHE: usize = 6;

/// As many as can run at once. A launch with nothing to do then ends quickly.
const BLOCKS_PER_MULTIPROCESSOR: usize = 8;

#[derive(Debug)]
pub(super) struct Slabs<T: Real> {
    sorted: Buffer<T>,
    places: Buffer<u16>,
    runs: Buffer<u32>,
    /// The votes, and the counter of tasks.
    counters: Buffer<u32>,
}

impl<T: Real> Slabs<T> {
    /// The chunks of a batch, or 0 if sorting does not pay.
    fn chunks(device: &Device, nodes: usize, particles: usize) -> usize {
        let is_large = |cache: usize| bytes_of::<T>(nodes) > cache as u64;
        match device.tuning().cache_bytes.is_some_and(is_large)
            && particles > SURVEYED.max(nodes / MAX_NODES_PER_PARTICLE)
        {
            true => particles
                .min(nodes / NODES_PER_PARTICLE)
                .clamp(SURVEYED + 1, 1 << 30)
                .div_ceil(chunk_len::<T>()),
            false => 0,
        }
    }

    pub fn bytes_needed(device: &Device, nodes: usize, particles: usize) -> u64 {
        let chunks = Self::chunks(device, nodes, particles);
        let len = chunks * chunk_len::<T>();
        bytes_of::<[T; 3]>(len)
            + bytes_of::<u16>(len)
            + bytes_of::<u32>(chunks * MAX_SLABS + 2 * chunks.min(1))
    }

    pub fn new(device: &Device, nodes: usize, particles: usize) -> Result<Option<Self>> {
        let chunks = Self::chunks(device, nodes, particles);
        let allocate = || {
            Ok(Self {
                sorted: Buffer::scratch(device, 3 * chunks * chunk_len::<T>())?,
                places: Buffer::scratch(device, chunks * chunk_len::<T>())?,
                runs: Buffer::scratch(device, chunks * MAX_SLABS)?,
                counters: Buffer::scratch(device, 2)?,
            })
        };
        (chunks > 0).then(allocate).transpose()
    }

    /// Enqueues the survey, and the launches that gather if it finds no order. Returns its votes.
    ///
    /// # Safety
    /// The sample's arrays are live on this device, and its values exclusive.
    pub unsafe fn gather<const ORDER: usize>(&mut self, mut sample: Sample<T>) -> Result<Votes> {
        let (device, count) = (&self.sorted.device().clone(), sample.points.count());
        if sample.components > 3 || Self::chunks(device, sample.field.len(), count) == 0 {
            return Ok(sample.votes);
        }
        let slab_bytes = device.tuning().cache_bytes.unwrap_or(usize::MAX) / SLABS_PER_CACHE;
        let slabs = (sample.field.len() * sample.field.stride())
            .div_ceil(slab_bytes)
            .clamp(1, MAX_SLABS);
        sample.votes.for_slabs = self.counters.ptr().window(0, 1);
        let all = Batch {
            sample,
            slabs: slabs as u64,
            sorted: self.sorted.ptr(),
            places: self.places.ptr(),
            runs: self.runs.ptr(),
            taken: self.counters.ptr().window(1, 1),
        };
        let blocks = (BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors()) as u32;
        // SAFETY: guaranteed by the caller. The scratch holds a batch, and each launch makes what
        // the next reads.
        unsafe {
            device.clear(sample.votes.for_slabs)?;
            device.stage("mesh/survey", || device.for_each(&BUILTIN, &Survey(all)))?;
            for first in (0..count).step_by(self.places.len()) {
                let (mut batch, range) = (all, || first..first + self.places.len());
                let Sample { points, values, .. } = &mut batch.sample;
                points.coordinates = points.coordinates.map(|all: Ptr<T>| all.part(range()));
                (points.first, *values) = (first as u64, values.part(range()));
                let by_chunk = (batch.chunks() as u32).min(blocks);
                device.stage("mesh/sort chunks", || {
                    device.launch(&BUILTIN, by_chunk, &SortChunks(batch))
                })?;
                device.stage("mesh/gather runs", || {
                    device.clear(batch.taken)?;
                    device.launch(&BUILTIN, blocks, &GatherRuns::<_, ORDER>(batch))
                })?;
                device.stage("mesh/unsort", || {
                    device.launch(&BUILTIN, by_chunk, &Unsort(batch))
                })?;
            }
        }
        Ok(sample.votes)
    }
}
