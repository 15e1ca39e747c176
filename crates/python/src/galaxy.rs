//! Maps and profiles of a snapshot in physical units. Settings come in the command's words.

use std::path::PathBuf;
use std::str::FromStr;

use corpuscle_workflows::profile::Profile;
use corpuscle_workflows::project::{Orientation, Pixels, Project, Smoothing, Style, ViewSettings};
use corpuscle_workflows::space::Boundaries;
use corpuscle_workflows::units::parse_file_units;
use corpuscle_workflows::{Cut, Error, Input};
use pyo3::prelude::*;

use crate::error::{Result, invalid};
use crate::session::Session;
use crate::snapshot::Column;

fn parse<V: FromStr<Err = Error>>(argument: &str, text: &Option<String>) -> Result<Option<V>> {
    let parsed = text.as_deref().map(str::parse).transpose();
    parsed.map_err(|error| invalid(format!("{argument}: {error}")))
}

/// What both jobs are given.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Subject {
    path: PathBuf,
    periodic: Option<bool>,
    file_units: Option<String>,
    types: Vec<usize>,
    center: Option<String>,
    normal: Option<[f64; 3]>,
    depth: Option<String>,
    cuts: Vec<String>,
    outputs: Vec<PathBuf>,
}

impl Subject {
    fn input(&self) -> Result<Input> {
        let units = self.file_units.as_deref().map(parse_file_units).transpose();
        let units = units.map_err(|error| invalid(format!("file_units: {error}")))?;
        Ok(Input {
            units,
            ..self.path.clone().into()
        })
    }

    fn boundaries(&self) -> Boundaries {
        Boundaries {
            cell: None,
            periodic: self.periodic.map(|all| [all; 3]),
        }
    }

    fn cuts(&self) -> Result<Vec<Cut>> {
        let cuts = self
            .cuts
            .iter()
            .map(|cut| cut.parse())
            .collect::<Result<_, Error>>();
        cuts.map_err(|error| invalid(format!("where: {error}")))
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct MapSettings {
    fields: Vec<String>,
    weight: Option<String>,
    unit: Option<String>,
    width: Option<String>,
    pixels: usize,
    face_on: bool,
    edge_on: bool,
    kernel_gamma: Option<f64>,
}

#[derive(IntoPyObject)]
pub struct Map {
    values: Column,
    unit: Option<String>,
    center: [f64; 3],
    normal: [f64; 3],
    extent: [f64; 2],
    bulk_velocity: Option<f64>,
}

/// Returns a map for each field, and the notes.
#[pyfunction]
pub fn project_snapshot(
    py: Python,
    session: &Session,
    subject: Subject,
    settings: MapSettings,
) -> Result<(Vec<Map>, Vec<String>)> {
    let face_on = settings.face_on.then_some(Orientation::FaceOn);
    let job = Project {
        input: subject.input()?,
        boundaries: subject.boundaries(),
        cuts: subject.cuts()?,
        unit: parse("unit", &settings.unit)?,
        smoothing: settings
            .kernel_gamma
            .map(Smoothing::KernelGamma)
            .unwrap_or_default(),
        view: ViewSettings {
            pixels: Pixels::LongerSide(settings.pixels),
            normal: subject.normal,
            orientation: face_on.or(settings.edge_on.then_some(Orientation::EdgeOn)),
            center: parse("center", &subject.center)?,
            width: parse("width", &settings.width)?,
            depth: parse("depth", &subject.depth)?,
            ..Default::default()
        },
        style: Style {
            figure: true,
            ..Default::default()
        },
        types: subject.types,
        outputs: subject.outputs,
        fields: settings.fields,
        weight: settings.weight,
        ..Default::default()
    };
    let (mut first, notes) = session.run_with_notes(py, |context| job.run(context))?;
    let further = std::mem::take(&mut first.further);
    let maps = [first].into_iter().chain(further).map(|map| Map {
        values: Column::new(map.values, "f8", map.pixels[0]),
        unit: map.unit,
        center: map.center,
        normal: map.normal,
        extent: map.extent,
        bulk_velocity: map.bulk_velocity,
    });
    Ok((maps.collect(), notes))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ProfileSettings {
    field: Option<String>,
    bins: usize,
    min_radius: Option<String>,
    max_radius: Option<String>,
    cylindrical: bool,
    length_unit: Option<String>,
    mass_unit: Option<String>,
}

#[derive(IntoPyObject)]
pub struct Shells {
    radius: Vec<f64>,
    density: Vec<f64>,
    enclosed_mass: Vec<f64>,
    circular_velocity: Vec<f64>,
    particles: Vec<f64>,
    mean: Vec<f64>,
    center: [f64; 3],
    length_unit: Option<String>,
    mass_unit: Option<String>,
}

/// Returns the notes too.
#[pyfunction]
pub fn profile(
    py: Python,
    session: &Session,
    subject: Subject,
    settings: ProfileSettings,
) -> Result<(Shells, Vec<String>)> {
    let job = Profile {
        input: subject.input()?,
        boundaries: subject.boundaries(),
        cuts: subject.cuts()?,
        center: parse("center", &subject.center)?.unwrap_or_default(),
        depth: parse("depth", &subject.depth)?,
        min_radius: parse("min_radius", &settings.min_radius)?,
        max_radius: parse("max_radius", &settings.max_radius)?,
        length_unit: parse("length_unit", &settings.length_unit)?,
        mass_unit: parse("mass_unit", &settings.mass_unit)?,
        bins: Some(settings.bins),
        cylindrical: settings.cylindrical,
        field: settings.field,
        normal: subject.normal,
        types: subject.types,
        outputs: subject.outputs,
        ..Default::default()
    };
    let (found, notes) = session.run_with_notes(py, |context| job.run(context))?;
    let shells = Shells {
        radius: found.radius,
        density: found.density,
        enclosed_mass: found.enclosed_mass,
        circular_velocity: found.circular_velocity,
        particles: found.particles,
        mean: found.mean,
        center: found.center,
        length_unit: found.length_unit,
        mass_unit: found.mass_unit,
    };
    Ok((shells, notes))
}
