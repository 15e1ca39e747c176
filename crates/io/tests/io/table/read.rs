use corpuscle_io::table::Table;

use crate::{gzip, read_table};

const ROWS: &str = "0.5 1 2 3 4 5 6\n0 -1.5 -2 -3 -4 -5 -6.25\n";

fn bodies() -> Table {
    let positions = vec![[1.0, 2.0, 3.0], [-1.5, -2.0, -3.0]];
    let velocities = vec![[4.0, 5.0, 6.0], [-4.0, -5.0, -6.25]];
    Table::new(vec![0.5, 0.0], positions, velocities).unwrap()
}

#[track_caller]
fn assert_reads(content: impl AsRef<[u8]>) {
    let text = String::from_utf8_lossy(content.as_ref());
    let table = read_table(&content).unwrap_or_else(|error| panic!("{text:?}: {error}"));
    assert_eq!(table, bodies(), "{text:?}");
}

fn each_row(before: &str, after: &str) -> String {
    ROWS.lines()
        .map(|row| format!("{before}{row}{after}\n"))
        .collect()
}

#[test]
fn separators_and_line_ends() {
    for separator in [
        " ", "   ", "\t", "\t\t", ",", ", ", " , ", ";", "; ", "|", " | ",
    ] {
        for end in ["\n", "\r\n", "\r"] {
            for header in ["", "m x y z vx vy vz\n"] {
                let text = format!("{header}{ROWS}").replace(' ', separator);
                assert_reads(text.replace('\n', end).trim_end());
                assert_reads(text.replace('\n', &format!("{separator}{end}{separator}{end}{end}")));
            }
        }
    }
    assert_reads(each_row("\"", "\"").replace(' ', "\",\""));
    assert_reads(format!(
        "| m | x | y | z | vx | vy | vz |\n|-|-|-|-|-|-|-|\n{}",
        each_row(" ", " ").replace(' ', "|")
    ));
}

#[test]
fn encodings_and_compression() {
    let marked = format!("\u{feff}{ROWS}");
    assert_reads(&marked);
    assert_reads(
        marked
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_reads([b"# Andr\xe9\n", ROWS.as_bytes()].concat());
    assert_reads(gzip(&marked));
    assert_reads([gzip(&ROWS[..20]), gzip(&ROWS[20..])].concat());
}

#[test]
fn leading_ids() {
    for id in ["-1 ", "7 ", "-1.000e+00 "] {
        assert_reads(each_row(id, ""));
    }
}

#[test]
fn four_columns_start_at_rest() {
    let expected = Table::new(vec![2.0], vec![[3.0, 4.0, 5.0]], vec![[0.0; 3]]).unwrap();
    for text in [
        "2 3 4 5",
        "x y z m\n3 4 5 2",
        "m,x,y,z,rho,h,T\n2,3,4,5,6,7,8",
    ] {
        assert_eq!(read_table(text).unwrap(), expected);
    }
}

#[test]
fn titles_counts_and_comments() {
    for above in [
        "Two bodies\n\n",
        "Run 42\n2024-01-05 12:00\n",
        "2\n",
        "N = 2\n",
        "1024 bodies in a cold uniform sphere\n",
        "Plummer sphere with equal mass star particles\n",
        "# x y z in kpc\n% one\n! two\n// three\n",
        "# mass, position x y z, velocity vx vy vz\n",
        "# 1 2 3 4 5 6 7\n",
        "# mass x y z and velocity components\n",
        "m x y z vx vy vz\nkg m m m m/s m/s m/s\n",
    ] {
        assert_reads(format!("{above}{ROWS}# end"));
    }
    assert_reads(each_row("", " # star, 1"));
    assert_reads(each_row("", "#star"));
    assert_reads(each_row("", " ! star"));
}

#[test]
fn a_header_decides_the_order() {
    let rows = "1 2 3 4 5 6 0.5\n-1.5 -2 -3 -4 -5 -6.25 0\n";
    for header in [
        "x y z vx vy vz m",
        "# X Y Z VX VY VZ Mass",
        "A title\n#x,y,z,vx,vy,vz,m\n# x y z in kpc",
        "# columns: x y z vx vy vz m",
        "# 1:x 2:y 3:z 4:vx 5:vy 6:vz 7:m",
        "\"pos x\" \"pos y\" \"pos z\" 'v_x' 'v_y' 'v_z' \"mass\"",
        "x [kpc] y [kpc] z [kpc] vx(km / s) vy(km / s) vz(km / s) m [1e10 Msun]",
        "x_kpc y_kpc z_kpc vx_km_s vy_kms vz_km/s mass/Msun",
        "pos[0] pos[1] pos[2] vel[0] vel[1] vel[2] mass",
        "x(1) y(2) z(3) vx(4) vy(5) vz(6) m(7)",
        "SubhaloPosX,SubhaloPosY,SubhaloPosZ,SubhaloVelX,SubhaloVelY,SubhaloVelZ,SubhaloMass",
        "GroupPos_0 GroupPos_1 GroupPos_2 GroupVel_0 GroupVel_1 GroupVel_2 GroupMass",
        "halo_x halo_y halo_z halo_vx halo_vy halo_vz halo_mvir",
        "x,y,z,vx,vy,vz,\"mass\n[kg]\"",
        "pos_x pos_y pos_z\txvel yvel zvel\tmasses",
    ] {
        assert_reads(format!("{header}\n{rows}"));
    }
}

#[test]
fn a_header_allows_extra_columns() {
    let names = "m x y z vx vy vz";
    assert_reads(format!("{names} eps\n{}", each_row("", " nan")));
    assert_reads(format!(
        "name {names}\n{}",
        each_row("\"M 31 \"\"#2\"\"\" ", "")
    ));
    for separator in [" ", ",", "\t"] {
        assert_reads(format!(" {names}\n{}", each_row("0 ", "")).replace(' ', separator));
    }
    for separator in [",", "\t"] {
        let text = format!("name {names} note\n{}", each_row("M_31 ", " "));
        assert_reads(text.replace(' ', separator).replace('_', " "));
    }
}

#[test]
fn decimal_commas() {
    for separator in [";", "\t", " ", "|"] {
        assert_reads(ROWS.replace('.', ",").replace(' ', separator));
    }
    assert_reads(each_row("\"", "\"").replace('.', ",").replace(' ', "\",\""));
    assert_eq!(
        read_table("1,234;0;0;0\n0,5;0;0;0").unwrap().masses,
        [1.234, 0.5]
    );
}

#[test]
fn number_spellings() {
    let table = read_table("1.0D+00 1.0-100 -2.5+101 +.5 1d-100 \u{2212}2 3.").unwrap();
    let expected = Table::new(
        vec![1.0],
        vec![[1e-100, -2.5e101, 0.5]],
        vec![[1e-100, -2.0, 3.0]],
    );
    assert_eq!(table, expected.unwrap());
}

/// The masses in a table whose rows are the labels, each followed by its number as the mass.
fn masses_of(header: &str, labels: &[&str], separator: &str) -> Vec<f64> {
    let row = |(index, label): (usize, &str)| {
        [label, &format!("{}", index + 1), "0", "0", "0\n"].join(separator)
    };
    let rows: String = labels.iter().copied().enumerate().map(row).collect();
    let text = format!("{}\n{rows}", header.replace(' ', separator));
    (read_table(&text).unwrap_or_else(|error| panic!("{text:?}: {error}"))).masses
}

#[test]
fn a_name_may_hold_a_hash_or_a_line_break() {
    for separator in [",", ";", "\t", " "] {
        for labels in [
            ["A", "#2", "C"],
            ["#1", "#2", "#3"],
            ["#1", "B#2", "\"#C\""],
            [
                "\"one\ntwo\"",
                "\"\n\n# B\r\n1,0,0,0\"",
                "\"a \"\"b\"\"\nc\"",
            ],
            ["5\"", "O'Neil's", "'M 31'"],
        ] {
            assert_eq!(
                masses_of("name m x y z", &labels, separator),
                [1.0, 2.0, 3.0]
            );
        }
    }
    assert_reads(format!(
        "m x y z vx vy vz note\n{}",
        each_row("", " \"a\n#b\" # 5 \"")
    ));
}

#[test]
fn a_row_that_was_turned_into_a_comment_stays_one() {
    for labels in [["1", "#2", "3"], ["A", "#B", "C"], ["A", "# 2", "C"]] {
        assert_eq!(masses_of("id m x y z", &labels, ","), [1.0, 3.0]);
    }
    assert_eq!(masses_of("id m x y z", &["#1", "2"], " "), [2.0]);
    assert_reads(format!("#1 2 3 4 5 6 7\n{ROWS}#1 2 3 4 5 6 7"));
}

#[test]
fn parts_make_up_the_whole_table() {
    let folder = crate::folder();
    let path = folder.path().join("bodies.txt");
    // Enough rows for several blocks. Those that start with `#` are comments, unless the last row has a name.
    for (rows, last) in [(1, "7"), (40_000, "7"), (40_000, "Sun")] {
        let row = |row: usize| {
            format!(
                "{}{row} 1 {row}.5 0.000000000000000000000000000000 0\n{}",
                ["", "#"][usize::from(row % 7 == 3)],
                "\n".repeat(row % 2)
            )
        };
        let text = format!(
            "name m x y z\n{}{last} 1 0 0 0\n",
            String::from_iter((0..rows).map(row))
        );
        std::fs::write(&path, text).unwrap();
        let whole = corpuscle_io::table::read(&path).unwrap();
        for index in 0..3 {
            let (part, count) = corpuscle_io::table::Reader::new()
                .read_part(&path, index, 3)
                .unwrap();
            assert_eq!(count, whole.len());
            assert!(part.positions == whole.positions[count * index / 3..count * (index + 1) / 3]);
        }
    }
}
