//! G, the softening and the method: from the settings, the file or a checkpoint.

use std::fmt;

use corpuscle::{Device, Gravity};
use corpuscle_io::snapshot::{Checkpoint, Units};

use super::{Bodies, GravityConstant, GravitySettings, GravitySummary, Method};
use crate::{Context, Precision, Result, ranks, statistics};

/// G in kpc, 10¹⁰ solar masses and km/s, as Gadget-2 has it.
const GADGET_GRAVITY_CONSTANT: f64 = 43007.1;

const START_ANEW: &str = "give the same, or leave out --resume to start a new run from its state";

/// The tree at a tolerance, or else the direct sum.
#[derive(Clone, Copy, PartialEq)]
pub struct Summation {
    pub tolerance: Option<f64>,
}

impl Summation {
    pub fn faster(device: &Device, bodies: usize) -> Self {
        Self::tree_if(Gravity::tree_is_faster(device, bodies))
    }

    fn tree_if(is_tree: bool) -> Self {
        let tolerance = is_tree.then_some(Gravity::DEFAULT_TOLERANCE);
        Self { tolerance }
    }

    pub fn gravity(self) -> Gravity {
        (self.tolerance).map_or(Gravity::direct(), |tolerance| {
            Gravity::tree().tolerance(tolerance)
        })
    }
}

impl fmt::Display for Summation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tolerance {
            None => write!(formatter, "direct"),
            Some(tolerance) => write!(formatter, "tree at tolerance {tolerance:e}"),
        }
    }
}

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
        let law = Self {
            gravity_constant: gravity_constant(context, settings, bodies, resumed)?,
            units: bodies.header.units.or(is_gadget.then_some(Units::GADGET)),
            softening: softening(settings, bodies, resumed)?,
            reproducible: settings.reproducible || resumed.is_some_and(|run| run.reproducible),
            summation: summation(context, settings, &bodies.particles.masses, resumed)?,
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

    /// The law for bodies whose masses have been divided by `mass_unit`.
    pub fn gravity(&self, bodies: &Bodies, mass_unit: f64) -> Gravity {
        let common = self.softening.first().copied().unwrap_or(0.0);
        // Ranges cost time, so only lengths that differ get one.
        let own = (bodies.types.iter().zip(&self.softening))
            .filter(|&(_, &length)| length != common)
            .map(|((_, rows), &length)| (rows.clone(), length));
        (self.summation.gravity())
            .softening(common)
            .softening_by_range(own)
            .gravity_constant(self.gravity_constant * mass_unit)
            .reproducible(self.reproducible)
    }

    pub fn summary(&self, precision: Precision, masses: &[f64]) -> GravitySummary {
        let tolerance = self.summation.tolerance;
        GravitySummary {
            precision,
            method: tolerance.map_or(Method::Direct, |_| Method::Tree),
            tolerance,
            particles: masses.len(),
            total_mass: statistics::sum(masses),
            gravity_constant: self.gravity_constant,
            periodic: false,
        }
    }
}

fn gravity_constant(
    context: &Context,
    settings: &GravitySettings,
    bodies: &Bodies,
    resumed: Option<&Checkpoint>,
) -> Result<f64> {
    let asked = settings.gravity_constant.map(|asked| match asked {
        GravityConstant::Value(value) => value,
        GravityConstant::Gadget => GADGET_GRAVITY_CONSTANT,
    });
    let candidates = [
        (asked, "from --gravity-constant"),
        (
            resumed.map(|run| run.gravity_constant),
            "from the checkpoint",
        ),
        (bodies.header.gravity_constant, "from the file"),
        (
            bodies.header.units.map(|units| units.gravity_constant()),
            "from the file's units",
        ),
        (
            (!bodies.is_snapshot).then_some(1.0),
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

fn summation(
    context: &Context,
    settings: &GravitySettings,
    masses: &[f64],
    resumed: Option<&Checkpoint>,
) -> Result<Summation> {
    let stored = resumed.and_then(|run| run.tree_tolerance);
    let asked = match (settings.method, settings.tolerance) {
        (None, None) => None,
        (Some(Method::Direct), _) => Some(Summation::tree_if(false)),
        (_, tolerance) => Some(Summation {
            tolerance: tolerance.or(stored).or(Some(Gravity::DEFAULT_TOLERANCE)),
        }),
    };
    let (summation, reason) = match (resumed, asked) {
        (Some(_), _) => {
            let own = Summation { tolerance: stored };
            ensure!(
                asked.is_none_or(|asked| asked == own),
                "the checkpoint's run has the method {own}: {START_ANEW}"
            );
            (own, "from the checkpoint")
        }
        (None, Some(asked)) => (asked, "as asked"),
        (None, None) if masses.iter().any(|&mass| mass < 0.0) => (
            Summation::tree_if(false),
            "as the tree takes no negative masses",
        ),
        (None, None) => {
            // Ranks may have different kinds of device, but need one method.
            let is_faster = Gravity::tree_is_faster(context.device()?, masses.len());
            (
                Summation::tree_if(ranks::on_any(&context.ranks, is_faster)?),
                "the faster for this many bodies; --method sets another",
            )
        }
    };
    context.info(format!("method: {summation}, {reason}"));
    Ok(summation)
}
