//! Checks a request, picks its units, and hands it to the device's own sum.

use corpuscle_kernels::Ptr;
use corpuscle_kernels::gravity::{Outputs, Sources, Survey, Units};

use super::cpu::CpuSum;
use super::gpu::GpuSum;
use super::{Field, Gravity, PointMasses};
use crate::buffer::bytes_of;
use crate::error::require;
use crate::reduce::Reducer;
use crate::{Buffer, Device, DeviceKind, Real, Result, View};

/// A GPU would take months over one sum of this many, and the schedule's integers end here.
const MOST_BODIES: usize = 1 << 31;

/// The sizes of one sum.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub sources: usize,
    /// `None` if the targets are the sources.
    pub targets: Option<usize>,
    pub reproducible: bool,
}

/// The arrays of one sum, checked against its shape and device.
pub(super) struct Job<T: Real> {
    pub shape: Shape,
    pub sources: Sources<T>,
    /// Empty if they are the sources.
    pub targets: Ptr<[T; 3]>,
    pub units: Ptr<Units>,
    pub outputs: Outputs<T>,
}

enum Sum<T: Real> {
    Cpu(CpuSum<T>),
    Gpu(GpuSum<T>),
}

/// [`Gravity`] ready to run on a device, in the precision `T`. Its memory is O(N).
pub struct GravityPlan<T: Real> {
    settings: Gravity,
    survey: Reducer<Survey<T>>,
    units: Buffer<Units>,
    sum: Sum<T>,
}

impl<T: Real> GravityPlan<T> {
    fn fixed_bytes(device: &Device) -> u64 {
        Reducer::<Survey<T>>::bytes(device) + bytes_of::<Units>(1)
    }

    pub(super) fn bytes_needed(
        settings: &Gravity,
        device: &Device,
        sources: usize,
        targets: Option<usize>,
    ) -> u64 {
        let Ok(shape) = Shape::new(settings, sources, targets) else {
            return u64::MAX;
        };
        Self::fixed_bytes(device)
            + match device.kind() {
                DeviceKind::Cpu => CpuSum::<T>::bytes_needed(shape),
                _ => GpuSum::<T>::bytes_needed(device, shape),
            }
    }

    pub(super) fn new(settings: &Gravity, device: &Device, bodies: usize) -> Result<Self> {
        let shape = Shape::new(settings, bodies, None)?;
        device.check_memory(Self::bytes_needed(settings, device, bodies, None))?;
        Ok(Self {
            settings: settings.clone(),
            survey: Reducer::new(device)?,
            units: Buffer::scratch(device, 1)?,
            sum: match device.kind() {
                DeviceKind::Cpu => Sum::Cpu(CpuSum::new(device, shape)?),
                _ => Sum::Gpu(GpuSum::new(device, shape)?),
            },
        })
    }

    /// The bytes that the plan holds on the device.
    pub fn scratch_bytes(&self) -> u64 {
        Self::fixed_bytes(self.units.device())
            + match &self.sum {
                Sum::Cpu(sum) => sum.bytes(),
                Sum::Gpu(sum) => sum.bytes(),
            }
    }

    /// Enqueues the gravity of `bodies` on each other.
    pub fn run<'a>(
        &mut self,
        bodies: impl Into<PointMasses<'a, T>>,
        field: impl Into<Field<'a, T>>,
    ) -> Result<()> {
        self.enqueue(bodies.into(), None, field.into())
    }

    /// Enqueues the gravity of `sources` at `targets`, which exert none.
    pub fn run_at<'a>(
        &mut self,
        sources: impl Into<PointMasses<'a, T>>,
        targets: View<'_, [T; 3]>,
        field: impl Into<Field<'a, T>>,
    ) -> Result<()> {
        self.enqueue(sources.into(), Some(targets), field.into())
    }

    fn enqueue(
        &mut self,
        sources: PointMasses<'_, T>,
        targets: Option<View<'_, [T; 3]>>,
        field: Field<'_, T>,
    ) -> Result<()> {
        let device = self.units.device();
        let sources = sources.checked(device)?;
        let shape = Shape::new(
            &self.settings,
            sources.masses.len(),
            targets.map(|view| view.len()),
        )?;
        let count = shape.target_count();
        let targets = targets.map_or(Ok(Ptr::EMPTY), |view| {
            view.checked("targets", device, count)
        })?;
        let (accelerations, potentials) = field.checked(device, count)?;
        if count == 0 {
            return Ok(());
        }

        let units = self.units.ptr();
        let survey = Survey {
            sources,
            targets,
            softening: self.settings.softening,
            units,
            faults: device.faults(),
        };
        let outputs = Outputs {
            accelerations,
            potentials,
            gravity_constant: self.settings.gravity_constant,
            faults: device.faults(),
        };
        let job = Job {
            shape,
            sources,
            targets,
            units,
            outputs,
        };
        // SAFETY: the views are on this device and of the shape's lengths, and the outputs are
        // exclusive.
        unsafe {
            device.stage("gravity/survey", || self.survey.run(survey))?;
            match &mut self.sum {
                // Inside the pool, its threads do not fall asleep between the phases.
                Sum::Cpu(sum) => device.stage("gravity/sum", || rayon::scope(|_| sum.run(&job))),
                Sum::Gpu(sum) => sum.run(device, &job),
            }
        }
    }
}

impl<T: Real> std::fmt::Debug for GravityPlan<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "GravityPlan({:?} on {})",
            self.settings,
            self.units.device()
        )
    }
}

impl Shape {
    fn new(settings: &Gravity, sources: usize, targets: Option<usize>) -> Result<Self> {
        let most = sources.max(targets.unwrap_or(0));
        require(
            most <= MOST_BODIES,
            "the number of bodies",
            most,
            "at most 2^31",
        )?;
        let reproducible = settings.reproducible;
        Ok(Self {
            sources,
            targets,
            reproducible,
        })
    }

    pub fn target_count(self) -> usize {
        self.targets.unwrap_or(self.sources)
    }
}
