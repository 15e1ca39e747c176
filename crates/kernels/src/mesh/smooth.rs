//! Shares of any order and their gradients, on a periodic mesh in a box of any shape.
//!
//! It is for particles that are stored in spatial order and fill the box evenly, as atoms do. Their
//! shares then go straight to the nodes, with no sort by tiles.

use crate::arch::kernel::arguments;
use crate::arch::{atomic, keep_loop_rolled, opaque};
use crate::geometry::{dot, plus, scaled};
use crate::{ForEach, Ptr, Real};

/// Adding this rounds to an integer, and leaves that in the low bits.
const MAGIC: f64 = (3u64 << 51) as f64;

arguments! {
    pub struct Lattice {
        /// The rows that give a position's fractions of the box's vectors.
        pub to_fractions: [[f64; 3]; 3],
        /// Each is at least the order.
        pub nodes: [u64; 3],
        /// The planes along the first axis that this rank has. Shares of the others are left out.
        pub first_plane: u64,
        pub planes: u64,
    }
}

/// The nodes that a particle touches along one axis, from the next one on. A GPU cannot index its
/// registers, so [`advance`](Self::advance) rotates them.
#[derive(Clone, Copy)]
struct Stencil<T, const ORDER: usize> {
    node: u32,
    nodes: u32,
    shares: [T; ORDER],
    /// The derivatives of the shares, per cell.
    slopes: [T; ORDER],
}

impl<T: Real, const ORDER: usize> Stencil<T, ORDER> {
    #[inline(always)]
    fn new(lattice: &Lattice, [x, y, z]: [T; 3], axis: usize) -> Self {
        let fraction = dot(
            lattice.to_fractions[axis],
            [x.to_f64(), y.to_f64(), z.to_f64()],
        );
        let nodes = lattice.nodes[axis] as u32;
        let place = (fraction - Real::floor(fraction)) * f64::from(nodes);
        let node = (place as u32).min(nodes - 1);
        let mut stencil = Self {
            node,
            nodes,
            shares: [T::ZERO; ORDER],
            slopes: [T::ZERO; ORDER],
        };
        stencil.shares[0] = T::ONE;
        let within = T::from_f64(place - f64::from(node));
        const { assert!(ORDER <= 8) };
        stencil.raise::<2>(within);
        stencil.raise::<3>(within);
        stencil.raise::<4>(within);
        stencil.raise::<5>(within);
        stencil.raise::<6>(within);
        stencil.raise::<7>(within);
        stencil.raise::<8>(within);
        stencil
    }

    /// The recurrence of Cox and de Boor, from the B-spline of one order less than `TO`.
    #[inline(always)]
    fn raise<const TO: usize>(&mut self, within: T) {
        if TO > ORDER {
            return;
        }
        let (scale, mut before) = (T::from_f64(1.0 / (TO - 1) as f64), T::ZERO);
        for step in 0..TO {
            let own = self.shares[step];
            let rising = within + T::from_f64((TO - 1 - step) as f64);
            let falling = T::from_f64((step + 1) as f64) - within;
            self.shares[step] = scale * rising.mul_add(before, falling * own);
            (self.slopes[step], before) = (before - own, own);
        }
    }

    /// The node that is `step` further on.
    #[inline(always)]
    fn node(&self, step: usize) -> u32 {
        let node = self.node + step as u32;
        node.min(node.wrapping_sub(self.nodes))
    }

    /// Returns the next node, with its share and slope.
    #[inline(always)]
    fn advance(&mut self) -> (u32, T, T) {
        let next = (self.node, self.shares[0], self.slopes[0]);
        for step in 1..ORDER {
            (self.shares[step - 1], self.slopes[step - 1]) = (self.shares[step], self.slopes[step]);
        }
        (self.shares[ORDER - 1], self.slopes[ORDER - 1]) = (next.1, next.2);
        self.node = self.node(1);
        next
    }
}

/// Unrolled, the loops over all of a particle's nodes would take every register.
#[inline(always)]
fn rolled(count: usize) -> core::ops::Range<u32> {
    0..opaque(count as u32)
}

impl Lattice {
    /// A plane's place among this rank's.
    #[inline(always)]
    fn own(&self, plane: u32) -> Option<u32> {
        let place = plane.wrapping_sub(self.first_plane as u32);
        (place < self.planes as u32).then_some(place)
    }

    #[inline(always)]
    fn stencils<T: Real, const ORDER: usize>(&self, position: [T; 3]) -> [Stencil<T, ORDER>; 3] {
        [
            Stencil::new(self, position, 0),
            Stencil::new(self, position, 1),
            Stencil::new(self, position, 2),
        ]
    }

    /// The gradient of the interpolated `field`, whose nodes are those that [`Spread`] adds to.
    ///
    /// # Safety
    /// The field is live and dense, has this rank's nodes, and is only read meanwhile.
    #[inline(always)]
    pub unsafe fn gradient<T: Real, const ORDER: usize>(
        &self,
        field: Ptr<T>,
        position: [T; 3],
    ) -> [T; 3] {
        let ([mut x, first_y, z], mut per_cell) =
            (self.stencils::<T, ORDER>(position), [T::ZERO; 3]);
        for _ in rolled(ORDER) {
            keep_loop_rolled();
            let ((plane, x_share, x_slope), mut y) = (x.advance(), first_y);
            let Some(plane) = self.own(plane) else {
                continue;
            };
            for _ in rolled(ORDER) {
                keep_loop_rolled();
                let (row, y_share, y_slope) = y.advance();
                let (start, mut sums) = ((plane * y.nodes + row) * z.nodes, [T::ZERO; 2]);
                for step in 0..ORDER {
                    // SAFETY: the caller's promise, and each node is within its axis.
                    let value = unsafe { field.dense().read((start + z.node(step)) as usize) };
                    sums = plus(sums, value, [z.shares[step], z.slopes[step]]);
                }
                per_cell[0] = (x_slope * y_share).mul_add(sums[0], per_cell[0]);
                per_cell[1] = (x_share * y_slope).mul_add(sums[0], per_cell[1]);
                per_cell[2] = (x_share * y_share).mul_add(sums[1], per_cell[2]);
            }
        }
        let term = |axis: usize| {
            let [x, y, z] = scaled(self.to_fractions[axis], self.nodes[axis] as f64);
            [T::from_f64(x), T::from_f64(y), T::from_f64(z)]
        };
        let gradient = plus(scaled(term(0), per_cell[0]), per_cell[1], term(1));
        plus(gradient, per_cell[2], term(2))
    }
}

arguments! {
    /// Particles with signed weights. They are summed as integers, so the order does not matter.
    pub struct Weighted<T: Real> {
        pub lattice: Lattice,
        pub positions: Ptr<[T; 3]>,
        pub weights: Ptr<T>,
        /// The integer that stands for a weight of 1. None may pass 2⁵¹.
        pub scale: f64,
        pub sums: Ptr<u64>,
    }
}

/// Adds each particle's shares to the nodes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Spread<T: Real, const ORDER: usize>(pub Weighted<T>);

// SAFETY: transparent over a Pod.
unsafe impl<T: Real, const ORDER: usize> bytemuck::Zeroable for Spread<T, ORDER> {}
// SAFETY: transparent over a Pod.
unsafe impl<T: Real, const ORDER: usize> bytemuck::Pod for Spread<T, ORDER> {}

impl<T: Real, const ORDER: usize> ForEach for Spread<T, ORDER> {
    /// One for each of a particle's nodes along z, so that a GPU's lanes add to adjacent nodes.
    #[inline(always)]
    fn count(&self) -> usize {
        self.0.positions.len() * ORDER
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let (all, particle, layer) = (&self.0, index / ORDER, index % ORDER);
        // SAFETY: the particles are only read, and only atomics touch the nodes, which are this rank's.
        unsafe {
            let (position, mut weight) = (all.positions.read(particle), all.weights.read(particle));
            if weight == T::ZERO {
                return;
            }
            let [mut x, y, z] = all.lattice.stencils::<T, ORDER>(position);
            for step in 0..ORDER {
                weight = weight
                    * if step == layer {
                        z.shares[step]
                    } else {
                        T::ONE
                    };
            }
            for _ in rolled(ORDER) {
                keep_loop_rolled();
                let (plane, share, _) = x.advance();
                let Some(plane) = all.lattice.own(plane) else {
                    continue;
                };
                let in_plane = weight * share * T::from_f64(all.scale);
                for step in 0..ORDER {
                    let node = (plane * y.nodes + y.node(step)) * z.nodes + z.node(layer);
                    let rounded = (in_plane * y.shares[step]).to_f64() + MAGIC;
                    atomic::add_u64(
                        all.sums.dense(),
                        node as usize,
                        rounded.to_bits().wrapping_sub(MAGIC.to_bits()),
                    );
                }
            }
        }
    }
}

arguments! {
    /// Turns the sums of [`Spread`] into values, and leaves them zero for the next.
    pub struct TakeSums<T: Real> {
        pub sums: Ptr<u64>,
        /// The weight that the integer 1 stands for.
        pub unit: f64,
        pub values: Ptr<T>,
    }
}

impl<T: Real> ForEach for TakeSums<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.sums.len()
    }

    #[inline(always)]
    unsafe fn element(&self, node: usize) {
        // SAFETY: this call alone touches this node.
        unsafe {
            let sum = self.sums.dense().read(node) as i64;
            self.values
                .dense()
                .write(node, T::from_f64(sum as f64 * self.unit));
            self.sums.dense().write(node, 0);
        }
    }
}
