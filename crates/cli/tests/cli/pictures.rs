//! `mandelbrot`, `demo`, and the movies of `nbody`.

use std::fs::File;
use std::io::BufReader;

use image::AnimationDecoder;
use image::codecs::gif::GifDecoder;

use crate::Desk;

fn gif_frames(desk: &Desk, name: &str) -> usize {
    let file = BufReader::new(File::open(desk.path(name)).unwrap());
    GifDecoder::new(file)
        .unwrap()
        .into_frames()
        .collect_frames()
        .unwrap()
        .len()
}

#[test]
fn mandelbrot_has_its_defaults_and_formats() {
    let desk = Desk::new();
    desk.json("mandelbrot -o m.npy");
    let (shape, counts) = desk.npy::<u32>("m.npy");
    assert_eq!(shape, [2000, 1000]);
    // −2 − i, then −2 and 0.997 on the real axis.
    assert_eq!(
        [counts[0], counts[1000 * 1000], counts[1000 * 1000 + 999]],
        [0, 255, 2]
    );

    for name in ["m.PNG", "m.ppm"] {
        desk.json(&format!(
            "mandelbrot --width 3 --height 2 --iterations 9 --real -1,2 --imaginary 0,2.4 -o {name}"
        ));
        let picture = image::open(desk.path(name)).unwrap().into_rgb8();
        assert_eq!(picture.dimensions(), (3, 2));
        // c = 0, in the set and so black, is in the bottom row; c = 1.2 i is above it.
        assert!(picture[(1, 1)][0] < 5 && picture[(1, 0)][0] > 100);
    }
}

#[test]
fn the_classic_movie_set_up() {
    let desk = Desk::new();
    desk.write(
        "two.txt",
        "1e-9 5 2.5 0 0 0 0\n1e-9 0 0 0 0 0 0\n1e-9 -5 -2.5 0 0 0 0\n",
    );
    let report = desk.json(
        "nbody two.txt --softening-squared 1e-5 --dt 0.01 --steps-per-frame 15 --frames 30 \
         --size 400 --pixels-per-unit 20 --split 2 --every 2 --frame-format bmp --exposure 0.01 -o out",
    );
    assert_eq!(
        (&report["steps"], &report["frames"]),
        (&435.into(), &30.into())
    );
    assert_eq!(gif_frames(&desk, "out/movie.gif"), 30);
    assert!(!desk.path("out/frame_0030.bmp").exists());

    let frame = image::open(desk.path("out/frame_0029.bmp"))
        .unwrap()
        .into_rgb8();
    assert_eq!(frame.dimensions(), (400, 400));
    // y is up.
    let (star, dark) = (frame[(300, 150)], frame[(100, 250)]);
    assert!(star[2] > star[0] && star[0] > 50, "{star:?}");
    assert!(dark[0] > 3 * dark[2] && dark[0] > 20, "{dark:?}");
    assert_eq!(frame[(200, 200)].0, [0; 3]);
}

#[test]
fn the_view_finds_bodies_far_from_the_origin() {
    let desk = Desk::new();
    desk.write("far.txt", "0 9e8 5e8 -30 0 0 0\n0 9e8 5e8 30 0 0 0\n");
    desk.json("nbody far.txt --steps 0 --dt 1 --softening 0 --axis y --size 90x30 --population 1..:00ff00 --population ..1 -o out");
    let frame = image::open(desk.path("out/frame_0000.png"))
        .unwrap()
        .into_rgb8();
    assert!(frame[(15, 15)][2] > 100 && frame[(45, 15)].0 == [0; 3]);
    assert!(frame[(75, 15)][1] > 100 && frame[(75, 15)][2] < 50);
}

#[test]
fn a_number_of_frames_spans_the_whole_run() {
    let desk = Desk::new();
    desk.write("one.txt", "1 0 0 0 1 0 0\n");
    let report = desk.json("nbody one.txt --steps 19 --frames 11 --dt 1 --softening 0 --size 61x1 --pixels-per-unit 1 -o out");
    assert_eq!(report["frames"], 11);
    let last = image::open(desk.path("out/frame_0010.png"))
        .unwrap()
        .into_rgb8();
    assert_eq!(
        (0..61).max_by_key(|&column| last[(column, 0)][0]),
        Some(30 + 19)
    );
}

#[test]
fn neighbors_spread_the_light_between_bodies() {
    let desk = Desk::new();
    desk.write("two.txt", "1 -20 0 0\n1 20 0 0\n");
    let between = |options: &str| {
        desk.json(&format!(
            "nbody two.txt --steps 0 --dt 1 --softening 0 --size 81 --width 81 -o out {options}"
        ));
        let frame = image::open(desk.path("out/frame_0000.png")).unwrap();
        frame.into_rgb8()[(40, 40)][2]
    };
    assert!(between("") == 0 && between("--neighbors 2") > 50);
}

#[test]
fn the_demo_needs_no_file() {
    let desk = Desk::new();
    let report = desk.json("demo --bodies 4000 --steps 25 --size 64x48");
    assert_eq!(
        (&report["particles"], &report["frames"]),
        (&4000.into(), &3.into())
    );
    assert!(report["energy_drift"].as_f64().unwrap().abs() < 1e-3);
    assert_eq!(report["method"], "direct");
    assert_eq!(gif_frames(&desk, "corpuscle-demo/movie.gif"), 3);
}
