//! `demo` with its choice of scene. The program `corpuscle-demo` has only the galaxies.

use anyhow::Result;
use clap::{Args, ValueEnum};
use corpuscle_workflows::cosmos::Cosmos;

use super::demo::Demo;
use crate::context::Context;
use crate::values::usage_error;

#[derive(Args)]
pub struct Scenes {
    /// What to show
    #[arg(default_value = "galaxies", ignore_case = true)]
    scene: Scene,
    #[command(flatten)]
    demo: Demo,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scene {
    /// A movie of two galaxies that collide
    Galaxies,
    /// A universe from redshift 49 until today: its web, its spectrum and its halos
    Cosmos,
}

impl Scenes {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Scene::Cosmos = self.scene else {
            return self.demo.run(context);
        };
        if self.demo.steps.is_some() {
            return Err(usage_error(
                "the cosmos runs until today, and takes no --steps",
            ));
        }
        let job = Cosmos {
            output: self.demo.output.unwrap_or(Cosmos::default().output),
            cells: self
                .demo
                .bodies
                .map(|count| (count as f64).cbrt().round() as usize),
            seed: self.demo.seed,
            footage: self.demo.footage.into(),
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
