//! Reduces a picture to the 256 colors of a GIF frame.

use std::io;

use quantette::color_map::NearestNeighborColorMap;
use quantette::deps::palette::Srgb;
use quantette::deps::palette::cast::{from_array_slice, into_component_slice};
use quantette::dither::FloydSteinberg;
use quantette::wu::{BinnerF32x3, WuF32x3};
use quantette::{ImageRef, IndexedImage, PaletteBuf, PaletteCounts, PaletteSize, dedup};

use crate::picture::Picture;

const BLACK: [u8; 3] = [0; 3];

/// The colors of a rendered frame lie on thin curves through color space, and fill too few of the
/// default 32 bins a channel to use the whole palette.
const BINS: usize = 64;

/// Returns the palette as RGB bytes, and each pixel's index into it.
pub(super) fn to_indexed(picture: &Picture) -> io::Result<(Vec<u8>, Vec<u8>)> {
    let colors: &[Srgb<u8>] = from_array_slice(&picture.pixels);
    let image = ImageRef::new(picture.width, picture.height, colors)
        .map_err(|error| io::Error::other(error.to_string()))?;

    let exact = dedup::dedup_image_u8_3(image);
    if exact.palette().len() <= 256 {
        let indices = exact.indices().iter().map(|&index| index as u8).collect();
        return Ok((into_component_slice(exact.palette()).to_vec(), indices));
    }

    // In sRGB, since perceptual spaces spend most of the palette on shades that all look black.
    let exact = exact.map(|colors| colors.into_iter().map(Srgb::into_format::<f32>).collect());
    let mut palette = choose_palette(&exact)?;
    let black_index = palette.len() as u8;
    palette.push(Srgb::new(0.0, 0.0, 0.0));
    let palette = PaletteBuf::new(palette).map_err(io::Error::other)?;
    let (palette, mut indices) = FloydSteinberg::new()
        .dither_indexed_to_indexed(&exact, NearestNeighborColorMap::new(palette))
        .into_parts();
    // Dithering would otherwise speckle the black background next to bright regions.
    for (index, &pixel) in indices.iter_mut().zip(&picture.pixels) {
        if pixel == BLACK {
            *index = black_index;
        }
    }
    let palette: Vec<Srgb<u8>> = palette.into_iter().map(Srgb::into_format).collect();
    Ok((into_component_slice(&palette).to_vec(), indices))
}

/// Up to 255 colors, which leaves room for pure black.
fn choose_palette(image: &IndexedImage<Srgb<f32>, u32>) -> io::Result<Vec<Srgb<f32>>> {
    let mut counts = vec![0_u32; image.palette().len()];
    image
        .indices()
        .iter()
        .for_each(|&index| counts[index as usize] += 1);
    // Square roots, so that large dim regions do not take the whole palette from small bright ones.
    let weights = counts.into_iter().map(u32::isqrt).collect();
    let colors = PaletteCounts::new(image.palette().to_vec(), weights).map_err(io::Error::other)?;
    let binner = BinnerF32x3::<BINS, BINS, BINS>::new([(0.0, 1.0); 3]);
    let size = PaletteSize::from_u8_clamped(u8::MAX);
    Ok(WuF32x3::run_palette_counts(&colors, binner)
        .map_or_else(Vec::new, |wu| wu.palette(size).into_vec()))
}
