//! Which columns of a text table are read, and as what.

use corpuscle_io::table::Reader;

use crate::{assert_fails, read_catalog, read_table};

#[track_caller]
fn assert_columns(reader: Reader, text: &str, expected: &str) {
    let table = read_catalog(reader, text).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(table.columns.join(" "), expected, "{text:?}");
    // In these tests, the cell in column k of the only row is k.
    let value = |name| (table.columns.iter().position(|of| of == name)).map(|at| at as f64 + 1.0);
    assert_eq!(table.masses, [value("m").unwrap_or(1.0)]);
    assert_eq!(
        table.positions,
        [["x", "y", "z"].map(|name| value(name).unwrap())]
    );
    assert_eq!(
        table.velocities,
        [["vx", "vy", "vz"].map(|name| value(name).unwrap_or(0.0))]
    );
    assert_eq!(
        (table.has_masses, table.has_velocities),
        (value("m").is_some(), value("vx").is_some())
    );
}

#[test]
fn the_columns_that_were_read_are_reported() {
    for (text, expected) in [
        ("1 2 3", "x y z"),
        ("1,0;2,0;3,0", "x y z"),
        ("1,0 2,0 3,0", "x y z"),
        ("x,y,z\n1,2,3", "x y z"),
        ("1 2 3 4", "m x y z"),
        ("1 2 3 4 5 6 7 8", "- m x y z vx vy vz"),
        ("id,x,y,z,vx,vy,vz\n1,2,3,4,5,6,7", "- x y z vx vy vz"),
        (
            "SubhaloPosX,SubhaloPosY,SubhaloPosZ,SubhaloMass\n1,2,3,4",
            "x y z m",
        ),
        (
            "halo_x,halo_y,halo_z,x,y,z,mvir,mass\n1,2,3,4,5,6,7,8",
            "- - - x y z - m",
        ),
        ("# Plummer sphere initial conditions\n1 2 3 4", "m x y z"),
        ("# 1 mass\n# 2 x\n# 3 y\n# 4 z\n1 2 3 4", "m x y z"),
    ] {
        assert_columns(Reader::new(), text, expected);
    }
}

#[test]
fn programs_that_need_masses_get_real_ones() {
    for text in ["1 2 3", "id,x,y,z\n1,2,3,4"] {
        assert_fails(read_table(text), "no column for m");
    }
}

#[test]
fn a_header_that_is_not_understood_is_no_title() {
    for header in [
        "CentreX,CentreY,CentreZ,M200",
        "a,b,c,d",
        "# a b c d",
        "# ra dec distance flux",
        "mass radius theta phi",
        "# CenX CenY CenZ Mtot\n# lengths are in kpc",
        "east\tnorth\tup\ttotal load",
        "x,y,z,logM",
        "x,y,z,Mtot",
        "x,y,z,SubhaloMass",
        "# 1 x\n# 2 y\n# 3 z\n# 4 mass",
        "# Column 4: mass [Msun]",
    ] {
        for row in ["1,2,3,4", "1 2 3 4"] {
            let text = format!("{header}\n{row}");
            assert_fails(read_catalog(Reader::new(), &text), "--columns");
            assert_columns(Reader::new().columns("x,y,z,m"), &text, "x y z m");
        }
    }
}

#[test]
fn columns_may_be_listed_in_order_or_picked_by_name() {
    for (columns, text, expected) in [
        ("id,x,y,z,-,m", "1 2 3 4 5 6", "- x y z - m"),
        ("z y x", "x,y,z\n1,2,3", "z y x"),
        (
            "-,-,-,-,x,y,z",
            "A title\na\tM 31\tc\t\t5\t6\t7",
            "- - - - x y z",
        ),
        (
            "x=C,y=b,z=a,m=M (kg)",
            "Stars\na,b,c,mass,M (kg)\n1,2,3,4,5",
            "z y x - m",
        ),
        (
            "x=Pos X,y=Pos Y,z=Pos Z",
            "# Pos X\tPos Y\tPos Z\tu\tv\tw\n1 2 3 4 5 6",
            "x y z - - -",
        ),
    ] {
        assert_columns(Reader::new().columns(columns), text, expected);
    }
    for (columns, text, expected) in [
        ("x,y,z", "1 2 3 4", "has 4 columns, but --columns lists 3"),
        ("x,y,m", "1 2 3", "--columns `x,y,m` has no column for z"),
        ("x,y,z,vx", "1 2 3 4", "no column for vy, vz"),
        ("x,y,z,x", "1 2 3 4", "names x twice"),
        ("x=a,y=b,c", "1 2 3", "must pair"),
        ("x=a,y=b,z=d", "a,b,c\n1,2,3", "has no column `d`"),
        ("x=a,y=b,z=c", "1,2,3", "no header with those names"),
        ("m,x,y,z", "0,1,2,3\n1,2,3,4", "pandas"),
        ("m,x,y,z", "1,a,b,c\n1,2,3,4", "line 1"),
    ] {
        assert_fails(read_catalog(Reader::new().columns(columns), text), expected);
    }
}
