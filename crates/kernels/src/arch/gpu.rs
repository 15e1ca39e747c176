//! The implementation of `arch` on the GPU.
//!
//! Barriers and shuffles are LLVM intrinsics, not `asm!`: only intrinsics are marked convergent,
//! which keeps LLVM from duplicating them across a branch.

use core::arch::{asm, global_asm};

use crate::{Kernel, Number};

#[path = "gpu_memory.rs"]
mod memory;
pub use memory::{load, store};

const ALL_LANES: u32 = u32::MAX;

/// Imports from LLVM, with the calling convention that this compiler requires: see build.rs.
macro_rules! import_intrinsics {
    ($($imports:tt)*) => {
        core::cfg_select! {
            has_llvm_intrinsic_abi => { unsafe extern "llvm-intrinsic" { $($imports)* } }
            _ => { unsafe extern "C" { $($imports)* } }
        }
    };
}

import_intrinsics! {
    #[link_name = "llvm.nvvm.read.ptx.sreg.tid.x"]
    safe fn tid() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ctaid.x"]
    safe fn ctaid() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.ntid.x"]
    safe fn ntid() -> u32;
    #[link_name = "llvm.nvvm.read.ptx.sreg.nctaid.x"]
    safe fn nctaid() -> u32;
    #[link_name = "llvm.nvvm.barrier.cta.sync.aligned.all"]
    fn barrier(name: u32);
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn warp_barrier(lanes: u32);
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shuffle_word(lanes: u32, value: u32, source: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    fn vote(lanes: u32, yes: bool) -> u32;
    #[link_name = "llvm.nvvm.membar.gl"]
    safe fn membar();
    #[link_name = "llvm.nvvm.rsqrt.approx.ftz.f"]
    safe fn rsqrt_f32(value: f32) -> f32;
    #[link_name = "llvm.nvvm.rcp.approx.ftz.f"]
    safe fn rcp_f32(value: f32) -> f32;
    #[link_name = "llvm.nvvm.rcp.approx.ftz.d"]
    safe fn approximate_rcp_f64(value: f64) -> f64;
    #[link_name = "llvm.nvvm.lg2.approx.ftz.f"]
    safe fn lg2_f32(value: f32) -> f32;
    #[link_name = "llvm.nvvm.ex2.approx.ftz.f"]
    safe fn ex2_f32(value: f32) -> f32;
    #[link_name = "llvm.nvvm.rsqrt.approx.ftz.d"]
    safe fn approximate_rsqrt_f64(value: f64) -> f64;
}

global_asm!(".extern .shared .align 16 .b8 corpuscle_shared[];");

/// The body of every PTX entry.
///
/// # Safety
/// As for [`Kernel::run`].
#[inline(always)]
pub unsafe fn enter<K: Kernel>(kernel: &K) {
    // SAFETY: the `asm!`s only emit comments, for corpuscle-build and the host. The caller upholds
    // the contract of `run`.
    unsafe {
        asm!(
            "// launch bounds: .maxntid {} .minnctapersm {}",
            const K::BLOCK,
            const K::RESIDENT_BLOCKS,
            options(nomem, nostack),
        );
        asm!("// layout: {}", const crate::fingerprint::<K>(), options(nomem, nostack));
        kernel.run();
    }
}

#[inline(always)]
pub fn thread_index() -> u32 {
    tid()
}

#[inline(always)]
pub fn block_index() -> u32 {
    ctaid()
}

#[inline(always)]
pub fn block_size() -> u32 {
    ntid()
}

#[inline(always)]
pub fn grid_size() -> u32 {
    nctaid()
}

#[inline(always)]
pub unsafe fn sync_block() {
    // SAFETY: the caller promises that the whole block arrives.
    unsafe { barrier(0) }
}

#[inline(always)]
pub unsafe fn sync_warp() {
    // SAFETY: the caller promises that the whole warp arrives.
    unsafe { warp_barrier(ALL_LANES) }
}

#[inline(always)]
pub unsafe fn shuffle(words: &mut [u32], source: u32) {
    for word in words {
        // SAFETY: the caller promises that the whole warp arrives.
        *word = unsafe { shuffle_word(ALL_LANES, *word, source, 31) };
    }
}

#[inline(always)]
pub unsafe fn ballot(yes: bool) -> u32 {
    // SAFETY: the caller promises that the whole warp arrives.
    unsafe { vote(ALL_LANES, yes) }
}

#[inline(always)]
pub fn device_fence() {
    membar();
}

#[inline(always)]
pub fn shared_memory(_bytes_used: usize) -> u64 {
    let address: u32;
    // SAFETY: only takes an address.
    unsafe {
        asm!("mov.u32 {}, corpuscle_shared;", out(reg32) address, options(pure, nomem, nostack));
    }
    address.into()
}

#[inline(always)]
pub unsafe fn compare_exchange_u32(to: *mut u32, expected: u32, new: u32) -> u32 {
    let old;
    // SAFETY: the caller promises a live element of global memory.
    unsafe {
        asm!(
            "atom.global.cas.b32 {}, [{}], {}, {};",
            out(reg32) old,
            in(reg64) to,
            in(reg32) expected,
            in(reg32) new,
            options(nostack),
        );
    }
    old
}

#[inline(always)]
pub unsafe fn fetch_add_u32(to: *mut u32, value: u32) -> u32 {
    let old;
    // SAFETY: the caller promises a live element of global memory.
    unsafe {
        asm!(
            "atom.global.add.u32 {}, [{}], {};",
            out(reg32) old,
            in(reg64) to,
            in(reg32) value,
            options(nostack),
        );
    }
    old
}

#[inline(always)]
pub unsafe fn increment_shared(counter: *mut u32) {
    // SAFETY: the caller promises a live element of shared memory.
    unsafe { asm!("red.shared.add.u32 [{}], 1;", in(reg32) counter as u32, options(nostack)) }
}

#[inline(always)]
pub unsafe fn fetch_add_shared(counter: *mut u32, value: u32) -> u32 {
    let old;
    // SAFETY: the caller promises a live element of shared memory.
    unsafe {
        asm!(
            "atom.shared.add.u32 {}, [{}], {};",
            out(reg32) old,
            in(reg32) counter as u32,
            in(reg32) value,
            options(nostack),
        );
    }
    old
}

macro_rules! relaxed {
    ($load:ident, $store:ident, $type:ty, $class:ident, $suffix:literal) => {
        #[inline(always)]
        pub unsafe fn $load(from: *mut $type) -> $type {
            let value;
            // SAFETY: the caller promises a live element of global memory.
            unsafe {
                asm!(
                    concat!("ld.relaxed.gpu.global.", $suffix, " {}, [{}];"),
                    out($class) value,
                    in(reg64) from,
                    options(nostack),
                );
            }
            value
        }

        #[inline(always)]
        pub unsafe fn $store(to: *mut $type, value: $type) {
            // SAFETY: the caller promises a live element of global memory.
            unsafe {
                asm!(
                    concat!("st.relaxed.gpu.global.", $suffix, " [{}], {};"),
                    in(reg64) to,
                    in($class) value,
                    options(nostack),
                );
            }
        }
    };
}

relaxed!(load_u32, store_u32, u32, reg32, "u32");
relaxed!(load_u64, store_u64, u64, reg64, "u64");

macro_rules! reduction {
    ($name:ident, $type:ty, $class:ident, $instruction:literal) => {
        #[inline(always)]
        pub unsafe fn $name(to: *mut $type, value: $type) {
            // SAFETY: the caller promises a live element of global memory.
            unsafe { asm!($instruction, in(reg64) to, in($class) value, options(nostack)) }
        }
    };
}

reduction!(add_u32, u32, reg32, "red.global.add.u32 [{}], {};");
reduction!(add_u64, u64, reg64, "red.global.add.u64 [{}], {};");
reduction!(min_u64, u64, reg64, "red.global.min.u64 [{}], {};");
reduction!(add_f32, f32, reg32, "red.global.add.f32 [{}], {};");
reduction!(add_f64, f64, reg64, "red.global.add.f64 [{}], {};");

#[inline(always)]
pub fn inverse_sqrt_f32(value: f32) -> f32 {
    rsqrt_f32(value)
}

/// The hardware gives 20 bits; one third-order step, y(1 + e/2 + 3e²/8), triples them.
#[inline(always)]
pub fn inverse_sqrt_f64(value: f64) -> f64 {
    let rough = approximate_rsqrt_f64(value);
    let error = Number::mul_add(-value, rough * rough, 1.0);
    Number::mul_add(rough * error, Number::mul_add(error, 0.375, 0.5), rough)
}

#[inline(always)]
pub fn reciprocal_f32(value: f32) -> f32 {
    rcp_f32(value)
}

/// The hardware gives 20 bits; one third-order step, y(1 + e + e²), triples them.
#[inline(always)]
pub fn reciprocal_f64(value: f64) -> f64 {
    let rough = approximate_rcp_f64(value);
    let error = Number::mul_add(-value, rough, 1.0);
    Number::mul_add(rough, Number::mul_add(error, error, error), rough)
}

/// The square root of a positive normal number, to a few units in the last place.
#[inline(always)]
pub fn rough_sqrt(value: f32) -> f32 {
    value * rsqrt_f32(value)
}

#[inline(always)]
pub fn log2_f32(value: f32) -> f32 {
    lg2_f32(value)
}

#[inline(always)]
pub fn exp_f32(value: f32) -> f32 {
    ex2_f32(value * core::f32::consts::LOG2_E)
}
