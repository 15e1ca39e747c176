//! The mean spacing and the reference density, as far as a file tells them.

use corpuscle::{Cosmology, Ranks};
use corpuscle_io::snapshot::Particles;
use glam::DVec3;

use crate::input::{Selection, Source};
use crate::space::{Fill, Space};
use crate::statistics::{sample_stride, sum};
use crate::{Context, Result, ranks, units};

const OVERDENSITY: f64 = 200.0;

/// A whole box has at least this share of its cosmology's mass, as neutrinos may be missing.
const LEAST_MASS: f64 = 0.97;
/// The same if it has one type, which may be the dark matter without the baryons.
const LEAST_MASS_OF_ONE_TYPE: f64 = 0.8;

/// Gas, dark matter, stars and black holes. The others are a zoom's heavy surroundings.
const RESOLVED_TYPES: [usize; 4] = [0, 1, 4, 5];

/// Some of a file's particles: this rank's, and what is known of all ranks'.
pub struct Matter<'a> {
    selection: &'a Selection<'a>,
    pub particles: &'a Particles,
    pub sample: Vec<[f64; 3]>,
    /// Each type, with its mass.
    masses: Vec<(usize, f64)>,
}

impl<'a> Matter<'a> {
    pub fn new(
        ranks: &Ranks,
        selection: &'a Selection<'a>,
        particles: &'a Particles,
    ) -> Result<Self> {
        let (count, mut masses) = (selection.count() as usize, Vec::new());
        let own = ranks.share(count);
        for (index, rows) in selection.ranges() {
            masses.push((
                index,
                ranks::total(ranks, sum(&particles.masses[ranks::within(&rows, &own)]))?,
            ));
        }
        Ok(Self {
            selection,
            particles,
            sample: ranks::sample(
                ranks,
                (&particles.positions, own.start),
                0..count,
                sample_stride(count),
            )?,
            masses,
        })
    }

    fn mass(&self) -> f64 {
        self.masses.iter().map(|(_, mass)| mass).sum()
    }
}

pub struct Scales<'a> {
    source: &'a Source,
    space: &'a Space,
    /// All that have masses.
    all: &'a Matter<'a>,
    /// The box's, unless the file is cut out of it.
    volume: Option<f64>,
    /// The mean density of all matter. It is comoving, as the lengths are.
    density: Option<f64>,
}

/// Only a cosmological box is expected to be full.
fn fills(source: &Source, space: &Space, matter: &Matter) -> bool {
    space.cell.is_some_and(|mut cell| {
        cell.periodic = [true; 3];
        source.header.cosmology.is_none() || Fill::of(&matter.sample, cell).is_filled
    })
}

impl<'a> Scales<'a> {
    pub fn new(source: &'a Source, space: &'a Space, all: &'a Matter<'a>) -> Self {
        let has_masses = source.types().iter().all(|of| of.has_masses);
        let (stated, mass) = (
            units::mean_density(&source.header).filter(|_| has_masses),
            all.mass(),
        );
        let least = if all.selection.types().len() == 1 {
            LEAST_MASS_OF_ONE_TYPE
        } else {
            LEAST_MASS
        };
        let volume = fills(source, space, all)
            .then(|| space.domain().volume())
            .filter(|&volume| {
                volume > 0.0 && stated.is_none_or(|density| mass >= least * density * volume)
            });
        Self {
            source,
            space,
            all,
            volume,
            density: volume
                .map(|volume| mass / volume)
                .or(stated)
                .filter(|&density| density > 0.0),
        }
    }

    pub fn mean_spacing(&self, context: &Context, linked: &Matter) -> Result<f64> {
        let (name, dimensions, particles) = (
            self.source.name(),
            self.source.dimensions()?,
            linked.particles,
        );
        ensure!(
            dimensions == 3,
            "{name} is a {dimensions}-D run, and has no mean spacing in a volume: give --linking-distance"
        );
        let filled = self
            .volume
            .filter(|_| fills(self.source, self.space, linked));
        let volume = match (filled, self.density) {
            (Some(volume), _) => volume,
            (None, Some(density)) => {
                context.note(
                    "the particles do not fill the box, so their spacing is that at which they and the \
                     matter among them have the mean density",
                );
                self.mass_among(linked) / density
            }
            (None, None) if self.source.header.cosmology.is_some() && self.space.cell.is_some() => {
                refuse!(
                    "the particles of {name} do not fill its box, and it has no units to tell their mean \
                 spacing: give --linking-distance"
                )
            }
            (None, None) => {
                context.note("there is no box, so the spacing is that within the particles' bounds; --linking-distance sets a length");
                let highest = |sign: f64| {
                    (particles.positions.iter())
                        .fold(DVec3::MIN, |most, &at| most.max(sign * DVec3::from(at)))
                };
                let mut ends = [1.0, -1.0].map(|sign| highest(sign).to_array());
                context.ranks.max(ends.as_flattened_mut())?;
                (DVec3::from(ends[0]) + DVec3::from(ends[1])).element_product()
            }
        };
        ensure!(
            volume > 0.0 && volume.is_finite(),
            "the particles of {name} have no mean spacing: give --linking-distance"
        );
        Ok((volume / linked.selection.count().max(1) as f64).cbrt())
    }

    /// Of the linked particles, and of the resolved types that come with them.
    fn mass_among(&self, linked: &Matter) -> f64 {
        let own = linked.selection.types();
        let others = (self.all.masses.iter())
            .filter(|(index, _)| RESOLVED_TYPES.contains(index) && !own.contains(index));
        linked.mass() + others.map(|(_, mass)| mass).sum::<f64>()
    }

    /// The mean density within R₂₀₀, and whether that is 200 times the critical one.
    pub fn sphere_density(&self, context: &Context, of_mean: bool) -> Option<(f64, bool)> {
        let Some(mean) = self.density else {
            context.note("there is no M200, as the file gives no density to compare with");
            return None;
        };
        let critical = self
            .source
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
        Some((OVERDENSITY * critical.unwrap_or(mean), critical.is_some()))
    }
}
