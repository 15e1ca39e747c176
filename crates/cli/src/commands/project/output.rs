//! A map as a picture, a figure or an array.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use corpuscle_io::figure::{self, Labels, Scale};
use corpuscle_io::map::{self, Attribute};
use corpuscle_io::picture::{ColorMap, Picture};
use corpuscle_io::snapshot::Header;
use corpuscle_io::{check_writable, npy};
use glam::DVec3;

use super::view::View;
use crate::commands::Scalar;
use crate::context::Context;
use crate::units;
use crate::values::{self, has_extension};

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// A picture (.png, .bmp, .ppm) or the map itself (.npy, .hdf5, .h5); may be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    #[arg(value_parser = values::file_of_type(&["png", "bmp", "ppm", "npy", "hdf5", "h5"]))]
    output: Vec<PathBuf>,
    /// The color scale; auto is log unless the values are negative or close together
    #[arg(long, default_value = "auto", ignore_case = true)]
    scale: ScaleKind,
    /// The value at the bottom of the color scale [default: chosen from the map]
    #[arg(long, value_parser = values::finite, allow_hyphen_values = true)]
    min: Option<f64>,
    /// The value at its top
    #[arg(long, value_parser = values::finite, allow_hyphen_values = true)]
    max: Option<f64>,
    /// magma, inferno, viridis, plasma, cividis, turbo, cubehelix, blue-red or gray
    #[arg(
        long,
        value_name = "NAME",
        default_value = "magma",
        visible_alias = "cmap"
    )]
    color_map: ColorMap,
    /// Frame the picture with axes, a scale bar and a color bar
    #[arg(long)]
    figure: bool,
    /// The figure's title
    #[arg(long, value_name = "TEXT", requires = "figure")]
    title: Option<String>,
    /// The color bar's label [default: the quantity, in the file's units]
    #[arg(long, value_name = "TEXT", requires = "figure")]
    label: Option<String>,
    /// The name of the file's unit of length, for the axes
    #[arg(long, value_name = "TEXT", requires = "figure")]
    length_unit: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ScaleKind {
    Auto,
    Log,
    Linear,
}

/// What a map shows.
pub struct Subject<'a> {
    pub header: &'a Header,
    pub view: &'a View,
    pub weight: Option<&'a str>,
    pub field: Option<&'a str>,
}

impl Subject<'_> {
    fn quantity(&self) -> String {
        let (name, power) = if self.view.slice {
            ("density", '³')
        } else {
            ("column density", '²')
        };
        match (self.field, self.weight, units::names(self.header)) {
            (Some(field), weight, _) => format!(
                "{field}, weighted by {} [code units]",
                weight.unwrap_or("mass")
            ),
            (None, Some(weight), _) => format!("{name} of {weight} [code units]"),
            (None, None, Some((length, mass))) if length.contains('/') => {
                format!("{name} [({mass}) / ({length}){power}]")
            }
            (None, None, Some((length, mass))) => format!("{name} [{mass} / {length}{power}]"),
            (None, None, None) => format!("{name} [code units]"),
        }
    }

    fn attributes(&self) -> Vec<(&'static str, Attribute)> {
        let view = self.view;
        let mut attributes = vec![
            ("quantity", Attribute::Text(self.quantity())),
            ("center", Attribute::Numbers(view.center.into())),
            ("extent", Attribute::Numbers(view.extent.into())),
            ("right", Attribute::Numbers(view.axes[0].to_array().into())),
            ("up", Attribute::Numbers(view.axes[1].to_array().into())),
            (
                "pixel_area",
                Attribute::Number(view.projection().pixel_area()),
            ),
        ];
        if view.depth.is_finite() {
            attributes.push(("depth", Attribute::Number(view.depth)));
        }
        attributes.extend(units::attributes(self.header));
        attributes
    }
}

impl Output {
    pub fn check(&self) -> Result<()> {
        Ok(self.output.iter().try_for_each(check_writable)?)
    }

    fn labels(&self, subject: &Subject) -> Labels {
        let view = subject.view;
        // Along a coordinate axis the ticks are the file's coordinates; else they count from the center.
        let along = |axis: usize| DVec3::AXES.iter().position(|&unit| unit == view.axes[axis]);
        let range = |axis: usize| {
            let middle = along(axis).map_or(0.0, |index| view.center[index]);
            middle - 0.5 * view.extent[axis]..middle + 0.5 * view.extent[axis]
        };
        let name = |axis: usize| {
            along(axis).map_or(["horizontal offset", "vertical offset"][axis], |index| {
                ["x", "y", "z"][index]
            })
        };
        let unit = self
            .length_unit
            .clone()
            .or(units::names(subject.header).map(|names| names.0));
        let labels = Labels::new([range(0), range(1)])
            .axes(name(0), name(1))
            .length_unit(unit.as_deref().unwrap_or("code units"))
            .quantity(&self.label.clone().unwrap_or_else(|| subject.quantity()));
        self.title
            .as_deref()
            .into_iter()
            .fold(labels, Labels::title)
    }

    fn picture(&self, subject: &Subject, values: &[f64]) -> Result<Picture> {
        let scale = match self.scale {
            ScaleKind::Auto => Scale::auto(values, self.min, self.max),
            ScaleKind::Log => Scale::log(values, self.min, self.max),
            ScaleKind::Linear => Scale::linear(values, self.min, self.max),
        }?;
        let ([columns, rows], [min, max]) = (subject.view.pixels, scale.limits());
        say!(
            "colors: {} from {min:.3e} to {max:.3e}",
            if scale.is_log() { "log" } else { "linear" }
        );
        Ok(match self.figure {
            true => figure::annotated(
                columns,
                rows,
                values,
                &scale,
                self.color_map,
                &self.labels(subject),
            )?,
            false => figure::plain(columns, rows, values, &scale, self.color_map)?,
        })
    }

    pub fn write<T: Scalar>(
        &self,
        context: &mut Context,
        subject: &Subject,
        values: &[f64],
    ) -> Result<()> {
        let shape = [subject.view.pixels[1], subject.view.pixels[0]];
        for path in &self.output {
            context.on_host("write", || -> Result<()> {
                if !has_extension(path, &["npy", "hdf5", "h5"]) {
                    return Ok(self.picture(subject, values)?.save(path)?);
                }
                let peak = values
                    .iter()
                    .fold(0f64, |peak, value| peak.max(value.abs()));
                let kept = (T::from_f64(peak).to_f64() - peak).abs() <= 1e-7 * peak;
                ensure!(
                    kept,
                    "the map reaches {peak:e}, which {} cannot hold: use --precision f64",
                    T::NAME
                );
                let narrowed: Vec<T> = values.iter().copied().map(T::from_f64).collect();
                match has_extension(path, &["npy"]) {
                    true => Ok(npy::write(path, &shape, &narrowed)?),
                    false => Ok(map::write_hdf5(
                        path,
                        shape,
                        &narrowed,
                        &subject.attributes(),
                    )?),
                }
            })?;
        }
        context.report_outputs(&self.output);
        Ok(())
    }
}
