//! The Lennard-Jones liquid of `benches/yardstick.cu`.

use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Simulation};
use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, ParticleSet, Ranks, Real};
use corpuscle_workflows::neighbors::SearchSettings;
use corpuscle_workflows::ranks::{on_any, total};
use glam::DVec3;
use rayon::prelude::*;

use crate::inputs::uniform;
use crate::timing::{median_ms, wall_ms};
use crate::{Measured, Result};

/// The side of an fcc cell, for a density of 0.8442.
const SPACING: f64 = 1.679_596_2;
const TEMPERATURE: f32 = 1.44;
const CUTOFF: f64 = 2.5;
const DT: f64 = 0.005;

/// The cutoff plus the skin, in the row `neighbors`.
const LIST_RADIUS: f64 = 2.8;

/// The largest number of atoms that are checked, each against all others.
const SAMPLES: usize = 1024;
const MAX_TESTED_PAIRS: usize = 1 << 31;

/// The number of steps that melt the crystal, and the number in each timed run.
fn steps(on_gpu: bool, cells: usize) -> [u64; 2] {
    match (on_gpu, cells) {
        (_, 100..) => [40, 40],
        (true, _) => [500, 500],
        (_, 30..) => [200, 50],
        _ => [500, 200],
    }
}

pub fn crystal<T: Real>(cells: usize) -> Result<Atoms<T>> {
    let mut atoms = Atoms::lattice(Lattice::FaceCentered, [cells; 3], 4.0 / SPACING.powi(3))?;
    let spread = (12.0 * TEMPERATURE).sqrt();
    (atoms.velocities.par_iter_mut().enumerate()).for_each(|(atom, velocity)| {
        let draw = |axis| spread * (uniform(3 * atom as u64 + axis) - 0.5);
        *velocity = [0, 1, 2].map(|axis| T::from_f64(draw(axis).into()));
    });
    Ok(atoms)
}

pub fn melt<T: Real>(
    device: &Device,
    ranks: &Ranks,
    search: &SearchSettings,
    atoms: &Atoms<T>,
    steps: u64,
) -> Result<Simulation<T>> {
    let field = ForceField::new(LennardJones::new(1.0, 1.0), CUTOFF);
    let dynamics = Dynamics::new(DT).neighbors(search.within(CUTOFF));
    let mut simulation = dynamics.ranks(ranks).start(device, &field, atoms)?;
    simulation.advance(steps)?;
    simulation.wait()?;
    Ok(simulation)
}

/// A row that starts from a crystal of `cells`³ unit cells.
pub fn step<T: Real>(
    device: &Device,
    ranks: &Ranks,
    cells: usize,
    search: &SearchSettings,
) -> Result<Measured> {
    let on_gpus = on_any(ranks, device.kind() == DeviceKind::Cuda)?;
    let [warm_up_steps, timed_steps] = steps(on_gpus, cells);
    let trial = Trial {
        warm_up_steps,
        timed_steps,
        runs: 3,
        checked_atoms: SAMPLES,
    };
    trial.run(device, ranks, search, crystal::<T>(cells)?)
}

/// How a liquid is timed and checked.
pub struct Trial {
    pub warm_up_steps: u64,
    /// Steps per run. The median run is reported.
    pub timed_steps: u64,
    pub runs: usize,
    pub checked_atoms: usize,
}

impl Trial {
    /// The mean time of a step, list rebuilds included. The error is that of the final forces.
    pub fn run<T: Real>(
        &self,
        device: &Device,
        ranks: &Ranks,
        search: &SearchSettings,
        atoms: Atoms<T>,
    ) -> Result<Measured> {
        let (held, count) = (device.memory_in_use(), atoms.len() as f64);
        let mut simulation = melt(device, ranks, search, &atoms, self.warm_up_steps)?;
        drop(atoms);
        let (rebuilds, before) = (simulation.rebuilds()?, simulation.traffic());
        let ms = wall_ms(ranks, self.runs, || {
            simulation.advance(self.timed_steps)?;
            simulation.wait()
        })?;
        let after = simulation.traffic();
        let per_step = |events: u64| events as f64 / (self.runs as u64 * self.timed_steps) as f64;
        let rebuilds = per_step(simulation.rebuilds()? - rebuilds);
        let bytes = total(ranks, device.memory_in_use().saturating_sub(held) as f64)?;
        let mut extras = vec![
            ("temperature", simulation.measure()?.temperature),
            ("rebuilds_per_step", rebuilds),
            ("bytes_per_atom", bytes / count),
        ];
        if ranks.size() > 1 {
            extras.extend([
                ("atoms_per_rank", count / ranks.size() as f64),
                (
                    "exchanges_per_step",
                    per_step(after.exchanges - before.exchanges),
                ),
                (
                    "messages_per_step",
                    per_step(after.messages - before.messages),
                ),
                ("bytes_per_step", per_step(after.bytes - before.bytes)),
            ]);
        }
        Ok(Measured {
            ms: ms / self.timed_steps as f64,
            error: self.force_error(ranks, &mut simulation)?,
            extras,
        })
    }

    fn force_error<T: Real>(&self, ranks: &Ranks, simulation: &mut Simulation<T>) -> Result<f64> {
        let (forces, atoms) = (simulation.forces()?, simulation.atoms()?);
        let squares = sample(
            ranks,
            &atoms,
            self.checked_atoms,
            CUTOFF,
            |atom, neighbors| {
                let force = |separation: &DVec3| {
                    let inverse = separation.length_squared().recip();
                    *separation * inverse.powi(4) * (24.0 - 48.0 * inverse.powi(3))
                };
                let exact: DVec3 = neighbors.iter().map(force).sum();
                [widen(forces[atom]) - exact, exact].map(DVec3::length_squared)
            },
        );
        let sum = |part: usize| total(ranks, squares.iter().map(|both| both[part]).sum());
        Ok((sum(0)? / sum(1)?).sqrt())
    }
}

/// One rebuild of a pair loop's lists. The error is the fraction of atoms with a wrong count.
pub fn neighbors<T: Real>(device: &Device, search: &SearchSettings) -> Result<Measured> {
    const CELLS: usize = 64;
    let (alone, [steps, _]) = (
        Ranks::single(),
        steps(device.kind() == DeviceKind::Cuda, CELLS),
    );
    let atoms = melt::<T>(device, &alone, search, &crystal(CELLS)?, steps)?.atoms()?;
    let mut set = ParticleSet::new(device, atoms.domain)?;
    set.add(&atoms.positions)?;
    // The same lists as with a skin, except that a loop visits every pair in them.
    let settings = search
        .within(LIST_RADIUS)
        .skin(0.0)
        .strategy(Strategy::Verlet);
    let lists = set.neighbors(settings)?;
    let ms = median_ms(device, || set.rebuild(lists))?;

    let counts = set.add_column("neighbors")?;
    set.count_neighbors(lists, counts)?;
    let counts = set.to_vec(counts)?;
    let outcomes = sample(&alone, &atoms, SAMPLES, LIST_RADIUS, |atom, neighbors| {
        counts[atom] as usize != neighbors.len()
    });
    let wrong = outcomes.iter().filter(|&&is_wrong| is_wrong).count();
    Ok((ms, wrong as f64 / outcomes.len() as f64).into())
}

/// The side lengths of the orthogonal box.
pub fn sides<T>(atoms: &Atoms<T>) -> DVec3 {
    atoms.domain.vectors().map(DVec3::from).iter().sum()
}

pub fn widen<T: Real>(vector: [T; 3]) -> DVec3 {
    vector.map(T::to_f64).into()
}

/// Calls `check` on this rank's share of up to `limit` sampled atoms, each with the vectors to its
/// neighbors within `range`. Skips an atom if rounding could move one of its pairs across `range`.
fn sample<T: Real, R: Send>(
    ranks: &Ranks,
    atoms: &Atoms<T>,
    limit: usize,
    range: f64,
    check: impl Fn(usize, &[DVec3]) -> R + Sync,
) -> Vec<R> {
    let sides = sides(atoms);
    let rounding = sides.max_element() * if size_of::<T>() == 4 { 2e-7 } else { 1e-15 };
    let samples = limit.min(MAX_TESTED_PAIRS / atoms.len());
    // With an odd stride, the samples cover every lane of a warp.
    let stride = (atoms.len() / samples) | 1;
    let outcomes = (ranks.share(atoms.len().div_ceil(stride)).into_par_iter())
        .map(|sample| sample * stride)
        .filter_map(|atom| {
            let (here, mut neighbors) = (widen(atoms.positions[atom]), Vec::new());
            for (other, &there) in atoms.positions.iter().enumerate() {
                let separation = widen(there) - here;
                let separation = separation - sides * (separation / sides).round();
                if other == atom || separation.length_squared() > (range + rounding).powi(2) {
                    continue;
                }
                if separation.length() > range - rounding {
                    return None;
                }
                neighbors.push(separation);
            }
            Some(check(atom, &neighbors))
        });
    outcomes.collect()
}
