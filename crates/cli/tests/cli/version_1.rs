//! Files that release 0.1.0 wrote, which every later one must open whole.

use std::fs;

use corpuscle_io::table;

use crate::clouds::assert_l2;
use crate::md_files::last_frame;
use crate::{Desk, assert_close};

/// A desk with these files of `tests/version-1`.
macro_rules! desk_with {
    ($($name:literal),*) => {{
        let desk = Desk::new();
        $(fs::write(desk.path($name), include_bytes!(concat!("../version-1/", $name))).unwrap();)*
        desk
    }};
}

#[test]
fn a_snapshot_opens_and_a_checkpoint_of_nbody_resumes() {
    let desk = desk_with!(
        "snapshot.hdf5",
        "nbody_checkpoint.hdf5",
        "nbody_step_10.txt"
    );
    let expected = table::read(desk.path("nbody_step_10.txt")).unwrap();
    for run in [
        "nbody_checkpoint.hdf5 --resume --steps 10 -o resumed",
        "snapshot.hdf5 --steps 5 --dt 0.01 --softening 0.1 -o anew",
    ] {
        let report = desk.json(&format!("nbody {run} --no-movie"));
        assert_close(&report["time"], 0.1, 1e-12);
        let found = table::read(desk.path(report["output"].as_str().unwrap())).unwrap();
        assert_eq!(found.masses, expected.masses);
        assert_l2(
            found.positions.as_flattened(),
            expected.positions.as_flattened(),
            3e-7,
        );
        assert_l2(
            found.velocities.as_flattened(),
            expected.velocities.as_flattened(),
            3e-7,
        );
    }
}

/// The energies are those of that release's unbroken run, so the noise must be its own too.
#[test]
fn a_checkpoint_of_md_keeps_its_force_field_its_noise_and_its_trajectory() {
    let desk = desk_with!("md_checkpoint.hdf5", "md_trajectory.xyz");
    let anew = desk.json("md md_checkpoint.hdf5 --steps 0 --precision f64");
    assert_close(&anew["potential_energy"], -12.445342146748525, 1e-12);

    let resume =
        "md md_checkpoint.hdf5 --resume --trajectory md_trajectory.xyz --trajectory-every 10";
    desk.json(&format!("{resume} --steps 30"));
    let report = desk.json(&format!("{resume} --steps 40"));
    assert_close(&report["potential_energy"], -10.478514390494498, 1e-11);
    assert_close(&report["kinetic_energy"], 9.805097079115507, 1e-11);
    assert_eq!(last_frame(&desk, "md_trajectory.xyz").frames, 5);
}
