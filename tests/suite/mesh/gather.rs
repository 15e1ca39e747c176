use corpuscle::mesh::CellIndex;
use corpuscle::{Deposit, Device, DeviceKind, Gather, Mesh, Real, Result, Scheme};
use fastrand::Rng;

use crate::mesh::reference::{SCHEMES, assert_close, random_mesh, scattered, shares};

on_every_device!(
    gather_matches_a_plain_loop_and_is_the_adjoint,
    a_linear_vector_field_is_read_exactly,
    unordered_particles_go_by_slabs,
    bad_fields_are_named,
    cells_list_their_particles_in_order,
);

fn gather_matches_a_plain_loop_and_is_the_adjoint(device: &Device) -> Result<()> {
    fn cases<T: Real, const D: usize>(device: &Device, most: usize) -> Result<()> {
        let random = &mut Rng::with_seed((D + size_of::<T>()) as u64);
        for scheme in SCHEMES.repeat(4) {
            let mesh = random_mesh::<D>(most, random);
            let positions = scattered::<T, D>(&mesh, 300, [-0.3, 1.3], random);
            let mut draw = |count| {
                (0..count)
                    .map(|_| T::from_f64(random.f64() - 0.3))
                    .collect::<Vec<_>>()
            };
            let (field, weights) = (draw(mesh.node_count()), draw(positions.len()));
            let found = Gather::new(mesh, scheme).values(device, &field, &positions)?;
            let read = |&position| {
                shares(&mesh, scheme, position)
                    .into_iter()
                    .map(|(node, share)| share * field[node].to_f64())
                    .sum()
            };
            assert_close(
                &found,
                &positions.iter().map(read).collect::<Vec<_>>(),
                (mesh, scheme),
            );

            let deposited =
                Deposit::new(mesh, scheme).values(device, &positions, Some(&weights))?;
            let dot = |a: &[T], b: &[T]| {
                a.iter()
                    .zip(b)
                    .map(|(a, b)| a.to_f64() * b.to_f64())
                    .sum::<f64>()
            };
            let (difference, size) = (
                dot(&deposited, &field) - dot(&weights, &found),
                (dot(&weights, &weights) * dot(&found, &found)).sqrt(),
            );
            // Only the rounding of the arithmetic: both round the positions alike.
            let tolerance = if size_of::<T>() == 4 { 2e-7 } else { 1e-14 };
            assert!(
                difference.abs() <= tolerance * size,
                "{:e} for {mesh:?}",
                difference / size
            );
        }
        Ok(())
    }
    cases::<f32, 1>(device, 3000)?;
    cases::<f32, 2>(device, 100)?;
    cases::<f32, 3>(device, 30)?;
    cases::<f64, 1>(device, 1000)?;
    cases::<f64, 2>(device, 100)?;
    cases::<f64, 3>(device, 30)
}

fn a_linear_vector_field_is_read_exactly(device: &Device) -> Result<()> {
    let mesh = Mesh::new([20, 30], [2.0, 6.0]).with_origin([-1.0, 4.0]);
    let linear = |[x, y]: [f64; 2]| [x, 2.0 * y - x, 7.0];
    let at_node = |node: usize| {
        linear([
            -1.0 + 0.1 * (node / 30) as f64,
            4.0 + 0.2 * (node % 30) as f64,
        ])
    };
    let field = device.upload(&(0..600).map(at_node).collect::<Vec<_>>())?;
    let positions = scattered::<f64, 2>(&mesh, 100, [0.2, 0.8], &mut Rng::with_seed(1));
    let expected: Vec<_> = positions.iter().copied().flat_map(linear).collect();
    let (positions, mut values) = (device.upload(&positions)?, device.zeros::<[f64; 3]>(100)?);
    for &scheme in &SCHEMES[1..] {
        values.clear()?;
        let mut plan = Gather::new(mesh, scheme).plan(device, 100)?;
        plan.run_vector(field.view(), positions.view(), values.view_mut())?;
        assert_close(values.to_vec()?.as_flattened(), &expected, scheme);
    }
    Ok(())
}

fn unordered_particles_go_by_slabs(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device, scheme: Scheme, periodic: bool) -> Result<()> {
        // Larger than the device's cache, with particles for more than one batch.
        let (side, count) = match device.kind() {
            DeviceKind::Cuda => (300, 1_800_000),
            _ => (14, 7000),
        };
        let mesh = Mesh::new([side, side + 1, side - 1], [1.0, 2.0, 3.0]).with_periodic(periodic);
        let random = &mut Rng::with_seed(side as u64);
        let mut positions = scattered::<T, 3>(&mesh, count, [-0.2, 1.2], random);
        let draw = |_| [(); 3].map(|()| T::from_f64(random.f64()));
        let field = Vec::from_iter((0..mesh.node_count()).map(draw));
        let (on_device, mut values) = (device.upload(&field)?, device.zeros::<[T; 3]>(count)?);
        let (gather, before) = (Gather::new(mesh, scheme), device.memory_in_use());
        let planned = count / 100 * 97;
        let mut plan = gather.plan(device, planned)?;
        let scratch = device.memory_in_use() - before;
        assert_eq!(scratch, gather.scratch_bytes::<T>(device, planned));
        assert_eq!(scratch > 0, device.kind() != DeviceKind::Cpu);
        let mut run = |positions: &[[T; 3]]| {
            let positions = device.upload(positions)?;
            plan.run_vector(on_device.view(), positions.view(), values.view_mut())?;
            values.to_vec()
        };

        let step = (count / 7000) | 1;
        let found = Vec::from_iter(run(&positions)?.into_iter().step_by(step).flatten());
        let expected = positions.iter().step_by(step).flat_map(|&position| {
            let shares = shares(&mesh, scheme, position);
            [0, 1, 2].map(|part| {
                let term = |&(node, share): &(usize, f64)| share * field[node][part].to_f64();
                shares.iter().map(term).sum::<f64>()
            })
        });
        assert_close(&found, &Vec::from_iter(expected), (mesh, scheme));

        positions[count - 5][1] = T::from_f64(f64::NAN);
        assert_eq!(
            run(&positions).err().map(|error| error.to_string()),
            Some(format!(
                "the position of particle {} is not finite",
                count - 5
            ))
        );
        Ok(())
    }
    for (scheme, periodic) in SCHEMES.into_iter().zip([false, true, true, false]) {
        case::<f32>(device, scheme, periodic)?;
        case::<f64>(device, scheme, !periodic)?;
    }
    Ok(())
}

fn bad_fields_are_named(device: &Device) -> Result<()> {
    let gather = Gather::new(Mesh::new([4], [4.0]), Scheme::Cic);
    let message = |field: &[f32], at| {
        gather
            .values(device, field, &[[0.5], [at]])
            .expect_err("bad input")
            .to_string()
    };
    assert_eq!(
        message(&[0.0; 4], f32::NAN),
        "the position of particle 1 is not finite"
    );
    assert_eq!(
        message(&[0.0, 0.0, 0.0, f32::NAN], 2.5),
        "the gathered value of particle 1 is not finite"
    );
    assert_eq!(
        message(&[0.0; 3], 1.0),
        "there are 3 nodes in the field, but 4 are needed"
    );
    Ok(())
}

fn cells_list_their_particles_in_order(device: &Device) -> Result<()> {
    fn case<T: Real>(device: &Device) -> Result<()> {
        let random = &mut Rng::with_seed(2);
        for count in [0, 1, 33, 1025, 5000].repeat(2) {
            let mesh = random_mesh::<3>(20, random);
            let positions = scattered::<T, 3>(&mesh, count, [-0.2, 1.2], random);
            let cell_of = |position: [T; 3]| {
                (0..3).try_fold(0, |cell, axis| {
                    let nodes = mesh.nodes()[axis] as i64;
                    let place = ((position[axis].to_f64() - mesh.origin()[axis])
                        / mesh.spacing()[axis])
                        .floor() as i64;
                    (mesh.is_periodic() || (0..nodes).contains(&place))
                        .then(|| cell * nodes + place.rem_euclid(nodes))
                })
            };
            let outside = mesh.node_count() as u32;
            let cells = positions
                .iter()
                .map(|&position| cell_of(position).map_or(outside, |cell| cell as u32));
            let mut expected: Vec<_> = cells.zip(0u32..).collect();
            expected.sort();
            let (cells, order): (Vec<_>, Vec<_>) = expected.into_iter().unzip();
            let starts: Vec<_> = (0..=outside)
                .map(|cell| cells.iter().filter(|&&other| other < cell).count() as u32)
                .collect();

            let mut index = CellIndex::new(device, mesh, 100)?;
            index.update(device.upload(&positions)?.view())?;
            assert_eq!(index.order().to_vec()?, order);
            assert_eq!(index.cells().to_vec()?, cells);
            assert_eq!(index.starts().to_vec()?, starts);
        }
        Ok(())
    }
    case::<f32>(device)?;
    case::<f64>(device)
}
