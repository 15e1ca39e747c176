//! Adding, removing and reordering particles.

use std::ops::Range;

use corpuscle_kernels::Ptr;
use corpuscle_kernels::particles::columns::{AddParticles, FillHoles};
use corpuscle_kernels::primitives::rows::{PickRows, Rows};
use corpuscle_kernels::primitives::sort::Duplicate;
use corpuscle_kernels::spatial::neighbors::Wrap;

use super::{Column, IDS, IMAGES, POSITIONS, ParticleSet};
use crate::device::{BUILTIN, host_memory};
use crate::primitives::compact::CompactPlan;
use crate::primitives::scan::require_indexable;
use crate::spatial::neighbors::{CellSearch, Layout};
use crate::{Buffer, Neighbors, Real, Result, View};

impl<T: Real> ParticleSet<T> {
    /// Adds particles from the host: see [`add_view`](Self::add_view). Each rank of a split set is
    /// given them all, and keeps its [share](crate::Ranks::share).
    pub fn add(&mut self, positions: &[impl Copy + Into<[T; 3]>]) -> Result<Range<usize>> {
        let share = &positions[self.ranks.share(positions.len())];
        self.add_view(self.device.upload_as(share)?.view())
    }

    /// Adds particles with the next ids, and zero in the other columns. Returns their rows in
    /// [`view_mut`](Self::view_mut), which hold until the next loop. Waits.
    ///
    /// Each rank of a split set adds its own, which may lie anywhere, and their ids follow the
    /// order of the ranks. So one rank can scatter a whole set.
    pub fn add_view(&mut self, positions: View<'_, [T; 3]>) -> Result<Range<usize>> {
        let device = &self.device.clone();
        let given = positions.checked("positions", device, positions.len())?;
        require_indexable(self.len.saturating_add(given.len()))?;
        self.wait()?;
        let counts = self.ranks.all_gather(&[given.len()])?;
        self.forget_searches();
        let rows = self.append_rows(given.len())?;
        let admit = AddParticles {
            given: Rows::of(given),
            positions: self.rows_of(POSITIONS).part(rows.clone()),
            ids: self.ptr(IDS).part(rows.clone()),
            first_id: self.next_id + counts[..self.ranks.rank()].iter().sum::<usize>() as u64,
        };
        let added: usize = counts.iter().sum();
        (self.total_len, self.next_id) = (self.total_len + added, self.next_id + added as u64);
        (
            self.rebuilds_to_sort,
            self.partition,
            self.is_balanced_by_work,
        ) = (0, None, false);
        // SAFETY: the view is checked, and the columns have these rows.
        device.stage("particles/add", || unsafe {
            device.for_each(&BUILTIN, &admit)
        })?;
        Ok(rows)
    }

    /// Appends `count` rows of zeros to each column.
    pub(super) fn append_rows(&mut self, count: usize) -> Result<Range<usize>> {
        let (device, rows) = (&self.device, self.len..self.len + count);
        require_indexable(rows.end)?;
        for column in Self::columns(&mut self.data) {
            column.reserve(rows.start, rows.end)?;
            // SAFETY: the rows are this set's.
            unsafe { device.clear(column.rows(rows.clone()).all_words())? };
        }
        self.len = rows.end;
        Ok(rows)
    }

    /// Removes the particles whose flag is not zero, and returns how many. Their ids are not used
    /// again. Waits.
    pub fn remove(&mut self, flags: Column<u32>) -> Result<usize> {
        let flags = self.view(flags)?.ptr();
        // SAFETY: the flags are a column.
        let here = unsafe { self.remove_rows(flags)? };
        if here > 0 {
            self.forget_searches();
        }
        let count: usize = self.ranks.all_gather(&[here])?.iter().sum();
        if count > here {
            self.forget_searches();
        }
        self.total_len -= count;
        Ok(count)
    }

    /// Waits.
    ///
    /// # Safety
    /// No loop is waiting to be run again, and `flags` is live, contiguous, and has each row.
    pub(super) unsafe fn remove_rows(&mut self, flags: Ptr<u32>) -> Result<usize> {
        let (device, len) = (&self.device.clone(), self.len);
        let (mut leaving, mut count) = (Buffer::scratch(device, len)?, Buffer::scratch(device, 1)?);
        // SAFETY: the caller's promise.
        let flags = unsafe { View::from_raw(device, flags.address(), len) };
        CompactPlan::new(device, len)?.run(flags, leaving.view_mut(), count.view_mut())?;
        let count = count.to_vec()?[0] as usize;
        if count == 0 {
            return Ok(0);
        }
        let columns = Self::columns(&mut self.data)
            .map(|column| Rows::dense(column.buffer.ptr(), column.words));
        let columns = device.upload(&columns.collect::<Vec<_>>())?;
        let fill = FillHoles {
            columns: columns.ptr(),
            leaving: leaving.ptr().part(0..count),
            staying: (len - count) as u64,
        };
        // SAFETY: the columns are this set's, and the rows that leave are among theirs.
        device.stage("particles/remove", || unsafe {
            device.for_each(&BUILTIN, &fill)
        })?;
        self.len -= count;
        Ok(count)
    }

    /// Stores the particles cell by cell, for cells of about this size, so that those near in space
    /// are near in memory. A set with a search does that by itself now and then. Waits.
    pub fn sort_in_space(&mut self, cell_size: f64) -> Result<()> {
        let mut cell_search = CellSearch::new(
            &self.device,
            Neighbors::within(cell_size).skin(0.0).subdivision(1),
        )?;
        self.wait()?;
        self.forget_searches();
        if !self.is_empty() {
            // SAFETY: the inputs are this set's, and a sort's order has every row once.
            unsafe {
                cell_search.sort(&self.domain, &self.inputs(cell_size, None))?;
                self.reorder(cell_search.order.ptr())?;
            }
        }
        self.device.wait()
    }

    /// # Safety
    /// No loop is waiting to be run again, and `order` is live and starts with every row once.
    pub(super) unsafe fn reorder(&mut self, order: Ptr<u32>) -> Result<()> {
        let (device, rows) = (&self.device.clone(), order.part(0..self.len));
        let widest = Self::columns(&mut self.data)
            .map(|column| column.words)
            .max();
        let spare = self.spare.reserve(widest.unwrap_or(0) * rows.len())?;
        self.forget_searches();
        device.stage("particles/sort", || {
            for column in Self::columns(&mut self.data) {
                let [source, target] =
                    [column.buffer.ptr(), spare].map(|all| all.part(0..column.words * rows.len()));
                // SAFETY: the caller's promise, and both are this set's.
                unsafe {
                    let [from, to] = [source, target].map(|words| Rows::dense(words, column.words));
                    device.for_each(&BUILTIN, &PickRows::some(from, to, rows))?;
                    device.for_each(
                        &BUILTIN,
                        &Duplicate {
                            from: target,
                            to: source,
                        },
                    )?;
                }
            }
            Ok(())
        })
    }

    /// Moves each particle into the box along its periodic axes, and counts that in its
    /// [image](Self::images). Searches do not need it, but `f32` positions lose digits as they
    /// wander. Waits.
    pub fn wrap(&mut self) -> Result<()> {
        self.wait()?;
        self.forget_searches();
        let wrap = Wrap {
            inputs: self.inputs(0.0, None),
            cells: Layout::whole(&self.domain)?,
            images: self.ptr(IMAGES),
        };
        // SAFETY: the columns are this set's.
        self.device.stage("particles/wrap", || unsafe {
            self.device.for_each(&BUILTIN, &wrap)
        })?;
        self.device.wait()
    }

    /// Each position plus its [image](Self::images), in the order of the ids. Waits.
    pub fn unwrapped_positions(&mut self) -> Result<Vec<[f64; 3]>> {
        let both = self
            .to_vec(self.positions())?
            .into_iter()
            .zip(self.to_vec(self.images())?);
        host_memory::collect(
            both.map(|(position, image)| self.domain.shifted(position.map(T::to_f64), image)),
        )
    }
}
