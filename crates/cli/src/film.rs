//! Draws frames at set steps and hands them to the background encoder.

use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum};
use corpuscle::render::RenderPlan;
use corpuscle::{Real, Renderer, View};
use corpuscle_io::movie::Movie;
use corpuscle_io::picture::{Format, Picture};

use crate::context::Context;
use crate::values;

/// The options of a movie that do not depend on what it shows.
#[derive(Args)]
#[command(next_help_heading = "Movie")]
pub struct Stock {
    /// The frames' size in pixels: WxH, or N for a square
    #[arg(long, default_value = "800x600", value_parser = values::size)]
    pub size: (usize, usize),
    /// The format of the numbered frames
    #[arg(long, default_value = "png", ignore_case = true)]
    frame_format: FrameFormat,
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

#[derive(Clone, Copy, ValueEnum)]
enum FrameFormat {
    Png,
    Bmp,
}

/// Up to `frames` frames from step 0 on, with `intervals` of them to every `steps` steps.
#[derive(Clone, Copy)]
pub struct Cadence {
    pub steps: u64,
    pub intervals: u64,
    pub frames: u64,
}

pub struct Film {
    plan: RenderPlan,
    movie: Movie,
    size: (usize, usize),
    cadence: Cadence,
    shot: u64,
}

impl Stock {
    /// Applies the options that change how frames look.
    pub fn adjust(&self, renderer: Renderer) -> Renderer {
        (self.neighbors.into_iter()).fold(renderer.exposure(self.exposure), Renderer::smoothing)
    }

    pub fn load(
        &self,
        context: &Context,
        folder: &Path,
        renderer: Renderer,
        bodies: usize,
        cadence: Cadence,
    ) -> Result<Film> {
        let format = match self.frame_format {
            FrameFormat::Png => Format::Png,
            FrameFormat::Bmp => Format::Bmp,
        };
        Ok(Film {
            plan: self.adjust(renderer).plan(&context.device, bodies)?,
            movie: Movie::create(folder, format, self.fps)?,
            size: self.size,
            cadence,
            shot: 0,
        })
    }
}

impl Film {
    pub fn next_step(&self) -> Option<u64> {
        let Cadence {
            steps,
            intervals,
            frames,
        } = self.cadence;
        let step = u128::from(self.shot) * u128::from(steps) / u128::from(intervals);
        step.try_into().ok().filter(|_| self.shot < frames)
    }

    pub fn shoot_if_due<T: Real>(&mut self, step: u64, positions: View<'_, [T; 3]>) -> Result<()> {
        if self.next_step() == Some(step) {
            let pixels = self.plan.frame(positions)?;
            self.movie
                .push(Picture::from_rgb(self.size.0, self.size.1, &pixels)?)?;
            self.shot += 1;
        }
        Ok(())
    }

    pub fn finish(self, context: &mut Context) -> Result<()> {
        let gif = context.on_host("finish encoding", || self.movie.finish())?;
        context.report("frames", self.shot);
        context.report("movie", gif.to_string_lossy());
        Ok(())
    }
}
