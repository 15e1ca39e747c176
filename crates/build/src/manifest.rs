//! Reads a kernel crate's `Cargo.toml`, and those of its path dependencies.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use crate::error::{Error, at};

pub(crate) struct Package {
    pub name: String,
    /// The canonical path of the folder that holds `Cargo.toml`.
    pub folder: PathBuf,
    /// The folder that holds the library's root module.
    pub source_folder: PathBuf,
    /// The features that it defines and those that it asks of its dependencies, in a form that
    /// `cargo package` does not change when it rewrites the manifest.
    pub features: BTreeSet<String>,
    path_dependencies: Vec<PathBuf>,
}

impl Package {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let file = folder.join("Cargo.toml");
        let manifest = Value::Table(read(&file)?);
        let name = text_at(&manifest, &["package", "name"]).ok_or_else(|| Error::Manifest {
            path: file,
            reason: "there is no [package] with a name".to_owned(),
        })?;
        let folder = folder.canonicalize().map_err(at(folder))?;
        let mut source_folder =
            folder.join(text_at(&manifest, &["lib", "path"]).unwrap_or("src/lib.rs"));
        source_folder.pop();
        let mut package = Self {
            name: name.to_owned(),
            folder,
            source_folder,
            features: BTreeSet::new(),
            path_dependencies: Vec::new(),
        };
        for (feature, list) in entries(&manifest, "features") {
            (package.features).extend(texts(Some(list)).map(|item| format!("{feature}={item}")));
        }
        let for_targets = entries(&manifest, "target").map(|(_, tables)| tables);
        for tables in for_targets.chain([&manifest]) {
            for (name, dependency) in entries(tables, "dependencies") {
                package.add_dependency(name, dependency, &package.folder.clone());
                if dependency.get("workspace").is_some() {
                    package.inherit_dependency(name, &manifest)?;
                }
            }
        }
        Ok(package)
    }

    /// The package in `folder`, and then all that it reaches through path dependencies.
    pub fn with_path_dependencies(folder: &Path) -> Result<Vec<Self>, Error> {
        let (mut packages, mut unread) = (Vec::<Self>::new(), vec![folder.to_owned()]);
        while let Some(folder) = unread.pop() {
            let package = Self::read(&folder)?;
            if packages.iter().all(|known| known.folder != package.folder) {
                unread.extend(package.path_dependencies.iter().cloned());
                packages.push(package);
            }
        }
        Ok(packages)
    }

    /// A `path` in `dependency` starts from `base`.
    fn add_dependency(&mut self, name: &str, dependency: &Value, base: &Path) {
        let path = text_at(dependency, &["path"]);
        (self.path_dependencies).extend(path.map(|path| base.join(path)));
        let features = texts(dependency.get("features"));
        (self.features).extend(features.map(|feature| format!("{name}/{feature}")));
        if dependency.get("default-features") == Some(&Value::Boolean(false)) {
            self.features.insert(format!("{name} without defaults"));
        }
    }

    fn inherit_dependency(&mut self, name: &str, manifest: &Value) -> Result<(), Error> {
        let start = (self.folder).join(text_at(manifest, &["package", "workspace"]).unwrap_or(""));
        for folder in start.ancestors() {
            let file = folder.join("Cargo.toml");
            if file.is_file()
                && let Some(workspace) = read(&file)?.get("workspace")
            {
                let shared = workspace.get("dependencies");
                if let Some(dependency) = shared.and_then(|all| all.get(name)) {
                    self.add_dependency(name, dependency, folder);
                }
                break;
            }
        }
        Ok(())
    }
}

pub(crate) fn read(file: &Path) -> Result<Table, Error> {
    let text = fs::read_to_string(file).map_err(at(file))?;
    text.parse()
        .map_err(|error: toml::de::Error| Error::Manifest {
            path: file.to_owned(),
            reason: error.message().to_owned(),
        })
}

fn text_at<'a>(table: &'a Value, keys: &[&str]) -> Option<&'a str> {
    let value = keys.iter().try_fold(table, |table, key| table.get(key));
    value?.as_str()
}

/// The entries of the table under `key`, if there is one.
fn entries<'a>(table: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    let inner = table.get(key).and_then(Value::as_table);
    inner.into_iter().flatten()
}

fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    let items = list.and_then(Value::as_array).into_iter().flatten();
    items.filter_map(Value::as_str)
}
