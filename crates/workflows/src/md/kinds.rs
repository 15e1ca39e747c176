//! From a file's types, masses and frozen axes to the types of a simulation.

use bytemuck::{Pod, Zeroable};
use corpuscle::{Ranks, md};
use corpuscle_io::atoms::Atoms;

use crate::Result;

/// A simulation has one mass for each type, and at most this many types.
const MAX_KINDS: usize = 1024;

/// A type, the bits of a mass, and frozen axes that occur together.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Kind {
    mass: u64,
    of: u32,
    frozen: [u32; 3],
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
    let (kinds, types) = ranks.distinct(&Vec::from_iter((0..atoms.len()).map(kind)))?;
    ensure!(
        kinds.len() <= MAX_KINDS,
        "there are more than {MAX_KINDS} different types and masses; --mass makes masses equal"
    );
    state.types = types;
    state.masses = kinds.iter().map(|kind| f64::from_bits(kind.mass)).collect();
    state.frozen = kinds
        .iter()
        .map(|kind| kind.frozen.map(|flag| flag != 0))
        .collect();
    Ok(kinds.iter().map(|kind| kind.of as usize).collect())
}
