//! HDF5 snapshots. This file lists the groups and datasets of one part.

mod checkpoint;
mod header;
mod other_readers;
mod parallel;
mod reader;
mod storage;
mod writer;

use std::path::Path;

use hdf5::{File, LocationType};

pub use checkpoint::read as read_checkpoint;
pub use reader::Reader;
pub use writer::write;

use super::names;
use super::part::{Entry, Group, Part, Storage};
use crate::hdf::attributes::Attributes;
use crate::{Error, Result, hdf};

/// Limits the recursion, because links can make a group contain itself.
const MAX_GROUP_DEPTH: usize = 3;

pub fn read_part(path: &Path) -> Result<Part> {
    let file = hdf::open(path).map_err(|error| {
        Error::snapshot(
            path,
            format!("this HDF5 file is damaged or truncated: {error}"),
        )
    })?;
    contents(path, &file).map_err(|error| Error::snapshot(path, error.to_string()))
}

fn contents(path: &Path, file: &File) -> hdf5::Result<Part> {
    let attributes = Attributes::of_group(file, "Header");
    let members = file.member_names()?;
    let mut types: Vec<usize> = (members.iter())
        .filter_map(|name| name.strip_prefix("PartType")?.parse().ok())
        .collect();
    types.sort_unstable();
    types.dedup();
    if types.is_empty() && !attributes.has("NumPart_ThisFile") {
        return Err(
            "this HDF5 file is not a snapshot: it has no PartType0, PartType1, ... groups".into(),
        );
    }
    if let Some(version) = attributes.number(writer::VERSION_ATTRIBUTE)
        && version != f64::from(writer::FORMAT_VERSION)
    {
        return Err(
            format!("this has format version {version}; upgrade Corpuscle to read it").into(),
        );
    }

    let mass_table = attributes.numbers("MassTable").unwrap_or_default();
    let (mut groups, mut notes) = (Vec::new(), Vec::new());
    for particle_type in types {
        let table_mass = mass_table
            .get(particle_type)
            .copied()
            .filter(|&mass| mass != 0.0);
        if let Some(mass) = table_mass.filter(|mass| !mass.is_finite()) {
            return Err(format!("Header/MassTable is {mass} for type {particle_type}").into());
        }
        let group = read_group(file, particle_type, table_mass)?;
        if group.count == 0 {
            continue;
        }
        if let Some(positions) = group.find(names::POSITIONS) {
            let label = group.label(positions);
            storage::check_complete(path, &file.dataset(&label)?)
                .map_err(|error| format!("{label}: {error}"))?;
            groups.push(group);
        } else {
            let known = group.names().join(", ");
            let lack = format!("PartType{particle_type} has no Coordinates, only {known}");
            // Tracers have neither positions nor masses of their own.
            if group.find(&["TracerID", "ParentID"]).is_none() {
                return Err(lack.into());
            }
            notes.push(format!("{lack}, and is left out"));
        }
    }
    let (header, kernel_gamma) = header::read(file, &groups, &mut notes)?;
    let is_virtual = attributes.flag("Virtual") == Some(true);
    let part_count = attributes
        .number("NumFilesPerSnapshot")
        .filter(|_| !is_virtual);
    Ok(Part {
        path: path.to_owned(),
        header,
        kernel_gamma,
        part_count: part_count.map_or(1, |count| (count as usize).max(1)),
        header_totals: header_totals(&attributes),
        groups,
        notes,
    })
}

fn header_totals(header: &Attributes) -> Vec<u64> {
    let totals = header.numbers("NumPart_Total").unwrap_or_default();
    let high_words = header.numbers("NumPart_Total_HighWord").unwrap_or_default();
    let high_words = high_words.into_iter().chain(std::iter::repeat(0.0));
    let totals = totals.into_iter().zip(high_words);
    totals
        .map(|(low, high)| low as u64 | (high as u64) << 32)
        .collect()
}

/// Counts come from the shapes of datasets, as those in headers are often wrong.
fn read_group(file: &File, particle_type: usize, table_mass: Option<f64>) -> hdf5::Result<Group> {
    let name = format!("PartType{particle_type}");
    let mut shapes = Vec::new();
    (file
        .group(&name)
        .and_then(|group| list_shapes(&group, "", &mut shapes)))
    .map_err(|error| format!("cannot read {name}: {error}"))?;
    shapes.sort();
    let positions = shapes.iter().find(|(name, _)| name == names::POSITIONS[0]);
    let mut count = 0;
    if let Some((first, shape)) = positions.or(shapes.first()) {
        count = shape[0];
        if let Some((other, shape)) = shapes.iter().find(|(_, shape)| shape[0] != count) {
            let rows = shape[0];
            let problem = format!("{name}/{first} has {count} rows, but {name}/{other} has {rows}");
            return Err(problem.into());
        }
    }
    let entries = shapes.into_iter().map(|(name, shape)| Entry {
        name,
        width: (shape[1..].iter()).fold(1, |width, &extent| extent.saturating_mul(width)),
        storage: Storage::Hdf5,
    });
    let entries = entries.collect();
    Ok(Group::new(particle_type, count as u64, table_mass, entries))
}

/// Lists the datasets in and below `group` that have at least one dimension.
fn list_shapes(
    group: &hdf5::Group,
    prefix: &str,
    shapes: &mut Vec<(String, Vec<usize>)>,
) -> hdf5::Result<()> {
    for member in group.member_names()? {
        let name = format!("{prefix}{member}");
        let named = |error| format!("{name}: {error}");
        match group.loc_type_by_name(&member).map_err(named)? {
            LocationType::Dataset => {
                let shape = group.dataset(&member).map_err(named)?.shape();
                if !shape.is_empty() {
                    shapes.push((name, shape));
                }
            }
            LocationType::Group if name.matches('/').count() < MAX_GROUP_DEPTH => {
                list_shapes(&group.group(&member)?, &format!("{name}/"), shapes)?;
            }
            _ => {}
        }
    }
    Ok(())
}
