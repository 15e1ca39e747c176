//! Real Fourier transforms of a three-dimensional mesh.
//!
//! Values are indexed `[x][y][z]`, and modes `[x][y][z ≤ nodes/2][real, imaginary]`. The forward
//! transform sums with exp(−ik·x), and neither direction normalizes.

mod cpu;
mod cufft;
mod library;
mod search;

use corpuscle_kernels::Ptr;

use crate::device::buffer::bytes_of;
use crate::device::host_memory;
use crate::{Buffer, Device, Real, Result};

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

/// A buffer of [`padded_len`] numbers, as complex ones.
pub(crate) fn modes<T: Real>(buffer: &Buffer<T>) -> Ptr<[T; 2]> {
    Ptr::new(buffer.ptr().address(), buffer.len() / 2, 2 * size_of::<T>())
}

/// The choice of FFT library for one mesh shape, made before any memory is allocated.
pub(crate) struct FftChoice {
    device: Device,
    nodes: [usize; 3],
    cufft: Vec<cufft::Plan>,
}

impl FftChoice {
    /// `nodes` are those of a checked [`Mesh`](crate::Mesh).
    pub fn new<T: Real>(
        device: &Device,
        nodes: [usize; 3],
        directions: &[Direction],
    ) -> Result<Self> {
        let library = match device.driver_version()? {
            Some((major, _)) => library::load(major)?,
            None => None,
        };
        let mut cufft = Vec::new();
        // Axes of one node are left out of cuFFT's plan. That is impossible for z, the halved axis.
        if let Some(library) = library.filter(|_| nodes[2] > 1) {
            for &direction in directions {
                cufft.push(cufft::Plan::new::<T>(library, device, nodes, direction)?);
            }
        }
        Ok(Self {
            device: device.clone(),
            nodes,
            cufft,
        })
    }

    fn staged(&self) -> bool {
        self.device.select(|| false, || self.cufft.is_empty())
    }

    fn spare_len(&self) -> usize {
        match self.staged() {
            true => 0,
            false => padded_len(self.nodes),
        }
    }

    /// Both directions run on one stream, so they can share a work area.
    fn work_bytes(&self) -> usize {
        let sizes = self.cufft.iter().map(cufft::Plan::work_bytes);
        sizes.max().unwrap_or(0)
    }

    /// The device memory that [`build`](Self::build) allocates.
    pub fn bytes<T: Real>(&self) -> u64 {
        bytes_of::<T>(self.spare_len()) + self.work_bytes() as u64
    }

    pub fn build<T: Real>(mut self) -> Result<Fft<T>> {
        let spare = Buffer::scratch(&self.device, self.spare_len())?;
        let work = Buffer::scratch(&self.device, self.work_bytes())?;
        for plan in &mut self.cufft {
            // SAFETY: the area is large enough, and the `Fft` keeps it for these plans alone.
            unsafe { plan.set_work_area(work.ptr().address())? };
        }
        Ok(Fft {
            cpu: self
                .cufft
                .is_empty()
                .then(|| cpu::plan(self.nodes, size_of::<T>())),
            choice: self,
            spare,
            _work: work,
        })
    }
}

/// The transforms of one shape on one device.
pub(crate) struct Fft<T> {
    choice: FftChoice,
    cpu: Option<Box<dyn cpu::Transform>>,
    /// Receives each result, and is then swapped with the input.
    spare: Buffer<T>,
    _work: Buffer<u8>,
}

impl<T: Real> Fft<T> {
    /// Whether meshes are copied to the host and back, for which each transform waits.
    pub fn on_host(&self) -> bool {
        self.choice.staged()
    }

    /// Enqueues turning the values at the start of `data` into modes, or the reverse. The buffer
    /// is on this device and has [`padded_len`] elements, and its address may change.
    pub fn run(&mut self, direction: Direction, data: &mut Buffer<T>) -> Result<()> {
        let FftChoice { device, nodes, .. } = &self.choice;
        let len = padded_len(*nodes);
        assert!(data.len() == len && data.device() == device);
        match &self.cpu {
            Some(cpu) if self.on_host() => return on_host(&**cpu, *nodes, direction, data),
            Some(cpu) => cpu.run(
                direction,
                bytemuck::cast_slice_mut(data.reserve_slice(len)?),
                bytemuck::cast_slice_mut(self.spare.reserve_slice(len)?),
            ),
            None => {
                let mut plans = self.choice.cufft.iter_mut();
                let plan = plans.find(|plan| plan.direction() == direction);
                let plan = plan.expect("the choice names each direction that is run");
                // SAFETY: two buffers of the plan's device and size, both borrowed exclusively,
                // and `build` has set the work area.
                unsafe { plan.run(data.ptr().address(), self.spare.ptr().address())? }
            }
        }
        std::mem::swap(data, &mut self.spare);
        Ok(())
    }
}

/// Transforms a device buffer on the host. Waits, but does not report faults.
fn on_host<T: Real>(
    cpu: &dyn cpu::Transform,
    nodes: [usize; 3],
    direction: Direction,
    data: &mut Buffer<T>,
) -> Result<()> {
    let (values, padded) = (nodes.iter().product(), data.len());
    let (given, made) = match direction {
        Direction::Forward => (values, padded),
        Direction::Inverse => (padded, values),
    };
    let mut from = host_memory::zeros::<T>(given)?;
    let mut to = host_memory::zeros::<T>(made)?;
    // SAFETY: a part of the buffer, as long as `from`.
    unsafe { (data.device()).download(data.ptr().part(0..given), &mut from)? };
    cpu.run(
        direction,
        bytemuck::cast_slice_mut(&mut from),
        bytemuck::cast_slice_mut(&mut to),
    );
    data.view_mut().slice(..made)?.write(&to)
}

#[cfg(test)]
mod tests;
