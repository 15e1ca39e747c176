//! A figure that is laid out, and can be saved in any format.

use std::fmt;
use std::path::Path;

use super::map::Map;
use super::page::{Area, Mark, Page};
use super::{Labels, Scale, layout};
use crate::picture::{ColorMap, Picture};
use crate::{Error, Result};

/// A map with its axes, a plot, or several of them as panels.
pub struct Figure(pub(super) Page);

impl Figure {
    /// A map with axes, a color bar, a scale bar and the title, if there is one.
    ///
    /// The map takes the shape of its extent, except that the shorter side is stretched to at least a
    /// fifth of the longer. The longer side is enlarged to at least 800 pixels without smoothing, or
    /// averaged down to at most 8192.
    pub fn map(
        width: usize,
        height: usize,
        values: &[f64],
        scale: &Scale,
        colors: ColorMap,
        labels: &Labels,
    ) -> Result<Self> {
        let map = Map::new(width, height, values)?;
        labels.check()?;
        layout::compose(&map, scale, colors, labels).map(Self)
    }

    /// At least one panel, in rows of `columns`. Their frames line up.
    pub fn grid(panels: Vec<Self>, columns: usize) -> Result<Self> {
        let Some(first) = panels.first().filter(|_| columns > 0) else {
            return Err(Error::invalid(
                "a figure needs at least one panel and one column".into(),
            ));
        };
        let (mut whole, mut cell) = (
            Self(Page::new(first.0.margin)),
            Self(Page::new(first.0.margin)),
        );
        panels.iter().for_each(|panel| cell.make_room_for(panel));
        let pitch = cell.0.bounds().size.map(|side| side + cell.0.margin);
        for (index, panel) in panels.into_iter().enumerate() {
            let place = [index % columns, index / columns];
            for (area, mark) in panel.0.marks {
                let corner =
                    [0, 1].map(|axis| area.corner[axis] + place[axis] as i64 * pitch[axis]);
                whole.0.put(Area { corner, ..area }, mark);
            }
        }
        Ok(whole)
    }

    /// Widens the margins until `other` would fit too, with its frame in the same place. A movie's frames
    /// get one size that way.
    pub fn make_room_for(&mut self, other: &Self) {
        self.0.put(other.0.bounds(), Mark::Blank);
    }

    /// In pixels.
    pub fn picture(&self) -> Result<Picture> {
        self.0.print()
    }

    /// As `.pdf` or `.svg`, in which text stays text and lines stay lines, or as [a picture](Picture::save).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        #[cfg(feature = "images")]
        for (extension, encode) in [
            ("pdf", super::pdf::encode as fn(&Page) -> _),
            ("svg", super::svg::encode),
        ] {
            if crate::output::has_extension(path, extension) {
                let bytes = encode(&self.0)?;
                return crate::output::write_file(path, |file| {
                    std::io::Write::write_all(file, &bytes)
                });
            }
        }
        self.picture()?.save(path)
    }
}

impl fmt::Debug for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Figure({:?} pixels)", self.0.sheet().size)
    }
}
