//! Builds the spatial tree that [`corpuscle_kernels::spatial::tree`] describes.

use bytemuck::Pod;
use corpuscle_kernels::Ptr;
use corpuscle_kernels::spatial::tree::{
    BoundDenseCells, Bounds, CountNodes, Encode, FindDenseCells, Heights, KEY_BITS, LevelStarts,
    Link, MAX_LEVELS, Measure, Nodes, Points, REFINED_KEY_BITS, Refine, Start, WORD, levels_below,
};

use crate::device::BUILTIN;
use crate::device::buffer::bytes_of;
use crate::error::require;
use crate::primitives::reduce::Reducer;
use crate::primitives::scan::ScanPlan;
use crate::primitives::sort::SortPlan;
use crate::{Buffer, Device, Real, Result, ViewMut};

/// The layout of the report that the host reads back: the bounds, the number of dense cells, and
/// where each level starts.
const DENSE_CELLS_AT: usize = size_of::<Bounds>() / size_of::<u64>();
const LEVELS_AT: usize = DENSE_CELLS_AT + 1;
const REPORT_LEN: usize = LEVELS_AT + MAX_LEVELS + 1;

/// Whether a tree holds sources or targets. This only affects error messages.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Sources,
    Targets,
}

/// A built tree. Its pointers are live until its builder is used again.
#[derive(Clone, Copy)]
pub(crate) struct Tree {
    pub nodes: Nodes,
    pub bounds: Bounds,
    /// The number of levels. There are at least two: the leaves and the groups.
    pub levels: usize,
    level_starts: [u64; MAX_LEVELS + 1],
}

impl Tree {
    /// The first node of a level, and the empty one that ends it.
    pub fn level(&self, level: usize) -> [u64; 2] {
        [self.level_starts[level], self.level_starts[level + 1] - 1]
    }
}

/// The scratch memory of a tree, which grows to fit each one.
pub(crate) struct TreeBuilder<T: Real> {
    measure: Reducer<Measure<T>>,
    sort: SortPlan<u64>,
    scan: ScanPlan<u64>,
    order: Buffer<u32>,
    heights: Buffer<[u64; WORD / 8]>,
    counts: Buffer<u32>,
    offsets: Buffer<u64>,
    report: Buffer<u64>,
    starts: Buffer<Start>,
    dense_cells: Buffer<u32>,
    dense_cell_ranks: Buffer<u64>,
}

/// A slight overestimate of the node count, for both smooth and clustered distributions.
pub(crate) fn expected_nodes(points: usize) -> usize {
    points / 4 + points / 64 + 1024
}

fn levels(points: usize) -> usize {
    levels_below(points as u32).max(2) as usize
}

/// The words of heights, which include one height for the end of the points.
fn words(points: usize) -> usize {
    points / WORD + 1
}

impl<T: Real> TreeBuilder<T> {
    /// The memory for a typical tree over `points` points, at most 2^31.
    pub fn bytes_needed(device: &Device, points: usize) -> u64 {
        let table = levels(points) * words(points);
        Reducer::<Measure<T>>::bytes(device)
            + SortPlan::<u64>::scratch_bytes(device, points)
            + ScanPlan::<u64>::scratch_bytes(device, table)
            + bytes_of::<u64>(table + REPORT_LEN)
            + bytes_of::<u32>(points + table)
            + bytes_of::<[u8; WORD]>(words(points))
            + bytes_of::<Start>(expected_nodes(points))
    }

    pub fn new(device: &Device, points: usize) -> Result<Self> {
        let table = levels(points) * words(points);
        Ok(Self {
            measure: Reducer::new(device)?,
            sort: SortPlan::new(device, points)?,
            scan: ScanPlan::new(device, table)?,
            order: Buffer::scratch(device, points)?,
            heights: Buffer::scratch(device, words(points))?,
            counts: Buffer::scratch(device, table)?,
            offsets: Buffer::scratch(device, table)?,
            report: Buffer::scratch(device, REPORT_LEN)?,
            starts: Buffer::scratch(device, expected_nodes(points))?,
            dense_cells: Buffer::scratch(device, 0)?,
            dense_cell_ranks: Buffer::scratch(device, 0)?,
        })
    }

    /// Frees the scratch memory of the sort, which is a quarter of all. The last tree stays.
    pub fn shrink(&mut self, device: &Device) -> Result<()> {
        SortPlan::new(device, 0).map(|empty| self.sort = empty)
    }

    /// Builds the tree. Waits for its size, and once more for each round of key refinement.
    ///
    /// `sorted` is where the caller will then copy the points in the tree's order. Until then it holds the keys.
    ///
    /// # Safety
    /// The points are live on `device`, which is the builder's, and number from 1 to 2^31.
    pub unsafe fn build<S: Pod>(
        &mut self,
        device: &Device,
        points: Points<T>,
        role: Role,
        sorted: &mut Buffer<S>,
    ) -> Result<Tree> {
        const { assert!(size_of::<S>() >= size_of::<u64>()) };
        let len = points.positions.len();
        let keys = Ptr::new(sorted.reserve(len)?.address(), len, size_of::<u64>());
        let order = self.order.reserve(len)?;
        let bounds = Ptr::new(self.report.ptr().address(), 1, size_of::<Bounds>());
        let measure = Measure {
            points,
            are_targets: (role == Role::Targets).into(),
            bounds,
            faults: device.faults(),
        };
        let encode = Encode {
            points,
            bounds,
            keys,
        };
        // SAFETY: guaranteed by the caller, and the scratch has the points' length.
        unsafe {
            device.stage("tree/keys", || {
                self.measure.run(measure)?;
                device.for_each(&BUILTIN, &encode)
            })?;
            let unsorted = ViewMut::from_raw(device, keys.address(), len);
            (self.sort).order(unsorted, self.order.first_mut(len), 0..KEY_BITS)?;

            let mut key_bits = KEY_BITS;
            loop {
                let (link, report) = self.count_nodes(device, keys, key_bits)?;
                if report[DENSE_CELLS_AT] == 0 {
                    return self.link(device, link, &report, order);
                }
                self.refine(device, points, keys, key_bits)?;
                key_bits = REFINED_KEY_BITS;
            }
        }
    }

    /// Counts the nodes. Returns the report, and the `Link` kernel with `starts` still unset.
    /// Waits.
    ///
    /// # Safety
    /// `keys` are live and sorted.
    unsafe fn count_nodes(
        &mut self,
        device: &Device,
        keys: Ptr<u64>,
        key_bits: u32,
    ) -> Result<(Link, Vec<u64>)> {
        let (levels, words, report) = (levels(keys.len()), words(keys.len()), self.report.ptr());
        let count = CountNodes {
            heights: self.heights.reserve(words)?,
            levels: levels as u64,
            counts: self.counts.reserve(levels * words)?,
        };
        let heights = Heights {
            keys,
            key_bits: key_bits.into(),
            heights: Ptr::new(count.heights.address(), words * WORD, 1),
            dense_cells: report.window(DENSE_CELLS_AT, 1),
        };
        let firsts = LevelStarts {
            offsets: self.offsets.reserve(levels * words)?,
            words: words as u64,
            starts: report.window(LEVELS_AT, levels),
        };
        let total = report.window(LEVELS_AT + levels, 1);
        // SAFETY: guaranteed by the caller, and the scratch has the lengths that each step needs.
        device.stage("tree/count", || unsafe {
            device.clear(report.part(DENSE_CELLS_AT..REPORT_LEN))?;
            device.for_each(&BUILTIN, &heights)?;
            device.for_each(&BUILTIN, &count)
        })?;
        // SAFETY: as above.
        unsafe {
            (self.scan).run_unchecked(count.counts, firsts.offsets, total)?;
            device.for_each(&BUILTIN, &firsts)?;
        }
        let link = Link {
            heights: count.heights,
            levels: count.levels,
            offsets: firsts.offsets,
            starts: Ptr::EMPTY,
        };
        Ok((link, self.report.to_vec()?))
    }

    /// Sorts the points of each dense cell by refined keys.
    ///
    /// # Safety
    /// `points` and their sorted `keys` are live, and the builder holds their order.
    unsafe fn refine(
        &mut self,
        device: &Device,
        points: Points<T>,
        keys: Ptr<u64>,
        key_bits: u32,
    ) -> Result<()> {
        let len = points.positions.len();
        let find = FindDenseCells {
            keys,
            key_bits: key_bits.into(),
            dense_cells: self.dense_cells.reserve(len)?,
        };
        let refine = Refine {
            points,
            order: self.order.reserve(len)?,
            dense_cells: find.dense_cells,
            ranks: self.dense_cell_ranks.reserve(Refine::<T>::ranks_len(len))?,
            keys: find.keys,
        };
        self.dense_cell_ranks.fill(u8::MAX)?;
        // SAFETY: guaranteed by the caller, and the scratch has the lengths that each step needs.
        device.stage("tree/refine", || unsafe {
            device.for_each(&BUILTIN, &find)?;
            device.for_each(&BUILTIN, &BoundDenseCells { refine })?;
            device.for_each(&BUILTIN, &refine)
        })?;
        let bits = REFINED_KEY_BITS + len.next_power_of_two().ilog2();
        // SAFETY: guaranteed by the caller.
        let keys = unsafe { ViewMut::from_raw(device, keys.address(), len) };
        (self.sort).run(keys, self.order.first_mut(len), 0..bits)
    }

    /// # Safety
    /// `link` and `report` are the last from [`count_nodes`](Self::count_nodes).
    unsafe fn link(
        &mut self,
        device: &Device,
        mut link: Link,
        report: &[u64],
        order: Ptr<u32>,
    ) -> Result<Tree> {
        let (levels, level_starts) = (link.levels as usize, &report[LEVELS_AT..]);
        let count = level_starts[levels];
        require(count < 1 << 32, "the tree's nodes", count, "under 2^32")?;
        link.starts = self.starts.reserve_with_slack(count as usize)?;
        // SAFETY: guaranteed by the caller, and there is room for the nodes that were counted.
        device.stage("tree/link", || unsafe { device.for_each(&BUILTIN, &link) })?;
        Ok(Tree {
            nodes: Nodes {
                starts: link.starts,
                order,
            },
            bounds: *bytemuck::from_bytes(bytemuck::cast_slice(&report[..DENSE_CELLS_AT])),
            levels,
            level_starts: std::array::from_fn(|level| level_starts[level]),
        })
    }
}
