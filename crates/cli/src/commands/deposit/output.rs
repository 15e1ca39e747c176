//! A mesh as an array.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use corpuscle::Device;
use corpuscle_io::map::{self, Attribute};
use corpuscle_io::npy;
use corpuscle_io::snapshot::Header;
use rayon::prelude::*;

use super::grid::Grid;
use crate::commands::Scalar;
use crate::units;
use crate::values::{SchemeName, has_extension};

/// Where the heaviest node may lie in `f32`, leaving twelve decades for the lighter ones.
const SINGLE_RANGE: std::ops::Range<f64> = 1e-26..1e38;

pub fn attributes(
    grid: &Grid,
    scheme: SchemeName,
    types: &[usize],
    header: &Header,
) -> Vec<(&'static str, Attribute)> {
    let types = types.iter().map(|&index| index as f64).collect();
    let mut attributes = vec![
        ("quantity", Attribute::Text("mass per node".into())),
        ("scheme", Attribute::Text(scheme.name().into())),
        ("box", Attribute::Numbers(grid.size.clone())),
        ("origin", Attribute::Numbers(grid.origin.clone())),
        ("periodic", Attribute::Number(grid.periodic.into())),
        ("types", Attribute::Numbers(types)),
    ];
    attributes.extend(units::attributes(header));
    attributes
}

pub struct Files<'a> {
    pub paths: &'a [PathBuf],
    pub nodes: &'a [usize],
    pub attributes: Vec<(&'static str, Attribute)>,
}

impl Files<'_> {
    /// Writes `weights` times `unit`, in `f64` if `T` cannot hold that.
    pub fn write<T: Scalar>(&self, mut weights: Vec<T>, unit: f64) -> Result<()> {
        let mass = |weight: &T| weight.to_f64() * unit;
        let sizes = weights.par_iter().map(|weight| mass(weight).abs());
        let peak = sizes.reduce(|| 0.0, f64::max);
        ensure!(peak.is_finite(), "the mass on a node is too large for f64");
        if size_of::<T>() == size_of::<f64>() || peak == 0.0 || SINGLE_RANGE.contains(&peak) {
            (weights.par_iter_mut()).for_each(|weight| *weight = T::from_f64(mass(weight)));
            return self.write_masses(&weights);
        }
        say!("note: the heaviest node has {peak:.3e}, so the mesh is written as f64");
        Device::cpu().check_memory((weights.len() * (size_of::<T>() + size_of::<f64>())) as u64)?;
        self.write_masses(&weights.par_iter().map(mass).collect::<Vec<_>>())
    }

    fn write_masses<T: Scalar>(&self, masses: &[T]) -> Result<()> {
        for path in self.paths {
            match has_extension(path, &["npy"]) {
                true => npy::write(path, self.nodes, masses),
                false => map::write_mesh_hdf5(path, self.nodes, masses, &self.attributes),
            }?;
        }
        Ok(())
    }
}
