//! From a position to a cell, and from there to the shares of the nodes around it.
//!
//! The cells are offset so that all particles in one touch the same nodes: with a scheme of order
//! p, cell c touches nodes c − (p − 1) to c. Meshes always have three axes here. A missing axis is
//! *flat*: it has a single node.

use crate::arch::fault::{Fault, Faults};
use crate::arch::kernel::arguments;
use crate::{Number, Ptr, Real};

/// The bits of precision of a position within its cell. For `f32`, the three fractions and the
/// cell's index in its tile fill 64 bits, and the rounding changes the shares by under 10⁻⁵
/// (relative L2).
#[inline(always)]
pub const fn fraction_bits<T>(axis: usize) -> u32 {
    match (size_of::<T>(), axis) {
        (4, 0) => 17,
        (4, _) => 18,
        _ => 52,
    }
}

arguments! {
    /// A coordinate x has the cell coordinate `(x - origin) * scale + shift`.
    pub struct Axis {
        pub origin: f64,
        /// 0 on a flat axis, where the one node gets everything.
        pub scale: f64,
        pub shift: f64,
        /// 0 on an open axis, and so is its inverse.
        pub period: f64,
        pub inverse_period: f64,
        pub cells: u64,
        /// Cell coordinates below this are valid. On a periodic axis, `cells` is subtracted to wrap
        /// them.
        pub limit: u64,
        pub nodes: u64,
        /// The nodes that a particle touches.
        pub reach: u64,
    }
}

impl Axis {
    /// The cell and the fraction of it, at `offset` from the origin. NaN and negative offsets give
    /// a cell past the limit.
    #[inline(always)]
    fn split<T>(&self, offset: f64, axis: usize) -> (u64, u64) {
        let (place, bits) = (
            Number::mul_add(offset, self.scale, self.shift),
            fraction_bits::<T>(axis),
        );
        // Adding a magic number rounds to `places` binary places, and leaves the result in the low
        // bits.
        let fixed = |value: f64, places: u32| {
            let magic = (3u64 << (51 - places)) as f64;
            (value + magic).to_bits().wrapping_sub(magic.to_bits())
        };
        if size_of::<T>() == 4 {
            let fixed = fixed(place, bits);
            return (fixed >> bits, fixed % (1 << bits));
        }
        let whole = Real::floor(place);
        (
            fixed(whole, 0),
            ((place - whole) * (1u64 << bits) as f64) as u64,
        )
    }

    /// The offset wrapped into the box, up to rounding.
    #[inline(always)]
    fn wrapped(&self, offset: f64) -> f64 {
        let rest = Number::mul_add(
            -Real::floor(offset * self.inverse_period),
            self.period,
            offset,
        );
        if rest < 0.0 { rest + self.period } else { rest }
    }

    /// The node `step` places after the first that `cell` touches; past the last if there is none.
    #[inline(always)]
    pub fn node(&self, cell: u32, step: u32) -> u32 {
        let (nodes, node) = (
            self.nodes as u32,
            (cell + step + 1).wrapping_sub(self.reach as u32),
        );
        if node < nodes || self.period == 0.0 {
            return node;
        }
        let mut node = node.wrapping_add(3 * nodes);
        while node >= nodes {
            crate::arch::keep_loop_rolled();
            node -= nodes;
        }
        node
    }

    /// The shares of the nodes that a particle touches, first to last.
    #[inline(always)]
    pub fn shares<T: Real, const ORDER: usize>(&self, fraction: u64, axis: usize) -> [T; ORDER] {
        // The fraction as the mantissa of a number from 1 to 2.
        let past_one = match size_of::<T>() {
            4 => f32::from_bits(
                1f32.to_bits() | (fraction as u32) << (23 - fraction_bits::<f32>(axis)),
            )
            .into(),
            _ => f64::from_bits(1f64.to_bits() | fraction),
        };
        let mut shares = spline(T::from_f64(past_one) - T::from_f64(1.0));
        if ORDER > 2 && self.reach == 1 {
            shares[0] = T::from_f64(1.0);
        }
        shares
    }
}

/// The B-spline of an order at its nodes, for a particle the fraction `t` into its cell.
#[inline(always)]
pub fn spline<T: Real, const ORDER: usize>(t: T) -> [T; ORDER] {
    let number = T::from_f64;
    let s = number(1.0) - t;
    let inner = |x: T| (x * x).mul_add(x.mul_add(number(0.5), number(-1.0)), number(2.0 / 3.0));
    let outer = |x: T| x * x * (x * number(1.0 / 6.0));
    let half = number(0.5);
    let all = match ORDER {
        1 => [number(1.0), T::ZERO, T::ZERO, T::ZERO],
        2 => [s, t, T::ZERO, T::ZERO],
        3 => [half * s * s, s.mul_add(t, half), half * t * t, T::ZERO],
        _ => [outer(s), inner(t), inner(s), outer(t)],
    };
    let mut shares = [T::ZERO; ORDER];
    shares.copy_from_slice(&all[..ORDER]);
    shares
}

arguments! {
    pub struct Grid {
        pub axes: [Axis; 3],
    }
}

/// A particle's cell, and its position within that cell.
#[derive(Clone, Copy)]
pub struct GridPosition {
    pub cell: [u32; 3],
    /// With [`fraction_bits`] binary places.
    pub fraction: [u64; 3],
}

impl Grid {
    #[inline(always)]
    fn position_at<P>(&self, offsets: [f64; 3]) -> (GridPosition, bool) {
        let along = |axis: usize| {
            let Axis { cells, limit, .. } = self.axes[axis];
            let (cell, fraction) = self.axes[axis].split::<P>(offsets[axis], axis);
            let wrapped = (cell as u32).min((cell as u32).wrapping_sub(cells as u32));
            (wrapped, fraction, cell < limit)
        };
        let (x, y, z) = (along(0), along(1), along(2));
        let located = GridPosition {
            cell: [x.0, y.0, z.0],
            fraction: [x.1, y.1, z.1],
        };
        (located, x.2 & y.2 & z.2)
    }
}

arguments! {
    /// Particles on a grid.
    pub struct Points<T: Real> {
        pub grid: Grid,
        /// A flat axis repeats another axis's coordinates. All share one stride, below 2^32.
        pub coordinates: [Ptr<T>; 3],
        /// The caller's index of the first.
        pub first: u64,
        pub faults: Faults,
    }
}

impl<T: Real> Points<T> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.coordinates[0].len()
    }

    /// # Safety
    /// The coordinates are live, and `index` is in bounds.
    #[inline(always)]
    pub unsafe fn position(&self, index: usize) -> [T; 3] {
        // A 32-bit stride lets the GPU compute an address in one instruction.
        let stride = self.coordinates[0].stride() as u32 as usize;
        // SAFETY: guaranteed by the caller.
        let read =
            |axis: Ptr<T>| unsafe { Ptr::<T>::new(axis.address(), axis.len(), stride).read(index) };
        let [x, y, z] = self.coordinates;
        [read(x), read(y), read(z)]
    }

    #[inline(always)]
    fn offsets(&self, position: [T; 3]) -> [f64; 3] {
        let along = |axis: usize| position[axis].to_f64() - self.grid.axes[axis].origin;
        [along(0), along(1), along(2)]
    }

    /// The branch-free fast path of [`locate`](Self::locate), and whether it applies to this
    /// position.
    #[inline(always)]
    pub fn locate_near<P>(&self, position: [T; 3]) -> (GridPosition, bool) {
        self.grid.position_at::<P>(self.offsets(position))
    }

    /// Like [`locate`](Self::locate), but records no fault.
    #[inline(always)]
    pub fn locate_unchecked<P>(&self, position: [T; 3]) -> Option<GridPosition> {
        let (located, near) = self.locate_near::<P>(position);
        if near {
            Some(located)
        } else {
            self.locate_far::<P>(position)
        }
    }

    #[inline(always)]
    fn locate_far<P>(&self, position: [T; 3]) -> Option<GridPosition> {
        let ([x, y, z], offsets) = (&self.grid.axes, self.offsets(position));
        let wrapped = [
            x.wrapped(offsets[0]),
            y.wrapped(offsets[1]),
            z.wrapped(offsets[2]),
        ];
        let (located, inside) = self.grid.position_at::<P>(wrapped);
        inside.then_some(located)
    }

    /// The grid position of particle `index`, to the precision `P`. It is `None` if the particle
    /// touches no node of an open mesh, or has a fault. The arithmetic is `f64`, because in `f32`
    /// x·N/L loses log₂ N bits.
    ///
    /// # Safety
    /// The fault word is live.
    #[inline(always)]
    pub unsafe fn locate<P>(&self, position: [T; 3], index: usize) -> Option<GridPosition> {
        let (located, near) = self.locate_near::<P>(position);
        if near {
            return Some(located);
        }
        let located = self.locate_far::<P>(position);
        let finite = crate::arch::fault::all_finite(position);
        let fault = if finite {
            Fault::Distance
        } else {
            Fault::Position
        };
        // A slab of a periodic mesh is open along x alone.
        let [x, _, z] = &self.grid.axes;
        let is_open = (z.period == 0.0) | ((x.period == 0.0) & (x.scale != 0.0));
        let sound = located.is_some() | (finite & is_open);
        // SAFETY: guaranteed by the caller.
        unsafe {
            self.faults
                .require(sound, fault, self.first as usize + index)
        };
        located
    }
}
