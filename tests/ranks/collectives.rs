//! Sums, maxima and gathers.

use anyhow::Result;
use bytemuck::Pod;
use corpuscle::{Device, DeviceKind, Ranks};

checks!(
    shares_tile_a_range,
    sums_have_the_same_bits_everywhere,
    maxima_keep_signs_and_nan,
    gathers_take_any_lengths,
    views_are_summed_in_place,
    long_arrays_go_in_pieces,
);

#[track_caller]
pub fn assert_same_everywhere<V: Pod>(ranks: &Ranks, values: &[V]) {
    let own: &[u8] = bytemuck::cast_slice(values);
    let all = ranks.all_gather(own).unwrap();
    assert!(all == own.repeat(ranks.size()), "the ranks differ");
}

/// 0 + 1 + … over the ranks.
fn sum_of_ranks(ranks: &Ranks) -> usize {
    (0..ranks.size()).sum()
}

fn shares_tile_a_range(_: &Device, ranks: &Ranks) -> Result<()> {
    let local = (ranks.local_rank(), ranks.local_size());
    assert_eq!(local, (ranks.rank(), ranks.size()));
    for len in [0, 1, 7, 100] {
        let share = ranks.share(len);
        assert!(share.len().abs_diff(len / ranks.size()) <= 1);
        assert_eq!(
            ranks.all_gather(&Vec::from_iter(share))?,
            Vec::from_iter(0..len)
        );
    }
    let last = ranks.rank() + 1 == ranks.size();
    assert_eq!(ranks.share(usize::MAX).end == usize::MAX, last);
    Ok(())
}

fn sums_have_the_same_bits_everywhere(_: &Device, ranks: &Ranks) -> Result<()> {
    let terms = |rank: usize| {
        let mut random = fastrand::Rng::with_seed(rank as u64);
        [(); 100].map(|()| random.f64())
    };
    let mut wide = terms(ranks.rank());
    let mut narrow = wide.map(|term| term as f32);
    ranks.sum(&mut wide)?;
    ranks.sum(&mut narrow)?;
    let all: Vec<_> = (0..ranks.size()).map(terms).collect();
    for index in 0..100 {
        let exact: f64 = all.iter().map(|terms| terms[index]).sum();
        assert!((wide[index] - exact).abs() < 1e-14);
        assert!((f64::from(narrow[index]) - exact).abs() < 1e-5);
    }
    assert_same_everywhere(ranks, &wide);
    assert_same_everywhere(ranks, &narrow);

    let mut counts = [(1 << 60) + ranks.rank() as u64];
    ranks.sum(&mut counts)?;
    ranks.sum::<u64>(&mut [])?;
    assert_eq!(
        counts,
        [((ranks.size() << 60) + sum_of_ranks(ranks)) as u64]
    );
    Ok(())
}

fn maxima_keep_signs_and_nan(_: &Device, ranks: &Ranks) -> Result<()> {
    let (rank, last) = (ranks.rank() as f64, (ranks.size() - 1) as f64);
    let lone_nan = if rank == last {
        -f64::NAN
    } else {
        f64::INFINITY
    };
    let own = [rank, -1.5 - rank, f64::NEG_INFINITY, lone_nan];
    // Within the roll call, and beyond it.
    for repeats in [0, 2, 5] {
        let mut values = own.repeat(repeats);
        ranks.max(&mut values)?;
        for found in values.chunks(4) {
            assert_eq!(found[..3], [last, -1.5, f64::NEG_INFINITY]);
            assert!(found[3].is_nan());
        }
    }
    Ok(())
}

fn gathers_take_any_lengths(_: &Device, ranks: &Ranks) -> Result<()> {
    let of = |rank: usize| vec![[rank as u8; 3]; rank % 3 * 1000];
    let expected: Vec<_> = (0..ranks.size()).flat_map(of).collect();
    assert_eq!(ranks.all_gather(&of(ranks.rank()))?, expected);
    assert!(ranks.all_gather::<f64>(&[])?.is_empty());
    Ok(())
}

fn views_are_summed_in_place(device: &Device, ranks: &Ranks) -> Result<()> {
    let (rank, total) = (ranks.rank() as f64, sum_of_ranks(ranks) as f64);
    let rows = |factor: f64| (0..50).map(move |row| [rank, factor * f64::from(row)]);
    let mut buffer = device.upload(&Vec::from_iter(rows(rank)))?;
    ranks.sum_view(buffer.view_mut().field::<f64>(8)?)?;
    ranks.sum_view(device.zeros::<f32>(0)?.view_mut())?;
    assert_eq!(buffer.to_vec()?, Vec::from_iter(rows(total)));
    Ok(())
}

/// Longer than the 16 MiB that are staged, and the 64 MiB that are sent, at a time.
fn long_arrays_go_in_pieces(device: &Device, ranks: &Ranks) -> Result<()> {
    if ranks.size() != 2 || device.kind() == DeviceKind::Emulated {
        return Ok(());
    }
    let ramp = |factor: usize| (0..4_200_000).map(move |index| (factor * index) as f32);
    let mut buffer = device.upload(&Vec::from_iter(ramp(1 + ranks.rank())))?;
    ranks.sum_view(buffer.view_mut())?;
    assert!(buffer.to_vec()?.into_iter().eq(ramp(3)));

    let all = ranks.all_gather(&Vec::from_iter(ranks.share(8_400_001)))?;
    assert!(all.into_iter().eq(0..8_400_001));
    Ok(())
}
