//! A series of snapshots as a movie.
//!
//! The color scale needs all the maps, so they wait in a temporary file until the last is drawn.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use corpuscle_io::figure::Figure;
use corpuscle_io::movie::Movie;
use corpuscle_io::picture::Format;
use corpuscle_io::snapshot::Header;

use super::output::{self, Coloring, Painting, Panel};
use super::{Map, Pixels, Project, ViewSettings};
use crate::input::Source;
use crate::outputs::{Outputs, has_extension};
use crate::{Context, Error, Input, Result};

const FRAMES_PER_SECOND: f64 = 10.0;

/// The scale of a field is chosen from about so many pixels of all frames.
const SAMPLES: usize = 1 << 22;

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::Input(format!("cannot write {}: {error}", path.display()))
}

/// What puts snapshots in order.
fn epoch(header: &Header) -> Option<f64> {
    header
        .cosmology
        .map(|known| known.scale_factor)
        .or(header.time)
}

fn title(header: &Header) -> String {
    match (header.cosmology, header.time) {
        (Some(known), _) => format!("z = {:.2}", known.redshift.abs()),
        (None, Some(time)) => format!("t = {}", format!("{time:.3e}").parse().unwrap_or(time)),
        (None, None) => String::new(),
    }
}

/// The frames so far.
struct Reel {
    values: File,
    /// Each frame's paintings, without their values.
    frames: Vec<Vec<Painting<'static>>>,
    /// For each field, some of the values of all frames.
    samples: Vec<Vec<f64>>,
    pixels: usize,
}

impl Reel {
    fn push(&mut self, paintings: &[Painting], frames: usize) -> io::Result<()> {
        self.pixels = paintings[0].values.len();
        self.samples.resize(paintings.len(), Vec::new());
        // An odd stride visits every column of a map whose side is a power of two.
        let stride = (self.pixels * frames / SAMPLES) | 1;
        for (painting, samples) in paintings.iter().zip(&mut self.samples) {
            self.values
                .write_all(bytemuck::cast_slice(&painting.values))?;
            samples.extend(painting.values.iter().step_by(stride));
        }
        self.frames.push(
            paintings
                .iter()
                .map(|painting| painting.with(Vec::new()))
                .collect(),
        );
        Ok(())
    }

    fn for_each(
        &self,
        folder: &Path,
        mut visit: impl FnMut(&[Painting]) -> Result<()>,
    ) -> Result<()> {
        let mut file = &self.values;
        file.rewind().map_err(unwritable(folder))?;
        for frame in &self.frames {
            let read = |painting: &Painting| {
                let mut values = vec![0.0; self.pixels];
                file.read_exact(bytemuck::cast_slice_mut(&mut values))
                    .map(|()| painting.with(values))
            };
            visit(
                &frame
                    .iter()
                    .map(read)
                    .collect::<io::Result<Vec<_>>>()
                    .map_err(unwritable(folder))?,
            )?;
        }
        Ok(())
    }

    fn play(&self, folder: &Path, colorings: &[Coloring], movie: &mut Movie) -> Result<()> {
        // Labels differ in length, and frames may not.
        let mut largest: Option<Figure> = None;
        self.for_each(folder, |paintings| {
            if let Some(mut figure) = output::figure(paintings, colorings)? {
                largest
                    .iter()
                    .for_each(|largest| figure.make_room_for(largest));
                largest = Some(figure);
            }
            Ok(())
        })?;
        self.for_each(folder, |paintings| {
            let picture = match output::figure(paintings, colorings)?.zip(largest.as_ref()) {
                Some((mut figure, largest)) => {
                    figure.make_room_for(largest);
                    figure.picture()?
                }
                None => paintings[0].plain(&colorings[0])?,
            };
            Ok(movie.push(picture)?)
        })
    }
}

impl Project {
    /// In the order of time. The parts of one snapshot count once, as a shell's pattern lists them all.
    fn inputs(&self, context: &Context, outputs: &Outputs) -> Result<Vec<Input>> {
        let (mut found, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for path in [&self.input.path].into_iter().chain(&self.series) {
            if seen.contains(path) {
                continue;
            }
            let input = Input {
                path: path.clone(),
                ..self.input.clone()
            };
            let source = Source::open(context, &input)?;
            outputs.spare(&self.files_read(&source))?;
            seen.extend(source.files());
            found.push((epoch(&source.header), input));
        }
        if found.iter().all(|(epoch, _)| epoch.is_some()) {
            found.sort_by(|a, b| a.0.unwrap_or(0.0).total_cmp(&b.0.unwrap_or(0.0)));
        }
        Ok(found.into_iter().map(|(_, input)| input).collect())
    }

    /// The first frame settles what the settings leave open, so that the view stands still.
    fn view_after(&self, first: &Map) -> ViewSettings {
        let follows = self.view.center.is_some() || self.view.orientation.is_some();
        ViewSettings {
            pixels: Pixels::Both(first.pixels),
            center: if follows {
                self.view.center.clone()
            } else {
                Some(first.center.into())
            },
            width: self.view.width.clone().or(Some(first.extent[0].into())),
            height: self.view.height.clone().or(self
                .view
                .width
                .is_none()
                .then(|| first.extent[1].into())),
            ..self.view.clone()
        }
    }

    pub(super) fn film(&self, context: &Context) -> Result<Map> {
        let is_usable = |path: &Path| {
            has_extension(path, &["gif"]) || path.extension().is_none() || path.is_dir()
        };
        let target = match &self.outputs[..] {
            [target] if is_usable(target) => target,
            _ => {
                return Err(Error::Settings(
                    "several snapshots make a movie: give one output, a .gif or a folder".into(),
                ));
            }
        };
        let gif = Some(target).filter(|path| has_extension(path, &["gif"]));
        let inputs = self.inputs(
            context,
            &Outputs::new(context, &self.input.path).results(gif, &["gif"])?,
        )?;
        let scratch = tempfile::tempdir().map_err(unwritable(&std::env::temp_dir()))?;
        let folder = if gif.is_some() || !context.writes() {
            scratch.path()
        } else {
            target
        };
        let mut movie = Movie::create(
            folder,
            Format::Png,
            self.style.frames_per_second.unwrap_or(FRAMES_PER_SECOND),
        )?;
        let values = tempfile::tempfile_in(folder).map_err(unwritable(folder))?;
        let mut reel = Reel {
            values,
            frames: Vec::new(),
            samples: Vec::new(),
            pixels: 0,
        };

        let (mut view, mut last) = (self.view.clone(), Vec::<Panel>::new());
        for input in &inputs {
            let source = Source::open(context, input)?;
            last = self.maps(context, &source, &view)?;
            if reel.frames.is_empty() {
                view = self.view_after(&last[0].map);
            }
            let mut paintings = self.style.paintings(&last, false)?;
            for painting in paintings.iter_mut().filter(|_| self.style.title.is_none()) {
                painting.labels = painting
                    .labels
                    .take()
                    .map(|labels| labels.title(&title(&source.header)));
            }
            reel.push(&paintings, inputs.len())
                .map_err(unwritable(folder))?;
        }
        if context.writes() {
            let samples = reel.frames[0].iter().zip(std::mem::take(&mut reel.samples));
            let colorings = samples
                .map(|(painting, values)| self.style.coloring(context, &painting.with(values)));
            let colorings = colorings.collect::<Result<Vec<_>>>()?;
            context.timed("write", || reel.play(folder, &colorings, &mut movie))?;
            let made = movie.finish()?;
            if let Some(gif) = gif {
                fs::read(made)
                    .and_then(|bytes| fs::write(gif, bytes))
                    .map_err(unwritable(gif))?;
            }
        }
        Ok(output::joined(last))
    }
}
