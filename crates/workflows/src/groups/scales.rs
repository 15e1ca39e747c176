//! The mean spacing and the reference density, as far as a file tells them.

use corpuscle::Cosmology;
use corpuscle_io::snapshot::Particles;
use glam::DVec3;

use crate::input::Source;
use crate::space::{Fill, Space};
use crate::statistics::{sample, sum};
use crate::{Context, Result, units};

const OVERDENSITY: f64 = 200.0;

/// The box's volume, unless the particles are a cut-out or a zoom of a box whose density is known.
fn filled_volume(source: &Source, space: &Space, particles: &Particles) -> Option<f64> {
    let mut cell = space.cell?;
    cell.periodic = [true; 3];
    let is_part = units::mean_density(&source.header).is_some()
        && !Fill::of(&Vec::from_iter(sample(&particles.positions)), cell).is_filled;
    Some(space.domain().volume()).filter(|&volume| volume > 0.0 && !is_part)
}

pub fn mean_spacing(
    context: &Context,
    source: &Source,
    space: &Space,
    particles: &Particles,
) -> Result<f64> {
    let (count, dimensions) = (particles.len().max(1) as f64, source.dimensions()?);
    ensure!(
        dimensions == 3,
        "{} is a {dimensions}-D run, and has no mean spacing in a volume: give --linking-distance",
        source.name()
    );
    let volume = filled_volume(source, space, particles).unwrap_or_else(|| match units::mean_density(&source.header) {
        Some(density) => {
            context.note("the particles do not fill the box, so their spacing is that of their mean mass at the density of matter");
            sum(&particles.masses) / density
        }
        None => {
            context.note("there is no box, so the spacing is that within the particles' bounds; --linking-distance sets a length");
            let points = || particles.positions.iter().map(|&position| DVec3::from(position));
            (points().fold(DVec3::MIN, DVec3::max) - points().fold(DVec3::MAX, DVec3::min)).element_product()
        }
    });
    ensure!(
        volume > 0.0 && volume.is_finite(),
        "the particles of {} have no mean spacing: give --linking-distance",
        source.name()
    );
    Ok((volume / count).cbrt())
}

/// The mean density within R₂₀₀. It is comoving, as the lengths are.
pub fn sphere_density(
    context: &Context,
    source: &Source,
    space: &Space,
    matter: &Particles,
    of_mean: bool,
) -> Option<f64> {
    let has_masses = source.types().iter().all(|of| of.has_masses);
    let in_box = filled_volume(source, space, matter).map(|volume| sum(&matter.masses) / volume);
    let Some(mean) = in_box
        .or(units::mean_density(&source.header).filter(|_| has_masses))
        .filter(|&mean| mean > 0.0)
    else {
        context.note("there is no M200, as the file gives no density to compare with");
        return None;
    };
    let critical = source
        .header
        .cosmology
        .filter(|_| !of_mean)
        .and_then(|own| {
            let cosmology = Cosmology {
                omega_matter: own.omega_matter?,
                omega_lambda: own.omega_lambda?,
                ..Cosmology::default()
            };
            let a = own.scale_factor;
            Some(mean * a.powi(3) * cosmology.hubble_ratio(a).powi(2) / cosmology.omega_matter)
        });
    context.info(match critical {
        Some(_) => "M200 is at 200 times the critical density; --mean-density takes the mean",
        None => "M200 is at 200 times the mean density",
    });
    Some(OVERDENSITY * critical.unwrap_or(mean))
}
