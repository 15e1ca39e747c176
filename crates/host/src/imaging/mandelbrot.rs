//! Escape counts of the Mandelbrot set: the host's half of the first lesson in writing a kernel.
//! The kernel itself is in the module of the same name in `corpuscle-kernels`.

use std::ops::Range;

use corpuscle_kernels::imaging::mandelbrot::Escape;

use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, host_memory};
use crate::error::require;
use crate::{Buffer, Device, Real, Result, ViewMut};

/// A rectangle of the complex plane, and its sampling.
///
/// A pixel's count is the number of iterations of z ← z² + c, from z = 0, after which |z| ≤ 2
/// still held. Counts are indexed `[row][column]`. Column i of W is at Re c = start + i·(end −
/// start)/W, and likewise for rows.
///
/// ```
/// # use corpuscle::{Device, Mandelbrot};
/// let counts = Mandelbrot::new().size(3, 2).counts::<f64>(&Device::cpu())?;
/// assert_eq!(counts, [0, 2, 255, 255, 255, 255]);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Mandelbrot {
    columns: usize,
    rows: usize,
    iterations: u32,
    real: Range<f64>,
    imaginary: Range<f64>,
}

impl Default for Mandelbrot {
    fn default() -> Self {
        Self {
            columns: 1000,
            rows: 2000,
            iterations: 255,
            real: -2.0..1.0,
            imaginary: -1.0..1.0,
        }
    }
}

impl Mandelbrot {
    /// 1000 columns, 2000 rows and 255 iterations over [−2, 1] × [−1, 1].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the image size, which must be under 2³² pixels in total.
    pub fn size(self, columns: usize, rows: usize) -> Self {
        Self {
            columns,
            rows,
            ..self
        }
    }

    /// Sets the iteration limit, which is the count of a point that never escapes.
    pub fn iterations(self, iterations: u32) -> Self {
        Self { iterations, ..self }
    }

    /// Sets the rectangle of the complex plane.
    pub fn region(self, real: Range<f64>, imaginary: Range<f64>) -> Self {
        Self {
            real,
            imaginary,
            ..self
        }
    }

    /// The device memory that [`plan`](Self::plan) allocates.
    pub fn scratch_bytes<T: Real>(&self, _device: &Device) -> u64 {
        bytes_of::<T>(self.columns.saturating_add(self.rows))
    }

    fn pixels(&self) -> Result<usize> {
        let pixels = self.columns.saturating_mul(self.rows);
        let (size, fits) = (
            (self.columns, self.rows),
            (1..=u32::MAX as usize).contains(&pixels),
        );
        require(
            fits,
            "the size",
            size,
            "at least one pixel and fewer than 2^32",
        )?;
        Ok(pixels)
    }

    /// Prepares to iterate in the precision `T`. Waits.
    pub fn plan<T: Real>(&self, device: &Device) -> Result<MandelbrotPlan<T>> {
        self.pixels()?;
        device.check_memory(self.scratch_bytes::<T>(device))?;
        let axis = |name, range: &Range<f64>, len: usize| {
            let span = range.end - range.start;
            // Dividing last, and in f64, puts the middle row exactly on the real axis.
            let at = |index: usize| T::from_f64(range.start + span * index as f64 / len as f64);
            require(
                at(0).is_finite() && at(len).is_finite(),
                name,
                range,
                "finite",
            )?;
            device.upload(&host_memory::collect((0..len).map(at))?)
        };
        Ok(MandelbrotPlan {
            columns: axis("the real range", &self.real, self.columns)?,
            rows: axis("the imaginary range", &self.imaginary, self.rows)?,
            iterations: self.iterations,
        })
    }

    /// Computes the counts in one call, and returns them on the host. Waits.
    pub fn counts<T: Real>(&self, device: &Device) -> Result<Vec<u32>> {
        let pixels = self.pixels()?;
        device.check_memory(self.scratch_bytes::<T>(device) + bytes_of::<u32>(pixels))?;
        let mut counts = Buffer::scratch(device, pixels)?;
        self.plan::<T>(device)?.run(counts.view_mut())?;
        counts.to_vec()
    }
}

/// A [`Mandelbrot`] ready to run on a device.
#[derive(Debug)]
pub struct MandelbrotPlan<T: Real> {
    columns: Buffer<T>,
    rows: Buffer<T>,
    iterations: u32,
}

impl<T: Real> MandelbrotPlan<T> {
    /// Enqueues filling `counts`, which has one element for each pixel.
    #[inline(never)]
    pub fn run(&mut self, counts: ViewMut<'_, u32>) -> Result<()> {
        let device = self.columns.device();
        let pixels = self.columns.len() * self.rows.len();
        // Step 4. Fill in the kernel's struct. Its type picks the entry in the PTX.
        let kernel = Escape {
            columns: self.columns.ptr(),
            rows: self.rows.ptr(),
            counts: counts.view().checked("counts", device, pixels)?,
            iterations: self.iterations.into(),
        };
        // SAFETY: all three arrays are on this device, and `counts` is exclusive and of the right
        // length. The launch only enqueues, but a buffer that is dropped is freed after it.
        device.stage("mandelbrot", || unsafe {
            device.for_each(&BUILTIN, &kernel)
        })
    }
}
