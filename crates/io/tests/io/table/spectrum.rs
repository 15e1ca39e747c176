//! Tables of P(k), as codes and spreadsheets write them.

use corpuscle_io::{Result, table};

fn read(text: &str) -> Result<[Vec<f64>; 2]> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), text).unwrap();
    table::read_spectrum(file.path())
}

#[test]
fn any_usual_form_gives_the_same_columns() {
    for text in [
        "0.01 2.5e3\n0.5 12\n",
        "# Matter power spectrum at z=0\n#    1:k (h/Mpc)    2:P (Mpc/h)^3\n 1.0D-2\t2500\n\n 0.5\t12 # last\n",
        "\u{feff}Planck 2018\r\nk;P(k)\r\n0,01;2500\r\n;\r\n0,5;12\r\n",
        "k;P\n0,01;2500,0\n0,5;12,0\n",
        "0,01\t2500,0\n0,5\t12,0\n",
        ",k,pk\n0,0.01,2500\n1,0.5,12\n",
        "# P [(Mpc/h)^3] K [h/Mpc]\n2500 0.01\n12 0.5",
    ] {
        assert_eq!(read(text).unwrap(), [[0.01, 0.5], [2500.0, 12.0]], "{text}");
    }
}

#[test]
fn doubtful_tables_are_refused() {
    for (text, expected) in [
        ("# nothing\n", "has no rows"),
        (
            "0.01 2500 1000\n0.5 12 5\n",
            "keep only k and the linear P(k)",
        ),
        ("0.01 2500\n0.5\n", "line 2"),
        ("0.01 2500\n0.5 nan\n", "in place of a number"),
    ] {
        let message = read(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}
