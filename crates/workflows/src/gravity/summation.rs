//! How forces are summed: as asked, as in a checkpoint, or as suits the space and the bodies.

use std::fmt;

use corpuscle::{Device, Gravity, TreePm};
use corpuscle_io::snapshot::Checkpoint;

use super::law::START_ANEW;
use super::{Bodies, GravitySettings, Method};
use crate::{Context, Result, ranks};

/// A mesh alone has this many cells to a mean spacing, unless its nodes are given.
const CELLS_PER_SPACING: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub struct Summation {
    pub method: Method,
    /// That of the tree or of TreePM.
    pub tolerance: Option<f64>,
    pub nodes: Option<usize>,
    pub spline: bool,
}

impl Summation {
    pub fn faster(device: &Device, bodies: usize) -> Self {
        Self::tree_if(Gravity::tree_is_faster(device, bodies))
    }

    fn tree_if(is_tree: bool) -> Self {
        Self {
            method: if is_tree {
                Method::Tree
            } else {
                Method::Direct
            },
            tolerance: is_tree.then_some(Gravity::DEFAULT_TOLERANCE),
            nodes: None,
            spline: false,
        }
    }

    pub fn is_periodic(self) -> bool {
        matches!(self.method, Method::TreePm | Method::Mesh)
    }

    /// For open space.
    pub fn gravity(self) -> Gravity {
        match self.tolerance {
            None => Gravity::direct(),
            Some(tolerance) if self.spline => Gravity::spline_tree().tolerance(tolerance),
            Some(tolerance) => Gravity::tree().tolerance(tolerance),
        }
    }

    pub fn store(self, run: &mut Checkpoint) {
        (run.tree_tolerance, run.spline, run.periodic) =
            (self.tolerance, self.spline, self.is_periodic());
        run.mesh_nodes = self.nodes.map(|nodes| nodes as u64);
    }

    fn stored(run: &Checkpoint) -> Self {
        Self {
            method: match (run.periodic, run.tree_tolerance) {
                (false, None) => Method::Direct,
                (false, Some(_)) => Method::Tree,
                (true, Some(_)) => Method::TreePm,
                (true, None) => Method::Mesh,
            },
            tolerance: run.tree_tolerance,
            nodes: run.mesh_nodes.map(|nodes| nodes as usize),
            spline: run.spline,
        }
    }

    /// Whether the settings ask for nothing else.
    fn agrees_with(self, settings: &GravitySettings) -> bool {
        let is_own = |asked: Method| {
            asked == self.method || (asked, self.method) == (Method::Tree, Method::TreePm)
        };
        settings.method.is_none_or(is_own)
            && settings
                .tolerance
                .is_none_or(|asked| Some(asked) == self.tolerance)
            && settings.mesh.is_none_or(|asked| Some(asked) == self.nodes)
            && (self.spline || !settings.spline)
    }

    /// Says where the method came from.
    pub(super) fn choose(
        context: &Context,
        settings: &GravitySettings,
        bodies: &Bodies,
        resumed: Option<&Checkpoint>,
    ) -> Result<Self> {
        let (summation, reason) = match resumed.map(Self::stored) {
            Some(own) => {
                ensure!(
                    own.agrees_with(settings),
                    "the checkpoint's run has the method {own}: {START_ANEW}"
                );
                (own, "from the checkpoint")
            }
            None if bodies.is_periodic() => Self::for_box(context, settings, bodies.count)?,
            None => Self::for_open_space(context, settings, bodies)?,
        };
        context.info(format!("method: {summation}, {reason}"));
        Ok(summation)
    }

    fn for_box(
        context: &Context,
        settings: &GravitySettings,
        count: usize,
    ) -> Result<(Self, &'static str)> {
        ensure!(
            settings.method != Some(Method::Direct),
            "a periodic box has no direct sum: --tolerance 1e-5 comes close to it, and --open ignores the periodic images"
        );
        if settings.method == Some(Method::Mesh) {
            if settings.softening.is_some() {
                context
                    .note("--softening is not used, as the mesh softens forces within a few cells");
            }
            let by_count = (CELLS_PER_SPACING * (count as f64).cbrt().round() as usize).max(32);
            let nodes = settings.mesh.or(Some(by_count));
            return Ok((
                Self {
                    method: Method::Mesh,
                    tolerance: None,
                    nodes,
                    spline: false,
                },
                "as asked",
            ));
        }
        let tolerance = settings.tolerance.or(Some(TreePm::DEFAULT_TOLERANCE));
        let summation = Self {
            method: Method::TreePm,
            tolerance,
            nodes: settings.mesh,
            spline: true,
        };
        Ok((
            summation,
            "as the box is periodic; --open ignores its images",
        ))
    }

    fn for_open_space(
        context: &Context,
        settings: &GravitySettings,
        bodies: &Bodies,
    ) -> Result<(Self, &'static str)> {
        ensure!(
            !matches!(settings.method, Some(Method::TreePm | Method::Mesh))
                && settings.mesh.is_none(),
            "space is open, and a mesh needs a periodic box: give --periodic, and --box L if the file has none"
        );
        Ok(match settings.method {
            Some(Method::Direct) => (Self::tree_if(false), "as asked"),
            _ if settings.method.is_some() || settings.tolerance.is_some() || settings.spline => {
                let tolerance = settings.tolerance.or(Some(Gravity::DEFAULT_TOLERANCE));
                (
                    Self {
                        tolerance,
                        spline: settings.spline,
                        ..Self::tree_if(true)
                    },
                    "as asked",
                )
            }
            _ if ranks::on_any(
                &context.ranks,
                bodies.particles.masses.iter().any(|&mass| mass < 0.0),
            )? =>
            {
                (Self::tree_if(false), "as the tree takes no negative masses")
            }
            _ => {
                // Ranks may have different kinds of device, but need one method.
                let is_faster = Gravity::tree_is_faster(context.device()?, bodies.count);
                let summation = Self::tree_if(ranks::on_any(&context.ranks, is_faster)?);
                (
                    summation,
                    "the faster for this many bodies; --method sets another",
                )
            }
        })
    }
}

impl fmt::Display for Summation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self.method {
            Method::Direct => "direct",
            Method::Tree => "tree",
            Method::TreePm => "treepm",
            Method::Mesh => "mesh",
        })?;
        (self.tolerance.iter())
            .try_for_each(|tolerance| write!(formatter, " at tolerance {tolerance:e}"))?;
        (self.nodes.iter()).try_for_each(|nodes| write!(formatter, " on {nodes}³ nodes"))?;
        formatter.write_str(if self.spline {
            " with spline softening"
        } else {
            ""
        })
    }
}
