//! All the bodies of a file, or a thinner sample of them. Each rank has one run of them.

use std::collections::HashMap;
use std::ops::Range;

use corpuscle::{Domain, Ranks};
use corpuscle_io::snapshot::{Header, Particles};

use super::GravitySettings;
use crate::input::{Columns, Contents, Selection, Source};
use crate::space::{self, Boundaries, Cell, Purpose};
use crate::statistics::{self, sample_stride};
use crate::{Context, Result, ranks};

/// Bodies in the file's units, in ascending order of type.
pub struct Bodies {
    /// This rank's.
    pub particles: Particles,
    /// Their indices among those of all ranks, and the number of those.
    pub own: Range<usize>,
    pub count: usize,
    pub total_mass: f64,
    pub ranks: Ranks,
    /// The types that have bodies, with their indices among those of all ranks.
    pub types: Vec<(usize, Range<usize>)>,
    /// Open, or a periodic cube.
    pub space: Domain,
    pub header: Header,
    pub is_snapshot: bool,
    /// The number of bodies in the file.
    pub rows: usize,
    /// The file's row of each body, if some were left out.
    kept: Option<Vec<usize>>,
}

impl Bodies {
    /// The ranks that share the reading. Thinning weighs each body against all others, so for that each reads them all.
    pub fn readers(context: &Context, settings: &GravitySettings) -> Ranks {
        match settings.every.is_some_and(|every| every.get() > 1) {
            true => Ranks::single(),
            false => context.ranks.clone(),
        }
    }

    /// Refuses bodies without masses, and a periodic box that is no cube.
    pub fn read(
        context: &Context,
        source: &Source,
        columns: Columns,
        settings: &GravitySettings,
    ) -> Result<Self> {
        let (every, readers) = (
            settings.every.filter(|every| every.get() > 1),
            Self::readers(context, settings),
        );
        let (selection, name) = (Selection::in_runs(source, &[], &readers)?, source.name());
        for of in selection.summaries().filter(|of| of.count > 0) {
            let what = match source.contents {
                Contents::Snapshot(_) => format!("type {} of {name} has", of.index),
                Contents::Table(_) => format!("{name} has"),
                Contents::Atoms(_) => format!("{name} is a file of atoms with"),
            };
            ensure!(of.has_masses, "{what} no masses, which gravity needs");
            if columns.velocities && !of.has_velocities {
                context.note(format!(
                    "{what} no velocities, so those bodies start at rest"
                ));
            }
        }
        let particles = selection.read(context, columns)?;
        let count = selection.count() as usize;
        let mut bodies = Self {
            rows: count,
            own: readers.share(count),
            count,
            total_mass: 0.0,
            ranks: readers,
            particles,
            types: selection.ranges(),
            space: Domain::open(),
            header: source.header.clone(),
            is_snapshot: source.snapshot().is_some(),
            kept: None,
        };
        bodies.space = bodies.decide_space(context, source, &settings.boundaries)?;
        if let Some(every) = every {
            bodies.thin(every.get(), &context.ranks);
        }
        bodies.total_mass = ranks::total(&bodies.ranks, statistics::sum(&bodies.particles.masses))?;
        Ok(bodies)
    }

    /// Where some of all ranks' bodies are among this one's.
    pub fn among_own(&self, bodies: &Range<usize>) -> Range<usize> {
        ranks::within(bodies, &self.own)
    }

    /// Evenly spaced values of a column for some `bodies`, the same on all ranks. Collective.
    pub fn sample(&self, column: &[[f64; 3]], bodies: Range<usize>) -> Result<Vec<[f64; 3]>> {
        ranks::sample(
            &self.ranks,
            (column, self.own.start),
            bodies.clone(),
            sample_stride(bodies.len()),
        )
    }

    fn decide_space(
        &self,
        context: &Context,
        source: &Source,
        asked: &Boundaries,
    ) -> Result<Domain> {
        let file = source.space();
        if asked.cell.or(file.cell).is_none() && asked.periodic.is_none() {
            // Initial conditions often leave out the size of their box.
            let is_periodic = file
                .periodic
                .map_or(file.is_cosmological, |axes| axes.contains(&true));
            ensure!(
                !is_periodic,
                "{} is a periodic box, but does not give its size: give --box L, or --open to ignore the periodic images",
                file.name
            );
            return Ok(Domain::open());
        }
        let of_type =
            |(_, rows): &(_, Range<usize>)| self.sample(&self.particles.positions, rows.clone());
        let sample = || {
            Ok(self
                .types
                .iter()
                .map(of_type)
                .collect::<Result<Vec<_>>>()?
                .concat())
        };
        let space = space::decide(context, asked, &file, Purpose::Pairs, sample)?;
        let Some(cell) = space.cell.filter(|_| space.is_periodic()) else {
            return Ok(Domain::open());
        };
        ensure!(
            cell.periodic == [true; 3]
                && cell.vectors == Cell::orthogonal([cell.vectors[0][0]; 3]).vectors,
            "periodic gravity needs a cube that repeats along every axis, but the box of {} has the edges {:?} \
             and repeats along {:?}; --open ignores the periodic images",
            file.name,
            cell.vectors,
            cell.periodic
        );
        Ok(space.domain())
    }

    pub fn is_periodic(&self) -> bool {
        self.space.periodic().contains(&true)
    }

    /// The index of the first body that comes from this row of the file or a later one.
    pub fn index_of_row(&self, row: usize) -> usize {
        (self.kept.as_ref()).map_or(row, |kept| kept.partition_point(|&other| other < row))
    }

    /// Keeps one in `every` of each type's bodies of like mass, and gives them the mass of all. Of those, this
    /// rank keeps its share.
    fn thin(&mut self, every: usize, ranks: &Ranks) {
        #[derive(Default)]
        struct Class {
            first_row: usize,
            count: usize,
            seen: usize,
            mass: f64,
            kept_mass: f64,
        }
        let (mut kept, mut new_masses) = (Vec::new(), Vec::new());
        for (_, rows) in &self.types {
            let masses = &self.particles.masses;
            let mean = masses[rows.clone()].iter().sum::<f64>() / rows.len() as f64;
            // A class is the masses of one sign within a factor of two.
            let class_of = |row: usize| masses[row].to_bits() >> 52;
            let is_heavy = |row: usize| masses[row].abs() > every.max(10) as f64 * mean.abs();
            let mut classes = HashMap::new();
            for row in rows.clone().filter(|&row| !is_heavy(row)) {
                let class = classes.entry(class_of(row)).or_insert_with(|| Class {
                    first_row: row,
                    ..Class::default()
                });
                class.count += 1;
                class.mass += masses[row];
            }
            let first = kept.len();
            kept.extend(rows.clone().filter(|&row| {
                let Some(class) = classes.get_mut(&class_of(row)).filter(|_| !is_heavy(row)) else {
                    return true;
                };
                let is_kept = class.count <= every || (class.first_row + class.seen) % every == 0;
                class.seen += 1;
                class.kept_mass += if is_kept { masses[row] } else { 0.0 };
                is_kept
            }));
            new_masses.extend(kept[first..].iter().map(|&row| {
                match classes.get(&class_of(row)).filter(|_| !is_heavy(row)) {
                    Some(class) if class.mass != 0.0 => {
                        masses[row] * (class.mass / class.kept_mass)
                    }
                    _ => masses[row],
                }
            }));
        }
        fn keep<V: Copy>(column: &mut Vec<V>, kept: &[usize]) {
            *column = kept
                .iter()
                .filter_map(|&row| column.get(row).copied())
                .collect();
        }
        (self.own, self.count, self.ranks) = (ranks.share(kept.len()), kept.len(), ranks.clone());
        keep(&mut self.particles.positions, &kept[self.own.clone()]);
        keep(&mut self.particles.velocities, &kept[self.own.clone()]);
        keep(&mut self.particles.ids, &kept[self.own.clone()]);
        (self.particles.masses, self.kept) = (new_masses[self.own.clone()].to_vec(), Some(kept));
        let range =
            |rows: &Range<usize>| self.index_of_row(rows.start)..self.index_of_row(rows.end);
        self.types = Vec::from_iter(self.types.iter().map(|(index, rows)| (*index, range(rows))));
    }
}
