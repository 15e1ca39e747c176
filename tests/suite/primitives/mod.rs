//! Scan, sort and compaction, against plain loops and the standard library's sort.

use std::fmt::Debug;
use std::ops::Range;

use corpuscle::compact::CompactPlan;
use corpuscle::scan::{ScanPlan, Unsigned};
use corpuscle::sort::SortPlan;
use corpuscle::{Device, DeviceKind, Error, Result};
use corpuscle_kernels::{primitives::compact, primitives::scan, primitives::sort};
use fastrand::Rng;

on_every_device!(
    scans_match_a_loop,
    compaction_matches_a_filter,
    sorts_of_awkward_sizes_are_stable,
    sorts_of_skewed_keys_are_stable,
    sorts_heed_only_their_bits,
    long_arrays_come_out_right,
    plans_hold_what_they_say_and_grow,
    bad_requests_are_refused,
);

/// Lies on both sides of each output, which also leaves the output aligned to nothing wider.
const GUARD: u32 = 0xDEAD_BEEF;

fn sizes_around(tile: usize) -> [usize; 10] {
    [
        0,
        1,
        2,
        31,
        33,
        257,
        tile - 1,
        tile,
        tile + 1,
        5 * tile + 77,
    ]
}

fn draw<T>(len: usize, mut one: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut random = Rng::with_seed(len as u64);
    (0..len).map(|_| one(&mut random)).collect()
}

fn narrow<T: Unsigned>(wide: u64) -> T {
    bytemuck::pod_read_unaligned(&wide.to_le_bytes()[..size_of::<T>()])
}

fn guarded<T: Unsigned>(inside: impl IntoIterator<Item = T>) -> Vec<T> {
    let guard = [T::from(GUARD)];
    guard.into_iter().chain(inside).chain(guard).collect()
}

/// Unlike `assert_eq!`, prints only the first difference.
#[track_caller]
fn assert_same<T: Unsigned>(found: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(found.len(), expected.len());
    for (index, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let (found, expected): (u64, u64) = (found.into(), expected.into());
        assert_eq!(found, expected, "element {index} of {case:?}");
    }
}

fn check_scan<T: Unsigned>(device: &Device, values: &[u32]) -> Result<()> {
    let len = values.len();
    let input = device.upload(&guarded(values.iter().copied()))?;
    let mut sums = device.upload(&vec![T::from(GUARD); len + 2])?;
    let mut total = device.upload(&[T::from(GUARD)])?;
    let (from, to) = (
        input.view().slice(1..=len)?,
        sums.view_mut().slice(1..=len)?,
    );
    ScanPlan::new(device, len)?.run(from, to, total.view_mut())?;

    let mut sum = 0;
    let expected = guarded::<T>(values.iter().map(|&value| {
        sum += u64::from(value);
        narrow(sum - u64::from(value))
    }));
    assert_same(&sums.to_vec()?, &expected, ("sums", len));
    assert_same(&total.to_vec()?, &[narrow(sum)], ("total", len));
    Ok(())
}

fn check_compaction(device: &Device, flags: &[u32]) -> Result<()> {
    let len = flags.len();
    let input = device.upload(&guarded(flags.iter().copied()))?;
    let mut indices = device.upload(&vec![GUARD; len + 2])?;
    let mut count = device.upload(&[GUARD])?;
    let (from, to) = (
        input.view().slice(1..=len)?,
        indices.view_mut().slice(1..=len)?,
    );
    CompactPlan::new(device, len)?.run(from, to, count.view_mut())?;

    let mut expected = guarded((0..len as u32).filter(|&index| flags[index as usize] != 0));
    assert_eq!(count.to_vec()?, [expected.len() as u32 - 2]);
    expected.resize(len + 2, GUARD);
    assert_same(&indices.to_vec()?, &expected, ("indices", len));
    Ok(())
}

/// Checks both `run` and `order`, on the low bits of `keys` that fit a `K`.
fn check_sort<K: Unsigned>(device: &Device, keys: &[u64], bits: Range<u32>) -> Result<()> {
    let len = keys.len();
    let mut order: Vec<usize> = (0..len).collect();
    order.sort_by_key(|&index| (u128::from(keys[index]) % (1 << bits.end)) >> bits.start);
    let sorted = guarded::<K>(order.iter().map(|&index| narrow(keys[index])));
    let payload = draw(len, |random| random.u32(..));

    let mut plan = SortPlan::<K>::new(device, len)?;
    for with_values in [true, false] {
        let mut keys = device.upload(&guarded::<K>(keys.iter().map(|&key| narrow(key))))?;
        let mut values = device.upload(&guarded(payload.iter().copied()))?;
        let views = (
            keys.view_mut().slice(1..=len)?,
            values.view_mut().slice(1..=len)?,
        );
        let expected = if with_values {
            plan.run(views.0, views.1, bits.clone())?;
            guarded(order.iter().map(|&index| payload[index]))
        } else {
            plan.order(views.0, views.1, bits.clone())?;
            guarded(order.iter().map(|&index| index as u32))
        };
        assert_same(&keys.to_vec()?, &sorted, ("keys", len, &bits, with_values));
        assert_same(
            &values.to_vec()?,
            &expected,
            ("values", len, &bits, with_values),
        );
    }
    Ok(())
}

fn scans_match_a_loop(device: &Device) -> Result<()> {
    for len in sizes_around(scan::TILE_LEN) {
        for values in [draw(len, |random| random.u32(..)), vec![u32::MAX; len]] {
            check_scan::<u32>(device, &values)?;
            check_scan::<u64>(device, &values)?;
        }
    }
    Ok(())
}

fn compaction_matches_a_filter(device: &Device) -> Result<()> {
    for len in sizes_around(compact::TILE) {
        for share in [0.0, 0.001, 0.5, 1.0] {
            let flag = |random: &mut Rng| u32::from(random.f64() < share) << random.u32(..32);
            check_compaction(device, &draw(len, flag))?;
        }
    }
    Ok(())
}

fn sorts_of_awkward_sizes_are_stable(device: &Device) -> Result<()> {
    let keys = |len| draw(len, |random| random.u64(..));
    for len in sizes_around(sort::tile_len::<u32>()) {
        check_sort::<u32>(device, &keys(len), 0..11)?;
    }
    for len in sizes_around(sort::tile_len::<u64>()) {
        check_sort::<u64>(device, &keys(len), 24..40)?;
    }
    Ok(())
}

fn sorts_of_skewed_keys_are_stable(device: &Device) -> Result<()> {
    let len = 4 * sort::tile_len::<u32>() + 1000;
    for keys in [
        vec![0; len],
        // The same as the padding of the last tile.
        vec![u64::MAX; len],
        draw(len, |random| random.u64(..1 << 24) >> random.u32(..24)),
        draw(len, |random| {
            if random.u8(..) == 0 {
                random.u64(..)
            } else {
                77
            }
        }),
        (0..len as u64).rev().collect(),
    ] {
        check_sort::<u32>(device, &keys, 0..24)?;
    }
    Ok(())
}

fn sorts_heed_only_their_bits(device: &Device) -> Result<()> {
    let keys = draw(2500, |random| random.u64(..));
    for bits in [
        0..0,
        32..32,
        0..1,
        31..32,
        3..11,
        5..14,
        0..18,
        7..32,
        0..32,
    ] {
        check_sort::<u32>(device, &keys, bits)?;
    }
    for bits in [64..64, 63..64, 29..35, 10..50, 0..63, 0..64] {
        check_sort::<u64>(device, &keys, bits)?;
    }
    Ok(())
}

/// So many tiles that a GPU cannot run them all at once.
fn long_arrays_come_out_right(device: &Device) -> Result<()> {
    let tiles = if device.kind() == DeviceKind::Emulated {
        70
    } else {
        2000
    };
    let values = draw(scan::TILE_LEN * tiles + 5, |random| random.u32(..4));
    check_scan::<u32>(device, &values)?;
    check_scan::<u64>(device, &values)?;
    let len = match device.kind() {
        DeviceKind::Emulated => 70_001,
        _ => 1_200_007,
    };
    check_compaction(device, &values[..len])?;
    let keys = draw(len, |random| random.u64(..) >> random.u32(..64));
    check_sort::<u32>(device, &keys, 0..20)?;
    check_sort::<u64>(device, &keys, 0..16)
}

/// Several waves of tiles, each of which looks back at those that are still running.
#[test]
#[ignore = "needs a GPU"]
fn twenty_million_keys_on_gpu() -> Result<()> {
    let keys = draw(20_000_003, |random| random.u64(..));
    check_sort::<u32>(&Device::cuda(0)?, &keys, 0..9)
}

fn plans_hold_what_they_say_and_grow(device: &Device) -> Result<()> {
    const LEN: usize = 20_000;
    let mut keys = device.upload(&draw(LEN, |random| random.u32(..2)))?;
    let (mut output, mut total) = (device.zeros(LEN)?, device.zeros(1)?);
    let before = device.memory_in_use();
    let needed = |len| {
        SortPlan::<u32>::scratch_bytes(device, len)
            + ScanPlan::<u32>::scratch_bytes(device, len)
            + CompactPlan::scratch_bytes(device, len)
    };
    let mut sort = SortPlan::new(device, 100)?;
    let mut scan = ScanPlan::new(device, 100)?;
    let mut compact = CompactPlan::new(device, 100)?;
    assert_eq!(device.memory_in_use() - before, needed(100));

    for (len, room) in [(100, 100), (LEN, LEN), (5000, LEN)] {
        let mut keys = keys.view_mut().slice(..len)?;
        let mut output = output.view_mut().slice(..len)?;
        sort.order(keys.view_mut(), output.view_mut(), 0..1)?;
        let sorted = keys.view().to_vec()?;
        assert!(sorted.is_sorted());
        scan.run(keys.view(), output.view_mut(), total.view_mut())?;
        assert_eq!(total.to_vec()?, [sorted.iter().sum::<u32>()]);
        compact.run(keys.view(), output, total.view_mut())?;
        assert_eq!(total.to_vec()?, [sorted.iter().sum::<u32>()]);
        assert_eq!(device.memory_in_use() - before, needed(room));
    }
    Ok(())
}

fn bad_requests_are_refused(device: &Device) -> Result<()> {
    macro_rules! refused {
        ($call:expr, $error:ident) => {
            assert!(matches!($call, Err(Error::$error { .. })))
        };
    }
    let too_many = (1 << 31) + 1;
    refused!(SortPlan::<u64>::new(device, too_many), InvalidArgument);
    refused!(ScanPlan::<u64>::new(device, too_many), InvalidArgument);
    refused!(CompactPlan::new(device, usize::MAX), InvalidArgument);
    assert_eq!(SortPlan::<u64>::scratch_bytes(device, usize::MAX), u64::MAX);

    let mut sort = SortPlan::<u32>::new(device, 4)?;
    let mut scan = ScanPlan::<u32>::new(device, 4)?;
    let mut compact = CompactPlan::new(device, 4)?;
    let (mut a, mut b, mut one) = (device.zeros(4)?, device.zeros(4)?, device.zeros(1)?);
    for (start, end) in [(0, 33), (9, 8), (u32::MAX, u32::MAX)] {
        refused!(
            sort.run(a.view_mut(), b.view_mut(), start..end),
            InvalidArgument
        );
    }
    refused!(
        sort.order(a.view_mut(), one.view_mut(), 0..8),
        LengthMismatch
    );
    refused!(
        scan.run(a.view(), one.view_mut(), b.view_mut()),
        LengthMismatch
    );
    refused!(
        compact.run(one.view(), a.view_mut(), b.view_mut()),
        LengthMismatch
    );

    let mut foreign = Device::cpu().zeros(4)?;
    refused!(
        sort.run(a.view_mut(), foreign.view_mut(), 0..8),
        WrongDevice
    );
    refused!(
        scan.run(foreign.view(), a.view_mut(), one.view_mut()),
        WrongDevice
    );
    refused!(
        compact.run(a.view(), foreign.view_mut(), one.view_mut()),
        WrongDevice
    );

    let mut pairs = device.zeros::<[u32; 2]>(4)?;
    let mut strided = pairs.view_mut().field::<u32>(4)?;
    refused!(
        scan.run(strided.view(), a.view_mut(), one.view_mut()),
        InvalidArgument
    );
    refused!(
        compact.run(a.view(), strided.view_mut(), one.view_mut()),
        InvalidArgument
    );
    assert_eq!(
        sort.run(strided, a.view_mut(), 0..8)
            .unwrap_err()
            .to_string(),
        "keys must be contiguous, with a stride of 4 bytes, but it is a view with a stride of 8 bytes"
    );

    device.set_memory_limit(Some(1 << 20));
    refused!(SortPlan::<u32>::new(device, 1 << 20), OutOfMemory);
    Ok(())
}
