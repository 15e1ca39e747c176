//! One module for each command. Each turns its options into a job of `corpuscle_workflows`.

pub mod bench;
pub mod demo;
pub mod deposit;
pub mod doctor;
pub mod generate;
pub mod gravity;
pub mod groups;
pub mod info;
pub mod mandelbrot;
pub mod md;
pub mod neighbors;
pub mod power;
pub mod profile;
pub mod project;
pub mod scenes;
pub mod smooth;
