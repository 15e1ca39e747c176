//! The layout of a mesh's Fourier modes.

/// The most nodes along a side. The modes are then counted in 32 bits.
pub const MAX_NODES: usize = 2000;

/// The wave numbers of the mode at `index`, from −`nodes`/2 to `nodes`/2. That of z is not negative.
#[inline(always)]
pub fn wave_numbers(index: u32, [x, y, z]: [u32; 3]) -> [i32; 3] {
    let signed =
        |node: u32, nodes: u32| node as i32 - if 2 * node > nodes { nodes as i32 } else { 0 };
    // It is not 0; saying so leaves no panic in a kernel.
    let (rows, columns) = (y.max(1), z / 2 + 1);
    let row = index / columns;
    [
        signed(row / rows, x),
        signed(row % rows, y),
        (index % columns) as i32,
    ]
}
