//! Writes extended XYZ.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::comment::Comment;
use super::start_frame;
use crate::atoms::text::Text;
use crate::atoms::{Atoms, elements};
use crate::output::{PendingFile, write_file};
use crate::{Error, Result};

/// An extended XYZ file that grows by frames, for ASE and OVITO.
///
/// Frames gather under a temporary name. The file itself changes only in
/// [`publish`](Self::publish) and [`finish`](Self::finish), all at once, so it never holds half a
/// frame, and dropping the trajectory leaves an earlier file as it was.
pub struct Trajectory {
    path: PathBuf,
    /// Gone after a failed write, which may have left half a frame in it.
    pending: Option<PendingFile>,
}

impl Trajectory {
    /// Starts a trajectory without frames.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        let pending = PendingFile::create(&path).map_err(|source| Error::write(&path, source))?;
        let pending = Some(pending);
        Ok(Self { path, pending })
    }

    /// Starts with the frames that the file has from before `step`, if it exists.
    ///
    /// Fails if one of its frames is damaged or does not give its step.
    pub fn resume(path: impl AsRef<Path>, step: u64) -> Result<Self> {
        let path = path.as_ref();
        let mut trajectory = Self::create(path)?;
        if !path.exists() {
            return Ok(trajectory);
        }
        let (mut text, mut frames) = (Text::open(path)?, 0);
        while let Some(count) = start_frame(&mut text, frames)? {
            let found = text.locate(Comment::parse(&text.line))?.step();
            let problem = "this frame has no step, so the file cannot be continued; name another";
            if found.ok_or_else(|| text.error(problem))? >= step {
                break;
            }
            trajectory.write(|file| writeln!(file, "{count}\n{}", text.line))?;
            for done in 0..count {
                text.advance_to_row(done, count)?;
                trajectory.write(|file| writeln!(file, "{}", text.line))?;
            }
            frames += 1;
        }
        Ok(trajectory)
    }

    /// Adds a frame. Velocities are written as momenta, with masses of 1 if there are none.
    ///
    /// ASE takes only chemical symbols as species, so a type of another name gets the species `X`,
    /// and the column `type` holds the names.
    ///
    /// Fails if the columns differ in length, a value is not finite, a mass is not positive, or a
    /// type's name is not one word.
    pub fn push(&mut self, atoms: &Atoms) -> Result<()> {
        let unsuitable = |problem| Error::unsuitable(&self.path, problem);
        atoms.check().map_err(unsuitable)?;
        let is_gap = |mark: char| mark.is_whitespace() || mark.is_control();
        let mut names = atoms.type_names.iter();
        if let Some(name) = names.find(|name| name.is_empty() || name.contains(is_gap)) {
            return Err(unsuitable(format!(
                "the type name {name:?} is not one word"
            )));
        }
        self.write(|file| write_frame(file, atoms))
    }

    /// Puts a copy of the frames so far in the file's place.
    pub fn publish(&mut self) -> Result<()> {
        self.write(Write::flush)?;
        let pending = self.pending.as_ref().ok_or_else(|| spoiled(&self.path))?;
        write_file(&self.path, |copy| {
            io::copy(&mut File::open(pending.temporary_path())?, copy).map(drop)
        })
    }

    /// Puts all frames in the file's place.
    pub fn finish(self) -> Result<()> {
        let pending = self.pending.ok_or_else(|| spoiled(&self.path))?;
        (pending.commit()).map_err(|source| Error::write(&self.path, source))
    }

    fn write(&mut self, fill: impl FnOnce(&mut PendingFile) -> io::Result<()>) -> Result<()> {
        let mut pending = self.pending.take().ok_or_else(|| spoiled(&self.path))?;
        fill(&mut pending).map_err(|source| Error::write(&self.path, source))?;
        self.pending = Some(pending);
        Ok(())
    }
}

fn spoiled(path: &Path) -> Error {
    Error::unsuitable(path, "an earlier frame could not be written")
}

fn write_frame(file: &mut impl Write, atoms: &Atoms) -> io::Result<()> {
    let names = &atoms.type_names;
    let is_element: Vec<_> = names.iter().map(|name| elements::is_symbol(name)).collect();
    let has_types = is_element.contains(&false);
    let are_numbers = names.iter().all(|name| name.parse::<i32>().is_ok());
    let has_masses = !(atoms.masses.is_empty() && atoms.velocities.is_empty());

    writeln!(file, "{}", atoms.len())?;
    write!(file, "Properties=species:S:1:pos:R:3:id:I:1")?;
    for (is_there, property) in [
        (has_types && are_numbers, ":type:I:1"),
        (has_types && !are_numbers, ":type:S:1"),
        (!atoms.images.is_empty(), ":image:I:3"),
        (has_masses, ":masses:R:1"),
        (!atoms.velocities.is_empty(), ":momenta:R:3"),
    ] {
        file.write_all(if is_there { property } else { "" }.as_bytes())?;
    }
    write_keys(file, atoms)?;

    for (at, [x, y, z]) in atoms.positions.iter().enumerate() {
        let of = atoms.types[at] as usize;
        let species = if is_element[of] {
            &names[of]
        } else {
            elements::NO_ELEMENT
        };
        // Debug prints the fewest digits that round-trip and, unlike Display, uses exponents.
        write!(file, "{species} {x:?} {y:?} {z:?} {}", atoms.ids[at])?;
        if has_types {
            write!(file, " {}", names[of])?;
        }
        if let Some([x, y, z]) = atoms.images.get(at) {
            write!(file, " {x} {y} {z}")?;
        }
        let mass = atoms.masses.get(at).copied().unwrap_or(1.0);
        if has_masses {
            write!(file, " {mass:?}")?;
        }
        for speed in atoms.velocities.get(at).into_iter().flatten() {
            write!(file, " {:?}", mass * speed)?;
        }
        writeln!(file)?;
    }
    Ok(())
}

fn write_keys(file: &mut impl Write, atoms: &Atoms) -> io::Result<()> {
    let list = |values: &[f64]| {
        let values: Vec<_> = values.iter().map(|value| format!("{value:?}")).collect();
        values.join(" ")
    };
    if let Some(cell) = atoms.cell {
        write!(file, " Lattice=\"{}\"", list(cell.vectors.as_flattened()))?;
        if cell.origin != [0.0; 3] {
            write!(file, " Origin=\"{}\"", list(&cell.origin))?;
        }
    }
    let periodic = atoms.cell.map_or([false; 3], |cell| cell.periodic);
    let flags = periodic.map(|flag| if flag { "T" } else { "F" });
    write!(file, " pbc=\"{}\"", flags.join(" "))?;
    if let Some(step) = atoms.step {
        write!(file, " step={step}")?;
    }
    if let Some(time) = atoms.time {
        write!(file, " time={time:?}")?;
    }
    writeln!(file)
}
