//! Groups on several threads, where MPI allows one call at a time.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use corpuscle::mpi::ffi::{MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request, MPI_Status};
use corpuscle::mpi::topology::SimpleCommunicator;
use corpuscle::mpi::traits::Communicator;
use corpuscle::mpi::{self, Threading};
use corpuscle::{Device, Ranks};

use crate::launch::launch;

static ENTERED: AtomicUsize = AtomicUsize::new(0);
static LEFT: AtomicUsize = AtomicUsize::new(0);
static HAVE_OVERLAPPED: AtomicBool = AtomicBool::new(false);

/// Counts the calls of a function of MPI's, through the profiling interface that every MPI has.
macro_rules! watch {
    ($name:ident = $original:ident($($argument:ident: $type:ty),*)) => {
        unsafe extern "C" {
            fn $original($($argument: $type),*) -> c_int;
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> c_int {
            if ENTERED.fetch_add(1, SeqCst) > LEFT.load(SeqCst) {
                HAVE_OVERLAPPED.store(true, SeqCst);
            }
            // SAFETY: the caller has kept the function's contract.
            let result = unsafe { $original($($argument),*) };
            LEFT.fetch_add(1, SeqCst);
            result
        }
    };
}

watch!(MPI_Allreduce = PMPI_Allreduce(
    own: *const c_void, all: *mut c_void, len: c_int, kind: MPI_Datatype, op: MPI_Op, on: MPI_Comm
));
watch!(MPI_Test = PMPI_Test(request: *mut MPI_Request, done: *mut c_int, status: *mut MPI_Status));
watch!(MPI_Comm_dup = PMPI_Comm_dup(original: MPI_Comm, copy: *mut MPI_Comm));

fn sum_and_gather(ranks: &Ranks) {
    for round in 0..50 {
        let mut total = [round + ranks.rank() as u64];
        ranks.sum(&mut total).unwrap();
        assert_eq!(total, [2 * round + 1]);
        assert_eq!(ranks.all_gather(&[ranks.rank()]).unwrap(), [0, 1]);
    }
}

/// Rank 0 is in `first` when it begins `second` on another thread, and rank 1 does `second` and
/// then `first`. So blocking calls would overlap on rank 0, and a lock around them would deadlock.
fn crossed(rank: i32, first: impl FnOnce() + Send, second: impl FnOnce()) {
    if rank == 1 {
        second();
        return first();
    }
    let before = ENTERED.load(SeqCst);
    thread::scope(|scope| {
        scope.spawn(first);
        while ENTERED.load(SeqCst) == before {
            thread::yield_now();
        }
        second();
    });
}

#[test]
fn groups_take_turns_when_serialized() {
    launch(["threads", "groups_take_turns_when_serialized"], 2, || {
        let (universe, level) = mpi::initialize_with_threading(Threading::Serialized).unwrap();
        assert_eq!(level, Threading::Serialized);
        let (rank, copy) = (universe.world().rank(), universe.world().duplicate());
        let [first, second] = [(); 2].map(|()| Ranks::new(&copy).unwrap());
        crossed(rank, || sum_and_gather(&first), || sum_and_gather(&second));

        let anew = |communicator| sum_and_gather(&Ranks::new(&communicator).unwrap());
        crossed(
            rank,
            || anew(SimpleCommunicator::world()),
            || sum_and_gather(&Ranks::new(&copy).unwrap()),
        );
        assert!(!HAVE_OVERLAPPED.load(SeqCst));

        // Every kind of transfer has a polled form.
        for (name, check) in [crate::collectives::CHECKS, crate::migration::CHECKS].concat() {
            check(&Device::cpu(), &Ranks::new(&copy).unwrap()).expect(name);
        }
    });
}
