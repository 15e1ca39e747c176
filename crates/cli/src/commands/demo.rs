//! `demo`, and the movie options that `nbody` shares.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use corpuscle_io::picture::Format;
use corpuscle_workflows::nbody::{self, Footage};

use crate::context::Context;
use crate::values::{self, choice};

#[derive(Args)]
#[command(next_help_heading = "Movie")]
pub struct FootageOptions {
    /// The frames' size in pixels: WxH, or N for a square
    #[arg(long, default_value = "800x600", value_parser = values::size)]
    size: (usize, usize),
    /// The format of the numbered frames
    #[arg(long, default_value = "png", ignore_case = true)]
    #[arg(value_parser = choice(&[("png", Format::Png, ""), ("bmp", Format::Bmp, "")]))]
    frame_format: Format,
    /// Frames a second in the GIF
    #[arg(long, default_value_t = 20.0, value_parser = frame_rate)]
    fps: f64,
    /// Above 1 brightens the frames, below 1 dims them
    #[arg(long, default_value_t = 1.0, value_parser = values::positive)]
    exposure: f64,
    /// Spread each body as far as its K-th nearest; 0 draws points [default: 32 in the demo, else 0]
    #[arg(long, value_name = "K")]
    neighbors: Option<usize>,
}

fn frame_rate(text: &str) -> Result<f64, String> {
    Some(values::finite(text)?)
        .filter(|rate| (0.01..=50.0).contains(rate))
        .ok_or("a GIF plays 0.01 to 50 frames a second".into())
}

impl From<FootageOptions> for Footage {
    fn from(options: FootageOptions) -> Self {
        Self {
            size: options.size,
            frame_format: options.frame_format,
            fps: options.fps,
            exposure: options.exposure,
            neighbors: options.neighbors,
        }
    }
}

#[derive(Args)]
pub struct Demo {
    /// The folder for the frames and movie.gif [default: corpuscle-demo, or corpuscle-cosmos]
    #[arg(short, long, value_name = "DIR")]
    pub output: Option<PathBuf>,
    /// How many bodies [default: as many as the device moves in about half a minute]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(32..))]
    pub bodies: Option<u64>,
    /// How many steps the galaxies take [default: 1000]
    #[arg(long, value_name = "N")]
    pub steps: Option<u64>,
    /// Another seed draws other bodies
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
    #[command(flatten)]
    pub footage: FootageOptions,
}

impl Demo {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let usual = nbody::Demo::default();
        let job = nbody::Demo {
            output: self.output.unwrap_or(usual.output),
            bodies: self.bodies.map(|count| count as usize),
            steps: self.steps.unwrap_or(usual.steps),
            seed: self.seed,
            footage: self.footage.into(),
        };
        context.report_all(job.run(&context.jobs)?)
    }
}
