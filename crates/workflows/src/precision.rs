//! The choice between `f32` and `f64`.
//!
//! Unless the caller sets one, a job starts in `f32`. It compares the rounding of each position
//! with the length that matters to that particle, and starts over in `f64` if that fails. All of
//! this happens before anything is written.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;

use corpuscle::{Device, Ranks, Real};
use corpuscle_io::map::{self, Attribute};
use corpuscle_io::npy;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::outputs::has_extension;
use crate::statistics::{largest, median};
use crate::{Context, Error, Result, ranks};

/// Sizes that `f32` holds with decades to spare on either side.
const F32_RANGE: Range<f64> = 1e-26..1e32;

/// The type of positions and of the arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// Single precision.
    #[default]
    F32,
    /// Double precision.
    F64,
}

impl Precision {
    pub(crate) fn of<T: Real>() -> Self {
        match size_of::<T>() {
            4 => Self::F32,
            _ => Self::F64,
        }
    }
}

impl Display for Precision {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

/// Evaluates `$job` with the type `$real` as the precision that it needs.
macro_rules! in_precision {
    ($context:expr, $real:ident => $job:expr) => {
        $context.in_precision(&mut |precision| match precision {
            $crate::Precision::F32 => {
                type $real = f32;
                $job
            }
            $crate::Precision::F64 => {
                type $real = f64;
                $job
            }
        })
    };
}

impl Context {
    pub(crate) fn in_precision<R>(&self, job: &mut dyn FnMut(Precision) -> Result<R>) -> Result<R> {
        let mut job = |precision| self.timed("compute", || job(precision));
        let reason = match job(self.precision.unwrap_or(Precision::F32)) {
            Err(Error::NeedsF64(reason)) if self.precision.is_none() => reason,
            Err(Error::Compute(corpuscle::Error::Overflow { result, index, .. }))
                if self.precision.is_none() && self.ranks.size() == 1 =>
            {
                format!("cannot hold {result} {index}")
            }
            outcome => return outcome,
        };
        self.info(format!("precision: f64, as f32 {reason}"));
        job(Precision::F64)
    }

    /// Moves on to `f64` if `loss` finds, on any rank, that `T` is `f32` and spoils a result. If
    /// `f32` was asked for, that is only a warning.
    pub(crate) fn require_accuracy<T: Real>(
        &self,
        loss: impl FnOnce() -> Result<Option<&'static str>>,
    ) -> Result<()> {
        if Precision::of::<T>() == Precision::F64 {
            return Ok(());
        }
        let loss = loss()?;
        if ranks::on_any(&self.ranks, loss.is_some())? {
            let error = Error::NeedsF64(loss.unwrap_or("rounds the positions too much").into());
            match self.precision {
                Some(_) => self.warn(error),
                None => return Err(error),
            }
        }
        Ok(())
    }

    /// Moves on to `f64`, or fails, unless `T` holds `what` on every rank.
    pub(crate) fn require_range<T: Real>(&self, fits: bool, what: impl Display) -> Result<()> {
        match (ranks::on_any(&self.ranks, !fits)?, Precision::of::<T>()) {
            (false, _) => Ok(()),
            (true, Precision::F32) => Err(Error::NeedsF64(format!("cannot hold {what}"))),
            (true, Precision::F64) => refuse!("f64 cannot hold {what}: use other units"),
        }
    }
}

/// Whether `T` can compute with numbers of about this size.
pub(crate) fn is_in_range<T: Real>(size: f64) -> bool {
    match Precision::of::<T>() {
        Precision::F32 => size == 0.0 || F32_RANGE.contains(&size.abs()),
        Precision::F64 => size.is_finite(),
    }
}

/// The most that rounding to `T` moves a coordinate of this size.
pub(crate) fn rounding_at<T: Real>(size: f64) -> f64 {
    0.5 * T::EPSILON * size
}

/// The greatest power of two within `size`, or else 1. Dividing by it is exact, and makes grams
/// fit `f32`.
pub(crate) fn unit_for(size: f64) -> f64 {
    match size.is_normal() {
        true => size.log2().floor().exp2(),
        false => 1.0,
    }
}

/// An array of results in the file's units: in the job's precision, or in `f64` if they are too
/// large or too small for `f32`.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// Single precision.
    F32(Vec<f32>),
    /// Double precision.
    F64(Vec<f64>),
}

impl Values {
    /// `values` times `unit`, in `precision` if that holds them.
    pub(crate) fn scaled<T: Real>(values: Vec<T>, unit: f64, precision: Precision) -> Result<Self> {
        Self::scaled_on(&Ranks::single(), values, unit, precision)
    }

    /// The same for this rank's share of the values, in one type on all ranks.
    pub(crate) fn scaled_on<T: Real>(
        ranks: &Ranks,
        values: Vec<T>,
        unit: f64,
        precision: Precision,
    ) -> Result<Self> {
        let peak = ranks::greatest(ranks, largest(&values))? * unit.abs();
        ensure!(
            peak.is_finite(),
            "f64 cannot hold a result: use other units"
        );
        Ok(
            match precision == Precision::F32 && is_in_range::<f32>(peak) {
                true => Self::F32(times(values, unit)?),
                false => Self::F64(times(values, unit)?),
            },
        )
    }

    /// `None` if there are no values.
    pub(crate) fn median(&self) -> Option<f64> {
        match self {
            Self::F32(values) => median(values),
            Self::F64(values) => median(values),
        }
    }

    /// A copy in `f64`.
    pub fn to_f64(&self) -> Vec<f64> {
        match self {
            Self::F32(values) => values.iter().copied().map(f64::from).collect(),
            Self::F64(values) => values.clone(),
        }
    }

    pub(crate) fn write_npy(&self, path: &Path, shape: &[usize]) -> Result<()> {
        Ok(match self {
            Self::F32(values) => npy::write(path, shape, values),
            Self::F64(values) => npy::write(path, shape, values),
        }?)
    }

    /// One array of all ranks' values, in their order.
    pub(crate) fn write_npy_of_ranks(
        &self,
        ranks: &Ranks,
        path: &Path,
        shape: &[usize],
    ) -> Result<()> {
        match self {
            Self::F32(values) => ranks::write_npy(ranks, path, shape, values),
            Self::F64(values) => ranks::write_npy(ranks, path, shape, values),
        }
    }

    /// As `.npy`, or as HDF5 with the attributes.
    pub(crate) fn write_grid(
        &self,
        path: &Path,
        grid: Grid,
        attributes: &[(&str, Attribute)],
    ) -> Result<()> {
        Ok(match (self, grid) {
            (_, Grid::Map(shape)) if has_extension(path, &["npy"]) => {
                return self.write_npy(path, &shape);
            }
            (_, Grid::Mesh(shape)) if has_extension(path, &["npy"]) => {
                return self.write_npy(path, shape);
            }
            (Self::F32(all), Grid::Map(shape)) => map::write_hdf5(path, shape, all, attributes),
            (Self::F64(all), Grid::Map(shape)) => map::write_hdf5(path, shape, all, attributes),
            (Self::F32(all), Grid::Mesh(shape)) => {
                map::write_mesh_hdf5(path, shape, all, attributes)
            }
            (Self::F64(all), Grid::Mesh(shape)) => {
                map::write_mesh_hdf5(path, shape, all, attributes)
            }
        }?)
    }
}

/// In place, if the type stays.
fn times<T: Real, U: Real>(values: Vec<T>, unit: f64) -> Result<Vec<U>> {
    if size_of::<T>() != size_of::<U>() {
        Device::cpu().check_memory((values.len() * size_of::<U>()) as u64)?;
        let values = values.par_iter().with_min_len(1 << 16);
        return Ok(values
            .map(|value| U::from_f64(value.to_f64() * unit))
            .collect());
    }
    let mut values: Vec<U> = bytemuck::cast_vec(values);
    if unit != 1.0 {
        let each = values.par_iter_mut().with_min_len(1 << 16);
        each.for_each(|value| *value = U::from_f64(value.to_f64() * unit));
    }
    Ok(values)
}

/// The shape of a map or of a mesh.
#[derive(Clone, Copy)]
pub(crate) enum Grid<'a> {
    Map([usize; 2]),
    Mesh(&'a [usize]),
}
