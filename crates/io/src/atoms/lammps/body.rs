//! The sections, which may come in any order.

use std::path::Path;

use super::header::{BONDED_TERMS, Header, SHAPES};
use super::style::{StyleParser, is_style};
use super::terms::{Part, TermsParser};
use super::{Keep, Types, pair_style, sort_by_id};
use crate::atoms::text::{Parsed, integer, mass, real, reals, words};
use crate::atoms::{Arity, Atoms, Format, PairCoefficients};
use crate::text::excerpt;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Section {
    Atoms,
    Velocities,
    Masses,
    Labels,
    /// With the number of types that start a row.
    Pairs(usize),
    /// With the kind's place in [`Arity::ALL`].
    Terms(usize, Part),
    Skipped,
}

pub(super) struct Body<'a> {
    header: &'a Header,
    given_style: Option<&'a str>,
    title: &'a str,
    keep: &'a Keep,
    seen: Vec<String>,
    types: Types,
    /// One parser for each atom style that fits every row so far.
    parsers: Vec<StyleParser>,
    /// That of the first atom, and of each that is kept.
    first_line: Option<u64>,
    lines: Vec<u64>,
    /// The line number, atom id and velocity of each row of `Velocities`.
    velocities: Vec<(u64, u64, [f64; 3])>,
    masses: Vec<Option<f64>>,
    pair_style: Option<String>,
    pairs: Vec<PairCoefficients>,
    /// One for each kind, from the first section on.
    terms: Vec<TermsParser>,
}

impl<'a> Body<'a> {
    pub fn new(
        header: &'a Header,
        given_style: Option<&'a str>,
        title: &'a str,
        keep: &'a Keep,
    ) -> Self {
        let types = header.count("atom types");
        Self {
            header,
            given_style,
            title,
            keep,
            seen: Vec::new(),
            first_line: None,
            types: Types::numbered(header, "atom"),
            parsers: Vec::new(),
            lines: Vec::new(),
            velocities: Vec::new(),
            masses: vec![None; types as usize],
            pair_style: None,
            pairs: Vec::new(),
            terms: Vec::new(),
        }
    }

    /// The section of this name, and how many rows it must have.
    pub fn open(&mut self, name: &str, comment: &str) -> Parsed<(Section, Option<u64>)> {
        let key = name.to_lowercase();
        let [atoms, types] = ["atoms", "atom types"].map(|of| self.header.count(of));
        if atoms == 0 && matches!(words(self.title)[..], [_, "atoms"]) {
            return Err("the count of atoms is on line 1, which LAMMPS takes as the title; add a title line".into());
        }
        if self.terms.is_empty() {
            self.terms = Arity::ALL
                .map(|arity| TermsParser::new(self.header, arity, self.keep))
                .into();
        }
        let of_terms = (self.terms.iter_mut().enumerate())
            .find_map(|(kind, parser)| Some((kind, parser.open(&key, comment)?)));
        let opened = match key.as_str() {
            _ if let Some((kind, part)) = of_terms => (
                Section::Terms(kind, part),
                (part == Part::Members).then(|| self.header.count(&key)),
            ),
            "atoms" => {
                self.parsers = Vec::from_iter(
                    self.stated_style(comment)
                        .map(StyleParser::of)
                        .transpose()?,
                );
                (Section::Atoms, Some(atoms))
            }
            "velocities" => (Section::Velocities, Some(atoms)),
            "masses" => (Section::Masses, Some(types)),
            "atom type labels" => (Section::Labels, Some(types)),
            "pair coeffs" => (Section::Pairs(1), Some(types)),
            "pairij coeffs" => (Section::Pairs(2), Some(types * (types + 1) / 2)),
            key if key.ends_with(" coeffs") || key == "cmap" => (Section::Skipped, None),
            key if SHAPES.contains(&key) => (Section::Skipped, None),
            _ => return Err(format!("{} is not a section of LAMMPS data", excerpt(name))),
        };
        if self.seen.contains(&key) {
            return Err(format!("the section {name} appears twice"));
        }
        if let Section::Pairs(_) = opened.0 {
            self.pair_style = pair_style::named(comment);
        }
        self.seen.push(key);
        Ok(opened)
    }

    /// The atom style that the caller gave, else the one after `Atoms #`, else the one that
    /// TopoTools puts in the title.
    fn stated_style<'b>(&self, comment: &'b str) -> Option<&'b str>
    where
        'a: 'b,
    {
        let in_title = self.title.split_once("atom_style").map(|(_, rest)| rest);
        let mut in_file = [comment].into_iter().chain(in_title);
        self.given_style.or(in_file.find(|text| {
            let first = text.split_whitespace().next();
            first.is_some_and(|word| is_style(&word.to_lowercase()))
        }))
    }

    pub fn push(&mut self, section: Section, row: &[&str], line: u64) -> Parsed<()> {
        match (section, row) {
            (Section::Atoms, _) => self.push_atom(row, line)?,
            (Section::Velocities, &[id, ..]) if !self.keep.has_atom(id) => {}
            (Section::Velocities, &[id, x, y, z, ..]) => {
                (self.velocities).push((line, integer(id, "id")?, reals(&[x, y, z])?));
            }
            (Section::Velocities, _) => return Err("expected `id vx vy vz`".into()),
            (Section::Masses, &[of, value]) => {
                let slot = &mut self.masses[self.types.index(of)? as usize];
                if slot.replace(mass(value)?).is_some() {
                    return Err(format!("type {of} has a mass already"));
                }
            }
            (Section::Masses, _) => return Err("expected `type mass`".into()),
            (Section::Labels, _) => self.types.push_label(row)?,
            (Section::Terms(kind, part), _) => self.terms[kind].push(part, row, line)?,
            (Section::Pairs(types), _) if row.len() >= types => {
                // Words among the coefficients name a hybrid's sub-style or a table.
                let numbers = row[types..]
                    .iter()
                    .filter(|word| !word.starts_with(char::is_alphabetic));
                self.pairs.push(PairCoefficients {
                    types: [self.types.index(row[0])?, self.types.index(row[types - 1])?],
                    style: (self.pair_style.clone()).or_else(|| pair_style::named(row.get(types)?)),
                    values: numbers.map(|word| real(word)).collect::<Parsed<_>>()?,
                });
            }
            (Section::Pairs(_), _) => return Err("expected two types and coefficients".into()),
            (Section::Skipped, _) => {}
        }
        Ok(())
    }

    /// An empty body that can take later rows of this section by itself. `None` for the short
    /// sections, and as long as the atom style is in doubt.
    pub fn for_later_rows(&self, section: Section) -> Option<Self> {
        let parsers = match (section, &self.parsers[..]) {
            (Section::Atoms, [parser]) => vec![parser.for_later_rows()],
            (Section::Velocities, _) => Vec::new(),
            _ => return None,
        };
        Some(Self {
            types: self.types.clone(),
            parsers,
            ..Self::new(self.header, self.given_style, self.title, self.keep)
        })
    }

    /// Adds the rows that a body from [`for_later_rows`](Self::for_later_rows) has taken.
    pub fn append(&mut self, mut later: Self) {
        for (own, later) in self.parsers.iter_mut().zip(later.parsers) {
            own.atoms.append(later.atoms);
        }
        self.lines.append(&mut later.lines);
        self.velocities.append(&mut later.velocities);
    }

    fn push_atom(&mut self, row: &[&str], line: u64) -> Parsed<()> {
        let is_kept = self.keep.takes_atom(row[0]);
        // Any row may settle the style.
        if !is_kept && matches!(&self.parsers[..], [only] if only.has_started()) {
            return Ok(());
        }
        if self.parsers.is_empty() && SHAPES.iter().all(|of| self.header.count(of) == 0) {
            self.parsers = StyleParser::candidates(row.len());
        }
        let mut problems = Vec::new();
        self.parsers.retain_mut(|parser| {
            let kept = (!is_kept).then(|| std::mem::take(&mut parser.atoms));
            let outcome = parser.push(row, &self.types);
            kept.into_iter().for_each(|kept| parser.atoms = kept);
            outcome.map_err(|problem| problems.push(problem)).is_ok()
        });
        self.first_line.get_or_insert(line);
        self.lines.extend(is_kept.then_some(line));
        match problems.is_empty() {
            _ if !self.parsers.is_empty() => Ok(()),
            false => Err(problems.join("; or else ")),
            true => Err(format!(
                "no common atom style has these {} columns; name the style, as in `Atoms # dipole`",
                row.len()
            )),
        }
    }

    pub fn finish(mut self, path: &Path) -> Result<Atoms> {
        for key in ["atoms"].into_iter().chain(BONDED_TERMS) {
            let count = self.header.count(key);
            if count > 0 && !self.seen.iter().any(|seen| seen == key) {
                let problem = format!(
                    "the header has {count} {key}, but their section is missing or cut off"
                );
                return Err(Error::atoms(path, problem));
            }
        }
        let mut atoms = self.choose_style(path)?;
        sort_by_id(&mut atoms, &self.lines, self.keep, path)?;
        if self.seen.iter().any(|seen| seen == "masses") && atoms.masses.is_empty() {
            let masses = atoms.types.iter().flat_map(|&of| self.masses[of as usize]);
            atoms.masses = masses.collect();
        }
        if !self.velocities.is_empty() {
            let mut velocities = vec![None; atoms.len()];
            for &(line, id, velocity) in &self.velocities {
                let problem = match atoms.ids.binary_search(&id) {
                    Ok(at) if velocities[at].replace(velocity).is_none() => continue,
                    Ok(_) => format!("atom {id} has a velocity already"),
                    Err(_) => format!("no atom has the id {id}"),
                };
                return Err(Error::line(path, line, problem));
            }
            atoms.velocities = velocities.into_iter().flatten().collect();
        }
        for (terms, parser) in atoms.terms.iter_mut().zip(self.terms) {
            *terms = parser.finish(|id| self.keep.index(&atoms.ids, id), path)?;
        }
        Ok(Atoms {
            format: Format::LammpsData,
            type_names: self.types.0,
            pair_coefficients: self.pairs,
            ..atoms
        })
    }

    fn choose_style(&mut self, path: &Path) -> Result<Atoms> {
        if self.parsers.len() > 1 {
            // Bonds need molecules, and spheres have no masses by type.
            let has_bonds = self.header.count("bond types") > 0;
            let has_masses = self.masses.iter().any(Option::is_some);
            self.parsers.retain(|parser| {
                (parser.has("molecule") || !has_bonds) && !(parser.has("density") && has_masses)
            });
        }
        if let [first, second, ..] = &self.parsers[..] {
            let (first, second) = (&first.name, &second.name);
            let problem = format!(
                "the rows fit both the atom styles `{first}` and `{second}`; name one above \
                 them, as in `Atoms # {first}`"
            );
            return Err(Error::line(path, self.first_line.unwrap_or(0), problem));
        }
        Ok(self.parsers.pop().map(|of| of.atoms).unwrap_or_default())
    }
}
