//! The loop over links.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Access, Job, MAX_OTHERS, Pair, PairSum, ReadOnly, Slot, Totals};
use crate::arch::keep_loop_rolled;
use crate::arch::kernel::{arguments, mix};
use crate::geometry::dot;
use crate::particles::links::{HEAD, LinkTables, MISSING};
use crate::{Kernel, Ptr, Real};

/// A sum over the links that a particle is a member of, and then a step on the particle. The fields are
/// constants, of at most 256 bytes.
///
/// A link is visited from each of its members, so divide what belongs to the link, such as its energy.
pub trait LinkKernel: Pod + Send + Sync {
    /// A [`Link`], such as `Link<f32, 3>` for angles.
    type Link: AnyLink;
    /// What it does with which of the particle's columns, and with global values.
    type Own: Access;
    /// What one link contributes.
    type Sum: PairSum;

    /// The contribution of one link to this particle.
    fn link(&self, own: &Self::Own, link: &Self::Link) -> Self::Sum;

    /// Takes the sum over all links. It may change neither the position nor a column that links read.
    fn finish(&self, own: &mut Self::Own, sum: Self::Sum);
}

/// `N` particles that belong together, however far apart. `Other` is what is read of each.
#[derive(Debug)]
pub struct Link<T, const N: usize, Other = ()> {
    /// Its place in the list that was added, to look up its coefficients in a [`Table`](super::Table).
    pub index: usize,
    /// The number that it was added with, for coefficients that many links share; or else 0.
    pub kind: usize,
    /// The members' values, in the link's order.
    pub members: [Other; N],
    /// From the first member to each.
    offsets: [[T; 3]; N],
    own_place: usize,
}

impl<T: Real, const N: usize, Other> Link<T, N, Other> {
    /// From one member to another. In a periodic box, each member is in the image that is nearest to
    /// the member before it.
    #[inline(always)]
    pub fn pair(&self, from: usize, to: usize) -> Pair<T> {
        let ([a, b, c], [x, y, z]) = (self.offsets[from], self.offsets[to]);
        Pair::new([x - a, y - b, z - c])
    }

    /// Of a value for each member, such as its force, that of the particle that is being summed.
    #[inline(always)]
    pub fn own<V: Copy>(&self, values: [V; N]) -> V {
        // Indexing would put the values in a GPU's slow local memory.
        let mut own = values[0];
        for (place, &value) in values.iter().enumerate() {
            own = if place == self.own_place { value } else { own };
        }
        own
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A [`Link`] of any precision and size.
pub trait AnyLink: Sized + sealed::Sealed {
    #[doc(hidden)]
    type Real: Real;
    #[doc(hidden)]
    const LAYOUT: u64;

    /// The link of one membership, unless a member has been removed.
    ///
    /// # Safety
    /// All is live, of this link's types and size, and only read meanwhile.
    #[doc(hidden)]
    unsafe fn load(linked: &Linked<Self::Real>, membership: usize) -> Option<Self>;
}

impl<T, const N: usize, Other> sealed::Sealed for Link<T, N, Other> {}

impl<T: Real, const N: usize, Other: ReadOnly> AnyLink for Link<T, N, Other> {
    type Real = T;
    const LAYOUT: u64 = {
        assert!(
            Other::SLOTS <= MAX_OTHERS,
            "a kernel reads at most 8 columns of a member"
        );
        mix(&[size_of::<T>() as u64, N as u64, Other::LAYOUT])
    };

    #[inline(always)]
    unsafe fn load(linked: &Linked<T>, membership: usize) -> Option<Self> {
        let (words, start) = (linked.tables.memberships.dense(), membership * (HEAD + N));
        let (mut rows, mut offsets) = ([0; N], [[T::ZERO; 3]; N]);
        // SAFETY: the caller's promise.
        unsafe {
            let (number, kind) = (words.read(start) as usize, words.read(start + 1) as usize);
            for (place, row) in rows.iter_mut().enumerate() {
                *row = words.read(start + HEAD + place);
            }
            if rows
                .iter()
                .fold(false, |is_gone, &row| is_gone | (row == MISSING))
            {
                return None;
            }
            for place in 1..N {
                let ([a, b, c], [x, y, z]) = (
                    offsets[place - 1],
                    linked.separation(rows[place - 1], rows[place]),
                );
                offsets[place] = [a + x, b + y, c + z];
            }
            Some(Self {
                index: number / N,
                kind,
                members: core::array::from_fn(
                    #[inline(always)]
                    |place| Other::load(&linked.others, rows[place] as usize),
                ),
                offsets,
                own_place: number % N,
            })
        }
    }
}

arguments! {
    #[doc(hidden)]
    pub struct Linked<T: Real> {
        pub job: Job,
        pub tables: LinkTables,
        pub positions: Ptr<[T; 3]>,
        /// The columns that are read of each member.
        pub others: [Slot; MAX_OTHERS],
    }
}

impl<T: Real> Linked<T> {
    /// From one row to the nearest image of another.
    ///
    /// # Safety
    /// The positions are live and only read, and have these rows.
    #[inline(always)]
    unsafe fn separation(&self, from: u32, to: u32) -> [T; 3] {
        // SAFETY: the caller's promise.
        let (from, to) = unsafe {
            (
                self.positions.read(from as usize),
                self.positions.read(to as usize),
            )
        };
        let along = |axis: usize| to[axis].to_f64() - from[axis].to_f64();
        let (plain, tables) = ([along(0), along(1), along(2)], &self.tables);
        let turns = |axis: usize| Real::round_ties_even(dot(tables.to_fractions[axis], plain));
        let (turns, [a, b, c]) = ([turns(0), turns(1), turns(2)], tables.periods);
        let nearest =
            |axis: usize| T::from_f64(plain[axis] - dot(turns, [a[axis], b[axis], c[axis]]));
        [nearest(0), nearest(1), nearest(2)]
    }
}

type RealOf<K> = <<K as LinkKernel>::Link as AnyLink>::Real;

/// The loop that runs a [`LinkKernel`]: the type to list in [`export_kernels!`](crate::export_kernels).
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct LinkLoop<K: LinkKernel>(Linked<RealOf<K>>, PhantomData<K>);

// SAFETY: transparent over a Pod.
unsafe impl<K: LinkKernel> Zeroable for LinkLoop<K> {}
// SAFETY: transparent over a Pod.
unsafe impl<K: LinkKernel> Pod for LinkLoop<K> {}

#[doc(hidden)]
impl<K: LinkKernel> LinkLoop<K> {
    pub fn new(linked: Linked<RealOf<K>>) -> Self {
        const { Job::check::<K, K::Own>() };
        Self(linked, PhantomData)
    }

    /// # Safety
    /// All is live and of the kernel's types, this call alone has this row, and the loop changes nothing
    /// that it reads of the members.
    #[inline(always)]
    pub unsafe fn visit(&self, row: usize, totals: &mut Totals) {
        let Linked { job, tables, .. } = &self.0;
        // SAFETY: the caller's promise.
        unsafe {
            let (kernel, mut own) = (job.kernel::<K>(), K::Own::load(&job.own, row));
            let mut sum = K::Sum::NO_PAIRS;
            let [first, end] = tables.runs.read(row);
            for membership in first..end {
                keep_loop_rolled();
                if let Some(link) = K::Link::load(&self.0, membership as usize) {
                    sum = sum.plus(kernel.link(&own, &link));
                }
            }
            kernel.finish(&mut own, sum);
            own.store(&job.own, row, totals);
        }
    }
}

impl<K: LinkKernel> Kernel for LinkLoop<K> {
    const BLOCK: u32 = 128;
    const LAYOUT: u64 = mix(&[
        size_of::<K>() as u64,
        align_of::<K>() as u64,
        K::Own::LAYOUT,
        K::Link::LAYOUT,
    ]);

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: each row is visited once.
        unsafe {
            self.0.job.on_gpu::<K::Own>(
                #[inline(always)]
                |row, totals| self.visit(row, totals),
            );
        }
    }
}
