//! Settings from their names.

use corpuscle::md::{Mixing, Truncation};
use corpuscle::projection::SphKernel;
use corpuscle::{Device, Domain, Gravity, Scheme, TreePm};
use pyo3::prelude::*;

use crate::error::{Result, invalid};

pub const SCHEMES: &[(&str, Scheme)] = &[
    ("ngp", Scheme::Ngp),
    ("cic", Scheme::Cic),
    ("tsc", Scheme::Tsc),
    ("pcs", Scheme::Pcs),
];

pub const KERNELS: &[(&str, SphKernel)] = &[
    ("cubic", SphKernel::CubicSpline),
    ("quartic", SphKernel::QuarticSpline),
    ("quintic", SphKernel::QuinticSpline),
    ("wendland-c2", SphKernel::WendlandC2),
    ("wendland-c4", SphKernel::WendlandC4),
    ("wendland-c6", SphKernel::WendlandC6),
];

pub const MIXINGS: &[(&str, Mixing)] = &[
    ("arithmetic", Mixing::Arithmetic),
    ("geometric", Mixing::Geometric),
];

pub const TRUNCATIONS: &[(&str, Truncation)] = &[
    ("plain", Truncation::Plain),
    ("shifted", Truncation::Shifted),
    ("force-shifted", Truncation::ForceShifted),
];

/// The choice that `name` stands for, in any letter case.
pub fn choose<V: Copy>(argument: &str, choices: &[(&str, V)], name: &str) -> Result<V> {
    let found = choices
        .iter()
        .find(|choice| choice.0.eq_ignore_ascii_case(name));
    found.map(|choice| choice.1).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|choice| choice.0));
        invalid(format!(
            "{argument} must be one of {}, not {name:?}",
            names.join(", ")
        ))
    })
}

/// A box's vectors, and whether space repeats along each.
pub type Cell = ([[f64; 3]; 3], [bool; 3]);

pub fn domain((vectors, periodic): Cell) -> Domain {
    Domain::triclinic(vectors).with_periodic(periodic)
}

#[derive(FromPyObject)]
pub struct ForceLaw {
    pub softening: f64,
    gravity_constant: f64,
    method: String,
    tolerance: Option<f64>,
}

impl ForceLaw {
    /// Whether it is left to the number of bodies.
    pub fn is_automatic(&self) -> bool {
        self.method.eq_ignore_ascii_case("auto") && self.tolerance.is_none()
    }

    pub fn tree_pm(&self, domain: Domain) -> Result<TreePm> {
        choose(
            "the method in a periodic box",
            &[("auto", ()), ("treepm", ())],
            &self.method,
        )?;
        let gravity =
            TreePm::new(domain).tolerance(self.tolerance.unwrap_or(TreePm::DEFAULT_TOLERANCE));
        Ok(gravity
            .softening(self.softening)
            .gravity_constant(self.gravity_constant))
    }

    pub fn gravity(&self, device: &Device, bodies: usize) -> Result<Gravity> {
        let by_size = self.tolerance.is_some() || Gravity::tree_is_faster(device, bodies);
        let methods = [("auto", by_size), ("direct", false), ("tree", true)];
        let gravity = match (choose("method", &methods, &self.method)?, self.tolerance) {
            (true, tolerance) => {
                Gravity::tree().tolerance(tolerance.unwrap_or(Gravity::DEFAULT_TOLERANCE))
            }
            (false, None) => Gravity::direct(),
            (false, Some(_)) => {
                return Err(invalid("tolerance is the tree's, but method is direct"));
            }
        };
        Ok(gravity
            .softening(self.softening)
            .gravity_constant(self.gravity_constant))
    }
}
