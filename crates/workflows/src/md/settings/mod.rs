//! The force field in LAMMPS's own words.
//!
//! This is no script interpreter. A command either describes the force field, or changes no physics and
//! is passed over, or is refused by its name and line.

mod bonded;
mod pairs;

use std::path::PathBuf;

use corpuscle::Ranks;
use corpuscle_io::atoms::force_field::{Command, read_commands};
use corpuscle_io::atoms::{Atoms, Format};

use self::bonded::BondedCommands;
use self::pairs::PairCommands;
use super::Units;
use super::force_field::ForceField;
use crate::input::type_number;
use crate::ranks::on_any;
use crate::{Context, Result};

/// Commands that only steer LAMMPS's own work or output, and those that are read beforehand.
const PASSED_OVER: &str = "atom_modify atom_style balance boundary comm_modify comm_style compute compute_modify \
    dimension dump dump_modify echo include info log neigh_modify neighbor newton package print processors \
    reset_timestep restart suffix thermo thermo_modify thermo_style timer timestep uncompute undump units \
    write_coeff write_data write_dump write_restart";

/// What to use in place of some commands and fixes.
const ADVICE: [(&str, &str); 8] = [
    ("run", "--steps"),
    ("minimize min_style", "--minimize"),
    ("velocity", "--temperature"),
    ("nvt temp/csvr temp/berendsen temp/rescale", "--rescale"),
    ("langevin", "--langevin"),
    ("npt nph press/berendsen", "--pressure"),
    ("setforce", "--freeze"),
    ("rigid rigid/small rigid/nve", "--rigid-water"),
];

/// Fails with an error that names the command's file and line.
macro_rules! require {
    ($command:expr, $condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($command.error(format!($($message)*)).into());
        }
    };
}
use require;

/// The error for a command that md does not have, by its first `words` arguments.
fn unknown(command: &Command, words: usize) -> crate::Error {
    let shown = &command.arguments[..words.min(command.arguments.len())];
    let key = shown.last().unwrap_or(&command.name);
    let advice = ADVICE.iter().find(|(names, _)| is_among(key, names));
    let advice = advice.map_or(String::new(), |(_, option)| {
        format!("; leave it out, and use {option}")
    });
    let whole =
        Vec::from_iter([&command.name].into_iter().chain(shown).map(String::as_str)).join(" ");
    command
        .error(format!("md does not have `{whole}`{advice}"))
        .into()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace()
        .any(|listed| listed.eq_ignore_ascii_case(word))
}

/// A style in lower case, without a suffix that only picks an implementation.
pub(super) fn plain_style(word: &str) -> String {
    let word = word.to_lowercase();
    let mut suffixes = [
        "/opt",
        "/omp",
        "/gpu",
        "/intel",
        "/kk",
        "/kk/device",
        "/kk/host",
    ]
    .into_iter();
    suffixes
        .find_map(|suffix| word.strip_suffix(suffix))
        .unwrap_or(&word)
        .to_owned()
}

fn lower_case(command: &Command) -> Vec<String> {
    command
        .arguments
        .iter()
        .map(|word| word.to_lowercase())
        .collect()
}

fn numbers(command: &Command, words: &[String]) -> Result<Vec<f64>> {
    words.iter().map(|word| Ok(command.number(word)?)).collect()
}

/// The types that commands can name.
struct Types<'a> {
    names: &'a [String],
    /// Each type's number. `None` where the file has only names, so that their order is chance.
    numbers: Option<Vec<usize>>,
}

impl<'a> Types<'a> {
    fn of_atoms(atoms: &'a Atoms) -> Self {
        let names = &atoms.type_names;
        let is_ordered = !matches!(atoms.format, Format::Xyz | Format::LammpsDump)
            || names.len() == 1
            || names.iter().all(|name| name.parse::<usize>().is_ok());
        Self {
            names,
            numbers: is_ordered.then(|| {
                (0..names.len())
                    .map(|index| type_number(atoms, index))
                    .collect()
            }),
        }
    }

    fn in_order(names: &'a [String]) -> Self {
        Self {
            names,
            numbers: Some((1..=names.len()).collect()),
        }
    }

    /// The indices that a label, a number or a range such as `2*5` or `2:5` stands for. A number that the
    /// file does not have stands for none.
    fn select(&self, command: &Command, word: &str) -> Result<Vec<usize>> {
        if word == "*" {
            return Ok((0..self.names.len()).collect());
        }
        if let Some(index) = self.names.iter().position(|name| name == word) {
            return Ok(vec![index]);
        }
        let (first, last) = word.split_once(['*', ':']).unwrap_or((word, word));
        let bound = |text: &str, open| {
            if text.is_empty() {
                Some(open)
            } else {
                text.parse().ok()
            }
        };
        let (Some(first), Some(last), Some(numbers)) =
            (bound(first, 1), bound(last, usize::MAX), &self.numbers)
        else {
            let names = self.names[..self.names.len().min(12)].join(", ");
            return Err(command
                .error(format!(
                    "there is no type `{word}`; the file names them {names}"
                ))
                .into());
        };
        Ok((0..numbers.len())
            .filter(|&index| (first..=last).contains(&numbers[index]))
            .collect())
    }
}

/// The commands of some files, one after another.
pub struct Settings(Vec<Command>);

impl Settings {
    /// `None` without files.
    pub fn read(paths: &[PathBuf]) -> Result<Option<Self>> {
        let commands: Vec<_> = paths.iter().map(read_commands).collect::<Result<_, _>>()?;
        Ok((!paths.is_empty()).then(|| Self(commands.concat())))
    }

    /// All that the commands are in or may read, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        let tables = self.0.iter().filter(|command| command.name == "pair_coeff");
        let tables = tables.flat_map(|command| {
            command
                .arguments
                .iter()
                .filter(|word| word.parse::<f64>().is_err())
                .flat_map(|word| command.file(word))
        });
        let mut files = Vec::from_iter(
            self.0
                .iter()
                .map(|command| command.path.clone())
                .chain(tables),
        );
        files.dedup();
        files
    }

    fn last(&self, name: &str) -> Option<&Command> {
        self.0.iter().rfind(|command| command.name == name)
    }

    pub fn atom_style(&self) -> Option<String> {
        self.last("atom_style")
            .map(|command| command.arguments.join(" "))
    }

    /// Along which axes space repeats, if they say.
    pub fn periodic(&self) -> Result<Option<[bool; 3]>> {
        let Some(command) = self.last("boundary") else {
            return Ok(None);
        };
        let words = lower_case(command);
        let is_known =
            |word: &String| word == "p" || word.chars().all(|letter| "fsm".contains(letter));
        require!(
            command,
            words.len() == 3 && words.iter().all(is_known),
            "expected three of p, f, s and m"
        );
        Ok(Some([0, 1, 2].map(|axis| words[axis] == "p")))
    }

    pub fn dimensions(&self) -> Result<usize> {
        let Some(command) = self.last("dimension") else {
            return Ok(3);
        };
        require!(
            command,
            command.arguments == ["2"] || command.arguments == ["3"],
            "expected 2 or 3"
        );
        Ok(if command.arguments == ["2"] { 2 } else { 3 })
    }

    pub fn time_step(&self) -> Result<Option<f64>> {
        self.last("timestep")
            .map(|command| Ok(command.number(&command.arguments.join(" "))?))
            .transpose()
    }

    fn units(&self, atoms: &Atoms, asked: Option<Units>) -> Result<Units> {
        let of_file = atoms.units.as_deref();
        let Some(command) = self.last("units") else {
            return asked.map_or_else(
                || of_file.unwrap_or("lj").parse().map_err(crate::Error::Input),
                Ok,
            );
        };
        let units: Units = command
            .arguments
            .join(" ")
            .parse()
            .map_err(|problem| command.error(problem))?;
        let other = asked
            .map(|asked| asked.to_string())
            .or(of_file.map(str::to_owned))
            .filter(|other| *other != units.to_string());
        require!(
            command,
            other.is_none(),
            "the units are {units} here, but {} for the atoms",
            other.unwrap_or_default()
        );
        Ok(units)
    }

    /// The force field for these atoms, whose masses and charges the commands may set too.
    pub fn force_field(
        &self,
        context: &Context,
        atoms: &mut Atoms,
        units: Option<Units>,
    ) -> Result<ForceField> {
        let (ranks, units) = (&context.ranks, self.units(atoms, units)?);
        atoms.units = Some(units.to_string());
        let (mut pairs, mut bonded) = (
            PairCommands::new(ranks, atoms, units)?,
            BondedCommands::default(),
        );
        let (mut masses, mut has_data) = (vec![None; atoms.type_names.len()], false);
        for command in &self.0 {
            let (words, lower) = (&command.arguments, lower_case(command));
            let is_used = !is_among(&command.name, PASSED_OVER) && command.name != "read_data";
            require!(
                command,
                !is_used || !words.iter().any(|word| word.contains('$')),
                "md has no variables: write their values"
            );
            match (
                &*command.name,
                &Vec::from_iter(lower.iter().map(String::as_str))[..],
            ) {
                ("neigh_modify", words)
                    if words.contains(&"exclude") || words.contains(&"include") =>
                {
                    return Err(unknown(command, words.len()));
                }
                ("read_data", [_, extras @ ..])
                    if !has_data && extras.chunks(2).all(|two| two[0].starts_with("extra/")) =>
                {
                    has_data = true
                }
                ("run", ["0", ..]) | ("fix", [_, "all", "nve"]) => {}
                ("mass", [_, mass]) => {
                    let mass = command.number(mass)?;
                    require!(command, mass > 0.0, "the mass must be positive");
                    Types::of_atoms(atoms)
                        .select(command, &words[0])?
                        .into_iter()
                        .for_each(|of| masses[of] = Some(mass));
                }
                ("set", [of @ ("type" | "atom"), _, "charge", charge]) => set_charge(
                    ranks,
                    atoms,
                    command,
                    *of == "type",
                    command.number(charge)?,
                )?,
                _ if !is_used
                    || pairs.take(command, atoms, &mut masses)?
                    || bonded.take(command, atoms)? => {}
                ("fix" | "set", _) => return Err(unknown(command, 3)),
                ("read_data" | "mass", _) => return Err(unknown(command, words.len())),
                _ => return Err(unknown(command, 0)),
            }
        }
        atoms.masses.resize(atoms.len(), f64::NAN);
        for (mass, &of) in atoms.masses.iter_mut().zip(&atoms.types) {
            *mass = masses[of as usize].unwrap_or(*mass);
        }
        let (mut field, mut molecules) = (pairs.finish(atoms)?, bonded.finish(ranks, atoms)?);
        molecules.coulomb = pairs.coulomb()?;
        if molecules.coulomb.is_none() && on_any(ranks, atoms.is_charged())? {
            context.note("the atoms have charges, which this pair style does not use");
        }
        field.molecules = Some(molecules);
        Ok(field)
    }
}

/// Of the atoms of some types, or else of one atom.
fn set_charge(
    ranks: &Ranks,
    atoms: &mut Atoms,
    command: &Command,
    by_type: bool,
    charge: f64,
) -> Result<()> {
    let word = &command.arguments[1];
    atoms.charges.resize(atoms.len(), 0.0);
    if !by_type {
        let atom = word
            .parse()
            .ok()
            .and_then(|id| atoms.ids.binary_search(&id).ok());
        require!(
            command,
            on_any(ranks, atom.is_some())?,
            "no atom has the id {word}"
        );
        atom.into_iter()
            .for_each(|atom| atoms.charges[atom] = charge);
        return Ok(());
    }
    let chosen = Types::of_atoms(atoms).select(command, word)?;
    let each = atoms.charges.iter_mut().zip(&atoms.types);
    each.filter(|&(_, &of)| chosen.contains(&(of as usize)))
        .for_each(|(slot, _)| *slot = charge);
    Ok(())
}
