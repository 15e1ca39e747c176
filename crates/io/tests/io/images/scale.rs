use corpuscle_io::figure::Scale;

use crate::assert_fails;

/// A surface density that falls as 1 / R², on 600 x 600 pixels.
fn cusp() -> Vec<f64> {
    let value =
        |index: i32| 1.0 / f64::from(1 + (index % 600 - 300).pow(2) + (index / 600 - 300).pow(2));
    (0..600 * 600).map(value).collect()
}

#[test]
fn a_peak_is_kept_and_stray_pixels_are_not() {
    let mut map = cusp();
    let [low, high] = Scale::log(&map, None, None).unwrap().limits();
    assert_eq!(high, 1.0);
    assert!((5e-6..7e-6).contains(&low), "{low}");
    map[..6].copy_from_slice(&[1e9, 1e30, f64::INFINITY, f64::NAN, 1e-200, 0.0]);
    let [low, high] = Scale::auto(&map, None, None).unwrap().limits();
    assert_eq!(high, 1.0);
    assert!((2e-6..7e-6).contains(&low), "{low}");
    assert!(Scale::linear(&map, None, None).unwrap().limits()[1] <= 1.0);
}

#[test]
fn skirts_do_not_stretch_the_scale() {
    let map: Vec<_> = (0..10_000)
        .map(|index| (-0.01 * f64::from(index)).exp())
        .collect();
    assert_eq!(Scale::log(&map, None, None).unwrap().limits(), [1e-6, 1.0]);
    assert_eq!(
        Scale::log(&map, Some(1e-9), None).unwrap().limits(),
        [1e-9, 1.0]
    );
}

#[test]
fn a_few_filled_pixels_stand_out_from_an_empty_map() {
    let mut map = vec![0.0; 1 << 20];
    (map[77], map[500_001]) = (4.0, 800.0);
    assert_eq!(Scale::log(&map, None, None).unwrap().limits(), [2.0, 800.0]);
    assert_eq!(
        Scale::linear(&map, None, None).unwrap().limits(),
        [0.0, 800.0]
    );
}

#[test]
fn auto_is_logarithmic_for_a_decade_of_positive_values() {
    let is_log = |map: &[f64], min| Scale::auto(map, min, None).unwrap().is_log();
    assert!(is_log(&[0.0, 1.0, 10.0, f64::NAN], None));
    assert!(!is_log(&[0.0, 1.0, 9.0], None));
    assert!(!is_log(&[-1.0, 1.0, 1e3], None));
    assert!(!is_log(&[1.0, 1e3], Some(0.0)));
    assert!(!is_log(&[0.0; 4], None));
    assert_eq!(
        Scale::auto(&[-2.0, 3.0], None, None).unwrap().limits(),
        [-3.0, 3.0]
    );
}

#[test]
fn any_map_has_a_scale() {
    let values = [
        0.0,
        1.0,
        -1.0,
        5e-324,
        -5e-324,
        1e-300,
        f64::MAX,
        f64::MIN,
        f64::INFINITY,
        f64::NAN,
    ];
    let pairs = values.iter().flat_map(|&a| values.map(|b| vec![a, b]));
    for map in pairs.chain([Vec::new()]) {
        for choose in [Scale::log, Scale::linear, Scale::auto] {
            for (min, max) in [(None, None), (Some(2.0), None), (None, Some(0.5))] {
                let scale =
                    choose(&map, min, max).unwrap_or_else(|error| panic!("{map:?}: {error}"));
                let [low, high] = scale.limits();
                assert!(low.is_finite() && high.is_finite() && low < high, "{map:?}");
                assert_eq!([min.unwrap_or(low), max.unwrap_or(high)], [low, high]);
            }
        }
    }
}

#[test]
fn bad_limits_are_refused() {
    assert_fails(Scale::log(&[1.0], Some(0.0), None), "limit 0.0");
    assert_fails(Scale::log(&[1.0], None, Some(-2.0)), "linear scale");
    assert_fails(
        Scale::linear(&[1.0], Some(3.0), Some(3.0)),
        "from 3.0 to 3.0",
    );
    assert_fails(Scale::auto(&[1.0], None, Some(f64::NAN)), "NaN");
}

#[test]
fn empty_pixels_do_not_raise_the_lower_limit() {
    // Cold gas in a hot halo, four decades below the median.
    for empty in [f64::NAN, 0.0] {
        let map = [vec![empty; 300], vec![1e2; 100], vec![1e6; 600]].concat();
        assert_eq!(Scale::auto(&map, None, None).unwrap().limits(), [50.0, 1e6]);
    }
}

#[test]
fn rounding_is_not_stretched_over_the_scale() {
    let map = [8.0, 8.0f64.next_up(), f64::NAN];
    let [low, high] = Scale::auto(&map, None, None).unwrap().limits();
    assert!(low == 4.0 && (high - 12.0).abs() < 1e-9, "{low} to {high}");
}
