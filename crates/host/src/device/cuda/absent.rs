//! Stands in for the GPU without the feature `cuda`. No value of these types can exist.

use std::ffi::c_void;
use std::time::Duration;

use corpuscle_kernels::Ptr;

use crate::{Error, Module, Result};

pub const PTX: &str = "";

pub fn driver_load_error() -> Option<&'static str> {
    None
}

pub enum Cuda {}

pub enum Event {}

impl Cuda {
    pub fn open(_index: usize) -> Result<Self> {
        Err(Error::CudaNotBuilt)
    }

    pub unsafe fn borrow(_context: *mut c_void, _stream: *mut c_void) -> Result<Self> {
        Err(Error::CudaNotBuilt)
    }
}

macro_rules! never_called {
    ($type:ty: $($($word:ident)+ $(<$t:ident>)? ($($argument:ty),*) -> $result:ty;)*) => {
        impl $type {
            $(pub $($word)+ $(<$t>)? (&self, $(_: $argument),*) -> $result { match *self {} })*
        }
    };
}

never_called! { Cuda:
    fn name() -> String;
    fn multiprocessors() -> usize;
    fn driver_version() -> Result<(u32, u32)>;
    fn total_bytes() -> u64;
    fn cache_bytes() -> usize;
    fn fault_word() -> u64;
    unsafe fn take_fault(&mut [(u64, &mut [u8])]) -> Result<u64>;
    fn event() -> Result<Event>;
    fn side_stream() -> Result<Cuda>;
    fn follow(&Cuda) -> Result<()>;
    fn with_stream<R>(impl FnOnce(*mut c_void) -> Result<R>) -> Result<R>;
    fn wait() -> Result<()>;
    fn allocate(usize) -> Result<u64>;
    unsafe fn free(u64) -> ();
    fn allocate_pinned(usize) -> Result<u64>;
    unsafe fn free_pinned(u64) -> ();
    unsafe fn fill(u64, usize, u8) -> Result<()>;
    unsafe fn download<T>(Ptr<T>, &mut [T]) -> Result<()>;
    unsafe fn upload<T>(Ptr<T>, &[T]) -> Result<()>;
    fn stream_from_host<T>(&[T], &mut dyn FnMut(usize, Ptr<T>) -> Result<()>) -> Result<()>;
    fn take_loading() -> (u64, Duration);
    unsafe fn launch<K>(&Module, u32, &K) -> Result<()>;
}

never_called! { Event:
    fn record() -> Result<()>;
    fn since(&Event) -> Result<Duration>;
}
