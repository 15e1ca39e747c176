//! Still pictures: PNG, BMP and PPM.

use std::fmt;
use std::path::Path;

pub use super::color_map::ColorMap;
use crate::output::has_extension;
use crate::{Error, Result};

/// PNG and BMP store a side as a signed 32-bit number.
const MAX_SIDE: usize = i32::MAX as usize;

/// A picture's file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// PNG, 8-bit RGB.
    Png,
    /// Windows bitmap, 24 bits a pixel.
    Bmp,
    /// Binary PPM (P6).
    Ppm,
}

impl Format {
    /// The format that the extension of `path` stands for, in any letter case.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        [Self::Png, Self::Bmp, Self::Ppm]
            .into_iter()
            .find(|format| has_extension(path, format.extension()))
            .ok_or_else(|| {
                Error::unsuitable(path, "a picture's name must end in .png, .bmp or .ppm")
            })
    }

    /// The extension, in lower case and without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Bmp => "bmp",
            Self::Ppm => "ppm",
        }
    }
}

/// An 8-bit RGB picture of at least one pixel.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    pub(crate) width: u32,
    pub(crate) height: u32,
    /// Top row first, as in image files.
    pub(crate) pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// Makes a picture of `pixels`, indexed `[vertical][horizontal]` with both ascending: row 0 is
    /// the bottom of the saved picture.
    pub fn from_rgb(width: usize, height: usize, pixels: &[[u8; 3]]) -> Result<Self> {
        let mut storage = reserve(width, height)?;
        storage.extend_from_slice(pixels);
        Self::from_bottom_up(width, height, storage)
    }

    /// Colors `levels`, which are in the order of [`from_rgb`](Self::from_rgb).
    ///
    /// Levels below 0 or above 1 get the color at that end of the map; NaN is an error.
    pub fn from_levels(
        width: usize,
        height: usize,
        levels: impl IntoIterator<Item = f32>,
        map: ColorMap,
    ) -> Result<Self> {
        let mut pixels = reserve(width, height)?;
        let colors = map.colors();
        // One too many is enough for the error, and the iterator may be endless.
        for level in levels.into_iter().take(width * height + 1) {
            if level.is_nan() {
                let (row, column) = (pixels.len() / width, pixels.len() % width);
                return Err(Error::invalid(format!(
                    "the level in row {row}, column {column} of a picture is NaN; give 0 to 1"
                )));
            }
            // The cast saturates at both ends.
            pixels.push(colors[usize::from((level * 255.0 + 0.5) as u8)]);
        }
        Self::from_bottom_up(width, height, pixels)
    }

    pub(crate) fn from_bottom_up(
        width: usize,
        height: usize,
        mut pixels: Vec<[u8; 3]>,
    ) -> Result<Self> {
        let needed = width * height;
        if pixels.len() != needed {
            let given = if pixels.len() > needed {
                "more".to_owned()
            } else {
                pixels.len().to_string()
            };
            return Err(Error::invalid(format!(
                "a picture of {width} x {height} needs {needed} pixels, but got {given}"
            )));
        }
        let (lower, upper) = pixels.split_at_mut(height / 2 * width);
        for (low, high) in lower
            .chunks_exact_mut(width)
            .zip(upper.rchunks_exact_mut(width))
        {
            low.swap_with_slice(high);
        }
        Ok(Self {
            width: width as u32,
            height: height as u32,
            pixels,
        })
    }

    /// The width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        [self.width as usize, self.height as usize]
    }

    /// Saves the picture in the [`Format`] that the extension of `path` stands for.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.write(path, Format::from_path(path)?)
    }

    #[cfg(feature = "images")]
    fn write(&self, path: &Path, format: Format) -> Result<()> {
        use image::codecs::bmp::BmpEncoder;
        use image::codecs::png::PngEncoder;
        use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
        use image::{ExtendedColorType::Rgb8, ImageEncoder, ImageError};

        let (bytes, width, height) = (self.pixels.as_flattened(), self.width, self.height);
        crate::output::write_file(path, |file| {
            let written = match format {
                Format::Png => PngEncoder::new(file).write_image(bytes, width, height, Rgb8),
                Format::Bmp => BmpEncoder::new(file).write_image(bytes, width, height, Rgb8),
                Format::Ppm => PnmEncoder::new(file)
                    .with_subtype(PnmSubtype::Pixmap(SampleEncoding::Binary))
                    .write_image(bytes, width, height, Rgb8),
            };
            written.map_err(|error| match error {
                ImageError::IoError(error) => error,
                other => std::io::Error::other(other),
            })
        })
    }

    #[cfg(not(feature = "images"))]
    fn write(&self, _: &Path, _: Format) -> Result<()> {
        Err(crate::Feature::Images.missing())
    }
}

impl fmt::Debug for Picture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Picture")
            .field("width", &self.width)
            .field("height", &self.height)
            .finish_non_exhaustive()
    }
}

/// Checks a picture's size and allocates its pixels.
pub(crate) fn reserve(width: usize, height: usize) -> Result<Vec<[u8; 3]>> {
    if ![width, height]
        .iter()
        .all(|side| (1..=MAX_SIDE).contains(side))
    {
        return Err(Error::invalid(format!(
            "a picture cannot be {width} x {height}; give each side 1 to {MAX_SIDE} pixels"
        )));
    }
    let mut pixels = Vec::new();
    pixels
        .try_reserve_exact(width.saturating_mul(height))
        .map_err(|_| {
            let bytes = 3 * width as u128 * height as u128;
            Error::invalid(format!(
                "a picture of {width} x {height} needs {bytes} bytes of memory; make it smaller"
            ))
        })?;
    Ok(pixels)
}
