//! Tests of tables of bodies.

mod arrays;
mod columns;
mod errors;
mod read;
mod spectrum;
mod write;
