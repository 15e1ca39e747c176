//! Work under `ulimit`. A limit holds for a whole process, so each test starts another.

#![cfg(target_os = "linux")]

use std::env;
use std::process::Command;

use corpuscle::md::{Atoms, Lattice};
use corpuscle::{Device, Domain, Error, Mandelbrot, ParticleSet, Result, models};

/// Set in the process that has the limit.
const INSIDE: &str = "CORPUSCLE_TEST_LIMITED";
const LIMIT_BYTES: u64 = 400 << 20;

/// Runs `body` under a limit on the address space, and under one on the data.
fn limited(test: &str, body: fn() -> Result<()>) {
    if env::var_os(INSIDE).is_some() {
        return body().unwrap();
    }
    for option in ["-v", "-d"] {
        let script = format!("ulimit {option} {}; exec \"$@\"", LIMIT_BYTES >> 10);
        let output = (Command::new("sh").args(["-c", &script, "sh"]))
            .arg(env::current_exe().unwrap())
            .args(["--exact", test])
            // Each thread's stack and heap would take address space.
            .envs([INSIDE, "RAYON_NUM_THREADS", "MALLOC_ARENA_MAX"].map(|name| (name, "1")))
            .output()
            .unwrap();
        let passed = String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed");
        assert!(passed, "ulimit {option}: {output:?}");
    }
}

/// Returns the bytes that are available.
#[track_caller]
fn assert_refused<V>(result: Result<V>) -> u64 {
    match result.map(drop) {
        Err(Error::OutOfMemory {
            needed, available, ..
        }) if needed > available && available < LIMIT_BYTES => available,
        other => panic!("{other:?}"),
    }
}

/// Takes all memory but about `bytes`, without touching it.
fn take_all_but(bytes: u64) -> Vec<u8> {
    let available = assert_refused(Device::cpu().check_memory(LIMIT_BYTES));
    std::hint::black_box(Vec::with_capacity((available - bytes) as usize))
}

#[test]
fn sizes_beyond_the_limit_are_refused() {
    limited("sizes_beyond_the_limit_are_refused", || {
        let cpu = Device::cpu();
        assert_refused(Atoms::<f64>::lattice(Lattice::FaceCentered, [150; 3], 1.0));
        assert_refused(models::plummer::<f32>(10_000_000, 1));
        assert_refused(models::collision::<f32>(10_000_000, 1));
        assert_refused(cpu.zeros::<u8>(LIMIT_BYTES as usize));
        assert_refused(Mandelbrot::new().size(200_000_000, 1).counts::<f32>(&cpu));
        assert_eq!(models::plummer::<f32>(1000, 1)?.bodies.len(), 1000);
        Ok(())
    });
}

#[test]
fn copies_that_do_not_fit_are_refused() {
    limited("copies_that_do_not_fit_are_refused", || {
        let mut atoms = Atoms::<f32>::lattice(Lattice::SimpleCubic, [100; 3], 1.0)?;
        let mut set = ParticleSet::<f32>::new(&Device::cpu(), Domain::open())?;
        set.add(&atoms.positions)?;

        // The set's positions and ids take 20 MB, and sorting them takes more.
        let taken = take_all_but(22_000_000);
        let is_refusal = |result: Result<()>| matches!(result, Err(Error::OutOfMemory { .. }));
        assert!(is_refusal(atoms.thermalize(1.0, 1)));
        assert!(is_refusal(set.to_vec(set.positions()).map(drop)));
        drop(taken);
        assert!(set.to_vec(set.positions())? == atoms.positions);
        atoms.thermalize(1.0, 1)
    });
}
