//! The pairs of atoms that are a few bonds apart, and interact only in part.

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::md::charges::SpecialPair;
use glam::DVec3;

use super::charges::Charges;
use super::field::LennardJonesPairs;
use super::links::Builder;
use super::{Atoms, Topology};
use crate::error::require;
use crate::particles::bonded_partners;
use crate::{Real, Result, Shares};

/// What a pair needs of each atom.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct End {
    position: [f64; 3],
    charge: f64,
    kind: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Apart {
    pair: [u64; 2],
    distance: f64,
}

/// The share of a pair's potential and of its charges' energy that counts, if there is any work in that.
fn special<T: Real>(
    [a, b]: [End; 2],
    types: usize,
    (lennard_jones, weight): (Option<LennardJonesPairs<T>>, f64),
    (charges, of_charges): (Option<&Charges>, f64),
) -> Option<SpecialPair<T>> {
    let mut special = SpecialPair::zeroed();
    if let Some((potentials, ends)) = lennard_jones.filter(|_| weight > 0.0) {
        let (index, weight) = (
            a.kind as usize * types + b.kind as usize,
            T::from_f64(weight),
        );
        let [cutoff_squared, offset, tilt, _] = ends[index];
        special.potential = potentials[index].times(weight);
        special.end = [cutoff_squared, weight * offset, weight * tilt, T::ZERO];
    }
    if let Some(charges) = charges.filter(|charges| charges.alpha > 0.0 || of_charges > 0.0) {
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
            a.charge * b.charge,
            charges.alpha,
            1.0 - of_charges,
            reach * reach,
        ]
        .map(T::from_f64);
    }
    (special.end[0] != T::ZERO || special.charge_product != T::ZERO).then_some(special)
}

impl<T: Real> Builder<'_, T> {
    /// Keeps near neighbors out of the search, and adds the share of their interaction that counts.
    #[inline(never)]
    pub fn add_special_pairs(
        &mut self,
        atoms: &Atoms<T>,
        lennard_jones: Option<LennardJonesPairs<T>>,
        charges: Option<&Charges>,
        cutoff: f64,
    ) -> Result<()> {
        let (
            Topology {
                bonds,
                pair_weights,
                charge_weights,
                ..
            },
            shares,
        ) = (self.topology, self.on_device.shares.clone());
        if Shares::new(shares.ranks(), bonds.len())?.total() == 0 {
            return Ok(());
        }
        let end = |atom: usize| End {
            position: atoms.positions[atom].map(T::to_f64),
            charge: charges.map_or(0.0, |charges| charges.values[atom]),
            kind: atoms.types[atom].into(),
        };
        let rows = atoms.domain.to_fractions()?;
        let distance = |[from, to]: [End; 2]| {
            let plain = DVec3::from(to.position) - DVec3::from(from.position);
            let turns =
                (0..3).map(|axis| rows[axis].dot(plain).round() * atoms.domain.period(axis));
            plain.distance(turns.sum())
        };
        let (mut excluded, mut scaled, mut widest) = (Vec::new(), Vec::new(), None::<Apart>);
        let bonds = Vec::from_iter(bonds.iter().map(|bond| bond.0));
        let levels = bonded_partners(&bonds, |pairs| shares.deal(pairs, |pair| pair[0]))?;
        for (level, mut pairs) in levels.into_iter().enumerate() {
            let (weight, of_charges) = (pair_weights[level], charge_weights[level]);
            let are_shares = (0.0..=1.0).contains(&weight) && (0.0..=1.0).contains(&of_charges);
            require(
                are_shares,
                "the weights of near neighbors",
                [weight, of_charges],
                "from 0 to 1",
            )?;
            if weight == 1.0 && (charges.is_none() || of_charges == 1.0) {
                continue;
            }
            let requirement =
                "0, or 1 as that of the charges, unless the potential is Lennard-Jones";
            require(
                pairs.is_empty() || weight == 0.0 || lennard_jones.is_some(),
                "the weight of near neighbors",
                weight,
                requirement,
            )?;
            // Both atoms' ranks exclude a pair, and that of the lower adds its link.
            excluded.extend(
                pairs
                    .iter()
                    .filter(|[a, b]| a < b || !shares.own().contains(b)),
            );
            pairs.retain(|[a, b]| a < b);
            let others = shares.fetch(&Vec::from_iter(pairs.iter().map(|pair| pair[1])), end)?;
            for (pair, other) in pairs.into_iter().zip(others) {
                let ends = [end(shares.place(pair[0])), other];
                let distance = distance(ends);
                widest = widest
                    .filter(|widest| widest.distance > distance)
                    .or(Some(Apart { pair, distance }));
                let special = special(
                    ends,
                    atoms.masses.len(),
                    (lennard_jones, weight),
                    (charges, of_charges),
                );
                scaled.extend(special.map(|special| (pair, special)));
            }
        }
        self.on_device
            .set
            .exclude(self.on_device.search, &excluded)?;
        let widest = shares
            .ranks()
            .all_gather(widest.as_slice())?
            .into_iter()
            .max_by(|a, b| a.distance.total_cmp(&b.distance));
        self.watch.widest_exclusion =
            widest.map(|Apart { pair, distance }| (pair, cutoff + distance));
        self.add("bonded pair", scaled)
    }
}
