//! Escape counts of the Mandelbrot set.

use std::ops::Range;
use std::path::{Path, PathBuf};

use corpuscle::Real;
use corpuscle_io::npy;
use corpuscle_io::picture::{ColorMap, Picture};
use serde::Serialize;

use crate::outputs::{Outputs, has_extension, lossy_path};
use crate::precision::rounding_at;
use crate::{Context, Precision, Result};

/// Rounding may move a point by this share of a pixel.
const MAX_ROUNDING: f64 = 1e-2;

/// Computes escape counts of the Mandelbrot set.
#[derive(Clone, Debug)]
pub struct Mandelbrot {
    /// Columns.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// The count of a point that never escapes.
    pub iterations: u32,
    /// The range of the real part.
    pub real: Range<f64>,
    /// The range of the imaginary part.
    pub imaginary: Range<f64>,
    /// A picture (`.png`, `.ppm`, `.bmp`), or the counts (`.npy`).
    pub output: Option<PathBuf>,
}

impl Default for Mandelbrot {
    fn default() -> Self {
        Self {
            width: 1000,
            height: 2000,
            iterations: 255,
            real: -2.0..1.0,
            imaginary: -1.0..1.0,
            output: None,
        }
    }
}

/// The result of [`Mandelbrot`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct EscapeCounts {
    /// That of the iteration.
    pub precision: Precision,
    /// Over all pixels.
    pub mean_count: f64,
    /// The file that was written.
    #[serde(serialize_with = "lossy_path")]
    pub output: Option<PathBuf>,
    /// By row and column.
    #[serde(skip)]
    pub counts: Vec<u32>,
}

impl Mandelbrot {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<EscapeCounts> {
        Outputs::new(context, Path::new(""))
            .results(&self.output, &["png", "ppm", "bmp", "npy"])?;
        let (precision, counts) = in_precision!(context, T => self.counts::<T>(context))?;
        if let Some(path) = &self.output {
            context.timed("write", || self.write(path, &counts))?;
        }
        let total: u64 = counts.iter().copied().map(u64::from).sum();
        Ok(EscapeCounts {
            precision,
            mean_count: total as f64 / counts.len() as f64,
            output: self.output.clone(),
            counts,
        })
    }

    fn counts<T: Real>(&self, context: &Context) -> Result<(Precision, Vec<u32>)> {
        let in_pixels = |range: &Range<f64>, pixels: usize| {
            let pixel = (range.end - range.start).abs() / pixels as f64;
            rounding_at::<T>(range.start.abs().max(range.end.abs())) / pixel
        };
        let rounding =
            in_pixels(&self.real, self.width).max(in_pixels(&self.imaginary, self.height));
        context.require_accuracy::<T>(|| {
            Ok((rounding > MAX_ROUNDING).then_some("blurs the pixels"))
        })?;
        if Precision::of::<T>() == Precision::F64 && rounding > 0.5 {
            context.warn("neighboring pixels are too close even for f64 to tell apart");
        }
        let set = corpuscle::Mandelbrot::new().size(self.width, self.height);
        let set =
            (set.iterations(self.iterations)).region(self.real.clone(), self.imaginary.clone());
        Ok((Precision::of::<T>(), set.counts::<T>(context.device()?)?))
    }

    fn write(&self, path: &Path, counts: &[u32]) -> corpuscle_io::Result<()> {
        if has_extension(path, &["npy"]) {
            return npy::write(path, &[self.height, self.width], counts);
        }
        // The set itself is black; around it, brightness is logarithmic in the count.
        let scale = (self.iterations as f32).ln_1p().recip();
        let level = |&count: &u32| match count == self.iterations {
            true => 0.0,
            false => (count as f32).ln_1p() * scale,
        };
        Picture::from_levels(
            self.width,
            self.height,
            counts.iter().map(level),
            ColorMap::Magma,
        )?
        .save(path)
    }
}
