use corpuscle::{Deposit, Device, DeviceKind, Error, Mesh, Real, Result, Scheme};
use fastrand::Rng;

use crate::mesh::reference::{
    self as reference, SCHEMES, assert_close, random_mesh, scattered, wild_weights,
};

on_every_device!(
    random_meshes_match_a_plain_loop,
    edges_of_a_periodic_box,
    large_boxes_keep_their_digits,
    a_lone_particle_is_within_the_bound,
    any_order_on_many_tiles,
    unordered_on_many_tiles,
    tiles_that_wrap_onto_themselves,
    crowds_and_strays,
    a_crowd_in_every_scheme,
    many_in_one_cell_are_all_counted,
    light_weights_beside_heavy_ones,
    reproducible_in_any_order,
    chunks_add_to_a_mesh,
    bad_input_is_named,
    scratch_is_as_promised,
);

#[track_caller]
fn check<T: Real, const D: usize>(
    device: &Device,
    mesh: Mesh<D>,
    scheme: Scheme,
    positions: &[[T; D]],
    weights: Option<&[T]>,
) -> Result<()> {
    let found = Deposit::new(mesh, scheme).values(device, positions, weights)?;
    assert_close(
        &found,
        &reference::deposit(&mesh, scheme, positions, weights),
        (mesh, scheme, positions.len(), weights.is_some()),
    );
    Ok(())
}

fn random_meshes_match_a_plain_loop(device: &Device) -> Result<()> {
    fn cases<T: Real, const D: usize>(device: &Device, most: usize) -> Result<()> {
        let random = &mut Rng::with_seed((D * size_of::<T>()) as u64);
        for (scheme, count) in SCHEMES
            .repeat(6)
            .into_iter()
            .zip([0, 33, 1025, 3073, 500].repeat(5))
        {
            let mesh = random_mesh::<D>(most, random);
            let positions = scattered::<T, D>(&mesh, count, [-0.3, 1.3], random);
            let weights = random.bool().then(|| wild_weights(count, random));
            check(device, mesh, scheme, &positions, weights.as_deref())?;
        }
        Ok(())
    }
    cases::<f32, 1>(device, 5000)?;
    cases::<f32, 2>(device, 150)?;
    cases::<f32, 3>(device, 40)?;
    cases::<f64, 1>(device, 2500)?;
    cases::<f64, 2>(device, 150)?;
    cases::<f64, 3>(device, 40)
}

fn edges_of_a_periodic_box(device: &Device) -> Result<()> {
    fn cases<T: Real>(device: &Device) -> Result<()> {
        let edges = [8.0, -1e-9, 28.0, -0.0, -1e-30, -8.0, 8e6 + 1.0].map(T::from_f64);
        let positions: Vec<_> = (0..343)
            .map(|at| [at / 49, at / 7 % 7, at % 7].map(|which| edges[which]))
            .collect();
        for nodes in [[1; 3], [2; 3], [3; 3], [100; 3], [1, 100, 2], [100, 3, 1]] {
            for scheme in SCHEMES {
                check(device, Mesh::new(nodes, [8.0; 3]), scheme, &positions, None)?;
            }
        }
        Ok(())
    }
    cases::<f32>(device)?;
    cases::<f64>(device)
}

fn large_boxes_keep_their_digits(device: &Device) -> Result<()> {
    let random = &mut Rng::with_seed(1);
    let cosmological = Mesh::new([3, 1000, 1000], [50000.0; 3]);
    let far_window = Mesh::new([1000], [2000.0])
        .with_origin([500_000.3])
        .with_periodic(false);
    for scheme in SCHEMES {
        check::<f32, 3>(
            device,
            cosmological,
            scheme,
            &scattered(&cosmological, 300, [0.0, 1.0], random),
            None,
        )?;
        check::<f64, 3>(
            device,
            cosmological,
            scheme,
            &scattered(&cosmological, 300, [0.0, 1.0], random),
            None,
        )?;
        check::<f32, 1>(
            device,
            far_window,
            scheme,
            &scattered(&far_window, 300, [-0.1, 1.1], random),
            None,
        )?;
        check::<f64, 1>(
            device,
            far_window,
            scheme,
            &scattered(&far_window, 300, [-0.1, 1.1], random),
            None,
        )?;
    }
    Ok(())
}

/// In the middle of a cell, halfway between the places that a record can hold.
fn a_lone_particle_is_within_the_bound(device: &Device) -> Result<()> {
    for scheme in SCHEMES {
        for middle in [0.5f32, 1.0] {
            let position = [18, 19, 19].map(|bits| middle + 0.5f32.powi(bits));
            check(device, Mesh::cubic(8, 8.0), scheme, &[position], None)?;
        }
    }
    Ok(())
}

/// More tiles than a block's table has slots, and more particles than a batch. Unordered, they are
/// grouped in two steps; sorted, in one.
fn any_order_on_many_tiles(device: &Device) -> Result<()> {
    let random = &mut Rng::with_seed(2);
    let mesh = Mesh::new([130, 150, 170], [1.0, 2.0, 3.0]);
    let mut positions = scattered::<f32, 3>(&mesh, 300_000, [0.0, 1.0], random);
    check(device, mesh, Scheme::Cic, &positions, None)?;
    positions.sort_by(|a, b| a[0].total_cmp(&b[0]));
    check(
        device,
        mesh,
        Scheme::Cic,
        &positions,
        Some(&wild_weights(300_000, random)),
    )?;

    let open = mesh.with_periodic(false);
    let positions = scattered::<f64, 3>(&open, 280_000, [-0.1, 1.1], random);
    check(
        device,
        open,
        Scheme::Tsc,
        &positions,
        Some(&wild_weights(280_000, random)),
    )
}

/// The least that takes two steps.
fn unordered_on_many_tiles(device: &Device) -> Result<()> {
    let (mesh, random) = (Mesh::cubic(1500, 1.0), &mut Rng::with_seed(5));
    let weights = wild_weights(6000, random);
    check::<f64, 2>(
        device,
        mesh,
        Scheme::Cic,
        &scattered(&mesh, 6000, [0.0, 1.0], random),
        Some(&weights),
    )?;
    check::<f32, 2>(
        device,
        mesh,
        Scheme::Ngp,
        &scattered(&mesh, 6000, [0.0, 1.0], random),
        None,
    )
}

fn tiles_that_wrap_onto_themselves(device: &Device) -> Result<()> {
    let (mesh, random) = (Mesh::new([2, 17, 5], [1.0; 3]), &mut Rng::with_seed(6));
    for scheme in SCHEMES {
        check::<f32, 3>(
            device,
            mesh,
            scheme,
            &scattered(&mesh, 400, [0.0, 1.0], random),
            None,
        )?;
        check::<f64, 3>(
            device,
            mesh,
            scheme,
            &scattered(&mesh, 400, [0.0, 1.0], random),
            None,
        )?;
    }
    Ok(())
}

/// Two tiles too full for one block, and a thin background whose tiles meet in the blocks' tables.
fn crowds_and_strays(device: &Device) -> Result<()> {
    let random = &mut Rng::with_seed(3);
    let mesh = Mesh::cubic(160, 1.0);
    let mut positions = scattered::<f32, 3>(&mesh, 4000, [0.0, 1.0], random);
    positions.extend(scattered::<f32, 3>(&mesh, 34_000, [0.01, 0.03], random));
    positions.extend(scattered::<f32, 3>(&mesh, 35_000, [0.51, 0.53], random));
    random.shuffle(&mut positions);
    check(device, mesh, Scheme::Cic, &positions, None)?;
    check(
        device,
        mesh,
        Scheme::Ngp,
        &positions,
        Some(&wild_weights(positions.len(), random)),
    )
}

/// A tile with more than 2¹⁵ particles is shared among blocks.
fn a_crowd_in_every_scheme(device: &Device) -> Result<()> {
    let (mesh, random, count) = (Mesh::new([40], [1.0]), &mut Rng::with_seed(7), 33_000);
    let single = scattered::<f32, 1>(&mesh, count, [0.1, 0.2], random);
    let (double, weights) = (
        scattered::<f64, 1>(&mesh, count, [0.1, 0.2], random),
        wild_weights(count, random),
    );
    for scheme in SCHEMES {
        check(device, mesh, scheme, &single, None)?;
        check(device, mesh, scheme, &single, Some(&weights))?;
        check(device, mesh, scheme, &double, None)?;
    }
    Ok(())
}

fn many_in_one_cell_are_all_counted(device: &Device) -> Result<()> {
    fn case<T: Real>(
        device: &Device,
        scheme: Scheme,
        count: usize,
        weight: Option<f64>,
    ) -> Result<()> {
        let (mesh, position) = (Mesh::cubic(20, 1.0), [0.26, 0.77, 0.999].map(T::from_f64));
        let weights = weight.map(|weight| vec![T::from_f64(weight); count]);
        let found = Deposit::new(mesh, scheme).values(
            device,
            &vec![position; count],
            weights.as_deref(),
        )?;
        let total = count as f64 * weight.unwrap_or(1.0);
        let one = reference::deposit(&mesh, scheme, &[position], None);
        assert_close(
            &found,
            &one.iter().map(|share| share * total).collect::<Vec<_>>(),
            scheme,
        );
        let kept = found.iter().map(|value| value.to_f64()).sum::<f64>() / total;
        assert!((kept - 1.0).abs() < 1e-6, "{kept}");
        Ok(())
    }
    // An `f32` stops counting at 2^24.
    let (most, many) = match device.kind() {
        DeviceKind::Emulated => (200_000, 70_000),
        _ => (100_000_000, 3_000_000),
    };
    case::<f32>(device, Scheme::Cic, most, None)?;
    case::<f32>(device, Scheme::Tsc, many, Some(-3.0))?;
    case::<f64>(device, Scheme::Pcs, many, None)
}

fn light_weights_beside_heavy_ones(device: &Device) -> Result<()> {
    let deposit = Deposit::new(Mesh::new([4], [4.0]), Scheme::Cic);
    for heavy in [1e-25, 1.0, -2e30, 3e38f32] {
        let found = deposit.values(device, &[[0.0], [2.25]], Some(&[heavy, heavy * 1e-12]))?;
        assert_eq!(found[..2], [heavy, 0.0]);
        assert!(
            (found[3] / (0.25e-12 * heavy) - 1.0).abs() < 1e-5,
            "{found:?}"
        );
    }
    for weight in [0.0, 1e-300, 1.7e308] {
        assert_eq!(
            deposit.values(device, &[[1.0]], Some(&[weight]))?,
            [0.0, weight, 0.0, 0.0]
        );
    }
    Ok(())
}

fn reproducible_in_any_order(device: &Device) -> Result<()> {
    fn case<T: Real>(
        device: &Device,
        mesh: Mesh<3>,
        scheme: Scheme,
        count: usize,
        weighted: bool,
    ) -> Result<()> {
        let random = &mut Rng::with_seed(count as u64);
        let mut positions = scattered::<T, 3>(&mesh, count / 2, [0.0, 1.0], random);
        positions.extend(scattered::<T, 3>(&mesh, count / 2, [-0.01, 0.01], random));
        let mut weights: Vec<_> = (0..count).map(|_| T::from_f64(random.f64())).collect();
        let deposit = Deposit::new(mesh, scheme).reproducible(true);
        let first = deposit.values(device, &positions, weighted.then_some(&weights))?;
        assert_close(
            &first,
            &reference::deposit(&mesh, scheme, &positions, weighted.then_some(&weights)),
            mesh,
        );
        // The CPU cuts the work up quite differently.
        for device in [device, &Device::cpu()] {
            random.clone().shuffle(&mut positions);
            random.shuffle(&mut weights);
            let again = deposit.values(device, &positions, weighted.then_some(&weights))?;
            assert!(first == again, "{mesh:?} on {device}");
        }
        Ok(())
    }
    // Odd numbers of tiles, short last tiles, and tiles that wrap onto themselves.
    for nodes in [[24, 17, 2], [25, 49, 50], [9, 33, 64]] {
        case::<f32>(device, Mesh::new(nodes, [1.0; 3]), Scheme::Pcs, 6000, false)?;
        case::<f64>(device, Mesh::new(nodes, [1.0; 3]), Scheme::Tsc, 6000, true)?;
    }
    case::<f32>(device, Mesh::cubic(136, 1.0), Scheme::Cic, 300_000, true)
}

fn chunks_add_to_a_mesh(device: &Device) -> Result<()> {
    let (mesh, random) = (Mesh::new([40, 7], [3.0, 2.0]), &mut Rng::with_seed(4));
    let rows: Vec<[f32; 3]> = (0..80_000)
        .map(|_| [random.f32(), 3.0 * random.f32(), 2.0 * random.f32()])
        .collect();
    let (weights, positions): (Vec<_>, Vec<_>) =
        rows.iter().map(|&[weight, x, y]| (weight, [x, y])).unzip();
    let rows = device.upload(&rows)?;
    let mut values = device.upload(&vec![f32::NAN; mesh.node_count()])?;
    let mut plan = Deposit::new(mesh, Scheme::Tsc).plan(device, 10)?;
    plan.run(rows.view().slice(..0)?.field(4)?, None, values.view_mut())?;
    for range in [0..5, 5..5, 5..40_000, 40_000..80_000] {
        let rows = rows.view().slice(range)?;
        plan.add(rows.field(4)?, Some(rows.field(0)?), values.view_mut())?;
    }
    assert_close(
        &values.to_vec()?,
        &reference::deposit(&mesh, Scheme::Tsc, &positions, Some(&weights)),
        mesh,
    );
    Ok(())
}

fn bad_input_is_named(device: &Device) -> Result<()> {
    let mesh = Mesh::cubic(6, 3.0);
    let message = |mesh, positions: &[[f32; 2]], weights| {
        let result = Deposit::new(mesh, Scheme::Cic).values(device, positions, weights);
        result.expect_err("bad input").to_string()
    };
    let mut positions = vec![[1.0; 2]; 5000];
    (positions[4000][1], positions[4900][0]) = (f32::INFINITY, f32::NAN);
    for mesh in [mesh, mesh.with_periodic(false)] {
        assert_eq!(
            message(mesh, &positions, None),
            "the position of particle 4000 is not finite"
        );
    }
    let two = &positions[..2];
    assert_eq!(
        message(mesh, two, Some(&[1.0, f32::NAN])),
        "the weight of particle 1 is not finite"
    );
    assert!(message(mesh, two, Some(&[3e38; 2])).starts_with("the weight on node 14 is too large"));
    assert!(
        message(Mesh::cubic(6, 0.1), &[[0.0, 1e30]], None)
            .contains("distance from the periodic box to particle 0")
    );
    assert!(message(mesh, two, Some(&[1.0])).contains("1 weights, but 2"));
    for (bad, words) in [
        (Mesh::cubic(0, 1.0), "the mesh's nodes"),
        (Mesh::cubic(usize::MAX, 1.0), "the mesh's nodes"),
        (Mesh::cubic(4, 0.0), "the box's size"),
        (Mesh::cubic(4, f64::NAN), "the box's size"),
        (mesh.with_origin([0.0, f64::INFINITY]), "origin"),
    ] {
        let message = message(bad, two, None);
        assert!(message.contains(words), "{message}");
        assert_eq!(
            Deposit::new(bad, Scheme::Ngp).scratch_bytes::<f32>(device, 1),
            u64::MAX
        );
    }
    let too_many = Deposit::new(mesh, Scheme::Cic).plan::<f32>(device, usize::MAX);
    assert!(matches!(too_many, Err(Error::InvalidArgument { .. })));
    check(
        device,
        mesh.with_periodic(false),
        Scheme::Pcs,
        &[[1.0f32, 1e30], [-3e38, 1.0], [1.0, 1.0]],
        None,
    )
}

fn scratch_is_as_promised(device: &Device) -> Result<()> {
    for scheme in SCHEMES {
        let bytes =
            Deposit::new(Mesh::<3>::cubic(512, 1.0), scheme).scratch_bytes::<f32>(device, 1 << 27);
        assert!(bytes <= 16 << 27, "{bytes}");
    }
    let (deposit, count) = (
        Deposit::new(Mesh::<3>::cubic(150, 1.0), Scheme::Cic),
        40_000,
    );
    let (positions, weights) = (device.zeros::<[f64; 3]>(count)?, device.zeros(count)?);
    let (mut values, before) = (device.zeros(150 * 150 * 150)?, device.memory_in_use());
    let mut plan = deposit.plan(device, count)?;
    plan.run(positions.view(), Some(weights.view()), values.view_mut())?;
    plan.run(positions.view(), None, values.view_mut())?;
    assert_eq!(
        device.memory_in_use() - before,
        deposit.scratch_bytes::<f64>(device, count)
    );
    assert_eq!(values.to_vec()?[0], count as f64);
    Ok(())
}
