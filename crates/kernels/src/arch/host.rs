//! The implementation of `arch` on the CPU and in the emulator.

use core::panic::Location;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, AtomicU64, fence};
use std::format;

use crate::arch::emulator::fail;
pub use crate::arch::emulator::thread::{
    ballot, block_index, block_size, grid_size, shared_memory, shuffle, sync_block, sync_warp,
    thread_index,
};

#[inline(always)]
#[track_caller]
pub fn check_access<T>(address_and_stride: u64, index: usize, len: usize) {
    #[cold]
    #[track_caller]
    fn report(index: usize, len: usize) -> ! {
        let place = Location::caller();
        fail(if index < len {
            format!("misaligned access at {place}")
        } else {
            format!("index {index} is out of bounds for {len} elements at {place}")
        })
    }
    if index >= len || !address_and_stride.is_multiple_of(align_of::<T>() as u64) {
        report(index, len);
    }
}

#[inline(always)]
#[track_caller]
pub fn check_window(dense: bool, end: usize, len: usize) {
    if !dense || end > len {
        let place = Location::caller();
        fail(format!(
            "a window up to {end} is out of bounds for {len} elements, or they are not contiguous, at {place}"
        ));
    }
}

#[inline(always)]
pub unsafe fn load<T>(from: *mut T, _shared: bool) -> T {
    // SAFETY: the caller promises a live element that nothing writes meanwhile.
    unsafe { from.read() }
}

#[inline(always)]
pub unsafe fn store<T>(to: *mut T, _shared: bool, value: T) {
    // SAFETY: the caller promises a live element that nothing touches meanwhile.
    unsafe { to.write(value) }
}

#[inline(always)]
pub fn device_fence() {
    fence(SeqCst);
}

#[inline(always)]
pub unsafe fn compare_exchange_u32(to: *mut u32, expected: u32, new: u32) -> u32 {
    // SAFETY: the caller promises a live element that only atomics touch.
    let word = unsafe { AtomicU32::from_ptr(to) };
    let (Ok(old) | Err(old)) = word.compare_exchange(expected, new, Relaxed, Relaxed);
    old
}

#[inline(always)]
pub unsafe fn fetch_add_u32(to: *mut u32, value: u32) -> u32 {
    // SAFETY: the caller promises a live element that only atomics touch.
    unsafe { AtomicU32::from_ptr(to) }.fetch_add(value, Relaxed)
}

macro_rules! relaxed {
    ($load:ident, $store:ident, $type:ty, $atomic:ty) => {
        #[inline(always)]
        pub unsafe fn $load(from: *mut $type) -> $type {
            // SAFETY: the caller promises a live element that only atomics touch.
            unsafe { <$atomic>::from_ptr(from) }.load(Relaxed)
        }

        #[inline(always)]
        pub unsafe fn $store(to: *mut $type, value: $type) {
            // SAFETY: the caller promises a live element that only atomics touch.
            unsafe { <$atomic>::from_ptr(to) }.store(value, Relaxed);
        }
    };
}

relaxed!(load_u32, store_u32, u32, AtomicU32);
relaxed!(load_u64, store_u64, u64, AtomicU64);

#[inline(always)]
pub unsafe fn add_u32(to: *mut u32, value: u32) {
    // SAFETY: the caller's promise.
    unsafe { fetch_add_u32(to, value) };
}

#[inline(always)]
pub unsafe fn fetch_add_shared(counter: *mut u32, value: u32) -> u32 {
    // SAFETY: the caller promises a live element, and a block's emulated threads run one at a time.
    unsafe { counter.replace((*counter).wrapping_add(value)) }
}

#[inline(always)]
pub unsafe fn increment_shared(counter: *mut u32) {
    // SAFETY: the caller's promise.
    unsafe { fetch_add_shared(counter, 1) };
}

#[inline(always)]
pub unsafe fn add_f32(to: *mut f32, value: f32) {
    // SAFETY: the caller promises a live element that only atomics touch.
    let bits = unsafe { AtomicU32::from_ptr(to.cast()) };
    bits.update(Relaxed, Relaxed, |old| {
        (f32::from_bits(old) + value).to_bits()
    });
}

#[inline(always)]
pub unsafe fn add_u64(to: *mut u64, value: u64) {
    // SAFETY: the caller promises a live element that only atomics touch.
    unsafe { AtomicU64::from_ptr(to) }.fetch_add(value, Relaxed);
}

#[inline(always)]
pub unsafe fn min_u64(to: *mut u64, value: u64) {
    // SAFETY: the caller promises a live element that only atomics touch.
    unsafe { AtomicU64::from_ptr(to) }.fetch_min(value, Relaxed);
}

#[inline(always)]
pub unsafe fn add_f64(to: *mut f64, value: f64) {
    // SAFETY: the caller promises a live element that only atomics touch.
    let bits = unsafe { AtomicU64::from_ptr(to.cast()) };
    bits.update(Relaxed, Relaxed, |old| {
        (f64::from_bits(old) + value).to_bits()
    });
}

#[inline(always)]
pub fn inverse_sqrt_f32(value: f32) -> f32 {
    1.0 / value.sqrt()
}

#[inline(always)]
pub fn inverse_sqrt_f64(value: f64) -> f64 {
    1.0 / value.sqrt()
}

#[inline(always)]
pub fn reciprocal_f32(value: f32) -> f32 {
    1.0 / value
}

#[inline(always)]
pub fn reciprocal_f64(value: f64) -> f64 {
    1.0 / value
}

#[inline(always)]
pub fn rough_sqrt(value: f32) -> f32 {
    value.sqrt()
}

#[inline(always)]
pub fn log2_f32(value: f32) -> f32 {
    value.log2()
}

/// eˣ = 2ⁿ eʳ with |r| ≤ ln(2)/2. A call of `std`'s would keep a loop from becoming SIMD.
#[inline(always)]
pub fn exp_f32(value: f32) -> f32 {
    use core::f32::consts::{LN_2, LOG2_E};
    // Adding this rounds to an integer, and leaves that plus the exponent's bias in the low bits.
    const MAGIC: f32 = 12_582_912.0 + 127.0;
    let value = value.clamp(-88.0, 89.0);
    let biased = value.mul_add(LOG2_E, MAGIC);
    let (rest, mut sum) = ((biased - MAGIC).mul_add(-LN_2, value), 1.0f32 / 5040.0);
    for coefficient in [
        1.0 / 720.0,
        1.0 / 120.0,
        1.0 / 24.0,
        1.0 / 6.0,
        0.5,
        1.0,
        1.0,
    ] {
        sum = sum.mul_add(rest, coefficient);
    }
    sum * f32::from_bits(biased.to_bits() << 23)
}
