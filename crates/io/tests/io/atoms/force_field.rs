//! LAMMPS's commands, and the tables that they name.

use std::fs;

use corpuscle_io::atoms::force_field::{MetalFormat, read_commands, read_metal, read_pair_table};

use crate::fuzz::fuzz;
use crate::{assert_fails, folder};

const COMMANDS: &str = "# a title\nPair_Style lj/cut &\n  2.5 # reach\n\nprint \"a # b\" 'c d'\n";
const FUNCFL: &str =
    "UNITS: metal\n29 63.55 3.615 FCC\n3 0.5 2 1.0 1.5\n0 -1\n-1.5D0 4 2\n0.2 0.1\n";
const SETFL: &str = "\n\n\n2 A B\n2 1 2 1 1\n1 1.5\n0 -1\n3 0\n2 2.5\n0 -2\n4 0\n5 0\n6 0\n7 0\n";
const TABLE: &str =
    "# U = 9 − r²\n\nWELL\nN 3 RSQ 1 3 FPRIME 2 2\n\n1 0 8 2\n2 0 4 4.47\n3 0 0 6\n";

#[test]
fn commands_are_split_as_lammps_does() {
    let folder = folder();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("inner"), COMMANDS).unwrap();
    fs::write(path("outer"), "include inner\nunits lj").unwrap();
    let commands = read_commands(path("outer")).unwrap();
    let found = Vec::from_iter(
        commands
            .iter()
            .map(|of| format!("{} {} {}", of.line, of.name, of.arguments.join("|"))),
    );
    assert_eq!(
        found,
        [
            "1 include inner",
            "2 pair_style lj/cut|2.5",
            "5 print a # b|c d",
            "2 units lj"
        ]
    );
    fs::write(path("outer"), "\ninclude missing").unwrap();
    assert_fails(
        read_commands(path("outer")),
        "line 2: there is no file missing",
    );
}

#[test]
fn tables_are_read_whole_or_refused() {
    let folder = folder();
    let with = |text: &str| {
        fs::write(folder.path().join("file"), text).unwrap();
        folder.path().join("file")
    };
    let copper = read_metal(with(FUNCFL), MetalFormat::Funcfl).unwrap();
    let element = &copper.elements[0];
    assert_eq!(
        (copper.units.as_deref(), copper.cutoff, element.mass),
        (Some("metal"), 1.5, 63.55)
    );
    assert_eq!(
        [
            &element.energies[..],
            &element.pairs[0],
            &element.densities[0]
        ]
        .concat(),
        [0.0, -1.0, -1.5, 4.0, 2.0, 0.2, 0.1]
    );
    assert_eq!(
        read_metal(with(SETFL), MetalFormat::Setfl)
            .unwrap()
            .elements[1]
            .pairs,
        [[6.0, 0.0], [7.0, 0.0]]
    );
    assert_fails(
        read_metal(with(&format!("{SETFL}8 0\n")), MetalFormat::Setfl),
        "more tables follow",
    );
    assert_fails(
        read_metal(with(FUNCFL), MetalFormat::Setfl),
        "line 4: expected the number of elements",
    );

    assert_eq!(
        read_pair_table(with(TABLE), "WELL").unwrap().rows[1],
        [5f64.sqrt(), 4.0, 4.47]
    );
    assert_fails(read_pair_table(with(TABLE), "WALL"), "no section WALL");
    assert_fails(
        read_pair_table(with(&TABLE.replace("N 3", "N 4")), "WELL"),
        "cut short after 3 rows",
    );
    assert_fails(
        read_pair_table(with(&TABLE.replace(" 4.47", " -44")), "WELL"),
        "line 3: the forces of WELL are not",
    );
}

#[test]
fn fuzzed_force_fields() {
    fuzz(&[COMMANDS], |path| read_commands(path).map(drop));
    for (seed, format) in [(FUNCFL, MetalFormat::Funcfl), (SETFL, MetalFormat::Setfl)] {
        fuzz(&[seed], |path| {
            read_metal(path, format)
                .map(|metal| assert!(metal.cutoff > 0.0 && !metal.elements.is_empty()))
        });
    }
    fuzz(&[TABLE], |path| {
        read_pair_table(path, "WELL").map(|table| assert!(table.rows.len() >= 2))
    });
}
