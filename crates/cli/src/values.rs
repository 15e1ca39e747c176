//! Parsers for the values of options. What they refuse is a usage error.

use std::fmt::Display;

use clap::CommandFactory;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use corpuscle::Scheme;
use corpuscle::projection::SphKernel;
use corpuscle_workflows::Axis;

pub const AXIS_SEPARATORS: [char; 4] = [',', 'x', 'X', '×'];

/// A parser of one of several names, each with its value and its help.
pub fn choice<V: Copy + Send + Sync>(
    choices: &'static [(&'static str, V, &'static str)],
) -> impl TypedValueParser<Value = V> {
    let names = choices.iter().map(|&(name, _, help)| match help {
        "" => PossibleValue::new(name),
        _ => PossibleValue::new(name).help(help),
    });
    PossibleValuesParser::new(names).try_map(|text| {
        let found = (choices.iter()).find(|choice| choice.0.eq_ignore_ascii_case(&text));
        found.map(|choice| choice.1).ok_or("unknown name")
    })
}

pub fn axis() -> impl TypedValueParser<Value = Axis> {
    choice(&[("x", Axis::X, ""), ("y", Axis::Y, ""), ("z", Axis::Z, "")])
}

pub fn scheme() -> impl TypedValueParser<Value = Scheme> {
    choice(&[
        ("ngp", Scheme::Ngp, "Nearest grid point: one node"),
        (
            "cic",
            Scheme::Cic,
            "Cloud in cell: two nodes along each axis",
        ),
        ("tsc", Scheme::Tsc, "Triangular-shaped cloud: three"),
        ("pcs", Scheme::Pcs, "Piecewise cubic spline: four"),
    ])
}

pub fn kernel() -> impl TypedValueParser<Value = SphKernel> {
    choice(&[
        ("cubic", SphKernel::CubicSpline, ""),
        ("quartic", SphKernel::QuarticSpline, ""),
        ("quintic", SphKernel::QuinticSpline, ""),
        ("wendland-c2", SphKernel::WendlandC2, ""),
        ("wendland-c4", SphKernel::WendlandC4, ""),
        ("wendland-c6", SphKernel::WendlandC6, ""),
    ])
}

/// One value for all axes, or one for each of two or three.
#[derive(Clone, Default, PartialEq)]
pub struct PerAxis<T>(pub Vec<T>);

/// A parser of up to three values with commas or `x` between them.
pub fn per_axis<T>(
    parse: fn(&str) -> Result<T, String>,
) -> impl Fn(&str) -> Result<PerAxis<T>, String> + Clone + Send + Sync {
    move |text| {
        let values = text.split(AXIS_SEPARATORS).map(parse);
        Some(PerAxis(values.collect::<Result<_, _>>()?))
            .filter(|values| values.0.len() <= 3)
            .ok_or("expected at most three values".into())
    }
}

pub fn count(text: &str) -> Result<usize, String> {
    let count = text.trim().parse().ok().filter(|&count| count > 0);
    count.ok_or_else(|| format!("`{text}` is not a positive whole number"))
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

/// An error as clap's, for a misuse that its rules cannot express.
pub fn usage_error(message: impl Display) -> anyhow::Error {
    crate::Arguments::command()
        .error(ErrorKind::InvalidValue, message)
        .into()
}
