//! Adds one force's accelerations to the others', and sums its energy and virial.

use crate::arch::accumulate::Accumulate;
use crate::arch::kernel::arguments;
use crate::geometry::Body;
use crate::primitives::reduce::Reduction;
use crate::{ForEach, Ptr, Real};

arguments! {
    /// The sum of all forces' accelerations, which each force adds to.
    pub struct AccelerationSum<T: Real> {
        pub accelerations: Ptr<[T; 3]>,
        /// Nonzero for each active body. Empty if all are active.
        pub active: Ptr<u32>,
    }
}

impl<T: Real> AccelerationSum<T> {
    /// # Safety
    /// The flags are live, and nothing writes them.
    #[inline(always)]
    pub unsafe fn is_active(&self, body: usize) -> bool {
        // SAFETY: the caller's promise.
        self.active.is_empty() || unsafe { self.active.read(body) } != 0
    }

    /// Adds `term` to the body's acceleration, if it is active.
    ///
    /// # Safety
    /// Both arrays are live, and no other thread touches this body.
    #[inline(always)]
    pub unsafe fn add(&self, body: usize, term: [T; 3]) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_active(body) {
                let sum = Accumulate::merge(self.accelerations.read(body), term);
                self.accelerations.write(body, sum);
            }
        }
    }
}

arguments! {
    /// Adds each of `terms` to the acceleration of its body.
    pub struct AddAccelerations<T: Real> {
        pub terms: Ptr<[T; 3]>,
        /// The body of each term, none twice. Empty if there is a term for every body, in order.
        pub bodies: Ptr<u32>,
        pub sum: AccelerationSum<T>,
    }
}

impl<T: Real> ForEach for AddAccelerations<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.terms.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: each call has its own body.
        unsafe {
            let body = match self.bodies.is_empty() {
                true => index,
                false => self.bodies.read(index) as usize,
            };
            self.sum.add(body, self.terms.read(index));
        }
    }
}

arguments! {
    /// Sums m Φ, and then m x a as xx, yy, zz, xy, xz, yz, in `f64`.
    pub struct FieldTotals<T: Real> {
        pub bodies: Ptr<Body<T>>,
        /// Either of these two may be empty, and then counts as zero.
        pub potentials: Ptr<T>,
        pub accelerations: Ptr<[T; 3]>,
        pub totals: Ptr<[f64; 7]>,
    }
}

impl<T: Real> Reduction for FieldTotals<T> {
    type Value = [f64; 7];
    const IDENTITY: [f64; 7] = [0.0; 7];

    #[inline(always)]
    fn count(&self) -> usize {
        self.bodies.len()
    }

    #[inline(always)]
    unsafe fn element(&self, body: usize) -> [f64; 7] {
        let (mut potential, mut acceleration) = (T::ZERO, [T::ZERO; 3]);
        // SAFETY: the arrays that are not empty have one length, and are only read.
        let Body { position, mass } = unsafe {
            if !self.potentials.is_empty() {
                potential = self.potentials.read(body);
            }
            if !self.accelerations.is_empty() {
                acceleration = self.accelerations.read(body);
            }
            self.bodies.read(body)
        };
        let ([x, y, z], [a, b, c]) = (position.map(T::to_f64), acceleration.map(T::to_f64));
        [potential.to_f64(), x * a, y * b, z * c, x * b, x * c, y * c]
            .map(|term| mass.to_f64() * term)
    }

    #[inline(always)]
    fn merge(a: [f64; 7], b: [f64; 7]) -> [f64; 7] {
        Accumulate::merge(a, b)
    }

    #[inline(always)]
    unsafe fn finish(&self, totals: [f64; 7]) {
        // SAFETY: one thread gets here.
        unsafe { self.totals.write(0, totals) }
    }
}

arguments! {
    /// Copies each body to the row of a particle set that has its index as id, and zeroes the
    /// columns that the set's loops add to.
    pub struct LoadBodies<T: Real> {
        pub bodies: Ptr<Body<T>>,
        pub body_velocities: Ptr<[T; 3]>,
        pub ids: Ptr<u64>,
        pub positions: Ptr<[T; 3]>,
        pub velocities: Ptr<[T; 3]>,
        pub masses: Ptr<T>,
        pub forces: Ptr<[T; 3]>,
        pub energies: Ptr<T>,
        pub virials: Ptr<[T; 6]>,
    }
}

impl<T: Real> ForEach for LoadBodies<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    unsafe fn element(&self, row: usize) {
        // SAFETY: each id is the index of a body, which is only read, and each call has its own row.
        unsafe {
            let id = self.ids.read(row) as usize;
            let body = self.bodies.read(id);
            self.positions.write(row, body.position);
            self.masses.write(row, body.mass);
            self.velocities.write(row, self.body_velocities.read(id));
            self.forces.write(row, [T::ZERO; 3]);
            self.energies.write(row, T::ZERO);
            self.virials.write(row, [T::ZERO; 6]);
        }
    }
}

arguments! {
    /// Adds force/mass of each row of a particle set to the body whose index is the row's id.
    pub struct AddLoopForces<T: Real> {
        pub ids: Ptr<u64>,
        pub forces: Ptr<[T; 3]>,
        pub masses: Ptr<T>,
        pub sum: AccelerationSum<T>,
    }
}

impl<T: Real> ForEach for AddLoopForces<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.ids.len()
    }

    #[inline(always)]
    unsafe fn element(&self, row: usize) {
        // SAFETY: each id is the index of a body, and no two rows share one.
        unsafe {
            let (force, mass) = (self.forces.read(row), self.masses.read(row));
            // A test particle has no mass, and 0/0 must not spoil it.
            let acceleration = force.map(|part| if part == T::ZERO { part } else { part / mass });
            self.sum.add(self.ids.read(row) as usize, acceleration);
        }
    }
}
