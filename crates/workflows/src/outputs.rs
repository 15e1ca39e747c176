//! Whether a path may be written, decided before any work is done.

use std::path::{Path, PathBuf};

use corpuscle_io::atoms::{Dcd, Trajectory, is_atoms, is_checkpoint};
use corpuscle_io::snapshot::is_snapshot;
use corpuscle_io::{check_writable, is_same_file};

use crate::{Context, Error, Result};

pub const PICTURES: [&str; 3] = ["png", "bmp", "ppm"];
pub const FIGURES: [&str; 5] = ["png", "bmp", "ppm", "pdf", "svg"];
pub const XYZ: [&str; 2] = ["xyz", "extxyz"];

/// What an output is to the job.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Replaces an earlier result, but no input and no simulation's data.
    Result,
    /// A simulation's last state. It may also replace the single state that the run started from.
    LastState,
    /// A new checkpoint. With `overwrite` it may replace the one that the run started from.
    Checkpoint,
    /// A new trajectory, which replaces no file of atoms.
    Trajectory,
    /// The checkpoint that a resumed run updates.
    ResumedCheckpoint,
    /// The trajectory that a resumed run continues.
    ResumedTrajectory,
}

/// The outputs of one job.
pub struct Outputs<'a> {
    context: &'a Context,
    input: &'a Path,
    claimed: Vec<(PathBuf, Role)>,
}

impl<'a> Outputs<'a> {
    pub fn new(context: &'a Context, input: &'a Path) -> Self {
        let claimed = Vec::new();
        Self {
            context,
            input,
            claimed,
        }
    }

    /// Claims `paths` for results, each of which must have one of the `extensions`.
    pub fn results<P: AsRef<Path>>(
        mut self,
        paths: impl IntoIterator<Item = P>,
        extensions: &[&str],
    ) -> Result<Self> {
        for path in paths {
            require_extension(path.as_ref(), extensions)?;
            self.claim(path.as_ref(), Role::Result)?;
        }
        Ok(self)
    }

    /// Fails if writing `path` would fail, or would lose an input, another output or an earlier run.
    pub fn claim(&mut self, path: &Path, role: Role) -> Result<()> {
        if !self.context.writes() {
            return Ok(());
        }
        if let Some((other, _)) = (self.claimed.iter()).find(|other| is_same_file(&other.0, path)) {
            return Err(Error::Settings(format!(
                "two outputs, {} and {}, are the same file; each needs a file of its own",
                other.display(),
                path.display()
            )));
        }
        self.spare_input(self.input, path, role)?;
        if let Some(contents) = protected_contents(path, role).filter(|_| !self.context.overwrite) {
            let advice = match role {
                Role::Checkpoint | Role::Trajectory => "--resume continues that run, and ",
                _ => "name another file; ",
            };
            let problem = format!("is {contents}: {advice}--overwrite replaces it");
            return Err(would_overwrite(path, problem));
        }
        check_writable(path)?;
        self.claimed.push((path.to_owned(), role));
        Ok(())
    }

    /// Checks the outputs against further inputs, such as all the parts of a snapshot.
    pub fn spare(&self, inputs: &[PathBuf]) -> Result<()> {
        for (path, role) in self.claimed.iter().filter(|(path, _)| path.exists()) {
            (inputs.iter()).try_for_each(|input| self.spare_input(input, path, *role))?;
        }
        Ok(())
    }

    fn spare_input(&self, input: &Path, path: &Path, role: Role) -> Result<()> {
        let may_replace = match role {
            Role::LastState | Role::ResumedCheckpoint => true,
            Role::Checkpoint => is_checkpoint(path),
            _ => false,
        };
        if !may_replace && is_same_file(input, path) {
            return Err(would_overwrite(
                path,
                "is an input of this job: name another output",
            ));
        }
        Ok(())
    }
}

/// What `path` holds, if that is worth keeping from an output in this role.
fn protected_contents(path: &Path, role: Role) -> Option<&'static str> {
    if !path.is_file() || role == Role::ResumedTrajectory {
        None
    } else if is_checkpoint(path) {
        (role != Role::ResumedCheckpoint).then_some("the checkpoint of an earlier run")
    } else if Dcd::is_dcd(path)
        || Trajectory::has_several_frames(path)
        || role == Role::Trajectory && is_atoms(path)
    {
        Some("the trajectory of an earlier run")
    } else {
        let is_open = is_snapshot(path) && corpuscle_io::snapshot::Snapshot::open(path).is_ok();
        is_open.then_some("a snapshot")
    }
}

pub fn would_overwrite(path: &Path, problem: impl Into<String>) -> Error {
    let (path, problem) = (path.to_owned(), problem.into());
    Error::WouldOverwrite { path, problem }
}

/// Whether `path` ends in one of `extensions`, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    (extensions.iter()).any(|known| found.eq_ignore_ascii_case(known))
}

pub fn require_extension(path: &Path, extensions: &[&str]) -> Result<()> {
    ensure_settings!(
        has_extension(path, extensions),
        "the name {} must end in .{}",
        path.display(),
        extensions.join(" or .")
    );
    Ok(())
}

pub fn write_csv<const N: usize>(path: &Path, names: [&str; N], rows: &[[f64; N]]) -> Result<()> {
    let values: [Vec<f64>; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at]).collect());
    let columns = names.into_iter().zip(values.iter().map(Vec::as_slice));
    Ok(corpuscle_io::csv::write(path, &Vec::from_iter(columns))?)
}

/// Serializes a path that need not be UTF-8.
pub fn lossy_path<S: serde::Serializer>(path: &Option<PathBuf>, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_some(&path.as_deref().map(Path::to_string_lossy))
}

/// Serializes paths that need not be UTF-8.
pub fn lossy_paths<S: serde::Serializer>(paths: &[PathBuf], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}
