use std::fs::{self, File};
use std::path::Path;

use corpuscle_io::movie::Movie;
use corpuscle_io::picture::{Format, Picture};

use crate::{assert_fails, folder, names_in};

fn plain(level: u8) -> Picture {
    Picture::from_rgb(1, 2, &[[level; 3], [1, 2, 3]]).unwrap()
}

/// Each frame's delay and pixels, top row first.
fn decode(path: &Path) -> Vec<(u16, Vec<[u8; 3]>)> {
    let decoder = gif::Decoder::new(File::open(path).unwrap()).unwrap();
    assert_eq!(decoder.repeat(), gif::Repeat::Infinite);
    let frames = decoder.into_iter().map(|frame| {
        let frame = frame.unwrap();
        let palette = frame.palette.as_ref().unwrap().as_chunks().0;
        (
            frame.delay,
            frame
                .buffer
                .iter()
                .map(|&index| palette[usize::from(index)])
                .collect(),
        )
    });
    frames.collect()
}

#[test]
fn frames_keep_their_order_colors_and_rate() {
    let parent = folder();
    let folder = parent.path().join("new/movie");
    let mut movie = Movie::create(&folder, Format::Png, 30.0).unwrap();
    (0..30).for_each(|level| movie.push(plain(level)).unwrap());
    assert_eq!(movie.finish().unwrap(), folder.join("movie.gif"));

    let (delays, frames): (Vec<_>, Vec<_>) = decode(&folder.join("movie.gif")).into_iter().unzip();
    assert_eq!(delays, [3, 4, 3].repeat(10));
    assert_eq!(
        frames,
        (0..30)
            .map(|level| [[1, 2, 3], [level; 3]])
            .collect::<Vec<_>>()
    );
    assert_eq!(names_in(&folder).len(), 31);
    assert_eq!(
        image::open(folder.join("frame_0029.png"))
            .unwrap()
            .as_bytes(),
        [1, 2, 3, 29, 29, 29]
    );
}

#[test]
fn glows_stay_smooth_and_black_stays_black() {
    const SIDE: usize = 256;
    let pixel = |index: usize| {
        let (x, y) = ((index % SIDE) as f32, (index / SIDE) as f32 - 127.5);
        let glow = |center: f32| 255.0 * (-(x - center).hypot(y) / 20.0).exp();
        let (warm, cool) = (glow(100.0), glow(160.0));
        [warm + 0.4 * cool, 0.7 * (warm + cool), 0.3 * warm + cool].map(|value| value as u8)
    };
    let pixels: Vec<_> = (0..SIDE * SIDE).map(pixel).collect();
    let folder = folder();
    let mut movie = Movie::create(&folder, Format::Ppm, 25.0).unwrap();
    movie
        .push(Picture::from_rgb(SIDE, SIDE, &pixels).unwrap())
        .unwrap();
    let (_, shown) = decode(&movie.finish().unwrap()).remove(0);

    let mut error = 0;
    for (original, shown) in pixels.iter().zip(&shown) {
        assert!(*original != [0; 3] || *shown == [0; 3]);
        error += (0..3)
            .map(|channel| usize::from(original[channel].abs_diff(shown[channel])))
            .sum::<usize>();
    }
    let mean_error = error as f64 / (3 * pixels.len()) as f64;
    assert!(mean_error < 0.8, "{mean_error}");
}

#[test]
fn finishing_removes_only_the_rest_of_an_earlier_movie() {
    let folder = folder();
    let kept = ["frame_0001.png", "frame_0004.bmp", "frame_3.bmp"];
    for name in kept.iter().chain(&["frame_0001.bmp", "frame_0002.bmp"]) {
        fs::write(folder.path().join(name), "").unwrap();
    }
    let mut movie = Movie::create(&folder, Format::Bmp, 25.0).unwrap();
    movie.push(plain(0)).unwrap();
    movie.finish().unwrap();
    assert_eq!(
        names_in(&folder),
        [&["frame_0000.bmp"], &kept[..], &["movie.gif"]].concat()
    );
}

#[test]
fn dropping_keeps_the_earlier_gif() {
    let folder = folder();
    fs::write(folder.path().join("movie.gif"), "earlier").unwrap();
    let mut movie = Movie::create(&folder, Format::Png, 25.0).unwrap();
    movie.push(plain(0)).unwrap();
    drop(movie);
    assert_eq!(names_in(&folder), ["frame_0000.png", "movie.gif"]);
    assert_eq!(
        fs::read(folder.path().join("movie.gif")).unwrap(),
        b"earlier"
    );
}

#[test]
fn a_failed_frame_ends_the_movie() {
    let folder = folder();
    fs::create_dir(folder.path().join("frame_0001.png")).unwrap();
    let mut movie = Movie::create(&folder, Format::Png, 25.0).unwrap();
    assert_fails(
        (0..20).try_for_each(|level| movie.push(plain(level))),
        "frame_0001.png",
    );
    assert_fails(movie.push(plain(0)), "earlier frame");
    assert_fails(movie.finish(), "earlier frame");
    assert!(
        names_in(&folder)
            .iter()
            .all(|name| name.starts_with("frame_"))
    );
}

#[test]
fn bad_movies_are_refused() {
    let folder = folder();
    let create = |rate| Movie::create(&folder, Format::Png, rate);
    for rate in [0.0, -1.0, 60.0, f64::NAN] {
        assert_fails(create(rate), "frames a second");
    }
    assert_fails(create(25.0).unwrap().finish(), "no frames");

    let row = |width| Picture::from_rgb(width, 1, &vec![[0; 3]; width]).unwrap();
    let mut movie = create(25.0).unwrap();
    assert_fails(movie.push(row(65536)), "at most 65535");
    movie.push(row(2)).unwrap();
    assert_fails(movie.push(row(3)), "frame 1 is 3 x 1");
    let gif = movie.finish().unwrap();
    assert_fails(Movie::create(gif, Format::Png, 25.0), "it is a file");
}
