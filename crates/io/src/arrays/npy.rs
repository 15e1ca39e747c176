//! NumPy's `.npy` arrays.

use std::io::{self, Write};
use std::path::Path;

use npyz::{AutoSerialize, WriterBuilder};

use crate::Result;
use crate::output::{check_shape, write_file};

/// A type that an array can hold: `f32`, `f64`, `u32` or `i32`. The trait is sealed.
pub trait Element: sealed::Encode {}

mod sealed {
    use std::io::{self, Write};

    // A method rather than a supertrait from npyz, which would become part of the public API.
    pub trait Encode: Sized {
        fn encode(file: impl Write, shape: &[u64], values: &[Self]) -> io::Result<()>;
    }
}

macro_rules! elements {
    ($($element:ty),*) => {$(
        impl Element for $element {}

        impl sealed::Encode for $element {
            fn encode(mut file: impl Write, shape: &[u64], values: &[Self]) -> io::Result<()> {
                let options = npyz::WriteOptions::new_header_only().dtype(Self::default_dtype());
                // The default type has this machine's byte order, so the values go as they are.
                (options.shape(shape).writer(&mut file)).write_header_only()?;
                file.write_all(bytemuck::cast_slice(values))
            }
        }
    )*};
}
elements!(f32, f64, u32, i32);

/// Writes `values` as an array of the given shape, in C order (the last index is the fastest).
///
/// Fails unless the shape holds exactly as many values as are given.
pub fn write<T: Element>(path: impl AsRef<Path>, shape: &[usize], values: &[T]) -> Result<()> {
    let path = path.as_ref();
    check_shape(path, shape, values.len())?;
    let shape: Vec<u64> = shape.iter().map(|&extent| extent as u64).collect();
    write_file(path, |file| T::encode(file, &shape, values))
}
