//! The `deposit`, `gather` and `power` rows: side³ particles and as many nodes in the unit box.

use corpuscle::power::Particles;
use corpuscle::{Buffer, Deposit, Device, Gather, Mesh, PowerSpectrum, Real, Scheme};
use rayon::prelude::*;

use crate::inputs::{plummer_position, sample, uniform};
use crate::reference::{mesh as reference, relative_l2};
use crate::shapes::Shape;
use crate::timing::median_ms;
use crate::{Measured, Result, check_memory};

/// The approximate number of gathered values that are checked.
const SAMPLES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub enum Layout {
    Unordered(Shape),
    /// In the order of the nodes, each particle up to four cells from its own.
    Lattice,
    /// A Plummer sphere whose scale radius is a hundredth of the box.
    Clumped,
}

#[derive(Clone, Copy)]
pub enum Task {
    Cic,
    Tsc,
    /// CIC, with weights from ½ to 1½.
    Weighted,
    /// CIC interpolation.
    Gather,
    Power,
}

#[derive(Clone, Copy)]
pub struct MeshRow {
    pub task: Task,
    pub layout: Layout,
    pub side: usize,
}

/// Converts and uploads in pieces, so that the host never holds a second copy.
fn upload<T: Real, const N: usize>(
    device: &Device,
    len: usize,
    element: impl Fn(usize) -> [f32; N] + Sync,
) -> Result<Buffer<[T; N]>> {
    const PIECE: usize = 1 << 22;
    let mut buffer = device.zeros(len)?;
    for start in (0..len).step_by(PIECE) {
        let range = start..len.min(start + PIECE);
        let piece: Vec<_> = (range.clone().into_par_iter())
            .map(|index| element(index).map(|value| T::from_f64(value.into())))
            .collect();
        buffer.view_mut().slice(range)?.write(&piece)?;
    }
    Ok(buffer)
}

impl MeshRow {
    pub fn measure<T: Real>(self, device: &Device, reproducible: bool) -> Result<Measured> {
        match self.task {
            Task::Cic | Task::Tsc | Task::Weighted => self.deposit::<T>(device, reproducible),
            Task::Gather => self.gather::<T>(device),
            Task::Power => self.power::<T>(device, reproducible),
        }
    }

    fn count(self) -> usize {
        self.side.pow(3)
    }

    /// The size of an array with `numbers` values per particle.
    fn bytes<T>(self, numbers: usize) -> u64 {
        self.count() as u64 * (numbers * size_of::<T>()) as u64
    }

    fn point(self, index: usize) -> [f32; 3] {
        let (side, draw) = (self.side, |axis: usize| uniform((3 * index + axis) as u64));
        let point = match self.layout {
            Layout::Unordered(shape) => shape.point(index),
            Layout::Lattice => {
                let node = [index / side / side, index / side % side, index % side];
                [0, 1, 2].map(|axis| (node[axis] as f32 + 4.0 * draw(axis)) / side as f32)
            }
            Layout::Clumped => plummer_position(index).map(|x| 0.5 + x / 100.0),
        };
        point.map(f32::fract)
    }

    /// A random number in [0, 1), from the part of the sequence that the positions do not use.
    fn noise(self, index: usize) -> f32 {
        uniform((3 * self.count() + index) as u64)
    }

    fn deposit<T: Real>(self, device: &Device, reproducible: bool) -> Result<Measured> {
        let (count, weighted) = (self.count(), matches!(self.task, Task::Weighted));
        let (scheme, order) = match self.task {
            Task::Tsc => (Scheme::Tsc, 3),
            _ => (Scheme::Cic, 2),
        };
        let deposit =
            Deposit::new(Mesh::<3>::cubic(self.side, 1.0), scheme).reproducible(reproducible);
        check_memory(
            device,
            deposit
                .scratch_bytes::<T>(device, count)
                .saturating_add(self.bytes::<T>(4 + usize::from(weighted))),
            self.bytes::<f32>(3) + self.bytes::<T>(1) + self.bytes::<f64>(1),
        )?;

        let points: Vec<_> = (0..count).into_par_iter().map(|i| self.point(i)).collect();
        let weight = |index| match weighted {
            true => 0.5 + self.noise(index),
            false => 1.0,
        };
        let positions = upload::<T, 3>(device, count, |index| points[index])?;
        let weights = upload::<T, 1>(device, if weighted { count } else { 0 }, |i| [weight(i)])?;
        let weights = weighted.then(|| weights.view().field(0)).transpose()?;
        let mut values = device.zeros::<T>(count)?;
        let before = device.memory_in_use();
        let mut plan = deposit.plan::<T>(device, count)?;
        let ms = median_ms(device, || {
            plan.run(positions.view(), weights, values.view_mut())
        })?;
        let scratch = device.memory_in_use() - before;

        let values = values.to_vec()?;
        let on_mesh: f64 = values.par_iter().map(|value| value.to_f64()).sum();
        let mass: f64 = (0..count).into_par_iter().map(|i| weight(i) as f64).sum();
        Ok(Measured {
            ms,
            error: reference::deposit_error(&values, self.side, order, &points, weight),
            extras: vec![
                ("mass_kept", on_mesh / mass),
                ("scratch_bytes_per_particle", scratch as f64 / count as f64),
            ],
        })
    }

    fn gather<T: Real>(self, device: &Device) -> Result<Measured> {
        let count = self.count();
        check_memory(device, self.bytes::<T>(5), self.bytes::<T>(1))?;
        let value = |node| self.noise(node) - 0.5;
        let positions = upload::<T, 3>(device, count, |index| self.point(index))?;
        let field = upload::<T, 1>(device, count, |node| [value(node)])?;
        let (field, mut out) = (field.view().field::<T>(0)?, device.zeros::<T>(count)?);
        let mut gather =
            Gather::new(Mesh::<3>::cubic(self.side, 1.0), Scheme::Cic).plan(device, count)?;
        let ms = median_ms(device, || {
            gather.run(field, positions.view(), out.view_mut())
        })?;

        let out = out.to_vec()?;
        let error = relative_l2(sample(count, SAMPLES).map(|index| {
            let exact = reference::gather(self.side, self.point(index), value);
            [out[index].to_f64(), exact]
        }));
        Ok((ms, error).into())
    }

    /// The error is how far the mean power of all modes is from V/N, sample variance included.
    fn power<T: Real>(self, device: &Device, reproducible: bool) -> Result<Measured> {
        let count = self.count();
        let power = PowerSpectrum::new(self.side, 1.0).reproducible(reproducible);
        let scratch = power.scratch_bytes::<T>(device, count);
        // Without cuFFT, the host holds the mesh and its transform.
        check_memory(
            device,
            scratch.saturating_add(self.bytes::<T>(3)),
            self.bytes::<T>(2),
        )?;
        let positions = upload::<T, 3>(device, count, |index| self.point(index))?;
        let mut plan = power.plan::<T>(device, count)?;
        let mut error = f64::NAN;
        let ms = median_ms(device, || {
            let spectrum = plan.run(Particles::new(positions.view()))?;
            let bins = spectrum.power.iter().zip(&spectrum.modes);
            let sum: f64 = bins.map(|(power, &modes)| power * modes as f64).sum();
            let mean = sum / spectrum.modes.iter().sum::<u64>() as f64;
            error = (mean * count as f64 - 1.0).abs();
            Ok(())
        })?;
        let extras = vec![("fft_on_host", u8::from(plan.fft_on_host()).into())];
        Ok(Measured { ms, error, extras })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_rows_agree_with_their_references() {
        for (task, layout, tolerance) in [
            (Task::Cic, Layout::Lattice, 1e-12),
            (Task::Tsc, Layout::Unordered(Shape::Uniform), 1e-12),
            (Task::Weighted, Layout::Clumped, 1e-12),
            (Task::Gather, Layout::Unordered(Shape::Uniform), 1e-12),
            (Task::Power, Layout::Unordered(Shape::Uniform), 0.05),
        ] {
            let side = 32;
            let row = MeshRow { task, layout, side };
            let error = row.measure::<f64>(&Device::cpu(), false).unwrap().error;
            assert!(error < tolerance, "{error}");
        }
    }
}
