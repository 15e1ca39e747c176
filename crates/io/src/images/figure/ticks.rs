//! Where an axis has ticks, and what they say.

use super::numerals::Round;

/// Ticks at values of the data, ascending.
#[derive(Default)]
pub(super) struct Ticks {
    pub major: Vec<(f64, String)>,
    pub minor: Vec<f64>,
}

/// The most labels that an axis gets, however long it is.
const MOST_LABELS: usize = 9;

/// The finest round ticks whose labels have room, as judged by `fits`.
pub(super) fn linear([low, high]: [f64; 2], fits: &dyn Fn(&Ticks) -> bool) -> Ticks {
    let largest = low.abs().max(high.abs());
    let multiples = |step: Round| {
        let [first, last] = [low, high].map(|limit| limit / step.value());
        // The slack keeps a tick that rounding has put just beyond an end.
        let slack = 1e-6;
        let range = (first - slack).ceil() as i64..=(last + slack).floor() as i64;
        range.map(move |index| Round {
            digits: index * step.digits,
            ..step
        })
    };
    Round::ladder(high / 20.0 - low / 20.0)
        // Finer steps are lost in the rounding of the limits.
        .filter(|step| step.value() >= (largest * 1e-14).max(f64::MIN_POSITIVE))
        .take_while(|step| step.value() / 2.0 <= high / 2.0 - low / 2.0)
        .map(|step| {
            let fine = match step.digits {
                5 => Round { digits: 1, ..step },
                2 => Round {
                    digits: 5,
                    exponent: step.exponent - 1,
                },
                _ => Round {
                    digits: 2,
                    exponent: step.exponent - 1,
                },
            };
            Ticks {
                major: multiples(step)
                    .map(|tick| (tick.value(), tick.label(largest)))
                    .collect(),
                minor: multiples(fine).map(Round::value).collect(),
            }
        })
        .find(|ticks| ticks.major.len() <= MOST_LABELS && fits(ticks))
        .unwrap_or_else(|| {
            let mut ends = Ticks::default();
            ends.major
                .extend([low, high].map(|end| (end, format!("{end:?}"))));
            if !fits(&ends) {
                ends.major.pop();
            }
            ends
        })
}

/// Powers of ten, with 2 and 5 between them on a short range. A still shorter one is [`linear`].
pub(super) fn log([low, high]: [f64; 2], fits: &dyn Fn(&Ticks) -> bool) -> Ticks {
    let decades = low.log10().floor() as i32..=high.log10().ceil() as i32;
    let within = |digits: &[i64], stride: i32| -> Vec<Round> {
        let exponents = decades.clone().filter(|exponent| exponent % stride == 0);
        exponents
            .flat_map(|exponent| digits.iter().map(move |&digits| Round { digits, exponent }))
            .filter(|tick| (low..=high).contains(&tick.value()))
            .collect()
    };
    let choices: [(&[i64], i32); 9] = [
        (&[1, 2, 5], 1),
        (&[1], 1),
        (&[1], 2),
        (&[1], 3),
        (&[1], 5),
        (&[1], 10),
        (&[1], 20),
        (&[1], 50),
        (&[1], 100),
    ];
    let has_powers = within(&[1], 1).len() >= 3;
    if within(&[1, 2, 5], 1).len() < 3 {
        return linear([low, high], fits);
    }
    choices
        .into_iter()
        .skip(usize::from(has_powers))
        .map(|(digits, stride)| {
            let minor = match stride {
                1 => within(&[1, 2, 3, 4, 5, 6, 7, 8, 9], 1),
                2..=5 => within(&[1], 1),
                _ => Vec::new(),
            };
            let major = within(digits, stride).into_iter();
            Ticks {
                major: major
                    .map(|tick| (tick.value(), tick.scientific()))
                    .collect(),
                minor: minor.into_iter().map(Round::value).collect(),
            }
        })
        .find(|ticks| (1..=MOST_LABELS).contains(&ticks.major.len()) && fits(ticks))
        .unwrap_or_else(|| linear([low, high], fits))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(ticks: Ticks) -> String {
        let labels: Vec<_> = ticks.major.into_iter().map(|(_, label)| label).collect();
        labels.join(" ")
    }

    #[test]
    fn linear_ticks_are_round_and_distinct() {
        for (limits, expected) in [
            ([-0.3, 0.3], "−0.3 −0.2 −0.1 0 0.1 0.2 0.3"),
            ([499e3, 501e3], "499000 499500 500000 500500 501000"),
            ([0.0, 1e-4], "0 2×10⁻⁵ 4×10⁻⁵ 6×10⁻⁵ 8×10⁻⁵ 10⁻⁴"),
            (
                [7.0, 7.0001],
                "7.00000 7.00002 7.00004 7.00006 7.00008 7.00010",
            ),
            ([1e21, 3e21], "10²¹ 1.5×10²¹ 2×10²¹ 2.5×10²¹ 3×10²¹"),
            ([1.0, 1.0 + f64::EPSILON], "1.0 1.0000000000000002"),
        ] {
            assert_eq!(labels(linear(limits, &|_| true)), expected);
        }
        assert_eq!(
            labels(linear([0.0, 10.0], &|ticks| ticks.major.len() < 4)),
            "0 5 10"
        );
    }

    #[test]
    fn log_ticks_suit_the_range() {
        for (limits, expected) in [
            ([1e-2, 300.0], "10⁻² 10⁻¹ 10⁰ 10¹ 10²"),
            ([1.0, 1e12], "10⁰ 10² 10⁴ 10⁶ 10⁸ 10¹⁰ 10¹²"),
            ([150.0, 3000.0], "2×10² 5×10² 10³ 2×10³"),
            ([2.0, 4.0], "2.0 2.5 3.0 3.5 4.0"),
        ] {
            assert_eq!(labels(log(limits, &|_| true)), expected);
        }
    }
}
