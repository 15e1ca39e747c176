//! Fields and regions.

use corpuscle_io::snapshot::{Request, Snapshot};
use tempfile::TempDir;

use super::{Fixture, position, positions, read};
use crate::{assert_fails, folder};

/// Ten particles along the diagonal of a box of side 10, with supports of 1.
fn diagonal(folder: &TempDir, periodic: i32) -> Snapshot {
    let ids: Vec<u64> = (0..10).map(|index| u64::MAX - index).collect();
    Fixture::new(folder.path().join("snap"))
        .attribute("Header/BoxSize", &[10.0])
        .attribute("Parameters/PeriodicBoundariesOn", &[periodic])
        .particles(0, 0..10)
        .vectors("PartType0/Velocities", &positions(100..110))
        .scalars("PartType0/ParticleIDs", &ids)
        .scalars("PartType0/SmoothingLength", &[1.0; 10])
        .scalars("PartType0/Abundance/Iron", &Vec::from_iter(0..10_i16))
        .open()
        .unwrap()
}

#[test]
fn fields_go_by_any_case_synonym_or_column() {
    let folder = folder();
    let snapshot = diagonal(&folder, 0);
    let request = Request::new()
        .field("abundance/IRON")
        .field("Velocity:2")
        .field("mass");
    let particles = read(&snapshot, 0, request.chunk_len(3)).unwrap();
    let seventh: Vec<f64> = particles.fields.iter().map(|field| field[7]).collect();
    assert_eq!(seventh, [7.0, 107.75, 2.0]);
    assert!(particles.velocities.is_empty() && particles.ids.is_empty());
    assert!(
        snapshot
            .field_names(0)
            .contains(&"Abundance/Iron".to_owned())
    );
    let field = |name| read(&snapshot, 0, Request::new().field(name));
    assert_fails(
        field("Entropy"),
        "no field `Entropy`; it has Abundance/Iron, Coordinates",
    );
    assert_fails(field("Velocities"), "Velocities:0 to Velocities:2");
    assert_fails(field("Velocities:3"), "has 3 columns");
}

#[test]
fn a_region_keeps_all_columns_of_what_reaches_it() {
    let folder = folder();
    let snapshot = diagonal(&folder, 0);
    let request = Request::new()
        .velocities()
        .ids()
        .field("Abundance/Iron")
        .chunk_len(4);
    let slab = request.region([3.0, f64::NEG_INFINITY, 0.0], [5.0, f64::INFINITY, 10.0]);
    assert_eq!(
        read(&snapshot, 0, slab.clone()).unwrap().positions,
        positions(3..5)
    );
    let particles = read(&snapshot, 0, slab.smoothing_lengths()).unwrap();
    assert_eq!(particles.positions, positions(2..6));
    assert_eq!(particles.velocities, positions(102..106));
    assert_eq!(particles.ids, [2, 3, 4, 5].map(|index| u64::MAX - index));
    assert_eq!(particles.fields, [[2.0, 3.0, 4.0, 5.0]]);
}

#[test]
fn periodic_images_reach_a_region() {
    let folder = folder();
    let snapshot = diagonal(&folder, 1);
    let kept = |request| read(&snapshot, 0, request).unwrap().positions;
    for shift in [0.0, 30.0, -20.0] {
        let corner = Request::new().region([shift - 1.0; 3], [shift + 1.0; 3]);
        assert_eq!(kept(corner), [position(0), position(9)]);
    }
    let point = Request::new()
        .smoothing_lengths()
        .region([0.0; 3], [0.0; 3]);
    assert_eq!(kept(point.clone()), [position(0), position(9)]);
    assert_eq!(kept(point.periodic(false)), [position(0)]);
    let everything = Request::new().region([f64::NEG_INFINITY; 3], [0.0; 3]);
    assert_eq!(kept(everything).len(), 10);
}

#[test]
fn senseless_requests_are_refused() {
    let folder = folder();
    let snapshot = diagonal(&folder, 0);
    let attempt = |request| read(&snapshot, 0, request);
    assert_fails(attempt(Request::new().chunk_len(0)), "at least 1");
    assert_fails(attempt(Request::new().kernel_gamma(f64::NAN)), "gamma");
    assert_fails(attempt(Request::new().region([1.0; 3], [0.0; 3])), "region");
    assert_fails(
        attempt(Request::new().region([f64::NAN; 3], [0.0; 3])),
        "region",
    );
    assert_eq!(
        attempt(Request::new().chunk_len(usize::MAX)).unwrap().len(),
        10
    );
}

#[test]
fn no_image_reaches_a_region_through_a_wall() {
    let folder = folder();
    let open = |walls: &[&str]| {
        let fixture = Fixture::new(folder.path().join("snap"))
            .text("Config/VORONOI", "")
            .attribute("Header/BoxSize", &[10.0])
            .attribute("Parameters/PeriodicBoundariesOn", &[1])
            .attribute("Header/MassTable", &[1.0])
            .vectors("PartType0/Coordinates", &[[9.5, 0.0, 0.0], [0.0, 9.5, 0.0]]);
        let add =
            |fixture: Fixture, wall: &&str| fixture.attribute(&format!("Config/{wall}"), &[1]);
        walls.iter().fold(fixture, add).open().unwrap()
    };
    let corner = Request::new().region([-1.0; 3], [1.0; 3]);
    for wall in ["REFLECTIVE_X", "BOX_REFLECT_X", "BOX_OUTFLOW_X"] {
        let channel = open(&[wall]);
        let header = channel.header();
        assert_eq!(
            (header.walls, header.periodic),
            ([true, false, false], Some(true))
        );
        let kept = read(&channel, 0, corner.clone().periodic(true)).unwrap();
        assert_eq!(kept.positions, [[0.0, 9.5, 0.0]]);
    }
    let closed = open(&["REFLECTIVE_X", "REFLECTIVE_Y", "TWODIMS"]);
    assert_eq!(closed.header().periodic, Some(false));
}
