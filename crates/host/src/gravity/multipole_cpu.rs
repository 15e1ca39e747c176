//! The descent of the tree on the CPU: each group lists its nodes, then sums them with SIMD.

use std::ops::Range;

use corpuscle_kernels::Number;
use corpuscle_kernels::gravity::multipole::{Group, Problem, SOURCE_LEN, Series, Source};
use corpuscle_kernels::gravity::{Pair, Pull};
use pulp::Simd;
use rayon::prelude::*;

use super::simd::{Lanes, dispatch};
use crate::{Body, Device, Real, Result};

/// The widest register, in `f32`.
const MAX_LANES: usize = 16;

/// Near bodies are summed whenever there are this many, which bounds both memory and rounding.
const NEAR_BATCH: usize = 2048;

/// # Safety
/// The problem's pointers are live on the host, and its groups are bounded.
pub(super) unsafe fn walk<T: Real>(problem: &Problem<T>) -> Result<()> {
    let groups = (0..problem.groups.len() as u32).into_par_iter();
    Device::catching::<Problem<T>, _>(|| {
        groups.for_each_init(Lists::default, |lists, group| {
            dispatch(Descent {
                problem,
                group,
                lists,
            });
        });
    })
}

/// One thread's working memory.
struct Lists<T> {
    open: Vec<Range<u32>>,
    far: Vec<u32>,
    /// x, y, z and mass of the near bodies.
    near: [Vec<T>; 4],
    pulls: Vec<Pull<T>>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self {
            open: Vec::new(),
            far: Vec::new(),
            near: Default::default(),
            pulls: Vec::new(),
        }
    }
}

/// Only [`walk`] makes one, for a group that no other has.
struct Descent<'a, T: Real> {
    problem: &'a Problem<T>,
    group: u32,
    lists: &'a mut Lists<T>,
}

impl<T: Real> pulp::WithSimd for Descent<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (problem, cells, lists) = (self.problem, &self.problem.cells, self.lists);
        // SAFETY: the promise to `walk`. The trees are only read, and the targets are this call's.
        unsafe {
            let (places, own) = problem.members(self.group);
            let group = problem.groups.read(self.group as usize);
            let softening_squared = T::from_f64(problem.units.read(0).softening_squared);
            let bodies = cells.bodies.as_slice();
            let targets = &problem.targets.as_slice()[places.start as usize..places.end as usize];
            let positions = || targets.iter().map(|target| target.0.position);

            lists.far.clear();
            lists.pulls.clear();
            lists.pulls.resize(targets.len(), Pull::filled(T::ZERO));
            if !own.is_empty() {
                targets.iter().for_each(|body| lists.push_near(body.0));
                lists.sum_near(simd, positions(), softening_squared, true);
            }
            lists.open.push(problem.top());
            while let Some(siblings) = lists.open.pop() {
                for node in siblings {
                    let (outline, (places, children)) =
                        (cells.outline(node), cells.nodes.get(node));
                    let acts = group.interaction(&own, outline, &places, softening_squared);
                    if acts.far {
                        lists.far.push(node);
                    } else if acts.near {
                        for place in places {
                            lists.push_near(bodies[place as usize].0);
                        }
                    } else if acts.compact
                        && group.is_far_from_each(positions(), outline, softening_squared)
                    {
                        for (pull, target) in lists.pulls.iter_mut().zip(positions()) {
                            *pull = pull.plus(problem.pull_of(node, target, softening_squared));
                        }
                    } else if acts.open | acts.compact {
                        lists.open.push(children);
                    }
                }
                if lists.near[0].len() >= NEAR_BATCH || lists.open.is_empty() {
                    lists.sum_near(simd, positions(), softening_squared, false);
                }
            }

            let series = sum_far(simd, problem, &group, &lists.far, softening_squared);
            for ((place, target), &near) in places.zip(positions()).zip(&lists.pulls) {
                problem.store(place, group.pull_of(&series, target).plus(near));
            }
        }
    }
}

impl<T: Real> Lists<T> {
    #[inline(always)]
    fn push_near(&mut self, Body { position, mass }: Body<T>) {
        let [x, y, z] = position;
        for (column, value) in self.near.iter_mut().zip([x, y, z, mass]) {
            column.push(value);
        }
    }

    /// Adds the near bodies' gravity to the targets, and empties the list.
    #[inline(always)]
    fn sum_near<S: Simd>(
        &mut self,
        simd: S,
        targets: impl Iterator<Item = [T; 3]>,
        softening_squared: T,
        are_targets: bool,
    ) {
        let (width, splat) = (Lanes::<S, T>::COUNT, |value| Lanes::splat(simd, value));
        let len = self.near[0].len().next_multiple_of(width);
        for column in &mut self.near {
            column.resize(len, T::ZERO);
        }
        let [x, y, z, masses] = &mut self.near;
        for (index, (total, target)) in self.pulls.iter_mut().zip(targets).enumerate() {
            let own_mass = are_targets.then(|| std::mem::replace(&mut masses[index], T::ZERO));
            let target = [splat(target[0]), splat(target[1]), splat(target[2])];
            let mut pull = Pull::filled(splat(T::ZERO));
            for first in (0..len).step_by(width) {
                let load = |column: &[T]| Lanes::load(simd, &column[first..]);
                let pair = Pair::new(
                    target,
                    [load(x), load(y), load(z)],
                    splat(softening_squared),
                    Lanes::inverse_sqrt_or_zero,
                );
                pull.add::<true>(&pair, load(masses));
            }
            let [x, y, z, depth] = pull.components();
            let sums = [x.sum(), y.sum(), z.sum(), depth.sum()];
            *total = total.plus(Pull::from_components(sums.map(T::from_f64)));
            if let Some(mass) = own_mass {
                masses[index] = mass;
            }
        }
        self.near.iter_mut().for_each(Vec::clear);
    }
}

/// The group's series, with a node in each lane.
///
/// # Safety
/// The problem's cells are live and summarized, and `nodes` are among them.
#[inline(always)]
unsafe fn sum_far<S: Simd, T: Real>(
    simd: S,
    problem: &Problem<T>,
    group: &Group<T>,
    nodes: &[u32],
    softening_squared: T,
) -> Series<T> {
    let splat = |value: T| Lanes::<S, T>::splat(simd, value);
    let [x, y, z] = group.center;
    let sphere = ([splat(x), splat(y), splat(z)], splat(group.radius));
    let mut series = Series::filled(splat(T::ZERO));
    let mut rows = [[T::ZERO; MAX_LANES]; SOURCE_LEN];
    for some in nodes.chunks(Lanes::<S, T>::COUNT) {
        for lane in 0..Lanes::<S, T>::COUNT {
            // SAFETY: the caller's promise.
            let mut source = unsafe { problem.cells.source(some[lane.min(some.len() - 1)]) };
            if lane >= some.len() {
                source.mass = T::ZERO;
            }
            for (row, value) in rows.iter_mut().zip(source.components()) {
                row[lane] = value;
            }
        }
        let source = Source::from_components(
            #[inline(always)]
            |component| Lanes::load(simd, &rows[component]),
        );
        series.add(
            &source,
            sphere,
            splat(softening_squared),
            #[inline(always)]
            |value| splat(T::from_f64(value)),
        );
    }
    series.map(
        #[inline(always)]
        |lanes| T::from_f64(lanes.sum()),
    )
}
