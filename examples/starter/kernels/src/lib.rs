//! Compiled twice: for the CPU as any crate is, and for the GPU by ../build.rs.

#![no_std]

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::loops::{Pair, PairKernel, PairLoop, Read, Write};

/// Σ q (1/r − 1/length), over the neighbors.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Screened {
    pub length: f32,
}

impl PairKernel for Screened {
    type Real = f32;
    type Own = Write<f32>; // the potential
    type Other = Read<f32>; // the charge
    type Sum = f32;

    fn pair(&self, _: &Write<f32>, charge: &Read<f32>, pair: Pair<f32>) -> f32 {
        **charge * (pair.inverse_distance() - 1.0 / self.length)
    }

    fn finish(&self, potential: &mut Write<f32>, sum: f32) {
        potential.set(sum);
    }
}

corpuscle_kernels::export_kernels! { screened: PairLoop<Screened> }
