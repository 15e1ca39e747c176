//! Which cell of a row holds what.

use super::cells::{Separator, excerpt, filled_width};
use super::header::Header;
use super::number::{self, DecimalMarks};
use super::{AT_REST, QUANTITIES};

pub(super) struct Layout {
    separator: Separator,
    /// Whether the header is tab-separated, so that cells may be empty or hold spaces.
    tabbed: bool,
    width: usize,
    /// The line that set the width.
    width_line: u64,
    /// The cell of each of the first four or all seven [`QUANTITIES`].
    columns: Vec<usize>,
    /// Whether the first cell is taken for an id with no name to say so.
    unnamed_id: bool,
}

impl Layout {
    /// The layout that `header` gives, or what it lacks.
    pub(super) fn named(header: &Header, first_row: &str) -> Result<Self, String> {
        let mut layout = Self {
            separator: Separator::of(first_row),
            tabbed: header.separator == Separator::TAB,
            width: header.width,
            width_line: header.line,
            columns: header.columns()?,
            unnamed_id: false,
        };
        if header.may_omit_index && !layout.fits(first_row) {
            layout.width += 1;
            if layout.fits(first_row) && number::is_id(layout.split(first_row)[0]) {
                layout.columns.iter_mut().for_each(|column| *column += 1);
                layout.unnamed_id = true;
            } else {
                layout.width -= 1;
            }
        }
        Ok(layout)
    }

    /// The layout of a table without a header, from the width of its first row.
    pub(super) fn unnamed(line: u64, first_row: &str) -> Result<Self, String> {
        let separator = Separator::of(first_row);
        let cells = separator.split(first_row);
        let width = filled_width(&cells);
        let columns = match width {
            AT_REST | 7 => 0..width,
            8 => 1..width,
            _ => {
                return Err(format!(
                    "{} has {}; give 7 (m x y z vx vy vz), 8 (an id first), 4 (m x y z), \
                     or a header line that names them",
                    excerpt(first_row),
                    column_count(width)
                ));
            }
        };
        if separator != Separator::Blanks && is_numbering(&cells[..width]) {
            return Err(format!(
                "{} is ambiguous, as it may be the column numbers that pandas writes; \
                 put a header line with the names m x y z vx vy vz in its place or above it",
                excerpt(first_row)
            ));
        }
        Ok(Self {
            separator,
            tabbed: false,
            width,
            width_line: line,
            unnamed_id: columns.start == 1,
            columns: columns.collect(),
        })
    }

    /// What each column is read as.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names = vec!["-".to_owned(); self.width];
        for (&column, name) in self.columns.iter().zip(QUANTITIES) {
            names[column] = name.to_owned();
        }
        names
    }

    pub(super) fn fits(&self, row: &str) -> bool {
        self.holds(&self.split(row))
    }

    /// Empty cells at the end are extra columns as far as they are needed, and then nothing.
    fn holds(&self, cells: &[&str]) -> bool {
        (filled_width(cells)..=cells.len()).contains(&self.width)
    }

    fn split<'a>(&self, row: &'a str) -> Vec<&'a str> {
        if self.tabbed {
            let cells = Separator::TAB.split(row);
            if self.holds(&cells) {
                return cells;
            }
        }
        self.separator.split(row)
    }

    /// A row's [`QUANTITIES`], or what is wrong with it.
    pub(super) fn body(
        &self,
        line: u64,
        row: &str,
        marks: &mut DecimalMarks,
    ) -> Result<[f64; 7], String> {
        let cells = self.split(row);
        if !self.holds(&cells) {
            return Err(format!(
                "{} has {}, but line {} has {}; mend the row, or start it with # to skip it",
                excerpt(row),
                column_count(filled_width(&cells)),
                self.width_line,
                self.width
            ));
        }
        self.check_first_cell(cells[0])?;
        let mut body = [0.0; 7];
        for ((value, name), &column) in body.iter_mut().zip(QUANTITIES).zip(&self.columns) {
            let cell = cells[column];
            let problem = match number::parse(cell) {
                None if cell.is_empty() => "empty; fill in a number".to_owned(),
                None => format!(
                    "{}, which is not a number; mend or remove the row",
                    excerpt(cell)
                ),
                Some(number) if !number.is_finite() => {
                    format!(
                        "{}, which is not finite; mend or remove the row",
                        excerpt(cell)
                    )
                }
                Some(number) if name == "m" && number < 0.0 => format!(
                    "{}, a negative mass; if this column is not the mass, \
                     name the columns in a header line",
                    excerpt(cell)
                ),
                Some(number) => {
                    *value = number;
                    marks.note(line, cell);
                    continue;
                }
            };
            return Err(format!("{name} (column {}) is {problem}", column + 1));
        }
        Ok(body)
    }

    fn check_first_cell(&self, cell: &str) -> Result<(), String> {
        // Its label may stand in a column that is not read, and the sums would pass for a body.
        if ["total", "totals", "sum"]
            .iter()
            .any(|label| cell.eq_ignore_ascii_case(label))
        {
            return Err(format!(
                "{} starts a row of totals, not a body; remove the row",
                excerpt(cell)
            ));
        }
        if self.unnamed_id && !number::is_id(cell) {
            return Err(format!(
                "{} columns are ambiguous when the first, {}, is not an integer id; \
                 name every column in a header line",
                self.width,
                excerpt(cell)
            ));
        }
        Ok(())
    }
}

/// Whether the cells are exactly 0, 1, 2, ...; with eight, that is just as likely a first id.
fn is_numbering(cells: &[&str]) -> bool {
    let cells = cells.strip_prefix(&[""]).unwrap_or(cells);
    cells.len() < 8
        && cells
            .iter()
            .enumerate()
            .all(|(index, cell)| *cell == index.to_string())
}

fn column_count(count: usize) -> String {
    format!("{count} column{}", if count == 1 { "" } else { "s" })
}
