use std::fs;

use corpuscle_io::atoms::{Atoms, Format, Reader, Trajectory, is_atoms, write_checkpoint};

use super::{lammps, read};
use crate::{assert_fails, folder, names_in};

/// With everything that is written, and nothing else.
fn sample(step: u64) -> Atoms {
    let mut atoms = read(lammps::MIXTURE).unwrap();
    atoms.positions[0] = [0.1 + 0.2, -1e-300, 1e21];
    (atoms.step, atoms.time) = (Some(step), Some(0.005 * step as f64));
    (atoms.charges, atoms.pair_coefficients, atoms.bonded_terms) = (vec![], vec![], 0);
    atoms.format = Format::Xyz;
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
fn a_trajectory_changes_only_when_published_and_resumes_before_a_step() {
    let folder = folder();
    let path = folder.path().join("run.xyz");
    fs::write(&path, "earlier").unwrap();
    let mut trajectory = Trajectory::create(&path).unwrap();
    for step in [0, 10, 20] {
        trajectory.push(&sample(step)).unwrap();
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
    trajectory.publish().unwrap();
    trajectory.push(&sample(30)).unwrap();
    drop(trajectory);
    assert_eq!(names_in(&folder), ["run.xyz"]);
    let last = || Reader::new().last_frame().read(&path).unwrap();
    assert_eq!((last().frames, last().step), (3, Some(20)));

    let mut resumed = Trajectory::resume(&path, 10).unwrap();
    resumed.push(&sample(15)).unwrap();
    resumed.finish().unwrap();
    assert_eq!((last().frames, last().step), (2, Some(15)));
}

#[test]
fn a_checkpoint_reads_back_bit_for_bit_unless_it_is_of_a_later_format() {
    let folder = folder();
    let path = folder.path().join("state");
    let mut atoms = sample(u64::MAX - 1);
    atoms.settings = vec!["--seed=7".into(), "a \"b\"\nσ".into()];
    atoms.format = Format::Checkpoint;
    write_checkpoint(&path, &atoms).unwrap();
    assert!(is_atoms(&path));

    let mut broken = atoms.clone();
    broken.velocities[2][0] = f64::NAN;
    assert_fails(write_checkpoint(&path, &broken), "atom 2 has the velocity");
    assert_eq!(Reader::new().read(&path).unwrap(), atoms);

    let file = hdf5::File::open_rw(&path).unwrap();
    (file.attr("CorpuscleAtomsVersion").unwrap().write_scalar(&2)).unwrap();
    file.close().unwrap();
    assert_fails(Reader::new().read(&path), "checkpoint of format 2");
}
