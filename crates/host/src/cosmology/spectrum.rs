//! The linear power spectrum of matter today.

use std::f64::consts::PI;

use super::{Cosmology, eisenstein_hu};
use crate::Result;
use crate::error::{require, require_len};

/// P(k) of linear theory at z = 0, in (Mpc/h)³ for k in h/Mpc. Between its rows it is a power law.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearSpectrum {
    /// ln k and ln P, in ascending order of k.
    rows: Vec<[f64; 2]>,
}

impl LinearSpectrum {
    /// From a table, such as CAMB's or CLASS's, with its rows in any order.
    pub fn table(k: &[f64], power: &[f64]) -> Result<Self> {
        require_len("values of P(k)", power.len(), k.len())?;
        for (row, (&k, &power)) in k.iter().zip(power).enumerate() {
            let is_usable = [k, power]
                .iter()
                .all(|value| *value > 0.0 && value.is_finite());
            let found = format_args!("{k} and {power} in row {}", row + 1);
            require(
                is_usable,
                "each k and P(k)",
                found,
                "positive and finite, and no logarithm",
            )?;
        }
        let mut rows = Vec::from_iter(k.iter().zip(power).map(|(k, power)| [k.ln(), power.ln()]));
        rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
        rows.dedup();
        require(
            rows.len() >= 2,
            "the number of rows of P(k)",
            rows.len(),
            "at least 2",
        )?;
        for [first, second] in rows.array_windows() {
            let twice = format_args!("{:.6e} for two different P(k)", first[0].exp());
            require(first[0] < second[0], "each k", twice, "in the table once")?;
        }
        Ok(Self { rows })
    }

    /// The fit of Eisenstein and Hu (1998), with the cosmology's σ₈, for k from 10⁻⁶ to 10⁶.
    pub fn eisenstein_hu(cosmology: &Cosmology) -> Result<Self> {
        cosmology.check(1.0)?;
        let &Cosmology {
            omega_matter,
            omega_baryon,
            hubble_parameter,
            spectral_index,
            sigma_8,
            ..
        } = cosmology;
        let is_part = omega_baryon > 0.0 && omega_baryon < omega_matter;
        require(
            is_part,
            "Ω of baryons",
            omega_baryon,
            format_args!("positive and below that of matter, {omega_matter}"),
        )?;
        require(
            (0.1..=2.0).contains(&hubble_parameter),
            "h",
            hubble_parameter,
            "from 0.1 to 2",
        )?;
        require(
            (0.0..=2.0).contains(&spectral_index),
            "the spectral index",
            spectral_index,
            "from 0 to 2",
        )?;
        let transfer = eisenstein_hu::transfer(cosmology);
        let k = Vec::from_iter((-3000..=3000).map(|step| 10f64.powf(f64::from(step) / 500.0)));
        let power = Vec::from_iter(
            k.iter()
                .map(|&k| k.powf(spectral_index) * transfer(k).powi(2)),
        );
        Self::table(&k, &power)?.with_sigma_8(sigma_8)
    }

    /// The same shape, with the amplitude that gives this σ₈.
    pub fn with_sigma_8(mut self, sigma_8: f64) -> Result<Self> {
        require(
            sigma_8 > 0.0 && sigma_8.is_finite(),
            "σ₈",
            sigma_8,
            "positive and finite",
        )?;
        self.require_range([0.01, 2.0], "σ₈")?;
        let shift = 2.0 * (sigma_8 / self.sigma(8.0)).ln();
        self.rows.iter_mut().for_each(|row| row[1] += shift);
        Ok(self)
    }

    /// The least and the greatest k.
    pub fn range(&self) -> [f64; 2] {
        [0, self.rows.len() - 1].map(|row| self.rows[row][0].exp())
    }

    pub(crate) fn require_range(&self, [low, high]: [f64; 2], purpose: &str) -> Result<()> {
        // A table's ends are rounded.
        let [first, last] = self.range();
        require(
            first <= low * 1.001 && last >= high / 1.001,
            "the spectrum's range of k",
            format_args!("from {first:.4e} to {last:.4e}"),
            format_args!("from {low:.4e} to {high:.4e} h/Mpc at least, to cover {purpose}"),
        )
    }

    /// P(k). Beyond the [`range`](Self::range), the power law of the outermost rows goes on.
    pub fn at(&self, k: f64) -> f64 {
        let above = self
            .rows
            .partition_point(|row| row[0] < k.ln())
            .clamp(1, self.rows.len() - 1);
        let (low, high) = (self.rows[above - 1], self.rows[above]);
        (low[1] + (high[1] - low[1]) * (k.ln() - low[0]) / (high[0] - low[0])).exp()
    }

    /// The rms of the density contrast in spheres of this radius, from the modes within the range.
    pub fn sigma(&self, radius: f64) -> f64 {
        const STEPS: u32 = 8000;
        let [first, last] = self.range();
        let step = (last / first).ln() / f64::from(STEPS);
        let term = |index: u32| {
            let k = first * (step * (f64::from(index) + 0.5)).exp();
            let x = k * radius;
            let window = if x < 1e-3 {
                1.0
            } else {
                3.0 * (x.sin() - x * x.cos()) / x.powi(3)
            };
            k.powi(3) * self.at(k) * window * window
        };
        ((0..STEPS).map(term).sum::<f64>() * step / (2.0 * PI * PI)).sqrt()
    }

    /// dn/d ln M of friends-of-friends groups with a linking length of 0.2 spacings, in (Mpc/h)⁻³, by
    /// the fit of Watson and others (2013, MNRAS 433, 1230). The `mass` is in 10¹⁰ M☉/h.
    pub fn mass_function(&self, cosmology: &Cosmology, a: f64, mass: f64) -> Result<f64> {
        let (density, growth) = (cosmology.mean_density(), cosmology.growth(a)?.factor);
        let sigma = |mass: f64| growth * self.sigma((0.75 * mass / (PI * density)).cbrt());
        let (own, slope) = (
            sigma(mass),
            (sigma(mass / 1.05) / sigma(mass * 1.05)).ln() / (2.0 * 1.05f64.ln()),
        );
        let multiplicity = 0.282 * ((1.406 / own).powf(2.163) + 1.0) * (-1.210 / (own * own)).exp();
        Ok(multiplicity * density / mass * slope)
    }
}
