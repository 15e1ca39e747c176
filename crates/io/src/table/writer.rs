//! Writes a table.

use std::borrow::Borrow;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{FORMAT_LINE, FORMAT_VERSION, POPULATION, QUANTITIES, Table};
use crate::output::{has_extension, write_file};
use crate::text::print_rows;
use crate::{Error, Result};

/// Writes a table that [`read`](super::read) and `numpy.loadtxt` load back bit for bit.
///
/// Columns are separated by commas if the name ends in `.csv` or `.csv.gz`, and by spaces
/// otherwise; a name that ends in `.gz` is compressed. What `read` would refuse (NaN, infinity, a
/// negative mass) is an error here too.
pub fn write(path: impl AsRef<Path>, table: &Table) -> Result<()> {
    write_in_pieces(path, &table.populations, table.len(), [table].into_iter())
}

/// The same for `count` bodies that need not fit the memory at once. If the pieces have another number, nothing is
/// written. Their own populations are ignored.
pub fn write_in_pieces(
    path: impl AsRef<Path>,
    populations: &[String],
    count: usize,
    mut pieces: impl Iterator<Item = impl Borrow<Table>>,
) -> Result<()> {
    let path = path.as_ref();
    if let Some(text) = (populations.iter()).find(|text| text.contains(char::is_control)) {
        return Err(Error::unsuitable(
            path,
            format!("the population {text:?} is not one line of text"),
        ));
    }
    let compressed = has_extension(path, "gz");
    let plain_name = if compressed {
        path.with_extension("")
    } else {
        path.to_owned()
    };
    let separator = if has_extension(&plain_name, "csv") {
        ","
    } else {
        " "
    };
    let (mut written, mut unsuitable) = (0, None);
    let mut write_text = |mut text: &mut dyn Write| {
        let mut refuse = |problem: String| io::Error::other(unsuitable.insert(problem).clone());
        writeln!(text, "{FORMAT_LINE}{FORMAT_VERSION}")?;
        for population in populations {
            writeln!(text, "{POPULATION}{population}")?;
        }
        writeln!(text, "# {}", QUANTITIES.join(separator))?;
        for piece in pieces.by_ref() {
            check(piece.borrow(), written).map_err(&mut refuse)?;
            write_rows(&mut text, piece.borrow(), separator)?;
            written += piece.borrow().len();
        }
        if written == count {
            Ok(())
        } else {
            Err(refuse(format!(
                "there are {written} bodies, and not {count}"
            )))
        }
    };
    let result = write_file(path, |file| {
        if !compressed {
            return write_text(file);
        }
        let mut gzip = BufWriter::new(GzEncoder::new(file, Compression::default()));
        write_text(&mut gzip)?;
        gzip.into_inner()?.finish().map(drop)
    });
    unsuitable.map_or(result, |problem| Err(Error::unsuitable(path, problem)))
}

/// Its bodies count from `first`.
fn check(table: &Table, first: usize) -> Result<(), String> {
    table.check_lengths()?;
    for (body, row) in (first..).zip(table.rows()) {
        if let Some((name, value)) = QUANTITIES
            .iter()
            .zip(row)
            .find(|(_, value)| !value.is_finite())
        {
            return Err(format!(
                "body {body} has {name} = {value}; values must be finite"
            ));
        }
        if row[0] < 0.0 {
            return Err(format!(
                "body {body} has m = {:?}; masses must be zero or more",
                row[0]
            ));
        }
    }
    Ok(())
}

fn write_rows(text: &mut impl Write, table: &Table, separator: &str) -> io::Result<()> {
    print_rows(text, table.len(), |body, row| {
        row.real(table.masses[body]);
        for value in table.positions[body]
            .into_iter()
            .chain(table.velocities[body])
        {
            row.text(separator).real(value);
        }
    })
}
