//! The one error type of this crate, and helpers that check arguments.

use std::fmt::Debug;

use bytesize::ByteSize;

use crate::Real;

/// The result of a call into this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The device stays usable after any but [`Error::ContextLost`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A GPU was asked for in a build without the feature `cuda`.
    #[error(
        "this build cannot use a GPU: build it with the cargo feature `cuda` (`--features cuda`)"
    )]
    CudaNotBuilt,
    /// There is no such GPU.
    #[error(
        "there is no CUDA device {index}: {}",
        match driver_error {
            Some(error) => format!("NVIDIA's driver library does not load ({error})"),
            None => format!("the driver finds {found}"),
        }
    )]
    #[non_exhaustive]
    NoDevice {
        /// The index that was asked for.
        index: usize,
        /// The number of GPUs that the driver finds.
        found: usize,
        /// Why the driver's library does not load, if that is the cause.
        driver_error: Option<&'static str>,
    },
    /// The NVIDIA driver is too old.
    #[error(
        "the NVIDIA driver supports CUDA {}.{}, but {}.{} is needed: update the driver",
        found.0, found.1, needed.0, needed.1
    )]
    #[non_exhaustive]
    DriverTooOld {
        /// The driver's CUDA version, major and minor.
        found: (u32, u32),
        /// The oldest supported version.
        needed: (u32, u32),
    },
    /// The GPU is too old.
    #[error("the {name} has compute capability {}.{}, but 7.5 is needed", found.0, found.1)]
    #[non_exhaustive]
    DeviceTooOld {
        /// The card's name.
        name: String,
        /// Its compute capability, major and minor.
        found: (u32, u32),
    },
    /// The device has too little memory left, or too little under its memory limit.
    #[error(
        "out of memory on {device}: {} {}",
        shortfall(*needed, *available),
        if *limited { "left under the memory limit" } else { "available" }
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// Bytes that the request needs.
        needed: u64,
        /// Bytes that were available.
        available: u64,
        /// Whether the memory limit was the cause.
        limited: bool,
    },
    /// A setting or an argument is outside its range.
    #[error("{name} must be {requirement}, but it is {value}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The argument's name.
        name: &'static str,
        /// The value that was given.
        value: String,
        /// The values that are allowed.
        requirement: String,
    },
    /// Two arrays that go together differ in length.
    #[error("there are {found} {name}, but {expected} are needed")]
    #[non_exhaustive]
    LengthMismatch {
        /// The name of the array.
        name: &'static str,
        /// Its length.
        found: usize,
        /// The length that it should have.
        expected: usize,
    },
    /// A view and the plan are on different devices.
    #[error("the {name} are on another device: they are on {found}, but the plan is on {expected}")]
    #[non_exhaustive]
    WrongDevice {
        /// The name of the view.
        name: &'static str,
        /// Its device.
        found: String,
        /// The plan's device.
        expected: String,
    },
    /// Input is infinite or NaN.
    #[error("the {quantity} of particle {index} is not finite")]
    #[non_exhaustive]
    NonFinite {
        /// Such as `"position"` or `"mass"`.
        quantity: &'static str,
        /// The first such particle.
        index: usize,
    },
    /// A particle's value is outside what the job can use.
    #[error("the {quantity} of particle {index} is {problem}")]
    #[non_exhaustive]
    OutOfRange {
        /// Such as `"mass"`, `"cutoff"` or `"support radius"`.
        quantity: &'static str,
        /// The first such particle.
        index: usize,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// Finite input gave a result that the precision cannot hold.
    #[error(
        "{result} {index} is too large for the floating-point type; try other units, or f64 instead of f32"
    )]
    #[non_exhaustive]
    Overflow {
        /// Such as `"the gravity at particle"`.
        result: &'static str,
        /// The first such particle or pixel.
        index: usize,
    },
    /// A kernel is missing from its module, was compiled from different source, or failed on the
    /// `cpu` or `emulated` device.
    #[error("the kernel {kernel} failed: {reason}")]
    #[non_exhaustive]
    Kernel {
        /// The kernel's type.
        kernel: &'static str,
        /// What happened.
        reason: String,
    },
    /// Atoms that belong together cannot, or no longer do.
    #[error("the {term} of atoms {} {problem}", Vec::from_iter(atoms.iter().map(u64::to_string)).join(", "))]
    #[non_exhaustive]
    Link {
        /// Such as "bond" or "constraint".
        term: &'static str,
        /// Their indices.
        atoms: Vec<u64>,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// A kernel trapped or made an illegal memory access.
    #[error(
        "a GPU kernel failed ({reason}), and the CUDA context is lost until the process ends; \
         run the kernel on the emulated device to find the cause"
    )]
    #[non_exhaustive]
    ContextLost {
        /// The driver's description of the error.
        reason: String,
    },
    /// Any other error from the CUDA driver.
    #[error("{call} failed with CUDA error {code}: {reason}")]
    #[non_exhaustive]
    Cuda {
        /// The driver function.
        call: &'static str,
        /// Its `CUresult`.
        code: i32,
        /// The driver's description of the error.
        reason: String,
    },
    /// cuFFT could not make a plan, or run one.
    #[error("{call} failed with cuFFT error {code}{}; set CORPUSCLE_CUFFT to another cuFFT library, \
         or to an empty value to transform on the CPU",
        if *code == 2 { " (out of memory)" } else { "" })]
    #[non_exhaustive]
    Fft {
        /// The library's function.
        call: &'static str,
        /// Its `cufftResult`.
        code: i32,
    },
    /// A rank failed, and every rank gets this: see [`Ranks::agree`](crate::Ranks::agree).
    #[error("rank {rank}: {message}")]
    #[non_exhaustive]
    OnRank {
        /// The lowest rank that failed.
        rank: usize,
        /// Its error.
        message: String,
    },
    /// A rank dropped its [`Ranks`](crate::Ranks) while others were still at work.
    #[error("rank {rank} stopped early")]
    #[non_exhaustive]
    RankStopped {
        /// The lowest such rank.
        rank: usize,
    },
    /// The ranks made different collective calls.
    #[error(
        "every rank must make the same calls, but one is in {} and another in {}",
        calls[0], calls[1]
    )]
    #[non_exhaustive]
    RanksOutOfStep {
        /// Two of the calls, in words.
        calls: [String; 2],
    },
    /// MPI cannot be called from this thread or at this time.
    #[error("MPI cannot be used: {problem}")]
    #[non_exhaustive]
    Mpi {
        /// The reason.
        problem: &'static str,
    },
    /// An error of the caller's, from a force added to a [`Simulation`](crate::dynamics::leapfrog::Simulation).
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),
}

/// Compares two sizes in rounded units, or in bytes if they would round to the same.
fn shortfall(needed: u64, available: u64) -> String {
    let sizes = [needed, available];
    let mut texts = sizes.map(|bytes| ByteSize(bytes).display().si().to_string());
    if texts[0] == texts[1] {
        texts = sizes.map(|bytes| format!("{bytes} B"));
    }
    format!("needs {}, but only {} is", texts[0], texts[1])
}

/// Returns [`Error::InvalidArgument`] unless `valid`.
pub(crate) fn require(
    valid: bool,
    name: &'static str,
    value: impl Debug,
    requirement: impl ToString,
) -> Result<()> {
    if valid {
        return Ok(());
    }
    Err(Error::InvalidArgument {
        name,
        value: format!("{value:?}"),
        requirement: requirement.to_string(),
    })
}

/// `dt` in the precision `T`, which must neither overflow nor round to zero.
pub(crate) fn time_step<T: Real>(dt: f64) -> Result<T> {
    let narrow = T::from_f64(dt);
    let usable = narrow.is_finite() && (narrow != T::ZERO || dt == 0.0);
    let requirement = format_args!("within the range of {}", T::NAME);
    require(usable, "the time step", dt, requirement).map(|()| narrow)
}

pub(crate) fn require_len(name: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected {
        return Ok(());
    }
    Err(Error::LengthMismatch {
        name,
        found,
        expected,
    })
}

#[cfg(test)]
mod tests {
    use super::shortfall;

    #[test]
    fn sizes_are_rounded_unless_that_hides_their_difference() {
        assert_eq!(
            shortfall(5_324_000_000, 100),
            "needs 5.3 GB, but only 100 B is"
        );
        assert_eq!(
            shortfall(1_000_001, 1_000_000),
            "needs 1000001 B, but only 1000000 B is"
        );
    }
}
