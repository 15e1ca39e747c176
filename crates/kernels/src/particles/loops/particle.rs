//! The loop over particles.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use super::{Access, Job, Totals};
use crate::Kernel;
use crate::arch::kernel::mix;

/// Work on each particle by itself. The fields are constants, of at most 256 bytes.
pub trait ParticleKernel: Pod + Send + Sync {
    /// What it does with which columns and global values.
    type Own: Access;

    /// The work on one particle.
    fn apply(&self, own: &mut Self::Own);
}

/// The loop that runs a [`ParticleKernel`]: the type to list in
/// [`export_kernels!`](crate::export_kernels).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct ParticleLoop<K>(Job, PhantomData<K>);

#[doc(hidden)]
impl<K: ParticleKernel> ParticleLoop<K> {
    pub fn new(job: Job) -> Self {
        const { Job::check::<K, K::Own>() };
        Self(job, PhantomData)
    }

    /// # Safety
    /// The job's slots are live and of the kernel's types, and this call alone has this particle.
    #[inline(always)]
    pub unsafe fn visit(&self, index: usize, totals: &mut Totals) {
        // SAFETY: the caller's promise.
        unsafe {
            let mut own = K::Own::load(&self.0.own, index);
            self.0.kernel::<K>().apply(&mut own);
            own.store(&self.0.own, index, totals);
        }
    }
}

impl<K: ParticleKernel> Kernel for ParticleLoop<K> {
    const BLOCK: u32 = 256;
    const LAYOUT: u64 = mix(&[
        size_of::<K>() as u64,
        align_of::<K>() as u64,
        K::Own::LAYOUT,
    ]);

    #[inline(always)]
    unsafe fn run(&self) {
        // SAFETY: each particle is visited once.
        unsafe {
            self.0.on_gpu::<K::Own>(
                #[inline(always)]
                |index, totals| self.visit(index, totals),
            );
        }
    }
}
