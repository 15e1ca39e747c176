use std::fs;

use corpuscle_io::npy;

use crate::{assert_fails, folder};

#[test]
fn arrays_keep_type_shape_and_order() {
    let folder = folder();
    let path = folder.path().join("a.npy");
    let check = |dtype: &str, shape: &[u64], data: &[u8]| {
        let bytes = fs::read(&path).unwrap();
        let array = npyz::NpyFile::new(&bytes[..]).unwrap();
        assert_eq!(array.dtype().descr(), dtype);
        assert_eq!((array.shape(), array.order()), (shape, npyz::Order::C));
        assert_eq!(array.into_inner(), data);
    };
    npy::write(&path, &[2, 1], &[1_u32, 2]).unwrap();
    check("'<u4'", &[2, 1], &[1, 0, 0, 0, 2, 0, 0, 0]);
    npy::write(&path, &[], &[0.1_f64]).unwrap();
    check("'<f8'", &[], &0.1_f64.to_le_bytes());
    npy::write::<f32>(&path, &[0, 4], &[]).unwrap();
    check("'<f4'", &[0, 4], &[]);
}

#[test]
fn the_shape_must_fit() {
    let folder = folder();
    let path = folder.path().join("a.npy");
    assert_fails(
        npy::write(&path, &[2, 2], &[1_u32; 3]),
        "[2, 2] does not fit the 3 values",
    );
    assert_fails(
        npy::write(&path, &[usize::MAX, 2], &[1_u32]),
        "does not fit",
    );
}
