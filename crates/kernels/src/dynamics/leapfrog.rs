//! The kick and the drift of the leapfrog, and the quantities that it conserves.

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::arch::real::add_compensated;
use crate::geometry::Body;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// v += a·dt/2, and then x += v·dt unless `positions` is empty.
    pub struct KickDrift<T: Real> {
        pub positions: Ptr<[T; 3]>,
        pub velocities: Ptr<[T; 3]>,
        /// What rounding has left out of the positions.
        pub position_residuals: Ptr<[T; 3]>,
        /// What rounding has left out of the velocities.
        pub velocity_residuals: Ptr<[T; 3]>,
        pub accelerations: Ptr<[T; 3]>,
        pub dt: f64,
        pub faults: Faults,
    }
}

/// Adds `rate * time` to one body's vector, and returns the sum.
///
/// # Safety
/// Both arrays are live, and no other thread touches this body.
#[inline(always)]
unsafe fn advance<T: Real>(
    [values, residuals]: [Ptr<[T; 3]>; 2],
    body: usize,
    rate: [T; 3],
    time: f64,
) -> [T; 3] {
    // SAFETY: the caller's promise.
    unsafe {
        let (mut value, mut residual) = (values.read(body), residuals.read(body));
        for axis in 0..3 {
            // A residual that changes its value belongs to one that the caller has replaced.
            if value[axis] + residual[axis] != value[axis] {
                residual[axis] = T::ZERO;
            }
            let time = T::from_f64(time);
            add_compensated(&mut value[axis], &mut residual[axis], rate[axis], time);
        }
        values.write(body, value);
        residuals.write(body, residual);
        value
    }
}

impl<T: Real> ForEach for KickDrift<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.velocities.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) {
        // SAFETY: this call alone touches this body.
        unsafe {
            let acceleration = self.accelerations.read(body);
            let velocities = [self.velocities, self.velocity_residuals];
            let velocity = advance(velocities, body, acceleration, 0.5 * self.dt);
            self.faults
                .require(all_finite(velocity), Fault::Velocity, body);
            if !self.positions.is_empty() {
                let positions = [self.positions, self.position_residuals];
                advance(positions, body, velocity, self.dt);
            }
        }
    }
}

arguments! {
    /// Sums over all bodies.
    pub struct Totals {
        pub mass: f64,
        pub kinetic_energy: f64,
        pub momentum: [f64; 3],
        pub angular_momentum: [f64; 3],
    }
}

arguments! {
    /// Sums the [`Totals`] in `f64`.
    pub struct SumTotals<T: Real> {
        pub bodies: Ptr<Body<T>>,
        pub velocities: Ptr<[T; 3]>,
        pub totals: Ptr<Totals>,
        pub faults: Faults,
    }
}

impl<T: Real> Reduction for SumTotals<T> {
    type Value = Totals;
    const IDENTITY: Totals = Totals {
        mass: 0.0,
        kinetic_energy: 0.0,
        momentum: [0.0; 3],
        angular_momentum: [0.0; 3],
    };

    #[inline(always)]
    fn count(&self) -> usize {
        self.velocities.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) -> Totals {
        // SAFETY: the arrays have one length and are only read.
        unsafe {
            let velocity = self.velocities.read(body);
            self.faults
                .require(all_finite(velocity), Fault::Velocity, body);
            let [u, v, w] = velocity.map(T::to_f64);
            let Body { position, mass } = self.bodies.read(body);
            self.faults
                .require(all_finite(position), Fault::Position, body);
            self.faults.require(mass.is_finite(), Fault::Mass, body);
            let ([x, y, z], mass) = (position.map(T::to_f64), mass.to_f64());
            Totals {
                mass,
                kinetic_energy: 0.5 * mass * (u * u + v * v + w * w),
                momentum: [u, v, w].map(|speed| mass * speed),
                angular_momentum: [y * w - z * v, z * u - x * w, x * v - y * u].map(|l| mass * l),
            }
        }
    }

    #[inline(always)]
    fn merge(a: Totals, b: Totals) -> Totals {
        let add = |a: [f64; 3], b: [f64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
        Totals {
            mass: a.mass + b.mass,
            kinetic_energy: a.kinetic_energy + b.kinetic_energy,
            momentum: add(a.momentum, b.momentum),
            angular_momentum: add(a.angular_momentum, b.angular_momentum),
        }
    }

    #[inline(always)]
    unsafe fn finish(&self, totals: Totals) {
        // SAFETY: one thread gets here.
        unsafe { self.totals.write(0, totals) }
    }
}
