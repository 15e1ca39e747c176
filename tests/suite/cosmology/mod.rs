//! The expansion, initial conditions and comoving runs, against formulas.

mod lattices;
mod runs;

use corpuscle::block_steps::Expansion;
use corpuscle::{Cosmology, Result};

pub fn curved(omega_matter: f64, omega_lambda: f64) -> Cosmology {
    Cosmology {
        omega_matter,
        omega_lambda,
        ..Cosmology::PLANCK_2018
    }
}

#[test]
fn growth_is_heaths_integral() -> Result<()> {
    for cosmology in [
        curved(1.0, 0.0),
        curved(0.3, 0.7),
        curved(0.3, 0.0),
        curved(0.6, 0.9),
    ] {
        let heath = |a: f64| {
            let terms = (0..100_000).map(|step| a * (f64::from(step) + 0.5) / 1e5);
            cosmology.hubble_ratio(a)
                * a
                * terms
                    .map(|x| (x * cosmology.hubble_ratio(x)).powi(-3))
                    .sum::<f64>()
        };
        for a in [0.02, 0.5, 2.0] {
            let growth = cosmology.growth(a)?;
            assert!((growth.factor * heath(1.0) / heath(a) - 1.0).abs() < 1e-6);
            assert!(
                (growth.rate - (heath(a * 1.001) / heath(a / 1.001)).ln() / (2.0 * 1.001f64.ln()))
                    .abs()
                    < 1e-6
            );
        }
    }
    let growth = curved(1.0, 0.0).growth(0.3)?;
    assert!(
        (growth.second_order + 3.0 / 7.0).abs() < 1e-8 && (growth.second_rate - 2.0).abs() < 1e-8
    );
    Ok(())
}

#[test]
fn the_integrals_are_those_of_einstein_and_de_sitter() {
    let (expansion, from, to) = (curved(1.0, 0.0).expansion(50.0), 0.01f64, 0.64f64);
    assert!((expansion.kick(from, to) - (to.sqrt() - from.sqrt()) / 25.0).abs() < 1e-12);
    assert!(
        (expansion.drift(from, to) - (1.0 / from.sqrt() - 1.0 / to.sqrt()) / 25.0).abs() < 1e-12
    );
    let expansion = curved(0.3, 0.9).expansion(50.0);
    assert!((expansion.after(0.5, expansion.kick(0.5, 1.3)) - 1.3).abs() < 1e-12);
}

#[test]
fn universes_that_cannot_be_are_refused() {
    for (cosmology, a, expected) in [
        (curved(0.0, 1.0), 1.0, "Ω of matter"),
        (Cosmology::flat(30.0), 1.0, "Ω of the cosmological constant"),
        (curved(0.1, 2.0), 0.01, "whose expansion stops"),
        (curved(3.0, 0.0), 2.0, "whose expansion stops"),
        (curved(0.3, 0.7), 0.0, "the scale factor"),
    ] {
        let message = cosmology.check(a).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!(curved(3.0, 0.0).check(1.0).is_ok());
}
