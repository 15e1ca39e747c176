//! The stages of a power spectrum.

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::mesh::contrast::Totals;
use corpuscle_kernels::mesh::power::Shift;

use super::bins::Bins;
use super::{Particles, PowerSpectrum, Spectrum};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::mesh::Slabs;
use crate::mesh::contrast::Contrast;
use crate::mesh::deposit::DepositPlan;
use crate::mesh::fft::{Direction, Fft, FftChoice};
use crate::{Buffer, Deposit, Device, Real, Result};

/// A [`PowerSpectrum`] ready to run on a device, for particles in the precision `T`.
///
/// It holds the meshes of a spectrum in progress: [`add`](Self::add) any number of chunks, then
/// [`finish`](Self::finish).
pub struct PowerPlan<T: Real> {
    settings: PowerSpectrum,
    deposit: DepositPlan<T, 3>,
    /// One, or two for a cross spectrum.
    sets: Vec<Set<T>>,
    /// Positions in redshift space.
    shifted: Buffer<[T; 3]>,
    slabs: Option<Slabs>,
    fft: Fft<T>,
    bins: Bins,
}

/// The accumulated state of one set of particles.
struct Set<T: Real> {
    /// While this is 0, the other fields hold stale data.
    particles: usize,
    contrast: Contrast<T>,
    /// One, or two if they are interlaced.
    meshes: Vec<Buffer<T>>,
}

/// For each set, what errors call its count and its total weight.
const NAMES: [[&str; 2]; 2] = [
    ["the number of particles", "the total weight"],
    [
        "the number of particles in the second set",
        "the total weight of the second set",
    ],
];

impl PowerSpectrum {
    fn deposit(&self) -> Deposit<3> {
        Deposit::new(self.mesh().slab(&self.ranks), self.scheme).reproducible(self.reproducible)
    }

    /// How many sets there are, and how many meshes each has.
    fn counts(&self) -> [usize; 2] {
        [self.cross, self.interlace].map(|second| 1 + usize::from(second))
    }

    fn shifted_len(&self, particles: usize) -> usize {
        self.axis.map_or(0, |_| particles)
    }
}

impl<T: Real> PowerPlan<T> {
    /// Checks the settings, and returns the FFT that a plan would use and the plan's total memory.
    pub(super) fn check_sizes(
        settings: &PowerSpectrum,
        device: &Device,
        particles: usize,
    ) -> Result<(FftChoice, u64)> {
        settings.check()?;
        let (nodes, [sets, meshes]) = ([settings.nodes; 3], settings.counts());
        let fft_choice =
            FftChoice::new::<T>(device, &settings.ranks, nodes, &[Direction::Forward])?;
        let parts = [
            DepositPlan::<T, 3>::bytes_needed(&settings.deposit(), device, particles)?,
            bytes_of::<T>(fft_choice.buffer_len() * sets * meshes),
            Contrast::<T>::bytes(device) * sets as u64,
            bytes_of::<[T; 3]>(settings.shifted_len(particles)),
            fft_choice.bytes::<T>(),
            Bins::bytes(settings.nodes),
        ];
        Ok((fft_choice, parts.into_iter().fold(0, u64::saturating_add)))
    }

    /// Fails unless the device has room for `more_bytes` as well.
    pub(super) fn new(
        settings: &PowerSpectrum,
        device: &Device,
        particles: usize,
        more_bytes: u64,
    ) -> Result<Self> {
        let (fft_choice, bytes) = Self::check_sizes(settings, device, particles)?;
        device.check_memory(bytes.saturating_add(more_bytes))?;
        let [sets, meshes] = settings.counts();
        let len = fft_choice.buffer_len();
        let mesh = |_| Buffer::scratch(device, len);
        // The interlaced mesh is half a cell further on.
        let reach = (settings.scheme.order() + meshes - 1) as f64 / 2.0;
        let set = |_| {
            Ok(Set {
                particles: 0,
                contrast: Contrast::new(device, false)?,
                meshes: (0..meshes).map(mesh).collect::<Result<_>>()?,
            })
        };
        Ok(Self {
            settings: settings.clone(),
            deposit: settings.deposit().plan(device, particles)?,
            sets: (0..sets).map(set).collect::<Result<_>>()?,
            shifted: Buffer::scratch(device, settings.shifted_len(particles))?,
            slabs: Slabs::new(device, &settings.ranks, settings.mesh(), reach)?,
            fft: fft_choice.build()?,
            bins: Bins::new(settings, device)?,
        })
    }

    /// Whether the meshes are copied to the host for their FFTs, as on a GPU without cuFFT and on
    /// the emulated device. It is `false` on the `cpu` device, which needs no copy.
    pub fn fft_on_host(&self) -> bool {
        self.fft.on_host()
    }

    /// [`add`](Self::add) and [`finish`](Self::finish). Waits.
    pub fn run(&mut self, particles: Particles<'_, T>) -> Result<Spectrum> {
        self.add(particles)?;
        self.finish()
    }

    /// Enqueues adding `particles` to the spectrum in progress. A call that fails because of its
    /// arguments or for lack of memory adds nothing.
    pub fn add(&mut self, particles: Particles<'_, T>) -> Result<()> {
        self.add_to(0, particles)
    }

    /// Like [`add`](Self::add), for the second set of a [`cross`](PowerSpectrum::cross) spectrum.
    pub fn add_second(&mut self, particles: Particles<'_, T>) -> Result<()> {
        let cross = self.settings.cross;
        require(
            cross,
            "`PowerSpectrum::cross`",
            cross,
            "true to add a second set of particles",
        )?;
        self.add_to(1, particles)
    }

    #[inline(never)]
    fn add_to(&mut self, set: usize, particles: Particles<'_, T>) -> Result<()> {
        let (device, count) = (&self.shifted.device().clone(), particles.positions.len());
        particles.positions.checked("positions", device, count)?;
        if let Some(weights) = particles.weights {
            weights.checked("weights", device, count)?;
        }
        let positions = match self.shift(device, particles)? {
            true => self.shifted.view().slice(..count)?,
            false => particles.positions,
        };
        let delivery = (self.slabs.as_mut())
            .map(|slabs| slabs.deliver(positions, particles.weights))
            .transpose()?;
        let (positions, weights) = match self.slabs.as_ref().zip(delivery.as_ref()) {
            Some((slabs, delivery)) => {
                let own = slabs.touching(delivery);
                (own.positions(), particles.weights.and(Some(own.masses())))
            }
            None => (positions, particles.weights),
        };
        let (set, whole, ranks) = (
            &mut self.sets[set],
            self.settings.mesh(),
            &self.settings.ranks,
        );
        let (first, nodes) = (set.particles == 0, whole.own_nodes(ranks));
        for (mesh, cells) in set.meshes.iter_mut().zip([0.0, 0.5]).filter(|_| nodes > 0) {
            let values = mesh.first_mut(nodes);
            (self.deposit).move_origin(
                whole
                    .with_origin([cells * whole.spacing()[0]; 3])
                    .slab(ranks)
                    .origin(),
            );
            match first {
                true => self.deposit.run(positions, weights, values)?,
                false => self.deposit.add(positions, weights, values)?,
            }
        }
        device.stage("power/weigh", || {
            set.contrast.weigh(count, particles.weights, first)
        })?;
        let mut count = [count as u64];
        ranks.sum(&mut count)?;
        set.particles += count[0] as usize;
        Ok(())
    }

    /// Enqueues filling `shifted`, if the particles have velocities.
    fn shift(&mut self, device: &Device, particles: Particles<'_, T>) -> Result<bool> {
        let Some((velocities, factor)) = particles.shift else {
            return Ok(false);
        };
        let (axis, count) = (self.settings.axis, particles.positions.len());
        let name = "`PowerSpectrum::multipoles`";
        require(
            axis.is_some(),
            name,
            axis,
            "set to the line of sight for a shift to redshift space",
        )?;
        require(factor.is_finite(), "the shift's factor", factor, "finite")?;
        let shift = Shift {
            positions: particles.positions.checked("positions", device, count)?,
            velocities: velocities.checked("velocities", device, count)?,
            axis: axis.unwrap_or_default() as u64,
            factor,
            side: self.settings.side,
            inverse_side: self.settings.side.recip(),
            shifted: self.shifted.reserve(count)?,
            faults: device.faults(),
        };
        // SAFETY: two views and a buffer of this device, all of one length.
        device.stage("power/shift", || unsafe {
            device.for_each(&BUILTIN, &shift)
        })?;
        Ok(true)
    }

    /// Returns the spectrum of everything added, and resets the plan, even after an error. A set
    /// with no particles, or whose weights sum to 0, is an error. Waits.
    #[inline(never)]
    pub fn finish(&mut self) -> Result<Spectrum> {
        let spectrum = self.measure();
        for set in &mut self.sets {
            set.particles = 0;
        }
        spectrum
    }

    fn measure(&mut self) -> Result<Spectrum> {
        let (device, settings) = (&self.shifted.device().clone(), &self.settings);
        for set in &mut self.sets {
            set.contrast.sum_over(&settings.ranks)?;
        }
        let totals = self
            .sets
            .iter()
            .zip(NAMES)
            .map(|(set, names)| set.totals(names));
        let totals = totals.collect::<Result<Vec<_>>>()?;
        let nodes = settings.nodes.pow(3);

        let mut modes = [[Ptr::EMPTY; 2]; 2];
        for (set, modes) in self.sets.iter_mut().zip(&mut modes) {
            for (mesh, modes) in set.meshes.iter_mut().zip(modes) {
                let values = mesh.first_mut(settings.mesh().own_nodes(&settings.ranks));
                device.stage("power/contrast", || set.contrast.center(values, nodes))?;
                device.stage("power/fft", || self.fft.run(Direction::Forward, mesh))?;
                *modes = self.fft.modes(mesh);
            }
        }
        // SAFETY: each set's meshes are this plan's, and were transformed above.
        device.stage("power/bin", || unsafe { self.bins.sum(settings, modes) })?;

        // The meshes were divided by the mean of |w|, and δ is relative to the mean of w.
        let to_contrast = |totals: Totals| totals.magnitudes / totals.weights / nodes as f64;
        let (one, other, volume) = (totals[0], totals[totals.len() - 1], settings.side.powi(3));
        let shot_noise = match settings.cross {
            true => 0.0,
            false => volume * (one.squares / one.weights / one.weights),
        };
        let scale = volume * to_contrast(one) * to_contrast(other);
        self.bins.spectrum(settings, scale, shot_noise)
    }
}

impl<T: Real> Set<T> {
    /// Waits.
    fn totals(&self, [count, weight]: [&'static str; 2]) -> Result<Totals> {
        let totals = self.contrast.totals().to_vec()?[0];
        require(self.particles > 0, count, self.particles, "at least 1")?;
        require(totals.weights != 0.0, weight, totals.weights, "nonzero")?;
        let name = "the sum of the squared weights";
        require(
            totals.squares.is_normal(),
            name,
            totals.squares,
            "within the range of f64",
        )?;
        Ok(totals)
    }
}

impl<T: Real> fmt::Debug for PowerPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = self.shifted.device();
        write!(formatter, "PowerPlan({:?} on {device})", self.settings)
    }
}
