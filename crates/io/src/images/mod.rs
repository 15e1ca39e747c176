//! Pictures, figures and movies.
//!
//! A *picture* is a grid of RGB pixels. A *figure* is a picture of a map of values, or of curves,
//! usually with axes and labels. A *scale* turns a value into a *level* from 0 to 1, and a *color
//! map* turns a level into a color. A *movie* is a folder of numbered pictures and a GIF.
//!
//! Coloring works in any build. Drawing text and writing files need the feature `images`.

mod color_map;
pub mod figure;
#[cfg_attr(not(feature = "images"), path = "without_movies.rs")]
pub mod movie;
pub mod picture;
