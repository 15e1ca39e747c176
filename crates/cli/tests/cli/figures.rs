//! `project` for a paper or a talk: panels, PDF and SVG, and movies.

use std::fs;

use corpuscle_io::snapshot::{Header, Particles, Units, Writer};
use image::AnimationDecoder;

use crate::galaxy::write_galaxy;
use crate::{Desk, assert_close, assert_fails};

const VIEW: &str = "g.hdf5 --edge-on --width 30kpc --pixels 32";

/// The pictures in an SVG, as it spells them.
fn pictures(svg: &str) -> Vec<&str> {
    svg.split("base64,")
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
        .collect()
}

#[test]
fn panels_show_what_each_field_shows_alone() {
    let desk = Desk::new();
    write_galaxy(&desk, "g.hdf5", Some(Units::GADGET));
    let svg = |fields: &str| {
        let report = desk.json(&format!(
            "project {VIEW} --device cpu --field {fields} -o f.svg"
        ));
        (report, fs::read_to_string(desk.path("f.svg")).unwrap())
    };
    let fields = ["dispersion", "column-density", "temperature", "velocity"];
    let (report, all) = svg(&fields.join(","));
    assert_eq!(
        (&report["unit"], &report["further"][1]["unit"]),
        (&"km/s".into(), &"K".into())
    );
    // A map, and then its color bar.
    assert_eq!(pictures(&all).len(), 8);
    for (field, panel) in fields.iter().zip(pictures(&all).chunks(2)) {
        // Alone, the density is drawn by a quicker method, whose pixels differ a little.
        let (alone, svg) = svg(field);
        assert!(
            *field == "column-density" || pictures(&svg) == panel,
            "{field}"
        );
        assert_close(
            &report["mass_in_view"],
            alone["mass_in_view"].as_f64().unwrap(),
            1e-3,
        );
    }
    for (options, words) in [
        ("-o m.npy", "one field"),
        ("--unit K -o f.png", "are for one field"),
    ] {
        assert_fails(
            &desk,
            &format!("project {VIEW} --field temperature,velocity {options}"),
            2,
            words,
        );
    }
}

#[test]
fn a_title_stays_text() {
    let desk = Desk::new();
    write_galaxy(&desk, "g.hdf5", Some(Units::GADGET));
    desk.json(&format!(
        "project {VIEW} --figure --title <b>&Ω(</b> -o f.svg -o f.PDF"
    ));
    let svg = fs::read_to_string(desk.path("f.svg")).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;Ω(&lt;/b&gt;") && !svg.contains("<b>"));
    let pdf = fs::read(desk.path("f.PDF")).unwrap();
    let pdf = String::from_utf8_lossy(&pdf);
    // The font is in the file, and maps a code to Ω.
    assert!(pdf.starts_with("%PDF") && pdf.contains("/FontFile2") && pdf.contains("> <03A9>"));
    assert!(pdf.len() < 300_000);
}

#[test]
fn a_movie_has_one_scale_and_follows_time() {
    let desk = Desk::new();
    for (name, time, mass) in [("s_10.hdf5", 12.5, 1000.0), ("s_9.hdf5", 9.0, 1.0)] {
        let (mut header, mut gas) = (Header::default(), Particles::default());
        (header.time, gas.positions) = (Some(time), vec![[0.0; 3], [0.1, 0.0, 0.3]]);
        (gas.masses, gas.smoothing_lengths) = (vec![mass; 2], vec![1.0; 2]);
        Writer::new(&header)
            .write(desk.path(name), &[(0, &gas)])
            .unwrap();
    }
    let series = "project s_10.hdf5 s_9.hdf5 s_9.hdf5 --pixels 9 --color-map gray";
    desk.json(&format!("{series} -o film"));
    let middle = |frame: usize| {
        let picture = image::open(desk.path(&format!("film/frame_000{frame}.png"))).unwrap();
        picture.to_rgb8().get_pixel(4, 4)[0]
    };
    assert!(
        middle(1) > 240 && middle(0) < 200,
        "{} {}",
        middle(0),
        middle(1)
    );
    assert_eq!(fs::read_dir(desk.path("film")).unwrap().count(), 3);

    desk.json(&format!("{series} --figure -o film.gif"));
    let file = std::io::BufReader::new(fs::File::open(desk.path("film.gif")).unwrap());
    assert_eq!(
        image::codecs::gif::GifDecoder::new(file)
            .unwrap()
            .into_frames()
            .count(),
        2
    );
    assert_fails(
        &desk,
        &format!("{series} -o m.png"),
        2,
        "a .gif or a folder",
    );
}
