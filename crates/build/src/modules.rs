//! Compiles the modules that are marked `#[corpuscle::kernels]`.
//!
//! Each is copied into a generated `no_std` crate, where `corpuscle` names `corpuscle-kernels` and
//! the attribute expands again. A copy keeps its line numbers, so errors point at the original.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use rustc_lexer::TokenKind;
use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, at};
use crate::sources::{is_hidden_or_built, is_rust_file};
use crate::{PtxBuilder, out_dir, rerun_if_changed, write_if_changed};

/// Compiles the package's `#[corpuscle::kernels]` modules for the GPU. Call it from `build.rs`.
///
/// It looks in every Rust file of the package. It compiles nothing unless `corpuscle`, which must
/// be a direct dependency, has its feature `cuda` on. On failure it prints the reason and exits.
pub fn compile_kernels() {
    if let Err(error) = compile() {
        eprintln!("{error}");
        process::exit(1);
    }
}

fn compile() -> Result<(), Error> {
    let ptx = out_dir()?.join("kernel_modules.ptx");
    println!("cargo::rustc-env=CORPUSCLE_KERNELS_PTX={}", ptx.display());
    println!("cargo::rerun-if-env-changed=DEP_CORPUSCLE_GPU_KERNELS");
    // The build script of `corpuscle` sets this, and leaves it empty without `cuda`.
    let library = env::var("DEP_CORPUSCLE_GPU_KERNELS").map_err(|_| Error::Manifest {
        path: "Cargo.toml".into(),
        reason: "`compile_kernels` needs `corpuscle` under [dependencies]".to_owned(),
    })?;
    let modules = match library.is_empty() {
        true => Vec::new(),
        false => find_in_package()?,
    };
    if modules.is_empty() {
        return write_if_changed(&ptx, "");
    }
    let folder = out_dir()?.join("kernel_modules");
    let copies = generate_crate(&folder, &library, &modules)?;
    let mut result = PtxBuilder::new(folder).copy_to(ptx).build();
    if let Err(Error::Compile { diagnostics, .. } | Error::UntestedCompiler { diagnostics, .. }) =
        &mut result
    {
        for (copy, module) in copies.iter().zip(&modules) {
            *diagnostics =
                diagnostics.replace(&*copy.to_string_lossy(), &module.file.to_string_lossy());
        }
    }
    result.map(drop)
}

/// A marked module.
struct Marked {
    /// Relative to the package.
    file: PathBuf,
    /// From the attribute to the closing brace, after as many blank lines as precede it.
    text: String,
    /// The tokens between the braces, from which the attribute derives the names of PTX entries.
    body: Vec<String>,
}

/// A build script runs in its package's folder.
fn find_in_package() -> Result<Vec<Marked>, Error> {
    let is_own = |entry: &DirEntry| {
        let is_other_package = entry.path().join("Cargo.toml").exists();
        entry.depth() == 0 || !(is_other_package || is_hidden_or_built(entry))
    };
    let tree = WalkDir::new(".").follow_links(true).sort_by_file_name();
    let (mut modules, mut watched) = (Vec::new(), HashSet::new());
    for entry in tree.into_iter().filter_entry(is_own).flatten() {
        let file = entry.path().strip_prefix(".").unwrap_or(entry.path());
        if is_rust_file(file) {
            let source = fs::read(file).map_err(at(file))?;
            modules.extend(find_in_file(file, &String::from_utf8_lossy(&source)));
            // Whole folders, to notice new files; but not the package's own, which holds `target`.
            watched.extend(file.iter().next().map(PathBuf::from));
        }
    }
    rerun_if_changed(watched.into_iter());
    // Equal modules would define the same entries twice.
    let mut bodies = HashSet::new();
    modules.retain(|module| bodies.insert(module.body.clone()));
    Ok(modules)
}

/// Leaves out a module that is cut short, which the host's compiler then reports.
fn find_in_file(file: &Path, source: &str) -> Vec<Marked> {
    if !source.contains("kernels") {
        return Vec::new();
    }
    let (offsets, words) = tokenize(source);
    let read_module = |start: usize| {
        let after_attribute = match words[start..] {
            ["#", "[", "kernels", "]", ..] => start + 4,
            ["#", "[", "corpuscle", ":", ":", "kernels", "]", ..] => start + 7,
            [
                "#",
                "[",
                ":",
                ":",
                "corpuscle",
                ":",
                ":",
                "kernels",
                "]",
                ..,
            ] => start + 9,
            _ => return None,
        };
        let open =
            (after_attribute..words.len()).find(|&index| matches!(words[index], "{" | ";"))?;
        if words[open - 2] != "mod" || words[open] != "{" {
            return None;
        }
        let mut depth = 0;
        let close = (open..words.len()).find(|&index| {
            depth += i32::from(words[index] == "{") - i32::from(words[index] == "}");
            depth == 0
        })?;
        let rest = offsets[after_attribute - 1] + 1;
        let blank_lines = "\n".repeat(source[..rest].matches('\n').count());
        Some(Marked {
            file: file.to_owned(),
            text: format!(
                "{blank_lines}#[corpuscle::kernels]{}",
                &source[rest..=offsets[close]]
            ),
            body: words[open..close]
                .iter()
                .map(|&word| word.to_owned())
                .collect(),
        })
    };
    (0..words.len()).filter_map(read_module).collect()
}

/// The byte offset and the text of each token, without whitespace and comments.
fn tokenize(source: &str) -> (Vec<usize>, Vec<&str>) {
    let mut end = 0;
    let tokens = rustc_lexer::tokenize(source).filter_map(|token| {
        let start = end;
        end += token.len;
        match token.kind {
            TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. } => None,
            _ => Some((start, &source[start..end])),
        }
    });
    tokens.unzip()
}

/// Returns the path of each module's copy. `library` is the folder of `corpuscle-kernels`.
fn generate_crate(folder: &Path, library: &str, modules: &[Marked]) -> Result<Vec<PathBuf>, Error> {
    fs::create_dir_all(folder).map_err(at(folder))?;
    let folder = folder.canonicalize().map_err(at(folder))?;
    let name = env::var("CARGO_PKG_NAME").unwrap_or_default() + "-gpu";
    let mut manifest = toml::toml! {
        [package]
        name = name
        edition = "2024"
        [lib]
        path = "lib.rs"
        [dependencies.corpuscle]
        package = "corpuscle-kernels"
        path = library
        features = ["attribute"]
    };
    // `#[cfg(feature = …)]` must select the same code as on the host.
    let enabled = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let enabled = Vec::from_iter(
        enabled
            .split_terminator(',')
            .filter(|&name| name != "default"),
    );
    let empty = enabled
        .iter()
        .map(|&name| (name.to_owned(), Vec::<&str>::new().into()));
    let mut features = toml::Table::from_iter(empty);
    features.insert("default".to_owned(), enabled.into());
    manifest.insert("features".to_owned(), features.into());
    write_if_changed(&folder.join("Cargo.toml"), &manifest.to_string())?;

    // The host's build shows the warnings.
    let mut root = "#![no_std]\n#![allow(warnings)]\n".to_owned();
    let mut copies = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        root += &format!("mod copy_{index};\n");
        copies.push(folder.join(format!("copy_{index}.rs")));
        write_if_changed(&copies[index], &module.text)?;
    }
    write_if_changed(&folder.join("lib.rs"), &root)?;
    Ok(copies)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_keep_their_lines_and_comments_and_strings_are_not_code() {
        let source = r##"// #[corpuscle::kernels] mod comment {}
const TEXT: &str = r#"#[corpuscle::kernels] mod text {}"#;
mod outer {
    #[corpuscle::kernels]
    pub mod first { const BRACE: char = '}'; /* } */ fn é<'a>() {} }
}
#[kernels] mod file;
#[kernels] fn other() {}
#[kernels] #[allow(unused)] mod second {}
#[kernels] mod unfinished {"##;
        let found = find_in_file(Path::new("main.rs"), source);
        let first = "\n\n\n#[corpuscle::kernels]\n    \
                     pub mod first { const BRACE: char = '}'; /* } */ fn é<'a>() {} }";
        let second = "\n".repeat(8) + "#[corpuscle::kernels] #[allow(unused)] mod second {}";
        assert_eq!(
            Vec::from_iter(found.iter().map(|module| &*module.text)),
            [first, &second]
        );
    }
}
