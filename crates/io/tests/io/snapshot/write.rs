//! Written snapshots and checkpoints.

use corpuscle_io::snapshot::{
    Checkpoint, Cosmology, Header, Kernel, Particles, Piece, Request, Snapshot, Units, Writer,
};

use super::{counts, positions, read};
use crate::{assert_fails, folder, names_in};

fn three_particles() -> Particles {
    let mut particles = Particles::default();
    particles.positions = positions(0..3);
    particles.masses = vec![1.0, 2.0, 0.0];
    particles
}

#[test]
fn what_is_written_comes_back() {
    let folder = folder();
    let path = folder.path().join("snap.hdf5");
    let (mut header, mut cosmology) = (Header::default(), Cosmology::default());
    (cosmology.scale_factor, cosmology.redshift) = (0.25, 3.0);
    cosmology.hubble_parameter = Some(0.7);
    (header.time, header.cosmology) = (Some(0.25), Some(cosmology));
    (header.box_size, header.periodic) = (Some([1.0, 2.0, 3.0]), Some(true));
    (header.units, header.gravity_constant) = (Some(Units::GADGET), Some(43007.1));
    (header.dimensions, header.kernel) = (Some(3), Some(Kernel::WendlandC6));
    let mut gas = three_particles();
    (gas.velocities, gas.ids) = (positions(5..8), vec![9, 8, u64::MAX]);
    (gas.smoothing_lengths, gas.fields) = (vec![0.5; 3], vec![vec![4.0; 3]]);
    for single in [false, true] {
        let writer = Writer::new(&header)
            .single_precision(single)
            .field_names(&["Density"]);
        let types = [
            (0, &gas),
            (2, &Particles::default()),
            (6, &three_particles()),
        ];
        writer.write(&path, &types).unwrap();
        let snapshot = Snapshot::open(&path).unwrap();
        assert_eq!((snapshot.header(), snapshot.notes()), (&header, &[][..]));
        assert_eq!(counts(&snapshot), [(0, 3), (6, 3)]);
        let request = Request::new()
            .velocities()
            .ids()
            .smoothing_lengths()
            .field("Density");
        assert_eq!(read(&snapshot, 0, request).unwrap(), gas);
        assert_eq!(
            read(&snapshot, 6, Request::new().ids()).unwrap().ids,
            [4, 5, 6]
        );
        assert_eq!(snapshot.checkpoint().unwrap(), None);
    }
    Writer::new(&header).write(&path, &[]).unwrap();
    assert_eq!(counts(&Snapshot::open(&path).unwrap()), []);
}

#[test]
fn a_checkpoint_comes_back_and_newer_versions_are_refused() {
    let folder = folder();
    let path = folder.path().join("checkpoint.hdf5");
    let mut checkpoint = Checkpoint::default();
    (checkpoint.step, checkpoint.time_step) = (u64::MAX - 1, 0.1);
    (checkpoint.softening, checkpoint.offsets) = (vec![0.3], positions(7..10));
    (checkpoint.origin, checkpoint.reproducible) = ([0.1, 0.2, 0.3], true);
    checkpoint.tree_tolerance = Some(3e-4);
    for (group, name) in [
        ("Checkpoint", "Version"),
        ("Header", "CorpuscleSnapshotVersion"),
    ] {
        let header = Header::default();
        let writer = Writer::new(&header).checkpoint(&checkpoint);
        writer.write(&path, &[(1, &three_particles())]).unwrap();
        let read_back = || Snapshot::open(&path)?.checkpoint();
        assert_eq!(read_back().unwrap().as_ref(), Some(&checkpoint));
        (hdf5::File::open_rw(&path).and_then(|file| file.group(group)?.attr(name)))
            .and_then(|version| version.write_scalar(&99))
            .unwrap();
        assert_fails(read_back(), "format version 99");
    }
}

#[test]
fn unsuitable_particles_leave_no_file() {
    let folder = folder();
    let header = Header::default();
    let writer = Writer::new(&header).single_precision(true);
    let write = |types: &[(usize, &Particles)]| writer.write(folder.path().join("snap"), types);
    let mut particles = three_particles();
    assert_fails(write(&[(1, &particles), (1, &particles)]), "must ascend");
    assert_fails(write(&[(usize::MAX, &particles)]), "below 256");
    particles.positions[2][0] = 1e300;
    assert_fails(
        write(&[(1, &particles)]),
        "Coordinates is 1e300 for particle 2",
    );
    particles.velocities = positions(0..2);
    assert_fails(write(&[(1, &particles)]), "3 positions, but 2 Velocities");
    assert!(names_in(&folder).is_empty());
}

#[test]
fn equal_contents_make_equal_files() {
    let folder = folder();
    let path = folder.path().join("snap.hdf5");
    let bytes = || {
        let types = [(1, &three_particles())];
        Writer::new(&Header::default())
            .write(&path, &types)
            .unwrap();
        std::fs::read(&path).unwrap()
    };
    let first = bytes();
    // HDF5's time stamps count seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    assert!(first == bytes());
}

#[test]
fn a_compressed_snapshot_is_smaller_and_the_same() {
    let (folder, mut stars) = (folder(), Particles::default());
    (stars.positions, stars.masses) = (positions(0..70_000), vec![2.0; 70_000]);
    let [plain, compressed] = [false, true].map(|compressed| {
        let (path, header) = (
            folder.path().join(compressed.to_string()),
            Header::default(),
        );
        let writer = Writer::new(&header).compressed(compressed);
        writer.write(&path, &[(4, &stars)]).unwrap();
        let found = read(&Snapshot::open(&path).unwrap(), 4, Request::new()).unwrap();
        assert!((&found.positions, &found.masses) == (&stars.positions, &stars.masses));
        path.metadata().unwrap().len()
    });
    assert!(compressed < plain / 2, "{compressed} bytes for {plain}");
}

#[test]
fn pieces_make_the_same_snapshot_or_none() {
    let (folder, header) = (folder(), Header::default());
    let path = folder.path().join("snap.hdf5");
    let piece = |rows: std::ops::Range<u64>| {
        let mut piece = Piece::default();
        piece.particle_type = 1;
        piece.particles.positions = rows.clone().map(|row| [row as f64, 0.5, -1.0]).collect();
        // The masses differ only from one piece to the next.
        piece.particles.masses = rows
            .clone()
            .map(|row| if row < 2 { 1.0 } else { 3.0 })
            .collect();
        piece.particles.ids = rows.map(|row| 90 - row).collect();
        piece
    };
    let write = |count, pieces: [_; 3]| {
        Writer::new(&header).write_in_pieces(&path, &[(1, count)], pieces.into_iter().map(piece))
    };
    write(7, [0..2, 2..2, 2..7]).unwrap();
    for count in [5, 9] {
        assert!(write(count, [10..12, 12..13, 13..17]).is_err());
    }
    let found = read(&Snapshot::open(&path).unwrap(), 1, Request::new().ids());
    assert_eq!(found.unwrap(), piece(0..7).particles);
    assert_eq!(names_in(&folder), ["snap.hdf5"]);
}
