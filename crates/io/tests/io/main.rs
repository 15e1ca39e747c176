//! Tests of the public API, on files that they make themselves.

mod arrays;
mod atoms;
mod fuzz;
mod images;
mod output;
mod snapshot;
mod table;

use std::fs;
use std::io::Write;
use std::path::Path;

use corpuscle_io::Result;
use corpuscle_io::picture::Picture;
use corpuscle_io::table::{Reader, Table};
use tempfile::TempDir;

fn folder() -> TempDir {
    TempDir::new().unwrap()
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

fn pixels_of(picture: &Picture) -> image::RgbImage {
    let folder = folder();
    let path = folder.path().join("picture.ppm");
    picture.save(&path).unwrap();
    image::open(path).unwrap().into_rgb8()
}

fn read_table(content: impl AsRef<[u8]>) -> Result<Table> {
    let folder = folder();
    let path = folder.path().join("bodies.txt");
    fs::write(&path, content).unwrap();
    corpuscle_io::table::read(path)
}

/// Reads a table that may lack masses.
fn read_catalog(reader: Reader, content: impl AsRef<[u8]>) -> Result<Table> {
    let folder = folder();
    let path = folder.path().join("catalog");
    fs::write(&path, content).unwrap();
    reader.read(path)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(
        message.contains(expected),
        "{expected:?} is not in {message:?}"
    );
}
