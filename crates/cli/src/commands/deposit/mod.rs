//! `deposit`: from particles to the mass on each node of a mesh.

mod grid;
mod output;

use std::array;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use clap::Args;
use corpuscle::Mesh;
use corpuscle_io::check_writable;
use rayon::prelude::*;

use self::grid::{Grid, GridOptions};
use super::{Job, Scalar};
use crate::context::Context;
use crate::input::Source;
use crate::memory;
use crate::narrowing::Narrowing;
use crate::selection::{self, Row, Selection};
use crate::sharing::{on_any_rank, total};
use crate::stream::Batches;
use crate::values::{self, SchemeName};

#[derive(Args)]
pub struct Deposit {
    /// A table, or a snapshot: a file, any of its parts, their base name or their folder
    file: PathBuf,
    /// The particle type, or several with commas between them [default: all]
    #[arg(long = "type", value_name = "T", value_delimiter = ',')]
    types: Vec<usize>,
    /// How a particle's mass is shared among nodes
    #[arg(long, default_value = "cic", ignore_case = true)]
    scheme: SchemeName,
    /// Give the same bits on every run
    #[arg(long)]
    reproducible: bool,
    /// The mass on each node, indexed by x, y and z (.npy, .hdf5, .h5); may be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    #[arg(value_parser = values::file_of_type(&["npy", "hdf5", "h5"]))]
    output: Vec<PathBuf>,
    #[command(flatten)]
    grid: GridOptions,
}

struct Deposited<T> {
    /// In the selection's unit of mass.
    weights: Vec<T>,
    total_mass: f64,
    /// Whether any particle reached beyond an open mesh.
    spilled: bool,
}

impl Deposit {
    fn deposit<T: Scalar, const D: usize>(
        &self,
        context: &mut Context,
        selection: &Selection,
        grid: &Grid,
    ) -> Result<Deposited<T>> {
        let narrowings = (0..D).map(|axis| match grid.periodic {
            true => Narrowing::periodic::<T>(grid.size[axis], grid.nodes[axis]),
            false => Narrowing::open::<T>(grid.origin[axis], grid.size[axis], grid.nodes[axis]),
        });
        let narrowings = narrowings.collect::<Result<Vec<_>>>()?;
        let (nodes, size) = (
            array::from_fn(|a| grid.nodes[a]),
            array::from_fn(|a| grid.size[a]),
        );
        let mesh = Mesh::<D>::new(nodes, size)
            .with_origin(array::from_fn(|axis| {
                narrowings[axis].origin(grid.origin[axis])
            }))
            .with_periodic(grid.periodic);
        let deposit =
            corpuscle::Deposit::new(mesh, self.scheme.into()).reproducible(self.reproducible);

        let device = &context.device.clone();
        let node_count = nodes.into_iter().fold(1, usize::saturating_mul);
        let mesh_bytes = (node_count as u64).saturating_mul(size_of::<T>() as u64);
        let bytes = |len: usize| {
            (deposit
                .scratch_bytes::<T>(device, len)
                .saturating_add(mesh_bytes))
            .saturating_add((len * size_of::<Row<T>>()) as u64)
        };
        let longest = selection::longest_batch(node_count, self.reproducible);
        let batches = Batches::fitting(device, selection.own_count(), longest, bytes);
        if bytes(batches.len) == u64::MAX {
            // The settings are refused, and planning says why.
            deposit.plan::<T>(device, batches.len)?;
        }
        memory::check(device, bytes(batches.len), mesh_bytes)?;
        if self.reproducible {
            selection::note_batches(batches, selection.own_count());
        }

        // Between these limits, all of a particle's mass stays on an open mesh.
        let inset = 0.5 * corpuscle::Scheme::from(self.scheme).order() as f64 - 1.0;
        let inside: [_; D] = array::from_fn(|axis| {
            let at = |node| grid.origin[axis] + node * size[axis] / nodes[axis] as f64;
            at(inset)..at(nodes[axis] as f64 - 1.0 - inset)
        });
        let spilled = AtomicBool::new(false);
        let place = |position: [f64; 3]| {
            let spills = !grid.periodic
                && !spilled.load(Ordering::Relaxed)
                && (0..D).any(|axis| !inside[axis].contains(&position[axis]));
            if spills {
                spilled.store(true, Ordering::Relaxed);
            }
            array::from_fn(|axis| match axis < D {
                true => narrowings[axis].apply(position[axis]),
                false => T::ZERO,
            })
        };

        let mut plan = context.on_host("plan", || deposit.plan::<T>(device, batches.len))?;
        let mut values = device.zeros::<T>(node_count)?;
        let total_mass =
            selection.feed::<T, D>(context, batches, place, |positions, weights| {
                plan.add(positions, weights, values.view_mut())
            })?;
        let ranks = &context.ranks.clone();
        ranks.sum_view(values.view_mut())?;
        Ok(Deposited {
            weights: context.on_host("download", || values.to_vec())?,
            total_mass: total(ranks, total_mass)?,
            spilled: on_any_rank(ranks, spilled.into_inner())?,
        })
    }
}

impl Job for Deposit {
    fn run<T: Scalar>(&self, context: &mut Context) -> Result<()> {
        let dimensions = self.grid.dimensions()?;
        if context.writes() {
            self.output.iter().try_for_each(check_writable)?;
        }
        let source = context.on_host("open", || Source::open(&self.file))?;
        let header = source.header();
        let dimensions = dimensions.or(header.dimensions).unwrap_or(3).clamp(1, 3);
        let grid = self.grid.resolve(&header, dimensions)?;
        let ranks = &context.ranks.clone();
        let selection = context.on_host("scan the masses", || {
            Selection::shared(&source, &self.types, ranks)
        })?;
        let Deposited {
            weights,
            total_mass,
            spilled,
        } = match dimensions {
            1 => self.deposit::<T, 1>(context, &selection, &grid),
            2 => self.deposit::<T, 2>(context, &selection, &grid),
            _ => self.deposit::<T, 3>(context, &selection, &grid),
        }?;
        if !context.writes() {
            return Ok(());
        }

        // In pieces of a fixed length, so that the sum does not depend on the threads.
        let pieces = weights.par_chunks(1 << 16);
        let sums: Vec<f64> = pieces
            .map(|piece| piece.iter().map(|w| w.to_f64()).sum())
            .collect();
        let on_mesh = sums.iter().sum::<f64>() * selection.mass_unit;
        let outside = if spilled { total_mass - on_mesh } else { 0.0 };
        if outside != 0.0 {
            say!(
                "note: a mass of {outside:.4e} ({:.4}% of all) fell beyond the outermost nodes and is left out",
                100.0 * outside / total_mass
            );
        }
        context.report("particles", selection.count);
        context.report("types", selection.types.clone());
        context.report("total_mass", total_mass);
        context.report("mass_on_mesh", on_mesh);
        context.report("mass_outside", outside);
        context.report("scheme", self.scheme.name());
        context.report("mesh", grid.nodes.clone());
        context.report("box", grid.size.clone());
        context.report("origin", grid.origin.clone());
        context.report("periodic", grid.periodic);

        let files = output::Files {
            paths: &self.output,
            nodes: &grid.nodes,
            attributes: output::attributes(&grid, self.scheme, &selection.types, &header),
        };
        context.on_host("write", || files.write(weights, selection.mass_unit))?;
        context.report_outputs(&self.output);
        Ok(())
    }
}
