use std::fmt::Debug;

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
        /// The one asked for.
        index: usize,
        /// How many there are.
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
        /// The oldest that works.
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
        "out of memory on {device}: {needed} bytes are needed and {available} are {}",
        if *limited { "left under the memory limit" } else { "available" }
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// Bytes that the request needs.
        needed: u64,
        /// Bytes that it could have had.
        available: u64,
        /// Whether the memory limit was the obstacle.
        limited: bool,
    },
    /// A setting or an argument is outside its range.
    #[error("{name} must be {requirement}, but it is {value}")]
    #[non_exhaustive]
    InvalidArgument {
        /// Which one.
        name: &'static str,
        /// What was given.
        value: String,
        /// What is allowed.
        requirement: String,
    },
    /// Two arrays that go together differ in length.
    #[error("there are {found} {name}, but {expected} are needed")]
    #[non_exhaustive]
    LengthMismatch {
        /// The array at fault.
        name: &'static str,
        /// Its length.
        found: usize,
        /// The length of the others.
        expected: usize,
    },
    /// A view belongs to another device than the plan.
    #[error("the {name} are on another device ({found}) than the plan ({expected})")]
    #[non_exhaustive]
    WrongDevice {
        /// The view at fault.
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
        "{result} {index} is too large for its floating-point type: use other units, or f64 for f32"
    )]
    #[non_exhaustive]
    Overflow {
        /// Such as `"the gravity at particle"`.
        result: &'static str,
        /// The first such particle or pixel.
        index: usize,
    },
    /// A kernel is not in its module, has PTX of other source, or failed on the `cpu` or `emulated` device.
    #[error("the kernel {kernel} failed: {reason}")]
    #[non_exhaustive]
    Kernel {
        /// The kernel's type.
        kernel: &'static str,
        /// What happened.
        reason: String,
    },
    /// A kernel trapped or touched memory that it may not.
    #[error(
        "a GPU kernel failed ({reason}), and the CUDA context is lost until the process ends; \
         run the kernel on the emulated device to find the cause"
    )]
    #[non_exhaustive]
    ContextLost {
        /// The driver's words.
        reason: String,
    },
    /// Any other refusal by the driver.
    #[error("{call} failed with CUDA error {code}: {reason}")]
    #[non_exhaustive]
    Cuda {
        /// The driver function.
        call: &'static str,
        /// Its `CUresult`.
        code: i32,
        /// The driver's words.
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
    /// MPI cannot be called here and now.
    #[error("MPI cannot be used: {problem}")]
    #[non_exhaustive]
    Mpi {
        /// Why not.
        problem: &'static str,
    },
    /// An error of the caller's, from a force added to a [`Simulation`](crate::dynamics::leapfrog::Simulation).
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),
}

/// Refuses `value` unless it is `valid`.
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
