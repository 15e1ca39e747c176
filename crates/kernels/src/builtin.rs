//! The kernels that the `corpuscle` crate launches.

#![cfg(any(not(target_arch = "nvptx64"), feature = "builtin-entries"))]

use crate::Each;
use crate::gravity::{Pack, Sum, Survey, Unpack};
use crate::leapfrog::{KickDrift, Tally};
use crate::mandelbrot::Escape;
use crate::projection::{Classify, Gather, Heaviest, Refine, Resolve};
use crate::reduce::{Reduce, Summarize};
use crate::render::{BlurRows, Develop, Shade, Splat};

crate::export_kernels! {
    gravity_survey_f32: Reduce<Survey<f32>>,
    gravity_survey_f64: Reduce<Survey<f64>>,
    gravity_pack_f32: Each<Pack<f32>>,
    gravity_pack_f64: Each<Pack<f64>>,
    gravity_mutual_f32: Sum<f32, true, false>,
    gravity_mutual_f64: Sum<f64, true, false>,
    gravity_mutual_potential_f32: Sum<f32, true, true>,
    gravity_mutual_potential_f64: Sum<f64, true, true>,
    gravity_one_sided_f32: Sum<f32, false, false>,
    gravity_one_sided_f64: Sum<f64, false, false>,
    gravity_one_sided_potential_f32: Sum<f32, false, true>,
    gravity_one_sided_potential_f64: Sum<f64, false, true>,
    gravity_unpack_f32: Each<Unpack<f32>>,
    gravity_unpack_f64: Each<Unpack<f64>>,
    leapfrog_kick_drift_f32: Each<KickDrift<f32>>,
    leapfrog_kick_drift_f64: Each<KickDrift<f64>>,
    leapfrog_tally_f32: Reduce<Tally<f32>>,
    leapfrog_tally_f64: Reduce<Tally<f64>>,
    mandelbrot_f32: Each<Escape<f32>>,
    mandelbrot_f64: Each<Escape<f64>>,
    projection_heaviest_f32: Reduce<Heaviest<f32>>,
    projection_heaviest_f64: Reduce<Heaviest<f64>>,
    projection_classify_f32: Each<Classify<f32>>,
    projection_classify_f64: Each<Classify<f64>>,
    projection_gather_8: Gather<8>,
    projection_gather_16: Gather<16>,
    projection_gather_32: Gather<32>,
    projection_refine: Each<Refine>,
    projection_resolve_f32: Each<Resolve<f32>>,
    projection_resolve_f64: Each<Resolve<f64>>,
    reduce_summarize_f32: Reduce<Summarize<f32>>,
    reduce_summarize_f64: Reduce<Summarize<f64>>,
    render_splat_f32: Each<Splat<f32>>,
    render_splat_f64: Each<Splat<f64>>,
    render_blur_rows: Each<BlurRows>,
    render_shade: Each<Shade>,
    render_develop: Each<Develop>,
}
