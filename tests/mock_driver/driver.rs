//! Loading the driver, its result codes, the context and the cache of functions.

use std::ffi::{CStr, c_char, c_int};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytemuck::{Pod, Zeroable};
use corpuscle::cust::error::CudaError;
use corpuscle::{Device, DeviceKind, Error, Module, cust};
use corpuscle_kernels::{Kernel, export_kernels};
use example_kernels::FlatRotation;

use crate::Machine;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/example_kernels.ptx"));

/// One of the stand-in's own functions.
///
/// # Safety
/// `F` is its type.
unsafe fn mock<F: Copy>(name: &str) -> F {
    // SAFETY: the caller's promise; the library is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new("libcuda.so.1").unwrap()));
        *library.get(name.as_bytes()).unwrap()
    }
}

fn module(ptx: impl Into<String>) -> Module {
    // SAFETY: the stand-in runs no code.
    unsafe { Module::new(ptx.into().leak(), example_kernels::EXPORTS) }
}

fn launch(device: &Device, module: &Module) -> corpuscle::Result<()> {
    // SAFETY: the kernel has no elements.
    unsafe { device.launch(module, 1, &corpuscle_kernels::Each(FlatRotation::zeroed())) }
}

#[test]
fn without_a_driver_the_program_starts_and_takes_the_cpu() {
    let outside = |machine: &Machine| {
        // The loader stops at this file, so it also hides a real driver.
        fs::write(machine.path("lib/libcuda.so.1"), "").unwrap();
        machine.run(&[]);
    };
    Machine::test(outside, || {
        assert_eq!(Device::auto()?.kind(), DeviceKind::Cpu);
        let error = Device::cuda(0).unwrap_err();
        assert!(matches!(error, Error::NoDevice { found: 0, .. }), "{error}");
        assert!(error.to_string().contains("libcuda.so.1"), "{error}");
        let error = cust::quick_init().unwrap_err();
        assert_eq!(error, CudaError::NoDevice);
        assert!(error.to_string().contains("not installed"));
        Ok(())
    });
}

#[test]
fn a_code_that_cust_lacks_keeps_its_number_and_its_words() {
    let outside = |machine: &Machine| machine.run(&[("MOCK_INIT_RESULT", "46")]);
    Machine::test(outside, || {
        let message = Device::auto().unwrap_err().to_string();
        assert_eq!(
            message,
            "cuInit failed with CUDA error 46: the device is busy"
        );
        // SAFETY: the call has no conditions.
        let result = unsafe { cust::sys::cuInit(0) };
        assert_eq!(result as c_int, 999);
        Ok(())
    });
}

#[test]
fn every_code_is_reported_as_the_driver_gave_it() {
    Machine::test(
        |machine| machine.run(&[]),
        || {
            let (device, module) = (Device::cuda(0)?, module(PTX));
            // SAFETY: that is its type.
            let set_result: extern "C" fn(c_int) = unsafe { mock("mock_set_launch_result") };
            for given in (1..1100).chain([-1, c_int::MAX]) {
                set_result(given);
                match launch(&device, &module) {
                    Err(Error::Cuda { code, .. }) => assert_eq!(code, given),
                    Err(Error::ContextLost { .. }) => assert!((700..720).contains(&given)),
                    other => panic!("{given}: {other:?}"),
                }
            }
            Ok(())
        },
    );
}

#[test]
fn other_libraries_get_the_drivers_own_functions() {
    let outside = |machine: &Machine| {
        let source = "int cuInit(unsigned); int start(void) { return cuInit(0); }";
        machine.compile("lib/libother.so", source, &["lib/libcuda.so.1"]);
        machine.run(&[("MOCK_INIT_RESULT", "46")]);
        // As if the program were linked to the driver, whose functions must not replace ours.
        machine.run(&[("MOCK_INIT_RESULT", "46"), ("LD_PRELOAD", "libother.so")]);
    };
    Machine::test(outside, || {
        // SAFETY: that is the function's type, and neither call has conditions.
        unsafe {
            let other = libloading::Library::new("libother.so")?;
            assert_eq!(other.get::<extern "C" fn() -> c_int>(b"start")?(), 46);
            assert_eq!(cust::sys::cuInit(0) as c_int, 999);
        }
        Ok(())
    });
}

#[test]
fn each_module_launches_its_own_code_and_is_checked() {
    Machine::test(
        |machine| machine.run(&[]),
        || {
            let device = Device::cuda(0)?;
            // SAFETY: that is its type.
            let launched: extern "C" fn() -> *const c_char = unsafe { mock("mock_launched_ptx") };
            for ending in ["// the first\n", "// the second\n"] {
                launch(&device, &module(PTX.to_owned() + ending))?;
                // SAFETY: it is a C string until the device is dropped.
                let ptx = unsafe { CStr::from_ptr(launched()) };
                assert!(ptx.to_str()?.ends_with(ending));
            }

            let file = "example-kernels/src/lib.rs";
            let stamp = PTX.lines().find(|line| line.ends_with(file)).unwrap();
            let stale = module(PTX.replace(stamp, &format!("// source: 1 {file}")));
            let message = launch(&device, &stale).unwrap_err().to_string();
            assert!(
                message.contains(&format!("another version of {file}")),
                "{message}"
            );
            Ok(())
        },
    );
}

/// Panics on the host, in the middle of its launch.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Panicking;

impl Kernel for Panicking {
    const BLOCK: u32 = 32;

    fn shared_bytes(&self) -> u32 {
        panic!("in the launch")
    }

    unsafe fn run(&self) {}
}

export_kernels! { panicking: Panicking }

#[test]
fn a_panic_leaves_no_context_pushed() {
    Machine::test(
        |machine| machine.run(&[]),
        || {
            let device = Device::cuda(0)?;
            let ptx = format!(
                "// source: 0 {}/Cargo.toml\n.visible .entry panicking(\n{{\n// layout: {}\n}}\n",
                env!("CARGO_PKG_NAME"),
                corpuscle_kernels::fingerprint::<Panicking>()
            );
            // SAFETY: the stand-in runs no code.
            let launch =
                || unsafe { device.launch(&Module::new(ptx.leak(), EXPORTS), 1, &Panicking) };
            assert!(catch_unwind(AssertUnwindSafe(launch)).is_err());
            // SAFETY: that is its type.
            let pushed: extern "C" fn() -> c_int = unsafe { mock("mock_pushed_contexts") };
            assert_eq!(pushed(), 0);
            Ok(device.wait()?)
        },
    );
}
