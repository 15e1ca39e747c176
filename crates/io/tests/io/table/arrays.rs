//! Tables in NumPy's format.

use corpuscle_io::table::{Reader, Table};

use crate::{assert_fails, read_catalog};

fn npy(descr: &str, order: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let len = (header.len() as u16).to_le_bytes();
    [b"\x93NUMPY\x01\x00", &len[..], header.as_bytes(), values].concat()
}

fn doubles(shape: &str, values: &[f64]) -> Vec<u8> {
    let bytes = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    npy("'<f8'", "False", shape, &bytes)
}

fn read(bytes: Vec<u8>) -> corpuscle_io::Result<Table> {
    read_catalog(Reader::new(), bytes)
}

/// Two records, with a name, padding, a vector and a mass.
fn records() -> Vec<u8> {
    let record = |start: f32| {
        let position = [start, start + 1.0, start + 2.0].map(f32::to_le_bytes);
        [
            b"ab\0\0",
            position.as_flattened(),
            &(start as i16).to_be_bytes(),
        ]
        .concat()
    };
    let descr = "[('name', '|S2'), ('', '|V2'), ('Pos', '<f4', (3,)), ('Mass', '>i2')]";
    npy(descr, "False", "(2,)", &[record(1.0), record(5.0)].concat())
}

#[test]
fn every_number_type_in_either_order() {
    type Encode = fn(i8) -> Vec<u8>;
    let types: [(&str, Encode); 5] = [
        ("'<f8'", |value| f64::from(value).to_le_bytes().into()),
        ("'>f4'", |value| f32::from(value).to_be_bytes().into()),
        ("'<i8'", |value| i64::from(value).to_le_bytes().into()),
        ("'>i2'", |value| i16::from(value).to_be_bytes().into()),
        ("'|i1'", |value| value.to_le_bytes().into()),
    ];
    for (descr, encode) in types {
        for (order, values) in [
            ("False", [1, 2, -3, 4, 5, 6, 7, -8]),
            ("True", [1, 5, 2, 6, -3, 7, 4, -8]),
        ] {
            let table = read(npy(descr, order, "(2, 4)", &values.map(encode).concat())).unwrap();
            assert_eq!(table.masses, [1.0, 5.0]);
            assert_eq!(table.positions, [[2.0, -3.0, 4.0], [6.0, 7.0, -8.0]]);
        }
    }
    let unsigned = read(npy("'|u1'", "False", "(1, 3)", &[1, 2, 255])).unwrap();
    assert_eq!(
        (unsigned.positions, unsigned.has_masses),
        (vec![[1.0, 2.0, 255.0]], false)
    );
}

#[test]
fn the_width_the_fields_or_the_caller_name_the_columns() {
    let row = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
    assert_eq!(
        read(doubles("(1, 7)", &row)).unwrap().velocities,
        [[5.0, 6.0, 7.0]]
    );
    assert_eq!(read(doubles("(1, 8)", &row)).unwrap().masses, [2.0]);
    let listed = read_catalog(Reader::new().columns("x,y,z,-,m"), doubles("(1, 5)", &row));
    assert_eq!(listed.unwrap().masses, [5.0]);

    let table = read(records()).unwrap();
    assert_eq!(table.columns, ["-", "x", "y", "z", "m"]);
    assert_eq!(table.masses, [1.0, 5.0]);
    assert_eq!(table.positions, [[1.0, 2.0, 3.0], [5.0, 6.0, 7.0]]);
    let picked = Reader::new().columns("x=Pos[2],y=Pos[1],z=Mass");
    assert_eq!(
        read_catalog(picked, records()).unwrap().positions[1],
        [7.0, 6.0, 5.0]
    );
}

#[test]
fn what_is_no_table_is_refused() {
    for (bytes, expected) in [
        (doubles("(3,)", &[0.0; 3]), "the shape [3]"),
        (doubles("(3, 5)", &[0.0; 15]), "has 5 columns"),
        (doubles("(2, 3)", &[0.0; 5]), "truncated"),
        (
            doubles("(1, 3)", &[0.0, f64::NAN, 0.0]),
            "y (column 2) is `NaN`",
        ),
        (doubles("(1, 4)", &[-1.0; 4]), "negative mass"),
        (doubles("(1, 8)", &[0.5; 8]), "not an integer id"),
        (npy("'<c8'", "False", "(1, 3)", &[0; 24]), "of type <c8"),
        (npy("'|O'", "False", "(1, 3)", &[0; 24]), "Python objects"),
        (npy("[('a', '<f8')]", "False", "(1,)", &[0; 8]), "--columns"),
    ] {
        assert_fails(read(bytes), expected);
    }
}

#[test]
fn fuzzed_arrays() {
    crate::fuzz::fuzz(&[records(), doubles("(2, 4)", &[1.0; 8])], |path| {
        let table = Reader::new().read(path)?;
        assert_eq!(
            [table.masses.len(), table.velocities.len()],
            [table.len(); 2]
        );
        assert!(
            table
                .positions
                .as_flattened()
                .iter()
                .all(|value| value.is_finite())
        );
        Ok(())
    });
}

#[test]
fn a_part_is_read_from_either_order() {
    const ROWS: usize = 60_000;
    let (folder, shape) = (crate::folder(), format!("({ROWS}, 4)"));
    let path = folder.path().join("bodies.npy");
    for (order, [down, across]) in [("False", [4, 1]), ("True", [1, ROWS])] {
        let values = Vec::from_iter((1..=4 * ROWS).flat_map(|at| (at as f64).to_le_bytes()));
        std::fs::write(&path, npy("'<f8'", order, &shape, &values)).unwrap();
        let (part, count) = corpuscle_io::table::Reader::new()
            .read_part(&path, 1, 3)
            .unwrap();
        let position =
            |row: usize| [1, 2, 3].map(|column| (1 + row * down + column * across) as f64);
        assert_eq!(count, ROWS);
        assert!(
            part.positions
                .into_iter()
                .eq((20_000..40_000).map(position))
        );
    }
}
