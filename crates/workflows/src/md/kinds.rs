//! From a file's types, masses and frozen axes to the types of a simulation.

use std::collections::HashMap;

use bytemuck::{Pod, Zeroable};
use corpuscle::{Ranks, Shares, md};
use corpuscle_io::atoms::Atoms;

use crate::Result;

/// A simulation has one mass for each type, and at most this many types.
const MAX_KINDS: usize = 1024;

/// A type, the bits of a mass, and frozen axes that occur together.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
struct Kind {
    mass: u64,
    of: u32,
    frozen: [u32; 3],
}

/// Numbers the keys in the order in which they first come, and returns those too.
fn number_kinds(keys: impl Iterator<Item = Kind>) -> Result<(Vec<u32>, Vec<Kind>)> {
    let (mut known, mut kinds, mut numbers) = (HashMap::new(), Vec::new(), Vec::new());
    for key in keys {
        // Most atoms are like the one before, which saves the hashing.
        let same = numbers
            .last()
            .copied()
            .filter(|&last| kinds[last as usize] == key);
        numbers.push(same.unwrap_or_else(|| {
            *known.entry(key).or_insert_with(|| {
                kinds.push(key);
                kinds.len() as u32 - 1
            })
        }));
        ensure!(
            kinds.len() <= MAX_KINDS,
            "there are more than {MAX_KINDS} different types and masses; --mass makes masses equal"
        );
    }
    Ok((numbers, kinds))
}

/// Gives the simulation a type for each kind that occurs on any rank, and returns the file's type of each.
pub fn assign_kinds<T>(
    ranks: &Ranks,
    atoms: &Atoms,
    state: &mut md::Atoms<T>,
) -> Result<Vec<usize>> {
    if atoms.total() == 0 {
        return Ok(vec![0]);
    }
    let kind = |at: usize| Kind {
        mass: atoms.masses[at].to_bits(),
        of: atoms.types[at],
        frozen: atoms
            .frozen
            .get(at)
            .copied()
            .unwrap_or_default()
            .map(u32::from),
    };
    let (numbers, own) = number_kinds((0..atoms.len()).map(kind))?;
    let first = Shares::new(ranks, own.len())?.own().start as usize;
    let (among_all, kinds) = number_kinds(ranks.all_gather(&own)?.into_iter())?;
    state.types = numbers
        .into_iter()
        .map(|own| among_all[first + own as usize])
        .collect();
    state.masses = kinds.iter().map(|kind| f64::from_bits(kind.mass)).collect();
    state.frozen = kinds
        .iter()
        .map(|kind| kind.frozen.map(|flag| flag != 0))
        .collect();
    Ok(kinds.iter().map(|kind| kind.of as usize).collect())
}
