//! Loads NVIDIA's driver library at run time, and makes its results safe for `cust`.
//!
//! `cust` declares the result of every driver function as a Rust enum with the codes of CUDA 11.4.
//! Newer drivers have more codes, and an enum that holds one of those is undefined behavior. So
//! the calls go through [`forwarders`](super::forwarders), which take the result as an integer.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::LazyLock;

use cust::sys::CUresult;
use libloading::Library;

const FILE: &str = match cfg!(windows) {
    true => "nvcuda.dll",
    false => "libcuda.so.1",
};

/// If the process has loaded the driver already, this is that same copy. It is never unloaded.
static DRIVER: LazyLock<Result<Library, String>> = LazyLock::new(|| {
    // SAFETY: a library of this name is the driver, which any thread may load.
    unsafe { Library::new(FILE) }.map_err(|error| error.to_string())
});

thread_local! {
    /// The driver's own code for the last call on this thread that gave `CUDA_ERROR_UNKNOWN`.
    static LAST_UNKNOWN: Cell<c_int> = const { Cell::new(CUresult::CUDA_ERROR_UNKNOWN as c_int) };
}

/// Why the library does not load, if it does not.
pub fn load_error() -> Option<&'static str> {
    DRIVER.as_ref().err().map(String::as_str)
}

/// Looks up a driver function. If it is missing, returns the error that calls to it should give.
///
/// # Safety
/// `F` is a function pointer type with that function's signature.
pub unsafe fn function<F: Copy>(name: &str) -> Result<F, CUresult> {
    let driver = (DRIVER.as_ref()).map_err(|_| CUresult::CUDA_ERROR_NO_DEVICE)?;
    // SAFETY: guaranteed by the caller, and the library stays loaded.
    let found = unsafe { driver.get::<F>(name.as_bytes()) };
    found.map_or(Err(CUresult::CUDA_ERROR_NOT_SUPPORTED), |found| Ok(*found))
}

/// `CUDA_ERROR_UNKNOWN` for a code that `cust` does not know.
pub fn to_result(code: c_int) -> CUresult {
    match code {
        0..=8
        | 34
        | 100..=102
        | 200..=202
        | 205..=224
        | 300..=304
        | 400..=401
        | 500
        | 600
        | 700..=705
        | 708..=720
        | 800..=809
        // SAFETY: the enum is `repr(i32)`, and these are its values in cust_raw 0.11.3.
        | 900..=911 => unsafe { std::mem::transmute::<c_int, CUresult>(code) },
        _ => {
            LAST_UNKNOWN.set(code);
            CUresult::CUDA_ERROR_UNKNOWN
        }
    }
}

/// The driver's original code for the `result` of this thread's last call.
pub fn to_code(result: CUresult) -> c_int {
    match result {
        CUresult::CUDA_ERROR_UNKNOWN => LAST_UNKNOWN.get(),
        known => known as c_int,
    }
}

/// The driver's description of an error code.
pub fn describe(code: c_int) -> &'static CStr {
    type Describe = unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int;
    let mut text = std::ptr::null();
    // SAFETY: that is the function's signature, and it leaves null or a static C string.
    unsafe {
        match function::<Describe>("cuGetErrorString") {
            Ok(describe) => describe(code, &mut text),
            Err(_) => return c"NVIDIA's driver library is not installed",
        };
        match text.is_null() {
            true => c"no description",
            false => CStr::from_ptr(text),
        }
    }
}
