//! What the kinds of access have in common, and the arguments that all loops share.

use bytemuck::{Pod, Zeroable};

use crate::arch::kernel::{arguments, mix};
use crate::arch::{atomic, thread, warp};
use crate::{ForEach, Ptr};

/// Slots for a kernel's own data.
pub const MAX_OWN: usize = 16;
/// Slots for its neighbors' columns.
pub const MAX_OTHERS: usize = 8;

/// The numbers in all of a loop's [`Total`](super::Total)s, one after another.
pub type Totals = [f64; 32];

arguments! {
    /// A column, a global value or a table.
    #[doc(hidden)]
    pub struct Slot {
        pub address: u64,
        pub len: u64,
    }
}

impl Slot {
    #[inline(always)]
    pub(super) fn ptr<V: Pod>(self) -> Ptr<V> {
        Ptr::new(self.address, self.len as usize, stride::<V>())
    }
}

/// The bytes from one element of a column or table to the next. Elements are padded to whole 32-bit
/// words, so that a set can move rows of any type with one kernel.
pub const fn stride<V>() -> usize {
    size_of::<V>().next_multiple_of(4)
}

pub(super) mod sealed {
    pub trait Sealed {}
}

/// What a kernel does with its data: one of the types in [this module](super), or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not say what a kernel does with its data",
    note = "use `Read<V>`, `Write<V>`, `Update<V>`, `Add<V>` and the like, or a tuple of up to 16 of them",
    note = "`V` is plain data: numbers, arrays or `Pod` structs; for a `bool`, use `u8`"
)]
pub trait Access: Sized + 'static + sealed::Sealed {
    #[doc(hidden)]
    const SLOTS: usize = 1;
    #[doc(hidden)]
    const TOTALS: usize = 0;
    #[doc(hidden)]
    const LAYOUT: u64;

    /// # Safety
    /// For each method: the slots start with this access's own, which are live and of its types,
    /// and no other thread writes what it reads or touches what it writes.
    #[doc(hidden)]
    unsafe fn load(slots: &[Slot], index: usize) -> Self;

    #[doc(hidden)]
    #[inline(always)]
    unsafe fn store(&self, _slots: &[Slot], _index: usize, _totals: &mut [f64]) {}

    /// Calls `visit` with the place of each of its numbers in `totals`, and the number.
    #[doc(hidden)]
    #[inline(always)]
    fn each_total(_slots: &[Slot], _totals: &[f64], _visit: &mut impl FnMut(Ptr<f64>, f64)) {}
}

/// What a pair kernel may do with a neighbor: [`Read`](super::Read), or a tuple of those.
#[diagnostic::on_unimplemented(
    message = "a kernel may only read its neighbors' columns, but `{Self}` does more",
    note = "other threads have the same neighbor; put what the kernel changes in `Own`"
)]
pub trait ReadOnly: Access {}

/// Tells apart the kinds of access, and the types as far as their size and alignment go.
pub(super) const fn layout<V>(kind: u64) -> u64 {
    mix(&[kind, size_of::<V>() as u64, align_of::<V>() as u64])
}

macro_rules! access_for_tuple {
    ($($part:ident $_handle:ident $index:tt)*) => {
        impl<$($part: Access),*> sealed::Sealed for ($($part,)*) {}
        impl<$($part: ReadOnly),*> ReadOnly for ($($part,)*) {}

        #[allow(unused, clippy::unused_unit, reason = "the empty tuple, and the last step of the others")]
        impl<$($part: Access),*> Access for ($($part,)*) {
            const SLOTS: usize = 0 $(+ $part::SLOTS)*;
            const TOTALS: usize = 0 $(+ $part::TOTALS)*;
            const LAYOUT: u64 = mix(&[$($part::LAYOUT),*]);

            #[inline(always)]
            unsafe fn load(mut slots: &[Slot], index: usize) -> Self {
                ($({
                    // SAFETY: the caller's promise.
                    let part = unsafe { $part::load(slots, index) };
                    slots = &slots[$part::SLOTS..];
                    part
                },)*)
            }

            #[inline(always)]
            unsafe fn store(&self, mut slots: &[Slot], index: usize, mut totals: &mut [f64]) {
                $(
                    // SAFETY: the caller's promise.
                    unsafe { self.$index.store(slots, index, totals) };
                    (slots, totals) = (&slots[$part::SLOTS..], &mut totals[$part::TOTALS..]);
                )*
            }

            #[inline(always)]
            fn each_total(mut slots: &[Slot], mut totals: &[f64], visit: &mut impl FnMut(Ptr<f64>, f64)) {
                $(
                    $part::each_total(slots, totals, visit);
                    (slots, totals) = (&slots[$part::SLOTS..], &totals[$part::TOTALS..]);
                )*
            }
        }
    };
}
crate::for_each_tuple!(access_for_tuple);

arguments! {
    /// One run of a loop.
    #[doc(hidden)]
    pub struct Job {
        /// The kernel's bytes.
        pub constants: [u64; 32],
        pub own: [Slot; MAX_OWN],
        pub particles: u64,
        /// The first `turn` at which a neighbor list was found stale. From that turn on loops do
        /// nothing, and the host runs them again after a rebuild.
        pub halt: Ptr<u64>,
        /// This loop's number among those queued.
        pub turn: u64,
    }
}

impl Job {
    /// Fails to compile if the kernel is too large for a job.
    pub(super) const fn check<K, Own: Access>() {
        assert!(
            size_of::<K>() <= size_of::<[u64; 32]>(),
            "a kernel has at most 256 bytes of constants"
        );
        assert!(
            Own::SLOTS <= MAX_OWN,
            "a kernel has at most 16 columns, globals and tables"
        );
        assert!(
            Own::TOTALS * size_of::<f64>() <= size_of::<Totals>(),
            "a kernel's totals have at most 32 numbers"
        );
    }

    /// The kernel, with its constants.
    #[inline(always)]
    pub fn kernel<K: Pod>(&self) -> K {
        bytemuck::pod_read_unaligned(&bytemuck::bytes_of(&self.constants)[..size_of::<K>()])
    }

    /// # Safety
    /// `halt` is live, and meanwhile is lowered only to later turns.
    #[inline(always)]
    pub unsafe fn is_halted(&self) -> bool {
        // SAFETY: the caller's promise. A GPU loads the word whole, and may take it from its cache,
        // as the old and the new value give the same answer.
        unsafe {
            match cfg!(target_arch = "nvptx64") {
                true => self.halt.read(0) <= self.turn,
                false => crate::arch::atomic::load_u64(self.halt, 0) <= self.turn,
            }
        }
    }

    /// The body of a loop with one thread for a particle.
    ///
    /// # Safety
    /// The whole grid calls this, and it is sound to `visit` each of the particles once.
    #[inline(always)]
    pub(super) unsafe fn on_gpu<Own: Access>(&self, visit: impl Fn(usize, &mut Totals)) {
        // SAFETY: all threads agree on the halt, and the grid's strides visit each particle once.
        unsafe {
            if self.is_halted() {
                return;
            }
            let mut totals = Totals::zeroed();
            for index in thread::grid_stride(self.particles as usize) {
                visit(index, &mut totals);
            }
            self.add_totals::<Own>(&totals);
        }
    }

    /// Adds the threads' totals to the global values.
    ///
    /// # Safety
    /// The whole warp calls this, and only atomics touch those values meanwhile.
    #[inline(always)]
    pub(super) unsafe fn add_totals<Own: Access>(&self, totals: &Totals) {
        // SAFETY: the caller's promise.
        Own::each_total(&self.own, totals, &mut |place, mut sum| unsafe {
            for distance in [16, 8, 4, 2, 1] {
                sum += warp::shuffle(sum, warp::lane_id() ^ distance);
            }
            if warp::lane_id() == 0 {
                atomic::add_f64(place, 0, sum);
            }
        });
    }
}

arguments! {
    /// Zeroes a global value, unless the loop that sums into it is halted.
    #[doc(hidden)]
    pub struct ZeroTotal {
        pub numbers: Ptr<f64>,
        pub halt: Ptr<u64>,
        pub turn: u64,
    }
}

impl ForEach for ZeroTotal {
    #[inline(always)]
    fn count(&self) -> usize {
        self.numbers.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: `halt` is only read, and each call has its own number.
        unsafe {
            if self.halt.read(0) > self.turn {
                self.numbers.write(index, 0.0);
            }
        }
    }
}
