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

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_mode_and_a_read_only_one_stays() {
    use std::os::unix::fs::PermissionsExt;

    let folder = folder();
    let path = folder.path().join("file");
    let write = || corpuscle_io::npy::write(&path, &[1], &[1_u32]);
    fs::write(&path, "kept").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o444)).unwrap();
    assert_fails(write(), "cannot write");
    assert_eq!(fs::read(&path).unwrap(), b"kept");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    write().unwrap();
    assert_eq!(
        fs::metadata(&path).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[cfg(unix)]
#[test]
fn files_are_compared_by_identity_even_before_they_exist() {
    let folder = folder();
    let path = |name: &str| folder.path().join(name);
    let same = |a, b| corpuscle_io::is_same_file(path(a), path(b));
    fs::create_dir(path("sub")).unwrap();
    std::os::unix::fs::symlink("a", path("link")).unwrap();
    assert!(same("a", "sub/../a") && same("a", "link") && !same("a", "b") && !same("a", "sub/a"));
    fs::write(path("a"), "").unwrap();
    fs::write(path("b"), "").unwrap();
    fs::hard_link(path("a"), path("hard")).unwrap();
    assert!(same("a", "hard") && same("link", "hard") && !same("a", "b"));
}
