//! Rescales lengths and masses so that 1/r³ neither overflows nor underflows, and scales the result
//! back.
//!
//! The factors are powers of two, so they change no digit.

use crate::arch::fault::{Fault, Faults, all_finite};
use crate::arch::kernel::arguments;
use crate::arch::real::scale_factor;
use crate::geometry::Body;
use crate::primitives::reduce::Reduction;
use crate::{Ptr, Real};

/// The largest coordinate is scaled to about 2²⁰. In `f32`, m/r³ is then a normal number for
/// separations down to 2⁻⁶² of that coordinate, and for masses down to 2⁻⁵⁷ of the largest at any
/// separation.
const LENGTH_EXPONENT: i32 = 20;

/// With ε² below 2⁻⁸⁰ in these units, 1/ε³ may overflow.
pub(super) const MIN_SAFE_SOFTENING_SQUARED: f64 = 1.0 / (1u128 << 80) as f64;

arguments! {
    /// The scale factors of lengths and masses, and ε² in the scaled units.
    pub struct Units {
        pub length: f64,
        pub mass: f64,
        pub softening_squared: f64,
    }
}

impl Units {
    /// Those that leave lengths and masses as they are.
    pub(crate) const CALLERS: Self = Self {
        length: 1.0,
        mass: 1.0,
        softening_squared: 0.0,
    };

    /// For coordinates and masses up to these sizes.
    #[inline(always)]
    pub fn new<T: Real>(extent: f64, heaviest: f64, softening: f64) -> Self {
        let length = scale_factor::<T>(extent.max(softening), LENGTH_EXPONENT);
        let softening = softening * length;
        Self {
            length,
            mass: scale_factor::<T>(heaviest, -1),
            softening_squared: softening * softening,
        }
    }

    /// A body of the caller's in these units.
    #[inline(always)]
    pub(super) fn scaled<T: Real>(&self, body: Body<T>) -> Body<T> {
        Body {
            position: self.position(body.position),
            mass: body.mass * T::from_f64(self.mass),
        }
    }

    /// Whether the softening alone keeps bodies at one position from giving ∞ · 0.
    #[inline(always)]
    pub fn softened(&self) -> bool {
        self.softening_squared >= MIN_SAFE_SOFTENING_SQUARED
    }

    /// Target `index` as a massless body. Past the end, copies of the last pad the tiles.
    ///
    /// # Safety
    /// `targets` is live and not empty, and nothing writes through it meanwhile.
    #[inline(always)]
    pub unsafe fn target<T: Real>(&self, targets: Ptr<[T; 3]>, index: usize) -> Body<T> {
        // SAFETY: the caller's promise.
        let position = unsafe { targets.read(index.min(targets.len() - 1)) };
        Body::new(self.position(position), T::ZERO)
    }

    #[inline(always)]
    fn position<T: Real>(&self, [x, y, z]: [T; 3]) -> [T; 3] {
        let factor = T::from_f64(self.length);
        [x * factor, y * factor, z * factor]
    }
}

arguments! {
    /// Bodies in the caller's memory and units.
    pub struct Sources<T: Real> {
        pub positions: Ptr<[T; 3]>,
        pub masses: Ptr<T>,
    }
}

impl<T: Real> Sources<T> {
    /// Body `index` in `units`. Past the end, a massless copy of the last body pads the tiles.
    ///
    /// # Safety
    /// The pointers are live and not empty, and nothing writes through them meanwhile.
    #[inline(always)]
    pub unsafe fn body(&self, index: usize, units: &Units) -> Body<T> {
        let present = index.min(self.masses.len() - 1);
        // SAFETY: the caller's promise.
        let (position, mass) = unsafe { (self.positions.read(present), self.masses.read(present)) };
        let mass = mass * T::from_f64(units.mass);
        Body {
            position: units.position(position),
            mass: if index == present { mass } else { T::ZERO },
        }
    }
}

arguments! {
    /// Checks the input, and picks the units from its largest length and mass.
    pub struct Survey<T: Real> {
        pub sources: Sources<T>,
        /// Empty if they are the sources.
        pub targets: Ptr<[T; 3]>,
        pub softening: f64,
        /// The largest coordinate of a periodic box, or 0.
        pub box_extent: f64,
        /// 1 to refuse negative masses.
        pub unsigned: u64,
        pub units: Ptr<Units>,
        pub faults: Faults,
    }
}

#[inline(always)]
fn larger<T: Real>(largest: T, value: T) -> T {
    let size = if value < T::ZERO { -value } else { value };
    if size > largest { size } else { largest }
}

impl<T: Real> Reduction for Survey<T> {
    /// The largest coordinate and the largest mass.
    type Value = [T; 2];
    const IDENTITY: [T; 2] = [T::ZERO; 2];

    #[inline(always)]
    fn count(&self) -> usize {
        self.sources.masses.len().max(self.targets.len())
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) -> [T; 2] {
        let [mut length, mut heaviest] = Self::IDENTITY;
        // SAFETY: each read is checked against its length.
        unsafe {
            if index < self.sources.masses.len() {
                let position = self.sources.positions.read(index);
                let mass = self.sources.masses.read(index);
                self.faults
                    .require(all_finite(position), Fault::Position, index);
                self.faults.require(mass.is_finite(), Fault::Mass, index);
                let allowed = self.unsigned == 0 || mass >= T::ZERO;
                self.faults.require(allowed, Fault::NegativeMass, index);
                length = position.into_iter().fold(length, larger);
                heaviest = larger(heaviest, mass);
            }
            if index < self.targets.len() {
                let position = self.targets.read(index);
                self.faults
                    .require(all_finite(position), Fault::TargetPosition, index);
                length = position.into_iter().fold(length, larger);
            }
        }
        [length, heaviest]
    }

    #[inline(always)]
    fn merge(a: [T; 2], b: [T; 2]) -> [T; 2] {
        [larger(a[0], b[0]), larger(a[1], b[1])]
    }

    #[inline(always)]
    unsafe fn finish(&self, [length, mass]: [T; 2]) {
        let units = Units::new::<T>(
            length.to_f64().max(self.box_extent),
            mass.to_f64(),
            self.softening,
        );
        // SAFETY: one thread gets here.
        unsafe { self.units.write(0, units) }
    }
}

arguments! {
    /// Where results go, in the caller's units. Either pointer may be empty.
    pub struct Outputs<T: Real> {
        pub accelerations: Ptr<[T; 3]>,
        pub potentials: Ptr<T>,
        pub gravity_constant: f64,
        /// 1 to add to what is there, 0 to overwrite it.
        pub adds: u64,
        /// Nonzero for each target to store. Empty for all.
        pub active: Ptr<u32>,
        /// The caller's index of target 0.
        pub first_target: u64,
        pub faults: Faults,
    }
}

impl<T: Real> Outputs<T> {
    /// Those of some of the targets.
    pub fn part(&self, targets: core::ops::Range<usize>) -> Self {
        Self {
            accelerations: self.accelerations.part(targets.clone()),
            potentials: self.potentials.part(targets.clone()),
            first_target: self.first_target + targets.start as u64,
            active: self.active.part(targets),
            ..*self
        }
    }

    #[inline(always)]
    pub fn targets(&self) -> usize {
        self.accelerations.len().max(self.potentials.len())
    }

    /// # Safety
    /// The flags are live, and nothing writes them.
    #[inline(always)]
    pub unsafe fn is_active(&self, target: usize) -> bool {
        // SAFETY: the caller's promise.
        self.active.is_empty() || unsafe { self.active.read(target) } != 0
    }

    /// Stores an active target's acceleration and potential, from its total pull in `units`.
    ///
    /// # Safety
    /// The pointers are live, and no other thread stores this target.
    #[inline(always)]
    pub unsafe fn store(&self, target: usize, [x, y, z, depth]: [f64; 4], units: &Units) {
        let per_length = self.gravity_constant / units.mass * units.length;
        let (adds, index) = (self.adds == 1, self.first_target as usize + target);
        // SAFETY: the caller's promise.
        unsafe {
            if !self.is_active(target) {
                return;
            }
            if !self.accelerations.is_empty() {
                let before = if adds {
                    self.accelerations.read(target)
                } else {
                    [T::ZERO; 3]
                };
                let add = |before: T, sum: f64| {
                    T::from_f64(before.to_f64() + sum * per_length * units.length)
                };
                let acceleration = [add(before[0], x), add(before[1], y), add(before[2], z)];
                self.faults
                    .require(all_finite(acceleration), Fault::Field, index);
                self.accelerations.write(target, acceleration);
            }
            if !self.potentials.is_empty() {
                let before = if adds {
                    self.potentials.read(target)
                } else {
                    T::ZERO
                };
                let potential = T::from_f64(before.to_f64() - depth * per_length);
                self.faults
                    .require(potential.is_finite(), Fault::Field, index);
                self.potentials.write(target, potential);
            }
        }
    }
}
