//! Stands in for MPI without the feature `mpi`. No value of this type can exist.

use corpuscle_kernels::Ptr;

use super::Reduction;
use crate::Result;

pub enum Transport {}

impl Transport {
    pub fn check_usable(&self) -> Result<()> {
        match *self {}
    }

    pub fn maxima(&mut self, _: &mut [i64]) {}

    pub fn broadcast(&mut self, _: usize, _: &mut [u8]) {}

    pub fn reduce<V>(&mut self, _: Reduction, _: &mut [V]) {}

    pub fn gather<V>(&mut self, _: &[V], _: &[usize], _: &mut [V]) {}

    pub fn all_to_all(&mut self, _: &[usize], _: &mut [usize]) {}

    pub unsafe fn exchange(&mut self, _: &[Ptr<u8>], _: &[Ptr<u8>], _: &mut dyn FnMut()) {}
}

pub fn takes_gpu_memory() -> bool {
    false
}
