//! The kernel traits, and the macros that export a kernel as an *entry*: a function in the PTX that
//! the host can launch.

use core::any::TypeId;
use core::fmt;

use bytemuck::{Pod, Zeroable};

use crate::arch::thread;

/// Code that the threads of a block run together. `self` is the launch's one argument.
///
/// It runs on `cuda` and `emulated`. Work with no cooperation between threads is simpler as a
/// [`ForEach`], which runs on `cpu` too.
pub trait Kernel: Pod {
    /// Threads in a block: a multiple of 32, at most 1024.
    const BLOCK: u32;
    /// Blocks that must fit on a multiprocessor at once, which limits a thread's registers.
    const RESIDENT_BLOCKS: u32 = 1;
    /// Bytes of shared memory for each block, at most 48 KiB.
    const SHARED_BYTES: u32 = 0;
    /// A hash of what else the host and the PTX must agree on, besides the size and the above.
    const LAYOUT: u64 = 0;

    /// The bytes of shared memory that this launch uses, at most `SHARED_BYTES`.
    #[doc(hidden)]
    fn shared_bytes(&self) -> u32 {
        Self::SHARED_BYTES
    }

    /// The work of one thread.
    ///
    /// # Safety
    /// Only a launch calls this. Every pointer in `self` is live on the device, and nothing
    /// outside the launch touches what it writes or writes what it reads.
    unsafe fn run(&self);
}

/// FNV-1a, on words.
pub(crate) const fn mix(words: &[u64]) -> u64 {
    let (mut hash, mut index) = (0xcbf2_9ce4_8422_2325u64, 0);
    while index < words.len() {
        hash = (hash ^ words[index])
            .wrapping_mul(0x100_0000_01b3)
            .rotate_left(29);
        index += 1;
    }
    hash
}

/// The hash of this crate's source, which every kernel depends on.
const SOURCE_HASH: u64 = match u64::from_str_radix(env!("SOURCE_HASH"), 10) {
    Ok(hash) => hash,
    Err(_) => panic!("the build script sets a number"),
};

/// A hash of the kernel's layout. Each PTX entry records it, and the host compares it with its own.
#[doc(hidden)]
pub const fn fingerprint<K: Kernel>() -> u64 {
    mix(&[
        size_of::<K>() as u64,
        K::BLOCK as u64,
        K::SHARED_BYTES as u64,
        K::LAYOUT,
        SOURCE_HASH,
    ])
}

/// Work on elements that do not depend on each other, on any device.
pub trait ForEach: Pod + Sync {
    /// Blocks of 256 threads that must fit on a multiprocessor at once. See
    /// [`Kernel::RESIDENT_BLOCKS`].
    const RESIDENT_BLOCKS: u32 = 1;

    /// The number of elements.
    fn count(&self) -> usize;

    /// The work on one element.
    ///
    /// # Safety
    /// As for [`Kernel::run`]; it is called once for each index below [`count`](Self::count).
    unsafe fn element(&self, index: usize);
}

/// The [`Kernel`] that runs a [`ForEach`]: the type to list in [`export_kernels!`](crate::export_kernels).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Each<K>(pub K);

impl<K: ForEach> Kernel for Each<K> {
    const BLOCK: u32 = 256;
    const RESIDENT_BLOCKS: u32 = K::RESIDENT_BLOCKS;

    #[inline(always)]
    unsafe fn run(&self) {
        for index in thread::grid_stride(self.0.count()) {
            // SAFETY: the grid's strides visit each index once.
            unsafe { self.0.element(index) }
        }
    }
}

/// A kernel crate's name, and the name and hash of each file of its source.
#[doc(hidden)]
pub type SourceHashes = (&'static str, &'static [(&'static str, u64)]);

/// Maps a kernel's type to the name of its PTX entry. Made by [`export_kernels!`](crate::export_kernels).
#[derive(Clone, Copy)]
pub struct Export {
    name: &'static str,
    kernel: TypeId,
    source: Option<SourceHashes>,
}

impl fmt::Debug for Export {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Export({})", self.name)
    }
}

impl Export {
    #[doc(hidden)]
    pub const fn new<K: Kernel>(name: &'static str) -> Self {
        let kernel = TypeId::of::<K>();
        Self {
            name,
            kernel,
            source: None,
        }
    }

    #[doc(hidden)]
    pub const fn with_source(self, source: SourceHashes) -> Self {
        let source = Some(source);
        Self { source, ..self }
    }

    #[doc(hidden)]
    pub fn find<K: Kernel>(exports: &[Self]) -> Option<&Self> {
        (exports.iter()).find(|export| export.kernel == TypeId::of::<K>())
    }

    #[doc(hidden)]
    pub fn name(&self) -> &'static str {
        self.name
    }

    #[doc(hidden)]
    pub fn source(&self) -> Option<SourceHashes> {
        self.source
    }

    /// The name under which `K` is listed.
    pub fn name_of<K: Kernel>(exports: &[Self]) -> Option<&'static str> {
        Self::find::<K>(exports).map(Self::name)
    }
}

/// The [`Export`] of one kernel. Compiled for the GPU, it also defines the kernel's PTX entry.
#[doc(hidden)]
#[macro_export]
#[cfg_attr(target_arch = "nvptx64", allow_internal_unstable(abi_ptx))]
macro_rules! export {
    ($name:expr, $kernel:ty) => {{
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(export_name = $name)]
        unsafe extern "ptx-kernel" fn entry(kernel: $kernel) {
            // SAFETY: the caller of the launch upholds the contract of `Kernel::run`.
            unsafe { $crate::arch::enter(&kernel) }
        }
        $crate::Export::new::<$kernel>($name)
    }};
}

/// Adds the hashes of the calling crate's source to some exports, and makes a slice of them.
#[doc(hidden)]
#[macro_export]
macro_rules! export_list {
    ($($export:expr),*) => {{
        #[cfg(not(target_arch = "nvptx64"))]
        let _source: $crate::SourceHashes = $crate::source_hashes!();
        #[cfg(target_arch = "nvptx64")]
        let _source: $crate::SourceHashes = ("", &[]);
        &[$($export.with_source(_source)),*]
    }};
}

/// Lists a crate's kernels as `entry_name: Type`.
///
/// Compiled for the GPU, each becomes an entry of the PTX. On the host the list becomes the
/// constant `EXPORTS`, through which a launch finds the entry by its argument's type.
#[macro_export]
macro_rules! export_kernels {
    ($($name:ident: $kernel:ty),* $(,)?) => {
        /// This crate's kernels.
        pub const EXPORTS: &[$crate::Export] =
            $crate::export_list![$($crate::export!(stringify!($name), $kernel)),*];
    };
}

/// Plain data that fills whole 64-bit words, so that a struct of such fields has no padding.
///
/// # Safety
/// The size is a multiple of 8 and the alignment at most 8.
pub unsafe trait Words: Pod + Sync {}

// SAFETY: one word.
unsafe impl Words for u64 {}
// SAFETY: one word.
unsafe impl Words for f64 {}
// SAFETY: an array adds neither padding nor alignment.
unsafe impl<W: Words, const N: usize> Words for [W; N] {}

/// Declares a `#[repr(C)]` Pod struct. Unlike bytemuck's derive it allows generics, as it rules
/// out padding by taking only fields that are [`Words`].
macro_rules! arguments {
    (
        $(#[$meta:meta])*
        pub struct $name:ident $(<$t:ident: $bound:ident $(, const $flag:ident: bool)*>)? {
            $($(#[$field_meta:meta])* pub $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name $(<$t: $bound $(, const $flag: bool)*>)? {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        // SAFETY: every field is Pod, by the bounds on the next impl.
        unsafe impl $(<$t: $bound $(, const $flag: bool)*>)? bytemuck::Zeroable
            for $name $(<$t $(, $flag)*>)? {}
        // SAFETY: `repr(C)` puts no padding between or after whole words.
        unsafe impl $(<$t: $bound $(, const $flag: bool)*>)? bytemuck::Pod
            for $name $(<$t $(, $flag)*>)? where $($type: $crate::arch::kernel::Words,)* {}
        // SAFETY: the fields are whole words.
        unsafe impl $(<$t: $bound $(, const $flag: bool)*>)? $crate::arch::kernel::Words
            for $name $(<$t $(, $flag)*>)? where $($type: $crate::arch::kernel::Words,)* {}
    };
}
pub(crate) use arguments;

/// Declares a `#[repr(C)]` Pod struct that is generic over a [`Real`](crate::Real), for arrays on the device.
macro_rules! reals {
    (
        $(#[$meta:meta])*
        pub struct $name:ident<T> {
            $($(#[$field_meta:meta])* $visibility:vis $field:ident: $type:ty,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name<T> {
            $($(#[$field_meta])* $visibility $field: $type,)*
        }

        // SAFETY: every field is Pod, by the bounds on the next impl.
        unsafe impl<T: $crate::Real> bytemuck::Zeroable for $name<T> {}
        // SAFETY: the fields are Pod, and fill the struct in either precision, as asserted below.
        unsafe impl<T: $crate::Real> bytemuck::Pod for $name<T> where $($type: bytemuck::Pod,)* {}

        const _: () = {
            const fn is_filled<T>() -> bool {
                size_of::<$name<T>>() == 0 $(+ size_of::<$type>())*
            }
            assert!(is_filled::<f32>() && is_filled::<f64>());
        };
    };
}
pub(crate) use reals;
