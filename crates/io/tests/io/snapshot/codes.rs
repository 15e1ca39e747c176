//! The conventions of each code.

use std::f64::consts::PI;

use corpuscle_io::snapshot::{Format, Kernel, Request, Snapshot, Units};

use super::{Fixture, assert_noted, positions, read, supports};
use crate::{assert_fails, folder};

/// Runs `check` on one gas particle of mass 2, with whatever `add` adds.
fn with_gas(add: impl FnOnce(Fixture) -> Fixture, check: impl FnOnce(&Snapshot)) {
    let folder = folder();
    let fixture = Fixture::new(folder.path().join("snap")).particles(0, 0..1);
    check(&add(fixture).open().unwrap());
}

#[test]
fn a_bare_gadget_file_claims_nothing_and_notes_its_kernel() {
    with_gas(
        |file| {
            file.scalars("PartType0/SmoothingLength", &[3.0])
                .attribute("Header/BoxSize", &[5])
        },
        |snapshot| {
            let header = snapshot.header();
            assert_eq!(
                (header.format, header.box_size),
                (Format::GadgetHdf5, Some([5.0; 3]))
            );
            assert_eq!(
                (header.periodic, header.units, header.cosmology),
                (None, None, None)
            );
            assert_eq!(header.kernel, Some(Kernel::CubicSpline));
            assert_eq!(supports(snapshot).unwrap(), [3.0]);
            assert_noted(snapshot, "cubic spline");
            assert_noted(snapshot, "periodic");
        },
    );
}

#[test]
fn gadget_4_has_its_options_in_config_and_parameters() {
    with_gas(
        |file| {
            (file
                .text("Config/PERIODIC", "")
                .text("Config/WENDLAND_C4_KERNEL", ""))
            .attribute("Header/BoxSize", &[8.0])
            .attribute("Config/LONG_Y_BITS", &[2.0])
            .attribute("Header/Time", &[0.5])
            .attribute("Header/Redshift", &[1.0])
            .attribute("Parameters/ComovingIntegrationOn", &[1])
            .attribute("Parameters/HubbleParam", &[0.7])
            .attribute("Parameters/UnitLength_in_cm", &[3.085678e21])
            .attribute("Parameters/UnitMass_in_g", &[1.989e43])
            .attribute("Parameters/UnitVelocity_in_cm_per_s", &[1e5])
        },
        |snapshot| {
            let header = snapshot.header();
            assert_eq!(
                (header.periodic, header.box_size),
                (Some(true), Some([8.0, 2.0, 8.0]))
            );
            assert_eq!(header.kernel, Some(Kernel::WendlandC4));
            let cosmology = header.cosmology.unwrap();
            assert_eq!(
                (cosmology.scale_factor, cosmology.hubble_parameter),
                (0.5, Some(0.7))
            );
            assert_eq!(header.units, Some(Units::GADGET));
            assert!((Units::GADGET.gravity_constant() / 43007.1 - 1.0).abs() < 1e-3);
        },
    );
}

#[test]
fn gizmo_numbers_its_kernels() {
    with_gas(
        |file| file.attribute("Header/Kernel_Function_ID", &[9]),
        |snapshot| {
            let header = snapshot.header();
            assert_eq!(
                (header.format, header.kernel),
                (Format::Gizmo, Some(Kernel::WendlandC6))
            );
        },
    );
}

#[test]
fn swift_lengths_are_multiplied_by_gamma() {
    let swift = |file: Fixture| file.scalars("PartType0/SmoothingLengths", &[2.0]);
    with_gas(
        |file| swift(file).attribute("HydroScheme/Kernel gamma", &[1.5]),
        |snapshot| assert_eq!(supports(snapshot).unwrap(), [3.0]),
    );
    with_gas(
        |file| {
            (swift(file).text("HydroScheme/Kernel function", "Quartic spline (M5)"))
                .attribute("Header/Dimension", &[2])
                .text("Parameters/InitialConditions:periodic", "0")
        },
        |snapshot| {
            assert_eq!(supports(snapshot).unwrap(), [2.0 * 1.977173]);
            assert_eq!(snapshot.header().periodic, Some(false));
            assert_noted(snapshot, "1.977173");
        },
    );
    with_gas(swift, |snapshot| {
        assert_fails(supports(snapshot), "kernel gamma");
        let request = Request::new().smoothing_lengths().kernel_gamma(2.5);
        assert_eq!(read(snapshot, 0, request).unwrap().smoothing_lengths, [5.0]);
    });
}

#[test]
fn arepo_cells_get_a_support_from_their_volume() {
    let unit_sphere = 4.0 / 3.0 * PI;
    for (name, value) in [("Volume", unit_sphere), ("Density", 2.0 / unit_sphere)] {
        with_gas(
            |file| {
                file.text("Config/VORONOI", "")
                    .scalars(&format!("PartType0/{name}"), &[value])
            },
            |snapshot| {
                assert_eq!(snapshot.header().format, Format::Arepo);
                assert!(snapshot.types()[0].has_smoothing_lengths);
                assert!((supports(snapshot).unwrap()[0] - 2.5).abs() < 1e-12);
                assert_noted(snapshot, name);
            },
        );
    }
    with_gas(
        |file| file.scalars("PartType0/Density", &[0.0]),
        |snapshot| assert_fails(supports(snapshot), "PartType0/Density is 0"),
    );
    with_gas(
        |file| file,
        |snapshot| assert_fails(supports(snapshot), "no SmoothingLength"),
    );
}

#[test]
fn tracers_are_left_out_with_a_note() {
    with_gas(
        |file| file.scalars("PartType3/TracerID", &[1]),
        |snapshot| assert_noted(snapshot, "PartType3 has no Coordinates"),
    );
}

#[test]
fn masses_come_from_a_dataset_or_else_the_table() {
    with_gas(
        |file| {
            (file.attribute("Header/MassTable", &[7.0, 3.0]))
                .vectors("PartType1/Coordinates", &positions(0..4))
                .vectors("PartType2/Coordinates", &positions(0..4))
        },
        |snapshot| {
            assert_eq!(snapshot.total_mass(0).unwrap(), 2.0);
            assert_noted(snapshot, "not from the MassTable");
            assert_eq!(read(snapshot, 1, Request::new()).unwrap().masses, [3.0; 4]);
            assert_fails(snapshot.total_mass(2), "type 2 has no Masses");
            assert_fails(snapshot.total_mass(3), "types present are [0, 1, 2]");
        },
    );
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!(
        (found / expected - 1.0).abs() < 1e-12,
        "{found} is not {expected}"
    );
}

#[test]
fn gizmo_states_g_and_has_divided_its_units_by_h() {
    for (comoving, factor) in [(1, 1.0), (0, 1.0 / 0.7)] {
        with_gas(
            |file| {
                (file.attribute("Header/GIZMO_version", &[2022]))
                    .attribute("Header/ComovingIntegrationOn", &[comoving])
                    .attribute("Header/Time", &[0.5])
                    .attribute("Header/HubbleParam", &[0.7])
                    .attribute("Header/Gravitational_Constant_In_Code_Inits", &[4.0])
                    .attribute("Header/UnitLength_In_CGS", &[3.085678e21 / 0.7])
                    .attribute("Header/UnitMass_In_CGS", &[1.989e43 / 0.7])
                    .attribute("Header/UnitVelocity_In_CGS", &[1e5])
            },
            |snapshot| {
                let units = snapshot.header().units.unwrap();
                assert_close(units.length_cm, 3.085678e21 * factor);
                assert_close(units.mass_g, 1.989e43 * factor);
                assert_eq!(units.velocity_cm_per_s, 1e5);
                assert_eq!(snapshot.header().gravity_constant, Some(4.0));
            },
        );
    }
}

fn swift_units(file: Fixture, group: &str, [length, mass, time]: [f64; 3]) -> Fixture {
    (file.attribute(&format!("{group}/Unit length in cgs (U_L)"), &[length]))
        .attribute(&format!("{group}/Unit mass in cgs (U_M)"), &[mass])
        .attribute(&format!("{group}/Unit time in cgs (U_t)"), &[time])
}

#[test]
fn swift_states_g_in_the_units_of_the_run() {
    // G has the dimensions of length³ / (mass time²).
    for (units, expected) in [([1.0; 3], 3.0), ([2.0, 5.0, 4.0], 3.0 * 5.0 * 16.0 / 8.0)] {
        with_gas(
            |file| {
                swift_units(
                    swift_units(file, "Units", units),
                    "InternalCodeUnits",
                    [1.0; 3],
                )
                .attribute("PhysicalConstants/InternalUnits/newton_G", &[3.0])
            },
            |snapshot| assert_close(snapshot.header().gravity_constant.unwrap(), expected),
        );
    }
}

#[test]
fn swift_initial_conditions_have_the_gamma_of_the_default_kernel() {
    let lengths = |file, name: &str| swift_units(file, "Units", [1.0; 3]).scalars(name, &[2.0]);
    for (name, dimensions, gamma) in [
        ("PartType0/SmoothingLength", 3, 1.825742),
        ("PartType0/SmoothingLengths", 2, 1.778002),
    ] {
        with_gas(
            |file| lengths(file, name).attribute("Header/Dimension", &[dimensions]),
            |snapshot| {
                assert_eq!(snapshot.header().format, Format::Swift);
                assert_eq!(supports(snapshot).unwrap(), [2.0 * gamma]);
            },
        );
    }
    with_gas(
        |file| lengths(file, "PartType0/SmoothingLengths").attribute("Header/Redshift", &[1.0]),
        |cut_out| assert_fails(supports(cut_out), "kernel gamma"),
    );
}

#[test]
fn neutrino_masses_are_weighted() {
    with_gas(
        |file| {
            (file.particles(6, 0..3))
                .scalars("PartType6/Weights", &[0.5, -1.0, 0.25])
                .scalars("PartType0/Weights", &[7.0])
        },
        |snapshot| {
            let neutrinos = read(snapshot, 6, Request::new().field("Masses")).unwrap();
            assert_eq!(neutrinos.masses, [1.0, -2.0, 0.5]);
            assert_eq!(neutrinos.fields, [[2.0; 3]]);
            assert_eq!(snapshot.total_mass(6).unwrap(), -0.5);
            assert_eq!(snapshot.mass_limits(6).unwrap(), [-2.0, 1.0]);
            assert_eq!(snapshot.total_mass(0).unwrap(), 2.0);
        },
    );
}

#[test]
fn stars_have_their_own_smoothing_lengths() {
    for name in ["StellarHsml", "StellarSmoothingLength", "SmoothingLength"] {
        with_gas(
            |file| (file.particles(4, 0..1)).scalars(&format!("PartType4/{name}"), &[3.0]),
            |snapshot| {
                let stars = read(snapshot, 4, Request::new().smoothing_lengths()).unwrap();
                assert_eq!(stars.smoothing_lengths, [3.0]);
            },
        );
    }
}

#[test]
fn a_left_over_matter_density_does_not_make_an_isolated_run_cosmological() {
    for (time, redshift, side, periodic, expected) in [
        (1.0, 0.0, 0.0, None, false),
        (1.0, 0.0, 50.0, Some(0), false),
        (1.0, 0.0, 50.0, None, true),
        (0.25, 3.0, 0.0, None, true),
        (0.9, 0.0, 50.0, None, false),
    ] {
        with_gas(
            |file| {
                let file = match periodic {
                    Some(flag) => file.attribute("Parameters/PeriodicBoundariesOn", &[flag]),
                    None => file,
                };
                (file.attribute("Header/Time", &[time]))
                    .attribute("Header/Redshift", &[redshift])
                    .attribute("Header/BoxSize", &[side])
                    .attribute("Header/Omega0", &[0.3])
            },
            |snapshot| {
                assert_eq!(
                    snapshot.header().cosmology.is_some(),
                    expected,
                    "{time} {side}"
                )
            },
        );
    }
}

#[test]
fn a_type_without_masses_is_read_without_them() {
    with_gas(
        |file| {
            (file.vectors("PartType2/Coordinates", &positions(0..4)))
                .scalars("PartType0/Density", &[2.0 / (4.0 / 3.0 * PI)])
        },
        |snapshot| {
            let has_masses: Vec<_> = snapshot.types().iter().map(|of| of.has_masses).collect();
            assert_eq!(has_masses, [true, false]);
            assert_fails(read(snapshot, 2, Request::new()), "type 2 has no Masses");
            let request = Request::new().without_masses();
            let bare = read(snapshot, 2, request.clone()).unwrap();
            assert_eq!((bare.positions, bare.masses), (positions(0..4), vec![]));
            let gas = read(snapshot, 0, request.smoothing_lengths()).unwrap();
            assert!(gas.masses.is_empty());
            assert_close(gas.smoothing_lengths[0], 2.5);
        },
    );
}
