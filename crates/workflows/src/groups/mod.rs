//! From particles to a catalog of friends-of-friends groups.

mod catalog;
mod scales;

use std::path::PathBuf;

pub use catalog::Group;
use corpuscle::convert::Converter;
use corpuscle::groups::Overdensity;
use corpuscle::{Buffer, Domain, FriendsOfFriends, Real};
use scales::{Matter, Scales};
use serde::Serialize;

use crate::frame::{Frame, narrow};
use crate::input::{Columns, Selection, Source};
use crate::outputs::{Outputs, lossy_paths};
use crate::precision::unit_for;
use crate::space::{self, Boundaries, Purpose};
use crate::statistics::largest;
use crate::{Context, Input, Precision, Result, ranks};

/// In mean spacings, unless another is asked for.
pub const DEFAULT_LINKING_LENGTH: f64 = 0.2;

/// The size of the smallest group, unless another is asked for.
pub const DEFAULT_MIN_MEMBERS: usize = 20;

/// By custom the type of the dark matter.
const DARK_MATTER: usize = 1;

/// Finds friends-of-friends groups, and their masses, centers, velocities and spheres.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    /// The particles.
    pub input: Input,
    /// The types that are linked together; by default 1, the dark matter, or all if there is none.
    pub types: Vec<usize>,
    /// In mean spacings of those particles; by default 0.2.
    pub linking_length: Option<f64>,
    /// In the file's units, in place of that.
    pub linking_distance: Option<f64>,
    /// By default 20.
    pub min_members: Option<usize>,
    /// Takes M₂₀₀ at 200 times the mean density, instead of the critical one.
    pub mean_density: bool,
    /// The box, in place of the file's.
    pub boundaries: Boundaries,
    /// Where to write [`Catalog::labels`], as `.npy`.
    pub labels: Option<PathBuf>,
    /// Catalogs, as `.csv`, `.hdf5` or `.h5`.
    pub outputs: Vec<PathBuf>,
}

/// The result of [`Groups`], in the file's units.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Catalog {
    /// That of the positions on the device.
    pub precision: Precision,
    /// How many were linked.
    pub particles: usize,
    /// Their types.
    pub types: Vec<usize>,
    /// Whether friends may lie across a face of the box.
    pub periodic: bool,
    /// The linking length as a distance.
    pub linking_distance: f64,
    /// The mean density within R₂₀₀, if the file has a cosmology or a box.
    pub sphere_density: Option<f64>,
    /// What that is 200 times: the `critical` density or the `mean`.
    pub sphere_reference: Option<&'static str>,
    /// The number of groups.
    pub groups: usize,
    /// The members of the first.
    pub largest: usize,
    /// The files that were written.
    #[serde(serialize_with = "lossy_paths")]
    pub outputs: Vec<PathBuf>,
    /// Each particle's row, or −1. Each of several ranks has its share of the particles.
    #[serde(skip)]
    pub labels: Vec<i32>,
    /// The groups, by falling number of members.
    #[serde(skip)]
    pub rows: Vec<Group>,
}

impl Groups {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Catalog> {
        let lengths = [self.linking_length, self.linking_distance];
        ensure_settings!(
            lengths.contains(&None),
            "give --linking-length or --linking-distance, not both"
        );
        ensure_settings!(
            lengths
                .iter()
                .flatten()
                .all(|&length| length > 0.0 && length.is_finite()),
            "the linking length must be positive and finite"
        );
        let outputs = Outputs::new(context, &self.input.path)
            .results(&self.outputs, &["csv", "hdf5", "h5"])?;
        let outputs = outputs.results(&self.labels, &["npy"])?;
        let source = Source::open_share(context, &self.input, &context.ranks)?;
        outputs.spare(&source.files())?;
        let select = |types: &[usize]| Selection::in_runs(&source, types, &context.ranks);
        let all = select(&[])?;
        let selection = match self.types.is_empty() && all.types().contains(&DARK_MATTER) {
            true => select(&[DARK_MATTER])?,
            false => select(&self.types)?,
        };
        if self.types.is_empty() && selection.count() < all.count() {
            context.info("linking type 1, the dark matter; --type chooses others");
        }
        selection.check_weights(context)?;
        let space = space::decide(
            context,
            &self.boundaries,
            &source.space(),
            Purpose::Pairs,
            || all.sample(),
        )?;
        let particles = selection.read(
            context,
            Columns {
                ids: false,
                ..Columns::ALL
            },
        )?;
        // A sphere holds all types, if each has masses.
        let others = (selection.count() < all.count() && all.summaries().all(|of| of.has_masses))
            .then(|| {
                all.read(
                    context,
                    Columns {
                        masses: true,
                        ..Columns::default()
                    },
                )
            })
            .transpose()?;
        let linked = &Matter::new(&context.ranks, &selection, &particles)?;
        let others = others
            .as_ref()
            .map(|particles| Matter::new(&context.ranks, &all, particles))
            .transpose()?;
        let matter = others.as_ref().unwrap_or(linked);
        let scales = Scales::new(&source, &space, matter);
        let linking_distance = match self.linking_distance {
            Some(distance) => distance,
            None => {
                self.linking_length.unwrap_or(DEFAULT_LINKING_LENGTH)
                    * scales.mean_spacing(context, linked)?
            }
        };

        let (domain, length) = (space.domain(), linking_distance);
        let (precision, labels, groups) =
            in_precision!(context, T => self.link::<T>(context, linked, domain, length))?;
        let mut rows = context.timed("summarize", || {
            catalog::summarize(&context.ranks, &particles, &labels, groups, domain)
        })?;
        let spheres = scales.sphere_density(context, self.mean_density);
        let sphere_density = spheres.map(|(density, _)| density);
        if let Some(density) = sphere_density.filter(|_| groups > 0) {
            let unit = unit_for(length);
            context.timed("spheres", || match precision {
                Precision::F32 => {
                    find_spheres::<f32>(context, matter, (domain, unit), density, &mut rows)
                }
                Precision::F64 => {
                    find_spheres::<f64>(context, matter, (domain, unit), density, &mut rows)
                }
            })?;
        }

        let catalog = Catalog {
            precision,
            particles: selection.count() as usize,
            types: selection.types(),
            periodic: space.is_periodic(),
            linking_distance,
            sphere_density,
            sphere_reference: spheres
                .map(|(_, is_critical)| if is_critical { "critical" } else { "mean" }),
            groups,
            largest: rows.first().map_or(0, |group| group.members),
            outputs: self.outputs.iter().chain(&self.labels).cloned().collect(),
            labels,
            rows,
        };
        let has_velocities = selection.summaries().all(|of| of.has_velocities);
        context.timed("write", || {
            (self.labels.iter()).try_for_each(|path| {
                ranks::write_npy(&context.ranks, path, &[catalog.particles], &catalog.labels)
            })?;
            (self.outputs.iter().filter(|_| context.writes()))
                .try_for_each(|path| catalog.write(path, &source.header, has_velocities))
                .map_err(crate::Error::from)
        })?;
        Ok(catalog)
    }

    /// The precision, the labels and the number of groups.
    fn link<T: Real>(
        &self,
        context: &Context,
        Matter {
            particles, sample, ..
        }: &Matter,
        domain: Domain,
        length: f64,
    ) -> Result<(Precision, Vec<i32>, usize)> {
        let (device, count) = (context.device()?, particles.len());
        let mut frame =
            Frame::exact_or_centered_on::<T>(&context.ranks, domain, &particles.positions, sample)?;
        frame.unit = unit_for(length);
        let friends = FriendsOfFriends::new(length / frame.unit).domain(frame.domain());
        let friends = friends.min_members(self.min_members.unwrap_or(DEFAULT_MIN_MEMBERS));
        device.check_memory(
            friends
                .scratch_bytes::<T>(device, count)
                .saturating_add((count * size_of::<[T; 4]>()) as u64),
        )?;
        let mut positions = device.zeros(count)?;
        let loss = frame.upload::<T>(context, &particles.positions, positions.view_mut())?;
        context.require_accuracy::<T>(|| {
            Ok(
                (loss.rounding > 0.0)
                    .then_some("rounds the positions, which may change the groups"),
            )
        })?;
        if context.ranks.size() > 1 {
            let (labels, groups) = friends.labels_divided(&context.ranks, positions.view())?;
            return Ok((Precision::of::<T>(), labels, groups));
        }
        let mut labels = device.zeros(count)?;
        let groups = friends
            .plan::<T>(device, count)?
            .run(positions.view(), labels.view_mut())?;
        Ok((
            Precision::of::<T>(),
            context.timed("download", || labels.to_vec())?,
            groups,
        ))
    }
}

fn find_spheres<T: Real>(
    context: &Context,
    Matter {
        particles: matter,
        sample,
        ..
    }: &Matter,
    (domain, unit): (Domain, f64),
    density: f64,
    rows: &mut [Group],
) -> Result<()> {
    let (device, mass_unit) = (
        context.device()?,
        unit_for(ranks::greatest(&context.ranks, largest(&matter.masses))?),
    );
    let mut frame = Frame::centered(domain, sample);
    frame.unit = unit;
    let (mut positions, mut masses): (_, Buffer<T>) =
        (device.zeros(matter.len())?, device.zeros(matter.len())?);
    frame.upload::<T>(context, &matter.positions, positions.view_mut())?;
    Converter::new(device)?.values(mass_unit, &matter.masses, masses.view_mut())?;
    let centers = Vec::from_iter(
        rows.iter()
            .map(|group| narrow::<T>(frame.to_local(group.core))),
    );
    let guesses = Vec::from_iter(rows.iter().map(|group| group.mass / mass_unit));
    let overdensity = Overdensity::new(density * unit.powi(3) / mass_unit).domain(frame.domain());
    for (sphere, group) in overdensity
        .spheres_divided(
            &context.ranks,
            (positions.view(), masses.view()),
            &centers,
            &guesses,
        )?
        .iter()
        .zip(rows)
    {
        (group.m200, group.r200) = (sphere.mass * mass_unit, sphere.radius * unit);
    }
    Ok(())
}
