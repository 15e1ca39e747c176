//! Finding cuFFT, and its refusals.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{env, fs};

use corpuscle::{Device, Error, PowerSpectrum};

use crate::Machine;

const SOURCE: &str = include_str!("cufft.c");

fn is_on_host() -> corpuscle::Result<bool> {
    let plan = PowerSpectrum::new(8, 1.0).plan::<f32>(&Device::cuda(0)?, 0)?;
    Ok(plan.fft_on_host())
}

#[test]
fn a_failed_plan_is_an_error() {
    let outside = |machine: &Machine| {
        machine.compile("lib/libcufft.so.12", SOURCE, &[]);
        machine.run(&[("MOCK_PLAN_RESULT", "5")]);
    };
    Machine::test(outside, || {
        let result = is_on_host();
        assert!(
            matches!(result, Err(Error::Fft { code: 5, .. })),
            "{result:?}"
        );
        Ok(())
    });
}

#[test]
fn without_cufft_the_host_transforms() {
    let outside = |machine: &Machine| machine.run(&[("CORPUSCLE_CUFFT", "")]);
    Machine::test(outside, || {
        assert!(is_on_host()?);
        Ok(())
    });
}

#[test]
fn wheels_and_conda_are_searched_for_a_version_that_suits_the_driver() {
    let outside = |machine: &Machine| {
        // Files that do not load hide a cuFFT on the system's library path.
        for version in 10..=12 {
            fs::write(machine.path(&format!("lib/libcufft.so.{version}")), "").unwrap();
        }
        let wheels = "env/lib/python3.12/site-packages/nvidia";
        let [for_13, for_12, linker] = [
            "cu13/lib/libcufft.so.12",
            "cufft/lib/libcufft.so.11",
            "nvjitlink/lib/libnvJitLink.so.12",
        ]
        .map(|file| format!("{wheels}/{file}"));
        let in_conda = "conda/lib/libcufft.so.11";
        machine.compile(&linker, "", &[]);
        machine.compile(&for_12, SOURCE, &[&linker]);
        machine.compile(&for_13, SOURCE, &[]);
        machine.compile(in_conda, SOURCE, &[]);
        let python = machine.path("python3");
        let site = machine.path(wheels).parent().unwrap().display().to_string();
        fs::write(
            &python,
            format!("#!/bin/sh\necho /nowhere; echo '{site}'\n"),
        )
        .unwrap();
        fs::set_permissions(&python, fs::Permissions::from_mode(0o755)).unwrap();

        for (place, driver, expected) in [
            (("VIRTUAL_ENV", "env"), "13000", &*for_13),
            (("VIRTUAL_ENV", "env"), "12080", &for_12),
            (("CONDA_PREFIX", "env"), "12080", &for_12),
            (("CONDA_PREFIX", "conda"), "13000", in_conda),
            (("PATH", "."), "13000", &for_13),
        ] {
            machine.run(&[place, ("MOCK_VERSION", driver), ("EXPECTED", expected)]);
        }
    };
    Machine::test(outside, || {
        assert!(!is_on_host()?);
        let (loaded, expected) = (
            fs::read_to_string("/proc/self/maps")?,
            env::var("EXPECTED")?,
        );
        // A toolkit in its usual place comes first, and cannot be hidden.
        let toolkit = Path::new("/usr/local/cuda").canonicalize();
        let is_toolkits = toolkit.is_ok_and(|folder| loaded.contains(&*folder.to_string_lossy()));
        assert!(loaded.contains(&expected) || is_toolkits, "{loaded}");
        Ok(())
    });
}
