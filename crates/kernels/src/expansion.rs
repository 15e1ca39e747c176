//! What the code from `#[corpuscle::kernels]` refers to.
//!
//! In the GPU build of such a module, this crate takes the name `corpuscle`. So the host crate
//! re-exports this module, and the same paths work on both sides.

pub use bytemuck::{Pod, Zeroable};

pub use crate::loops::{CentralLoop, LinkLoop, NeighborLoop, PairLoop, ParticleLoop};
pub use crate::md::{MeasureLoop, MixedLoop, PureLoop};
pub use crate::{Each, Export, export};

pub mod math {
    pub use crate::{Number, Real};
}

pub type Itself<K> = K;

/// `Pod`, with an error message for a kernel's author.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be copied to a device",
    label = "not plain data",
    note = "a field can be a number, an array, a `Ptr`, or a struct of those from the same module",
    note = "use `u32` in place of `bool` or an enum, and `Ptr` in place of a reference or a `Vec`"
)]
pub trait PlainData {}

#[diagnostic::do_not_recommend]
impl<T: Pod> PlainData for T {}

pub const fn field_size<T: PlainData>() -> usize {
    size_of::<T>()
}
