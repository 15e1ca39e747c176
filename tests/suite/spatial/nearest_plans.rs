//! How a search for nearest neighbors takes its arrays and its memory, and what it refuses.

use corpuscle::nearest::Found;
use corpuscle::projection::SphKernel;
use corpuscle::{Device, Domain, Error, Nearest, Result};

use crate::gravity::shapes::{CUBE, lattice};
use crate::spatial::nearest_reference::Case;

on_every_device!(
    a_plan_grows_and_shrinks,
    arrays_may_be_strided,
    ties_fall_the_same_way_twice,
    a_plan_keeps_to_the_memory_limit,
    no_queries_are_no_work,
    bad_settings_are_refused,
    arrays_of_the_wrong_length_are_refused,
    the_first_non_finite_input_is_named,
    a_pile_has_no_finite_density,
);

fn cube(count: usize) -> Case<f32> {
    Case::new(format!("N = {count}"), &CUBE.points(count, count as u64))
}

fn a_plan_grows_and_shrinks(device: &Device) -> Result<()> {
    let mut plan = Nearest::new(6).plan::<f32>(device, 10)?;
    for count in [10, 600, 6, 40, 601] {
        let (case, mut lengths) = (cube(count), device.zeros::<f32>(count)?);
        let found = Found::new().smoothing_lengths(lengths.view_mut());
        plan.run(device.upload(&case.positions)?.view(), found)?;
        case.assert_lengths(6, &lengths.to_vec()?);
    }
    Ok(())
}

fn arrays_may_be_strided(device: &Device) -> Result<()> {
    let (count, k) = (150, 5);
    let case = cube(count);
    let masses: Vec<_> = (1..=count).map(|index| index as f32).collect();
    let row = |(&[x, y, z], &mass): (&[f32; 3], &f32)| [mass, x, y, z];
    let rows: Vec<_> = case.positions.iter().zip(&masses).map(row).collect();
    let rows = device.upload(&rows)?;
    let padded = |len: usize| device.upload(&vec![[-1f32; 2]; len]);
    let mut outputs = [padded(count * k)?, padded(count)?, padded(count)?];
    let mut indices = device.upload(&vec![[u32::MAX; 2]; count * k])?;

    let [distances, lengths, densities] = &mut outputs;
    let found = Found::new()
        .distances(distances.view_mut().field(4)?)
        .indices(indices.view_mut().field(4)?)
        .smoothing_lengths(lengths.view_mut().field(4)?)
        .densities(rows.view().field(0)?, densities.view_mut().field(4)?);
    let mut plan = Nearest::new(k).plan::<f32>(device, count)?;
    plan.run(rows.view().field(4)?, found)?;

    let (padding, indices): (Vec<_>, Vec<_>) =
        indices.to_vec()?.into_iter().map(|[a, b]| (a, b)).unzip();
    assert!(padding.iter().all(|&value| value == u32::MAX));
    case.assert_neighbors(k, &distances.view().field(4)?.to_vec()?, &indices);
    case.assert_lengths(k, &lengths.view().field(4)?.to_vec()?);
    let densities = densities.view().field(4)?.to_vec()?;
    case.assert_densities(k, SphKernel::CubicSpline, &masses, &densities);
    for output in outputs {
        assert!(output.to_vec()?.iter().all(|pair| pair[0] == -1.0));
    }
    Ok(())
}

fn ties_fall_the_same_way_twice(device: &Device) -> Result<()> {
    let positions = Case::<f32>::new("a lattice", &lattice(6)).positions;
    let search = || Nearest::new(10).neighbors(device, &positions);
    assert!(search()? == search()?);
    Ok(())
}

fn a_plan_keeps_to_the_memory_limit(device: &Device) -> Result<()> {
    let (case, nearest) = (cube(500), || Nearest::new(4));
    let (positions, mut lengths) = (device.upload(&case.positions)?, device.zeros::<f32>(500)?);
    let before = device.memory_in_use();
    let mut plan = nearest().plan::<f32>(device, 4)?;
    let mut run = || {
        let found = Found::new().smoothing_lengths(lengths.view_mut());
        plan.run(positions.view(), found)
    };

    device.set_memory_limit(Some(device.memory_in_use()));
    for refusal in [
        run(),
        nearest().plan::<f32>(device, 500).map(drop),
        nearest().neighbors(device, &case.positions).map(drop),
    ] {
        assert!(
            matches!(refusal, Err(Error::OutOfMemory { limited: true, .. })),
            "{refusal:?}"
        );
    }
    let estimate = nearest().scratch_bytes::<f32>(device, 500);
    device.set_memory_limit(Some(before + 2 * estimate));
    run()?;
    case.assert_lengths(4, &lengths.to_vec()?);
    drop(plan);
    assert_eq!(device.memory_in_use(), before);
    Ok(())
}

fn no_queries_are_no_work(device: &Device) -> Result<()> {
    let lengths = Nearest::new(8).smoothing_lengths(device, &[[0.0f32; 3]; 0])?;
    assert!(lengths.is_empty());
    cube(20).queries(&[]).check(device, 8)
}

fn bad_settings_are_refused(device: &Device) -> Result<()> {
    let case = cube(20);
    let skewed = [[1.0, 0.0, 0.0], [0.3, 1.0, 0.0], [0.0, 0.0, 1.0]];
    let within = |domain| Nearest::new(3).domain(domain);
    for (index, nearest) in [
        Nearest::new(0),
        Nearest::new(21),
        Nearest::new(usize::MAX),
        within(Domain::triclinic(skewed)),
        within(Domain::orthogonal([1.0, 0.0, 1.0])),
        within(Domain::orthogonal([1.0, 1.0, f64::INFINITY])),
        within(Domain::orthogonal([1.0; 3]).with_origin([f64::NAN; 3])),
    ]
    .into_iter()
    .enumerate()
    {
        for refusal in [
            nearest.smoothing_lengths(device, &case.positions).map(drop),
            nearest.neighbors(device, &case.positions).map(drop),
        ] {
            assert!(
                matches!(refusal, Err(Error::InvalidArgument { .. })),
                "setting {index}: {refusal:?}"
            );
        }
    }
    // It is the particles that count, not the queries or the size of the plan.
    let mut plan = Nearest::new(21).plan::<f32>(device, 100)?;
    let (particles, queries) = (device.upload(&case.positions)?, device.zeros(50)?);
    let mut lengths = device.zeros::<f32>(50)?;
    let found = Found::new().smoothing_lengths(lengths.view_mut());
    let refusal = plan.run_at(particles.view(), queries.view(), found);
    assert!(matches!(refusal, Err(Error::InvalidArgument { .. })));
    Ok(())
}

fn arrays_of_the_wrong_length_are_refused(device: &Device) -> Result<()> {
    let (particles, queries) = (device.upload(&cube(20).positions)?, device.zeros(7)?);
    let mut plan = Nearest::new(3).plan::<f32>(device, 20)?;
    let mut needed = |found: Found<f32>| match plan.run_at(particles.view(), queries.view(), found)
    {
        Err(Error::LengthMismatch { expected, .. }) => expected,
        other => panic!("{other:?}"),
    };
    let (mut seven, mut twenty) = (device.zeros::<f32>(7)?, device.zeros::<f32>(20)?);
    let (masses, mut indices) = (device.zeros::<f32>(20)?, device.zeros::<u32>(60)?);
    let few_masses = masses.view().slice(..7)?;
    let lengths = [
        needed(Found::new().distances(seven.view_mut())),
        needed(Found::new().indices(indices.view_mut())),
        needed(Found::new().smoothing_lengths(twenty.view_mut())),
        needed(Found::new().densities(masses.view(), twenty.view_mut())),
        needed(Found::new().densities(few_masses, seven.view_mut())),
    ];
    assert_eq!(lengths, [21, 21, 7, 7, 20]);

    let mut elsewhere = Device::cpu().zeros::<f32>(20)?;
    let foreign = Found::new().smoothing_lengths(elsewhere.view_mut());
    let refusal = plan.run(particles.view(), foreign);
    assert!(matches!(refusal, Err(Error::WrongDevice { .. })));
    Ok(())
}

fn the_first_non_finite_input_is_named(device: &Device) -> Result<()> {
    for domain in [Domain::open(), Domain::orthogonal([2.0; 3])] {
        let (nearest, mut positions) = (Nearest::new(4).domain(domain), cube(300).positions);
        for (index, value) in [(280, f32::NAN), (41, -f32::INFINITY)] {
            positions[index][index % 3] = value;
            let refusal = nearest.smoothing_lengths(device, &positions).unwrap_err();
            let message = format!("the position of particle {index} is not finite");
            assert_eq!(refusal.to_string(), message);
        }
    }
    let mut masses = [1.0; 100];
    (masses[17], masses[90]) = (f32::INFINITY, f32::NAN);
    let refusal = Nearest::new(4).densities(device, &cube(100).positions, &masses);
    assert_eq!(
        refusal.unwrap_err().to_string(),
        "the mass of particle 17 is not finite"
    );

    let mut queries = CUBE.points(50, 1);
    (queries[33].y, queries[44].x) = (f64::INFINITY, f64::NAN);
    let refusal = cube(100).queries(&queries).check_lengths(device, 4);
    assert!(
        matches!(refusal, Err(Error::NonFinite { index: 33, .. })),
        "{refusal:?}"
    );
    // The device is still usable.
    cube(100).check(device, 4)
}

fn a_pile_has_no_finite_density(device: &Device) -> Result<()> {
    let mut positions = cube(100).positions;
    positions[60..68].fill([0.5; 3]);
    let refusal = Nearest::new(8).densities(device, &positions, &[1.0; 100]);
    assert!(
        matches!(refusal, Err(Error::Overflow { index: 60, .. })),
        "{refusal:?}"
    );
    let beyond = Nearest::new(9).densities(device, &positions, &[1.0; 100])?;
    assert!(beyond.iter().all(|density| density.is_normal()));
    Ok(())
}
