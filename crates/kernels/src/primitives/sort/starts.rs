//! The ranges of equal keys in a sorted array.

use crate::arch::kernel::arguments;
use crate::primitives::bisect::first_reaching;
use crate::{ForEach, Ptr};

arguments! {
    /// Where each key begins among the sorted ones.
    pub struct KeyStarts {
        pub keys: Ptr<u32>,
        pub starts: Ptr<u32>,
    }
}

impl ForEach for KeyStarts {
    #[inline(always)]
    fn count(&self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, cell: usize) {
        // SAFETY: the keys are only read, and each call has its own start.
        unsafe {
            self.starts
                .write(cell, first_reaching(self.keys, cell as u32) as u32)
        }
    }
}
