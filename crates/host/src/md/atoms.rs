//! The state of a simulation on the host, and ways to make one.

use corpuscle_kernels::arch::fault::all_finite;
use corpuscle_kernels::md::gaussian_noise;
use glam::DVec3;
use rayon::prelude::*;

use crate::device::host_memory;
use crate::error::{require, require_len};
use crate::primitives::scan::require_indexable;
use crate::{Device, Domain, Error, Ranks, Real, Result, Shares};

/// Limited because the tables of pairs of types grow with its square.
const MAX_TYPES: usize = 1024;

/// A crystal, as a rectangular cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lattice {
    /// One atom in a cube.
    SimpleCubic,
    /// Two atoms in a cube.
    BodyCentered,
    /// Four atoms in a cube.
    FaceCentered,
    /// In the plane: one atom in a square.
    Square,
    /// In the plane: two atoms in a rectangle of 1 by √3.
    Hexagonal,
}

impl Lattice {
    /// The cell's proportions, and its atoms as fractions of its sides.
    fn cell(self) -> ([f64; 3], &'static [[f64; 3]]) {
        const FACES: &[[f64; 3]] = &[[0.0; 3], [0.5, 0.5, 0.0], [0.5, 0.0, 0.5], [0.0, 0.5, 0.5]];
        match self {
            Self::SimpleCubic => ([1.0; 3], &FACES[..1]),
            Self::BodyCentered => ([1.0; 3], &[[0.0; 3], [0.5; 3]]),
            Self::FaceCentered => ([1.0; 3], FACES),
            Self::Square => ([1.0, 1.0, 0.0], &FACES[..1]),
            Self::Hexagonal => ([1.0, 3f64.sqrt(), 0.0], &FACES[..2]),
        }
    }
}

/// Atoms in a box. An atom's index here is its id.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Atoms<T> {
    /// The box.
    pub domain: Domain,
    /// Anywhere, within the box or not.
    pub positions: Vec<[T; 3]>,
    /// One for each atom.
    pub velocities: Vec<[T; 3]>,
    /// One for each atom: the box vectors to add to its position to undo the wrapping.
    pub images: Vec<[i32; 3]>,
    /// One for each atom, counted from 0.
    pub types: Vec<u32>,
    /// One for each type, of which there are at most 1024.
    pub masses: Vec<f64>,
    /// Whether space has two dimensions. Then z is open, and every z and its velocity are 0.
    pub planar: bool,
    /// For each type, the axes along which its atoms are held in place; empty if all may move.
    /// Along a frozen axis an atom's velocity and the force on it count as 0.
    pub frozen: Vec<[bool; 3]>,
    /// How many steps of earlier simulations led to this state. A thermostat's noise goes on from
    /// there, so a run that starts from the last one's atoms does not repeat it.
    pub steps_taken: u64,
}

impl<T: Real> Atoms<T> {
    /// Atoms at rest in three dimensions, of one type with mass 1.
    pub fn new(domain: Domain, positions: Vec<[T; 3]>) -> Self {
        Self {
            domain,
            velocities: vec![[T::ZERO; 3]; positions.len()],
            images: vec![[0; 3]; positions.len()],
            types: vec![0; positions.len()],
            masses: vec![1.0],
            planar: false,
            frozen: Vec::new(),
            steps_taken: 0,
            positions,
        }
    }

    /// A periodic crystal of so many cells along x, y and z, with `density` atoms to the unit of
    /// volume or area. A lattice in the plane has one cell along z.
    pub fn lattice(lattice: Lattice, cells: [usize; 3], density: f64) -> Result<Self> {
        let (shape, basis) = lattice.cell();
        let planar = shape[2] == 0.0;
        let usable = density > 0.0 && density.is_finite();
        require(usable, "the density", density, "positive and finite")?;
        let usable = !cells.contains(&0) && (!planar || cells[2] == 1);
        require(
            usable,
            "the numbers of cells",
            cells,
            "at least 1, and in the plane 1 along z",
        )?;
        let count = cells.into_iter().fold(basis.len(), usize::saturating_mul);
        require_indexable(count)?;
        Device::cpu().check_memory(count as u64 * (size_of::<[T; 6]>() as u64 + 16))?;

        let size = basis.len() as f64 / (density * shape[1]);
        let sides = DVec3::from(shape) * if planar { size.sqrt() } else { size.cbrt() };
        let position = |atom: usize| {
            let cell = atom / basis.len();
            let corner = [
                cell / cells[2] / cells[1],
                cell / cells[2] % cells[1],
                cell % cells[2],
            ];
            let place =
                DVec3::from(corner.map(|n| n as f64)) + DVec3::from(basis[atom % basis.len()]);
            (place * sides).to_array().map(T::from_f64)
        };
        let domain = Domain::orthogonal(sides * DVec3::from(cells.map(|n| n as f64)));
        let domain = domain.with_periodic([true, true, !planar]);
        Ok(Self {
            domain,
            positions: host_memory::par_collect((0..count).into_par_iter().map(position))?,
            velocities: host_memory::zeros(count)?,
            images: host_memory::zeros(count)?,
            types: host_memory::zeros(count)?,
            masses: vec![1.0],
            planar,
            frozen: Vec::new(),
            steps_taken: 0,
        })
    }

    /// Draws velocities from Maxwell's distribution, takes out their net momentum, and scales them
    /// to exactly this [temperature](super::Measurement::temperature). A lone atom is left at rest.
    pub fn thermalize(&mut self, temperature: f64, seed: u64) -> Result<()> {
        self.thermalize_divided(&Ranks::single(), temperature, seed)
    }

    /// The same for atoms that are [divided](super::Dynamics::divided) among ranks. Collective.
    pub fn thermalize_divided(&mut self, ranks: &Ranks, temperature: f64, seed: u64) -> Result<()> {
        check_temperature::<T>(temperature)?;
        self.check_types()?;
        let (first, counts) = (
            Shares::new(ranks, self.len())?.own().start,
            self.count_by_type(ranks)?,
        );
        let in_space = DVec3::new(1.0, 1.0, f64::from(!self.planar));
        let mass = |atom: usize| self.masses[self.types[atom] as usize];
        // Counts down from a step that no run reaches, so a thermostat may have the same seed.
        let step = u64::MAX - self.steps_taken;
        let draw = |atom: usize| {
            let noise = DVec3::from(gaussian_noise(seed, first + atom as u64, step).map(f64::from));
            noise * in_space * self.mobility(self.types[atom] as usize) / mass(atom).sqrt()
        };
        let atoms = 0..self.len();
        let drawn = host_memory::par_collect(atoms.clone().into_par_iter().map(draw))?;
        let momentum: DVec3 = atoms.clone().map(|atom| mass(atom) * drawn[atom]).sum();
        let mut sums = momentum.extend(atoms.clone().map(mass).sum()).to_array();
        ranks.sum(&mut sums)?;
        let drift = DVec3::from_slice(&sums) * self.conserves_momentum(&counts) / sums[3];
        let mut twice_kinetic = [atoms
            .map(|atom| mass(atom) * drawn[atom].distance_squared(drift))
            .sum::<f64>()];
        ranks.sum(&mut twice_kinetic)?;
        let scale = match self.degrees_of_freedom(&counts) {
            0 => 0.0,
            degrees => (degrees as f64 * temperature / twice_kinetic[0]).sqrt(),
        };
        let velocity = |drawn: &DVec3| ((drawn - drift) * scale).to_array().map(T::from_f64);
        self.velocities = host_memory::collect(drawn.iter().map(velocity))?;
        Ok(())
    }

    /// How many atoms there are.
    pub fn len(&self) -> usize {
        self.positions.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    /// 1 along each axis that this type may move along, and 0 where it is frozen.
    pub(super) fn mobility(&self, kind: usize) -> DVec3 {
        let frozen = self.frozen.get(kind).copied().unwrap_or_default();
        frozen.map(|is_frozen| f64::from(!is_frozen)).into()
    }

    /// This rank's share of atoms that all ranks have.
    pub(super) fn share(&self, ranks: &Ranks) -> Self {
        let own = ranks.share(self.len());
        Self {
            positions: self.positions[own.clone()].to_vec(),
            velocities: self.velocities[own.clone()].to_vec(),
            images: self.images[own.clone()].to_vec(),
            types: self.types[own].to_vec(),
            masses: self.masses.clone(),
            frozen: self.frozen.clone(),
            ..*self
        }
    }

    /// On all ranks together. Collective.
    pub(super) fn count_by_type(&self, ranks: &Ranks) -> Result<Vec<u64>> {
        let mut counts = vec![0; self.masses.len()];
        self.types
            .iter()
            .for_each(|&kind| counts[kind as usize] += 1);
        ranks.sum(&mut counts).map(|()| counts)
    }

    /// How many may move along each axis, of atoms with these `counts` by type.
    fn mobile_atoms(&self, counts: &[u64]) -> DVec3 {
        (counts
            .iter()
            .enumerate()
            .map(|(kind, &count)| count as f64 * self.mobility(kind)))
        .sum()
    }

    /// 1 along each axis on which no atom is frozen, so that momentum is conserved; else 0.
    pub(super) fn conserves_momentum(&self, counts: &[u64]) -> DVec3 {
        let all = DVec3::splat(counts.iter().sum::<u64>() as f64);
        DVec3::select(
            self.mobile_atoms(counts).cmpeq(all),
            DVec3::ONE,
            DVec3::ZERO,
        )
    }

    /// Leaves out those of frozen atoms, and those of the center of mass where momentum is
    /// conserved.
    pub(super) fn degrees_of_freedom(&self, counts: &[u64]) -> usize {
        let by_axis =
            (self.mobile_atoms(counts) - self.conserves_momentum(counts)).max(DVec3::ZERO);
        by_axis.to_array()[..self.dimensions()].iter().sum::<f64>() as usize
    }

    /// The largest coordinate that an atom has, or can have within the periodic box.
    pub(super) fn largest_coordinate(&self) -> f64 {
        let [origin, positive, negative] = [
            DVec3::from(self.domain.origin()),
            (0..3)
                .map(|axis| self.domain.period(axis).max(DVec3::ZERO))
                .sum(),
            (0..3)
                .map(|axis| self.domain.period(axis).min(DVec3::ZERO))
                .sum(),
        ];
        let of_box = (origin + positive).abs().max((origin + negative).abs());
        let coordinates = self.positions.as_flattened().iter();
        coordinates.fold(of_box.max_element(), |largest, x| {
            largest.max(x.to_f64().abs())
        })
    }

    pub(super) fn dimensions(&self) -> usize {
        3 - usize::from(self.planar)
    }

    pub(super) fn volume(&self) -> Option<f64> {
        volume(self.domain, self.planar)
    }

    fn check_types(&self) -> Result<()> {
        let types = self.masses.len();
        require_len("types of atoms", self.types.len(), self.len())?;
        let range = format_args!("from 1 to {MAX_TYPES}");
        require(
            (1..=MAX_TYPES).contains(&types),
            "the number of masses",
            types,
            range,
        )?;
        if !self.frozen.is_empty() {
            require_len("types with frozen axes", self.frozen.len(), types)?;
        }
        let most = 2f64.powi(T::EXPONENT_RANGE);
        for mass in &self.masses {
            let range = format_args!("positive, and within the range of {}", T::NAME);
            require((1.0 / most..=most).contains(mass), "a mass", mass, range)?;
        }
        let highest = self.types.iter().max().map_or(0, |&kind| kind as usize);
        let range = format_args!("less than the number of masses, {types}");
        require(highest < types, "an atom's type", highest, range)
    }

    /// Errors count the atoms from `first`.
    pub(super) fn check(&self, first: u64) -> Result<()> {
        self.check_types()?;
        require_len("velocities", self.velocities.len(), self.len())?;
        require_len("images", self.images.len(), self.len())?;
        require_finite("position", &self.positions, first)?;
        require_finite("velocity", &self.velocities, first)?;
        if self.planar {
            let ([a, b, _], periodic) = (self.domain.vectors(), self.domain.periodic());
            let flat = a[2] == 0.0 && b[2] == 0.0 && !periodic[2];
            require(
                flat,
                "a planar box",
                self.domain,
                "in the plane of x and y, with z open",
            )?;
            for vector in self.positions.iter().chain(&self.velocities) {
                require(
                    vector[2] == T::ZERO,
                    "a planar position or velocity",
                    vector,
                    "0 along z",
                )?;
            }
        }
        Ok(())
    }
}

/// The box's volume, or its area in the plane. `None` if an axis is open.
pub(super) fn volume(domain: Domain, planar: bool) -> Option<f64> {
    let [a, b, _] = domain.vectors();
    let area = (a[0] * b[1] - a[1] * b[0]).abs();
    (domain.periodic() == [true, true, !planar]).then_some(if planar {
        area
    } else {
        domain.volume()
    })
}

pub(super) fn check_temperature<T: Real>(temperature: f64) -> Result<()> {
    let usable = temperature >= 0.0 && T::from_f64(temperature).is_finite();
    require(
        usable,
        "the temperature",
        temperature,
        "finite and not negative",
    )
}

pub(super) fn require_finite<T: Real>(
    quantity: &'static str,
    vectors: &[[T; 3]],
    first: u64,
) -> Result<()> {
    let each = vectors.par_iter().with_min_len(1 << 16);
    match each.position_first(|&vector| !all_finite(vector)) {
        Some(index) => Err(Error::NonFinite {
            quantity,
            index: first as usize + index,
        }),
        None => Ok(()),
    }
}
