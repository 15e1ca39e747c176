//! Gravity between the bodies of a file: its settings, and the job [`Forces`].

mod bodies;
mod forces;
mod law;
mod narrowing;
mod solver;
mod summation;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

pub(crate) use bodies::Bodies;
pub use forces::{Field, Forces};
pub(crate) use law::{ForceLaw, find_gravity_constant};
pub(crate) use narrowing::LocalBodies;
use serde::Serialize;
pub(crate) use solver::Solver;
pub(crate) use summation::Summation;

use crate::space::Boundaries;
use crate::{Precision, Result};

/// The force between bodies. All types take part, in ascending order.
#[derive(Clone, Debug, Default)]
pub struct GravitySettings {
    /// Plummer's softening lengths, or their equivalents for the spline. Required, unless a run is
    /// resumed or has only a mesh.
    pub softening: Option<Softening>,
    /// Softens with Gadget's spline in open space too, as is always done in a periodic box.
    pub spline: bool,
    /// By default the file's own, or that of its units, or 1 for a table.
    pub gravity_constant: Option<GravityConstant>,
    /// By default TreePM in a periodic box, and else the faster for this many bodies.
    pub method: Option<Method>,
    /// The nodes along a side of a periodic box's mesh.
    pub mesh: Option<usize>,
    /// About the median relative force error of the tree or of TreePM. It implies one of those.
    pub tolerance: Option<f64>,
    /// Gives the same bits on every run, as the tree always does.
    pub reproducible: bool,
    /// The box, in place of the file's. A periodic one must be a cube.
    pub boundaries: Boundaries,
    /// Keeps about one body in this many, with the mass of those left out. Bodies that are few or
    /// far heavier than the rest, such as black holes, are all kept.
    pub every: Option<NonZeroUsize>,
}

/// Softening lengths. A pair uses the larger of its two. A number converts with `.into()`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Softening {
    /// For the types that have no length of their own.
    pub default: Option<f64>,
    /// By particle type.
    pub by_type: BTreeMap<usize, f64>,
}

impl From<f64> for Softening {
    fn from(length: f64) -> Self {
        Self {
            default: Some(length),
            ..Self::default()
        }
    }
}

/// G in the file's units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GravityConstant {
    /// This number.
    Value(f64),
    /// 43007.1: the file is in kpc, 10¹⁰ solar masses and km/s, as is usual with Gadget.
    Gadget,
}

/// How forces are summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Over all pairs.
    Direct,
    /// By multipoles, in a time proportional to the number of bodies.
    Tree,
    /// In a periodic box, by a tree for the short range and a mesh for the long.
    TreePm,
    /// In a periodic box, by a mesh alone. Forces are softened within a few of its cells.
    Mesh,
}

/// The bodies of a job, and how their gravity was computed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct GravitySummary {
    /// That of the arithmetic.
    pub precision: Precision,
    /// The method.
    pub method: Method,
    /// The tree's.
    pub tolerance: Option<f64>,
    /// The number of bodies.
    pub particles: usize,
    /// Their mass.
    pub total_mass: f64,
    /// G.
    pub gravity_constant: f64,
    /// Whether periodic images counted.
    pub periodic: bool,
}

impl GravitySettings {
    pub(crate) fn check(&self, is_resumed: bool) -> Result<()> {
        ensure_settings!(
            self.softening.is_some() || is_resumed || self.method == Some(Method::Mesh),
            "gravity needs --softening; 0 is none"
        );
        ensure_settings!(
            self.method != Some(Method::Direct) || self.tolerance.is_none(),
            "--tolerance is a setting of the tree, and --method direct has none"
        );
        ensure_settings!(
            self.method != Some(Method::Mesh) || self.tolerance.is_none(),
            "--tolerance is a setting of the tree, and --method mesh has none"
        );
        ensure_settings!(
            self.method != Some(Method::Direct) || !self.spline,
            "--spline needs the tree; with --tolerance 0 that sums every pair"
        );
        Ok(())
    }
}
