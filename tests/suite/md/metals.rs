//! Morse's potential, tables and embedded atoms.

use corpuscle::md::{
    Atoms, Curve, Dynamics, Embedded, ForceField, Lattice, Morse, Tabulated, Truncation,
};
use corpuscle::{Device, Result};

use crate::md::forces::compare;
use crate::md::reference::{
    assert_conservative, assert_refused, error, narrowed, pairs, shaken, sums,
};

on_every_device!(
    morse_matches_brute_force,
    tables_match_their_functions,
    an_alloy_matches_brute_force
);

fn morse(r: f64) -> f64 {
    0.7 * ((-3.0 * (r - 1.1)).exp() - 2.0 * (-1.5 * (r - 1.1)).exp())
}

fn morse_matches_brute_force(device: &Device) -> Result<()> {
    let mut atoms = shaken::<f64>(Lattice::FaceCentered, [2; 3], 0.9)?;
    // Unequal masses take the kernel that looks up each atom's type.
    atoms.types[0] = 1;
    for masses in [[1.0; 2], [1.0, 3.0]] {
        atoms.masses = masses.to_vec();
        let exact = sums(&atoms, |_, _| 2.4, |_, _, r| morse(r));
        compare(
            device,
            &ForceField::new(Morse::new(0.7, 1.5, 1.1), 2.4),
            &atoms,
            &exact,
        )?;
        compare(
            device,
            &ForceField::new(Morse::new(0.7, 1.5, 1.1), 2.4),
            &narrowed(&atoms),
            &exact,
        )?;
    }
    Ok(())
}

fn curve(places: impl Iterator<Item = f64>, function: impl Fn(f64) -> f64) -> Result<Curve> {
    let places: Vec<_> = places.collect();
    Curve::new(
        &places,
        &Vec::from_iter(places.iter().map(|&x| function(x))),
    )
}

fn mixture() -> Result<Atoms<f64>> {
    let mut atoms = shaken::<f64>(Lattice::FaceCentered, [2; 3], 0.9)?;
    (atoms.types, atoms.masses) = (
        (0..32).map(|atom| u32::from(atom % 3 == 0)).collect(),
        vec![1.0, 2.0],
    );
    atoms.velocities.fill([0.0; 3]);
    Ok(atoms)
}

fn tables_match_their_functions(device: &Device) -> Result<()> {
    let (atoms, yukawa) = (mixture()?, |r: f64| 3.0 * (-r).exp() / r);
    let even = Tabulated::new(curve(
        (500..2500).map(|step| f64::from(step) / 1000.0),
        morse,
    )?);
    let by_squares = Tabulated::new(curve(
        (300..4100).map(|step| (f64::from(step) / 1000.0).sqrt()),
        yukawa,
    )?);
    let field = ForceField::new(even, 2.4)
        .pair([0, 1], by_squares.clone(), 2.0)
        .truncation(Truncation::Shifted);
    let are_alike = |a: usize, b: usize| atoms.types[a] == atoms.types[b];
    let cutoff = |a, b| if are_alike(a, b) { 2.4 } else { 2.0 };
    let exact = sums(&atoms, cutoff, |a, b, r| {
        if are_alike(a, b) {
            morse(r) - morse(2.4)
        } else {
            yukawa(r) - yukawa(2.0)
        }
    });
    compare(device, &field, &narrowed(&atoms), &exact)?;
    assert!((assert_conservative(device, &field, &atoms, 1e-7)? / exact.energy - 1.0).abs() < 1e-8);

    assert_refused(
        Dynamics::new(0.0).start(device, &ForceField::new(by_squares, 2.1), &atoms),
        "within its table",
    );
    assert_refused(Curve::new(&[1.0, 1.0], &[0.0; 2]), "ascending");
    Ok(())
}

fn an_alloy_matches_brute_force(device: &Device) -> Result<()> {
    const CUTOFF: f64 = 2.0;
    let embedding = |a: u32, density: f64| -(1.0 + f64::from(a)) * (density + 0.1).sqrt();
    let density =
        |at: u32, from: u32, r: f64| (1.0 + f64::from(at + 2 * from)) * (CUTOFF - r).powi(4);
    let pair = |a: u32, b: u32, r: f64| (0.5 + f64::from(a + b)) * (CUTOFF - r).powi(6) / r;
    let steps = |step: f64| (0..=2000).map(move |index| f64::from(index) * step);
    let by_pair = |of: &dyn Fn(u32, u32, f64) -> f64| {
        (0..4)
            .map(|index| curve(steps(1e-3), |r| of(index / 2, index % 2, r)))
            .collect::<Result<_>>()
    };
    let field = ForceField::embedded(Embedded {
        energies: (0..2)
            .map(|a| curve(steps(0.04), |density| embedding(a, density)))
            .collect::<Result<_>>()?,
        densities: by_pair(&density)?,
        pair_products: by_pair(&|a, b, r| pair(a, b, r.max(1e-9)) * r.max(1e-9))?,
        cutoff: CUTOFF,
    })?;

    let (atoms, mut exact, mut densities) = (mixture()?, 0.0, [0.0; 32]);
    for (a, b, offset) in pairs(&atoms, CUTOFF) {
        exact += pair(atoms.types[a], atoms.types[b], offset.length()) / 2.0;
        densities[a] += density(atoms.types[a], atoms.types[b], offset.length());
    }
    exact += densities
        .iter()
        .zip(&atoms.types)
        .map(|(&density, &of)| embedding(of, density))
        .sum::<f64>();
    assert!((assert_conservative(device, &field, &atoms, 1e-7)? / exact - 1.0).abs() < 1e-9);

    let mut double = Dynamics::new(0.002).start(device, &field, &atoms)?;
    let single = Dynamics::new(0.002)
        .start(device, &field, &narrowed(&atoms))?
        .forces()?;
    assert!(error(&single, &double.forces()?) < 2e-5);
    double.advance(20)?;
    let last = double.measure()?;
    assert!(
        (last.energy - exact).abs() < 1e-3 * last.kinetic_energy,
        "{last:?} {exact}"
    );
    Ok(())
}
