//! Published tables and snapshots, from the folder that `CORPUSCLE_DATA` names.

use std::path::Path;

use anyhow::{Context, Result};
use corpuscle::{Body, Device, Gravity, Leapfrog, PowerSpectrum};
use corpuscle_io::snapshot::{Request, Snapshot};
use corpuscle_io::table::{self, Table};

use crate::gravity::reference::{self, relative_l2, wide};
use crate::gravity::tree::check_stated_limits;

fn read(name: &str) -> Result<(Table, Vec<Body<f64>>)> {
    let folder = std::env::var_os("CORPUSCLE_DATA").context("CORPUSCLE_DATA is not set")?;
    let table = table::read(Path::new(&folder).join("tables").join(name))?;
    let bodies = table
        .positions
        .iter()
        .zip(&table.masses)
        .map(|(&at, &mass)| Body::new(at, mass))
        .collect();
    Ok((table, bodies))
}

fn nbabel_clusters_have_their_energy(device: &Device) -> Result<()> {
    for (name, count) in [
        ("nbabel_input16", 16),
        ("nbabel_input128", 128),
        ("nbabel_input1k", 1024),
    ] {
        let (table, bodies) = read(name)?;
        let totals = Leapfrog::new(Gravity::direct(), 0.001)
            .start(device, &bodies, &table.velocities)?
            .conserved()?;
        assert_eq!(bodies.len(), count);
        let found = [
            totals.mass,
            totals.kinetic_energy,
            totals.potential_energy,
            totals.energy,
        ];
        for (found, published) in found.into_iter().zip([1.0, 0.25, -0.5, -0.25]) {
            assert!((found - published).abs() < 1e-10, "{name}: {totals:?}");
        }
    }
    Ok(())
}

fn dubinski_forces_match_brute_force(device: &Device) -> Result<()> {
    let (table, bodies) = read("dubinski.tab.gz")?;
    assert_eq!(table.len(), 81_920);
    assert!((table.masses.iter().sum::<f64>() - 35.479_013_785_6).abs() < 1e-9);
    let narrow = |body: &Body<f64>| Body::new(body.position.map(|x| x as f32), body.mass as f32);
    let narrowed: Vec<_> = bodies.iter().map(narrow).collect();
    check_stated_limits(device, &narrowed, 0.025)?;

    let found = Gravity::direct()
        .softening(0.025)
        .accelerations(device, &narrowed)?;
    let exact = |index: usize| reference::at(bodies[index].position, &bodies, Some(index), 0.025).0;
    // Against the file's own digits, so the rounding of the input to f32 counts too.
    let error = relative_l2(
        (0..bodies.len())
            .step_by(81)
            .map(|index| (wide(found[index]), exact(index))),
    );
    assert!(error < 1e-5, "{error:e}");
    Ok(())
}

/// What benches/power_peer.py prints with abacusutils 2.1.2: modes, k and the three multipoles.
const LCDM_SPECTRUM: [(u64, f64, [f64; 3]); 15] = [
    (18, 1.60365e-4, [4.29410e10, 5.55706e9, 9.26479e10]),
    (62, 2.80331e-4, [1.88026e10, 2.21002e9, 3.92794e9]),
    (98, 3.93850e-4, [8.07184e9, 1.18657e9, 1.11677e9]),
    (210, 5.10268e-4, [5.69553e9, 9.28450e8, -2.06466e9]),
    (350, 6.40582e-4, [3.43133e9, 2.02935e8, 5.18856e8]),
    (450, 7.69304e-4, [2.36986e9, 3.34663e8, -1.17900e9]),
    (602, 8.88661e-4, [1.61876e9, 6.60462e8, -1.53038e8]),
    (762, 1.00846e-3, [1.18133e9, -1.03970e8, 3.22444e8]),
    (1142, 1.13818e-3, [9.39749e8, 6.79737e7, -5.70887e7]),
    (1250, 1.26837e-3, [7.51124e8, -1.28627e7, 7.44915e7]),
    (1458, 1.39000e-3, [5.86600e8, 8.66561e7, 1.10959e7]),
    (1814, 1.51163e-3, [5.14347e8, 5.63349e7, -4.23983e7]),
    (2178, 1.63925e-3, [4.22897e8, -1.80106e7, -1.38434e7]),
    (2498, 1.76605e-3, [3.48451e8, -6.48043e6, 2.52436e7]),
    (2622, 1.88703e-3, [2.80545e8, 3.21925e7, -2.14638e7]),
];

fn lcdm_spectrum_matches_abacusutils(device: &Device) -> Result<()> {
    let folder = std::env::var_os("CORPUSCLE_DATA").context("CORPUSCLE_DATA is not set")?;
    let path = Path::new(&folder).join("gadget-binary/lcdm_gas_littleendian.dat");
    let mut positions = Vec::new();
    for chunk in Snapshot::open(path)?.chunks(1, &Request::new())? {
        positions.extend(chunk?.positions.iter().map(|at| at.map(|x| x as f32)));
    }
    let settings = PowerSpectrum::new(32, 50000.0).multipoles(2);
    let found = settings.measure(device, &positions, None)?;
    let multipoles = [Some(found.power), found.quadrupole, found.hexadecapole].map(Option::unwrap);
    for (bin, (modes, k, published)) in LCDM_SPECTRUM.into_iter().enumerate() {
        assert_eq!(found.modes[bin], modes);
        assert!((found.k[bin] / k - 1.0).abs() < 1e-4, "bin {bin}");
        for (found, expected) in multipoles.iter().zip(published) {
            let error = (found[bin] - expected).abs() / published[0];
            assert!(error < 1e-5, "bin {bin}: {error:e}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn published_values() -> Result<()> {
    nbabel_clusters_have_their_energy(&Device::cpu())?;
    nbabel_clusters_have_their_energy(&Device::emulated(1))?;
    lcdm_spectrum_matches_abacusutils(&Device::cpu())?;
    lcdm_spectrum_matches_abacusutils(&Device::emulated(1))?;
    dubinski_forces_match_brute_force(&Device::cpu())
}

#[test]
#[ignore = "needs CORPUSCLE_DATA and a GPU"]
fn published_values_on_gpu() -> Result<()> {
    nbabel_clusters_have_their_energy(&Device::cuda(0)?)?;
    lcdm_spectrum_matches_abacusutils(&Device::cuda(0)?)?;
    dubinski_forces_match_brute_force(&Device::cuda(0)?)
}
