//! What outputs say about a snapshot's units.

use corpuscle_io::map::Attribute;
use corpuscle_io::snapshot::{Format, Header};

const LENGTHS_IN_CM: [(&str, f64); 7] = [
    ("cm", 1.0),
    ("m", 1e2),
    ("km", 1e5),
    ("au", 1.496e13),
    ("pc", 3.0857e18),
    ("kpc", 3.0857e21),
    ("Mpc", 3.0857e24),
];
const MASSES_IN_G: [(&str, f64); 4] = [
    ("g", 1.0),
    ("kg", 1e3),
    ("M☉", 1.989e33),
    ("10¹⁰ M☉", 1.989e43),
];

/// The names of the file's units of length and mass, if they are usual ones.
pub fn names(header: &Header) -> Option<(String, String)> {
    let units = header.units.as_ref()?;
    let name = |known: &[(&'static str, f64)], size: f64| {
        known
            .iter()
            .find(|unit| (size / unit.1 - 1.0).abs() < 2e-3)
            .map(|unit| unit.0)
    };
    let (length, mass) = (
        name(&LENGTHS_IN_CM, units.length_cm)?,
        name(&MASSES_IN_G, units.mass_g)?,
    );
    Some(match header.cosmology {
        None => (length.to_owned(), mass.to_owned()),
        // SWIFT alone stores no factors of h.
        Some(_) if header.format == Format::Swift => (format!("c{length}"), mass.to_owned()),
        Some(_) => (format!("c{length}/h"), format!("{mass}/h")),
    })
}

/// The time and the units, as far as the file has them.
pub fn attributes(header: &Header) -> impl Iterator<Item = (&'static str, Attribute)> {
    let numbers = [
        ("time", header.time),
        (
            "unit_length_in_cm",
            header.units.map(|units| units.length_cm),
        ),
        ("unit_mass_in_g", header.units.map(|units| units.mass_g)),
    ];
    (numbers.into_iter()).filter_map(|(name, number)| Some((name, Attribute::Number(number?))))
}
