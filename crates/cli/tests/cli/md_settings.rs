//! `md` with a force field in LAMMPS's words.

use std::fs;

use serde_json::Value;

use crate::{Desk, assert_close, assert_fails};

pub const SPCE: &str = "units real\natom_style full\npair_style lj/cut/coul/long 4.5\npair_coeff * * 0 1\npair_coeff 1 1 0.1553 3.166\n\
    bond_style harmonic\nbond_coeff 1 500 1.0\nangle_style harmonic\nangle_coeff 1 50 109.47\nkspace_style pppm 1e-4\n";

/// A desk with 27 waters in `water.data`, whose ids are multiples of 10, and their settings in `spce`.
pub fn water() -> Desk {
    let (desk, mut sections) = (
        Desk::new(),
        ["Atoms\n\n", "\nBonds\n\n", "\nAngles\n\n"].map(String::from),
    );
    for molecule in 0..27 {
        let ([x, y, z], id) = (
            [molecule / 9, molecule / 3 % 3, molecule % 3].map(|n| 3.2 * f64::from(n)),
            |place: u32| 10 * (3 * molecule + place + 1),
        );
        let (flip, [o, h, k]) = (
            if molecule % 2 == 0 { 1.0 } else { -1.0 },
            [0, 1, 2].map(id),
        );
        sections[0] += &format!(
            "{o} {molecule} 1 -0.8476 {x} {y} {z}\n{h} {molecule} 2 0.4238 {} {y} {z}\n{k} {molecule} 2 0.4238 {} {} {}\n",
            x + flip,
            x - 0.3 * flip,
            y + 0.9,
            z + 0.2
        );
        sections[1] += &format!("{h} 1 {o} {h}\n{k} 1 {o} {k}\n");
        sections[2] += &format!("{o} 1 {h} {o} {k}\n");
    }
    let header = "water\n81 atoms\n54 bonds\n27 angles\n2 atom types\n1 bond types\n1 angle types\n0 9.6 xlo xhi\n0 9.6 ylo yhi\n0 9.6 zlo zhi\n\nMasses\n\n1 15.9994\n2 1.008\n\n";
    desk.write("water.data", &(header.to_owned() + &sections.concat()));
    desk.write("spce", SPCE);
    desk
}

fn number(report: &Value, key: &str) -> f64 {
    report[key].as_f64().unwrap()
}

#[test]
fn settings_mean_the_same_however_they_are_typed() {
    let desk = water();
    let plain =
        desk.json("md water.data --settings spce --steps 0 --rigid-water")["potential_energy"]
            .clone();
    fs::create_dir(desk.path("lt")).unwrap();
    desk.write("lt/system.in", "\u{feff}# by moltemplate\r\ninclude \"system.in.init\"\r\nread_data \"system.data\"\r\n\r\nthermo ${often}\r\n");
    desk.write("lt/system.in.init", "Units REAL\nboundary p p p\npair_style hybrid lj/cut/coul/long/omp &\n\t4.5 4.5 # Å\nbond_style hybrid harmonic morse\nangle_style harmonic\ndihedral_style charmm\nneighbor 2 bin\nspecial_bonds lj/coul 0.0 0.0 0.5\nkspace_style ewald 0.0001");
    desk.write("more", "pair_coeff 2* 2 lj/cut/coul/long 0 0\npair_coeff 1 1 lj/cut/coul/long 1.553e-1 3.166\npair_coeff 9 9 lj/cut/coul/long 1 1\nbond_coeff * harmonic 600 1\nangle_coeff 1 75 109.47\n\
        set type 2 charge 0.4238\ngroup spce type 1 2\nfix rigid spce shake 0.0001 10 100 b 1 a 1");
    assert_eq!(
        desk.json("md water.data --settings lt/system.in --settings more --steps 0")["potential_energy"],
        plain
    );
}

#[test]
fn what_would_change_the_physics_is_refused_by_name_and_line() {
    let desk = water();
    for (line, expected) in [
        (
            "fix 1 all npt temp 300 300 100",
            "line 11: md does not have `fix 1 all npt`; leave it out, and use --pressure",
        ),
        ("replicate 2 2 2", "line 11: md does not have `replicate`"),
        (
            "kspace_modify slab 3.0",
            "line 11: md does not have `kspace_modify slab 3.0`",
        ),
        (
            "neigh_modify exclude type 1 1",
            "line 11: md does not have `neigh_modify exclude type 1 1`",
        ),
        (
            "pair_modify mix sixthpower",
            "line 11: md does not have `pair_modify mix sixthpower`",
        ),
        ("pair_coeff 1 1 ${depth} 3", "line 11: md has no variables"),
        (
            "pair_coeff 1 1 0.1",
            "line 11: lj/cut/coul/long takes ε, σ and perhaps a cutoff, not 1 numbers",
        ),
        (
            "pair_style lj/cut/coul/cut 4",
            "line 11: there is no `pair_coeff` for the types 1 and 1",
        ),
        (
            "angle_style cosine",
            "md does not have `angle_style cosine`, for the angle of type 1 between atoms 20, 10, 30",
        ),
        (
            "bond_style fene\nbond_coeff 1 30 0.99 0 1",
            "the bond of atoms 10, 20 is stretched past its limit",
        ),
        (
            "bond_style zero",
            "nothing holds the water of atoms 10, 20 together",
        ),
        ("include bad", "the files include each other without end"),
    ] {
        desk.write("bad", &format!("{SPCE}{line}\n"));
        assert_fails(&desk, "md water.data --settings bad --steps 1", 1, expected);
    }
    desk.write("bad", &SPCE.replace("bond_coeff 1 500 1.0\n", ""));
    assert_fails(
        &desk,
        "md water.data --settings bad --steps 1",
        1,
        "line 6: there is no `bond_coeff`, for the bond of type 1 between atoms 10, 20",
    );
    assert_fails(
        &desk,
        "md water.data --settings spce --steps 1 -o water.data",
        1,
        "is an input of this job",
    );
    assert_fails(
        &desk,
        "md water.data --settings spce --steps 1 --pressure 1",
        2,
        "--pressure needs a temperature",
    );
}

#[test]
fn water_at_constant_pressure_resumes_and_goes_on_from_its_data() {
    let desk = water();
    let md = "md water.data --settings spce --rigid-water --minimize --force-tolerance 1 --temperature 300 --pressure 1 --dt 2 --precision f64";
    let whole = desk.json(&format!("{md} --steps 60 -o last.data --log log.csv --msd msd.csv --rdf g.csv --rdf-by-type --sample-every 20"));
    assert!(
        number(&whole, "minimization_force") <= 1.0
            && (number(&whole, "mean_volume") / 9.6f64.powi(3) - 1.0).abs() > 1e-4
    );
    let heading = |name| {
        fs::read_to_string(desk.path(name))
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .to_owned()
    };
    assert!(
        heading("log.csv").ends_with("pressure,volume") && heading("msd.csv") == "step,time,msd"
    );
    assert_eq!(
        heading("g.csv"),
        "r,g,coordination,g_1_1,coordination_1_1,g_1_2,coordination_1_2,g_2_2,coordination_2_2"
    );

    desk.json(&format!("{md} --steps 30 --checkpoint state.hdf5 -o half.xyz --trajectory frames.dcd --trajectory-every 10"));
    let again = desk.json("md last.data --settings spce --rigid-water --steps 0 --precision f64");
    assert_fails(
        &desk,
        "md half.xyz --settings spce --steps 1",
        1,
        "lacks the bonds or charges",
    );
    assert_fails(
        &desk,
        "md state.hdf5 --resume --steps 60 --pressure 2",
        1,
        "has another --pressure",
    );
    fs::remove_file(desk.path("spce")).unwrap();
    let resumed = desk.json("md state.hdf5 --resume --steps 60 --trajectory frames.dcd");
    for key in ["potential_energy", "kinetic_energy", "volume"] {
        assert_close(&again[key], number(&whole, key), 1e-3);
        assert_close(&resumed[key], number(&whole, key), 1e-2);
    }
}

#[test]
fn frozen_types_stay_and_hydrogen_can_be_fixed() {
    let desk = water();
    desk.json("md water.data --settings spce --steps 10 --temperature 300 --freeze 1 --forces f.npy -o last.data");
    let (shape, forces) = desk.npy::<f64>("f.npy");
    assert!(shape == [81, 3] && forces[..3] == [0.0; 3] && forces[3] != 0.0);
    let report =
        desk.json("md last.data --settings spce --steps 10 --fix-hydrogen --temperature 300");
    assert!(
        report["potential"]
            .as_str()
            .unwrap()
            .contains("54 fixed bonds; 27 angles; charges by particle-mesh Ewald")
    );
}

#[test]
fn tables_and_metals_come_from_their_files() {
    let (desk, r) = (Desk::new(), 2.5f64);
    desk.write("pair.xyz", &format!("2\n\nNi 0 0 0\nAl {r} 0 0\n"));
    let energy = |commands: &str| {
        desk.write("in", &format!("units metal\nmass * 1\n{commands}"));
        desk.json("md pair.xyz --settings in --steps 0 --precision f64")["potential_energy"].clone()
    };
    let morse = |r: f64| {
        [
            0.3 * ((-2.8 * (r - 2.8)).exp() - 2.0 * (-1.4 * (r - 2.8)).exp()),
            0.84 * ((-2.8 * (r - 2.8)).exp() - (-1.4 * (r - 2.8)).exp()),
        ]
    };
    assert_close(
        &energy("pair_style morse 5\npair_coeff * * 0.3 1.4 2.8"),
        morse(r)[0],
        1e-12,
    );
    let rows = (0..400)
        .map(|row| (row, morse(1.003 + 0.01 * f64::from(row))))
        .map(|(row, [energy, force])| format!("{} 0 {energy} {force}\n", row + 1));
    desk.write(
        "m.table",
        &format!(
            "# Morse\n\nOTHER\nN 2\n\n1 1 0 0\n2 2 0 0\n\nMORSE\nN 400 R 1.003 4.993\n\n{}",
            String::from_iter(rows)
        ),
    );
    assert_close(
        &energy("pair_style table linear 1000\npair_coeff * * m.table MORSE"),
        morse(r)[0],
        1e-7,
    );

    // Straight lines, which splines follow exactly. The file has the elements in another order than the atoms.
    let line = |start: f64, slope: f64| {
        (0..6)
            .map(|x| format!("{} ", start + slope * f64::from(x)))
            .collect::<String>()
            + "\n"
    };
    let tables = [
        "13 27\n".into(),
        line(0.0, -1.0),
        line(5.0, -1.0),
        line(4.0, -1.0),
        "28 59\n".into(),
        line(0.0, -2.0),
        line(3.0, -1.0),
        line(9.0, -1.0),
        line(0.0, 0.0),
        line(1.0, 1.0),
        line(0.0, 0.0),
    ];
    let metal = format!("UNITS: metal\n\n\n2 Al Ni\n6 1 6 1 5\n{}", tables.concat());
    desk.write("m.fs", &metal);
    assert_close(
        &energy("pair_style eam/fs\npair_coeff * * m.fs Al Ni"),
        -2.0 * (4.0 - r) - (3.0 - r) + (1.0 + r) / r,
        1e-12,
    );
    desk.write("m.fs", &metal[..metal.len() - 6]);
    assert_fails(
        &desk,
        "md pair.xyz --settings in --steps 0",
        1,
        "m.fs, line 16: the file is cut short in a pair potential, after 4 of 6 values",
    );
    desk.write("in", "pair_style lj/cut 3\npair_coeff 1 1 1 1");
    assert_fails(
        &desk,
        "md pair.xyz --settings in --steps 0",
        1,
        "there is no type `1`; the file names them Ni, Al",
    );
}
