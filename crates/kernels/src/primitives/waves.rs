//! The layout of a mesh's Fourier modes.

use crate::arch::kernel::arguments;

/// The most nodes along a side. The modes are then counted in 32 bits.
pub const MAX_NODES: usize = 2000;

arguments! {
    /// A rank's modes, which are stored as `[x][y][z ≤ nodes/2]`. It has only some of the rows along y.
    pub struct Modes {
        pub nodes: [u64; 3],
        pub first_row: u64,
        pub rows: u64,
    }
}

impl Modes {
    /// The wave numbers of the mode at `index`, from −`nodes`/2 to `nodes`/2. That of z is not negative.
    #[inline(always)]
    pub fn wave_numbers(&self, index: usize) -> [i32; 3] {
        let signed = |node: u32, nodes: u64| {
            node as i32
                - if 2 * node > nodes as u32 {
                    nodes as i32
                } else {
                    0
                }
        };
        // It is not 0; saying so leaves no panic in a kernel.
        let (rows, columns) = ((self.rows as u32).max(1), self.nodes[2] as u32 / 2 + 1);
        let row = index as u32 / columns;
        [
            signed(row / rows, self.nodes[0]),
            signed(self.first_row as u32 + row % rows, self.nodes[1]),
            (index as u32 % columns) as i32,
        ]
    }
}
