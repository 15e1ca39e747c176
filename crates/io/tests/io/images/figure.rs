use corpuscle_io::figure::{self, Labels, Scale};
use corpuscle_io::picture::{ColorMap, Picture};
use image::RgbImage;

use crate::{assert_fails, pixels_of};

const LOWEST: [u8; 3] = [68, 1, 84];
const HIGHEST: [u8; 3] = [253, 231, 37];

fn draw(width: usize, values: &[f64], labels: &Labels) -> RgbImage {
    let scale = Scale::linear(values, None, None).unwrap();
    let height = values.len() / width;
    let picture = figure::annotated(width, height, values, &scale, ColorMap::Viridis, labels);
    pixels_of(&picture.unwrap())
}

/// The top row, left column and length of the first of the longest level runs of `color`.
fn longest_run(image: &RgbImage, color: [u8; 3]) -> [u32; 3] {
    let (mut best, mut length) = ([0; 3], 0);
    for (x, y, pixel) in image.enumerate_pixels() {
        length = if pixel.0 == color { length + 1 } else { 0 };
        if length > best[2] {
            best = [y, x + 1 - length, length];
        }
    }
    best
}

#[test]
fn color_maps_go_by_name() {
    let mut seen = Vec::new();
    for name in "magma inferno plasma viridis cividis turbo cubehelix gray blue-red".split(' ') {
        let map: ColorMap = name.to_uppercase().parse().unwrap();
        assert_eq!(map.to_string(), name);
        assert_fails("jet".parse::<ColorMap>(), name);
        let picture = Picture::from_levels(3, 1, [0.0, 0.5, 1.0], map).unwrap();
        assert!(!seen.contains(&picture), "{name}");
        seen.push(picture);
    }
}

#[test]
fn plain_pictures_follow_the_scale() {
    let values = [0.0, -3.0, 1.0, 10.0, 1e3, f64::INFINITY];
    let scale = Scale::log(&values, Some(1.0), Some(1e3)).unwrap();
    let expected = [0, 0, 0, 85, 255, 255].map(|level| [level; 3]);
    assert_eq!(
        figure::plain(2, 3, &values, &scale, ColorMap::Gray).unwrap(),
        Picture::from_rgb(2, 3, &expected).unwrap()
    );
    assert_eq!(
        figure::plain(2, 1, &[f64::NAN, 0.0], &scale, ColorMap::Viridis).unwrap(),
        Picture::from_rgb(2, 1, &[[0; 3], LOWEST]).unwrap()
    );
}

/// The colors of a row of values, with the limits left to the scale.
fn default_colors(values: &[f64], colors: ColorMap) -> Vec<[u8; 3]> {
    let scale = Scale::auto(values, None, None).unwrap();
    let picture = figure::plain(values.len(), 1, values, &scale, colors).unwrap();
    pixels_of(&picture).pixels().map(|pixel| pixel.0).collect()
}

#[test]
fn every_value_stands_out_from_empty_space() {
    let nan = f64::NAN;
    let maps = [
        [nan, 1e-30, 1e-3, 1.0, 1e4],
        [nan, 0.0, 1.0, 30.0, 1e4],
        [nan, 1.0, 2.0, 3.0, 4.0],
        [nan, -4.0, 0.0, 1.0, 4.0],
        [0.0, 1e-2, 0.1, 1.0, 1e4],
        [0.0, 1.0, 2.0, 3.0, 4.0],
    ];
    for name in "magma inferno plasma viridis cividis turbo cubehelix gray blue-red".split(' ') {
        for map in maps {
            let colors = default_colors(&map, name.parse().unwrap());
            for color in &colors[1..] {
                let apart = (0..3).map(|channel| color[channel].abs_diff(colors[0][channel]));
                assert!(apart.max() >= Some(36), "{name}, {map:?}: {colors:?}");
            }
        }
    }
}

#[test]
fn a_density_below_the_scale_fades_into_empty_space() {
    let colors = default_colors(&[0.0, 1e-30, 5e-3, 1e-2, 1e4], ColorMap::Gray);
    let [empty, tail, faint, lowest] = [0, 1, 2, 3].map(|pixel| colors[pixel][0]);
    assert!(
        empty == tail && tail < faint && faint < lowest,
        "{colors:?}"
    );
}

#[test]
fn empty_pixels_leave_zero_in_the_middle_of_a_diverging_map() {
    let holed = default_colors(&[f64::NAN, -4.0, 0.0, 4.0], ColorMap::BlueRed);
    assert_eq!(
        holed[1..],
        default_colors(&[-4.0, 0.0, 4.0], ColorMap::BlueRed)
    );
}

#[test]
fn the_color_bar_shows_the_colors_of_the_map() {
    let values = [f64::NAN, 1.0, 2.0, 3.0];
    let lowest = default_colors(&values, ColorMap::Magma)[1];
    let scale = Scale::auto(&values, None, None).unwrap();
    let labels = Labels::new([0.0..1.0, 0.0..1.0]);
    let picture = figure::annotated(2, 2, &values, &scale, ColorMap::Magma, &labels).unwrap();
    let image = pixels_of(&picture);
    // The lowest value is in the lower right corner, next to the foot of the bar.
    let [top, left, width] = longest_run(&image, lowest);
    let mut beside = (left + width..image.width()).map(|x| image[(x, top + 399)].0);
    assert!(beside.any(|color| color == lowest));
}

#[test]
fn a_tiny_map_is_enlarged_upright_with_a_true_scale_bar() {
    let image = draw(
        2,
        &[0.0, 0.5, 0.5, 1.0],
        &Labels::new([0.0..80.0, 0.0..80.0]),
    );
    let [top, middle, width] = longest_run(&image, HIGHEST);
    assert_eq!(longest_run(&image, LOWEST), [top + 400, middle - 400, 400]);
    assert_eq!(width, 400);
    let lower_left = RgbImage::from_fn(400, 400, |x, y| image[(middle - 400 + x, top + 400 + y)]);
    // A length of 10, at 10 pixels a unit.
    assert_eq!(longest_run(&lower_left, [255; 3])[2], 100);
}

#[test]
fn odd_shapes_extents_and_words_stay_on_the_page() {
    let long = "10¹⁰ M☉ 漢\n".repeat(50);
    for (width, height, extent, text) in [
        (1, 1, [0.0..1e-300, -8e307..8e307], " "),
        (1, 300, [1.0..1.0 + f64::EPSILON, 0.0..1.0], &long[..]),
        (9000, 1, [499e3..501e3, 0.0..1e-4], "\u{301}"),
    ] {
        let labels = Labels::new(extent)
            .axes(text, text)
            .length_unit(text)
            .quantity(text)
            .title(text);
        let mut values = vec![f64::MAX; width * height];
        values[0] = f64::MIN;
        let image = draw(width, &values, &labels);
        let (right, bottom) = (image.width() - 1, image.height() - 1);
        assert!(right < 12_000 && bottom < 12_000);
        let mut rim = image
            .enumerate_pixels()
            .filter(|&(x, y, _)| x % right == 0 || y % bottom == 0);
        assert!(rim.all(|(.., pixel)| pixel.0 == [255; 3]));
    }
}

#[test]
fn bad_figures_are_refused() {
    let (scale, map) = (Scale::linear(&[], None, None).unwrap(), ColorMap::Gray);
    assert_fails(figure::plain(0, 2, &[], &scale, map), "0 x 2");
    assert_fails(
        figure::plain(usize::MAX, 2, &[1.0], &scale, map),
        "but got 1",
    );
    for end in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        let labels = Labels::new([0.0..1.0, 0.0..end]);
        assert_fails(
            figure::annotated(1, 1, &[1.0], &scale, map, &labels),
            "vertical extent",
        );
    }
}

#[test]
fn any_scale_has_a_color_bar() {
    let labels = Labels::new([0.0..5.0, 0.0..1.0]);
    let limits = [
        f64::MIN,
        -1.0,
        0.0,
        5e-324,
        1e-310,
        1.0,
        1.0 + 1e-15,
        1e300,
        f64::MAX,
    ];
    for (min, max) in limits
        .iter()
        .flat_map(|&min| limits.map(|max| (Some(min), Some(max))))
    {
        for scale in [Scale::log(&[], min, max), Scale::linear(&[], min, max)]
            .iter()
            .flatten()
        {
            let picture = figure::annotated(1, 1, &[1.0], scale, ColorMap::Gray, &labels).unwrap();
            assert!(picture.size().iter().all(|&side| side < 2000), "{scale:?}");
        }
    }
}
