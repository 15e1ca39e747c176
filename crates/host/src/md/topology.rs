//! Which atoms are bonded, and how.

use crate::Ranks;

/// The energy of two bonded atoms at the distance r. Like LAMMPS's, it has no factor of ½.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
pub enum Bond {
    /// K(r − r₀)².
    Harmonic {
        /// K.
        stiffness: f64,
        /// r₀.
        length: f64,
    },
    /// −½ K R² ln(1 − r²/R²), plus the repulsive part of a Lennard-Jones potential, shifted to end at 0.
    Fene {
        /// K.
        stiffness: f64,
        /// R. A bond that reaches it is an error.
        limit: f64,
        /// The depth of that potential's well.
        epsilon: f64,
        /// Where it would be zero unshifted.
        sigma: f64,
    },
    /// A constraint to this length. Fixed bonds that share an atom must all share the same, and number
    /// at most four, as those to hydrogen do.
    Fixed(f64),
    /// No energy. It still makes the atoms near neighbors for [`Topology::pair_weights`].
    Zero,
}

/// The energy of the angle θ at the second of three atoms, in radians.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
pub enum Angle {
    /// K(θ − θ₀)².
    Harmonic {
        /// K.
        stiffness: f64,
        /// θ₀.
        angle: f64,
    },
    /// A constraint to this angle, between an atom's only two fixed bonds. It makes water rigid.
    Fixed(f64),
}

/// The energy of the dihedral angle φ of four atoms, in radians, which is π for trans.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
pub enum Torsion {
    /// Σ cₙ cos nφ, for n from 0 to 4.
    Cosines([f64; 5]),
    /// K(|φ| − φ₀)², as for an improper dihedral.
    Harmonic {
        /// K.
        stiffness: f64,
        /// φ₀.
        angle: f64,
    },
}

impl Torsion {
    /// ½ (K₁(1 + cos φ) + K₂(1 − cos 2φ) + K₃(1 + cos 3φ) + K₄(1 − cos 4φ)).
    pub fn opls(coefficients: [f64; 4]) -> Self {
        let [a, b, c, d] = coefficients.map(|coefficient| coefficient / 2.0);
        Self::Cosines([a + b + c + d, a, -b, c, -d])
    }
}

/// The terms that act between given atoms, which are named by their indices. In a periodic box each is in
/// the image nearest to the one before.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Topology {
    /// These alone decide which atoms are near neighbors.
    pub bonds: Vec<([u64; 2], Bond)>,
    /// The vertex is in the middle.
    pub angles: Vec<([u64; 3], Angle)>,
    /// Proper and improper dihedrals.
    pub torsions: Vec<([u64; 4], Torsion)>,
    /// How much of the pair potential acts between atoms that are one, two and three bonds apart; by
    /// default none. Other weights than 0 and 1 need Lennard-Jones.
    pub pair_weights: [f64; 3],
    /// Likewise of Coulomb's law.
    pub charge_weights: [f64; 3],
}

impl Topology {
    /// This rank's share of terms that all ranks have.
    pub(super) fn share(&self, ranks: &Ranks) -> Self {
        Self {
            bonds: self.bonds[ranks.share(self.bonds.len())].to_vec(),
            angles: self.angles[ranks.share(self.angles.len())].to_vec(),
            torsions: self.torsions[ranks.share(self.torsions.len())].to_vec(),
            ..*self
        }
    }
}
