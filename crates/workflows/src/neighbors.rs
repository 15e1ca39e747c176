//! The pairs of particles within a cutoff.

use std::path::PathBuf;

use corpuscle::neighbors::{NeighborLists, Strategy};
use corpuscle::{Device, Real};
use corpuscle_io::atoms::Atoms;
use corpuscle_io::npy;
use serde::Serialize;

use crate::frame::Frame;
use crate::input::{Columns, Source, find_type, read_atoms};
use crate::outputs::{Outputs, has_extension, lossy_path, write_csv};
use crate::space::{Boundaries, domain_of};
use crate::{Context, Input, Precision, Result};

const COLUMNS: [&str; 6] = ["i", "j", "distance", "shift_a", "shift_b", "shift_c"];

/// Rounding may move a particle by this share of the cutoff.
const MAX_ROUNDING: f64 = 1e-4;

/// How pairs are found. All settings find the same pairs.
#[derive(Clone, Copy, Debug, Default)]
pub struct SearchSettings {
    /// By default it is chosen by the density.
    pub strategy: Option<Strategy>,
    /// Cells to the cutoff plus the skin.
    pub subdivision: Option<usize>,
    /// How far beyond the cutoff a simulation's search looks, so that it holds for several steps.
    pub skin: Option<f64>,
}

impl SearchSettings {
    /// The library's settings for such a search.
    pub fn within(&self, cutoff: f64) -> corpuscle::Neighbors {
        use corpuscle::Neighbors as Search;
        let search = (self.strategy.into_iter()).fold(Search::within(cutoff), Search::strategy);
        let search = self
            .subdivision
            .into_iter()
            .fold(search, Search::subdivision);
        self.skin.into_iter().fold(search, Search::skin)
    }
}

/// Counts or lists the pairs of particles within a cutoff, with every periodic image in reach.
#[derive(Clone, Debug, Default)]
pub struct Neighbors {
    /// The particles.
    pub input: Input,
    /// Pairs are closer than this.
    pub cutoff: f64,
    /// Keeps only these types, by name or number; by default all.
    pub types: Vec<String>,
    /// The box, in place of the file's.
    pub boundaries: Boundaries,
    /// The list, as `.npy` or `.csv`: `i`, `j`, the distance, and the box vectors to add to `j`.
    pub output: Option<PathBuf>,
    /// Lists each pair at both of its ends.
    pub full: bool,
    /// Asks for the [`Statistics`].
    pub statistics: bool,
    /// How pairs are found.
    pub search: SearchSettings,
}

/// The result of [`Neighbors`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Pairs {
    /// That of the search.
    pub precision: Precision,
    /// How many were searched.
    pub particles: usize,
    /// The cutoff.
    pub cutoff: f64,
    /// Whether space repeats along any edge of the box.
    pub periodic: bool,
    /// Along which.
    pub periodic_axes: [bool; 3],
    /// Each counted once.
    pub pairs: u64,
    /// Twice the pairs over the particles.
    pub mean_neighbors: f64,
    /// If they were asked for.
    #[serde(flatten)]
    pub statistics: Option<Statistics>,
    /// The file that was written.
    #[serde(serialize_with = "lossy_path", skip_serializing_if = "Option::is_none")]
    pub output: Option<PathBuf>,
}

/// How evenly the particles are spread.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// Of any particle.
    pub fewest_neighbors: Option<u64>,
    /// Of any particle.
    pub most_neighbors: Option<u64>,
    /// How full the search's cells are.
    pub occupancy: Occupancy,
}

/// How full the cells of a search are.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Occupancy {
    /// Their number along each edge.
    pub cells: [usize; 3],
    /// How many have no particle.
    pub empty_cells: usize,
    /// Particles in a cell.
    pub mean: f64,
    /// Particles in the fullest.
    pub most: Option<u32>,
}

impl Neighbors {
    /// Runs the job.
    pub fn run(&self, context: &Context) -> Result<Pairs> {
        let outputs =
            Outputs::new(context, &self.input.path).results(&self.output, &["npy", "csv"])?;
        let source = Source::open(context, &self.input)?;
        outputs.spare(&source.files())?;
        let (mut atoms, _) = read_atoms(
            context,
            source,
            Columns::default(),
            &self.boundaries,
            None,
            self.cutoff,
        )?;
        let kept = self.select(&mut atoms)?;
        in_precision!(context, T => self.search::<T>(context, &atoms, kept.as_deref()))
    }

    /// Drops the positions of other types, and returns the file's indices of the rest.
    fn select(&self, atoms: &mut Atoms) -> Result<Option<Vec<usize>>> {
        if self.types.is_empty() {
            return Ok(None);
        }
        let mut is_wanted = vec![false; atoms.type_names.len()];
        for name in &self.types {
            is_wanted[find_type(atoms, name)?] = true;
        }
        let kept =
            Vec::from_iter((0..atoms.len()).filter(|&at| is_wanted[atoms.types[at] as usize]));
        atoms.positions = kept.iter().map(|&at| atoms.positions[at]).collect();
        Ok(Some(kept))
    }

    fn search<T: Real>(
        &self,
        context: &Context,
        atoms: &Atoms,
        kept: Option<&[usize]>,
    ) -> Result<Pairs> {
        let frame = Frame::exact_or_centered::<T>(domain_of(atoms.cell), &atoms.positions);
        let (device, particles) = (context.device()?, atoms.positions.len());
        let mut positions = device.zeros(particles)?;
        let loss = frame.upload::<T>(context, &atoms.positions, positions.view_mut())?;
        context.require_accuracy::<T>(|| {
            let is_blurred = loss.rounding > MAX_ROUNDING * self.cutoff;
            let squared = self.cutoff * self.cutoff;
            Ok(match crate::precision::is_in_range::<T>(squared) {
                true => is_blurred.then_some("blurs distances as short as the cutoff"),
                false => Some("cannot hold the square of the cutoff"),
            })
        })?;

        let (search, is_written) = (
            self.search.within(self.cutoff).skin(0.0),
            self.output.is_some(),
        );
        let listing = if self.full {
            search.full_lists()
        } else {
            search.half_lists()
        };
        let listing = listing.distances(is_written).shifts(is_written);
        let mut plan = listing.plan::<T>(device, frame.domain())?;
        let mut lists = None;
        if is_written || self.statistics {
            plan.update(positions.view())?;
            // The lists, then their rows, then those rows' columns.
            let bytes = if is_written { 24 + 2 * 48 } else { 4 };
            Device::cpu().check_memory(bytes * plan.indices().len() as u64)?;
            lists = Some(plan.to_host()?);
        }
        let pairs = match &lists {
            Some(lists) => lists.indices.len() as u64 / (1 + u64::from(self.full)),
            None => plan.count_pairs(positions.view())?,
        };
        let mut statistics = None;
        if let Some(lists) = lists.as_ref().filter(|_| self.statistics) {
            let counts = neighbor_counts(lists, self.full);
            let cells = plan.occupancy(positions.view())?;
            let starts = cells.starts.to_vec()?;
            let sizes = || starts.windows(2).map(|ends| ends[1] - ends[0]);
            statistics = Some(Statistics {
                fewest_neighbors: counts.iter().copied().min(),
                most_neighbors: counts.iter().copied().max(),
                occupancy: Occupancy {
                    cells: cells.shape,
                    empty_cells: sizes().filter(|&size| size == 0).count(),
                    mean: cells.particles.len() as f64 / sizes().len() as f64,
                    most: sizes().max(),
                },
            });
        }
        if let Some((path, lists)) = self.output.as_ref().zip(lists) {
            context.timed("write", || {
                let rows = rows(&lists, &frame.images(&atoms.positions)?, kept);
                match has_extension(path, &["npy"]) {
                    true => Ok(npy::write(
                        path,
                        &[rows.len(), COLUMNS.len()],
                        rows.as_flattened(),
                    )?),
                    false => write_csv(path, COLUMNS, &rows),
                }
            })?;
        }
        let periodic_axes = frame.domain().periodic();
        Ok(Pairs {
            precision: Precision::of::<T>(),
            particles,
            cutoff: self.cutoff,
            periodic: periodic_axes.contains(&true),
            periodic_axes,
            pairs,
            mean_neighbors: 2.0 * pairs as f64 / particles as f64,
            statistics,
            output: self.output.clone(),
        })
    }
}

fn neighbor_counts<T>(lists: &NeighborLists<T>, is_full: bool) -> Vec<u64> {
    let mut counts = Vec::from_iter(lists.offsets.windows(2).map(|ends| ends[1] - ends[0]));
    for &other in lists.indices.iter().filter(|_| !is_full) {
        counts[other as usize] += 1;
    }
    counts
}

/// In the file's indices and for its own positions, sorted by i, then j, then shift.
fn rows<T: Real>(
    lists: &NeighborLists<T>,
    images: &[[i32; 3]],
    kept: Option<&[usize]>,
) -> Vec<[f64; 6]> {
    let in_file = |index: usize| kept.map_or(index, |kept| kept[index]) as f64;
    let mut rows = Vec::with_capacity(lists.indices.len());
    for (i, ends) in lists.offsets.windows(2).enumerate() {
        let mut entries: Vec<_> = (ends[0] as usize..ends[1] as usize).collect();
        entries.sort_unstable_by_key(|&entry| (lists.indices[entry], lists.shifts[entry]));
        rows.extend(entries.into_iter().map(|entry| {
            let j = lists.indices[entry] as usize;
            let [a, b, c] = [0, 1, 2].map(|axis| {
                f64::from(lists.shifts[entry][axis]) + f64::from(images[i][axis] - images[j][axis])
            });
            [
                in_file(i),
                in_file(j),
                lists.distances[entry].to_f64(),
                a,
                b,
                c,
            ]
        }));
    }
    rows
}
