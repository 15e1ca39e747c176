//! A cuFFT plan, in a device's context and on its stream.

use std::ffi::{c_int, c_longlong, c_void};
use std::ptr::null_mut;

use super::library::{Execute, ExecuteComplex, Handle, Library, Status};
use super::{Axes, Direction};
use crate::{Device, Error, Real, Result};

// The values of `cufftType`.
const R2C: c_int = 0x2a;
const C2R: c_int = 0x2c;
const D2Z: c_int = 0x6a;
const Z2D: c_int = 0x6c;
const C2C: c_int = 0x29;
const Z2Z: c_int = 0x69;

#[derive(Clone, Copy)]
enum Function {
    Real(Execute),
    Complex(ExecuteComplex),
}

fn check(call: &'static str, code: Status) -> Result<()> {
    match code {
        0 => Ok(()),
        _ => Err(Error::Fft { call, code }),
    }
}

/// One direction, out of place.
pub(super) struct Plan {
    library: &'static Library,
    device: Device,
    handle: Handle,
    direction: Direction,
    execute: Function,
    work_bytes: usize,
}

impl Plan {
    /// There are at least two nodes along the last of the axes.
    pub fn new<T: Real>(
        library: &'static Library,
        device: &Device,
        ([x, y, z], axes): ([usize; 3], Axes),
        direction: Direction,
    ) -> Result<Self> {
        let (sizes, batch) = match axes {
            Axes::All => (vec![x, y, z], 1),
            Axes::YZ => (vec![y, z], x),
            Axes::X => (vec![x], y * (z / 2 + 1)),
        };
        let mut sizes = Vec::from_iter(
            sizes
                .into_iter()
                .filter(|&size| size > 1)
                .map(|size| size as c_longlong),
        );
        let (kind, execute) = match (size_of::<T>(), axes, direction) {
            (4, Axes::X, _) => (C2C, Function::Complex(library.complex_f32)),
            (_, Axes::X, _) => (Z2Z, Function::Complex(library.complex_f64)),
            (4, _, Direction::Forward) => (R2C, Function::Real(library.forward_f32)),
            (4, _, Direction::Inverse) => (C2R, Function::Real(library.inverse_f32)),
            (_, _, Direction::Forward) => (D2Z, Function::Real(library.forward_f64)),
            (_, _, Direction::Inverse) => (Z2D, Function::Real(library.inverse_f64)),
        };
        let mut handle = 0;
        // SAFETY: writes one handle.
        let create = |_| check("cufftCreate", unsafe { (library.create)(&mut handle) });
        device.with_stream(create)?;
        let mut plan = Self {
            library,
            device: device.clone(),
            handle,
            direction,
            execute,
            work_bytes: 0,
        };
        // SAFETY: the handle is live, there are `rank` sizes, and with one GPU one work size is
        // written. Null embeddings ask for dense arrays. The plan keeps the stream's device alive.
        device.with_stream(|stream| unsafe {
            let status = (library.set_auto_allocation)(handle, 0);
            check("cufftSetAutoAllocation", status)?;
            let (rank, sizes, batch) = (
                sizes.len() as c_int,
                sizes.as_mut_ptr(),
                batch as c_longlong,
            );
            // The lines along x are interleaved.
            let (layout, stride, distance) = if axes == Axes::X {
                (sizes, batch, 1)
            } else {
                (null_mut(), 1, 0)
            };
            let work_bytes = &mut plan.work_bytes;
            let status = (library.make_plan)(
                handle, rank, sizes, layout, stride, distance, layout, stride, distance, kind,
                batch, work_bytes,
            );
            check("cufftMakePlanMany64", status)?;
            check("cufftSetStream", (library.set_stream)(handle, stream))
        })?;
        Ok(plan)
    }

    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// At least 1, so that the work area has a valid address.
    pub fn work_bytes(&self) -> usize {
        self.work_bytes.max(1)
    }

    /// # Safety
    /// `address` has [`work_bytes`](Self::work_bytes) on the device, which nothing else uses while
    /// a transform runs.
    pub unsafe fn set_work_area(&mut self, address: u64) -> Result<()> {
        self.device.with_stream(|_| {
            // SAFETY: guaranteed by the caller.
            let code = unsafe { (self.library.set_work_area)(self.handle, address as *mut c_void) };
            check("cufftSetWorkArea", code)
        })
    }

    /// Enqueues the transform, which may overwrite its input.
    ///
    /// # Safety
    /// The work area is set and live, and `from` and `to` are separate allocations of the planned
    /// size on the device.
    pub unsafe fn run(&mut self, from: u64, to: u64) -> Result<()> {
        let (handle, from, to) = (self.handle, from as *mut c_void, to as *mut c_void);
        let sign = if self.direction == Direction::Forward {
            -1
        } else {
            1
        };
        // SAFETY: guaranteed by the caller.
        self.device.with_stream(|_| unsafe {
            match self.execute {
                Function::Real((name, execute)) => check(name, execute(handle, from, to)),
                Function::Complex(execute) => {
                    check("cufftExecC2C", execute(handle, from, to, sign))
                }
            }
        })
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // Queued transforms still need the plan's tables. A drop cannot report errors.
        let _ = self.device.drain();
        let _ = self.device.with_stream(|_| {
            // SAFETY: nothing else holds the handle.
            let code = unsafe { (self.library.destroy)(self.handle) };
            check("cufftDestroy", code)
        });
    }
}
