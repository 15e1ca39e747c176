//! The bonded terms, constraints and charges of a force field: from coefficients by type to a topology.

use corpuscle::md::{Angle, Bond, Coulomb, Topology, Torsion};
use corpuscle_io::atoms::{Arity, Atoms};
use serde::{Deserialize, Serialize};

use super::Units;
use crate::Result;
use crate::space::domain_of;

/// In g/mol. Hydrogen may be deuterium or tritium, or have been given mass by its partner.
const HYDROGEN: std::ops::Range<f64> = 0.9..3.5;
const OXYGEN: std::ops::Range<f64> = 11.5..18.5;

/// Those of one type of term.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Coefficients {
    /// With the length that a constraint would keep.
    Bond(Bond, Option<f64>),
    /// The stiffness, which may be 0, and the angle at rest.
    Angle(f64, Option<f64>),
    Torsion(Option<Torsion>),
}

/// What a `fix shake` names: types of bonds, of angles and of atoms, and masses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shake {
    /// The types of its group; `None` for all.
    pub within: Option<Vec<usize>>,
    pub bonds: Vec<usize>,
    pub angles: Vec<usize>,
    pub atoms: Vec<usize>,
    pub masses: Vec<f64>,
}

impl Shake {
    fn covers(&self, atoms: &Atoms, members: &[u64]) -> bool {
        (self.within.as_ref()).is_none_or(|types| {
            members
                .iter()
                .all(|&atom| types.contains(&(atoms.types[atom as usize] as usize)))
        })
    }

    fn fixes_bond(&self, atoms: &Atoms, of: usize, pair: [u64; 2]) -> bool {
        let is_named = |atom: u64| {
            let (kind, mass) = (
                atoms.types[atom as usize] as usize,
                atoms.masses[atom as usize],
            );
            self.atoms.contains(&kind)
                || self.masses.iter().any(|named| (named - mass).abs() <= 0.1)
        };
        self.covers(atoms, &pair) && (self.bonds.contains(&of) || pair.into_iter().any(is_named))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Accuracy {
    /// Relative to the typical force.
    Relative(f64),
    /// Relative to the force between two unit charges a unit apart.
    Lammps(f64),
}

impl Accuracy {
    pub const DEFAULT: Self = Self::Relative(1e-4);
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CoulombLaw {
    pub cutoff: f64,
    pub dielectric: f64,
    /// That of Ewald's sum, if there is one.
    pub accuracy: Option<Accuracy>,
}

impl CoulombLaw {
    /// That of Ewald's sum, if these atoms need one.
    pub fn tolerance(&self, atoms: &Atoms) -> Option<f64> {
        Some(match self.accuracy.filter(|_| atoms.is_charged())? {
            Accuracy::Relative(tolerance) => tolerance,
            Accuracy::Lammps(accuracy) => {
                let typical =
                    Coulomb::typical_force(&atoms.charges, domain_of(atoms.cell).volume())
                        / self.dielectric;
                (accuracy / typical).clamp(1e-9, 1e-2)
            }
        })
    }

    pub fn in_units(&self, units: Units, tolerance: Option<f64>) -> Coulomb {
        let law = tolerance.map_or(Coulomb::cut_off(self.cutoff), |tolerance| {
            Coulomb::ewald(self.cutoff, tolerance)
        });
        law.constant(units.coulomb_constant() / self.dielectric)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Molecules {
    /// For each kind of term, by type. A type that does not occur has none.
    pub coefficients: [Vec<Option<Coefficients>>; 4],
    pub pair_weights: [f64; 3],
    pub charge_weights: [f64; 3],
    pub shakes: Vec<Shake>,
    pub has_rigid_water: bool,
    pub has_fixed_hydrogen: bool,
    pub coulomb: Option<CoulombLaw>,
}

/// Whether each atom is the oxygen of a water: bonded to just two hydrogens, which have no other bonds.
fn water_oxygens(atoms: &Atoms) -> Vec<bool> {
    let (mut bonds, mut hydrogens) = (vec![0u32; atoms.len()], vec![0u32; atoms.len()]);
    let members = &atoms.terms[0].members;
    members.iter().for_each(|&atom| bonds[atom as usize] += 1);
    for (place, &atom) in members.iter().enumerate() {
        let other = members[place ^ 1] as usize;
        hydrogens[atom as usize] +=
            u32::from(bonds[other] == 1 && HYDROGEN.contains(&atoms.masses[other]));
    }
    (0..atoms.len())
        .map(|atom| {
            bonds[atom] == 2 && hydrogens[atom] == 2 && OXYGEN.contains(&atoms.masses[atom])
        })
        .collect()
}

impl Molecules {
    /// The terms of one kind: their types, their members and their coefficients.
    fn terms<'a, const N: usize>(
        &'a self,
        atoms: &'a Atoms,
        kind: usize,
    ) -> impl Iterator<Item = Result<(usize, [u64; N], Coefficients)>> {
        let terms = &atoms.terms[kind];
        (terms.types.iter().zip(terms.members.as_chunks().0)).map(move |(&of, &members)| match self
            .coefficients[kind]
            .get(of as usize)
        {
            Some(&Some(coefficients)) => Ok((of as usize, members, coefficients)),
            _ => refuse!(
                "the force field has no coefficients for the {} type {}",
                Arity::ALL[kind].name,
                terms.type_names[of as usize]
            ),
        })
    }

    /// `moves` tells whether steps are to be taken, which water without any stiffness cannot.
    pub fn topology(&self, atoms: &Atoms, moves: bool) -> Result<Topology> {
        let mut topology = Topology::default();
        (topology.pair_weights, topology.charge_weights) = (self.pair_weights, self.charge_weights);
        if atoms.bonded_terms() == 0 && !self.has_rigid_water && !self.has_fixed_hydrogen {
            return Ok(topology);
        }
        let (is_water, mut fixed_bonds, mut fixed_angles) = (
            water_oxygens(atoms),
            vec![0u32; atoms.len()],
            vec![false; atoms.len()],
        );
        let ids = |members: &[u64]| {
            Vec::from_iter(
                members
                    .iter()
                    .map(|&atom| atoms.ids[atom as usize].to_string()),
            )
            .join(", ")
        };
        for term in self.terms(atoms, 0) {
            let (of, pair, Coefficients::Bond(mut bond, length)) = term? else {
                continue;
            };
            let in_water = pair.iter().any(|&atom| is_water[atom as usize]);
            if self.has_rigid_water && in_water
                || self.has_fixed_hydrogen
                    && pair
                        .iter()
                        .any(|&atom| HYDROGEN.contains(&atoms.masses[atom as usize]))
                || self
                    .shakes
                    .iter()
                    .any(|shake| shake.fixes_bond(atoms, of, pair))
            {
                let Some(length) = length else {
                    refuse!(
                        "the bond of atoms {} is to be fixed, but its coefficients give no length",
                        ids(&pair)
                    )
                };
                bond = Bond::Fixed(length);
                pair.into_iter()
                    .for_each(|atom| fixed_bonds[atom as usize] += 1);
            }
            ensure!(
                !(moves && in_water && bond == Bond::Zero),
                "nothing holds the water of atoms {} together, as its bonds have the style zero: add --rigid-water",
                ids(&pair)
            );
            topology.bonds.push((pair, bond));
        }
        for term in self.terms(atoms, 1) {
            let (of, members, Coefficients::Angle(stiffness, angle)) = term? else {
                continue;
            };
            let vertex = members[1] as usize;
            let is_asked = self.has_rigid_water && is_water[vertex]
                || self
                    .shakes
                    .iter()
                    .any(|shake| shake.angles.contains(&of) && shake.covers(atoms, &members));
            match angle {
                // As in LAMMPS, only an angle between an atom's two fixed bonds can be.
                _ if is_asked && members.map(|atom| fixed_bonds[atom as usize]) == [1, 2, 1] => {
                    let Some(angle) = angle else {
                        refuse!(
                            "the angle of atoms {} is to be fixed, but its coefficients give no size",
                            ids(&members)
                        )
                    };
                    fixed_angles[vertex] = true;
                    topology.angles.push((members, Angle::Fixed(angle)));
                }
                Some(angle) if stiffness != 0.0 => topology
                    .angles
                    .push((members, Angle::Harmonic { stiffness, angle })),
                _ => ensure!(
                    !(moves && is_water[vertex]),
                    "nothing holds the angle of the water of atoms {}, as its style is zero: add --rigid-water",
                    ids(&members)
                ),
            }
        }
        for term in self.terms(atoms, 2).chain(self.terms(atoms, 3)) {
            if let (_, members, Coefficients::Torsion(Some(torsion))) = term? {
                topology.torsions.push((members, torsion));
            }
        }
        if self.has_rigid_water {
            ensure!(
                is_water.contains(&true),
                "--rigid-water finds no water: an oxygen with two bonds to hydrogen, known by their masses"
            );
            if let Some(atom) = (0..atoms.len()).find(|&atom| is_water[atom] && !fixed_angles[atom])
            {
                refuse!(
                    "the water of atom {} has no angle in the file, which --rigid-water needs",
                    atoms.ids[atom]
                );
            }
        }
        ensure!(
            !self.has_fixed_hydrogen || fixed_bonds.iter().any(|&bonds| bonds > 0),
            "--fix-hydrogen finds no bond to an atom with hydrogen's mass"
        );
        Ok(topology)
    }
}

/// In words, for the user; empty if there is nothing but a pair potential.
pub fn describe(topology: &Topology, tolerance: Option<f64>, law: Option<CoulombLaw>) -> String {
    let fixed_bonds = topology
        .bonds
        .iter()
        .filter(|(_, bond)| matches!(bond, Bond::Fixed(_)))
        .count();
    let fixed_angles = topology
        .angles
        .iter()
        .filter(|(_, angle)| matches!(angle, Angle::Fixed(_)))
        .count();
    let counts = [
        (topology.bonds.len() - fixed_bonds, "bonds"),
        (fixed_bonds, "fixed bonds"),
        (topology.angles.len() - fixed_angles, "angles"),
        (fixed_angles, "fixed angles"),
        (topology.torsions.len(), "dihedrals and impropers"),
    ];
    let terms = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!("; {count} {name}"));
    let charges = law.map(|law| match tolerance {
        Some(tolerance) => format!("; charges by particle-mesh Ewald to {tolerance:.1e}"),
        None => format!("; charges within {}", law.cutoff),
    });
    terms.chain(charges).collect()
}
