//! Parsers for the values of options. What they refuse is a usage error.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use clap::error::ErrorKind;
use corpuscle::Scheme;

/// A line of sight.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    /// The horizontal and the vertical coordinate.
    pub fn across(self) -> [usize; 2] {
        match self {
            Self::X => [1, 2],
            Self::Y => [2, 0],
            Self::Z => [0, 1],
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum SchemeName {
    /// Nearest grid point: one node
    Ngp,
    /// Cloud in cell: two nodes along each axis
    Cic,
    /// Triangular-shaped cloud: three
    Tsc,
    /// Piecewise cubic spline: four
    Pcs,
}

impl SchemeName {
    pub fn name(self) -> &'static str {
        ["ngp", "cic", "tsc", "pcs"][self as usize]
    }
}

impl From<SchemeName> for Scheme {
    fn from(name: SchemeName) -> Self {
        [Self::Ngp, Self::Cic, Self::Tsc, Self::Pcs][name as usize]
    }
}

/// One value for all axes, or one for each of two or three.
#[derive(Clone)]
pub struct PerAxis<T>(Vec<T>);

impl<T: Copy> PerAxis<T> {
    /// How many there are, if each has its own value.
    pub fn axes(&self) -> Option<usize> {
        Some(self.0.len()).filter(|&len| len > 1)
    }

    pub fn along(&self, axes: usize) -> Vec<T> {
        self.0.iter().copied().cycle().take(axes).collect()
    }
}

/// A parser of up to three values with commas or `x` between them.
pub fn per_axis<T>(
    parse: fn(&str) -> Result<T, String>,
) -> impl Fn(&str) -> Result<PerAxis<T>, String> + Clone + Send + Sync {
    move |text| {
        let values = text.split([',', 'x', 'X', '×']).map(parse);
        Some(PerAxis(values.collect::<Result<_, _>>()?))
            .filter(|values| values.0.len() <= 3)
            .ok_or("expected at most three values".into())
    }
}

pub fn nodes(text: &str) -> Result<usize, String> {
    let nodes = text.trim().parse().ok().filter(|&nodes| nodes > 0);
    nodes.ok_or_else(|| format!("`{text}` is not a positive whole number"))
}

pub fn finite(text: &str) -> Result<f64, String> {
    let value = text
        .trim()
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite());
    value.ok_or_else(|| format!("`{text}` is not a finite number"))
}

pub fn not_negative(text: &str) -> Result<f64, String> {
    Some(finite(text)?)
        .filter(|&value| value >= 0.0)
        .ok_or("must not be negative".into())
}

pub fn positive(text: &str) -> Result<f64, String> {
    Some(finite(text)?)
        .filter(|&value| value > 0.0)
        .ok_or("must be positive".into())
}

/// `N` numbers with commas between them.
pub fn list<const N: usize>(text: &str) -> Result<[f64; N], String> {
    let values: Vec<f64> = text.split(',').map(finite).collect::<Result<_, _>>()?;
    values
        .try_into()
        .map_err(|_| format!("expected {N} numbers with commas between them"))
}

/// `FROM,TO`.
pub fn interval(text: &str) -> Result<Range<f64>, String> {
    list(text).map(|[from, to]| from..to)
}

/// `WxH`, or one number for a square.
pub fn size(text: &str) -> Result<(usize, usize), String> {
    let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    let side = |text: &str| {
        text.trim()
            .parse::<u16>()
            .ok()
            .filter(|&side| side > 0)
            .map(usize::from)
    };
    side(width)
        .zip(side(height))
        .ok_or("expected WxH or N, from 1 to 65535 pixels a side".into())
}

/// Whether `path` ends in one of `extensions`, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    extensions
        .iter()
        .any(|known| found.eq_ignore_ascii_case(known))
}

/// A parser of paths that end in one of `extensions`.
pub fn file_of_type(
    extensions: &'static [&'static str],
) -> impl Fn(&str) -> Result<PathBuf, String> + Clone + Send + Sync {
    move |text| {
        let path = PathBuf::from(text);
        if has_extension(&path, extensions) {
            return Ok(path);
        }
        Err(format!(
            "the name must end in .{}",
            extensions.join(" or .")
        ))
    }
}

/// An error as clap's, for a misuse that its rules cannot express.
pub fn usage_error(message: impl Display) -> anyhow::Error {
    crate::Arguments::command()
        .error(ErrorKind::InvalidValue, message)
        .into()
}
