//! `project` on a galaxy: where it is, how it lies, and its fields in physical units.

use std::f64::consts::{PI, TAU};

use corpuscle_io::snapshot::{Cosmology, Header, Particles, Units, Writer};
use glam::{DQuat, DVec3};
use serde_json::Value;

use crate::{Desk, assert_close, assert_fails, real_file};

const A: f64 = 0.25;
const H: f64 = 0.7;
/// The file's lengths and masses in physical kpc and solar masses.
pub const KPC: f64 = A / H;
pub const SUNS: f64 = 1.989e43 / 1.988_41e33 / H;

const SIDE: f64 = 10_000.0;
/// So near two faces of the box that the disk crosses them.
const CENTER: DVec3 = DVec3::new(3.0, 9_995.0, 4_000.0);
pub const AXIS: DVec3 = DVec3::new(2.0 / 7.0, -3.0 / 7.0, 6.0 / 7.0);
/// The disk's, in the file's units.
pub const RADIUS: f64 = 40.0;
pub const MASS: f64 = 2.0;
/// In km/s: the disk's rotation, its motion along its axis either way, and its bulk velocity.
const ROTATION: f64 = 200.0;
const SCATTER: f64 = 15.0;
const BULK: DVec3 = DVec3::new(900.0, -400.0, 250.0);

/// A uniform disk with a stellar cusp, and a third of its mass in a satellite. The gas is at 10⁴ K and
/// neutral within half the radius, and at 10⁶ K and ionized beyond.
pub fn write_galaxy(desk: &Desk, name: &str, units: Option<Units>) {
    let (mut gas, mut stars, count) = (Particles::default(), Particles::default(), 20_000);
    let tilt = DQuat::from_rotation_arc(DVec3::Z, AXIS);
    let place = |at: DVec3| {
        (CENTER + tilt * at)
            .rem_euclid(DVec3::splat(SIDE))
            .to_array()
    };
    let stored = |velocity: DVec3| ((BULK + tilt * velocity) / A.sqrt()).to_array();
    gas.fields = vec![Vec::new(); 3];
    for index in 0..count {
        // A sunflower's spiral, with two particles at each point.
        let turn = f64::from(index / 2);
        let radius = RADIUS * ((turn + 0.5) / f64::from(count / 2)).sqrt();
        let outward = DQuat::from_rotation_z(turn * TAU * 0.618_033_988_749_895) * DVec3::X;
        let across = if index % 2 == 0 { SCATTER } else { -SCATTER };
        gas.positions.push(place(radius * outward));
        gas.velocities.push(stored(
            ROTATION * DVec3::Z.cross(outward) + across * DVec3::Z,
        ));
        // k/mₚ = 8.2544·10⁻³ (km/s)²/K.
        let (kelvins, electrons, weight) = match radius < 0.5 * RADIUS {
            true => (1e4, 0.0, 1.219_51),
            false => (1e6, 1.157_89, 0.588_24),
        };
        gas.fields[0].push(1.5 * 8.2544e-3 * kelvins / weight);
        gas.fields[1].push(electrons);
        gas.fields[2].push(1e-4);
    }
    gas.masses = vec![MASS / f64::from(count); gas.len()];
    gas.smoothing_lengths = vec![3.0; gas.len()];
    gas.ids = (0..gas.len() as u64).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for (offset, count) in [(DVec3::ZERO, 1000), (DVec3::new(150.0, 0.0, 80.0), 1000)] {
        for _ in 0..count {
            let at = DVec3::from([(); 3].map(|()| random.f64() - 0.5)) * 20.0 * random.f64();
            stars
                .positions
                .extend([place(offset + at), place(offset - at)]);
        }
    }
    stars.masses = vec![MASS / stars.len() as f64; stars.len()];
    stars.velocities = vec![stored(DVec3::ZERO); stars.len()];
    stars.ids = (100_000..).take(stars.len()).collect();

    let (mut header, mut cosmology) = (Header::default(), Cosmology::default());
    (cosmology.scale_factor, cosmology.redshift) = (A, 1.0 / A - 1.0);
    (cosmology.hubble_parameter, cosmology.omega_matter) = (Some(H), Some(0.3));
    (header.box_size, header.periodic) = (Some([SIDE; 3]), Some(true));
    (header.units, header.cosmology, header.time) = (units, Some(cosmology), Some(A));
    Writer::new(&header)
        .field_names(&["InternalEnergy", "ElectronAbundance", "Density"])
        .write(desk.path(name), &[(0, &gas), (4, &stars)])
        .unwrap();
}

pub fn vector(value: &Value) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| value[axis].as_f64().unwrap()))
}

fn desk() -> Desk {
    let desk = Desk::new();
    write_galaxy(&desk, "g.hdf5", Some(Units::GADGET));
    desk
}

/// The report and the pixels of a map that is 41 pixels and 82 of the file's units wide.
#[track_caller]
fn map(desk: &Desk, options: &str) -> (Value, impl Fn(usize, usize) -> Value + use<>) {
    let width = 82.0 * KPC;
    let report = desk.json(&format!(
        "project g.hdf5 --width {width}kpc --pixels 41 --precision f32 -o m.npy {options}"
    ));
    let (_, pixels) = desk.npy::<f32>("m.npy");
    (report, move |row, column| pixels[41 * row + column].into())
}

#[test]
fn a_disk_is_found_across_faces_and_turned() {
    let desk = desk();
    let (report, pixel) = map(&desk, "--center auto --face-on --unit Msun/pc^2");
    assert!(vector(&report["center"]).distance(CENTER) < 0.2, "{report}");
    assert!(vector(&report["normal"]).distance(AXIS) < 1e-3, "{report}");
    assert_eq!(report["unit"], "Msun/pc^2");
    assert_close(&report["extent"][0], 82.0, 1e-6);
    let surface_density = MASS * SUNS / (PI * (1e3 * KPC * RADIUS).powi(2));
    for (row, column) in [(20, 20), (5, 20), (20, 35), (30, 10)] {
        assert_close(&pixel(row, column), surface_density, 0.02);
    }

    let (report, pixel) = map(&desk, "--edge-on");
    assert!(vector(&report["normal"]).dot(AXIS).abs() < 1e-3);
    assert!(pixel(20, 2).as_f64() > Some(0.0) && pixel(20, 38).as_f64() > Some(0.0));
    assert!(pixel(17, 20) == 0.0 && pixel(23, 20) == 0.0);
}

#[test]
fn velocities_are_peculiar_and_about_the_mean() {
    let desk = desk();
    // With the angular momentum up, the right side recedes. The mean along a chord of a flat rotation
    // curve is v x asinh(l/x) / l, for the chord's half length l.
    let (report, pixel) = map(&desk, "--edge-on --field velocity");
    let half_chord = f64::sqrt(RADIUS * RADIUS - 400.0);
    let expected = ROTATION * 20.0 * (half_chord / 20.0).asinh() / half_chord;
    assert_close(&pixel(20, 30), expected, 0.01);
    assert_close(&pixel(20, 10), -expected, 0.01);
    assert_close(
        &report["bulk_velocity"],
        -BULK.dot(vector(&report["normal"])),
        1e-3,
    );
    assert_eq!(report["unit"], "km/s");

    let (_, pixel) = map(&desk, "--face-on --field dispersion --unit m/s");
    assert_close(&pixel(20, 30), 1e3 * SCATTER, 0.01);
    assert!(pixel(0, 0).is_null());
}

#[test]
fn temperatures_and_densities_are_derived_and_cut_on() {
    let desk = desk();
    let (_, pixel) = map(&desk, "--face-on --field temperature");
    assert_close(&pixel(20, 20), 1e4, 1e-3);
    assert_close(&pixel(20, 36), 1e6, 1e-3);
    // 10¹⁰ solar masses in a cubic kpc are 6.7699·10⁻²² g/cm³.
    let (_, pixel) = map(&desk, "--face-on --field number-density");
    let hydrogen = 0.76 * 1e-4 * 6.7699e-22 * H * H / A.powi(3) / 1.672_62e-24;
    assert_close(&pixel(20, 20), hydrogen, 1e-3);

    let (report, pixel) = map(&desk, "--face-on --where temperature<3e4");
    assert_close(&report["mass_in_view"], 0.25 * MASS, 1e-3);
    assert_eq!(pixel(20, 36), 0.0);
    let (report, _) = map(
        &desk,
        "--face-on --where Temperature>=3e4 --where density<=1e-4",
    );
    assert_close(&report["mass_in_view"], 0.75 * MASS, 1e-3);
}

#[test]
fn several_types_add_up_and_a_table_is_drawn_like_its_snapshot() {
    let desk = desk();
    let [(gas, of_gas), (stars, of_stars), (both, of_both)] =
        ["0", "4", "0,4"].map(|types| map(&desk, &format!("--center auto --type {types}")));
    let sum = |a: &Value, b: &Value| a.as_f64().unwrap() + b.as_f64().unwrap();
    assert_close(
        &both["mass_in_view"],
        sum(&gas["mass_in_view"], &stars["mass_in_view"]),
        1e-6,
    );
    assert_close(
        &of_both(21, 22),
        sum(&of_gas(21, 22), &of_stars(21, 22)),
        1e-5,
    );
    // The stars are at rest, and so dilute the gas's dispersion.
    let (_, gas) = map(&desk, "--face-on");
    let (_, all) = map(&desk, "--face-on --type 0,4");
    let (_, dispersion) = map(&desk, "--face-on --type 0,4 --field dispersion");
    let share = gas(20, 22).as_f64().unwrap() / all(20, 22).as_f64().unwrap();
    assert_close(&dispersion(20, 22), SCATTER * share.sqrt(), 0.02);

    desk.write("t.csv", "x,y,z,vx,vy,vz,m\n-1,0,0,0,0,4,1\n1,0,1,0,0,0,3\n");
    let view = "--center 0,0,0 --width 3 --pixels 3x1 --smoothing-length 0.2 --precision f32";
    desk.json(&format!("project t.csv {view} --field velocity -o m.npy"));
    let (_, pixels) = desk.npy::<f32>("m.npy");
    assert_close(&pixels[0].into(), -3.0, 1e-3);
    assert_close(&pixels[2].into(), 1.0, 1e-3);
}

#[test]
fn centers_come_from_ids_and_catalogs() {
    let desk = desk();
    let (report, _) = map(&desk, "--center id:0");
    assert!(vector(&report["center"]).distance(CENTER) < 0.3);
    for catalog in ["halos.csv", "halos.hdf5"] {
        desk.json(&format!(
            "groups g.hdf5 --type 4 --linking-distance 3 -o {catalog}"
        ));
        let distances = [0, 1].map(|group| {
            let (report, _) = map(&desk, &format!("--center group:{group}:{catalog}"));
            vector(&report["center"]).distance(CENTER)
        });
        assert!(distances[0].min(distances[1]) < 2.0 && distances[0].max(distances[1]) > 100.0);
    }
    desk.write("t.csv", "x,y,z\n0,0,0\n1,0,1\n");
    assert_fails(
        &desk,
        "project t.csv --center id:1 -o m.npy",
        1,
        "stores no ids",
    );
}

#[test]
fn what_cannot_be_known_is_named() {
    let desk = desk();
    write_galaxy(&desk, "bare.hdf5", None);
    for (arguments, code, expected) in [
        ("bare.hdf5 --width 30kpc", 1, "--file-units gadget"),
        ("bare.hdf5 --field temperature", 1, "--file-units gadget"),
        ("bare.hdf5 --unit Msun/pc^2", 1, "--file-units gadget"),
        ("g.hdf5 --unit K", 1, "measures something else"),
        ("g.hdf5 --field InternalEnergy --unit K", 1, "is not known"),
        ("g.hdf5 --width 30Msun", 2, "is not a length"),
        ("g.hdf5 --where temperature=3", 2, "one of < <= > >="),
        ("g.hdf5 --center id:99999", 1, "0 particles with the id"),
        ("g.hdf5 --center potential", 1, "stores no potentials"),
        ("g.hdf5 --face-on", 1, "give --width"),
        (
            "g.hdf5 --type 4 --face-on --width 50",
            1,
            "no angular momentum",
        ),
    ] {
        assert_fails(
            &desk,
            &format!("project {arguments} -o m.npy"),
            code,
            expected,
        );
    }
    let report = desk.json("project bare.hdf5 --file-units kpc,1e10Msun,km/s --center auto --width 30ckpc --pixels 4 -o m.npy");
    assert_close(&report["extent"][0], 30.0 * H, 1e-6);
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn real_files_of_galaxies_are_centered_and_keep_their_mass_in_physical_units() {
    let desk = Desk::new();
    // With the file's unit of mass over its own h, in solar masses. TNG's stars are a diffuse halo.
    for (name, suns, kiloparsecs) in [
        ("eagle", 1.4760e10, 0.5),
        ("illustristng", 1.4767e10, 3.0),
        ("colibre", 1e10, 1.0),
    ] {
        let file = real_file(&format!("hdf5/simspin_{name}_cutout.hdf5"));
        let view = "--type 4 --face-on --width 40kpc --pixels 40 --precision f32";
        let report = desk.json_on(&format!("project {view} --unit Msun/kpc^2 -o m.npy"), &file);
        let (_, pixels) = desk.npy::<f32>("m.npy");
        let mass: f64 = pixels.iter().map(|&pixel| f64::from(pixel)).sum();
        assert_close(&report["mass_in_view"], mass / suns, 1e-3);
        // The stars' center of mass lies near the middle.
        let moment = |place: fn(usize) -> usize| {
            let offsets = (0..pixels.len()).map(|index| place(index) as f64 - 19.5);
            offsets
                .zip(&pixels)
                .map(|(offset, &pixel)| offset * f64::from(pixel))
                .sum::<f64>()
                / mass
        };
        let offset = moment(|index| index / 40).hypot(moment(|index| index % 40));
        assert!(offset < kiloparsecs, "{name}: {offset}");
    }
}
