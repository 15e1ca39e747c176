//! Splits LAMMPS's input into commands.

use std::path::{Path, PathBuf};

use crate::atoms::text::{Text, real};
use crate::{Error, Result};

/// Deeper than this, a file must be including itself.
const MAX_DEPTH: usize = 16;

/// A line of LAMMPS's input, with the lines that continue it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Command {
    /// The file.
    pub path: PathBuf,
    /// The number of its first line.
    pub line: u64,
    /// Its first word, in lower case.
    pub name: String,
    /// The other words, without quotes.
    pub arguments: Vec<String>,
}

impl Command {
    /// An error that names the file and the line.
    pub fn error(&self, problem: impl Into<String>) -> Error {
        Error::line(&self.path, self.line, problem)
    }

    /// One of its words as a finite number.
    pub fn number(&self, word: &str) -> Result<f64> {
        real(word).map_err(|problem| self.error(problem))
    }

    /// Finds a file that it names: beside its own, else from the working directory, else in the folder
    /// that `LAMMPS_POTENTIALS` names.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        let folders = [
            self.path.parent().map(Path::to_owned),
            Some(PathBuf::new()),
            std::env::var_os("LAMMPS_POTENTIALS").map(PathBuf::from),
        ];
        let found = folders
            .into_iter()
            .flatten()
            .map(|folder| folder.join(name))
            .find(|path| path.is_file());
        found.ok_or_else(|| {
            self.error(format!(
                "there is no file {name}, beside this one or in the working directory"
            ))
        })
    }
}

/// Reads the commands of a file. Those of an included file follow their `include`.
pub fn read_commands(path: impl AsRef<Path>) -> Result<Vec<Command>> {
    let mut commands = Vec::new();
    read_into(path.as_ref(), &mut commands, 0).map(|()| commands)
}

fn read_into(path: &Path, commands: &mut Vec<Command>, depth: usize) -> Result<()> {
    let mut text = Text::open(path)?;
    while text.advance()? {
        let (line, mut whole) = (text.number, text.line.clone());
        while let Some(start) = whole.trim_end().strip_suffix('&') {
            whole = format!("{start} {}", if text.advance()? { &text.line } else { "" });
        }
        let mut words = text.locate(split(&whole))?.into_iter();
        let Some(name) = words.next() else { continue };
        let command = Command {
            path: path.to_owned(),
            line,
            name: name.to_lowercase(),
            arguments: words.collect(),
        };
        commands.push(command.clone());
        match (&*command.name, &command.arguments[..]) {
            ("include", _) if depth == MAX_DEPTH => {
                return Err(command.error("the files include each other without end"));
            }
            ("include", [name]) => read_into(&command.file(name)?, commands, depth + 1)?,
            ("include", _) => return Err(command.error("`include` takes one file")),
            _ => {}
        }
    }
    Ok(())
}

/// The words before any comment. Quotes hold a word together.
fn split(mut line: &str) -> Result<Vec<String>, String> {
    let mut words = Vec::new();
    loop {
        line = line.trim_start();
        let (word, rest) = match line.chars().next() {
            None | Some('#') => return Ok(words),
            Some(quote @ ('"' | '\'')) => {
                line[1..].split_once(quote).ok_or("a quote is not closed")?
            }
            Some(_) => line.split_at(
                line.find(|letter: char| letter.is_whitespace() || letter == '#')
                    .unwrap_or(line.len()),
            ),
        };
        words.push(word.to_owned());
        line = rest;
    }
}
