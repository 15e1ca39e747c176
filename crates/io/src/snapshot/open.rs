//! Joins the parts of a snapshot, checks that they agree, and notes what is assumed.

use std::collections::BTreeMap;
use std::path::Path;

use super::locate::{self, Container, Name};
use super::part::Part;
use super::plan::{SUPPORT_PER_CELL_RADIUS, Size};
use super::{Format, Kernel, ParticleType, Request, Snapshot, binary, hdf5, names, wind};
use crate::{Error, Result};

/// A 3-D test problem with fewer particles than this may lie in a plane on purpose.
const MIN_PARTICLES_TO_INFER_DIMENSIONS: u64 = 256;

pub fn open(path: &Path) -> Result<Snapshot> {
    let files = locate::candidates(path)?;
    let Some(file) = files.first() else {
        return Err(Error::snapshot(path, "this folder holds no snapshot"));
    };
    let named = read_part(file)?;
    locate::check_unambiguous(path, &files, named.part_count)?;
    let parts = with_siblings(named)?;
    let mut snapshot = Snapshot {
        header: parts[0].header.clone(),
        kernel_gamma: parts[0].kernel_gamma,
        types: count_types(&parts)?,
        notes: parts.iter().flat_map(|part| part.notes.clone()).collect(),
        parts,
        wind_type: None,
    };
    note_counts(&mut snapshot);
    wind::separate(&mut snapshot)?;
    snapshot.types = count_types(&snapshot.parts)?;
    note_sources(&mut snapshot);
    check_periodicity(&mut snapshot);
    if snapshot
        .types
        .iter()
        .any(|found| found.has_smoothing_lengths)
    {
        default_kernel(&mut snapshot);
        infer_dimensions(&mut snapshot);
    }
    let mut seen = std::collections::HashSet::new();
    snapshot.notes.retain(|note| seen.insert(note.clone()));
    Ok(snapshot)
}

fn read_part(path: &Path) -> Result<Part> {
    match locate::container(path)? {
        Container::Hdf5 => hdf5::read_part(path),
        Container::Binary(dialect) => binary::read_part(path, dialect),
    }
}

fn with_siblings(mut named: Part) -> Result<Vec<Part>> {
    let (name, count) = (Name::of(&named.path), named.part_count);
    if count == 1 {
        return Ok(vec![named]);
    }
    let Some(own_number) = name.number else {
        named.notes.push(format!(
            "the header counts {count} parts, but the file's name has no part number, so it \
             is read alone"
        ));
        return Ok(vec![named]);
    };
    if own_number >= count {
        let problem = format!("this is part {own_number}, but its header counts {count} parts");
        return Err(Error::snapshot(&named.path, problem));
    }
    let mut parts = Vec::new();
    for number in 0..count {
        let path = named.path.with_file_name(name.of_part(number));
        if !path.exists() {
            let problem = format!("this part is missing; the snapshot has {count}");
            return Err(Error::snapshot(&path, problem));
        }
        let part = read_part(&path)?;
        let identity = |part: &Part| (part.part_count, part.header.time, part.header.box_size);
        if identity(&part) != identity(&named) {
            let other = named.path.display();
            let problem = format!("its time, box or number of parts differs from that of {other}");
            return Err(Error::snapshot(&path, problem));
        }
        parts.push(part);
    }
    // A part without gas may not show which code wrote it.
    let with_gas = parts.iter().find(|part| part.group(0).is_some());
    if let Some(from_gas) = with_gas.map(|part| (part.header.clone(), part.kernel_gamma)) {
        (parts[0].header, parts[0].kernel_gamma) = from_gas;
    }
    Ok(parts)
}

fn count_types(parts: &[Part]) -> Result<Vec<ParticleType>> {
    let mut types = BTreeMap::new();
    for part in parts {
        for group in &part.groups {
            let index = group.particle_type;
            let total = types.entry(index).or_insert(ParticleType {
                index,
                count: 0,
                has_smoothing_lengths: Size::of(group).is_some(),
                is_cells: matches!(Size::of(group), Some(Size::Volume(_) | Size::Density(_))),
                has_masses: group.has_masses(),
                has_velocities: group.find(names::VELOCITIES).is_some(),
                has_ids: group.find(names::IDS).is_some(),
            });
            total.count = (total.count.checked_add(group.count)).ok_or_else(|| {
                Error::snapshot(&part.path, format!("type {index} has over 2^64 particles"))
            })?;
        }
    }
    Ok(types.into_values().collect())
}

fn note_counts(snapshot: &mut Snapshot) {
    for (index, &claimed) in snapshot.parts[0].header_totals.iter().enumerate() {
        let present = snapshot.types.iter().find(|found| found.index == index);
        let count = present.map_or(0, |found| found.count);
        // Initial conditions leave the totals zero, and the high words are often absent or garbage.
        if claimed != 0 && claimed != count && claimed != count % (1 << 32) {
            snapshot.notes.push(format!(
                "the header counts {claimed} particles of type {index}, but {count} are stored"
            ));
        }
    }
}

/// Says where masses and smoothing lengths come from, where there is more than one possible source.
fn note_sources(snapshot: &mut Snapshot) {
    for group in snapshot.parts.iter().flat_map(|part| &part.groups) {
        let index = group.particle_type;
        if let (Some(entry), Some(mass)) = (group.find(names::MASSES), group.table_mass) {
            let dataset = group.label(entry);
            let note = format!("masses come from {dataset}, not from the MassTable's {mass}");
            snapshot.notes.push(note);
        }
        if let Some(entry) = group.weights() {
            snapshot.notes.push(format!(
                "the masses of type {index} are multiplied by {}, and so give the neutrinos' \
                 departure from their mean density, which can be negative",
                group.label(entry)
            ));
        }
        let origin = match Size::of(group) {
            Some(Size::Volume(entry)) => entry.name.clone(),
            Some(Size::Density(entry)) => format!("mass / {}", entry.name),
            _ => continue,
        };
        snapshot.notes.push(format!(
            "type {index} has no smoothing lengths; by default its support radii are \
             {SUPPORT_PER_CELL_RADIUS} times the radius of a sphere of volume {origin}"
        ));
    }
}

fn check_periodicity(snapshot: &mut Snapshot) {
    let header = &mut snapshot.header;
    if !header.walls[..header.dimensions.unwrap_or(3)].contains(&false) {
        header.periodic = Some(false);
    }
    let note = match (header.box_size, header.periodic) {
        (Some(_), None) => "the file does not say whether its box is periodic",
        (None, Some(true)) => {
            header.periodic = None;
            "the file says that it is periodic, but has no box size"
        }
        _ => return,
    };
    snapshot.notes.push(note.to_owned());
}

fn default_kernel(snapshot: &mut Snapshot) {
    if snapshot.header.kernel.is_some() {
        return;
    }
    let kernel = match snapshot.header.format {
        Format::Eagle => Kernel::WendlandC2,
        _ => Kernel::CubicSpline,
    };
    snapshot.header.kernel = Some(kernel);
    let format = snapshot.header.format;
    let note = format!("the file names no known kernel; the default for {format} is {kernel}");
    snapshot.notes.push(note);
}

/// Gadget's and GIZMO's headers do not state the dimensions. In 1-D and 2-D runs the unused
/// coordinates are zero.
fn infer_dimensions(snapshot: &mut Snapshot) {
    let has_gas =
        |gas: &ParticleType| gas.index == 0 && gas.count >= MIN_PARTICLES_TO_INFER_DIMENSIONS;
    if snapshot.header.dimensions.is_some() || !snapshot.types.iter().any(has_gas) {
        return;
    }
    // A read error is ignored here, and reported when the caller reads the particles.
    let Ok(chunks) = snapshot.chunks(0, &Request::new().without_masses().chunk_len(1024)) else {
        return;
    };
    let mut uses_y = false;
    for gas in chunks {
        let Ok(gas) = gas else { return };
        if gas.positions.iter().any(|position| position[2] != 0.0) {
            return;
        }
        uses_y |= gas.positions.iter().any(|position| position[1] != 0.0);
    }
    let (dimensions, unused) = if uses_y { (2, "z") } else { (1, "y = z") };
    snapshot.header.dimensions = Some(dimensions);
    let note = format!("the run is assumed to be {dimensions}-D, as all its gas has {unused} = 0");
    snapshot.notes.push(note);
}
