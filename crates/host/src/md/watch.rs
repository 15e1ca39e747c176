//! Puts lists of links on the device, and names the one that has failed.

use bytemuck::Pod;
use corpuscle_kernels::md::links::Failure;

use super::atom_set::AtomSet;
use crate::particles::{Global, Links, Lookup, NumberedLink};
use crate::{Domain, Error, Real, Result, Shares};

/// Links with a table of their coefficients by kind, and where they report failures.
pub(super) struct Added<B, const N: usize> {
    pub links: Links<N>,
    pub coefficients: Lookup<B>,
    pub reports: Global<u64>,
}

/// A list of links, as the host needs it to name the one that has failed.
struct Watched {
    term: &'static str,
    size: usize,
    /// Which rank gave which links, and the members of this rank's.
    given: Shares,
    members: Vec<u64>,
    reports: Global<u64>,
}

/// Tells whether any link has failed.
#[derive(Default)]
pub(super) struct Watch {
    lists: Vec<Watched>,
    /// The excluded pair that started farthest apart, and its distance plus the cutoff.
    pub widest_exclusion: Option<([u64; 2], f64)>,
}

pub(super) fn failed(term: &'static str, atoms: &[u64], problem: &'static str) -> Error {
    Error::Link {
        term,
        atoms: atoms.to_vec(),
        problem,
    }
}

impl Watch {
    /// Adds links with their coefficients to the set, unless no rank has any. No loop has run yet. Collective.
    pub fn add<T: Real, B: Pod, const N: usize>(
        &mut self,
        atoms: &mut AtomSet<T>,
        term: &'static str,
        list: Vec<([u64; N], B)>,
    ) -> Result<Option<Added<B, N>>> {
        let (AtomSet { set, shares, .. }, number) = (atoms, self.lists.len());
        let given = Shares::new(shares.ranks(), list.len())?;
        if given.total() == 0 {
            return Ok(None);
        }
        let (members, coefficients): (Vec<_>, Vec<_>) = list.into_iter().unzip();
        let (coefficients, kinds) = shares.ranks().distinct(&coefficients)?;
        // A link goes once to each rank that has a member.
        let mut copies = vec![Vec::new(); shares.ranks().size()];
        for ((&members, kind), index) in members.iter().zip(kinds).zip(given.own()) {
            let holders = members.map(|atom| shares.holder(atom));
            for place in (0..N).filter(|&place| !holders[..place].contains(&holders[place])) {
                copies[holders[place]].push(NumberedLink {
                    members,
                    index: index as u32,
                    kind,
                });
            }
        }
        let counts = Vec::from_iter(copies.iter().map(Vec::len));
        let (own, _) = shares.ranks().redistribute(&copies.concat(), &counts)?;
        let added = Added {
            links: set.add_numbered_links(&own, given.total())?,
            coefficients: set.add_table(&format!("coefficients {number}"), &coefficients)?,
            reports: set.add_global(&format!("failures {number}"), u64::MAX)?,
        };
        self.lists.push(Watched {
            term,
            size: N,
            given,
            members: members.into_flattened(),
            reports: added.reports,
        });
        Ok(Some(added))
    }

    /// Fails with the first link that has. Waits if there are links. Collective.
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
        let own = match list.given.own().contains(&(link as u64)) {
            true => &list.members[list.given.place(link as u64) * list.size..][..list.size],
            false => &[],
        };
        Err(failed(
            list.term,
            &list.given.ranks().all_gather(own)?,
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
