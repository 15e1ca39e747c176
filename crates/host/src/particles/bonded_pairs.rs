//! The pairs that are a few bonds apart.

use std::convert::Infallible;

use rayon::prelude::*;

/// The pairs of ids that are one, two and three bonds apart: the 1-2, 1-3 and 1-4 pairs of a force field.
///
/// In a ring the shortest path counts. Each pair is listed once, with its lower id first, in ascending
/// order. [Exclude](super::ParticleSet::exclude) those that do not interact in full, and
/// [link](super::ParticleSet::add_links) those among them that are scaled.
///
/// ```
/// let [_, angles, dihedrals] = corpuscle::particles::bonded_pairs(&[[0, 1], [2, 1], [2, 3]]);
/// assert_eq!((angles, dihedrals), (vec![[0, 2], [1, 3]], vec![[0, 3]]));
/// ```
#[must_use]
pub fn bonded_pairs(bonds: &[[u64; 2]]) -> [Vec<[u64; 2]>; 3] {
    let Ok(partners) = bonded_partners(bonds, Ok::<_, Infallible>);
    partners.map(|mut pairs| {
        pairs.retain(|[a, b]| a < b);
        pairs
    })
}

/// The same in both orders, for bonds that are divided among ranks. `deal` sends each pair to the rank that has its
/// first id, which is also where the results are.
pub(crate) fn bonded_partners<E>(
    bonds: &[[u64; 2]],
    deal: impl Fn(Vec<[u64; 2]>) -> Result<Vec<[u64; 2]>, E>,
) -> Result<[Vec<[u64; 2]>; 3], E> {
    let both_ways = bonds.iter().flat_map(|&[a, b]| [[a, b], [b, a]]);
    let first = distinct(deal(both_ways.collect())?, &[]);
    let bonded_to = |id: u64| {
        let from_id = &first[first.partition_point(|pair| pair[0] < id)..];
        from_id.iter().take_while(move |pair| pair[0] == id)
    };
    // A pair is also a path from its second id to its first, whose bonds this rank has.
    let one_further = |pairs: &[[u64; 2]]| {
        let paths = pairs
            .par_iter()
            .flat_map_iter(|&[end, start]| bonded_to(end).map(move |bond| [start, bond[1]]));
        deal(paths.collect())
    };
    let second = distinct(one_further(&first)?, &[&first]);
    let third = distinct(one_further(&second)?, &[&first, &second]);
    Ok([first, second, third])
}

/// Sorts the pairs, and drops repeats, those of an id with itself, and those in the sorted lists `nearer`.
fn distinct(mut pairs: Vec<[u64; 2]>, nearer: &[&[[u64; 2]]]) -> Vec<[u64; 2]> {
    pairs.par_sort_unstable();
    pairs.dedup();
    pairs.retain(|pair| {
        pair[0] != pair[1] && nearer.iter().all(|list| list.binary_search(pair).is_err())
    });
    pairs
}
