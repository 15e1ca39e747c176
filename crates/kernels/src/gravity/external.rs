//! Fixed analytic potentials, evaluated in `f64` whatever the bodies' precision.

use crate::arch::kernel::arguments;
use crate::dynamics::forces::AccelerationSum;
use crate::geometry::Body;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

/// Φ = −GM/√(x² + y² + (a + √(z² + b²))²). With a = 0 it is Plummer's, and with b = 0 too a point
/// mass.
pub const MIYAMOTO_NAGAI: u64 = 0;
/// Φ = −GM/(r + a).
pub const HERNQUIST: u64 = 1;
/// Φ = −GM ln(1 + r/a)/r, where M = 4πρ₀a³.
pub const NFW: u64 = 2;

arguments! {
    /// One of the potentials above.
    pub struct Profile {
        pub kind: u64,
        pub center: [f64; 3],
        /// G M.
        pub strength: f64,
        pub a: f64,
        pub b: f64,
    }
}

/// ln(1 + x), accurate near 0: the factor x/(sum − 1) undoes the rounding of the sum. `libm`'s own
/// would give the kernels a stack frame.
#[inline(always)]
fn ln_1p(x: f64) -> f64 {
    match 1.0 + x {
        1.0 => x,
        sum => Real::ln(sum) * (x / (sum - 1.0)),
    }
}

/// ln(1 + x) − x/(1 + x): the mass of an NFW halo within x scale radii, in units of 4πρ₀a³.
#[inline(always)]
pub fn nfw_mass(x: f64) -> f64 {
    match x < 1e-3 {
        // The two terms cancel, so take the series. Both ways are good to 10⁻¹² where they meet.
        true => x * x * (0.5 - x * (2.0 / 3.0 - x * (0.75 - 0.8 * x))),
        false => ln_1p(x) - x / (1.0 + x),
    }
}

impl Profile {
    /// The acceleration and the potential per unit mass. At the very center there is no acceleration.
    #[inline(always)]
    pub fn at(&self, position: [f64; 3]) -> ([f64; 3], f64) {
        let [x, y, z] = [0, 1, 2].map(|axis| position[axis] - self.center[axis]);
        let Self { strength, a, b, .. } = *self;
        let inverse = |length: f64| if length == 0.0 { 0.0 } else { 1.0 / length };
        if self.kind == MIYAMOTO_NAGAI {
            let height = Real::sqrt(z * z + b * b);
            let over_distance = inverse(Real::sqrt(x * x + y * y + (a + height) * (a + height)));
            let pull = -strength * over_distance * over_distance * over_distance;
            let vertical = z * inverse(height) * (a + height);
            return (
                [pull * x, pull * y, pull * vertical],
                -strength * over_distance,
            );
        }
        let r = Real::sqrt(x * x + y * y + z * z);
        let (slope, potential) = match self.kind {
            HERNQUIST => (strength / ((r + a) * (r + a)), -strength / (r + a)),
            _ if r == 0.0 => (0.0, -strength / a),
            _ => (
                strength * nfw_mass(r / a) / (r * r),
                -strength * ln_1p(r / a) / r,
            ),
        };
        ([x, y, z].map(|part| -slope * part * inverse(r)), potential)
    }
}

arguments! {
    /// Adds the profile's acceleration to each active body.
    pub struct ExternalPull<T: Real> {
        pub profile: Profile,
        pub bodies: Ptr<Body<T>>,
        pub sum: AccelerationSum<T>,
    }
}

impl<T: Real> ForEach for ExternalPull<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.bodies.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) {
        // SAFETY: the bodies are only read, and each call has its own acceleration.
        unsafe {
            if self.sum.is_active(body) {
                let position = self.bodies.read(body).position.map(T::to_f64);
                self.sum
                    .add(body, self.profile.at(position).0.map(T::from_f64));
            }
        }
    }
}

arguments! {
    /// Sums m Φ.
    pub struct ExternalEnergy<T: Real> {
        pub profile: Profile,
        pub bodies: Ptr<Body<T>>,
        pub total: Ptr<f64>,
    }
}

impl<T: Real> Reduction for ExternalEnergy<T> {
    type Value = f64;
    const IDENTITY: f64 = 0.0;

    #[inline(always)]
    fn count(&self) -> usize {
        self.bodies.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) -> f64 {
        // SAFETY: the bodies are only read.
        let Body { position, mass } = unsafe { self.bodies.read(body) };
        mass.to_f64() * self.profile.at(position.map(T::to_f64)).1
    }

    #[inline(always)]
    fn merge(a: f64, b: f64) -> f64 {
        a + b
    }

    #[inline(always)]
    unsafe fn finish(&self, total: f64) {
        // SAFETY: one thread gets here.
        unsafe { self.total.write(0, total) }
    }
}
