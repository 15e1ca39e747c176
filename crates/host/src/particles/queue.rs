//! Keeps the device busy although any pair loop may find its lists stale.
//!
//! Loops are enqueued as if the lists held. The refresh that finds otherwise leaves its turn in a
//! word on the device, and every loop from that turn on does nothing. The host looks at the word
//! when a rebuild is about due, rebuilds, and enqueues those loops again.

use std::any::TypeId;
use std::collections::HashSet;

use bytemuck::Zeroable;
use corpuscle_kernels::loops::{Neighborhood, Slot, ZeroTotal};
use corpuscle_kernels::{Kernel, Ptr};

use super::ParticleSet;
use super::bind::Use;
use crate::device::{BUILTIN, ModuleId};
use crate::{Buffer, Device, DeviceKind, Module, Real, Result};

const NOT_HALTED: u64 = u64::MAX;

/// Bounds the work that is lost when lists go stale much sooner than they did before.
const MOST_PENDING: usize = 64;

/// All that it takes to enqueue a loop again.
pub(super) struct Command<T: Real> {
    pub module: Module,
    pub launch: unsafe fn(&Device, &Module, &Neighborhood<T>) -> Result<()>,
    pub constants: [u64; 32],
    pub own: Vec<(usize, Use)>,
    pub search: Option<usize>,
    pub others: Vec<usize>,
    /// That of its search, when it was enqueued.
    pub age: u32,
}

pub(super) struct Queue<T: Real> {
    /// From the first that refreshed its sites on. A command's turn is its index.
    pending: Vec<Command<T>>,
    halt: Buffer<u64>,
    checked: HashSet<(TypeId, ModuleId)>,
}

impl<T: Real> Queue<T> {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            pending: Vec::new(),
            halt: device.upload(&[NOT_HALTED])?,
            checked: HashSet::new(),
        })
    }

    pub fn halt(&self) -> Ptr<u64> {
        self.halt.ptr()
    }

    /// Waits, and returns and clears the turn from which loops have done nothing.
    pub fn take_halt(&mut self) -> Result<Option<usize>> {
        let mut halt = [NOT_HALTED];
        // SAFETY: the word is this queue's.
        unsafe { self.halt.device().download(self.halt.ptr(), &mut halt)? };
        if halt == [NOT_HALTED] {
            return Ok(None);
        }
        self.halt.fill(NOT_HALTED as u8)?;
        Ok(Some(halt[0] as usize))
    }

    /// Refuses a module that lacks the loop, or lays it out otherwise.
    pub fn check<K: Kernel>(&mut self, module: &Module) -> Result<()> {
        let both = (TypeId::of::<K>(), module.id());
        if !self.checked.contains(&both) {
            module.check::<K>()?;
            self.checked.insert(both);
        }
        Ok(())
    }
}

impl<T: Real> ParticleSet<T> {
    /// Waits until every loop has run, and returns the first error that they found. If that came
    /// from rebuilding a search, the loop that needed it and all later ones have not run, and will not.
    pub fn wait(&mut self) -> Result<()> {
        self.settle()?;
        self.device.wait()
    }

    fn settle(&mut self) -> Result<()> {
        while !self.queue.pending.is_empty() {
            self.replay_halted()?;
        }
        Ok(())
    }

    /// Waits, and enqueues again the loops that did nothing.
    fn replay_halted(&mut self) -> Result<()> {
        let mut pending = std::mem::take(&mut self.queue.pending);
        let Some(halt) = self.queue.take_halt()? else {
            return Ok(());
        };
        // Copies were made meanwhile, of columns that the halted loops had not written.
        self.searches
            .iter_mut()
            .for_each(|search| search.forget_copies());
        let halted = pending.split_off(halt.min(pending.len()));
        if let Some(&Command {
            search: Some(index),
            age,
            ..
        }) = halted.first()
        {
            (self.searches[index].built, self.searches[index].lifetime) = (false, age);
        }
        halted
            .into_iter()
            .try_for_each(|command| self.submit(command))
    }

    pub(super) fn submit(&mut self, mut command: Command<T>) -> Result<()> {
        if self.is_split() {
            return self.submit_split(&command);
        }
        if let Some(index) = command
            .search
            .filter(|&index| !self.searches[index].built && !self.is_empty())
        {
            self.settle()?;
            if !self.searches[index].built {
                self.build(index)?;
            }
        }
        let (halt, turn) = (self.queue.halt.ptr(), self.queue.pending.len() as u64);
        let (mut around, mut refreshed, mut due) = (Neighborhood::zeroed(), false, false);
        if let Some(index) = command.search.filter(|_| !self.is_empty()) {
            refreshed = self.refresh_sites(index, halt, turn)?;
            let search = &self.searches[index];
            (around.search, around.lists, command.age) =
                (search.finder.search, search.finder.lists, search.age);
            // Where looking costs nothing, or the last build had lasted this long.
            due = refreshed
                && (self.device.kind() == DeviceKind::Cpu || is_due(search.age, search.lifetime));
        }
        let enqueued = self.enqueue(&command, around, turn);
        if enqueued.is_err() {
            // The refresh may have halted this turn, which will not be run again.
            self.searches
                .iter_mut()
                .for_each(|search| search.forget_copies());
            return self
                .replay_halted()
                .and_then(|()| self.settle())
                .and(enqueued);
        }
        if refreshed || turn > 0 {
            self.queue.pending.push(command);
        }
        if due || self.queue.pending.len() >= MOST_PENDING {
            self.replay_halted()?;
        }
        Ok(())
    }

    pub(super) fn enqueue(
        &mut self,
        command: &Command<T>,
        around: Neighborhood<T>,
        turn: u64,
    ) -> Result<()> {
        let around = self.bind(command, around, turn)?;
        if self.is_empty() {
            return Ok(());
        }
        // SAFETY: the handles were of this set and of the kernel's types, none that it changes is
        // given twice, and the search is built for these rows.
        unsafe { (command.launch)(&self.device, &command.module, &around) }
    }

    /// Fills in the loop's data, and enqueues refreshing its copies and zeroing its totals.
    pub(super) fn bind(
        &mut self,
        command: &Command<T>,
        mut around: Neighborhood<T>,
        turn: u64,
    ) -> Result<Neighborhood<T>> {
        let halt = self.queue.halt.ptr();
        if let Some(index) = command.search {
            for (slot, &column) in around.others.iter_mut().zip(&command.others) {
                *slot = self.copy_of(index, column)?;
            }
        }
        let job = &mut around.job;
        (job.constants, job.particles, job.halt, job.turn) =
            (command.constants, self.len as u64, halt, turn);
        for (slot, &(index, used)) in job.own.iter_mut().zip(&command.own) {
            let storage = &mut self.data[index];
            *slot = Slot {
                address: storage.buffer.ptr().address(),
                len: storage.fixed_len.unwrap_or(self.len) as u64,
            };
            storage.version += u64::from(used != Use::Reads);
            if used == Use::Totals {
                let numbers = Ptr::new(slot.address, storage.words / 2, size_of::<f64>());
                // SAFETY: a total is `f64`s, and both are this set's.
                unsafe {
                    self.device.for_each(
                        &BUILTIN,
                        &ZeroTotal {
                            numbers,
                            halt,
                            turn,
                        },
                    )?
                };
            }
        }
        Ok(around)
    }
}

/// From the age at which the last build went stale, ever more rarely.
fn is_due(age: u32, lifetime: u32) -> bool {
    age.checked_sub(lifetime)
        .is_some_and(|over| over < 3 || over.is_power_of_two())
}
