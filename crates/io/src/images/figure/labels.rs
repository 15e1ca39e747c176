//! What a figure says about its map.

use std::ops::Range;

use crate::{Error, Result};

/// The coordinates and the words of an [annotated](super::annotated) figure.
///
/// Each text is one line of Unicode, and an empty one is left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Labels {
    pub(super) extent: [Range<f64>; 2],
    axes: [String; 2],
    pub(super) length_unit: String,
    pub(super) quantity: String,
    pub(super) title: String,
}

impl Labels {
    /// Labels a map whose outer edges lie at `extent`: horizontal, then vertical.
    pub fn new(extent: [Range<f64>; 2]) -> Self {
        Self {
            extent,
            axes: ["x".to_owned(), "y".to_owned()],
            length_unit: String::new(),
            quantity: String::new(),
            title: String::new(),
        }
    }

    /// Names the axes; the default is `x` and `y`.
    ///
    /// The length unit is added in brackets, unless a name has brackets of its own.
    #[must_use]
    pub fn axes(mut self, horizontal: &str, vertical: &str) -> Self {
        self.axes = [horizontal.to_owned(), vertical.to_owned()];
        self
    }

    /// Sets the unit of the extent, such as `kpc`, for the axes and the scale bar.
    #[must_use]
    pub fn length_unit(mut self, unit: &str) -> Self {
        self.length_unit = unit.to_owned();
        self
    }

    /// Labels the color bar, such as `column density [10¹⁰ M☉ / kpc²]`.
    #[must_use]
    pub fn quantity(mut self, quantity: &str) -> Self {
        self.quantity = quantity.to_owned();
        self
    }

    /// Sets the line above the map.
    #[must_use]
    pub fn title(mut self, title: &str) -> Self {
        self.title = title.to_owned();
        self
    }

    pub(super) fn axis_labels(&self) -> [String; 2] {
        let unit = &self.length_unit;
        self.axes.each_ref().map(|name| {
            if name.is_empty() || unit.is_empty() || name.contains(['[', '(']) {
                name.clone()
            } else {
                format!("{name} [{unit}]")
            }
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        for (range, axis) in self.extent.iter().zip(["horizontal", "vertical"]) {
            let length = range.end - range.start;
            if !(length.is_normal() && length > 0.0) {
                return Err(Error::invalid(format!(
                    "a figure's {axis} extent cannot be {range:?}; give a finite, ascending range"
                )));
            }
        }
        Ok(())
    }
}
