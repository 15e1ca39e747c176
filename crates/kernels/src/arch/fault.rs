//! Errors that kernels find in their data, such as a NaN. A kernel records such a *fault* in one
//! word of device memory, and the host reads that word when it next waits.

use crate::Ptr;
use crate::arch::atomic;
use crate::arch::kernel::arguments;

/// The value of the device's fault word while there is no fault.
pub const NO_FAULT: u64 = u64::MAX;

const KIND_BITS: u32 = 5;
const INDEX_BITS: u32 = 40;

/// The largest sequence number of a launch. Any later launch gets the same number.
pub const LAST_TURN: u64 = (1 << (64 - INDEX_BITS - KIND_BITS)) - 1;

/// The quantity that was not finite or was out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Position,
    Mass,
    Velocity,
    TargetPosition,
    Value,
    Radius,
    Weight,
    NegativeRadius,
    VastRadius,
    Distance,
    Cutoff,
    Sample,
    NegativeMass,
    System,
    // From here on, results that are not finite, although the input was.
    Field,
    Pixel,
    Node,
    NodeField,
    Separation,
    Density,
}

// The highest kind belongs to `NO_FAULT`.
const _: () = assert!(Fault::ALL.len() < 1 << KIND_BITS);

impl Fault {
    const ALL: [Self; 20] = [
        Self::Position,
        Self::Mass,
        Self::Velocity,
        Self::TargetPosition,
        Self::Value,
        Self::Radius,
        Self::Weight,
        Self::NegativeRadius,
        Self::VastRadius,
        Self::Distance,
        Self::Cutoff,
        Self::Sample,
        Self::NegativeMass,
        Self::System,
        Self::Field,
        Self::Pixel,
        Self::Node,
        Self::NodeField,
        Self::Separation,
        Self::Density,
    ];

    /// The fault in a word, and the index of its particle.
    pub fn decode(word: u64) -> Option<(Self, usize)> {
        let kind = Self::ALL.get((word % (1 << KIND_BITS)) as usize)?;
        Some((*kind, ((word >> KIND_BITS) % (1 << INDEX_BITS)) as usize))
    }
}

arguments! {
    /// Where a launch reports faults. The word holds the launch's sequence number, the particle's
    /// index and the kind of fault, from high bits to low, and keeps the smallest report. So it
    /// names the first particle of the first launch to fail, not one that the NaN spread to.
    pub struct Faults {
        pub word: Ptr<u64>,
        /// This launch's sequence number, counted from the last wait.
        pub turn: u64,
    }
}

impl Faults {
    /// Reports `fault` for particle `index` unless `is_valid`.
    ///
    /// # Safety
    /// The word is live.
    #[inline(always)]
    pub unsafe fn require(&self, is_valid: bool, fault: Fault, index: usize) {
        if !is_valid {
            let report = (self.turn << INDEX_BITS | index as u64) << KIND_BITS | fault as u64;
            // SAFETY: only atomics touch the word during a launch.
            unsafe { atomic::min_u64(self.word, 0, report) }
        }
    }
}

/// Whether no component is infinite or NaN.
#[inline(always)]
pub fn all_finite<T: crate::Real>([x, y, z]: [T; 3]) -> bool {
    x.is_finite() & y.is_finite() & z.is_finite()
}
