use corpuscle_io::atoms::Reader;

use super::{read, read_with};
use crate::assert_fails;

pub const TWO_FRAMES: &str = r#"3
note="not \"Lattice=1\"" Lattice = "0 4 0 -5 0 0 1 1 6" odd Origin="1 2 3" pbc="T F T" Properties=species:S:1:tag:S:2:pos:R:3:masses:R:1:momenta:R:3:initial_charges:R:1 Time=0.5
O a b 0 0 1 16 8 0 0 0
H	a b 0 1 0 2 0 1 0 0.5
O a b 1 0 0 16 0 0 -4 0
1
Properties=pos:R:3:Z:I:1:velo:R:3 step=7
1 2 3d0 18 4 5 6
"#;

#[test]
fn every_frame_has_its_own_columns_and_cell() {
    let first = read(TWO_FRAMES).unwrap();
    let cell = first.cell.unwrap();
    assert_eq!(
        cell.vectors,
        [[0.0, 4.0, 0.0], [-5.0, 0.0, 0.0], [1.0, 1.0, 6.0]]
    );
    assert_eq!(
        (cell.origin, cell.periodic),
        ([1.0, 2.0, 3.0], [true, false, true])
    );
    assert_eq!((first.frames, first.time), (2, Some(0.5)));
    assert_eq!(first.type_names, ["O", "H"]);
    assert_eq!(first.types, [0, 1, 0]);
    assert_eq!(first.positions[1], [0.0, 1.0, 0.0]);
    assert_eq!(
        first.velocities,
        [[0.5, 0.0, 0.0], [0.0, 0.5, 0.0], [0.0, 0.0, -0.25]]
    );
    assert!(first.is_charged());

    let last = read_with(Reader::new().last_frame(), TWO_FRAMES).unwrap();
    assert_eq!(last, read_with(Reader::new().frame(1), TWO_FRAMES).unwrap());
    assert_eq!((last.cell, last.step), (None, Some(7)));
    assert_eq!(last.type_names, ["Ar"]);
    assert_eq!(
        (last.positions, last.velocities),
        (vec![[1.0, 2.0, 3.0]], vec![[4.0, 5.0, 6.0]])
    );
    assert_fails(
        read_with(Reader::new().frame(2), TWO_FRAMES),
        "no frame 2; the file has 2",
    );
}

fn with_comment(comment: &str) -> String {
    format!("1\n{comment}\nAr 1 2 3\n")
}

#[test]
fn a_lattice_has_many_spellings_and_is_periodic_by_default() {
    for lattice in [
        "Lattice=\"2 0 0 0 3 0 0 0 4\"",
        "lattice='2 0 0 0 3 0 0 0 4' pbc=T",
        "Lattice={2 0 0 0 3 0 0 0 4}",
        "Lattice=[[2, 0, 0], [0, 3, 0], [0, 0, 4]] pbc=[True, true, T]",
        "Newton's Lattice=\"2 3 4\"",
    ] {
        let cell = read(with_comment(lattice)).unwrap().cell.unwrap();
        assert_eq!(
            cell.vectors,
            [[2.0, 0.0, 0.0], [0.0, 3.0, 0.0], [0.0, 0.0, 4.0]]
        );
        assert_eq!(cell.periodic, [true; 3]);
    }
}

#[test]
fn plain_files_may_have_any_comment_and_more_columns() {
    let atoms = read("2\na 5\" [disk\n10 1 2 3\n2 4 5 6 0.7").unwrap();
    assert_eq!(atoms.positions, [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
    assert_eq!(atoms.type_names, ["2", "10"]);
    assert_eq!((atoms.types, atoms.cell), (vec![1, 0], None));
}

/// As ASE 3.30 writes two atoms, of which the first is fixed along x.
pub const FROM_ASE: &str = "2
Properties=species:S:1:pos:R:3:move_mask:L:3:momenta:R:3 pbc=\"F F F\"
Ar 0.00000000 0.00000000 0.00000000  F  T  T 39.94800000 0.00000000 0.00000000
H  1.00000000 1.00000000 1.00000000  T  T  T  0.00000000 0.00000000 2.01600000
";

#[test]
fn momenta_without_masses_imply_those_of_the_elements() {
    let atoms = read(FROM_ASE).unwrap();
    assert_eq!((atoms.masses, atoms.momenta), (vec![39.948, 1.008], vec![]));
    assert_eq!(atoms.velocities, [[1.0, 0.0, 0.0], [0.0, 0.0, 2.0]]);
    assert_eq!(
        read(FROM_ASE.replace("Ar", "Og")).unwrap().masses[0],
        294.214
    );
    for species in ["X", "bead"] {
        let atoms = read(FROM_ASE.replace("Ar", species)).unwrap();
        assert_eq!(atoms.momenta[1], [0.0, 0.0, 2.016]);
        assert!(atoms.masses.is_empty() && atoms.velocities.is_empty());
    }
    assert!(read(with_comment("")).unwrap().masses.is_empty());
}

fn with_columns(properties: &str, values: &str) -> String {
    format!("1\nProperties=species:S:1:pos:R:3:{properties}\nAr 0 0 0 {values}\n")
}

#[test]
fn masks_freeze_atoms_and_radii_give_diameters() {
    assert_eq!(
        read(FROM_ASE).unwrap().frozen,
        [[true, false, false], [false; 3]]
    );
    let atoms = read(with_columns("move_mask:L:1:radius:R:1", "F 0.75")).unwrap();
    assert_eq!(
        (atoms.frozen, atoms.diameters),
        (vec![[true; 3]], vec![1.5])
    );
    assert_eq!(
        read(with_columns("diameter:R:1", "2")).unwrap().diameters,
        [2.0]
    );
    assert_fails(read(with_columns("move_mask:L:1", "no")), "neither T nor F");
    assert_fails(read(with_columns("radius:R:1", "-1")), "negative");
}

#[test]
fn velocities_are_read_or_reported_in_any_spelling() {
    let plain = |comment| format!("1\n{comment}\nAr 0 0 0 1 2 3\n");
    for text in [
        with_columns("vx:R:1:vy:R:1:vz:R:1", "1 2 3"),
        with_columns("Velocity.Z:R:1:v:R:1:vel_y:R:1:v_x:R:1", "3 9 2 1"),
        with_columns("v:R:3", "1 2 3"),
        with_columns("px:R:1:py:R:1:pz:R:1:mass:R:1", "2 4 6 2"),
        plain("species x y z vx vy vz"),
        plain("# step 5: type, x [nm], y [nm], z [nm], v_x [nm / ps], v_y, v_z"),
        plain("Lattice=\"9 9 9\" vx vy vz"),
    ] {
        let atoms = read(&text).unwrap();
        assert_eq!(
            (atoms.velocities, atoms.unread_velocities),
            (vec![[1.0, 2.0, 3.0]], None),
            "{text}"
        );
    }
    for (text, is_doubtful) in [
        (plain("argon"), true),
        (with_columns("initial_velocities:R:3", "1 2 3"), true),
        (with_columns("vx:R:1", "1"), true),
        (plain("x y z fx fy fz"), false),
        (
            with_columns("angular_velocity:R:3:level:I:1", "1 2 3 4"),
            false,
        ),
    ] {
        let atoms = read(&text).unwrap();
        assert!(atoms.velocities.is_empty());
        assert_eq!(atoms.unread_velocities.is_some(), is_doubtful, "{text}");
    }
}

#[test]
fn mistakes_name_their_line() {
    for (comment, expected) in [
        ("Lattice=\"2 0 0 0 3 0 0 0 4", "line 2: a quote"),
        (
            "Lattice=2 0 0 0 3 0 0 0 4",
            "line 2: Lattice: expected 9 numbers",
        ),
        ("Lattice=“2 3 4”", "line 2: this line has curly quotes"),
        ("Lattice=\"2 3 4\" pbc=T T F", "line 2: pbc is"),
        ("pbc=\"T T T\"", "line 2: `pbc` makes an axis periodic"),
        ("Properties=species:S:1:pos:R", "line 2: Properties is"),
        (
            "Properties=species:S:2:pos:R:2",
            "line 2: Properties gives `pos` 2",
        ),
        (
            "Properties=species:S:1:pos:R:3:q:R:1",
            "line 3: the row has 4 columns",
        ),
    ] {
        assert_fails(read(with_comment(comment)), expected);
    }
    assert_fails(
        read("1\n\nAr 1,5 2 3\n"),
        "line 3: `1,5` is not a finite number; use decimal",
    );
    assert_fails(read("1\n\nAr 1 nan 3\n"), "line 3: `nan`");
    assert_fails(
        read("1\n\nAr 1 2 3\nAr 4 5 6\n"),
        "line 4: expected the number of atoms",
    );
}

#[test]
fn a_file_cut_anywhere_in_its_last_frame_is_an_error() {
    let frame = format!(
        "3\nLattice=\"9 9 9\"\n{}",
        "Ar 1.000000 2.000000 3.141593\n".repeat(3)
    );
    let whole = frame.repeat(2);
    for length in frame.len() + 1..whole.len() - 1 {
        assert!(read(&whole[..length]).is_err(), "{}", &whole[..length]);
    }
    assert_eq!(read(whole.trim_end()).unwrap().frames, 2);
}

#[test]
fn a_mass_and_a_charge_may_go_by_their_letters() {
    let atoms = read(with_columns("q:R:1:m:R:1", "-1 2")).unwrap();
    assert_eq!((atoms.charges, atoms.masses), (vec![-1.0], vec![2.0]));
    assert!(!read(with_columns("q:R:4", "1 0 0 0")).unwrap().is_charged());
}
