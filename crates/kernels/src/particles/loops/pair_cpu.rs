//! A list's sum in the form that a compiler turns into SIMD, whatever the user's kernel: gather a
//! batch of neighbors, work out every term, and only then add them up.

use core::mem::MaybeUninit;

use super::pair::Center;
use super::{Access, PairKernel, PairSum};
use crate::spatial::neighbors::Row;

/// The widest vectors hold this many `f32`.
const LANES: usize = 16;
const BATCH: usize = 8 * LANES;

impl<K: PairKernel> Center<'_, K> {
    /// # Safety
    /// The neighborhood is live on the host and of the kernel's types, and only read meanwhile.
    /// The row has a list, and lists are not interleaved.
    #[inline(always)]
    pub(super) unsafe fn sum_in_batches(&self, index: usize, row: Row) -> K::Sum {
        let (search, list) = (&self.around.search, self.around.lists.of(index));
        // SAFETY: the caller's promise.
        let (entries, spheres) = unsafe {
            (
                bytemuck::cast_slice::<_, u32>(list.as_slice()),
                search.spheres.as_slice(),
            )
        };
        let mut sums = [K::Sum::NO_PAIRS; LANES];
        let mut batch_spheres = [const { MaybeUninit::uninit() }; BATCH];
        let mut batch_others = [const { MaybeUninit::uninit() }; BATCH];
        let mut terms = [const { MaybeUninit::uninit() }; BATCH];

        for entries in entries[..4 * row.quads as usize].chunks(BATCH) {
            let len = entries.len().next_multiple_of(LANES).min(BATCH);
            // SAFETY: the caller's promise; a list holds entries, and a spare sphere follows them.
            // Each array is written up to `len` before it is read.
            unsafe {
                let mut gather = |place: usize, entry: usize| {
                    batch_spheres[place].write(*spheres.get_unchecked(entry));
                    batch_others[place].write(K::Other::load(&self.around.others, entry));
                };
                for (place, &entry) in entries.iter().enumerate() {
                    gather(place, entry as usize);
                }
                for place in entries.len()..len {
                    gather(place, search.entries.len());
                }
                for place in 0..len {
                    let term = self.term(
                        batch_spheres[place].assume_init(),
                        batch_others[place].assume_init_ref(),
                    );
                    terms[place].write(term.unwrap_or(K::Sum::NO_PAIRS));
                }
                for terms in terms[..len].as_chunks::<LANES>().0 {
                    for (sum, term) in sums.iter_mut().zip(terms) {
                        *sum = sum.plus(term.assume_init());
                    }
                }
            }
        }
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                sums[lane] = sums[lane].plus(sums[lane + half]);
            }
        }
        sums[0]
    }
}
