//! The parts that the GPU's and the CPU's drawing loops share: runs of particles with equal keys,
//! the windows that a run is drawn into, and a particle's factors along one axis.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Class, Record};
use crate::Real;
use crate::arch::kernel::arguments;
use crate::arch::{atomic, keep_loop_rolled};
use crate::primitives::bisect::first_not;
use crate::{Number, Ptr};

/// The number of sorted particles per warp. It also bounds the length of any sum in `f32`.
pub const TASK: usize = 256;

/// Term k of a pass is factor k along x times factor 3 − k along y.
pub const TERMS_PER_PASS: usize = 4;

/// A table has this many intervals across the support's diameter, and a last node for its end.
pub const INTERVALS: usize = 512;

/// The bits of a cumulative integral. The rest of the word holds its increment over the interval.
const INTEGRAL_BITS: u32 = 19;

/// The unit of the tables' cumulative integrals.
pub const QUANTUM: f64 = 1.0 / (1 << INTEGRAL_BITS) as f64;

/// Interpolation divides an interval, and so a quantum, into this many steps.
const STEPS: u32 = 1 << (u32::BITS - INTEGRAL_BITS);

/// The unit of [`Integrals`] and of their differences.
const FINE_QUANTUM: f64 = QUANTUM / STEPS as f64;

/// The factors' integrals up to some place.
#[derive(Clone, Copy)]
pub struct Integrals([u32; TERMS_PER_PASS]);

impl Integrals {
    /// The integrals from `earlier` to here, times `weight`.
    #[inline(always)]
    pub fn since(self, earlier: Self, weight: f32) -> [f32; TERMS_PER_PASS] {
        let term = |term: usize| (self.0[term] - earlier.0[term]) as f32 * weight;
        [term(0), term(1), term(2), term(3)]
    }
}

/// The factors' cumulative integrals at the start of an interval, and their increments across it.
///
/// These loads limit the speed of drawing, so they are packed into one. Using integers also keeps
/// the arithmetic exact enough that no pixel becomes negative.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Node([u32; TERMS_PER_PASS]);

impl Node {
    /// From the integrals at the interval's two ends.
    ///
    /// # Panics
    /// Unless each starts in [0, 1) and rises by less than 1/64.
    pub fn new(starts: [f64; TERMS_PER_PASS], ends: [f64; TERMS_PER_PASS]) -> Self {
        Self(core::array::from_fn(|term| {
            let [start, end] = [starts[term], ends[term]].map(|sum| (sum / QUANTUM + 0.5) as u32);
            let rise = end - start;
            assert!(start >> INTEGRAL_BITS == 0 && rise.leading_zeros() >= INTEGRAL_BITS);
            start * STEPS + rise
        }))
    }

    /// The integrals so many steps into the interval.
    #[inline(always)]
    fn at(self, steps: u32) -> Integrals {
        // The word holds the increment once already.
        let term =
            |word: u32| word.wrapping_add((word % STEPS).wrapping_mul(steps.wrapping_sub(1)));
        let Self([a, b, c, d]) = self;
        Integrals([term(a), term(b), term(c), term(d)])
    }
}

arguments! {
    pub struct Draw {
        /// Sorted.
        pub keys: Ptr<u32>,
        /// Each key's record.
        pub order: Ptr<u32>,
        pub records: Ptr<Record>,
        /// A range that contains the keys of all classes with the window size being drawn.
        pub key_range: [u64; 2],
        pub classes: Ptr<Class>,
        /// Indexed `[shape][pass][node]`.
        pub nodes: Ptr<Node>,
        pub passes: u64,
        pub spreads: Ptr<f32>,

        /// The distance between periodic images in pixels of level 0, or 0.
        pub periods: [f64; 2],

        pub unit: Ptr<[f64; 2]>,
        pub sums: Ptr<f64>,
    }
}

/// A window's extent along one axis.
#[derive(Clone, Copy)]
pub struct Span {
    /// Its first pixel in the level.
    pub start: i32,
    /// That pixel's lower edge in the block of windows.
    first_edge: f32,
    /// What this periodic image adds to a record's position.
    shift: f32,
}

/// A particle's factors along one axis.
#[derive(Clone, Copy)]
pub struct Factor {
    nodes: Ptr<Node>,
    first_edge: f32,
    center: f32,
    /// A pixel's width, in diameters of the support.
    pixel_width: f32,
}

impl Draw {
    /// Removes from the front of `task` the next run of equal keys whose windows are `SIDE` wide.
    /// Returns the run, its class's index and its cell.
    ///
    /// # Safety
    /// The pointers are live, and `task` is within the keys.
    #[inline(always)]
    pub unsafe fn next_run<const SIDE: usize>(
        &self,
        task: &mut Range<u32>,
    ) -> Option<(Range<u32>, usize, [u32; 2])> {
        let [mut low, high] = self.key_range.map(|key| key as u32);
        let mut which = 0;
        // SAFETY: guaranteed by the caller.
        unsafe {
            loop {
                keep_loop_rolled();
                task.start = self.first_from(low, task.clone());
                if task.start == task.end {
                    return None;
                }
                let key = self.keys.read(task.start as usize);
                if key >= high {
                    return None;
                }
                while which + 1 < self.classes.len()
                    && self.classes.read(which + 1).first_key <= key
                {
                    which += 1;
                }
                let class = self.classes.read(which);
                if class.window_side == SIDE as u32 {
                    let run = task.start..self.first_from(key + 1, task.clone());
                    task.start = run.end;
                    let (cell, columns) = (key - class.first_key, class.cells[0].max(1));
                    return Some((run, which, [cell % columns, cell / columns]));
                }
                low = class.end_key();
            }
        }
    }

    /// The first place in `range` whose key is at least `key`, or its end.
    ///
    /// # Safety
    /// The keys are live, and `range` is within them.
    #[inline(always)]
    unsafe fn first_from(&self, key: u32, Range { start, end }: Range<u32>) -> u32 {
        // SAFETY: guaranteed by the caller.
        let below = |index| unsafe { self.keys.read(index) } < key;
        // Most searches end at one of the two ends.
        if start == end || !below(start as usize) {
            return start;
        }
        if below(end as usize - 1) {
            return end;
        }
        first_not(start..end, below)
    }

    /// The windows along `axis` that the particles of `cell`, and their images, may touch.
    #[inline(always)]
    pub fn spans(
        &self,
        class: &Class,
        cell: u32,
        axis: usize,
    ) -> impl Iterator<Item = Span> + use<> {
        let (side, windows) = (class.window_side as i32, class.windows as i32);
        let size = class.level.size[axis] as i32;
        let corner = f64::from(cell as i32 * class.cell as i32 - 2 * class.reach as i32);
        let period = self.periods[axis] * class.level.scales[axis];
        let images_within = |distance: f64| Real::floor(distance / period) as i32;
        let (mut image, last) = match period > 0.0 {
            true => (
                -images_within(corner + f64::from(side * windows)),
                images_within(f64::from(size) - corner),
            ),
            false => (0, 0),
        };
        let mut window = 0;
        core::iter::from_fn(
            #[inline(always)]
            move || {
                while image <= last {
                    let moved = corner + f64::from(image) * period;
                    let span = Span {
                        start: Real::floor(moved) as i32 + window * side,
                        first_edge: (window * side) as f32,
                        shift: (moved - Real::floor(moved)) as f32,
                    };
                    (image, window) = if window + 1 < windows {
                        (image, window + 1)
                    } else {
                        (image + 1, 0)
                    };
                    if span.start < size && span.start + side > 0 {
                        return Some(span);
                    }
                }
                None
            },
        )
    }

    /// `position`, `aspect` and `blur` are those of the span's axis.
    ///
    /// # Safety
    /// The tables are live.
    #[inline(always)]
    pub unsafe fn factor(
        &self,
        record: &Record,
        position: f32,
        span: Span,
        aspect: f32,
        blur: f32,
        pass: usize,
    ) -> Factor {
        let variance = (record.spread() * aspect) * (record.spread() * aspect);
        // The lower limit matters only in a periodic box a pixel or two wide, whose map is uniform
        // anyway.
        let narrowed = (variance - blur).max(0.25 * variance);
        // SAFETY: guaranteed by the caller, and a record's shape is one of the table's.
        let at_unit_support = unsafe { self.spreads.read(record.shape()) };
        let table = record.shape() * self.passes as usize + pass;
        Factor {
            nodes: self.nodes.window(table * (INTERVALS + 1), INTERVALS + 1),
            first_edge: span.first_edge,
            center: position + span.shift,
            pixel_width: 0.5 * at_unit_support * narrowed.inverse_sqrt(),
        }
    }

    /// Adds `weight`, a sum of products of [shares](Integrals::since), to the pixel at `place` in the level, if there is one.
    ///
    /// # Safety
    /// The sums are live, and only atomics touch them.
    #[inline(always)]
    pub unsafe fn add(&self, class: &Class, place: [i32; 2], weight: f32, unit: f64) {
        let [column, row] = [place[0] as u32, place[1] as u32];
        if weight != 0.0 && column < class.level.size[0] && row < class.level.size[1] {
            // SAFETY: guaranteed by the caller, and the pixel is in the level.
            unsafe {
                atomic::add_f64(
                    self.sums,
                    class.level.index(column, row),
                    f64::from(weight) * (FINE_QUANTUM * FINE_QUANTUM) * unit,
                )
            }
        }
    }
}

impl Factor {
    /// The factors' integrals up to the lower edge of the window's pixel `edge`. They
    /// are monotonic in `edge`, even with rounding.
    ///
    /// # Safety
    /// The table is live.
    #[inline(always)]
    pub unsafe fn below(&self, edge: f32) -> Integrals {
        // Numbers from 2 to 3 are 2⁻²² apart, so their mantissas count the steps across the support.
        const _: () = assert!(INTERVALS as u32 * STEPS == 1 << 22);
        let offset = (edge + self.first_edge) - self.center;
        #[allow(
            clippy::manual_clamp,
            reason = "`clamp` would let a NaN through to the index"
        )]
        let across = Number::mul_add(offset, self.pixel_width, 0.5)
            .max(0.0)
            .min(1.0);
        let steps = (across + 2.0).to_bits() - 2f32.to_bits();
        // SAFETY: guaranteed by the caller; the index is at most `INTERVALS`.
        unsafe { self.nodes.read((steps / STEPS) as usize) }.at(steps % STEPS)
    }

    /// The pixels of a window of `side` that the support may touch.
    #[inline(always)]
    pub fn pixels(&self, side: usize) -> Range<usize> {
        let center = self.center - self.first_edge;
        let radius = 0.5 / self.pixel_width + 1e-3;
        ((center - radius) as usize).min(side)..((center + radius + 1.0) as usize).min(side)
    }
}
