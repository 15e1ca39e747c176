//! The terms of a topology on the device.

use std::marker::PhantomData;

use bytemuck::Zeroable;
use corpuscle_kernels::md::bonded::{self, Bend, Spring};
use corpuscle_kernels::md::links::{self, Checks, EnergyAndVirial, KickByLinks, MeasureLinks};

use super::atom_set::{AtomSet, Term, Vectors};
use super::watch::{Added, Watch, failed};
use super::{Angle, Bond, LennardJones, Topology, Torsion};
use crate::device::BUILTIN;
use crate::{Real, Result};

fn checks<T: Real>(atoms: &AtomSet<T>) -> Result<Checks<T>> {
    let rows = atoms.set.domain().to_fractions()?;
    Ok(Checks {
        step: atoms.step,
        to_fractions: rows.map(|row| row.to_array().map(T::from_f64)),
    })
}

impl<T: Real, B: links::Term<N, Real = T>, const N: usize> Term<T> for Added<B, N> {
    fn kick(&mut self, atoms: &mut AtomSet<T>, column: Vectors<T>, time: f64) -> Result<()> {
        let kernel = KickByLinks::<B, N> {
            checks: checks(atoms)?,
            time: T::from_f64(time),
        };
        let own = (
            (self.coefficients, self.reports),
            column,
            atoms.types,
            atoms.inertias,
        );
        atoms.set.link_loop(&BUILTIN, self.links, kernel, own, ())
    }

    fn measure(&mut self, atoms: &mut AtomSet<T>) -> Result<EnergyAndVirial> {
        let kernel = MeasureLinks::<B, N>(checks(atoms)?, PhantomData);
        let own = ((self.coefficients, self.reports), atoms.link_sums);
        atoms.set.link_loop(&BUILTIN, self.links, kernel, own, ())?;
        atoms.set.get(atoms.link_sums)
    }
}

/// Makes the terms of a topology, of which this rank has any part. Its calls are collective.
pub(super) struct Builder<'a, T: Real> {
    pub on_device: &'a mut AtomSet<T>,
    pub watch: &'a mut Watch,
    pub terms: &'a mut Vec<Box<dyn Term<T>>>,
    pub topology: &'a Topology,
}

impl<T: Real> Builder<'_, T> {
    pub fn add<B: links::Term<N, Real = T>, const N: usize>(
        &mut self,
        term: &'static str,
        list: Vec<([u64; N], B)>,
    ) -> Result<()> {
        for (members, coefficients) in &list {
            // Only a cutoff may be infinite.
            let numbers: &[T] = bytemuck::cast_slice(std::slice::from_ref(coefficients));
            if numbers.iter().any(|number| number.to_f64().is_nan()) {
                return Err(failed(term, members, "has coefficients that make no sense"));
            }
        }
        if let Some(added) = self.watch.add(self.on_device, term, list)? {
            self.terms.push(Box::new(added));
        }
        Ok(())
    }

    #[inline(never)]
    pub fn add_bonded(&mut self) -> Result<()> {
        let Topology {
            bonds,
            angles,
            torsions,
            ..
        } = self.topology;
        self.add(
            "bond",
            bonds
                .iter()
                .filter_map(|&(atoms, bond)| Some((atoms, spring(bond)?)))
                .collect(),
        )?;
        self.add(
            "angle",
            angles
                .iter()
                .filter_map(|&(atoms, angle)| Some((atoms, bend(angle)?)))
                .collect(),
        )?;
        self.add(
            "dihedral",
            torsions
                .iter()
                .map(|&(atoms, of)| (atoms, torsion(of)))
                .collect(),
        )
    }
}

impl Topology {
    pub(super) fn check(&self, atoms: usize) -> Result<()> {
        let bonds = self.bonds.iter().map(|(members, _)| ("bond", &members[..]));
        let angles = self
            .angles
            .iter()
            .map(|(members, _)| ("angle", &members[..]));
        let torsions = self
            .torsions
            .iter()
            .map(|(members, _)| ("dihedral", &members[..]));
        for (term, members) in bonds.chain(angles).chain(torsions) {
            if members.iter().any(|&atom| atom >= atoms as u64) {
                return Err(failed(term, members, "names one that is not there"));
            }
            if (1..members.len()).any(|place| members[..place].contains(&members[place])) {
                return Err(failed(term, members, "names one twice"));
            }
        }
        Ok(())
    }
}

/// NaN unless the number is finite in `T`.
fn finite<T: Real>(number: f64) -> T {
    T::from_f64(number) + T::ZERO * T::from_f64(number)
}

fn spring<T: Real>(bond: Bond) -> Option<Spring<T>> {
    match bond {
        Bond::Harmonic { stiffness, length } => Some(Spring {
            stiffness: finite(stiffness),
            length: finite(length),
            ..Spring::zeroed()
        }),
        Bond::Fene {
            stiffness,
            limit,
            epsilon,
            sigma,
        } => Some(Spring {
            stiffness: finite(stiffness),
            length: finite(2f64.powf(1.0 / 6.0) * sigma),
            limit_squared: finite(if limit > 0.0 { limit * limit } else { f64::NAN }),
            repulsion: LennardJones::new(epsilon, sigma),
            depth: finite(epsilon),
        }),
        Bond::Fixed(_) | Bond::Zero => None,
    }
}

fn bend<T: Real>(angle: Angle) -> Option<Bend<T>> {
    match angle {
        Angle::Harmonic { stiffness, angle } => Some(Bend {
            stiffness: finite(stiffness),
            angle: finite(angle),
        }),
        Angle::Fixed(_) => None,
    }
}

fn torsion<T: Real>(torsion: Torsion) -> bonded::Torsion<T> {
    let (polynomial, stiffness, angle) = match torsion {
        // cos nφ is Chebyshev's polynomial of cos φ.
        Torsion::Cosines([a, b, c, d, e]) => (
            [a - c + e, b - 3.0 * d, 2.0 * c - 8.0 * e, 4.0 * d, 8.0 * e],
            0.0,
            0.0,
        ),
        Torsion::Harmonic { stiffness, angle } => ([0.0; 5], stiffness, angle),
    };
    bonded::Torsion {
        polynomial: polynomial.map(finite),
        stiffness: finite(stiffness),
        angle: finite(angle),
    }
}
