//! The direct sum on the CPU's cores.
//!
//! The triangle of pairs is halved recursively into pieces that share no body, so each pair is
//! evaluated once with no atomics, and the order of every sum depends on N alone.

use corpuscle_kernels::gravity::Units;
use rayon::prelude::*;

use super::cpu_leaf::{CHUNK, Chunk, LEAF_CHUNKS, Leaf, LeafSources, Sums};
use super::plan::{Job, Shape};
use crate::device::buffer::bytes_of;
use crate::{Body, Buffer, Device, Real, Result};

pub(super) struct CpuSum<T: Real> {
    sources: Buffer<Chunk<T>>,
    targets: Buffer<Chunk<T>>,
    sums: Buffer<Sums>,
}

/// The lengths of a [`CpuSum`]'s buffers.
fn chunks(shape: Shape) -> [usize; 3] {
    [
        shape.sources,
        shape.targets.unwrap_or(0),
        shape.target_count(),
    ]
    .map(|count| count.div_ceil(CHUNK))
}

impl<T: Real> CpuSum<T> {
    pub fn bytes_needed(shape: Shape) -> u64 {
        let [sources, targets, sums] = chunks(shape);
        bytes_of::<Chunk<T>>(sources + targets) + bytes_of::<Sums>(sums)
    }

    pub fn new(device: &Device, shape: Shape) -> Result<Self> {
        let [sources, targets, sums] = chunks(shape);
        Ok(Self {
            sources: Buffer::scratch(device, sources)?,
            targets: Buffer::scratch(device, targets)?,
            sums: Buffer::scratch(device, sums)?,
        })
    }

    /// # Safety
    /// The job's pointers are live host memory, and it has a target.
    pub unsafe fn run(&mut self, job: &Job<T>) -> Result<()> {
        let [sources, targets, sums] = chunks(job.shape);
        let sources = self.sources.reserve_slice(sources)?;
        let targets = self.targets.reserve_slice(targets)?;
        let sums = self.sums.reserve_slice(sums)?;
        // SAFETY: the caller's promise; the inputs are only read, within their lengths.
        let units: Units = unsafe {
            let units = job.units.read(0);
            pack(sources, |index| job.sources.body(index, &units));
            pack(targets, |index| units.target(job.targets, index));
            units
        };
        sums.fill(Sums::default());

        let pairs = Pairs {
            leaf: Leaf {
                softening_squared: T::from_f64(units.softening_squared),
                guarded: !units.softened(),
                potentials: !job.outputs.potentials.is_empty(),
            },
            // Small leaves keep many cores busy on a small N; large ones have less overhead.
            leaf_chunks: (sources.len() / 64).clamp(LEAF_CHUNKS / 8, LEAF_CHUNKS),
        };
        match job.shape.targets {
            None => pairs.among(Part {
                bodies: sources,
                sums,
            }),
            Some(_) => pairs.onto(targets, sums, sources),
        }

        (0..job.shape.target_count())
            .into_par_iter()
            .with_min_len(4096)
            .for_each(|target| {
                let total = sums[target / CHUNK].map(|component| component[target % CHUNK]);
                // SAFETY: the caller's promise, and each target is stored once.
                unsafe { job.outputs.store(target, total, &units) }
            });
        Ok(())
    }
}

fn pack<T: Real>(chunks: &mut [Chunk<T>], body: impl Fn(usize) -> Body<T> + Sync) {
    chunks
        .par_iter_mut()
        .enumerate()
        .with_min_len(256)
        .for_each(|(index, [x, y, z, mass])| {
            for lane in 0..CHUNK {
                let body = body(index * CHUNK + lane);
                ([x[lane], y[lane], z[lane]], mass[lane]) = (body.position, body.mass);
            }
        });
}

/// Some bodies, and their sums.
struct Part<'a, T> {
    bodies: &'a [Chunk<T>],
    sums: &'a mut [Sums],
}

impl<T> Part<'_, T> {
    fn halves(&mut self) -> (Part<'_, T>, Part<'_, T>) {
        let middle = self.bodies.len() / 2;
        let (bodies, sums) = (self.bodies.split_at(middle), self.sums.split_at_mut(middle));
        (
            Part {
                bodies: bodies.0,
                sums: sums.0,
            },
            Part {
                bodies: bodies.1,
                sums: sums.1,
            },
        )
    }
}

struct Pairs<T> {
    leaf: Leaf<T>,
    leaf_chunks: usize,
}

impl<T: Real> Pairs<T> {
    fn among(&self, mut part: Part<'_, T>) {
        if part.bodies.len() <= self.leaf_chunks {
            return self
                .leaf
                .run(part.bodies, part.sums, LeafSources::Themselves);
        }
        let (first, second) = part.halves();
        rayon::join(|| self.among(first), || self.among(second));
        let (first, second) = part.halves();
        self.between(first, second);
    }

    fn between(&self, mut a: Part<'_, T>, mut b: Part<'_, T>) {
        if a.bodies.len().max(b.bodies.len()) <= self.leaf_chunks {
            return self
                .leaf
                .run(a.bodies, a.sums, LeafSources::Mutual(b.bodies, b.sums));
        }
        let ((a1, a2), (b1, b2)) = (a.halves(), b.halves());
        rayon::join(|| self.between(a1, b1), || self.between(a2, b2));
        let ((a1, a2), (b1, b2)) = (a.halves(), b.halves());
        rayon::join(|| self.between(a1, b2), || self.between(a2, b1));
    }

    fn onto(&self, targets: &[Chunk<T>], sums: &mut [Sums], sources: &[Chunk<T>]) {
        targets
            .par_chunks(2)
            .zip(sums.par_chunks_mut(2))
            .for_each(|(targets, sums)| {
                for sources in sources.chunks(LEAF_CHUNKS) {
                    self.leaf.run(targets, sums, LeafSources::OneSided(sources));
                }
            });
    }
}
