use std::fs;

use corpuscle_io::atoms::{
    Atoms, Format, Reader, RunSettings, Trajectory, is_atoms, write_checkpoint,
};

use super::{lammps, read};
use crate::{assert_fails, folder, names_in};

/// With everything that is written, and nothing else.
fn sample(step: u64) -> Atoms {
    let mut atoms = read(lammps::MIXTURE).unwrap();
    atoms.positions[0] = [0.1 + 0.2, -1e-300, 1e21];
    (atoms.step, atoms.time) = (Some(step), Some(0.005 * step as f64));
    (
        atoms.charges,
        atoms.molecules,
        atoms.pair_coefficients,
        atoms.terms,
    ) = Default::default();
    atoms.settings = Some(RunSettings::Json(r#"{"name": "a \"b\" \\ σ"}"#.into()));
    (atoms.format, atoms.run) = (Format::Xyz, Some(7));
    atoms
}

#[test]
fn a_frame_reads_back_and_has_only_chemical_symbols_as_species() {
    let folder = folder();
    let path = folder.path().join("run.xyz");
    let mut trajectory = Trajectory::create(&path).unwrap();
    trajectory.push(&sample(3)).unwrap();
    let mut spaced = sample(4);
    spaced.type_names[0] = "heavy water".into();
    assert_fails(trajectory.push(&spaced), "is not one word");
    trajectory.finish().unwrap();
    assert_eq!(Reader::new().read(&path).unwrap(), sample(3));
    let text = fs::read_to_string(path).unwrap();
    let species: Vec<_> = text.lines().skip(2).map(|row| &row[..2]).collect();
    assert_eq!(species, ["X ", "B ", "X "]);
}

#[test]
fn frames_are_in_the_file_at_once_and_later_ones_are_set_aside_on_resuming() {
    let folder = folder();
    let path = folder.path().join("run.xyz");
    let last = |path: &_| {
        let atoms = Reader::new().last_frame().read(path).unwrap();
        (atoms.frames, atoms.step.unwrap())
    };
    let mut trajectory = Trajectory::create(&path).unwrap();
    for (frames, step) in (1..).zip([0, 10, 20, 30]) {
        trajectory.push(&sample(step)).unwrap();
        assert_eq!(last(&path), (frames, step));
        assert_eq!(Trajectory::has_several_frames(&path), frames > 1);
    }

    let mut resumed = Trajectory::resume(&path, &sample(10)).unwrap();
    resumed.push(&sample(15)).unwrap();
    assert_eq!(last(&path), (3, 15));
    assert_eq!(last(&resumed.set_aside().unwrap().to_owned()), (2, 30));

    // As a kill in the middle of a frame leaves it.
    let text = fs::read(&path).unwrap();
    fs::write(&path, &text[..text.len() - 9]).unwrap();
    assert_eq!(
        Trajectory::resume(&path, &sample(10)).unwrap().last_step(),
        Some(10)
    );
    assert_eq!(last(&path), (2, 10));
    let names = [
        "run.after_step_10.xyz",
        "run.after_step_10_2.xyz",
        "run.xyz",
    ];
    assert_eq!(names_in(&folder), names);
}

#[test]
fn another_runs_trajectory_is_not_continued() {
    let folder = folder();
    let path = folder.path().join("run.xyz");
    let mut trajectory = Trajectory::create(&path).unwrap();
    for step in [0, 10, 20] {
        trajectory.push(&sample(step)).unwrap();
    }
    let before = fs::read(&path).unwrap();
    let refuse = |step, change: fn(&mut Atoms), words| {
        let mut checkpoint = sample(step);
        change(&mut checkpoint);
        assert_fails(Trajectory::resume(&path, &checkpoint).map(drop), words);
        assert!(fs::read(&path).unwrap() == before);
    };
    refuse(15, |atoms| atoms.run = Some(8), "different initial state");
    refuse(15, |atoms| atoms.time = Some(1.0), "different time step");
    refuse(15, |atoms| atoms.cell = None, "different box");
    refuse(15, |atoms| atoms.positions.truncate(1), "number of atoms");
    refuse(
        10,
        |atoms| atoms.positions.fill([1.0; 3]),
        "different positions",
    );
}

#[test]
fn a_checkpoint_reads_back_bit_for_bit_unless_it_is_of_a_later_format() {
    let folder = folder();
    let path = folder.path().join("state");
    let mut atoms = sample(u64::MAX - 1);
    atoms.frozen = vec![[true, false, false], [false; 3], [true; 3]];
    atoms.format = Format::Checkpoint;
    write_checkpoint(&path, &atoms).unwrap();
    assert!(is_atoms(&path));

    let mut broken = atoms.clone();
    broken.velocities[2][0] = f64::NAN;
    assert_fails(write_checkpoint(&path, &broken), "atom 2 has the velocity");
    assert_eq!(Reader::new().read(&path).unwrap(), atoms);

    let file = hdf5::File::open_rw(&path).unwrap();
    (file.attr("CorpuscleAtomsVersion").unwrap().write_scalar(&3)).unwrap();
    file.close().unwrap();
    assert_fails(Reader::new().read(&path), "checkpoint of format 3");
}
