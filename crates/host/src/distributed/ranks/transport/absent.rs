//! Stands in for MPI without the feature `mpi`. No value of this type can exist.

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

    pub fn all_to_all(&mut self, _: &[u64], _: &mut [u64]) {}

    pub fn exchange(
        &mut self,
        _: (&[u32], &[usize]),
        _: (&mut [u32], &[usize]),
        _: &mut dyn FnMut(),
    ) {
    }
}
