//! The counts and the box above the first section.

use std::collections::HashMap;

use crate::atoms::Cell;
use crate::atoms::text::{Parsed, integer, reals};
use crate::text::excerpt;

/// A limit far above any force field. Each type takes memory, so a damaged count must not pass.
const MAX_TYPES: u64 = 1 << 16;

const BOUNDS: [&str; 3] = ["xlo xhi", "ylo yhi", "zlo zhi"];
const EDGES: [&str; 3] = ["avec", "bvec", "cvec"];
const TILTS: &str = "xy xz yz";
const ORIGIN: &str = "abc origin";

pub(super) const BONDED_TERMS: [&str; 4] = ["bonds", "angles", "dihedrals", "impropers"];
pub(super) const SHAPES: [&str; 4] = ["ellipsoids", "lines", "triangles", "bodies"];

#[derive(Default)]
pub(super) struct Header {
    counts: HashMap<String, u64>,
    /// The numbers before each keyword of the box; bounds leave the third zero.
    geometry: HashMap<String, [f64; 3]>,
}

impl Header {
    pub fn take(&mut self, words: &[&str]) -> Parsed<()> {
        let numbers = words
            .iter()
            .position(|word| word.starts_with(char::is_alphabetic));
        let (values, keyword) = words.split_at(numbers.unwrap_or(words.len()));
        let keyword = keyword.join(" ").to_lowercase();
        let key = keyword.as_str();
        let is_count = ["atoms", "crossterms"].contains(&key)
            || BONDED_TERMS.contains(&key)
            || SHAPES.contains(&key)
            || key.ends_with(" types")
            || key.starts_with("extra ");
        let is_new = if BOUNDS.contains(&key) {
            let [low, high] = reals(values)?;
            if low >= high {
                return Err(format!("`{key}` must ascend, but is {low:?} {high:?}"));
            }
            self.geometry.insert(keyword, [low, high, 0.0]).is_none()
        } else if EDGES.contains(&key) || [TILTS, ORIGIN].contains(&key) {
            self.geometry.insert(keyword, reals(values)?).is_none()
        } else if let (true, [count]) = (is_count, values) {
            let count = integer(count, "count")?;
            if key.ends_with(" types") && count > MAX_TYPES {
                return Err(format!("{count} {key} are more than {MAX_TYPES}"));
            }
            self.counts.insert(keyword, count).is_none()
        } else {
            return Err(format!(
                "{} is neither a line of the header, such as `100 atoms`, nor a section's name",
                excerpt(&words.join(" "))
            ));
        };
        (is_new.then_some(())).ok_or_else(|| "this header line appears twice".into())
    }

    pub fn count(&self, keyword: &str) -> u64 {
        self.counts.get(keyword).copied().unwrap_or(0)
    }

    /// A missing z axis gets LAMMPS's default, as 2-D files omit it. A missing x or y axis is an
    /// error, because LAMMPS's default side of 1 would hide a damaged header.
    pub fn cell(&self) -> Parsed<Cell> {
        let get = |key: &str| self.geometry.get(key).copied();
        let require = |key: &str| get(key).ok_or_else(|| format!("the header lacks `{key}`"));
        let has_any = |keys: [&str; 3], other| {
            keys.into_iter()
                .chain([other])
                .any(|key| get(key).is_some())
        };
        if has_any(EDGES, ORIGIN) {
            if has_any(BOUNDS, TILTS) {
                return Err("the header gives the box both by bounds and by vectors".into());
            }
            let third = get(EDGES[2]).unwrap_or([0.0, 0.0, 1.0]);
            let mut cell = Cell::new([require(EDGES[0])?, require(EDGES[1])?, third]);
            cell.origin = get(ORIGIN).unwrap_or_default();
            return Ok(cell);
        }
        let third = get(BOUNDS[2]).unwrap_or([-0.5, 0.5, 0.0]);
        let bounds = [require(BOUNDS[0])?, require(BOUNDS[1])?, third];
        let sides = bounds.map(|[low, high, _]| high - low);
        let mut cell = Cell::tilted(sides, get(TILTS).unwrap_or_default());
        cell.origin = bounds.map(|[low, ..]| low);
        Ok(cell)
    }

    pub fn has_third_axis(&self) -> bool {
        self.geometry.contains_key(BOUNDS[2]) || self.geometry.contains_key(EDGES[2])
    }
}
