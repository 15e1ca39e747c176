//! The rows that show how the liquid scales over ranks, and what their messages cost.

use std::array;

use corpuscle::md::Atoms;
use corpuscle::{Device, Domain, Ranks, Real};
use corpuscle_workflows::neighbors::SearchSettings;
use corpuscle_workflows::ranks::from_first;
use glam::DVec3;

use crate::divided::{self, BODIES_PER_RANK};
use crate::liquid::{self, Trial};
use crate::timing::wall_ms;
use crate::{Measured, Result};

/// Melting a large crystal would take far longer than timing it, so a small one is melted and
/// tiled. The tile has 10³ fcc cells, or 4000 atoms.
const TILE_CELLS: usize = 10;
const MELTING_STEPS: u64 = 100;

/// The melt's temperature. New velocities are drawn at it, so that the tiles diverge.
const TEMPERATURE: f64 = 0.7;

/// The warm-up includes one list rebuild, and a timed run three.
const WARM_UP_STEPS: u64 = 10;
const TIMED_STEPS: u64 = 27;

const CHECKED_ATOMS: usize = 64;

#[derive(Clone, Copy)]
pub enum ScalingRow {
    /// 864,000 atoms in all.
    Strong,
    /// 108,000 atoms a rank.
    Weak,
    Tree,
    TreePm,
    Latency,
    Bandwidth,
}

impl ScalingRow {
    pub fn measure<T: Real>(
        self,
        device: &Device,
        ranks: &Ranks,
        search: &SearchSettings,
    ) -> Result<Measured> {
        let (tiles, runs) = match self {
            Self::Strong => ([6; 3], 1),
            Self::Weak => (near_cube(ranks.size()).map(|count| 3 * count), 3),
            Self::Tree => return divided::tree::<T>(device, ranks, BODIES_PER_RANK),
            Self::TreePm => return divided::tree_pm::<T>(device, ranks, BODIES_PER_RANK),
            Self::Latency => return latency(ranks),
            Self::Bandwidth => return bandwidth(ranks),
        };
        let trial = Trial {
            warm_up_steps: WARM_UP_STEPS,
            timed_steps: TIMED_STEPS,
            runs,
            checked_atoms: CHECKED_ATOMS,
        };
        let atoms = tiled_liquid::<T>(device, ranks, search, tiles)?;
        trial.run(device, ranks, search, atoms)
    }
}

/// Three factors of `count` that lie close together, the greatest first.
fn near_cube(count: usize) -> [usize; 3] {
    let divisors = |of: usize| (1..=of).filter(move |divisor| of.is_multiple_of(*divisor));
    let triples =
        divisors(count).flat_map(|z| divisors(count / z).map(move |y| [count / z / y, y, z]));
    (triples.min_by_key(|factors| factors.iter().sum::<usize>())).unwrap_or([1; 3])
}

fn tiled_liquid<T: Real>(
    device: &Device,
    ranks: &Ranks,
    search: &SearchSettings,
    tiles: [usize; 3],
) -> Result<Atoms<T>> {
    let crystal = liquid::crystal::<T>(TILE_CELLS)?;
    // All ranks need identical positions.
    let tile = from_first(ranks, 3 * crystal.len(), || {
        let mut melt = liquid::melt(device, &Ranks::single(), search, &crystal, MELTING_STEPS)?;
        melt.wrap()?;
        let coordinates = melt.atoms()?.positions.into_flattened();
        Ok(coordinates.into_iter().map(T::to_f64).collect())
    })?;
    let sides = liquid::sides(&crystal);
    let positions = (0..tiles.iter().product()).flat_map(|index: usize| {
        let strides = [tiles[1] * tiles[2], tiles[2], 1];
        let place = array::from_fn(|axis| (index / strides[axis] % tiles[axis]) as f64);
        let corner = DVec3::from_array(place) * sides;
        (tile.chunks(3)).map(move |at| (DVec3::from_slice(at) + corner).to_array().map(T::from_f64))
    });
    let domain = Domain::orthogonal(sides * DVec3::from(tiles.map(|count| count as f64)));
    let mut atoms = Atoms::new(domain, positions.collect());
    atoms.thermalize(TEMPERATURE, 1)?;
    Ok(atoms)
}

/// An all-reduce of one number, which every step needs.
fn latency(ranks: &Ranks) -> Result<Measured> {
    const CALLS: u32 = 200;
    let mut largest = [0.0];
    let ms = wall_ms(ranks, 11, || {
        (0..CALLS).try_for_each(|_| {
            largest = [ranks.rank() as f64];
            ranks.max(&mut largest)
        })
    })?;
    let error = (largest[0] - (ranks.size() - 1) as f64).abs();
    Ok((ms / f64::from(CALLS), error).into())
}

/// An all-reduce of 32 MiB, the size of a 2048² map. The error is the fraction of wrong sums.
fn bandwidth(ranks: &Ranks) -> Result<Measured> {
    const RUNS: usize = 5;
    let mut numbers = vec![1.0; 1 << 22];
    let ms = wall_ms(ranks, RUNS, || ranks.sum(&mut numbers))?;
    let exact = (ranks.size() as f64).powi(RUNS as i32);
    let is_wrong = |sum: &&f64| (*sum / exact - 1.0).abs() > 1e-12;
    let bytes = size_of_val(numbers.as_slice()) as f64;
    Ok(Measured {
        ms,
        error: numbers.iter().filter(is_wrong).count() as f64 / numbers.len() as f64,
        extras: vec![("bytes", bytes), ("gigabytes_per_second", bytes / ms / 1e6)],
    })
}
