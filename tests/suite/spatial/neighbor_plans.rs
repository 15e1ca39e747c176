//! A plan of the stand-alone search over time, its cells, and what it refuses.

use corpuscle::neighbors::{Listing, NeighborPlan};
use corpuscle::{Device, Domain, Error, Neighbors, Result};
use fastrand::Rng;
use glam::{DMat3, DVec3};

use crate::spatial::neighbor_reference::{Case, scatter, upright};

on_every_device!(
    a_plan_keeps_its_cells_until_half_the_skin,
    a_plan_follows_counts_boxes_cutoffs_and_exclusions,
    positions_may_be_strided,
    cells_hold_the_particles_that_lie_in_them,
    lists_too_long_are_refused_with_their_bytes,
    lists_beyond_32_bits_are_refused_without_counting_them,
    bad_input_is_named,
);

const VECTORS: [[f64; 3]; 3] = [[6.0, 0.0, 0.0], [2.0, 5.0, 0.0], [-1.0, 1.0, 7.0]];

fn everything(settings: Neighbors) -> Listing {
    settings.full_lists().distances(true).shifts(true)
}

fn cloud(count: usize) -> Case {
    Case::new(
        Domain::triclinic(VECTORS),
        scatter(&mut Rng::with_seed(1), VECTORS, count),
        1.5,
    )
}

#[track_caller]
fn follow(device: &Device, plan: &mut NeighborPlan<f32>, case: &Case) -> Result<()> {
    plan.update(device.upload(&case.coordinates::<f32, 3>())?.view())?;
    case.assert_full(&plan.to_host()?);
    Ok(())
}

fn a_plan_keeps_its_cells_until_half_the_skin(device: &Device) -> Result<()> {
    let (mut case, random) = (cloud(150), &mut Rng::with_seed(2));
    let mut plan = everything(case.settings.skin(0.5)).plan(device, case.domain)?;
    let steps: Vec<_> = scatter(random, upright([1.0; 3]), 150);
    for turn in 0..9 {
        follow(device, &mut plan, &case)?;
        // Three steps stay within 0.25, and the fourth does not.
        assert_eq!(plan.rebuilds(), 1 + turn / 4);
        for (position, step) in case.positions.iter_mut().zip(&steps) {
            *position =
                (DVec3::from(*position) + 0.083 * (DVec3::from(*step) - 0.5).normalize()).into();
        }
    }
    // The caller wraps one particle: its shifts change, though nothing has moved.
    case.positions[7] = case.domain.shifted(case.positions[7], [1, 0, -1]);
    follow(device, &mut plan, &case)
}

fn a_plan_follows_counts_boxes_cutoffs_and_exclusions(device: &Device) -> Result<()> {
    let mut case = cloud(0);
    let mut plan = everything(case.settings).plan(device, case.domain)?;
    for count in [20, 200, 0, 60] {
        case = cloud(count);
        follow(device, &mut plan, &case)?;
    }
    case.domain = case.domain.with_periodic([true, false, true]);
    plan.set_domain(case.domain)?;
    follow(device, &mut plan, &case)?;

    case.exclusions = (0..59).map(|index| [index + 1, index / 2]).collect();
    plan.exclude(&case.exclusions)?;
    follow(device, &mut plan, &case)?;

    // Growth within half the skin needs no new cells.
    let before = plan.rebuilds();
    for (cutoff, rebuilds) in [(1.5, 1), (1.6, 1), (1.0, 1), (2.5, 2)] {
        let cutoffs: Vec<f32> = (0..60).map(|index| [cutoff, 0.5][index % 2]).collect();
        case.cutoffs = Some(cutoffs.iter().copied().map(f64::from).collect());
        plan.use_cutoffs(device.upload(&cutoffs)?.view())?;
        follow(device, &mut plan, &case)?;
        assert_eq!(plan.rebuilds() - before, rebuilds);
    }
    Ok(())
}

fn positions_may_be_strided(device: &Device) -> Result<()> {
    let mut case = cloud(70);
    case.cutoffs = Some((0..70).map(|index| 0.03 * f64::from(index + 1)).collect());
    let both = case.positions.iter().zip(case.cutoffs.iter().flatten());
    let records: Vec<_> = both
        .map(|(&[x, y, z], &cutoff)| [cutoff, x, y, z, f64::NAN])
        .collect();
    let (records, mut plan) = (
        device.upload(&records)?,
        everything(case.settings).plan::<f64>(device, case.domain)?,
    );
    plan.use_cutoffs(records.view().field(0)?)?;
    plan.update::<3>(records.view().field(8)?)?;
    case.assert_full(&plan.to_host()?);
    Ok(())
}

fn cells_hold_the_particles_that_lie_in_them(device: &Device) -> Result<()> {
    let case = cloud(500);
    let positions = device.upload(&case.positions)?;
    for periodic in [[true; 3], [true, false, true], [false; 3]] {
        let domain = case
            .domain
            .with_periodic(periodic)
            .with_origin([0.3, -2.0, 9.0]);
        let mut plan = case.settings.half_lists().plan(device, domain)?;
        let cells = plan.occupancy(positions.view())?;
        let (starts, particles) = (cells.starts.to_vec()?, cells.particles.to_vec()?);
        let to_cells = DMat3::from_cols_array_2d(&cells.edges).inverse();
        let mut expected = vec![Vec::new(); cells.shape.iter().product()];
        for (index, &position) in (0..).zip(&case.positions) {
            let place = to_cells * (DVec3::from(position) - DVec3::from(cells.origin)) + 1e-9;
            let [x, y, z] =
                [0, 1, 2].map(|axis| place[axis].rem_euclid(cells.shape[axis] as f64) as usize);
            expected[(z * cells.shape[1] + y) * cells.shape[0] + x].push(index);
        }
        let found = starts
            .windows(2)
            .map(|ends| &particles[ends[0] as usize..ends[1] as usize]);
        assert!(expected.len() > 100 && found.eq(&expected), "{periodic:?}");
        assert!(
            plan.occupancy(positions.view().slice(..0)?)?
                .starts
                .is_empty()
        );
    }
    Ok(())
}

fn lists_too_long_are_refused_with_their_bytes(device: &Device) -> Result<()> {
    let crowd = device.zeros::<[f32; 3]>(600)?;
    let mut plan = everything(Neighbors::within(1.0)).plan(device, Domain::open())?;
    device.set_memory_limit(Some(1 << 20));
    let error = plan.update(crowd.view()).unwrap_err();
    assert!(
        matches!(error, Error::OutOfMemory { needed, .. } if needed == 600 * 599 * 20),
        "{error}"
    );
    assert!(plan.offsets().is_empty() && plan.indices().is_empty());
    assert_eq!(plan.count_pairs(crowd.view())?, 600 * 599 / 2);
    plan.update(crowd.view().slice(..100)?)?;
    assert_eq!(plan.indices().len(), 100 * 99);
    Ok(())
}

fn lists_beyond_32_bits_are_refused_without_counting_them(device: &Device) -> Result<()> {
    let count = 66_000;
    device.set_memory_limit(Some(1 << 30));
    let listing = Neighbors::within(1.0).full_lists();
    let error = listing
        .find(device, Domain::open(), &vec![[0.0f32; 2]; count])
        .unwrap_err();
    let bytes = (4 * count * (count - 1)) as u64;
    assert!(
        matches!(error, Error::OutOfMemory { needed, .. } if needed == bytes),
        "{error}"
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn lists_pass_32_bits_on_gpu() -> Result<()> {
    let (device, count) = (Device::cuda(0)?, 66_000);
    let (crowd, entries) = (device.zeros::<[f32; 3]>(count)?, count * (count - 1));
    let mut plan = Neighbors::within(1.0)
        .with_self(true)
        .half_lists()
        .plan(&device, Domain::open())?;
    let larger = device.zeros::<[f32; 3]>(100_000)?;
    assert_eq!(plan.count_pairs(larger.view())?, 100_000 * 100_001 / 2);

    let mut plan = Neighbors::within(1.0)
        .full_lists()
        .plan(&device, Domain::open())?;
    match plan.update(crowd.view()) {
        // A small card.
        Err(Error::OutOfMemory { needed, .. }) if needed >= 4 * entries as u64 => return Ok(()),
        result => result?,
    }
    assert_eq!(plan.offsets().to_vec()?[count], entries as u64);
    let mut last = plan.indices().slice(entries - (count - 1)..)?.to_vec()?;
    last.sort_unstable();
    assert!(last.into_iter().eq(0..count as u32 - 1));
    Ok(())
}

#[track_caller]
pub fn assert_refused<V>(result: Result<V>, argument: &str) {
    match result {
        Err(Error::InvalidArgument { name, .. }) => assert_eq!(name, argument),
        Err(error) => panic!("{error}"),
        Ok(_) => panic!("{argument} is accepted"),
    }
}

fn bad_input_is_named(device: &Device) -> Result<()> {
    let (cube, unit) = (Domain::orthogonal([4.0; 3]), Neighbors::within(1.0));
    let find = |settings: Neighbors, domain| {
        settings
            .half_lists()
            .find(device, domain, &[[0.0f32; 3]; 3])
    };
    for cutoff in [0.0, -1.0, f64::NAN, 1e30, 1e4, f64::INFINITY] {
        assert_refused(find(Neighbors::within(cutoff), cube), "the cutoff");
    }
    assert_refused(
        unit.skin(-0.1).half_lists().plan::<f32>(device, cube),
        "the skin",
    );
    assert_refused(find(unit.subdivision(0), cube), "the subdivision");
    assert_refused(
        find(unit, Domain::orthogonal([4.0, 0.0, 4.0])),
        "the box's periodic vectors",
    );
    assert_refused(
        unit.half_lists().find(device, cube, &[[0.0f32; 2]]),
        "the domain",
    );

    // In a plan that has cells to keep, and each time it is asked.
    let endless = Neighbors::within(f64::INFINITY);
    for (settings, domain) in [
        (unit, cube),
        (unit, Domain::open()),
        (endless, Domain::open()),
    ] {
        let (mut plan, mut positions) = (
            settings.half_lists().plan(device, domain)?,
            [[0.5f32; 3]; 9],
        );
        for bad in [f32::NAN, f32::INFINITY] {
            plan.update(device.upload(&[[0.5; 3]; 9])?.view())?;
            (positions[4][2], positions[7][0]) = (bad, bad);
            for _ in 0..2 {
                let result = plan.update(device.upload(&positions)?.view());
                assert!(
                    matches!(result, Err(Error::NonFinite { index: 4, .. })),
                    "{result:?}"
                );
            }
        }
    }

    let (mut plan, three) = (
        unit.half_lists().plan(device, cube)?,
        device.zeros::<[f32; 3]>(3)?,
    );
    let result = plan.update(device.upload(&[[0.0; 3], [1e20, 0.0, 0.0]])?.view());
    assert!(matches!(result, Err(Error::Overflow { index: 1, .. })));
    let result = plan.update(Device::cpu().zeros::<[f32; 3]>(3)?.view());
    assert!(matches!(result, Err(Error::WrongDevice { .. })));
    plan.exclude(&[[0, 3]])?;
    assert_refused(plan.update(three.view()), "an excluded index");
    plan.exclude(&[])?;
    plan.use_cutoffs(device.upload(&[1.0, 1.0])?.view())?;
    assert!(matches!(
        plan.update(three.view()),
        Err(Error::LengthMismatch { found: 2, .. })
    ));
    plan.use_cutoffs(device.upload(&[1.0, -1.0, f32::NAN])?.view())?;
    assert!(matches!(
        plan.update(three.view()),
        Err(Error::OutOfRange {
            quantity: "cutoff",
            index: 1,
            ..
        })
    ));
    Ok(())
}
