//! The bonded terms, constraints and charges of a force field: from coefficients by type to a topology.

use bytemuck::{Pod, Zeroable};
use corpuscle::md::{Angle, Bond, Coulomb, Topology, Torsion};
use corpuscle::{Ranks, Shares};
use corpuscle_io::atoms::{Arity, Atoms};
use serde::{Deserialize, Serialize};

use super::Units;
use crate::Result;
use crate::ranks::on_any;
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

/// What decides whether an atom's bonds and angles are fixed. Another rank may hold it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Member {
    mass: f64,
    of: u32,
    /// 1 for the oxygen of a water.
    is_water: u32,
}

impl Shake {
    fn covers(&self, members: &[Member]) -> bool {
        (self.within.as_ref()).is_none_or(|types| {
            members
                .iter()
                .all(|atom| types.contains(&(atom.of as usize)))
        })
    }

    fn fixes_bond(&self, of: usize, pair: &[Member]) -> bool {
        let is_named = |atom: &Member| {
            self.atoms.contains(&(atom.of as usize))
                || self
                    .masses
                    .iter()
                    .any(|named| (named - atom.mass).abs() <= 0.1)
        };
        self.covers(pair) && (self.bonds.contains(&of) || pair.iter().any(is_named))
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
    /// That of Ewald's sum, if there is one, for atoms that have charges. Collective.
    pub fn tolerance(&self, ranks: &Ranks, atoms: &Atoms) -> Result<Option<f64>> {
        let typical =
            Coulomb::typical_force_divided(ranks, &atoms.charges, domain_of(atoms.cell).volume())?
                / self.dielectric;
        Ok(self.accuracy.map(|accuracy| match accuracy {
            Accuracy::Relative(tolerance) => tolerance,
            Accuracy::Lammps(accuracy) => (accuracy / typical).clamp(1e-9, 1e-2),
        }))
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

/// The file's ids of some atoms of terms.
pub fn list_ids(atoms: &Atoms, members: &[u64]) -> String {
    Vec::from_iter(
        members
            .iter()
            .filter_map(|&atom| Some(atoms.id_of(atom)?.to_string())),
    )
    .join(", ")
}

/// This rank's atoms. A water's oxygen is bonded to just two hydrogens, which have no other bonds.
fn members(shares: &Shares, atoms: &Atoms) -> Result<Vec<Member>> {
    let ends = &atoms.terms[0].members;
    let bonds = shares.count(ends.clone())?;
    let is_hydrogen = shares.fetch(ends, |atom| {
        u8::from(bonds[atom] == 1 && HYDROGEN.contains(&atoms.masses[atom]))
    })?;
    let with_hydrogen = (0..ends.len()).filter(|place| is_hydrogen[place ^ 1] != 0);
    let hydrogens = shares.count(with_hydrogen.map(|place| ends[place]).collect())?;
    let member = |atom: usize| Member {
        mass: atoms.masses[atom],
        of: atoms.types[atom],
        is_water: u32::from(
            bonds[atom] == 2 && hydrogens[atom] == 2 && OXYGEN.contains(&atoms.masses[atom]),
        ),
    };
    Ok((0..atoms.len()).map(member).collect())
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

    /// This rank's terms. `moves` tells whether steps are to be taken, which water without any stiffness cannot.
    /// Collective.
    pub fn topology(&self, ranks: &Ranks, atoms: &Atoms, moves: bool) -> Result<Topology> {
        let mut topology = Topology::default();
        (topology.pair_weights, topology.charge_weights) = (self.pair_weights, self.charge_weights);
        if atoms.bonded_terms() == 0 && !self.has_rigid_water && !self.has_fixed_hydrogen {
            return Ok(topology);
        }
        let shares = Shares::new(ranks, atoms.len())?;
        let own = members(&shares, atoms)?;
        let of_terms = |kind: usize| shares.fetch(&atoms.terms[kind].members, |atom| own[atom]);

        topology.bonds = self.bonds(atoms, &of_terms(0)?, moves)?;
        let fixed = topology
            .bonds
            .iter()
            .filter(|(_, bond)| matches!(bond, Bond::Fixed(_)));
        let fixed_bonds = shares.count(fixed.flat_map(|&(pair, _)| pair).collect())?;
        let in_angles = shares.fetch(&atoms.terms[1].members, |atom| fixed_bonds[atom])?;
        topology.angles = self.angles(atoms, &of_terms(1)?, &in_angles, moves)?;
        for term in self.terms(atoms, 2).chain(self.terms(atoms, 3)) {
            if let (_, members, Coefficients::Torsion(Some(torsion))) = term? {
                topology.torsions.push((members, torsion));
            }
        }

        if self.has_rigid_water {
            ensure!(
                on_any(ranks, own.iter().any(|atom| atom.is_water != 0))?,
                "--rigid-water finds no water: an oxygen with two bonds to hydrogen, known by their masses"
            );
            let fixed = topology
                .angles
                .iter()
                .filter(|(_, angle)| matches!(angle, Angle::Fixed(_)));
            let fixed_angles = shares.count(fixed.map(|(members, _)| members[1]).collect())?;
            if let Some(atom) =
                (0..atoms.len()).find(|&atom| own[atom].is_water != 0 && fixed_angles[atom] == 0)
            {
                refuse!(
                    "the water of atom {} has no angle in the file, which --rigid-water needs",
                    atoms.ids[atom]
                );
            }
        }
        ensure!(
            !self.has_fixed_hydrogen || on_any(ranks, fixed_bonds.iter().any(|&bonds| bonds > 0))?,
            "--fix-hydrogen finds no bond to an atom with hydrogen's mass"
        );
        Ok(topology)
    }

    /// `ends` has the members of one bond after another.
    fn bonds(&self, atoms: &Atoms, ends: &[Member], moves: bool) -> Result<Vec<([u64; 2], Bond)>> {
        let mut bonds = Vec::new();
        for (term, ends) in self.terms(atoms, 0).zip(ends.chunks(2)) {
            let (of, pair, Coefficients::Bond(mut bond, length)) = term? else {
                continue;
            };
            let in_water = ends.iter().any(|atom| atom.is_water != 0);
            if self.has_rigid_water && in_water
                || self.has_fixed_hydrogen && ends.iter().any(|atom| HYDROGEN.contains(&atom.mass))
                || self.shakes.iter().any(|shake| shake.fixes_bond(of, ends))
            {
                let Some(length) = length else {
                    refuse!(
                        "the bond of atoms {} is to be fixed, but its coefficients give no length",
                        list_ids(atoms, &pair)
                    )
                };
                bond = Bond::Fixed(length);
            }
            ensure!(
                !(moves && in_water && bond == Bond::Zero),
                "nothing holds the water of atoms {} together, as its bonds have the style zero: add --rigid-water",
                list_ids(atoms, &pair)
            );
            bonds.push((pair, bond));
        }
        Ok(bonds)
    }

    /// Likewise, with the number of each member's fixed bonds.
    fn angles(
        &self,
        atoms: &Atoms,
        ends: &[Member],
        fixed_bonds: &[u32],
        moves: bool,
    ) -> Result<Vec<([u64; 3], Angle)>> {
        let mut angles = Vec::new();
        for ((term, ends), fixed_bonds) in self
            .terms(atoms, 1)
            .zip(ends.chunks(3))
            .zip(fixed_bonds.chunks(3))
        {
            let (of, members, Coefficients::Angle(stiffness, angle)) = term? else {
                continue;
            };
            let is_water = ends[1].is_water != 0;
            let is_asked = self.has_rigid_water && is_water
                || self
                    .shakes
                    .iter()
                    .any(|shake| shake.angles.contains(&of) && shake.covers(ends));
            match angle {
                // As in LAMMPS, only an angle between an atom's two fixed bonds can be.
                _ if is_asked && fixed_bonds == [1, 2, 1] => {
                    let Some(angle) = angle else {
                        refuse!(
                            "the angle of atoms {} is to be fixed, but its coefficients give no size",
                            list_ids(atoms, &members)
                        )
                    };
                    angles.push((members, Angle::Fixed(angle)));
                }
                Some(angle) if stiffness != 0.0 => {
                    angles.push((members, Angle::Harmonic { stiffness, angle }))
                }
                _ => ensure!(
                    !(moves && is_water),
                    "nothing holds the angle of the water of atoms {}, as its style is zero: add --rigid-water",
                    list_ids(atoms, &members)
                ),
            }
        }
        Ok(angles)
    }
}

/// In words, for the user; empty if there is nothing but a pair potential. Collective.
pub fn describe(
    ranks: &Ranks,
    topology: &Topology,
    tolerance: Option<f64>,
    law: Option<CoulombLaw>,
) -> Result<String> {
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
    let mut counts = [
        topology.bonds.len() - fixed_bonds,
        fixed_bonds,
        topology.angles.len() - fixed_angles,
        fixed_angles,
        topology.torsions.len(),
    ]
    .map(|count| count as u64);
    ranks.sum(&mut counts)?;
    let names = [
        "bonds",
        "fixed bonds",
        "angles",
        "fixed angles",
        "dihedrals and impropers",
    ];
    let terms = (counts.into_iter().zip(names))
        .filter(|(count, _)| *count > 0)
        .map(|(count, name)| format!("; {count} {name}"));
    let charges = law.map(|law| match tolerance {
        Some(tolerance) => format!("; charges by particle-mesh Ewald to {tolerance:.1e}"),
        None => format!("; charges within {}", law.cutoff),
    });
    Ok(terms.chain(charges).collect())
}
