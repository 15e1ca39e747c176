//! Each folder of `kernels` and `host` imports only from lower layers.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

/// From the lowest layer up. Folders of one layer do not import each other.
const LAYERS: [&[&str]; 12] = [
    &["arch"],
    &["device"],
    &["primitives"],
    &["geometry"],
    &["distributed"],
    &["spatial"],
    &["mesh"],
    &["particles"],
    &["dynamics"],
    &["gravity", "md", "imaging"],
    &["cosmology"],
    &["models"],
];

fn layer(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&folder))
}

/// The file without its comments, whose links may point to any layer.
fn code(file: &Path) -> String {
    let source = fs::read_to_string(file).unwrap();
    let lines = source.lines().filter_map(|line| line.split("//").next());
    lines.collect::<Vec<_>>().join(" ")
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    let words = code.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty())
}

/// The first segment of each path that follows `prefix`: `a` and `c` for `prefix{a::{b}, c}`.
fn imports<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let mut names = Vec::new();
    for path in code.split(prefix).skip(1) {
        names.extend(words(path).next());
        let mut depth = 0;
        for (at, letter) in path.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            match (depth, letter) {
                (0, _) => break,
                (1, ',') if !path[at + 1..].trim_start().starts_with('}') => {
                    names.extend(words(&path[at..]).next());
                }
                _ => {}
            }
        }
    }
    names
}

/// For each name that a crate's root re-exports, the folder that it comes from.
fn reexports(source: &Path) -> HashMap<String, String> {
    let mut folders = HashMap::new();
    for statement in code(&source.join("lib.rs")).split(" use ").skip(1) {
        let path = statement.split(';').next().unwrap();
        if let Some(folder) = words(path).find(|word| layer(word).is_some()) {
            folders.extend(words(path).map(|name| (name.to_owned(), folder.to_owned())));
        }
    }
    folders
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
fn imports_are_found_in_nested_lists() {
    let code = "use crate::{a::{b, c}, D,}; use crate::e::{f, g}; crate::H(i, j)";
    assert_eq!(imports(code, "crate::"), ["a", "D", "e", "H"]);
}

#[test]
fn folders_import_only_lower_layers() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates");
    let [kernels, host] = ["kernels/src", "host/src"].map(|path| crates.join(path));
    let (mut checked, mut violations) = (0, Vec::new());
    for source in [&kernels, &host] {
        let roots = [
            ("crate::", reexports(source)),
            ("corpuscle_kernels::", reexports(&kernels)),
        ];
        for file in files(source) {
            let path = file.strip_prefix(source).unwrap();
            let own = path.iter().next().unwrap().to_str().unwrap();
            if own.ends_with(".rs") {
                continue;
            }
            assert!(layer(own).is_some(), "add the folder {own} to LAYERS");
            let code = code(&file);
            for (prefix, reexports) in &roots {
                for name in imports(&code, prefix) {
                    let folder = reexports.get(name).map_or(name, String::as_str);
                    checked += usize::from(layer(folder).is_some());
                    if folder != own && layer(folder) >= layer(own) {
                        violations.push(format!("{} imports {name} from {folder}", file.display()));
                    }
                }
            }
        }
    }
    assert!(checked > 500, "only {checked} imports were found");
    assert!(violations.is_empty(), "{}", violations.join("\n"));
}
