//! Steps of copper and of water, in Å, eV or kcal/mol, and g/mol. The unit of time follows from those.

use corpuscle::md::{
    Angle, Atoms, Bond, Coulomb, Curve, Dynamics, Embedded, ForceField, Lattice, LennardJones,
    Mixing, PairPotential, Simulation, Topology,
};
use corpuscle::{Device, DeviceKind, Domain, Ranks, Real};
use corpuscle_workflows::neighbors::SearchSettings;
use glam::{DQuat, DVec3};
use rayon::prelude::*;

use crate::inputs::{sample, uniform};
use crate::liquid::{sides, widen};
use crate::reference::{coulomb, relative_l2};
use crate::timing::wall_ms;
use crate::{Measured, Result};

/// The atoms whose forces are checked.
const SAMPLES: usize = 96;

#[derive(Clone, Copy)]
pub enum Matter {
    Copper,
    /// With so many molecules along each side, in sixes.
    Water {
        side: usize,
    },
}

impl Matter {
    pub fn measure<T: Real>(self, device: &Device, search: &SearchSettings) -> Result<Measured> {
        let (mut simulation, kelvin) = match self {
            Self::Copper => (copper::start::<T>(device, search)?, copper::KELVIN),
            Self::Water { side } => (water::start(device, search, side)?, water::KELVIN),
        };
        let steps = if device.kind() == DeviceKind::Cuda {
            200
        } else {
            10
        };
        let mut advance = || simulation.advance(steps).and_then(|()| simulation.wait());
        advance()?;
        let ms = wall_ms(&Ranks::single(), 3, advance)? / steps as f64;

        let (forces, atoms) = (simulation.forces()?, simulation.atoms()?);
        let positions = Vec::from_iter(atoms.positions.iter().map(|&at| widen(at)));
        let targets: Vec<_> = sample(atoms.len(), SAMPLES).collect();
        let exact = match self {
            Self::Copper => targets
                .par_iter()
                .map(|&atom| copper::force(&positions, sides(&atoms), atom))
                .collect(),
            Self::Water { .. } => water::forces(&positions, atoms.domain, &targets),
        };
        let pairs = targets
            .par_iter()
            .zip(exact)
            .flat_map_iter(|(&atom, exact)| {
                [0, 1, 2].map(|axis| [forces[atom][axis].to_f64(), exact[axis]])
            });
        let extras = vec![
            ("temperature", simulation.measure()?.temperature / kelvin),
            (
                "rebuilds_per_step",
                simulation.rebuilds()? as f64 / simulation.steps() as f64,
            ),
        ];
        Ok(Measured {
            ms,
            error: relative_l2(pairs),
            extras,
        })
    }
}

fn start<T: Real, P: PairPotential<T>>(
    device: &Device,
    search: &SearchSettings,
    dynamics: Dynamics,
    field: &ForceField<P>,
    atoms: &Atoms<T>,
) -> Result<Simulation<T>> {
    Ok(dynamics
        .neighbors(search.within(field.cutoff()))
        .start(device, field, atoms)?)
}

/// From `here` to the nearest image of `there`.
fn separation(here: DVec3, there: DVec3, sides: DVec3) -> DVec3 {
    there - here - sides * ((there - here) / sides).round()
}

/// Cleri and Rosato's potential (1993), in tables with the size and the cutoff of LAMMPS's `Cu_u3.eam`.
mod copper {
    use super::*;

    pub const KELVIN: f64 = 8.617_343e-5;
    const FEMTOSECOND: f64 = 0.098_226_9;
    const CUTOFF: f64 = 4.95;

    /// Falls to zero within half an Å of the cutoff.
    fn decay(r: f64, rate: f64) -> f64 {
        let t = ((CUTOFF - r) / 0.5).clamp(0.0, 1.0);
        (-rate * (r / 2.556 - 1.0)).exp() * t.powi(3) * (10.0 + t * (6.0 * t - 15.0))
    }

    fn pair(r: f64) -> f64 {
        2.0 * 0.0855 * decay(r, 10.96)
    }

    /// The embedding energy is −√ρ.
    fn density(r: f64) -> f64 {
        1.224f64.powi(2) * decay(r, 2.0 * 2.278)
    }

    pub fn start<T: Real>(device: &Device, search: &SearchSettings) -> Result<Simulation<T>> {
        let table = |step: f64, of: &dyn Fn(f64) -> f64| {
            Curve::evenly_spaced(
                step,
                &Vec::from_iter((0..500).map(|at| of(f64::from(at) * step))),
            )
            .map(|curve| vec![curve])
        };
        let field = ForceField::embedded(Embedded {
            energies: table(0.1, &|density| -density.sqrt())?,
            densities: table(0.01, &density)?,
            pair_products: table(0.01, &|r| r * pair(r))?,
            cutoff: CUTOFF,
        })?;
        let mut atoms = Atoms::lattice(Lattice::FaceCentered, [64; 3], 4.0 / 3.615f64.powi(3))?;
        atoms.masses = vec![63.55];
        atoms.thermalize(1600.0 * KELVIN, 1)?;
        super::start(
            device,
            search,
            Dynamics::new(5.0 * FEMTOSECOND),
            &field,
            &atoms,
        )
    }

    /// By differences of the energy of all atoms that this one reaches.
    pub fn force(positions: &[DVec3], sides: DVec3, atom: usize) -> DVec3 {
        let around = positions
            .iter()
            .map(|&there| separation(positions[atom], there, sides));
        let near = Vec::from_iter(
            around.filter(|offset| (1e-6..2.0 * CUTOFF + 0.01).contains(&offset.length())),
        );
        let energy = |here: DVec3| {
            let of_neighbor = |there: &DVec3| {
                let others = near.iter().filter(|&other| other != there).chain([&here]);
                pair(here.distance(*there))
                    - others
                        .map(|other| density(other.distance(*there)))
                        .sum::<f64>()
                        .sqrt()
            };
            let own: f64 = near
                .iter()
                .map(|there| density(here.distance(*there)))
                .sum();
            near.iter()
                .filter(|there| there.length() < CUTOFF + 0.01)
                .map(of_neighbor)
                .sum::<f64>()
                - own.sqrt()
        };
        DVec3::AXES
            .map(|axis| (energy(-1e-4 * axis) - energy(1e-4 * axis)) / 2e-4)
            .into()
    }
}

/// Rigid SPC/E.
mod water {
    use super::*;

    pub const KELVIN: f64 = 0.001_987_206_7;
    const FEMTOSECOND: f64 = 1.0 / 48.888_212_91;
    const COULOMB: f64 = 332.063_71;
    const CUTOFF: f64 = 10.0;
    const SPACING: f64 = 18.620_6 / 6.0;
    const CHARGES: [f64; 3] = [-0.8476, 0.4238, 0.4238];
    const OXYGEN: [f64; 2] = [0.155_394, 3.165_57];
    const DEGREES: f64 = 109.47;

    /// The error that this leaves is under the 10⁻³ that the row allows.
    const TOLERANCE: f64 = 2.6e-3;

    fn simulate<T: Real>(
        device: &Device,
        search: &SearchSettings,
        side: usize,
        positions: &[DVec3],
    ) -> Result<Simulation<T>> {
        let domain = Domain::orthogonal([side as f64 * SPACING; 3]);
        let mut atoms = Atoms::new(
            domain,
            positions
                .iter()
                .map(|at| at.to_array().map(T::from_f64))
                .collect(),
        );
        atoms.types = (0..atoms.len())
            .map(|atom| u32::from(atom % 3 != 0))
            .collect();
        atoms.masses = vec![15.9994, 1.008];
        atoms.thermalize(300.0 * KELVIN, 1)?;
        let mut topology = Topology::default();
        for oxygen in (0..atoms.len() as u64).step_by(3) {
            topology
                .bonds
                .extend([1, 2].map(|hydrogen| ([oxygen, oxygen + hydrogen], Bond::Fixed(1.0))));
            topology.angles.push((
                [oxygen + 1, oxygen, oxygen + 2],
                Angle::Fixed(DEGREES.to_radians()),
            ));
        }
        let field = ForceField::<LennardJones<T>>::lennard_jones(
            &[OXYGEN, [0.0; 2]],
            Mixing::Geometric,
            CUTOFF,
        )?
        .topology(topology)
        .charges(
            CHARGES.repeat(atoms.len() / 3),
            Coulomb::ewald(CUTOFF, TOLERANCE).constant(COULOMB),
        );
        let dynamics =
            Dynamics::new(2.0 * FEMTOSECOND).rescaling(300.0 * KELVIN, 0.01 / FEMTOSECOND, 1);
        super::start(device, search, dynamics, &field, &atoms)
    }

    /// Melts a lattice of 216 molecules, and repeats that.
    pub fn start<T: Real>(
        device: &Device,
        search: &SearchSettings,
        side: usize,
    ) -> Result<Simulation<T>> {
        let place = |index: usize, side: usize| {
            DVec3::from([index / side / side, index / side % side, index % side].map(|n| n as f64))
        };
        let molecule = |index: usize| {
            let turn = DQuat::from_array(
                [0, 1, 2, 3].map(|part| f64::from(uniform(4 * index as u64 + part)) - 0.5),
            )
            .normalize();
            let arms = [
                DVec3::ZERO,
                DVec3::X,
                DQuat::from_rotation_z(DEGREES.to_radians()) * DVec3::X,
            ];
            arms.map(|arm| SPACING * place(index, 6) + turn * arm)
        };
        let mut small = simulate::<T>(
            device,
            search,
            6,
            &Vec::from_iter((0..216).flat_map(molecule)),
        )?;
        small.minimize(0.0, 50)?;
        small.advance(1000)?;
        let (cell, copies) = (small.unwrapped_positions()?, side / 6);
        let all = (0..copies.pow(3)).flat_map(|copy| {
            cell.iter()
                .map(move |&at| DVec3::from(at) + 6.0 * SPACING * place(copy, copies))
        });
        simulate(device, search, side, &Vec::from_iter(all))
    }

    pub fn forces(positions: &[DVec3], domain: Domain, targets: &[usize]) -> Vec<DVec3> {
        let (charges, sides) = (
            CHARGES.repeat(positions.len() / 3),
            DVec3::splat(domain.vectors()[0][0]),
        );
        let with_near = |(&atom, (electric, _)): (&usize, (DVec3, f64))| {
            let term = |other: usize| {
                let offset = separation(positions[atom], positions[other], sides);
                let (r, [epsilon, sigma]) = (offset.length(), OXYGEN);
                match (other / 3 == atom / 3, atom % 3 + other % 3) {
                    (true, _) => COULOMB * charges[atom] * charges[other] * offset / r.powi(3),
                    (false, 0) if r < CUTOFF => {
                        offset
                            * epsilon
                            * (24.0 * (sigma / r).powi(6) - 48.0 * (sigma / r).powi(12))
                            / (r * r)
                    }
                    _ => DVec3::ZERO,
                }
            };
            COULOMB * electric
                + (0..positions.len())
                    .filter(|&other| other != atom)
                    .map(term)
                    .sum::<DVec3>()
        };
        targets
            .par_iter()
            .zip(coulomb::field(domain, positions, &charges, targets, 3.6))
            .map(with_near)
            .collect()
    }
}
