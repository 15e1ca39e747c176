//! Groups of options that several commands share.

use std::path::PathBuf;

use clap::{Args, value_parser};
use corpuscle::neighbors::Strategy;
use corpuscle_workflows::Input;
use corpuscle_workflows::input::FrameIndex;
use corpuscle_workflows::neighbors::SearchSettings;
use corpuscle_workflows::space::{Boundaries, Cell};

use crate::values::{self, choice};

#[derive(Args)]
pub struct InputOptions {
    /// A snapshot (any part, the base name or the folder), a table, or a file of atoms
    file: PathBuf,
    /// A table's columns in their order, as in id,x,y,z,-,m [default: from its header]
    #[arg(
        long,
        value_name = "NAMES",
        allow_hyphen_values = true,
        help_heading = "Input"
    )]
    columns: Option<String>,
    /// The frame of a trajectory: an index from 0, or `last` [default: 0]
    #[arg(long, value_name = "N", value_parser = frame, allow_hyphen_values = true)]
    #[arg(help_heading = "Input")]
    frame: Option<FrameIndex>,
    /// The atom style of LAMMPS data, such as full [default: the file's, or the one that fits]
    #[arg(long, value_name = "STYLE", help_heading = "Input")]
    atom_style: Option<String>,
}

fn frame(text: &str) -> Result<FrameIndex, &'static str> {
    match text.to_lowercase().as_str() {
        "last" | "-1" => Ok(FrameIndex::Last),
        index => (index.parse().map(FrameIndex::At)).or(Err("expected an index from 0, or `last`")),
    }
}

impl From<InputOptions> for Input {
    fn from(options: InputOptions) -> Self {
        Self {
            path: options.file,
            columns: options.columns,
            frame: options.frame,
            atom_style: options.atom_style,
            units: None,
        }
    }
}

#[derive(Args)]
pub struct BoxOptions {
    /// A periodic box in place of the file's: a side, three sides, or three vectors in a row
    #[arg(long = "box", value_name = "L", value_parser = cell, allow_hyphen_values = true)]
    #[arg(help_heading = "Space")]
    cell: Option<Cell>,
    /// Repeat the box along all its edges, or only along some, as in --periodic=xy
    #[arg(long, value_name = "AXES", value_parser = axes, conflicts_with = "open")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "xyz")]
    #[arg(help_heading = "Space")]
    periodic: Option<[bool; 3]>,
    /// Use no periodic images, whatever the file says
    #[arg(long, help_heading = "Space")]
    open: bool,
}

fn cell(text: &str) -> Result<Cell, String> {
    let numbers = text.split(values::AXIS_SEPARATORS).map(values::finite);
    let sides = match numbers.collect::<Result<Vec<_>, _>>()?[..] {
        [side] => [side; 3],
        [x, y, z] => [x, y, z],
        [a, b, c, d, e, f, g, h, i] => return Ok(Cell::new([[a, b, c], [d, e, f], [g, h, i]])),
        _ => {
            return Err(
                "expected one side or three, or nine numbers, with commas between them".into(),
            );
        }
    };
    if sides.iter().any(|&side| side < 0.0) {
        return Err("a side must not be negative".into());
    }
    Ok(Cell::orthogonal(sides))
}

fn axes(text: &str) -> Result<[bool; 3], &'static str> {
    let text = text.to_lowercase().replace(',', "");
    let chosen = ['x', 'y', 'z'].map(|axis| text.contains(axis));
    let count = chosen.iter().filter(|&&is_chosen| is_chosen).count();
    (count > 0 && count == text.len())
        .then_some(chosen)
        .ok_or("expected some of x, y and z, such as xy")
}

impl From<BoxOptions> for Boundaries {
    fn from(options: BoxOptions) -> Self {
        Self {
            cell: options.cell,
            periodic: options.periodic.or(options.open.then_some([false; 3])),
        }
    }
}

#[derive(Args, Clone, Copy)]
pub struct SearchOptions {
    /// How pairs are found; all find the same [default: chosen by the density]
    #[arg(long, ignore_case = true, help_heading = "Search", value_parser = choice(&[
        ("all-pairs", Strategy::AllPairs, "Test every pair"),
        ("cells", Strategy::Cells, "Test the particles in nearby cells"),
        ("verlet", Strategy::Verlet, "Keep lists of those within the cutoff plus the skin"),
    ]))]
    strategy: Option<Strategy>,
    /// Cells to the cutoff plus the skin
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=8))]
    #[arg(help_heading = "Search")]
    subdivision: Option<u8>,
    /// How far beyond the cutoff the search looks, so that it holds for several steps
    #[arg(long, value_name = "X", value_parser = values::not_negative, help_heading = "Search")]
    skin: Option<f64>,
}

impl From<SearchOptions> for SearchSettings {
    fn from(options: SearchOptions) -> Self {
        Self {
            strategy: options.strategy,
            subdivision: options.subdivision.map(usize::from),
            skin: options.skin,
        }
    }
}
