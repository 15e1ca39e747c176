//! Curves on logarithmic axes.

use super::layout::{Layout, Side};
use super::page::{Area, Mark};
use super::pen::Pen;
use super::{Figure, ticks};
use crate::picture::Picture;
use crate::{Error, Result};

const PANEL: [usize; 2] = [960, 680];
const EM: f32 = 26.0;
/// Lengths in pixels.
const STROKE: f32 = 2.4;
const DOT: f32 = 4.5;
/// Blue, orange, green and purple, which differ in lightness too.
const COLORS: [[u8; 3]; 4] = [
    [20, 80, 160],
    [230, 130, 20],
    [40, 150, 110],
    [150, 70, 160],
];
const GRAY: [u8; 3] = [110; 3];

/// A log-log plot with a legend.
///
/// A negative value is drawn by its size, as a ring that no line joins. Zero leaves a gap.
///
/// ```no_run
/// use corpuscle_io::figure::LogPlot;
///
/// let plot = LogPlot::new("k", "P(k)").curve("matter", &[0.1, 0.2, 0.3], &[900.0, 400.0, 250.0]);
/// plot.level("shot noise", 8.0).figure()?.save("power.pdf")?;
/// # Ok::<(), corpuscle_io::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct LogPlot<'a> {
    axes: [&'a str; 2],
    title: &'a str,
    curves: Vec<(&'a str, [&'a [f64]; 2])>,
    levels: Vec<(&'a str, f64)>,
}

/// A logarithmic axis, by the exponents at its ends.
struct Decades([f64; 2]);

impl Decades {
    /// With a margin around the sizes of all `values` but zero.
    fn around(values: impl Iterator<Item = f64>) -> Self {
        let exponents = values
            .filter(|&value| value != 0.0)
            .map(|value| value.abs().log10());
        let ends = exponents.map(|exponent| [exponent; 2]);
        let [low, high] =
            (ends.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])).unwrap_or([0.0; 2]);
        let margin = (0.04 * (high - low)).max(0.15 - 0.5 * (high - low));
        Self([
            (low - margin).clamp(-307.0, 307.0),
            (high + margin).clamp(-306.0, 308.0),
        ])
    }

    /// From 0 to 1 along the axis.
    fn level(&self, value: f64) -> f64 {
        (value.abs().log10() - self.0[0]) / (self.0[1] - self.0[0])
    }
}

impl<'a> LogPlot<'a> {
    /// An empty plot, with the names of its axes.
    pub fn new(horizontal: &'a str, vertical: &'a str) -> Self {
        Self {
            axes: [horizontal, vertical],
            title: "",
            curves: Vec::new(),
            levels: Vec::new(),
        }
    }

    /// Sets the line above the plot.
    pub fn title(mut self, title: &'a str) -> Self {
        self.title = title;
        self
    }

    /// Adds a curve, under the earlier ones. The colors repeat after four.
    pub fn curve(mut self, name: &'a str, x: &'a [f64], y: &'a [f64]) -> Self {
        self.curves.push((name, [x, y]));
        self
    }

    /// Adds a dashed horizontal line.
    pub fn level(mut self, name: &'a str, y: f64) -> Self {
        self.levels.push((name, y));
        self
    }

    /// The [`figure`](Self::figure) as a picture.
    pub fn draw(&self) -> Result<Picture> {
        self.figure()?.picture()
    }

    /// Lays out the plot. Fails unless all values are finite, every x and every level is positive,
    /// and each curve has as many y as x.
    pub fn figure(&self) -> Result<Figure> {
        self.check()?;
        let values = |axis: usize| {
            self.curves
                .iter()
                .flat_map(move |curve| curve.1[axis])
                .copied()
        };
        let heights = values(1).chain(self.levels.iter().map(|level| level.1));
        let axes = [Decades::around(values(0)), Decades::around(heights)];
        let across = |x: f64| (axes[0].level(x) * PANEL[0] as f64) as f32;
        let down = |y: f64| ((1.0 - axes[1].level(y)) * PANEL[1] as f64) as f32;

        let mut layout = Layout::new(EM)?;
        let panel = Area {
            corner: [0, 0],
            size: PANEL.map(|side| side as i64),
        };
        layout.frame(panel, Mark::Fill([255; 3], 1.0));
        for &(_, y) in &self.levels {
            let mut pen = Pen::new(PANEL);
            pen.dashes(down(y), STROKE);
            layout.page.put(panel, Mark::Text(GRAY, pen.finish()));
        }
        for (index, (_, [x, y])) in self.curves.iter().enumerate().rev() {
            let (mut pen, mut last) = (Pen::new(PANEL), None);
            for (&x, &y) in x.iter().zip(*y) {
                let here = [across(x), down(y)];
                if y < 0.0 {
                    pen.ring(here, DOT);
                } else if y > 0.0 {
                    pen.line(last.unwrap_or(here), here, STROKE);
                    // Dots that overlap would only thicken the line.
                    if last.is_none_or(|last| (here[0] - last[0]).abs() > 2.0 * DOT) {
                        pen.dot(here, DOT);
                    }
                }
                last = (y > 0.0).then_some(here);
            }
            let color = COLORS[index % COLORS.len()];
            layout.page.put(panel, Mark::Text(color, pen.finish()));
        }
        for (axis, side) in [Side::Bottom, Side::Left].into_iter().enumerate() {
            let level = |value| axes[axis].level(value);
            let limits = axes[axis].0.map(|exponent| 10f64.powf(exponent));
            let ticks = ticks::log(limits, &layout.fits(panel, side, &level));
            layout.axis(panel, side, &ticks, &level, self.axes[axis]);
        }
        self.legend(&mut layout, panel, values(1).any(|y| y < 0.0));
        layout.title(panel, self.title);
        Ok(Figure(layout.page))
    }

    fn check(&self) -> Result<()> {
        let positive = |value: &f64| value.is_finite() && *value > 0.0;
        for (name, [x, y]) in &self.curves {
            let problem = if x.len() != y.len() {
                format!("{} x and {} y; give as many of each", x.len(), y.len())
            } else if let Some(x) = x.iter().find(|x| !positive(x)) {
                format!("x = {x}; a logarithmic axis takes positive numbers")
            } else if let Some(y) = y.iter().find(|y| !y.is_finite()) {
                format!("y = {y}; values must be finite")
            } else {
                continue;
            };
            return Err(Error::invalid(format!("the curve `{name}` has {problem}")));
        }
        match self.levels.iter().find(|level| !positive(&level.1)) {
            Some((name, y)) => Err(Error::invalid(format!(
                "the level `{name}` is {y}; a logarithmic axis takes positive numbers"
            ))),
            None => Ok(()),
        }
    }

    /// Beside the panel, where it hides nothing.
    fn legend(&self, layout: &mut Layout, panel: Area, has_negatives: bool) {
        let size = [1.6 * EM, 1.4 * EM];
        let middle = size.map(|side| 0.5 * side);
        let mut corner = [panel.end(0) + layout.ems(0.8), 0];
        let mut entry = |name: &str, color, draw: &dyn Fn(&mut Pen)| {
            let mut pen = Pen::new(size.map(|side| side as usize));
            draw(&mut pen);
            let size = size.map(|side| side as i64);
            let sample = Area { corner, size };
            layout.page.put(sample, Mark::Text(color, pen.finish()));
            let place = [sample.end(0) + layout.ems(0.4), corner[1] + size[1] / 2];
            layout.label(name, place, [0.0, 0.5]);
            corner[1] += size[1];
        };
        for ((name, _), &color) in self.curves.iter().zip(COLORS.iter().cycle()) {
            entry(name, color, &|pen| {
                pen.line([0.0, middle[1]], [size[0], middle[1]], STROKE);
                pen.dot(middle, DOT);
            });
        }
        for (name, _) in &self.levels {
            entry(name, GRAY, &|pen| pen.dashes(middle[1], STROKE));
        }
        if has_negatives {
            entry("negative", GRAY, &|pen| pen.ring(middle, DOT));
        }
    }
}
