//! Writes a round footprint F(x, y) as Σₖ uₖ(x) u_{K−1−k}(y), with no factor negative.
//!
//! Each term is confined to a rectangle inscribed in the support, so the sum is zero outside it.
//! The factors are fitted by the multiplicative updates of non-negative matrix factorization.

use std::f64::consts::FRAC_PI_2;

use corpuscle_kernels::imaging::projection::{INTERVALS, Node, QUANTUM, TERMS_PER_PASS};
use rayon::prelude::*;

/// Samples from the center to the edge.
const SAMPLES: usize = 64;

/// The iterations of a fit from scratch, and of one that starts from a similar footprint's factors.
const ITERATIONS: [usize; 2] = [250, 25];

/// The number of consecutive fits on one thread, each starting from the previous one.
const CHAIN: usize = 16;

/// A footprint of unit weight and unit support.
pub(super) struct Shape {
    /// Indexed `[pass][node]`.
    pub nodes: Vec<Node>,
    /// Its standard deviation along an axis.
    pub spread: f64,
}

type Samples = [f64; SAMPLES];

fn place(sample: usize) -> f64 {
    (sample as f64 + 0.5) / SAMPLES as f64
}

/// Improves `factors`, or starts them if they are empty.
fn fit(factors: &mut Vec<Samples>, terms: usize, profile: impl Fn(f64) -> f64) {
    let target: Vec<Samples> = (0..SAMPLES)
        .map(|i| std::array::from_fn(|j| profile(place(i).hypot(place(j)))))
        .collect();
    // The rectangles' corners lie on the circle, at even angles between these.
    let flattest = if terms == TERMS_PER_PASS { 0.35 } else { 0.22 };
    let start = |term: usize| {
        let half_width =
            (flattest + (FRAC_PI_2 - 2.0 * flattest) * term as f64 / (terms - 1) as f64).cos();
        std::array::from_fn(|i| {
            (1.0 - (place(i) / half_width).powi(2)).max(0.0) * target[i][0].sqrt()
        })
    };
    let iterations = ITERATIONS[usize::from(!factors.is_empty())];
    if factors.is_empty() {
        factors.extend((0..terms).map(start));
    }

    for _ in 0..iterations {
        let partners: Vec<Samples> = factors.iter().rev().copied().collect();
        let totals: Vec<f64> = partners
            .iter()
            .map(|partner| partner.iter().sum())
            .collect();
        for (i, target) in target.iter().enumerate() {
            let mut ratio = [f64::MIN_POSITIVE.sqrt(); SAMPLES];
            for (factor, partner) in factors.iter().zip(&partners) {
                ratio
                    .iter_mut()
                    .zip(partner)
                    .for_each(|(sum, partner)| *sum += factor[i] * partner);
            }
            ratio
                .iter_mut()
                .zip(target)
                .for_each(|(sum, target)| *sum = target / *sum);
            for ((factor, partner), total) in factors.iter_mut().zip(&partners).zip(&totals) {
                // Eight sums side by side, which the compiler may vectorize.
                let mut gains = [0.0; 8];
                for (ratio, partner) in ratio
                    .as_chunks::<8>()
                    .0
                    .iter()
                    .zip(partner.as_chunks::<8>().0)
                {
                    gains = std::array::from_fn(|lane| gains[lane] + ratio[lane] * partner[lane]);
                }
                let gain: f64 = gains.iter().sum();
                // The square root, because each factor appears on both sides of the product.
                factor[i] *= (gain / total).sqrt();
            }
        }
    }
}

/// A factor's weight in each interval of the table, by linear interpolation.
fn intervals(factor: &Samples) -> Vec<f64> {
    let sample = |index: usize| factor.get(index).copied().unwrap_or(0.0);
    let interval = |index: usize| {
        let at = (interval_middle(index).abs() * SAMPLES as f64 - 0.5).max(0.0);
        sample(at as usize) * (1.0 - at.fract()) + sample(at as usize + 1) * at.fract()
    };
    (0..INTERVALS).map(interval).collect()
}

fn interval_middle(index: usize) -> f64 {
    (2 * index + 1) as f64 / INTERVALS as f64 - 1.0
}

/// Splits `product` into two nearly equal multiples of the tables' quantum. Rounding its square
/// root instead would change the footprint's weight by 10⁻⁶.
fn split_in_quanta(product: f64) -> [f64; 2] {
    let product = product / (QUANTUM * QUANTUM);
    let root = product.sqrt().floor() + 1.0;
    let miss = |[a, b]: &[f64; 2]| (a * b - product).abs();
    // Over this many steps the remainder of the division runs through its whole range.
    let best = (0..=root.sqrt() as u32)
        .map(|step| root + f64::from(step))
        .map(|larger| [larger, (product / larger).round()])
        .min_by(|a, b| miss(a).total_cmp(&miss(b)));
    best.expect("the range holds 0").map(|part| part * QUANTUM)
}

impl Shape {
    /// `profile(index, distance)` gives each of `count` footprints up to a constant factor.
    /// Neighbors are alike, so each fit starts from the one before.
    pub fn series(
        count: usize,
        passes: usize,
        profile: impl Fn(usize, f64) -> f64 + Sync,
    ) -> Vec<Self> {
        let (terms, profile) = (passes * TERMS_PER_PASS, &profile);
        let chain = |first: usize| {
            let mut factors = Vec::new();
            (first..count.min(first + CHAIN)).map(move |index| {
                fit(&mut factors, terms, |distance| profile(index, distance));
                Self::new(passes, &factors)
            })
        };
        (0..count)
            .into_par_iter()
            .step_by(CHAIN)
            .flat_map_iter(chain)
            .collect()
    }

    fn new(passes: usize, factors: &[Samples]) -> Self {
        let terms = factors.len();
        let mut factors: Vec<Vec<f64>> = factors.iter().map(intervals).collect();
        let totals: Vec<f64> = factors.iter().map(|factor| factor.iter().sum()).collect();
        let weights: Vec<f64> = totals
            .iter()
            .zip(totals.iter().rev())
            .map(|(a, b)| a * b)
            .collect();
        let whole: f64 = weights.iter().sum();

        let mut variance = 0.0;
        for (term, factor) in factors.iter_mut().enumerate() {
            // Only the product of a factor and its partner matters.
            let parts = split_in_quanta(weights[term] / whole);
            let side = usize::from(2 * term >= terms);
            for (index, value) in factor.iter_mut().enumerate() {
                *value *= parts[side] / totals[term];
                variance += *value * parts[1 - side] * interval_middle(index).powi(2);
            }
        }

        let mut nodes = Vec::new();
        for pass in 0..passes {
            // Each pass holds two factors and their partners.
            let chosen = [
                2 * pass,
                2 * pass + 1,
                terms - 2 - 2 * pass,
                terms - 1 - 2 * pass,
            ];
            let mut sums = [0.0; 4];
            for index in 0..=INTERVALS {
                let below = sums;
                sums =
                    [0, 1, 2, 3].map(|k| sums[k] + factors[chosen[k]].get(index).unwrap_or(&0.0));
                nodes.push(Node::new(below, sums));
            }
        }
        Self {
            nodes,
            spread: variance.sqrt(),
        }
    }
}
