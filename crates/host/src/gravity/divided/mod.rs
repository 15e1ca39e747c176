//! Gravity of bodies that are divided among ranks.
//!
//! The tree takes copies of them to the rank whose part of space holds them. Each rank builds the tree of its part
//! and sends the others what they need of it. Then it walks its own tree and one of what has arrived. Near a cut
//! their pulls cancel, so the error that either may add is known only once both are there.

mod answer;
mod essential;
mod slabs;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::arch::fault::Faults;
use corpuscle_kernels::gravity::results::WORK_PER_BODY;
use corpuscle_kernels::gravity::{Outputs, Sources, Units};
use essential::Exchange;
pub(super) use slabs::on_slabs;

use super::Gravity;
use super::multipole::{Forest, Summarizer, TreeSum, Whole, share_per_node};
use super::plan::{Job, Shape};
use crate::device::buffer::bytes_of;
use crate::distributed::{Cuts, Load, Messenger, Partition, PeriodicImages};
use crate::primitives::reduce::{summarize, summarize_components};
use crate::spatial::delivery::Delivery;
use crate::spatial::neighbors::inputs;
use crate::{Buffer, Device, Domain, Ranks, Real, Result, View};

/// What one rank did in a run of a [divided](Gravity::divided) tree.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RankLoad {
    /// Those in its part of space.
    pub bodies: usize,
    /// The bodies that it got from the other parts, and the stand-ins for their distant nodes.
    pub imported: usize,
    /// The nodes that it tested and the bodies that it summed, for each group of targets, and 30 for each of its
    /// bodies. A run with potentials counts only the last.
    pub work: f64,
}

/// The bodies of one softening length. A rank may have none of them.
struct Class {
    rows: std::ops::Range<usize>,
    softening: f64,
    whole: Whole,
}

/// A class's bodies in this rank's part.
struct Arrived<T: Real> {
    delivery: Delivery<T>,
    active: Option<Buffer<u32>>,
    /// Empty until they are needed.
    results: Buffer<[T; 4]>,
}

impl<T: Real> Arrived<T> {
    fn results(&mut self) -> Result<View<'_, [T; 4]>> {
        if self.results.is_empty() {
            self.results = self.results.device().zeros(self.delivery.arrivals())?;
        }
        Ok(self.results.view())
    }
}

/// Which of a job's outputs the caller has given. On a rank without bodies, all are empty.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub potentials: bool,
    pub only_active: bool,
}

pub(super) struct DividedTree<T: Real> {
    exchange: Exchange<T>,
    cuts: Option<Cuts>,
    /// What each of the caller's bodies has cost since the cuts were checked, if `is_measured`.
    work: Buffer<T>,
    is_measured: bool,
    /// Whether the cuts come from such costs. Equal weights then do not replace them.
    has_measured_before: bool,
    units: Buffer<Units>,
    /// Takes the faults of the copies, whose indices mean nothing to the caller. Their results are checked again.
    unheard: Buffer<u64>,
    pub load: RankLoad,
}

impl<T: Real> DividedTree<T> {
    /// Besides a [`TreeSum`]. About a third as many bodies are imported.
    pub fn bytes_needed(device: &Device, bodies: usize) -> u64 {
        Delivery::<T>::BYTES * bodies as u64
            + bytes_of::<T>(bodies)
            + Summarizer::<T>::bytes_needed(device, bodies / 3)
    }

    pub fn new(device: &Device, ranks: &Ranks) -> Result<Self> {
        Ok(Self {
            exchange: Exchange::new(Messenger::new(device, ranks))?,
            cuts: None,
            work: Buffer::scratch(device, 0)?,
            is_measured: false,
            has_measured_before: false,
            units: Buffer::scratch(device, 1)?,
            unheard: device.zeros(1)?,
            load: RankLoad::default(),
        })
    }

    /// Collective, and waits.
    ///
    /// # Safety
    /// The job's pointers are live on this device, its outputs are exclusive, and it has been surveyed.
    pub unsafe fn run(
        &mut self,
        settings: &Gravity,
        tree: &mut TreeSum<T>,
        job: &Job<T>,
        wanted: Wanted,
    ) -> Result<()> {
        let (device, ranks, count) = (
            &self.units.device().clone(),
            &settings.divided,
            job.shape.sources,
        );
        // SAFETY: the caller's promise.
        let (positions, masses) = unsafe {
            (
                View::from_ptr(device, job.sources.positions),
                View::from_ptr(device, job.sources.masses),
            )
        };
        let classes = classes(settings, masses)?;
        let extent = match job.split.period {
            0.0 => summarize_components(positions)?.map(|axis| axis.max_norm),
            period => job.split.origin.map(|origin| origin.abs() + period),
        };
        let is_new = !self.is_measured || self.work.len() != count;
        let mut largest = [
            extent.into_iter().fold(0.0, f64::max),
            summarize(masses)?.max_norm,
            f64::from(is_new),
        ];
        ranks.max(&mut largest)?;
        let [extent, heaviest, is_new] = largest;
        // SAFETY: the caller's promise.
        let partition = unsafe { self.partition(settings, job, wanted, is_new > 0.0)? };

        let mut arrived = Vec::new();
        for Class { rows, .. } in &classes {
            let own = inputs::<T, 3>(device, job.sources.positions.part(rows.clone()), 0.0);
            let (messenger, destinations) = (
                &mut self.exchange.messenger,
                partition.to_neighbors(own, None, 0.0, PeriodicImages::AllAxes)?,
            );
            // SAFETY: the caller's promise, and these are parts of the job.
            let (delivery, active) = unsafe {
                let delivery = Delivery::new(
                    messenger,
                    &partition,
                    destinations,
                    job.sources.masses.part(rows.clone()),
                )?;
                let active = wanted
                    .only_active
                    .then(|| delivery.send(messenger, job.outputs.active.part(rows.clone())));
                (delivery, active.transpose()?)
            };
            arrived.push(Arrived {
                results: Buffer::scratch(device, 0)?,
                delivery,
                active,
            });
        }

        self.load = RankLoad::default();
        let parts = device.upload(&Vec::from_iter(
            (0..ranks.size()).map(|rank| positions_of(&partition, rank, job.split.period)),
        ))?;
        for (at, own) in classes.iter().enumerate() {
            for (from, theirs) in (0..)
                .zip(&classes)
                .filter(|(_, class)| class.whole.mass > 0.0)
            {
                let units = Units::new::<T>(extent, heaviest, own.softening.max(theirs.softening));
                self.units.view_mut().write(&[units])?;
                let mut part = self.part(job, &arrived[at], &arrived[from]);
                // SAFETY: all but the units are buffers of this call, with a row for each target or each source.
                // Each tree has a summarizer of its own, and a copy of its bodies.
                unsafe {
                    let local = tree.sources.run(device, &part)?;
                    let targets = tree.targets(device, &part, local.as_ref())?;
                    if let [only] = &mut arrived[..] {
                        only.delivery.bodies = Buffer::scratch(device, 0)?;
                    }
                    let share = share_per_node(tree.walker.tolerance, theirs.whole.sources);
                    let imported =
                        self.exchange
                            .import(&part, local.as_ref(), share, parts.ptr())?;
                    self.load.imported +=
                        imported.as_ref().map_or(0, |tree| tree.cells.bodies.len());
                    let mut trees = local.iter().chain(&imported);
                    if let Some((first, targets)) = trees.next().zip(targets) {
                        let work = point_outputs(&mut part.outputs, arrived[at].results()?, wanted);
                        let forest = Forest {
                            first,
                            second: trees.next(),
                            whole: theirs.whole,
                        };
                        tree.walker
                            .run(&part, forest, &targets, &Ranks::single(), work)?;
                    }
                }
            }
            arrived[at].results()?;
        }

        self.is_measured |= !wanted.potentials && !settings.reproducible;
        for (
            Class { rows, .. },
            Arrived {
                delivery, results, ..
            },
        ) in classes.iter().zip(arrived)
        {
            let counted = if wanted.potentials { 0 } else { results.len() };
            self.load.bodies += results.len();
            self.load.work +=
                summarize(results.first(counted).known_field::<T>(size_of::<[T; 3]>()))?.sum
                    + WORK_PER_BODY * results.len() as f64;
            let work = self.work.ptr().part(if wanted.potentials {
                0..0
            } else {
                rows.clone()
            });
            // SAFETY: the caller's promise, and the work has a value for each of its bodies.
            unsafe {
                delivery.answer(
                    &mut self.exchange.messenger,
                    results,
                    job.outputs.part(rows.clone()),
                    work,
                )?
            };
        }
        Ok(())
    }

    /// The cuts are checked when all bodies are active, against the work since the last check. A reproducible sum
    /// counts each body alike and forgets its cuts, so that they follow from the positions alone.
    ///
    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn partition(
        &mut self,
        settings: &Gravity,
        job: &Job<T>,
        wanted: Wanted,
        is_new: bool,
    ) -> Result<Partition> {
        let device = &self.units.device().clone();
        let domain = match job.split.period {
            0.0 => Domain::open(),
            period => Domain::orthogonal([period; 3]).with_origin(job.split.origin),
        };
        let has_new_bodies = self.work.len() != job.shape.sources;
        let cuts = match self.cuts.take() {
            Some(cuts)
                if wanted.only_active
                    || is_new && self.has_measured_before && !settings.reproducible =>
            {
                cuts
            }
            present => {
                let work = if is_new { Ptr::EMPTY } else { self.work.ptr() };
                // SAFETY: the caller's promise, and the work is of these bodies.
                let load = unsafe {
                    Load::sample(
                        device,
                        domain,
                        inputs::<T, 3>(device, job.sources.positions, 0.0),
                        work,
                    )?
                };
                self.has_measured_before |= !is_new;
                self.is_measured = false;
                self.work.clear()?;
                load.cuts(
                    &settings.divided,
                    present.as_ref().filter(|_| !settings.reproducible),
                )?
            }
        };
        if has_new_bodies {
            self.work = device.zeros(job.shape.sources)?;
        }
        Partition::new(device, domain, self.cuts.insert(cuts).clone())
    }

    /// The pull of one class on another within this rank's part. It has no place for its results yet.
    fn part(&self, job: &Job<T>, targets: &Arrived<T>, sources: &Arrived<T>) -> Job<T> {
        let (from, at) = (
            sources.delivery.bodies.view(),
            targets.delivery.bodies.view(),
        );
        let separate = (!std::ptr::eq(targets, sources)).then(|| at.positions().ptr());
        Job {
            shape: Shape {
                sources: from.len(),
                targets: separate.map(Ptr::len),
                ..job.shape
            },
            sources: Sources {
                positions: from.positions().ptr(),
                masses: from.masses().ptr(),
            },
            targets: separate.unwrap_or(Ptr::EMPTY),
            units: self.units.ptr(),
            split: job.split,
            outputs: Outputs {
                accelerations: Ptr::EMPTY,
                potentials: Ptr::EMPTY,
                adds: 1,
                active: targets.active.as_ref().map_or(Ptr::EMPTY, Buffer::ptr),
                faults: Faults {
                    word: self.unheard.ptr(),
                    turn: 0,
                },
                ..job.outputs
            },
        }
    }
}

/// Has the `outputs` go to the `results`. Their fourth number is the potential if that is wanted, and else counts the
/// work, which is returned.
fn point_outputs<T: Real>(
    outputs: &mut Outputs<T>,
    results: View<'_, [T; 4]>,
    wanted: Wanted,
) -> Ptr<T> {
    let mut last = results.known_field::<T>(size_of::<[T; 3]>()).ptr();
    outputs.accelerations = results.known_field(0).ptr();
    if wanted.potentials {
        outputs.potentials = std::mem::replace(&mut last, Ptr::EMPTY);
    }
    last
}

/// A rank's part in coordinates.
fn positions_of(partition: &Partition, rank: usize, period: f64) -> [[f64; 2]; 3] {
    let unit = if period > 0.0 { period } else { 1.0 };
    partition
        .bounds(rank)
        .map(|ends| ends.map(|place| place * unit))
}

/// All ranks get the same list. Where one has several pieces of one length, each is a class. Collective.
fn classes<T: Real>(settings: &Gravity, masses: View<'_, T>) -> Result<Vec<Class>> {
    let (ranks, mut pieces) = (&settings.divided, settings.softening.pieces(masses.len())?);
    pieces.retain(|(rows, _)| !rows.is_empty());
    let name = |index: usize| {
        let earlier = pieces[..index]
            .iter()
            .filter(|(_, length)| *length == pieces[index].1);
        [pieces[index].1.to_bits(), earlier.count() as u64]
    };
    let own = Vec::from_iter((0..pieces.len()).map(name));
    let mut names = ranks.all_gather(&own)?;
    names.sort_unstable();
    names.dedup();
    let class = |name: [u64; 2]| {
        let rows =
            (own.iter().position(|own| *own == name)).map_or(0..0, |index| pieces[index].0.clone());
        let mut totals = [
            rows.len() as f64,
            summarize(masses.slice(rows.clone())?)?.sum,
        ];
        ranks.sum(&mut totals)?;
        Ok(Class {
            rows,
            softening: f64::from_bits(name[0]),
            whole: Whole {
                sources: totals[0] as usize,
                mass: totals[1],
            },
        })
    };
    names.into_iter().map(class).collect()
}
