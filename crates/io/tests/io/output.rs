use std::fs;

use corpuscle_io::check_writable;

use crate::{assert_fails, folder, names_in};

#[test]
fn checking_touches_nothing() {
    let folder = folder();
    let old = folder.path().join("old");
    fs::write(&old, "kept").unwrap();
    check_writable(&old).unwrap();
    check_writable(folder.path().join("new")).unwrap();
    for name in ["", "absent/new", "absent/", "old/new"] {
        assert_fails(check_writable(folder.path().join(name)), "cannot write");
    }
    assert_eq!(names_in(&folder), ["old"]);
    assert_eq!(fs::read(old).unwrap(), b"kept");
}

#[cfg(unix)]
#[test]
fn files_get_ordinary_permissions_and_links_are_followed() {
    let folder = folder();
    let [file, link] = ["file", "link"].map(|name| folder.path().join(name));
    fs::write(&file, "").unwrap();
    let ordinary = fs::metadata(&file).unwrap().permissions();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    corpuscle_io::npy::write(&link, &[1], &[1_u32]).unwrap();
    assert!(link.is_symlink());
    assert!(fs::read(&file).unwrap().starts_with(b"\x93NUMPY"));
    assert_eq!(fs::metadata(&file).unwrap().permissions(), ordinary);
}
