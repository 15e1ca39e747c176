//! LAMMPS dumps. The box and the atom with id 2 are as LAMMPS (22 Jul 2025) wrote them.

use corpuscle_io::atoms::{Format, Reader};

use super::{read, read_with};
use crate::assert_fails;

const BOX: &str = "ITEM: BOX BOUNDS xy xz yz pp pp ff\n-2.5 11 2\n0 9 -1.5\n2 9 1";

pub const TWO_FRAMES: &str = "ITEM: UNITS
real
ITEM: TIME
0.5
ITEM: TIMESTEP
100
ITEM: NUMBER OF ATOMS
3
ITEM: BOX BOUNDS pp ss fm
-1 3
0 5
2 8
ITEM: ATOMS id type element x y z vx vy vz c_pe mass q radius
30 1 C 3 3 3 3 0 0 -1 12 0.5 1.5
20 4 H 2 2 2 2 0 0 -1 1 -1 1
10 1 C 1 1 1 1 0 0 -1 12 0.5 0.5
ITEM: TIMESTEP
200
ITEM: NUMBER OF ATOMS
1
ITEM: BOX BOUNDS abc origin ff pp pp
1 1 0 4
-1 1 0 5
0 1 2 6
ITEM: ATOMS xs ys zs
1 0.5 0.5
";

fn frame(bounds: &str, columns: &str, rows: &str) -> String {
    let count = rows.lines().count();
    format!(
        "ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{count}\n{bounds}\nITEM: ATOMS {columns}\n{rows}\n"
    )
}

#[test]
fn each_frame_has_its_own_box_and_columns() {
    let first = read(TWO_FRAMES).unwrap();
    assert_eq!((first.format, first.frames), (Format::LammpsDump, 2));
    assert_eq!((first.step, first.time), (Some(100), Some(0.5)));
    let cell = first.cell.unwrap();
    assert_eq!(
        cell.vectors,
        [[4.0, 0.0, 0.0], [0.0, 5.0, 0.0], [0.0, 0.0, 6.0]]
    );
    assert_eq!(
        (cell.origin, cell.periodic),
        ([-1.0, 0.0, 2.0], [true, false, false])
    );
    assert_eq!((first.ids, first.types), (vec![10, 20, 30], vec![0, 1, 0]));
    assert_eq!(first.type_names, ["C", "H"]);
    assert_eq!(first.positions, [[1.0; 3], [2.0; 3], [3.0; 3]]);
    assert_eq!(first.velocities, [1.0, 2.0, 3.0].map(|x| [x, 0.0, 0.0]));
    assert_eq!(first.masses, [12.0, 1.0, 12.0]);
    assert_eq!(first.charges, [0.5, -1.0, 0.5]);
    assert_eq!(first.diameters, [1.0, 2.0, 3.0]);

    let last = read_with(Reader::new().last_frame(), TWO_FRAMES).unwrap();
    assert_eq!(
        (last.step, last.time, last.units.as_deref()),
        (Some(200), None, Some("real"))
    );
    assert_eq!(last.cell.unwrap().periodic, [false, true, true]);
    assert_eq!((last.positions, last.ids), (vec![[4.5, 7.0, 7.0]], vec![1]));
    assert_fails(read_with(Reader::new().frame(2), TWO_FRAMES), "no frame 2");
}

#[test]
fn every_spelling_of_a_position_in_a_tilted_box_is_the_same_point() {
    for (columns, row) in [
        ("x y z", "6.04062 6.80769 8.93726"),
        ("xs ys zs", "0.707301 0.727082 0.991037"),
        ("xu yu zu", "12.0406 -9.19231 8.93726"),
        ("xsu ysu zsu", "1.7073 -1.27292 0.991037"),
    ] {
        let text = frame(
            BOX,
            &format!("id {columns} ix iy iz"),
            &format!("2 {row} 1 -2 0"),
        );
        let atoms = read(text).unwrap();
        let cell = atoms.cell.unwrap();
        assert_eq!(
            cell.vectors,
            [[10.0, 0.0, 0.0], [2.0, 8.0, 0.0], [-1.5, 1.0, 7.0]]
        );
        assert_eq!(
            (cell.origin, cell.periodic),
            ([-1.0, 0.0, 2.0], [true, true, false])
        );
        let image = atoms.images.first().copied().unwrap_or_default();
        for (axis, expected) in [12.0406, -9.19231, 8.93726].into_iter().enumerate() {
            let shifts = (0..3).map(|edge| f64::from(image[edge]) * cell.vectors[edge][axis]);
            let unwrapped = atoms.positions[0][axis] + shifts.sum::<f64>();
            assert!(
                (unwrapped - expected).abs() < 1e-4,
                "{columns}: {unwrapped}"
            );
        }
    }
}

#[test]
fn flat_dumps_shared_elements_and_partial_velocities() {
    let bounds = "ITEM: BOX BOUNDS\n0 4\n0 4\n-0.5 0.5";
    let flat = read(frame(
        bounds,
        "type element xs ys vx vy",
        "2 C 0.5 0.25 1 2\n1 C 0 0 0 0",
    ))
    .unwrap();
    assert_eq!(
        (flat.positions[0], flat.velocities[0]),
        ([2.0, 1.0, 0.0], [1.0, 2.0, 0.0])
    );
    assert_eq!(
        (flat.types, flat.type_names),
        (vec![1, 0], vec!["1".into(), "2".into()])
    );
    let partial = read(frame(bounds, "x y z vx", "0 0 0 1")).unwrap();
    assert!(partial.velocities.is_empty() && partial.unread_velocities.is_some());
}

#[test]
fn mistakes_name_their_line() {
    for (from, to, expected) in [
        (
            "ATOMS\n3",
            "ATOMS\n4",
            "line 17: expected 13 columns for atom 4 of 4",
        ),
        ("ATOMS\n3", "ATOMS\n2", "line 16: expected an item"),
        ("20 4 H", "30 4 H", "line 15: line 14 has the id 30 too"),
        ("-1 3\n", "3 -1\n", "must be positive"),
        ("pp ss fm", "pp ss", "line 9: expected three boundary flags"),
        (" x y z", " x y zs", "mix wrapped"),
        (
            " x y z",
            " a b c",
            "line 13: the columns lack the positions",
        ),
        (
            "NUMBER OF ATOMS",
            "NUMBER OF ENTRIES",
            "line 7: expected an item",
        ),
    ] {
        assert_fails(read(TWO_FRAMES.replacen(from, to, 1)), expected);
    }
    let second = TWO_FRAMES.rfind("ITEM: TIMESTEP").unwrap();
    for length in second + 1..TWO_FRAMES.len() - 4 {
        assert!(read(&TWO_FRAMES[..length]).is_err(), "{length}");
    }
}
