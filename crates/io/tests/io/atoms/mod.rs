mod dcd;
mod dump;
mod force_field;
mod lammps;
mod lammps_writer;
mod parts;
mod real_files;
mod write;
mod xyz;

use std::fs;
use std::path::Path;

use corpuscle_io::Result;
use corpuscle_io::atoms::{Atoms, Format, Reader, is_atoms};

use crate::fuzz::fuzz;
use crate::{assert_fails, folder, gzip};

fn read_with(reader: Reader, content: impl AsRef<[u8]>) -> Result<Atoms> {
    let folder = folder();
    let path = folder.path().join("atoms");
    fs::write(&path, content).unwrap();
    reader.read(path)
}

fn read(content: impl AsRef<[u8]>) -> Result<Atoms> {
    read_with(Reader::new(), content)
}

const CUBOID: &str = " 4.0E+00 6.0E+00 8.0E+00\n 2\n 1 -1.0 0.5 0\n 2 1.0D+00 0 3\n";

#[test]
fn a_long_frame_keeps_its_order_and_names_its_first_bad_line() {
    const COUNT: usize = 100_000;
    let name = |atom: usize| {
        if atom < 70_000 || atom % 2 == 1 {
            "O"
        } else {
            "H"
        }
    };
    let row = |atom: usize| format!("{} {atom} 0.5 -{atom}.1250000\r\n", name(atom));
    let mut rows = Vec::from_iter((0..COUNT).map(row));
    let file = |rows: &[String]| format!("{COUNT}\r\n\r\n{}", rows.concat());
    let atoms = read(file(&rows)).unwrap();
    assert_eq!(
        (atoms.len(), &atoms.type_names[..]),
        (COUNT, &["O".into(), "H".into()][..])
    );
    for (atom, (position, of)) in atoms.positions.iter().zip(atoms.types).enumerate() {
        assert_eq!(*position, [atom as f64, 0.5, -(atom as f64 + 0.125)]);
        assert_eq!(atoms.type_names[of as usize], name(atom));
    }

    assert_fails(
        read(file(&rows).trim_end_matches(['0', '\r', '\n'])),
        "seems truncated",
    );
    assert_fails(read(file(&rows[..60_000])), "after 60000 of 100000 atoms");
    for bad in [90_000, 41_000, 40_000] {
        rows[bad] = "O 1 two 3\n".into();
        assert_fails(read(file(&rows[..95_000])), &format!("line {}", bad + 3));
    }
}

#[test]
fn fuzzed_xyz() {
    fuzz(
        &[
            xyz::TWO_FRAMES,
            xyz::FROM_ASE,
            "2\nwater\nO 0 0 0\nH 1 0 0\n",
            "1\nx y z vx vy vz\nO 0 0 0 1 2 3\n",
        ],
        check_sound,
    );
}

#[test]
fn fuzzed_lammps_data() {
    fuzz(&[lammps::MIXTURE], check_sound);
}

#[test]
fn fuzzed_lammps_dumps() {
    fuzz(&[dump::TWO_FRAMES], check_sound);
}

#[test]
fn fuzzed_nist_samples() {
    fuzz(
        &[CUBOID, "2\n1 4 6 8 1 2 3\n0 0 0 0\n1 1 1 1\n"],
        check_sound,
    );
}

fn check_sound(path: &Path) -> Result<()> {
    is_atoms(path);
    let last = Reader::new().last_frame().read(path);
    parts::check(Reader::new().last_frame(), path, 3);
    for atoms in [Reader::new().read(path)?, last?] {
        let count = atoms.len();
        assert_eq!([atoms.types.len(), atoms.ids.len()], [count; 2]);
        let optional = [
            atoms.images.len(),
            atoms.velocities.len(),
            atoms.momenta.len(),
            atoms.masses.len(),
            atoms.charges.len(),
            atoms.diameters.len(),
            atoms.frozen.len(),
        ];
        assert!(optional.iter().all(|len| [0, count].contains(len)));
        assert!(
            atoms
                .types
                .iter()
                .all(|&index| (index as usize) < atoms.type_names.len())
        );
        assert!(
            atoms
                .masses
                .iter()
                .all(|&mass| mass > 0.0 && mass.is_finite())
        );
        let cell = atoms
            .cell
            .iter()
            .flat_map(|cell| cell.vectors.iter().chain([&cell.origin]));
        let vectors = atoms.positions.iter().chain(&atoms.velocities).chain(cell);
        assert!(vectors.flatten().all(|value| value.is_finite()));
    }
    Ok(())
}

#[test]
fn nist_boxes_are_centered_and_their_first_column_is_no_type() {
    let atoms = read(CUBOID).unwrap();
    assert_eq!(atoms.format, Format::Nist);
    assert_eq!(atoms.positions, [[-1.0, 0.5, 0.0], [1.0, 0.0, 3.0]]);
    assert_eq!((atoms.ids, atoms.types), (vec![1, 2], vec![0, 0]));
    assert_eq!(atoms.cell.unwrap().origin, [-2.0, -3.0, -4.0]);

    let tilted = read("3\n1 4 6 8 1 2 3\n0 0 0 0\n1 1 1 1\n0 2 2 2\n").unwrap();
    let cell = tilted.cell.unwrap();
    assert_eq!(
        cell.vectors,
        [[4.0, 0.0, 0.0], [1.0, 6.0, 0.0], [2.0, 3.0, 8.0]]
    );
    assert_eq!(cell.origin, [-3.5, -4.5, -4.0]);
    assert_eq!(tilted.types, [0, 1, 0]);

    assert_fails(
        read(CUBOID.replace(" 2\n", " 3\n")),
        "truncated after 2 of 3",
    );
    assert_fails(
        read(CUBOID.replace(" 2\n", " 1\n")),
        "line 4: the file has more lines",
    );
    assert_fails(read_with(Reader::new().frame(1), CUBOID), "no frame 1");
}

#[test]
fn compression_and_line_ends_change_nothing() {
    for text in [CUBOID, xyz::TWO_FRAMES, lammps::MIXTURE, dump::TWO_FRAMES] {
        let clean = read(text).unwrap();
        let windows = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
        assert_eq!(read(windows).unwrap(), clean);
        let packed = gzip(text);
        assert_eq!(read(&packed).unwrap(), clean);
        assert_fails(read(&packed[..packed.len() - 9]), "truncated gzip");
    }
}

#[test]
fn tables_that_start_with_a_count_are_not_atoms() {
    let folder = folder();
    let path = folder.path().join("file");
    for (text, expected) in [
        ("2\n1 0 0 0\n1 1 0 0\n", false),
        ("2\n1 0 0 0 0 0 0\n1 1 0 0 0 0 0\n", false),
        ("2\n# m x y z\n1 0 0 0\n1 1 0 0\n", false),
        ("1\nname mass x y z\nSun 1 0 0 0\n", false),
        ("1\nA star\nm x y z\n1 0 0 0\n", false),
        ("1\ncenter of mass at rest\nAr 0 0 0\n", true),
        ("1\nAtoms. Timestep: 0\n1 0 0 0\n", true),
        ("1\n\nNa 0 0 0\n", true),
        ("0\n\n", true),
    ] {
        fs::write(&path, text).unwrap();
        assert_eq!(is_atoms(&path), expected, "{text}");
    }
    assert_fails(read(""), "neither XYZ");
}
