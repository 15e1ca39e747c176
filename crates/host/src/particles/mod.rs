//! A set of particles on a device, and loops of your own over it.
//!
//! A [`ParticleSet`] holds *columns*, with one value for each particle, as well as *global* values and
//! *tables*. Each is named by a small *handle*. A *row* is a particle's place in the columns, which
//! changes when the set sorts itself in space; its *id* never changes. A *loop* runs a kernel, written
//! with `corpuscle_kernels::loops`, on every particle, on the neighbors that a *search* finds, or on given *links*.
//!
//! ```
//! use corpuscle::{Device, Domain, ParticleSet};
//!
//! let mut particles = ParticleSet::<f32>::new(&Device::auto()?, Domain::orthogonal([10.0; 3]))?;
//! let (charges, decayed) = (particles.add_column("charge")?, particles.add_column("decayed")?);
//! particles.add(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]])?;
//! particles.write(charges, &[-1.0f32, 0.0, 1.0])?;
//! particles.write(decayed, &[1, 0, 0])?;
//! particles.remove(decayed)?;
//! assert_eq!(particles.to_vec(particles.ids())?, [1, 2]);
//! assert_eq!(particles.to_vec(charges)?, [0.0, 1.0]);
//! # Ok::<(), corpuscle::Error>(())
//! ```

mod bind;
mod bonded_pairs;
mod central_loop;
mod columns;
mod halos;
mod handles;
mod link_ghosts;
mod links;
mod loops;
mod membership;
mod migration;
mod plain_lists;
mod queue;
mod records;
mod searches;
mod side_stream;
mod split_loops;
mod summaries;
mod views;
#[cfg(doctest)]
mod wrong_handles;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub use bind::Bind;
pub use bonded_pairs::bonded_pairs;
pub(crate) use bonded_pairs::bonded_partners;
use columns::Storage;
pub use halos::Halo;
use handles::Key;
pub use handles::{Column, Global, Links, Lookup, NeighborSearch, PairColumn};
use link_ghosts::LinkGhosts;
use links::LinkList;
pub(crate) use links::NumberedLink;
use migration::Post;
use queue::Queue;
use records::Records;
use searches::Search;
pub use views::{Mutable, Viewable};

pub use crate::distributed::ranks::Traffic;
use crate::distributed::{Cuts, Partition};
use crate::{Buffer, Device, Domain, Ranks, Real, Result};

/// The columns that every set has.
const POSITIONS: usize = 0;
const IDS: usize = 1;
const IMAGES: usize = 2;

/// Particles with positions in the precision `T`, any number of other columns, and global values.
///
/// Each particle gets an id when it is added, counting up from 0. The set keeps its particles in
/// an order that suits its searches and may change it in any loop; [`to_vec`](Self::to_vec) and
/// [`write`](Self::write) are in the order of the ids.
///
/// Loops are enqueued, and some wait in the set itself to be run again after a rebuild. So call
/// [`wait`](Self::wait), not the device's, to know that they are done. Every call that reads or
/// changes data does that first.
pub struct ParticleSet<T: Real> {
    /// Tells this set's handles from another's.
    token: u64,
    device: Device,
    domain: Domain,
    ranks: Ranks,
    /// Which rank owns which part of the box, from the first migration until particles are added or the box changes.
    partition: Option<Arc<Partition>>,
    /// Its cuts, which outlast a change of the box, and whether a search has weighed the particles for them.
    cuts: Option<Cuts>,
    is_balanced_by_work: bool,
    post: Option<Box<Post<T>>>,
    /// The number of particles on this rank, and on all ranks.
    len: usize,
    total_len: usize,
    /// Goes up whenever rows are added, removed or reordered.
    arrangement: u64,
    side_stream: Option<side_stream::SideStream>,
    next_id: u64,
    /// Columns, globals, tables and pools of records.
    data: Vec<Storage>,
    searches: Vec<Search<T>>,
    records: Vec<Records>,
    links: Vec<LinkList>,
    /// Whether the links' members have been found among the present rows and, in a split set, these ghosts.
    are_members_found: bool,
    link_ghosts: Option<LinkGhosts>,
    queue: Queue<T>,
    /// Scratch memory for reordering the widest column.
    spare: Buffer<u32>,
    /// Rebuilds until the particles are stored in spatial order again.
    rebuilds_to_sort: u32,
}

impl<T: Real> ParticleSet<T> {
    /// An empty set.
    pub fn new(device: &Device, domain: Domain) -> Result<Self> {
        Self::split(device, domain, &Ranks::single())
    }

    /// An empty set of which each of `ranks` holds one part of the box.
    ///
    /// Every rank must make the same calls in the same order, except those that only look at its
    /// own rows: [`len`](Self::len), [`view`](Self::view) and [`wait`](Self::wait). A program for
    /// one process then gives the same results: slices and vectors on the host are of the whole
    /// set, and totals and summaries are over all of it. Views are of this rank's rows. Searches
    /// [migrate](Self::migrate) the particles, and so wrap them, and each loop over pairs or links may wait.
    pub fn split(device: &Device, domain: Domain, ranks: &Ranks) -> Result<Self> {
        static SETS: AtomicU64 = AtomicU64::new(0);
        domain.check()?;
        let mut set = Self {
            token: SETS.fetch_add(1, Ordering::Relaxed),
            device: device.clone(),
            domain,
            ranks: ranks.clone(),
            partition: None,
            cuts: None,
            is_balanced_by_work: false,
            post: None,
            len: 0,
            total_len: 0,
            arrangement: 0,
            side_stream: None,
            next_id: 0,
            data: Vec::new(),
            searches: Vec::new(),
            records: Vec::new(),
            links: Vec::new(),
            are_members_found: false,
            link_ghosts: None,
            queue: Queue::new(device)?,
            spare: Buffer::scratch(device, 0)?,
            rebuilds_to_sort: 0,
        };
        set.add_column::<[T; 3]>("position")?;
        set.add_column::<u64>("id")?;
        set.add_column::<[i32; 3]>("image")?;
        Ok(set)
    }

    /// How many particles there are; of a split set, on this rank.
    pub fn len(&self) -> usize {
        self.len
    }

    /// How many there are on all ranks together.
    pub fn total_len(&self) -> usize {
        self.total_len
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The device that holds them.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The space that they live in.
    pub fn domain(&self) -> Domain {
        self.domain
    }

    /// Changes the box, and leaves the positions as they are. Waits.
    ///
    /// Neighbor lists are kept while the deformation and the particles' motion relative to the box
    /// together stay within the skin. They are rebuilt if other axes become periodic, or if the
    /// set is split among ranks.
    pub fn set_domain(&mut self, domain: Domain) -> Result<()> {
        domain.check()?;
        self.wait()?;
        self.cuts = self
            .cuts
            .take()
            .filter(|_| domain.periodic() == self.domain.periodic());
        (self.domain, self.partition) = (domain, None);
        self.move_searches_to_domain()
    }

    /// How many ids have been given out.
    pub(crate) fn ids_given(&self) -> u64 {
        self.next_id
    }

    /// The column `"position"`. Only [`wrap`](Self::wrap) and migration move particles into the box.
    pub fn positions(&self) -> Column<[T; 3]> {
        Column::new(self.key(POSITIONS))
    }

    /// The column `"id"`, which can only be read.
    pub fn ids(&self) -> Column<u64> {
        Column::new(self.key(IDS))
    }

    /// The column `"image"`: the box vectors that [`wrap`](Self::wrap) has taken off each position.
    pub fn images(&self) -> Column<[i32; 3]> {
        Column::new(self.key(IMAGES))
    }

    fn key(&self, index: usize) -> Key {
        Key {
            set: self.token,
            index,
        }
    }

    /// The index of one of this set's handles.
    fn index(&self, key: Key) -> Result<usize> {
        let found = format_args!("another set's");
        crate::error::require(
            key.set == self.token,
            "a column, global, table or search",
            found,
            "this set's",
        )?;
        Ok(key.index)
    }
}

impl<T: Real> fmt::Debug for ParticleSet<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.data.iter().map(|storage| &storage.name).collect();
        write!(
            formatter,
            "ParticleSet({} with {names:?} on {})",
            self.len, self.device
        )
    }
}
