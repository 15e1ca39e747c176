//! The appearance of a range of bodies.

use std::ops::Range;

use crate::Result;
use crate::error::require;

/// The widest glow, as a standard deviation in pixels.
const MAX_GLOW: f64 = 12.0;

/// The doublings of the smoothed stars' summed light, from their `faintest` to white.
pub(super) const SMOOTHED_OCTAVES: f64 = 10.7;

/// The standard deviation of a body's core, in pixels.
const CORE: f64 = 0.45;

/// Gaussians are cut at three standard deviations.
pub(super) const MAX_TAPS: usize = 2 * (3.0 * MAX_GLOW) as usize + 1;

/// A range of bodies that are drawn in the same style.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Population {
    pub(super) bodies: Range<usize>,
    pub(super) color: [u8; 3],
    pub(super) style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Style {
    /// The fraction of a body's light in its glow. The rest is in its core.
    pub glow: f64,
    /// The glow's width, in units of the spacing that the bodies would have if they covered the
    /// picture evenly.
    spread: f64,
    /// The limits of that width, in pixels.
    widths: [f64; 2],
    /// The density at which brightness turns from linear to logarithmic, relative to an even cover.
    pub faintest: f64,
    /// The doublings of density from there to the full color; 0 for light that is summed first.
    pub octaves: f64,
    /// How fast it fades behind the light of the other populations; 0 for stars.
    pub recedes: f64,
}

impl Population {
    /// Stars: sharp, blue-white points.
    pub fn luminous(bodies: Range<usize>) -> Self {
        let style = Style {
            glow: 0.45,
            spread: 0.7,
            widths: [1.5, 3.5],
            faintest: 0.3,
            octaves: 9.5,
            recedes: 0.0,
        };
        Self {
            bodies,
            color: [135, 178, 255],
            style,
        }
    }

    /// Dark matter: a dim, red haze behind the stars.
    pub fn dark(bodies: Range<usize>) -> Self {
        let style = Style {
            glow: 0.99,
            spread: 2.5,
            widths: [1.5, MAX_GLOW],
            faintest: 0.7,
            octaves: 13.0,
            recedes: 1.0,
        };
        Self {
            bodies,
            color: [255, 40, 30],
            style,
        }
    }

    /// Sets the color, as red, green and blue.
    pub fn color(self, color: [u8; 3]) -> Self {
        Self { color, ..self }
    }

    /// The indices of the bodies.
    pub fn bodies(&self) -> Range<usize> {
        self.bodies.clone()
    }

    /// Their color, as red, green and blue.
    pub fn rgb(&self) -> [u8; 3] {
        self.color
    }

    /// Whether they are drawn as [dark matter](Self::dark).
    pub fn is_dark(&self) -> bool {
        self.style.recedes > 0.0
    }

    /// Adapts the style to a glow that is already smoothed over each body's neighbors.
    pub(super) fn smoothed(self, pixels: usize) -> Self {
        let style = match self.is_dark() {
            true => Style {
                glow: 1.0,
                widths: [2.5, 6.0],
                octaves: 12.0,
                recedes: 1.4,
                ..self.style
            },
            false => Style {
                // A few stars sparkle, but many would only be noise.
                glow: 1.0 - 0.35 / (1.0 + 16.0 * self.bodies.len() as f64 / pixels as f64),
                widths: [CORE; 2],
                faintest: 0.33,
                octaves: 0.0,
                ..self.style
            },
        };
        Self { style, ..self }
    }

    pub(super) fn check(&self, bodies: usize) -> Result<()> {
        let fits = self.bodies.start <= self.bodies.end && self.bodies.end <= bodies;
        require(
            fits,
            "a population",
            &self.bodies,
            format_args!("within 0..{bodies}"),
        )
    }

    /// The weights of the core and of the glow along one axis; each sums to 1.
    pub(super) fn taps(&self, pixels: usize) -> Vec<[f32; 2]> {
        let spacing = (pixels as f64 / self.bodies.len() as f64).sqrt();
        let [narrowest, widest] = self.style.widths;
        let glow = (self.style.spread * spacing).clamp(narrowest, widest);
        let reach = (3.0 * glow) as i32;
        let gaussians =
            |at: i32| [CORE, glow].map(|width| (-0.5 * (f64::from(at) / width).powi(2)).exp());
        let totals = [0, 1].map(|part| (-reach..=reach).map(|at| gaussians(at)[part]).sum::<f64>());
        (-reach..=reach)
            .map(|at| [0, 1].map(|part| (gaussians(at)[part] / totals[part]) as f32))
            .collect()
    }
}
