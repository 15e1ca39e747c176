//! One module for each command.

pub mod bench;
pub mod demo;
pub mod deposit;
pub mod doctor;
pub mod forces;
pub mod generate;
pub mod info;
pub mod mandelbrot;
pub mod md;
pub mod nbody;
mod nbody_camera;
pub mod neighbors;
pub mod power;
pub mod project;
pub mod smooth;

use std::path::Path;

use anyhow::Result;
use corpuscle::{Device, DeviceKind, Real};
use corpuscle_io::{csv, map, npy};

use crate::context::{Context, Precision};

/// `f32` or `f64`, with all that commands need of them.
pub trait Scalar: Real + npy::Element + map::Element {}

impl Scalar for f32 {}
impl Scalar for f64 {}

/// Nothing moves to another device in silence.
fn note_fft_on_host(device: &Device, fft_on_host: bool) {
    if fft_on_host && device.kind() == DeviceKind::Cuda {
        say!(
            "note: cuFFT is not available for this mesh, so the Fourier transforms ran on the CPU"
        );
    }
}

fn write_csv<const N: usize>(
    path: &Path,
    names: [&str; N],
    rows: &[[f64; N]],
) -> corpuscle_io::Result<()> {
    let values: [Vec<f64>; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at]).collect());
    let columns: Vec<_> = names
        .into_iter()
        .zip(values.iter().map(Vec::as_slice))
        .collect();
    csv::write(path, &columns)
}

/// A command, written once for both precisions.
pub trait Job {
    fn run<T: Scalar>(&self, context: &mut Context) -> Result<()>;

    fn execute(&self, mut context: Context) -> Result<()> {
        match context.precision() {
            Precision::F32 => self.in_precision::<f32>(&mut context)?,
            Precision::F64 => self.in_precision::<f64>(&mut context)?,
        }
        context.finish()
    }

    fn in_precision<T: Scalar>(&self, context: &mut Context) -> Result<()> {
        context.report("precision", T::NAME);
        self.run::<T>(context)
    }
}
