use corpuscle_io::{Error, table};

use crate::{assert_fails, folder, gzip, read_table};

const ROW: &str = "1,2,3,4,5,6,7\n";

#[track_caller]
fn assert_line_fails(text: &str, expected_line: u64, expected: &str) {
    let result = read_table(text);
    assert!(
        matches!(result, Err(Error::Line { line, .. }) if line == expected_line),
        "{text:?}: {result:?}"
    );
    assert_fails(result, expected);
}

#[test]
fn fuzzed_tables() {
    let seeds = [
        "2\n1 0 0 0 0 0 0\n1e-3 1 0 0.5 0 1D0 0\n",
        "Two stars\nname,Mass [kg],x,y,z,vx,vy,vz\n\"A, b\",1,0,0,0,0,0,0\n\nB,2.5,1,-1,0,0,1,0\n",
        "sep=;\r\nm;x;y;z\r\n1,5;0;0;0\r\n2;1,25;0;3\r\n",
        "# x\ty\tz\tm\n0\t0\t0\t1\n1\t2\t3\t4 # heavy\n",
        "name,SubhaloPos[0],SubhaloPos[1],SubhaloPos[2]\n#1,0,0,0\n\"two\nlines\",1,2,3\n",
    ];
    crate::fuzz::fuzz(&seeds, |path| {
        let table = table::Reader::new().read(path)?;
        assert_eq!(
            [table.masses.len(), table.velocities.len()],
            [table.len(); 2]
        );
        let numbers = table.positions.iter().chain(&table.velocities).flatten();
        assert!(numbers.chain(&table.masses).all(|value| value.is_finite()));
        Ok(())
    });
}

#[test]
fn a_damaged_row_is_reported_wherever_it_is() {
    for (row, expected) in [
        ("1,2,3,4,5,6", "1,2,3,4,5,6"),
        ("1,2,3,4,5,6,7,8,9", "7,8,9"),
        ("1,2,,4,5,6,7", "y (column 3) is empty"),
        ("abc,2,3,4,5,6,7", "`abc`"),
        ("1,2,3,a,b,c,d", "a"),
        ("#N/A,2,3,4,5,6,7", "`#N/A`"),
        ("NA,NA,NA,NA,NA,NA,NA", "`NA`"),
        ("1,2,3,4,5,6,1.#INF", "`1.#INF`"),
        ("1,2,3,4,5,6,1-2", "`1-2`"),
        ("1,nan,3,4,5,6,7", "not finite"),
        ("1,2,3,4,5,6,1e999", "not finite"),
        ("-1,2,3,4,5,6,7", "negative mass"),
    ] {
        for separator in [",", ";"] {
            let expected = if expected.contains(' ') {
                expected.to_owned()
            } else {
                expected.replace(',', separator)
            };
            for (above, line) in [
                ("", 1),
                ("m,x,y,z,vx,vy,vz\n", 2),
                ("1,2,3,4,5,6,7\r\n\r\n", 3),
            ] {
                let text = format!("{above}{row}\n{ROW}").replace(',', separator);
                assert_line_fails(&text, line, &expected);
            }
        }
    }
    assert_line_fails("0 10 xlo xhi\n1 2 3 4 5 6 7", 1, "`xlo`");
    assert_line_fails("0.5 a b c\n1 2 3 4", 1, "looks like a row");
    assert_line_fails(
        "1 2 3 4\nThe end",
        2,
        "bodies.txt, line 2: `The end` has 2 columns",
    );
    assert_line_fails("id,m,x,y,z\na,1,2,3,4\nTotal,1,2,3,4", 3, "totals");
}

#[test]
fn ambiguous_tables_are_refused() {
    assert_line_fails("0.5 1 2 3 4 5 6 7", 1, "ambiguous");
    assert_line_fails("1 1 2 3 4 5 6 7\n0.5 1 2 3 4 5 6 7", 2, "ambiguous");
    assert_line_fails("1,234;2;3;4.5", 1, "`1,234` is ambiguous");
    assert_line_fails("1.234;2;3;4,5", 1, "`1.234` is ambiguous");
    assert_line_fails(&format!("0,1,2,3,4,5,6\n{ROW}"), 1, "pandas");
}

#[test]
fn an_ambiguous_header_is_not_guessed_at() {
    for (header, line, expected) in [
        (
            "# x y z vx vy vz weight",
            1,
            "no column for m, unless it is `weight`",
        ),
        ("m,x,y,z,vx,vy,other", 1, "no column for vz;"),
        ("m x y z u v w", 1, "no column for vx, vy, vz"),
        (
            "pos[1] pos[2] pos[3] vel[1] vel[2] vel[3] mass",
            1,
            "no column for x",
        ),
        ("m,x,y,z,x,a,b", 1, "names x twice"),
        ("# id m x y z vx vy vz", 2, "8 columns"),
        ("# x y z vx vy vz m in code units", 1, "sentence"),
    ] {
        assert_line_fails(&format!("{header}\n{ROW}"), line, expected);
    }
}

#[test]
fn the_body_count_must_hold() {
    assert_line_fails(
        &format!("3\n{ROW}{ROW}"),
        1,
        "count is 3, but the table has 2",
    );
}

#[test]
fn a_later_format_is_refused() {
    assert_line_fails(&format!("# corpuscle table, format 2\n{ROW}"), 1, "upgrade");
}

#[test]
fn foreign_and_empty_files() {
    assert_fails(read_table(b"\x89HDF\r\n\x1a\n\0\0\0\0"), "binary data");
    assert_fails(read_table("words\n".repeat(1000)), "first 101 lines");
    assert_fails(read_table(gzip(&"1 ".repeat(1 << 20))), "longer than");
    for text in ["", "\n\n", "# nothing\n", "m x y z\n"] {
        assert_fails(read_table(text), "bodies.txt has no rows");
    }
    assert_fails(
        table::read(folder().path().join("absent.txt")),
        "absent.txt",
    );
}

#[test]
fn a_gzip_cut_anywhere_is_an_error() {
    let whole = gzip(&ROW.repeat(3));
    for length in 2..whole.len() {
        assert_fails(read_table(&whole[..length]), "truncated gzip");
    }
}

#[test]
fn jumbled_text_never_panics() {
    let pieces = [
        "m x y z", "m,x,y,z", "1 2 3 4", "1", "1.5", "-", "\u{2212}", "é", " ", "\t", "\u{a0}",
        ",", ";", "|", "\"", "'", "#", "!", "(", "]", ":", "_", "D", "\n", "\n", "\r",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        let text: String = (0..random.usize(..16))
            .map(|_| random.choice(pieces).unwrap())
            .collect();
        drop(read_table(text));
    }
}

#[test]
fn a_quote_that_is_left_open_swallows_no_rows() {
    for last in ["C", "\"C\""] {
        let text = format!("name,m,x,y,z\n\"A,1,0,0,0\nB,1,0,0,0\n{last},1,0,0,0\n");
        assert_line_fails(&text, 2, "quote");
    }
}
