//! The library under a real `mpirun`. Each test starts this program again on so many ranks, and
//! runs a list of checks there. `CORPUSCLE_CHECK` picks checks by name.

#![cfg(feature = "mpi")]

/// Lists each `fn name(&Device, &Ranks)` of a module as its `CHECKS`.
macro_rules! checks {
    ($($name:ident),* $(,)?) => {
        pub const CHECKS: &[crate::launch::Check] = &[$((stringify!($name), $name)),*];
    };
}

mod collectives;
mod divided_gravity;
mod divided_groups;
mod divided_meshes;
mod failures;
mod gravity;
mod halos;
mod launch;
mod lifecycle;
mod loops;
mod md;
mod migration;
mod molecules;
mod threads;

// The references that the tests of one process use too.
#[path = "../suite"]
#[allow(dead_code)]
mod suite {
    pub mod gravity {
        pub mod reference;
    }
    pub mod md {
        pub mod nist;
        pub mod reference;
    }
    pub mod particles {
        pub mod link_sums;
        pub mod pair_ages;
        pub mod twins;
    }
    pub mod spatial {
        pub mod neighbor_reference;
    }
}

use corpuscle::Device;
use launch::{Check, run_checks};
use suite::spatial;

const CHECKS: &[&[Check]] = &[
    collectives::CHECKS,
    divided_gravity::CHECKS,
    divided_groups::CHECKS,
    divided_meshes::CHECKS,
    failures::CHECKS,
    gravity::CHECKS,
    halos::CHECKS,
    loops::CHECKS,
    md::CHECKS,
    migration::CHECKS,
    molecules::CHECKS,
];

macro_rules! on_ranks {
    ($($name:ident = $size:literal),*) => {$(
        mod $name {
            use super::*;

            const NAME: &str = stringify!($name);

            #[test]
            fn on_cpu_and_emulated() {
                run_checks([NAME, "on_cpu_and_emulated"], $size, CHECKS, &[cpu, emulated]);
            }

            #[test]
            #[ignore = "needs a GPU"]
            fn on_gpu() {
                run_checks([NAME, "on_gpu"], $size, CHECKS, &[gpu]);
            }

            #[test]
            #[ignore = "needs CORPUSCLE_DATA"]
            fn real_files() {
                run_checks([NAME, "real_files"], $size, &[md::NIST], &[cpu, emulated]);
            }

            #[test]
            #[ignore = "needs CORPUSCLE_DATA and a GPU"]
            fn real_files_on_gpu() {
                run_checks([NAME, "real_files_on_gpu"], $size, &[md::NIST], &[gpu]);
            }
        }
    )*};
}

on_ranks!(one = 1, two = 2, three = 3, four = 4, eight = 8);

fn cpu(_: &corpuscle::Ranks) -> Device {
    Device::cpu()
}

fn emulated(ranks: &corpuscle::Ranks) -> Device {
    Device::emulated(ranks.rank() as u64)
}

fn gpu(ranks: &corpuscle::Ranks) -> Device {
    let device = ranks.device().unwrap();
    assert_eq!(device.kind(), corpuscle::DeviceKind::Cuda);
    device
}
