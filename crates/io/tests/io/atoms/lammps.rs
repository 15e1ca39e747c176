use std::f64::consts::PI;

use corpuscle_io::atoms::Reader;

use super::{read, read_with};
use crate::assert_fails;

pub const MIXTURE: &str = "
3 atoms # the title is blank
1 bonds
2 atom types
1 bond types
-1 3 xlo xhi
0 5 ylo yhi
2 8 zlo zhi
0.5 -1 2 xy xz yz

Atom Type Labels

1 A
2 B

 Velocities

30 3 0 0
10 1 0 0
20 2 0 0

Atoms

20 1 B -0.5 2 2 2 0 1 0
30 1 1 0.0 3 3 3 0 0 -2 # the last
10 1 A 0.5 1 1 1 1 0 0

Bonds

1 1 10 20

Pair Coeffs # lj/cut

1 1.0 1.0
2 0.5 0.88

Masses

B 4
1 2.5
";

/// A file of two types with these rows.
fn data(heading: &str, rows: &str) -> String {
    let count = rows.lines().count();
    let bounds = "0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi";
    format!("title\n{count} atoms\n2 atom types\n{bounds}\n\n{heading}\n\n{rows}\n")
}

#[test]
fn sections_come_in_any_order_and_atoms_in_that_of_their_ids() {
    let atoms = read(MIXTURE).unwrap();
    let cell = atoms.cell.unwrap();
    assert_eq!(
        cell.vectors,
        [[4.0, 0.0, 0.0], [0.5, 5.0, 0.0], [-1.0, 2.0, 6.0]]
    );
    assert_eq!((cell.origin, cell.periodic), ([-1.0, 0.0, 2.0], [true; 3]));
    assert_eq!(atoms.ids, [10, 20, 30]);
    assert_eq!(atoms.types, [0, 1, 0]);
    assert_eq!(atoms.type_names, ["A", "B"]);
    assert_eq!(atoms.positions, [[1.0; 3], [2.0; 3], [3.0; 3]]);
    assert_eq!(atoms.velocities, [1.0, 2.0, 3.0].map(|x| [x, 0.0, 0.0]));
    assert_eq!(atoms.images, [[1, 0, 0], [0, 1, 0], [0, 0, -2]]);
    assert_eq!(atoms.masses, [2.5, 4.0, 2.5]);
    assert_eq!(
        (atoms.charges.clone(), atoms.bonded_terms()),
        (vec![0.5, -0.5, 0.0], 1)
    );
    let pair = &atoms.pair_coefficients[1];
    assert_eq!(
        (pair.types, pair.style.as_deref()),
        ([1, 1], Some("lj/cut"))
    );
    assert_eq!(pair.values, [0.5, 0.88]);
}

#[test]
fn styles_are_stated_or_inferred() {
    for (heading, row, charges, masses) in [
        ("Atoms", "1 2 3 4 5", &[][..], &[][..]),
        ("Atoms # of argon", "1 2 3 4 5 0 0 0", &[], &[]),
        ("Atoms", "1 2 1.0 3 4 5", &[1.0], &[]),
        ("Atoms", "1 7 2 3 4 5", &[], &[]),
        ("Atoms", "1 1 2 -1 3 4 5", &[-1.0], &[]),
        ("Atoms", "1 2 1.0 6 3 4 5", &[], &[PI]),
        ("Atoms # charge", "1 2 1 3 4 5", &[1.0], &[]),
        ("Atoms # bond", "1 1 2 3 4 5", &[], &[]),
        ("Atoms # dipole", "1 2 0 3 4 5 0.1 0.2 0.3", &[0.0], &[]),
        (
            "Atoms # hybrid charge sphere",
            "1 2 3 4 5 -2 0 7",
            &[-2.0],
            &[7.0],
        ),
    ] {
        let atoms = read(data(heading, row)).unwrap();
        assert_eq!(
            (atoms.positions, atoms.types),
            (vec![[3.0, 4.0, 5.0]], vec![1]),
            "{row}"
        );
        assert_eq!(
            (&atoms.charges[..], &atoms.masses[..]),
            (charges, masses),
            "{row}"
        );
    }
}

#[test]
fn a_style_in_doubt_is_not_guessed() {
    let doubtful = data("Atoms", "1 2 1 3 4 5");
    assert_fails(
        read(&doubtful),
        "both the atom styles `charge` and `molecular`",
    );
    let told = read_with(Reader::new().atom_style("molecular"), &doubtful);
    assert_eq!(told.unwrap().types, [0]);
    let titled = doubtful.replace("title", "made with atom_style charge by hand");
    assert_eq!(read(titled).unwrap().charges, [1.0]);
    let settled_later = read(data("Atoms", "1 2 1 3 4 5\n2 2 -1 3 4 6")).unwrap();
    assert_eq!(settled_later.charges, [1.0, -1.0]);
    assert_fails(read(data("Atoms # hybrid", "1 2 3 4 5 0")), "in full");
    assert_fails(
        read(data("Atoms # peri", "1 2 1 1 3 4 5")),
        "`peri` is not one of",
    );
}

#[test]
fn a_box_may_be_given_by_vectors_and_hold_nothing() {
    let text = "t\n0 atoms\n1 1 0 avec\n-1 1 0 bvec\n0 1 2 cvec\n4 5 6 abc origin\n";
    let atoms = read(text).unwrap();
    let cell = atoms.cell.unwrap();
    assert!(atoms.is_empty());
    assert_eq!(
        cell.vectors,
        [[1.0, 1.0, 0.0], [-1.0, 1.0, 0.0], [0.0, 1.0, 2.0]]
    );
    assert_eq!(cell.origin, [4.0, 5.0, 6.0]);
}

#[test]
fn contradictions_are_errors() {
    for (from, to, expected) in [
        (
            "3 atoms",
            "4 atoms",
            "line 16: Velocities has 3 rows up to line 22",
        ),
        (
            "30 1 1 0.0",
            "20 1 1 0.0",
            "line 25: line 24 has the id 20 too",
        ),
        (
            "30 1 1 0.0",
            "30 1 3 0.0",
            "line 25: `3` is not one of the header's 2 atom types",
        ),
        (
            " 0 0 -2",
            "",
            "line 25: the row has 7 columns, unlike those above",
        ),
        ("30 3 0 0", "31 3 0 0", "line 18: no atom has the id 31"),
        (
            "30 3 0 0",
            "10 3 0 0",
            "line 19: atom 10 has a velocity already",
        ),
        (
            "Velocities",
            "Velocity",
            "line 16: `Velocity` is not a section",
        ),
        ("1 2.5\n", "", "truncated after 1 of the 2 rows of Masses"),
        ("B 4", "B 0", "line 39: the mass 0.0 is not positive"),
        (
            "Bonds\n\n1 1 10 20",
            "",
            "1 bonds, but their section is missing",
        ),
        ("0 5 ylo yhi", "", "lacks `ylo yhi`"),
        ("2 8 zlo zhi", "", "lacks `zlo zhi`"),
        ("0 5 ylo", "5 0 ylo", "line 7: `ylo yhi` must ascend"),
        (
            "\n3 atoms # the title is blank",
            "3 atoms",
            "takes as the title",
        ),
    ] {
        assert_fails(read(MIXTURE.replacen(from, to, 1)), expected);
    }
}

#[test]
fn only_the_name_of_a_pair_style_is_a_style() {
    for (comment, expected) in [
        ("lj/cut/coul/cut/soft", Some("lj/cut/coul/cut/soft")),
        ("morse", Some("morse")),
        ("pair_style lj/cut 2.5", Some("lj/cut")),
        ("lj", None),
        ("modified lj", None),
        ("4*epsilon*(-sigma**6/r**6 + sigma**12/r**12)", None),
        ("kcal/mol and Angstrom", None),
        ("", None),
    ] {
        let atoms = read(MIXTURE.replace("lj/cut", comment)).unwrap();
        assert_eq!(atoms.pair_coefficients[0].style.as_deref(), expected);
    }
    let in_rows = MIXTURE
        .replace("# lj/cut", "")
        .replace("2 0.5 0.88", "2 soft 0.5 0.88");
    assert_eq!(
        read(in_rows).unwrap().pair_coefficients[1].style.as_deref(),
        Some("soft")
    );
}

#[test]
fn units_come_from_the_title_or_a_comment() {
    for (title, comment, expected) in [
        (
            "LAMMPS data file via write_data, timestep = 1, units = metal",
            "",
            Some("metal"),
        ),
        ("a.data - created by mBuild; units = lj", "", Some("lj")),
        (
            "Topology",
            "\n#\tepsilon (kcal/mol)\tsigma (Å)",
            Some("real"),
        ),
        ("real gas in units of sigma", "", None),
    ] {
        let text = format!("{title}{}", MIXTURE.replace(" # lj/cut", comment));
        assert_eq!(read(text).unwrap().units.as_deref(), expected);
    }
}

#[test]
fn spheres_keep_their_diameters() {
    let spheres = read(data("Atoms # sphere", "2 1 3.0 1 0 0 0\n1 1 0.5 1 4 4 4")).unwrap();
    assert_eq!(spheres.diameters, [0.5, 3.0]);
    assert!(read(MIXTURE).unwrap().diameters.is_empty());
}
