//! Bonds, constraints and Ewald's sum on a split box, against one process and Madelung's constant.

use std::ops::Range;

use anyhow::Result;
use corpuscle::md::{
    Angle, Atoms, Barostat, Bond, Coulomb, Displacements, Dynamics, ForceField, Lattice,
    LennardJones, Simulation, Topology, Torsion,
};
use corpuscle::{Device, DeviceKind, Domain, Error, Ranks};
use glam::DVec3;

use crate::suite::md::reference::farthest;

checks!(
    molecules_match_one_process,
    molecules_find_madelungs_constant,
    molecules_name_a_broken_bond_on_every_rank
);

type Vectors = Vec<[f64; 3]>;
type Field = ForceField<LennardJones<f64>>;

struct Mixture {
    atoms: Atoms<f64>,
    topology: Topology,
    charges: Vec<f64>,
}

impl Mixture {
    /// Rigid triangles and flexible chains of four in a leaning box, which all drift through its faces.
    fn new() -> Self {
        let domain = Domain::triclinic([[9.0, 0.0, 0.0], [1.0, 6.0, 0.0], [0.0, -1.0, 9.0]]);
        let (mut positions, mut topology, mut charges, mut types) =
            (Vec::new(), Topology::default(), Vec::new(), Vec::new());
        let shape = [[0.0; 3], [0.9, 0.0, 0.0], [1.2, 0.9, 0.0], [1.5, 1.1, 0.9]].map(DVec3::from);
        for site in 0..18 {
            let (corner, first) = (
                3.0 * DVec3::from([site % 3, site / 3 % 2, site / 6].map(f64::from)) - 0.6,
                positions.len() as u64,
            );
            let (own, along) = if site % 2 == 0 {
                (&[0.4, -0.8, 0.4][..], Bond::Fixed(0.93))
            } else {
                (
                    &[0.5, -0.2, 0.1, -0.3][..],
                    Bond::Harmonic {
                        stiffness: 60.0,
                        length: 1.0,
                    },
                )
            };
            positions.extend(
                shape[..own.len()]
                    .iter()
                    .map(|&at| (corner + at).to_array()),
            );
            charges.extend(own);
            types.extend((0..own.len() as u32).map(|place| place % 2));
            topology.bonds.extend(
                (first..)
                    .take(own.len() - 1)
                    .map(|atom| ([atom, atom + 1], along)),
            );
            let [a, b, c, d] = [0, 1, 2, 3].map(|place| first + place);
            if site % 2 == 0 {
                topology.angles.push(([a, b, c], Angle::Fixed(1.9)));
            } else {
                topology
                    .angles
                    .extend([[a, b, c], [b, c, d]].map(|members| {
                        (
                            members,
                            Angle::Harmonic {
                                stiffness: 9.0,
                                angle: 2.0,
                            },
                        )
                    }));
                topology.torsions.push((
                    [a, b, c, d],
                    Torsion::opls([1.0, 0.5, 0.3, f64::from(site) / 20.0]),
                ));
            }
        }
        (topology.pair_weights, topology.charge_weights) = ([0.0, 0.0, 0.5], [0.0, 0.0, 0.8]);
        let mut atoms = Atoms::new(domain, positions);
        (atoms.types, atoms.masses) = (types, vec![1.0, 3.0]);
        Self {
            atoms,
            topology,
            charges,
        }
    }

    /// Some atoms, with the terms that end in them.
    fn part(&self, own: Range<usize>) -> Self {
        let (mut atoms, mut topology) = (
            Atoms::new(
                self.atoms.domain,
                self.atoms.positions[own.clone()].to_vec(),
            ),
            self.topology.clone(),
        );
        (atoms.types, atoms.masses) = (
            self.atoms.types[own.clone()].to_vec(),
            self.atoms.masses.clone(),
        );
        topology
            .bonds
            .retain(|([.., last], _)| own.contains(&(*last as usize)));
        topology
            .angles
            .retain(|([.., last], _)| own.contains(&(*last as usize)));
        topology
            .torsions
            .retain(|([.., last], _)| own.contains(&(*last as usize)));
        Self {
            atoms,
            topology,
            charges: self.charges[own].to_vec(),
        }
    }

    /// `ranks` are those among which the atoms are divided.
    fn start(
        mut self,
        device: &Device,
        dynamics: Dynamics,
        ranks: &Ranks,
    ) -> Result<Simulation<f64>> {
        self.atoms.thermalize_divided(ranks, 1.5, 3)?;
        (self.atoms.velocities.iter_mut())
            .for_each(|velocity| *velocity = (DVec3::from(*velocity) + 6.0).into());
        let field = Field::new(LennardJones::new(0.3, 0.9), 2.5)
            .topology(self.topology)
            .charges(self.charges, Coulomb::ewald(2.5, 3e-3));
        Ok(dynamics.start(device, &field, &self.atoms)?)
    }
}

/// The totals after a run, and this rank's positions and forces.
fn run(mut simulation: Simulation<f64>, steps: u64) -> Result<([f64; 5], Vectors, Vectors)> {
    let start = Displacements::new(&mut simulation)?;
    simulation.advance(steps)?;
    let now = simulation.measure()?;
    let totals = [
        now.potential_energy,
        now.temperature,
        now.virial,
        simulation.domain().volume(),
        start.mean_square(&mut simulation)?,
    ];
    let (positions, forces) = (simulation.unwrapped_positions()?, simulation.forces()?);
    simulation.set_positions(simulation.domain(), &positions)?;
    assert!(farthest(&simulation.forces()?, &forces) < 1e-7);
    Ok((totals, positions, forces))
}

fn molecules_match_one_process(device: &Device, ranks: &Ranks) -> Result<()> {
    let (mixture, alone) = (Mixture::new(), &Ranks::single());
    let (all, steps) = (
        0..mixture.atoms.len(),
        if device.kind() == DeviceKind::Emulated {
            3
        } else {
            45
        },
    );
    // Uneven shares that cut through molecules. Of several ranks, the first has none.
    let start = |rank: usize| {
        if rank == ranks.size() {
            all.end
        } else {
            all.end * (rank * rank).saturating_sub(1) / ranks.size().pow(2)
        }
    };
    let own = start(ranks.rank())..start(ranks.rank() + 1);
    let plain = Dynamics::new(0.004);
    let coupled = plain
        .clone()
        .langevin(1.5, 0.5, 2)
        .barostat(Barostat::isotropic(0.5));
    for (dynamics, is_divided) in [(plain, true), (coupled, false)] {
        let (totals, positions, forces) = run(
            mixture
                .part(all.clone())
                .start(&Device::cpu(), dynamics.clone(), alone)?,
            steps,
        )?;
        let (split, given) = match is_divided {
            true => (
                mixture
                    .part(own.clone())
                    .start(device, dynamics.divided(ranks), ranks)?,
                own.clone(),
            ),
            false => (
                mixture
                    .part(all.clone())
                    .start(device, dynamics.ranks(ranks), alone)?,
                all.clone(),
            ),
        };
        let found = run(split, steps)?;
        assert!(
            (found.0.iter().zip(totals))
                .all(|(found, expected)| (found / expected - 1.0).abs() < 1e-8),
            "{:?}, not {totals:?}",
            found.0
        );
        assert_eq!(found.1.len(), given.len());
        assert!(farthest(&found.1, &positions[given.clone()]) < 1e-9);
        assert!(farthest(&found.2, &forces[given]) < 1e-6);
    }
    Ok(())
}

/// Cesium chloride. At the loose tolerance, the mesh has fewer planes than eight ranks.
fn molecules_find_madelungs_constant(device: &Device, ranks: &Ranks) -> Result<()> {
    let atoms = Atoms::<f32>::lattice(Lattice::BodyCentered, [1; 3], 2.0)?;
    for tolerance in [1e-2, 1e-4] {
        let field = ForceField::new(LennardJones::new(0.0, 1.0), 2.2)
            .charges(vec![1.0, -1.0], Coulomb::ewald(2.2, tolerance));
        let energy = Dynamics::new(0.0)
            .ranks(ranks)
            .start(device, &field, &atoms)?
            .measure()?
            .potential_energy;
        let constant = -energy * 0.75f64.sqrt();
        assert!(
            (constant / 1.762_675 - 1.0).abs() < 3.0 * tolerance,
            "{constant}"
        );
    }
    Ok(())
}

fn molecules_name_a_broken_bond_on_every_rank(device: &Device, ranks: &Ranks) -> Result<()> {
    let mut atoms = Atoms::new(
        Domain::open(),
        Vec::from_iter((0..8).map(|atom| [f64::from(atom), 0.0, 0.0])),
    );
    atoms.velocities[7][0] = 100.0;
    let mut topology = Topology::default();
    let bond = Bond::Fene {
        stiffness: 1.0,
        limit: 1.5,
        epsilon: 0.0,
        sigma: 1.0,
    };
    topology
        .bonds
        .extend((0..7).map(|atom| ([atom, atom + 1], bond)));
    let field = Field::new(LennardJones::new(0.0, 1.0), 1.0).topology(topology);
    let failure = Dynamics::new(0.01)
        .ranks(ranks)
        .start(device, &field, &atoms)
        .and_then(|mut run| run.advance(3).and_then(|()| run.wait()));
    assert!(
        matches!(&failure, Err(Error::Link { atoms, .. }) if *atoms == [6, 7]),
        "{failure:?}"
    );
    Ok(())
}
