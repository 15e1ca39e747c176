//! Finds cuFFT at run time, so that neither building nor running needs it.

use std::env;
use std::ffi::{OsStr, c_int, c_longlong, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::{Error, Result};

/// Names the library's file. If it is empty, none is used.
const VARIABLE: &str = "CORPUSCLE_CUFFT";

/// The newest first.
const FILES: [&str; 3] = match cfg!(windows) {
    true => ["cufft64_12.dll", "cufft64_11.dll", "cufft64_10.dll"],
    false => ["libcufft.so.12", "libcufft.so.11", "libcufft.so.10"],
};

/// `cufftHandle`.
pub(super) type Handle = c_int;
/// `cufftResult`, 0 for success.
pub(super) type Status = c_int;
/// A function's name, and the function: plan, input, output.
pub(super) type Execute = (
    &'static str,
    unsafe extern "system" fn(Handle, *mut c_void, *mut c_void) -> Status,
);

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
    _file: libloading::Library,
}

impl Library {
    fn open(path: &OsStr) -> Result<Self, libloading::Error> {
        // SAFETY: the file is cuFFT by its name or by the user's word, and the types are those of
        // its header. The pointers are stored beside the file, which keeps them valid.
        unsafe {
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
                _file: file,
            })
        }
    }
}

/// The system's search path comes first, then the usual homes of the CUDA toolkit.
fn search() -> Option<Library> {
    let homes = ["CUDA_HOME", "CUDA_PATH"].into_iter();
    let homes = (homes.filter_map(env::var_os))
        .filter(|home| !home.is_empty())
        .map(PathBuf::from)
        .chain(["/usr/local/cuda".into()]);
    let folders = homes.flat_map(|home| ["lib64", "lib", "bin"].map(|folder| home.join(folder)));
    std::iter::once(PathBuf::new())
        .chain(folders)
        .flat_map(|folder| FILES.map(|file| folder.join(file)))
        .find_map(|path| Library::open(path.as_os_str()).ok())
}

/// The library, if there is one. A file that the user has named must load.
pub(super) fn load() -> Result<Option<&'static Library>> {
    static FOUND: LazyLock<Result<Option<Library>, String>> =
        LazyLock::new(|| match env::var_os(VARIABLE) {
            None => Ok(search()),
            Some(path) if path.is_empty() => Ok(None),
            Some(path) => {
                (Library::open(&path).map(Some)).map_err(|reason| format!("{path:?} ({reason})"))
            }
        });
    let found = FOUND.as_ref().map(Option::as_ref);
    found.map_err(|value| Error::InvalidArgument {
        name: VARIABLE,
        value: value.clone(),
        requirement: "the file of the cuFFT library, or empty".to_owned(),
    })
}
