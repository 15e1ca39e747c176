//! The rows of scan, sort and compaction, on the inputs of `benches/primitives.cu`. Each gives its
//! time, and as its error the fraction of wrong elements.

use std::ops::Range;

use corpuscle::compact::CompactPlan;
use corpuscle::scan::{ScanPlan, Unsigned};
use corpuscle::sort::SortPlan;
use corpuscle::{Device, ViewMut};
use rayon::prelude::*;

use crate::Result;
use crate::inputs::random_bits;
use crate::timing::median_ms;

const SORTED: usize = 1 << 24;
/// Several times what a GPU's cache holds.
const SCANNED: usize = 1 << 26;

/// Each run needs its own copy of the input, as keys that are already sorted would be faster.
const SORT_RUNS: usize = 5;

#[derive(Clone, Copy)]
pub enum Primitive {
    Scan32,
    Scan64,
    Sort32,
    Sort64,
    /// The order of 24-bit keys, most of them small.
    SortSkewed,
    /// Half of the flags are set.
    Compact,
}

impl Primitive {
    pub fn measure(self, device: &Device) -> Result<(f64, f64)> {
        match self {
            Self::Scan32 => scan(device, |sum| sum as u32),
            Self::Scan64 => scan(device, |sum| sum),
            Self::Sort32 => sort(device, 32, SortPlan::run, |z| z as u32),
            Self::Sort64 => sort(device, 64, SortPlan::run, |z| z),
            Self::SortSkewed => sort(device, 24, SortPlan::order, |z| {
                (z >> 40 >> (z & 15)) as u32
            }),
            Self::Compact => compact(device),
        }
    }
}

fn draw<T>(len: usize, from_bits: fn(u64) -> T) -> Vec<T> {
    (0..len as u64).map(random_bits).map(from_bits).collect()
}

/// Missing and surplus elements count as wrong.
fn fraction_wrong<T: PartialEq>(found: impl IntoIterator<Item = T>, expected: &[T]) -> f64 {
    let (mut len, mut right) = (0, 0);
    for value in found {
        right += usize::from(expected.get(len) == Some(&value));
        len += 1;
    }
    1.0 - right as f64 / len.max(expected.len()) as f64
}

fn scan<T: Unsigned + PartialEq>(device: &Device, narrow: fn(u64) -> T) -> Result<(f64, f64)> {
    let on_host = draw(SCANNED, |z| (z >> 56) as u32);
    let values = device.upload(&on_host)?;
    let (mut sums, mut total) = (device.zeros(SCANNED)?, device.zeros(1)?);
    let mut plan = ScanPlan::<T>::new(device, SCANNED)?;
    let ms = median_ms(device, || {
        plan.run(values.view(), sums.view_mut(), total.view_mut())
    })?;

    let (mut expected, mut sum) = (vec![narrow(0)], 0);
    for value in on_host {
        sum += u64::from(value);
        expected.push(narrow(sum));
    }
    let found = sums.to_vec()?.into_iter().chain(total.to_vec()?);
    Ok((ms, fraction_wrong(found, &expected)))
}

/// [`SortPlan::run`] or [`SortPlan::order`].
type SortCall<K> =
    fn(&mut SortPlan<K>, ViewMut<K>, ViewMut<u32>, Range<u32>) -> corpuscle::Result<()>;

fn sort<K: Unsigned + Ord>(
    device: &Device,
    bits: u32,
    call: SortCall<K>,
    key: fn(u64) -> K,
) -> Result<(f64, f64)> {
    let (unsorted, indices) = (draw(SORTED, key), Vec::from_iter(0..SORTED as u32));
    let mut copies = Vec::new();
    for _ in 0..=SORT_RUNS {
        copies.push((device.upload(&unsorted)?, device.upload(&indices)?));
    }
    let mut plan = SortPlan::new(device, SORTED)?;
    let mut times = Vec::new();
    for (keys, values) in &mut copies {
        times
            .push(device.measure(|| call(&mut plan, keys.view_mut(), values.view_mut(), 0..bits))?);
    }
    let after_warm_up = &mut times[1..];
    after_warm_up.sort();
    let ms = after_warm_up[SORT_RUNS / 2].as_secs_f64() * 1e3;

    let mut expected: Vec<_> = unsorted.into_iter().zip(indices).collect();
    expected.par_sort_unstable();
    let (keys, values) = &copies[SORT_RUNS];
    let found = keys.to_vec()?.into_iter().zip(values.to_vec()?);
    Ok((ms, fraction_wrong(found, &expected)))
}

fn compact(device: &Device) -> Result<(f64, f64)> {
    let on_host = draw(SCANNED, |z| (z >> 63) as u32);
    let flags = device.upload(&on_host)?;
    let (mut indices, mut count) = (device.zeros(SCANNED)?, device.zeros(1)?);
    let mut plan = CompactPlan::new(device, SCANNED)?;
    let ms = median_ms(device, || {
        plan.run(flags.view(), indices.view_mut(), count.view_mut())
    })?;

    let expected =
        Vec::from_iter((0..SCANNED as u32).filter(|&index| on_host[index as usize] != 0));
    let found = indices
        .to_vec()?
        .into_iter()
        .take(count.to_vec()?[0] as usize);
    Ok((ms, fraction_wrong(found, &expected)))
}
