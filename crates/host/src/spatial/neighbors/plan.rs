//! Builds explicit neighbor lists in three stages: count, prefix sum, write.

use std::fmt;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::spatial::neighbors::{
    CountPairs, ListPairs, Pairs, SumParts, TotalPairs, WriteEdges,
};

use super::edges::{self, Edges, Lists};
use super::tracker::Tracker;
use super::{Listing, NeighborLists, Occupancy};
use crate::device::BUILTIN;
use crate::primitives::scan::ScanPlan;
use crate::{Buffer, Device, Domain, Real, Result, View};

/// The number of particles sampled to estimate the size of the lists.
const SAMPLE: usize = 256;

/// Builds and holds the neighbor lists of positions that the caller owns.
///
/// With a skin, the particles are sorted into cells again only when one has moved half the skin.
/// The lists always match the given positions exactly, with no pair beyond the cutoff.
pub struct NeighborPlan<T: Real> {
    listing: Listing,
    tracker: Tracker<T>,
    scan: ScanPlan<u64>,
    counts: Buffer<u32>,
    /// For the parts of large particles' rows.
    part_scan: ScanPlan<u32>,
    part_starts: Buffer<u32>,
    /// Receives the prefix sums of a count, so that `count_pairs` does not change `offsets`.
    sums: Buffer<u64>,
    offsets: Buffer<u64>,
    indices: Buffer<u32>,
    distances: Buffer<T>,
    shifts: Buffer<[i32; 3]>,
    /// How many offsets and how many entries are in use.
    used: (usize, usize),
}

impl<T: Real> NeighborPlan<T> {
    pub(super) fn new(listing: Listing, device: &Device, domain: Domain) -> Result<Self> {
        Ok(Self {
            listing,
            tracker: Tracker::new(device, listing.neighbors, domain)?,
            scan: ScanPlan::new(device, 0)?,
            counts: Buffer::scratch(device, 0)?,
            part_scan: ScanPlan::new(device, 0)?,
            part_starts: Buffer::scratch(device, 0)?,
            sums: Buffer::scratch(device, 0)?,
            offsets: Buffer::scratch(device, 0)?,
            indices: Buffer::scratch(device, 0)?,
            distances: Buffer::scratch(device, 0)?,
            shifts: Buffer::scratch(device, 0)?,
            used: (0, 0),
        })
    }

    /// Changes the box. The cells are kept while the deformation and the particles' motion
    /// relative to the box together stay within the skin, and the same axes are periodic.
    pub fn set_domain(&mut self, domain: Domain) -> Result<()> {
        self.tracker.set_domain(domain)
    }

    /// Gives each particle its own cutoff, which is copied. A pair uses the larger of its two
    /// cutoffs. The cutoff in the settings then only determines the default skin.
    pub fn use_cutoffs(&mut self, cutoffs: View<'_, T>) -> Result<()> {
        self.tracker.use_cutoffs(cutoffs)
    }

    /// Excludes these pairs of indices, in all periodic images. Replaces earlier exclusions. Waits.
    pub fn exclude(&mut self, pairs: &[[u64; 2]]) -> Result<()> {
        self.tracker.exclude(pairs)
    }

    /// Builds the lists for these positions, which have `D` = 2 or 3 coordinates. Memory grows as
    /// needed. After an error the lists and the offsets are empty. Waits.
    pub fn update<const D: usize>(&mut self, positions: View<'_, [T; D]>) -> Result<()> {
        self.used = (0, 0);
        let pairs = Pairs {
            half: self.listing.half.into(),
            ..self.tracker.pairs(positions)?
        };
        // SAFETY: the pairs are up to date, and the positions are borrowed until the last wait.
        unsafe {
            self.check_pairs_fit(pairs)?;
            let entries = self.count(pairs)?;
            // The two buffers alternate. Growing both now saves an allocation in the next update.
            self.offsets.reserve(positions.len() + 1)?;
            std::mem::swap(&mut self.sums, &mut self.offsets);
            let wanted = |wanted: bool| if wanted { entries as usize } else { 0 };
            let (distances, shifts) = (wanted(self.listing.distances), wanted(self.listing.shifts));
            self.make_room(entries)?;
            let list = ListPairs {
                pairs,
                offsets: self.offsets.first(positions.len() + 1).ptr(),
                part_starts: self.part_starts.ptr(),
                indices: self.indices.reserve(entries as usize)?,
                distances: self.distances.reserve(distances)?,
                shifts: self.shifts.reserve(shifts)?,
            };
            let device = self.tracker.device();
            device.stage("neighbors/write", || device.for_each(&BUILTIN, &list))?;
            device.wait()?;
            self.used = (positions.len() + 1, entries as usize);
        }
        Ok(())
    }

    /// Counts the pairs, each once, without building or changing the lists. Waits.
    pub fn count_pairs<const D: usize>(&mut self, positions: View<'_, [T; D]>) -> Result<u64> {
        let pairs = self.tracker.pairs(positions)?;
        let total = TotalPairs {
            pairs,
            tolerance: self.tracker.tolerance(),
            counts: self.counts.reserve(positions.len())?,
        };
        let device = self.tracker.device();
        // SAFETY: the pairs are up to date, and the positions are borrowed until the wait.
        unsafe {
            device.stage("neighbors/count", || device.for_each(&BUILTIN, &total))?;
            self.sum(total.counts)
        }
    }

    /// Sorts these positions into the search's cells, without changing the lists. Waits.
    pub fn occupancy<const D: usize>(
        &mut self,
        positions: View<'_, [T; D]>,
    ) -> Result<Occupancy<'_>> {
        self.tracker.occupancy(positions)
    }

    /// How many times the particles have been sorted into cells.
    pub fn rebuilds(&self) -> u64 {
        self.tracker.builds
    }

    /// Particle i has the entries `offsets[i]..offsets[i + 1]` of the lists, in no particular order.
    pub fn offsets(&self) -> View<'_, u64> {
        self.offsets.first(self.used.0)
    }

    /// For each entry, the index j of the neighbor.
    pub fn indices(&self) -> View<'_, u32> {
        self.indices.first(self.used.1)
    }

    /// For each entry, the distance, computed in `f64`. Empty unless requested.
    pub fn distances(&self) -> View<'_, T> {
        self.distances.first(self.used.1)
    }

    /// For each entry, the periodic image of j. The separation from i is
    /// `domain.shifted(positions[j], shift) - positions[i]`, with the positions as given, whether
    /// or not they are inside the box. Empty unless requested.
    pub fn shifts(&self) -> View<'_, [i32; 3]> {
        self.shifts.first(self.used.1)
    }

    /// Enqueues writing a row for each entry, from the positions of the last update. The lists must
    /// have shifts.
    pub fn edges(&self, positions: View<'_, [T; 3]>, edges: Edges<'_, T>) -> Result<()> {
        let lists = Lists {
            offsets: self.offsets(),
            indices: self.indices(),
            shifts: self.shifts(),
        };
        let kernel = WriteEdges {
            box_vectors: [0, 1, 2].map(|axis| self.tracker.domain.period(axis).into()),
            ..edges.kernel(lists, positions)?
        };
        // SAFETY: it has no systems.
        unsafe { edges::write(self.tracker.device(), &kernel) }
    }

    /// Copies the lists to the host. Waits.
    pub fn to_host(&self) -> Result<NeighborLists<T>> {
        Ok(NeighborLists {
            offsets: self.offsets().to_vec()?,
            indices: self.indices().to_vec()?,
            distances: self.distances().to_vec()?,
            shifts: self.shifts().to_vec()?,
        })
    }

    /// Leaves the offsets in `sums`, and returns the last. Waits.
    ///
    /// # Safety
    /// The pairs are the tracker's latest, and their positions are live.
    unsafe fn count(&mut self, pairs: Pairs<T>) -> Result<u64> {
        let (device, rows) = (self.tracker.device(), pairs.search.rows.len());
        let (counts, parts) = (self.counts.reserve(rows + pairs.parts())?, pairs.parts());
        let count = CountPairs {
            pairs,
            counts,
            spacing: 1,
        };
        // SAFETY: guaranteed by the caller, and there is a count for each particle and each part.
        unsafe {
            device.stage("neighbors/count", || device.for_each(&BUILTIN, &count))?;
            if parts > 0 {
                let part_starts = self.part_starts.reserve(parts + 1)?;
                let (starts, total) = (part_starts.window(0, parts), part_starts.window(parts, 1));
                self.part_scan
                    .run_unchecked(counts.window(rows, parts), starts, total)?;
                let sum = SumParts {
                    rows: pairs.search.rows.part(pairs.small_rows()..rows),
                    part_bits: pairs.part_bits,
                    part_starts,
                    counts,
                };
                device.for_each(&BUILTIN, &sum)?;
            }
            self.sum(counts.window(0, rows))
        }
    }

    /// Leaves the prefix sums in `sums`, and returns the total. Waits.
    ///
    /// # Safety
    /// The counts are live.
    unsafe fn sum(&mut self, counts: Ptr<u32>) -> Result<u64> {
        let (len, sums) = (counts.len(), self.sums.reserve(counts.len() + 1)?);
        // SAFETY: guaranteed by the caller, and there is a sum for each count.
        unsafe { (self.scan).run_unchecked(counts, sums.window(0, len), sums.window(len, 1))? };
        Ok(self.sums.view().slice(len..=len)?.to_vec()?[0])
    }

    /// Fails early if the lists are far too large, because counting them could take days. The size
    /// is estimated from a sample, and is rejected if it exceeds twice the available memory even
    /// without the sample's largest sixteenth.
    ///
    /// # Safety
    /// As for [`count`](Self::count).
    unsafe fn check_pairs_fit(&mut self, pairs: Pairs<T>) -> Result<()> {
        let (device, rows) = (self.tracker.device(), pairs.small_rows());
        if rows < 16 * SAMPLE {
            return Ok(());
        }
        let count = CountPairs {
            pairs,
            counts: self.counts.reserve(SAMPLE)?,
            spacing: (rows / SAMPLE) as u64,
        };
        // SAFETY: guaranteed by the caller, and the sample's runs end within the rows.
        device.stage("neighbors/sample", || unsafe {
            device.for_each(&BUILTIN, &count)
        })?;
        let mut sample = self.counts.first(SAMPLE).to_vec()?;
        sample.sort_unstable();
        let scaled = |counts: &[u32]| {
            let sum: f64 = counts.iter().copied().map(f64::from).sum();
            (sum * rows as f64 / SAMPLE as f64) as u64
        };
        self.check_room(scaled(&sample[..SAMPLE - SAMPLE / 16]) / 2)
            .or_else(|_| self.check_room(scaled(&sample)))
    }

    /// Checks that lists of so many entries would fit in memory once the present ones are freed.
    fn check_room(&self, entries: u64) -> Result<()> {
        let held = self.indices.bytes() + self.distances.bytes() + self.shifts.bytes();
        let needed = entries.saturating_mul(self.listing.bytes_per_entry::<T>());
        self.tracker
            .device()
            .check_memory(needed.saturating_sub(held))
    }

    /// Grows the lists, with a little to spare if that fits.
    fn make_room(&mut self, entries: u64) -> Result<()> {
        if entries <= self.indices.len() as u64 {
            return Ok(());
        }
        self.check_room(entries)?;
        let with_slack = entries + entries / 32;
        let len = self.check_room(with_slack).map_or(entries, |()| with_slack) as usize;
        let wanted = |wanted: bool| if wanted { len } else { 0 };
        self.distances.reserve(wanted(self.listing.distances))?;
        self.shifts.reserve(wanted(self.listing.shifts))?;
        self.indices.reserve(len).map(|_| ())
    }
}

impl<T: Real> fmt::Debug for NeighborPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (listing, device) = (self.listing, self.tracker.device());
        write!(formatter, "NeighborPlan({listing:?} on {device})")
    }
}
