use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use corpuscle::neighbors::{NeighborLists, Occupancy};
use corpuscle::{Device, Real};
use corpuscle_io::atoms::Atoms;
use corpuscle_io::{check_writable, npy};
use serde_json::{Value, json};

use super::{Job, write_csv};
use crate::configuration::{Configuration, find_type};
use crate::context::Context;
use crate::placement::Placement;
use crate::search::Search;
use crate::values;

const COLUMNS: [&str; 6] = ["i", "j", "distance", "shift_a", "shift_b", "shift_c"];

#[derive(Args)]
#[command(mut_arg("skin", |skin| skin.hide(true)))]
pub struct Neighbors {
    #[command(flatten)]
    configuration: Configuration,
    /// Pairs are closer than this
    #[arg(long, value_name = "R", value_parser = values::positive, allow_hyphen_values = true)]
    cutoff: f64,
    /// Keep only these types, by name or number [default: all]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<String>,
    /// The list, as .npy or .csv: indices i and j from 0, the distance, and the box vectors to add to j
    #[arg(short, long, value_name = "FILE", value_parser = values::file_of_type(&["npy", "csv"]))]
    output: Option<PathBuf>,
    /// List each pair at both of its ends
    #[arg(long)]
    full: bool,
    /// Report the fewest and the most neighbors, and how full the cells are
    #[arg(long)]
    statistics: bool,
    #[command(flatten)]
    search: Search,
}

impl Neighbors {
    /// Drops the positions of other types, and returns the file's indices of the rest.
    fn select(&self, atoms: &mut Atoms) -> Result<Vec<usize>> {
        let mut is_wanted = vec![self.types.is_empty(); atoms.type_names.len()];
        for name in &self.types {
            is_wanted[find_type(atoms, name)?] = true;
        }
        let kept = (0..atoms.len()).filter(|&at| is_wanted[atoms.types[at] as usize]);
        let kept: Vec<_> = kept.collect();
        atoms.positions = kept.iter().map(|&at| atoms.positions[at]).collect();
        Ok(kept)
    }
}

impl Job for Neighbors {
    fn run<T: Real>(&self, context: &mut Context) -> Result<()> {
        self.output.iter().try_for_each(check_writable)?;
        let mut atoms = context.on_host("read", || self.configuration.read())?;
        let kept = self.select(&mut atoms)?;
        // Centering would round numbers that are exact, and so move pairs at the very cutoff.
        let placed = Placement::<T>::exact(&atoms)
            .map_or_else(|| Placement::new(&atoms, self.cutoff), Ok)?;

        let (neighbors, is_written) = (
            self.search.within(self.cutoff).skin(0.0),
            self.output.is_some(),
        );
        let listing = if self.full {
            neighbors.full_lists()
        } else {
            neighbors.half_lists()
        };
        let listing = listing.distances(is_written).shifts(is_written);
        let mut plan = listing.plan::<T>(&context.device, placed.domain)?;
        let positions = context.device.upload(&placed.positions)?;
        let lists = if is_written || self.statistics {
            plan.update(positions.view())?;
            // The lists, then their rows, then those rows' columns.
            let bytes = if is_written { 24 + 2 * 48 } else { 4 };
            Device::cpu().check_memory(bytes * plan.indices().len() as u64)?;
            Some(plan.to_host()?)
        } else {
            None
        };
        let pairs = match &lists {
            Some(lists) => lists.indices.len() as u64 / (1 + u64::from(self.full)),
            None => plan.count_pairs(positions.view())?,
        };

        context.report("particles", kept.len());
        context.report("cutoff", self.cutoff);
        context.report("periodic_axes", placed.domain.periodic().to_vec());
        context.report("pairs", pairs);
        context.report("mean_neighbors", 2.0 * pairs as f64 / kept.len() as f64);
        if let Some(lists) = lists.as_ref().filter(|_| self.statistics) {
            let counts = neighbor_counts(lists, self.full);
            context.report("fewest_neighbors", counts.iter().copied().min());
            context.report("most_neighbors", counts.iter().copied().max());
            context.report("occupancy", describe(plan.occupancy(positions.view())?)?);
        }
        if let Some((path, lists)) = self.output.as_ref().zip(lists) {
            context.on_host("write", || {
                write(path, &rows(&lists, &placed.images, &kept))
            })?;
            context.report("output", path.to_string_lossy());
        }
        Ok(())
    }
}

fn neighbor_counts<T>(lists: &NeighborLists<T>, is_full: bool) -> Vec<u64> {
    let mut counts: Vec<_> = (lists.offsets.windows(2))
        .map(|ends| ends[1] - ends[0])
        .collect();
    for &other in lists.indices.iter().filter(|_| !is_full) {
        counts[other as usize] += 1;
    }
    counts
}

fn describe(occupancy: Occupancy) -> Result<Value> {
    let starts = occupancy.starts.to_vec()?;
    let counts = || starts.windows(2).map(|ends| ends[1] - ends[0]);
    Ok(json!({
        "cells": occupancy.shape,
        "empty_cells": counts().filter(|&count| count == 0).count(),
        "mean": occupancy.particles.len() as f64 / counts().len() as f64,
        "most": counts().max(),
    }))
}

/// In the file's indices and for its own positions, sorted by i, then j, then shift.
fn rows<T: Real>(lists: &NeighborLists<T>, images: &[[i32; 3]], kept: &[usize]) -> Vec<[f64; 6]> {
    let mut rows = Vec::with_capacity(lists.indices.len());
    for (i, ends) in lists.offsets.windows(2).enumerate() {
        let mut entries: Vec<_> = (ends[0] as usize..ends[1] as usize).collect();
        entries.sort_unstable_by_key(|&entry| (lists.indices[entry], lists.shifts[entry]));
        rows.extend(entries.into_iter().map(|entry| {
            let j = lists.indices[entry] as usize;
            let [a, b, c] = [0, 1, 2].map(|axis| {
                f64::from(lists.shifts[entry][axis]) + f64::from(images[i][axis] - images[j][axis])
            });
            [
                kept[i] as f64,
                kept[j] as f64,
                lists.distances[entry].to_f64(),
                a,
                b,
                c,
            ]
        }));
    }
    rows
}

fn write(path: &Path, rows: &[[f64; 6]]) -> corpuscle_io::Result<()> {
    if values::has_extension(path, &["npy"]) {
        return npy::write(path, &[rows.len(), COLUMNS.len()], rows.as_flattened());
    }
    write_csv(path, COLUMNS, rows)
}
