//! The limits that Linux puts on this process's memory.

use std::fs;
use std::path::Path;

/// The lowest limit of the control groups that hold this process. Slurm and systemd set theirs on
/// a group below the root, and containers on the root.
pub fn of_control_groups() -> Option<u64> {
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    lowest_limit(&memberships, Path::new("/sys/fs/cgroup"))
}

/// Each line of `memberships` is `number:controllers:group`. Version 2 names no controllers.
fn lowest_limit(memberships: &str, mount: &Path) -> Option<u64> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            "memory" => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group| fs::read_to_string(root.join(group).join(file)).ok();
        // A group without a limit says "max".
        (Path::new(group).ancestors())
            .filter_map(|group| read(group)?.trim().parse().ok())
            .min()
    };
    memberships.lines().filter_map(limit_of).min()
}

/// The bytes that are left under `ulimit -v` and `ulimit -d`, if either is set.
pub fn left_under_ulimit() -> Option<u64> {
    let left = |(resource, usage)| {
        let mut limit = libc::rlimit {
            rlim_cur: libc::RLIM_INFINITY,
            rlim_max: libc::RLIM_INFINITY,
        };
        // SAFETY: the call writes one `rlimit`, and on failure leaves it as it is.
        unsafe { libc::getrlimit(resource, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY)
            .then(|| (limit.rlim_cur).saturating_sub(bytes_in_use(usage).unwrap_or(0)))
    };
    let limits = [(libc::RLIMIT_AS, "VmSize:"), (libc::RLIMIT_DATA, "VmData:")];
    limits.into_iter().filter_map(left).min()
}

/// The size in the line of `/proc/self/status` that starts with `label`.
fn bytes_in_use(label: &str) -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix(label))?;
    let kibibytes: u64 = size.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes << 10)
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn the_lowest_limit_above_the_process_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("memory.max", "9000\n"),
            ("job/memory.max", "4000\n"),
            ("job/step/memory.max", "max\n"),
            ("other/memory.max", "1000\n"),
            ("memory/job/memory.limit_in_bytes", "3000\n"),
        ] {
            let file = mount.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        for (memberships, expected) in [
            ("0::/\n", Some(9000)),
            ("0::/job/step\n", Some(4000)),
            ("5:cpu,cpuacct:/other\n4:memory:/job/step\n", Some(3000)),
            ("4:memory:/unlimited\n", None),
        ] {
            assert_eq!(super::lowest_limit(memberships, mount.path()), expected);
        }
    }
}
