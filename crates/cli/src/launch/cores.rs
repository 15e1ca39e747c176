//! Divides cores among the ranks that may run on them.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::{env, fs, thread};

use anyhow::Result;
use corpuscle::{Ranks, mpi};

/// Sizes rayon's pool, unless the user has.
pub fn share(ranks: &Ranks) -> Result<()> {
    // A launcher binds each rank to a core, a socket or nothing, so two sets are equal or disjoint.
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let allowed = status.lines().find(|line| line.starts_with("Cpus_allowed"));
    let place = BuildHasherDefault::<DefaultHasher>::new()
        .hash_one((mpi::environment::processor_name().ok(), allowed));
    let places = ranks.all_gather(&[place])?;
    let sharers = places.iter().filter(|&&other| other == place).count();
    if env::var_os("RAYON_NUM_THREADS").is_none() {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        rayon::ThreadPoolBuilder::new()
            .num_threads((cores / sharers).max(1))
            .build_global()?;
    }
    Ok(())
}
