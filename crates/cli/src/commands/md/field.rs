//! From options and a file's coefficients to a force field.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use corpuscle::Real;
use corpuscle::md::{self, Buckingham, ForceField, LennardJones, Potential};
use corpuscle_io::atoms::Atoms;

use super::physics::{Mixing, Physics, Truncation};
use crate::configuration::find_type;

/// Pair styles whose coefficients start with ε and σ of the 12-6 form, or with A, ρ and C.
const LENNARD_JONES_STYLES: [&str; 3] = ["lj/cut", "lj/smooth/linear", "lj/sf"];
const BUCKINGHAM_STYLES: [&str; 1] = ["buck"];

/// The file's coefficients, spelled as the values of `--pair`.
pub fn file_pairs(atoms: &Atoms, physics: &Physics) -> Result<Vec<String>> {
    ensure!(
        !atoms.pair_coefficients.is_empty(),
        "there are no `Pair Coeffs` to take"
    );
    let (known, count): (&[&str], _) = match physics.buckingham {
        Some(_) => (&BUCKINGHAM_STYLES, 3),
        None => (&LENNARD_JONES_STYLES, 2),
    };
    let pairs = atoms.pair_coefficients.iter().map(|row| {
        if let Some(style) = &row.style {
            let mut suffixes = known.iter().filter_map(|name| style.strip_prefix(name));
            let is_plain = |rest: &str| {
                ["", "/opt", "/omp", "/gpu", "/kk", "/intel"].contains(&rest)
                    || rest.starts_with("/coul/")
            };
            ensure!(
                suffixes.any(is_plain),
                "the `Pair Coeffs` are for the style {style}, not {}: give --pair instead",
                known[0]
            );
        }
        // Only a named style tells that a further number is a cutoff. Any after it is Coulomb's.
        let found = row.values.len();
        let most = if row.style.is_some() {
            count + 2
        } else {
            count
        };
        ensure!(
            (count..=most).contains(&found),
            "a row of `Pair Coeffs` has {found} numbers, not {count}: name its style, as in \
             `Pair Coeffs # {}`, or give --pair instead",
            known[0]
        );
        let values: Vec<_> = row
            .values
            .iter()
            .take(count + 1)
            .map(|x| format!("{x:?}"))
            .collect();
        Ok(format!(
            "{},{}={}",
            row.types[0] + 1,
            row.types[1] + 1,
            values.join(",")
        ))
    });
    pairs.collect()
}

/// `N` coefficients and a cutoff for pairs of the file's types, the lower first.
struct Table<const N: usize> {
    common: ([f64; N], f64),
    given: HashMap<[usize; 2], ([f64; N], f64)>,
}

impl<const N: usize> Table<N> {
    fn new(physics: &Physics, atoms: &Atoms, common: ([f64; N], f64)) -> Result<Self> {
        let mut given = HashMap::new();
        for pair in physics.file_pairs.iter().chain(&physics.pairs) {
            let [a, b] = pair.types.each_ref().map(|name| find_type(atoms, name));
            let ((a, b), name) = ((a?, b?), pair.types.join(","));
            let (values, cutoff) = match pair.values.split_first_chunk::<N>() {
                Some((values, [])) => (*values, common.1),
                Some((values, &[cutoff])) => (*values, cutoff),
                _ => bail!(
                    "the pair {name} needs {N} coefficients, and may have a cutoff after them"
                ),
            };
            ensure!(
                values.iter().all(|&value| value >= 0.0) && cutoff > 0.0,
                "the pair {name} has {:?}; none may be negative, and a cutoff not zero",
                pair.values
            );
            given.insert([a.min(b), a.max(b)], (values, cutoff));
        }
        Ok(Self { common, given })
    }

    fn get(&self, a: usize, b: usize) -> Option<([f64; N], f64)> {
        self.given.get(&[a.min(b), a.max(b)]).copied()
    }

    /// `kinds` has the file's type for each of the simulation's, and `fallback` the entry of two
    /// types that have none.
    fn field<P: Potential>(
        &self,
        physics: &Physics,
        kinds: &[usize],
        potential: impl Fn([f64; N]) -> P,
        fallback: impl Fn(usize, usize) -> ([f64; N], f64),
    ) -> ForceField<P> {
        let mut field = ForceField::by_pairs();
        for (a, &first) in (0..).zip(kinds) {
            for (b, &second) in (0..=a).zip(kinds) {
                let (values, cutoff) = self
                    .get(first, second)
                    .unwrap_or_else(|| fallback(first, second));
                field = field.pair([a, b], potential(values), cutoff);
            }
        }
        let truncation = match physics.truncation {
            Truncation::Plain => md::Truncation::Plain,
            Truncation::Shifted => md::Truncation::Shifted,
            Truncation::ForceShifted => md::Truncation::ForceShifted,
        };
        field
            .truncation(truncation)
            .tail_corrections(physics.tail_corrections)
    }
}

pub fn lennard_jones<T: Real>(
    physics: &Physics,
    cutoff: f64,
    atoms: &Atoms,
    kinds: &[usize],
) -> Result<ForceField<LennardJones<T>>> {
    let table = Table::new(physics, atoms, ([physics.epsilon, physics.sigma], cutoff))?;
    let geometric = |a: f64, b: f64| if a == b { a } else { (a * b).sqrt() };
    let mean = |a: f64, b: f64| match physics.mixing {
        Mixing::Arithmetic => a.midpoint(b),
        Mixing::Geometric => geometric(a, b),
    };
    let mixed = |a, b| {
        let [(a, near), (b, far)] = [a, b].map(|of| table.get(of, of).unwrap_or(table.common));
        ([geometric(a[0], b[0]), mean(a[1], b[1])], mean(near, far))
    };
    let potential = |[epsilon, sigma]: [f64; 2]| LennardJones::new(epsilon, sigma);
    Ok(table.field(physics, kinds, potential, mixed))
}

/// It has no mixing rule, so `common` holds for every pair without its own coefficients.
pub fn buckingham<T: Real>(
    physics: &Physics,
    common: ([f64; 3], f64),
    atoms: &Atoms,
    kinds: &[usize],
) -> Result<ForceField<Buckingham<T>>> {
    let table = Table::new(physics, atoms, common)?;
    let mut all = table.given.values().chain([&common]);
    ensure!(
        all.all(|(values, _)| values[1] > 0.0),
        "Buckingham's ρ must be positive"
    );
    let potential = |[a, rho, c]: [f64; 3]| Buckingham::new(a, rho, c);
    Ok(table.field(physics, kinds, potential, |_, _| common))
}
