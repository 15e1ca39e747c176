//! The radial distribution function, and the mean squared displacement.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::PI;

use corpuscle_kernels::md::CountShells;
use glam::DVec3;

use super::Simulation;
use crate::device::BUILTIN;
use crate::error::{require, require_len};
use crate::particles::{Lookup, NeighborSearch};
use crate::spatial::neighbors::Strategy;
use crate::{Domain, Neighbors, Real, Result};

/// Over all pairs of groups.
const MAX_SHELLS: usize = 1 << 20;

/// One bin of the radial distribution function.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shell {
    /// Halfway between its inner and outer radius.
    pub radius: f64,
    /// g(r): the number of pairs in the bin, over the N(N − 1)/2V times its volume that random
    /// atoms would have. For two different groups that number is Nₐ Nᵦ/V.
    pub g: f64,
    /// The mean number of neighbors within its outer radius.
    pub coordination: f64,
}

/// What has been made for the ranges, the numbers of bins and the groups that have been asked for.
#[derive(Default)]
pub(super) struct Histograms {
    searches: HashMap<u64, NeighborSearch>,
    counts: HashMap<usize, Lookup<f64>>,
    groups: Option<Lookup<u32>>,
}

impl<T: Real> Simulation<T> {
    /// g(r) of all atoms at this instant, bonded or not, in shells of equal width out to `range`, which may
    /// pass the cutoff. Each new range keeps a search of its own on the device. Waits.
    pub fn radial_distribution(&mut self, range: f64, shells: usize) -> Result<Vec<Shell>> {
        let all = self.partial_distributions(range, shells, &vec![0; self.masses.len()])?;
        Ok(all.into_values().flatten().collect())
    }

    /// Likewise for each two `groups` a and b that have atoms, of those in b around those in a. Each type is
    /// given a group; `[0, 1, 2]` keeps three types apart.
    #[inline(never)]
    pub fn partial_distributions(
        &mut self,
        range: f64,
        shells: usize,
        groups: &[u32],
    ) -> Result<BTreeMap<[u32; 2], Vec<Shell>>> {
        require_len("groups of types", groups.len(), self.masses.len())?;
        let count = groups.iter().max().map_or(0, |&last| last as usize + 1);
        let most = MAX_SHELLS / count / count;
        require(
            (1..=most).contains(&shells),
            "the number of shells",
            shells,
            format_args!("from 1 to {most}"),
        )?;
        require(range.is_finite(), "the range", range, "finite")?;
        let volume = self.system.volume(self.domain());
        require(
            volume.is_some(),
            "for g(r), the box",
            self.domain(),
            "periodic all round",
        )?;
        require(
            self.len() > 1,
            "for g(r), the number of atoms",
            self.len(),
            "at least 2",
        )?;

        let counts = self.count_pairs(range, shells, groups, count)?;
        let mut sizes = vec![0.0; count];
        for (&group, &atoms) in groups.iter().zip(&self.system.atoms_by_type) {
            sizes[group as usize] += atoms as f64;
        }
        let width = range / shells as f64;
        let ball = |shells: f64| match self.system.dimensions {
            2 => PI * (shells * width).powi(2),
            _ => 4.0 / 3.0 * PI * (shells * width).powi(3),
        };
        let of_pair = |(index, counts): (usize, &[f64])| {
            let (a, b, mut within) = (index / count, index % count, 0.0);
            let density = (sizes[b] - f64::from(a == b)).max(1.0) / volume.unwrap_or_default();
            let shell = |(index, count): (usize, &f64)| {
                let inner = index as f64;
                within += count;
                Shell {
                    radius: (inner + 0.5) * width,
                    g: count / (sizes[a] * density * (ball(inner + 1.0) - ball(inner))),
                    coordination: within / sizes[a],
                }
            };
            (sizes[a] * sizes[b] > 0.0).then(|| {
                (
                    [a as u32, b as u32],
                    counts.iter().enumerate().map(shell).collect(),
                )
            })
        };
        Ok(counts
            .chunks(shells)
            .enumerate()
            .filter_map(of_pair)
            .collect())
    }

    fn count_pairs(
        &mut self,
        range: f64,
        shells: usize,
        groups: &[u32],
        count: usize,
    ) -> Result<Vec<f64>> {
        let (made, set, zeros) = (
            &mut self.histograms,
            &mut self.atoms.set,
            vec![0.0; shells * count * count],
        );
        // Neighbor lists would be used only once, so search the cells directly.
        let settings = Neighbors::within(range).skin(0.0).strategy(Strategy::Cells);
        let search = made
            .searches
            .get(&range.to_bits())
            .copied()
            .map_or_else(|| set.neighbors(settings), Ok)?;
        made.searches.insert(range.to_bits(), search);
        let name = format!("{} shells", zeros.len());
        let counts = made
            .counts
            .get(&zeros.len())
            .copied()
            .map_or_else(|| set.add_table(&name, &zeros), Ok)?;
        made.counts.insert(zeros.len(), counts);
        let table = *made.groups.insert(
            made.groups
                .map_or_else(|| set.add_table("groups", groups), Ok)?,
        );
        set.table_mut(counts)?.write(&zeros)?;
        set.table_mut(table)?.write(groups)?;
        let (kernel, types) = (
            CountShells::new(range, shells as u32, count as u32),
            self.atoms.types,
        );
        set.pair_loop(&BUILTIN, search, kernel, (counts, types, table), types)?;
        set.table(counts)?.to_vec()
    }
}

/// How far the atoms have gone since one instant.
#[derive(Clone, Debug)]
pub struct Displacements {
    start: Vec<[f64; 3]>,
    masses: Vec<f64>,
    domain: Domain,
}

impl Displacements {
    /// From the present positions on. Waits.
    pub fn new<T: Real>(simulation: &mut Simulation<T>) -> Result<Self> {
        let types = simulation.download(simulation.atoms.types)?;
        Ok(Self {
            start: simulation.unwrapped_positions()?,
            masses: Vec::from_iter(types.iter().map(|&kind| simulation.masses[kind as usize])),
            domain: simulation.domain(),
        })
    }

    /// The mean of their squares. The drift of the center of mass does not count, nor does the scaling by a
    /// barostat: lengths are those of the box at the start. Waits.
    pub fn mean_square<T: Real>(&self, simulation: &mut Simulation<T>) -> Result<f64> {
        let (now, domain) = (simulation.unwrapped_positions()?, simulation.domain());
        require_len("atoms", now.len(), self.start.len())?;
        let extent = |domain: Domain| {
            domain
                .vectors()
                .map(|edge| DVec3::from(edge).abs())
                .iter()
                .sum::<DVec3>()
        };
        let scale = if domain == self.domain {
            DVec3::ONE
        } else {
            extent(self.domain) / extent(domain)
        };
        let shift = DVec3::from(self.domain.origin()) - DVec3::from(domain.origin()) * scale;
        let ways = now
            .iter()
            .zip(&self.start)
            .map(|(&to, &from)| DVec3::from(to) * scale + shift - DVec3::from(from));
        let ranks = simulation.downloading_ranks();
        let mut moment = ways
            .clone()
            .zip(&self.masses)
            .map(|(way, mass)| way * *mass)
            .sum::<DVec3>()
            .to_array();
        ranks.sum(&mut moment)?;
        let drift = simulation.system.drift(moment.into());
        let mut squares = [ways.map(|way| way.distance_squared(drift)).sum::<f64>()];
        ranks.sum(&mut squares)?;
        Ok(squares[0] / simulation.len().max(1) as f64)
    }
}
