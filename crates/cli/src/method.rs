//! How forces are summed: as the options say, as a checkpoint's run did, or whichever is faster.

use std::fmt;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use corpuscle::{Device, Gravity};
use corpuscle_io::snapshot::Checkpoint;

use crate::context::Context;
use crate::sharing::on_any_rank;
use crate::values::{self, usage_error};

#[derive(Args)]
pub struct MethodOptions {
    /// How to sum the forces [default: the faster for this many bodies]
    #[arg(long, ignore_case = true)]
    method: Option<MethodName>,
    /// About the tree's median relative force error; implies --method tree
    #[arg(long, value_name = "X", value_parser = values::not_negative, allow_hyphen_values = true)]
    tolerance: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum MethodName {
    /// Over all pairs
    Direct,
    /// By multipoles, in a time proportional to the number of bodies
    Tree,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Direct,
    Tree { tolerance: f64 },
}

impl MethodOptions {
    /// Fails if the options contradict each other.
    pub fn check(&self) -> Result<()> {
        if self.method == Some(MethodName::Direct) && self.tolerance.is_some() {
            return Err(usage_error(
                "--tolerance is a setting of the tree, and --method direct has none",
            ));
        }
        Ok(())
    }

    /// What the options ask for, with `usual` for a tolerance that they leave open.
    fn asked(&self, usual: Option<f64>) -> Option<Method> {
        match (self.method, self.tolerance) {
            (None, None) => None,
            (Some(MethodName::Direct), _) => Some(Method::Direct),
            (_, tolerance) => Some(Method::Tree {
                tolerance: tolerance.or(usual).unwrap_or(Gravity::DEFAULT_TOLERANCE),
            }),
        }
    }

    /// Settles the method for bodies of these masses, and says why.
    pub fn settle(
        &self,
        context: &mut Context,
        masses: &[f64],
        resumed: Option<&Checkpoint>,
    ) -> Result<Method> {
        let asked = self.asked(resumed.and_then(|run| run.tree_tolerance));
        let (method, reason) = match (resumed, asked) {
            (Some(run), _) => {
                let method = (run.tree_tolerance)
                    .map_or(Method::Direct, |tolerance| Method::Tree { tolerance });
                ensure!(
                    asked.is_none_or(|asked| asked == method),
                    "the checkpoint's run has the method {method}: give the same, or leave out \
                     --resume to start a new run from its state"
                );
                (method, "from the checkpoint")
            }
            (None, Some(method)) => (method, "as asked"),
            (None, None) if masses.iter().any(|&mass| mass < 0.0) => {
                (Method::Direct, "as the tree takes no negative masses")
            }
            (None, None) => {
                // Ranks may have different kinds of device, but need one method.
                let own = Gravity::tree_is_faster(&context.device, masses.len());
                (
                    Method::tree_if(on_any_rank(&context.ranks, own)?),
                    "the faster for this many bodies; --method sets another",
                )
            }
        };
        method.report(context, reason);
        Ok(method)
    }
}

impl Method {
    pub fn faster(device: &Device, bodies: usize) -> Self {
        Self::tree_if(Gravity::tree_is_faster(device, bodies))
    }

    fn tree_if(is_faster: bool) -> Self {
        match is_faster {
            true => Self::Tree {
                tolerance: Gravity::DEFAULT_TOLERANCE,
            },
            false => Self::Direct,
        }
    }

    pub fn tolerance(self) -> Option<f64> {
        match self {
            Self::Direct => None,
            Self::Tree { tolerance } => Some(tolerance),
        }
    }

    pub fn gravity(self) -> Gravity {
        match self {
            Self::Direct => Gravity::direct(),
            Self::Tree { tolerance } => Gravity::tree().tolerance(tolerance),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Tree { .. } => "tree",
        }
    }

    pub fn report(self, context: &mut Context, reason: &str) {
        say!("method: {self}, {reason}");
        context.report("method", self.name());
        context.report("tolerance", self.tolerance());
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())?;
        (self.tolerance().iter())
            .try_for_each(|tolerance| write!(formatter, " at tolerance {tolerance:e}"))
    }
}
