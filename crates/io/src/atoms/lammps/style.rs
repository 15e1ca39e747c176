//! Atom styles: what the columns of the `Atoms` section mean.

use std::f64::consts::PI;

use super::Types;
use crate::atoms::Atoms;
use crate::atoms::text::{self, Parsed, image, integer, real};
use crate::text::excerpt;

const STYLES: [(&str, &str); 14] = [
    ("atomic", "id type x y z"),
    ("charge", "id type q x y z"),
    ("molecular", "id molecule type x y z"),
    ("full", "id molecule type q x y z"),
    ("sphere", "id type diameter density x y z"),
    ("bond", "id molecule type x y z"),
    ("angle", "id molecule type x y z"),
    ("bpm/sphere", "id molecule type diameter density x y z"),
    ("dipole", "id type q x y z mux muy muz"),
    ("spin", "id type x y z spx spy spz sp"),
    ("dpd", "id type theta x y z"),
    ("edpd", "id type edpd_temp edpd_cv x y z"),
    ("mdpd", "id type rho x y z"),
    ("sph", "id type rho esph cv x y z"),
];

/// How many of the first [`STYLES`] are tried on a file that names none.
const COMMON_STYLES: usize = 5;

/// LAMMPS's other styles. A word after `Atoms #` that is in neither list is an ordinary comment.
const OTHERS: [&str; 14] = [
    "hybrid",
    "ellipsoid",
    "line",
    "tri",
    "body",
    "template",
    "peri",
    "smd",
    "tdpd",
    "electron",
    "wavepacket",
    "dielectric",
    "amoeba",
    "rheo",
];

/// Parses the rows as one atom style, and collects the atoms.
pub(super) struct StyleParser {
    pub name: String,
    columns: Vec<&'static str>,
    /// Whether rows end in image flags, once the first has told.
    has_images: Option<bool>,
    pub atoms: Atoms,
}

fn columns_of(name: &str) -> Option<impl Iterator<Item = &'static str> + use<>> {
    // The accelerated styles have the same columns.
    let name = name.strip_suffix("/kk").unwrap_or(name);
    let style = STYLES.iter().find(|style| style.0 == name);
    style.map(|style| style.1.split(' '))
}

pub(super) fn is_style(word: &str) -> bool {
    columns_of(word).is_some() || OTHERS.contains(&word)
}

impl StyleParser {
    /// Only the first word of `style` is used, unless it is `hybrid`.
    pub fn of(style: &str) -> Parsed<Self> {
        let style = style.to_lowercase();
        let words: Vec<_> = style
            .split([' ', '\t', ','])
            .filter(|word| !word.is_empty())
            .collect();
        let (name, parts) = match words[..] {
            ["hybrid"] | [] => {
                return Err("give the atom style in full, such as `hybrid charge sphere`".into());
            }
            ["hybrid", ..] => (words.join(" "), [&["atomic"], &words[1..]].concat()),
            [name, ..] => (name.to_owned(), vec![name]),
        };
        let mut columns = Vec::new();
        for part in parts {
            let Some(more) = columns_of(part) else {
                let (part, known) = (excerpt(part), STYLES.map(|style| style.0).join(", "));
                return Err(format!("the atom style {part} is not one of {known}"));
            };
            for column in more {
                if !columns.contains(&column) {
                    columns.push(column);
                }
            }
        }
        let atoms = Atoms::default();
        Ok(Self {
            name,
            columns,
            has_images: None,
            atoms,
        })
    }

    /// A parser for rows further down, with no atoms yet.
    pub fn for_later_rows(&self) -> Self {
        Self {
            name: self.name.clone(),
            columns: self.columns.clone(),
            has_images: self.has_images,
            atoms: Atoms::default(),
        }
    }

    /// Whether it has seen a row, which tells if there are image flags.
    pub fn has_started(&self) -> bool {
        self.has_images.is_some()
    }

    /// The common styles whose rows have `width` columns.
    pub fn candidates(width: usize) -> Vec<Self> {
        let usual = STYLES[..COMMON_STYLES]
            .iter()
            .flat_map(|style| Self::of(style.0));
        let fits = |of: &Self| [of.columns.len(), of.columns.len() + 3].contains(&width);
        usual.filter(fits).collect()
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.contains(&column)
    }

    pub fn push(&mut self, row: &[&str], types: &Types) -> Parsed<()> {
        self.parse(row, types).map_err(|problem| {
            let (name, columns) = (&self.name, self.columns.join(" "));
            format!("{problem}; the atom style `{name}` has `{columns}`, then 0 or 3 image flags")
        })
    }

    fn parse(&mut self, row: &[&str], types: &Types) -> Parsed<()> {
        let atoms = &mut self.atoms;
        match (row.get(self.columns.len()..), self.has_images) {
            (Some([]), None | Some(false)) => self.has_images = Some(false),
            (Some(&[x, y, z]), None | Some(true)) => {
                self.has_images = Some(true);
                atoms.images.push(image([x, y, z])?)
            }
            (_, None) => return Err(format!("the row has {} columns", row.len())),
            _ => {
                return Err(format!(
                    "the row has {} columns, unlike those above",
                    row.len()
                ));
            }
        }
        let (mut position, mut diameter, mut density) = ([0.0; 3], 0.0, None);
        for (&column, word) in self.columns.iter().zip(row) {
            match column {
                "id" => atoms.ids.push(integer(word, "id")?),
                "molecule" => atoms.molecules.push(integer(word, "molecule id")?),
                "type" => atoms.types.push(types.index(word)?),
                "q" => atoms.charges.push(real(word)?),
                "x" => position[0] = real(word)?,
                "y" => position[1] = real(word)?,
                "z" => position[2] = real(word)?,
                "diameter" => {
                    diameter = text::diameter(word, 1.0)?;
                    atoms.diameters.push(diameter);
                }
                "density" => density = Some(real(word)?),
                _ => drop(real(word)?),
            }
        }
        if let Some(density) = density {
            // A point particle's density is its mass.
            let volume = if diameter == 0.0 {
                1.0
            } else {
                PI / 6.0 * diameter.powi(3)
            };
            let mass = density * volume;
            if !(density > 0.0 && mass > 0.0 && mass.is_finite()) {
                return Err(format!(
                    "the diameter {diameter:?} and the density {density:?} give no positive mass"
                ));
            }
            atoms.masses.push(mass);
        }
        atoms.positions.push(position);
        Ok(())
    }
}
