//! CAMB's spectrum, published growth factors and a real glass, from the folder that `CORPUSCLE_DATA` names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use corpuscle::cosmology::LinearSpectrum;
use corpuscle::{Body, Cosmology, Device, Domain, TreePm};
use corpuscle_io::snapshot::{Request, Snapshot};
use corpuscle_io::table;

use crate::gravity::tree_pm::errors;

fn path(name: &str) -> Result<PathBuf> {
    Ok(
        Path::new(&std::env::var_os("CORPUSCLE_DATA").context("CORPUSCLE_DATA is not set")?)
            .join(name),
    )
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn the_fit_and_the_growth_are_the_published_ones() -> Result<()> {
    let [k, power] = table::read_spectrum(path("answers/cosmology/planck18_linear_z0.txt")?)?;
    assert!((LinearSpectrum::table(&k, &power)?.sigma(8.0) - 0.8102).abs() < 2e-4);
    let fit = LinearSpectrum::eisenstein_hu(&Cosmology::PLANCK_2018)?;
    let worst = k
        .iter()
        .zip(&power)
        .map(|(&k, power)| (fit.at(k) / power - 1.0).abs())
        .fold(0.0, f64::max);
    println!("the fit's worst error: {worst}");
    assert!(worst < 0.06, "{worst}");

    let text = std::fs::read_to_string(path("answers/cosmology/growth.txt")?)?;
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let row = line
            .split(' ')
            .map(str::parse)
            .collect::<Result<Vec<f64>, _>>()?;
        let growth = Cosmology::PLANCK_2018.growth(1.0 / (1.0 + row[0]))?;
        let found = [
            growth.factor,
            growth.rate,
            growth.second_order,
            growth.second_rate,
        ];
        assert!(
            found
                .iter()
                .zip(&row[1..])
                .all(|(found, exact)| (found / exact - 1.0).abs() < 1e-7),
            "{line}"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn periodic_gravity_holds_on_swifts_glasses() -> Result<()> {
    for name in [
        "hdf5/swift_old_glassCube_16.hdf5",
        "hdf5/swift_2023_mhd_glass32.hdf5",
    ] {
        let snapshot = Snapshot::open(path(name)?)?;
        let [side, ..] = snapshot.header().box_size.context("no box")?;
        let gas = snapshot
            .chunks(0, &Request::new())?
            .next()
            .context("no gas")??;
        let bodies = Vec::from_iter(
            gas.positions
                .iter()
                .map(|at| Body::new(at.map(|x| x as f32), 1.0)),
        );
        let found = errors(
            &Device::auto()?,
            TreePm::new(Domain::orthogonal([side; 3])),
            &bodies,
            side,
            |_, _| 0.0,
        )?;
        println!("{name}: {found:?}");
        assert!(found[0] < 1e-3, "{found:?}");
    }
    Ok(())
}
