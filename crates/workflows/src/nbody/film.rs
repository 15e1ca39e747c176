//! Draws frames at set steps and hands them to the background encoder.

use std::path::{Path, PathBuf};

use corpuscle::render::RenderPlan;
use corpuscle::{Ranks, Real, Renderer, View};
use corpuscle_io::movie::Movie;
use corpuscle_io::picture::{Format, Picture};

use crate::{Context, Result, ranks};

/// How a movie's frames look, whatever they show.
#[derive(Clone, Debug)]
pub struct Footage {
    /// Columns and rows.
    pub size: (usize, usize),
    /// That of the numbered frames.
    pub frame_format: Format,
    /// Frames a second in the GIF.
    pub fps: f64,
    /// Above 1 brightens the frames.
    pub exposure: f64,
    /// Spreads each body as far as its K-th nearest; 0 draws points. By default 32 in the demo, else 0.
    pub neighbors: Option<usize>,
}

impl Default for Footage {
    fn default() -> Self {
        Self {
            size: (800, 600),
            frame_format: Format::Png,
            fps: 20.0,
            exposure: 1.0,
            neighbors: None,
        }
    }
}

impl Footage {
    pub(super) fn adjust(&self, renderer: Renderer) -> Renderer {
        (self.neighbors.into_iter()).fold(renderer.exposure(self.exposure), Renderer::smoothing)
    }

    pub(super) fn plan(
        &self,
        context: &Context,
        renderer: Renderer,
        bodies: usize,
    ) -> Result<RenderPlan> {
        Ok(self.adjust(renderer).plan(context.device()?, bodies)?)
    }
}

/// Up to `frames` frames from the first step on, with `intervals` of them to every `steps` steps.
#[derive(Clone, Copy)]
pub struct Cadence {
    pub steps: u64,
    pub intervals: u64,
    pub frames: u64,
}

/// A movie that is being made. Its steps count from its first frame.
pub struct Film {
    plan: RenderPlan,
    /// Of several ranks, all draw and the first has the movie.
    movie: Option<Movie>,
    ranks: Ranks,
    size: (usize, usize),
    cadence: Cadence,
    frames: u64,
}

impl Film {
    pub fn new(
        context: &Context,
        plan: RenderPlan,
        footage: &Footage,
        folder: &Path,
        cadence: Cadence,
    ) -> Result<Self> {
        Ok(Self {
            plan,
            movie: (context
                .writes()
                .then(|| Movie::create(folder, footage.frame_format, footage.fps)))
            .transpose()?,
            ranks: context.ranks.clone(),
            size: footage.size,
            cadence,
            frames: 0,
        })
    }

    pub fn next_step(&self) -> Option<u64> {
        let [frame, steps, intervals] =
            [self.frames, self.cadence.steps, self.cadence.intervals].map(u128::from);
        let step = u64::try_from(frame * steps / intervals).ok();
        step.filter(|_| self.frames < self.cadence.frames)
    }

    pub fn shoot_if_due<T: Real>(&mut self, step: u64, positions: View<'_, [T; 3]>) -> Result<()> {
        if self.next_step() == Some(step) {
            let pixels = self.plan.frame(positions)?;
            let push = |movie: &mut Movie| {
                Ok(movie.push(Picture::from_rgb(self.size.0, self.size.1, &pixels)?)?)
            };
            ranks::share_failure(&self.ranks, self.movie.iter_mut().try_for_each(push))?;
            self.frames += 1;
        }
        Ok(())
    }

    /// The number of frames, and the GIF.
    pub fn finish(self) -> Result<(u64, Option<PathBuf>)> {
        Ok((self.frames, self.movie.map(Movie::finish).transpose()?))
    }
}
