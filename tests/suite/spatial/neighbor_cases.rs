//! Lists and pair loops find the pairs that brute force does: in random boxes, and in hard ones.

use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, Domain, Neighbors, Result};
use fastrand::Rng;
use glam::{DMat3, DVec3, EulerRot};

use crate::spatial::neighbor_reference::{Case, STRATEGIES, scatter, upright};

on_every_device!(
    random_boxes_in_f32,
    random_boxes_in_f64,
    random_planes,
    coordinates_on_the_faces,
    input_shifted_by_lattice_vectors,
    few_cells_along_an_axis,
    cutoffs_of_half_the_box_and_beyond,
    skewed_cells_go_by_their_faces,
    lattices_at_the_cutoff,
    open_axes_with_zero_vectors,
    flat_layers_away_from_the_origin,
    a_tilted_slab_far_along_its_open_axis,
    everything_in_one_cell,
    one_particle_with_5000_neighbors,
    particles_far_apart_in_open_space,
    awkward_counts,
    droplets_in_a_vast_box,
    a_few_large_among_many_small,
);

/// Orthogonal, skewed, rotated or left-handed, and periodic or open along each axis.
pub fn random_case(seed: u64, planar: bool) -> Case {
    let random = &mut Rng::with_seed(seed);
    let mut cell = DMat3::from_diagonal([(); 3].map(|()| 1.0 + 7.0 * random.f64()).into());
    if random.bool() {
        cell.y_axis += cell.x_axis * (3.0 * random.f64() - 1.5);
        cell.z_axis +=
            cell.x_axis * (random.f64() - 0.5) + cell.y_axis * (2.0 * random.f64() - 1.0);
    }
    if random.bool() {
        let [a, b, c] =
            [true, !planar, !planar].map(|turned| 7.0 * random.f64() * f64::from(turned));
        cell = DMat3::from_euler(EulerRot::ZYX, a, b, c) * cell;
    }
    if random.u8(..3) == 0 {
        cell.y_axis = -cell.y_axis;
    }
    let mut periodic = [(); 3].map(|()| random.u8(..4) > 0);
    let mut origin = [(); 3].map(|()| 10.0 * random.f64() - 5.0);
    if planar {
        (cell.z_axis, periodic[2], origin[2]) = (DVec3::ZERO, false, 0.0);
    }
    let vectors = cell.to_cols_array_2d();
    let domain = Domain::triclinic(vectors)
        .with_periodic(periodic)
        .with_origin(origin);
    let (count, cutoff) = (
        random.usize(2..120),
        0.3 + 2.5 * random.f64() * random.f64(),
    );
    let mut case = Case::new(domain, scatter(random, vectors, count), cutoff);
    for position in &mut case.positions {
        *position = domain.shifted(*position, [(); 3].map(|()| random.i32(-2..=2)));
    }
    let skin = [0.0, 0.1, 0.7][random.usize(..3)];
    case.settings = case
        .settings
        .skin(skin)
        .subdivision([1, 2, 3, 8][random.usize(..4)]);
    case.with_self = random.u8(..3) == 0;
    if random.u8(..3) == 0 {
        case.cutoffs = Some((0..count).map(|_| 0.01 + cutoff * random.f64()).collect());
    }
    if random.u8(..3) == 0 {
        let near = case.pairs(0.0).into_keys().step_by(7).take(50);
        case.exclusions = near.map(|(i, j, _)| [i as u64, j as u64]).collect();
    }
    if random.u8(..4) == 0 {
        case.settings = case.settings.strategy(Strategy::AllPairs);
    }
    case
}

fn seeds(device: &Device, first: u64) -> std::ops::Range<u64> {
    first
        ..first
            + if device.kind() == DeviceKind::Emulated {
                12
            } else {
                150
            }
}

fn random_boxes_in_f32(device: &Device) -> Result<()> {
    seeds(device, 0).try_for_each(|seed| random_case(seed, false).check::<f32>(device).map(drop))
}

fn random_boxes_in_f64(device: &Device) -> Result<()> {
    seeds(device, 10_000)
        .try_for_each(|seed| random_case(seed, false).check::<f64>(device).map(drop))
}

fn random_planes(device: &Device) -> Result<()> {
    for seed in seeds(device, 20_000) {
        let case = random_case(seed, true);
        if seed % 2 == 0 {
            case.check_lists::<f32, 2>(device)?;
            case.check_loop::<f32>(device, &STRATEGIES)?;
        } else {
            case.check_lists::<f64, 2>(device)?;
            case.check_loop::<f64>(device, &STRATEGIES)?;
        }
    }
    Ok(())
}

/// Checks both precisions, and returns the number of pairs.
fn check(device: &Device, case: &Case) -> Result<u64> {
    case.check::<f32>(device)?;
    case.check::<f64>(device)
}

fn filled(sides: [f64; 3], count: usize, cutoff: f64) -> Case {
    let positions = scatter(&mut Rng::with_seed(count as u64), upright(sides), count);
    Case::new(Domain::orthogonal(sides), positions, cutoff)
}

fn coordinates_on_the_faces(device: &Device) -> Result<()> {
    let places = [
        -1e-9,
        -1e-20,
        -1e-40,
        -0.0,
        7.0,
        7.0f64.next_down(),
        0.3,
        6.8,
    ];
    let corners = places
        .iter()
        .flat_map(|&x| [[x, 3.0, 3.0], [3.0, x, 3.0], [x, x, x]]);
    let case = Case::new(
        Domain::orthogonal([7.0; 3]),
        corners.collect::<Vec<_>>(),
        1.0,
    );
    assert_eq!(check(device, &case)?, 3 * 28);
    Ok(())
}

fn input_shifted_by_lattice_vectors(device: &Device) -> Result<()> {
    let (random, vectors) = (
        &mut Rng::with_seed(1),
        [[5.0, 0.0, 0.0], [2.0, 4.0, 0.0], [-1.0, 1.5, 6.0]],
    );
    let mut case = Case::new(
        Domain::triclinic(vectors),
        scatter(random, vectors, 80),
        1.7,
    );
    let pairs = case.check_lists::<f64, 3>(device)?;
    for position in &mut case.positions {
        *position = case
            .domain
            .shifted(*position, [(); 3].map(|()| random.i32(-20_000..20_000)));
    }
    assert_eq!(check(device, &case)?, pairs);
    Ok(())
}

fn few_cells_along_an_axis(device: &Device) -> Result<()> {
    // Just short of a whole number of cutoffs, on it, and just past it.
    for (nudge, subdivision) in [(1.0 - 1e-9, 1), (1.0, 1), (1.0001, 1), (1.0 - 1e-9, 2)] {
        let mut case = filled([1.0, 2.0, 3.0].map(|side| side * nudge), 40, 1.0);
        case.settings = case.settings.skin(0.0).subdivision(subdivision);
        case.check_lists::<f32, 3>(device)?;
        // A particle's own images along x lie at the cutoff, as far as f32 can tell.
        let compared = case.check_loop::<f64>(device, &STRATEGIES)?;
        assert!(compared == 40 || nudge == 1.0);
    }
    Ok(())
}

fn cutoffs_of_half_the_box_and_beyond(device: &Device) -> Result<()> {
    check(device, &filled([4.0; 3], 50, 2.0))?;
    check(device, &filled([1.0, 1.5, 2.0], 5, 4.3))?;
    let mut halves = Case::new(
        Domain::orthogonal([4.0; 3]),
        [[0.5; 3], [2.5, 0.5, 0.5]],
        2.0,
    );
    assert_eq!(halves.check_lists::<f32, 3>(device)?, 0);
    halves.settings = Neighbors::within(2.0f64.next_up());
    assert_eq!(halves.check_lists::<f32, 3>(device)?, 2);
    // Its 6, 12 and 8 nearest images.
    let alone = Case::new(Domain::orthogonal([1.0; 3]), [[0.2; 3]], 1.9);
    assert_eq!(check(device, &alone)?, 13);
    Ok(())
}

fn skewed_cells_go_by_their_faces(device: &Device) -> Result<()> {
    // Edges of 6 to 20, and faces under 1 apart.
    let vectors = [[6.0, 0.0, 0.0], [19.0, 1.2, 0.0], [-8.0, 7.0, 0.9]];
    let positions = scatter(&mut Rng::with_seed(2), vectors, 30);
    check(
        device,
        &Case::new(Domain::triclinic(vectors), positions, 1.3),
    )
    .map(drop)
}

fn lattice(cell: DMat3, side: u32, cutoff: f64) -> Case {
    let site = |index: u32| [index % side, index / side % side, index / side / side].map(f64::from);
    let sites = (0..side.pow(3)).map(|index| (cell * DVec3::from(site(index))).into());
    let domain = Domain::triclinic((cell * f64::from(side)).to_cols_array_2d());
    Case::new(domain, sites.collect::<Vec<_>>(), cutoff)
}

fn lattices_at_the_cutoff(device: &Device) -> Result<()> {
    // Face-centered cubic, in its primitive cell: 12 neighbors at 0.7, and the next at 0.99.
    let fcc = DMat3::from_cols_array(&[0.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 1.0, 0.0])
        * (0.7 / 2f64.sqrt());
    assert_eq!(check(device, &lattice(fcc, 4, 0.8))?, 64 * 6);
    // Rounding decides each pair, and must decide it alike at both ends.
    let at_the_cutoff = lattice(DMat3::from_rotation_x(0.3) * fcc, 4, 0.7);
    assert!((1..64 * 6).contains(&at_the_cutoff.check_lists::<f32, 3>(device)?));
    assert!((1..64 * 6).contains(&at_the_cutoff.check_lists::<f64, 3>(device)?));
    // Nothing is rounded here, and a pair at the cutoff is none.
    assert_eq!(
        lattice(DMat3::IDENTITY, 4, 1.0).check_lists::<f32, 3>(device)?,
        0
    );
    Ok(())
}

fn open_axes_with_zero_vectors(device: &Device) -> Result<()> {
    for periodic in [
        [true, true, false],
        [false, true, true],
        [false, true, false],
    ] {
        let mut vectors = [[4.0, 0.5, 0.0], [1.0, 3.0, 0.5], [0.0, -1.0, 5.0]];
        let positions = scatter(&mut Rng::with_seed(3), vectors, 60);
        (0..3)
            .filter(|&axis| !periodic[axis])
            .for_each(|axis| vectors[axis] = [0.0; 3]);
        let domain = Domain::triclinic(vectors).with_periodic(periodic);
        check(device, &Case::new(domain, positions, 1.4))?;
    }
    Ok(())
}

/// An open axis along which the particles have no extent at all.
fn flat_layers_away_from_the_origin(device: &Device) -> Result<()> {
    let domain = Domain::planar([[3.0, 0.0], [1.0, 3.0]]).with_origin([0.0, 0.0, 7.3]);
    let layer = scatter(&mut Rng::with_seed(4), domain.vectors(), 30);
    let layer: Vec<_> = layer.into_iter().map(|[x, y, _]| [x, y, 0.1]).collect();
    check(device, &Case::new(domain, layer, 1.2)).map(drop)
}

/// In `f32` a ghost's position is rounded by more than anything in the box is.
fn a_tilted_slab_far_along_its_open_axis(device: &Device) -> Result<()> {
    let cell = DMat3::from_euler(EulerRot::ZYX, 0.4, 0.9, 0.5) * 2.3;
    let domain = Domain::triclinic(cell.to_cols_array_2d()).with_periodic([true, true, false]);
    let mut case = Case::new(
        domain,
        scatter(&mut Rng::with_seed(5), domain.vectors(), 150),
        1.0,
    );
    for position in &mut case.positions {
        *position = (DVec3::from(*position) + 1e5 * cell.z_axis).into();
    }
    case.settings = case.settings.skin(0.0);
    case.check_lists::<f32, 3>(device).map(drop)
}

fn everything_in_one_cell(device: &Device) -> Result<()> {
    let mut positions = scatter(&mut Rng::with_seed(6), upright([0.01; 3]), 100);
    positions.extend([[0.005; 3]; 100]);
    for domain in [Domain::orthogonal([1000.0; 3]), Domain::open()] {
        let case = Case::new(domain, positions.clone(), 1.0);
        assert_eq!(case.check::<f32>(device)?, 200 * 199 / 2);
    }
    Ok(())
}

/// Its row overflows the room that the other rows need.
fn one_particle_with_5000_neighbors(device: &Device) -> Result<()> {
    let others = if device.kind() == DeviceKind::Emulated {
        1000
    } else {
        5000
    };
    let mut case = Case {
        domain: Domain::open(),
        ..filled([10.0; 3], others + 1, 0.5)
    };
    case.cutoffs = Some([vec![20.0], vec![0.5; others]].concat());
    assert!(case.check_loop::<f32>(device, &[Strategy::Verlet])? > others - 10);
    assert!(case.check_lists::<f32, 3>(device)? > others as u64);
    Ok(())
}

fn particles_far_apart_in_open_space(device: &Device) -> Result<()> {
    let two = Case::new(Domain::open(), [[0.0; 3], [1e9, -1e9, 1e9]], 1.0);
    assert_eq!(check(device, &two)?, 0);
    // Clumps that come to share cells.
    let mut case = Case {
        domain: Domain::open(),
        ..filled([2.0; 3], 120, 1.0)
    };
    for (index, position) in case.positions.iter_mut().enumerate() {
        position[index % 3] += 1e9 * (index % 2) as f64;
    }
    assert!(case.check::<f64>(device)? > 100);
    case.settings = Neighbors::within(f64::INFINITY);
    assert_eq!(case.check::<f64>(device)?, 120 * 119 / 2);
    Ok(())
}

fn awkward_counts(device: &Device) -> Result<()> {
    for count in [0, 1, 2, 31, 33, 129, 1025] {
        filled([9.0; 3], count, 1.1).check::<f32>(device)?;
    }
    Ok(())
}

/// Clumps lie across the faces of the box, and anywhere in it, so that folds put them in one cell.
fn droplets_in_a_vast_box(device: &Device) -> Result<()> {
    for seed in seeds(device, 30_000).step_by(3) {
        let (mut case, random) = (random_case(seed, false), &mut Rng::with_seed(seed));
        let stretch = [(); 3].map(|()| [1.0, 7.0, 100.0, 100.0][random.usize(..4)]);
        let vectors = [0, 1, 2].map(|axis| case.domain.vectors()[axis].map(|x| x * stretch[axis]));
        case.domain = Domain::triclinic(vectors).with_periodic(case.domain.periodic());
        let mut centers = scatter(random, vectors, 3);
        centers[0] = [0.0; 3];
        // Enough, now and then, that the search takes a sample.
        let count = if seed % 24 == 0 && device.kind() != DeviceKind::Emulated {
            1100
        } else {
            case.positions.len()
        };
        let side = 2.0 * (count as f64 / 10.0).cbrt();
        let offsets = scatter(random, upright([side; 3]), count)
            .into_iter()
            .enumerate();
        let place = |(index, offset)| {
            (DVec3::from(centers[index % 3]) + DVec3::from(offset) - side / 2.0).into()
        };
        case.positions = offsets.map(place).collect();
        case.cutoffs = case.cutoffs.filter(|all| all.len() == count);
        check(device, &case)?;
    }
    Ok(())
}

/// Some reach beyond the box, and some boxes are so large that the small ones' grid is folded.
fn a_few_large_among_many_small(device: &Device) -> Result<()> {
    for seed in seeds(device, 40_000).step_by(3) {
        let (mut case, random) = (random_case(seed, false), &mut Rng::with_seed(seed));
        let (count, vectors) = (random.usize(150..300), case.domain.vectors());
        case.positions = scatter(random, vectors, count);
        if random.bool() {
            let vast = Domain::triclinic(vectors.map(|edge| edge.map(|x| 30.0 * x)));
            case.domain = vast
                .with_periodic(case.domain.periodic())
                .with_origin([2.0; 3]);
        }
        let mut cutoffs = Vec::from_iter((0..count).map(|_| 0.3 + 0.2 * random.f64()));
        for index in 0..random.usize(1..6) {
            cutoffs[7 * index] = 2.5 + 3.0 * random.f64();
        }
        case.cutoffs = Some(cutoffs);
        case.settings = Neighbors::within(0.5).skin([0.0, 0.1][random.usize(..2)]);
        let near = case
            .pairs(0.0)
            .into_keys()
            .step_by(7)
            .take(random.usize(..2) * 30);
        case.exclusions = near.map(|(i, j, _)| [i as u64, j as u64]).collect();

        device.set_timers(true);
        case.check_loop::<f64>(device, &[Strategy::Verlet])?;
        let timings = device.take_timings()?;
        device.set_timers(false);
        let loops = timings.iter().find(|stage| stage.name == "loops/pairs");
        assert_eq!(
            loops.map(|stage| stage.calls),
            Some(2),
            "none is large: {case:?}"
        );
        check(device, &case)?;
    }
    Ok(())
}
