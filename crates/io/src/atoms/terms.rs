//! The bonds, angles, dihedrals and impropers of a configuration.

/// One of the four kinds of bonded term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Arity {
    /// Such as `bond`.
    pub name: &'static str,
    /// The atoms in each.
    pub members: usize,
    /// The name with a capital, as in the sections of LAMMPS data.
    pub(super) title: &'static str,
}

impl Arity {
    /// Bonds, angles, dihedrals and impropers.
    pub const ALL: [Self; 4] = [
        Self {
            name: "bond",
            members: 2,
            title: "Bond",
        },
        Self {
            name: "angle",
            members: 3,
            title: "Angle",
        },
        Self {
            name: "dihedral",
            members: 4,
            title: "Dihedral",
        },
        Self {
            name: "improper",
            members: 4,
            title: "Improper",
        },
    ];
}

/// The terms of one kind.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Terms {
    /// For each term, an index into `type_names`.
    pub types: Vec<u32>,
    /// The indices of each term's atoms, one term after another.
    pub members: Vec<u64>,
    /// How many more terms the other [parts](super::Part) have. A part's terms may name any atoms.
    pub elsewhere: usize,
    /// Each type's label or number.
    pub type_names: Vec<String>,
    /// For each type, the words of its row of coefficients in the file, which may be none.
    pub coefficients: Vec<String>,
    /// The comment on that section, where LAMMPS names the style.
    pub style: String,
}

impl Terms {
    /// How many there are in all parts.
    pub fn total(&self) -> usize {
        self.types.len() + self.elsewhere
    }

    pub(super) fn check(
        &self,
        Arity { name, members, .. }: Arity,
        atoms: usize,
    ) -> Result<(), String> {
        let types = self.type_names.len();
        let is_whole = self.members.len() == members * self.types.len()
            && self.coefficients.len() == types
            && self.members.iter().all(|&atom| atom < atoms as u64)
            && self.types.iter().all(|&of| (of as usize) < types);
        is_whole
            .then_some(())
            .ok_or_else(|| format!("the {name}s do not fit the atoms or their own types"))
    }
}
