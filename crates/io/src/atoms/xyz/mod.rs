//! Plain and extended XYZ.
//!
//! A frame is the number of atoms, a comment line, and a row for each atom. In extended XYZ the
//! comment line holds `key=value` pairs, such as the box (`Lattice`) and the columns
//! (`Properties`).

mod columns;
mod comment;
mod trajectory;
mod writer;

pub(super) use comment::identifies_format;
pub use trajectory::Trajectory;
pub use writer::write_xyz;

use self::columns::Columns;
use self::comment::Comment;
use super::reader::Frame;
use super::text::{Parsed, Row, Species, Text, words};
use super::{Atoms, RunSettings};
use crate::Result;
use crate::share::Share;
use crate::text::excerpt;

/// Parses the wanted frame, and checks that the others are complete.
pub(super) fn read(mut text: Text, wanted: Frame, share: Share) -> Result<Atoms> {
    let (mut found, mut frames) = (None, 0);
    while let Some(count) = start_frame(&mut text, frames)? {
        if wanted.may_be(frames) {
            found = Some(read_frame(&mut text, count, share)?);
        } else {
            skip_frame(&mut text, count)?;
        }
        frames += 1;
    }
    let atoms = found.ok_or_else(|| wanted.is_missing(text.path, frames))?;
    Ok(Atoms { frames, ..atoms })
}

/// Moves to the comment line of the frame with this index, and returns its number of atoms.
fn start_frame(text: &mut Text, index: usize) -> Result<Option<u64>> {
    if !text.advance_to_content()? {
        return Ok(None);
    }
    let Ok(count) = text.line.trim().parse() else {
        let advice = match index {
            0 => "remove the lines above it",
            _ => "check the count of the frame above",
        };
        let found = excerpt(&text.line);
        return Err(text.error(format!(
            "expected the number of atoms of frame {index}, but found {found}; {advice}"
        )));
    };
    text.advance_to_row(0, count)?;
    Ok(Some(count))
}

/// Skips a frame, but checks that its last row has as many columns as its first.
fn skip_frame(text: &mut Text, count: u64) -> Result<()> {
    let mut first_width = None;
    for done in 0..count {
        text.advance_to_row(done, count)?;
        first_width.get_or_insert_with(|| words(&text.line).len());
    }
    if first_width.is_some_and(|width| words(&text.line).len() < width.max(3)) {
        return Err(text.error("this row is truncated, or its frame's count is too large"));
    }
    Ok(())
}

fn read_frame(text: &mut Text, count: u64, share: Share) -> Result<Atoms> {
    let comment = text.locate(Comment::parse(&text.line))?;
    let comment_line = text.line.clone();
    let columns = text.locate(comment.get("Properties").map(Columns::new).transpose())?;
    let mut atoms = Atoms {
        cell: text.locate(comment.cell())?,
        part: share.part(count as usize),
        step: comment.step(),
        time: comment.time(),
        run: comment.run(),
        settings: (comment.get(writer::SETTINGS_KEY)).map(|text| RunSettings::Json(text.into())),
        ..Atoms::default()
    };
    if count == 0 {
        columns
            .into_iter()
            .for_each(|columns| columns.finish(&mut atoms));
        return Ok(atoms);
    }
    // The first row may have to tell what the columns are.
    text.advance_to_row(0, count)?;
    let first = Row {
        index: 0,
        number: text.number,
        line: &text.line,
        words: &words(&text.line),
    };
    text.locate(check_is_atom(first, count))?;
    let columns = columns.map_or_else(|| Columns::plain(&comment_line, first.words), Ok);
    let (columns, mut species) = (text.locate(columns)?, Species::default());
    let own = share.of(count as usize);
    let take = |row: Row, atoms: &mut Atoms, species: &mut Species| match own
        .contains(&(row.index as usize))
    {
        true => columns.push(row, atoms, species),
        false => columns
            .type_name(row.words)
            .map(|name| _ = species.index(name)),
    };
    text.locate(take(first, &mut atoms, &mut species))?;
    text.parse_rows(
        1..count,
        <(Atoms, Species)>::default,
        |(atoms, species), row| check_is_atom(row, count).and_then(|()| take(row, atoms, species)),
        |(more_atoms, more_species)| {
            atoms.append(more_atoms);
            species.append(more_species);
        },
    )?;
    species.assign(&mut atoms);
    columns.finish(&mut atoms);
    Ok(atoms)
}

/// A line of one word is most likely the next frame's count.
fn check_is_atom(row: Row, count: u64) -> Parsed<()> {
    if row.words.len() > 1 {
        return Ok(());
    }
    let (atom, found) = (row.index + 1, excerpt(row.line));
    Err(format!(
        "expected atom {atom} of {count}, but found {found}"
    ))
}
