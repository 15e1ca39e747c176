use std::collections::BTreeMap;

use corpuscle_io::figure::LogPlot;

use crate::{assert_fails, pixels_of};

const FIRST_CURVE: [u8; 3] = [20, 80, 160];
const LEVEL: [u8; 3] = [110; 3];

/// The middle of each run of columns that show the first curve, from the left.
fn marks(plot: &LogPlot) -> Vec<[f64; 2]> {
    let image = pixels_of(&plot.draw().unwrap());
    let mut runs: Vec<Vec<[u32; 2]>> = Vec::new();
    for x in 0..image.width() {
        for y in (0..image.height()).filter(|&y| image[(x, y)].0 == FIRST_CURVE) {
            match runs.last_mut() {
                Some(run) if run[run.len() - 1][0] + 4 > x => run.push([x, y]),
                _ => runs.push(vec![[x, y]]),
            }
        }
    }
    let mean = |run: &[[u32; 2]], axis: usize| {
        run.iter().map(|pixel| f64::from(pixel[axis])).sum::<f64>() / run.len() as f64
    };
    // The last is the legend's.
    runs.pop();
    runs.iter()
        .map(|run| [mean(run, 0), mean(run, 1)])
        .collect()
}

#[test]
fn decades_are_evenly_spaced_and_a_level_passes_through_its_value() {
    // The zero and the negative value break the line, which leaves three marks.
    let (x, y) = ([1.0, 3.0, 10.0, 1000.0], [1e8, 0.0, 1e6, -1e2]);
    let plot = LogPlot::new("x", "y")
        .curve("curve", &x, &y)
        .level("level", 1e6);
    let [first, second, third] = marks(&plot)[..] else {
        panic!("{:?}", marks(&plot));
    };
    for axis in 0..2 {
        let steps = [second[axis] - first[axis], third[axis] - second[axis]];
        assert!(
            steps[0] > 100.0 && (steps[1] - 2.0 * steps[0]).abs() < 3.0,
            "{steps:?}"
        );
    }

    let mut gray_by_row = BTreeMap::new();
    for (_, row, pixel) in pixels_of(&plot.draw().unwrap()).enumerate_pixels() {
        *gray_by_row.entry(row).or_insert(0) += usize::from(pixel.0 == LEVEL);
    }
    let (row, _) = gray_by_row
        .into_iter()
        .max_by_key(|&(_, gray)| gray)
        .unwrap();
    assert!((f64::from(row) - second[1]).abs() < 1.5);
}

#[test]
fn positive_values_are_joined_and_any_finite_ones_are_drawn() {
    for (x, y, count) in [
        (&[1.0, 2.0, 3.0][..], &[5.0, 5.0, 4.0][..], 1),
        (&[7.0], &[7.0], 1),
        (&[1e-300, 1e300], &[-1e300, 1e-300], 2),
        (&[1.0, 2.0], &[0.0, 0.0], 0),
        (&[], &[], 0),
    ] {
        assert_eq!(
            marks(&LogPlot::new("", "").curve("", x, y)).len(),
            count,
            "{y:?}"
        );
    }
}

#[test]
fn what_a_log_plot_cannot_show_is_refused() {
    let plot = || LogPlot::new("x", "y");
    assert_fails(plot().curve("a", &[1.0], &[]).draw(), "1 x and 0 y");
    assert_fails(plot().curve("a", &[0.0], &[1.0]).draw(), "`a` has x = 0");
    assert_fails(plot().curve("a", &[1.0], &[f64::NAN]).draw(), "y = NaN");
    assert_fails(plot().level("b", -1.0).draw(), "`b` is -1");
}
