//! Files that the codes themselves wrote. The expected values come from h5py and NumPy.

use std::path::PathBuf;

use corpuscle_io::snapshot::Format::{self, *};
use corpuscle_io::snapshot::{Kernel, Request, Snapshot};

use super::{read, supports};
use crate::assert_fails;

/// A name, a format, whether the run is cosmological, and each type's index, count and mass.
type Expected = (&'static str, Format, bool, &'static [(usize, u64, f64)]);

#[rustfmt::skip]
const FILES: &[Expected] = &[
    ("arepo_cosmo_zoom_cutout_247.hdf5", Arepo, true, &[(0, 12515, 17424.211174190044)]),
    ("arepo_noncomoving_cutout_007.hdf5", Arepo, false, &[(0, 33399, 2.434935042224101)]),
    ("gadget4_lcdm_gas_z1.hdf5", GadgetHdf5, true,
        &[(0, 32768, 32768.0 * 4.235076384894417), (1, 32768, 32768.0 * 27.52799650181371)]),
    ("gizmo_soundwave_ics.hdf5", GadgetHdf5, false, &[(0, 2048, 0.9999999999169578)]),
    ("simspin_colibre_cutout.hdf5", Swift, true,
        &[(0, 62, 0.2270662689115852), (4, 935, 1.1287868101499043)]),
    ("simspin_eagle_cutout.hdf5", Eagle, true,
        &[(0, 100, 0.018652579106856138), (4, 2000, 0.20165204363729572)]),
    ("simspin_illustristng_cutout.hdf5", Arepo, true,
        &[(0, 100, 0.010016973392339423), (4, 1996, 0.13741740056684648),
          (6, 4, 0.0004894062731182203)]),
    ("swift_2019_sodshock_2d.hdf5", Swift, false, &[(0, 5071, 0.3094041410222417)]),
    ("swift_2023_mhd_glass32.hdf5", Swift, false, &[(0, 32768, 248.0502166748047)]),
    ("swift_old_glassCube_16.hdf5", Swift, false, &[(0, 4096, 1.0)]),
    ("galaxy_littleendian.dat", GadgetBinary1, false,
        &[(1, 40000, 41.853548027575016), (2, 20000, 4.650394257623702)]),
    ("gassphere_bigendian.dat", GadgetBinary1, false, &[(0, 1472, 1.0000000186264515)]),
    ("gassphere_littleendian.dat", GadgetBinary1, false, &[(0, 1472, 1.0000000186264515)]),
    ("lcdm_gas_littleendian.dat", GadgetBinary1, true,
        &[(0, 32768, 32768.0 * 4.235076384894417), (1, 32768, 32768.0 * 27.52799650181371)]),
    ("snap_002.3", GadgetBinary2, false, &[(0, 400, 214.57102596759796), (1, 400, 40.0)]),
    ("test_g2_snap", GadgetBinary2, true,
        &[(0, 4039, 33.179147113114595), (1, 4096, 4096.0 * 0.0406160778174934),
          (4, 57, 0.4682375304400921)]),
];

fn open(name: &str) -> Snapshot {
    let data = PathBuf::from(std::env::var_os("CORPUSCLE_DATA").expect("set CORPUSCLE_DATA"));
    let folder = if name.ends_with(".hdf5") {
        "hdf5"
    } else {
        "gadget-binary"
    };
    Snapshot::open(data.join(folder).join(name)).unwrap()
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn every_file_has_the_right_counts_and_masses() {
    for &(name, format, cosmological, types) in FILES {
        let snapshot = open(name);
        let header = snapshot.header();
        assert_eq!(
            (header.format, header.cosmology.is_some()),
            (format, cosmological),
            "{name}"
        );
        assert_eq!(snapshot.types().len(), types.len(), "{name}");
        for (found, &(index, count, mass)) in snapshot.types().iter().zip(types) {
            assert_eq!((found.index, found.count), (index, count), "{name}");
            let particles = read(&snapshot, index, Request::new().chunk_len(1000)).unwrap();
            assert_eq!(particles.len() as u64, count, "{name}");
            for total in [
                snapshot.total_mass(index).unwrap(),
                particles.masses.iter().sum(),
            ] {
                assert!(
                    (total / mass - 1.0).abs() < 1e-11,
                    "{name}: {total} is not {mass}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn headers_are_understood() {
    let header = |name| open(name).header().clone();
    let stretched = header("arepo_noncomoving_cutout_007.hdf5");
    assert_eq!(stretched.box_size, Some([3.0 * 0.0201, 0.0201, 0.0201]));
    assert_eq!(stretched.periodic, Some(false));
    let glass = header("swift_2023_mhd_glass32.hdf5");
    assert_eq!(
        (glass.periodic, glass.kernel),
        (Some(true), Some(Kernel::QuinticSpline))
    );
    assert_eq!(glass.gravity_constant, Some(6.6743e-8));
    let gadget = header("gadget4_lcdm_gas_z1.hdf5");
    assert_eq!(
        (gadget.periodic, gadget.box_size),
        (Some(true), Some([50000.0; 3]))
    );
    assert_eq!(gadget.cosmology.unwrap().omega_matter, Some(0.3));
    assert_eq!(header("swift_old_glassCube_16.hdf5").periodic, Some(true));
    assert_eq!(header("swift_2019_sodshock_2d.hdf5").dimensions, Some(2));
    assert_eq!(header("gizmo_soundwave_ics.hdf5").dimensions, Some(1));
    let eagle = header("simspin_eagle_cutout.hdf5");
    assert_eq!(eagle.kernel, Some(Kernel::WendlandC2));
    assert_eq!(eagle.units.unwrap().length_cm, 3.085678e24);
    let colibre = header("simspin_colibre_cutout.hdf5").exponents;
    assert_eq!(
        (eagle.exponents.velocity, gadget.exponents.density),
        (Some([0.5, 0.0]), Some([-3.0, 2.0]))
    );
    assert_eq!(
        (colibre.length, colibre.internal_energy),
        (Some([1.0, 0.0]), Some([-2.0, 0.0]))
    );
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn supports_hold_the_number_of_neighbors_that_the_run_aimed_at() {
    for (name, neighbors) in [
        ("swift_old_glassCube_16.hdf5", 47.995),
        ("swift_2023_mhd_glass32.hdf5", 113.107),
        ("arepo_cosmo_zoom_cutout_247.hdf5", 15.625),
    ] {
        let request = Request::new().smoothing_lengths().field("density");
        let gas = read(&open(name), 0, request).unwrap();
        let volume = 4.0 / 3.0 * std::f64::consts::PI * gas.smoothing_lengths[0].powi(3);
        let found = volume * gas.fields[0][0] / gas.masses[0];
        assert!((found / neighbors - 1.0).abs() < 1e-2, "{name}: {found}");
    }
}

#[test]
#[ignore = "needs CORPUSCLE_DATA"]
fn what_a_file_lacks_is_named() {
    assert_fails(
        supports(&open("simspin_colibre_cutout.hdf5")),
        "kernel gamma",
    );
    assert_fails(
        supports(&open("gassphere_bigendian.dat")),
        "no SmoothingLength",
    );
    assert_fails(
        read(&open("snap_002"), 0, Request::new().velocities()),
        "no Velocities",
    );
    assert_eq!(supports(&open("test_g2_snap.1")).unwrap().len(), 4039);
}
