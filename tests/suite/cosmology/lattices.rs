//! Initial conditions against Lagrangian perturbation theory, summed wave by wave.

use std::f64::consts::TAU;

use corpuscle::cosmology::LinearSpectrum;
use corpuscle::models::PerturbedLattice;
use corpuscle::{Cosmology, Device, Real, Result};
use glam::{DMat3, DVec3};

use super::curved;
use crate::gravity::reference::wide;

on_every_device!(
    displacements_are_of_second_order,
    a_seed_fixes_the_waves,
    single_precision_only_rounds,
    bad_lattices_are_refused
);

const SIDE: f64 = 100.0;

fn spectrum() -> LinearSpectrum {
    LinearSpectrum::table(&[1e-3, 1e2], &[3e5, 3.0]).unwrap()
}

pub fn site(index: usize, cells: usize, side: f64) -> DVec3 {
    DVec3::from([index / cells / cells, index / cells % cells, index % cells].map(|at| at as f64))
        * side
        / cells as f64
}

pub fn displacements<T: Real>(positions: Vec<[T; 3]>, cells: usize, side: f64) -> Vec<DVec3> {
    let offsets = positions
        .into_iter()
        .enumerate()
        .map(|(index, at)| wide(at) - site(index, cells, side));
    offsets
        .map(|offset| offset - side * (offset / side).round())
        .collect()
}

/// The mean of `value` exp(−ik·q) over the lattice.
pub fn mode(cells: usize, numbers: DVec3, value: impl Fn(usize) -> f64) -> [f64; 2] {
    let term = |index: usize| {
        let (sine, cosine) = numbers.dot(site(index, cells, TAU)).sin_cos();
        [cosine, -sine].map(|part| part * value(index) / cells.pow(3) as f64)
    };
    (0..cells.pow(3))
        .map(term)
        .fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]])
}

/// δ = −∇·Ψ for one wave.
pub fn contrast(displacements: &[DVec3], cells: usize, side: f64, numbers: DVec3) -> [f64; 2] {
    let [real, imaginary] = mode(cells, numbers, |index| {
        displacements[index].dot(numbers) * TAU / side
    });
    [imaginary, -real]
}

/// Half the difference of a pair is the first order, and half its sum the second.
fn displacements_are_of_second_order(device: &Device) -> Result<()> {
    const CELLS: usize = 6;
    let lattice =
        PerturbedLattice::new(curved(1.0, 0.0), spectrum(), CELLS, SIDE).fixed_amplitude(true);
    let (own, other) = (
        lattice.at_redshift::<f64>(device, 3.0)?,
        lattice.paired(true).at_redshift::<f64>(device, 3.0)?,
    );
    let [plus, minus] = [own.positions.to_vec()?, other.positions.to_vec()?]
        .map(|all| displacements(all, CELLS, SIDE));
    let order = |sign: f64| {
        Vec::from_iter(
            plus.iter()
                .zip(&minus)
                .map(|(plus, minus)| 0.5 * (plus + sign * minus)),
        )
    };
    let (first, second) = (order(-1.0), order(1.0));

    let waves = (0..125)
        .map(|index| site(index, 5, 5.0) - 2.0)
        .filter(|&numbers| numbers != DVec3::ZERO);
    let mut tensors = vec![DMat3::ZERO; CELLS.pow(3)];
    for numbers in waves.clone() {
        let [real, imaginary] = contrast(&first, CELLS, SIDE, numbers);
        let expected = 0.25 * (spectrum().at(TAU / SIDE * numbers.length()) / SIDE.powi(3)).sqrt();
        assert!((real.hypot(imaginary) / expected - 1.0).abs() < 1e-6);
        for (index, tensor) in tensors.iter_mut().enumerate() {
            let ((sine, cosine), unit) = (
                numbers.dot(site(index, CELLS, TAU)).sin_cos(),
                numbers.normalize(),
            );
            *tensor += DMat3::from_cols(unit * unit.x, unit * unit.y, unit * unit.z)
                * (real * cosine - imaginary * sine);
        }
    }
    // ∇·Ψ₂ = −3/7 Σ (φᵢᵢ φⱼⱼ − φᵢⱼ²) over i < j.
    let minors = |index: usize| {
        let at = |i: usize, j: usize| tensors[index].col(i)[j];
        [(0, 1), (0, 2), (1, 2)]
            .map(|(i, j)| at(i, i) * at(j, j) - at(i, j).powi(2))
            .iter()
            .sum::<f64>()
            * 3.0
            / 7.0
    };
    for numbers in waves {
        let (found, expected) = (
            contrast(&second, CELLS, SIDE, numbers),
            mode(CELLS, numbers, minors),
        );
        assert!(
            (found[0] - expected[0]).hypot(found[1] - expected[1])
                < 1e-6 * expected[0].hypot(expected[1])
        );
    }
    // v = aH (Ψ₁ + 2Ψ₂), with aH = 200 km/s for each Mpc/h.
    for (index, velocity) in own.velocities.to_vec()?.into_iter().enumerate() {
        assert!(wide(velocity).distance(200.0 * (first[index] + 2.0 * second[index])) < 1e-4);
    }
    assert!((own.mass * 216.0 / SIDE.powi(3) / 27.75 - 1.0).abs() < 1e-3);
    Ok(())
}

fn a_seed_fixes_the_waves(device: &Device) -> Result<()> {
    let waves = |device: &Device, cells: usize, seed: u64| {
        let lattice =
            PerturbedLattice::new(Cosmology::default(), spectrum(), cells, SIDE).seed(seed);
        let moved = displacements(
            lattice
                .at_redshift::<f64>(device, 1e5)?
                .positions
                .to_vec()?,
            cells,
            SIDE,
        );
        let in_rms = |index: usize| {
            let numbers = site(index, 7, 7.0) - 3.0;
            let rms = Cosmology::default().growth(1e-5).unwrap().factor
                * (spectrum().at(TAU / SIDE * numbers.length()) / SIDE.powi(3)).sqrt();
            contrast(&moved, cells, SIDE, numbers).map(|part| part / rms)
        };
        Result::<_>::Ok(Vec::from_iter((0..171).flat_map(in_rms)))
    };
    let (coarse, fine, other) = (
        waves(device, 7, 1)?,
        waves(&Device::cpu(), 10, 1)?,
        waves(device, 7, 2)?,
    );
    assert!(
        coarse
            .iter()
            .zip(&fine)
            .all(|(coarse, fine)| (coarse - fine).abs() < 1e-3)
    );
    let mean = |first: &[f64], second: &[f64]| {
        first.iter().zip(second).map(|(a, b)| a * b).sum::<f64>() / 171.0
    };
    assert!((mean(&coarse, &coarse) - 1.0).abs() < 0.25 && mean(&coarse, &other).abs() < 0.2);
    Ok(())
}

fn single_precision_only_rounds(device: &Device) -> Result<()> {
    let lattice = PerturbedLattice::new(Cosmology::default(), spectrum(), 8, SIDE);
    let single = lattice
        .at_redshift::<f32>(device, 1.0)?
        .positions
        .to_vec()?;
    let double = lattice
        .at_redshift::<f64>(device, 1.0)?
        .positions
        .to_vec()?;
    let (single, double) = (
        displacements(single, 8, SIDE),
        displacements(double, 8, SIDE),
    );
    assert!(double.iter().any(|moved| moved.length() > 1.0));
    for (single, double) in single.into_iter().zip(double) {
        assert!(single.distance(double) < 1e-6 * SIDE, "{single} {double}");
    }
    Ok(())
}

fn bad_lattices_are_refused(device: &Device) -> Result<()> {
    let message = |cells: usize, side: f64, redshift: f64| {
        let lattice = PerturbedLattice::new(Cosmology::default(), spectrum(), cells, side);
        lattice
            .at_redshift::<f32>(device, redshift)
            .unwrap_err()
            .to_string()
    };
    assert!(
        message(8, 1e4, 9.0).contains("to cover the box's modes")
            && message(8, 0.1, 9.0).contains("to cover")
    );
    assert!(
        message(1, 100.0, 9.0).contains("the cells")
            && message(8, 100.0, -1.0).contains("the redshift")
    );
    let table = |k: &[f64], power: &[f64]| LinearSpectrum::table(k, power).unwrap_err().to_string();
    assert!(
        table(&[-2.0, 1.0], &[3.0, 1.0]).contains("no logarithm")
            && table(&[1.0, 1.0], &[3.0, 1.0]).contains("once")
    );
    Ok(())
}
