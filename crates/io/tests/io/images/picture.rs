use std::{fs, iter};

use corpuscle_io::picture::{ColorMap, Format, Picture};

use crate::{assert_fails, folder};

#[test]
fn row_zero_is_at_the_bottom_in_every_format() {
    let folder = folder();
    let pixels = [1, 2, 3, 4, 5, 6].map(|red| [red, 10, 20]);
    let picture = Picture::from_rgb(2, 3, &pixels).unwrap();
    for (name, magic) in [
        ("a.PNG", &b"\x89PNG"[..]),
        ("a.bmp", b"BM"),
        ("a.Ppm", b"P6"),
    ] {
        let path = folder.path().join(name);
        picture.save(&path).unwrap();
        assert!(fs::read(&path).unwrap().starts_with(magic));
        let saved = image::open(path).unwrap().into_rgb8();
        assert_eq!(saved.dimensions(), (2, 3));
        assert_eq!(
            *saved,
            *[5, 6, 3, 4, 1, 2].map(|red| [red, 10, 20]).as_flattened()
        );
    }
}

#[test]
fn levels_span_the_color_map() {
    for (map, low, high) in [
        (ColorMap::Magma, [0, 0, 4], [252, 253, 191]),
        (ColorMap::Inferno, [0, 0, 4], [252, 255, 164]),
        (ColorMap::Viridis, [68, 1, 84], [253, 231, 37]),
        (ColorMap::Gray, [0; 3], [255; 3]),
    ] {
        let picture = Picture::from_levels(2, 2, [0.0, -1.0, 1.0, f32::INFINITY], map).unwrap();
        assert!(
            picture == Picture::from_rgb(2, 2, &[low, low, high, high]).unwrap(),
            "{map:?}"
        );
    }
    let middle = Picture::from_levels(1, 1, [0.5], ColorMap::Gray).unwrap();
    assert_eq!(middle, Picture::from_rgb(1, 1, &[[128; 3]]).unwrap());
}

#[test]
fn bad_pictures_are_refused() {
    let map = ColorMap::default();
    assert_fails(Picture::from_rgb(0, 3, &[]), "0 x 3");
    assert_fails(Picture::from_rgb(usize::MAX, 2, &[]), "each side");
    assert_fails(
        Picture::from_rgb(2, 2, &[[0; 3]; 3]),
        "needs 4 pixels, but got 3",
    );
    assert_fails(
        Picture::from_levels(2, 2, iter::repeat(0.0), map),
        "but got more",
    );
    assert_fails(
        Picture::from_levels(1 << 30, 1 << 30, iter::repeat(0.0), map),
        "bytes",
    );
    assert_fails(
        Picture::from_levels(2, 1, [0.0, f32::NAN], map),
        "row 0, column 1",
    );
    assert_fails(Format::from_path("a.jpg"), "a.jpg");
}
