//! Finds which ranks need which particles, and packs the messages.

use crate::arch::atomic;
use crate::arch::kernel::arguments;
use crate::geometry::{Entry, Inputs, shifted};
use crate::{ForEach, Ptr, Real};

arguments! {
    /// Determines, for each of a rank's particles, the other parts that it is sent to.
    pub struct Destinations<T: Real> {
        pub inputs: Inputs<T>,
        /// A position x has the grid coordinate `to_parts[a] · x - offsets[a]` along axis a.
        pub to_parts: [[f64; 3]; 3],
        pub offsets: [f64; 3],
        pub counts: [u64; 3],
        pub own: [u64; 3],
        /// The ghost width, in units of parts. Zero selects only the owner.
        pub reach: [f64; 3],
        /// 1 for a periodic axis. Along the others, the outermost parts extend to infinity.
        pub repeats: [u64; 3],
    }
}

impl<T: Real> Destinations<T> {
    /// The first and the last part along each axis.
    ///
    /// # Safety
    /// As for [`Inputs::position`].
    #[inline(always)]
    unsafe fn parts(&self, index: usize) -> [[i32; 2]; 3] {
        // SAFETY: guaranteed by the caller.
        let [x, y, z] = unsafe { self.inputs.position(index) };
        let along = |axis: usize| {
            let ([a, b, c], reach) = (self.to_parts[axis], self.reach[axis]);
            let place = a * x + b * y + c * z - self.offsets[axis];
            let part = |place: f64| match self.repeats[axis] {
                0 => (Real::floor(place) as i32)
                    .max(0)
                    .min(self.counts[axis] as i32 - 1),
                _ => Real::floor(place) as i32,
            };
            [part(place - reach), part(place + reach)]
        };
        [along(0), along(1), along(2)]
    }

    /// Calls `visit` with the rank and the periodic image of each destination other than this part.
    ///
    /// # Safety
    /// As for [`Inputs::position`].
    #[inline(always)]
    unsafe fn each_part(&self, index: usize, mut visit: impl FnMut(u32, [i32; 3])) {
        // SAFETY: guaranteed by the caller.
        let [xs, ys, zs] = unsafe { self.parts(index) };
        let count = |axis: usize| (self.counts[axis] as i32).max(1);
        let own = |axis: usize| self.own[axis] as i32;
        for z in zs[0]..=zs[1] {
            for y in ys[0]..=ys[1] {
                for x in xs[0]..=xs[1] {
                    if (x != own(0)) | (y != own(1)) | (z != own(2)) {
                        let within = |part: i32, axis| part.rem_euclid(count(axis));
                        let image = |part: i32, axis| -part.div_euclid(count(axis));
                        let rank =
                            (within(z, 2) * count(1) + within(y, 1)) * count(0) + within(x, 0);
                        visit(rank as u32, [image(x, 0), image(y, 1), image(z, 2)]);
                    }
                }
            }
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
        let (mut parts, mut with_own) = (1u32, true);
        // SAFETY: the inputs are only read, and each call has its own count.
        unsafe {
            for (&[first, last], &own) in self
                .destinations
                .parts(index)
                .iter()
                .zip(&self.destinations.own)
            {
                parts *= (last - first + 1) as u32;
                with_own &= (first..=last).contains(&(own as i32));
            }
            self.copies.write(index, parts - u32::from(with_own));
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
        pub entries: Ptr<Entry>,
        pub terms: Ptr<T>,
        pub sums: Ptr<T>,
    }
}

impl<T: Real> ForEach for AddToOwners<T> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    unsafe fn element(&self, index: usize) {
        // SAFETY: an entry's source is a particle, and only atomics touch the sums.
        unsafe {
            let source = self.entries.read(index).source as usize;
            atomic::add_real(self.sums, source, self.terms.read(index));
        }
    }
}
