//! Making, reading and writing columns, global values and tables.

use std::any::{TypeId, type_name};
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use corpuscle_kernels::Ptr;
use corpuscle_kernels::loops::{Slot, stride};
use corpuscle_kernels::particles::columns::OrderById;
use corpuscle_kernels::primitives::rows::Rows;
use corpuscle_kernels::primitives::sort::Duplicate;
use rayon::prelude::*;

use super::handles::Key;
use super::{Column, Global, IDS, Lookup, ParticleSet};
use crate::device::{BUILTIN, host_memory};
use crate::error::{require, require_len};
use crate::{Buffer, Real, Result, Shares, View, ViewMut};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct WithId<V> {
    id: u64,
    value: V,
}

pub(super) struct Storage {
    pub name: String,
    element: TypeId,
    /// The 32-bit words of an element.
    pub words: usize,
    /// How many elements, if not one for each particle.
    pub fixed_len: Option<usize>,
    pub buffer: Buffer<u32>,
    /// Counts the writes, so that copies know when they are stale.
    pub version: u64,
}

impl Storage {
    /// Makes room for so many `rows`, and keeps the first `kept`.
    pub fn reserve(&mut self, kept: usize, rows: usize) -> Result<()> {
        let (device, kept) = (self.buffer.device(), kept * self.words);
        if rows * self.words > self.buffer.len() {
            // Half as much again, so that adding one by one takes linear time.
            let grown = Buffer::scratch(device, (rows * self.words).max(kept + kept / 2))?;
            let (from, to) = (self.buffer.ptr().part(0..kept), grown.ptr().part(0..kept));
            // SAFETY: both are this storage's, and equally long.
            unsafe { device.for_each(&BUILTIN, &Duplicate { from, to })? };
            self.buffer = grown;
        }
        Ok(())
    }

    /// These `rows` of the buffer, which may go past the set's length. A column's ghosts follow its own rows.
    pub fn rows(&self, rows: Range<usize>) -> Rows {
        Rows::dense(self.buffer.ptr(), self.words).part(rows)
    }

    /// Gives a pool of records a new buffer, and the length of that.
    pub fn replace(&mut self, buffer: Buffer<u32>) {
        (self.fixed_len, self.buffer) = (Some(buffer.len() / self.words), buffer);
    }
}

impl<T: Real> ParticleSet<T> {
    /// A new column of zeros. `V` is plain data. Each element takes a multiple of 4 bytes.
    pub fn add_column<V: Pod>(&mut self, name: &str) -> Result<Column<V>> {
        self.add_storage::<V>(name, None).map(Column::new)
    }

    /// A new global value. Waits.
    pub fn add_global<V: Pod>(&mut self, name: &str, value: V) -> Result<Global<V>> {
        let global = Global::new(self.add_storage::<V>(name, Some(1))?);
        self.set(global, value).map(|()| global)
    }

    /// A new table. Waits.
    pub fn add_table<V: Pod>(&mut self, name: &str, values: &[V]) -> Result<Lookup<V>> {
        let table = Lookup::new(self.add_storage::<V>(name, Some(values.len()))?);
        self.table_mut(table)?.write(values).map(|()| table)
    }

    pub(super) fn add_storage<V: Pod>(
        &mut self,
        name: &str,
        fixed_len: Option<usize>,
    ) -> Result<Key> {
        const {
            assert!(size_of::<V>() > 0, "an element cannot be empty");
            assert!(align_of::<V>() <= crate::device::Allocation::ALIGN);
        }
        let unused = self.data.iter().all(|storage| storage.name != name);
        require(unused, "the name", name, "new to the set")?;
        let words = stride::<V>() / 4;
        // `Table::clamped` reads one element even of an empty table.
        let stored = fixed_len.map_or(self.len, |len| len.max(1));
        self.data.push(Storage {
            name: name.to_owned(),
            element: TypeId::of::<V>(),
            words,
            fixed_len,
            buffer: self.device.zeros(words.saturating_mul(stored))?,
            version: 0,
        });
        Ok(self.key(self.data.len() - 1))
    }

    /// The column of that name, which must hold `V`.
    pub fn column<V: Pod>(&self, name: &str) -> Result<Column<V>> {
        let fits =
            |storage: &Storage| storage.fixed_len.is_none() && storage.element == TypeId::of::<V>();
        let index = self
            .data
            .iter()
            .position(|storage| storage.name == name && fits(storage));
        let names: Vec<_> = self
            .data
            .iter()
            .filter(|storage| fits(storage))
            .map(|storage| &storage.name)
            .collect();
        require(
            index.is_some(),
            "the column",
            name,
            format_args!("one of those of {}, {names:?}", type_name::<V>()),
        )?;
        Ok(Column::new(self.key(index.unwrap_or_default())))
    }

    /// A column on the device, in the set's present order. For several at once, see
    /// [`views`](Self::views). Waits.
    pub fn view<V: Pod>(&mut self, column: Column<V>) -> Result<View<'_, V>> {
        self.views(column)
    }

    /// As [`view`](Self::view), to write.
    pub fn view_mut<V: Pod>(&mut self, column: Column<V>) -> Result<ViewMut<'_, V>> {
        self.views(column.mutable())
    }

    /// A table on the device. Waits.
    pub fn table<V: Pod>(&mut self, table: Lookup<V>) -> Result<View<'_, V>> {
        self.views(table)
    }

    /// As [`table`](Self::table), to write.
    pub fn table_mut<V: Pod>(&mut self, table: Lookup<V>) -> Result<ViewMut<'_, V>> {
        self.views(Column::new(table.0).mutable())
    }

    /// A global value. Waits.
    pub fn get<V: Pod>(&mut self, global: Global<V>) -> Result<V> {
        Ok(self.view(Column::new(global.0))?.to_vec()?[0])
    }

    /// Overwrites a global value. Waits.
    pub fn set<V: Pod>(&mut self, global: Global<V>, value: V) -> Result<()> {
        self.view_mut(Column::new(global.0))?.write(&[value])
    }

    /// Copies a column to the host, in the order of the ids. Waits.
    pub fn to_vec<V: Pod>(&mut self, column: Column<V>) -> Result<Vec<V>> {
        let source = self.view(column)?.ptr();
        let is_own_place = !self.is_split() && self.total_len as u64 == self.next_id;
        // With no memory to spare on the device, the host sorts.
        if is_own_place
            && source.stride() == size_of::<V>()
            && let Ok(spare) = self
                .spare
                .reserve(self.len * source.stride() / size_of::<u32>())
        {
            let ordered = Ptr::<V>::new(spare.address(), self.len, source.stride());
            let kernel = OrderById {
                ids: self.ptr(IDS),
                source: Rows::of(source),
                target: Rows::of(ordered),
            };
            let mut values = host_memory::zeros(self.len)?;
            // SAFETY: the columns and the spare one are this set's, and its ids have no gaps.
            unsafe {
                self.device.for_each(&BUILTIN, &kernel)?;
                self.device.download(ordered, &mut values)?;
            }
            return self.device.wait().map(|()| values);
        }
        let (values, ids) = (self.gather(column)?, self.gather(self.ids())?);
        let mut rows = host_memory::collect(ids.into_iter().zip(0..values.len()))?;
        rows.par_sort_unstable();
        host_memory::collect(rows.into_iter().map(|(_, row)| values[row]))
    }

    /// Overwrites a column with a value for each particle, in the order of the ids. Waits.
    pub fn write<V: Pod>(&mut self, column: Column<V>, values: &[V]) -> Result<()> {
        require_len("values", values.len(), self.total_len)?;
        // With no gaps among the ids, each is its own place.
        let mut sorted = Vec::new();
        if self.total_len as u64 != self.next_id {
            sorted = self.gather(self.ids())?;
            sorted.par_sort_unstable();
        }
        let value = |id: u64| values[sorted.binary_search(&id).unwrap_or(id as usize)];
        let ids = self.view(self.ids())?.to_vec()?;
        let stored = host_memory::collect(ids.into_iter().map(value))?;
        self.view_mut(column)?.write(&stored)
    }

    /// The values of this rank's share of the ids, which have no gaps. Collective, and waits.
    pub(crate) fn share_to_vec<V: Pod>(
        &mut self,
        column: Column<V>,
        shares: &Shares,
    ) -> Result<Vec<V>> {
        if !self.is_split() {
            return self.to_vec(column);
        }
        let rows = self
            .view(self.ids())?
            .to_vec()?
            .into_iter()
            .zip(self.view(column)?.to_vec()?);
        let rows = host_memory::collect(rows.map(|(id, value)| WithId { id, value }))?;
        let mut values = host_memory::zeros(shares.place(shares.own().end))?;
        for WithId { id, value } in shares.deal(rows, |row| row.id)? {
            values[shares.place(id)] = value;
        }
        Ok(values)
    }

    /// The reverse of [`share_to_vec`](Self::share_to_vec).
    pub(crate) fn write_share<V: Pod>(
        &mut self,
        column: Column<V>,
        shares: &Shares,
        values: &[V],
    ) -> Result<()> {
        require_len("values", values.len(), shares.place(shares.own().end))?;
        let stored = shares.fetch(&self.view(self.ids())?.to_vec()?, |place| values[place])?;
        self.view_mut(column)?.write(&stored)
    }

    /// Every rank's rows.
    fn gather<V: Pod>(&mut self, column: Column<V>) -> Result<Vec<V>> {
        let own = self.view(column)?.to_vec()?;
        if self.is_split() {
            self.ranks.all_gather(&own)
        } else {
            Ok(own)
        }
    }

    pub(super) fn writable(&self, key: Key) -> Result<usize> {
        let index = self.index(key)?;
        require(index != IDS, "a column to change", "id", "any but the ids")?;
        Ok(index)
    }

    pub(super) fn ptr<V: Pod>(&self, index: usize) -> Ptr<V> {
        let Storage {
            buffer, fixed_len, ..
        } = &self.data[index];
        Ptr::new(
            buffer.ptr().address(),
            fixed_len.unwrap_or(self.len),
            stride::<V>(),
        )
    }

    pub(super) fn slot(&self, index: usize) -> Slot {
        let Storage {
            buffer, fixed_len, ..
        } = &self.data[index];
        Slot {
            address: buffer.ptr().address(),
            len: fixed_len.unwrap_or(self.len) as u64,
        }
    }

    pub(super) fn rows_of(&self, index: usize) -> Rows {
        let storage = &self.data[index];
        storage.rows(0..storage.fixed_len.unwrap_or(self.len))
    }

    /// Those of the data that have a row for each particle.
    pub(super) fn columns(data: &mut [Storage]) -> impl Iterator<Item = &mut Storage> {
        data.iter_mut()
            .filter(|storage| storage.fixed_len.is_none())
    }
}
