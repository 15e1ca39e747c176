//! Checks a request, picks its units, and hands it to the device's own sum.

use std::ops::Range;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::gravity::multipole::ZeroField;
use corpuscle_kernels::gravity::{Outputs, Sources, Split, Survey, Units};

use super::cpu::CpuSum;
use super::divided::{DividedTree, RankLoad, Wanted};
use super::gpu::GpuSum;
use super::multipole::TreeSum;
use super::{Field, Gravity, Method, PointMasses};
use crate::device::buffer::bytes_of;
use crate::device::{BUILTIN, Staging};
use crate::dynamics::softening::{Softening, cut_at_ends};
use crate::error::require;
use crate::primitives::reduce::Reducer;
use crate::{Body, Buffer, Device, Real, Result, View};

/// The schedule and the tree index bodies with 32-bit integers.
const MAX_BODIES: usize = 1 << 31;

/// The sizes of one sum.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub sources: usize,
    /// `None` if the targets are the sources.
    pub targets: Option<usize>,
    pub reproducible: bool,
}

/// The arrays of one sum, checked against its shape and device.
#[derive(Clone, Copy)]
pub(super) struct Job<T: Real> {
    pub shape: Shape,
    pub sources: Sources<T>,
    /// Empty if they are the sources.
    pub targets: Ptr<[T; 3]>,
    pub units: Ptr<Units>,
    pub split: Split,
    pub outputs: Outputs<T>,
}

enum Sum<T: Real> {
    Cpu(CpuSum<T>),
    Gpu(GpuSum<T>),
    Tree(Box<TreeSum<T>>),
}

/// [`Gravity`] ready to run on a device, in the precision `T`. Its memory is O(N).
pub struct GravityPlan<T: Real> {
    settings: Gravity,
    survey: Reducer<Survey<T>>,
    units: Buffer<Units>,
    sum: Sum<T>,
    divided: Option<Box<DividedTree<T>>>,
    /// For the sum over ranks.
    staging: Staging,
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
        let Ok(shape) = Shape::largest(settings, sources, targets) else {
            return u64::MAX;
        };
        Self::fixed_bytes(device)
            + match settings.method {
                Method::Tree if settings.is_divided() => {
                    TreeSum::<T>::bytes_needed(device, shape)
                        + DividedTree::<T>::bytes_needed(device, sources)
                }
                Method::Tree => TreeSum::<T>::bytes_needed(device, shape),
                _ => device.select(
                    || CpuSum::<T>::bytes_needed(shape),
                    || GpuSum::<T>::bytes_needed(device, shape),
                ),
            }
    }

    pub(super) fn new(settings: &Gravity, device: &Device, bodies: usize) -> Result<Self> {
        let shape = Shape::largest(settings, bodies, None)?;
        device.check_memory(Self::bytes_needed(settings, device, bodies, None))?;
        Ok(Self {
            settings: settings.clone(),
            survey: Reducer::new(device)?,
            units: Buffer::scratch(device, 1)?,
            staging: Staging::new(device),
            divided: match settings.method == Method::Tree && settings.is_divided() {
                true => Some(Box::new(DividedTree::new(device, &settings.divided)?)),
                false => None,
            },
            sum: match settings.method {
                Method::Tree => {
                    let new = if settings.is_divided() {
                        TreeSum::frugal
                    } else {
                        TreeSum::new
                    };
                    Sum::Tree(Box::new(new(
                        device,
                        shape,
                        settings.tolerance,
                        settings.is_spline,
                    )?))
                }
                _ => device.select(
                    || CpuSum::new(device, shape).map(Sum::Cpu),
                    || GpuSum::new(device, shape).map(Sum::Gpu),
                )?,
            },
        })
    }

    /// Enqueues the gravity of `bodies` on each other. A tree first waits for its own size.
    pub fn run<'a>(
        &mut self,
        bodies: impl Into<PointMasses<'a, T>>,
        field: impl Into<Field<'a, T>>,
    ) -> Result<()> {
        self.run_on_all_ranks(bodies.into(), None, field.into())
    }

    /// What this rank did in the last run of a tree that is [divided](Gravity::divided) among several.
    pub fn rank_load(&self) -> Option<RankLoad> {
        self.divided.as_ref().map(|divided| divided.load)
    }

    /// Enqueues the gravity of `sources` at `targets`, which exert none.
    pub fn run_at<'a>(
        &mut self,
        sources: impl Into<PointMasses<'a, T>>,
        targets: View<'_, [T; 3]>,
        field: impl Into<Field<'a, T>>,
    ) -> Result<()> {
        let expected = "whole, or else add the targets as massless bodies";
        require(
            !self.settings.is_divided(),
            "gravity at separate targets",
            format_args!("divided among ranks"),
            expected,
        )?;
        self.run_on_all_ranks(sources.into(), Some(targets), field.into())
    }

    /// Whether [`add`](Self::add) is quick for a few active bodies.
    pub(super) fn skips_inactive(&self) -> bool {
        self.settings.method == Method::Tree && self.settings.ranks.size() == 1
            || self.settings.is_divided()
    }

    /// As [`run`](Self::run) on one rank, but adds to the field, and only at the `active` bodies.
    pub(super) fn add(
        &mut self,
        bodies: PointMasses<'_, T>,
        active: Option<View<'_, u32>>,
        mut field: Field<'_, T>,
    ) -> Result<()> {
        self.enqueue(bodies, None, &mut field, (true, active))
    }

    #[inline(never)]
    fn run_on_all_ranks(
        &mut self,
        sources: PointMasses<'_, T>,
        targets: Option<View<'_, [T; 3]>>,
        mut field: Field<'_, T>,
    ) -> Result<()> {
        let enqueued = self.enqueue(sources, targets, &mut field, (false, None));
        let (ranks, staging) = (&self.settings.ranks, &mut self.staging);
        if ranks.size() == 1 {
            return enqueued;
        }
        // An overflow is found only by the rank that has that target.
        let done = enqueued.and_then(|()| self.units.device().wait());
        done.map_err(|error| ranks.fail(error))?;
        let (accelerations, potentials) = field.views();
        self.units.device().stage("gravity/sum over ranks", || {
            accelerations.map_or(Ok(()), |view| ranks.sum_view_through::<T, _>(view, staging))?;
            potentials.map_or(Ok(()), |view| ranks.sum_view_through::<T, _>(view, staging))
        })
    }

    /// Enqueues this rank's share of the field, and zeros for the rest.
    fn enqueue(
        &mut self,
        sources: PointMasses<'_, T>,
        targets: Option<View<'_, [T; 3]>>,
        field: &mut Field<'_, T>,
        (adds, active): (bool, Option<View<'_, u32>>),
    ) -> Result<()> {
        let device = &self.units.device().clone();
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
        if count == 0 && !self.settings.is_divided() {
            return Ok(());
        }

        let outputs = Outputs {
            accelerations,
            potentials,
            gravity_constant: self.settings.gravity_constant,
            adds: adds.into(),
            active: active.map_or(Ok(Ptr::EMPTY), |flags| {
                flags.checked("active flags", device, count)
            })?,
            first_target: 0,
            faults: device.faults(),
        };
        let whole = Job {
            shape,
            sources,
            targets,
            units: self.units.ptr(),
            split: self.settings.split(),
            outputs,
        };
        // SAFETY: the views are on this device and of the shape's lengths, and the outputs are
        // exclusive.
        unsafe {
            if self.settings.is_divided() {
                let wanted = Wanted {
                    potentials: field.has_potentials(),
                    only_active: active.is_some(),
                };
                self.sum_divided(device, whole, wanted)
                    .map_err(|error| self.settings.divided.fail(error))
            } else if self.settings.softening.is_uniform() && self.settings.ranks.size() == 1 {
                self.sum(device, whole, self.settings.softening.default)
            } else {
                let share = match self.settings.method {
                    Method::Direct => self.settings.ranks.share(count),
                    // A tree shares out its groups instead.
                    Method::Tree => 0..count,
                };
                self.sum_in_parts(device, whole, &self.settings.softening.clone(), (share, 0))
            }
        }
    }

    /// The direct sum gathers all bodies, which costs little beside its pairs.
    ///
    /// # Safety
    /// As for [`sum`](Self::sum), but there may be no target.
    unsafe fn sum_divided(&mut self, device: &Device, own: Job<T>, wanted: Wanted) -> Result<()> {
        // SAFETY: the caller's promise.
        let (positions, masses) = unsafe {
            self.survey.run(self.survey(device, &own, 0.0))?;
            device.wait()?;
            if let (Some(divided), Sum::Tree(tree)) = (&mut self.divided, &mut self.sum) {
                return divided.run(&self.settings, tree, &own, wanted);
            }
            (
                View::from_ptr(device, own.sources.positions),
                View::from_ptr(device, own.sources.masses),
            )
        };
        let (ranks, count) = (&self.settings.divided, positions.len());
        let bodies = Vec::from_iter(
            positions
                .to_vec()?
                .into_iter()
                .zip(masses.to_vec()?)
                .map(|(position, mass)| Body::new(position, mass)),
        );
        let all = device.upload(&ranks.all_gather(&bodies)?)?;
        let first: usize = ranks.all_gather(&[count])?[..ranks.rank()].iter().sum();
        let pieces = self.settings.softening.pieces(count)?.into_iter();
        let pieces = Vec::from_iter(pieces.map(|(rows, length)| {
            [
                (first + rows.start) as f64,
                (first + rows.end) as f64,
                length,
            ]
        }));
        let mut softening = Softening::default();
        softening.set_ranges(
            ranks
                .all_gather(&pieces)?
                .into_iter()
                .map(|[start, end, length]| (start as usize..end as usize, length)),
        );
        let whole = Job {
            shape: Shape::new(&self.settings, all.len(), None)?,
            sources: PointMasses::from(all.view()).checked(device)?,
            ..own
        };
        // SAFETY: the caller's promise, and the outputs are those of the share.
        unsafe { self.sum_in_parts(device, whole, &softening, (first..first + count, first)) }
    }

    /// One sum for each piece of this rank's `share` of the targets and each of the sources. The outputs start
    /// at the target `first`.
    ///
    /// # Safety
    /// As for [`sum`](Self::sum).
    unsafe fn sum_in_parts(
        &mut self,
        device: &Device,
        mut whole: Job<T>,
        softening: &Softening,
        (share, first): (Range<usize>, usize),
    ) -> Result<()> {
        let mut sources = softening.pieces(whole.shape.sources)?;
        let mut targets = if whole.shape.targets.is_some() {
            vec![(share.clone(), 0.0)]
        } else {
            // A piece must meet itself whole, to leave out each body's own term.
            cut_at_ends(&mut sources, &share);
            sources.clone()
        };
        targets.retain(|(piece, _)| share.contains(&piece.start));
        // SAFETY: the caller's promise, and a part of a job is within it.
        unsafe {
            // Names a bad particle by its index in the whole.
            let survey = self.survey(device, &whole, 0.0);
            device.stage("gravity/survey", || self.survey.run(survey))?;
            if self.settings.ranks.size() > 1 {
                whole.outputs.faults = device.faults();
                device.for_each(
                    &BUILTIN,
                    &ZeroField {
                        outputs: whole.outputs,
                    },
                )?;
            }
            for (targets, own) in &targets {
                for (sources, theirs) in &sources {
                    self.sum(
                        device,
                        whole.part(targets, sources, first),
                        own.max(*theirs),
                    )?;
                }
            }
        }
        Ok(())
    }

    fn survey(&self, device: &Device, job: &Job<T>, softening: f64) -> Survey<T> {
        Survey {
            sources: job.sources,
            targets: job.targets,
            softening,
            box_extent: job
                .split
                .origin
                .map(f64::abs)
                .into_iter()
                .fold(0.0, f64::max)
                + job.split.period,
            unsigned: (self.settings.method == Method::Tree).into(),
            units: job.units,
            faults: device.faults(),
        }
    }

    /// # Safety
    /// The job's pointers are live on `device`, its outputs are exclusive, and it has a target.
    unsafe fn sum(&mut self, device: &Device, mut job: Job<T>, softening: f64) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let survey = self.survey(device, &job, softening);
            if !matches!(self.sum, Sum::Gpu(_)) {
                device.stage("gravity/survey", || self.survey.run(survey))?;
            }
            job.outputs.faults = device.faults();
            let ranks = &self.settings.ranks;
            match &mut self.sum {
                Sum::Cpu(sum) => {
                    device.stage("gravity/sum", || device.in_thread_pool(|| sum.run(&job)))
                }
                Sum::Gpu(sum) => sum.run(device, &job, survey),
                Sum::Tree(sum) => device.in_thread_pool(|| sum.run(device, &job, ranks)),
            }
        }
    }
}

impl<T: Real> Job<T> {
    /// The pull of some of the sources on some of the targets. Parts after a target's first add to it.
    fn part(&self, targets: &Range<usize>, sources: &Range<usize>, first: usize) -> Self {
        let (shape, points) = match self.shape.targets {
            None if targets == sources => (None, Ptr::EMPTY),
            None => (Some(targets.len()), self.sources.positions),
            Some(_) => (Some(targets.len()), self.targets),
        };
        Self {
            shape: Shape {
                sources: sources.len(),
                targets: shape,
                ..self.shape
            },
            sources: Sources {
                positions: self.sources.positions.part(sources.clone()),
                masses: self.sources.masses.part(sources.clone()),
            },
            targets: points.part(targets.clone()),
            units: self.units,
            split: self.split,
            outputs: Outputs {
                adds: self.outputs.adds | u64::from(sources.start > 0),
                ..self
                    .outputs
                    .part(targets.start - first..targets.end - first)
            },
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
            most <= MAX_BODIES,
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

    /// A shape whose scratch memory serves every part of such a sum.
    fn largest(settings: &Gravity, sources: usize, targets: Option<usize>) -> Result<Self> {
        let shares_targets = settings.method == Method::Direct
            && (settings.ranks.size() > 1 || settings.is_divided());
        let across_ranges = (shares_targets || !settings.softening.is_uniform()).then_some(sources);
        Self::new(settings, sources, targets.or(across_ranges))
    }

    pub fn target_count(self) -> usize {
        self.targets.unwrap_or(self.sources)
    }
}
