//! Sums the Fourier modes into the bins of a spectrum.

use std::f64::consts::{PI, TAU};

use corpuscle_kernels::mesh::power::{Arcs, Fold, ROWS_PER_PLANE, Shells, Sums, Wave};
use corpuscle_kernels::{Kernel, Ptr};
use rayon::prelude::*;

use super::{PowerSpectrum, Spectrum};
use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::{Buffer, Device, Error, Real, Result};

/// The rows of sums are reduced in two steps, to this many and then to one, to keep each thread's
/// loop short.
const ROWS_HALFWAY: usize = 32;

pub(super) struct Bins {
    waves: Buffer<Wave>,
    sums: Buffer<Sums>,
}

fn sums_len(nodes: usize) -> usize {
    (nodes / 2 + 1) * ROWS_PER_PLANE * (nodes / 2)
}

fn wave(settings: &PowerSpectrum, number: usize) -> Wave {
    // k times half a cell.
    let angle = PI * number as f64 / settings.nodes as f64;
    let window = match settings.compensate && number > 0 {
        true => (angle.sin() / angle).powi(settings.scheme.order() as i32),
        false => 1.0,
    };
    let own_mirror = number == 0 || 2 * number == settings.nodes;
    Wave {
        phase: [angle.cos(), -angle.sin()],
        gain: window.powi(-2),
        modes: if own_mirror { 1.0 } else { 2.0 },
    }
}

impl Bins {
    pub fn bytes(nodes: usize) -> u64 {
        bytes_of::<Wave>(nodes / 2 + 1) + bytes_of::<Sums>(sums_len(nodes))
    }

    pub fn new(settings: &PowerSpectrum, device: &Device) -> Result<Self> {
        let waves = (0..=settings.nodes / 2).map(|number| wave(settings, number));
        Ok(Self {
            waves: device.upload(&waves.collect::<Vec<_>>())?,
            sums: Buffer::scratch(device, sums_len(settings.nodes))?,
        })
    }

    /// Enqueues summing the modes, which are indexed by set and then by mesh.
    ///
    /// # Safety
    /// The meshes that the settings call for are live on this device, and hold this rank's modes.
    pub unsafe fn sum<T: Real>(
        &mut self,
        settings: &PowerSpectrum,
        modes: [[Ptr<[T; 2]>; 2]; 2],
    ) -> Result<()> {
        let (device, bins, rows) = (
            self.sums.device(),
            settings.nodes / 2,
            settings.ranks.share(settings.nodes),
        );
        let shells = Shells {
            modes,
            nodes: settings.nodes as u64,
            first_row: rows.start as u64,
            rows: rows.len() as u64,
            waves: self.waves.ptr(),
            line_of_sight: [0, 1, 2].map(|axis| f64::from(settings.axis == Some(axis))),
            sums: self.sums.ptr(),
        };
        // SAFETY: guaranteed by the caller, and the tables and the sums are of this mesh.
        unsafe {
            match (settings.interlace, settings.cross) {
                (false, false) => walk::<T, false, false>(device, shells),
                (false, true) => walk::<T, false, true>(device, shells),
                (true, false) => walk::<T, true, false>(device, shells),
                (true, true) => walk::<T, true, true>(device, shells),
            }?;
            let mut sums = shells.sums;
            for rows in [ROWS_HALFWAY, 1] {
                let kept = sums.len().min(rows * bins);
                let fold = Fold {
                    sums,
                    kept: kept as u64,
                };
                device.for_each(&BUILTIN, &fold)?;
                sums = sums.part(0..kept);
            }
        }
        Ok(())
    }

    /// Reads the bins back. `scale` converts a product of two modes to a power. Waits.
    pub fn spectrum(
        &self,
        settings: &PowerSpectrum,
        scale: f64,
        shot_noise: f64,
    ) -> Result<Spectrum> {
        let mut bins = self.sums.view().slice(..settings.nodes / 2)?.to_vec()?;
        settings
            .ranks
            .sum(bytemuck::cast_slice_mut::<_, f64>(&mut bins))?;
        // The mean of the power times a polynomial in μ².
        let mean = |[a, b, c]: [f64; 3]| -> Vec<f64> {
            let sum = |[p0, p2, p4]: [f64; 3]| a * p0 + b * p2 + c * p4;
            let means = bins.iter().map(|bin| sum(bin.moments) / bin.modes);
            means.map(|mean| scale * mean).collect()
        };
        let power = mean([1.0, 0.0, 0.0]);
        if let Some(index) = power.iter().position(|power| !power.is_finite()) {
            return Err(Error::Overflow {
                result: "the power in bin",
                index: index + 1,
            });
        }
        let fundamental = TAU / settings.side;
        let multipole = |factor: f64, legendre: [f64; 3]| {
            (settings.axis).map(|_| mean(legendre.map(|term| factor * term)))
        };
        Ok(Spectrum {
            k: (bins.iter().map(|bin| fundamental * bin.radii / bin.modes)).collect(),
            power,
            modes: bins.iter().map(|bin| bin.modes as u64).collect(),
            quadrupole: multipole(5.0 / 2.0, [-1.0, 3.0, 0.0]),
            hexadecapole: multipole(9.0 / 8.0, [3.0, -30.0, 35.0]),
            shot_noise,
        })
    }
}

/// # Safety
/// As for [`Device::launch`].
unsafe fn walk<T: Real, const INTERLACED: bool, const CROSS: bool>(
    device: &Device,
    shells: Shells<T>,
) -> Result<()> {
    let (arcs, count) = (Arcs::<T, INTERLACED, CROSS> { shells }, shells.sums.len());
    let blocks = count.div_ceil(Arcs::<T, INTERLACED, CROSS>::BLOCK as usize);
    // SAFETY: guaranteed by the caller, and each index comes once.
    unsafe {
        device.launch_or_cpu(&BUILTIN, blocks, &arcs, || {
            // Neighboring arcs share cache lines, so they stay on one core.
            let indices = (0..count).into_par_iter().with_min_len(64);
            indices.for_each(|index| arcs.walk(index));
            Ok(())
        })
    }
}
