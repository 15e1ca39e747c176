//! NIST's Lennard-Jones configurations, from the folder that `CORPUSCLE_DATA` names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use corpuscle::md::{Atoms, Dynamics, ForceField, LennardJones, Truncation};
use corpuscle::{Device, Domain, Ranks};

pub fn path(name: &str) -> Result<PathBuf> {
    let folder = std::env::var_os("CORPUSCLE_DATA").context("CORPUSCLE_DATA is not set")?;
    Ok(Path::new(&folder).join(name))
}

/// Configuration 3 is the triclinic one. Two lines hold the box and the count; an atom's ends in x, y and z.
fn configuration(number: u32) -> Result<Atoms<f64>> {
    let text = std::fs::read_to_string(path(&match number {
        3 => "md/nist/lj_triclinic_sample_config_periodic3.xyz".to_owned(),
        _ => format!("md/nist/lj_sample_config_periodic{number}.txt"),
    })?)?;
    let numbers = |line: &str| line.split_whitespace().flat_map(str::parse).collect();
    let rows: Vec<Vec<f64>> = text.lines().map(numbers).collect();
    let domain = match rows[1][..] {
        [_, x, y, z, xy, xz, yz] => Domain::triclinic([[x, 0.0, 0.0], [xy, y, 0.0], [xz, yz, z]]),
        _ => Domain::orthogonal(*rows[0].first_chunk::<3>().context("no box")?),
    };
    Ok(Atoms::new(
        domain,
        rows[2..]
            .iter()
            .filter_map(|row| row.last_chunk().copied())
            .collect(),
    ))
}

/// Configuration, cutoff and pairs; then energy, virial and tail correction, from sums in `f64`
/// that agree with NIST's to the five digits that it gives.
#[rustfmt::skip]
const PLAIN: [(u32, f64, u32, [f64; 3]); 7] = [
    (1, 3.0, 35677, [-4351.5401945439, -568.6654653182, -198.4888837442]),
    (1, 4.0, 85488, [-4467.4957249480, -1263.8833718721, -83.7689864033]),
    (2, 3.0, 5038, [-690.0040451729, -568.4573407379, -24.2296000664]),
    (2, 4.0, 11215, [-704.6033197270, -655.9875607066, -10.2257063481]),
    (3, 3.0, 5297, [-505.7856794527, 557.5300432359, -29.3718643070]),
    (4, 3.0, 129, [-16.7903213046, -46.2491967463, -0.5451660015]),
    (4, 4.0, 249, [-17.0604532203, -47.8688281911, -0.2300783928]),
];

/// NIST's energy and virial with the force shifted at 3.
const FORCE_SHIFTED: [(u32, [f64; 2]); 3] = [
    (1, [-3870.9, 317.54]),
    (2, [-620.12, -445.33]),
    (4, [-15.001, -43.096]),
];

pub fn check_values(device: &Device, ranks: &Ranks) -> Result<()> {
    let (dynamics, potential) = (
        Dynamics::new(0.005).ranks(ranks),
        LennardJones::new(1.0, 1.0),
    );
    for (number, cutoff, pairs, exact) in PLAIN {
        let (field, atoms) = (
            ForceField::new(potential, cutoff).tail_corrections(true),
            configuration(number)?,
        );
        let mut simulation = dynamics.start(device, &field, &atoms)?;
        let now = simulation.measure()?;
        let found = [
            now.potential_energy - now.tail_energy,
            now.virial,
            now.tail_energy,
        ];
        // The smallest tail correction has only ten digits here.
        let tolerances = [1e-10, 1e-10, 1e-9];
        for ((found, exact), tolerance) in found.into_iter().zip(exact).zip(tolerances) {
            assert!(
                (found / exact - 1.0).abs() < tolerance,
                "{number} at {cutoff}: {found}, not {exact}"
            );
        }
        let neighbors = simulation.radial_distribution(cutoff, 1)?[0].coordination;
        assert_eq!(
            (neighbors * atoms.len() as f64).round(),
            f64::from(2 * pairs)
        );
    }
    let field = ForceField::new(potential, 3.0).truncation(Truncation::ForceShifted);
    for (number, published) in FORCE_SHIFTED {
        let now = dynamics
            .start(device, &field, &configuration(number)?)?
            .measure()?;
        let five_digits = |value: f64| format!("{value:.4e}");
        assert_eq!(
            [now.potential_energy, now.virial].map(five_digits),
            published.map(five_digits)
        );
    }
    Ok(())
}
