//! From a file's `f64` positions to coordinates on a mesh, in the working precision.

use crate::arch::kernel::arguments;
use crate::geometry::PositionMap;
use crate::{Number, Real};

arguments! {
    /// What becomes of the coordinates along one axis.
    #[derive(Debug, PartialEq)]
    pub struct AxisMap {
        /// The period of space, or 0.
        pub period: f64,
        /// 1 if the mesh wraps round with that period. The fields below are for one that does not.
        pub wraps: u64,
        /// A coordinate becomes its periodic image that is nearest to this.
        pub middle: f64,
        /// It is then clamped to these, beyond which it touches no node anyway.
        pub limits: [f64; 2],
        /// And this is subtracted.
        pub center: f64,
        /// Outside this range, a part of the particle's mass misses the mesh.
        pub inside: [f64; 2],
    }
}

impl AxisMap {
    /// The local coordinate, and whether the particle spills over the edge of the mesh.
    #[inline(always)]
    fn apply<T: Real>(&self, x: f64) -> (f64, bool) {
        let Self { period, middle, .. } = *self;
        // Fused, so that the remainder is exact.
        let nearest_to =
            |point: f64| Number::mul_add(-Real::floor((x - point) / period + 0.5), period, x);
        if self.wraps == 1 {
            // What must be rounded loses least as the image nearest to zero.
            let may_stay = (x.abs() <= period) & (T::from_f64(x).to_f64() == x);
            return (if may_stay { x } else { nearest_to(0.0) }, false);
        }
        let x = if period == 0.0 { x } else { nearest_to(middle) };
        let is_inside = (self.inside[0] <= x) & (x < self.inside[1]);
        (
            x.max(self.limits[0]).min(self.limits[1]) - self.center,
            !is_inside,
        )
    }
}

impl PositionMap for [AxisMap; 3] {
    #[inline(always)]
    fn apply<T: Real>(&self, [x, y, z]: [f64; 3]) -> ([f64; 3], bool) {
        let (x, y, z) = (
            self[0].apply::<T>(x),
            self[1].apply::<T>(y),
            self[2].apply::<T>(z),
        );
        ([x.0, y.0, z.0], x.1 | y.1 | z.1)
    }
}
