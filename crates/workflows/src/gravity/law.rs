//! G, the softening and the method: from the settings, the file or a checkpoint.

use std::ops::Range;

use corpuscle::{Domain, Mesh, MeshGravity, TreePm};
use corpuscle_io::snapshot::{Checkpoint, Header, Units};

use super::{Bodies, GravityConstant, GravitySettings, GravitySummary, Method, Solver, Summation};
use crate::{Context, Precision, Result};

/// G in kpc, 10¹⁰ solar masses and km/s, as Gadget-2 has it.
const GADGET_GRAVITY_CONSTANT: f64 = 43007.1;

pub(super) const START_ANEW: &str =
    "give the same, or leave out --resume to start a new run from its state";

/// The force between bodies, in the file's units.
pub struct ForceLaw {
    pub gravity_constant: f64,
    /// The file's, or those that G was given in.
    pub units: Option<Units>,
    /// One length for each of the bodies' types.
    pub softening: Vec<f64>,
    pub reproducible: bool,
    pub summation: Summation,
}

impl ForceLaw {
    /// Says where G and the method came from.
    pub fn new(
        context: &Context,
        settings: &GravitySettings,
        bodies: &Bodies,
        resumed: Option<&Checkpoint>,
    ) -> Result<Self> {
        let is_gadget = settings.gravity_constant == Some(GravityConstant::Gadget);
        let summation = Summation::choose(context, settings, bodies, resumed)?;
        let law = Self {
            gravity_constant: find_gravity_constant(
                context,
                settings.gravity_constant,
                &bodies.header,
                bodies.is_snapshot,
                resumed,
            )?,
            units: bodies.header.units.or(is_gadget.then_some(Units::GADGET)),
            softening: match summation.nodes.filter(|_| summation.method == Method::Mesh) {
                // A cell stands for it where the precision is chosen.
                Some(nodes) => {
                    vec![bodies.space.vectors()[0][0] / nodes as f64; bodies.types.len()]
                }
                None => softening(settings, bodies, resumed)?,
            },
            reproducible: settings.reproducible || resumed.is_some_and(|run| run.reproducible),
            summation,
        };
        if let Some(run) = resumed {
            ensure!(
                (law.gravity_constant, &law.softening) == (run.gravity_constant, &run.softening),
                "the checkpoint's run has G = {:?} and softening lengths {:?}: {START_ANEW}",
                run.gravity_constant,
                run.softening
            );
        }
        Ok(law)
    }

    /// The first type's softening, and the ranges of this rank's bodies that have another. Those cost time.
    pub fn lengths(&self, bodies: &Bodies) -> (f64, Vec<(Range<usize>, f64)>) {
        let common = self.softening.first().copied().unwrap_or(0.0);
        let own = (bodies.types.iter().zip(&self.softening))
            .filter(|&(_, &length)| length != common)
            .map(|((_, rows), &length)| (bodies.among_own(rows), length));
        (common, own.collect())
    }

    /// The law for bodies in the box `local`, whose masses have been divided by `mass_unit`.
    pub fn solver(&self, bodies: &Bodies, local: Domain, mass_unit: f64) -> Solver {
        let ((common, own), constant) = (self.lengths(bodies), self.gravity_constant * mass_unit);
        let Summation {
            method,
            tolerance,
            nodes,
            ..
        } = self.summation;
        match method {
            Method::Direct | Method::Tree => {
                let gravity = self
                    .summation
                    .gravity()
                    .softening(common)
                    .softening_by_range(own);
                Solver::Open(
                    gravity
                        .gravity_constant(constant)
                        .reproducible(self.reproducible)
                        .divided(&bodies.ranks),
                )
            }
            Method::TreePm => {
                let gravity = TreePm::new(local).softening(common).softening_by_range(own);
                let gravity = tolerance.into_iter().fold(gravity, TreePm::tolerance);
                let gravity = nodes.into_iter().fold(gravity, TreePm::nodes);
                Solver::TreePm(
                    gravity
                        .gravity_constant(constant)
                        .reproducible(self.reproducible)
                        .divided(&bodies.ranks),
                )
            }
            Method::Mesh => {
                let gravity = MeshGravity::new(Mesh::over([nodes.unwrap_or_default(); 3], local));
                Solver::Mesh(
                    gravity
                        .gravity_constant(constant)
                        .reproducible(self.reproducible)
                        .divided(&bodies.ranks),
                )
            }
        }
    }

    pub fn summary(
        &self,
        precision: Precision,
        particles: usize,
        total_mass: f64,
    ) -> GravitySummary {
        GravitySummary {
            precision,
            method: self.summation.method,
            tolerance: self.summation.tolerance,
            particles,
            total_mass,
            gravity_constant: self.gravity_constant,
            periodic: self.summation.is_periodic(),
        }
    }
}

/// G from the settings, a checkpoint or the file. Tells the observer which.
pub fn find_gravity_constant(
    context: &Context,
    asked: Option<GravityConstant>,
    header: &Header,
    is_snapshot: bool,
    resumed: Option<&Checkpoint>,
) -> Result<f64> {
    let asked = asked.map(|asked| match asked {
        GravityConstant::Value(value) => value,
        GravityConstant::Gadget => GADGET_GRAVITY_CONSTANT,
    });
    let candidates = [
        (asked, "from --gravity-constant"),
        (
            resumed.map(|run| run.gravity_constant),
            "from the checkpoint",
        ),
        (header.gravity_constant, "from the file"),
        (
            header.units.map(|units| units.gravity_constant()),
            "from the file's units",
        ),
        (
            (!is_snapshot).then_some(1.0),
            "as a table has no units; --gravity-constant sets another",
        ),
    ];
    let found = (candidates.into_iter()).find_map(|(constant, origin)| Some((constant?, origin)));
    let Some((constant, origin)) = found else {
        refuse!(
            "the snapshot gives neither G nor its units: give `--gravity-constant gadget` for kpc, \
             10¹⁰ solar masses and km/s, `--gravity-constant 1` for N-body units, or another number"
        );
    };
    context.info(format!("G = {constant:?}, {origin}"));
    Ok(constant)
}

fn softening(
    settings: &GravitySettings,
    bodies: &Bodies,
    resumed: Option<&Checkpoint>,
) -> Result<Vec<f64>> {
    let Some(lengths) = &settings.softening else {
        return Ok(resumed.map_or(Vec::new(), |run| run.softening.clone()));
    };
    let of_type = |&(index, _): &(usize, _)| match lengths.by_type.get(&index) {
        Some(&length) => Ok(length),
        None => lengths.default.ok_or_else(|| {
            crate::Error::Input(format!(
                "--softening has no length for the particles of type {index}: add {index}=E"
            ))
        }),
    };
    bodies.types.iter().map(of_type).collect()
}
