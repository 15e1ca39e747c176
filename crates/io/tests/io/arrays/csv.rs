use std::fs;

use corpuscle_io::csv;

use crate::{assert_fails, folder, names_in};

#[test]
fn names_come_first_and_numbers_keep_every_digit() {
    let folder = folder();
    let path = folder.path().join("table.csv");
    let columns: [(_, &[f64]); 2] = [
        ("k", &[0.1 + 0.2, -1e300]),
        ("modes", &[18.0, 4294967300.0]),
    ];
    csv::write(&path, &columns).unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        "k,modes\n0.30000000000000004,18\n-1e300,4294967300\n"
    );
}

#[test]
fn ragged_columns_and_names_that_need_quotes_are_refused() {
    let folder = folder();
    let path = folder.path().join("table.csv");
    assert_fails(
        csv::write(&path, &[("a", &[1.0]), ("b", &[])]),
        "b has 0 values, not 1",
    );
    assert_fails(csv::write(&path, &[("a,b", &[1.0])]), "has a comma");
    assert!(names_in(&folder).is_empty());
}
