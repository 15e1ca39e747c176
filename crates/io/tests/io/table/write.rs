use std::{array, fs, iter};

use corpuscle_io::table::{self, Table};

use crate::{assert_fails, folder, names_in};

fn one_body() -> Table {
    Table::new(
        vec![0.1],
        vec![[1.0, -0.0, 1e300]],
        vec![[4.0, 5.0, 5e-324]],
    )
    .unwrap()
}

fn bits(table: &Table) -> Vec<u64> {
    let values = [
        &table.masses,
        table.positions.as_flattened(),
        table.velocities.as_flattened(),
    ];
    values.concat().into_iter().map(f64::to_bits).collect()
}

#[test]
fn random_tables_round_trip_bit_for_bit() {
    let folder = folder();
    let mut random = fastrand::Rng::with_seed(7);
    let mut finite =
        iter::repeat_with(|| f64::from_bits(random.u64(..))).filter(|value| value.is_finite());
    let mut value = || finite.next().unwrap();
    for count in [0, 1, 2, 33, 1000] {
        let masses = (0..count).map(|_| value().abs()).collect();
        let mut vectors = || (0..count).map(|_| array::from_fn(|_| value())).collect();
        let written = Table::new(masses, vectors(), vectors()).unwrap();
        for name in ["a.txt", "a.csv", "a.gz", "a.CSV.GZ"] {
            let path = folder.path().join(name);
            table::write(&path, &written).unwrap();
            assert_eq!(bits(&table::read(&path).unwrap()), bits(&written));
            let is_gzip = fs::read(&path).unwrap().starts_with(&[0x1f, 0x8b]);
            assert_eq!(is_gzip, name.to_lowercase().ends_with(".gz"));
        }
    }
}

#[test]
fn the_text_is_stamped_and_plain() {
    let folder = folder();
    for (name, separator) in [("a.tab", " "), ("a.csv", ",")] {
        let path = folder.path().join(name);
        table::write(&path, &one_body()).unwrap();
        let rows = "m x y z vx vy vz\n0.1 1.0 -0.0 1e300 4.0 5.0 5e-324\n".replace(' ', separator);
        assert_eq!(
            fs::read_to_string(path).unwrap(),
            format!("# corpuscle table, format 1\n# {rows}")
        );
    }
}

#[test]
fn what_cannot_be_read_back_is_not_written() {
    let folder = folder();
    let path = folder.path().join("a.txt");
    let mut bodies = one_body();
    bodies.masses[0] = -1.0;
    assert_fails(table::write(&path, &bodies), "body 0 has m = -1.0");
    bodies.velocities[0][1] = f64::NAN;
    assert_fails(table::write(&path, &bodies), "body 0 has vy = NaN");
    bodies.positions.clear();
    assert_fails(table::write(&path, &bodies), "0 positions");
    assert!(names_in(&folder).is_empty());
    assert_fails(
        Table::new(vec![1.0], vec![[0.0; 3]], vec![]),
        "0 velocities",
    );
}

#[test]
fn populations_are_comment_lines_that_read_back() {
    let folder = folder();
    let mut bodies = one_body();
    bodies.populations = vec![
        "x y z m, \"disk".into(),
        " 0..5 # halo ".into(),
        String::new(),
    ];
    for name in ["a.txt", "a.csv"] {
        let path = folder.path().join(name);
        table::write(&path, &bodies).unwrap();
        let found = table::read(&path).unwrap();
        assert_eq!((&found, &found.populations), (&bodies, &bodies.populations));
        let text = fs::read_to_string(path).unwrap();
        assert_eq!(
            text.lines().filter(|line| !line.starts_with('#')).count(),
            1
        );
    }
    bodies.populations = vec!["two\nlines".into()];
    assert_fails(
        table::write(folder.path().join("a"), &bodies),
        "not one line",
    );
}
