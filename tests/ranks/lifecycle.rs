//! MPI stays the caller's, and is called only where it may be.

use corpuscle::mpi::topology::{Color, SimpleCommunicator};
use corpuscle::mpi::traits::*;
use corpuscle::mpi::{self, Threading};
use corpuscle::{Error, Ranks, Result};

use crate::launch::launch;

#[track_caller]
fn assert_refused<R: std::fmt::Debug>(result: Result<R>, reason: &str) {
    let refused = matches!(&result, Err(Error::Mpi { problem, .. }) if problem.contains(reason));
    assert!(refused, "{result:?}");
}

#[test]
fn a_single_thread_is_too_little() {
    launch(["lifecycle", "a_single_thread_is_too_little"], 1, || {
        let world = SimpleCommunicator::world();
        assert_refused(Ranks::new(&world), "not initialized");
        let _universe = mpi::initialize().unwrap();
        assert_refused(Ranks::new(&world), "Funneled");
    });
}

#[test]
fn the_caller_keeps_its_mpi() {
    launch(["lifecycle", "the_caller_keeps_its_mpi"], 3, || {
        let (universe, _) = mpi::initialize_with_threading(Threading::Funneled).unwrap();
        let world = universe.world();
        let (rank, all) = (world.rank(), Ranks::new(&world).unwrap());

        // Ranks 0 and 2 are one group and rank 1 another. Both outlive their communicator.
        let half = Ranks::new(&world.split_by_color(Color::with_value(rank % 2)).unwrap()).unwrap();
        let members = half.all_gather(&[rank]).unwrap();
        assert_eq!(members, if rank == 1 { vec![1] } else { vec![0, 2] });
        assert_eq!(half == Ranks::single(), rank == 1);
        assert!(all == all.clone() && all != half);
        drop(half);
        world.barrier();

        let elsewhere = std::thread::scope(|scope| scope.spawn(|| all.max(&mut [0.0])).join());
        assert_refused(elsewhere.unwrap(), "Serialized");
        assert_eq!(all.all_gather(&[rank]).unwrap(), [0, 1, 2]);

        drop(universe);
        assert_refused(all.max(&mut [0.0]), "finalized");
        assert_refused(Ranks::new(&world), "finalized");
    });
}
