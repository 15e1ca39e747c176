//! Tests of pictures, figures and movies.

mod figure;
mod movie;
mod picture;
mod plot;
mod scale;
