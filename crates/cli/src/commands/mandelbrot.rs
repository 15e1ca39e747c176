use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::Real;
use corpuscle_io::picture::{ColorMap, Picture};
use corpuscle_io::{check_writable, npy};

use super::Job;
use crate::context::Context;
use crate::values;

#[derive(Args)]
pub struct Mandelbrot {
    /// Columns
    #[arg(long, value_name = "W", default_value = "1000")]
    width: NonZeroUsize,
    /// Rows
    #[arg(long, value_name = "H", default_value = "2000")]
    height: NonZeroUsize,
    /// The count of a point that never escapes
    #[arg(long, value_name = "N", default_value_t = 255)]
    iterations: u32,
    /// The range of the real part
    #[arg(long, value_name = "FROM,TO", default_value = "-2,1")]
    #[arg(value_parser = values::interval, allow_hyphen_values = true)]
    real: Range<f64>,
    /// The range of the imaginary part
    #[arg(long, value_name = "FROM,TO", default_value = "-1,1")]
    #[arg(value_parser = values::interval, allow_hyphen_values = true)]
    imaginary: Range<f64>,
    /// A picture (.png, .ppm, .bmp), or the counts by [row][column] (.npy)
    #[arg(short, long, value_name = "FILE", default_value = "mandelbrot.png")]
    #[arg(value_parser = values::file_of_type(&["png", "ppm", "bmp", "npy"]))]
    output: PathBuf,
}

impl Job for Mandelbrot {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        check_writable(&self.output)?;
        let (width, height) = (self.width.get(), self.height.get());
        let resolves = |range: &Range<f64>, pixels: usize| {
            let (far, step) = (
                range.start.abs().max(range.end.abs()),
                (range.end - range.start).abs() / pixels as f64,
            );
            T::from_f64(far + step / 2.0) != T::from_f64(far)
        };
        if !resolves(&self.real, width) || !resolves(&self.imaginary, height) {
            say!(
                "warning: neighboring pixels are too close for {} to tell apart",
                T::NAME
            );
        }
        let counts = corpuscle::Mandelbrot::new()
            .size(width, height)
            .iterations(self.iterations)
            .region(self.real.clone(), self.imaginary.clone())
            .counts::<T>(&context.device)?;

        context.on_host("write", || {
            if values::has_extension(&self.output, &["npy"]) {
                return npy::write(&self.output, &[height, width], &counts);
            }
            // The set itself is black; around it, brightness is logarithmic in the count.
            let scale = (self.iterations as f32).ln_1p().recip();
            let level = |&count: &u32| {
                if count == self.iterations {
                    0.0
                } else {
                    (count as f32).ln_1p() * scale
                }
            };
            Picture::from_levels(width, height, counts.iter().map(level), ColorMap::Magma)?
                .save(&self.output)
        })?;
        let total: u64 = counts.iter().copied().map(u64::from).sum();
        context.report("mean_count", total as f64 / counts.len() as f64);
        context.report("output", self.output.to_string_lossy());
        Ok(())
    }
}
