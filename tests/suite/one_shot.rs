//! Every job has a call from slices to a result, and takes its box as a `Domain`.

use std::fmt::Debug;

use corpuscle::{
    Body, Deposit, Device, Domain, Error, Gather, Gravity, Mandelbrot, Mesh, MeshGravity, Nearest,
    Neighbors, PowerSpectrum, Projection, Renderer, Result, Scheme,
};

use crate::spatial::neighbor_plans::assert_refused;
use crate::spatial::neighbor_reference::{scatter, upright};

on_every_device!(
    each_call_frees_its_memory_and_names_all_that_it_needs,
    a_map_of_means_weights_the_values,
    a_frame_is_that_of_a_plan,
    every_job_checks_its_box_alike,
    a_mesh_over_a_domain_wraps_from_its_origin,
);

fn cloud() -> Vec<[f64; 3]> {
    scatter(&mut fastrand::Rng::with_seed(3), upright([8.0; 3]), 100)
}

/// The call is refused before it allocates, and succeeds with the memory that the refusal names.
#[track_caller]
fn assert_names_its_memory<R: Debug>(device: &Device, call: impl Fn() -> Result<R>) {
    device.set_memory_limit(Some(0));
    let Err(Error::OutOfMemory { needed, .. }) = call() else {
        panic!("the call needs no memory");
    };
    device.set_memory_limit(Some(needed));
    let result = call();
    assert!(result.is_ok(), "with {needed} bytes: {result:?}");
    assert_eq!(device.memory_in_use(), 0);
}

fn each_call_frees_its_memory_and_names_all_that_it_needs(device: &Device) -> Result<()> {
    let (points, ones, mesh) = (&cloud(), &[1.0f64; 100], Mesh::cubic(8, 8.0));
    let bodies: Vec<_> = points.iter().map(|&at| Body::new(at, 1.0)).collect();
    let (view, scheme) = (Projection::new(8, 8, 8.0), Scheme::Cic);
    let calls: [&dyn Fn() -> Result<usize>; 10] = [
        &|| {
            Ok(Gravity::direct()
                .accelerations::<f64>(device, &bodies)?
                .len())
        },
        &|| {
            Ok(MeshGravity::new(mesh)
                .accelerations::<f64>(device, &bodies)?
                .len())
        },
        &|| {
            Ok(Deposit::new(mesh, scheme)
                .values(device, points, Some(ones))?
                .len())
        },
        &|| {
            Ok(Gather::new(mesh, scheme)
                .values(device, &[1.0; 512], points)?
                .len())
        },
        &|| {
            Ok(PowerSpectrum::new(8, 8.0)
                .measure(device, points, Some(ones))?
                .k
                .len())
        },
        &|| Ok(view.map(device, points, ones, ones)?.len()),
        &|| {
            Ok(view
                .map_with_mean(device, points, ones, ones, ones)?
                .1
                .len())
        },
        &|| Ok(Nearest::new(4).densities(device, points, ones)?.len()),
        &|| Ok(Mandelbrot::new().size(8, 8).counts::<f32>(device)?.len()),
        &|| Ok(Renderer::new(8, 8, 1.0).frame::<f64>(device, points)?.len()),
    ];
    for call in calls {
        assert_names_its_memory(device, call);
    }
    Ok(())
}

fn a_map_of_means_weights_the_values(device: &Device) -> Result<()> {
    let (positions, radii, masses) = ([[-1.0f32, 0.0, 0.0]; 2], [0.4; 2], [1.0, 3.0]);
    let view = Projection::new(2, 1, 4.0);
    let (densities, means) =
        view.map_with_mean(device, &positions, &radii, &masses, &[10.0, 30.0])?;
    assert!(
        (densities[0] - 1.0).abs() < 1e-4 && densities[1] == 0.0,
        "{densities:?}"
    );
    assert!(
        (means[0] - 25.0).abs() < 1e-3 && means[1].is_nan(),
        "{means:?}"
    );
    let too_few = view.map_with_mean(device, &positions, &radii, &masses, &[10.0]);
    assert!(matches!(too_few, Err(Error::LengthMismatch { .. })));
    Ok(())
}

fn a_frame_is_that_of_a_plan(device: &Device) -> Result<()> {
    let (points, renderer) = (cloud(), Renderer::new(16, 12, 1.0).center([4.0; 3]));
    let planned = (renderer.plan(device, 100)?).frame(device.upload(&points)?.view())?;
    assert!(planned.iter().any(|pixel| *pixel != planned[0]));
    assert_eq!(renderer.frame::<f64>(device, &points)?, planned);
    Ok(())
}

fn every_job_checks_its_box_alike(device: &Device) -> Result<()> {
    let point = &[[1.0f32; 3]];
    let jobs = |domain| {
        let deposit = Deposit::new(Mesh::over([4; 3], domain), Scheme::Cic);
        let view = Projection::new(4, 4, 4.0).domain(domain);
        [
            deposit.values::<f32>(device, point, None).map(drop),
            view.map(device, point, &[0.5f32], &[1.0]).map(drop),
            (Nearest::new(1)
                .domain(domain)
                .smoothing_lengths::<f32>(device, point))
            .map(drop),
        ]
    };
    let cube = Domain::orthogonal([4.0; 3]);
    let lost = cube.with_origin([f64::NAN; 3]);
    let skewed = Domain::triclinic([[4.0, 0.0, 0.0], [1.0, 4.0, 0.0], [0.0, 0.0, 4.0]]);
    for (domain, argument) in [
        (Domain::orthogonal([4.0, 0.0, 4.0]), "the box's size"),
        (Domain::orthogonal([4.0, -4.0, f64::NAN]), "the box's size"),
        (lost, "the box's origin"),
        (skewed, "the box's periodic vectors"),
    ] {
        for result in jobs(domain) {
            assert_refused(result, argument);
        }
    }
    let lists = Neighbors::within(1.0).half_lists();
    assert_refused(
        lists.find::<f32, 3>(device, lost, point),
        "the box's origin",
    );

    let [deposit, map, nearest] = jobs(cube.with_periodic([true, false, true]));
    assert_refused(deposit, "the box's periodicity");
    assert_refused(map, "the box's periodicity");
    nearest?;
    jobs(cube).into_iter().collect()
}

fn a_mesh_over_a_domain_wraps_from_its_origin(device: &Device) -> Result<()> {
    let plane = Domain::planar([[4.0, 0.0], [0.0, 2.0]]).with_origin([10.0, 0.0, 0.0]);
    let deposit = Deposit::new(Mesh::over([2, 2], plane), Scheme::Ngp);
    assert_eq!(
        deposit.values::<f32>(device, &[[16.0, 2.0]], None)?,
        [0.0, 0.0, 1.0, 0.0]
    );
    Ok(())
}
