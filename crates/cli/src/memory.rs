//! Refusing work that cannot fit, before any of it is done.

use corpuscle::{Device, DeviceKind, Result};

/// Checks that `on_device` more bytes fit the device and, beside them, `on_host` the host.
pub fn check(device: &Device, on_device: u64, on_host: u64) -> Result<()> {
    device.check_memory(on_device)?;
    let shared = match device.kind() {
        DeviceKind::Cuda => 0,
        _ => on_device,
    };
    Device::cpu().check_memory(on_host.saturating_add(shared))
}
