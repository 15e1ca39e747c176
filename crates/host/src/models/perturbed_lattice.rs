//! The initial conditions of a cosmological run.

use std::f64::consts::TAU;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::cosmology::{AddSquares, Displace, NO_AXIS, PerturbationModes};

use crate::cosmology::{Cosmology, Growth, HUBBLE_CONSTANT, LinearSpectrum};
use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, host_memory};
use crate::error::require;
use crate::mesh::fft::{Direction, Fft, FftChoice};
use crate::{Buffer, Device, Ranks, Real, Result};

/// Its cube is the most bodies that a simulation takes.
const MAX_CELLS: usize = 1290;

/// A cubic lattice of particles, displaced by Lagrangian perturbation theory of second order.
///
/// A seed gives each wave the same amplitude and phase on every device and for any number of cells.
///
/// ```
/// use corpuscle::cosmology::LinearSpectrum;
/// use corpuscle::models::PerturbedLattice;
/// use corpuscle::{Cosmology, Device};
///
/// let planck = Cosmology::PLANCK_2018;
/// let lattice = PerturbedLattice::new(planck, LinearSpectrum::eisenstein_hu(&planck)?, 16, 100.0);
/// let start = lattice.seed(7).at_redshift::<f32>(&Device::auto()?, 49.0)?;
/// assert_eq!(start.positions.len(), 16 * 16 * 16);
/// # Ok::<(), corpuscle::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct PerturbedLattice {
    cosmology: Cosmology,
    spectrum: LinearSpectrum,
    cells: usize,
    side: f64,
    seed: u64,
    is_fixed: bool,
    is_paired: bool,
    ranks: Ranks,
}

/// The particles of a [`PerturbedLattice`], in its order: z counts fastest.
#[derive(Debug)]
#[non_exhaustive]
pub struct InitialConditions<T: Real> {
    /// Comoving, in Mpc/h, from 0 to the side.
    pub positions: Buffer<[T; 3]>,
    /// Peculiar, in km/s.
    pub velocities: Buffer<[T; 3]>,
    /// That of each particle, in 10¹⁰ M☉/h.
    pub mass: f64,
}

impl PerturbedLattice {
    /// `cells`³ particles in a periodic cube whose `side` is in Mpc/h, with the seed 1.
    pub fn new(cosmology: Cosmology, spectrum: LinearSpectrum, cells: usize, side: f64) -> Self {
        Self {
            cosmology,
            spectrum,
            cells,
            side,
            seed: 1,
            is_fixed: false,
            is_paired: false,
            ranks: Ranks::single(),
        }
    }

    /// Another seed draws other waves.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Gives each wave just the spectrum's amplitude, which removes most of the cosmic variance.
    pub fn fixed_amplitude(self, is_fixed: bool) -> Self {
        Self { is_fixed, ..self }
    }

    /// Reverses the sign of every wave, for the second run of a pair.
    pub fn paired(self, is_paired: bool) -> Self {
        Self { is_paired, ..self }
    }

    /// Has each of `ranks` compute the particles of its [share](Ranks::share) of the planes of x, together.
    pub fn divided(self, ranks: &Ranks) -> Self {
        Self {
            ranks: ranks.clone(),
            ..self
        }
    }

    /// The indices of this rank's particles in the whole lattice.
    pub fn own_rows(&self) -> std::ops::Range<usize> {
        let (planes, plane) = (self.ranks.share(self.cells), self.cells.saturating_pow(2));
        planes.start.saturating_mul(plane)..planes.end.saturating_mul(plane)
    }

    /// Computes the particles. The spectrum is scaled back by the growth factor without radiation.
    #[inline(never)]
    pub fn at_redshift<T: Real>(
        &self,
        device: &Device,
        redshift: f64,
    ) -> Result<InitialConditions<T>> {
        let (cells, side, a) = (self.cells, self.side, 1.0 / (1.0 + redshift));
        require(
            (2..=MAX_CELLS).contains(&cells),
            "the cells along a side",
            cells,
            format_args!("from 2 to {MAX_CELLS}"),
        )?;
        require(
            (1e-9..=1e9).contains(&side),
            "the box's side",
            side,
            "from 1e-9 to 1e9 Mpc/h",
        )?;
        require(
            redshift > -1.0 && redshift.is_finite(),
            "the redshift",
            redshift,
            "finite and above −1",
        )?;
        let Growth {
            factor,
            rate,
            second_order,
            second_rate,
        } = self.cosmology.growth(a)?;
        let highest = 3f64.sqrt() * ((cells - 1) / 2).max(1) as f64;
        self.spectrum
            .require_range([TAU / side, highest * TAU / side], "the box's modes")?;

        let (count, mut fields) = (
            self.own_rows().len(),
            Fields::<T>::new(self, device, factor)?,
        );
        fields.find_source()?;
        let mut start = InitialConditions {
            positions: Buffer::scratch(device, count)?,
            velocities: Buffer::scratch(device, count)?,
            mass: self.cosmology.mean_density() * side.powi(3) / cells.pow(3) as f64,
        };
        // The forward transform of the source has not been normalized.
        let orders = [side / TAU, -second_order * side / TAU / cells.pow(3) as f64];
        let speed = a * HUBBLE_CONSTANT * self.cosmology.hubble_ratio(a);
        for axis in 0..3 {
            let (axes, offset) = ([axis as u64, NO_AXIS], axis * size_of::<T>());
            let displace = Displace {
                displacements: fields.compute(orders, axes)?,
                coordinates: start.positions.view_mut().field(offset)?.ptr(),
                nodes: cells as u64,
                first: self.own_rows().start as u64,
                stride: (cells as u64).pow(2 - axis as u32),
                side,
            };
            // SAFETY: separate buffers of this device, with an element for each particle.
            unsafe { device.for_each(&BUILTIN, &displace)? };
            fields.compute(
                [speed * rate * orders[0], speed * second_rate * orders[1]],
                axes,
            )?;
            start
                .velocities
                .view_mut()
                .field(offset)?
                .copy_from(fields.field.first(count))?;
        }
        device.wait().map(|()| start)
    }
}

/// Computes one field on the lattice at a time.
struct Fields<'a, T: Real> {
    lattice: &'a PerturbedLattice,
    fft: Fft<T>,
    amplitudes: Buffer<T>,
    field: Buffer<T>,
    source: Buffer<T>,
}

impl<'a, T: Real> Fields<'a, T> {
    fn new(lattice: &'a PerturbedLattice, device: &Device, growth: f64) -> Result<Self> {
        let (nodes, side) = ([lattice.cells; 3], lattice.side);
        let choice = FftChoice::new::<T>(
            device,
            &lattice.ranks,
            nodes,
            &[Direction::Forward, Direction::Inverse],
        )?;
        let arrays = bytes_of::<T>(2 * choice.buffer_len() + 6 * lattice.own_rows().len());
        device.check_memory(choice.bytes::<T>() + arrays)?;
        let factor = if lattice.is_paired { -growth } else { growth };
        let amplitude = |square: usize| {
            let k = TAU / side * (square.max(1) as f64).sqrt();
            T::from_f64(factor * (lattice.spectrum.at(k) / side.powi(3)).sqrt())
        };
        let squares = 0..3 * (lattice.cells / 2).pow(2) + 1;
        let (len, fft) = (choice.buffer_len(), choice.build()?);
        Ok(Self {
            lattice,
            amplitudes: device.upload(&host_memory::collect(squares.map(amplitude))?)?,
            field: fft.buffer()?,
            source: device.zeros(len)?,
            fft,
        })
    }

    /// Enqueues computing the field with these shares of the two orders, and returns its values.
    fn compute(&mut self, [first, second]: [f64; 2], axes: [u64; 2]) -> Result<Ptr<T>> {
        let modes = PerturbationModes {
            modes: self.fft.modes(&self.field),
            layout: self.fft.layout(),
            amplitudes: self.amplitudes.ptr(),
            seed: self.lattice.seed,
            is_fixed: self.lattice.is_fixed.into(),
            first,
            source: if second == 0.0 {
                Ptr::EMPTY
            } else {
                self.fft.modes(&self.source)
            },
            second,
            axes,
        };
        // SAFETY: separate buffers of one device, with the lengths that the lattice needs.
        unsafe { self.field.device().for_each(&BUILTIN, &modes)? };
        self.fft.run(Direction::Inverse, &mut self.field)?;
        Ok(self.field.ptr().part(0..self.lattice.own_rows().len()))
    }

    fn find_source(&mut self) -> Result<()> {
        let diagonal = [0, 1, 2].map(|axis| ([axis; 2], -0.5));
        let others = [[0, 1], [0, 2], [1, 2]].map(|axes| (axes, -1.0));
        for (axes, weight) in [([NO_AXIS; 2], 0.5)]
            .into_iter()
            .chain(diagonal)
            .chain(others)
        {
            let squares = AddSquares {
                values: self.compute([1.0, 0.0], axes)?,
                weight,
                sums: self.source.ptr(),
            };
            // SAFETY: separate buffers of one device, with a sum for each value.
            unsafe { self.field.device().for_each(&BUILTIN, &squares)? };
        }
        self.fft.run(Direction::Forward, &mut self.source)
    }
}
