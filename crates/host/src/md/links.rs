//! The terms of a topology on the device, and the failures that they report.

use std::marker::PhantomData;

use bytemuck::Zeroable;
use corpuscle_kernels::md::bonded::{self, Bend, Spring};
use corpuscle_kernels::md::charges::SpecialPair;
use corpuscle_kernels::md::links::{
    self, Checks, EnergyAndVirial, Failure, KickByLinks, MeasureLinks,
};
use glam::DVec3;

use super::atom_set::{AtomSet, Term, Vectors};
use super::charges::Charges;
use super::field::LennardJonesPairs;
use super::{Angle, Atoms, Bond, LennardJones, Topology, Torsion};
use crate::device::BUILTIN;
use crate::error::require;
use crate::particles::{Global, Links, Lookup, bonded_pairs};
use crate::{Domain, Error, Real, Result};

/// A list of links, as the host needs it to name the one that has failed.
struct Watched {
    term: &'static str,
    size: usize,
    members: Vec<u64>,
    reports: Global<u64>,
}

/// Tells whether any link has failed.
#[derive(Default)]
pub(super) struct Watch {
    lists: Vec<Watched>,
    /// The excluded pair that started farthest apart, and its distance plus the cutoff.
    widest_exclusion: Option<([u64; 2], f64)>,
}

pub(super) fn failed(term: &'static str, atoms: &[u64], problem: &'static str) -> Error {
    Error::Link {
        term,
        atoms: atoms.to_vec(),
        problem,
    }
}

impl Watch {
    /// Adds links with their coefficients to the set.
    pub fn add<T: Real, B: bytemuck::Pod, const N: usize>(
        &mut self,
        atoms: &mut AtomSet<T>,
        term: &'static str,
        list: Vec<([u64; N], B)>,
    ) -> Result<(Links<N>, Lookup<B>, Global<u64>)> {
        let (members, coefficients): (Vec<_>, Vec<_>) = list.into_iter().unzip();
        let (set, number) = (&mut atoms.set, self.lists.len());
        let links = set.add_links(&members)?;
        let table = set.add_table(&format!("coefficients {number}"), &coefficients)?;
        let reports = set.add_global(&format!("failures {number}"), u64::MAX)?;
        self.lists.push(Watched {
            term,
            size: N,
            members: members.into_flattened(),
            reports,
        });
        Ok((links, table, reports))
    }

    /// Fails with the first link that has. Waits if there are links.
    pub fn check<T: Real>(&self, atoms: &mut AtomSet<T>) -> Result<()> {
        self.check_box(atoms.set.domain())?;
        let reports = self
            .lists
            .iter()
            .map(|list| Ok((atoms.set.get(list.reports)?, list)));
        let reports: Vec<_> = reports.collect::<Result<_>>()?;
        let first = reports.into_iter().min_by_key(|(report, _)| *report);
        let Some(((failure, link), list)) =
            first.and_then(|(report, list)| Some((Failure::decode(report)?, list)))
        else {
            return Ok(());
        };
        let problem = match failure {
            Failure::Stretched => "is stretched past its limit",
            Failure::AcrossBox => "reaches across nearly half the box",
            Failure::NotConverged => "does not converge",
        };
        Err(failed(
            list.term,
            &list.members[link * list.size..][..list.size],
            problem,
        ))
    }

    /// The search leaves out all images of an excluded pair, so only one may be within its cutoff.
    fn check_box(&self, domain: Domain) -> Result<()> {
        let Some((pair, reach)) = self.widest_exclusion else {
            return Ok(());
        };
        match domain
            .to_fractions()?
            .iter()
            .all(|row| row.length() * reach <= 1.0)
        {
            true => Ok(()),
            false => Err(failed(
                "bonded pair",
                &pair,
                "also meets through a face of the box: repeat the box until it is wider than the cutoff plus their distance",
            )),
        }
    }
}

struct LinkTerm<B, const N: usize> {
    links: Links<N>,
    coefficients: Lookup<B>,
    reports: Global<u64>,
}

fn checks<T: Real>(atoms: &AtomSet<T>) -> Result<Checks<T>> {
    let rows = atoms.set.domain().to_fractions()?;
    Ok(Checks {
        step: atoms.step,
        to_fractions: rows.map(|row| row.to_array().map(T::from_f64)),
    })
}

impl<T: Real, B: links::Term<N, Real = T>, const N: usize> Term<T> for LinkTerm<B, N> {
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

/// Makes the terms of a topology.
pub(super) struct Builder<'a, T: Real> {
    pub on_device: &'a mut AtomSet<T>,
    pub watch: &'a mut Watch,
    pub terms: &'a mut Vec<Box<dyn Term<T>>>,
    pub topology: &'a Topology,
}

impl<T: Real> Builder<'_, T> {
    fn add<B: links::Term<N, Real = T>, const N: usize>(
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
        if !list.is_empty() {
            let (links, coefficients, reports) = self.watch.add(self.on_device, term, list)?;
            self.terms.push(Box::new(LinkTerm {
                links,
                coefficients,
                reports,
            }));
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

    /// Keeps near neighbors out of the search, and adds the share of their interaction that counts.
    #[inline(never)]
    pub fn add_special_pairs(
        &mut self,
        atoms: &Atoms<T>,
        lennard_jones: Option<LennardJonesPairs<T>>,
        charges: Option<&Charges>,
        cutoff: f64,
    ) -> Result<()> {
        let Topology {
            bonds,
            pair_weights,
            charge_weights,
            ..
        } = self.topology;
        if bonds.is_empty() {
            return Ok(());
        }
        let (mut excluded, mut scaled) = (Vec::new(), Vec::new());
        for (level, pairs) in bonded_pairs(&Vec::from_iter(bonds.iter().map(|bond| bond.0)))
            .into_iter()
            .enumerate()
        {
            let (weight, of_charges) = (pair_weights[level], charge_weights[level]);
            let are_shares = (0.0..=1.0).contains(&weight) && (0.0..=1.0).contains(&of_charges);
            require(
                are_shares,
                "the weights of near neighbors",
                [weight, of_charges],
                "from 0 to 1",
            )?;
            if pairs.is_empty() || weight == 1.0 && (charges.is_none() || of_charges == 1.0) {
                continue;
            }
            let requirement =
                "0, or 1 as that of the charges, unless the potential is Lennard-Jones";
            require(
                weight == 0.0 || lennard_jones.is_some(),
                "the weight of near neighbors",
                weight,
                requirement,
            )?;
            for pair in pairs {
                excluded.push(pair);
                let ([a, b], mut special) = (pair.map(|atom| atom as usize), SpecialPair::zeroed());
                if let Some((potentials, ends)) = lennard_jones.filter(|_| weight > 0.0) {
                    let (index, weight) = (
                        atoms.types[a] as usize * atoms.masses.len() + atoms.types[b] as usize,
                        T::from_f64(weight),
                    );
                    let [cutoff_squared, offset, tilt, _] = ends[index];
                    special.potential = potentials[index].times(weight);
                    special.end = [cutoff_squared, weight * offset, weight * tilt, T::ZERO];
                }
                if let Some(charges) =
                    charges.filter(|charges| charges.alpha > 0.0 || of_charges > 0.0)
                {
                    let reach = if charges.alpha > 0.0 {
                        f64::INFINITY
                    } else {
                        charges.law.cutoff
                    };
                    [
                        special.charge_product,
                        special.alpha,
                        special.left_out,
                        special.charge_cutoff_squared,
                    ] = [
                        charges.values[a] * charges.values[b],
                        charges.alpha,
                        1.0 - of_charges,
                        reach * reach,
                    ]
                    .map(T::from_f64);
                }
                if special.end[0] != T::ZERO || special.charge_product != T::ZERO {
                    scaled.push((pair, special));
                }
            }
        }
        self.on_device
            .set
            .exclude(self.on_device.search, &excluded)?;
        let rows = atoms.domain.to_fractions()?;
        let reach = |pair: [u64; 2]| {
            let [from, to] =
                pair.map(|atom| DVec3::from(atoms.positions[atom as usize].map(T::to_f64)));
            let turns: DVec3 = (0..3)
                .map(|axis| rows[axis].dot(to - from).round() * atoms.domain.period(axis))
                .sum();
            (pair, cutoff + (to - from - turns).length())
        };
        self.watch.widest_exclusion = excluded
            .into_iter()
            .map(reach)
            .max_by(|a, b| a.1.total_cmp(&b.1));
        self.add("bonded pair", scaled)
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
