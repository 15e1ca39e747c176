//! Where to look: the center of a galaxy or a halo, and the axis that it spins about.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use corpuscle::Domain;
use corpuscle_io::snapshot::{Particles, Request};
use corpuscle_io::{catalog, table};
use glam::DVec3;
use rayon::prelude::*;

use crate::frame::Frame;
use crate::input::{CHUNK_LEN, Columns, Selection, Source};
use crate::outputs::has_extension;
use crate::{Context, Error, Result, ranks};

/// The spheres first shrink on a sample of at most this many particles.
const MAX_SAMPLE: u64 = 1 << 17;
/// A sphere of this many sampled particles surely holds the center.
const SAMPLE_MEMBERS: usize = 256;
/// The particles in the last sphere, unless there are few.
const LAST_MEMBERS: usize = 100;
const SHRINKING: f64 = 0.9;
/// The types of the heavy particles around a zoom region.
const SURROUNDINGS: [usize; 2] = [2, 3];
/// The cells along each side of the mesh that picks the first sphere.
const CELLS: usize = 16;

/// A point of space, or how to find it. Coordinates convert to one with `.into()`, and it parses
/// from `X,Y,Z`, `auto`, `potential`, `id:N` and `group:N:FILE`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Center {
    /// That of the largest concentration of mass, by shrinking spheres (Power et al. 2003). All types
    /// count, except the heavy particles around a zoom region.
    #[default]
    Auto,
    /// These coordinates, in the file's units.
    At([f64; 3]),
    /// The particle with the lowest stored `Potential`.
    Potential,
    /// The particle with this id.
    Particle(u64),
    /// The core of a group, counted from 0, in a catalog that `groups` wrote.
    Group(usize, PathBuf),
}

impl From<[f64; 3]> for Center {
    fn from(position: [f64; 3]) -> Self {
        Self::At(position)
    }
}

impl FromStr for Center {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, rest) = text.trim().split_once(':').unwrap_or((text.trim(), ""));
        let finite = |text: &str| text.trim().parse().ok().filter(|x: &f64| x.is_finite());
        let center = match (kind.to_lowercase().as_str(), rest.split_once(':')) {
            ("auto", _) if rest.is_empty() => Some(Self::Auto),
            ("potential", _) if rest.is_empty() => Some(Self::Potential),
            ("id", _) => rest.parse().ok().map(Self::Particle),
            ("group", Some((index, path))) => {
                (index.parse().ok()).map(|index| Self::Group(index, path.into()))
            }
            _ => (text.split(',').map(finite).collect::<Option<Vec<_>>>())
                .and_then(|numbers| numbers.try_into().ok())
                .map(Self::At),
        };
        center.ok_or(Error::Settings(
            "expected 3 numbers with commas between them, auto, potential, id:N or group:N:FILE"
                .into(),
        ))
    }
}

impl Center {
    /// The file that it is read from, which no output may replace.
    pub(crate) fn catalog(&self) -> Option<PathBuf> {
        match self {
            Self::Group(_, path) => Some(path.clone()),
            _ => None,
        }
    }

    pub(crate) fn find(&self, context: &Context, source: &Source, space: Domain) -> Result<DVec3> {
        let find = || match self {
            Self::At(position) => Ok(DVec3::from(*position)),
            Self::Auto => by_shrinking_spheres(context, source, space),
            Self::Potential => deepest_potential(context, source),
            Self::Particle(id) => with_id(context, source, *id),
            Self::Group(index, path) => core_of_group(*index, path),
        };
        context.timed("find the center", || on_first_rank(context, find))
    }
}

fn on_first_rank(context: &Context, find: impl FnOnce() -> Result<DVec3>) -> Result<DVec3> {
    let found = ranks::from_first(&context.ranks, 3, || Ok(find()?.to_array().into()))?;
    Ok(DVec3::from_slice(&found))
}

fn core_of_group(index: usize, path: &PathBuf) -> Result<DVec3> {
    let cores = if has_extension(path, &["hdf5", "h5"]) {
        let [x, y, z] = ["core_x", "core_y", "core_z"].map(|name| catalog::read_hdf5(path, name));
        Vec::from_iter(x?.into_iter().zip(y?).zip(z?).map(|((x, y), z)| [x, y, z]))
    } else {
        table::Reader::new()
            .columns("x=core_x,y=core_y,z=core_z")
            .read(path)?
            .positions
    };
    ensure!(
        index < cores.len(),
        "there is no group {index} among the {} of {}, which count from 0",
        cores.len(),
        path.display()
    );
    Ok(cores[index].into())
}

fn with_id(context: &Context, source: &Source, id: u64) -> Result<DVec3> {
    let (columns, mut found) = (
        Columns {
            ids: true,
            ..Columns::default()
        },
        Vec::new(),
    );
    let types = Vec::from_iter(
        source
            .types()
            .iter()
            .filter(|of| of.has_ids)
            .map(|of| of.index),
    );
    ensure!(
        !types.is_empty(),
        "{} stores no ids: use --center auto",
        source.name()
    );
    context.for_each_chunk(
        Selection::new(source, &types)?.chunks(columns, CHUNK_LEN)?,
        |chunk| {
            let rows = chunk.ids.iter().zip(&chunk.positions);
            found.extend(
                rows.filter(|row| *row.0 == id)
                    .map(|row| DVec3::from(*row.1)),
            );
        },
    )?;
    ensure!(
        found.len() == 1,
        "{} has {} particles with the id {id}",
        source.name(),
        found.len()
    );
    Ok(found[0])
}

fn deepest_potential(context: &Context, source: &Source) -> Result<DVec3> {
    let request = (Request::new().without_masses().field("Potential")).chunk_len(CHUNK_LEN);
    let (mut least, mut position) = (f64::INFINITY, None);
    for of in source.types() {
        let snapshot = source.snapshot();
        let Some(snapshot) =
            snapshot.filter(|file| file.field_width(of.index, "Potential").is_some())
        else {
            continue;
        };
        context.for_each_chunk(Box::new(snapshot.chunks(of.index, &request)?), |chunk| {
            for (&potential, &at) in chunk.fields[0].iter().zip(&chunk.positions) {
                if potential < least {
                    (least, position) = (potential, Some(at));
                }
            }
        })?;
    }
    match position {
        Some(position) => Ok(position.into()),
        None => refuse!("{} stores no potentials: use --center auto", source.name()),
    }
}

/// A position and a mass.
type Point = (DVec3, f64);

fn by_shrinking_spheres(context: &Context, source: &Source, space: Domain) -> Result<DVec3> {
    let types = source.types();
    let may_be_zoom = source.header.cosmology.is_some() && types.iter().any(|of| of.index == 1);
    let types = (types.iter())
        .filter(|of| of.has_masses && !(may_be_zoom && SURROUNDINGS.contains(&of.index)));
    // If no type has masses, the empty list selects all, and each particle counts as 1.
    let selection = Selection::new(source, &Vec::from_iter(types.map(|of| of.index)))?;
    let collect = |stride: u64, is_wanted: &(dyn Fn([f64; 3]) -> bool + Sync)| {
        let (columns, mut points) = (
            Columns {
                masses: true,
                ..Columns::default()
            },
            Vec::new(),
        );
        context.for_each_chunk(selection.chunks(columns, CHUNK_LEN)?, |chunk| {
            let first = chunk.first_index.next_multiple_of(stride) - chunk.first_index;
            let rows = (first as usize..chunk.len())
                .into_par_iter()
                .step_by(stride as usize);
            let rows =
                rows.filter(|&row| chunk.masses[row] > 0.0 && is_wanted(chunk.positions[row]));
            points
                .par_extend(rows.map(|row| (DVec3::from(chunk.positions[row]), chunk.masses[row])));
        })?;
        Ok::<Vec<Point>, Error>(points)
    };
    // An odd stride visits every column of a lattice whose side is a power of two.
    let stride = selection.count().div_ceil(MAX_SAMPLE) | 1;
    let mut points = collect(stride, &|_| true)?;
    ensure!(
        !points.is_empty(),
        "{} has no mass to center on",
        source.name()
    );

    let mut sphere = Sphere::first(&points, space);
    if stride > 1 {
        sphere = sphere.shrink(points, space, SAMPLE_MEMBERS);
        let frame = Frame::new(space, sphere.center);
        points = collect(1, &|at| frame.to_local(at).length() <= sphere.radius)?;
    }
    let members = LAST_MEMBERS.min(selection.count().div_ceil(4) as usize);
    let center = sphere.shrink(points, space, members).center;
    Ok(Frame::of_box(space).wrapped(center.into()))
}

#[derive(Clone, Copy)]
struct Sphere {
    center: DVec3,
    radius: f64,
}

impl Sphere {
    /// The one that holds all the points. Those that spread over a periodic box have no center of mass to
    /// start from, so for them it is the one around the heaviest block of 2³ cells.
    fn first(points: &[Point], space: Domain) -> Self {
        let frame = Frame::new(space, points[0].0);
        let offsets = || points.iter().map(|point| frame.to_local(point.0.into()));
        let low = offsets().fold(DVec3::MAX, DVec3::min);
        let spans = offsets().fold(DVec3::MIN, DVec3::max) - low;
        let periods = DVec3::from([0, 1, 2].map(|axis| match space.periodic()[axis] {
            true => space.vectors()[axis][axis].abs(),
            false => f64::INFINITY,
        }));
        if spans.cmplt(0.5 * periods).all() {
            return Self {
                center: frame.to_file(low + 0.5 * spans),
                radius: spans.length(),
            };
        }
        // The mesh always wraps around: at the box's period, or else across empty cells.
        let cell = periods.min(DVec3::splat(1.25 * spans.max_element())) / CELLS as f64;
        // Each node has the mass of the cells around it.
        let mut nodes = vec![0.0; CELLS.pow(3)];
        for (offset, point) in offsets().zip(points) {
            let at = ((offset - low) / cell).to_array().map(|part| part as usize);
            for corner in 0..8 {
                let [x, y, z] = [0, 1, 2].map(|axis| (at[axis] + (corner >> axis & 1)) % CELLS);
                nodes[(x * CELLS + y) * CELLS + z] += point.1;
            }
        }
        let heaviest = (0..nodes.len()).max_by(|&a, &b| f64::total_cmp(&nodes[a], &nodes[b]));
        let node =
            [CELLS * CELLS, CELLS, 1].map(|step| (heaviest.unwrap_or(0) / step % CELLS) as f64);
        Self {
            center: frame.to_file(low + DVec3::from(node) * cell),
            radius: 1.5 * cell.length(),
        }
    }

    /// Moves to the center of mass of the points inside and shrinks, until fewer than `members` would be left.
    fn shrink(self, mut points: Vec<Point>, space: Domain, members: usize) -> Self {
        let frame = Frame::new(space, self.center);
        (points.iter_mut()).for_each(|point| point.0 = frame.to_local(point.0.into()));
        points.retain(|point| point.0.length() <= self.radius);
        let (mut center, mut radius) = (DVec3::ZERO, self.radius);
        while !points.is_empty() {
            let add = |sum: Point, &(at, mass): &Point| (sum.0 + mass * at, sum.1 + mass);
            let (moment, mass) = points.iter().fold((DVec3::ZERO, 0.0), add);
            center = moment / mass;
            points.retain(|point| point.0.distance_squared(center) < (SHRINKING * radius).powi(2));
            // Without a least radius, particles at one point would let it shrink for ever.
            if points.len() < members || radius < 1e-12 * self.radius {
                break;
            }
            radius *= SHRINKING;
        }
        Self {
            center: frame.to_file(center),
            radius,
        }
    }
}

/// Sums over particles, each term times the mass.
#[derive(Clone, Copy, Default)]
struct Moments {
    mass: f64,
    position: DVec3,
    velocity: DVec3,
    spin: DVec3,
    /// Of distance times speed, which is the scale of the spin's rounding error.
    size: f64,
}

impl Moments {
    fn add(&mut self, other: Self) {
        self.mass += other.mass;
        self.position += other.position;
        self.velocity += other.velocity;
        self.spin += other.spin;
        self.size += other.size;
    }
}

/// The direction of the angular momentum of the inner half, by mass, of the particles within `reach`
/// of the frame's center. The outer half is left out, as warps and satellites would outweigh a disk.
pub(crate) fn spin_axis(
    context: &Context,
    source: &Source,
    types: &[usize],
    frame: Frame,
    reach: f64,
) -> Result<DVec3> {
    let selection = Selection::new(source, types)?;
    ensure!(
        selection.summaries().all(|of| of.has_velocities),
        "the axis of a disk is found from velocities, which {} lacks: give --normal",
        source.name()
    );
    let find = || {
        let (columns, mut shells) = (
            Columns {
                ids: false,
                ..Columns::ALL
            },
            Shells::new(),
        );
        context.for_each_chunk(selection.chunks(columns, CHUNK_LEN)?, |chunk| {
            let starts = (0..chunk.len()).into_par_iter().step_by(PIECE_LEN);
            let pieces: Vec<_> = starts
                .map(|start| shells_of(chunk, start, frame, reach))
                .collect();
            for (key, shell) in pieces.into_iter().flatten() {
                shells.entry(key).or_default().add(shell);
            }
        })?;
        let half = 0.5 * shells.values().map(|shell| shell.mass).sum::<f64>();
        let mut inner = Moments::default();
        for &shell in shells.values() {
            inner.add(shell);
            if inner.mass >= half {
                break;
            }
        }
        // About their own center of mass, which takes the bulk velocity out.
        let spin = inner.spin - inner.position.cross(inner.velocity) / inner.mass;
        ensure!(
            spin.length() > 1e-9 * inner.size,
            "the particles around the center have no angular momentum: give --normal, or a wider view"
        );
        Ok(spin.normalize())
    };
    context.timed("find the axis", || on_first_rank(context, find))
}

/// By the leading bits of the squared radius, which make eight shells for each doubling of the radius.
type Shells = BTreeMap<u64, Moments>;

const PIECE_LEN: usize = 1 << 15;

/// The occupied shells of one piece. They are summed in an array, as a map is too slow for each particle.
fn shells_of(chunk: &Particles, start: usize, frame: Frame, reach: f64) -> Vec<(u64, Moments)> {
    let rows = (start..chunk.len().min(start + PIECE_LEN))
        .map(|row| (row, frame.to_local(chunk.positions[row])));
    let near = Vec::from_iter(rows.filter(|(_, at)| at.length_squared() <= reach * reach));
    let key = |at: DVec3| at.length_squared().to_bits() >> (f64::MANTISSA_DIGITS - 3);
    let keys = || near.iter().map(|&(_, at)| key(at));
    let (low, high) = (keys().min().unwrap_or(0), keys().max().unwrap_or(0));
    let mut shells = vec![Moments::default(); (high - low + 1) as usize];
    for &(row, at) in &near {
        let mass = chunk.masses[row];
        let velocity = mass * DVec3::from(chunk.velocities[row]);
        shells[(key(at) - low) as usize].add(Moments {
            mass,
            position: mass * at,
            velocity,
            spin: at.cross(velocity),
            size: (at.length_squared() * velocity.length_squared()).sqrt(),
        });
    }
    (low..)
        .zip(shells)
        .filter(|(_, shell)| shell.mass != 0.0)
        .collect()
}
