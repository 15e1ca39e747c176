//! The integrals of the expansion, and the growth of small perturbations.

use super::Cosmology;
use crate::Result;
use crate::dynamics::block_steps::Expansion;
use crate::error::require;

/// A universe's expansion in a simulation's units, whose clock is the scale factor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Background {
    cosmology: Cosmology,
    hubble_constant: f64,
}

/// The growing mode of Lagrangian perturbation theory at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Growth {
    /// D₁, which is 1 today.
    pub factor: f64,
    /// d ln D₁ / d ln a.
    pub rate: f64,
    /// D₂/D₁², which is about −3/7.
    pub second_order: f64,
    /// d ln D₂ / d ln a.
    pub second_rate: f64,
}

impl Cosmology {
    /// For [`BlockSteps::expansion`](crate::BlockSteps::expansion), given H₀ in the simulation's units.
    pub fn expansion(&self, hubble_constant: f64) -> Background {
        Background {
            cosmology: *self,
            hubble_constant,
        }
    }

    /// The growth up to the scale factor `a`.
    pub fn growth(&self, a: f64) -> Result<Growth> {
        self.check(a)?;
        let ([first, slope, second, second_slope], [today, ..]) = (self.grow(a), self.grow(1.0));
        Ok(Growth {
            factor: first / today,
            rate: slope / first,
            second_order: second / (first * first),
            second_rate: second_slope / second,
        })
    }

    /// D₁, D₂ and their derivatives by ln a, by Runge and Kutta's method from when matter dominates.
    fn grow(&self, end: f64) -> [f64; 4] {
        const STEPS: u32 = 2000;
        let rates = |log_a: f64, [first, slope, second, second_slope]: [f64; 4]| {
            let a = log_a.exp();
            let matter = self.omega_matter / self.scaled_density(a);
            let drag = 2.0 - 1.5 * matter - self.omega_curvature() * a / self.scaled_density(a);
            let pull = [first, second - first * first].map(|source| 1.5 * matter * source);
            [
                slope,
                pull[0] - drag * slope,
                second_slope,
                pull[1] - drag * second_slope,
            ]
        };
        let start = 1e-7 * end.min(1.0);
        let (step, square) = (
            (end / start).ln() / f64::from(STEPS),
            -3.0 / 7.0 * start * start,
        );
        let plus = |from: [f64; 4], factor: f64, rate: [f64; 4]| {
            [0, 1, 2, 3].map(|at| from[at] + factor * rate[at])
        };
        (0..STEPS).fold([start, start, square, 2.0 * square], |state, index| {
            let at = start.ln() + f64::from(index) * step;
            let first = rates(at, state);
            let second = rates(at + 0.5 * step, plus(state, 0.5 * step, first));
            let third = rates(at + 0.5 * step, plus(state, 0.5 * step, second));
            let fourth = rates(at + step, plus(state, step, third));
            plus(
                state,
                step / 6.0,
                plus(plus(first, 1.0, fourth), 2.0, plus(second, 1.0, third)),
            )
        })
    }
}

impl Background {
    /// dτ / d ln a, which is 1/(aH).
    fn conformal_rate(&self, a: f64) -> f64 {
        (a / self.cosmology.scaled_density(a)).sqrt() / self.hubble_constant
    }

    /// ∫ aᵖ dτ, by Gauss's rule of three points on pieces of ln a.
    fn integral(&self, from: f64, to: f64, power: i32) -> f64 {
        let span = (to / from).ln();
        let pieces = (span.abs() / 0.05).ceil().max(1.0);
        let at = |piece: f64| {
            let a = from * (span * piece / pieces).exp();
            a.powi(power) * self.conformal_rate(a)
        };
        let offset = 0.15f64.sqrt();
        let of_piece = |piece: u32| {
            let middle = f64::from(piece) + 0.5;
            5.0 * (at(middle - offset) + at(middle + offset)) + 8.0 * at(middle)
        };
        (0..pieces as u32).map(of_piece).sum::<f64>() * span / (18.0 * pieces)
    }
}

impl Expansion for Background {
    fn check(&self, time: f64) -> Result<()> {
        let rate = self.hubble_constant;
        require(
            rate > 0.0 && rate.is_finite(),
            "the Hubble constant",
            rate,
            "positive and finite",
        )?;
        self.cosmology.check(time)
    }

    fn scale_factor(&self, time: f64) -> f64 {
        time
    }

    fn kick(&self, from: f64, to: f64) -> f64 {
        self.integral(from, to, 0)
    }

    fn drift(&self, from: f64, to: f64) -> f64 {
        self.integral(from, to, -1)
    }

    /// By Newton's method in √a, to which τ is proportional while matter dominates.
    fn after(&self, from: f64, conformal_time: f64) -> f64 {
        (0..8).fold(from, |a, _| {
            a * (1.0 + 0.5 * (conformal_time - self.kick(from, a)) / self.conformal_rate(a)).powi(2)
        })
    }
}
