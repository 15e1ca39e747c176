//! Carries what kernels find wrong with their data to the host's next wait.

use std::sync::atomic::{AtomicU64, Ordering};

use corpuscle_kernels::Ptr;
use corpuscle_kernels::fault::{Fault, Faults, LAST_TURN, NO_FAULT};

use super::{Device, lock};
use crate::{Error, Result};

pub(super) struct FaultWord {
    /// The word of the `cpu` and `emulated` devices; a GPU has its own.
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
    /// Where the next launch reports.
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

    /// Waits, and clears the word.
    pub(super) fn take_fault(&self) -> Result<()> {
        let mut state = lock(&self.0.faults);
        state.turn = 0;
        let word = match self.gpu() {
            Some(cuda) => cuda.take_fault()?,
            None => state.on_host.swap(NO_FAULT, Ordering::Relaxed),
        };
        let Some((fault, index)) = Fault::decode(word) else {
            return Ok(());
        };
        let quantity = match fault {
            Fault::Position => "position",
            Fault::Mass => "mass",
            Fault::Velocity => "velocity",
            Fault::TargetPosition => "target position",
            Fault::Value => "value",
            Fault::Radius => "support radius",
            Fault::Weight => "weight",
            Fault::Sample => "gathered value",
            Fault::NegativeMass => {
                return Err(Error::NegativeMass { index });
            }
            Fault::Separation => {
                return Err(Error::Overflow {
                    result: "the distance to the neighbors of particle",
                    index,
                });
            }
            Fault::Density => {
                return Err(Error::Overflow {
                    result: "the density, infinite where all neighbors coincide, at particle",
                    index,
                });
            }
            Fault::Cutoff => {
                return Err(Error::Cutoff { index });
            }
            Fault::Distance => {
                return Err(Error::Overflow {
                    result: "the number of periodic boxes out to particle",
                    index,
                });
            }
            Fault::Node => {
                return Err(Error::Overflow {
                    result: "the weight on node",
                    index,
                });
            }
            Fault::NegativeRadius => {
                return Err(Error::Radius {
                    index,
                    problem: "negative",
                });
            }
            Fault::VastRadius => {
                return Err(Error::Radius {
                    index,
                    problem: "over 10^10 pixels, 8 periodic boxes, or for a slice half a box",
                });
            }
            Fault::Field => {
                return Err(Error::Overflow {
                    result: "the gravity at particle",
                    index,
                });
            }
            Fault::NodeField => {
                return Err(Error::Overflow {
                    result: "the gravity at node",
                    index,
                });
            }
            Fault::Pixel => {
                return Err(Error::Overflow {
                    result: "the density in pixel",
                    index,
                });
            }
        };
        Err(Error::NonFinite { quantity, index })
    }
}
