//! A central loop meets every pair once. All numbers are whole 64ths, so the sums are exact.

use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, Domain, Neighbors, ParticleSet, Real, Result};
use example_kernels::probes::{Springs, stiffness};
use glam::DVec3;

use crate::mesh::power_reference::cube;
use crate::spatial::neighbor_reference::KERNELS;

on_every_device!(central_forces_match_all_pairs);

const CUTOFF: f64 = 1.51;
const STRIDE: f64 = 0.125;

fn all_pairs(domain: Domain, positions: &[DVec3], excluded: &[[u64; 2]]) -> Vec<DVec3> {
    let exists = |image: &[i64; 3]| (0..3).all(|axis| domain.periodic()[axis] || image[axis] == 0);
    let shift = |image: [i64; 3]| {
        (0..3)
            .map(|axis| image[axis] as f64 * DVec3::from(domain.vectors()[axis]))
            .sum()
    };
    let shifts: Vec<DVec3> = cube(-3, 3).filter(exists).map(shift).collect();
    let pull = |own: u64, other: u64| {
        if excluded.contains(&[own, other]) || excluded.contains(&[other, own]) {
            return DVec3::ZERO;
        }
        let images = shifts
            .iter()
            .map(|shift| positions[other as usize] + shift - positions[own as usize]);
        stiffness(own, other)
            * images
                .filter(|image| image.length() < CUTOFF)
                .sum::<DVec3>()
    };
    let ids = || 0..positions.len() as u64;
    ids()
        .map(|own| ids().map(|other| pull(own, other)).sum())
        .collect()
}

/// Returns whether the pairs were computed once.
fn compare<T: Real>(
    device: &Device,
    domain: Domain,
    (count, width): (u64, u32),
    subdivision: usize,
) -> Result<bool> {
    let mut random = fastrand::Rng::with_seed(count);
    let mut draw = |_| DVec3::from([(); 3].map(|()| f64::from(random.u32(..64 * width)) / 64.0));
    let mut positions = Vec::from_iter((0..count).map(&mut draw));
    // Some partners are too far apart in id for one mask.
    let mut excluded = Vec::from_iter(
        (0..count / 2).map(|id| [id, if id % 4 == 0 { count - 1 - id } else { id + 1 }]),
    );
    excluded.extend([[0, 2], [0, count / 2]]);

    let mut set = ParticleSet::<T>::new(device, domain)?;
    set.add(&Vec::from_iter(
        positions.iter().map(|at| at.to_array().map(T::from_f64)),
    ))?;
    let settings = Neighbors::within(CUTOFF)
        .skin(0.3)
        .strategy(Strategy::Cells);
    let (search, sums) = (
        set.neighbors(settings.subdivision(subdivision))?,
        set.add_column("sums")?,
    );
    set.exclude(search, &excluded)?;
    let mut expected = vec![DVec3::ZERO; positions.len()];
    device.set_timers(true);
    for _ in 0..3 {
        let own = (set.ids(), set.positions(), sums);
        set.central_loop(
            &KERNELS,
            search,
            Springs(T::from_f64(STRIDE)),
            own,
            set.ids(),
        )?;
        for (id, force) in all_pairs(domain, &positions, &excluded)
            .into_iter()
            .enumerate()
        {
            expected[id] += force;
            positions[id][id % 3] += if id % 3 == 1 { -STRIDE } else { STRIDE };
        }
    }
    assert!(expected.iter().any(|sum| *sum != DVec3::ZERO));
    assert_eq!(
        Vec::from_iter(set.to_vec(sums)?.into_iter().map(DVec3::from)),
        expected,
        "{domain:?}"
    );
    assert_eq!(set.rebuilds(search)?, 2);
    Ok(device
        .take_timings()?
        .iter()
        .any(|stage| stage.name == "loops/central forces"))
}

fn central_forces_match_all_pairs(device: &Device) -> Result<()> {
    let tilted = Domain::triclinic([[4.0, 0.0, 0.5], [1.5, 4.0, 0.0], [-1.0, 0.75, 4.5]]);
    let slab = Domain::orthogonal([5.0; 3]).with_periodic([false, true, true]);
    let is_once = device.kind() != DeviceKind::Cpu;
    // Dense lines of cells, over 32 lines, gaps, a box below the cutoff, and one cell.
    assert_eq!(
        compare::<f32>(device, Domain::orthogonal([3.0; 3]), (203, 3), 1)?,
        is_once
    );
    assert_eq!(compare::<f64>(device, tilted, (150, 4), 2)?, is_once);
    assert_eq!(
        compare::<f32>(device, Domain::orthogonal([2.0; 3]), (41, 2), 4)?,
        is_once
    );
    assert_eq!(compare::<f32>(device, slab, (70, 5), 2)?, is_once);
    assert_eq!(
        compare::<f32>(device, Domain::orthogonal([1.25; 3]), (5, 1), 2)?,
        is_once
    );
    assert_eq!(compare::<f32>(device, Domain::open(), (19, 1), 1)?, is_once);
    // A folded grid takes the pair loop.
    assert!(!compare::<f32>(
        device,
        Domain::orthogonal([1000.0; 3]),
        (30, 3),
        2
    )?);
    Ok(())
}
