//! Positions in the working precision, moved first to where it has the most digits.

use anyhow::{Result, ensure};
use corpuscle::{Domain, Real};
use corpuscle_io::atoms::{Atoms, Cell};
use glam::{DMat3, DVec3};

use crate::bodies::median_point;

/// Rounding that moves a particle by more than this share of the cutoff gets a warning.
const TOLERATED_ROUNDING: f64 = 1e-4;

/// Leaves room in an `i32` for sums of image counts.
const MOST_IMAGES: f64 = 5e8;

/// A file's position is `domain.shifted(position + center, image)`.
pub struct Placement<T> {
    pub domain: Domain,
    pub center: DVec3,
    pub positions: Vec<[T; 3]>,
    pub images: Vec<[i32; 3]>,
}

fn domain_of(cell: Option<Cell>) -> Domain {
    cell.map_or(Domain::open(), |cell| {
        let domain = Domain::triclinic(cell.vectors).with_origin(cell.origin);
        domain.with_periodic(cell.periodic)
    })
}

impl<T: Real> Placement<T> {
    /// The file's own numbers, if `T` holds every one of them exactly.
    pub fn exact(atoms: &Atoms) -> Option<Self> {
        let is_exact = |&x: &f64| T::from_f64(x).to_f64() == x;
        (atoms.positions.as_flattened().iter().all(is_exact)).then(|| Self {
            domain: domain_of(atoms.cell),
            center: DVec3::ZERO,
            positions: atoms
                .positions
                .iter()
                .map(|at| at.map(T::from_f64))
                .collect(),
            images: vec![[0; 3]; atoms.len()],
        })
    }

    /// In `f32`, wrapped into the box and centered on zero.
    pub fn new(atoms: &Atoms, cutoff: f64) -> Result<Self> {
        if size_of::<T>() == size_of::<f64>()
            && let Some(exact) = Self::exact(atoms)
        {
            return Ok(exact);
        }
        let domain = domain_of(atoms.cell);
        let is_periodic = DVec3::from(domain.periodic().map(f64::from));
        let periods =
            DMat3::from_cols_array_2d(&domain.vectors()) * DMat3::from_diagonal(is_periodic);
        // Coordinates along the periodic vectors, by least squares. A flat box has none, and is
        // left for the search to refuse.
        let gram = periods.transpose() * periods + DMat3::from_diagonal(1.0 - is_periodic);
        let to_box = Some(gram.inverse() * periods.transpose()).filter(DMat3::is_finite);
        let to_box = to_box.unwrap_or(DMat3::ZERO);

        let middle = DVec3::from(domain.origin()) + periods * DVec3::splat(0.5);
        let crowd = DVec3::from(median_point(&atoms.positions)) - middle;
        let across = crowd - periods * (to_box * crowd);
        let center = middle
            + if is_periodic == DVec3::ONE {
                DVec3::ZERO
            } else {
                across
            };

        let (mut positions, mut images, mut worst) = (Vec::new(), Vec::new(), 0.0_f64);
        for (index, &position) in atoms.positions.iter().enumerate() {
            let offset = DVec3::from(position) - center;
            let image = (to_box * offset).round();
            let wrapped = offset - periods * image;
            let narrowed = wrapped.to_array().map(T::from_f64);
            ensure!(
                image.abs().max_element() <= MOST_IMAGES && narrowed.into_iter().all(T::is_finite),
                "particle {index} at {position:?} is too far away for {}: use --precision f64",
                T::NAME
            );
            worst = worst.max(
                (wrapped - DVec3::from(narrowed.map(T::to_f64)))
                    .abs()
                    .max_element(),
            );
            positions.push(narrowed);
            images.push(image.to_array().map(|count| count as i32));
        }
        if worst > TOLERATED_ROUNDING * cutoff {
            say!(
                "warning: rounding to {} moves particles by up to {:.1e} of the cutoff: use \
                 --precision f64",
                T::NAME,
                worst / cutoff
            );
        }
        Ok(Self {
            domain: domain.with_origin(periods * DVec3::splat(-0.5)),
            center,
            positions,
            images,
        })
    }
}
