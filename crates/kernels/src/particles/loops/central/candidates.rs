//! A warp's search for the entries that a group may reach, among those that follow its first.

use crate::arch::{Shared, keep_loop_rolled, warp};
use crate::particles::loops::Pair;
use crate::spatial::neighbors::{CutoffSphere, Search};
use crate::{Ptr, Real};

/// The queue is a ring. It holds what is left of a batch, and four more entries for each lane.
pub(super) const QUEUE: u32 = 256;

/// A box around the `members`: its center and its half sides, each with the range.
#[inline(always)]
pub(super) fn bounding_box<T: Real, const N: usize>(
    members: [CutoffSphere<T>; N],
) -> [CutoffSphere<T>; 2] {
    let [mut center, mut half] = [members[0]; 2];
    // More than rounding can add to a distance within the range.
    let margin = T::from_f64(16.0 * T::EPSILON)
        * center.range_squared
        * center.range_squared.inverse_sqrt_or_zero();
    for axis in 0..3 {
        let [mut low, mut high] = [members[0].position[axis]; 2];
        for member in &members[1..] {
            let place = member.position[axis];
            (low, high) = (low.min(place), high.max(place));
        }
        let middle = (low + high) * T::from_f64(0.5);
        (center.position[axis], half.position[axis]) =
            (middle, (high - middle).max(middle - low) + margin);
    }
    [center, half]
}

/// Whether `entry` comes before `end`, and is in range of a box.
///
/// # Safety
/// The search is live, and `end` is at most the number of its entries.
#[inline(always)]
unsafe fn is_in_range<T: Real>(
    search: &Search<T>,
    [center, half]: [CutoffSphere<T>; 2],
    entry: u32,
    end: u32,
) -> bool {
    // SAFETY: spare spheres follow the last entry.
    let at = unsafe { search.spheres.dense().read(entry.min(end) as usize) }.position;
    let gap =
        |axis: usize| ((at[axis] - center.position[axis]).abs() - half.position[axis]).max(T::ZERO);
    (entry < end) & (Pair::new([gap(0), gap(1), gap(2)]).distance_squared < center.range_squared)
}

pub(super) struct Candidates<T> {
    first_entry: u32,
    /// Those of the first member and the last, which are in one line.
    cells: [u32; 2],
    /// The members' [`bounding_box`]. Registers are too few to hold it.
    bounds: Ptr<CutoffSphere<T>, Shared>,
    /// The next line of cells, and the entries that are left of the one before.
    line: u32,
    left: [u32; 2],
    /// The entries of one line for each lane.
    ahead: [u32; 2],
    queue: Ptr<u32, Shared>,
    /// How many have been taken from it, and put in.
    head: u32,
    tail: u32,
}

/// # Safety
/// For each method: the search is live and has the group, and the whole warp makes the call.
impl<T: Real> Candidates<T> {
    #[inline(always)]
    pub fn new(
        first_entry: u32,
        cells: [u32; 2],
        bounds: Ptr<CutoffSphere<T>, Shared>,
        queue: Ptr<u32, Shared>,
    ) -> Self {
        Self {
            first_entry,
            cells,
            bounds,
            line: 0,
            left: [0; 2],
            ahead: [0; 2],
            queue,
            head: 0,
            tail: 0,
        }
    }

    #[inline(always)]
    fn lines(search: &Search<T>) -> u32 {
        let [_, y, z] = search.grid.stencil.halo;
        1 + y + z * (2 * y + 1)
    }

    #[inline(always)]
    unsafe fn entries_of(&self, search: &Search<T>, line: u32) -> [u32; 2] {
        let ([x, y, _], steps) = (search.grid.stencil.halo, search.grid.stencil.steps);
        let (plane, row) = (
            (line + y) / (2 * y + 1).max(1),
            (line + y) % (2 * y + 1).max(1),
        );
        let offset = plane * steps[1] + row * steps[0] - y * steps[0];
        // SAFETY: the halo keeps these cells within the padded grid.
        let start =
            |cell: u32| unsafe { search.grid.starts.dense().read((cell + offset) as usize) };
        let first = start(self.cells[0] - x).max(self.first_entry + 1);
        [first, start(self.cells[1] + x + 1)]
    }

    /// The next entries to test, of which up to 64 are taken. After the last line there are none.
    #[inline(always)]
    unsafe fn next_run(&mut self, search: &Search<T>) -> [u32; 2] {
        if (self.left[0] >= self.left[1]) & (self.line < Self::lines(search)) {
            // SAFETY: the caller's promise.
            unsafe {
                if self.line.is_multiple_of(32) {
                    self.ahead = self.entries_of(
                        search,
                        (self.line + warp::lane_id()).min(Self::lines(search) - 1),
                    );
                }
                self.left = warp::shuffle(self.ahead, self.line);
            }
            self.line += 1;
        }
        let run = self.left;
        self.left[0] += 64;
        run
    }

    #[inline(always)]
    unsafe fn push(&mut self, entry: u32, is_kept: bool) {
        // SAFETY: the caller's promise, and each lane has its own place.
        unsafe {
            let lanes = warp::ballot(is_kept);
            if is_kept {
                let place = self.tail + (lanes & warp::lanes_before()).count_ones();
                self.queue.write((place % QUEUE) as usize, entry);
            }
            self.tail += lanes.count_ones();
        }
    }

    /// One for each lane, or `None` for all at the end. A lane that is left over gets the group's first entry.
    #[inline(always)]
    pub unsafe fn next(&mut self, search: &Search<T>) -> Option<u32> {
        let lane = warp::lane_id();
        // SAFETY: the caller's promise, and the barriers keep the queue's reads apart from its writes.
        unsafe {
            while (self.tail - self.head < 32)
                & ((self.left[0] < self.left[1]) | (self.line < Self::lines(search)))
            {
                keep_loop_rolled();
                let ([a, a_end], [c, c_end]) = (self.next_run(search), self.next_run(search));
                let (a, b, c, d) = (a + lane, a + lane + 32, c + lane, c + lane + 32);
                let bounds = [self.bounds.read(0), self.bounds.read(1)];
                // All four loads are in flight at once.
                let kept = [
                    is_in_range(search, bounds, a, a_end),
                    is_in_range(search, bounds, b, a_end),
                    is_in_range(search, bounds, c, c_end),
                    is_in_range(search, bounds, d, c_end),
                ];
                self.push(a, kept[0]);
                self.push(b, kept[1]);
                self.push(c, kept[2]);
                self.push(d, kept[3]);
            }
            if self.head == self.tail {
                return None;
            }
            warp::sync_warp();
            let entry = match self.head + lane < self.tail {
                true => self.queue.read(((self.head + lane) % QUEUE) as usize),
                false => self.first_entry,
            };
            warp::sync_warp();
            self.head = self.tail.min(self.head + 32);
            Some(entry)
        }
    }
}
