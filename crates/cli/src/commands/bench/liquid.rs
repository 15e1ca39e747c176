//! The Lennard-Jones liquid of `benches/yardstick.cu`.

use std::time::Instant;

use anyhow::Result;
use corpuscle::md::{Atoms, Dynamics, ForceField, Lattice, LennardJones, Simulation};
use corpuscle::neighbors::Strategy;
use corpuscle::{Device, DeviceKind, ParticleSet, Real};
use glam::DVec3;
use rayon::prelude::*;

use super::workloads::uniform;
use super::{Measured, median_ms};
use crate::search::Search;

/// The side of an fcc cell, for a density of 0.8442.
const SPACING: f64 = 1.679_596_2;
const TEMPERATURE: f32 = 1.44;
const CUTOFF: f64 = 2.5;
const DT: f64 = 0.005;

/// The cutoff plus the skin, in the row `neighbors`.
const REACH: f64 = 2.8;

/// How many atoms are checked, at most; each against all others.
const SAMPLES: usize = 1024;
const MOST_TESTED_PAIRS: usize = 1 << 31;

/// The steps to melt the crystal, and those of each timed run.
fn steps(device: &Device, cells: usize) -> [u64; 2] {
    match (device.kind(), cells) {
        (_, 100..) => [40, 40],
        (DeviceKind::Cuda, _) => [500, 500],
        (_, 30..) => [200, 50],
        _ => [500, 200],
    }
}

fn melt<T: Real>(device: &Device, cells: usize, search: &Search) -> Result<Simulation<T>> {
    let mut atoms = Atoms::lattice(Lattice::FaceCentered, [cells; 3], 4.0 / SPACING.powi(3))?;
    let spread = (12.0 * TEMPERATURE).sqrt();
    (atoms.velocities.par_iter_mut().enumerate()).for_each(|(atom, velocity)| {
        let draw = |axis| spread * (uniform(3 * atom as u64 + axis) - 0.5);
        *velocity = [0, 1, 2].map(|axis| T::from_f64(draw(axis).into()));
    });
    let field = ForceField::new(LennardJones::new(1.0, 1.0), CUTOFF);
    let dynamics = Dynamics::new(DT).neighbors(search.within(CUTOFF));
    let mut simulation = dynamics.start(device, &field, &atoms)?;
    simulation.advance(steps(device, cells)[0])?;
    simulation.wait()?;
    Ok(simulation)
}

/// One step, with the rebuilds averaged in. The error is that of the forces after the last.
pub fn step<T: Real>(device: &Device, cells: usize, search: &Search) -> Result<Measured> {
    let (held, steps) = (device.memory_in_use(), steps(device, cells)[1]);
    let mut simulation = melt::<T>(device, cells, search)?;
    let (rebuilds, mut times) = (simulation.rebuilds()?, [0.0; 3]);
    for time in &mut times {
        let start = Instant::now();
        simulation.advance(steps)?;
        simulation.wait()?;
        *time = start.elapsed().as_secs_f64() * 1e3 / steps as f64;
    }
    times.sort_by(f64::total_cmp);
    let rebuilds = (simulation.rebuilds()? - rebuilds) as f64 / (3 * steps) as f64;
    let bytes = device.memory_in_use().saturating_sub(held) as f64 / simulation.len() as f64;
    let temperature = simulation.measure()?.temperature;

    let (forces, atoms) = (simulation.forces()?, simulation.atoms()?);
    let squares = sample(&atoms, CUTOFF, |atom, around| {
        let pull = |apart: &DVec3| {
            let inverse = apart.length_squared().recip();
            *apart * inverse.powi(4) * (24.0 - 48.0 * inverse.powi(3))
        };
        let exact: DVec3 = around.iter().map(pull).sum();
        [widen(forces[atom]) - exact, exact].map(DVec3::length_squared)
    });
    let [miss, exact] = [0, 1].map(|part| squares.iter().map(|both| both[part]).sum::<f64>());
    Ok(Measured {
        ms: times[1],
        error: (miss / exact).sqrt(),
        extras: vec![
            ("temperature", temperature),
            ("rebuilds_per_step", rebuilds),
            ("bytes_per_atom", bytes),
        ],
    })
}

/// One rebuild of a pair loop's lists. The error is the share of atoms with a wrong count.
pub fn neighbors<T: Real>(device: &Device, search: &Search) -> Result<Measured> {
    let atoms = melt::<T>(device, 64, search)?.atoms()?;
    let mut set = ParticleSet::new(device, atoms.domain)?;
    set.add(&atoms.positions)?;
    // The same lists as with a skin, but a loop sees all that they hold.
    let settings = search.within(REACH).skin(0.0).strategy(Strategy::Verlet);
    let lists = set.neighbors(settings)?;
    let ms = median_ms(device, || set.rebuild(lists))?;

    let counts = set.add_column("neighbors")?;
    set.count_neighbors(lists, counts)?;
    let counts = set.to_vec(counts)?;
    let misses = sample(&atoms, REACH, |atom, around| {
        counts[atom] as usize != around.len()
    });
    let wrong = misses.iter().filter(|&&is_wrong| is_wrong).count();
    Ok((ms, wrong as f64 / misses.len() as f64).into())
}

fn widen<T: Real>(vector: [T; 3]) -> DVec3 {
    vector.map(T::to_f64).into()
}

/// Hands `check` atoms from all through the array, with the separations of those within `range`.
/// An atom with a pair that rounding could put on either side of `range` is left out.
fn sample<T: Real, R: Send>(
    atoms: &Atoms<T>,
    range: f64,
    check: impl Fn(usize, &[DVec3]) -> R + Sync,
) -> Vec<R> {
    let side = atoms.domain.vectors()[0][0];
    let rounding = side * if size_of::<T>() == 4 { 2e-7 } else { 1e-15 };
    let samples = SAMPLES.min(MOST_TESTED_PAIRS / atoms.len());
    // An odd step falls on every lane of a warp.
    let targets = (0..atoms.len()).into_par_iter();
    let outcomes = targets
        .step_by((atoms.len() / samples) | 1)
        .filter_map(|atom| {
            let (here, mut around) = (widen(atoms.positions[atom]), Vec::new());
            for (other, &there) in atoms.positions.iter().enumerate() {
                let apart = widen(there) - here;
                let apart = apart - side * (apart / side).round();
                if other == atom || apart.length_squared() > (range + rounding).powi(2) {
                    continue;
                }
                if apart.length() > range - rounding {
                    return None;
                }
                around.push(apart);
            }
            Some(check(atom, &around))
        });
    outcomes.collect()
}
