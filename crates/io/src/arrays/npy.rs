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
        fn header(file: impl Write, shape: &[u64]) -> io::Result<()>;
        fn bytes(values: &[Self]) -> &[u8];
    }
}

macro_rules! elements {
    ($($element:ty),*) => {$(
        impl Element for $element {}

        impl sealed::Encode for $element {
            fn header(file: impl Write, shape: &[u64]) -> io::Result<()> {
                let options = npyz::WriteOptions::new_header_only().dtype(Self::default_dtype());
                options.shape(shape).writer(file).write_header_only().map(drop)
            }

            // The default type has this machine's byte order, so the values go as they are.
            fn bytes(values: &[Self]) -> &[u8] {
                bytemuck::cast_slice(values)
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
    write_in_pieces(path, shape, [values].into_iter())
}

/// The same for values that need not fit the memory at once. If they do not fill the shape, nothing is written.
pub fn write_in_pieces<T: Element>(
    path: impl AsRef<Path>,
    shape: &[usize],
    pieces: impl Iterator<Item = impl AsRef<[T]>>,
) -> Result<()> {
    let (path, mut given) = (path.as_ref(), 0);
    write_file(path, |file| {
        T::header(
            &mut *file,
            &Vec::from_iter(shape.iter().map(|&extent| extent as u64)),
        )?;
        for piece in pieces {
            file.write_all(T::bytes(piece.as_ref()))?;
            given += piece.as_ref().len();
        }
        match shape.iter().product::<usize>() == given {
            true => Ok(()),
            false => Err(io::Error::other(format!(
                "the shape {shape:?} does not fit the {given} values given"
            ))),
        }
    })
}
