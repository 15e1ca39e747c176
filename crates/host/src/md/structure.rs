//! The radial distribution function.

use std::collections::hash_map::{Entry, HashMap};
use std::f64::consts::PI;

use corpuscle_kernels::md::CountShells;

use super::measurement::Invariants;
use crate::device::BUILTIN;
use crate::error::require;
use crate::particles::{Lookup, NeighborSearch};
use crate::spatial::neighbors::Strategy;
use crate::{Neighbors, ParticleSet, Real, Result};

const MAX_SHELLS: usize = 1 << 20;

/// One bin of the radial distribution function.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shell {
    /// Halfway between its inner and outer radius.
    pub radius: f64,
    /// g(r): the number of pairs in the bin, over the N(N − 1)/2V times its volume that random
    /// atoms would have.
    pub g: f64,
    /// The mean number of neighbors within its outer radius.
    pub coordination: f64,
}

/// A search and a histogram for each range and number of shells that has been asked for.
#[derive(Default)]
pub(super) struct Histograms(HashMap<(u64, usize), (NeighborSearch, Lookup<f64>)>);

impl Histograms {
    pub fn measure<T: Real>(
        &mut self,
        set: &mut ParticleSet<T>,
        system: &Invariants,
        range: f64,
        shells: usize,
    ) -> Result<Vec<Shell>> {
        let allowed = format_args!("from 1 to {MAX_SHELLS}");
        require(
            (1..=MAX_SHELLS).contains(&shells),
            "the number of shells",
            shells,
            allowed,
        )?;
        require(range.is_finite(), "the range", range, "finite")?;
        require(
            system.volume.is_some(),
            "for g(r), the box",
            set.domain(),
            "periodic all round",
        )?;
        require(
            set.total_len() > 1,
            "for g(r), the number of atoms",
            set.total_len(),
            "at least 2",
        )?;

        let (key, zeros) = ((range.to_bits(), shells), vec![0.0; shells]);
        if let Entry::Vacant(new) = self.0.entry(key) {
            // Neighbor lists would be used only once, so search the cells directly.
            let search =
                set.neighbors(Neighbors::within(range).skin(0.0).strategy(Strategy::Cells))?;
            let counts = set.add_table(&format!("{shells} shells to {range}"), &zeros)?;
            new.insert((search, counts));
        }
        let (search, counts) = self.0[&key];
        set.table_mut(counts)?.write(&zeros)?;
        set.pair_loop(
            &BUILTIN,
            search,
            CountShells::new(range, shells as u32),
            counts,
            (),
        )?;

        let (atoms, width, mut within) = (set.total_len() as f64, range / shells as f64, 0.0);
        let density = (atoms - 1.0) / system.volume.unwrap_or_default();
        let ball = |shells: f64| match system.dimensions {
            2 => PI * (shells * width).powi(2),
            _ => 4.0 / 3.0 * PI * (shells * width).powi(3),
        };
        let shell = |(index, count): (usize, f64)| {
            let inner = index as f64;
            within += count;
            Shell {
                radius: (inner + 0.5) * width,
                g: count / (atoms * density * (ball(inner + 1.0) - ball(inner))),
                coordination: within / atoms,
            }
        };
        Ok(set
            .table(counts)?
            .to_vec()?
            .into_iter()
            .enumerate()
            .map(shell)
            .collect())
    }
}
