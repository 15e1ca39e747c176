//! Finds cuFFT at run time, so that neither building nor running needs it.

use std::env;
use std::ffi::{c_int, c_longlong, c_void};
use std::path::Path;
use std::sync::OnceLock;

use super::search;
use crate::{Error, Result};

/// The environment variable that names the library's file. An empty value disables cuFFT.
const VARIABLE: &str = "CORPUSCLE_CUFFT";

/// `cufftHandle`.
pub(super) type Handle = c_int;
/// `cufftResult`, 0 for success.
pub(super) type Status = c_int;
/// A function's name, and the function: plan, input, output.
pub(super) type Execute = (
    &'static str,
    unsafe extern "system" fn(Handle, *mut c_void, *mut c_void) -> Status,
);

/// The same between complex numbers, with the sign of the exponent.
pub(super) type ExecuteComplex =
    unsafe extern "system" fn(Handle, *mut c_void, *mut c_void, c_int) -> Status;

type MakePlan = unsafe extern "system" fn(
    plan: Handle,
    rank: c_int,
    sizes: *mut c_longlong,
    input_embedding: *mut c_longlong,
    input_stride: c_longlong,
    input_distance: c_longlong,
    output_embedding: *mut c_longlong,
    output_stride: c_longlong,
    output_distance: c_longlong,
    kind: c_int,
    batch: c_longlong,
    work_bytes: *mut usize,
) -> Status;

/// The functions of `cufft.h` that are used.
pub(super) struct Library {
    pub create: unsafe extern "system" fn(*mut Handle) -> Status,
    pub destroy: unsafe extern "system" fn(Handle) -> Status,
    pub set_auto_allocation: unsafe extern "system" fn(Handle, c_int) -> Status,
    pub make_plan: MakePlan,
    pub set_stream: unsafe extern "system" fn(Handle, *mut c_void) -> Status,
    pub set_work_area: unsafe extern "system" fn(Handle, *mut c_void) -> Status,
    pub forward_f32: Execute,
    pub inverse_f32: Execute,
    pub forward_f64: Execute,
    pub inverse_f64: Execute,
    pub complex_f32: ExecuteComplex,
    pub complex_f64: ExecuteComplex,
    _file: libloading::Library,
    _dependencies: Vec<libloading::Library>,
}

impl Library {
    fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the file is cuFFT, going by its name or the user's setting, and the types are
        // those of its header. The library is stored with the pointers, which keeps them valid.
        unsafe {
            // Loaded first, so that the loader finds them when cuFFT asks for them by name.
            let dependencies = (search::dependencies(path).filter(|_| path.exists()))
                .filter_map(|file| libloading::Library::new(file).ok())
                .collect();
            let file = libloading::Library::new(path)?;
            let execute = |name: &'static str| file.get(name.as_bytes()).map(|run| (name, *run));
            Ok(Self {
                create: *file.get(b"cufftCreate")?,
                destroy: *file.get(b"cufftDestroy")?,
                set_auto_allocation: *file.get(b"cufftSetAutoAllocation")?,
                make_plan: *file.get(b"cufftMakePlanMany64")?,
                set_stream: *file.get(b"cufftSetStream")?,
                set_work_area: *file.get(b"cufftSetWorkArea")?,
                forward_f32: execute("cufftExecR2C")?,
                inverse_f32: execute("cufftExecC2R")?,
                forward_f64: execute("cufftExecD2Z")?,
                inverse_f64: execute("cufftExecZ2D")?,
                complex_f32: *file.get(b"cufftExecC2C")?,
                complex_f64: *file.get(b"cufftExecZ2Z")?,
                _file: file,
                _dependencies: dependencies,
            })
        }
    }
}

/// The library, if there is one for a driver that supports this major version of CUDA. A file that
/// the user has named must load.
pub(super) fn load(driver: u32) -> Result<Option<&'static Library>> {
    static FOUND: OnceLock<Result<Option<Library>, String>> = OnceLock::new();
    let found = FOUND.get_or_init(|| match env::var_os(VARIABLE) {
        None => Ok(search::candidates(driver).find_map(|path| Library::open(&path).ok())),
        Some(path) if path.is_empty() => Ok(None),
        Some(path) => (Library::open(path.as_ref()).map(Some))
            .map_err(|reason| format!("{path:?} ({reason})")),
    });
    let found = found.as_ref().map(Option::as_ref);
    found.map_err(|value| Error::InvalidArgument {
        name: VARIABLE,
        value: value.clone(),
        requirement: "the file of the cuFFT library, or empty".to_owned(),
    })
}
