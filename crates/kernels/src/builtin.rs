//! The kernels that the `corpuscle` crate launches.

#![cfg(any(not(target_arch = "nvptx64"), feature = "builtin-entries"))]

use crate::Each;
use crate::compact::{ListFlags, PackFlags};
use crate::gravity::{Pack, Sum, Survey, Unpack};
use crate::leapfrog::{KickDrift, Tally};
use crate::mandelbrot::Escape;
use crate::projection::{Classify, Gather, Heaviest, Refine, Resolve};
use crate::reduce::{Reduce, Summarize};
use crate::render::{BlurRows, Develop, Shade, Splat};
use crate::scan::{ScanRows, ScanTiles, SumTiles};
use crate::sort::{CountDigits, Duplicate, ScanGroups, Scatter};

crate::export_kernels! {
    compact_pack: PackFlags,
    compact_list: ListFlags,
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
    scan_sum_u32: SumTiles<u32>,
    scan_sum_u64: SumTiles<u64>,
    scan_rows_u32: ScanRows<u32>,
    scan_rows_u64: ScanRows<u64>,
    scan_tiles_u32: ScanTiles<u32>,
    scan_tiles_u64: ScanTiles<u64>,
    sort_count_u32: CountDigits<u32>,
    sort_count_u64: CountDigits<u64>,
    sort_offsets: ScanGroups,
    sort_scatter_u32: Scatter<u32>,
    sort_scatter_u64: Scatter<u64>,
    sort_duplicate_u32: Each<Duplicate<u32>>,
    sort_duplicate_u64: Each<Duplicate<u64>>,
}
