//! Units as astronomers write them, such as `Msun/pc^2` and `ckpc/h`.

use std::fmt;
use std::str::FromStr;

use corpuscle_io::snapshot::{Header, Units};

use super::{PARSEC_IN_CM, Stored, names};
use crate::{Error, Result};

const YEAR_IN_S: f64 = 365.25 * 86_400.0;
const SUN_IN_G: f64 = 1.988_41e33;

/// The places in [`Unit::powers`]. A comoving length is a physical one over the scale factor.
const LENGTH: usize = 0;
const MASS: usize = 1;
const TIME: usize = 2;
const TEMPERATURE: usize = 3;
const SCALE_FACTOR: usize = 4;
const HUBBLE: usize = 5;

/// Each name with what it measures, and its size in cgs.
const KNOWN: [(&str, usize, f64); 19] = [
    ("cm", LENGTH, 1.0),
    ("m", LENGTH, 1e2),
    ("km", LENGTH, 1e5),
    ("au", LENGTH, 1.495_978_707e13),
    ("pc", LENGTH, PARSEC_IN_CM),
    ("kpc", LENGTH, 1e3 * PARSEC_IN_CM),
    ("Mpc", LENGTH, 1e6 * PARSEC_IN_CM),
    ("Gpc", LENGTH, 1e9 * PARSEC_IN_CM),
    ("g", MASS, 1.0),
    ("kg", MASS, 1e3),
    ("Msun", MASS, SUN_IN_G),
    ("Msol", MASS, SUN_IN_G),
    ("M☉", MASS, SUN_IN_G),
    ("s", TIME, 1.0),
    ("yr", TIME, YEAR_IN_S),
    ("Myr", TIME, 1e6 * YEAR_IN_S),
    ("Gyr", TIME, 1e9 * YEAR_IN_S),
    ("K", TEMPERATURE, 1.0),
    ("h", HUBBLE, 1.0),
];

/// The usual name of a length, or of a mass, of about this size in cgs.
pub fn name_of(cgs: f64, is_length: bool) -> Option<&'static str> {
    let kind = if is_length { LENGTH } else { MASS };
    let is_close = |unit: &&(_, _, f64)| unit.1 == kind && (cgs / unit.2 - 1.0).abs() < 2e-3;
    KNOWN.iter().rfind(is_close).map(|unit| unit.0)
}

/// A product of powers of named units. It parses from text such as `1e10 Msun/h`, `g/cm^3` or
/// `(Msun/h) / (ckpc/h)**2`. A length is physical unless it has a `c` before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    name: String,
    cgs: f64,
    powers: [i32; 6],
}

impl Unit {
    fn one() -> Self {
        Self {
            name: String::new(),
            cgs: 1.0,
            powers: [0; 6],
        }
    }

    fn times(mut self, other: &Self, power: i32) -> Self {
        self.cgs *= other.cgs.powi(power);
        for (own, other) in self.powers.iter_mut().zip(other.powers) {
            *own = own.saturating_add(other.saturating_mul(power));
        }
        self
    }

    fn named(name: &str) -> Option<Self> {
        let find = |name: &str| (KNOWN.iter()).find(|unit| unit.0.eq_ignore_ascii_case(name));
        let length_after =
            |prefix| find(name.strip_prefix(prefix)?).filter(|unit| unit.1 == LENGTH);
        let physical = find(name).or(length_after('p'));
        let &(_, kind, cgs) = physical.or(length_after('c'))?;
        let mut unit = Self { cgs, ..Self::one() };
        unit.powers[kind] = 1;
        unit.powers[SCALE_FACTOR] = physical.is_none().into();
        Some(unit)
    }

    /// The file's unit of mass to the power `mass`, times its unit of length to the power `length`.
    pub(crate) fn of_file(header: &Header, mass: i32, length: i32) -> Option<Self> {
        let units = header.units?;
        let mut powers = [0; 6];
        (powers[LENGTH], powers[MASS]) = (length, mass);
        let [of_mass, of_length] =
            [Stored::Mass, Stored::Length].map(|of| of.exponents(header).map(|power| power as i32));
        powers[SCALE_FACTOR] = length * of_length[0];
        powers[HUBBLE] = mass * of_mass[1] + length * of_length[1];
        let name = match (names(header), mass, length) {
            (Some((name, _)), 0, 1) | (Some((_, name)), 1, 0) => name,
            (Some((of_length, of_mass)), 1, -3 | -2) => {
                let power = if length == -3 { '³' } else { '²' };
                match of_length.contains('/') {
                    true => format!("({of_mass}) / ({of_length}){power}"),
                    false => format!("{of_mass} / {of_length}{power}"),
                }
            }
            _ => "code units".to_owned(),
        };
        Some(Self {
            name,
            cgs: units.mass_g.powi(mass) * units.length_cm.powi(length),
            powers,
        })
    }

    /// That of the stored density, whose factors may differ from those of a mass over a volume.
    pub(crate) fn of_density(header: &Header) -> Option<Self> {
        let (mut unit, stated) = (
            Self::of_file(header, 1, -3)?,
            Stored::Density.exponents(header).map(|power| power as i32),
        );
        if unit.powers[SCALE_FACTOR..] != stated {
            unit.powers[SCALE_FACTOR..].copy_from_slice(&stated);
            unit.name = "code units".to_owned();
        }
        Some(unit)
    }

    /// Takes its lengths as comoving, however they were written.
    pub(crate) fn comoving(mut self) -> Self {
        self.powers[SCALE_FACTOR] = self.powers[LENGTH];
        self
    }

    /// How many of `other` make one of this, at the file's time.
    pub(crate) fn in_terms_of(&self, other: &Self, header: &Header) -> Result<f64> {
        ensure!(
            self.powers[..SCALE_FACTOR] == other.powers[..SCALE_FACTOR],
            "`{self}` cannot be converted to `{other}`, which measures something else"
        );
        let excess = |index: usize| self.powers[index].saturating_sub(other.powers[index]);
        let a = header.cosmology.map_or(1.0, |known| known.scale_factor);
        let h = header.cosmology.and_then(|known| known.hubble_parameter);
        ensure!(
            h.is_some() || excess(HUBBLE) == 0,
            "converting `{self}` to `{other}` takes h, which the file does not give"
        );
        Ok(self.cgs / other.cgs
            * a.powi(excess(SCALE_FACTOR))
            * h.unwrap_or(1.0).powi(excess(HUBBLE)))
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.name)
    }
}

/// Takes the longest start of `text` that is a finite number, as `1e10` of `1e10Msun`.
fn take_number(text: &mut &str) -> Option<f64> {
    let is_part = |letter: char| letter.is_ascii_digit() || ".eE+-".contains(letter);
    let longest = text.find(|letter| !is_part(letter)).unwrap_or(text.len());
    let parse = |len: usize| Some((len, text[..len].parse::<f64>().ok()?));
    let (len, number) = (1..=longest).rev().find_map(parse)?;
    *text = &text[len..];
    number.is_finite().then_some(number)
}

/// Takes factors up to the end or to a closing parenthesis. A slash divides by the next one alone.
fn take_product(text: &mut &str, may_nest: bool) -> Option<Unit> {
    let mut product = None;
    loop {
        *text = text.trim_start_matches([' ', '*']);
        if text.is_empty() || text.starts_with(')') {
            return product;
        }
        let sign = if text.starts_with('/') { -1 } else { 1 };
        *text = text.strip_prefix('/').unwrap_or(text).trim_start();
        let factor = if let Some(inside) = text.strip_prefix('(').filter(|_| may_nest) {
            *text = inside;
            let factor = take_product(text, false)?;
            *text = text.strip_prefix(')')?;
            factor
        } else if let Some(cgs) = take_number(text) {
            Unit { cgs, ..Unit::one() }
        } else {
            let end = text.find(|letter: char| !letter.is_alphabetic() && letter != '☉');
            let name;
            (name, *text) = text.split_at(end.unwrap_or(text.len()));
            Unit::named(name)?
        };
        let is_raised = text.starts_with('^');
        *text = text.strip_prefix('^').unwrap_or(text);
        let power = take_number(text).or((!is_raised).then_some(1.0))?;
        let power = Some(power).filter(|power| power.fract() == 0.0 && power.abs() < 100.0)?;
        product = Some((product.unwrap_or_else(Unit::one)).times(&factor, sign * power as i32));
    }
}

impl FromStr for Unit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let spellings = [("**", "^"), ("⁻", "-"), ("²", "2"), ("³", "3")];
        let plain =
            (spellings.iter()).fold(name.to_owned(), |text, (from, to)| text.replace(from, to));
        let mut text = plain.as_str();
        match take_product(&mut text, true) {
            Some(unit) if text.is_empty() && unit.cgs.is_normal() && unit.cgs > 0.0 => Ok(Self {
                name: name.trim().to_owned(),
                ..unit
            }),
            _ => Err(Error::Settings(format!(
                "`{name}` is not a unit such as Msun/pc^2 or ckpc/h; the known ones are {}",
                KNOWN.map(|unit| unit.0).join(", ")
            ))),
        }
    }
}

/// A positive length. It converts from a number, which is in the file's units, and parses from one
/// or from text such as `30kpc`.
#[derive(Clone, Debug, PartialEq)]
pub struct Length {
    number: f64,
    unit: Option<Unit>,
}

impl From<f64> for Length {
    fn from(number: f64) -> Self {
        Self { number, unit: None }
    }
}

impl FromStr for Length {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut rest = text.trim();
        let number = take_number(&mut rest).unwrap_or(f64::NAN);
        ensure_settings!(
            number > 0.0,
            "must be positive, and finite: a number, or a length such as 30kpc"
        );
        let unit = (!rest.is_empty())
            .then(|| rest.parse::<Unit>())
            .transpose()?;
        ensure_settings!(
            (unit.iter()).all(|unit| unit.powers[..SCALE_FACTOR] == [1, 0, 0, 0]),
            "`{text}` is not a length"
        );
        Ok(Self { number, unit })
    }
}

impl Length {
    /// In the file's units.
    pub(crate) fn resolve(length: &Option<Self>, header: &Header) -> Result<Option<f64>> {
        let Some(Self { number, unit }) = length else {
            return Ok(None);
        };
        let factor = match unit {
            Some(unit) => {
                unit.in_terms_of(&super::require(Unit::of_file(header, 0, 1))?, header)?
            }
            None => 1.0,
        };
        Ok(Some(number * factor))
    }
}

/// A file's units from `gadget`, or from those of length, mass and velocity, as in
/// `kpc,1e10Msun,km/s`. As in a header, they leave out the factors of a and h.
pub fn parse_file_units(text: &str) -> Result<Units> {
    if text.eq_ignore_ascii_case("gadget") {
        return Ok(Units::GADGET);
    }
    let units: Vec<Unit> = text.split(',').map(str::parse).collect::<Result<_>>()?;
    let expected = [[1, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0], [1, 0, -1, 0, 0, 0]];
    ensure_settings!(
        units.iter().map(|unit| unit.powers).eq(expected),
        "expected `gadget`, or a length, a mass and a velocity without h, as in kpc,1e10Msun,km/s"
    );
    Ok(Units::new(units[0].cgs, units[1].cgs, units[2].cgs))
}

#[test]
fn spellings_of_one_unit_agree() -> Result<()> {
    let (header, cgs) = (Header::default(), "g/cm^2".parse()?);
    for text in [
        "Msun/pc^2",
        "msun / pc**2",
        "Msol pc^-2",
        "M☉ / pc²",
        "Msun*pc-2",
        "1e6Msun/kpc2",
        "10^6 Msun / (kpc kpc)",
        "(Msun/h) / (pc/h)^2 / h",
    ] {
        let size = text.parse::<Unit>()?.in_terms_of(&cgs, &header)?;
        assert!((size / 2.088_357e-4 - 1.0).abs() < 1e-6, "{text}: {size}");
    }
    for text in [
        "", "furlong", "pc^", "pc^0.5", "(pc", "pc)", "pc/", "0 pc", "cMsun", "((pc))",
    ] {
        assert!(text.parse::<Unit>().is_err(), "{text}");
    }
    for text in ["kpc", "-1kpc", "0", "1e999", "3Msun", "3,5kpc"] {
        assert!(text.parse::<Length>().is_err(), "{text}");
    }
    Ok(())
}
