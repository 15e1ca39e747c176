//! The descent of the tree on the CPU: each group lists its nodes, then sums them with SIMD.

use std::ops::Range;

use corpuscle_kernels::Number;
use corpuscle_kernels::gravity::multipole::{
    Group, Problem, SOURCE_LEN, Series, Source, UNSHIFTED,
};
use corpuscle_kernels::gravity::{Law, Pull};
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
pub(super) unsafe fn walk<T: Real, const SPLINE: bool>(problem: &Problem<T>) -> Result<()> {
    // SAFETY: the caller's promise.
    let (tasks, group) = unsafe { (problem.tasks() as u32, |task| problem.group_of(task)) };
    Device::catching::<Problem<T>, _>(|| {
        (0..tasks)
            .into_par_iter()
            .for_each_init(Lists::default, |lists, task| {
                dispatch(Descent::<T, SPLINE> {
                    problem,
                    group: group(task),
                    lists,
                });
            });
    })
}

/// x, y, z and mass of some bodies.
type Columns<T> = [Vec<T>; 4];

#[inline(always)]
fn push<T: Real>(
    columns: &mut Columns<T>,
    Body {
        position: [x, y, z],
        mass,
    }: Body<T>,
) {
    for (column, value) in columns.iter_mut().zip([x, y, z, mass]) {
        column.push(value);
    }
}

/// Fills the last register with massless copies of the last body, and returns the length.
#[inline(always)]
fn pad<T: Real>(columns: &mut Columns<T>, width: usize) -> usize {
    let len = columns[0].len().next_multiple_of(width);
    for (index, column) in columns.iter_mut().enumerate() {
        column.resize(
            len,
            column
                .last()
                .copied()
                .filter(|_| index < 3)
                .unwrap_or(T::ZERO),
        );
    }
    len
}

#[inline(always)]
fn sum_lanes<S: Simd, T: Real>(pull: Pull<Lanes<S, T>>) -> Pull<T> {
    let [x, y, z, depth] = pull.components();
    Pull::from_components([x.sum(), y.sum(), z.sum(), depth.sum()].map(T::from_f64))
}

/// One thread's working memory.
struct Lists<T> {
    open: Vec<Range<u32>>,
    far: Vec<u32>,
    near: Columns<T>,
    /// With the spline, the near bodies that are beyond the support of every target.
    distant: Columns<T>,
    /// The targets' positions, in the image that is being summed.
    targets: Vec<[T; 3]>,
    pulls: Vec<Pull<T>>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self {
            open: Vec::new(),
            far: Vec::new(),
            near: Default::default(),
            distant: Default::default(),
            targets: Vec::new(),
            pulls: Vec::new(),
        }
    }
}

/// Only [`walk`] makes one, for a group that no other has.
struct Descent<'a, T: Real, const SPLINE: bool> {
    problem: &'a Problem<T>,
    group: u32,
    lists: &'a mut Lists<T>,
}

impl<T: Real, const SPLINE: bool> pulp::WithSimd for Descent<'_, T, SPLINE> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (problem, lists) = (self.problem, self.lists);
        // SAFETY: the promise to `walk`. The trees are only read, and the targets are this call's.
        unsafe {
            let (places, own) = problem.members(self.group);
            let (group, units) = (
                problem.groups.read(self.group as usize),
                problem.units.read(0),
            );
            let law = &Law::<T, SPLINE>::new(&units, &problem.split);
            let targets = &problem.targets.as_slice()[places.start as usize..places.end as usize];
            lists.pulls.clear();
            lists.pulls.resize(targets.len(), Pull::filled(T::ZERO));

            let mut images = problem.images(&group, &units);
            while images != 0 {
                let image = images.trailing_zeros();
                images &= images - 1;
                let shift = problem.shift(image, &units);
                let shifted = |at: [T; 3]| [at[0] + shift[0], at[1] + shift[1], at[2] + shift[2]];
                lists.targets.clear();
                lists
                    .targets
                    .extend(targets.iter().map(|target| shifted(target.0.position)));
                let own = if image == UNSHIFTED {
                    own.clone()
                } else {
                    0..0
                };
                if !own.is_empty() {
                    targets
                        .iter()
                        .for_each(|body| push(&mut lists.near, body.0));
                    lists.sum_near(simd, law, true);
                }
                let work = lists.descend(simd, problem, (&group.shifted(shift), &own), law);
                problem.count_work(self.group, work);
                let series = sum_far(simd, problem, &group.shifted(shift), &lists.far, law);
                for (pull, target) in lists.pulls.iter_mut().zip(targets) {
                    *pull = group.pull_of(&series, target.0.position).plus(*pull);
                }
            }
            for (place, &pull) in places.zip(&lists.pulls) {
                problem.store(place, pull);
            }
        }
    }
}

impl<T: Real> Lists<T> {
    /// Lists the far nodes of a group, and sums all other sources but its `own`. Returns its [work](Problem::work).
    ///
    /// # Safety
    /// The problem's cells are live and summarized.
    #[inline(always)]
    unsafe fn descend<S: Simd, const SPLINE: bool>(
        &mut self,
        simd: S,
        problem: &Problem<T>,
        (group, own): (&Group<T>, &Range<u32>),
        law: &Law<T, SPLINE>,
    ) -> u32 {
        let (cells, mut work) = (&problem.cells, 0u32);
        self.far.clear();
        self.open.push(problem.top());
        // SAFETY: the caller's promise.
        unsafe {
            let bodies = cells.bodies.as_slice();
            while let Some(siblings) = self.open.pop() {
                work = work.saturating_add(siblings.len() as u32);
                for node in siblings {
                    let (outline, (places, children)) =
                        (cells.outline(node), cells.nodes.get(node));
                    let acts = group.interaction(own, outline, &places, law);
                    if acts.far {
                        self.far.push(node);
                    } else if acts.near {
                        work = work.saturating_add(places.len() as u32);
                        for place in places {
                            self.push_near(bodies[place as usize].0, group, law);
                        }
                    } else if acts.compact
                        && group.is_far_from_each(self.targets.iter().copied(), outline, law)
                    {
                        for (pull, &target) in self.pulls.iter_mut().zip(&self.targets) {
                            *pull = pull.plus(problem.pull_of(node, target, law));
                        }
                    } else if acts.open | acts.compact {
                        self.open.push(children);
                    }
                }
                if self.near[0].len() + self.distant[0].len() >= NEAR_BATCH || self.open.is_empty()
                {
                    self.sum_near(simd, law, false);
                    if SPLINE {
                        self.sum_distant(simd, law);
                    }
                }
            }
        }
        work
    }

    #[inline(always)]
    fn push_near<const SPLINE: bool>(
        &mut self,
        body: Body<T>,
        group: &Group<T>,
        law: &Law<T, SPLINE>,
    ) {
        let [x, y, z] = [0, 1, 2].map(|axis| body.position[axis] - group.center[axis]);
        // The factor allows for rounding.
        let close = (group.radius + law.least_distant_squared().sqrt()) * T::from_f64(1.001);
        let (r2, range) = (x * x + y * y + z * z, group.radius + law.cutoff);
        if !SPLINE || r2 <= close * close {
            push(&mut self.near, body);
        } else if r2 < range * range {
            push(&mut self.distant, body);
        }
    }

    /// Adds the distant bodies' gravity to the targets, and empties the list.
    #[inline(always)]
    fn sum_distant<S: Simd, const SPLINE: bool>(&mut self, simd: S, law: &Law<T, SPLINE>) {
        let width = Lanes::<S, T>::COUNT;
        let (len, law) = (
            pad(&mut self.distant, width),
            law.map(|value| Lanes::splat(simd, value)),
        );
        let [x, y, z, masses] = &self.distant;
        for (total, target) in self.pulls.iter_mut().zip(&self.targets) {
            let mut pull = Pull::filled(Lanes::splat(simd, T::ZERO));
            for first in (0..len).step_by(width) {
                let dx = Lanes::load(simd, &x[first..]) - Lanes::splat(simd, target[0]);
                let dy = Lanes::load(simd, &y[first..]) - Lanes::splat(simd, target[1]);
                let dz = Lanes::load(simd, &z[first..]) - Lanes::splat(simd, target[2]);
                let pair = law.distant_pair(
                    [dx, dy, dz],
                    dz.mul_add(dz, dy.mul_add(dy, dx * dx)),
                    #[inline(always)]
                    |value| Lanes::splat(simd, T::from_f64(value)),
                );
                pull.add::<true>(&pair, Lanes::load(simd, &masses[first..]));
            }
            *total = total.plus(sum_lanes(pull));
        }
        self.distant.iter_mut().for_each(Vec::clear);
    }

    /// Adds the near bodies' gravity to the targets, and empties the list.
    #[inline(always)]
    fn sum_near<S: Simd, const SPLINE: bool>(
        &mut self,
        simd: S,
        law: &Law<T, SPLINE>,
        are_targets: bool,
    ) {
        let (width, splat) = (Lanes::<S, T>::COUNT, |value| Lanes::splat(simd, value));
        let len = pad(&mut self.near, width);
        let ([x, y, z, masses], in_lanes) = (&mut self.near, law.map(splat));
        for (index, (total, target)) in self.pulls.iter_mut().zip(&self.targets).enumerate() {
            let own_mass = are_targets.then(|| std::mem::replace(&mut masses[index], T::ZERO));
            let target = [splat(target[0]), splat(target[1]), splat(target[2])];
            let mut pull = Pull::filled(splat(T::ZERO));
            for first in (0..len).step_by(width) {
                let load = |column: &[T]| Lanes::load(simd, &column[first..]);
                let pair = in_lanes.pair(
                    target,
                    [load(x), load(y), load(z)],
                    #[inline(always)]
                    |value| Lanes::splat(simd, T::from_f64(value)),
                );
                pull.add::<true>(&pair, load(masses));
            }
            *total = total.plus(sum_lanes(pull));
            if let Some(mass) = own_mass {
                masses[index] = mass;
                total.depth = total.depth + mass * law.own_depth();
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
unsafe fn sum_far<S: Simd, T: Real, const SPLINE: bool>(
    simd: S,
    problem: &Problem<T>,
    group: &Group<T>,
    nodes: &[u32],
    law: &Law<T, SPLINE>,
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
            &law.map(splat),
            #[inline(always)]
            |value| splat(T::from_f64(value)),
        );
    }
    series.map(
        #[inline(always)]
        |lanes| T::from_f64(lanes.sum()),
    )
}
