//! Who prints, who writes, and who gets which cores.

use std::{fs, thread};

use super::{assert_once, finish};
use crate::Desk;

#[test]
fn help_is_printed_once() {
    let run = finish(&mut Desk::new().mpirun(&[(".", 2, "md --help")]));
    assert_eq!(run.code, Some(0), "{}", run.notes);
    assert_once(&run.out, "Usage:");
}

#[test]
fn other_commands_run_on_the_first_rank_and_say_so() {
    let (desk, generate) = (Desk::new(), "generate sc --cells 2 -o sc.xyz");
    let run = finish(&mut desk.mpirun(&[(".", 1, generate), ("other", 1, generate)]));
    assert_eq!(run.code, Some(0), "{}", run.notes);
    assert_once(&run.notes, "rank 0 runs it alone");
    assert_once(&run.out, "particles");
    assert!(desk.path("sc.xyz").exists() && !desk.path("other/sc.xyz").exists());
}

#[test]
fn only_the_first_rank_prints_and_writes() {
    let desk = Desk::new();
    desk.json("generate fcc --cells 4 -o fcc.xyz");
    desk.json("generate plummer --bodies 50 -o bodies.txt");
    for (arguments, files) in [
        (
            "md ../fcc.xyz --cutoff 1.5 --steps 4 -o end.xyz --trajectory all.xyz --log log.csv \
             --rdf g.csv --checkpoint run.hdf5 --checkpoint-every 2",
            5,
        ),
        (
            "nbody ../bodies.txt --steps 2 --dt 0.1 --softening 0.1 --size 16 -o movie",
            6,
        ),
    ] {
        let run = finish(&mut desk.mpirun(&[("first", 1, arguments), ("other", 1, arguments)]));
        assert_eq!(run.code, Some(0), "{}", run.notes);
        assert_once(&run.notes, "device: ");
        assert_once(&run.out, "energy final");
        let count = |folder| fs::read_dir(desk.path(folder)).unwrap().count();
        assert_eq!([count("first"), count("other")], [files, 0]);
    }
}

#[test]
fn ranks_share_the_cores_unless_told_otherwise() {
    let desk = Desk::new();
    let mut command = desk.mpirun(&[(".", 2, "bench scaling/latency --device cpu")]);
    let notes = finish(command.env_remove("RAYON_NUM_THREADS")).notes;
    let half = (thread::available_parallelism().unwrap().get() / 2).max(1);
    assert_once(&notes, &format!("cpu ({half} threads)"));
    let report = Desk::report(command.env("RAYON_NUM_THREADS", "3"));
    assert_eq!(report["device"], "cpu (3 threads)");
    assert_eq!(report["results"][0]["error"], 0.0);
}
