//! G and the softening lengths: from options, the file or a checkpoint.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use corpuscle::Gravity;
use corpuscle_io::snapshot::Checkpoint;

use crate::context::Context;
use crate::input::Input;
use crate::method::{Method, MethodOptions};
use crate::values;

/// G in kpc, 10¹⁰ solar masses and km/s, as Gadget-2 has it.
const GADGET_GRAVITY_CONSTANT: f64 = 43007.1;

#[derive(Args)]
pub struct ForceOptions {
    /// The Plummer softening length: one for all, or by particle type as in 1=1.0,2=0.4
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    #[arg(required_unless_present = "softening_squared")]
    softening: Option<Softening>,
    /// The square of the softening length, instead of --softening
    #[arg(long, value_name = "E2", value_parser = values::not_negative, allow_hyphen_values = true)]
    #[arg(conflicts_with = "softening")]
    softening_squared: Option<f64>,
    /// G in the file's units, or `gadget` for kpc, 1e10 Msun and km/s [default: from the file, or 1]
    #[arg(long, value_name = "G", value_parser = gravity_constant, allow_hyphen_values = true)]
    gravity_constant: Option<f64>,
    #[command(flatten)]
    pub method: MethodOptions,
    /// Give the same bits on every run, as the tree always does; slows the direct sum on a GPU
    #[arg(long)]
    reproducible: bool,
}

fn gravity_constant(text: &str) -> Result<f64, String> {
    if text.eq_ignore_ascii_case("gadget") {
        return Ok(GADGET_GRAVITY_CONSTANT);
    }
    values::not_negative(text).map_err(|problem| format!("{problem}; give a number or `gadget`"))
}

/// Lengths by particle type; the one under `None` is for all other types.
#[derive(Clone)]
struct Softening(BTreeMap<Option<usize>, f64>);

impl FromStr for Softening {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut lengths = BTreeMap::new();
        for item in text.split(',') {
            let (index, length) = item.split_once('=').unzip();
            let parse = |index: &str| index.trim().parse();
            let index = (index.map(parse).transpose()).map_err(|_| {
                format!("`{item}` does not start with a particle type, as 1=0.4 does")
            })?;
            if lengths
                .insert(index, values::not_negative(length.unwrap_or(item))?)
                .is_some()
            {
                return Err(format!("`{item}` gives the same particles a second length"));
            }
        }
        Ok(Self(lengths))
    }
}

/// The force between bodies, in the file's units.
pub struct ForceLaw {
    pub gravity_constant: f64,
    /// One length for each of the input's types.
    pub softening: Vec<f64>,
    pub reproducible: bool,
    pub method: Method,
}

impl ForceOptions {
    /// Settles the law for these bodies, and says where G and the method came from.
    pub fn settle(
        &self,
        context: &mut Context,
        input: &Input,
        resumed: Option<&Checkpoint>,
    ) -> Result<ForceLaw> {
        let header = input.header.as_ref();
        let stored = |constant: Option<f64>, origin| Some((constant?, origin));
        let from_units = header.and_then(|header| Some(header.units?.gravity_constant()));
        let found = stored(self.gravity_constant, "--gravity-constant")
            .or(stored(
                resumed.map(|run| run.gravity_constant),
                "the checkpoint",
            ))
            .or(stored(
                header.and_then(|header| header.gravity_constant),
                "the file's parameters",
            ))
            .or(stored(from_units, "the file's units"));
        match (found, header) {
            (Some((constant, origin)), _) => say!("G = {constant:?}, from {origin}"),
            (None, None) => {
                say!("G = 1, as a table has no units; --gravity-constant sets another")
            }
            (None, Some(_)) => say!(
                "G = 1, as the file has no units; --gravity-constant sets another, and \
                 `--gravity-constant gadget` suits Gadget's usual ones"
            ),
        }
        let law = ForceLaw {
            gravity_constant: found.map_or(1.0, |(constant, _)| constant),
            softening: (input.types.iter())
                .map(|&(index, _)| self.softening_of(index))
                .collect::<Result<_>>()?,
            reproducible: self.reproducible || resumed.is_some_and(|run| run.reproducible),
            method: self.method.settle(context, &input.table.masses, resumed)?,
        };
        if let Some(run) = resumed {
            ensure!(
                (law.gravity_constant, &law.softening) == (run.gravity_constant, &run.softening),
                "the checkpoint's run has G = {:?} and softening lengths {:?}: give the same, or \
                 leave out --resume to start a new run from its state",
                run.gravity_constant,
                run.softening
            );
        }
        Ok(law)
    }

    fn softening_of(&self, index: usize) -> Result<f64> {
        let Some(Softening(lengths)) = &self.softening else {
            return Ok(self.softening_squared.map_or(0.0, f64::sqrt));
        };
        (lengths.get(&Some(index)).or(lengths.get(&None)).copied()).with_context(|| {
            format!("--softening has no length for the particles of type {index}: add {index}=E")
        })
    }
}

impl ForceLaw {
    /// The law for bodies whose masses have been divided by `mass_unit`.
    pub fn gravity(&self, input: &Input, mass_unit: f64) -> Gravity {
        let common = self.softening.first().copied().unwrap_or(0.0);
        // Ranges cost time, so only lengths that differ get one.
        let own = (input.types.iter().zip(&self.softening))
            .filter(|&(_, &length)| length != common)
            .map(|((_, bodies), &length)| (bodies.clone(), length));
        self.method
            .gravity()
            .softening(common)
            .softening_by_range(own)
            .gravity_constant(self.gravity_constant * mass_unit)
            .reproducible(self.reproducible)
    }
}
