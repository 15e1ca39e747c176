//! Real Fourier transforms of a three-dimensional mesh.
//!
//! Values are indexed `[x][y][z]`, and modes `[x][y][z ≤ nodes/2][real, imaginary]`. The forward
//! transform sums with exp(−ik·x), and neither direction normalizes.
//!
//! Over several ranks, each has its share of the *planes* of x among the values, and its share of the *rows* of y
//! among the modes. It transforms its planes, exchanges them for its rows, and transforms those along x.

mod cpu;
mod cufft;
mod library;
mod pass;
mod search;

use std::ops::Range;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::distributed::transpose::GroupByRank;
use corpuscle_kernels::primitives::waves::Modes;
use pass::Pass;

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::distributed::Messenger;
use crate::{Buffer, Device, Ranks, Real, Result};

/// Those that a pass transforms. Along x alone, it takes modes to modes.
#[derive(Clone, Copy, PartialEq)]
enum Axes {
    All,
    YZ,
    X,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Forward,
    Inverse,
}

/// How many numbers a buffer needs to hold a mesh's values or its modes.
pub(crate) fn padded_len([x, y, z]: [usize; 3]) -> usize {
    x * y * (z / 2 + 1) * 2
}

/// The first size from about `least` on whose transform is quick: a power of two times 1, 3 or 5.
pub(crate) fn quick_size(least: f64) -> usize {
    let least = least.round() as usize;
    let with = |odd: usize| odd * least.div_ceil(odd).next_power_of_two();
    with(1).min(with(3)).min(with(5))
}

/// A buffer's numbers, as complex ones.
fn complex<T: Real>(buffer: &Buffer<T>) -> Ptr<[T; 2]> {
    Ptr::new(buffer.ptr().address(), buffer.len() / 2, 2 * size_of::<T>())
}

/// The choice of FFT library for one mesh shape, made before any memory is allocated.
pub(crate) struct FftChoice {
    device: Device,
    ranks: Ranks,
    nodes: [usize; 3],
    passes: Vec<Pass>,
}

impl FftChoice {
    /// `nodes` are those of a checked [`Mesh`](crate::Mesh).
    pub fn new<T: Real>(
        device: &Device,
        ranks: &Ranks,
        nodes @ [x, y, z]: [usize; 3],
        directions: &[Direction],
    ) -> Result<Self> {
        let library = match device.driver_version()? {
            Some((major, _)) => library::load(major)?,
            None => None,
        };
        let shapes = match ranks.size() {
            1 => vec![(nodes, Axes::All)],
            _ => vec![
                ([ranks.share(x).len(), y, z], Axes::YZ),
                ([x, ranks.share(y).len(), z], Axes::X),
            ],
        };
        let passes = shapes
            .into_iter()
            .map(|shape| Pass::new::<T>(device, library, shape, directions));
        Ok(Self {
            device: device.clone(),
            ranks: ranks.clone(),
            nodes,
            passes: passes.collect::<Result<_>>()?,
        })
    }

    fn planes(&self) -> Range<usize> {
        self.ranks.share(self.nodes[0])
    }

    fn rows(&self) -> Range<usize> {
        self.ranks.share(self.nodes[1])
    }

    /// How many numbers a buffer needs to hold this rank's values or its modes.
    pub fn buffer_len(&self) -> usize {
        let [x, y, z] = self.nodes;
        padded_len([self.planes().len(), y, z]).max(padded_len([x, self.rows().len(), z]))
    }

    fn staged(&self) -> bool {
        self.device.has_own_memory() && self.passes.iter().any(Pass::is_on_host)
    }

    fn spare_len(&self) -> usize {
        if self.staged() && self.ranks.size() == 1 {
            0
        } else {
            self.buffer_len()
        }
    }

    /// All plans run on one stream, so they can share a work area.
    fn work_bytes(&self) -> usize {
        let plans = self.passes.iter().flat_map(|pass| &pass.cufft);
        plans.map(cufft::Plan::work_bytes).max().unwrap_or(0)
    }

    /// The device memory that [`build`](Self::build) allocates.
    pub fn bytes<T: Real>(&self) -> u64 {
        bytes_of::<T>(self.spare_len()) + self.work_bytes() as u64
    }

    pub fn build<T: Real>(mut self) -> Result<Fft<T>> {
        let spare = Buffer::scratch(&self.device, self.spare_len())?;
        let work = Buffer::scratch(&self.device, self.work_bytes())?;
        for pass in &mut self.passes {
            pass.prepare::<T>();
            for plan in &mut pass.cufft {
                // SAFETY: the area is large enough, and the `Fft` keeps it for these plans alone.
                unsafe { plan.set_work_area(work.ptr().address())? };
            }
        }
        Ok(Fft {
            messenger: Messenger::new(&self.device, &self.ranks),
            choice: self,
            spare,
            _work: work,
        })
    }
}

/// The transforms of one shape on one device.
pub(crate) struct Fft<T> {
    choice: FftChoice,
    messenger: Messenger,
    /// Receives each result, and is then swapped with the input.
    spare: Buffer<T>,
    _work: Buffer<u8>,
}

impl<T: Real> Fft<T> {
    /// Whether meshes are copied to the host and back, for which each transform waits.
    pub fn on_host(&self) -> bool {
        self.choice.staged()
    }

    /// A buffer for this rank's values or modes, with unspecified contents.
    pub fn buffer(&self) -> Result<Buffer<T>> {
        Buffer::scratch(&self.choice.device, self.choice.buffer_len())
    }

    /// The wave numbers of this rank's modes.
    pub fn layout(&self) -> Modes {
        let rows = self.choice.rows();
        Modes {
            nodes: self.choice.nodes.map(|nodes| nodes as u64),
            first_row: rows.start as u64,
            rows: rows.len() as u64,
        }
    }

    /// This rank's modes in such a [`buffer`](Self::buffer).
    pub fn modes(&self, buffer: &Buffer<T>) -> Ptr<[T; 2]> {
        let [x, _, z] = self.choice.nodes;
        complex(buffer).part(0..padded_len([x, self.choice.rows().len(), z]) / 2)
    }

    /// Enqueues turning the values at the start of such a [`buffer`](Self::buffer) into modes, or the reverse. Its
    /// address may change. With several ranks it is collective, and waits.
    pub fn run(&mut self, direction: Direction, data: &mut Buffer<T>) -> Result<()> {
        assert!(data.len() == self.choice.buffer_len() && *data.device() == self.choice.device);
        let first = if direction == Direction::Forward {
            0
        } else {
            self.choice.passes.len() - 1
        };
        self.choice.passes[first].run(direction, data, &mut self.spare)?;
        if self.choice.passes.len() == 1 {
            return Ok(());
        }
        self.transpose(direction, data)?;
        self.choice.passes[1 - first].run(direction, data, &mut self.spare)
    }

    /// From this rank's planes to its rows, or back.
    fn transpose(&mut self, direction: Direction, data: &mut Buffer<T>) -> Result<()> {
        let FftChoice {
            device,
            ranks,
            nodes: [x, y, z],
            ..
        } = &self.choice;
        let (planes, rows, columns) = (
            self.choice.planes().len(),
            self.choice.rows().len(),
            z / 2 + 1,
        );
        let lines = |own: usize, all: usize| {
            Vec::from_iter((0..ranks.size()).map(|rank| own * ranks.share_of(rank, all).len()))
        };
        let (of_planes, of_rows, line) = (
            lines(planes, *y),
            lines(rows, *x),
            columns * size_of::<[T; 2]>(),
        );
        let (own, spare) = (complex(data), complex(&self.spare));
        let group = GroupByRank {
            slab: own.part(0..planes * y * columns),
            grouped: spare,
            shape: [planes, *y, columns].map(|len| len as u64),
            ranks: ranks.size() as u64,
            is_backward: (direction == Direction::Inverse).into(),
        };
        // SAFETY: both buffers are exclusive, and each holds this rank's planes or its rows.
        unsafe {
            if direction == Direction::Forward {
                device.for_each(&BUILTIN, &group)?;
                self.messenger.exchange_rows(
                    [spare.address(), own.address()],
                    line,
                    [&of_planes, &of_rows],
                )
            } else {
                self.messenger.exchange_rows(
                    [own.address(), spare.address()],
                    line,
                    [&of_rows, &of_planes],
                )?;
                device.for_each(&BUILTIN, &group)
            }
        }
    }
}

#[cfg(test)]
mod tests;
