//! Writes a table.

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
    let path = path.as_ref();
    check(table).map_err(|problem| Error::unsuitable(path, problem))?;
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
    write_file(path, |file| {
        if !compressed {
            return write_text(file, table, separator);
        }
        let mut gzip = BufWriter::new(GzEncoder::new(file, Compression::default()));
        write_text(&mut gzip, table, separator)?;
        gzip.into_inner()?.finish().map(drop)
    })
}

fn check(table: &Table) -> Result<(), String> {
    table.check_lengths()?;
    if let Some(text) = (table.populations.iter()).find(|text| text.contains(char::is_control)) {
        return Err(format!("the population {text:?} is not one line of text"));
    }
    for (body, row) in table.rows().enumerate() {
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

fn write_text(text: &mut impl Write, table: &Table, separator: &str) -> io::Result<()> {
    writeln!(text, "{FORMAT_LINE}{FORMAT_VERSION}")?;
    for population in &table.populations {
        writeln!(text, "{POPULATION}{population}")?;
    }
    writeln!(text, "# {}", QUANTITIES.join(separator))?;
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
