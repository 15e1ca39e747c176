//! Numbered items that are divided among ranks in their order, and messages about them between hosts.

use std::collections::HashMap;
use std::ops::Range;

use bytemuck::{Pod, bytes_of};

use crate::device::host_memory;
use crate::{Ranks, Result};

/// Which rank *holds* which of some numbered items: rank 0 the first so many, rank 1 the next, and so on.
///
/// ```
/// use corpuscle::{Ranks, Shares};
///
/// let masses = [16.0, 1.0, 1.0];
/// let shares = Shares::new(&Ranks::single(), masses.len())?;
/// assert_eq!(shares.fetch(&[2, 0], |place| masses[place])?, [1.0, 16.0]);
/// assert_eq!(shares.count(vec![0, 1, 0, 2])?, [2, 1, 1]);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Shares {
    ranks: Ranks,
    /// Each rank's first item, and the number of all.
    starts: Vec<u64>,
}

impl Shares {
    /// This rank holds `len` items. Collective.
    pub fn new(ranks: &Ranks, len: usize) -> Result<Self> {
        let mut starts = vec![0];
        for len in ranks.all_gather(&[len as u64])? {
            starts.push(starts[starts.len() - 1] + len);
        }
        Ok(Self {
            ranks: ranks.clone(),
            starts,
        })
    }

    /// Those that hold the items.
    pub fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    /// The numbers of this rank's items.
    pub fn own(&self) -> Range<u64> {
        self.starts[self.ranks.rank()]..self.starts[self.ranks.rank() + 1]
    }

    /// How many all ranks hold.
    pub fn total(&self) -> usize {
        self.starts[self.ranks.size()] as usize
    }

    /// The place among this rank's of an item that it holds.
    pub fn place(&self, item: u64) -> usize {
        (item - self.own().start) as usize
    }

    pub(crate) fn holder(&self, item: u64) -> usize {
        self.starts[1..self.ranks.size()].partition_point(|&start| start <= item)
    }

    /// Sends each value to the holder of its `item`, as [`Ranks::deal`] does. Collective.
    pub fn deal<V: Pod>(&self, values: Vec<V>, item: impl Fn(&V) -> u64) -> Result<Vec<V>> {
        self.ranks.deal(values, |value| self.holder(item(value)))
    }

    /// For each of this rank's items, how often the ranks name it among their `items`. Collective.
    ///
    /// # Panics
    /// If one is not under the [`total`](Self::total).
    pub fn count(&self, items: Vec<u64>) -> Result<Vec<u32>> {
        let mut counts = host_memory::zeros(self.place(self.own().end))?;
        (self.deal(items, |&item| item)?.into_iter())
            .for_each(|item| counts[self.place(item)] += 1);
        Ok(counts)
    }

    /// Returns a value for each of `items`, whichever rank holds it. That rank calls `value` with the item's [place](Self::place). Collective.
    pub fn fetch<V: Pod>(&self, items: &[u64], value: impl Fn(usize) -> V) -> Result<Vec<V>> {
        let own = self.own();
        let mut foreign = Vec::from_iter(items.iter().copied().filter(|item| !own.contains(item)));
        foreign.sort_unstable();
        foreign.dedup();
        let mut counts = vec![0; self.ranks.size()];
        foreign
            .iter()
            .for_each(|&item| counts[self.holder(item)] += 1);
        let (asked, askers) = self.ranks.redistribute(&foreign, &counts)?;
        let answers = host_memory::collect(asked.into_iter().map(|item| value(self.place(item))))?;
        let (answers, _) = self.ranks.redistribute(&answers, &askers)?;
        host_memory::collect(items.iter().map(|item| match own.contains(item) {
            true => value(self.place(*item)),
            false => answers[foreign.partition_point(|other| other < item)],
        }))
    }
}

impl Ranks {
    /// The values that occur on any rank, bit for bit, in the order in which they first come. Also, for each of this
    /// rank's, its place among those. Collective.
    pub fn distinct<V: Pod>(&self, values: &[V]) -> Result<(Vec<V>, Vec<u32>)> {
        let (own, places) = distinct(values);
        let first = Shares::new(self, own.len())?.own().start as usize;
        let (all, among_all) = distinct(&self.all_gather(&own)?);
        Ok((
            all,
            places
                .into_iter()
                .map(|place| among_all[first + place as usize])
                .collect(),
        ))
    }
}

fn distinct<V: Pod>(values: &[V]) -> (Vec<V>, Vec<u32>) {
    let (mut known, mut found, mut places) =
        (HashMap::new(), Vec::new(), Vec::with_capacity(values.len()));
    // Most values are like the one before, which saves the hashing.
    for run in values.chunk_by(|a, b| bytes_of(a) == bytes_of(b)) {
        let place = *known.entry(bytes_of(&run[0])).or_insert_with(|| {
            found.push(run[0]);
            found.len() as u32 - 1
        });
        places.resize(places.len() + run.len(), place);
    }
    (found, places)
}
