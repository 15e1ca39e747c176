//! A transform along some axes of a rank's array, by cuFFT or on the host.

use super::library::Library;
use super::{Axes, Direction, cpu, cufft, padded_len};
use crate::device::host_memory;
use crate::{Buffer, Device, Real, Result};

pub(super) struct Pass {
    nodes: [usize; 3],
    axes: Axes,
    /// One for each direction, or none.
    pub cufft: Vec<cufft::Plan>,
    cpu: Option<Box<dyn cpu::Transform>>,
}

impl Pass {
    pub fn new<T: Real>(
        device: &Device,
        library: Option<&'static Library>,
        (nodes, axes): ([usize; 3], Axes),
        directions: &[Direction],
    ) -> Result<Self> {
        // Axes of one node are left out of cuFFT's plan. That is impossible for the last one.
        let last = nodes[if axes == Axes::X { 0 } else { 2 }];
        let library = library.filter(|_| last > 1 && padded_len(nodes) > 0);
        let plan = |library| {
            directions.iter().map(move |&direction| {
                cufft::Plan::new::<T>(library, device, (nodes, axes), direction)
            })
        };
        Ok(Self {
            nodes,
            axes,
            cufft: library.into_iter().flat_map(plan).collect::<Result<_>>()?,
            cpu: None,
        })
    }

    pub fn is_on_host(&self) -> bool {
        self.cufft.is_empty() && padded_len(self.nodes) > 0
    }

    pub fn prepare<T: Real>(&mut self) {
        self.cpu = self
            .is_on_host()
            .then(|| cpu::plan(self.nodes, self.axes, size_of::<T>()));
    }

    /// Leaves the result in `data`. A GPU's plans have their work area, and `spare` is as long as `data` unless
    /// a GPU's array is transformed on the host.
    pub fn run<T: Real>(
        &mut self,
        direction: Direction,
        data: &mut Buffer<T>,
        spare: &mut Buffer<T>,
    ) -> Result<()> {
        let len = padded_len(self.nodes);
        match (
            &self.cpu,
            self.cufft
                .iter_mut()
                .find(|plan| plan.direction() == direction),
        ) {
            _ if len == 0 => return Ok(()),
            (Some(cpu), _) if data.device().has_own_memory() => {
                return self.through_host(&**cpu, direction, data);
            }
            (Some(cpu), _) => cpu.run(
                direction,
                bytemuck::cast_slice_mut(data.reserve_slice(len)?),
                bytemuck::cast_slice_mut(spare.reserve_slice(len)?),
            ),
            (None, plan) => {
                let plan = plan.expect("the choice names each direction that is run");
                // SAFETY: two buffers of the plan's device and size, both borrowed exclusively.
                unsafe { plan.run(data.ptr().address(), spare.ptr().address())? }
            }
        }
        std::mem::swap(data, spare);
        Ok(())
    }

    /// Waits, but does not report faults.
    fn through_host<T: Real>(
        &self,
        cpu: &dyn cpu::Transform,
        direction: Direction,
        data: &mut Buffer<T>,
    ) -> Result<()> {
        let (values, padded) = (self.nodes.iter().product(), padded_len(self.nodes));
        let (given, made) = match (self.axes, direction) {
            (Axes::X, _) => (padded, padded),
            (_, Direction::Forward) => (values, padded),
            (_, Direction::Inverse) => (padded, values),
        };
        let (mut from, mut to) = (
            host_memory::zeros::<T>(given)?,
            host_memory::zeros::<T>(made)?,
        );
        // SAFETY: a part of the buffer, as long as `from`.
        unsafe { (data.device()).download(data.ptr().part(0..given), &mut from)? };
        cpu.run(
            direction,
            bytemuck::cast_slice_mut(&mut from),
            bytemuck::cast_slice_mut(&mut to),
        );
        data.view_mut().slice(..made)?.write(&to)
    }
}
