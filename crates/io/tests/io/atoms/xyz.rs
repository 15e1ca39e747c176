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

#[test]
fn momenta_without_masses_are_not_taken_for_velocities() {
    let atoms = read("1\nProperties=species:S:1:pos:R:3:momenta:R:3\nAr 0 0 0 1 2 3\n").unwrap();
    assert_eq!(
        (atoms.momenta, atoms.velocities),
        (vec![[1.0, 2.0, 3.0]], vec![])
    );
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
