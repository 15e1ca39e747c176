//! The force field in the `Pair Coeffs` of LAMMPS data.

use corpuscle::md::{Mixing, Truncation};
use corpuscle_io::atoms::Atoms;

use super::force_field::{ForceField, Form};
use super::settings::plain_style;
use super::{ForceFieldSettings, PairCoefficients};
use crate::Result;

/// The pair styles that are one of our potentials, given that the file's charges are zero or ignored.
/// Their rows have the coefficients, then any cutoff, then any cutoff of the charges.
const STYLES: [(&str, Form, Truncation); 16] = {
    use {Form::*, Truncation::*};
    [
        ("lj/cut", LennardJones, Plain),
        ("lj/cut/coul/cut", LennardJones, Plain),
        ("lj/cut/coul/debye", LennardJones, Plain),
        ("lj/cut/coul/dsf", LennardJones, Plain),
        ("lj/cut/coul/long", LennardJones, Plain),
        ("lj/cut/coul/msm", LennardJones, Plain),
        ("lj/cut/coul/wolf", LennardJones, Plain),
        ("lj/cut/tip4p/cut", LennardJones, Plain),
        ("lj/cut/tip4p/long", LennardJones, Plain),
        ("lj/smooth/linear", LennardJones, ForceShifted),
        ("lj/sf", LennardJones, ForceShifted),
        ("morse", Morse, Plain),
        ("buck", Buckingham, Plain),
        ("buck/coul/cut", Buckingham, Plain),
        ("buck/coul/long", Buckingham, Plain),
        ("buck/coul/msm", Buckingham, Plain),
    ]
};

const ADVICE: &str =
    "give --settings, --epsilon and --sigma, --buckingham, or a --pair for each type";

/// `None` if the file has no coefficients.
pub fn of_lammps_data(atoms: &Atoms, asked: &ForceFieldSettings) -> Result<Option<ForceField>> {
    let Some(first) = atoms.pair_coefficients.first() else {
        return Ok(None);
    };
    let (form, truncation) = match &first.style {
        None if asked.buckingham.is_some() => (Form::Buckingham, Truncation::Plain),
        None => (Form::LennardJones, Truncation::Plain),
        Some(style) => {
            let Some(&(_, form, truncation)) =
                STYLES.iter().find(|known| known.0 == plain_style(style))
            else {
                refuse!(
                    "its `Pair Coeffs` are for the style {style}, which md does not have: {ADVICE}"
                );
            };
            (form, truncation)
        }
    };
    let (mut field, count) = (ForceField::plain(form, None), form.coefficients().len());
    (field.mixing, field.truncation, field.is_from_file) = (Mixing::Geometric, truncation, true);
    for row in &atoms.pair_coefficients {
        ensure!(
            row.style == first.style,
            "its `Pair Coeffs` are for several styles: {ADVICE}"
        );
        // Only a named style tells that a further number is a cutoff.
        let (found, most) = (
            row.values.len(),
            if row.style.is_some() {
                count + 2
            } else {
                count
            },
        );
        ensure!(
            (count..=most).contains(&found),
            "a row of `Pair Coeffs` has {found} numbers, not {count}: name its style, as in \
             `Pair Coeffs # lj/cut`, or {ADVICE}"
        );
        field.pairs.push(PairCoefficients {
            types: row
                .types
                .map(|index| atoms.type_names[index as usize].clone()),
            values: row.values[..found.min(count + 1)].to_vec(),
        });
    }
    let cutoffs: Option<Vec<f64>> = field
        .pairs
        .iter()
        .map(|pair| pair.values.get(count).copied())
        .collect();
    field.cutoff = cutoffs.into_iter().flatten().fold(0.0, f64::max);
    Ok(Some(field))
}
