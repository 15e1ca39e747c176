//! `info`, and `nbody` and `forces` on snapshots.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use corpuscle_io::snapshot::{Cosmology, Header, Particles, Request, Snapshot, Units, Writer};
use serde_json::json;

use crate::{Desk, assert_close, assert_fails};

/// Particles of mass 1 on the x axis, without velocities.
fn on_axis(coordinates: &[f64]) -> Particles {
    let mut particles = Particles::default();
    particles.positions = coordinates.iter().map(|&x| [x, 0.0, 0.0]).collect();
    particles.masses = vec![1.0; coordinates.len()];
    particles
}

fn in_nbody_units() -> Header {
    let mut header = Header::default();
    header.gravity_constant = Some(1.0);
    header
}

/// One particle of type 1 and one of type 2, 3 apart.
fn write_pair(desk: &Desk, header: &Header) {
    let types = [(1, &on_axis(&[0.0])), (2, &on_axis(&[3.0]))];
    Writer::new(header)
        .write(desk.path("pair"), &types)
        .unwrap();
}

/// Two types, so far from the origin that adding it rounds positions even in `f64`.
fn write_cloud(desk: &Desk, count: usize) {
    let cloud = |phase: f64| {
        let wave = |index: usize| [1.1, 2.3, 3.7].map(|rate| (rate * index as f64 + phase).sin());
        let mut particles = Particles::default();
        particles.positions = (0..count)
            .map(|index| wave(index).map(|x| x + 1e11))
            .collect();
        particles.velocities = (count..2 * count).map(wave).collect();
        particles.masses = vec![0.3 / count as f64; count];
        particles
    };
    let mut header = in_nbody_units();
    header.time = Some(7.0);
    let types = [(1, &cloud(0.0)), (4, &cloud(1.0))];
    Writer::new(&header)
        .write(desk.path("cloud"), &types)
        .unwrap();
}

#[test]
fn info_summarizes_snapshots_and_tables() {
    let desk = Desk::new();
    let mut header = Header::default();
    (header.box_size, header.periodic) = (Some([5.0; 3]), Some(true));
    header.units = Some(Units::GADGET);
    write_pair(&desk, &header);
    let report = desk.json("info pair");
    assert_eq!(report["format"], "Gadget HDF5");
    assert_eq!(
        (&report["box"], &report["periodic"]),
        (&json!([5.0, 5.0, 5.0]), &json!(true))
    );
    assert_eq!(report["units"]["mass_g"], 1.989e43);
    let expected = json!({
        "type": 2, "count": 1, "mass": 1.0, "smoothing_lengths": false,
        "fields": ["Coordinates", "Masses", "ParticleIDs"],
    });
    assert_eq!(report["types"][1], expected);

    desk.write("table", "1 0 0 0 0 0 0\n2 1 0 0 0 0 0\n");
    let report = desk.json("info table");
    assert!(report["box"].is_null());
    assert_eq!(report["types"][0]["mass"], 3.0);
    let bytes = fs::read(desk.path("pair")).unwrap();
    fs::write(desk.path("short"), &bytes[..1000]).unwrap();
    assert_fails(
        &desk,
        "info short",
        1,
        "short: this HDF5 file is damaged or truncated",
    );
}

#[test]
fn g_comes_from_the_flag_or_else_the_file() {
    let desk = Desk::new();
    let mut header = Header::default();
    let constant = |header: &Header, flag: &str| {
        write_pair(&desk, header);
        desk.json(&format!("forces pair --softening 0 -o f.npy {flag}"))["gravity_constant"].clone()
    };
    write_pair(&desk, &header);
    let nbody = "nbody pair --softening 1 --steps 0 --dt 1 --no-movie -o out";
    assert_fails(&desk, nbody, 1, "--gravity-constant gadget");
    desk.json(&format!("{nbody} --gravity-constant gadget"));
    assert_eq!(
        desk.json("info out/final.hdf5")["units"]["length_cm"],
        3.085678e21
    );
    header.units = Some(Units::GADGET);
    assert_close(&constant(&header, ""), 43021.9, 1e-5);
    header.gravity_constant = Some(2.0);
    assert_eq!(constant(&header, ""), 2.0);
    assert_eq!(constant(&header, "--gravity-constant gadget"), 43007.1);
}

#[test]
fn a_pair_is_softened_by_the_larger_length_of_its_types() {
    let desk = Desk::new();
    write_pair(&desk, &in_nbody_units());
    for softening in ["4", "1=4,2=1", "1=0,2=4", "1,2=4"] {
        desk.json(&format!(
            "forces pair --softening {softening} --precision f64 -o f.npy"
        ));
        let expected = [0.024, 0.0, 0.0, -0.2, -0.024, 0.0, 0.0, -0.2];
        for (found, expected) in desk.npy::<f64>("f.npy").1.into_iter().zip(expected) {
            assert_close(&found.into(), expected, 1e-14);
        }
    }
    assert_fails(&desk, "forces pair --softening 1=4 -o f.npy", 1, "type 2");
    assert_fails(
        &desk,
        "forces pair --softening 1=4,1=2 -o f.npy",
        2,
        "second length",
    );
    assert_fails(
        &desk,
        "forces pair --softening gas=4 -o f.npy",
        2,
        "particle type",
    );
}

#[test]
fn nbody_refuses_a_cosmological_snapshot() {
    let desk = Desk::new();
    let (mut header, mut cosmology) = (Header::default(), Cosmology::default());
    (cosmology.scale_factor, cosmology.redshift) = (0.5, 1.0);
    header.cosmology = Some(cosmology);
    write_pair(&desk, &header);
    assert_fails(
        &desk,
        "nbody pair --steps 1 --dt 1 --softening 1",
        1,
        "comoving",
    );
}

#[test]
fn snapshots_keep_types_ids_and_time_and_frames_show_the_types() {
    let desk = Desk::new();
    write_cloud(&desk, 10);
    let run = "nbody cloud --steps 5 --dt 0.25 --softening 1 --every 3 --size 64 --frames 1";
    assert_eq!(
        desk.json(&format!("{run} --snapshot-every 2 -o out"))["time"],
        8.25
    );
    for (name, time) in [
        ("snapshot_000000", 7.0),
        ("snapshot_000004", 8.0),
        ("final", 8.25),
    ] {
        let snapshot = Snapshot::open(desk.path(&format!("out/{name}.hdf5"))).unwrap();
        assert_eq!(snapshot.header().time, Some(time));
        let stars = snapshot.chunks(4, &Request::new().ids()).unwrap().next();
        assert_eq!(stars.unwrap().unwrap().ids, [13, 16, 19]);
    }
    desk.json(&format!(
        "{run} --population 0..10:dark --population 10..:fff0be -o by-hand"
    ));
    let movie = |folder| fs::read(desk.path(folder).join("movie.gif")).unwrap();
    assert!(movie("out") == movie("by-hand"));
}

fn resumes_bit_for_bit(device: &str) {
    let desk = Desk::new();
    write_cloud(&desk, 70);
    for precision in ["f32", "f64"] {
        let options = format!(
            "--dt 0.01 --softening 1=0.2,4=0.05 --reproducible --device {device} --overwrite \
             --precision {precision} --checkpoint-every 4 --frames 2 --size 16"
        );
        desk.json(&format!("nbody cloud --steps 11 {options} -o whole"));
        desk.json(&format!("nbody cloud --steps 6 {options} -o halves"));
        desk.json(&format!(
            "nbody halves/checkpoint.hdf5 --resume --steps 11 {options} -o halves"
        ));
        for name in ["final.txt", "final.hdf5", "checkpoint.hdf5"] {
            let bytes = |folder| fs::read(desk.path(folder).join(name)).unwrap();
            assert!(
                bytes("whole") == bytes("halves"),
                "{name} differs in {precision}"
            );
        }
        assert!(desk.path("halves/from_step_6/movie.gif").exists());
    }
}

#[test]
fn a_resumed_run_has_the_same_bits() {
    resumes_bit_for_bit("cpu");
    resumes_bit_for_bit("emulated");
}

#[test]
#[ignore = "needs a GPU"]
fn a_resumed_run_has_the_same_bits_on_gpu() {
    resumes_bit_for_bit("cuda");
}

#[test]
fn resuming_another_run_is_refused() {
    let desk = Desk::new();
    write_pair(&desk, &in_nbody_units());
    desk.json("nbody pair --steps 3 --dt 1 --softening 1 --checkpoint-every 9 --no-movie -o out");
    assert_fails(
        &desk,
        "nbody pair --resume --steps 5 --dt 1 --softening 1",
        1,
        "no checkpoint",
    );
    for (options, expected) in [
        ("--steps 2 --dt 1 --softening 1", "already at step 3"),
        ("--steps 5 --dt 2 --softening 1", "--dt 1.0"),
        (
            "--steps 5 --dt 1 --softening 1 --precision f64",
            "--precision f32",
        ),
        (
            "--steps 5 --dt 1 --softening 2",
            "softening lengths [1.0, 1.0]",
        ),
    ] {
        assert_fails(
            &desk,
            &format!("nbody out/checkpoint.hdf5 --resume {options}"),
            1,
            expected,
        );
    }
}

#[test]
fn a_killed_run_leaves_a_whole_checkpoint() {
    let desk = Desk::new();
    write_cloud(&desk, 20);
    // The automatic precision depends on the length of the run.
    let options = "--dt 0.01 --softening 0.1 --reproducible --device cpu --no-movie --overwrite \
                   --precision f32";
    // With a checkpoint at every step, a run spends nearly all its time writing.
    for attempt in 0.. {
        let folder = format!("killed{attempt}");
        let run = format!("nbody cloud --steps 1000000 {options} --checkpoint-every 1 -o {folder}");
        let mut child = desk.command(&run).stderr(Stdio::null()).spawn().unwrap();
        let (checkpoint, start) = (format!("{folder}/checkpoint.hdf5"), Instant::now());
        while !desk.path(&checkpoint).exists() && start.elapsed() < Duration::from_secs(60) {
            sleep(Duration::from_millis(5));
        }
        sleep(Duration::from_millis(20 + attempt));
        child.kill().unwrap();
        child.wait().unwrap();

        let steps = desk.json(&format!("info {checkpoint}"))["checkpoint_step"]
            .as_u64()
            .unwrap()
            + 3;
        desk.json(&format!(
            "nbody {checkpoint} --resume --steps {steps} {options} -o resumed"
        ));
        desk.json(&format!("nbody cloud --steps {steps} {options} -o whole"));
        let bytes = |folder| fs::read(desk.path(folder).join("final.txt")).unwrap();
        assert!(bytes("resumed") == bytes("whole"));
        // An unfinished file shows that the kill came in the middle of a write.
        if fs::read_dir(desk.path(&folder)).unwrap().count() > 1 {
            break;
        }
        assert!(attempt < 30, "no run was killed while it wrote");
    }
}

mod real_files {
    use std::path::PathBuf;

    use super::*;

    /// The point with half of `points` on either side along each axis.
    fn middle(points: &[[f64; 3]]) -> [f64; 3] {
        [0, 1, 2].map(|axis| median(points.iter().map(|point| point[axis])))
    }

    fn median(values: impl Iterator<Item = f64>) -> f64 {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    }

    fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
        (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2])
    }

    #[test]
    #[ignore = "needs CORPUSCLE_DATA"]
    fn gadgets_galaxies_stay_bound_and_collide() {
        let desk = Desk::new();
        let data = PathBuf::from(std::env::var_os("CORPUSCLE_DATA").expect("set CORPUSCLE_DATA"));
        fs::copy(
            data.join("gadget-binary/galaxy_littleendian.dat"),
            desk.path("galaxy"),
        )
        .unwrap();
        let report = desk.json(
            "nbody galaxy --every 30 --gravity-constant gadget --softening 1=2,2=1 --dt 0.003 \
             --steps 1000 --snapshot-every 50 --no-movie -o out",
        );
        let energy = report["energy_initial"].as_f64().unwrap();
        assert!(energy < 0.0);
        assert_close(&report["energy_final"], energy, 1e-3);

        // The disks start 200 kpc apart and 10 in radius, pass each other, fall back and merge.
        let mut separations = Vec::new();
        for step in (0..=1000).step_by(50) {
            let snapshot = Snapshot::open(desk.path(&format!("out/snapshot_{step:06}.hdf5")));
            let disks = snapshot.unwrap().chunks(2, &Request::new()).unwrap().next();
            let disks = disks.unwrap().unwrap().positions;
            let (first, second) = disks.split_at(disks.len() / 2);
            for disk in [first, second] {
                let center = middle(disk);
                let half_mass_radius = median(disk.iter().map(|&star| distance(star, center)));
                assert!(
                    half_mass_radius < 30.0,
                    "{half_mass_radius} kpc at step {step}"
                );
            }
            separations.push(distance(middle(first), middle(second)));
        }
        assert!(
            separations[0] > 150.0 && separations[20] < 30.0,
            "{separations:?}"
        );
    }
}
