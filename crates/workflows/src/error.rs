//! Why a job failed.

use std::path::PathBuf;

/// The result of a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The device or a computation failed.
    #[error(transparent)]
    Compute(#[from] corpuscle::Error),
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] corpuscle_io::Error),
    /// The settings are incomplete or contradict each other, whatever the input.
    #[error("{0}")]
    Settings(String),
    /// The input does not suit the job, or is ambiguous. The message says what would settle it.
    #[error("{0}")]
    Input(String),
    /// An output would replace data that cannot be made again.
    #[error("{path} {problem}")]
    #[non_exhaustive]
    WouldOverwrite {
        /// The output.
        path: PathBuf,
        /// What it holds, and what to do.
        problem: String,
    },
    /// `f32` was asked for, and cannot hold the job's numbers.
    #[error("f32 {0}: use --precision f64")]
    NeedsF64(String),
    /// A simulation blew up, or did not conserve its energy. Its output is kept.
    #[error(
        "the run became unstable by step {step}: {symptom}; try a smaller time step than --dt {dt:?}"
    )]
    #[non_exhaustive]
    Unstable {
        /// The step at which it was noticed.
        step: u64,
        /// The run's time step.
        dt: f64,
        /// How it showed.
        symptom: String,
    },
    /// The same for a simulation with individual time steps.
    #[error(
        "the run became unstable by step {step}: {symptom}; try more softening, or a smaller --accuracy than {accuracy:?}"
    )]
    #[non_exhaustive]
    Inaccurate {
        /// The step at which it was noticed.
        step: u64,
        /// The run's accuracy.
        accuracy: f64,
        /// How it showed.
        symptom: String,
    },
    /// The [`Observer`](crate::Observer) cancelled the job.
    #[error("interrupted{}", checkpoint.as_ref().map_or(String::new(), |(step, path)| {
        format!(" at step {step}; --resume continues from {}", path.display())
    }))]
    #[non_exhaustive]
    Cancelled {
        /// The step that a simulation stopped at, and the checkpoint that it wrote there.
        checkpoint: Option<(u64, PathBuf)>,
    },
    /// Another error, with what was being done.
    #[error("{context}")]
    #[non_exhaustive]
    Within {
        /// Such as the file, or the step.
        context: String,
        /// The error itself.
        source: Box<Error>,
    },
}

impl Error {
    /// Says what was being done. Errors that callers act on stay as they are.
    pub(crate) fn within(self, context: impl ToString) -> Self {
        match self {
            Self::Settings(_) | Self::NeedsF64(_) | Self::Cancelled { .. } => self,
            _ => Self::Within {
                context: context.to_string(),
                source: Box::new(self),
            },
        }
    }
}

/// Returns [`Error::Input`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::Error::Input(format!($($message)*)))
    };
}

/// Returns [`Error::Input`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            refuse!($($message)*);
        }
    }};
}

/// Returns [`Error::Settings`] unless the condition holds.
macro_rules! ensure_settings {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Settings(format!($($message)*)));
        }
    };
}
