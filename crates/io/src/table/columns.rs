//! Which column holds which quantity, for text and arrays alike.

use super::{MASS, POSITION, QUANTITIES, VELOCITY, names};
use crate::text::column_names::without_brackets;
use crate::text::excerpt;
use crate::text::number::is_id;

/// The end of every message about ambiguous columns.
pub(super) const COLUMNS_HINT: &str = "say what the columns hold, as in --columns x,y,z,-,m";

#[derive(Clone)]
pub(super) struct Columns {
    /// The column of each of [`QUANTITIES`].
    of: [Option<usize>; 7],
    pub(super) width: usize,
    /// Whether the first column has no name and is assumed to be an id.
    pub(super) has_unnamed_id: bool,
}

impl Columns {
    /// The columns of a table of this width that has no header.
    pub(super) fn default_order(width: usize) -> Result<Self, String> {
        let quantities = match width {
            3 => POSITION..VELOCITY,
            4 => MASS..VELOCITY,
            7 | 8 => MASS..QUANTITIES.len(),
            _ => {
                return Err(format!(
                    "has {}; give 7 (m x y z vx vy vz), 8 (an id first), 4 (m x y z) or 3 (x y z), \
                     or {COLUMNS_HINT}",
                    column_count(width)
                ));
            }
        };
        let columns = Self::new(&Vec::from_iter(quantities.map(Some)))?;
        Ok(if width == 8 {
            columns.after_id()
        } else {
            columns
        })
    }

    /// From the quantity of each column. Fails unless there are all three positions, and all three
    /// velocities or none.
    fn new(quantities: &[Option<usize>]) -> Result<Self, String> {
        let mut of = [None; 7];
        for (column, quantity) in quantities.iter().enumerate() {
            if let Some(quantity) = *quantity
                && of[quantity].replace(column).is_some()
            {
                return Err(format!("names {} twice", QUANTITIES[quantity]));
            }
        }
        let is_moving = of[VELOCITY..].iter().any(Option::is_some);
        let needed = POSITION..if is_moving { of.len() } else { VELOCITY };
        let missing = needed.filter(|&quantity| of[quantity].is_none());
        let missing = Vec::from_iter(missing.map(|quantity| QUANTITIES[quantity]));
        if !missing.is_empty() {
            return Err(format!("has no column for {}", missing.join(", ")));
        }
        Ok(Self {
            of,
            width: quantities.len(),
            has_unnamed_id: false,
        })
    }

    /// The same columns, with an id column in front.
    pub(super) fn after_id(&self) -> Self {
        Self {
            of: self.of.map(|column| Some(column? + 1)),
            width: self.width + 1,
            has_unnamed_id: true,
        }
    }

    /// Whether the first column may hold the names of bodies.
    pub(super) fn starts_with_label(&self) -> bool {
        !self.has_unnamed_id && !self.of.contains(&Some(0))
    }

    /// What each column is read as.
    pub(super) fn names(&self) -> Vec<String> {
        let quantity = |column| self.of.iter().position(|&of| of == Some(column));
        let name = |column| quantity(column).map_or("-", |quantity| QUANTITIES[quantity]);
        (0..self.width).map(name).map(str::to_owned).collect()
    }

    /// A body's [`QUANTITIES`], given functions for a column's value and for its text in messages.
    pub(super) fn body(
        &self,
        number: impl Fn(usize) -> Option<f64>,
        text: impl Fn(usize) -> String,
    ) -> Result<[f64; 7], String> {
        if self.has_unnamed_id && !number(0).is_some_and(is_id) {
            return Err(format!(
                "{} columns are ambiguous when the first, {}, is not an integer id; {COLUMNS_HINT}",
                self.width,
                excerpt(&text(0))
            ));
        }
        let mut body = [1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0];
        for (quantity, column) in self.of.into_iter().enumerate() {
            let Some(column) = column else { continue };
            let problem = match number(column) {
                None => "which is not a number; fix or remove the row".to_owned(),
                Some(value) if !value.is_finite() => {
                    "which is not finite; fix or remove the row".to_owned()
                }
                Some(value) if quantity == MASS && value < 0.0 => {
                    format!("a negative mass; if this column is not the mass, {COLUMNS_HINT}")
                }
                Some(value) => {
                    body[quantity] = value;
                    continue;
                }
            };
            let (name, cell, column) = (QUANTITIES[quantity], text(column), column + 1);
            return Err(match cell.is_empty() {
                true => format!("{name} (column {column}) is empty; fill in a number"),
                false => format!("{name} (column {column}) is {}, {problem}", excerpt(&cell)),
            });
        }
        Ok(body)
    }

    /// The columns that are read.
    pub(super) fn used(&self) -> impl Iterator<Item = usize> {
        self.of.into_iter().flatten()
    }
}

/// What the caller says about the columns.
pub(super) enum ColumnSpec {
    /// Nothing, so the file's header or its width decides.
    FromFile,
    /// What each column holds.
    InOrder(Columns),
    /// For each quantity to read, the name of its column in the file.
    ByName(Vec<(usize, String)>),
}

impl ColumnSpec {
    /// From `id,x,y,z,-,m` or `x=PosX,y=PosY,z=PosZ`.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let items: Vec<_> = match text.contains(',') {
            true => text.split(',').map(str::trim).collect(),
            false => text.split_whitespace().collect(),
        };
        let pairs = Vec::from_iter(items.iter().filter_map(|item| item.split_once('=')));
        if pairs.is_empty() {
            return Columns::new(&names::quantities(&items)).map(Self::InOrder);
        }
        let keys = Vec::from_iter(pairs.iter().map(|(key, _)| *key));
        let quantities = names::quantities(&keys);
        if pairs.len() < items.len() || quantities.contains(&None) {
            return Err(
                "must pair each of m, x, y, z, vx, vy or vz with a name, as in x=PosX".into(),
            );
        }
        Columns::new(&quantities)?;
        let names = pairs.iter().map(|(_, name)| without_brackets(name));
        Ok(Self::ByName(
            quantities.into_iter().flatten().zip(names).collect(),
        ))
    }

    /// The columns of a file whose header has these names, or what the header lacks.
    pub(super) fn under(&self, header: &[&str]) -> Result<Columns, String> {
        match self {
            Self::FromFile => recognize(header),
            Self::InOrder(columns) => Ok(columns.clone()),
            Self::ByName(wanted) => {
                let simple = Vec::from_iter(header.iter().map(|name| names::simplify(name)));
                let mut quantities = vec![None; header.len()];
                for (quantity, name) in wanted {
                    // Names that differ only in case or punctuation are told apart by their
                    // spelling.
                    let (mut found, like) =
                        (Vec::from_iter(0..header.len()), names::simplify(name));
                    match header.contains(&name.trim()) {
                        true => found.retain(|&column| header[column] == name.trim()),
                        false => found.retain(|&column| simple[column] == like),
                    }
                    match found[..] {
                        [] => return Err(format!("has no column {}", excerpt(name))),
                        [column] => quantities[column] = Some(*quantity),
                        _ => return Err(format!("names {} twice", excerpt(name))),
                    }
                }
                Columns::new(&quantities)
            }
        }
    }
}

/// Finds the columns by their names. Fails if an unknown name may be the missing mass or velocity,
/// because ignoring it would silently give equal masses or bodies at rest.
fn recognize(header: &[&str]) -> Result<Columns, String> {
    let quantities = names::quantities(header);
    let columns = Columns::new(&quantities)?;
    let unknown = (header.iter().zip(quantities)).filter(|(_, quantity)| quantity.is_none());
    let unknown = Vec::from_iter(unknown.map(|(name, _)| *name));
    let mass = unknown.iter().find(|name| names::may_be_mass(name));
    if let (None, Some(name)) = (columns.of[MASS], mass) {
        return Err(format!(
            "has no column for m, unless it is {}",
            excerpt(name)
        ));
    }
    let velocities = unknown.iter().filter(|name| names::may_be_velocity(name));
    if columns.of[VELOCITY].is_none() && velocities.count() >= 3 {
        return Err("has no column for vx, vy, vz, but others that may be velocities".into());
    }
    Ok(columns)
}

pub(super) fn column_count(count: usize) -> String {
    format!("{count} column{}", if count == 1 { "" } else { "s" })
}
