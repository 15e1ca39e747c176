//! Ties PTX to the source that it was compiled from.
//!
//! The PTX starts with a *stamp*: one comment, `// source: HASH PACKAGE/PATH`, for each file that
//! the compiler read from the kernel crate and its path dependencies. The names do not depend on
//! where the packages are, so a stamp is still valid after they are published. The line of a
//! `Cargo.toml` covers only its features.

use std::collections::BTreeSet;
use std::fs;
use std::hash::Hasher;
use std::path::{Path, PathBuf};

use fnv::FnvHasher;
use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, at};
use crate::manifest::Package;

const PREFIX: &str = "// source: ";
const MANIFEST: &str = "Cargo.toml";

/// A kernel crate and its path dependencies.
pub struct Sources {
    /// The kernel crate is the first.
    packages: Vec<Package>,
}

/// A file, as a stamp lists it.
pub struct SourceFile {
    /// `PACKAGE/PATH`.
    pub name: String,
    /// Where it is now.
    pub path: PathBuf,
    /// The hash of its contents.
    pub hash: u64,
}

impl Sources {
    /// `features` are those that the kernel crate is compiled with.
    pub fn find(kernel_crate: &Path, features: &[String]) -> Result<Self, Error> {
        let mut packages = Package::with_path_dependencies(kernel_crate)?;
        packages[0].features.extend(features.iter().cloned());
        Ok(Self { packages })
    }

    /// The kernel crate's name.
    pub fn name(&self) -> &str {
        &self.packages[0].name
    }

    /// Every Rust file in the packages' source folders, whether it is compiled or not.
    pub fn rust_files(&self) -> Result<Vec<SourceFile>, Error> {
        let is_source = |entry: &DirEntry| entry.depth() == 0 || !is_hidden_or_built(entry);
        let entries = self.packages.iter().flat_map(|package| {
            let tree = WalkDir::new(&package.source_folder).sort_by_file_name();
            // What cannot be listed cannot be compiled either.
            (tree.follow_links(true).into_iter().filter_entry(is_source)).flatten()
        });
        (entries.map(DirEntry::into_path))
            .filter(|path| is_rust_file(path))
            .map(|path| self.file(path))
            .collect()
    }

    pub(crate) fn manifests(&self) -> impl Iterator<Item = PathBuf> {
        (self.packages.iter()).map(|package| package.folder.join(MANIFEST))
    }

    /// The stamp for PTX that was compiled from `files`.
    pub(crate) fn stamp(&self, files: &[PathBuf]) -> Result<String, Error> {
        // A build script may watch a folder.
        let files = files.iter().filter(|path| path.is_file());
        // Packages that only the host uses have no part in the PTX.
        let packages: BTreeSet<_> = files
            .clone()
            .map(|path| &self.owner(path).0.folder)
            .collect();
        let manifests = packages.into_iter().map(|folder| folder.join(MANIFEST));
        let line = |SourceFile { name, hash, .. }| format!("{PREFIX}{hash:016x} {name}\n");
        (files.cloned().chain(manifests))
            .map(|path| self.file(path).map(line))
            .collect()
    }

    /// Returns the files that the stamp of `ptx` lists if none has changed, or else the difference.
    /// `locate` finds a path dependency that has since become one from a registry.
    pub(crate) fn verify(
        mut self,
        ptx: &str,
        locate: impl Fn(&str) -> Result<PathBuf, Error>,
    ) -> Result<Vec<PathBuf>, String> {
        let stamp: Vec<_> = (ptx.lines())
            .map_while(|line| line.strip_prefix(PREFIX)?.split_once(' '))
            .collect();
        let own_manifest = format!("{}/{MANIFEST}", self.name());
        if stamp.iter().all(|(_, name)| *name != own_manifest) {
            let name = self.name();
            return Err(format!("it does not list `{name}` as its source"));
        }
        let mut check = |(hash, name): (&str, &str)| {
            let (package, path) = name.split_once('/').unwrap_or((name, ""));
            let file = (self.folder_of(package, &locate))
                .and_then(|folder| self.file(folder.join(path)))
                .map_err(|error| format!("{name} cannot be read ({error})"))?;
            match u64::from_str_radix(hash, 16) == Ok(file.hash) {
                true => Ok(file.path),
                false if path == MANIFEST => Err(format!("the features of `{package}` differ")),
                false => Err(format!("{name} has changed")),
            }
        };
        stamp.into_iter().map(&mut check).collect()
    }

    fn folder_of(
        &mut self,
        name: &str,
        locate: impl Fn(&str) -> Result<PathBuf, Error>,
    ) -> Result<PathBuf, Error> {
        if let Some(package) = self.packages.iter().find(|package| package.name == name) {
            return Ok(package.folder.clone());
        }
        let package = Package::read(&locate(name)?)?;
        let folder = package.folder.clone();
        self.packages.push(package);
        Ok(folder)
    }

    fn file(&self, path: PathBuf) -> Result<SourceFile, Error> {
        let (package, within) = self.owner(&path);
        let mut hasher = FnvHasher::default();
        if within == Path::new(MANIFEST) {
            hasher.write(
                Vec::from_iter(package.features.clone())
                    .join("\n")
                    .as_bytes(),
            );
        } else {
            hasher.write(&fs::read(&path).map_err(at(&path))?);
        }
        let parts: Vec<_> = within.iter().map(|part| part.to_string_lossy()).collect();
        Ok(SourceFile {
            name: format!("{}/{}", package.name, parts.join("/")),
            path,
            hash: hasher.finish(),
        })
    }

    /// The innermost package that holds a file, and the path from its folder. A file outside all
    /// of them counts as the kernel crate's.
    fn owner(&self, file: &Path) -> (&Package, PathBuf) {
        let holding = |file: &Path| {
            (self.packages.iter())
                .filter_map(|package| Some((package, file.strip_prefix(&package.folder).ok()?)))
                .min_by_key(|(_, within)| within.components().count())
                .map(|(package, within)| (package, within.to_owned()))
        };
        let outside = || {
            let kernels = &self.packages[0];
            let within = pathdiff::diff_paths(file, &kernels.folder);
            (kernels, within.unwrap_or_else(|| file.to_owned()))
        };
        (holding(file).or_else(|| holding(&file.canonicalize().ok()?))).unwrap_or_else(outside)
    }
}

/// Whether a file or folder is hidden, or is a folder of build output such as `target`.
pub(crate) fn is_hidden_or_built(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
        || entry.path().join("CACHEDIR.TAG").exists()
}

pub(crate) fn is_rust_file(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "rs") && path.is_file()
}
