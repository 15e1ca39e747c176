//! An error on any rank ends all, with one message.

use std::fs;

use super::{assert_once, finish};
use crate::Desk;
use crate::clouds::{cloud, periodic, write};

const MD: &str = "md fcc.xyz --cutoff 1.5 --steps 50";

fn desk_with_crystal() -> Desk {
    let desk = Desk::new();
    desk.json("generate fcc --cells 4 --temperature 1 -o fcc.xyz");
    desk
}

#[track_caller]
pub fn assert_all_end(desk: &Desk, groups: &[(&str, usize, &str)], code: i32, words: &[&str]) {
    let run = finish(&mut desk.mpirun(groups));
    assert_eq!((run.code, &*run.out), (Some(code), ""), "{}", run.notes);
    assert_once(&run.notes, "error: ");
    let message = run.notes.lines().find(|line| line.starts_with("error: "));
    for word in words {
        assert!(message.unwrap().contains(word), "{word:?}: {}", run.notes);
    }
}

#[test]
fn misuse_exits_with_2() {
    let desk = Desk::new();
    assert_all_end(&desk, &[(".", 2, "md --stepz 1")], 2, &["--stepz"]);
    // Only the first rank gets as far as this one.
    assert_all_end(
        &desk,
        &[(".", 2, "generate plummer -o f")],
        2,
        &["--bodies"],
    );
}

#[test]
fn a_file_that_is_missing_damaged_or_different_on_one_rank() {
    let desk = desk_with_crystal();
    let groups = [(".", 2, MD), ("other", 1, MD)];
    assert_all_end(&desk, &groups, 1, &["rank 2", "fcc.xyz"]);
    let text = fs::read_to_string(desk.path("fcc.xyz")).unwrap();
    desk.write("other/fcc.xyz", &text[..text.len() / 2]);
    assert_all_end(&desk, &groups, 1, &["rank 2", "fcc.xyz"]);
    desk.json("generate fcc --cells 5 -o other/fcc.xyz");
    assert_all_end(&desk, &groups, 1, &["rank 2", "other input"]);
}

#[test]
fn a_nan_in_the_share_of_the_last_rank() {
    let (desk, mut gas) = (Desk::new(), cloud(1, 30, |x| x));
    gas.positions[29][1] = 0.123_456_789;
    write(&desk, "gas.hdf5", &periodic([1.0; 3]), &[(0, &gas)]);
    // The writer refuses what is not finite.
    let mut bytes = fs::read(desk.path("gas.hdf5")).unwrap();
    let marked = gas.positions[29][1].to_le_bytes();
    let at = bytes.windows(8).position(|word| word == marked).unwrap();
    bytes[at..at + 8].copy_from_slice(&f64::NAN.to_le_bytes());
    fs::write(desk.path("gas.hdf5"), bytes).unwrap();
    // With one number, every rank would read the first particles to see whether they are flat.
    let deposit = "deposit gas.hdf5 --mesh 4,4,4 -o mesh.npy";
    assert_all_end(&desk, &[(".", 3, deposit)], 1, &["rank 2", "particle 29"]);
    assert!(!desk.path("mesh.npy").exists());
}

#[test]
fn a_run_that_blows_up_in_one_corner() {
    let desk = Desk::new();
    // The last two atoms meet exactly, after two steps.
    let keys = "Lattice=\"64 8 8\" Properties=species:S:1:pos:R:3:velo:R:3";
    let atoms = "Ar 8 1 1 0 0 0\nAr 54 1 1 1 0 0\nAr 58 1 1 -1 0 0";
    desk.write("crash.xyz", &format!("3\n{keys}\n{atoms}\n"));
    let md = "md crash.xyz --cutoff 1.5 --steps 50 --dt 1";
    assert_all_end(&desk, &[(".", 2, md)], 1, &["by step", "not finite"]);
}

#[test]
fn a_folder_that_the_first_rank_cannot_write_to() {
    let md = format!("{MD} -o absent/end.xyz");
    assert_all_end(
        &desk_with_crystal(),
        &[(".", 3, &md)],
        1,
        &["no folder absent"],
    );
}

#[test]
fn too_little_memory_on_one_rank() {
    let limited = format!("{MD} --memory-limit 1KB");
    let groups = [(".", 1, MD), (".", 1, &limited)];
    assert_all_end(
        &desk_with_crystal(),
        &groups,
        1,
        &["rank 1", "out of memory"],
    );
}

#[test]
fn a_failed_resume_leaves_the_checkpoint_whole() {
    let desk = Desk::new();
    desk.json("generate plummer --bodies 300 -o bodies.txt");
    let run = "nbody bodies.txt --softening 0.05 --method tree --dt 0.01 --no-movie --checkpoint-every 2 -o run";
    desk.json_on_ranks(2, &format!("{run} --steps 2"));
    let resume = format!("{run} --steps 4 --resume");
    let limited = format!("{resume} --memory-limit 20KB");
    assert_all_end(
        &desk,
        &[(".", 2, &resume), (".", 1, &limited)],
        1,
        &["rank 2", "out of memory"],
    );
    assert_eq!(desk.json(&resume)["steps"], 4);
}
