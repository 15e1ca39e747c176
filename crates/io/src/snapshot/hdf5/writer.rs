//! Writes Gadget-style HDF5 snapshots.

use std::path::Path;

use hdf5::{File, Group};

use super::{checkpoint, other_readers};
use crate::hdf::attributes::{write_list, write_scalar, write_text};
use crate::snapshot::writer::{Feed, Rows};
use crate::snapshot::{Particles, Writer, names};
use crate::{Result, hdf};

pub const VERSION_ATTRIBUTE: &str = "CorpuscleSnapshotVersion";
pub const FORMAT_VERSION: u32 = 1;

/// The length of the header's lists in Gadget. Other readers expect at least this many entries.
const GADGET_TYPES: usize = 6;

/// `types` has each with its number of particles.
pub fn write(path: &Path, writer: &Writer, types: &[(usize, usize)], feed: Feed) -> Result<()> {
    hdf::write(path, |file| {
        writer.write_header(file, types)?;
        writer.write_parameters(&hdf::create_group(file, "Parameters")?)?;
        writer.write_walls(file)?;
        let total = types.iter().map(|(_, count)| count).sum();
        if let Some(checkpoint) = writer.checkpoint {
            checkpoint::write(file, checkpoint)?;
        }
        let write = |rows: &Rows, [in_type, in_file]: [usize; 2]| {
            let name = format!("PartType{}", rows.particle_type);
            let group = if in_type == 0 {
                hdf::create_group(file, &name)?
            } else {
                file.group(&name)?
            };
            let count =
                (types.iter().find(|(index, _)| *index == rows.particle_type)).map_or(0, |of| of.1);
            writer.write_particles(&group, rows.particles, (count, in_type), in_file as u64 + 1)?;
            (writer.checkpoint).map_or(Ok(()), |_| {
                checkpoint::write_rows(file, rows, (total, in_file))
            })
        };
        feed(&mut |rows, starts| write(rows, starts).map_err(|error| error.to_string()))?;
        if total == 0 && writer.checkpoint.is_some() {
            let nothing = Rows {
                particle_type: 0,
                particles: &Particles::default(),
                offsets: &[],
                residuals: &[],
            };
            checkpoint::write_rows(file, &nothing, (0, 0))?;
        }
        other_readers::describe_cosmology(file, writer.header)
    })
}

impl Writer<'_> {
    fn write_header(&self, file: &File, types: &[(usize, usize)]) -> hdf5::Result<()> {
        let (group, header) = (hdf::create_group(file, "Header")?, self.header);
        let slots = types
            .last()
            .map_or(0, |(index, _)| index + 1)
            .max(GADGET_TYPES);
        let mut counts = vec![0_u64; slots];
        for &(index, count) in types {
            counts[index] = count as u64;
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

    /// Writes the walls as AREPO's `REFLECTIVE_X` options.
    fn write_walls(&self, file: &File) -> hdf5::Result<()> {
        if !self.header.walls.contains(&true) {
            return Ok(());
        }
        let group = hdf::create_group(file, "Config")?;
        let axes = ["X", "Y", "Z"].into_iter().zip(self.header.walls);
        (axes.filter(|axis| axis.1))
            .try_for_each(|(axis, _)| write_scalar(&group, &format!("REFLECTIVE_{axis}"), 1))
    }

    /// They are some of a type's `count`, from the row `first` on.
    fn write_particles(
        &self,
        group: &Group,
        particles: &Particles,
        (count, first): (usize, usize),
        first_id: u64,
    ) -> hdf5::Result<()> {
        for (name, width, values) in self.columns(particles) {
            let shape: &[usize] = if width == 1 {
                &[count]
            } else {
                &[count, width]
            };
            if self.single_precision {
                let narrowed: Vec<f32> = values.iter().map(|&value| value as f32).collect();
                hdf::write_rows(group, name, (shape, first), &narrowed, self.compressed)?;
            } else {
                hdf::write_rows(group, name, (shape, first), values, self.compressed)?;
            }
        }
        let numbered: Vec<u64>;
        let mut ids = &particles.ids;
        if ids.is_empty() {
            numbered = (first_id..).take(particles.len()).collect();
            ids = &numbered;
        }
        hdf::write_rows(
            group,
            names::IDS[0],
            (&[count], first),
            ids,
            self.compressed,
        )
        .map(drop)
    }
}
