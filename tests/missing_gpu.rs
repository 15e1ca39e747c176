//! Differs with the feature `cuda`, hence a program of its own that is quick to build twice.

use corpuscle::{Device, DeviceKind, Error, Result};

#[test]
fn a_missing_gpu_is_a_typed_error() -> Result<()> {
    let error = Device::cuda(1000).unwrap_err();
    if cfg!(feature = "cuda") {
        assert!(
            matches!(error, Error::NoDevice { index: 1000, .. }),
            "{error}"
        );
    } else {
        assert!(error.to_string().contains("--features cuda"), "{error}");
    }
    assert_eq!(
        Device::auto()?.kind() == DeviceKind::Cuda,
        Device::cuda(0).is_ok()
    );
    Ok(())
}
