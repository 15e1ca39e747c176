//! `mandelbrot`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_workflows::mandelbrot;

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
    #[arg(value_parser = values::list::<2>, allow_hyphen_values = true)]
    real: [f64; 2],
    /// The range of the imaginary part
    #[arg(long, value_name = "FROM,TO", default_value = "-1,1")]
    #[arg(value_parser = values::list::<2>, allow_hyphen_values = true)]
    imaginary: [f64; 2],
    /// A picture (.png, .ppm, .bmp), or the counts by [row][column] (.npy)
    #[arg(short, long, value_name = "FILE", default_value = "mandelbrot.png")]
    output: PathBuf,
}

impl Mandelbrot {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let job = mandelbrot::Mandelbrot {
            width: self.width.get(),
            height: self.height.get(),
            iterations: self.iterations,
            real: self.real[0]..self.real[1],
            imaginary: self.imaginary[0]..self.imaginary[1],
            output: Some(self.output),
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
