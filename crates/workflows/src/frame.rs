//! From a file's coordinates to those on the device, and back.

use corpuscle::convert::{Converter, Loss, Recentering};
use corpuscle::{Domain, Ranks, Real, ViewMut};
use glam::{DMat3, DVec3};
use rayon::prelude::*;

use crate::statistics::median_point;
use crate::{Context, Result, ranks};

/// Leaves room in an `i32` for sums of image counts.
const MAX_IMAGES: f64 = 5e8;

/// A line of sight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Axis {
    X,
    Y,
    #[default]
    Z,
}

impl Axis {
    /// The unit vectors that point right and up.
    pub(crate) fn across(self) -> [DVec3; 2] {
        [1, 2].map(|step| DVec3::AXES[(self as usize + step) % 3])
    }
}

/// Local coordinates, in which `f32` has the most digits: a position is wrapped to its periodic
/// image nearest to a center, measured from there, and divided by a power of two.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    pub center: DVec3,
    /// The length that 1 stands for.
    pub unit: f64,
    space: Domain,
    /// The corner of the box that positions are wrapped into, in local coordinates times `unit`.
    corner: DVec3,
    /// The periodic vectors as columns; zero for an open axis.
    periods: DMat3,
    /// Gives the coordinates along them. Zero if nothing is to be wrapped.
    to_box: DMat3,
}

impl Frame {
    pub fn new(space: Domain, center: DVec3) -> Self {
        let is_periodic = DVec3::from(space.periodic().map(f64::from));
        let periods =
            DMat3::from_cols_array_2d(&space.vectors()) * DMat3::from_diagonal(is_periodic);
        // By least squares. A flat box has no such coordinates, and is left for the job to refuse.
        let gram = periods.transpose() * periods + DMat3::from_diagonal(1.0 - is_periodic);
        let to_box = Some(gram.inverse() * periods.transpose()).filter(DMat3::is_finite);
        Self {
            center,
            unit: 1.0,
            space,
            corner: periods * DVec3::splat(-0.5),
            periods,
            to_box: to_box.unwrap_or(DMat3::ZERO),
        }
    }

    /// The frame that wraps positions into the box itself.
    pub fn of_box(space: Domain) -> Self {
        let frame = Self::new(space, DVec3::ZERO);
        Self::new(space, DVec3::from(space.origin()) - frame.corner)
    }

    /// Centered on the particles' median.
    pub fn centered(space: Domain, positions: &[[f64; 3]]) -> Self {
        Self::new(space, median_point(positions))
    }

    /// The file's own coordinates if `T` holds them exactly and they lie in the box, as centering
    /// would only round them. Else [`centered`](Self::centered).
    pub fn exact_or_centered<T: Real>(space: Domain, positions: &[[f64; 3]]) -> Self {
        Self::exact::<T>(space, positions).unwrap_or_else(|| Self::centered(space, positions))
    }

    /// The same for positions that are divided among ranks, with a `sample` of them all.
    pub fn exact_or_centered_on<T: Real>(
        ranks: &Ranks,
        space: Domain,
        positions: &[[f64; 3]],
        sample: &[[f64; 3]],
    ) -> Result<Self> {
        let exact = Self::exact::<T>(space, positions);
        let is_inexact = ranks::on_any(ranks, exact.is_none())?;
        Ok((exact.filter(|_| !is_inexact)).unwrap_or_else(|| Self::centered(space, sample)))
    }

    fn exact<T: Real>(space: Domain, positions: &[[f64; 3]]) -> Option<Self> {
        let own = Self::of_box(space);
        let may_stay = |&position: &[f64; 3]| {
            position.iter().all(|&x| T::from_f64(x).to_f64() == x)
                && own.in_periods(position).abs().max_element() <= 0.5 + 1e-12
        };
        let exact = Self {
            center: DVec3::ZERO,
            corner: space.origin().into(),
            to_box: DMat3::ZERO,
            ..own
        };
        positions
            .par_iter()
            .with_min_len(1 << 14)
            .all(may_stay)
            .then_some(exact)
    }

    /// The box in local coordinates.
    pub fn domain(&self) -> Domain {
        let vectors = (self.space.vectors()).map(|edge| edge.map(|part| part / self.unit));
        (Domain::triclinic(vectors).with_periodic(self.space.periodic()))
            .with_origin(self.corner / self.unit)
    }

    #[inline]
    pub fn recentering(&self) -> Recentering {
        Recentering {
            center: self.center.into(),
            unit: self.unit,
            periods: self.periods.to_cols_array_2d(),
            to_periods: self.to_box.to_cols_array_2d(),
        }
    }

    /// How many of each periodic vector lie between the center and `position`.
    pub fn in_periods(&self, position: [f64; 3]) -> DVec3 {
        self.recentering().in_periods(position).into()
    }

    /// The periodic image of `position` that is nearest to the center, in the file's coordinates.
    pub fn wrapped(&self, position: [f64; 3]) -> DVec3 {
        DVec3::from(position) - DVec3::from(self.recentering().shift(position))
    }

    pub fn to_local(self, position: [f64; 3]) -> DVec3 {
        self.recentering().to_local(position).into()
    }

    pub fn to_file(self, local: DVec3) -> DVec3 {
        local * self.unit + self.center
    }

    /// How far rounding to `T` moves this position along any axis, in the file's units.
    pub fn rounding<T: Real>(&self, position: [f64; 3]) -> f64 {
        let local = self.to_local(position);
        (widen(narrow::<T>(local)) - local).abs().max_element() * self.unit
    }

    /// Has the device store the local coordinates of all particles, if `T` holds them. The loss is
    /// in the file's units.
    pub fn upload<T: Real>(
        &self,
        context: &Context,
        positions: &[[f64; 3]],
        local: ViewMut<[T; 3]>,
    ) -> Result<Loss> {
        let device = context.device()?;
        let mut loss = context.timed("upload", || {
            Converter::new(device)?.positions(&self.recentering(), positions, local)
        })?;
        require_positions::<T>(context, loss.overflow)?;
        (loss.rounding, loss.largest) = (loss.rounding * self.unit, loss.largest * self.unit);
        Ok(loss)
    }

    /// The same on the host.
    pub fn narrow_all<T: Real>(
        &self,
        context: &Context,
        positions: &[[f64; 3]],
    ) -> Result<Vec<[T; 3]>> {
        let rows = positions.par_iter().with_min_len(1 << 14);
        let local: Vec<[T; 3]> = rows.map(|&at| narrow(self.to_local(at))).collect();
        let rows = local.par_iter().with_min_len(1 << 14);
        let first = rows.position_first(|&at| !widen(at).is_finite());
        require_positions::<T>(context, first)?;
        Ok(local)
    }

    /// The whole numbers of periodic vectors that wrapping takes away from every particle.
    pub fn images(&self, positions: &[[f64; 3]]) -> Result<Vec<[i32; 3]>> {
        let recentering = self.recentering();
        let images =
            || (positions.par_iter().with_min_len(1 << 14)).map(|&at| recentering.image(at));
        let is_near = |image: [f64; 3]| image.iter().all(|count| count.abs() <= MAX_IMAGES);
        if let Some(index) = images().position_first(|image| !is_near(image)) {
            let position = positions[index];
            refuse!("particle {index} at {position:?} is over {MAX_IMAGES:e} boxes away");
        }
        Ok(images()
            .map(|image| image.map(|count| count as i32))
            .collect())
    }
}

fn require_positions<T: Real>(context: &Context, overflow: Option<usize>) -> Result<()> {
    let what = format_args!("the position of particle {}", overflow.unwrap_or(0));
    context.require_range::<T>(overflow.is_none(), what)
}

pub(crate) fn narrow<T: Real>(vector: DVec3) -> [T; 3] {
    vector.to_array().map(T::from_f64)
}

pub(crate) fn widen<T: Real>(vector: [T; 3]) -> DVec3 {
    vector.map(T::to_f64).into()
}
