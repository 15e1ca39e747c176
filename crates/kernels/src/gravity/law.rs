//! Newton's law with Plummer softening, for scalars and SIMD vectors alike.

use crate::Number;

/// Σ m·d/r³ and Σ m/r: a body's acceleration and the depth of its potential, for G = 1.
#[derive(Clone, Copy)]
pub struct Pull<N> {
    pub acceleration: [N; 3],
    pub depth: N,
}

impl<N: Number> Pull<N> {
    #[inline(always)]
    pub fn filled(value: N) -> Self {
        Self {
            acceleration: [value; 3],
            depth: value,
        }
    }

    #[inline(always)]
    pub fn from_components([x, y, z, depth]: [N; 4]) -> Self {
        let acceleration = [x, y, z];
        Self {
            acceleration,
            depth,
        }
    }

    #[inline(always)]
    pub fn components(&self) -> [N; 4] {
        let [x, y, z] = self.acceleration;
        [x, y, z, self.depth]
    }

    #[inline(always)]
    pub fn plus(self, other: Self) -> Self {
        let (a, b) = (self.components(), other.components());
        Self::from_components([a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]])
    }

    /// Adds the pull of `mass` along the pair's separation, from the first body to the second.
    /// The second body's own acceleration is the negative of such a sum.
    #[inline(always)]
    pub fn add<const POTENTIAL: bool>(&mut self, pair: &Pair<N>, mass: N) {
        let strength = mass * pair.inverse_cubed;
        for axis in 0..3 {
            let sum = &mut self.acceleration[axis];
            *sum = pair.separation[axis].mul_add(strength, *sum);
        }
        if POTENTIAL {
            self.depth = mass.mul_add(pair.inverse, self.depth);
        }
    }
}

/// The geometry that two bodies share, with r² = d² + ε².
#[derive(Clone, Copy)]
pub struct Pair<N> {
    pub(super) separation: [N; 3],
    pub(super) inverse: N,
    pub(super) inverse_cubed: N,
}

impl<N: Number> Pair<N> {
    /// `inverse_sqrt` takes r² to 1/r, or to 0 for a pair that exerts nothing.
    #[inline(always)]
    pub fn new(
        first: [N; 3],
        second: [N; 3],
        softening_squared: N,
        inverse_sqrt: impl FnOnce(N) -> N,
    ) -> Self {
        let (x, y, z) = (
            second[0] - first[0],
            second[1] - first[1],
            second[2] - first[2],
        );
        let inverse = inverse_sqrt(z.mul_add(z, y.mul_add(y, x.mul_add(x, softening_squared))));
        Self {
            separation: [x, y, z],
            inverse,
            inverse_cubed: inverse * inverse * inverse,
        }
    }
}
