//! Round numbers, and how they are written.

/// `digits` × 10^`exponent`. Integers keep binary rounding out of the labels.
#[derive(Clone, Copy)]
pub(super) struct Round {
    pub digits: i64,
    pub exponent: i32,
}

impl Round {
    /// 1, 2 and 5 times the powers of ten, from the decade of `value` upward.
    pub fn ladder(value: f64) -> impl Iterator<Item = Self> {
        let first = value.log10().floor().clamp(-324.0, 308.0) as i32;
        (first..=308).flat_map(|exponent| [1, 2, 5].map(|digits| Self { digits, exponent }))
    }

    pub fn value(self) -> f64 {
        // Parsing rounds correctly, and `powi` does not.
        let text = format!("{}e{}", self.digits, self.exponent);
        text.parse().unwrap_or(f64::NAN)
    }

    /// Written out, unless numbers the size of `largest` would be mostly zeros.
    pub fn label(self, largest: f64) -> String {
        let short = self.exponent <= 0 || largest < 1e6;
        if self.digits == 0 {
            "0".to_owned()
        } else if short && largest >= 1e-3 {
            self.decimal()
        } else {
            self.scientific()
        }
    }

    fn decimal(self) -> String {
        let digits = self.digits.unsigned_abs().to_string();
        let places = self.exponent.unsigned_abs() as usize;
        if self.exponent >= 0 {
            return format!("{}{digits}{}", self.sign(), "0".repeat(places));
        }
        let digits = format!("{digits:0>width$}", width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        format!("{}{whole}.{fraction}", self.sign())
    }

    pub fn scientific(self) -> String {
        let digits = self.digits.unsigned_abs().to_string();
        let power = superscript(self.exponent + digits.len() as i32 - 1);
        let (first, rest) = digits.split_at(1);
        let sign = self.sign();
        match (first, rest.trim_end_matches('0')) {
            ("1", "") => format!("{sign}10{power}"),
            (_, "") => format!("{sign}{first}×10{power}"),
            (_, rest) => format!("{sign}{first}.{rest}×10{power}"),
        }
    }

    fn sign(self) -> &'static str {
        if self.digits < 0 { "−" } else { "" }
    }
}

fn superscript(number: i32) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |sign: char| {
        sign.to_digit(10)
            .map_or('⁻', |digit| DIGITS[digit as usize])
    };
    number.to_string().chars().map(raise).collect()
}
