//! The box, and its validation.

use glam::{DMat3, DVec3};

use crate::Result;
use crate::error::require;

/// A simulation box: three vectors from an origin, each of them periodic or open.
///
/// Particles need not lie inside the box. Along a periodic axis they may be in any image of it.
/// Along an open axis space is unbounded, and the vector is ignored. For two dimensions, leave the
/// third axis open.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Domain {
    vectors: [[f64; 3]; 3],
    origin: [f64; 3],
    periodic: [bool; 3],
}

impl Domain {
    /// Unbounded space, with no periodic axis.
    pub fn open() -> Self {
        Self::triclinic([[0.0; 3]; 3]).with_periodic([false; 3])
    }

    /// A rectangular periodic box with these side lengths, and its corner at zero.
    pub fn orthogonal(sides: impl Into<[f64; 3]>) -> Self {
        Self::triclinic(DMat3::from_diagonal(sides.into().into()).to_cols_array_2d())
    }

    /// A periodic box with these three box vectors, in any orientation, and its corner at zero.
    pub fn triclinic(vectors: [[f64; 3]; 3]) -> Self {
        Self {
            vectors,
            origin: [0.0; 3],
            periodic: [true; 3],
        }
    }

    /// A periodic parallelogram in the plane of x and y, with z open.
    pub fn planar([a, b]: [[f64; 2]; 2]) -> Self {
        Self::triclinic([[a[0], a[1], 0.0], [b[0], b[1], 0.0], [0.0; 3]])
            .with_periodic([true, true, false])
    }

    /// Sets the box's corner.
    pub fn with_origin(self, origin: impl Into<[f64; 3]>) -> Self {
        Self {
            origin: origin.into(),
            ..self
        }
    }

    /// Sets which of the three axes are periodic.
    pub fn with_periodic(self, periodic: [bool; 3]) -> Self {
        Self { periodic, ..self }
    }

    /// The three box vectors.
    pub fn vectors(&self) -> [[f64; 3]; 3] {
        self.vectors
    }

    /// The box's corner.
    pub fn origin(&self) -> [f64; 3] {
        self.origin
    }

    /// Which of the three axes are periodic.
    pub fn periodic(&self) -> [bool; 3] {
        self.periodic
    }

    /// The volume that the box vectors span.
    pub fn volume(&self) -> f64 {
        DMat3::from_cols_array_2d(&self.vectors).determinant().abs()
    }

    /// `position` plus `image[a]` times box vector a, for each periodic axis a.
    pub fn shifted(&self, position: [f64; 3], image: [i32; 3]) -> [f64; 3] {
        let shift = |axis: usize| self.period(axis) * f64::from(image[axis]);
        (DVec3::from(position) + (shift(0) + shift(1) + shift(2))).into()
    }

    /// The box vector of a periodic axis, or zero for an open one.
    pub(crate) fn period(&self, axis: usize) -> DVec3 {
        if self.periodic[axis] {
            self.vectors[axis].into()
        } else {
            DVec3::ZERO
        }
    }

    /// Refuses a box that is not finite, or whose periodic vectors are linearly dependent.
    pub(crate) fn check(&self) -> Result<()> {
        self.basis().map(drop)
    }

    fn check_origin(&self) -> Result<()> {
        let finite = DVec3::from(self.origin).is_finite();
        require(finite, "the box's origin", self.origin, "finite")
    }

    /// Whether the first `axes` are all periodic or all open, for jobs that cannot mix the two.
    pub(crate) fn is_periodic_along_all(&self, axes: usize) -> Result<bool> {
        let periodic = &self.periodic[..axes];
        require(
            periodic.iter().all(|&axis| axis == periodic[0]),
            "the box's periodicity",
            periodic,
            "the same along every axis for a mesh or a projection",
        )?;
        Ok(periodic[0])
    }

    /// The side, for jobs that need a periodic cube.
    pub(crate) fn cube_side(&self) -> Result<f64> {
        let side = self.vectors[0][0];
        let is_cube =
            self.vectors == Self::orthogonal([side; 3]).vectors && self.periodic == [true; 3];
        let shape = format_args!("{:?}, periodic along {:?}", self.vectors, self.periodic);
        require(
            is_cube,
            "the box",
            shape,
            "a cube that is periodic along every axis",
        )?;
        self.rectangular_periods(1e90).map(|_| side)
    }

    /// The period along x, y and z, or 0 where space is open, for jobs that need a rectangular box.
    /// `limit` is the longest side that the job's arithmetic can take, and its inverse the shortest.
    pub(crate) fn rectangular_periods(&self, limit: f64) -> Result<[f64; 3]> {
        self.check_origin()?;
        let is_aligned =
            |axis: usize| (1..3).all(|step| self.period(axis)[(axis + step) % 3] == 0.0);
        require(
            (0..3).all(is_aligned),
            "the box's periodic vectors",
            self.vectors,
            "along x, y and z (only the search within a cutoff takes a triclinic box)",
        )?;
        let periods = [0, 1, 2].map(|axis| self.period(axis)[axis]);
        let sides: Vec<_> = (0..3)
            .filter(|&axis| self.periodic[axis])
            .map(|axis| periods[axis])
            .collect();
        require(
            sides
                .iter()
                .all(|side| (1.0 / limit..=limit).contains(side)),
            "the box's size",
            &sides,
            format_args!("positive, from {:.0e} to {limit:.0e}", 1.0 / limit),
        )?;
        Ok(periods)
    }

    /// The rows that give a vector's fractions of the periodic vectors; zero for an open axis. The
    /// length of each is the inverse of the box's width.
    pub(crate) fn to_fractions(self) -> Result<[DVec3; 3]> {
        let (_, rows) = self.basis()?;
        Ok([0, 1, 2].map(|axis| rows[axis] * f64::from(self.periodic[axis])))
    }

    /// A basis of space: the periodic vectors, and for each open axis a unit vector perpendicular
    /// to the others. Also the rows of its inverse, which give a point's fractional coordinates.
    pub(crate) fn basis(&self) -> Result<([DVec3; 3], [DVec3; 3])> {
        self.check_origin()?;
        let (mut basis, mut spanned) =
            ([0, 1, 2].map(|axis| self.period(axis)), Vec::<DVec3>::new());
        let across = |vector: DVec3, spanned: &[DVec3]| {
            spanned
                .iter()
                .fold(vector, |rest, &unit| rest.reject_from_normalized(unit))
        };
        for axis in (0..3).filter(|&axis| self.periodic[axis]) {
            let (length, rest) = (basis[axis].length(), across(basis[axis], &spanned));
            require(
                (1e-90..1e90).contains(&length) && rest.length() > 1e-9 * length,
                "the box's periodic vectors",
                self.vectors,
                "finite, nonzero and linearly independent",
            )?;
            spanned.push(rest.normalize());
        }
        for axis in (0..3).filter(|&axis| !self.periodic[axis]) {
            // Ties go to the last candidate, which is the axis's own direction.
            let candidates = [2, 1, 0].map(|step| across(DVec3::AXES[(axis + step) % 3], &spanned));
            let longer = |a: DVec3, b: DVec3| if b.length() >= a.length() { b } else { a };
            basis[axis] = candidates.into_iter().fold(DVec3::ZERO, longer).normalize();
            spanned.push(basis[axis]);
        }
        let rows = DMat3::from_cols(basis[0], basis[1], basis[2])
            .inverse()
            .transpose();
        Ok((basis, [rows.x_axis, rows.y_axis, rows.z_axis]))
    }
}
