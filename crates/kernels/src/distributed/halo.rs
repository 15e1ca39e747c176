//! Finds which ranks need which particles, and packs the messages.

use crate::arch::atomic;
use crate::arch::kernel::arguments;
use crate::geometry::{Entry, Inputs, dot, shifted};
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Determines, for each of a rank's particles, the other parts that it is sent to.
    pub struct Destinations<T: Real> {
        pub inputs: Inputs<T>,
        /// A position x has the *place* `to_places[a] · x - offsets[a]` along axis a. A period is 1 long.
        pub to_places: [[f64; 3]; 3],
        pub offsets: [f64; 3],
        pub counts: [u64; 3],
        /// The places of the cuts between parts: along z, along y in each layer, and along x in each row.
        pub cuts: [Ptr<f64>; 3],
        /// The rank whose copies are left out, if they are of the unshifted particle.
        pub own: u64,
        /// The ghost width, as a difference of places. Zero selects only the owner.
        pub reach: [f64; 3],
        /// 1 for a periodic axis. Along the others, the outermost parts extend to infinity.
        pub repeats: [u64; 3],
        /// The most parts along an axis that a particle goes to. Their number leaves it one image in each.
        pub most_parts: [u64; 3],
    }
}

impl<T: Real> Destinations<T> {
    /// Calls `visit` with the number and the periodic image of each part along `axis` that is within reach. The
    /// parts are those in the layer or row `outer`, and their numbers count on from those of the earlier ones.
    ///
    /// # Safety
    /// The cuts are live, and have this layer or row.
    #[inline(always)]
    unsafe fn along(
        &self,
        axis: usize,
        position: [f64; 3],
        outer: u32,
        mut visit: impl FnMut(u32, i32),
    ) {
        let (place, count) = (
            dot(self.to_places[axis], position) - self.offsets[axis],
            (self.counts[axis] as i32).max(1),
        );
        let part = |place: f64| {
            let turns = if self.repeats[axis] == 0 {
                0.0
            } else {
                Real::floor(place)
            };
            let (mut low, mut high) = (0, count - 1);
            while low < high {
                let middle = (low + high) / 2;
                // SAFETY: the caller's promise.
                let cut =
                    unsafe { self.cuts[axis].read((outer as i32 * (count - 1) + middle) as usize) };
                (low, high) = if place - turns < cut {
                    (low, middle)
                } else {
                    (middle + 1, high)
                };
            }
            turns as i32 * count + low
        };
        let first = part(place - self.reach[axis]);
        let parts = (part(place + self.reach[axis]) + 1 - first).min(self.most_parts[axis] as i32);
        for part in first..first + parts {
            visit(
                outer * count as u32 + part.rem_euclid(count) as u32,
                -part.div_euclid(count),
            );
        }
    }

    /// Calls `visit` with the rank and the periodic image of each destination other than this part.
    ///
    /// # Safety
    /// As for [`Inputs::position`], and the cuts are live.
    #[inline(always)]
    unsafe fn each_part(&self, index: usize, mut visit: impl FnMut(u32, [i32; 3])) {
        // SAFETY: guaranteed by the caller.
        unsafe {
            let position = self.inputs.position(index);
            self.along(
                2,
                position,
                0,
                #[inline(always)]
                |layer, z| {
                    self.along(
                        1,
                        position,
                        layer,
                        #[inline(always)]
                        |row, y| {
                            self.along(
                                0,
                                position,
                                row,
                                #[inline(always)]
                                |rank, x| {
                                    if (u64::from(rank) != self.own) | ((x | y | z) != 0) {
                                        visit(rank, [x, y, z]);
                                    }
                                },
                            );
                        },
                    );
                },
            );
        }
    }
}

arguments! {
    pub struct CountCopies<T: Real> {
        pub destinations: Destinations<T>,
        /// The number of copies of each particle.
        pub copies: Ptr<u32>,
    }
}

impl<T: Real> ForEach for CountCopies<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.copies.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        let mut copies = 0;
        // SAFETY: the inputs are only read, and each call has its own count.
        unsafe {
            self.destinations.each_part(index, |_, _| copies += 1);
            self.copies.write(index, copies);
        }
    }
}

arguments! {
    pub struct ListCopies<T: Real> {
        pub destinations: Destinations<T>,
        /// The exclusive prefix sums of the counts.
        pub starts: Ptr<u64>,
        /// For each copy, its destination rank, and its particle and image.
        pub ranks: Ptr<u32>,
        pub entries: Ptr<Entry>,
    }
}

impl<T: Real> ForEach for ListCopies<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: the starts give each call its own copies.
        unsafe {
            let (source, mut copy) = (index as u32, self.starts.read(index) as usize);
            self.destinations.each_part(index, |rank, image| {
                self.ranks.write(copy, rank);
                self.entries.write(copy, Entry { source, image });
                copy += 1;
            });
        }
    }
}

arguments! {
    /// Packs each entry's position, shifted to its image.
    pub struct PackPositions<T: Real> {
        pub inputs: Inputs<T>,
        /// The box's vectors; zero for an open axis.
        pub vectors: [[f64; 3]; 3],
        pub entries: Ptr<Entry>,
        pub packed: Ptr<[T; 3]>,
    }
}

impl<T: Real> ForEach for PackPositions<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: an entry's source is a particle, and each call has its own row.
        unsafe {
            let Entry { source, image } = self.entries.read(index);
            let [x, y, z] = shifted(self.inputs.position(source as usize), image, self.vectors);
            (self.packed).write(index, [T::from_f64(x), T::from_f64(y), T::from_f64(z)]);
        }
    }
}

arguments! {
    /// Adds one component of each ghost's returned value to the particle that it is a copy of.
    pub struct AddToOwners<T: Real> {
        pub sources: Ptr<u32>,
        pub terms: Ptr<T>,
        pub sums: Ptr<T>,
    }
}

impl<T: Real> ForEach for AddToOwners<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.sources.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: a source is a particle, and only atomics touch the sums.
        unsafe {
            let source = self.sources.read(index) as usize;
            atomic::add_real(self.sums, source, self.terms.read(index));
        }
    }
}
