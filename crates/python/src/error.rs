//! Errors as Python's exceptions.

use std::error::Error as _;
use std::io::ErrorKind;

use corpuscle::Error;
use pyo3::PyErr;
use pyo3::exceptions::{
    PyFileNotFoundError, PyMemoryError, PyOSError, PyRuntimeError, PyValueError,
};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

pub enum Failure {
    Compute(Error),
    Python(PyErr),
}

/// The argument that holds each quantity that a kernel may find fault with.
const ARGUMENTS: [(&str, &str); 9] = [
    ("position", "positions"),
    ("velocity", "velocities"),
    ("mass", "masses"),
    ("weight", "weights"),
    ("value", "values"),
    ("gathered value", "field"),
    ("support radius", "smoothing_lengths"),
    ("target position", "targets"),
    ("system", "batch"),
];

impl Failure {
    /// The exception, for a call that has a quantity in another argument than the usual one.
    pub fn with_arguments(self, own: &[(&str, &str)]) -> PyErr {
        let error = match self {
            Self::Compute(error) => error,
            Self::Python(error) => return error,
        };
        let message = error.to_string();
        match error {
            Error::OutOfMemory { .. } | Error::Cuda { code: 2, .. } => {
                PyMemoryError::new_err(message)
            }
            Error::NonFinite { quantity, .. } | Error::OutOfRange { quantity, .. } => {
                let known = own
                    .iter()
                    .chain(&ARGUMENTS)
                    .find(|known| known.0 == quantity);
                PyValueError::new_err(format!(
                    "{}: {message}",
                    known.map_or(quantity, |known| known.1)
                ))
            }
            Error::InvalidArgument { .. }
            | Error::LengthMismatch { .. }
            | Error::Link { .. }
            | Error::Overflow { .. } => PyValueError::new_err(message),
            Error::NoDevice { .. } | Error::CudaNotBuilt => {
                PyValueError::new_err(format!("device: {message}"))
            }
            _ => PyRuntimeError::new_err(message),
        }
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.with_arguments(&[])
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Compute(error)
    }
}

impl From<corpuscle_io::Error> for Failure {
    fn from(error: corpuscle_io::Error) -> Self {
        let cause = error
            .source()
            .and_then(|cause| cause.downcast_ref::<std::io::Error>());
        let message = error
            .source()
            .map_or(error.to_string(), |cause| format!("{error}: {cause}"));
        Self::Python(match cause.map(std::io::Error::kind) {
            Some(ErrorKind::NotFound) => PyFileNotFoundError::new_err(message),
            Some(ErrorKind::OutOfMemory) => PyMemoryError::new_err(message),
            Some(_) => PyOSError::new_err(message),
            None => PyValueError::new_err(message),
        })
    }
}

impl From<corpuscle_workflows::Error> for Failure {
    fn from(error: corpuscle_workflows::Error) -> Self {
        match error {
            corpuscle_workflows::Error::Compute(error) => error.into(),
            corpuscle_workflows::Error::File(error) => error.into(),
            other => invalid(other),
        }
    }
}

pub fn invalid(message: impl ToString) -> Failure {
    PyValueError::new_err(message.to_string()).into()
}
