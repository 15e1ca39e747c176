//! A spectrum as a table or a plot.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle::power::Spectrum;
use corpuscle_io::figure::LogPlot;
use corpuscle_io::picture::Picture;
use corpuscle_io::snapshot::Header;
use corpuscle_io::{check_writable, csv};

use crate::context::Context;
use crate::units;
use crate::values::{self, has_extension};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// A table (.csv) or a plot (.png, .bmp, .ppm); may be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    #[arg(value_parser = values::file_of_type(&["csv", "png", "bmp", "ppm"]))]
    output: Vec<PathBuf>,
    /// The plot's title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// The name of the file's unit of length, for the plot's axes
    #[arg(long, value_name = "TEXT")]
    length_unit: Option<String>,
}

/// Those that were measured beyond the monopole.
fn multipoles(spectrum: &Spectrum) -> impl Iterator<Item = (&'static str, &[f64])> {
    let columns = [&spectrum.quadrupole, &spectrum.hexadecapole];
    (["quadrupole", "hexadecapole"].into_iter().zip(columns))
        .filter_map(|(name, values)| Some((name, values.as_deref()?)))
}

impl Output {
    pub fn check(&self) -> Result<()> {
        Ok(self.output.iter().try_for_each(check_writable)?)
    }

    fn plot(
        &self,
        spectrum: &Spectrum,
        header: &Header,
        cross: bool,
    ) -> corpuscle_io::Result<Picture> {
        let unit = (self.length_unit.clone()).or(units::names(header).map(|names| names.0));
        let unit = unit.map(|unit| match unit.contains(['/', ' ']) {
            true => format!("({unit})"),
            false => unit,
        });
        let [k, power] = match unit {
            Some(unit) => [format!("k [{unit}⁻¹]"), format!("P(k) [{unit}³]")],
            None => ["k", "P(k)"].map(|name| format!("{name} [code units]")),
        };
        let first = match (&spectrum.quadrupole, cross) {
            (Some(_), _) => "monopole",
            (None, true) => "cross power",
            (None, false) => "power",
        };
        let mut plot = LogPlot::new(&k, &power).title(self.title.as_deref().unwrap_or_default());
        plot = plot.curve(first, &spectrum.k, &spectrum.power);
        for (name, values) in multipoles(spectrum) {
            plot = plot.curve(name, &spectrum.k, values);
        }
        if spectrum.shot_noise > 0.0 {
            plot = plot.level("shot noise", spectrum.shot_noise);
        }
        plot.draw()
    }

    pub fn write(
        &self,
        context: &mut Context,
        spectrum: &Spectrum,
        header: &Header,
        cross: bool,
    ) -> Result<()> {
        let modes: Vec<_> = spectrum.modes.iter().map(|&modes| modes as f64).collect();
        let mut columns = vec![
            ("k", &spectrum.k[..]),
            ("power", &spectrum.power),
            ("modes", &modes),
        ];
        columns.extend(multipoles(spectrum));
        for path in &self.output {
            context.on_host("write", || match has_extension(path, &["csv"]) {
                true => csv::write(path, &columns),
                false => self.plot(spectrum, header, cross)?.save(path),
            })?;
        }
        context.report_outputs(&self.output);
        Ok(())
    }
}
