//! NIST's Lennard-Jones configurations and a SWIFT snapshot, from the folder that `CORPUSCLE_DATA` names.

use anyhow::Result;
use corpuscle::{Device, Ranks};

use crate::md::examples::sph_density;
use crate::md::nist::{self, path};

fn swift_densities(device: &Device) -> Result<()> {
    let differences = sph_density::differences(device, &path("hdf5/swift_old_glassCube_16.hdf5")?)?;
    assert_eq!(differences.len(), 4096);
    assert!(differences.iter().all(|&difference| difference < 1e-4));
    Ok(())
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn published_values() -> Result<()> {
    for device in [Device::cpu(), Device::emulated(1)] {
        nist::check_values(&device, &Ranks::single())?;
        swift_densities(&device)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs CORPUSCLE_DATA and a GPU"]
fn published_values_on_gpu() -> Result<()> {
    nist::check_values(&Device::cuda(0)?, &Ranks::single())?;
    swift_densities(&Device::cuda(0)?)
}
