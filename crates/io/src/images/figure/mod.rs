//! Pictures of maps, plain or with axes and a color bar, and [plots](LogPlot) of curves.
//!
//! A map is a slice indexed `[vertical][horizontal]` with both ascending, so row 0 is the bottom of
//! the picture. NaN marks an empty pixel, which is drawn black. In a map without NaN or negative
//! values, such as a density, zero does: it gets the first color of the color map.
//!
//! ```no_run
//! use corpuscle_io::figure::{Figure, Labels, Scale};
//! use corpuscle_io::picture::ColorMap;
//!
//! let map = [1.0, 30.0, 0.0, 900.0];
//! let scale = Scale::auto(&map, None, None)?;
//! let labels = Labels::new([-50.0..50.0, -50.0..50.0])
//!     .length_unit("kpc")
//!     .quantity("column density [M☉ / pc²]");
//! Figure::map(2, 2, &map, &scale, ColorMap::Magma, &labels)?.save("gas.pdf")?;
//! # Ok::<(), corpuscle_io::Error>(())
//! ```

mod labels;
mod layout;
mod map;
mod numerals;
mod page;
mod palette;
#[cfg(feature = "images")]
mod pdf;
mod pen;
mod plot;
mod scale;
mod sheet;
mod statistics;
#[cfg(feature = "images")]
mod svg;
#[cfg_attr(not(feature = "images"), path = "without_text.rs")]
mod text;
mod ticks;

pub use labels::Labels;
pub use plot::LogPlot;
pub use scale::Scale;
pub use sheet::Figure;

use crate::Result;
use crate::picture::{ColorMap, Picture};
use map::Map;

/// Colors a map, with one picture pixel for each map pixel.
pub fn plain(
    width: usize,
    height: usize,
    values: &[f64],
    scale: &Scale,
    colors: ColorMap,
) -> Result<Picture> {
    Map::new(width, height, values)?.paint([width, height], scale, colors)
}

/// [`Figure::map`] as a picture.
pub fn annotated(
    width: usize,
    height: usize,
    values: &[f64],
    scale: &Scale,
    colors: ColorMap,
    labels: &Labels,
) -> Result<Picture> {
    Figure::map(width, height, values, scale, colors, labels)?.picture()
}
