//! Turns the faults that kernels record on the device into errors.

use std::sync::atomic::{AtomicU64, Ordering};

use corpuscle_kernels::Ptr;
use corpuscle_kernels::arch::fault::{Fault, Faults, LAST_TURN, NO_FAULT};

use super::{Device, lock};
use crate::{Error, Result};

pub(super) struct FaultWord {
    /// Used by the `cpu` and `emulated` devices. A GPU keeps its word in device memory.
    on_host: Box<AtomicU64>,
    turn: u64,
}

impl Default for FaultWord {
    fn default() -> Self {
        let on_host = Box::new(AtomicU64::new(NO_FAULT));
        Self { on_host, turn: 0 }
    }
}

impl Device {
    /// Where the next launch records faults. Each launch gets the next sequence number (`turn`), so
    /// that the earliest launch's fault is the one reported.
    pub(crate) fn faults(&self) -> Faults {
        let mut state = lock(&self.0.faults);
        state.turn = (state.turn + 1).min(LAST_TURN);
        let on_host = state.on_host.as_ptr() as u64;
        let address = self.gpu().map_or(on_host, |cuda| cuda.fault_word());
        Faults {
            word: Ptr::new(address, 1, size_of::<u64>()),
            turn: state.turn,
        }
    }

    /// Like [`wait`](Self::wait), and in the same wait copies from each address to its bytes.
    ///
    /// # Safety
    /// As many bytes are live on this device at each address. They are few: a kilobyte in all.
    pub(crate) unsafe fn wait_with(&self, downloads: &mut [(u64, &mut [u8])]) -> Result<()> {
        let mut state = lock(&self.0.faults);
        state.turn = 0;
        // SAFETY: guaranteed by the caller.
        let word = unsafe {
            match self.gpu() {
                Some(cuda) => cuda.take_fault(downloads)?,
                None => {
                    for (from, to) in downloads {
                        to.copy_from_slice(Ptr::<u8>::new(*from, to.len(), 1).as_slice());
                    }
                    state.on_host.swap(NO_FAULT, Ordering::Relaxed)
                }
            }
        };
        Fault::decode(word).map_or(Ok(()), |(fault, index)| Err(describe(fault, index)))
    }
}

fn describe(fault: Fault, index: usize) -> Error {
    let not_finite = |quantity| Error::NonFinite { quantity, index };
    let overflow = |result| Error::Overflow { result, index };
    let out_of_range = |quantity, problem| Error::OutOfRange {
        quantity,
        index,
        problem,
    };
    match fault {
        Fault::Position => not_finite("position"),
        Fault::Mass => not_finite("mass"),
        Fault::Velocity => not_finite("velocity"),
        Fault::TargetPosition => not_finite("target position"),
        Fault::Value => not_finite("value"),
        Fault::Radius => not_finite("support radius"),
        Fault::Weight => not_finite("weight"),
        Fault::Sample => not_finite("gathered value"),
        Fault::NegativeMass => out_of_range("mass", "negative, which only the direct sum allows"),
        Fault::System => out_of_range("system", "not one of those that have a box"),
        Fault::Cutoff => out_of_range("cutoff", "negative, not finite or too large to square"),
        Fault::NegativeRadius => out_of_range("support radius", "negative"),
        Fault::VastRadius => out_of_range(
            "support radius",
            "too large: the limit is 10^10 pixels, 8 periodic boxes, or half a box in a slice",
        ),
        Fault::Separation => overflow("the distance to the neighbors of particle"),
        Fault::Density => overflow("the density (infinite if all neighbors coincide) at particle"),
        Fault::Distance => overflow("the distance from the periodic box to particle"),
        Fault::Node => overflow("the weight on node"),
        Fault::Field => overflow("the gravity at particle"),
        Fault::NodeField => overflow("the gravity near node"),
        Fault::Pixel => overflow("the density in pixel"),
    }
}
