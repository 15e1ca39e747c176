//! The commands for what acts between all atoms: `pair_style` and its kin, and `kspace_style`.

use std::collections::BTreeMap;

use corpuscle::Ranks;
use corpuscle::md::{Mixing, Truncation};
use corpuscle_io::atoms::Atoms;
use corpuscle_io::atoms::force_field::{Command, MetalFormat, read_metal, read_pair_table};

use super::{Types, is_among, lower_case, numbers, plain_style, require, unknown};
use crate::Result;
use crate::md::force_field::{ForceField, Form};
use crate::md::molecules::{Accuracy, CoulombLaw};
use crate::md::tables::{Element, Tables};
use crate::md::{PairCoefficients, Units};

/// What a style has besides charges.
#[derive(Clone, Copy, PartialEq)]
enum Potential {
    None,
    Formula(Form),
    Table,
    Metal(MetalFormat),
}

#[derive(Clone)]
struct Style {
    command: Command,
    name: String,
    /// Whether it is the only style of a hybrid, so that coefficients repeat its name.
    is_hybrid: bool,
    potential: Potential,
    cutoff: f64,
    /// That of the charges, and whether a mesh adds the rest.
    charges: Option<(f64, bool)>,
}

impl Style {
    fn new(command: &Command) -> Result<Self> {
        let is_hybrid = command
            .arguments
            .first()
            .is_some_and(|word| is_among(word, "hybrid hybrid/overlay"));
        let named = 1 + usize::from(is_hybrid);
        let name = plain_style(command.arguments.get(named - 1).map_or("", String::as_str));
        let (base, coulomb) = name
            .split_once("coul/")
            .map_or((&*name, ""), |(base, rest)| {
                (base.trim_end_matches('/'), rest)
            });
        let potential = match (base, coulomb) {
            ("lj/cut", "" | "cut" | "long") | ("lj/smooth/linear", "") => {
                Potential::Formula(Form::LennardJones)
            }
            ("buck", "" | "cut" | "long") => Potential::Formula(Form::Buckingham),
            ("morse", "") => Potential::Formula(Form::Morse),
            ("", "cut" | "long") | ("zero" | "none", "") => Potential::None,
            ("table", "") => Potential::Table,
            ("eam", "") => Potential::Metal(MetalFormat::Funcfl),
            ("eam/alloy", "") => Potential::Metal(MetalFormat::Setfl),
            ("eam/fs", "") => Potential::Metal(MetalFormat::FinnisSinclair),
            _ => return Err(unknown(command, named)),
        };
        let rest = &command.arguments[named..];
        let cutoffs = match (potential, rest) {
            // How LAMMPS interpolates a table does not matter here.
            (Potential::Table, [_, _]) | (Potential::Metal(_), []) => vec![0.0],
            (Potential::None, _) if coulomb.is_empty() => vec![1.0],
            _ if rest
                .iter()
                .any(|word| word.starts_with(char::is_alphabetic)) =>
            {
                return Err(unknown(command, usize::MAX));
            }
            _ => {
                let (cutoffs, most) = (
                    numbers(command, rest)?,
                    1 + usize::from(!coulomb.is_empty()),
                );
                require!(
                    command,
                    (1..=most).contains(&cutoffs.len())
                        && cutoffs.iter().all(|&cutoff| cutoff > 0.0),
                    "{name} takes a positive cutoff"
                );
                cutoffs
            }
        };
        let charges =
            (!coulomb.is_empty()).then_some((cutoffs[cutoffs.len() - 1], coulomb == "long"));
        Ok(Self {
            command: command.clone(),
            name,
            is_hybrid,
            potential,
            cutoff: cutoffs[0],
            charges,
        })
    }
}

pub struct PairCommands {
    units: Units,
    /// Whether each type has atoms. Force fields list hundreds that have none.
    is_used: Vec<bool>,
    style: Option<Style>,
    /// The lower type first.
    rows: BTreeMap<[usize; 2], Vec<f64>>,
    tables: Tables,
    mixing: Mixing,
    is_shifted: bool,
    has_tail: bool,
    dielectric: f64,
    kspace: Option<(Command, f64)>,
}

impl PairCommands {
    pub fn new(ranks: &Ranks, atoms: &Atoms, units: Units) -> Result<Self> {
        let mut counts = vec![0u64; atoms.type_names.len()];
        atoms.types.iter().for_each(|&of| counts[of as usize] += 1);
        ranks.sum(&mut counts)?;
        Ok(Self {
            units,
            is_used: counts.into_iter().map(|count| count > 0).collect(),
            style: None,
            rows: BTreeMap::new(),
            tables: Tables::default(),
            mixing: Mixing::Geometric,
            is_shifted: false,
            has_tail: false,
            dielectric: 1.0,
            kspace: None,
        })
    }

    /// Whether the command is one of these. A metal's file sets `masses`, as in LAMMPS.
    pub fn take(
        &mut self,
        command: &Command,
        atoms: &Atoms,
        masses: &mut [Option<f64>],
    ) -> Result<bool> {
        let words = lower_case(command);
        match (&*command.name, &words[..]) {
            ("pair_style", _) => {
                let style = Style::new(command)?;
                if self.style.as_ref().is_some_and(|earlier| earlier.name != style.name) {
                    (self.rows, self.tables) = Default::default();
                }
                self.style = Some(style);
            }
            ("pair_coeff", _) => self.take_coefficients(command, atoms, masses)?,
            ("pair_modify", _) => {
                for (place, two) in words.chunks(2).enumerate() {
                    match (&*two[0], two.get(1).map(String::as_str)) {
                        ("mix", Some("geometric")) => self.mixing = Mixing::Geometric,
                        ("mix", Some("arithmetic")) => self.mixing = Mixing::Arithmetic,
                        ("shift", Some(answer @ ("yes" | "no"))) => self.is_shifted = answer == "yes",
                        ("tail", Some(answer @ ("yes" | "no"))) => self.has_tail = answer == "yes",
                        ("table" | "tabinner" | "neigh/trim", Some(_)) => {}
                        _ => return Err(unknown(command, 2 * place + 2)),
                    }
                }
            }
            ("dielectric", [value]) => {
                self.dielectric = command.number(value)?;
                require!(command, self.dielectric > 0.0, "the dielectric constant must be positive");
            }
            ("kspace_style", [none]) if none == "none" => self.kspace = None,
            ("kspace_style", [style, accuracy]) if is_among(&plain_style(style), "ewald pppm pppm/cg pppm/stagger") => {
                self.kspace = Some((command.clone(), command.number(accuracy)?.abs()));
            }
            // These only tune LAMMPS's own mesh.
            ("kspace_modify", _) if words.iter().all(|word| word.parse::<f64>().is_ok() || is_among(word, "mesh order gewald diff ad ik minorder overlap collective fftbench yes no")) => {}
            ("kspace_style" | "kspace_modify" | "dielectric", _) => return Err(unknown(command, usize::MAX)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn take_coefficients(
        &mut self,
        command: &Command,
        atoms: &Atoms,
        masses: &mut [Option<f64>],
    ) -> Result<()> {
        let style = self
            .style
            .clone()
            .ok_or_else(|| command.error("`pair_style` must come first"))?;
        let ([first, second, words @ ..], types) = (&command.arguments[..], Types::of_atoms(atoms))
        else {
            return Err(command
                .error("expected two types and their coefficients")
                .into());
        };
        let words = match words {
            [name, rest @ ..] if style.is_hybrid && plain_style(name) == style.name => rest,
            _ if style.is_hybrid => return Err(unknown(command, 3)),
            _ => words,
        };
        let used = |word| {
            Ok::<_, crate::Error>(Vec::from_iter(
                types
                    .select(command, word)?
                    .into_iter()
                    .filter(|&of| self.is_used[of]),
            ))
        };
        let (firsts, seconds) = (used(first)?, used(second)?);
        let values = match (style.potential, words) {
            (Potential::None, _) => return Ok(()),
            (Potential::Formula(_), _) => self
                .checked(&style, numbers(command, words)?)
                .map_err(|problem| command.error(problem))?,
            (Potential::Table, [file, keyword, cutoff @ ..]) if cutoff.len() < 2 => {
                let table = read_pair_table(command.file(file)?, keyword)?;
                let factor = self
                    .units
                    .energy_of(table.units.as_deref())
                    .map_err(|problem| command.error(problem))?;
                let end = table.rows[table.rows.len() - 1][0];
                let cutoff = numbers(command, cutoff)?.first().copied().unwrap_or(end);
                require!(
                    command,
                    cutoff <= end * (1.0 + 1e-6),
                    "the table ends at {end}, before the cutoff"
                );
                self.tables.pairs.push(
                    table
                        .rows
                        .iter()
                        .map(|&[r, energy, force]| [r, factor * energy, factor * force])
                        .collect(),
                );
                vec![(self.tables.pairs.len() - 1) as f64, cutoff]
            }
            (Potential::Table, _) => {
                return Err(command
                    .error("expected a file, a section of it, and perhaps a cutoff")
                    .into());
            }
            (Potential::Metal(format), [file, elements @ ..]) => {
                let metal = read_metal(command.file(file)?, format)?;
                let tag = metal
                    .units
                    .as_deref()
                    .or((format == MetalFormat::Funcfl).then_some("metal"));
                let factor = self
                    .units
                    .energy_of(tag)
                    .map_err(|problem| command.error(problem))?;
                if format != MetalFormat::Funcfl {
                    self.tables = Tables::default();
                }
                let first = self.tables.elements.len();
                self.tables
                    .elements
                    .extend(Element::all_of(&metal, format, factor));
                for of in firsts.into_iter().filter(|of| seconds.contains(of)) {
                    let index = match format {
                        MetalFormat::Funcfl => 0,
                        _ => find_element(
                            command,
                            &types,
                            of,
                            elements,
                            &Vec::from_iter(metal.elements.iter().map(|element| &*element.name)),
                        )?,
                    };
                    masses[of] = Some(metal.elements[index].mass);
                    self.tables
                        .of_types
                        .insert(atoms.type_names[of].clone(), first + index);
                }
                return Ok(());
            }
            (Potential::Metal(_), []) => return Err(command.error("expected a file").into()),
        };
        // As in LAMMPS, ranges set only the pairs whose first type is not the higher.
        let is_single = !first.contains('*') && !second.contains('*');
        for (a, &b) in firsts
            .into_iter()
            .flat_map(|a| seconds.iter().map(move |b| (a, b)))
        {
            if a <= b || is_single {
                self.rows.insert([a.min(b), a.max(b)], values.clone());
            }
        }
        Ok(())
    }

    /// A formula's coefficients and any cutoff.
    fn checked(&self, style: &Style, mut values: Vec<f64>) -> Result<Vec<f64>, String> {
        let Potential::Formula(form) = style.potential else {
            return Ok(values);
        };
        let (names, is_cut) = (
            form.coefficients(),
            style.charges.is_some_and(|(_, has_mesh)| !has_mesh),
        );
        if !(names.len()..=names.len() + 1 + usize::from(is_cut)).contains(&values.len()) {
            return Err(format!(
                "{} takes {} and perhaps a cutoff, not {} numbers",
                style.name,
                names.join(", "),
                values.len()
            ));
        }
        if is_cut
            && values.len() > names.len()
            && values.last() != style.charges.map(|(cutoff, _)| cutoff).as_ref()
        {
            return Err("md has one cutoff for the charges of all types".into());
        }
        values.truncate(names.len() + 1);
        Ok(values)
    }

    /// The commands' coefficients, over those in the file.
    pub fn finish(&mut self, atoms: &Atoms) -> Result<ForceField> {
        let Some(style) = self.style.clone() else {
            refuse!("the settings have no `pair_style`");
        };
        let (command, used) = (
            &style.command,
            Vec::from_iter((0..self.is_used.len()).filter(|&of| self.is_used[of])),
        );
        let mut field = match style.potential {
            Potential::None => ForceField::plain(Form::LennardJones, Some(vec![0.0, 1.0])),
            Potential::Formula(form) => ForceField::plain(form, None),
            Potential::Table => ForceField::plain(Form::Table, None),
            Potential::Metal(_) => ForceField::plain(Form::Embedded, Some(Vec::new())),
        };
        for row in atoms
            .pair_coefficients
            .iter()
            .filter(|_| matches!(style.potential, Potential::Formula(_)))
        {
            let [a, b] = row.types.map(|of| of as usize);
            if self.is_used[a] && self.is_used[b] && !self.rows.contains_key(&[a.min(b), a.max(b)])
            {
                let family =
                    |name: &str| plain_style(name).split("/coul").next().map(str::to_owned);
                let other = row.style.as_ref().filter(|name| {
                    !name.starts_with("hybrid") && family(name) != family(&style.name)
                });
                require!(
                    command,
                    other.is_none(),
                    "the data's `Pair Coeffs` are for {}",
                    other.map_or("", String::as_str)
                );
                let values = self
                    .checked(&style, row.values.clone())
                    .map_err(|problem| {
                        command.error(format!("in the data's `Pair Coeffs`: {problem}"))
                    })?;
                self.rows.insert([a.min(b), a.max(b)], values);
            }
        }
        for (a, &b) in used
            .iter()
            .flat_map(|&a| used.iter().filter(move |&&b| a <= b).map(move |b| (a, b)))
        {
            let is_set = match style.potential {
                Potential::None => true,
                Potential::Metal(_) => {
                    a != b || self.tables.of_types.contains_key(&atoms.type_names[a])
                }
                _ => self.rows.contains_key(&[a, b]) || a != b && field.form == Form::LennardJones,
            };
            require!(
                command,
                is_set,
                "there is no `pair_coeff` for the types {} and {}",
                atoms.type_names[a],
                atoms.type_names[b]
            );
        }
        let name = |(types, values): (&[usize; 2], &Vec<f64>)| PairCoefficients {
            types: types.map(|of| atoms.type_names[of].clone()),
            values: values.clone(),
        };
        field.pairs = self.rows.iter().map(name).collect();
        field.cutoff = match style.potential {
            Potential::Table => self
                .rows
                .values()
                .fold(0.0, |longest, row| row[1].max(longest)),
            Potential::Metal(_) => self.tables.cutoff(),
            _ => style.cutoff,
        };
        // LAMMPS shifts only formulas, and has tails only for two of them.
        field.truncation = match style.potential {
            _ if style.name == "lj/smooth/linear" => Truncation::ForceShifted,
            Potential::Formula(_) if self.is_shifted => Truncation::Shifted,
            _ => Truncation::Plain,
        };
        field.tail_corrections = self.has_tail
            && field.truncation != Truncation::ForceShifted
            && matches!(
                style.potential,
                Potential::Formula(Form::LennardJones | Form::Buckingham)
            );
        (field.mixing, field.units, field.is_from_file) = (self.mixing, self.units, true);
        field.tables = std::mem::take(&mut self.tables);
        Ok(field)
    }

    pub fn coulomb(&self) -> Result<Option<CoulombLaw>> {
        let charges = self.style.as_ref().and_then(|style| style.charges);
        if let Some((command, _)) = &self.kspace {
            require!(
                command,
                charges.is_some_and(|(_, has_mesh)| has_mesh),
                "this needs a pair style that ends in coul/long"
            );
        }
        let accuracy = self
            .kspace
            .as_ref()
            .map_or(Accuracy::DEFAULT, |&(_, accuracy)| {
                Accuracy::Lammps(accuracy)
            });
        Ok(charges.map(|(cutoff, has_mesh)| CoulombLaw {
            cutoff,
            dielectric: self.dielectric,
            accuracy: has_mesh.then_some(accuracy),
        }))
    }
}

/// The place in the file of a type's element, from the command's `listed` ones. A type that is named like one
/// of those is that element, whatever its number.
fn find_element(
    command: &Command,
    types: &Types,
    of: usize,
    listed: &[String],
    in_file: &[&str],
) -> Result<usize> {
    let (own, in_order) = (
        &types.names[of],
        types
            .numbers
            .as_ref()
            .and_then(|numbers| listed.get(numbers[of].wrapping_sub(1))),
    );
    let name = listed.iter().find(|name| *name == own).or(in_order);
    let name =
        name.ok_or_else(|| command.error(format!("no element is listed for the type {own}")))?;
    let place = in_file
        .iter()
        .position(|known| known.eq_ignore_ascii_case(name));
    Ok(place.ok_or_else(|| {
        command.error(format!(
            "the file has {}, but not {name}",
            in_file.join(", ")
        ))
    })?)
}
