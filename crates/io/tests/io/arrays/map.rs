use corpuscle_io::map::{Attribute, write_hdf5, write_mesh_hdf5};
use hdf5::types::VarLenUnicode;

use crate::{assert_fails, folder, names_in};

#[test]
fn a_map_keeps_its_type_shape_and_attributes() {
    let folder = folder();
    let path = folder.path().join("map.hdf5");
    let values = [1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let attributes = [
        ("pixel_area", Attribute::Number(0.25)),
        ("center", Attribute::Numbers(vec![1.0, 2.0])),
        ("none", Attribute::Numbers(Vec::new())),
        ("units", Attribute::Text("g/cm²".into())),
    ];
    write_hdf5(&path, [2, 3], &values, &attributes).unwrap();
    let map = hdf5::File::open(&path).unwrap().dataset("map").unwrap();
    assert!(map.dtype().unwrap().is::<f32>());
    assert_eq!(map.shape(), [2, 3]);
    assert_eq!(map.read_raw::<f32>().unwrap(), values);
    let numbers = |name| map.attr(name).unwrap().read_raw::<f64>().unwrap();
    assert_eq!(numbers("pixel_area"), [0.25]);
    assert_eq!(numbers("center"), [1.0, 2.0]);
    let units: VarLenUnicode = map.attr("units").unwrap().read_scalar().unwrap();
    assert_eq!(units.as_str(), "g/cm²");
}

#[test]
fn a_failed_map_leaves_no_file() {
    let folder = folder();
    let path = folder.path().join("map.hdf5");
    assert_fails(write_hdf5(&path, [2, 2], &[1.0], &[]), "does not fit");
    let twice = [("a", Attribute::Number(1.0)), ("a", Attribute::Number(2.0))];
    assert_fails(write_hdf5(&path, [1, 1], &[1.0], &twice), "cannot write");
    assert!(names_in(&folder).is_empty());
}

#[test]
fn a_mesh_keeps_its_shape_and_is_stamped() {
    let folder = folder();
    let path = folder.path().join("mesh.hdf5");
    let values: Vec<f64> = (0..24).map(f64::from).collect();
    write_mesh_hdf5(&path, &[2, 3, 4], &values, &[]).unwrap();
    assert_fails(
        write_mesh_hdf5(&path, &[5, 5], &values, &[]),
        "does not fit",
    );
    let file = hdf5::File::open(&path).unwrap();
    let version = file.attr("CorpuscleMeshVersion").unwrap();
    assert_eq!(version.read_scalar::<u32>().unwrap(), 1);
    let mesh = file.dataset("mesh").unwrap();
    assert_eq!(mesh.shape(), [2, 3, 4]);
    assert_eq!(mesh.read_raw::<f64>().unwrap(), values);
}
