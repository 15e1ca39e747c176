//! A kernel that panics. On a GPU that costs the process its context, hence a program of its own.

use corpuscle::{Device, Error, Module, Result};
use example_kernels::FlatRotation;

static KERNELS: Module = corpuscle::include_module!(example_kernels::EXPORTS);

fn run_with_a_negative_core(device: &Device) -> Result<()> {
    let (positions, mut accelerations) = (device.zeros(1)?, device.zeros(1)?);
    let kernel = FlatRotation {
        positions: positions.view().ptr(),
        accelerations: accelerations.view_mut().ptr(),
        speed: 1.0,
        core: -1.0,
    };
    // SAFETY: both buffers are on this device and of one length.
    unsafe { device.for_each(&KERNELS, &kernel)? };
    device.wait()
}

#[test]
fn a_panic_is_an_error_with_its_message() {
    for device in [Device::cpu(), Device::emulated(0)] {
        let error = run_with_a_negative_core(&device).unwrap_err();
        assert!(
            matches!(&error, Error::Kernel { reason, .. } if reason == "a negative core radius")
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_trap_loses_the_context_on_gpu() -> Result<()> {
    let result = run_with_a_negative_core(&Device::cuda(0)?);
    assert!(
        matches!(result, Err(Error::ContextLost { .. })),
        "{result:?}"
    );
    Ok(())
}
