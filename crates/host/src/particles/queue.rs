//! Queues loops on the device without waiting to learn whether the neighbor lists are still valid.
//!
//! Each queued loop has a number, its *turn*. When a kernel finds that a particle has moved too far,
//! it writes its turn to the *halt* word on the device, and every loop from that turn on does
//! nothing. The host reads the word when a rebuild is about due, rebuilds the lists, and enqueues
//! those loops again. Until then they wait in the *backlog*, where they also stay if memory runs out.
//!
//! The check is a launch of its own before a pair loop, except after a pair loop that moves the
//! particles: that one checks them as it finishes, and halts the turn after its own.
//!
//! A set with a [side stream](super::side_stream) reads the word there after every check, while the pair loop runs.

use std::any::TypeId;
use std::collections::{HashSet, VecDeque};

use bytemuck::Zeroable;
use corpuscle_kernels::loops::{ForceSums, Neighborhood, Slot, ZeroTotal};
use corpuscle_kernels::particles::links::LinkTables;
use corpuscle_kernels::particles::plain_lists::PlainLists;
use corpuscle_kernels::{Kernel, Ptr};

use super::bind::Use;
use super::searches::Search;
use super::{POSITIONS, ParticleSet};
use crate::device::{BUILTIN, ModuleId};
use crate::{Buffer, Device, Error, Module, Real, Result};

const NOT_HALTED: u64 = u64::MAX;

/// Bounds the work that is lost when lists go stale much sooner than they did before.
const MAX_PENDING: usize = 64;

pub(super) type Launch<T> = unsafe fn(&Device, &Module, &Neighborhood<T>, &Tables<T>) -> Result<()>;

/// What only the loops over links, over neighbors and over central forces read.
#[derive(Zeroable)]
#[zeroable(bound = "")]
pub(super) struct Tables<T: Real> {
    pub lists: PlainLists,
    pub links: LinkTables,
    pub forces: ForceSums,
    pub positions: Ptr<[T; 3]>,
}

/// Everything needed to enqueue a loop again.
pub(super) struct Command<T: Real> {
    pub module: Module,
    pub launch: Launch<T>,
    pub constants: [u64; 32],
    pub own: Vec<(usize, Use)>,
    pub search: Option<usize>,
    pub links: Option<usize>,
    pub others: Vec<usize>,
    /// Whether it may compute each pair only once.
    pub is_central: bool,
    /// The age of its search once it was enqueued.
    pub age: u32,
    /// Whether it refreshes the spheres itself, and so may halt the next turn.
    pub refreshes: bool,
}

impl<T: Real> Command<T> {
    /// The columns in which it adds to other particles, and whether each holds `f64`s.
    pub fn scattered(&self) -> impl Iterator<Item = (usize, bool)> {
        self.own.iter().filter_map(|&(column, used)| match used {
            Use::Scatters { is_double } => Some((column, is_double)),
            _ => None,
        })
    }
}

pub(super) struct Queue<T: Real> {
    /// From the first that refreshed its spheres on. A command's turn is its index.
    pending: Vec<Command<T>>,
    /// Loops that are not on the device, or did nothing there. They come after the pending ones.
    backlog: VecDeque<Command<T>>,
    halt: Buffer<u64>,
    checked: HashSet<(TypeId, ModuleId)>,
}

impl<T: Real> Queue<T> {
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Self {
            pending: Vec::new(),
            backlog: VecDeque::new(),
            halt: device.upload(&[NOT_HALTED])?,
            checked: HashSet::new(),
        })
    }

    pub fn halt(&self) -> Ptr<u64> {
        self.halt.ptr()
    }

    /// Waits, and returns and clears the turn from which loops have done nothing.
    pub fn take_halt(&mut self) -> Result<Option<usize>> {
        self.take_halt_on(&self.halt.device().clone())
    }

    /// Waits only for `stream`, which follows every launch that may have written the word.
    fn take_halt_on(&mut self, stream: &Device) -> Result<Option<usize>> {
        let mut halt = [NOT_HALTED];
        // SAFETY: the word is this queue's.
        unsafe { stream.download(self.halt.ptr(), &mut halt)? };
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
    /// Waits until every loop has run, and returns the first error that they found.
    ///
    /// After [`Error::OutOfMemory`] the loops that have not run stay queued. The next call that
    /// waits runs them, unless you [cancel](Self::cancel_queued_loops) them. If a search cannot be
    /// rebuilt because of the data, such as a position that is not finite, the loop that needed it
    /// and all later ones are dropped, so that the data can be corrected.
    pub fn wait(&mut self) -> Result<()> {
        self.settle()?;
        self.device.wait()
    }

    /// Returns once every loop is on the device, and none can be halted.
    pub(super) fn settle(&mut self) -> Result<()> {
        while !(self.queue.pending.is_empty() && self.queue.backlog.is_empty()) {
            self.run_backlog()?;
            if !self.queue.pending.is_empty() {
                self.recall_halted()?;
            }
        }
        Ok(())
    }

    /// Drops the loops that have not run yet, and returns how many. They are the latest ones whose
    /// calls returned `Ok`, and the data are as the loop before them left them. This makes the
    /// data readable after [`Error::OutOfMemory`] when no more memory can be had. Waits.
    pub fn cancel_queued_loops(&mut self) -> Result<usize> {
        self.recall_halted()?;
        Ok(self.queue.backlog.drain(..).count())
    }

    /// If this runs out of memory, `command` has not run and will not.
    pub(super) fn submit(&mut self, command: Command<T>) -> Result<()> {
        if self.is_split() {
            return self.submit_split(&command);
        }
        self.queue.backlog.push_back(command);
        self.run_backlog().inspect_err(|error| {
            if is_out_of_memory(error) {
                self.queue.backlog.pop_back();
            }
        })
    }

    /// Enqueues the backlog's loops in order.
    fn run_backlog(&mut self) -> Result<()> {
        while !self.queue.backlog.is_empty() {
            if let Err(error) = self.advance_backlog() {
                if !is_out_of_memory(&error) {
                    self.queue.backlog.clear();
                }
                // The failed loop's refresh may have halted a turn that now has no loop.
                self.forget_copies();
                self.recall_halted()?;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Takes the next step toward enqueuing the backlog's first loop, which stays there on failure.
    fn advance_backlog(&mut self) -> Result<()> {
        let search = self.queue.backlog[0].search.filter(|_| !self.is_empty());
        let own = &self.queue.backlog[0].own;
        // With several searches, it would be unclear which of them a halt is for. And a particle that others
        // add to is not finished when its own thread is.
        let may_refresh = self.searches.len() == 1
            && !self.device.tuning().waiting_is_free
            && own.contains(&(POSITIONS, Use::Changes))
            && self.queue.backlog[0].scattered().next().is_none();
        if let Some(index) = search.filter(|&index| !self.searches[index].built) {
            self.searches[index].cell_search.links_ghosts |= may_refresh;
            // A build needs the results of all earlier loops.
            return match self.queue.pending.is_empty() {
                true => self.build(index),
                false => self.recall_halted(),
            };
        }
        let (halt, turn) = (self.queue.halt.ptr(), self.queue.pending.len() as u64);
        let (mut around, mut refreshed, mut refreshes) = (Neighborhood::zeroed(), false, false);
        if let Some(index) = search {
            refreshed = self.refresh_spheres(index, halt, turn)?;
            let (cell_search, (inputs, _)) = (
                &self.searches[index].cell_search,
                self.inputs_and_versions(index),
            );
            (around.search, around.lists) = (cell_search.search, cell_search.lists);
            if let Some(own) = cell_search
                .own_refresh(&inputs, halt, turn + 1)
                .filter(|_| may_refresh)
            {
                (around.own_refresh, refreshes) = (own, true);
            }
        }
        let side = match search.is_some() && !refreshes {
            true => self.update_side_stream()?,
            false => None,
        };
        let command = (self.queue.backlog.pop_front()).expect("the backlog is not empty");
        if let Err(error) = self.enqueue(&command, around, turn) {
            self.queue.backlog.push_front(command);
            return Err(error);
        }
        let (mut age, mut due) = (0, false);
        if let Some(index) = search {
            if refreshes {
                self.take_next_spheres(index);
            }
            let search = &self.searches[index];
            // On the CPU the check is free. On a GPU it waits, so do it only when the lists are as
            // old as the previous ones became.
            let is_worth_checking =
                self.device.tuning().waiting_is_free || is_due(search.age, search.lifetime);
            (age, due) = (search.age, (refreshed || refreshes) && is_worth_checking);
        }
        if refreshed || refreshes || turn > 0 {
            self.queue.pending.push(Command {
                age,
                refreshes,
                ..command
            });
        }
        match side {
            Some(side) if !self.queue.pending.is_empty() => self.recall_halted_on(&side),
            _ if due || self.queue.pending.len() >= MAX_PENDING => self.recall_halted(),
            _ => Ok(()),
        }
    }

    /// Waits for the pending loops, and moves those that did nothing back to the backlog.
    fn recall_halted(&mut self) -> Result<()> {
        self.recall_halted_on(&self.device.clone())
    }

    fn recall_halted_on(&mut self, stream: &Device) -> Result<()> {
        let mut pending = std::mem::take(&mut self.queue.pending);
        let Some(halt) = self.queue.take_halt_on(stream)? else {
            return Ok(());
        };
        // Copies were made meanwhile, of columns that the halted loops had not written.
        self.forget_copies();
        let halted = pending.split_off(halt.min(pending.len()));
        if let Some(&Command {
            search: Some(index),
            age,
            ..
        }) = (pending.last().filter(|last| last.refreshes)).or(halted.first())
        {
            (self.searches[index].built, self.searches[index].lifetime) = (false, age);
        }
        for command in halted.into_iter().rev() {
            self.queue.backlog.push_front(command);
        }
        Ok(())
    }

    fn forget_copies(&mut self) {
        self.searches.iter_mut().for_each(Search::forget_copies);
    }

    pub(super) fn enqueue(
        &mut self,
        command: &Command<T>,
        around: Neighborhood<T>,
        turn: u64,
    ) -> Result<()> {
        let mut read = 0..self.len;
        if command.links.is_some() {
            self.find_members()?;
            self.fetch_link_ghosts(
                [POSITIONS]
                    .into_iter()
                    .chain(command.others.iter().copied()),
            )?;
            read.end += self.link_ghost_count();
        }
        let around = self.bind(command, around, turn)?;
        if self.is_empty() {
            return Ok(());
        }
        let tables = Tables {
            lists: (self.plain_lists(command, &around)?).unwrap_or(Zeroable::zeroed()),
            links: (command.links)
                .map_or(Ok(Zeroable::zeroed()), |index| self.link_tables(index))?,
            forces: self.force_sums(command)?,
            positions: self.data[POSITIONS].rows(read).cast(),
        };
        // SAFETY: the handles were of this set and of the kernel's types, none that it changes is
        // given twice, and the search is built for these rows.
        unsafe { (command.launch)(&self.device, &command.module, &around, &tables) }
    }

    /// Fills in the loop's data, and enqueues refreshing its copies and zeroing its totals.
    pub(super) fn bind(
        &mut self,
        command: &Command<T>,
        mut around: Neighborhood<T>,
        turn: u64,
    ) -> Result<Neighborhood<T>> {
        let halt = self.queue.halt.ptr();
        for (slot, &column) in around.others.iter_mut().zip(&command.others) {
            *slot = match command.search {
                Some(index) => self.copy_of(index, column)?,
                None => Slot {
                    len: (self.len + self.link_ghost_count()) as u64,
                    ..self.slot(column)
                },
            };
        }
        let job = &mut around.job;
        (job.constants, job.particles, job.halt, job.turn) =
            (command.constants, self.len as u64, halt, turn);
        for (slot, &(index, used)) in job.own.iter_mut().zip(&command.own) {
            *slot = self.slot(index);
            let storage = &mut self.data[index];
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

/// CUDA's code 2 is `CUDA_ERROR_OUT_OF_MEMORY`, which loading a kernel can give.
fn is_out_of_memory(error: &Error) -> bool {
    matches!(
        error,
        Error::OutOfMemory { .. } | Error::Cuda { code: 2, .. }
    )
}

/// Whether to read the halt word now: from the age at which the previous lists went stale, and then at
/// growing intervals.
fn is_due(age: u32, lifetime: u32) -> bool {
    age.checked_sub(lifetime)
        .is_some_and(|over| over < 3 || over.is_power_of_two())
}
