//! The force field: from the options, and from what the files hold.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;

use corpuscle::md::{self, Mixing, Truncation};
use corpuscle_io::atoms::Atoms;
use serde::{Deserialize, Serialize};

use super::molecules::{Accuracy, Molecules};
use super::tables::Tables;
use super::{Units, coefficients, record};
use crate::input::find_type;
use crate::{Error, Result};

/// What acts between atoms. Whatever is not set comes from `files`, or else from the input: the `Pair Coeffs` of LAMMPS
/// data, or the force field of the run that wrote it. Without those it is a plainly truncated
/// Lennard-Jones potential with ε = σ = 1.
#[derive(Clone, Debug, Default)]
pub struct ForceFieldSettings {
    /// Files of LAMMPS's commands that describe the force field, read one after another.
    pub files: Vec<PathBuf>,
    /// Where the potential ends, for pairs without a cutoff of their own.
    pub cutoff: Option<f64>,
    /// The depth of the Lennard-Jones well, for all types without `pairs`.
    pub epsilon: Option<f64>,
    /// The distance at which it is zero, likewise.
    pub sigma: Option<f64>,
    /// A, ρ and C of A exp(−r/ρ) − C/r⁶, in place of Lennard-Jones.
    pub buckingham: Option<[f64; 3]>,
    /// Coefficients for one type or two.
    pub pairs: Vec<PairCoefficients>,
    /// Keeps the file's coefficients even where `epsilon`, `sigma` or `buckingham` is set.
    pub file_coefficients: bool,
    /// The mean of σ for unlike types; by default geometric for LAMMPS's coefficients, else arithmetic.
    pub mixing: Option<Mixing>,
    /// How the potential ends.
    pub truncation: Option<Truncation>,
    /// Adds to energy and pressure what lies beyond the cutoff in a uniform fluid.
    pub tail_corrections: bool,
    /// By default those that the file names, or else `lj`.
    pub units: Option<Units>,
    /// The relative rms error of the forces by Ewald's sum, in place of `kspace_style`'s accuracy.
    pub ewald_tolerance: Option<f64>,
    /// Fixes the bonds and the angle of each water at their coefficients' sizes.
    pub rigid_water: bool,
    /// Likewise each bond to hydrogen.
    pub fix_hydrogen: bool,
}

/// The potential between two types. As text it is `A=1,1` or `A,B=1.5,0.8`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PairCoefficients {
    /// Their names or numbers.
    pub types: [String; 2],
    /// ε and σ, or A, ρ and C; then any cutoff of their own.
    pub values: Vec<f64>,
}

impl FromStr for PairCoefficients {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (types, numbers) = (text.rsplit_once('='))
            .ok_or("expected one type or two, `=`, and coefficients, as in A,B=1.5,0.8")?;
        let (first, second) = types.split_once(',').unwrap_or((types, types));
        let number = |text: &str| {
            let value = text
                .trim()
                .parse()
                .ok()
                .filter(|value: &f64| value.is_finite());
            value.ok_or_else(|| format!("`{text}` is not a finite number"))
        };
        Ok(Self {
            types: [first, second].map(|name| name.trim().to_owned()),
            values: numbers.split(',').map(number).collect::<Result<_, _>>()?,
        })
    }
}

impl ForceFieldSettings {
    pub(super) fn check(&self) -> Result<()> {
        ensure_settings!(
            self.buckingham.is_none()
                || self.epsilon.or(self.sigma).is_none() && self.mixing.is_none(),
            "--epsilon, --sigma and --mixing are for Lennard-Jones, not --buckingham"
        );
        Ok(())
    }

    pub(super) fn changes_coefficients(&self) -> bool {
        self.epsilon.or(self.sigma).is_some() || self.buckingham.is_some() || !self.pairs.is_empty()
    }

    /// Whether they give every type its coefficients, so that the file's are not needed.
    fn are_complete(&self, atoms: &Atoms) -> bool {
        let is_given = |index: usize| {
            let is_own = |name: &String| find_type(atoms, name).is_ok_and(|found| found == index);
            self.pairs.iter().any(|pair| pair.types.iter().all(is_own))
        };
        let are_given = !self.pairs.is_empty() && (0..atoms.type_names.len()).all(is_given);
        self.buckingham.is_some() || self.epsilon.and(self.sigma).is_some() || are_given
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    LennardJones,
    Buckingham,
    Morse,
    Table,
    Embedded,
}

impl Form {
    pub fn coefficients(self) -> &'static [&'static str] {
        match self {
            Self::LennardJones => &["ε", "σ"],
            Self::Buckingham => &["A", "ρ", "C"],
            Self::Morse => &["D", "a", "r₀"],
            Self::Table => &["table"],
            Self::Embedded => &[],
        }
    }
}

/// A run's potential, as its checkpoint keeps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ForceField {
    pub form: Form,
    /// For the types that have no coefficients of their own.
    pub common: Option<Vec<f64>>,
    /// Zero if it is not yet known.
    pub cutoff: f64,
    /// Once the field is settled: by the types' names, sorted, and each pair once.
    pub pairs: Vec<PairCoefficients>,
    pub mixing: Mixing,
    pub truncation: Truncation,
    pub tail_corrections: bool,
    pub units: Units,
    /// Whether it came from LAMMPS data, so that the user has never typed it.
    pub is_from_file: bool,
    #[serde(default, skip_serializing_if = "Tables::is_empty")]
    pub tables: Tables,
    /// If it came from LAMMPS's commands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub molecules: Option<Molecules>,
}

/// Coefficients and a cutoff for each pair of the file's types, the lower first.
pub type PairTable = HashMap<[usize; 2], (Vec<f64>, f64)>;

impl ForceField {
    pub fn plain(form: Form, common: Option<Vec<f64>>) -> Self {
        Self {
            form,
            common,
            cutoff: 0.0,
            pairs: Vec::new(),
            mixing: Mixing::Arithmetic,
            truncation: Truncation::Plain,
            tail_corrections: false,
            units: Units::Lj,
            is_from_file: false,
            tables: Tables::default(),
            molecules: None,
        }
    }

    /// What the file holds, unless the settings replace all of its coefficients.
    pub fn of_file(atoms: &Atoms, asked: &ForceFieldSettings) -> Result<Option<Self>> {
        ensure!(
            !asked.file_coefficients
                || !atoms.pair_coefficients.is_empty()
                || atoms.settings.is_some(),
            "there are no `Pair Coeffs` to take"
        );
        let is_replaced = asked.are_complete(atoms) && !asked.file_coefficients;
        if atoms.settings.is_some() {
            return record::force_field_of(atoms)
                .or_else(|error| is_replaced.then_some(None).ok_or(error));
        }
        if is_replaced {
            return Ok(None);
        }
        coefficients::of_lammps_data(atoms, asked)
    }

    /// The `inherited` field, with what the settings change.
    pub fn new(asked: &ForceFieldSettings, inherited: Option<Self>, atoms: &Atoms) -> Result<Self> {
        let units = match (asked.units, &atoms.units) {
            (Some(units), _) => units,
            (None, Some(name)) => (name.parse()).map_err(|problem| {
                Error::Input(format!("{problem}; --units lj runs it with no conversion"))
            })?,
            (None, None) => inherited.as_ref().map_or(Units::Lj, |field| field.units),
        };
        if inherited.is_none() && !asked.are_complete(atoms) {
            let advice = "give --epsilon and --sigma, or a --pair for each type";
            ensure!(
                units == Units::Lj,
                "it is in {units} units and has no `Pair Coeffs`: {advice}"
            );
            ensure!(
                asked.sigma.is_some() || atoms.diameters.iter().all(|&diameter| diameter == 1.0),
                "its atoms have diameters of their own, which md does not use: {advice}"
            );
        }
        let mut field = inherited.unwrap_or(Self::plain(Form::LennardJones, Some(vec![1.0; 2])));
        field.units = units;
        field.mixing = asked.mixing.unwrap_or(field.mixing);
        field.truncation = asked.truncation.unwrap_or(field.truncation);
        field.tail_corrections |= asked.tail_corrections;
        field.cutoff = asked.cutoff.unwrap_or(field.cutoff);
        ensure_settings!(
            field.tables.is_empty() || asked.pairs.is_empty(),
            "--pair cannot change a potential from a table"
        );
        field.change_common(asked);
        field.change_molecules(asked)?;

        // A type without atoms is missing from XYZ.
        field.pairs.retain(|pair| {
            pair.types
                .iter()
                .all(|name| atoms.type_names.contains(name))
        });
        let mut pairs = std::collections::BTreeMap::new();
        for pair in field.pairs.iter().chain(&asked.pairs) {
            let (name, count) = (pair.types.join(","), field.form.coefficients().len());
            ensure!(
                [count, count + 1].contains(&pair.values.len()),
                "the pair {name} needs {count} coefficients, and may have a cutoff after them"
            );
            ensure!(
                pair.values.iter().all(|&value| value >= 0.0)
                    && pair.values.get(count) != Some(&0.0),
                "the pair {name} has {:?}; none may be negative, and a cutoff not zero",
                pair.values
            );
            let [a, b] = [
                find_type(atoms, &pair.types[0])?,
                find_type(atoms, &pair.types[1])?,
            ];
            pairs.insert([a.min(b), a.max(b)], pair.values.clone());
        }
        field.pairs = Vec::from_iter(pairs.into_iter().map(|(types, values)| PairCoefficients {
            types: types.map(|index| atoms.type_names[index].clone()),
            values,
        }));
        ensure_settings!(
            field.cutoff > 0.0,
            "md needs --cutoff, as the file gives none"
        );
        Ok(field)
    }

    /// Coefficients that are given for all types replace the inherited ones, unless they only
    /// repeat them.
    fn change_common(&mut self, asked: &ForceFieldSettings) {
        let (form, given) = match asked.buckingham {
            Some(values) => (Form::Buckingham, values.map(Some).to_vec()),
            None if asked.epsilon.or(asked.sigma).is_none() => return,
            None => (Form::LennardJones, vec![asked.epsilon, asked.sigma]),
        };
        if form != self.form {
            (self.form, self.common, self.pairs, self.tables) =
                (form, None, Vec::new(), Tables::default());
        }
        let earlier = self.common.clone();
        let common = self.common.get_or_insert(vec![1.0; given.len()]);
        for (index, value) in given.into_iter().enumerate() {
            let Some(value) = value else { continue };
            common[index] = value;
            if !asked.file_coefficients
                && earlier
                    .as_ref()
                    .is_none_or(|earlier| earlier[index] != value)
            {
                let values = self
                    .pairs
                    .iter_mut()
                    .filter_map(|pair| pair.values.get_mut(index));
                values.for_each(|own| *own = value);
            }
        }
    }

    fn change_molecules(&mut self, asked: &ForceFieldSettings) -> Result<()> {
        if let Some(tolerance) = asked.ewald_tolerance {
            let law = self
                .molecules
                .as_mut()
                .and_then(|molecules| molecules.coulomb.as_mut());
            // A script may give it for every system, charged or not.
            law.into_iter()
                .flat_map(|law| &mut law.accuracy)
                .for_each(|accuracy| *accuracy = Accuracy::Relative(tolerance));
        }
        ensure_settings!(
            self.molecules.is_some() || !asked.rigid_water && !asked.fix_hydrogen,
            "--rigid-water and --fix-hydrogen need --settings, for the sizes of the bonds"
        );
        if let Some(molecules) = &mut self.molecules {
            molecules.has_rigid_water |= asked.rigid_water;
            molecules.has_fixed_hydrogen |= asked.fix_hydrogen;
        }
        Ok(())
    }

    pub fn has_same_forces(&self, other: &Self) -> bool {
        let is_from_file = other.is_from_file;
        *other
            == Self {
                is_from_file,
                ..self.clone()
            }
    }

    /// For every pair of these `types`, with unlike ones mixed where they have no coefficients.
    pub fn table(&self, atoms: &Atoms, types: &[usize]) -> Result<PairTable> {
        let count = self.form.coefficients().len();
        let entry = |values: &[f64]| {
            (
                values[..count].to_vec(),
                values.get(count).copied().unwrap_or(self.cutoff),
            )
        };
        let mut given = PairTable::new();
        for pair in &self.pairs {
            let [a, b] = [
                find_type(atoms, &pair.types[0])?,
                find_type(atoms, &pair.types[1])?,
            ];
            given.insert([a.min(b), a.max(b)], entry(&pair.values));
        }
        let own = |pair: [usize; 2]| match (given.get(&pair), &self.common) {
            (Some(own), _) => Ok(own.clone()),
            (None, Some(common)) => Ok(entry(common)),
            (None, None) => {
                let [a, b] = pair.map(|index| &atoms.type_names[index]);
                refuse!(
                    "the file has no coefficients for the types {a} and {b}: give --pair {a},{b}=…"
                )
            }
        };
        let mut table = PairTable::new();
        for (&a, &b) in types
            .iter()
            .flat_map(|a| types.iter().filter(move |b| a <= b).map(move |b| (a, b)))
        {
            // Only Lennard-Jones has a mixing rule.
            let (values, cutoff) = if given.contains_key(&[a, b]) || self.form != Form::LennardJones
            {
                own([a, b])?
            } else {
                let ((first, near), (second, far)) = (own([a, a])?, own([b, b])?);
                let epsilon = Mixing::Geometric.mean(first[0], second[0]);
                (
                    vec![epsilon, self.mixing.mean(first[1], second[1])],
                    self.mixing.mean(near, far),
                )
            };
            ensure!(
                self.form != Form::Buckingham || values[1] > 0.0,
                "Buckingham's ρ must be positive"
            );
            table.insert([a, b], (values, cutoff));
        }
        Ok(table)
    }

    /// `kinds` has the file's type for each of the simulation's.
    pub fn for_kinds<P>(
        &self,
        table: &PairTable,
        kinds: &[usize],
        potential: impl Fn(&[f64]) -> P,
    ) -> md::ForceField<P> {
        let mut field = md::ForceField::by_pairs();
        for (a, &first) in (0..).zip(kinds) {
            for (b, &second) in (0..=a).zip(kinds) {
                let (values, cutoff) = &table[&[first.min(second), first.max(second)]];
                field = field.pair([a, b], potential(values), *cutoff);
            }
        }
        field
            .truncation(self.truncation)
            .tail_corrections(self.tail_corrections)
    }

    /// In words, for the user.
    pub fn describe(&self, atoms: &Atoms) -> String {
        const MAX_LISTED: usize = 6;
        let list = |values: &[f64]| {
            let names = self.form.coefficients().iter().chain(&["cutoff"]);
            Vec::from_iter(
                names
                    .zip(values)
                    .map(|(name, value)| format!("{name} = {value}")),
            )
            .join(", ")
        };
        let mut parts = Vec::from_iter(
            self.pairs
                .iter()
                .take(MAX_LISTED)
                .map(|pair| format!("{} for {}", list(&pair.values), pair.types.join("–"))),
        );
        if self.pairs.len() > MAX_LISTED {
            parts.push(format!("{} more pairs", self.pairs.len() - MAX_LISTED));
        }
        let own = self
            .pairs
            .iter()
            .filter(|pair| pair.types[0] == pair.types[1])
            .count();
        if let Some(common) = self
            .common
            .as_ref()
            .filter(|common| !common.is_empty() && own < atoms.type_names.len().max(1))
        {
            parts.push(
                list(common)
                    + if parts.is_empty() {
                        ""
                    } else {
                        " for the rest"
                    },
            );
        }
        if self.form == Form::LennardJones && !self.pairs.is_empty() && atoms.type_names.len() > 1 {
            parts.push(format!("{:?} mixing", self.mixing).to_lowercase());
        }
        let form = [
            "Lennard-Jones",
            "Buckingham",
            "Morse",
            "tabulated",
            "embedded atoms",
        ][self.form as usize];
        let origin = if self.is_from_file {
            " from the file"
        } else {
            ""
        };
        let end = match self.truncation {
            Truncation::Plain => "truncated",
            Truncation::Shifted => "shifted",
            _ => "force-shifted",
        };
        format!(
            "{form}{origin}{}{}; {end} at {}; units {}",
            if parts.is_empty() { "" } else { ", " },
            parts.join("; "),
            self.cutoff,
            self.units
        )
    }
}
