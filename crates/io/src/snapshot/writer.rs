//! Writes Gadget-style HDF5 snapshots.

use std::path::Path;

use hdf5::{File, Group};

use super::{Checkpoint, Header, Particles, names};
use crate::hdf::attributes::{write_list, write_scalar, write_text};
use crate::{Error, Result, hdf};

pub const VERSION_ATTRIBUTE: &str = "CorpuscleSnapshotVersion";
pub const FORMAT_VERSION: u32 = 1;

/// The length of the header's lists in Gadget, which other readers expect at least.
const USUAL_TYPES: usize = 6;
const MOST_TYPES: usize = 256;

/// Writes a snapshot as one Gadget-style HDF5 file.
///
/// ```no_run
/// use corpuscle_io::snapshot::{Header, Particles, Writer};
///
/// let mut stars = Particles::default();
/// stars.positions = vec![[0.0; 3], [1.0, 0.0, 0.0]];
/// stars.masses = vec![1.0, 2.0];
/// Writer::new(&Header::default()).write("binary.hdf5", &[(4, &stars)])?;
/// # Ok::<(), corpuscle_io::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Writer<'a> {
    header: &'a Header,
    single_precision: bool,
    field_names: &'a [&'a str],
    checkpoint: Option<&'a Checkpoint>,
}

impl<'a> Writer<'a> {
    /// A writer of snapshots with this header, whose `format` is ignored.
    pub fn new(header: &'a Header) -> Self {
        Self {
            header,
            single_precision: false,
            field_names: &[],
            checkpoint: None,
        }
    }

    /// Stores the particles as `f32` rather than `f64`.
    pub fn single_precision(mut self, single_precision: bool) -> Self {
        self.single_precision = single_precision;
        self
    }

    /// Names the columns of [`Particles::fields`]. A type may have just the first few.
    pub fn field_names(mut self, names: &'a [&'a str]) -> Self {
        self.field_names = names;
        self
    }

    /// Makes the snapshot a checkpoint, which is on the disk before it replaces an older one.
    pub fn checkpoint(mut self, checkpoint: &'a Checkpoint) -> Self {
        self.checkpoint = Some(checkpoint);
        self
    }

    /// Writes each type's particles, in ascending order of type. Empty columns are left out,
    /// except that particles without IDs are numbered from 1 through the file.
    ///
    /// Fails if a type's columns differ in length or a value is not finite.
    pub fn write(&self, path: impl AsRef<Path>, types: &[(usize, &Particles)]) -> Result<()> {
        let path = path.as_ref();
        (self.check(types)).map_err(|problem| Error::unsuitable(path, problem))?;
        hdf::write(path, |file| {
            self.write_header(file, types)?;
            self.write_parameters(&hdf::create_group(file, "Parameters")?)?;
            self.write_walls(file)?;
            let mut first_id = 1;
            for (index, particles) in types.iter().filter(|(_, particles)| !particles.is_empty()) {
                let group = hdf::create_group(file, &format!("PartType{index}"))?;
                self.write_particles(&group, particles, first_id)?;
                first_id += particles.len() as u64;
            }
            self.checkpoint
                .map_or(Ok(()), |checkpoint| checkpoint.write(file))
        })
    }

    /// The name, width and values of each column of reals that is to be written.
    fn columns<'p>(&self, particles: &'p Particles) -> Vec<(&'a str, usize, &'p [f64])> {
        let mut columns = vec![
            (names::VELOCITIES[0], 3, particles.velocities.as_flattened()),
            (names::SMOOTHING_LENGTHS[0], 1, &particles.smoothing_lengths),
        ];
        let fields = self.field_names.iter().zip(&particles.fields);
        columns.extend(fields.map(|(&name, values)| (name, 1, &values[..])));
        columns.retain(|(_, _, values)| !values.is_empty());
        columns.push((names::POSITIONS[0], 3, particles.positions.as_flattened()));
        columns.push((names::MASSES[0], 1, &particles.masses));
        columns
    }

    fn check(&self, types: &[(usize, &Particles)]) -> Result<(), String> {
        let indices: Vec<_> = types.iter().map(|&(index, _)| index).collect();
        if !indices.is_sorted_by(|a, b| a < b) || indices.last() >= Some(&MOST_TYPES) {
            return Err(format!(
                "the types {indices:?} must ascend and be below {MOST_TYPES}"
            ));
        }
        let largest = if self.single_precision {
            f32::MAX.into()
        } else {
            f64::MAX
        };
        for (index, particles) in types {
            let (count, ids) = (particles.len(), particles.ids.len());
            if particles.fields.len() > self.field_names.len() {
                return Err(format!("type {index} has more fields than there are names"));
            }
            if ids != 0 && ids != count {
                return Err(format!("type {index} has {count} positions, but {ids} IDs"));
            }
            for (name, width, values) in self.columns(particles) {
                let rows = values.len() / width;
                if rows != count {
                    return Err(format!(
                        "type {index} has {count} positions, but {rows} {name}"
                    ));
                }
                if let Some(at) = values.iter().position(|x| x.is_nan() || x.abs() > largest) {
                    let (value, row) = (values[at], at / width);
                    return Err(format!(
                        "PartType{index}/{name} is {value:?} for particle {row}"
                    ));
                }
            }
        }
        let counts = || types.iter().map(|(_, particles)| particles.len() as u64);
        self.checkpoint.map_or(Ok(()), |checkpoint| {
            checkpoint.check_lengths(counts().filter(|&count| count > 0).count(), counts().sum())
        })
    }

    fn write_header(&self, file: &File, types: &[(usize, &Particles)]) -> hdf5::Result<()> {
        let (group, header) = (hdf::create_group(file, "Header")?, self.header);
        let slots = types
            .last()
            .map_or(0, |(index, _)| index + 1)
            .max(USUAL_TYPES);
        let mut counts = vec![0_u64; slots];
        for (index, particles) in types {
            counts[*index] = particles.len() as u64;
        }
        write_scalar(&group, VERSION_ATTRIBUTE, FORMAT_VERSION)?;
        write_list(&group, "NumPart_ThisFile", &counts)?;
        write_list(&group, "NumPart_Total", &counts)?;
        write_list(&group, "NumPart_Total_HighWord", &vec![0_u32; slots])?;
        write_list(&group, "MassTable", &vec![0.0_f64; slots])?;
        write_scalar(&group, "NumFilesPerSnapshot", 1_i32)?;
        match header.box_size.unwrap_or_default() {
            [x, y, z] if x == y && y == z => write_scalar(&group, "BoxSize", x)?,
            sides => write_list(&group, "BoxSize", &sides)?,
        }
        let cosmology = header.cosmology.unwrap_or_default();
        for (name, value) in [
            ("Time", header.time.unwrap_or(cosmology.scale_factor)),
            ("Redshift", cosmology.redshift),
            ("Omega0", cosmology.omega_matter.unwrap_or(0.0)),
            ("OmegaLambda", cosmology.omega_lambda.unwrap_or(0.0)),
            ("HubbleParam", cosmology.hubble_parameter.unwrap_or(1.0)),
        ] {
            write_scalar(&group, name, value)?;
        }
        if let Some(dimensions) = header.dimensions {
            write_scalar(&group, "Dimension", dimensions as u64)?;
        }
        (header.kernel).map_or(Ok(()), |kernel| {
            write_text(&group, "Kernel", &kernel.to_string())
        })
    }

    fn write_parameters(&self, group: &Group) -> hdf5::Result<()> {
        let header = self.header;
        write_scalar(
            group,
            "ComovingIntegrationOn",
            i32::from(header.cosmology.is_some()),
        )?;
        if let Some(periodic) = header.periodic {
            write_scalar(group, "PeriodicBoundariesOn", i32::from(periodic))?;
        }
        if let Some(constant) = header.gravity_constant {
            write_scalar(group, "GravityConstantInternal", constant)?;
        }
        if let Some(units) = header.units {
            write_scalar(group, "UnitLength_in_cm", units.length_cm)?;
            write_scalar(group, "UnitMass_in_g", units.mass_g)?;
            write_scalar(group, "UnitVelocity_in_cm_per_s", units.velocity_cm_per_s)?;
        }
        Ok(())
    }

    /// As AREPO has them.
    fn write_walls(&self, file: &File) -> hdf5::Result<()> {
        if !self.header.walls.contains(&true) {
            return Ok(());
        }
        let group = hdf::create_group(file, "Config")?;
        let axes = ["X", "Y", "Z"].into_iter().zip(self.header.walls);
        (axes.filter(|axis| axis.1))
            .try_for_each(|(axis, _)| write_scalar(&group, &format!("REFLECTIVE_{axis}"), 1))
    }

    fn write_particles(
        &self,
        group: &Group,
        particles: &Particles,
        first_id: u64,
    ) -> hdf5::Result<()> {
        let count = particles.len();
        for (name, width, values) in self.columns(particles) {
            let shape: &[usize] = if width == 1 {
                &[count]
            } else {
                &[count, width]
            };
            if self.single_precision {
                let narrowed: Vec<f32> = values.iter().map(|&value| value as f32).collect();
                hdf::write_dataset(group, name, shape, &narrowed)?;
            } else {
                hdf::write_dataset(group, name, shape, values)?;
            }
        }
        let numbered: Vec<u64>;
        let mut ids = &particles.ids;
        if ids.is_empty() {
            numbered = (first_id..).take(count).collect();
            ids = &numbered;
        }
        hdf::write_dataset(group, names::IDS[0], &[count], ids).map(drop)
    }
}
