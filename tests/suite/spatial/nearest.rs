//! Nearest neighbors, smoothing lengths and densities against brute force.

use std::f64::consts::SQRT_2;

use corpuscle::projection::SphKernel;
use corpuscle::{Device, Domain, Nearest, Real, Result};
use glam::DVec3;

use crate::gravity::reference::cloud;
use crate::gravity::shapes::{CUBE, HARD_SHAPES, lattice, size_for};
use crate::imaging::projection_reference::KERNELS;
use crate::spatial::nearest_reference::Case;

on_every_device!(
    any_number_of_neighbors,
    awkward_counts_keep_every_particle,
    periodic_and_partly_periodic_boxes,
    coordinates_on_and_beyond_the_faces,
    a_lattice_has_its_shells,
    queries_inside_on_and_far_from_the_particles,
    hard_shapes_in_f32,
    hard_shapes_in_f64,
    huge_and_tiny_lengths,
    random_searches_match_brute_force,
    densities_match_brute_force,
    a_lattice_has_its_mean_density,
    a_small_search_of_every_kind,
);

const USUAL_K: [usize; 3] = [20, 40, 70];

/// The box of [`CUBE`].
fn cube_box() -> Domain {
    Domain::orthogonal([2.0; 3]).with_origin([-1.0; 3])
}

fn any_number_of_neighbors(device: &Device) -> Result<()> {
    let points = CUBE.points(230, 1);
    for k in [1, 2, 31, 32, 33, 64, 65, 200, 230] {
        Case::<f32>::new("open", &points).check(device, k)?;
        (Case::<f64>::new("periodic", &points).domain(cube_box())).check(device, k)?;
    }
    Ok(())
}

fn awkward_counts_keep_every_particle(device: &Device) -> Result<()> {
    for (count, k) in [(1, 1), (2, 2), (31, 31), (33, 33), (1023, 5), (1025, 5)] {
        Case::<f32>::new(format!("N = {count}"), &CUBE.points(count, 2)).check(device, k)?;
    }
    let line = Case::<f64>::new("a line", &[0.0, 1.0, 10.0].map(|x| x * DVec3::X));
    let (distances, indices) = Nearest::new(3).neighbors(device, &line.positions)?;
    assert_eq!(distances, [0.0, 1.0, 10.0, 0.0, 1.0, 9.0, 0.0, 9.0, 10.0]);
    assert_eq!(indices, [0, 1, 2, 1, 0, 2, 2, 1, 0]);
    Ok(())
}

fn periodic_and_partly_periodic_boxes(device: &Device) -> Result<()> {
    // So thin along z that several images of a particle are nearer than the last neighbor.
    let (sides, origin) = (DVec3::new(3.0, 1.7, 0.2), DVec3::new(-5.0, 0.3, 2.0));
    let place = |at: DVec3| origin + 0.5 * (at + 1.0) * sides;
    let points: Vec<_> = CUBE.points(250, 3).into_iter().map(place).collect();
    for axes in (1..8).step_by(size_for(device, 3, 1)) {
        let periodic = [1, 2, 4].map(|bit| axes & bit != 0);
        // An open axis needs no side.
        let sides = DVec3::select(periodic.into(), sides, DVec3::ZERO);
        let domain = (Domain::orthogonal(sides).with_origin(origin)).with_periodic(periodic);
        let name = format!("periodic: {periodic:?}");
        (Case::<f32>::new(&name, &points).domain(domain)).check(device, 16)?;
        (Case::<f64>::new(&name, &points).domain(domain)).check_lengths(device, 16)?;
    }
    Ok(())
}

fn coordinates_on_and_beyond_the_faces(device: &Device) -> Result<()> {
    let side = 2.5;
    let special = [side, -1e-9, 3.5 * side, -0.0, -1e-20, -side, 0.5 * side];
    let mut random = fastrand::Rng::with_seed(4);
    let mut coordinate = || match special.get(random.usize(..2 * special.len())) {
        Some(&value) => value,
        None => side * (random.f64() + f64::from(random.i32(-1000..1000))),
    };
    let point = |_| DVec3::from([(); 3].map(|()| coordinate()));
    let points: Vec<_> = (0..360).map(point).collect();
    let ((particles, queries), domain) = (points.split_at(300), Domain::orthogonal([side; 3]));
    fn check<T: Real>(device: &Device, case: Case<T>, queries: &[DVec3]) -> Result<()> {
        case.check(device, 12)?;
        case.queries(queries).check(device, 33)
    }
    check::<f32>(
        device,
        Case::new("faces", particles).domain(domain),
        queries,
    )?;
    check::<f64>(
        device,
        Case::new("faces", particles).domain(domain),
        queries,
    )
}

fn a_lattice_has_its_shells(device: &Device) -> Result<()> {
    let (nodes, domain) = (lattice(6), Domain::orthogonal([6.0; 3]));
    let periodic = Case::<f32>::new("a periodic lattice", &nodes).domain(domain);
    // The shells hold 1, 6, 12, 8, 6 and 24 nodes.
    for (k, radius) in [(7, 1.0), (8, SQRT_2), (33, 2.0), (34, 5f64.sqrt())] {
        let nearest = Nearest::new(k).domain(domain);
        for length in nearest.smoothing_lengths(device, &periodic.positions)? {
            assert!((f64::from(length) - radius).abs() < 2e-6, "{k}: {length}");
        }
    }
    // Each of these ends within a shell.
    for k in USUAL_K {
        periodic.check(device, k)?;
        Case::<f64>::new("an open lattice", &nodes).check(device, k)?;
    }
    Ok(())
}

fn queries_inside_on_and_far_from_the_particles(device: &Device) -> Result<()> {
    let points = CUBE.points(500, 5);
    let scaled = |(index, at): (usize, DVec3)| at * [1.0, 1e-5, 3.0, 1e6][index % 4];
    let mut queries: Vec<_> = (CUBE.points(90, 6).into_iter().enumerate().map(scaled)).collect();
    queries.extend(&points[..9]);
    for k in USUAL_K {
        (Case::<f32>::new("open", &points).queries(&queries)).check(device, k)?;
        let periodic = Case::<f64>::new("periodic", &points).domain(cube_box());
        periodic.queries(&queries).check(device, k)?;
    }
    (Case::<f32>::new("one query", &points).queries(&queries[..1])).check(device, 500)?;
    (Case::<f32>::new("few particles", &queries[..3]).queries(&points)).check(device, 3)
}

fn check_hard_shapes<T: Real>(device: &Device, count: usize, ks: &[usize]) -> Result<()> {
    for (shape, &k) in HARD_SHAPES.iter().zip(ks.iter().cycle()) {
        let case = Case::<T>::new(shape.name, &shape.points(count, 7));
        case.samples(1_000_000_000 / count).check(device, k)?;
    }
    Ok(())
}

fn hard_shapes_in_f32(device: &Device) -> Result<()> {
    check_hard_shapes::<f32>(device, size_for(device, 200, 700), &[8, 32, 40])
}

/// The largest k reaches out of each cluster and pile.
fn hard_shapes_in_f64(device: &Device) -> Result<()> {
    check_hard_shapes::<f64>(device, size_for(device, 120, 250), &[33, 5, 70])
}

/// A search that fell back on all pairs would take a minute for each shape.
#[test]
#[ignore = "needs a GPU"]
fn millions_of_particles_in_hard_shapes_on_gpu() -> Result<()> {
    check_hard_shapes::<f32>(&Device::cuda(0)?, 1 << 23, &[8])?;
    check_hard_shapes::<f64>(&Device::cuda(0)?, 1 << 20, &[40, 32, 70])
}

#[test]
#[ignore = "needs a GPU"]
fn millions_of_particles_in_a_box_on_gpu() -> Result<()> {
    let (device, points) = (Device::cuda(0)?, CUBE.points(2_000_003, 8));
    let case = Case::<f32>::new("a box", &points).domain(cube_box());
    let case = case.samples(300);
    for k in [32, 64, 100] {
        case.check(&device, k)?;
        case.check_lengths(&device, k)?;
    }
    case.queries(&CUBE.points(1_000_001, 9)).check(&device, 32)
}

fn huge_and_tiny_lengths(device: &Device) -> Result<()> {
    // The squares of these are beyond f32.
    for length in [3e22, 1e-25] {
        let points: Vec<_> = CUBE.points(200, 10).iter().map(|at| at * length).collect();
        let case = Case::<f32>::new(format!("lengths of {length:e}"), &points);
        case.check(device, 9)?;
        (case.domain(Domain::orthogonal([2.0 * length; 3]))).check(device, 9)?;
    }
    Ok(())
}

fn random_searches_match_brute_force(device: &Device) -> Result<()> {
    fn with_seed<T: Real>(device: &Device, seed: u64) -> Result<()> {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut points = CUBE.points(random.usize(1..200), seed);
        let shape = &HARD_SHAPES[random.usize(..HARD_SHAPES.len())];
        points.extend(shape.points(random.usize(..200), seed + 100));
        random.shuffle(&mut points);
        let domain = Domain::orthogonal([(); 3].map(|()| 0.5 + 3.0 * random.f64()))
            .with_origin([(); 3].map(|()| random.f64() - 0.5))
            .with_periodic([(); 3].map(|()| random.bool()));
        let mut case = Case::<T>::new(format!("seed {seed}"), &points).domain(domain);
        if random.bool() {
            case = case.queries(&CUBE.points(random.usize(1..100), seed + 200));
        }
        case.check(device, random.usize(1..=points.len().min(80)))
    }
    for pair in 0..size_for(device, 2, 30) as u64 {
        with_seed::<f32>(device, 2 * pair)?;
        with_seed::<f64>(device, 2 * pair + 1)?;
    }
    Ok(())
}

fn check_densities<T: Real>(
    device: &Device,
    case: &Case<T>,
    kernel: SphKernel,
    k: usize,
) -> Result<()> {
    let bodies = cloud::<T>(case.positions.len(), 11);
    let masses: Vec<_> = bodies.iter().map(|body| body.mass).collect();
    let found = case.densities(device, Nearest::new(k).kernel(kernel), &masses)?;
    case.assert_densities(k, kernel, &masses, &found);
    Ok(())
}

fn densities_match_brute_force(device: &Device) -> Result<()> {
    let points = CUBE.points(150, 12);
    let periodic = Case::<f64>::new("periodic", &points).domain(cube_box());
    let periodic = periodic.queries(&CUBE.points(40, 13));
    for (kernel, k) in KERNELS
        .into_iter()
        .zip(USUAL_K.into_iter().cycle())
        .step_by(size_for(device, 2, 1))
    {
        check_densities::<f32>(device, &Case::new("open", &points), kernel, k)?;
        check_densities(device, &periodic, kernel, k)?;
    }
    // The cube of the smoothing length is beyond f32, but the density is not.
    let vast: Vec<_> = points.iter().map(|at| at * 3e19).collect();
    let (vast, masses) = (Case::<f32>::new("vast", &vast), [2e30; 150]);
    let found = Nearest::new(20).densities(device, &vast.positions, &masses)?;
    vast.assert_densities(20, SphKernel::CubicSpline, &masses, &found);
    Ok(())
}

fn a_lattice_has_its_mean_density(device: &Device) -> Result<()> {
    let queries = [DVec3::ZERO, DVec3::splat(7.5), DVec3::new(3.1, 0.2, 5.7)];
    let case = Case::<f32>::new("a lattice", &lattice(8)).queries(&queries);
    let case = case.domain(Domain::orthogonal([8.0; 3]));
    for kernel in KERNELS.into_iter().step_by(size_for(device, 5, 1)) {
        for found in case.densities(device, Nearest::new(200).kernel(kernel), &[3.0; 512])? {
            assert!((found / 3.0 - 1.0).abs() < 0.01, "{kernel:?}: {found}");
        }
    }
    Ok(())
}

/// Launches every kernel on little data, for the race checker's sake.
fn a_small_search_of_every_kind(device: &Device) -> Result<()> {
    let points = CUBE.points(200, 14);
    // The heaps of the second do not fit shared memory.
    for k in [20, 190] {
        for &domain in &[cube_box(), Domain::open()][..size_for(device, 1, 2)] {
            Case::<f64>::new("small", &points)
                .domain(domain)
                .check(device, k)?;
            let case = Case::<f32>::new("small", &points).domain(domain);
            case.check(device, k)?;
            case.check_lengths(device, k)?;
            check_densities(
                device,
                &case.queries(&points[..10]),
                SphKernel::CubicSpline,
                k,
            )?;
        }
    }
    Ok(())
}
