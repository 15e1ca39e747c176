//! Published tables, from the folder that `CORPUSCLE_DATA` names.

use std::path::Path;

use anyhow::{Context, Result};
use corpuscle::{Body, Device, Gravity, Leapfrog};
use corpuscle_io::table::{self, Table};

use crate::reference::{self, relative_l2, wide};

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
    let found = Gravity::direct()
        .softening(0.025)
        .accelerations(device, &bodies.iter().map(narrow).collect::<Vec<_>>())?;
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

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn published_values() -> Result<()> {
    nbabel_clusters_have_their_energy(&Device::cpu())?;
    nbabel_clusters_have_their_energy(&Device::emulated(1))?;
    dubinski_forces_match_brute_force(&Device::cpu())
}

#[test]
#[ignore = "needs CORPUSCLE_DATA and a GPU"]
fn published_values_on_gpu() -> Result<()> {
    nbabel_clusters_have_their_energy(&Device::cuda(0)?)?;
    dubinski_forces_match_brute_force(&Device::cuda(0)?)
}
