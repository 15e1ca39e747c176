//! A measured spectrum as users read it: in their unit and their bins, beside linear theory.

use std::path::{Path, PathBuf};

use corpuscle::cosmology::LinearSpectrum;
use corpuscle::power::Spectrum;
use corpuscle_io::figure::LogPlot;
use corpuscle_io::snapshot::Header;
use corpuscle_io::{csv, table};

use super::Power;
use crate::outputs::has_extension;
use crate::units::{self, Conversion, Unit};
use crate::{Context, Result};

/// The linear spectrum of matter today.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinearTheory {
    /// Eisenstein and Hu's fit for the file's densities and h, with Planck 2018's other parameters.
    Fit,
    /// A table of k in h/Mpc, and P(k) in (Mpc/h)³.
    Table(PathBuf),
}

impl LinearTheory {
    pub(super) fn file(&self) -> Option<PathBuf> {
        match self {
            Self::Fit => None,
            Self::Table(path) => Some(path.clone()),
        }
    }
}

/// A linear spectrum, with what takes it to the file's time and units.
struct Theory {
    today: LinearSpectrum,
    growth: f64,
    /// The file's unit of length, in Mpc/h.
    length: f64,
}

pub(super) struct Presentation<'a> {
    job: &'a Power,
    /// Of the results.
    pub unit: Conversion,
    plot_unit: Conversion,
    theory: Option<Theory>,
}

impl<'a> Presentation<'a> {
    pub fn new(context: &Context, job: &'a Power, header: &Header) -> Result<Self> {
        ensure_settings!(job.log_bins != Some(0), "--log-bins must be positive");
        let convert = |unit: Option<Unit>| {
            Conversion::new(
                header,
                Unit::of_file(header, 0, 1),
                unit.map(Unit::comoving).as_ref(),
            )
        };
        let usual = || convert(Some("Mpc/h".parse()?));
        let theory = |asked: &LinearTheory| {
            let Some((a, cosmology)) = units::cosmology(header) else {
                refuse!(
                    "linear theory needs h and the density parameters, which the file does not give"
                );
            };
            let today = match asked {
                LinearTheory::Fit => {
                    let sigma_8 = cosmology.sigma_8;
                    context.info(format!(
                        "linear theory: a fit with σ₈ = {sigma_8}; --linear-spectrum takes a table"
                    ));
                    LinearSpectrum::eisenstein_hu(&cosmology)?
                }
                LinearTheory::Table(path) => {
                    let [k, power] = table::read_spectrum(path)?;
                    LinearSpectrum::table(&k, &power)?
                }
            };
            Ok(Theory {
                today,
                growth: cosmology.growth(a)?.factor,
                length: usual()?.factor,
            })
        };
        Ok(Self {
            job,
            unit: convert(job.unit.clone())?,
            plot_unit: match (job.length_unit.as_deref(), &job.unit, usual()) {
                (None, Some(unit), _) => convert(Some(unit.clone()))?,
                (None, None, Ok(usual)) => usual,
                (asked, ..) => Conversion::for_axes(header, asked, true)?,
            },
            theory: job.linear.as_ref().map(theory).transpose()?,
        })
    }

    /// The spectrum that is reported, and linear theory in the same bins.
    pub fn finish(&self, mut spectrum: Spectrum) -> (Spectrum, Option<Vec<f64>>) {
        let mut linear = self.theory.as_ref().map(|theory| {
            let scale = theory.growth.powi(2) / theory.length.powi(3);
            Vec::from_iter(
                spectrum
                    .k
                    .iter()
                    .map(|k| scale * theory.today.at(k / theory.length)),
            )
        });
        if self.job.subtract_shot_noise {
            (spectrum.power.iter_mut()).for_each(|power| *power -= spectrum.shot_noise);
        }
        let runs = runs(spectrum.k.len(), self.job.log_bins);
        let modes = std::mem::take(&mut spectrum.modes);
        let merge = |values: &mut Vec<f64>, factor: f64| {
            let mean = |run: &Vec<usize>| match run[..] {
                [only] => values[only],
                _ => {
                    let total: f64 = run.iter().map(|&bin| values[bin] * modes[bin] as f64).sum();
                    total / run.iter().map(|&bin| modes[bin] as f64).sum::<f64>()
                }
            };
            *values = runs.iter().map(|run| factor * mean(run)).collect();
        };
        let volume = self.unit.factor.powi(3);
        merge(&mut spectrum.k, self.unit.factor.recip());
        let others = [
            &mut spectrum.quadrupole,
            &mut spectrum.hexadecapole,
            &mut linear,
        ];
        for values in others.into_iter().flatten().chain([&mut spectrum.power]) {
            merge(values, volume);
        }
        spectrum.modes = (runs
            .iter()
            .map(|run| run.iter().map(|&bin| modes[bin]).sum()))
        .collect();
        spectrum.shot_noise *= volume;
        (spectrum, linear)
    }

    pub fn write(
        &self,
        path: &Path,
        spectrum: &Spectrum,
        linear: Option<&[f64]>,
        is_cross: bool,
    ) -> Result<()> {
        let others = [
            ("quadrupole", spectrum.quadrupole.as_deref()),
            ("hexadecapole", spectrum.hexadecapole.as_deref()),
            ("linear", linear),
        ];
        let others = (others.into_iter()).filter_map(|(name, values)| Some((name, values?)));
        if has_extension(path, &["csv"]) {
            let modes = Vec::from_iter(spectrum.modes.iter().map(|&modes| modes as f64));
            let columns = [
                ("k", &spectrum.k[..]),
                ("power", &spectrum.power),
                ("modes", &modes),
            ];
            return Ok(csv::write(
                path,
                &Vec::from_iter(columns.into_iter().chain(others)),
            )?);
        }

        let [k_label, power_label] = match self.plot_unit.name.as_deref() {
            Some("Mpc/h") => ["k [h/Mpc]", "P(k) [(Mpc/h)³]"].map(str::to_owned),
            Some(unit) if unit.contains(['/', ' ']) => {
                [format!("k [({unit})⁻¹]"), format!("P(k) [({unit})³]")]
            }
            Some(unit) => [format!("k [{unit}⁻¹]"), format!("P(k) [{unit}³]")],
            None => ["k", "P(k)"].map(|name| format!("{name} [code units]")),
        };
        let first = match (&spectrum.quadrupole, is_cross) {
            (Some(_), _) => "monopole",
            (None, true) => "cross power",
            (None, false) => "power",
        };
        let length = self.plot_unit.factor / self.unit.factor;
        let (k, volume) = (
            Vec::from_iter(spectrum.k.iter().map(|k| k / length)),
            length.powi(3),
        );
        let in_unit = |values: &[f64]| Vec::from_iter(values.iter().map(|power| power * volume));
        let curves = [(first, &spectrum.power[..])].into_iter().chain(others);
        let curves = Vec::from_iter(curves.map(|(name, values)| (name, in_unit(values))));
        let title = self.job.title.as_deref().unwrap_or_default();
        let mut plot = LogPlot::new(&k_label, &power_label).title(title);
        for (name, values) in &curves {
            plot = plot.curve(name, &k, values);
        }
        if spectrum.shot_noise > 0.0 {
            plot = plot.level("shot noise", spectrum.shot_noise * volume);
        }
        Ok(plot.figure()?.save(path)?)
    }
}

/// The `count` linear bins that make up each reported one. Bin i lies at i + 1 times the fundamental.
fn runs(count: usize, log_bins: Option<usize>) -> Vec<Vec<usize>> {
    let place = |bin: usize| match log_bins {
        Some(bins) => (bins as f64 * ((bin + 1) as f64).ln() / (count as f64 + 0.5).ln()) as usize,
        None => bin,
    };
    let bins = Vec::from_iter(0..count);
    (bins.chunk_by(|&a, &b| place(a) == place(b)).map(Vec::from)).collect()
}
