//! The names that tables give to their columns.

use super::{MASS, POSITION, VELOCITY};
use crate::text::column_names::{POSITION_WORDS, VELOCITY_WORDS};

const MASS_NAMES: [&str; 7] = [
    "m",
    "mass",
    "masses",
    "particlemass",
    "mstar",
    "mvir",
    "mhalo",
];
/// What catalogs put before each name, as in `SubhaloPosX` and `halo_x`.
const OBJECTS: [&str; 6] = ["subhalo", "group", "halo", "galaxy", "particle", "star"];

/// Units that are joined to a name without brackets, as in `x_kpc`.
const UNITS: [&str; 17] = [
    "msun", "msol", "kg", "g", "mpc", "kpc", "pc", "au", "km", "cm", "m", "kms", "kmps", "cms",
    "ms", "mps", "code",
];

/// For each name, the index into [`QUANTITIES`](super::QUANTITIES) that it stands for.
pub(super) fn quantities(names: &[&str]) -> Vec<Option<usize>> {
    let of = |object| Vec::from_iter(names.iter().map(|name| quantity(name, object)));
    // A catalog may also list other objects, such as each galaxy's halo. The object whose position
    // has no prefix is the one to read; failing that, the first in `OBJECTS`.
    let mut found = of("");
    if !found.contains(&Some(POSITION)) {
        let text = names.concat().to_lowercase();
        let mut readings = (OBJECTS.into_iter().filter(|object| text.contains(object))).map(of);
        found = (readings.find(|found| found.contains(&Some(POSITION)))).unwrap_or(found);
    }
    // A column called `mass` is the mass, whatever other masses the catalog has.
    let is_plain = |name: &str| ["m", "mass", "masses"].contains(&simplify(name).as_str());
    if names.iter().any(|name| is_plain(name)) {
        for (quantity, name) in found.iter_mut().zip(names) {
            quantity.take_if(|quantity| *quantity == MASS && !is_plain(name));
        }
    }
    found
}

/// Whether an unknown name may stand for the mass, or for its logarithm or a part of it.
pub(super) fn may_be_mass(name: &str) -> bool {
    let words = "mass weight msun logm mvir mstar mtot mgas mdm mbh msub mpeak mcrit m200 m500";
    let name = simplify(name);
    words.split(' ').any(|word| name.contains(word))
}

/// Whether an unknown name may stand for a velocity, or for a momentum or an offset.
pub(super) fn may_be_velocity(name: &str) -> bool {
    let name = simplify(name);
    name.starts_with('v')
        || name.contains("vel")
        || name.contains("speed")
        || ["u", "w", "px", "py", "pz", "dx", "dy", "dz"].contains(&name.as_str())
}

/// Lower-case letters and digits, without a column number before or `/unit` after.
pub(super) fn simplify(name: &str) -> String {
    let name = name.split('/').next().unwrap_or(name);
    let name = match name.split_once([':', '.', '_']) {
        Some((number, rest)) if number.parse::<u32>().is_ok() => rest,
        _ => name,
    };
    let letters = name.chars().filter(|letter| letter.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

fn quantity(name: &str, object: &str) -> Option<usize> {
    let known = |name: &str| {
        let name = simplify(name);
        look_up(&name)
            .or_else(|| look_up(name.strip_prefix(object).filter(|_| !object.is_empty())?))
    };
    known(name).or_else(|| {
        let cuts = name.match_indices(['_', ' ']).rev().take(3);
        let mut cuts = cuts.map(|(at, _)| name.split_at(at));
        cuts.find_map(|(name, unit)| {
            UNITS
                .contains(&simplify(unit).as_str())
                .then(|| known(name))?
        })
    })
}

fn look_up(name: &str) -> Option<usize> {
    if MASS_NAMES.contains(&name) {
        return Some(MASS);
    }
    let mut axes = [('x', '0'), ('y', '1'), ('z', '2')].into_iter().enumerate();
    axes.find_map(|(axis, (letter, digit))| {
        let indexed = name.strip_suffix(digit).filter(|word| word.len() > 1);
        let words = [
            name.strip_suffix(letter),
            name.strip_prefix(letter),
            indexed,
        ];
        words.into_iter().flatten().find_map(|word| {
            let position = POSITION_WORDS.contains(&word).then_some(POSITION + axis);
            position.or(VELOCITY_WORDS.contains(&word).then_some(VELOCITY + axis))
        })
    })
}
